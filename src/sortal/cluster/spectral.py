"""Spectral clustering (Ng, Jordan and Weiss, 2001) of a neighbour graph, for every k at once.

The eigenvectors are those of a coarse graph, whose nodes are small groups from a Paris hierarchy,
smoothed on the full one. That takes as little time on a thin shape as on a round one.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from sortal.cluster import hierarchy
from sortal.cluster.paris import paris
from sortal.cluster.small_kmeans import SmallRows, from_centres
from sortal.compute.neighbors.graph import NeighborGraph
from sortal.compute.runtime.arrays import Array, unit_rows
from sortal.compute.runtime.jit import kernel
from sortal.metrics.spreads import group_means

COARSE_NODES = 256
SMOOTHING_STEPS = 4
SURROUNDING_STEPS = 10  # along the links, over which a row's surroundings are averaged
SHARPNESS = 5  # the power to which shared neighbours and density weigh on a sharpened link
TREE_WEIGHT, MIN_WEIGHT = 1e-5, 1e-7


def affinity_matrix(graph: NeighborGraph, k: int, sharpened: bool = False) -> Any:
    """Weigh the links to the k nearest on a local scale (Zelnik-Manor and Perona, 2004).

    A `sharpened` link is weak where its ends share few neighbours (Jarvis and Patrick, 1973) or
    lie thinner than their surroundings, as in the noise between groups.
    """
    distances, near = graph.distances[:, :k], np.ascontiguousarray(graph.neighbours[:, :k])
    scales = distances[:, (near.shape[1] - 1) // 2]
    weights = np.exp(-(distances**2) / (scales[:, None] * scales[near]))
    if sharpened:
        surroundings = radii = graph.radii(k)
        for _ in range(SURROUNDING_STEPS):
            surroundings = surroundings[near].mean(axis=1)
        density = np.minimum(surroundings[:, None] / np.maximum(radii[:, None], radii[near]), 1)
        _share_of_neighbours(near, np.full(len(near), -1), shared := np.empty(near.shape))
        weights *= (density * shared) ** SHARPNESS
    one, other, lengths = graph.tree
    bridges = TREE_WEIGHT * np.minimum(np.sqrt(scales[one] * scales[other]) / lengths, 1)
    entries = np.append(weights + MIN_WEIGHT, bridges), graph.edges(k)[:2]
    directed = sparse.csr_array(entries, (len(near), len(near)))
    return directed + directed.T


@dataclass(frozen=True)
class Spectrum:
    linkage: Array  # the Paris hierarchy
    nodes: Array  # each row's node in the coarse graph
    eigenvalues: Array  # of the normalised Laplacian, the lowest first
    eigenvectors: Array

    @classmethod
    def of(cls, affinity: Any, max_k: int) -> "Spectrum":
        linkage, rows, degrees = paris(affinity), affinity.shape[0], affinity.sum(axis=1)
        nodes = hierarchy.cut(linkage, min(COARSE_NODES, rows))
        member = sparse.csr_array((np.ones(rows), nodes, np.arange(rows + 1)))
        coarse = (member.T @ affinity @ member).toarray()
        scales = coarse.sum(axis=1)[:, None] ** -0.5
        values, vectors = np.linalg.eigh(np.eye(len(coarse)) - scales * coarse * scales.T)
        vectors = (scales * vectors[:, :max_k]).astype(np.float32)[nodes]
        walk = (sparse.diags_array(1 / degrees) @ affinity).astype(np.float32)
        for _ in range(SMOOTHING_STEPS):
            vectors = (vectors + 2 * (walk @ vectors)) / 3
        vectors /= np.sqrt(degrees @ np.square(vectors)) + 1e-30
        return cls(linkage, nodes, np.maximum(values, 0), vectors)

    def labels(self, k: int) -> Array:
        """Run k-means on the rows' directions, from two starts that need no random numbers."""
        vectors = self.eigenvectors[:, :k]
        points = unit_rows(vectors)
        starts = (
            _most_orthogonal(group_means(points, self.nodes), k),
            group_means(points, hierarchy.cut(self.linkage, k)),
        )
        fits = map(partial(from_centres, SmallRows.of(points)), starts)
        return min(fits, key=lambda fit: fit.spread).labels


def _most_orthogonal(points: Array, count: int) -> Array:
    """Pick points as the pivots of a QR factorisation (Damle, Minden and Ying, 2019)."""
    residuals, picked = points.copy(), []
    for _ in range(count):
        picked.append(at := np.einsum("rc,rc->r", residuals, residuals).argmax())
        direction = residuals[at] / (np.linalg.norm(residuals[at]) + 1e-12)
        residuals -= np.outer(residuals @ direction, direction)
    return points[picked]


@kernel
def _share_of_neighbours(near: Array, marks: Array, shared: Array) -> None:
    for row in range(len(near)):
        marks[row] = row
        for other in near[row]:
            marks[other] = row
        for place in range(near.shape[1]):
            count = 1
            for other in near[near[row, place]]:
                count += marks[other] == row
            shared[row, place] = count / (near.shape[1] + 1)
