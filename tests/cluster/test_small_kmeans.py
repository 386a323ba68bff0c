import numpy as np
import pytest
from made_up import blobs, squared
from sklearn.cluster import KMeans

from sortal.cluster.small_kmeans import SmallRows, from_centres, from_scratch


@pytest.mark.parametrize(("rows", "columns", "k"), [(40, 1, 3), (257, 7, 5), (900, 20, 8)])
def test_it_settles_where_scikit_learn_does(rows, columns, k):
    points = blobs(rows, columns, seed=k)
    expected = KMeans(k, init=points[:k], n_init=1, tol=0).fit(points)
    found = from_centres(SmallRows.of(points), points[:k], max_iter=300)
    assert found.labels.tolist() == expected.labels_.tolist()
    assert found.spread == pytest.approx(expected.inertia_, rel=1e-5)


def test_seeding_reaches_a_small_far_group():
    points = np.r_[blobs(500, 2, groups=1), np.full((3, 2), 1e3)]
    found = from_scratch(SmallRows.of(points), 2, np.random.default_rng(0))
    assert sorted(np.bincount(found.labels)) == [3, 500]
    assert (found.labels == squared(points, found.centres).argmin(axis=1)).all()


def test_more_centres_than_different_rows_leave_some_empty():
    points = np.repeat([[0.0], [1.0]], 5, axis=0)
    found = from_scratch(SmallRows.of(points), 4, np.random.default_rng(0))
    assert (len(set(found.labels)), found.spread) == (2, 0)
