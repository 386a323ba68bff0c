"""Baskets of items, from a file with one a line, a long table, or a table of categories."""

import csv
import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sortal.compute.arrays import Array
from sortal.compute.bins import bin_of
from sortal.itemsets.mining import Baskets
from sortal.table.columns import Column, Values, as_text
from sortal.table.files import unzipped
from sortal.table.names import folded
from sortal.table.places import expand
from sortal.table.reading import Findings, Reading
from sortal.table.rollup import identifiers

ITEMS = "items"
GLIMPSE = 500


@dataclass(frozen=True)
class Cells:
    """How a column's cells become items: one for each level, or for each band between `edges`."""

    column: Column
    edges: Array
    labels: tuple[str, ...]  # for each code; an empty one is no item

    def items(self, values: Array) -> pl.Series:
        codes = values if self.column.is_category else bin_of(values, self.edges)
        return pl.Series([label or None for label in self.labels], dtype=pl.String).gather(codes)


def cell_items(cells: Sequence[Cells], values: Values) -> pl.Series:
    parts = pl.DataFrame(
        {str(at): each.items(values[each.column.name]) for at, each in enumerate(cells)}
    )
    return parts.select(pl.concat_list(pl.all()).list.drop_nulls().alias(ITEMS)).to_series()


def basket_lines(
    data: Any, reading: Reading, findings: Findings, surely: bool = False
) -> pl.Series | None:
    """Return the lists of items, if the data is one basket a line and not a table with a header."""
    if (
        isinstance(data, list | tuple)
        and data
        and isinstance(data[0], list | tuple | set | frozenset)
    ):
        return pl.Series(
            ITEMS, [[str(item) for item in basket] for basket in data], pl.List(pl.String)
        )
    if not isinstance(data, str | os.PathLike) or reading.query or reading.header:
        return None
    if (text := _text_of(os.fspath(data), reading, findings)) is None:
        return None
    lines = pl.Series(ITEMS, [text]).str.split("\n").explode().str.strip_chars()
    lines = lines.filter(lines != "")
    glimpse = "\n".join(lines.head(GLIMPSE))
    separator = reading.separator or max(",;\t|", key=glimpse.count)
    separator = separator if separator in glimpse else " "
    if separator == " ":
        lines = lines.str.replace_all("\t", " ", literal=True) if "\t" in text else lines
    if '"' in text:
        baskets = pl.Series(
            ITEMS,
            list(
                csv.reader(
                    io.StringIO("\n".join(lines)), delimiter=separator, skipinitialspace=True
                )
            ),
            pl.List(pl.String),
        )
    else:
        baskets = lines.str.split(separator)
    return (
        baskets
        if len(baskets)
        and (surely or reading.header is False or not _has_header(baskets.head(GLIMPSE).to_list()))
        else None
    )


def _text_of(where: str, reading: Reading, findings: Findings) -> str | None:
    """Return the text of the files meant, or None if they are not all plain text."""
    from sortal.table.delimited import plain_text  # slow to import

    paths = [] if where == "-" or "://" in where else [Path(at.address) for at in expand(where)[0]]
    texts = []
    for path in paths:
        data = path.read_bytes() if path.is_file() else b""
        data = unzipped(data, path.name) if data.startswith(b"\x1f\x8b") else data
        if not data or data.lstrip().startswith((b"PK\x03", b"PAR1", b"\xd0\xcf", b"{", b"[")):
            return None
        texts.append(plain_text(data, path.name, reading, findings).decode())
    findings.name, findings.paths = Path(where).name, [str(path.resolve()) for path in paths]
    return "\n".join(texts) if texts else None


def _has_header(rows: list[list[str]]) -> bool:
    """A header is as wide as the rows below it, and its names do not come back as items."""
    width = max(map(len, rows))
    top = next(at for at, row in enumerate(rows) if len(row) == width)
    if top > 5 or sum(len(row) == width for row in rows[top:]) < 0.9 * len(rows[top:]):
        return False
    below = {cell.strip() for row in rows[top + 1 :] for cell in row}
    names = [cell.strip() for cell in rows[top] if cell.strip()]
    return 2 * sum(name in below for name in names) < len(names)


def long_baskets(block: pl.DataFrame, basket: str, item: str) -> pl.DataFrame:
    """Return one row a basket, in the order of their first lines."""
    pairs = pl.DataFrame(
        {basket: identifiers(block[basket]), ITEMS: as_text(block[item])}
    ).drop_nulls()
    return pairs.group_by(basket, maintain_order=True).agg(ITEMS)


def coded(lists: pl.Series, known: Sequence[str] | None = None) -> tuple[Baskets, list[str]]:
    """Number the items in order of name; those that differ only in case or spaces are one."""
    owners = np.repeat(np.arange(len(lists)), lists.list.len().fill_null(0).to_numpy())
    cells = lists.filter(lists.list.len() > 0).explode().fill_null("")
    spellings = cells.unique().sort()
    keys = [folded(each) for each in spellings]
    names = dict(
        zip(reversed(keys), (" ".join(each.split()) for each in spellings.reverse()), strict=True)
    )
    names = {
        folded(name): name
        for name in (sorted(filter(None, names.values())) if known is None else known)
    }
    numbers = {key: number for number, key in enumerate(names)}
    items = np.array([numbers.get(key, -1) for key in keys], np.int32)[
        cells.cast(pl.Enum(spellings)).to_physical().to_numpy()
    ]
    return Baskets.from_pairs(owners[items >= 0], items[items >= 0], len(lists)), list(
        names.values()
    )
