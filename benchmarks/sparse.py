"""Sparse rows and graphs: k-means on TF-IDF, spectral clustering, and linkage with connectivity."""

import tracemalloc
import warnings
from functools import partial

import numpy as np
import sklearn.cluster
from scipy import sparse
from sklearn.datasets import make_moons
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

import sortal.cluster
from benchmarks.timing import blobs, race


def tfidf(rows, columns, topics, seed=0):
    """Return made-up texts: words by Zipf's law, a quarter of them in their topic's own order."""
    rng = np.random.default_rng(seed)
    texts = np.repeat(np.arange(rows), 10 + rng.lognormal(4.6, 0.7, rows).astype(int))
    frequencies = 1 / (np.arange(columns) + 3)
    ranks = rng.choice(columns, len(texts), p=frequencies / frequencies.sum())
    orders = np.array([rng.permutation(columns) for _ in range(topics + 1)])
    sources = np.where(rng.random(len(texts)) < 0.25, texts % topics, topics)
    cells = texts.astype(np.int32), orders[sources, ranks].astype(np.int32)
    counts = sparse.csr_array((np.ones(len(texts)), cells), (rows, columns))
    return TfidfTransformer().fit_transform(counts)


def fit(package, name, rows, **options):
    return getattr(package, name)(**options).fit(rows)


def both(work, name, rows, judge, variants=({},), **options):
    """Race one estimator against scikit-learn's, under each of its `variants`."""
    ours, theirs = (
        partial(fit, package, name, rows, **options)
        for package in (sortal.cluster, sklearn.cluster)
    )
    peers = {
        " ".join(["scikit-learn", *map(str, own.values())]): partial(theirs, **own)
        for own in variants
    }
    race(work, ours, peers, judge or partial(spreads_and_memory, ours, theirs))


def peak_megabytes(work):
    """It counts NumPy's arrays: all of sortal's, but not the buffers of scikit-learn's threads."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def spreads_and_memory(fit_ours, fit_theirs, ours, theirs):
    return (
        f"spread {ours.inertia_ / theirs.inertia_ - 1:+.3%}, "
        f"{ours.n_iter_} and {theirs.n_iter_} rounds, "
        f"{peak_megabytes(fit_ours):.0f} and {peak_megabytes(fit_theirs):.0f} MB"
    )


def agreement(ours, theirs):
    return f"ARI {adjusted_rand_score(ours.labels_, theirs.labels_):.4f}"


def same_labels(ours, theirs):
    return "same labels" if (ours.labels_ == theirs.labels_).all() else agreement(ours, theirs)


def kmeans():
    rows = tfidf(20_000, 86_000, 20)
    for k in (20, 100):
        work = f"k-means on TF-IDF, 20,000 × 86,000, k {k}"
        start = np.array([rows[group * 3 : group * 3 + 3].mean(axis=0) for group in range(k)])
        same = {"init": start.reshape(k, -1), "max_iter": 10}
        both(f"{work}, one start", "KMeans", rows, None, n_clusters=k, **same)
    work = "k-means on TF-IDF, 20,000 × 86,000, k 20, default fit"
    both(work, "KMeans", rows, None, n_clusters=20, random_state=0)


def spectral():
    """A solver is left out where it takes many times as long as the others.

    On the moons, AMG at its default tolerance stops early with other groups, so it gets a lower.
    """
    moons = make_moons(50_000, noise=0.1, random_state=0)[0]
    near = {"affinity": "nearest_neighbors"}
    arpack, lobpcg, amg = ({"eigen_solver": name} for name in ("arpack", "lobpcg", "amg"))
    for work, rows, k, solvers, options in (
        ("neighbours, 20,000 × 16", blobs(20_000, 16, 8, 4)[0], 8, (lobpcg, amg), near),
        ("neighbours, 50,000 × 2 moons", moons, 2, (arpack, amg | {"eigen_tol": 1e-5}), near),
        ("RBF, 5,000 × 16", blobs(5_000, 16, 8, 4)[0], 8, (lobpcg,), {"gamma": 0.05}),
    ):
        options = {"n_clusters": k, "random_state": 0, **options}
        both(
            f"spectral, {work}, k {k}",
            "SpectralClustering",
            rows,
            agreement,
            solvers,
            **options,
        )


def connectivity():
    rows, pixels = blobs(30_000, 8, 8, 3)[0], blobs(200 * 200, 3, 5, 3)[0]
    graph = kneighbors_graph(rows, 10)
    for work, points, links, method in (
        ("Ward linkage, 30,000 × 8, 10 neighbours", rows, graph, "ward"),
        ("Ward linkage, a 200 × 200 image", pixels, grid_to_graph(200, 200), "ward"),
        ("complete linkage, 10,000 × 8, 10 neighbours", rows[:10_000], None, "complete"),
    ):
        links = kneighbors_graph(points, 10) if links is None else links
        options = {"n_clusters": 8, "connectivity": links, "linkage": method}
        both(work, "AgglomerativeClustering", points, same_labels, **options)


def run():
    with warnings.catch_warnings(action="ignore"):  # the peer's solvers warn of their tolerance
        kmeans()
        spectral()
        connectivity()
