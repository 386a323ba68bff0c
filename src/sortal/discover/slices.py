"""Where the rows show no groups of their own, cut them into slices that are of use."""

import itertools
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sortal.cluster.small_kmeans import SmallFit, SmallRows, from_centres, from_scratch
from sortal.compute.runtime.arrays import Array, as_points
from sortal.compute.runtime.parallel import map_blocks
from sortal.discover.assigners import centres_of
from sortal.discover.base import kmeans_fit
from sortal.discover.base.choose_k import Trial
from sortal.discover.base.types import Candidate, Settings
from sortal.discover.validation.stability import Half
from sortal.discover.validation.verdicts import Validator
from sortal.discover.views import SampleView
from sortal.metrics.agreement import adjusted_rand, contingency_table

MIN_K, ENOUGH_K, MAX_K = 3, 5, 8  # beyond the second, explaining more earns nothing
MIN_SHARE, MAX_SHARE = 0.02, 0.8
ROWS_PER_SLICE = 8
AXES = 20  # the rest is noise, which unsettles the cuts
STARTS, START_ROWS, TRIAL_ROWS = 8, 1_200, 1_500
ANSWER_STARTS = 32  # so that the luck of the starts does not decide what is shown
CHARGE = 0.04  # what each slice beyond ENOUGH_K must add in stability
# The refits that a k has had after each stage, and how far behind a single one may leave it.
RACE, REACH = (4, 8, 16, 32), 0.25
CHOOSING_TURNS = 1_000
UNSEEDED = Settings()  # the seed draws the sample and the verdict's halves, not the answer


@dataclass(frozen=True)
class Slices:
    """K-means on the rank view, at each k from 1."""

    view: SampleView
    points: Array
    settings: Settings
    centres: dict[int, Array]
    labels: dict[int, Array]
    trials: dict[int, Trial]

    @classmethod
    def of(cls, view: SampleView, settings: Settings, is_the_answer: bool) -> "Slices":
        starts = ANSWER_STARTS if is_the_answer else STARTS
        points = as_points(view.points[:, :AXES], np.float32)
        most = min(settings.max_k or MAX_K, MAX_K, max(len(points) // ROWS_PER_SLICE, 2))
        ks = sorted({*range(1, kmeans_fit.count_distinct(points, most) + 1), settings.k or 1})

        def cut(k: int) -> tuple[Array, Array, Trial]:
            fit = _fit(points, k, starts, UNSEEDED.generator(2, k))
            used, labels = np.unique(fit.labels, return_inverse=True)
            return (
                fit.centres[used],
                labels,
                replace(kmeans_fit.trial_of(points, labels, TRIAL_ROWS), k=k),
            )

        parts = zip(*map_blocks(cut, ks, "Trying each k"), strict=True)
        return cls(
            view,
            points,
            settings,
            *(dict(zip(ks, part, strict=True)) for part in parts),
        )

    def with_stabilities(self) -> "Slices":
        """Race the values of k: only those that may yet be the best are refitted again."""
        agreements: dict[int, list[float]] = {k: [] for k in list(self.trials)[1:]}
        slices, running = self, [] if self.settings.k else list(agreements)
        for count in RACE:
            turns = [(k, turn) for k in running for turn in range(len(agreements[k]), count)]
            found = map_blocks(lambda turn: self._agreement(*turn), turns, "Refitting on halves")
            for (k, _), agreement in zip(turns, found, strict=True):
                agreements[k].append(agreement)
            measured = {
                k: replace(self.trials[k], stability=max(float(np.mean(agreements[k])), 0.0))
                for k in running
            }
            slices = replace(slices, trials=slices.trials | measured)
            running = slices._contenders(REACH / count**0.5)
        return slices

    def _agreement(self, k: int, turn: int) -> float:
        """The halves are not those of the verdict, which would be drawn from the luckiest."""
        half = Half.of(len(self.points), CHOOSING_TURNS + turn, UNSEEDED)
        return adjusted_rand(contingency_table(self.labels[k][half.rows], self._refit(k, half)))

    def _contenders(self, reach: float) -> list[int]:
        first, *others = self.ranked()
        *usable, worth = self._merit(first) if others else (0.0,)
        near = [k for k in others if self._merit(k) > (*usable, worth - reach)]
        return [first, *near] if near else []

    def ranked(self) -> list[int]:
        """Order the values of k: usable ones first, by stability and by how much they explain."""
        if self.settings.k or len(self.trials) == 1:
            return [self.settings.k or 1]
        return sorted(list(self.trials)[1:], key=self._merit, reverse=True)

    def _merit(self, k: int) -> tuple[float, ...]:
        total, enough = self.trials[1].spread, self.trials[min(ENOUGH_K, max(self.trials))].spread
        trial, shares = self.trials[k], np.bincount(self.labels[k]) / len(self.points)
        explained = min((total - trial.spread) / (total - enough or 1), 1)
        worth = (trial.stability or 0) + explained - CHARGE * max(k - ENOUGH_K, 0)
        is_usable = k >= MIN_K and shares.max() <= MAX_SHARE
        return self.settings.allow(shares), shares.min() >= MIN_SHARE, is_usable, worth

    def candidate(self, k: int, validator: Validator) -> Candidate:
        centres = np.pad(
            self.centres[k], ((0, 0), (0, self.view.points.shape[1] - self.points.shape[1]))
        )
        judgement = validator.judge(self.labels[k], len(centres), partial(self._refit, k))
        how = f"The {k} segments are k-means slices, mostly by the rows' ranks in each column."
        return Candidate("kmeans", *centres_of(self.view, centres), judgement, [how])

    def _refit(self, k: int, half: Half) -> Array:
        return _fit(self.points[half.rows], k, STARTS, UNSEEDED.generator(1, k, half.turn)).labels

    def splits(self) -> list[list[list[int]]]:
        """Return, for each k and the next, how many rows pass from each slice to each."""
        labellings = [self.labels[k] for k in self.trials if k <= MAX_K]
        return [contingency_table(*pair).tolist() for pair in itertools.pairwise(labellings)]


def _fit(points: Array, k: int, count: int, rng: np.random.Generator) -> SmallFit:
    """Start several times on some of the rows, and finish those that suit all of them best."""
    rows, some = SmallRows.of(points), SmallRows.of(points[: max(START_ROWS, 10 * k)])
    starts = (from_scratch(some, k, rng).centres for _ in range(count))
    tried = sorted((from_centres(rows, start, 1) for start in starts), key=_spread)
    return min((from_centres(rows, fit.centres) for fit in tried[: count // STARTS]), key=_spread)


def _spread(fit: SmallFit) -> float:
    return fit.spread
