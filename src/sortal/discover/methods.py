"""The methods that can be asked for by name: how each is fitted to encoded rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sortal.cluster import dbscan, hdbscan, hierarchy, meanshift, mixture
from sortal.cluster.agglomerative import linkage
from sortal.cluster.divisive import divide
from sortal.cluster.kmedoids import kmedoids
from sortal.compute.arrays import Array
from sortal.compute.blocks import map_blocks
from sortal.compute.metric import Metric
from sortal.compute.nearest import nearest_centre
from sortal.compute.neighbours import search_in
from sortal.compute.spaces import Space
from sortal.discover import slicing
from sortal.discover.finding import MOST_SEGMENTS, Settings
from sortal.errors import InputError
from sortal.model.assigners import Centres, Mixture
from sortal.model.placing import Grouping

CURVE_POINTS = 200
DENDROGRAM_LEAVES = 30
USUAL_MIN_SHARE = 0.02
BANDWIDTH_ROWS = 2_000
# Added to each variance. Rows pile up on a category's values, where a bell would shrink to nothing.
VARIANCE_FLOOR, PILED_VARIANCE_FLOOR = 1e-4, 0.05


class Fitted(NamedTuple):
    grouping: Grouping
    details: dict[str, Any]
    bic: float | None = None


class Task(NamedTuple):
    matrix: Array
    ks: Sequence[int]
    settings: Settings
    rng: np.random.Generator
    share: float = 1.0  # of the search's rows; counts of rows shrink with it in a refit

    @property
    def metric(self) -> str:
        return self.settings.metric or "euclidean"

    @property
    def space(self) -> Space:
        return Metric(self.metric, {}).space(self.matrix, np.float64)

    def seed(self) -> int:
        return int(self.rng.integers(2**31))

    def min_samples(self, usual: int) -> int:
        return min(
            max(round((self.settings.min_samples or usual) * self.share), 1), len(self.matrix)
        )


@dataclass(frozen=True)
class Method:
    fit: Callable[[Task], list[Fitted]]  # one for each k, or just one if it finds its own k
    takes: tuple[str, ...]
    rows: int  # the most that it is fitted on
    aliases: tuple[str, ...] = field(default=())


def _kmeans(task: Task) -> list[Fitted]:
    seed = task.seed()

    def fit(k: int) -> Fitted:
        centres = slicing.slice_centres(task.matrix, k, np.random.default_rng([seed, k]))
        return Fitted(Grouping.plain(Centres(centres)), {})

    return map_blocks(fit, task.ks, "Trying each k")


def _kmedoids(task: Task) -> list[Fitted]:
    space, seed = Metric(task.metric, {}).space(task.matrix), task.seed()

    def fit(k: int) -> Fitted:
        rows = kmedoids(space, k, np.random.default_rng([seed, k]), tolerance=1e-3).rows
        return Fitted(Grouping.plain(Centres(task.matrix[rows], task.metric, holds_rows=True)), {})

    return map_blocks(fit, task.ks, "Trying each k")


def _gaussians(task: Task) -> list[Fitted]:
    matrix, seed, (count, width) = task.matrix, task.seed(), task.matrix.shape
    kind = task.settings.covariance or ("full" if width <= 30 else "diag")
    is_piled = any(len(np.unique(column)) < 0.7 * len(column) for column in matrix[:100].T)
    floor, rows = (
        PILED_VARIANCE_FLOOR if is_piled else VARIANCE_FLOOR,
        mixture.Rows.of(matrix, max(task.ks)),
    )

    def fit(k: int) -> Fitted:
        centres = slicing.slice_centres(matrix, k, np.random.default_rng([seed, k])).astype(float)
        member = np.arange(k)[:, None] == nearest_centre(matrix, centres)
        start = mixture.from_shares(rows, lambda _, some: member[:, some], centres, kind, floor)
        (weights, means, _, factors), likelihoods, _ = mixture.improve(
            rows, start, kind, floor, 100, 1e-3
        )
        factors = factors if kind == "full" else factors[:, :, None] * np.eye(width)
        constants = -2 * (np.log(weights) + np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1))
        assigner = Mixture(np.arange(width), means, factors, 0.0, np.zeros((k, width)), constants)
        bic = mixture.parameter_count(k, width, kind) * np.log(count) - 2 * count * likelihoods[-1]
        return Fitted(Grouping.plain(assigner), {"covariance": kind}, float(bic))

    return map_blocks(fit, task.ks, "Trying each k")


def _agglomerative(method: str, task: Task) -> list[Fitted]:
    matrix = linkage(task.space, method) if len(task.matrix) > 1 else np.empty((0, 4))
    details = {"dendrogram": _top_merges(matrix, max(DENDROGRAM_LEAVES, task.settings.k or 0))}
    return [
        Fitted(Grouping.of_rows(task.matrix, hierarchy.cut(matrix, k), task.metric), details)
        for k in task.ks
    ]


def _divisive(task: Task) -> list[Fitted]:
    splits = divide(
        task.matrix,
        max(*task.ks, DENDROGRAM_LEAVES * (task.share == 1)),
        task.seed(),
        starts=3,
    )
    tree = splits.linkage()
    details = {
        "dendrogram": {"merges": tree[:, :3].tolist(), "sizes": np.bincount(splits.labels).tolist()}
    }
    return [Fitted(Grouping.of_rows(task.matrix, splits.cut(k)), details) for k in task.ks]


def _top_merges(matrix: Array, leaves: int) -> dict[str, Any]:
    """Return a linkage's last merges, as a small linkage of their own, and its leaves' sizes."""
    count = len(matrix) + 1
    top = matrix[count - min(leaves, count) :, :3].copy()
    nodes, top[:, :2] = np.unique(top[:, :2], return_inverse=True)
    sizes = np.r_[np.ones(count), matrix[:, 3]][nodes[: len(top) + 1].astype(int)]
    return {"merges": top.tolist(), "sizes": sizes.astype(int).tolist()}


def _meanshift(task: Task) -> list[Fitted]:
    matrix = task.matrix
    bandwidth = (
        task.settings.bandwidth or meanshift.estimate_bandwidth(matrix[:BANDWIDTH_ROWS], 0.2) or 1.0
    )
    peaks, _ = meanshift.mean_shift(matrix, matrix[:BANDWIDTH_ROWS], bandwidth, 100)
    _check_count(len(peaks), "--bandwidth")
    return [Fitted(Grouping.plain(Centres(peaks)), {"bandwidth": bandwidth})]


def _dbscan(task: Task) -> list[Fitted]:
    search, min_samples = (
        search_in(task.space),
        task.min_samples(min(max(2 * task.matrix.shape[1], 5), 20)),
    )
    curve = dbscan.neighbour_curve(search, min_samples)
    eps = task.settings.eps or dbscan.proposed_eps(curve)
    labels, core = dbscan.dbscan(search, eps, min_samples)
    if not core.any():
        if task.share == 1:
            raise InputError(
                f"With a radius of {eps:.3g} every row is noise. "
                "Raise --eps, or lower --min-samples."
            )
        labels, core = np.zeros(len(labels), int), np.arange(len(labels)) == 0
    _check_count(labels.max() + 1, "--eps or --min-samples")
    spacing = search.kth_distance(min(max(min_samples, 2), len(labels)))
    details = {
        "eps": eps,
        "min_samples": min_samples,
        "uneven_density": _is_uneven(spacing, labels),
    }
    details["neighbour_curve"] = np.quantile(curve, np.linspace(0, 1, CURVE_POINTS)).tolist()
    return [Fitted(Grouping.of_rows(task.matrix[core], labels[core], task.metric, eps), details)]


def _is_uneven(spacing: Array, labels: Array) -> bool:
    """Say whether one radius cannot suit all rows: much is noise, or spacings differ."""
    usual = [
        np.median(spacing[labels == each])
        for each in np.flatnonzero(np.bincount(labels + 1)[1:] >= USUAL_MIN_SHARE * len(labels))
    ]
    low, high = np.quantile(spacing, [0.2, 0.8])
    return bool(
        (labels < 0).mean() > 0.15
        or high > 4 * low > 0
        or max(usual, default=0) > 3 * min(usual, default=0) > 0
    )


def _hdbscan(task: Task) -> list[Fitted]:
    count = len(task.matrix)
    min_size = max(
        round((task.settings.min_share or USUAL_MIN_SHARE) * count), min(5, count // 3), 2
    )
    min_samples = task.min_samples(min(round(min_size / task.share), 15))
    tree = hdbscan.condense(
        hdbscan.reachability_linkage(search_in(task.space), min_samples), min_size
    )
    found = hdbscan.select(tree)
    labels = found.labels if len(found.reaches) else np.zeros(count, int)
    _check_count(labels.max() + 1, "--min-size")
    curve = np.quantile(1 / np.maximum(tree.last_level, 1e-9), np.linspace(0, 1, CURVE_POINTS))
    details = {"min_samples": min_samples, "neighbour_curve": curve.tolist()}
    return [Fitted(Grouping.of_rows(task.matrix, labels, task.metric), details)]


def _check_count(k: int, remedy: str) -> None:
    if k > MOST_SEGMENTS:
        raise InputError(
            f"That gives {k:,} segments, and the limit is {MOST_SEGMENTS:,}. Raise {remedy}."
        )


BY_K = ("k", "max_k", "choose_k", "penalty", "min_share", "weights")
METHODS = {
    "kmeans": Method(_kmeans, BY_K, 10_000),
    "kmedoids": Method(_kmedoids, (*BY_K, "metric"), 4_000, ("pam", "medoids")),
    "gmm": Method(
        _gaussians, (*BY_K, "covariance"), 10_000, ("mixture", "gaussianmixture", "gaussian")
    ),
    "ward": Method(
        partial(_agglomerative, "ward"),
        BY_K,
        10_000,
        ("agglomerative", "agglomerativeclustering", "hierarchical"),
    ),
    **{
        name: Method(partial(_agglomerative, name), (*BY_K, "metric"), rows)
        for name, rows in (("single", 10_000), ("complete", 5_000), ("average", 5_000))
    },
    "divisive": Method(_divisive, BY_K, 10_000, ("divisiveclustering",)),
    "meanshift": Method(_meanshift, ("bandwidth", "weights"), 10_000),
    "dbscan": Method(_dbscan, ("eps", "min_samples", "metric", "weights"), 20_000),
    "hdbscan": Method(_hdbscan, ("min_share", "min_samples", "metric", "weights"), 20_000),
}
