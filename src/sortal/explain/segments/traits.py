"""What sets a segment apart in one column, graded against the other segments."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.explain.profile import Histogram
from sortal.explain.segments.periods import TimeSpan, telling_period
from sortal.table.values.columns import Column

Way = Literal["levels", "period", "none", "some", "low", "mid", "high"]
Degree = Literal["fairly", "plain", "most"]
CLEAR_GAP = 0.04  # in mean rank: two segments that are closer than this count as level
MIDDLE = 0.3, 0.7  # the overall quantiles between which a median is mid-range
BULK = 0.05, 0.95  # the quantiles of a segment that bound it
PLAINLY = 0.12  # from the middle rank: with less, a segment is only fairly high or low
NONE, NEARLY_ALL, MOSTLY = 0.9, 0.8, 0.6  # shares of a segment, for words to be true of it
FEW_KNOWN = 0.2  # if fewer of the other rows are filled, there is little to compare with


@dataclass(frozen=True)
class Trait:
    column: Column
    strength: float  # the share of the segment that shows it, less the share of the other rows
    way: Way
    bins: Array = field(compare=False)  # true for those of the sample's bins that show it
    degree: Degree = "plain"  # for none, "fairly" means most but not all
    period: TimeSpan | None = None
    median: float = 0.0  # the segment's
    are_counts: bool = False

    @property
    def codes(self) -> list[int]:
        return np.flatnonzero(self.bins).tolist()


@dataclass(frozen=True)
class ColumnTraits:
    """One column's trait in each segment."""

    histogram: Histogram
    k: int

    def __getitem__(self, segment: int) -> Trait:
        return self._traits[segment]

    @cached_property
    def _traits(self) -> list[Trait]:
        return list(map(self._trait, range(self.k)))

    @cached_property
    def _landmarks(self) -> list[float]:
        return self.histogram.overall.quantiles(0, 0, MIDDLE[0], 0.5, MIDDLE[1])

    @cached_property
    def _zero(self) -> Array:
        overall = self.histogram.overall
        return np.isclose(overall.sums[0], 0) & (overall.counts[0] > 0)

    def _trait(self, segment: int) -> Trait:
        column = self.histogram.column
        if column.is_category:
            return _level_trait(self.histogram, segment)
        if column.kind == "date" or column.unit == "year":
            period, bins = telling_period(self.histogram, segment)
            excess = self.histogram.shares(segment) - self.histogram.shares_elsewhere(segment)
            is_true = self.histogram.shares(segment) @ bins >= MOSTLY and self._rest(segment) > 0
            median = self.medians[segment]
            strength = float(excess @ bins * is_true)
            return Trait(column, strength, "period", bins, period=period, median=median)
        return self._number_trait(segment)

    @cached_property
    def medians(self) -> Array:
        return np.array([self.histogram.quantiles(at, 0.5)[0] for at in range(self.k)])

    @cached_property
    def ranks(self) -> Array:
        return np.array([self.histogram.mean_rank(at) for at in range(self.k)])

    @cached_property
    def means(self) -> Array:
        return np.array([self.histogram.mean(at) for at in range(self.k)])

    @cached_property
    def _known(self) -> Array:
        return self.histogram.counts[: self.k, :-1].sum(axis=1)

    @cached_property
    def _are_counts(self) -> bool:
        least, *quartiles = self.histogram.overall.quantiles(0, 0, 0.25, 0.5, 0.75, 0.9)
        return least >= 0 and all(value % 1 == 0 for value in quartiles) and quartiles[2] < 1000

    def _rest(self, segment: int) -> float:
        return self.histogram.overall.known(0) - self.histogram.known(segment)

    def _number_trait(self, segment: int) -> Trait:
        """Its strength is the Kolmogorov-Smirnov statistic against the other rows, or Kuiper's."""
        histogram, median = self.histogram, self.medians[segment]
        inside, outside = histogram.shares(segment)[:-1], histogram.shares_elsewhere(segment)[:-1]
        gaps = np.cumsum(inside) / (inside.sum() or 1) - np.cumsum(outside) / (outside.sum() or 1)
        below, above = gaps.max(), -gaps.min()
        known = inside.sum() * min(outside.sum() / FEW_KNOWN, 1)
        places, first, last = np.arange(len(gaps) + 1), gaps.argmin(), gaps.argmax()
        least, lower, usual, upper = self._landmarks

        def trait(way: Way, strength: float, bins: Array, degree: Degree = "plain") -> Trait:
            bins = bins & (places < len(gaps))
            figures = median, self._are_counts
            return Trait(histogram.column, strength * known, way, bins, degree, None, *figures)

        if min(below, above) > max(below, above) / 2 and first < last:
            way: Way = "low" if median < lower else "high" if median > upper else "mid"
            return trait(way, 0.8 * (below + above), (first < places) & (places <= last), "fairly")
        zero = self._zero
        if least == 0 and below > above and (none := inside @ zero[:-1]) >= NEARLY_ALL:
            degree: Degree = "plain" if none >= NONE else "fairly"
            return trait("none", none - outside @ zero[:-1], zero, degree)
        sign = 1 if above > below else -1
        degree = self._degree(segment, sign)
        if sign > 0 and least == usual == 0 and degree != "most" and gaps[0] < -0.9 * above:
            is_true = inside @ ~zero[:-1] >= MOSTLY
            return trait("some", above * is_true, ~zero)
        is_mean_so = sign * (self.means[segment] - histogram.overall.mean(0)) > 0
        if not is_mean_so and degree == "fairly" and lower <= median <= upper:
            start, end = np.cumsum(inside).searchsorted(inside.sum() * np.array(BULK))
            bulk = (start <= places) & (places <= end)
            return trait("mid", (inside - outside) @ bulk[:-1], bulk, degree)
        # A word must not be at odds with the median that is printed beside it.
        is_true = sign * (median - usual) >= 0 and sign * (self.ranks[segment] - 0.5) > 0
        if sign > 0:
            above *= 1 if median > usual else 0.5  # "many rooms (typically 3, against 3)" is weak
            return trait("high", above * is_true * (median > least), places > first, degree)
        # Where most rows have the least value, a segment is low only if hardly any has more.
        is_true &= usual > least or histogram.quantiles(segment, 0.75)[0] <= usual
        return trait("low", below * is_true, places <= last, degree)

    def _degree(self, segment: int, sign: int) -> Degree:
        """The most is so by median, mean and rank, and by more than another sample could undo.
        A plain high or low has under a quarter of the segments clearly beyond it."""
        others = (np.arange(self.k) != segment) & (self._known > 0)
        lead, by_median, by_mean = (
            sign * (figures[segment] - figures[others])
            for figures in (self.ranks, self.medians, self.means)
        )
        errors = np.sqrt((1 / max(self._known[segment], 1) + 1 / self._known[others]) / 12)
        is_ahead = (lead > np.maximum(CLEAR_GAP, 2 * errors)) & (by_median > 0) & (by_mean > 0)
        if others.sum() > 1 and is_ahead.all():
            return "most"
        beyond = np.count_nonzero((lead < -CLEAR_GAP) & (by_median < 0))
        is_far = sign * (self.ranks[segment] - 0.5) >= PLAINLY or not np.any(lead < 0)
        return "plain" if is_far and beyond <= self.k // 4 else "fairly"


def _level_trait(histogram: Histogram, segment: int) -> Trait:
    """It must hold for most of the segment. Withheld levels are not worth saying."""
    column, inside = histogram.column, histogram.shares(segment)
    excess = inside - histogram.shares_elsewhere(segment)
    unsaid = [column.other, *(at for at, own in enumerate(column.levels) if own.is_withheld)]
    excess[unsaid] = 0
    best = np.argsort(-excess, kind="stable")[:2]
    needs_two = inside[best[0]] < MOSTLY and excess[best[1]] > max(excess[best[0]] / 3, 0)
    bins = np.isin(np.arange(len(inside)), best[: 1 + needs_two])
    is_true = inside @ bins > 0.5 and histogram.counts.sum() > histogram.counts[segment].sum()
    degree: Degree = "plain" if inside @ bins >= NEARLY_ALL else "fairly"
    strength = float(excess @ bins * (0.85 if needs_two else 1) * is_true)
    return Trait(column, strength, "levels", bins, degree)
