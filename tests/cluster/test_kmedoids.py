import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import arrays, blobs, quick
from scipy.spatial.distance import cdist

from sortal.cluster import KMedoids


@quick
@given(
    arrays(6, 90),
    st.integers(1, 6),
    st.sampled_from(["euclidean", "cityblock", "chebyshev", "precomputed"]),
)
def test_no_single_swap_lowers_the_loss(points, k, metric):
    distances = cdist(points, points, "euclidean" if metric == "precomputed" else metric)
    rows = distances if metric == "precomputed" else points
    model = KMedoids(k, metric=metric, tol=0, random_state=0).fit(rows)
    to_medoids = distances[:, model.medoid_indices_]
    assert len(set(model.medoid_indices_)) == k
    assert model.inertia_ == pytest.approx(to_medoids.min(axis=1).sum())
    assert (model.predict(rows) == model.labels_).all()
    for medoid in range(k):
        rest = np.delete(to_medoids, medoid, axis=1).min(axis=1, initial=np.inf)
        assert np.minimum(distances, rest).sum(axis=1).min() >= model.inertia_ * (1 - 1e-6)


def test_after_a_sampled_start_each_medoid_is_the_best_of_all_its_rows():
    points = blobs(5000, 2, groups=3, apart=30)
    model = KMedoids(3, tol=0, random_state=0).fit(points)
    for label, medoid in enumerate(model.medoid_indices_):
        own = np.flatnonzero(model.labels_ == label)
        assert own[cdist(points[own], points[own]).sum(axis=1).argmin()] == medoid
