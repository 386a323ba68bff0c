"""K-means and the silhouette."""

from functools import partial

import numpy as np
import sklearn.cluster
import sklearn.metrics
import sklearnex.cluster
from superkmeans import SuperKMeans

from benchmarks.timing import blobs, race
from sortal.cluster import KMeans
from sortal.metrics import silhouette_score

ITERATIONS = 20
SHAPES = ((10**6, 2, 8), (10**6, 16, 8), (10**6, 32, 64), (200_000, 384, 256))


def same_start(estimator, points, k):
    model = estimator(k, init=points[:k], n_init=1, max_iter=ITERATIONS, tol=0)
    return model.fit(points).cluster_centers_


def super_kmeans(points, k):
    """It takes no start, so it runs the same number of full rounds from its own."""
    every_row = {"sampling_fraction": 1.0, "max_points_per_cluster": len(points)}
    options = {"iters": ITERATIONS, "hierarchical": False, "early_termination": False}
    return SuperKMeans(k, points.shape[1], **every_row, **options).train(points)


def default_fit(estimator, points, k):
    return estimator(k, random_state=0).fit(points).cluster_centers_


def spreads(points, ours, theirs):
    def of(centres):
        nearest = sklearn.metrics.pairwise_distances_argmin(points, centres)
        return ((points - centres[nearest]) ** 2).sum(dtype=np.float64)

    return f"spread {of(ours) / of(theirs) - 1:+.3%}"


def run():
    for rows, columns, k in SHAPES:
        for kind, apart in (("apart", 6 * columns**0.5), ("overlapping", 3)):
            points, _ = blobs(rows, columns, k, apart, np.float32)
            peers = {
                "scikit-learn": partial(same_start, sklearn.cluster.KMeans, points, k),
                "scikit-learn-intelex": partial(same_start, sklearnex.cluster.KMeans, points, k),
            }
            if columns > 100:
                peers["SuperKMeans"] = partial(super_kmeans, points, k)
            work = f"k-means, {ITERATIONS} rounds, {rows:,} × {columns}, k {k}, {kind}"
            race(work, partial(same_start, KMeans, points, k), peers, partial(spreads, points))
    for kind, apart in (("apart", 34), ("overlapping", 3)):
        points, _ = blobs(10**6, 32, 64, apart, np.float32)
        peers = {"scikit-learn": partial(default_fit, sklearn.cluster.KMeans, points, 64)}
        work = f"k-means, default fit, 1,000,000 × 32, k 64, {kind}"
        race(work, partial(default_fit, KMeans, points, 64), peers, partial(spreads, points))
    for dtype in ("float32", "float64"):
        data = blobs(50_000, 16, 8, 5, dtype)
        peers = {"scikit-learn": partial(sklearn.metrics.silhouette_score, *data)}
        work = f"exact silhouette, 50,000 × 16, {dtype}"
        race(
            work,
            partial(silhouette_score, *data),
            peers,
            lambda a, b: f"differ by {abs(a - b):.0e}",
        )
