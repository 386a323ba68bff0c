"""Bring arrays into the one form that kernels take, since each other form compiles another copy."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]
CACHE_LINE = 64


def as_points(values: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """Return a contiguous, read-only view, float32 if it was so and otherwise float64."""
    array = np.asarray(values)
    dtype = dtype or (np.float32 if array.dtype == np.float32 else np.float64)
    return read_only(np.require(array, dtype, ["C", "A"]))


def is_sparse(rows: Any) -> bool:
    return hasattr(rows, "toarray")


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return zeros that start on a cache line, so that no vector load straddles two."""
    size = np.dtype(dtype).itemsize
    for length in shape:
        size *= length
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.__array_interface__["data"][0] % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def unit_rows(points: Array) -> Array:
    return (points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-12)).astype(np.float32)


def round_up(number: int, step: int) -> int:
    return -(-number // step) * step


def distinct_rows(points: Array) -> tuple[Array, Array]:
    """Return the position of one of each distinct row, in sorted order, and how often it occurs."""
    order = np.lexsort(points.T[::-1])
    ordered = points[order]
    starts = np.flatnonzero(np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)])
    return order[starts], np.diff(np.r_[starts, len(points)])
