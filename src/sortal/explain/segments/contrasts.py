"""How far each segment is from the other rows in each column, and whether chance explains it.

Numbers are tested by their ranks (after Mann and Whitney, 1947) and shares by the G-test. All the
tests are corrected together by Holm's method (Holm, 1979).
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.explain.formatting import level_label, top_box_label
from sortal.explain.labels import as_share
from sortal.explain.profile import Histogram, Profile

FALSE_MARKS = 0.05  # the chance of any wrong mark in a whole profile
MIN_VARIANCE = 0.05  # or a rare level would outrank everything, on a handful of rows


@dataclass(frozen=True)
class Contrast:
    """A column against the segments. Arrays have a line for each level, or one for a number."""

    histogram: Histogram
    levels: list[str | None]
    totals: Array  # the last column of these two is for all rows
    means: Array
    effects: Array  # in standard deviations
    z_scores: Array
    strength: float  # the most that any line varies between the segments
    marked: Array | None = None  # after the correction

    def sign(self, line: int, segment: int) -> int:
        """Return 1 or -1 for a marked difference on which the mean and the ranks agree, else 0."""
        if self.marked is None or not self.marked[line, segment]:
            return 0
        sign = np.sign(self.effects[line, segment])
        return int(sign) * bool(sign == np.sign(self.means[line, segment] - self.means[line, -1]))


def contrasts(profile: Profile, outcomes: set[str]) -> list[Contrast]:
    """Return the columns, those that differ most between the segments first."""
    weights = profile.sizes[:-1] / profile.sizes.sum()
    found = [
        _of_levels(histogram, weights, skips_blanks=name in outcomes)
        if histogram.column.is_category
        else _with_points(_of_number(histogram, weights))
        for name, histogram in profile.histograms.items()
    ]
    if not found:
        return []
    found = [replace(own, z_scores=own.z_scores * _worth(own.histogram) ** 0.5) for own in found]
    least = _holm_threshold(np.concatenate([own.z_scores.ravel() for own in found]))
    found = [replace(own, marked=own.z_scores >= least) for own in found]
    return sorted(found, key=lambda own: -round(own.strength, 9))


def _worth(histogram: Histogram) -> Array:
    """Return each segment's effective sample size for a unit of weight: 1 without weights."""
    segments = range(len(histogram.counts) - 1)
    if histogram.squared_weights is None:
        return np.ones(len(segments))
    return np.array([histogram.effective(at) / (histogram.known(at) or 1) for at in segments])


def _holm_threshold(z_scores: Array) -> float:
    """Return the smallest z-score that survives."""
    least = math.inf
    for done, z_score in enumerate(np.sort(z_scores)[::-1].tolist()):
        if math.erfc(z_score / math.sqrt(2)) > FALSE_MARKS / (len(z_scores) - done):
            break
        least = z_score
    return least


def _of_number(histogram: Histogram, weights: Array) -> Contrast:
    column = as_share(histogram.column, *histogram.overall.quantiles(0, 0, 1))
    histogram = histogram if column is histogram.column else replace(histogram, column=column)
    counts, everyone = histogram.counts[:-1, :-1], histogram.overall.counts[0, :-1]
    own, known = counts.sum(axis=1), max(everyone.sum(), 1)
    ranks = (np.cumsum(everyone) - everyone / 2) / known - 0.5
    mean_ranks, variance = counts @ ranks / np.maximum(own, 1), everyone @ ranks**2 / known
    # The larger variance keeps a few rows with a rare value from passing for a difference.
    within = np.maximum(counts @ ranks**2 / np.maximum(own, 1) - mean_ranks**2, variance)
    errors = np.sqrt(within * (known - own) / np.maximum(own * (known - 1), 1))
    z_scores = np.abs(mean_ranks) / np.where(errors > 0, errors, np.inf)
    effects = mean_ranks / math.sqrt(max(variance, MIN_VARIANCE / 4))
    totals = np.r_[histogram.sums[:-1, :-1].sum(axis=1), histogram.overall.total(0)]
    means = _ratio(totals, np.r_[own, everyone.sum()])
    if histogram.column.unit == "time":  # the mean of 23:00 and 01:00 is midnight
        means = np.r_[list(map(histogram.mean, range(len(own)))), histogram.overall.mean(0)]
    strength = float(weights @ effects**2)
    return Contrast(
        histogram, [None], totals[None], means[None], effects[None], z_scores[None], strength
    )


def _of_levels(histogram: Histogram, weights: Array, skips_blanks: bool) -> Contrast:
    counts = np.vstack([histogram.counts[:-1], histogram.overall.counts]).astype(np.float64)
    if skips_blanks:  # as an outcome's rate does
        counts[:, -1] = 0
    levels, totals = _shown_levels(histogram, counts)
    shares, effects, z_scores = _compared_shares(totals, counts.sum(axis=1))
    strength = float((effects**2 @ weights).max(initial=0))
    return Contrast(histogram, levels, totals, shares, effects, z_scores, strength)


def _with_points(contrast: Contrast) -> Contrast:
    """Under the mean of a rating put its top two boxes, and under any other scale's each point."""
    histogram = contrast.histogram
    if not (scale := histogram.column.scale):
        return contrast
    counts = np.vstack([histogram.counts[:-1], histogram.overall.counts])[:, :-1].astype(np.float64)
    lines = {top_box_label(scale): scale.top_box}
    if not scale.is_rating:
        seen = np.flatnonzero(counts[-1]).tolist()
        lines = {scale.points[at].label or scale.points[at].name: [at] for at in seen}
    totals = np.array([counts[:, points].sum(axis=1) for points in lines.values()])
    totals = totals.reshape(-1, len(counts))
    above = contrast.totals, contrast.means, contrast.effects, contrast.z_scores
    below = totals, *_compared_shares(totals, counts.sum(axis=1))
    totals, means, effects, z_scores = map(np.vstack, zip(above, below, strict=True))
    levels = [None, *lines]
    return Contrast(histogram, levels, totals, means, effects, z_scores, contrast.strength)


def _compared_shares(totals: Array, sizes: Array) -> tuple[Array, Array, Array]:
    """Return the shares, their effects and their z-scores."""
    shares = _ratio(totals, sizes)
    overall = shares[:, -1:]
    deviation = np.sqrt(np.maximum(overall * (1 - overall), MIN_VARIANCE))
    effects = np.nan_to_num((shares[:, :-1] - overall) / deviation)
    return shares, effects, _g_roots(totals[:, :-1], sizes[:-1], totals[:, -1:], sizes[-1])


def _shown_levels(histogram: Histogram, counts: Array) -> tuple[list[str | None], Array]:
    """Withheld levels go into "(other)", and "no" goes without saying unless there are blanks."""
    column = histogram.column
    withheld = [code for code, level in enumerate(column.levels) if level.is_withheld]
    counts = counts.copy()
    counts[:, column.other] += counts[:, withheld].sum(axis=1)
    counts[:, withheld] = 0
    codes = np.flatnonzero(counts[-1]).tolist()
    if column.yes is not None and max(codes, default=0) < column.other:
        codes = [column.yes]
    return [level_label(column, code) for code in codes], counts[:, codes].T


def _g_roots(hits: Array, sizes: Array, all_hits: Array, everyone: float) -> Array:
    """Return the root of the G statistic of each 2 × 2 table: in the segment or not, hit or not."""
    statistic = np.zeros(hits.shape)
    for rows, hit in ((sizes, hits), (everyone - sizes, all_hits - hits)):
        for seen, in_all in ((hit, all_hits), (rows - hit, everyone - all_hits)):
            expected = np.maximum(rows * in_all / max(everyone, 1), 1e-300)
            statistic += 2 * seen * np.log(np.where(seen > 0, seen, expected) / expected)
    return np.sqrt(np.maximum(statistic, 0))


def _ratio(totals: Array, counts: Array) -> Array:
    return totals / np.where(counts > 0, counts, np.nan)
