"""The spread that k-means minimises: inertia, or the within-cluster sum of squares."""

from typing import Any

import numpy as np

from sortal.compute.distance.metric import finite_rows
from sortal.compute.distance.nearest_centre import group_sums, squared_to_own_centre
from sortal.compute.distance.sparse_rows import as_sparse, stays_sparse
from sortal.compute.runtime.arrays import Array
from sortal.metrics.labels import as_codes


def spread(X: Any, labels: Any) -> float:
    """Return the sum of squared distances from each row to the mean of its group.

    Examples
    --------
    >>> spread([[0], [2], [10]], ["a", "a", "b"])
    2.0
    """
    if stays_sparse(X):
        return _sparse_spread(as_sparse(X, np.float64).tocoo(), as_codes(labels, X.shape[0]))
    points = finite_rows(X)
    codes = as_codes(labels, len(points))
    return float(squared_to_own_centre(points, group_means(points, codes), codes).sum())


def _sparse_spread(cells: Any, codes: Array) -> float:
    """Take each group's columns in turn: the stored values, and then the zeros between them."""
    keys, places, stored = np.unique(
        codes[cells.row].astype(np.int64) * cells.shape[1] + cells.col,
        return_inverse=True,
        return_counts=True,
    )
    sizes = np.bincount(codes)[keys // cells.shape[1]]
    means = np.bincount(places, cells.data) / sizes
    return float(np.square(cells.data - means[places]).sum() + ((sizes - stored) * means**2).sum())


def group_means(points: Array, codes: Array, groups: int = 0) -> Array:
    """Return each group's mean, in double precision; an empty group's is 0."""
    sizes = np.bincount(codes, minlength=groups)
    return group_sums(points, codes, len(sizes)) / np.maximum(sizes, 1)[:, None]
