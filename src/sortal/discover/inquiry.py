"""What the parts of the automatic search share: the rows, the limits and the runners-up."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TypedDict

from sortal.compute.arrays import Array
from sortal.compute.nearest import nearest_centre
from sortal.discover import slicing
from sortal.discover.finding import SEARCH_ROWS, Settings
from sortal.discover.prepared import FEW_COLUMNS, Prepared, prepare
from sortal.discover.relevance import Ties
from sortal.table.columns import Column, Values
from sortal.table.encoder import Encoder

MIXTURE_ROWS = 5_000  # with few columns there may be a hundred groups, and SEARCH_ROWS are used


class RunnerUp(TypedDict):
    method: str
    k: int
    stability: float | None
    why_not: str


@dataclass(frozen=True)
class Inquiry:
    columns: list[Column]
    everything: Values
    ties: Ties
    settings: Settings
    runners_up: list[RunnerUp] = field(default_factory=list)

    @property
    def is_narrow(self) -> bool:
        return len(self.columns) <= FEW_COLUMNS

    def first(self, rows: int) -> Values:
        return {name: each[:rows] for name, each in self.everything.items()}

    @cached_property
    def values(self) -> Values:
        """The rows in which natural groups are looked for."""
        return self.first(SEARCH_ROWS if self.is_narrow else MIXTURE_ROWS)

    @cached_property
    def prepared(self) -> Prepared | None:
        return prepare(self.columns, self.values, self.ties, self.settings)

    def beside_slices(self, encoder: Encoder, labels: Array, k: int) -> float:
        """Return the spread that the labels of `values` explain, over what k slices would."""
        points = encoder.encode(self.values)
        centres = slicing.slice_centres(points, k, self.settings.generator(6), starts=1)
        most = slicing.explained(points, nearest_centre(points, centres))
        return slicing.explained(points, labels) / (most or 1)

    def pass_over(self, method: str, k: int, why: str, stability: float | None = None) -> None:
        """Note a runner-up. `why` finishes "Passed over because it"."""
        entry = RunnerUp(method=method, k=int(k), stability=stability, why_not=why)
        if not any(each["method"] == method and each["k"] == k for each in self.runners_up):
            self.runners_up.append(entry)
