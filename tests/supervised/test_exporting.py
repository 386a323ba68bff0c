"""The plain arrays predict what scikit-learn's fitted model does."""

import numpy as np
import pytest
from sklearn.neighbors import NearestCentroid

from sortal.supervised.exporting import export
from sortal.supervised.fitting import MODELS, TREES, estimator, fit
from sortal.supervised.plain import Trees, softmax

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def problem(kind, codes, rows=300):
    """Return rows to fit, their targets, and new rows. Trees get blanks, some only when new."""
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(2 * rows, 4)).round(1).astype(np.float32)
    signal = matrix[:rows, 0] * matrix[:rows, 1] + matrix[:rows, 2] + rng.normal(0, 0.3, rows)
    if kind in TREES:
        matrix[rng.random(2 * rows) < 0.1, 0] = np.nan
        matrix[rows::7, 2] = np.nan
    if codes:
        signal = np.array(codes)[signal.argsort().argsort() * len(codes) // rows]
    return matrix[:rows], signal, matrix[rows:]


@pytest.mark.parametrize("kind", MODELS[1:])
@pytest.mark.parametrize("codes", [(0, 1), (0, 1, 2), (1, 3), (0, 2, 3)])
def test_chances_match_even_where_a_class_was_not_met(kind, codes):
    matrix, targets, new = problem(kind, codes)
    model = estimator(kind, 4, targets, max(codes) + 1, 0).fit(matrix, targets)
    expected = np.zeros((len(new), max(codes) + 1))
    expected[:, codes] = model.predict_proba(new)
    found = softmax(export(model, max(codes) + 1).scores(new))
    # Votes are given a floor, so that no class is ruled out.
    np.testing.assert_allclose(found, expected, atol=4e-4 if kind in ("tree", "forest") else 1e-5)


@pytest.mark.parametrize("kind", MODELS[1:])
def test_estimates_match(kind):
    matrix, targets, new = problem(kind, None)
    model = estimator(kind, 4, targets, 0, 0).fit(matrix, targets)
    np.testing.assert_allclose(export(model, 0).scores(new)[:, 0], model.predict(new), atol=1e-5)


def test_centroid_is_the_nearest_class_centre():
    matrix, targets, new = problem("centroid", (0, 1, 2))
    found = fit("centroid", matrix, targets, 3, 0).scores(new).argmax(axis=1)
    assert (found == NearestCentroid().fit(matrix, targets).predict(new)).all()


def test_a_network_answers_in_the_targets_own_units():
    matrix, _, new = problem("network", None)
    found = fit("network", matrix, 1e6 + 1e4 * matrix[:, 0].astype(float), 0, 0).scores(new)
    assert np.abs(found[:, 0] - 1e6 - 1e4 * new[:, 0]).mean() < 1e3


def test_a_tree_that_loops_is_refused():
    nodes = np.array([[0, 0, 1, 1], [-1, 0, 0, 0]])
    with pytest.raises(ValueError, match="do not fit"):
        Trees(np.array([0]), nodes, np.zeros(2), np.zeros((1, 1)), np.zeros(1), False)
