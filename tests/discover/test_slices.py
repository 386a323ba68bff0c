import numpy as np
import pytest
from sklearn.cluster import KMeans

from sortal.discover.base.types import Settings
from sortal.discover.slices import Slices
from sortal.discover.views import SampleView

SQUARE = np.random.default_rng(0).uniform(-1, 1, (900, 2))


def slices_of(points, **settings):
    view = SampleView(None, points, np.zeros(2), np.eye(2))
    return Slices.of(view, Settings(**settings), is_the_answer=True)


def test_each_cut_is_as_tight_as_the_best_of_scikit_learns():
    for k, trial in slices_of(SQUARE).trials.items():
        best = KMeans(k, n_init=10, random_state=0).fit(SQUARE).inertia_
        assert trial.spread == pytest.approx(best, rel=0.01)


def test_a_square_is_cut_in_quarters_since_other_cuts_can_turn():
    assert slices_of(SQUARE).with_stabilities().ranked()[0] == 4


def test_the_splits_account_for_every_row():
    slices = slices_of(SQUARE, max_k=4)
    for k, table in enumerate(slices.splits(), 1):
        assert np.sum(table, axis=1).tolist() == np.bincount(slices.labels[k]).tolist()
        assert np.sum(table, axis=0).tolist() == np.bincount(slices.labels[k + 1]).tolist()
    assert k == 3
