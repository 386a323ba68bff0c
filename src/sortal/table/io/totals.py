"""Find the rows that are totals of other rows.

A label alone is not enough: Total is also a firm, and Average a rating.
"""

import re
from functools import partial
from itertools import islice

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.table.values import numbers
from sortal.table.values.cells import is_blank, is_figure

PROBED_ROWS = 40  # that show what a column holds
SCANNED_ROWS = 2_000  # of a long table, to see whether it has subtotals at all
MAX_LABEL_COLUMNS, MAX_SUMMED_COLUMNS = 6, 12
MIN_SUMMED_ROWS = 5  # with fewer, a figure can be their sum by chance
MIN_OUTSIZE = 50  # times the largest figure of the data
SUM_TOLERANCE = 1e-4  # the cells may be rounded
PIECE_TOLERANCE = 0.1  # between the mean of a file and that of its last piece
_WORDS = (
    "(?:grand |sub[- ]?|sous[- ]|eind|overall )?(?:totals?|totale|totaal|totalt|totaux)"
    "(?: g[eé]n[eé]ral| geral| generale| complessivo)?"
    "|(?:zwischen|gesamt|end)?summe|(?:gesamt|teil)?ergebnis|(?:ins)?gesamt|sum|somme|suma|soma"
    "|(?:del)?summa|i alt|yhteensä|razem|ogółem|celkem|összesen|(?:genel |ara )?toplam"
    "|итого|всего|(?:общий )?итог|[合小总總総集][计計]|[합소총]계"
)
_TOTAL = rf"(?i)^[\W_]*(?:{_WORDS})[\W_]*$"
_ENDS_AS_TOTAL = rf"(?i)\b(?:{_WORDS})\W*$|^\W*(?:{_WORDS})(?: for |:)|^sub-?total\b"
_STARTS_AS_TOTAL = rf"(?i)^\W*(?:{_WORDS})\b|^all$"
_ANY_TOTAL = f"{_ENDS_AS_TOTAL}|{_STARTS_AS_TOTAL}"
_MEAN = re.compile(r"(?i)(average|mean|mittelwert|durchschnitt|moyenne|promedio)\b[\w ()]{0,20}:?")
_FORMS = {"bare": _TOTAL, "ends": _ENDS_AS_TOTAL, "starts": _STARTS_AS_TOTAL}


def subtotal_rows(frame: pl.DataFrame) -> Array:
    """Return the positions of the totals amid the data, above it and below it."""
    none = np.empty(0, np.int64)
    texts = (cells for cells in frame if cells.dtype == pl.String)
    if frame.width < 2 or not (labels := list(islice(texts, MAX_LABEL_COLUMNS))):
        return none
    if frame.height > SCANNED_ROWS and not _may_have_subtotals(frame, labels):
        return none
    suspects = _suspects(labels)
    if suspects.is_empty():
        return none
    rows = suspects["row"].to_numpy()
    is_data = np.ones(frame.height, bool)
    is_data[rows] = False
    sums = _Sums(frame, is_data)
    full = [cells for cells in labels if is_filled(cells.filter(is_data)).all()]
    gaps = np.any([~is_filled(cells[rows]).to_numpy() for cells in full] or [rows < 0], axis=0)
    groups = suspects.with_columns(has_gap=gaps).partition_by("form", "has_gap")
    found = [group["row"].to_numpy() for group in groups if _are_totals(group, sums)]
    return np.concatenate([none, *found]) if is_data.sum() > 1 else none


def is_filled(cells: pl.Series) -> pl.Series:
    return (cells.str.strip_chars() != "").fill_null(False)


def _may_have_subtotals(frame: pl.DataFrame, labels: list[pl.Series]) -> bool:
    """A total of a few rows comes early, and a total of many is the largest figure there is."""
    last = frame[:, -MAX_SUMMED_COLUMNS:]
    sizes = [cells for cells in last if cells.dtype.is_numeric()][-3:]
    sizes = sizes or [cells.str.len_bytes() for cells in last if cells.dtype == pl.String]
    rows = [frame.height - 1, *(cells.arg_max() or 0 for cells in sizes)]
    probe = pl.concat([part for cells in labels for part in (cells[rows], cells[:SCANNED_ROWS])])
    if probe.str.contains(_ANY_TOTAL).any():
        return True
    return probe.has_nulls() and len(subtotal_rows(frame.head(SCANNED_ROWS))) > 0


def _suspects(labels: list[pl.Series]) -> pl.DataFrame:
    """Return each `row` that has a total's `label`, or no label at all, and the label's `form`."""
    found = [pl.DataFrame(schema={"row": pl.UInt32, "label": pl.String, "form": pl.String})]
    label = pl.col("label")
    form = pl.coalesce(
        pl.when(label.str.contains(pattern)).then(pl.lit(name)) for name, pattern in _FORMS.items()
    )
    for cells in labels:
        if len(rows := cells.str.contains(_ANY_TOTAL).arg_true()):
            found.append(pl.DataFrame({"row": rows, "label": cells[rows]}).with_columns(form=form))
    if any(cells.has_nulls() for cells in labels):
        worded = [cells for cells in labels if _holds_words(cells.drop_nulls().head(PROBED_ROWS))]
        if worded:
            rows = pl.select(pl.all_horizontal(map(pl.Series.is_null, worded))).to_series()
            blank = rows.arg_true().to_frame("row")
            found.append(blank.with_columns(label=pl.lit(""), form=pl.lit("none")))
    return pl.concat(found).unique("row", keep="first").sort("row")


class _Sums:
    """Running sums of the columns of figures, over the rows that are surely data."""

    def __init__(self, frame: pl.DataFrame, is_data: Array) -> None:
        columns = (cells for cells in frame if _holds_figures(cells.filter(is_data)))
        ways = [_readings(cells) for cells in islice(columns, MAX_SUMMED_COLUMNS)]
        self.columns = [[way.fill_null(0).fill_nan(0).to_numpy() for way in own] for own in ways]
        self.is_data = is_data

    def have_figures(self, rows: Array) -> Array:
        return sum(((ways[0][rows] != 0) * 1 for ways in self.columns), 0 * rows)

    def are_outsized(self, rows: Array) -> bool:
        """In a piece of a large file, most of the rows that a total sums may be elsewhere."""
        sizes = (np.abs(ways[0]) for ways in self.columns)
        return self.is_data.sum() > PROBED_ROWS and any(
            0 < MIN_OUTSIZE * own[self.is_data].max() < own[rows].min() for own in sizes
        )

    def add_up(self, rows: Array, starts: Array, stops: Array) -> Array:
        """Say for each row whether its figures are the sums of the data from a start to a stop."""
        matches, addends = np.zeros(len(rows)), np.zeros(len(rows))
        for ways in self.columns:
            counts = np.max([self._addends(way, rows, starts, stops) for way in ways], axis=0)
            matches, addends = matches + (counts > 0), np.maximum(addends, counts)
        # Many rows that each equal the one row above them are no accident either.
        enough = 1 if len(rows) >= MIN_SUMMED_ROWS and (addends > 1).any() else 2
        most_match = 2 * matches + (len(rows) > 1) > self.have_figures(rows)
        return (addends >= MIN_SUMMED_ROWS) | (most_match & (addends >= enough))

    def _addends(self, values: Array, rows: Array, starts: Array, stops: Array) -> Array:
        """Count the figures that make up each row's, or give 0 where they do not add up to it."""
        data = np.where(self.is_data & np.isfinite(values), values, 0)
        sums, counts = np.r_[0, data.cumsum()], np.r_[0, (data != 0).cumsum()]
        fits = np.isclose(sums[stops] - sums[starts], values[rows], SUM_TOLERANCE, 0)
        return (counts[stops] - counts[starts]) * (fits & (values[rows] != 0))


def _are_totals(group: pl.DataFrame, sums: _Sums) -> bool:
    """Rows that are labelled alike are judged together, as some may sum rows that are not here."""
    rows, (form, has_gap) = group["row"].to_numpy(), group.select("form", "has_gap").row(0)
    if 2 * np.count_nonzero(sums.have_figures(rows)) < len(rows):
        return False
    if has_gap and (form == "bare" or (form == "ends" and group["label"].n_unique() > 1)):
        return True
    edges = np.r_[0, rows, len(sums.is_data)]
    above, below = sums.add_up(rows, edges[:-2], rows), sums.add_up(rows, rows, edges[2:])
    if form == "none":
        return 3 * int(above.sum()) >= 2 * max(len(rows), 3)
    if (has_gap or len(sums.is_data) > SCANNED_ROWS) and sums.are_outsized(rows):
        return True
    whole = sums.add_up(rows, 0 * rows, np.full(len(rows), edges[-1]))
    return 2 * int(max((above | whole).sum(), (below | whole).sum())) >= len(rows)


def ends_with_total(frame: pl.DataFrame, has_start: bool = True) -> bool:
    """Without its start, the frame is the last piece of a large file."""
    sums_up = partial(_sums_up, has_start)
    cells = {name: str(cell).strip() for name, cell in frame.row(-1, named=True).items()}
    last = {name: cell for name, cell in cells.items() if not is_blank(cell)}  # "None" is blank
    labels = {name: cell for name, cell in last.items() if not is_figure(cell)}
    figures = [name for name in last if name not in labels]
    if len(labels) > 1 or not figures:
        return False
    above = frame.head(-1).tail(PROBED_ROWS)
    worded = {cells.name for cells in above if _holds_words(cells)}
    always_worded = {name for name in worded if is_filled(above[name]).all()}
    if not labels:
        needed = 1 if always_worded else max(2, len(figures) - 1)
        is_long = frame.height > MIN_SUMMED_ROWS
        misses = (name for name in figures if not sums_up(frame[name]))
        too_many = islice(misses, max(len(figures) - needed, 0), None)
        return is_long and needed <= len(figures) and next(too_many, None) is None
    [(name, label)] = labels.items()
    is_mean = bool(_MEAN.fullmatch(label))
    if len(label) > 40 or not (is_mean or re.match(_STARTS_AS_TOTAL, label)):
        return False
    if (frame[name].cast(pl.String) == label).sum() > 1:
        return False
    is_amid_figures = name not in worded and is_filled(above[name].cast(pl.String)).any()
    if is_amid_figures or (re.match(_TOTAL, label) and always_worded - {name}):
        return True
    return any(sums_up(frame[figure], is_mean) for figure in figures)


def _holds_words(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and not all(is_blank(cell) or is_figure(cell) for cell in cells)


def _holds_figures(cells: pl.Series) -> bool:
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric()
    probe = cells.drop_nulls().head(PROBED_ROWS)
    return 2 * sum(map(is_figure, probe)) > len(probe)


def _readings(cells: pl.Series) -> list[pl.Series]:
    """Return the column's numbers by each decimal mark that it might use."""
    if cells.dtype == pl.String:
        return [numbers.parse(cells, mark, whole=False, keep_unread=False) for mark in ".,"]
    return [cells.cast(pl.Float64)] if cells.dtype.is_numeric() else []


def _is_outsized(numbers: pl.Series) -> bool:
    sizes = numbers.drop_nulls().abs().to_numpy()
    return len(sizes) > PROBED_ROWS and bool(MIN_OUTSIZE * sizes[:-1].max() < sizes[-1])


def _sums_up(has_start: bool, cells: pl.Series, as_mean: bool = False) -> bool:
    """Say whether the last cell is the sum, or the mean, of the others."""
    for way in _readings(cells):
        stated, others = way[-1], way.head(-1).drop_nulls()
        if stated and (others != 0).sum() > 1:
            found = float(others.sum()) / (len(others) if as_mean else 1)
            is_estimate = as_mean and not has_start
            if abs(found / stated - 1) < (PIECE_TOLERANCE if is_estimate else SUM_TOLERANCE):
                return True
            if not (has_start or as_mean) and 0 < found / stated < 1 and _is_outsized(way):
                return True
    return False
