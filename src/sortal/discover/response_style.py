"""Decide whether how high people tick on a battery is their manner, or is what they think."""

from typing import NamedTuple

import numpy as np

from sortal.cluster.small_kmeans import SmallRows, from_scratch
from sortal.compute.runtime.arrays import Array
from sortal.compute.subspace import descending_eigh
from sortal.discover.validation.boundaries import Boundaries
from sortal.discover.validation.density_dip import dip_between
from sortal.table.values.columns import Column, Values

ROWS = 5_000
# The level counts if its variance beyond noise is this share of that of the strongest pattern.
MAIN_SHARE = 0.5
# Answers on a short scale are uneven in their noise, which lifts the top eigenvalue by this much.
STEADY_MARGIN = 1.25
PIECES, MAX_AXES = 8, 16
MIN_SIDE = 0.05  # of the rows, on either side of a gap in the level
FAINT = 0.3  # of the usual strength of a pattern
CROSSED = 0.6  # of the rows are in groups that the level parts, if it cuts across them all


class Decision(NamedTuple):
    removes: bool
    why: str  # finishes "It was kept, since"; none if there is nothing to say


def beyond_noise(variances: Array, rows: int) -> int:
    """Count the leading eigenvalues above the edge of Marchenko and Pastur (1967) for the rest."""
    variances = variances[variances > 1e-9 * variances[0]]
    for count in range(len(variances)):
        edge = variances[count:].mean() * (1 + np.sqrt((len(variances) - count) / rows)) ** 2
        if variances[count] <= 1.05 * edge:
            return count
    return len(variances)


def decide(items: list[Column], values: Values) -> Decision:
    values = {item.name: values[item.name][:ROWS] for item in items}
    answers = _centred(values)
    rows, width = answers.shape
    known = np.array([~np.isnan(own) for own in values.values()]).T
    levels = answers.sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    rest = (answers - levels[:, None]) * known
    variances = descending_eigh(rest.T @ rest / rows)[0]
    noise = float(np.median(variances))
    if width * levels.var() - noise < max(MAIN_SHARE * (variances[0] - noise), noise):
        return Decision(False, "")
    if _parts_groups(levels, rest):
        return Decision(False, "it parts them into separate groups")
    if not _has_pattern(rest, levels):
        return Decision(False, "no steady pattern is left without it")
    return Decision(True, "")


def _centred(values: Values) -> Array:
    matrix = np.array(list(values.values())).T
    means = np.nansum(matrix, axis=0) / np.maximum((~np.isnan(matrix)).sum(axis=0), 1)
    return np.nan_to_num(matrix - means)


def _has_pattern(rest: Array, levels: Array) -> bool:
    """An item that hits the ceiling sooner bends away from the level, which is no pattern."""
    rows, width = rest.shape
    basis = np.vander(levels / levels.std(), 4)
    rest = rest - basis @ np.linalg.lstsq(basis, rest)[0]
    rest = rest / np.maximum(rest.std(axis=0), 1e-9)
    edge = (1 + np.sqrt(width / rows)) ** 2 * width / (width - 1)
    return bool(descending_eigh(rest.T @ rest / rows)[0][0] > STEADY_MARGIN * edge)


def _parts_groups(levels: Array, patterns: Array) -> bool:
    """Gaps in the level that cut across separate attitudes alike are kinds of ticker."""
    rng, width = np.random.default_rng(0), patterns.shape[1]
    levels = levels + (rng.random(len(levels)) - 0.5) / width  # or each step would be a gap
    variances, axes = descending_eigh(patterns.T @ patterns / len(patterns))
    axes = axes[:, : np.clip(beyond_noise(variances, len(patterns)), 1, MAX_AXES)]
    points = patterns @ axes
    count = int(np.clip(len(points) // 50, 1, PIECES))
    fits = (from_scratch(SmallRows.of(points), count, rng) for _ in range(4))
    pieces = np.unique(min(fits, key=lambda fit: fit.spread).labels, return_inverse=True)[1]
    natural = Boundaries(points, np.zeros(points.shape, bool)).judge(pieces, pieces.max() + 1)[0]
    least = MIN_SIDE * len(levels)
    if natural is None:
        return _has_gap(levels, least)
    groups = natural[pieces]
    parted = np.array([_has_gap(levels[groups == at], least / 2) for at in range(groups.max() + 1)])
    spreads = np.array([levels[groups == at].var() for at in range(len(parted))])
    throughout = parted & (spreads > levels.var() / 2)  # not just a few strays from next door
    is_crossed = throughout.sum() > 1 and throughout[groups].mean() > CROSSED
    # Those who are high or low on everything, with no pattern, stray into every attitude.
    strengths = np.square(points).sum(axis=1)
    is_extreme = np.abs(levels) >= np.quantile(np.abs(levels), 0.75)
    is_crossed &= strengths[is_extreme].mean() > FAINT * strengths.mean()
    return bool((parted.any() or _has_gap(levels, least)) and not is_crossed)


def _has_gap(levels: Array, least: float) -> bool:
    ordered = np.sort(levels)[:, None]
    if len(ordered) < 2 * least:
        return False
    cuts = np.linspace(least, len(ordered) - least, 9).astype(int)
    return any(dip_between(ordered[:cut], ordered[cut:]).is_real for cut in cuts)
