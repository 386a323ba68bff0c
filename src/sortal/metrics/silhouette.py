"""How much nearer each row is to its own group than to the next (Rousseeuw, 1987)."""

from typing import Any

import numpy as np

from sortal.compute.arrays import Array
from sortal.compute.blocks import map_blocks
from sortal.compute.metric import Metric
from sortal.compute.spaces import Space, VectorSpace
from sortal.metrics.labels import as_codes

FEW_GROUPS = 64  # up to here, keeping a sum for each row and group is worth half the work


def silhouette_samples(X: Any, labels: Any, *, metric: Any = "euclidean", **kwds: Any) -> Array:
    """Return each row's silhouette, from -1 to 1. Exact, in memory linear in the rows.

    Parameters
    ----------
    X : array of shape (n_samples, n_features), or a matrix of distances
    labels : array of shape (n_samples,), of any type
    metric : str or callable, default="euclidean"
        "manhattan", "cosine", "haversine", "gower", "precomputed", or any that SciPy takes.
    **kwds
        Options of the metric.

    Examples
    --------
    >>> silhouette_samples([[0], [1], [10]], ["a", "a", "b"]).round(2)
    array([0.9 , 0.89, 0.  ])
    """
    space = _space(X, metric, kwds)
    return _checked_silhouettes(space, as_codes(labels, len(space)))


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: Any = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    **kwds: Any,
) -> float:
    """Return the mean of `silhouette_samples`: over all rows, or within a sample if asked."""
    space = _space(X, metric, kwds)
    codes = as_codes(labels, len(space))
    if sample_size is not None:
        from sklearn.utils import check_random_state  # slow to import, and jobs never come here

        some = check_random_state(random_state).permutation(len(space))[:sample_size]
        space, codes = space[some], as_codes(codes[some])
    return float(_checked_silhouettes(space, codes).mean())


def silhouettes(space: Space, codes: Array, among: Array | slice = slice(None)) -> Array:
    """Return every row's silhouette, measured against the rows `among`.

    `codes` run from 0, and each must occur in those rows.
    """
    counted = np.zeros(len(space), bool)
    counted[among] = True
    order = np.flatnonzero(counted)[np.argsort(codes[counted], kind="stable")]
    others, sizes = space[order], np.bincount(codes[order])
    bounds = np.append(0, np.cumsum(sizes))

    def from_sums(sums: Array, block: Array | slice) -> Array:
        own = codes[block]
        place = np.arange(len(own))
        fellows = sizes[own] - counted[block]
        within = sums[own, place] / np.maximum(fellows, 1)
        sums[own, place] = np.inf
        between = (sums / sizes[:, None]).min(axis=0)
        larger = np.maximum(within, between)
        return np.where(fellows > 0, (between - within) / np.where(larger, larger, 1), 0)

    if isinstance(others, VectorSpace) and counted.all() and len(sizes) <= FEW_GROUPS:
        result = np.empty(len(space))
        result[order] = from_sums(others.sums_within(bounds), order)
        return result
    parts = map_blocks(
        lambda block: from_sums(space[block].sums_to(others, bounds), block),
        space.strips(len(others), kept=len(sizes)),
    )
    return np.concatenate(parts)


def _space(X: Any, metric: Any, options: dict[str, Any]) -> Space:
    options.pop("n_jobs", None)  # scikit-learn passes this on; all cores are used anyway
    space = Metric.fit(metric, X, options).space(X)
    if metric == "precomputed" and np.abs(np.asarray(X).diagonal()).max() > 1e-5:
        raise ValueError("The precomputed distance matrix must have zeros on its diagonal.")
    return space


def _checked_silhouettes(space: Space, codes: Array) -> Array:
    if not 1 < (groups := codes.max() + 1) < len(codes):
        raise ValueError(
            f"Number of labels is {groups}. Valid values are 2 to n_samples - 1 (inclusive)"
        )
    return silhouettes(space, codes)
