"""Write rows as CSV, Parquet or a workbook, so that users' text stays text."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from sortal.errors import InputError
from sortal.progress import announce
from sortal.store.logical_types import logical_types, write_with_types
from sortal.table.blocks.filesystem import file_system, is_remote, reaching
from sortal.table.blocks.spill import MAX_TEXTS, PROBED_CELLS
from sortal.table.blocks.table import Table
from sortal.table.values.cells import FORMULA, PLAIN_NUMBER
from sortal.table.values.columns import as_text

FORMATS = ("csv", "parquet", "xlsx")
SHEET_ROWS, CELL_CHARACTERS = 1_048_575, 32_767  # Excel's limits
EXCEL_DIGITS = 15


def write_rows(table: Table, path: Path) -> None:
    {".csv": _csv, ".parquet": _parquet, ".xlsx": _xlsx}[path.suffix](table, path)


def _csv(table: Table, path: Path) -> None:
    names = pl.Series(table.schema.names())
    worded = table.select(name for name, dtype in table.schema.items() if _may_hold_words(dtype))
    signs = list(worded.map(_signs)) if worded.schema else []
    risky = {name for _, own in signs for name in own}
    with path.open("wb") as file:
        # Excel takes a file for UTF-8 only if it is marked; other programs do better without.
        if not "".join(names).isascii() or any(has_accents for has_accents, _ in signs):
            file.write(codecs.BOM_UTF8)
        file.write(pl.DataFrame(schema=_guarded(names).to_list()).write_csv().encode())
        file.flush()
        for block in table.map(partial(_for_csv, risky), "Writing the rows"):
            block.write_csv(file, include_header=False)


def _may_hold_words(dtype: pl.DataType) -> bool:
    inner = dtype.inner if isinstance(dtype, pl.List | pl.Array) else dtype
    return not (inner.is_numeric() or inner in (pl.Boolean, pl.Date, pl.Datetime, pl.Time))


def _signs(block: pl.DataFrame) -> tuple[bool, list[str]]:
    """Say whether any text has accents, and which columns may hold what looks like a formula."""
    texts = [_writable(cells) for cells in block]
    texts = [
        own.unique() if own.head(PROBED_CELLS).n_unique() < MAX_TEXTS else own for own in texts
    ]
    has_accents = any(own.str.len_bytes().sum() != own.str.len_chars().sum() for own in texts)
    return has_accents, [own.name for own in texts if own.str.contains(f"^{FORMULA}").any()]


def _for_csv(risky: set[str], block: pl.DataFrame) -> pl.DataFrame:
    columns = map(_writable, block)
    return pl.DataFrame([_guarded(cells) if cells.name in risky else cells for cells in columns])


def _writable(cells: pl.Series) -> pl.Series:
    dtype = cells.dtype
    if dtype == pl.Datetime or dtype == pl.Time:  # no trailing zeros, in a form that Excel reads
        zone = "%:z" if getattr(dtype, "time_zone", None) else ""
        return cells.dt.to_string(f"{'%Y-%m-%d ' * (dtype != pl.Time)}%H:%M:%S%.f{zone}")
    return cells if dtype.is_numeric() or dtype in (pl.Boolean, pl.Date) else as_text(cells)


def _guarded(text: pl.Series) -> pl.Series:
    runs = text.str.contains(f"^{FORMULA}")
    if not runs.any():
        return text
    runs &= ~text.str.contains(f"^{PLAIN_NUMBER}$") | text.str.starts_with("+")
    return ("'" + text).zip_with(runs.fill_null(False), text).alias(text.name)


def _parquet(table: Table, path: Path) -> None:
    if types := logical_types(table):
        write_with_types(table, types, path)
    elif table.runner.is_in_memory:
        path.write_bytes(_packed(table.collect()))  # so that a full disk is a plain OSError
    else:
        announce("Writing the rows")
        # A row group is held whole, and a block is as many rows as are sure to fit.
        table.lazy().sink_parquet(path, compression="snappy", row_group_size=max(table.heights))


def write_parts(table: Table, folder: str) -> None:
    """Have whoever holds each block write it, under a name that sorts in the input's order."""
    for address in table.map(partial(_write_part, folder), "Writing the rows", numbered=True):
        if not is_remote(address) and not Path(address).exists():
            raise InputError(
                "The workers wrote to a disk of their own. Give -o a folder that they share with "
                "this machine, or an address such as s3://bucket/name."
            )


def _write_part(folder: str, block: pl.DataFrame, start: int) -> str:
    address = f"{folder}/part-{start:013}.parquet"
    with reaching(address, "written"):
        if is_remote(address):
            file_system(address).pipe_file(address, _packed(block).tobytes())
        else:
            Path(folder).mkdir(parents=True, exist_ok=True)
            Path(address).write_bytes(_packed(block))
    return address


def _packed(frame: pl.DataFrame) -> memoryview:
    frame.write_parquet(packed := io.BytesIO(), compression="snappy")
    return packed.getbuffer()


def _xlsx(table: Table, path: Path) -> None:
    import xlsxwriter  # only this format needs it

    if len(table) > SHEET_ROWS:
        raise InputError(
            f"A sheet holds {SHEET_ROWS:,} rows, too few. Use --format csv or parquet."
        )
    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    options |= {"nan_inf_to_errors": True, "use_zip64": True}
    packed = io.BytesIO()
    with _plain_errors(), xlsxwriter.Workbook(packed, options | {"tmpdir": path.parent}) as book:
        sheet = book.add_worksheet("rows")
        sheet.freeze_panes(1, 0)
        frame = pl.DataFrame([_for_excel(cells) for cells in table.collect()])
        looks = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}
        formats = {dtype: book.add_format({"num_format": look}) for dtype, look in looks.items()}
        styles = [formats.get(dtype.base_type()) for dtype in frame.dtypes]
        for place, name in enumerate(frame.columns):
            sheet.set_column(place, place, min(max(len(name) + 2, 20 if styles[place] else 12), 40))
            write_text(sheet, 0, place, name, book.add_format({"bold": True}))
        for line, row in enumerate(frame.iter_rows(), 1):
            for place, cell in enumerate(row):
                if isinstance(cell, str):
                    write_text(sheet, line, place, cell)
                elif cell is not None:
                    sheet.write(line, place, cell, styles[place])
    path.write_bytes(packed.getbuffer())


@contextmanager
def _plain_errors() -> Iterator[None]:
    """XlsxWriter wraps the OSError of a full disk in an error of its own."""
    from xlsxwriter.exceptions import FileCreateError

    try:
        yield
    except FileCreateError as error:
        raise error.args[0] from None


def write_text(sheet: Any, line: int, place: int, text: str, *style: Any) -> None:
    """`write` would make a formula of "{=...}", and `write_string` takes "<r>...</r>" for XML."""
    if text.startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(line, place, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(line, place, text, *style)


def _for_excel(cells: pl.Series) -> pl.Series:
    """Whatever a sheet would round or cannot hold goes in as text."""
    dtype = cells.dtype
    if dtype.is_integer() and (cells.cast(pl.Float64).abs() >= 10**EXCEL_DIGITS).any():
        return cells.cast(pl.String)
    if dtype.is_decimal():
        digits = as_text(cells).str.replace_all(r"\D", "").str.strip_chars("0").str.len_bytes()
        return as_text(cells) if (digits > EXCEL_DIGITS).any() else cells
    if dtype == pl.Float32:  # widened, 0.1 would show as 0.10000000149
        return as_text(cells).cast(pl.Float64)
    if dtype == pl.Time or (
        dtype in (pl.Date, pl.Datetime) and not getattr(dtype, "time_zone", None)
    ):
        return cells if dtype == pl.Time or (cells.dt.year() >= 1900).all() else as_text(cells)
    cells = _writable(cells)
    if cells.dtype == pl.String and (cells.str.len_chars() > CELL_CHARACTERS).any():
        raise InputError(f"{cells.name} has cells too long for Excel. Use --format csv or parquet.")
    return cells
