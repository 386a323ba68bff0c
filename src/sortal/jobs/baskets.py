"""Open the input of a job that works on baskets, in whichever form it comes."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from sortal.errors import InputError
from sortal.explain.figures import in_units
from sortal.jobs.options import Shared
from sortal.jobs.run import Run, running
from sortal.table.baskets import ITEMS, Cells, basket_lines, cell_items, long_baskets
from sortal.table.columns import Column, Values
from sortal.table.names import find
from sortal.table.opening import Input, open_input
from sortal.table.reading import Findings, Reading
from sortal.table.scaling import sorted_known
from sortal.table.source import Table


@dataclass(frozen=True)
class Form:
    """A long table has `basket` and `item`, a table of categories `cells`, and lists neither."""

    basket: str | None = None
    item: str | None = None
    cells: tuple[Cells, ...] = ()


@contextmanager
def running_on_baskets(job: str, data: Any, shared: Shared, form: Form | None) -> Iterator[Run]:
    """The run's table has one row a basket. `form` is None if the input must tell its own."""

    def opened(data: Any, reading: Reading) -> Input:
        findings = Findings()
        is_table = form and (form.basket or form.cells)
        if (
            not is_table
            and (lines := basket_lines(data, reading, findings, surely=form is not None))
            is not None
        ):
            return Input(Table.of(lines.to_frame()), findings)
        if form and form.cells:
            reading = replace(
                reading, kinds={each.column.name: each.column.kind for each in form.cells}
            )
        source = open_input(data, reading)
        if form and form.basket and form.item:
            names = (
                find(form.basket, source.table.schema, "--basket"),
                find(form.item, source.table.schema, "--item"),
            )
            baskets = long_baskets(
                pl.concat(source.table.map(lambda block: block.select(names))), *names
            )
            if baskets.is_empty():
                raise InputError(f"No line has both a {names[0]} and a {names[1]}.")
            return replace(source, table=Table.of(baskets))
        return source

    if form and bool(form.basket) != bool(form.item):
        raise InputError("A long table needs both --basket and --item.")
    with running(job, data, shared, opener=opened) as run:
        yield run


def list_column(run: Run) -> str | None:
    return next((name for name, dtype in run.table.schema.items() if dtype == pl.List), None)


def lists_in(block: pl.DataFrame, cells: tuple[Cells, ...]) -> pl.Series:
    if cells:
        columns = [
            replace(each.column, name=find(each.column.name, block.columns, "The model"))
            for each in cells
        ]
        return cell_items(
            cells,
            {
                each.column.name: column.values(block)
                for each, column in zip(cells, columns, strict=True)
            },
        )
    if not (lists := [each for each in block if each.dtype == pl.List]):
        raise InputError(
            "Expected baskets, one a line or as a column of lists, or columns of categories."
        )
    return lists[0].cast(pl.List(pl.String))


def all_lists(table: Table, cells: tuple[Cells, ...]) -> pl.Series:
    return pl.concat(table.map(partial(lists_in, cells=cells)))


def with_text_lists(block: pl.DataFrame) -> pl.DataFrame:
    """Write each basket as its items with commas between, which any format can hold."""
    return block.with_columns(
        pl.col(name).list.join(", ")
        for name in block.columns
        if name == ITEMS and block.schema[name] == pl.List(pl.String)
    )


def cells_of(columns: list[Column], values: Values, bands: int) -> tuple[Cells, ...]:
    """A table of only yes and no is baskets already: its items are the columns that say yes."""
    all_ticks = all(each.yes is not None for each in columns)
    return tuple(
        _levels(each, all_ticks) if each.is_category else _bands(each, values[each.name], bands)
        for each in columns
        if each.kind != "text"
    )


def _levels(column: Column, ticks: bool) -> Cells:
    labels = [f"{column.name}={level.label}" for level in column.levels]
    labels = [column.name * (code == column.yes) for code in range(2)] if ticks else labels
    return Cells(column, np.empty(0), (*labels, "", ""))


def _bands(column: Column, values: np.ndarray, bands: int) -> Cells:
    known = sorted_known(values)
    distinct = np.unique(known)
    edges = np.unique(np.quantile(known, np.arange(1, bands) / bands, method="lower"))
    edges = distinct[:-1] if len(distinct) <= bands + 2 else edges[edges < known[-1]]
    said = [
        in_units(each, column, digits=8).replace(",", "")
        for each in (distinct if len(distinct) <= bands + 2 else edges)
    ]
    if len(distinct) <= bands + 2 or not said:
        return Cells(column, edges, (*(f"{column.name}={each}" for each in said or ["any"]), ""))
    between = (f"{low}<{column.name}≤{high}" for low, high in itertools.pairwise(said))
    return Cells(
        column, edges, (f"{column.name}≤{said[0]}", *between, f"{column.name}>{said[-1]}", "")
    )
