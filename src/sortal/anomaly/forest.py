"""Isolation forest (Liu, Ting and Zhou, 2008): random cuts reach an odd row in few steps.

Every tree is stored complete, so scoring takes the same steps for each row, with no branch.
"""

import math
from dataclasses import dataclass

import numpy as np

from sortal.compute.arrays import Array, as_points, read_only
from sortal.compute.blocks import cut, map_blocks
from sortal.compute.jit import inlined, kernel

DEPTH = 8
LEAVES = TREE_ROWS = 2**DEPTH
CACHED_ROWS = 256


@dataclass(frozen=True)
class Forest:
    """Node n has the children 2n and 2n + 1; a row goes right if its value is above the cut."""

    columns: Array  # (trees, LEAVES)
    cuts: Array
    lengths: Array  # of the path to each leaf, over the usual one

    holds_rows = False

    def __post_init__(self) -> None:
        shapes = {each.shape for each in (self.columns, self.cuts, self.lengths)}
        if shapes != {(len(self.cuts), LEAVES)}:
            raise ValueError("the parts of the forest do not fit together")

    def scores(self, points: Array) -> Array:
        """Return from 0 to 1 for each row; about 0.5 is ordinary."""
        points, columns = as_points(points, np.float32), read_only(self.columns.astype(np.uint32))
        if columns.max() >= points.shape[1]:
            raise ValueError("The rows have fewer columns than the forest was grown on.")
        trees = columns, as_points(self.cuts, np.float32), as_points(self.lengths, np.float32)
        sums = np.zeros(len(points), np.float32)
        map_blocks(
            lambda rows: _add_lengths(points[rows], *trees, sums[rows]),
            cut(len(points), 30 * DEPTH * len(columns)),
        )
        return 2.0 ** (-sums.astype(np.float64) / len(columns))


def grow_forest(points: Array, trees: int = 100, seed: int | np.random.Generator = 0) -> Forest:
    """Grow each tree on a few of the rows.

    Examples
    --------
    >>> rows = np.r_[np.random.default_rng(0).normal(size=(200, 2)), [[9, 9]]]
    >>> int(grow_forest(rows).scores(rows).argmax())
    200
    """
    rng, points = np.random.default_rng(seed), np.asarray(points)
    size = min(TREE_ROWS, len(points))
    columns = np.zeros((trees, LEAVES), np.uint32)
    cuts = np.full((trees, LEAVES), np.inf, np.float32)
    lengths = np.zeros((trees, LEAVES), np.float32)
    harmonic = np.cumsum(1 / np.arange(1, TREE_ROWS + 1))
    usual = np.r_[0, 0, 2 * harmonic[1:] - 2]  # the mean path in a tree of so many rows
    for tree in range(trees):
        rows = np.array(points[rng.choice(len(points), size, replace=False)], np.float32, order="C")
        spans = np.zeros((2 * LEAVES, 3), np.int64)
        _grow(rows, rng.random((LEAVES, 2)), usual, spans, columns[tree], cuts[tree], lengths[tree])
    return Forest(columns, cuts, lengths / np.float32(usual[size] or 1))


@kernel
def _grow(
    rows: Array,
    chances: Array,
    usual: Array,
    spans: Array,
    columns: Array,
    cuts: Array,
    lengths: Array,
) -> None:
    """`spans` has each node's first row, one past its last, and the real cuts above it."""
    width, spans[1, 1] = rows.shape[1], len(rows)
    for node in range(1, LEAVES):
        first, stop, middle = spans[node, 0], spans[node, 1], spans[node, 1]
        column, low, high = 0, math.inf, -math.inf
        for turn in range(width if stop - first > 1 else 0):  # until a column that varies
            column, low, high = (int(chances[node, 0] * width) + turn) % width, math.inf, -math.inf
            for row in range(first, stop):
                low, high = min(low, rows[row, column]), max(high, rows[row, column])
            if low < high:
                break
        if low < high:
            columns[node], cuts[node], middle = column, low + chances[node, 1] * (high - low), first
            for row in range(first, stop):
                if rows[row, column] <= cuts[node]:
                    for each in range(width):
                        rows[row, each], rows[middle, each] = rows[middle, each], rows[row, each]
                    middle += 1
        spans[2 * node, 0], spans[2 * node, 1] = first, middle
        spans[2 * node + 1, 0], spans[2 * node + 1, 1] = middle, stop
        spans[2 * node, 2] = spans[2 * node + 1, 2] = spans[node, 2] + (low < high)
    for leaf in range(LEAVES):
        node = LEAVES + leaf
        lengths[leaf] = spans[node, 2] + usual[spans[node, 1] - spans[node, 0]]


@inlined
def _step(row: Array, node: np.uint64, columns: Array, cuts: Array) -> np.uint64:
    return node + node + np.uint64(row[columns[node]] > cuts[node])


@kernel
def _add_lengths(points: Array, columns: Array, cuts: Array, lengths: Array, sums: Array) -> None:
    for start in range(0, len(points), CACHED_ROWS):
        last = min(start + CACHED_ROWS, len(points)) - 1
        for tree in range(len(columns)):
            own, above, leaves = columns[tree], cuts[tree], lengths[tree]
            for first in range(start, last + 1, 4):  # four at once, so that none waits on a load
                at, two = np.uint64(first), np.uint64(min(first + 1, last))
                three, four = np.uint64(min(first + 2, last)), np.uint64(min(first + 3, last))
                a = b = c = d = np.uint64(1)
                for _ in range(DEPTH):
                    a, b = _step(points[at], a, own, above), _step(points[two], b, own, above)
                    c, d = _step(points[three], c, own, above), _step(points[four], d, own, above)
                base = np.uint64(LEAVES)
                sums[at], sums[two], sums[three], sums[four] = (
                    sums[at] + leaves[a - base],
                    sums[two] + leaves[b - base],
                    sums[three] + leaves[c - base],
                    sums[four] + leaves[d - base],
                )
