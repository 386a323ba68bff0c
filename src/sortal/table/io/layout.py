"""Find the table on a sheet or in a text file: its header above, and what is not data below.

A row in doubt is kept as data, and whatever is left out is noted.
"""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import median_high

import polars as pl

from sortal.table.io import headers
from sortal.table.io.footnotes import MAX_FOOTNOTES, count_footnotes
from sortal.table.io.totals import PROBED_ROWS, ends_with_total, subtotal_rows
from sortal.table.values.cells import FORMULA, is_blank, is_figure
from sortal.table.values.names import distinct, folded
from sortal.table.values.read_options import Layout, ReadOptions, ReadReport

Record = Sequence[str | None]
Row = list[str]
TOP_ROWS = 300  # that are looked at to find the header
MAX_DETAIL_ROWS = 6  # of export details as wide as the table
MAX_HEADER_ROWS = 4
MAX_TOTAL_ROWS = 6  # below the data
MIN_REPEATS = 4  # of each value, on average, in a column of categories
_FILLER = ",;| \t\r\x1a"
_PERIOD = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])?")  # a year, or a year and its month
_DATED = re.compile(r"\d[-/ ][A-Za-z]{3}|\d[-/]\d|\d\.\d\d?\.\d|\d:\d|^[A-Za-z]{3,9} \d\d?,")


class _Top:
    """The first rows, and what the lower half of them shows a row of data to be like."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.width = max(map(len, records))
        self.lengths = [len(row) for row in records]
        self.rows = [
            [(cell or "").strip() for cell in row] + [""] * (self.width - len(row))
            for row in records
        ]
        self.filled = [len(_contents(row)) for row in self.rows]
        self.median_filled = median_high([count for count in self.filled if count] or [0])
        rows = [row for row, count in zip(self.rows, self.filled, strict=True) if count]
        self.figures: dict[int, set[str]] = {}  # the columns of numbers or dates, and which
        for position, column in enumerate(zip(*rows[len(rows) // 2 :][-PROBED_ROWS:], strict=True)):
            shapes = [_shape(cell) for cell in column if not is_blank(cell)]
            if 2 * shapes.count("word") < len(shapes):
                self.figures[position] = set(shapes) - {"word"}

    def _fits(self, at: int) -> list[bool]:
        """Say, for each value that a row has in a column of figures, whether it is like them."""
        row = self.rows[at]
        return [
            _shape(row[position]) in shapes
            for position, shapes in self.figures.items()
            if not is_blank(row[position])
        ]

    def is_wordy(self, at: int) -> bool:
        """Say whether a row has labels, and nothing else, where the others have figures."""
        fits = self._fits(at)
        return bool(fits) and not any(fits)

    def is_wide(self, at: int) -> bool:
        count = self.filled[at]
        return count >= max(self.median_filled, 1) or (count > 2 and 2 * count > self.median_filled)

    def is_data(self, at: int) -> bool:
        fits = self._fits(at)
        return bool(fits) and all(fits)

    def start(self) -> int:
        """Pass over titles and export details, which are narrower than the table or set apart."""
        first = next(filter(self.is_wide, range(len(self.rows))), 0)
        for at in range(first + 1, min(first + MAX_DETAIL_ROWS + 1, len(self.rows) - 1)):
            if self.is_wide(at - 1) and self.is_data(at - 1):
                break
            is_apart = not self.filled[at - 1] and self.filled[at] >= max(self.median_filled, 2)
            if is_apart and self.is_wordy(at) and not self.is_wordy(at + 1):
                if not self._recurs(at) and self.rows[at] != self.rows[first]:
                    return at
                break
        if (
            first
            and self.is_wordy(first - 1)
            and (self._recurs(first) or not self.is_header(first))
        ):
            is_title = self.filled[first - 1] == 1 and self.lengths[first - 1] < self.width
            return first if is_title else first - 1  # a header with blank names
        return first

    def first_of_headless(self, start: int) -> int:
        """With no header in between, the sparse rows above the first full one may be data."""
        while start and self.filled[start - 1] and self.lengths[start - 1] == self.width:
            if self.is_wordy(start - 1):
                break
            start -= 1
        return start

    def _recurs(self, at: int) -> bool | None:
        """Say whether a row's words come back below, as values do. None: no column's words do."""
        below = [row for row in self.rows[at + 1 :] if row != self.rows[at]]  # headers repeat whole
        found = [
            self.rows[at][position] in values
            for position, values in enumerate(map(set, zip(*below, strict=True)))
            if position not in self.figures
            and MIN_REPEATS * len(values) < len(below)
            and self.rows[at][position]
        ]
        return 2 * sum(found) >= len(found) if found else None

    def is_header(self, at: int, expected: Sequence[str] = ()) -> bool:
        row, fits = self.rows[at], self._fits(at)
        if at == len(self.rows) - 1:
            return not all(is_figure(cell) or is_blank(cell) for cell in row)
        if set(map(folded, row)) & set(map(folded, expected)):
            return True
        recurs = self._recurs(at)
        if not all(fits):
            return not (recurs and any(fits))
        if recurs is not None:
            return not recurs
        labels = [row[position] for position in self.figures if row[position]]
        return not labels or _count_up(labels) or self._names_periods(at)

    def _names_periods(self, at: int) -> bool:
        """Say whether a row has years where the rows below it have other figures."""
        positions = [position for position in self.figures if self.rows[at][position]]
        years = [self.rows[at][position] for position in positions]
        if len(set(years)) < 2 or not all(map(_PERIOD.fullmatch, years)):
            return False
        below = [
            row[position] for row in self.rows[at + 1 :][:PROBED_ROWS] for position in positions
        ]
        return 4 * sum(bool(_PERIOD.fullmatch(cell)) for cell in below) < len(_contents(below))

    def continues_header(self, at: int, start: int) -> bool:
        """Say whether a row under the header's first holds more names, or units, or tags."""
        if at >= len(self.rows) - 1 or self.width < 2 or not (cells := _contents(self.rows[at])):
            return False
        row, upper = self.rows[at], self.rows[at - 1]
        if any(self._fits(at)):
            return self._names_periods(at) and self._tells_apart(at, start)
        if self._is_tagged(at) or self._is_tagged(at + 1) or self._completes(at, start):
            return True
        if recurs := self._recurs(at):
            return False
        stated = [cell for cell in cells if not is_blank(cell)]
        if not stated:  # dashes, for columns that have no unit
            return set(cells) <= {"-", "–", "—"}
        if recurs is False and self._words_questions(at):
            return True
        if not self.is_wordy(at):
            return False
        if headers.are_units(row):
            return True
        is_fuller = len(set(_contents(upper))) < len(set(cells)) or any(
            self._tells_apart(lower, start) and self.is_wordy(lower) for lower in (at, at + 1)
        )
        are_phrases = all(" " in row[position] for position in self.figures)
        is_sure = recurs is False or are_phrases or len(self.figures) > 2
        is_wording = is_sure and len(self.figures) > 1 and len(set(cells)) == self.width
        return len(stated) == len(cells) and (is_fuller or is_wording)

    def _tells_apart(self, at: int, start: int) -> bool:
        """Say whether a row labels columns of figures whose names so far are blank or alike."""
        names = [tuple(row[position] for row in self.rows[start:at]) for position in self.figures]
        labels = [self.rows[at][position] for position in self.figures]
        if any(label and not any(name) for name, label in zip(names, labels, strict=True)):
            return len(set(labels) - {""}) > 1
        return len(set(zip(names, labels, strict=True))) > len(set(names))

    def _is_tagged(self, at: int) -> bool:
        return headers.are_tags(self.rows[at]) and not headers.are_tags(self.rows[-1])

    def _words_questions(self, at: int) -> bool:
        """Survey exports put the wording of each question under its name."""
        row, names = self.rows[at], map(headers.letters, self.rows[at - 1])
        echoes = sum(bool(n) and headers.letters(c) == n for c, n in zip(row, names, strict=True))
        questions = sum("?" in cell[1:] for cell in row)
        return all(row) and row != self.rows[at - 1] and 2 * (echoes + questions) >= self.width

    def _completes(self, at: int, start: int) -> bool:
        """Say whether a row names the columns that the rows above it leave blank."""
        row, below = self.rows[at], self.rows[at + 1 :]
        unnamed = [
            position
            for position in range(self.width)
            if not any(upper[position] for upper in self.rows[start:at])
            and any(lower[position] for lower in below)
        ]
        if not all(row[position] for position in unnamed):
            return False
        if unnamed == [0]:  # pandas gives the name of its index a row of its own
            return at > start + 1 and self.filled[at] == 1
        if any(map(headers.PLACEHOLDER.fullmatch, set(row) - {c for r in below for c in r})):
            return True
        return bool(unnamed) and not row[0] and all(lower[0] for lower in below if any(lower))

    def spans_header(self, at: int) -> bool:
        """Say whether a row above the names has labels for groups of them, and is no title."""
        row, names = self.rows[at], self.rows[at + 1]
        starts = [position for position, cell in enumerate(row) if cell]
        if not starts or self.lengths[at] < self.width or starts in ([0], [0, 1]):
            return False
        if any(cell.endswith(":") or _DATED.search(cell) for cell in row):
            return len(starts) > 1 and len(set(names)) <= len(names) - len(starts)
        are_spread = all(b - a > 1 for a, b in pairwise([*starts, self.width]))
        return len(starts) > 1 and (are_spread or len(set(names)) < len(names) or not all(names))


def find_layout(records: Sequence[Record], reading: ReadOptions) -> Layout:
    """`records` are the first rows, as text."""
    top = _Top(records)
    start = top.start()
    if not (top.is_header(start, reading.expected) if reading.header is None else reading.header):
        start, names = top.first_of_headless(start), distinct([""] * top.width)
        return Layout(names, names, start, False, sum(map(bool, top.filled[:start])))
    end = start + 1
    while end - start < MAX_HEADER_ROWS and top.continues_header(end, start):
        end += 1
    while start and end - start < MAX_HEADER_ROWS and top.spans_header(start - 1):
        start -= 1
    header = _header(top.rows[start:end], reading.expected)
    names = distinct(header)
    nameless = [name for name, cell in zip(names, header, strict=True) if not cell]
    written = tuple(cell or "" for cell in records[start]) if end == start + 1 else ()
    return Layout(names, nameless, end, True, sum(map(bool, top.filled[:end])) - 1, written)


def _header(rows: list[Row], expected: Sequence[str]) -> Row:
    """A model that knows its columns by one of the rows gets them by that row."""
    rows = [[_unescaped(cell) if cell.strip(_FILLER) else "" for cell in row] for row in rows]
    if len(rows) == 1:
        return rows[0]
    return max([headers.joined(rows), *rows], key=lambda row: len({*distinct(row)} & {*expected}))


def _unescaped(cell: str) -> str:
    return cell[1:] if re.match(f"'{FORMULA}", cell) else cell


def note_layout(layout: Layout, read_report: ReadReport) -> None:
    read_report.note_headers(layout.names, layout.headers)
    if not layout.has_header:
        read_report.note(
            "No header was found, so the columns are numbered. --header overrules that."
        )
    if layout.passed_over > 0:
        read_report.note(
            "Lines above the data were passed over as titles or units, or joined to the names: "
            f"{layout.passed_over}."
        )


def _contents(row: Row) -> list[str]:
    return [cell for cell in row if cell.strip(_FILLER)]


def _shape(cell: str) -> str:
    if not is_figure(cell):
        return "word"
    return "date" if _DATED.search(cell) else "number"


def _count_up(labels: list[str]) -> bool:
    """Recognise years, or the numbers that pandas gives columns."""
    if len(labels) < 2 or not re.fullmatch(r"0|(19|20)\d\d", labels[0]):
        return False
    return labels == [str(int(labels[0]) + step) for step in range(len(labels))]


def without_margins(
    frame: pl.DataFrame,
    layout: Layout,
    read_report: ReadReport,
    has_start: bool = True,
    has_end: bool = True,
) -> pl.DataFrame:
    """Drop empty rows, empty nameless columns, repeats of the header, totals and footnotes."""
    frame = frame.drop(name for name in layout.nameless if _empty(frame[name]).all())
    if has_end and frame.width > 1:
        frame = _without_footnotes(frame, read_report)
    frame = _without(frame, _empty)
    if layout.has_header and frame.width > 1 and set(frame.dtypes) == {pl.String}:
        height, frame = frame.height, _without(frame, _repeats_name)
        if frame.height < height:
            read_report.note(f"Repeats of the header were left out: {height - frame.height:,}.")
    height = frame.height
    if len(totals := subtotal_rows(frame)):
        frame = frame.filter(pl.repeat(True, height, eager=True).scatter(totals, False))
    for _ in range(MAX_TOTAL_ROWS if has_end else 0):
        if frame.height < 3 or frame.width < 2 or not ends_with_total(frame, has_start):
            break
        frame = frame.head(-1)
    if frame.height < height:
        read_report.note(f"Rows of totals were left out: {height - frame.height:,}.")
    return frame


def _without_footnotes(frame: pl.DataFrame, read_report: ReadReport) -> pl.DataFrame:
    """Most tables end with a full row, and are cleared by it."""
    if frame.height < 3 or not _empty(frame.to_series(-1).tail(1)).item():
        return frame
    end = frame.height
    while end > 1 and not any(map(any, _last_rows(frame, end, MAX_FOOTNOTES // 2))):
        end = max(end - MAX_FOOTNOTES // 2, 1)  # a sheet may end with thousands of empty rows
    rows = _last_rows(frame, end, MAX_FOOTNOTES + PROBED_ROWS)
    if count := count_footnotes(rows):
        notes = sum(map(any, rows[-count:]))
        read_report.note(f"Lines of notes below the data were left out: {notes}.")
    return frame.head(end - count)


def _last_rows(frame: pl.DataFrame, end: int, count: int) -> list[Row]:
    rows = frame[max(end - count, 0) : end].rows()
    return [["" if cell is None else str(cell).strip(_FILLER) for cell in row] for row in rows]


def _repeats_name(cells: pl.Series) -> pl.Series:
    return (cells.str.strip_chars() == cells.name).fill_null(False)


def _empty(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.is_null()
    return (cells.str.strip_chars(_FILLER) == "").fill_null(True)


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
