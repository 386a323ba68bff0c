"""The segments side by side, and the few figures that stand out in each, as plain data."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from sortal.explain.formatting import figure, heading, in_units, percent
from sortal.explain.labels import SHARE, unit_of
from sortal.explain.segments.contrasts import Contrast
from sortal.explain.segments.phrases import Phrase
from sortal.summaries.profiles import Differs, Highlight, Part, ProfileCell, ProfileRow
from sortal.summaries.segments import OutcomeEntry
from sortal.table.values.columns import Column

MAX_SEGMENTS = 60
MAX_CELLS = 5_000  # which keeps a report under 6 MB
MAX_HIGHLIGHTS = 4
MIN_EFFECT = 0.25  # standard deviations; less is hard to see in a bar
MIN_FULL_SCALE = 0.3  # shares that reach it are drawn out of 100%, and rarer ones of their highest
PARTS: tuple[Part, ...] = ("outcome", "value", "used", "described")
MOMENTS = ("date", "year", "time")  # units with no true zero, so with no total and no index
DIFFERS: dict[int, Differs] = {1: "higher", -1: "lower", 0: None}


def profile_table(
    contrasts: list[Contrast], parts: Mapping[str, Part], notes: list[str]
) -> list[ProfileRow]:
    """Return a row for each number and level. `parts` gives each column's part in the job."""

    def part(contrast: Contrast) -> Part:
        return parts[contrast.histogram.column.name]

    kept, cells = [], 0
    for contrast in sorted(contrasts, key=lambda own: part(own) not in ("outcome", "value")):
        if (more := contrast.effects[:, :MAX_SEGMENTS].size) + cells <= MAX_CELLS:
            kept.append(contrast)
            cells += more
    if len(kept) < len(contrasts):
        notes.append(f"The profile table has the {len(kept):,} columns that differ most.")
    return [
        _row(contrast, line, part(contrast))
        for contrast in sorted(kept, key=lambda own: PARTS.index(part(own)))
        for line in range(len(contrast.levels))
    ]


def in_sentence(heading: str) -> str:
    first = heading.split(" ")[0].rstrip(":")
    return heading[0].lower() + heading[1:] if first[1:].islower() else heading


def _row(contrast: Contrast, line: int, part: Part) -> ProfileRow:
    column, level = contrast.histogram.column, contrast.levels[line]
    k = min(contrast.effects.shape[1], MAX_SEGMENTS)
    return {
        "column": column.name,
        "level": level,
        "label": heading(column, level),
        "part": part,
        "unit": SHARE if level is not None else _unit(column),
        "overall": _cell(contrast, line, -1),
        "cells": [_cell(contrast, line, segment) for segment in range(k)],
    }


def _cell(contrast: Contrast, line: int, segment: int) -> ProfileCell:
    """Segment -1 is all rows."""
    histogram, means = contrast.histogram, contrast.means[line]
    column, is_all = histogram.column, segment < 0
    mean, total = float(means[segment]), float(contrast.totals[line, segment])
    median, is_share = math.nan, contrast.levels[line] is not None
    if not is_share:
        [median] = (histogram.overall if is_all else histogram).quantiles(max(segment, 0), 0.5)
    if math.isnan(mean) or (not is_share and (_lacks_zero(column) or _unit(column) == SHARE)):
        total = math.nan
    index = 100 * mean / float(means[-1]) if _has_ratios(contrast, line) else math.nan
    count = f"{total:,.0f}" if math.isfinite(total) else ""
    return {
        "mean": _known(mean),
        "median": _known(median),
        "total": _known(total),
        "index": _known(round(index, 1)),
        "effect": 0.0 if is_all else round(float(contrast.effects[line, segment]), 2),
        "differs": None if is_all else DIFFERS[contrast.sign(line, segment)],
        "shown": {
            "mean": _shown(mean, column, means[-1], is_share),
            "median": _shown(median, column),
            "total": count if is_share else _shown(total, column),
            "index": f"{index:,.0f}" if math.isfinite(index) else "",
        },
    }


def highlights(
    contrasts: Mapping[str, Contrast], segment: int, telling: Sequence[str], others: Sequence[str]
) -> list[Highlight]:
    """Return the figures behind a segment's description, from its `telling` columns in order,
    and then those of the `others` in which it stands out most."""

    def best(name: str) -> tuple[float, str, int]:
        contrast = contrasts[name]
        effects = contrast.effects[:, segment]
        # What a segment has says more than what it lacks, where a category has a choice.
        sizes = np.abs(effects) if len(effects) == 1 else np.maximum(effects, -effects / 2)
        line = int(sizes.argmax())
        if (scale := contrast.histogram.column.scale) and len(sizes) > 1:  # shares read best
            line = 1 + int(sizes[1:].argmax())
            sizes = np.abs(effects) if scale.is_rating else sizes
        return float(sizes[line]) * abs(contrast.sign(line, segment)), name, line

    first = [own for own in map(best, telling) if own[0] >= MIN_EFFECT][: MAX_HIGHLIGHTS - 1]
    taken = {name for _, name, _ in first}
    fresh = [name for name in telling if name not in taken and best(name)[0] >= MIN_EFFECT][:1]
    rest = (best(name) for name in dict.fromkeys([*fresh, *others]) if name not in taken)
    strong = sorted((own for own in rest if own[0] >= MIN_EFFECT), key=lambda own: -own[0])
    distinct: dict[tuple[float, float], Highlight] = {}  # some columns repeat another's level
    for _, name, line in [*first, *strong[:MAX_HIGHLIGHTS]]:
        found = _highlight(contrasts[name], line, segment)
        distinct.setdefault((found["mean"], found["overall"]), found)
    return list(distinct.values())[:MAX_HIGHLIGHTS]


def outcome_highlights(
    contrasts: Mapping[str, Contrast], outcomes: list[OutcomeEntry], segment: int, value: str | None
) -> list[Highlight]:
    """The column that is the `value` has a highlight already, and withheld levels have no line."""
    return [
        _highlight(contrast, contrast.levels.index(outcome["level"]), segment)
        for outcome in outcomes
        if outcome["column"] != value
        and outcome["level"] in (contrast := contrasts[outcome["column"]]).levels
    ][:MAX_HIGHLIGHTS]


def _highlight(contrast: Contrast, line: int, segment: int) -> Highlight:
    column, means = contrast.histogram.column, contrast.means[line]
    mean, overall = float(means[segment]), float(means[-1])
    bar, mark = drawn(mean, means[np.isfinite(means)].tolist(), _has_ratios(contrast, line))
    is_share = contrast.levels[line] is not None or _unit(column) == SHARE
    if is_share and np.nanmax(means) > MIN_FULL_SCALE:
        bar, mark = [0.0, round(mean, 3)], round(overall, 3)
    return {
        "column": column.name,
        "label": heading(column, contrast.levels[line]),
        "unit": SHARE if is_share else _unit(column),
        "mean": mean,
        "overall": overall,
        "shown": _shown(mean, column, overall, is_share),
        "shown_overall": _shown(overall, column, overall, is_share),
        "bar": bar,
        "mark": mark,
    }


def phrase_highlight(column: str, phrase: Phrase) -> Highlight:
    return {
        "column": column,
        "label": f"Mentions “{phrase.text}”",
        "unit": SHARE,
        "mean": phrase.share,
        "overall": phrase.overall,
        "shown": percent(phrase.share),
        "shown_overall": percent(phrase.overall),
        "bar": [0.0, round(phrase.share, 3)],
        "mark": round(phrase.overall, 3),
    }


def drawn(mean: float, means: list[float], from_zero: bool) -> tuple[list[float], float]:
    """Return a bar and a mark for the last of `means`. With no true zero, the bar starts there."""
    low, high = 0.0 if from_zero else min(means), max(means)
    end, mark = (round((value - low) / (high - low or 1), 3) for value in (mean, means[-1]))
    return [0.0, max(end, 0.0)] if from_zero else sorted([mark, end]), mark


def _has_ratios(contrast: Contrast, line: int) -> bool:
    is_sized = contrast.levels[line] is not None or not _lacks_zero(contrast.histogram.column)
    return is_sized and has_true_zero(contrast.means[line].tolist())


def _lacks_zero(column: Column) -> bool:
    return column.unit in MOMENTS or column.scale is not None


def has_true_zero(means: list[float]) -> bool:
    """The last mean is that of all rows. A few refunds do not stop spend from being a size."""
    return means[-1] > 0 and not any(mean < -means[-1] / 2 for mean in means)


def _unit(column: Column) -> str:
    return column.unit if column.unit in MOMENTS else unit_of(column)


def _shown(value: float, column: Column, overall: float = 0.0, is_share: bool = False) -> str:
    """A figure has no more decimals than the `overall` one that it is read against."""
    if not math.isfinite(value):
        return ""
    if is_share or _unit(column) == SHARE:
        return percent(value)
    if column.scale and column.scale.is_rating:
        return f"{value:.2f}" if overall else figure(value)
    if overall and math.isfinite(overall) and column.unit not in MOMENTS:
        places = max(2 - math.floor(math.log10(abs(overall))), 0)
        value = round(value, min(places, 2) if abs(overall) >= 0.1 else places) or float(
            f"{value:.1g}"
        )
    return in_units(value, column)


def _known(value: float) -> float | None:
    return value if math.isfinite(value) else None
