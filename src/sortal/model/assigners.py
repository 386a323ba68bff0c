"""The ways to tell which component an encoded row belongs to. Each gives a cost for every one."""

from dataclasses import dataclass
from functools import cached_property

from sortal.compute.arrays import Array, as_points
from sortal.compute.distances import SQUARED, as_tiles, distance_matrix


@dataclass(frozen=True)
class Centres:
    """The cost is the squared distance to a centre."""

    centres: Array

    @property
    def shape(self) -> tuple[int, int]:
        """The components, and the width of the rows."""
        components, width = self.centres.shape
        return components, width

    @cached_property
    def _tiles(self) -> Array:
        return as_tiles(as_points(self.centres, "float32"))

    def costs(self, matrix: Array) -> Array:
        return distance_matrix(matrix, self._tiles, len(self.centres), SQUARED)


Assigner = Centres
