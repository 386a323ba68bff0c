"""Embeddings, and other rows of many columns."""

import warnings
from functools import partial

import evoc
import fast_hdbscan
import numpy as np
import sklearn.cluster
import sklearn.metrics
import sklearn.mixture
from sklearn.metrics import adjusted_rand_score

import sortal
from benchmarks.timing import agreement, blobs, embeddings, labels, race, with_memory
from benchmarks.widths import linkages
from sortal import cluster, metrics

ROUNDS = {"n_init": 1, "max_iter": 20, "tol": 0}


def density():
    points = embeddings(10_000, 384)[0]
    ours = labels(cluster.HDBSCAN, points, 15)
    peers = {"scikit-learn, brute": labels(sklearn.cluster.HDBSCAN, points, 15, algorithm="brute")}
    race("HDBSCAN, 10,000 × 384", ours, peers, partial(with_memory, ours, agreement))
    for kind, apart in (("apart", 3), ("touching", 1)):
        points, truth = embeddings(30_000, 48, apart=apart, noise=0.3 / apart)
        # fast_hdbscan does not count a row among its own neighbours.
        peer = partial(labels, fast_hdbscan.HDBSCAN, min_cluster_size=50, min_samples=9)
        peer(points[:1_000])()
        ours = labels(cluster.HDBSCAN, points, 50, 10)
        race(
            f"HDBSCAN, 30,000 × 48, {kind}",
            ours,
            {"fast_hdbscan": peer(points)},
            partial(rightness, truth),
        )
    points = embeddings(30_000, 384)[0]
    ours, peer = (
        labels(own.DBSCAN, points, 0.85, min_samples=10) for own in (cluster, sklearn.cluster)
    )
    judge = partial(with_memory, ours, agreement)
    race("DBSCAN, 30,000 × 384", ours, {"scikit-learn": peer}, judge)


def rightness(truth, *found):
    return "ARI with the true groups {:.2f} against {:.2f}".format(
        *(adjusted_rand_score(truth, own) for own in found)
    )


def ward():
    points = embeddings(10_000, 384)[0]
    ours, by_matrix = linkages(points, "ward", 60)
    peer = labels(sklearn.cluster.AgglomerativeClustering, points, 60)
    race("Ward, 10,000 × 384", ours, {"scikit-learn": peer}, partial(with_memory, ours, agreement))
    race("the same", ours, {"fastcluster on BLAS distances": by_matrix}, agreement)


def silhouettes():
    for work, data in (
        ("20,000 × 384", embeddings(20_000, 384)),
        ("30,000 × 11, float64", blobs(30_000, 11, 8, 5)),
    ):
        ours, peer = (partial(own.silhouette_score, *data) for own in (metrics, sklearn.metrics))
        race(f"silhouette, {work}", ours, {"scikit-learn": peer}, difference)


def difference(ours, theirs):
    return f"differ by {abs(ours / theirs - 1):.0e}"


def mixture():
    points, k = embeddings(20_000, 128)[0], 10
    precisions = np.array([128 * np.eye(128)] * k)
    start = {
        "weights_init": np.full(k, 1 / k),
        "means_init": points[:k],
        "precisions_init": precisions,
    }
    ours, peer = (
        labels(own.GaussianMixture, points, k, max_iter=10, tol=0, **start)
        for own in (cluster, sklearn.mixture)
    )
    race("mixture, 20,000 × 128, k 10, 10 rounds", ours, {"scikit-learn": peer}, agreement)


def kmeans():
    def spread(estimator, points, k):
        return estimator(k, init=points[:k], **ROUNDS).fit(points).inertia_

    shapes = (500_000, 20, 10), (300_000, 30, 30), (200_000, 40, 100), (100_000, 300, 200)
    for rows, columns, k in shapes:
        points = blobs(rows, columns, k, 3, np.float32)[0]
        ours, peer = (partial(spread, own.KMeans, points, k) for own in (cluster, sklearn.cluster))
        work = f"k-means, 20 rounds, {rows:,} × {columns}, k {k}, overlapping"
        race(work, ours, {"scikit-learn": peer}, difference)


def segments():
    def ours(points):
        return sortal.segment(points).rows["segment"]

    for rows, columns, groups, seed in (100_000, 384, 60, 0), (2_500, 768, 12, 5):
        points, truth = embeddings(rows, columns, groups, apart=1.1, seed=seed)
        evoc.EVoC().fit_predict(points[:3_000])
        work, peers = f"`segment`, {rows:,} × {columns}", {"EVoC": labels(evoc.EVoC, points)}
        race(work, partial(ours, points), peers, partial(rightness, truth))


def run():
    warnings.simplefilter("ignore")
    for part in (density, ward, silhouettes, mixture, kmeans, segments):
        part()
