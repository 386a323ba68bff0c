"""Find the table on a sheet or in a text file: its header above, and what is not data below."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median_high

import polars as pl

from sortal.table import numbers
from sortal.table.cells import is_blank, is_figure
from sortal.table.names import distinct, folded
from sortal.table.reading import Findings, Reading

Record = Sequence[str | None]
TOP_ROWS = 300  # that are looked at to find the header
MOST_TITLE_ROWS = 40
MOST_FOOTER_ROWS = 6
_TOTAL = re.compile(
    r"(?i)(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt(summe)?|average|mean)\b[\w ()]{0,20}:?"
)
_FOOTNOTE = re.compile(r"(?i)```|\(?\d+ rows|(source|notes?|generated|exported|printed|end of)\b")
_UNIT = re.compile(r"[(\[].*[)\]]|[^\s\d]{1,6}")


@dataclass(frozen=True)
class Layout:
    names: list[str]
    nameless: list[str]  # columns that the file gave no name
    first_row: int  # of the data
    has_header: bool


def find_layout(records: Sequence[Record], reading: Reading) -> Layout:
    """`records` are the first rows, as text."""
    width = max(map(len, records))
    rows = [[(cell or "").strip() for cell in row] + [""] * (width - len(row)) for row in records]
    filled = [sum(map(_has_content, row)) for row in rows]
    usual = median_high([count for count in filled if count] or [0])
    figures = _figure_columns([row for row, count in zip(rows, filled, strict=True) if count])
    top = _first_table_row(rows, filled, usual, figures)
    if not (_is_header(rows[top:], figures, reading) if reading.header is None else reading.header):
        names = distinct([""] * width)
        return Layout(names, names, top, has_header=False)
    labels = [top]
    while len(labels) < 3 and _more_labels(rows, labels[-1] + 1, figures):
        labels.append(labels[-1] + 1)
    header = rows[max(labels, key=lambda at: len(set(filter(_has_content, rows[at]))))]
    given = [cell.removeprefix("'") if re.match("'+[=@+-]", cell) else cell for cell in header]
    names = distinct([cell if _has_content(cell) else "" for cell in given])
    nameless = [name for name, cell in zip(names, header, strict=True) if not _has_content(cell)]
    return Layout(names, nameless, labels[-1] + 1, has_header=True)


def note_layout(layout: Layout, findings: Findings) -> None:
    if not layout.has_header:
        findings.note("No header was found, so the columns are numbered. --header overrules that.")
    if (skipped := layout.first_row - layout.has_header) > 0:
        findings.note(f"Lines above the data were passed over as titles or units: {skipped}.")


def _has_content(cell: str) -> bool:
    return bool(cell.strip(",;| \t"))


def _figure_columns(rows: list[list[str]]) -> list[int]:
    """Return the columns that hold numbers or dates, going by the lower half of the rows."""
    columns = zip(*rows[len(rows) // 2 :][-40:], strict=True)
    values = ([cell for cell in column if not is_blank(cell)] for column in columns)
    return [at for at, cells in enumerate(values) if 2 * sum(map(is_figure, cells)) > len(cells)]


def _is_wordy(row: list[str], figures: list[int]) -> bool:
    """Say whether a row has words, and nothing else, where the others have figures."""
    cells = [row[at] for at in figures if not is_blank(row[at])]
    return bool(cells) and not any(map(is_figure, cells))


def _first_table_row(
    rows: list[list[str]], filled: list[int], usual: int, figures: list[int]
) -> int:
    """Pass over titles and export details, which are narrower than the table or set apart."""
    wide = (
        at
        for at, count in enumerate(filled)
        if count and (count >= usual or (count > 2 and 2 * count > usual))
    )
    top = next(wide, 0)
    for at in range(1, min(len(rows) - 1, MOST_TITLE_ROWS)):
        is_full = filled[at] >= max(usual, 2) and _is_wordy(rows[at], figures)
        if is_full and not filled[at - 1] and at > top and not _is_wordy(rows[at + 1], figures):
            return at if at - top <= 6 and folded(str(rows[at])) != folded(str(rows[top])) else top
    if top and _is_wordy(rows[top - 1], figures) and not _is_wordy(rows[top], figures):
        return top - 1  # a header with blank names
    return top


def _is_header(rows: list[list[str]], figures: list[int], reading: Reading) -> bool:
    first, below = rows[0], rows[1:]
    if not below or {folded(cell) for cell in first} & {folded(name) for name in reading.expected}:
        return not all(is_figure(cell) or is_blank(cell) for cell in first) or bool(below)
    if any(not is_blank(first[at]) and not is_figure(first[at]) for at in figures):
        return True
    seen = [Counter(column) for column in zip(*below, strict=True)]
    # A name does not come back as a value, in a column whose values do.
    repeating = [
        at for at, counts in enumerate(seen) if at not in figures and 4 * len(counts) < len(below)
    ]
    if repeating:
        return 2 * sum(first[at] in seen[at] for at in repeating) < len(repeating)
    labels = [first[at] for at in figures if first[at]]
    if not labels:
        return True
    start = int(labels[0]) if re.fullmatch(r"0|(19|20)\d\d", labels[0]) else None
    counts_up = start is not None and labels == [str(start + at) for at in range(len(labels))]
    return counts_up and len(labels) > 1  # years, or the numbers that pandas gives columns


def _more_labels(rows: list[list[str]], at: int, figures: list[int]) -> bool:
    """Say whether a row under the first of the header is a second row of names, or of units."""
    if at >= len(rows) - 1 or not _is_wordy(rows[at], figures):
        return False
    above = list(filter(_has_content, rows[at - 1]))
    if len(set(above)) < len(set(filter(_has_content, rows[at]))):
        return True
    others = [cell for place, cell in enumerate(rows[at]) if cell and place not in figures]
    worded = sum(not is_blank(rows[at][place]) for place in figures)
    cells = filter(None, rows[at])
    return (worded > 1 or not others) and all(map(_UNIT.fullmatch, cells)) and len(rows[at]) > 1


def without_margins(frame: pl.DataFrame, layout: Layout, findings: Findings) -> pl.DataFrame:
    """Drop empty rows, empty nameless columns, repeats of the header, totals and footnotes."""
    frame = frame.drop(name for name in layout.nameless if _empty(frame[name]).all())
    frame = _without(frame, _empty)
    if layout.has_header and frame.width > 1 and set(frame.dtypes) == {pl.String}:
        frame = _without(
            frame, lambda cells: (cells.str.strip_chars() == cells.name).fill_null(False)
        )
    for _ in range(MOST_FOOTER_ROWS):
        if frame.height < 3 or frame.width < 2 or not (what := _footer(frame)):
            break
        findings.note(f"{what} below the data was left out.")
        frame = frame.head(-1)
    return frame


def _empty(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.is_null()
    return (cells.str.strip_chars(",;| \t\r\x1a") == "").fill_null(True)


def _without(frame: pl.DataFrame, test: Callable[[pl.Series], pl.Series]) -> pl.DataFrame:
    """Drop the rows whose every cell passes the test. Most tables are cleared by one column."""
    suspects = None
    for cells in sorted(frame, key=lambda cells: (cells.dtype == pl.String, cells.null_count())):
        suspects = (
            test(cells).arg_true() if suspects is None else suspects.filter(test(cells[suspects]))
        )
        if not len(suspects):
            return frame
    keep = pl.repeat(True, frame.height, eager=True)
    return frame if suspects is None else frame.filter(keep.scatter(suspects, False))


def _footer(frame: pl.DataFrame) -> str | None:
    """Say what the last row is, if it is not data."""
    above = frame.tail(41).head(-1)
    last = {
        name: str(cell).strip()
        for name, cell in frame.row(-1, named=True).items()
        if cell is not None
    }
    last = {name: cell for name, cell in last.items() if not is_blank(cell)}
    worded = {name: cell for name, cell in last.items() if not is_figure(cell)}
    if len(last) == 1 and frame.columns[0] in worded and _FOOTNOTE.match(worded[frame.columns[0]]):
        return "A footnote"
    if (
        len(worded) > 1
        or len(last) == len(worded)
        or not all(map(_TOTAL.fullmatch, worded.values()))
    ):
        return None
    usual_words = {
        cells.name
        for cells in above
        if cells.dtype == pl.String and not any(map(is_figure, cells)) and not _empty(cells).any()
    }
    if worded and (usual_words - set(worded) or not usual_words >= set(worded)):
        return "A totals row"  # it lacks words that the rows have, or has one amid figures
    adds_up = [name for name in last if name not in worded and _adds_up(frame[name])]
    needed = 1 if worded or usual_words else max(2, len(last) - 1)
    return "A totals row" if len(adds_up) >= needed else None


def _adds_up(cells: pl.Series) -> bool:
    """Say whether the last cell is the sum of the others."""
    if cells.dtype == pl.String:
        ways = [numbers.parse(cells, mark, whole=False, keep_unread=False) for mark in ".,"]
    else:
        ways = [cells.cast(pl.Float64)] if cells.dtype.is_numeric() else []
    return any(
        way[-1] and (way.head(-1) != 0).sum() > 1 and abs(way.head(-1).sum() / way[-1] - 1) < 1e-4
        for way in ways
    )
