"""How an outcome differs between segments, with 95% intervals."""

import math

from sortal.explain.formatting import heading, in_units, level_label, percent, top_box_label
from sortal.explain.labels import as_share
from sortal.explain.profile import Histogram
from sortal.metrics.experiments import Z
from sortal.summaries.segments import OutcomeEntry
from sortal.table.values.columns import Column

MAX_LEVELS = 4


def wilson(hits: float, count: float) -> tuple[float, float]:
    """The Wilson score interval (Wilson, 1927) of a rate. Unlike Wald's, it holds near 0 and 1."""
    if not count:
        return 0.0, 1.0
    centre = (hits + Z**2 / 2) / (count + Z**2)
    half_width = Z * math.sqrt(hits * (count - hits) / count + Z**2 / 4) / (count + Z**2)
    return max(centre - half_width, 0.0), min(centre + half_width, 1.0)


def outcome_entries(histogram: Histogram, segment: int) -> list[OutcomeEntry]:
    """Return the mean of a number, or the rate of each level worth following. Skips blanks."""
    column, known, overall = histogram.column, histogram.known(segment), histogram.overall
    if not known:
        return []
    if (scale := column.scale) and column.kind == "ordered":
        points = {own.label or own.name: [at] for at, own in enumerate(scale.points)}
        by_size = sorted(points.items(), key=lambda pair: -overall.counts[0, pair[1][0]])
        lines = [(top_box_label(scale), scale.top_box)] if scale.is_rating else by_size[:MAX_LEVELS]
        return [_rate(histogram, segment, *line) for line in lines]
    if column.is_measure:
        column = as_share(column, *overall.quantiles(0, 0, 1))
        mean, half_width = histogram.mean(segment), _t_half_width(histogram, segment)
        figures = mean, mean - half_width, mean + half_width, overall.mean(0)
        return [_entry(column, None, figures, [in_units(figure, column) for figure in figures])]
    followed = _followed(histogram)
    return [_rate(histogram, segment, level_label(column, code), [code]) for code in followed]


def _rate(histogram: Histogram, segment: int, level: str, bins: list[int]) -> OutcomeEntry:
    known, overall = histogram.known(segment), histogram.overall
    rate, count = (
        min(histogram.counts[segment, bins].sum() / known, 1),
        histogram.effective(segment),
    )
    figures = rate, *wilson(rate * count, count), overall.counts[0, bins].sum() / overall.known(0)
    return _entry(histogram.column, level, figures, list(map(percent, figures)))


def _t_half_width(histogram: Histogram, segment: int) -> float:
    """Of Student's t interval. A lone row has no standard deviation, so borrows that of all."""
    from scipy.special import stdtrit  # slow to import, and most outcomes are rates

    if (known := histogram.effective(segment)) < 2:
        return Z * histogram.overall.deviation(0)
    return stdtrit(known - 1, 0.975) * histogram.deviation(segment) / math.sqrt(known)


def _followed(histogram: Histogram) -> list[int]:
    """Of two levels follow "yes", or else the rarer; of more, the most common."""
    column, counts = histogram.column, histogram.overall.counts[0]
    if column.yes is not None:
        return [column.yes]
    by_size = sorted(range(column.other), key=lambda code: -counts[code])
    return by_size[-1:] if len(by_size) == 2 else by_size[:MAX_LEVELS]


def _entry(
    column: Column, level: str | None, figures: tuple[float, ...], texts: list[str]
) -> OutcomeEntry:
    rate, low, high, overall = map(float, figures)
    return {
        "column": column.name,
        "level": level,
        "label": heading(column, level),
        "rate": rate,
        "low": low,
        "high": high,
        "overall": overall,
        "differs": "higher" if low > overall else "lower" if high < overall else None,
        "shown": {"rate": texts[0], "low": texts[1], "high": texts[2], "overall": texts[3]},
    }
