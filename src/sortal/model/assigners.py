"""The ways to tell which component an encoded row belongs to. Each gives a cost for every one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sortal.anomaly.spiked import Subspace
from sortal.compute.distance.metric import Metric
from sortal.compute.distance.pairwise import as_tiles
from sortal.compute.distance.spaces import Space
from sortal.compute.kernels import gaussians
from sortal.compute.neighbors.brute_force import NeighborSearch
from sortal.compute.neighbors.search import search_in
from sortal.compute.runtime.arrays import Array, as_points
from sortal.compute.runtime.local import local_property

METRICS = ("euclidean", "manhattan", "cosine")
VOTERS = 8  # exemplars that are looked at for each row
SAME_ROW = 1e-3  # of the distance to the last of them; encoding a row again may round it otherwise


def _metric(name: str) -> Metric:
    if name not in ("sqeuclidean", *METRICS):
        raise ValueError(f"unknown metric {name}")
    return Metric(name, {})


def _without_blanks(matrix: Array, others: Array) -> tuple[Array, Array, Array]:
    """Return the matrix with 0 for blanks, the rows that had any, and their squared distances to
    `others` in the columns that they do have. Only Euclidean models leave a blank as it is."""
    if not len(gappy := np.flatnonzero(np.isnan(matrix.sum(axis=1)))):
        return matrix, gappy, np.empty((0, len(others)))
    is_known, filled = ~np.isnan(matrix[gappy]), np.nan_to_num(matrix)
    own, others = filled[gappy].astype(np.float64), others.astype(np.float64)
    squared = np.square(own).sum(axis=1, keepdims=True) + is_known @ np.square(others).T
    return filled, gappy, np.maximum(squared - 2 * own @ others.T, 0)


@dataclass(frozen=True)
class Centres:
    """The cost is the distance to a centre, in the columns that a row has."""

    centres: Array
    metric: str = "sqeuclidean"
    holds_rows: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        """The components, and the width of the rows."""
        components, width = self.centres.shape
        return components, width

    @cached_property
    def _space(self) -> Space:
        return _metric(self.metric).space(self.centres, np.float32)

    def costs(self, matrix: Array) -> Array:
        matrix, gappy, squared = _without_blanks(matrix, self.centres)
        costs = _metric(self.metric).space(matrix).to(self._space)
        costs[gappy] = np.sqrt(squared) if self.metric == "euclidean" else squared
        return costs


@dataclass(frozen=True)
class Mixture:
    """The cost is minus twice the log of a component's weight times its density.

    The matrix's columns at `numbers` follow Student's t, or with `dof` of 0 a Gaussian. The
    others are 0 or 1, and add their `level_costs`. A blank number is left out of the density:
    exactly for one blank, and with more, for the one that matters most.

    With a `subspace`, `precision_cholesky` is of the coordinates on its axes, and a blank counts as
    lying at each component's mean.
    """

    numbers: Array
    means: Array
    precision_cholesky: Array  # upper triangular U, with U U' the precision
    dof: float
    level_costs: Array  # (components, width), 0 at `numbers`
    constants: Array
    subspace: Subspace | None = None

    holds_rows = False

    def __post_init__(self) -> None:
        (k, width), count = self.shape, len(self.numbers)
        spanned, rank = self.subspace.axes.shape if self.subspace else (count, count)
        shapes = spanned, self.means.shape, self.precision_cholesky.shape, self.constants.shape
        if shapes != (count, (k, count), (k, rank, rank), (k,)) or (self.numbers >= width).any():
            raise ValueError("the parts of the mixture do not fit together")

    @classmethod
    def from_parameters(
        cls,
        means: Array,
        precision_cholesky: Array,
        log_peaks: Array,
        dof: float = 0.0,
        numbers: Array | None = None,
        level_probabilities: Array | None = None,
        subspace: Subspace | None = None,
    ) -> "Mixture":
        """`log_peaks` is the log of each component's weight times its density at its own mean.

        A diagonal `precision_cholesky` may be (components, columns). The levels take the matrix's
        columns that `numbers` leaves; by default all columns are numbers.
        """
        k, count = means.shape
        if precision_cholesky.ndim == 2:
            precision_cholesky = precision_cholesky[:, :, None] * np.eye(count)
        numbers = np.arange(count) if numbers is None else numbers
        levels = np.empty((k, 0)) if level_probabilities is None else level_probabilities
        level_costs = np.zeros((k, width := count + levels.shape[1]))
        level_costs[:, np.delete(np.arange(width), numbers)] = -2 * np.log(levels)
        return cls(numbers, means, precision_cholesky, dof, level_costs, -2 * log_peaks, subspace)

    @property
    def shape(self) -> tuple[int, int]:
        components, width = self.level_costs.shape
        return components, width

    @cached_property
    def precisions(self) -> Array:
        precisions = self.precision_cholesky @ self.precision_cholesky.transpose(0, 2, 1)
        return self.subspace.precisions(precisions) if self.subspace else precisions

    @cached_property
    def blank_costs(self) -> Array:
        """What a blank adds in each component: it takes back that column's share of the peak."""
        return np.log(self.precisions.diagonal(axis1=1, axis2=2))

    def costs(self, matrix: Array) -> Array:
        if not len(self.numbers):
            return matrix @ self.level_costs.T + self.constants
        is_all = np.array_equal(self.numbers, np.arange(matrix.shape[1]))
        numbers = matrix if is_all else matrix.take(self.numbers, axis=1)
        extra = np.repeat(self.constants[:, None], len(matrix), axis=1)
        if self.subspace:
            squared = self.subspace.squared_distances(numbers, self.means, self.precision_cholesky)
        else:
            squared = self._squared_distances(numbers.astype(np.float64), extra)
        if len(levels := np.flatnonzero(self.level_costs.any(axis=0))):
            extra += self.level_costs[:, levels] @ matrix.take(levels, axis=1).T
        if self.dof:
            squared = (self.dof + len(self.numbers)) * np.log1p(squared / self.dof)
        return (squared + extra).T

    def _squared_distances(self, numbers: Array, extra: Array) -> Array:
        """What the blanks cost is added to `extra`."""
        squared = gaussians.mahalanobis_sq(as_tiles(numbers), self.means, self.precision_cholesky)
        squared, blank = squared[:, : len(numbers)], np.isnan(numbers)
        if blank.any():
            rows = np.flatnonzero(blank.any(axis=1))
            reliefs = gaussians.blank_reliefs(numbers[rows], self.means, self.precisions)
            squared[:, rows] = np.maximum(squared[:, rows] - reliefs, 0)
            extra[:, rows] += self.blank_costs @ blank[rows].T
        return squared


@dataclass(frozen=True)
class Exemplars:
    """The cost is the distance to a component's nearest exemplar.

    The last component is noise, which a row also falls into beyond `reach`, if that is set.
    """

    rows: Array
    owners: Array
    components: int
    metric: str = "euclidean"
    reach: float | None = None

    holds_rows = True

    def __post_init__(self) -> None:
        if self.owners.shape != self.rows.shape[:1] or not 0 <= self.owners.max() < self.components:
            raise ValueError("each exemplar needs a component")

    @property
    def shape(self) -> tuple[int, int]:
        _, width = self.rows.shape
        return self.components, width

    @local_property
    def _search(self) -> NeighborSearch:
        return search_in(_metric(self.metric).space(self.rows, np.float64))

    def _voters(self, queries: Space) -> tuple[Array, Array]:
        return self._search.nearest(queries, min(VOTERS, len(self.rows)))

    def leaving_own_out(self) -> "Exemplars":
        """Return exemplars that place each of their own rows as if it were new."""
        return _LeaveOneOut(self.rows, self.owners, self.components, self.metric)

    def costs(self, matrix: Array) -> Array:
        matrix, gappy, squared = _without_blanks(matrix, self.rows)
        queries = _metric(self.metric).space(as_points(matrix, np.float64))
        distances, nearest = self._voters(queries)
        nearest[gappy] = np.argsort(squared, axis=1, kind="stable")[:, : nearest.shape[1]]
        distances[gappy] = np.sqrt(np.take_along_axis(squared, nearest[gappy], axis=1))
        # Any component not among the voters is at least as far as the last of them.
        costs = np.repeat(distances[:, -1:] * (1 + 1e-9) + 1e-12, self.components, axis=1)
        for place in range(nearest.shape[1] - 1, -1, -1):
            costs[np.arange(len(costs)), self.owners[nearest[:, place]]] = distances[:, place]
        if self.reach is not None:
            costs[:, -1] = self.reach
        return costs


@dataclass(frozen=True)
class Bisection:
    """Cuts some components of another assigner in two, by a hyperplane.

    Their far sides become new components, after the others. A row pays its margin on the side that
    it is not on, so the lesser of the two costs is the old one, and no other border moves.
    """

    whole: "Assigner"
    components: Array
    point: Array  # on the hyperplane
    normal: Array  # its length puts margins in the units of the costs

    def __post_init__(self) -> None:
        count, width = self.whole.shape
        if not self.point.shape == self.normal.shape == (width,) or self.components.max() >= count:
            raise ValueError("the cut does not fit what it cuts")

    @property
    def holds_rows(self) -> bool:
        return self.whole.holds_rows

    @property
    def shape(self) -> tuple[int, int]:
        components, width = self.whole.shape
        return components + len(self.components), width

    def costs(self, matrix: Array) -> Array:
        """A blank counts for neither side."""
        costs = np.array(self.whole.costs(matrix), np.float64)
        margins = (np.nan_to_num(matrix - self.point) @ self.normal)[:, None]
        far_sides = costs[:, self.components] + np.maximum(-margins, 0)
        costs[:, self.components] += np.maximum(margins, 0)
        return np.hstack([costs, far_sides])


class _LeaveOneOut(Exemplars):
    def _voters(self, queries: Space) -> tuple[Array, Array]:
        distances, nearest = super()._voters(queries)
        is_own = distances[:, 0] <= SAME_ROW * distances[:, -1]
        for found in (distances, nearest):
            found[is_own, :-1] = found[is_own, 1:]
        return distances, nearest


Assigner = Centres | Mixture | Exemplars | Bisection


def splits_in(assigner: Assigner) -> list[Bisection]:
    """Return the cuts, in the order that they were made."""
    return [*splits_in(assigner.whole), assigner] if isinstance(assigner, Bisection) else []


def uncut(assigner: Assigner) -> Centres | Mixture | Exemplars:
    return uncut(assigner.whole) if isinstance(assigner, Bisection) else assigner


def cut_like(assigner: Assigner, whole: Assigner) -> Assigner:
    """Make the same cuts in another assigner of the same shape."""
    for split in splits_in(assigner):
        whole = replace(split, whole=whole)
    return whole
