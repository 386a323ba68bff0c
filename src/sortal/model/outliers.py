"""A fitted judge of how unusual a row is."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from sortal.anomaly.centre_distance import CentreDistance
from sortal.anomaly.isolation_forest import IsolationForest
from sortal.anomaly.knn_distance import KNNDistance
from sortal.compute.runtime.arrays import Array
from sortal.compute.runtime.parallel import cut_every, map_blocks
from sortal.model.assigners import Mixture
from sortal.model.baseline import Baseline
from sortal.model.cell_checks import CellChecks
from sortal.model.customer_baseline import CustomerBaseline
from sortal.table.encoding.encoder import Curve, Encoder
from sortal.table.values.columns import Column, Values
from sortal.table.values.read_options import ParseLocale

CACHED_CELLS = 1 << 19
EXTREME = 2.0  # standard deviations
MIN_RESIDUAL_RATIO = 0.3  # the share of its score that a row so extreme keeps
UNSEEN = 12.0  # the cost of a level that the model never met: that of one row in 400
BAR = 3.0  # the default method's score for a row at its limit of Mahalanobis distance
ADDS = ("outlier_score", "is_outlier", "outlier_reason", "outlier_level")


@dataclass(frozen=True)
class DensityScorer:
    """Scores a row by how improbable a mixture finds it."""

    mixture: Mixture

    holds_rows = False

    def scores(self, matrix: Array) -> Array:
        costs = self.mixture.costs(matrix)
        least = costs.min(axis=1)
        return least / 2 - np.log(np.exp((least[:, None] - costs) / 2).sum(axis=1))


Scorer = IsolationForest | KNNDistance | CentreDistance | DensityScorer


@dataclass(frozen=True)
class Detector:
    """Its score is 0 for the middling row, and 1 for the row that nine in ten are less odd than."""

    scorer: Scorer
    middle: float
    step: float

    def scores(self, matrix: Array) -> Array:
        return (self.scorer.scores(matrix) - self.middle) / self.step


@dataclass(frozen=True)
class InlierModel:
    """What rows are like on a Gaussianised scale, to say what is odd about one."""

    encoder: Encoder
    mixture: Mixture
    precision: Array  # of all the numbers together

    @cached_property
    def _gaussians(self) -> Mixture:
        """Every category costs what an unseen level does, and a seen level takes that back."""
        mixture, level_costs = self.mixture, self.mixture.level_costs.copy()
        constants = mixture.constants - mixture.constants.min()
        for column, own in zip(self.encoder.columns, self.encoder.spans.values(), strict=True):
            if column.is_category:
                constants += (unseen := UNSEEN + level_costs[:, own].max())
                level_costs[:, own] -= unseen
        return replace(mixture, dof=0.0, level_costs=level_costs, constants=constants)

    def mahalanobis(self, matrix: Array) -> Array:
        """Return a row's Mahalanobis distance to its nearest component, rare levels included."""
        return np.sqrt(np.maximum(self._gaussians.costs(matrix).min(axis=1), 0))

    def distances(self, values: Values) -> Array:
        """Like `mahalanobis`, for any number of rows, whose blanks it fills."""
        return _in_runs(lambda part: self.mahalanobis(self.encoded(part)[0]), values, self.encoder)

    def residual_ratio(self, matrix: Array) -> Array:
        """Return 1 if a row's extreme is its own, and less as the other columns foretell it."""
        numbers = np.nan_to_num(matrix.take(self.mixture.numbers, axis=1)).astype(np.float64)
        if numbers.shape[1] < 2:
            return np.ones(len(matrix))
        unforeseen = np.abs(numbers @ self.precision) / np.sqrt(self.precision.diagonal())
        largest = np.abs(numbers).max(axis=1)
        own = np.clip(unforeseen.max(axis=1) / np.maximum(largest, EXTREME), MIN_RESIDUAL_RATIO, 1)
        return np.where(largest > EXTREME, own, 1)

    def filled(self, values: Values, rng: np.random.Generator | None = None) -> Values:
        return self.encoded(values, rng)[1]

    def encoded(
        self, values: Values, rng: np.random.Generator | None = None
    ) -> tuple[Array, Values]:
        """Return the matrix and the values, with each blank number at the value that the rest of
        its row makes likeliest.

        Any fixed value would contradict the columns that it is tied to, and the row would look odd.
        With `rng` the value is drawn, so that the row is no more ordinary than others either.
        """
        matrix = self.encoder.encode(values)
        if not len(rows := np.flatnonzero(np.isnan(matrix).any(axis=1))):
            return matrix, values
        at, axes, heights = _imputed(self.mixture, matrix[rows], rng)
        matrix, values = matrix.copy(), dict(values)
        matrix[rows[at], self.mixture.numbers[axes]] = heights
        curves = [encoding for encoding in self.encoder.encodings if isinstance(encoding, Curve)]
        order = np.argsort(axes, kind="stable")
        for blanks in np.split(order, np.flatnonzero(np.diff(axes[order])) + 1):
            curve = curves[axes[blanks[0]]]
            values[curve.column.name] = own = values[curve.column.name].copy()
            own[rows[at[blanks]]] = curve.decode(heights[blanks])
        return matrix, values


def _in_runs(score: Callable[[Values], Array], values: Values, encoder: Encoder) -> Array:
    """Score a few rows at a time, so that they stay in the cache."""
    count = len(values[encoder.columns[0].name])

    def run(rows: slice) -> Array:
        return score({name: cells[rows] for name, cells in values.items()})

    return np.concatenate(
        map_blocks(run, cut_every(count, CACHED_CELLS // (encoder.width + 16) + 1))
    )


def _imputed(
    mixture: Mixture, matrix: Array, rng: np.random.Generator | None
) -> tuple[Array, Array, Array]:
    """Return each blank's row and number, and a value at or about its conditional mean."""
    nearest = mixture.costs(matrix).argmin(axis=1)
    residuals = matrix.take(mixture.numbers, axis=1) - mixture.means[nearest]
    residuals[blank := np.isnan(residuals)] = 0
    at, axes = np.nonzero(blank)
    counts, heights = np.bincount(at), mixture.means[nearest[at], axes]
    firsts = np.cumsum(counts) - counts
    for component, precision in enumerate(mixture.precisions):
        for count in np.unique(counts[nearest == component]):  # as many blanks, one batch
            rows = np.flatnonzero((nearest == component) & (counts == count))
            own = axes[blanks := firsts[rows, None] + np.arange(count)]
            pulls = np.einsum("rbc,rc->rb", precision[own], residuals[rows])
            among_blanks = precision[own[:, :, None], own[:, None, :]]
            if rng:
                noise = rng.normal(size=pulls.shape)
                pulls += np.einsum("rbc,rc->rb", np.linalg.cholesky(among_blanks), noise)
            heights[blanks] -= np.linalg.solve(among_blanks, pulls[..., None])[..., 0]
    return at, axes, heights


@dataclass(frozen=True)
class OutlierModel:
    """With `customer_baseline`, there are no detectors: a row is judged by its history."""

    encoder: Encoder
    detectors: tuple[Detector, ...]
    inliers: InlierModel | None
    customer_baseline: CustomerBaseline | None
    threshold: float
    explain_above: float
    method: str
    locale: ParseLocale
    baseline: Baseline | None = None
    # The Mahalanobis distances that score 0 and BAR, where that distance decides the outliers.
    distance_limits: tuple[float, ...] = ()
    fills_blanks: bool = False  # if not, a blank number counts as a middling one
    words: tuple[str, ...] = ()  # of the texts, the commonest first, without the rare ones
    usual_words: tuple[int, int] = (0, 0)  # the fewest and the most in an ordinary text
    checks: CellChecks = field(default_factory=CellChecks)
    unusual_above: float | None = None  # a model without it adds no `outlier_level`

    job = "outliers"
    rollup = None

    @property
    def adds(self) -> tuple[str, ...]:
        return ADDS[:-1] if self.unusual_above is None else ADDS

    @property
    def columns(self) -> list[Column]:
        return self.encoder.columns

    @property
    def holds_rows(self) -> bool:
        return any(detector.scorer.holds_rows for detector in self.detectors)

    def scores(self, values: Values) -> Array:
        return _in_runs(self._scores, values, self.encoder).round(6)

    def filled(self, values: Values) -> Values:
        return self.inliers.filled(values) if self.inliers and self.fills_blanks else values

    def _scores(self, values: Values) -> Array:
        if self.inliers and self.fills_blanks:
            gaussianised, values = self.inliers.encoded(values)
        elif self.inliers:
            gaussianised = self.inliers.encoder.encode(values)
        matrix = self.encoder.encode(values)
        scores = np.max([detector.scores(matrix) for detector in self.detectors], axis=0)
        if not (self.inliers and self.distance_limits):
            return scores
        # The detectors rank well, but cannot tell a long tail from an outlier. So they stop short
        # of the bar, and only the Mahalanobis distance, with Gaussianised tails, takes a row over.
        high = np.flatnonzero(scores > 1)
        excess = (scores[high] - 1) * self.inliers.residual_ratio(gaussianised[high])
        scores[high] = 1 + (BAR - 1) * excess / (excess + 2 * BAR)
        usual, limit = self.distance_limits
        return np.maximum(
            scores, BAR * (self.inliers.mahalanobis(gaussianised) - usual) / (limit - usual)
        )

    def added(
        self, scores: Array, flagged: Array, explained: Array, reasons: list[str]
    ) -> pl.DataFrame:
        why = pl.repeat(None, len(scores), dtype=pl.String, eager=True)
        columns = [scores, flagged, why.scatter(explained, pl.Series(reasons, dtype=pl.String))]
        if self.unusual_above is not None:
            levels = np.where(flagged, 2, scores > self.unusual_above)
            columns.append(pl.Series([None, "unusual", "outlier"]).gather(levels))
        return pl.DataFrame(dict(zip(self.adds, columns, strict=True)))
