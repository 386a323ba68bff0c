"""Read a sheet of an Excel or OpenDocument workbook."""

import io
import logging
import re
import zipfile
from functools import partial

import fastexcel
import polars as pl

from sortal.errors import InputError
from sortal.table.io.cell_formats import column_number, percent_columns
from sortal.table.io.layout import TOP_ROWS, find_layout, note_layout, without_margins
from sortal.table.values import limits
from sortal.table.values.meanings import names_a_duration
from sortal.table.values.names import match
from sortal.table.values.numbers import whole_if_possible
from sortal.table.values.read_options import ReadOptions, ReadReport

EXCEL_DIGITS = 15
MAX_CELLS = 100_000_000  # between a sheet's corners; the reader sets memory aside for each

# It warns of every empty column, which is no fault.
logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)


def read_workbook(
    data: bytes, name: str, reading: ReadOptions, read_report: ReadReport
) -> pl.DataFrame:
    try:
        if data.startswith(b"PK"):
            _check_size(data, name)
        book = fastexcel.read_excel(data)
        sheet, top = _chosen_sheet(book, name, reading, read_report)
        layout = find_layout(top.rows(), reading)
        note_layout(layout, read_report)
        if layout.first_row >= top.height:
            return pl.DataFrame(schema=dict.fromkeys(layout.names, pl.String))
        load = partial(book.load_sheet, sheet, header_row=None, skip_rows=layout.first_row)
        loaded = load(schema_sample_rows=None)
        frame = loaded.to_polars()
        if rounded := [cells.name for cells in frame if _may_be_rounded(cells)]:
            exact = load(dtypes="float").to_polars()
            frame = frame.with_columns(
                _unrounded(frame[column], exact[column]) for column in rounded
            )
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{name} is damaged, cut off, or not a workbook ({cause}).") from None
    frame.columns = layout.names
    percentages = percent_columns(data, sheet)
    for column, cells in zip(loaded.selected_columns, frame.get_columns(), strict=True):
        # A model that knows the column as plain fractions goes on getting them.
        is_plain = reading.units.get(match(cells.name, reading.units) or "") == ""
        if column.absolute_index in percentages and not is_plain:
            frame = frame.with_columns(_in_percent(cells))
            read_report.units[cells.name] = "%"
    return without_margins(pl.DataFrame([_as_meant(cells) for cells in frame]), layout, read_report)


def _check_size(data: bytes, name: str) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        limits.check_unpacked(sum(part.file_size for part in parts), len(data), name)
        for part in parts:
            if part.filename.startswith("xl/worksheets/") and _extent(archive, part) > MAX_CELLS:
                raise InputError(
                    f"{name} has a sheet that spans over {MAX_CELLS:,} cells, the limit. Delete "
                    "stray cells far from the table, or save it as CSV."
                )


def _extent(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> int:
    with archive.open(part) as sheet:
        corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
    return column_number(corner[1].decode()) * int(corner[2]) if corner else 0


def _chosen_sheet(
    book: fastexcel.ExcelReader, name: str, reading: ReadOptions, read_report: ReadReport
) -> tuple[str, pl.DataFrame]:
    """Return the sheet that was asked for, or else the fullest, and its first rows as text."""
    read_report.sheets = names = book.sheet_names
    if reading.sheet is not None:
        asked = str(reading.sheet)
        numbered = {str(number): sheet for number, sheet in enumerate(names, 1)}
        if not (found := match(asked, names) or numbered.get(asked)):
            raise InputError(f"{name} has no sheet {asked!r}. Its sheets: {', '.join(names)}.")
        names = [found]
    tops = [
        book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=TOP_ROWS, dtypes="string")
        for sheet in names
    ]
    tops = [top for top in tops if top.width and top.total_height]
    if not tops:
        raise InputError(f"{name} is empty.")
    top = max(
        tops, key=lambda sheet: (sheet.visible == "visible", sheet.total_height * sheet.width)
    )
    if len(tops) > 1:
        read_report.note(f"Of the sheets in {name}, {top.name!r} was read; --sheet names another.")
    limits.check_columns(top.width, name)
    return top.name, top.to_polars()


def _may_be_rounded(cells: pl.Series) -> bool:
    """The reader keeps nine decimals of the numbers in a column that also holds words."""
    return cells.dtype == pl.String and cells.str.contains(r"^-?\d+\.\d{6,9}$").any()


def _unrounded(text: pl.Series, exact: pl.Series) -> pl.Series:
    differs = (text.cast(pl.Float64, strict=False) != exact).fill_null(False)
    return text.zip_with(~differs, exact.cast(pl.String))


def _in_percent(cells: pl.Series) -> pl.Series:
    """A cell that shows 5% holds 0.05."""
    shown = (cells.cast(pl.Float64, strict=False) * 100).round_sig_figs(EXCEL_DIGITS)
    return shown.cast(pl.String).fill_null(cells) if cells.dtype == pl.String else shown


def _as_meant(cells: pl.Series) -> pl.Series:
    """A workbook keeps whole numbers as floats, and both dates and times of day as moments."""
    if cells.dtype == pl.Null:
        return cells.cast(pl.String)
    if cells.dtype == pl.Datetime:
        if (cells.dt.year() < 1900).all():
            times = cells.dt.time()
            return times.cast(pl.String) if names_a_duration(cells.name) else times
        return cells.dt.date() if (cells == cells.dt.truncate("1d")).all() else cells
    return whole_if_possible(cells)
