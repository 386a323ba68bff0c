"""Have new rows moved away from those that a model was fitted on?

A change is reported only if it is both too large for chance and large enough to matter. The first
keeps small batches quiet, and the second large ones.
"""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from sortal.compute.arrays import Array
from sortal.explain.figures import in_units, level_label, percent
from sortal.model.baseline import Baseline, Shape

FALSE_ALARMS = 0.001  # for a whole batch from the same population
# Population stability index. Credit scoring has long read 0.1 as a shift, and 0.25 as a large one.
SHIFT, LARGE_SHIFT = 0.1, 0.25
MORE_FAR = 0.03  # of the rows, beyond the share that was far before


def drift(
    baseline: Baseline, counts: list[Array], sizes: Array | None, far: int | None
) -> dict[str, Any]:
    """`counts` has the new rows' counts for each of the baseline's shapes."""
    level = FALSE_ALARMS / (len(counts) + 2)
    changed = [
        {"name": shape.column.name, "shift": shift, "change": _in_words(shape, new)}
        for shape, new in zip(baseline.shapes, counts, strict=True)
        if (shift := _shift(shape.counts, new, level)) >= SHIFT
    ]
    changed.sort(key=lambda entry: -entry["shift"])
    shares = 0.0 if sizes is None else _shift(baseline.sizes, sizes, level)
    rows, before = int(counts[0].sum()), baseline.far / baseline.rows
    far_pair = (
        np.array([baseline.far, baseline.rows - baseline.far]),
        np.array([far or 0, rows - (far or 0)]),
    )
    more_far = (far or 0) / rows > before + MORE_FAR and _shift(*far_pair, level) > 0
    largest = max([shares, *(entry["shift"] for entry in changed)])
    return {
        "drifted": bool(changed or shares >= SHIFT or more_far),
        "refit": bool(largest >= LARGE_SHIFT or more_far),
        "columns": changed,
        "shares_changed": bool(shares >= SHIFT),
        "more_far_rows": bool(more_far),
        "far_share": None if far is None else far / rows,
        "far_share_before": before,
    }


def _shift(old: Array, new: Array, level: float) -> float:
    """Return the stability index between two histograms, or 0 if chance could explain it."""
    seen = old + new > 0
    table = np.array([old[seen], new[seen]], float)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    statistic = 2 * (table * np.log(np.maximum(table, 1e-300) / expected)).sum()  # the G-test
    if (freedom := seen.sum() - 1) < 1:
        return 0.0
    score = ((max(statistic, 0) / freedom) ** (1 / 3) - 1 + 2 / (9 * freedom)) / math.sqrt(
        2 / (9 * freedom)
    )
    shares = (table + expected / table.sum(axis=1, keepdims=True)) / (
        table.sum(axis=1, keepdims=True) + 1
    ) + 1e-4
    index = float((shares[1] - shares[0]) @ np.log(shares[1] / shares[0]))
    return index if score > NormalDist().inv_cdf(1 - level) else 0.0


def _in_words(shape: Shape, new: Array) -> str:
    column, before, now = shape.column, shape.counts / shape.counts.sum(), new / new.sum()
    gaps = now - before
    if (
        column.is_category
        or abs(gaps[-1]) > np.abs(np.cumsum(gaps[:-1] + before[:-1] * gaps[-1])).max()
    ):
        code = int(np.abs(gaps).argmax()) if column.is_category else -1
        code = column.other if column.is_category and gaps[column.other] > 0.02 else code
        label = (
            "blank"
            if code == -1
            else "a new value"
            if code == column.other
            else level_label(column, code)
        )
        return f"{percent(now[code])} are {label}; it was {percent(before[code])}"
    cut = int(np.abs(np.cumsum(gaps[:-2])).argmax())
    above = (each[cut + 1 : -1].sum() for each in (now, before))
    return "{} are over {value}; it was {}".format(
        *map(percent, above), value=in_units(shape.edges[cut], column)
    )
