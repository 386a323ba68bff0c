"""Rows as text, for a screen or for a sheet of labels."""

import csv
import io
import tempfile
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from sortal.store.rows_file import write_rows
from sortal.table.blocks.table import Table
from sortal.table.values.columns import as_text

MAX_CELLS = 200  # of one row, on screen
ADDED, LABEL_AT = 3, 1  # a sheet starts with the row's number, its label and why it was picked


def as_cells(rows: pl.DataFrame) -> list[dict[str, str]]:
    return pl.DataFrame(list(map(_shown, rows[:, :MAX_CELLS]))).to_dicts()


def _shown(cells: pl.Series) -> pl.Series:
    text = as_text(cells).fill_null("")
    has_fractions = cells.dtype.is_float() or cells.dtype.is_temporal()
    return text.str.replace(r"\.0+$", "") if has_fractions else text


@dataclass(frozen=True)
class BlankSheet:
    """It is made ahead, since a call to Polars would wait for the fit that runs meanwhile."""

    frame: pl.DataFrame
    shown: list[dict[str, str]]
    lines: list[list[str]]  # the header, and then the rows, as a CSV has them
    classes: dict[str, str]  # each as a CSV has it

    @classmethod
    def of(cls, frame: pl.DataFrame, classes: list[str]) -> "BlankSheet":
        _, *written = _in_csv(pl.DataFrame({"label": classes}, {"label": pl.String}))
        spelt = {name: cell for name, [cell] in zip(classes, written, strict=True)}
        return cls(frame, as_cells(frame[:, ADDED:]), _in_csv(frame), spelt)

    def filled(self, labels: list[str | None]) -> pl.DataFrame:
        return self.frame.with_columns(pl.Series(self.frame.columns[LABEL_AT], labels, pl.String))

    def as_csv(self, labels: list[str | None]) -> bytes:
        (header, *lines), file = self.lines, io.StringIO()
        writer = csv.writer(file)
        writer.writerow(header)
        for line, label in zip(lines, labels, strict=True):
            cell = label and self.classes.get(label, label)
            writer.writerow([*line[:LABEL_AT], cell, *line[LABEL_AT + 1 :]])
        text = file.getvalue()
        return text.encode("ascii" if text.isascii() else "utf-8-sig")  # the mark is for Excel


def csv_of(rows: pl.DataFrame) -> bytes:
    with tempfile.TemporaryDirectory(prefix="sortal-") as folder:
        write_rows(Table.of(rows), file := Path(folder, "rows.csv"))
        return file.read_bytes()


def _in_csv(rows: pl.DataFrame) -> list[list[str]]:
    cells = pl.read_csv(csv_of(rows), has_header=False, infer_schema=False)
    return list(map(list, cells.fill_null("").rows()))
