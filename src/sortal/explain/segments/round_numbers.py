"""The round values at which a rule may cut a column."""

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.table.values.columns import Column

GRIDS = (8, 24, 80)  # parts to cut the rows into; the finer, the less round a cut can be
WIDEST_GAPS = 8
DIGITS, STEP_SIZES = 12, np.array([[10], [5], [2]])  # the steps tried, from the roundest


def round_cuts(column: Column, values: Array) -> tuple[Array, Array]:
    """Return the cuts in order, each with the first of GRIDS that gave it (0 is the roundest)."""
    known = np.sort(values[~np.isnan(values)])
    grades: dict[float, int] = {}
    if not len(known):
        return np.empty(0), np.empty(0)
    for grade, parts in enumerate(GRIDS):
        marks = np.unique(known[np.linspace(0, len(known) - 1, parts + 1).astype(int)])
        lows, highs = marks[:-1], marks[1:]
        if grade == 1:  # a gap between groups is the best place of all for a cut
            gaps = _widest(np.diff(known))
            lows, highs = np.r_[lows, known[gaps]], np.r_[highs, known[gaps + 1]]
        for cut in _roundest(column, lows, highs):
            grades.setdefault(float(cut), grade)
    cuts = sorted(grades)
    return np.array(cuts), np.array([grades[cut] for cut in cuts])


def _widest(steps: Array) -> Array:
    """Return the places of the widest steps; of equal ones, the last."""
    least = np.partition(steps, -WIDEST_GAPS)[-WIDEST_GAPS] if len(steps) > WIDEST_GAPS else 0
    wide = np.flatnonzero((steps >= least) & (steps > 0))
    return wide[np.argsort(steps[wide], kind="stable")[-WIDEST_GAPS:]]


def _roundest(column: Column, lows: Array, highs: Array) -> Array:
    """Return the roundest value that parts each low from its high."""
    if column.unit == "date":
        days = np.floor(highs).astype("int64").astype("datetime64[D]")
        ways = [days.astype(f"datetime64[{unit}]").astype("datetime64[D]") for unit in "YMD"]
        options = np.array(ways).astype("int64").astype(float)
    elif column.unit == "time":
        options = np.array([np.floor(highs / step) * step for step in (6, 1, 0.25)])
    else:
        powers = np.floor(np.log10(np.maximum(np.abs(lows), np.abs(highs))))
        steps = STEP_SIZES * (10.0 ** (powers - np.arange(DIGITS)[:, None]))[:, None]
        steps = steps.reshape(DIGITS * len(STEP_SIZES), len(lows))
        options = np.ceil(lows / steps - 1e-9) * steps
        fits = options < highs - 1e-9 * steps
        chosen = options[fits.argmax(axis=0), np.arange(len(lows))][fits.any(axis=0)]
        return np.array([float(f"{value + 0.0:.13g}") for value in chosen])
    fits = options > lows
    return options[fits.argmax(axis=0), np.arange(len(lows))][fits.any(axis=0)]
