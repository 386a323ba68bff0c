"""The neighbour search over a k-d tree."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from sortal.compute.distance.pairwise import ARC, EUCLIDEAN, SQUARED
from sortal.compute.distance.spaces import Space
from sortal.compute.neighbors import knn, mst, radius
from sortal.compute.neighbors.brute_force import VectorSearch, nearest_first
from sortal.compute.neighbors.kdtree import KDTree, build_tree
from sortal.compute.runtime.arrays import Array
from sortal.compute.runtime.local import local_property

NODE_COST = 6  # of a visit, beside its columns


@dataclass(frozen=True)
class TreeSearch(VectorSearch):
    @local_property
    def tree(self) -> KDTree:
        return self._tree_of(self.space)

    def _tree_of(self, space: Space) -> KDTree:
        form = self.space.form
        return build_tree(space.points, SQUARED if form in (EUCLIDEAN, ARC) else form)

    def _query_tree(self, queries: Space | None) -> KDTree:
        return self.tree if queries is None else self._tree_of(queries)

    def sums_within(
        self, queries: Space | None, eps: float, values: Array, enough: float = math.inf
    ) -> Array:
        tree, query_tree = self.tree, self._query_tree(queries)
        values = values.take(tree.order, axis=0)
        sums = radius.sums_within(
            tree, query_tree, self._reduced_radius(eps), values, float(enough)
        )
        return _unsorted(sums, query_tree)

    def lowest_within(self, queries: Space, eps: float, labels: Array) -> Array:
        tree, query_tree = self.tree, self._query_tree(queries)
        lowest = radius.lowest_within(
            tree, query_tree, self._reduced_radius(eps), labels[tree.order]
        )
        return _unsorted(lowest, query_tree)

    def connected_components(self, eps: float, member: Array) -> Array:
        tree = self.tree
        return _unsorted(
            radius.connected_components(tree, self._reduced_radius(eps), member[tree.order]), tree
        )

    def nearest(self, queries: Space | None, k: int) -> tuple[Array, Array]:
        query_tree = self._query_tree(queries)
        reduced, rows = knn.k_nearest(self.tree, query_tree, k)
        distances, rows = nearest_first(self._from_reduced(reduced), self.tree.order[rows])
        return _unsorted(distances, query_tree), _unsorted(rows, query_tree)

    def kth_distance(self, k: int) -> Array:
        if not self._fits_a_heap(k):
            return super().kth_distance(k)
        reduced, _ = knn.k_nearest(self.tree, self.tree, k)
        return _unsorted(self._from_reduced(reduced[:, 0]), self.tree)

    def minimum_spanning_tree(self, core_distances: Array) -> mst.Edges:
        order = self.tree.order
        cores = self._to_reduced(core_distances[order])
        firsts, seconds, reduced = mst.boruvka(cores, partial(knn.boruvka_step, self.tree, cores))
        return order[firsts], order[seconds], self._from_reduced(reduced)

    def ward_partners(self, sizes: Array, rows: Array) -> tuple[Array, Array]:
        """Return the least that merging each of these groups adds to the spread, and with which."""
        order, costs = self.tree.order, np.empty(len(sizes))
        places, partners = _unsorted(np.arange(len(order)), self.tree)[rows], np.zeros_like(order)
        partners[places] = -1
        knn.ward_partners(self.tree, sizes[order], costs, partners)
        return costs[places], order[partners[places]]

    def query_cost(self) -> float:
        """Return the columns that a query compares, as the mean of a few."""
        return knn.nodes_visited(self.tree) * (self.space.points.shape[1] + NODE_COST)


def _unsorted(values: Array, tree: KDTree) -> Array:
    result = np.empty_like(values)
    result[tree.order] = values
    return result
