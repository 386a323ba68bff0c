"""Predictors as plain arrays, which need neither pickle nor scikit-learn to run.

Each gives a row of scores for each row: a number's estimate, or the logs of the classes' odds.
"""

from dataclasses import dataclass

import numpy as np

from sortal.compute.arrays import Array, as_points, read_only
from sortal.compute.blocks import cut, map_blocks
from sortal.compute.jit import kernel

LEAST_SHARE = 1e-4  # of a forest's votes; no class is ever ruled out
CACHED_ROWS = 512


@dataclass(frozen=True)
class Network:
    """Layers with a rectifier between them. A linear model is a network of one layer."""

    weights: tuple[Array, ...]
    biases: tuple[Array, ...]

    def scores(self, matrix: Array) -> Array:
        values = matrix.astype(np.float64)
        for depth, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = (np.maximum(values, 0) if depth else values) @ weights + bias
        return values


@dataclass(frozen=True)
class Trees:
    """The scores are `base` plus the values of the leaves that a row reaches, one in each tree.

    A node's children come after it. A leaf has the column -1, and its left is its row of `values`.
    """

    roots: Array
    nodes: Array  # (column, left, right, where a blank goes)
    cuts: Array  # a row goes left if its value is no more than this
    values: Array
    base: Array
    are_votes: bool  # the scores are shares, rather than their logs

    def __post_init__(self) -> None:
        is_leaf, places = self.nodes[:, 0] < 0, np.arange(len(self.nodes))[:, None]
        inside = (places < self.nodes[:, 1:]) & (self.nodes[:, 1:] < len(self.nodes))
        if not (
            inside[~is_leaf].all()
            and np.isin(self.nodes[is_leaf, 1], np.arange(len(self.values))).all()
            and np.isin(self.roots, places).all()
            and self.nodes.shape == (len(self.cuts), 4)
            and self.values.shape[1:] == self.base.shape
        ):
            raise ValueError("the parts of the trees do not fit together")

    def scores(self, matrix: Array) -> Array:
        if self.nodes[:, 0].max() >= matrix.shape[1]:
            raise ValueError("The rows have fewer columns than the trees were grown on.")
        matrix = as_points(matrix, np.float32)
        sums = np.tile(self.base.astype(np.float64), (len(matrix), 1))
        links = (read_only(np.require(each, np.int32, "C")) for each in (self.roots, self.nodes))
        parts = *links, as_points(self.cuts, np.float64), as_points(self.values, np.float32)
        map_blocks(
            lambda rows: _add_leaves(matrix[rows], *parts, sums[rows]),
            cut(len(matrix), 500 * len(self.roots)),
        )
        return np.log(sums + LEAST_SHARE) if self.are_votes else sums


@kernel
def _add_leaves(
    matrix: Array, roots: Array, nodes: Array, cuts: Array, values: Array, sums: Array
) -> None:
    for start in range(0, len(matrix), CACHED_ROWS):
        for root in roots:
            for row in range(start, min(start + CACHED_ROWS, len(matrix))):
                node = np.uint32(root)
                while nodes[node, 0] >= 0:
                    value = matrix[row, np.uint32(nodes[node, 0])]
                    way = 1 + (value > cuts[node]) + 2 * (value != value)
                    node = np.uint32(nodes[node, np.uint64(way)])
                for output in range(sums.shape[1]):
                    sums[row, output] += values[np.uint32(nodes[node, 1]), output]


Plain = Network | Trees


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
