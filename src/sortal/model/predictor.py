"""A fitted predictor of a category or a number."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from sortal.compute.distance.nearest_centre import nearest_centre
from sortal.compute.runtime.arrays import Array
from sortal.compute.runtime.parallel import cut_every
from sortal.model.baseline import Baseline
from sortal.supervised.plain import ArrayPredictor, softmax, temperature_scaled
from sortal.table.encoding.encoder import Encoder
from sortal.table.values.columns import Column, Values
from sortal.table.values.names import distinct
from sortal.table.values.read_options import ParseLocale

CACHED_CELLS = 1 << 21
UNREACHED = 0.1  # of its lead over an even split, that a class keeps where no label reaches


@dataclass(frozen=True)
class LabelCoverage:
    """Which parts of the table the labels reach, as centres in an encoder's space."""

    encoder: Encoder
    centres: Array
    reached: Array

    def misses(self, values: Values) -> Array:
        return ~self.reached[nearest_centre(self.encoder.encode(values), self.centres)]


@dataclass(frozen=True)
class Classes:
    """With a `threshold`, the `rare` class is predicted from that chance on."""

    labels: tuple[str, ...]
    dtype: str  # "text", "whole", "real" or "boolean": how the target was written
    inverse_temperature: float
    rare: int
    threshold: float | None = None
    coverage: LabelCoverage | None = None

    def chances(self, scores: Array, values: Values) -> Array:
        chances = softmax(temperature_scaled(scores, self.inverse_temperature))
        if self.coverage:
            far = self.coverage.misses(values)
            chances[far] = UNREACHED * chances[far] + (1 - UNREACHED) / len(self.labels)
        return chances

    def decide(self, chances: Array) -> Array:
        if self.threshold is None:
            return chances.argmax(axis=1)
        return np.where(chances[:, self.rare] >= self.threshold, self.rare, 1 - self.rare)

    def cells(self, codes: Array) -> pl.Series:
        labels = pl.Series(self.labels)
        if self.dtype == "boolean":
            return (labels == "true").gather(codes)
        dtype = {"whole": pl.Int64, "real": pl.Float64}.get(self.dtype, pl.String)
        return labels.cast(dtype).gather(codes)


@dataclass(frozen=True)
class Interval:
    """The errors below and above an estimate, with straight lines between these estimates."""

    estimates: Array
    below: Array
    above: Array
    least: float | None = None  # 0, for an amount that is never negative

    def around(self, estimates: Array) -> list[Array]:
        """Return the estimates, and the low and high ends of their ranges."""
        errors = (np.interp(estimates, self.estimates, side) for side in (self.below, self.above))
        found = [estimates, *(estimates + error for error in errors)]
        return found if self.least is None else [np.maximum(end, self.least) for end in found]


@dataclass(frozen=True)
class PredictorModel:
    target: str
    kind: str
    encoder: Encoder
    plain: ArrayPredictor
    answer: Classes | Interval
    locale: ParseLocale
    baseline: Baseline | None = None
    more_encoders: tuple[Encoder, ...] = ()  # of the same columns, for an average's other members

    job = "learn"
    rollup = None

    @property
    def adds(self) -> tuple[str, ...]:
        if isinstance(self.answer, Interval):
            return "predicted", "low", "high", "label_doubt"
        chances = distinct([f"probability_{label}" for label in self.answer.labels])
        return "predicted", "confidence", "label_doubt", *chances

    @property
    def columns(self) -> list[Column]:
        return self.encoder.columns

    def scores(self, values: Values) -> Array:
        encoders = self.encoder, *self.more_encoders
        width = sum(encoder.width for encoder in encoders)
        cuts = cut_every(len(values[self.columns[0].name]), CACHED_CELLS // width + 1)
        matrices = (side_by_side(encoders, values, rows) for rows in cuts)
        return np.concatenate([self.plain.scores(matrix) for matrix in matrices])

    def added(self, values: Values, doubt: Array | None = None) -> pl.DataFrame:
        """New rows have no label to doubt, and so `label_doubt` is blank unless it is given."""
        scores, answer = self.scores(values), self.answer
        doubt = np.full(len(scores), np.nan) if doubt is None else doubt.round(4)
        doubts = pl.Series(doubt, nan_to_null=True)
        columns: list[pl.Series | Array]
        if isinstance(answer, Interval):
            numbers = (pl.Series(ends).round_sig_figs(9) for ends in answer.around(scores[:, 0]))
            columns = [*numbers, doubts]
        else:
            chances = answer.chances(scores, values)
            codes, chances = answer.decide(chances), chances.round(6)
            confidence = chances[np.arange(len(codes)), codes]
            columns = [answer.cells(codes), confidence, doubts, *chances.T]
        return pl.DataFrame(dict(zip(self.adds, columns, strict=True)))


def side_by_side(encoders: tuple[Encoder, ...], values: Values, rows: slice) -> Array:
    matrices = [encoder.encode(values, rows) for encoder in encoders]
    return np.hstack(matrices) if len(matrices) > 1 else matrices[0]
