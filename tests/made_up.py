"""Seeded arrays for the engine's tests, the awkward kinds included."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)
KINDS = ("blobs", "grid", "repeats", "far float32", "outlier")


def blobs(rows, columns, groups=4, apart=4.0, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(groups, size=rows)
    return rng.normal(size=(groups, columns))[labels] * apart + rng.normal(size=(rows, columns))


def awkward(kind, rows, columns, seed):
    points = blobs(rows, columns, seed=seed)
    if kind == "grid":
        return points.round()
    if kind == "repeats":
        return points[np.random.default_rng(seed).integers(min(rows, 5), size=rows)]
    if kind == "far float32":
        return (points + 1e5).astype(np.float32)
    if kind == "outlier":
        points[0] *= 1e9
    return points


def arrays(least_rows=2, most_rows=300, kinds=KINDS):
    parts = (
        st.sampled_from(kinds),
        st.integers(least_rows, most_rows),
        st.sampled_from([1, 2, 3, 7, 35]),
    )
    return st.builds(awkward, *parts, st.integers(0, 999))


def squared(first, second):
    gaps = np.asarray(first, float)[:, None] - np.asarray(second, float)
    return (gaps**2).sum(axis=2)


def same_groups(first, second):
    pairs = len(set(zip(first, second, strict=True)))
    return pairs == len(set(first)) == len(set(second))
