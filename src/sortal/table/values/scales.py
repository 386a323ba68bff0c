"""A scale of answers: its points in order, each with a score, and the score of any cell."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.table.values.cells import PLAIN_NUMBER
from sortal.table.values.few_values import few_values
from sortal.table.values.scale_words import BANDS, GIVEN, RATES, plain

MIN_BOXED = 4  # on a scale with fewer points, the top box is a single one


@dataclass(frozen=True)
class Point:
    score: float
    label: str  # none for a bare number
    spellings: tuple[str, ...]  # as they stand in the table

    @property
    def labelled(self) -> "Point":
        """The point with its label as one more spelling."""
        return Point(self.score, self.label, (*self.spellings, self.label))

    @property
    def name(self) -> str:
        return f"“{self.label}”" if self.label else f"{self.score:g}"


@dataclass(frozen=True)
class Scale:
    """A cell may hold a point's spelling, its label or its score. Anything else is a blank."""

    family: str
    points: tuple[Point, ...]  # by score
    is_reversed: bool = False  # the lowest score says the most, as with 1 for "Strongly agree"

    def __post_init__(self) -> None:
        if len(self.points) < 2 or (np.diff(self.scores) <= 0).any():
            raise ValueError("a scale needs points with rising scores")

    @property
    def scores(self) -> Array:
        return np.array([point.score for point in self.points], float)

    @property
    def low(self) -> float:
        return self.points[0].score

    @property
    def high(self) -> float:
        return self.points[-1].score

    @property
    def is_rating(self) -> bool:
        """Say whether its points are degrees of one thing, so that a mean score makes sense."""
        return self.family not in (BANDS, GIVEN, RATES)

    @property
    def rising(self) -> list[int]:
        """The points' positions, from the one that says the least."""
        return list(range(len(self.points)))[:: -1 if self.is_reversed else 1]

    @property
    def top_box(self) -> list[int]:
        return self.rising[-2 if len(self.points) >= MIN_BOXED else -1 :]

    def nearest(self, score: float) -> int:
        return int(np.abs(self.scores - score).argmin())

    @cached_property
    def _by_text(self) -> dict[str, float]:
        labels = {plain(point.label): point.score for point in self.points if point.label}
        return labels | {plain(text): own.score for own in self.points for text in own.spellings}

    def score_of(self, text: str) -> float | None:
        if (score := self._by_text.get(key := plain(text))) is not None:
            return score
        is_score = re.fullmatch(PLAIN_NUMBER, key) and self.low <= float(key) <= self.high
        return float(key) if is_score else None

    def within(self, numbers: Array) -> Array:
        return np.where((self.low <= numbers) & (numbers <= self.high), numbers, np.nan)

    def scores_of(self, text: pl.Series) -> Array:
        if few := few_values(text):
            return few.per_cell(np.array([*map(self.score_of, few.texts), None], float))
        distinct = text.drop_nulls().unique().cast(pl.String)
        scores = np.array([*map(self.score_of, distinct), None], float)
        places = text.cast(pl.String).cast(pl.Enum(distinct)).to_physical().cast(pl.Int64)
        return scores[places.fill_null(len(distinct)).to_numpy()]
