"""Judge each boundary between segments: a natural gap, or only a cut?"""

from dataclasses import dataclass

import numpy as np

from sortal.compute.neighbors.mst import prim
from sortal.compute.runtime.arrays import Array
from sortal.discover.validation.density_dip import MAX_WINDING_COLUMNS, NONE, Dip, dip_between
from sortal.features.mixture_input import MixtureInput
from sortal.metrics.spreads import group_means
from sortal.table.values.columns import Values

NEIGHBOURS = 7  # segments that each is set against
STRAYS = 0.1  # of an even share
MOSTLY_DISCRETE = 0.5  # of a segment's rows
MIN_SIDE = 0.015  # of the rows, outside the largest natural group; fewer are only outliers
# A value is a spike if so many rows have it and none has the next. A column is a list, of prices
# say, if it has several spikes, which hold this share of the rows.
SPIKE_ROWS, LIST_SPIKES, LIST_SHARE = 5, 3, 0.15
NO_GAP = (
    "No real gap parts the segments: rows do not thin out between them, beyond what chance, "
    "shared zeros, rounding or a list of prices would explain."
)


@dataclass(frozen=True)
class Boundaries:
    """The numbers in which gaps are looked for. Categories are apart by nature."""

    numbers: Array
    is_discrete: Array  # for each cell: a point mass, or a value from a list
    is_filled: Array | None = None  # for each row: a blank of it was given another row's value

    @classmethod
    def of(cls, mixed: MixtureInput | None, values: Values) -> "Boundaries":
        if not mixed:
            return cls(*np.empty((2, 0, 0)))
        is_discrete = mixed.on_point_mass.copy()
        is_filled = np.zeros(len(is_discrete), bool)
        for at, name in enumerate(mixed.measures):
            is_discrete[:, at] |= _is_listed(own := values[name][: len(is_discrete)])
            is_filled |= np.isnan(own)
        return cls(mixed.rows.numbers, is_discrete, is_filled)

    def judge(self, labels: Array, k: int) -> tuple[Array | None, str]:
        """Return each segment's natural group, or None if all are in one, and the evidence."""
        if len(self.numbers) and not self.numbers.shape[1]:
            return (
                None,
                "Categories alone cannot show a gap, since their values are apart by nature.",
            )
        if not len(labels := labels[: len(self.numbers)]) or k < 2:
            return None, NO_GAP
        groups, dip = self._natural_groups(labels, k)
        sizes = np.bincount(groups[labels[labels >= 0]])
        if sizes.sum() - sizes.max() < MIN_SIDE * len(labels):
            return None, NO_GAP
        return groups, (
            "Rows thin out between the groups. At the faintest gap their density falls to "
            f"{dip.ratio:.0%} of the peak beside it, {dip.z:.0f} standard errors more than chance."
        )

    def _natural_groups(self, labels: Array, k: int) -> tuple[Array, Dip]:
        """Join the neighbours that no dip parts. Return their groups, and the faintest dip left."""
        members = [np.flatnonzero(labels == segment) for segment in range(k)]
        placed = np.concatenate(members)
        groups, dips = np.arange(k), {}
        # A few strays show no gap from anyone, so they join one neighbour and bridge no others.
        least, met = STRAYS * len(placed) / k, set[int]()
        strays = {segment for segment, rows in enumerate(members) if len(rows) < least}
        for one, other in _neighbouring(group_means(self.numbers[placed], labels[placed], k)):
            if groups[one] != groups[other] and not met & {one, other}:
                met |= strays & {one, other}
                dips[one, other] = dip = self._dip(members[one], members[other])
                if not dip.is_real:
                    groups[groups == groups[other]] = groups[one]
        left = (dip for (one, other), dip in dips.items() if groups[one] != groups[other])
        return np.unique(groups, return_inverse=True)[1], min(left, default=NONE)

    def _dip(self, first: Array, second: Array) -> Dip:
        """Look only in the columns where both segments take values freely."""
        if not len(first) or not len(second):
            return NONE
        shares = np.maximum(*(self.is_discrete[rows].mean(axis=0) for rows in (first, second)))
        free = shares < MOSTLY_DISCRETE
        if self.is_filled is not None and free.sum() <= MAX_WINDING_COLUMNS:
            # Filled rows stray across a border, which would then seem to wind.
            first, second = (rows[~self.is_filled[rows]] for rows in (first, second))
        return dip_between(self.numbers[first][:, free], self.numbers[second][:, free])


def _is_listed(values: Array) -> Array:
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    steps = np.diff(distinct, prepend=-np.inf, append=np.inf)
    is_spike = (counts >= SPIKE_ROWS) & (np.minimum(steps[:-1], steps[1:]) > 1.5 * steps.min())
    spikes = np.sort(counts[is_spike])[:-1]  # the commonest may be no more than shared zeros
    is_list = len(spikes) >= LIST_SPIKES and spikes.sum() > LIST_SHARE * counts.sum()
    return np.isin(values, distinct[is_spike]) | is_list


def _neighbouring(means: Array) -> list[tuple[int, int]]:
    """Pair each with its few nearest, the closest first. A spanning tree links knots of them."""
    distances = np.square(means[:, None] - means).sum(axis=2)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, : NEIGHBOURS + 1].tolist()
    ends = prim(len(means), lambda row, others: distances[row, others])[:2]
    pairs = [(one, other) for one, others in enumerate(nearest) for other in others]
    pairs += zip(ends[0].tolist(), ends[1].tolist(), strict=True)
    distinct = {(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]}
    return sorted(distinct, key=lambda pair: (distances[pair], pair))
