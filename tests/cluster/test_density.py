import tracemalloc

import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from made_up import arrays, blobs, quick, same_groups
from scipy.spatial.distance import cdist
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

from sortal.cluster import DBSCAN, HDBSCAN, MeanShift


@quick
@given(
    arrays(most_rows=900),
    st.integers(1, 9),
    st.sampled_from(["euclidean", "manhattan", "chebyshev"]),
    st.booleans(),
)
def test_dbscan_gives_the_very_labels_of_scikit_learn(points, min_samples, metric, weighted):
    eps = float(np.ceil(points.shape[1] / (1 if metric == "manhattan" else 6)))
    weights = np.arange(len(points)) % 4 - 0.5 if weighted else None
    ours, theirs = (
        each(eps, min_samples=min_samples, metric=metric, algorithm="kd_tree").fit(
            points, sample_weight=weights
        )
        for each in (DBSCAN, sklearn.cluster.DBSCAN)
    )
    assert ours.labels_.tolist() == theirs.labels_.tolist() == ours.predict(points).tolist()
    assert ours.core_sample_indices_.tolist() == theirs.core_sample_indices_.tolist()


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("min_samples", [4, 60])
def test_dbscan_is_exact_where_whole_leaves_lie_within_the_radius(metric, min_samples):
    rng = np.random.default_rng(0)
    spreads = rng.choice([0.01, 0.05, 0.4], (30, 1))
    points = np.vstack([rng.normal(rng.uniform(0, 6, 2), each, (100, 2)) for each in spreads])
    weights = rng.integers(3, size=len(points))
    ours, theirs = (
        each(0.15, min_samples=min_samples, metric=metric).fit(points, sample_weight=weights)
        for each in (DBSCAN, sklearn.cluster.DBSCAN)
    )
    assert ours.labels_.tolist() == theirs.labels_.tolist()
    assert ours.components_.tolist() == theirs.components_.tolist()


@pytest.mark.parametrize(
    "metric", ["cosine", "haversine", "precomputed", lambda a, b: abs(a - b).max()]
)
def test_dbscan_takes_any_distance(metric):
    points = blobs(120, 2) / 6
    rows, eps = (
        cdist(points, points) if metric == "precomputed" else points,
        0.002 if metric == "cosine" else 0.1,
    )
    model = DBSCAN(eps, metric=metric).fit(rows)
    assert (model.labels_ == sklearn.cluster.DBSCAN(eps, metric=metric).fit_predict(rows)).all()
    assert (model.predict(rows[:30]) == model.labels_[:30]).all()
    assert model.labels_.max() > 0


def test_dbscan_never_lists_the_neighbours():
    points = blobs(100_000, 2, groups=1)
    DBSCAN().fit(points[:50])
    tracemalloc.start()
    labels = DBSCAN(eps=3).fit_predict(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not labels.any()
    assert peak < 300 * len(points)


@pytest.mark.parametrize("unit", [1e-3, 1, 1e4])
def test_the_proposed_radius_finds_two_moons(unit):
    points, truth = make_moons(1000, noise=0.06, random_state=0)
    assert adjusted_rand_score(truth, DBSCAN("auto").fit_predict(points * unit)) > 0.95


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cluster_selection_method": "leaf"},
        {"cluster_selection_epsilon": 0.8},
        {"max_cluster_size": 100},
        {"allow_single_cluster": True, "min_cluster_size": 300},
        {"metric": "manhattan", "alpha": 1.3},
        {"metric": "chebyshev"},
    ],
)
def test_hdbscan_matches_scikit_learn_where_no_links_tie(options):
    points = blobs(600, 3, groups=6)
    options = {
        "min_cluster_size": 12,
        "min_samples": 1,
        "store_centers": "both",
        "copy": True,
    } | options
    ours, theirs = HDBSCAN(**options).fit(points), sklearn.cluster.HDBSCAN(**options).fit(points)
    assert same_groups(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.probabilities_, theirs.probabilities_)
    for name in ("centroids_", "medoids_"):
        np.testing.assert_allclose(
            np.sort(getattr(ours, name), 0), np.sort(getattr(theirs, name), 0)
        )
    assert same_groups(ours.dbscan_clustering(0.7), theirs.dbscan_clustering(0.7))


def test_hdbscan_agrees_with_scikit_learn_and_places_new_rows():
    points = np.vstack([blobs(3000, 4, groups=7), [[np.nan, 0, 0, 0], [np.inf, 0, 0, 0]]])
    model = HDBSCAN(15).fit(points)
    assert (
        adjusted_rand_score(
            model.labels_, sklearn.cluster.HDBSCAN(15, copy=True).fit_predict(points)
        )
        > 0.995
    )
    assert model.labels_[-2:].tolist() == [-3, -2]
    assert (model.predict(points) == model.labels_).all()
    assert model.predict([[500, 0, 0, 0]]).tolist() == [-1]


def test_hdbscan_keeps_repeats_of_a_row_together():
    labels = HDBSCAN().fit_predict(np.repeat([[0.0], [5.0], [9.0]], 40, axis=0))
    assert same_groups(labels, np.repeat([0, 1, 2], 40))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bandwidth": 1.5, "bin_seeding": True, "min_bin_freq": 3, "cluster_all": False},
        {"bandwidth": 2, "max_iter": 2},
    ],
)
def test_mean_shift_matches_scikit_learn(options):
    points = blobs(300, 2)
    ours, theirs = (
        MeanShift(**options).fit(points),
        sklearn.cluster.MeanShift(**options).fit(points),
    )
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-6)
    assert (ours.labels_ == theirs.labels_).all()
    assert ours.n_iter_ == theirs.n_iter_


@quick
@given(arrays())
def test_each_peak_is_the_mean_of_the_rows_around_it(points):
    model = MeanShift(bandwidth=(bandwidth := 2.0001 * points.shape[1] ** 0.5)).fit(points)
    for peak, near in zip(
        model.cluster_centers_, cdist(model.cluster_centers_, points) <= bandwidth, strict=True
    ):
        assert np.linalg.norm(points[near].mean(axis=0, dtype=float) - peak) < 0.05 * bandwidth
