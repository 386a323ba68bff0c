"""What the parts of the automatic search share: the rows, the limits and the runners-up."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sortal.discover.finding import SEARCH_ROWS, Settings
from sortal.discover.prepared import FEW_COLUMNS, Prepared, prepare
from sortal.discover.relevance import Ties
from sortal.table.columns import Column, Values

MIXTURE_ROWS = 5_000  # with few columns there may be a hundred groups, and SEARCH_ROWS are used


@dataclass(frozen=True)
class Inquiry:
    columns: list[Column]
    everything: Values
    ties: Ties
    settings: Settings
    runners_up: list[dict[str, Any]] = field(default_factory=list)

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

    def pass_over(self, method: str, k: int, why: str, stability: float | None = None) -> None:
        """Note a runner-up. `why` finishes "Passed over because it"."""
        entry = {"method": method, "k": int(k), "stability": stability, "why_not": why}
        if not any(each["method"] == method and each["k"] == k for each in self.runners_up):
            self.runners_up.append(entry)
