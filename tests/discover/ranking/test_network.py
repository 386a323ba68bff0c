import numpy as np
import pytest

from benchmarks.quality import cases, training
from benchmarks.quality.pools import pools_of
from sortal.discover.ranking.network import fitted_network


@pytest.fixture(scope="module")
def pools():
    """Made-up tables that the weights were not fitted on."""
    wanted = ("blobs", "cigars", "patches", "embeddings", "one_population")
    some = [case for case in cases.made_up(2, first_seed=5_000) if case.suite in wanted]
    return [pool for case in some for pool in pools_of(case, 0) if not pool.is_told_k]


def regret(network, pools):
    rankings = [network.rank(pool.evidence, False) for pool in pools]
    picks = [ranking.best(ranking.chances >= 0) for ranking in rankings]
    return np.mean(
        [pool.rightness.max() - pool.rightness[at] for pool, at in zip(pools, picks, strict=True)]
    )


def test_the_saved_weights_suit_todays_measures(pools):
    assert regret(fitted_network(), pools) < 0.1
    for pool in pools:
        ranking = fitted_network().rank(pool.evidence, False)
        assert (ranking.chances @ ranking.rightness > 0.5) == (pool.suite != "one_population")


def test_fitting_learns_the_pools_that_it_is_given(pools, monkeypatch):
    monkeypatch.setattr(training, "EPOCHS", 200)
    assert regret(training.fit_network(pools), pools) < 0.05
