"""What jobs may ask of a fitted model, whichever job made it."""

from typing import Protocol, runtime_checkable

import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.model.baseline import Baseline
from sortal.table.purchases.rollup import RollUp
from sortal.table.values.baskets import ItemCoding
from sortal.table.values.columns import Column, Values
from sortal.table.values.read_options import ParseLocale


@runtime_checkable
class FittedModel(Protocol):
    @property
    def job(self) -> str:
        """The name of the job that makes such models."""

    @property
    def adds(self) -> tuple[str, ...]:
        """The columns that it adds to rows."""


class TableModel(FittedModel, Protocol):
    """A model of a table's columns."""

    @property
    def columns(self) -> list[Column]: ...

    @property
    def locale(self) -> ParseLocale: ...

    @property
    def baseline(self) -> Baseline | None:
        """What drift is measured from."""

    @property
    def rollup(self) -> RollUp | None:
        """How a log becomes the rows that it takes, if it was fitted on one."""


class RowModel(TableModel, Protocol):
    """A model that needs nothing but a row's own cells."""

    def added(self, values: Values) -> pl.DataFrame: ...


class BasketModel(FittedModel, Protocol):
    """A model of lists of items, from a long table's two columns or from a table's `cells`."""

    @property
    def basket(self) -> str | None: ...

    @property
    def item(self) -> str | None: ...

    @property
    def cells(self) -> tuple[ItemCoding, ...]: ...

    def apply(self, lists: pl.Series) -> pl.DataFrame: ...


@runtime_checkable
class InvertibleModel(FittedModel, Protocol):
    def inverse(self, vectors: Array) -> pl.DataFrame: ...
