"""Have new rows moved away from those that a model was fitted on?

A change is reported only if it is both too large for chance (a G-test, with Bonferroni's
correction) and large enough to matter (the population stability index, PSI). The first keeps small
batches quiet, and the second large ones.
"""

from collections.abc import Iterable

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.explain.formatting import in_units, level_label, percent
from sortal.features.association import beyond_chance
from sortal.model.baseline import Baseline, ColumnHistogram
from sortal.summaries.drift import ColumnDrift, Drift
from sortal.table.values.columns import Column

ALPHA = 0.001  # false alarms, for a whole batch from the same population
# Population stability index. Credit scoring has long read 0.1 as a shift, and 0.25 as a large one.
SHIFT, LARGE_SHIFT = 0.1, 0.25
WHOLE_SHIFT = 2.0  # hardly a row is where it was
NEW_VALUES = 0.02  # of the rows; a new category is the news, even if an old one moved further
MORE_FAR = 0.03  # of the rows, beyond the share that was far before


def drift(baseline: Baseline, counts: list[Array], sizes: Array | None, far: int | None) -> Drift:
    """`counts` has the new rows' counts for each of the baseline's histograms."""
    alpha = ALPHA / (len(counts) + 2)
    changed: list[ColumnDrift] = [
        {"name": histogram.column.name, "shift": shift, "change": _in_words(histogram, new)}
        for histogram, new in zip(baseline.histograms, counts, strict=True)
        if (shift := _population_stability_index(histogram.counts, new, alpha)) >= SHIFT
    ]
    changed.sort(key=lambda entry: -entry["shift"])
    shares = 0.0 if sizes is None else _population_stability_index(baseline.sizes, sizes, alpha)
    rows, before = round(counts[0].sum()), baseline.far / baseline.rows
    more_far = far is not None and _are_more_far(baseline, far, rows, alpha)
    largest = max([shares, *(entry["shift"] for entry in changed)])
    return {
        "drifted": bool(changed or shares >= SHIFT or more_far),
        "refit": bool(largest >= LARGE_SHIFT or more_far),
        "columns": changed,
        "moved_on": [],
        "shares_changed": bool(shares >= SHIFT),
        "more_far_rows": bool(more_far),
        "far_share": None if far is None else far / rows,
        "far_share_before": before,
    }


def rescaling(histogram: ColumnHistogram, values: Array, factors: Iterable[float]) -> float | None:
    """If values are unlike a histogram's, return the factor by which they are like them."""

    def shift(values: Array) -> float:
        return _population_stability_index(
            histogram.counts[:-1], histogram.count(values)[:-1], ALPHA
        )

    for factor in factors if shift(values) >= WHOLE_SHIFT else ():
        divided = values / factor  # which may land a hair above the edge that it belongs on
        if shift(divided - 1e-12 * np.abs(divided)) < LARGE_SHIFT:
            return factor
    return None


def _are_more_far(baseline: Baseline, far: int, rows: int, alpha: float) -> bool:
    table = np.array([[baseline.far, baseline.rows - baseline.far], [far, rows - far]], float)
    return far / rows > baseline.far / baseline.rows + MORE_FAR and _g_test(table, alpha)


def _population_stability_index(old: Array, new: Array, alpha: float) -> float:
    """Return the PSI between two histograms, or 0 if chance could explain it."""
    table = np.array([old, new], float)[:, old + new > 0]
    if table.shape[1] < 2 or not _g_test(table, alpha):
        return 0.0
    # One made-up row, spread like all the rest, and a floor keep empty bins from counting for much.
    pooled = table.sum(axis=0) / table.sum()
    before, now = ((counts + pooled) / (counts.sum() + 1) + 1e-4 for counts in table)
    return float((now - before) @ np.log(now / before))


def _g_test(table: Array, alpha: float) -> bool:
    """Say whether two rows of counts differ, with the correction of Williams (1976)."""
    rows, bins, total = table.sum(axis=1), table.sum(axis=0), table.sum()
    dof, seen = len(bins) - 1, table > 0
    expected = np.outer(rows, bins) / total
    statistic = 2 * table[seen] @ np.log(table[seen] / expected[seen])
    # A bin that is nearly empty in both rows adds less than chance, not more, and needs none.
    thin = (1 / np.maximum(bins, total / rows.min())).sum()
    statistic /= 1 + max((total * (1 / rows).sum() - 1) * (thin - 1 / total), 0) / (6 * dof)
    return bool(beyond_chance(statistic, dof, alpha))


def _in_words(histogram: ColumnHistogram, new: Array) -> str:
    """Say what moved most, as in "40% are over $90, up from 10%"."""
    column = histogram.column
    shares = histogram.counts / histogram.counts.sum(), new / new.sum()
    if column.kind == "vector":
        what, before, now = _moved_vectors(*shares)
    elif column.is_category:
        what, before, now = _moved_level(column, *shares)
    else:
        what, before, now = _moved_range(histogram, *shares)
    return f"{percent(now)} are {what}, {'up' if now > before else 'down'} from {percent(before)}"


def _moved_level(column: Column, before: Array, now: Array) -> tuple[str, float, float]:
    if now[column.other] - before[column.other] > NEW_VALUES:
        return "new or rare values", before[column.other], now[column.other]
    code = int((now - before).argmax())
    return "blank" if code == column.blank else level_label(column, code), before[code], now[code]


def _moved_vectors(before: Array, now: Array) -> tuple[str, float, float]:
    words = [*["in one region"] * (len(now) - 2), "unlike nearly all earlier vectors", "blank"]
    at = int((now - before).argmax())
    return words[at], before[at], now[at]


def _moved_range(histogram: ColumnHistogram, before: Array, now: Array) -> tuple[str, float, float]:
    # Among the rows that have a value, the share above each edge.
    was_above, is_above = (1 - np.cumsum(own[:-2]) / (own[:-1].sum() or 1) for own in (before, now))
    cut = int(np.abs(is_above - was_above).argmax())
    # Blanks count double, since a few where there were none weigh heavily in the index.
    if 2 * abs(now[-1] - before[-1]) > abs(is_above[cut] - was_above[cut]) * (1 - now[-1]):
        return "blank", before[-1], now[-1]
    return _above(histogram.edges, cut, histogram.column), was_above[cut], is_above[cut]


def _above(edges: Array, cut: int, column: Column) -> str:
    is_date = column.kind == "date" or column.unit == "year"
    if (common := np.nextafter(edges[cut], np.inf)) in edges:  # a value with a bin of its own
        return f"{in_units(common, column)} or {'later' if is_date else 'more'}"
    return f"{'after' if is_date else 'over'} {in_units(edges[cut], column)}"
