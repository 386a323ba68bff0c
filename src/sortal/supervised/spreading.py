"""Let labels flow along the graph of nearest neighbours (Zhou and others, 2003)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sortal.compute.arrays import Array, as_points
from sortal.compute.distances import EUCLIDEAN
from sortal.compute.neighbours import TreeSearch
from sortal.compute.spaces import VectorSpace
from sortal.supervised.fitting import fit
from sortal.supervised.plain import softmax

NEIGHBOURS = 10
STEPS, CARRIED = 40, 0.95
SMOOTHING_STEPS = 2


@dataclass(frozen=True)
class Graph:
    points: Array
    links: Any

    @classmethod
    def of(cls, points: Array) -> "Graph":
        count, k = len(points), min(NEIGHBOURS, max(len(points) // 6, 1))
        distances, rows = TreeSearch(
            VectorSpace(as_points(points, np.float64), form=EUCLIDEAN)
        ).nearest(None, k + 1)
        weights = np.exp(-3 * np.square(distances / (distances[:, -1:] + 1e-9))) * (
            rows != np.arange(count)[:, None]
        )
        links = sparse.csr_array(
            (weights.ravel().astype(np.float32), rows.ravel(), np.arange(count + 1) * (k + 1)),
            (count, count),
        )
        return cls(points, links + links.T)

    def reached(self, labelled: Array) -> Array:
        """Mark the rows that a chain of links joins to a labelled one."""
        pieces = connected_components(self.links, directed=False)[1]
        return np.isin(pieces, pieces[labelled])

    def spread(self, labelled: Array, codes: Array, classes: int) -> Array:
        """Return each row's shares of the classes.

        Half comes from the labels that flow to it, which follow any shape, and half from a linear
        model's answers nearby, which hold where the graph is thin.
        """
        degrees = self.links.sum(axis=1)[:, None]
        seeds = np.zeros((len(self.points), classes), np.float32)
        seeds[labelled, codes] = 1
        flow, scale = seeds, degrees**-0.5
        carried = (
            CARRIED if len(labelled) < 20 * classes else 0.8
        )  # many labels need not travel far
        for _ in range(STEPS):
            flow = carried * scale * (self.links @ (scale * flow)) + seeds
        linear = softmax(
            fit("linear", self.points[labelled], codes, classes, 0).scores(self.points)
        )
        for _ in range(SMOOTHING_STEPS):
            linear = (linear + self.links @ linear / degrees) / 2
        shares = flow / (flow.sum(axis=1, keepdims=True) + 1e-30) + linear
        return shares / shares.sum(axis=1, keepdims=True)
