"""Find the cycles of a date that a target follows: the time of day, the weekday and the season."""

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.features.association import beyond_chance, ranks_of
from sortal.metrics.agreement import contingency_table
from sortal.table.encoding.encoder import phases

CYCLES = {1.0: "time of day", 7.0: "day of the week", 365.2425: "time of year"}  # by their days
MIN_CYCLES = 2  # in the labelled rows; in fewer, a cycle cannot be told from a trend
MIN_ROWS, MAX_ROWS = 100, 20_000
BINS, TARGET_BINS = 7, 4
ALPHA = 0.001


def cycles_in(days: Array, targets: Array, classes: int) -> tuple[float, ...]:
    """Return the periods whose phase is tied to the target, by a chi-squared test."""
    rows = np.flatnonzero(~np.isnan(days))[:MAX_ROWS]
    if len(rows) < MIN_ROWS:
        return ()
    days, targets = days[rows], targets[rows]
    codes = targets if classes else (ranks_of(targets) * TARGET_BINS).astype(int)
    return tuple(
        period
        for period in CYCLES
        if np.ptp(days) >= MIN_CYCLES * period
        and _are_tied((phases(days, period) * BINS + 1e-9).astype(int), codes)
    )


def _are_tied(first: Array, second: Array) -> bool:
    table = contingency_table(first, second)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    dof = (table.shape[0] - 1) * (table.shape[1] - 1)
    return dof > 0 and bool(
        beyond_chance((np.square(table - expected) / expected).sum(), dof, ALPHA)
    )
