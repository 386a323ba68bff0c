"""The other clustering methods."""

import warnings
from functools import partial

import dbscan
import fast_hdbscan
import fastcluster
import kmedoids
import numpy as np
import sklearn.cluster
import sklearn.mixture
import sklearnex.cluster
from sklearn.metrics import pairwise_distances

from benchmarks.timing import agreement, blobs, labels, race, with_memory
from sortal import cluster


def density():
    cases = (10**6, 2, 0.02), (10**6, 2, 0.2), (10**6, 3, 0.12), (10**5, 8, 1.4)
    for rows, columns, eps in (*cases, (300_000, 2, 1.5)):
        points, _ = blobs(rows, columns, 10, 12)
        ours = labels(cluster.DBSCAN, points, eps, min_samples=10)
        peers = {"dbscan": partial(lambda *given: dbscan.DBSCAN(*given, 10)[0], points, eps)}
        if columns > 3:
            peers["scikit-learn-intelex"] = labels(
                sklearnex.cluster.DBSCAN, points, eps, min_samples=10
            )
        race(
            f"DBSCAN, {rows:,} × {columns}, radius {eps}",
            ours,
            peers,
            partial(with_memory, ours, agreement),
        )
    points, _ = blobs(200_000, 4, 10, 12)
    options = {"min_cluster_size": 100, "min_samples": 10}
    # fast_hdbscan does not count a row among its own neighbours.
    peer = labels(fast_hdbscan.HDBSCAN, points, **options | {"min_samples": 9})
    peer()
    race(
        "HDBSCAN, 200,000 × 4",
        labels(cluster.HDBSCAN, points, **options),
        {"fast_hdbscan": peer},
        agreement,
    )
    points, _ = blobs(100_000, 3, 8, 12)
    options = {"bandwidth": 2.5, "bin_seeding": True}
    peers = {
        f"scikit-learn, n_jobs={jobs}": labels(
            sklearn.cluster.MeanShift, points, n_jobs=jobs, **options
        )
        for jobs in (1, -1)
    }
    race(
        "mean shift, 100,000 × 3, binned seeds",
        labels(cluster.MeanShift, points, **options),
        peers,
        agreement,
    )


def linkages():
    def matrix(points, method):
        return cluster.AgglomerativeClustering(linkage=method).fit(points).linkage_matrix_

    def heights(ours, theirs):
        return f"heights differ by {np.abs(ours[:, 2] - theirs[:, 2]).max():.0e}"

    for method, rows, peer in (
        ("ward", 30_000, fastcluster.linkage_vector),
        ("average", 20_000, fastcluster.linkage),
    ):
        ours = partial(matrix, points := blobs(rows, 8, 10, 6)[0], method)
        peers = {"fastcluster": partial(peer, points, method)}
        race(
            f"{method} linkage, {rows:,} × 8",
            ours,
            peers,
            partial(with_memory, ours, heights),
        )


def medoids():
    points, _ = blobs(20_000, 16, 10, 4)

    def ours(k):
        return cluster.KMedoids(k, random_state=0).fit(points).inertia_

    def peer(k, dtype):
        return kmedoids.fasterpam(pairwise_distances(points.astype(dtype)), k, random_state=0).loss

    for k in (10, 100):
        judge = partial(with_memory, partial(ours, k), lambda a, b: f"loss {a / b - 1:+.2%}")
        peers = {f"FasterPAM, {dtype}": partial(peer, k, dtype) for dtype in ("float32", "float64")}
        race(f"k-medoids, 20,000 × 16, k {k}", partial(ours, k), peers, judge)


def mixture():
    points, _ = blobs(500_000, 16, 8, 3)
    start = {
        "weights_init": np.full(8, 1 / 8),
        "means_init": points[:8],
        "precisions_init": np.array([np.eye(16)] * 8),
    }
    ours, peer = (
        labels(each.GaussianMixture, points, 8, max_iter=20, tol=0, **start)
        for each in (cluster, sklearn.mixture)
    )
    race(
        "Gaussian mixture, 500,000 × 16, k 8, 20 rounds",
        ours,
        {"scikit-learn": peer},
        agreement,
    )


def run():
    warnings.simplefilter("ignore")
    for part in (density, linkages, medoids, mixture):
        part()
