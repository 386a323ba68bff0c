"""Associations between columns, by chi-squared tests; redundant columns and aliased levels."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.metrics.agreement import contingency_table
from sortal.table.values.columns import Column, Values

ROWS = 5_000
MAX_BINS = 6
FAMILYWISE_ERROR = 0.02  # the chance that a table of unrelated columns shows any association
SAME_RANKS = 0.99  # Spearman's correlation
SAME_LEVELS = 0.97  # the share of one column's variety that the other accounts for
BANDED = 0.9  # of a number's variance in rank, for a category that is only its bands
MAX_TWINS = 40  # categories that each is compared with, or wide tables would take too long


@dataclass(frozen=True)
class Associations:
    strength: dict[str, float]  # each column's summed squared association; 0 if none is real
    redundant: dict[str, str]  # a column, and the one that says the same
    aliased_levels: dict[str, list[int]]  # those that mark the same rows as another column's level
    required: Collection[str] = ()  # columns that count, whatever they are associated with


def find_associations(
    columns: list[Column], values: Values, required: Collection[str] = ()
) -> Associations:
    values = {column.name: values[column.name][:ROWS] for column in columns}
    repeats = _redundant_columns(columns, values)
    redundant = {name: same for name, same in repeats.items() if name not in required}
    columns = [column for column in columns if column.name not in redundant]
    strength = _strengths([_bins(column, values[column.name]) for column in columns])
    by_name = {column.name: own for column, own in zip(columns, strength, strict=True)}
    usual = float(np.median([own for own in strength if own] or [1]))
    by_name |= {name: max(by_name[name], usual) for name in required if name in by_name}
    return Associations(by_name, redundant, find_aliased_levels(columns, values), required)


def ranks_of(values: Array) -> Array:
    """Return mid-ranks from 0 to 1, with blanks in the middle."""
    known = ~np.isnan(values)
    _, places, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    ranks = np.full(len(values), 0.5)
    ranks[known] = ((np.cumsum(counts) - counts / 2) / max(known.sum(), 1))[places]
    return ranks


def unit_ranks(values: Array) -> Array:
    """Return ranks, centred and of length 1, so that a dot product is their correlation."""
    ranks = ranks_of(values) - 0.5
    return ranks / (np.linalg.norm(ranks) + 1e-12)


def beyond_chance(chi_squared: Array, dof: Array | int, level: float) -> Array:
    """Test chi-squared statistics, whose cube roots are nearly normal (Wilson-Hilferty, 1931)."""
    variance = 2 / (9 * dof)
    scores = (np.cbrt(chi_squared / dof) - 1 + variance) / np.sqrt(variance)
    return scores > NormalDist().inv_cdf(1 - level)


def _bins(column: Column, values: Array) -> Array:
    """Return a few codes, each common enough for a chi-squared test, and -1 for the other rows."""
    count = min(max(int(math.sqrt(len(values) / 8)), 2), MAX_BINS)
    if column.is_measure:
        return np.where(np.isnan(values), -1, (ranks_of(values) * count).astype(int))
    sizes = np.bincount(values)
    common = np.argsort(-sizes, kind="stable")[: 2 * MAX_BINS]
    common = common[sizes[common] >= min(math.sqrt(len(values)), len(values) / 8)]
    codes = np.full(len(sizes), -1)
    codes[common] = np.arange(len(common))
    return codes[values]


def _strengths(bins: list[Array]) -> list[float]:
    """Test every pair of columns at once, through one product of their indicators."""
    rows, bases = len(bins[0]), [_contrasts(codes) for codes in bins]
    widths = np.array([basis.shape[1] for basis in bases])
    everything = np.hstack(bases)
    owners = np.repeat(np.eye(len(bases), dtype=np.float32), widths, axis=0)
    chi_squared = owners.T @ np.square(everything.T @ everything) @ owners * rows
    dof = np.maximum(np.outer(widths, widths), 1)
    pairs = max(len(bins) * (len(bins) - 1) / 2, 1)
    real = beyond_chance(chi_squared, dof, FAMILYWISE_ERROR / pairs)
    np.fill_diagonal(real, False)
    shared = (chi_squared - dof) / rows / np.maximum(np.minimum.outer(widths, widths), 1) ** 0.5
    return (shared * real).sum(axis=1).tolist()


def _contrasts(codes: Array) -> Array:
    """Return orthonormal columns that span the differences between the codes."""
    sizes = np.bincount(codes + 1)[1:]
    seen = np.flatnonzero(sizes)
    table = np.zeros((len(sizes) + 1, max(len(seen) - 1, 0)), np.float32)
    if len(seen) > 1:
        roots = np.sqrt(sizes[seen])
        table[seen + 1] = np.linalg.svd(roots[None])[2][1:].T / roots[:, None]
    return table[codes + 1]


def _redundant_columns(columns: list[Column], values: Values) -> dict[str, str]:
    """Of two columns that say the same, keep a number over a category, and else the first."""
    numbers = [column.name for column in columns if column.is_measure]
    rows, redundant = len(values[columns[0].name]), dict[str, str]()
    if rows < 50 or len(columns) < 4:  # with so little to go on, distinct groups look redundant
        return redundant
    ranks = np.array([unit_ranks(values[name]) for name in numbers]).reshape(len(numbers), rows)
    for later, earlier in np.argwhere(np.tril(np.abs(ranks @ ranks.T) > SAME_RANKS, -1)):
        if numbers[earlier] not in redundant:
            redundant.setdefault(numbers[later], numbers[earlier])
    by_level_count: dict[int, list[str]] = {}
    for name in (column.name for column in columns if column.is_category):
        codes = np.unique(values[name], return_inverse=True)[1]
        sizes = np.bincount(codes)
        sums = np.array([np.bincount(codes, own) for own in ranks]).reshape(-1, len(sizes))
        suspects = np.flatnonzero((sums**2 / sizes).sum(axis=1) > BANDED)
        banded = (numbers[at] for at in suspects if _is_banding(codes, ranks[at]))
        alike = by_level_count.setdefault(len(sizes), [])
        twins = (other for other in alike[:MAX_TWINS] if _is_renaming(codes, values[other]))
        if same := next(banded, None) or next(twins, None):
            redundant[name] = redundant.get(same, same)
        else:
            alike.append(name)
    return redundant


def _is_banding(codes: Array, ranks: Array) -> bool:
    """Say whether a number's rank, to the nearest five-hundredth, gives the code away."""
    table = contingency_table(((ranks - ranks.min()) / np.ptp(ranks) * 500).astype(int), codes)
    missed, room = len(codes) - table.max(axis=1).sum(), len(codes) - table.sum(axis=0).max()
    return missed <= (1 - SAME_LEVELS) * room


def _is_renaming(codes: Array, others: Array) -> bool:
    table = contingency_table(codes, others)
    room = len(codes) - table.sum(axis=1).max()
    missed = len(codes) - min(table.max(axis=0).sum(), table.max(axis=1).sum())
    return missed <= (1 - SAME_LEVELS) * room


def find_aliased_levels(columns: list[Column], values: Values) -> dict[str, list[int]]:
    """Find levels such as "No internet service", which mark the same rows as another's level."""
    marks: dict[bytes, list[tuple[Column, int]]] = {}
    for column in (column for column in columns if column.is_category):
        codes = values[column.name][:ROWS]
        for code in np.flatnonzero(np.bincount(codes) >= max(20, len(codes) / 100)):
            marks.setdefault(np.packbits(codes == code).tobytes(), []).append((column, int(code)))
    aliased_levels: dict[str, list[int]] = {}
    for same in marks.values():
        labels = [owner.levels[code].label if code < owner.other else "" for owner, code in same]
        times = Counter(labels)
        # The source is the one worded differently from its aliases, or more briefly.
        source = min(
            range(len(same)), key=lambda at: (not labels[at], times[labels[at]], len(labels[at]))
        )
        for column, alias in same[:source] + same[source + 1 :]:
            aliased_levels.setdefault(column.name, []).append(alias)
    return aliased_levels
