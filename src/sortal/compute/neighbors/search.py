"""The one neighbour search, which picks its way by the data. Every way is exact.

A k-d tree serves where its boxes prune, and blocked products over an inverted file where they do
not. Other distances are measured pair by pair, in strips.
"""

import numpy as np

from sortal.compute.distance.pairwise import EUCLIDEAN, GOWER, MANHATTAN
from sortal.compute.distance.spaces import Space, VectorSpace
from sortal.compute.neighbors.brute_force import NeighborSearch
from sortal.compute.neighbors.product_search import ProductSearch
from sortal.compute.neighbors.tree_search import TreeSearch
from sortal.compute.runtime.arrays import Array, as_points

# Between these widths a few trial queries decide.
TREE_COLUMNS, PRODUCT_COLUMNS = 5, 48
SMALL = 25_000_000  # pairs times columns, which a tree measures before cells are built
# What products cost a query, in columns that a tree compares: at least, and per root of the rows.
QUERY_COST, ROOT_COST = 5_000, 50


def search_in(space: Space) -> NeighborSearch:
    return vector_search(space) if isinstance(space, VectorSpace) else NeighborSearch(space)


def vector_search(space: VectorSpace) -> TreeSearch | ProductSearch:
    (rows, columns), tree = space.points.shape, TreeSearch(space)
    if space.form in (MANHATTAN, GOWER) or columns <= TREE_COLUMNS or rows**2 * columns < SMALL:
        return tree
    is_pruned = (
        columns <= PRODUCT_COLUMNS and tree.query_cost() < QUERY_COST + ROOT_COST * rows**0.5
    )
    return tree if is_pruned else ProductSearch(space)


def euclidean_space(points: Array) -> VectorSpace:
    return VectorSpace(as_points(points, np.float64), form=EUCLIDEAN)


def euclidean_search(points: Array) -> NeighborSearch:
    return vector_search(euclidean_space(points))
