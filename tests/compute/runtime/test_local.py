"""Nothing that is laid out for one processor's vectors reaches another."""

import pickle
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from sortal.anomaly.knn_distance import KNNDistance
from sortal.cluster.mixture import TiledRows, from_responsibilities, hard_responsibilities
from sortal.compute.runtime import kernel_cache, simd
from sortal.model.assigners import Exemplars

ROWS, QUERIES = np.random.default_rng(0).normal(size=(2, 300, 5))


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    """A client of one worker, whose kernels are compiled for vectors of another width."""
    from distributed import Client

    def resize(size):
        simd.VECTOR_BYTES, simd.LANES, simd.DOUBLES = size, size // 4, size // 8
        kernel_cache.prebuilt_folder = lambda: None
        from sortal.compute.neighbors.kdtree import LEAF

        return LEAF

    own_cache = {"NUMBA_CACHE_DIR": str(tmp_path_factory.mktemp("kernels"))}
    options = {"threads_per_worker": 1, "dashboard_address": None, "set_as_default": False}
    with Client(n_workers=1, env=own_cache, **options) as client:
        size = 256 if simd.VECTOR_BYTES == 64 else 64
        assert client.submit(resize, size).result() == size // 8
        yield client


def test_a_model_pickles_to_the_same_size_after_use():
    scorer, assigner = KNNDistance(ROWS), Exemplars(ROWS, np.arange(300) % 3, 4)
    for model, use in (scorer, scorer.scores), (assigner, assigner.costs):
        before, answer = len(pickle.dumps(model)), use(QUERIES)
        assert len(sent := pickle.dumps(model)) < before + 200
        assert np.array_equal(getattr(pickle.loads(sent), use.__name__)(QUERIES), answer)


def test_a_scorer_that_was_used_with_one_width_is_right_with_the_other(other):
    def scored(scorer, queries):
        return scorer.scores(queries), scorer

    expected = np.sort(cdist(QUERIES, ROWS))[:, :20].mean(axis=1)
    _, from_here = scored(KNNDistance(ROWS), QUERIES)
    assert np.allclose(other.submit(scored, from_here, QUERIES).result()[0], expected)
    _, from_there = other.submit(scored, KNNDistance(ROWS), QUERIES).result()
    assert np.allclose(from_there.scores(QUERIES), expected)


def test_a_mixtures_tiled_rows_and_steps_are_right_with_the_other_width(other):
    rows, centres = TiledRows.of(ROWS, 3), ROWS[:3]
    nearest = cdist(ROWS, centres).argmin(axis=1)
    there = SimpleNamespace(total=lambda sums: other.submit(TiledRows.total, rows, sums).result())
    found = from_responsibilities(
        there, partial(hard_responsibilities, centres), centres, "diag", 0
    )
    assert np.allclose(found.means, [ROWS[nearest == at].mean(axis=0) for at in range(3)])
