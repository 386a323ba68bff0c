"""A fitted segmentation: an encoder, a grouping, and named segments."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from sortal.compute.arrays import Array
from sortal.model.baseline import Baseline
from sortal.model.placing import NOISE, Grouping, Placement, joined
from sortal.table.columns import Column, Values, values_of
from sortal.table.encoder import Encoder
from sortal.table.reading import Habits
from sortal.table.rollup import RollUp


@dataclass(frozen=True)
class Segment:
    id: int
    name: str
    share: float = 0.0  # of the rows that it was fitted on
    sentence: str = ""
    rule: str = "TRUE"
    rule_precision: float = 0.0
    middle: Array = field(default_factory=lambda: np.zeros(0))  # of its encoded rows
    radius: float = 0.0  # their root mean square distance from that

    def __post_init__(self) -> None:
        if self.middle.ndim != 1:
            raise ValueError("a segment's middle is one row")

    parts: "tuple[Segment, ...]" = ()  # those merged into it; without a rule, it has theirs


@dataclass(frozen=True)
class Certainty:
    """Turns a placement into `confidence` and `atypical`."""

    leads: Array
    confidences: Array  # at those leads, with straight lines between
    far: Array  # for each component, the cost beyond which a row is atypical

    def __post_init__(self) -> None:
        if not self.leads.size or self.leads.shape != self.confidences.shape:
            raise ValueError("each lead needs a confidence")


@dataclass(frozen=True)
class SegmentModel:
    encoder: Encoder
    grouping: Grouping
    certainty: Certainty
    segments: tuple[Segment, ...]  # in the grouping's order
    method: str
    verdict: str
    habits: Habits
    baseline: Baseline | None = None
    rollup: RollUp | None = None
    segment_column: str = "segment"  # with a prefix, if the table had one of its own
    rules_fallback: int = 0  # the segment for a row that meets no rule; 0 for none
    rules_agreement: float = 0.0
    last_id: int = 0  # the highest number ever used, so that a new segment never takes an old one's
    withheld: tuple[str, ...] = ()  # columns that were kept out, and so are kept out of a refit

    adds = ("segment", "segment_name", "confidence", "atypical")

    def __post_init__(self) -> None:
        components, width = self.grouping.assigner.shape
        sizes = self.encoder.width, self.certainty.far.shape, len(self.segments)
        if sizes != (width, (components,), self.grouping.k):
            raise ValueError("the parts of the model do not fit together")
        if not re.fullmatch("(sortal_)*segment", self.segment_column):
            raise ValueError("that is no name for the column of segments")
        if self.baseline and len(self.baseline.sizes) != self.grouping.k + 1:
            raise ValueError("the baseline needs a size for each segment")

    @property
    def columns(self) -> list[Column]:
        return self.encoder.columns

    def place(self, values: Values) -> Placement:
        cuts = self.grouping.cuts(len(next(iter(values.values()))))
        return joined([self.grouping.place(self.encoder.encode(values, rows)) for rows in cuts])

    def apply(self, block: pl.DataFrame) -> pl.DataFrame:
        """Return the columns to add to a block."""
        values = values_of(self.columns, block)
        placed, certainty = self.place(values), self.certainty
        noise = placed.segment == NOISE
        position = pl.Series(placed.segment).set(pl.Series(noise), None)
        confidence = np.interp(placed.lead, certainty.leads, certainty.confidences).round(3)
        far = placed.cost > certainty.far[placed.component]
        columns = (
            pl.Series([segment.id for segment in self.segments]).gather(position),
            pl.Series([segment.name for segment in self.segments]).gather(position),
            pl.Series(confidence).set(pl.Series(noise), None),
            far | noise | self.encoder.unusual(values),
        )
        return pl.DataFrame(dict(zip(self.adds, columns, strict=True)))

    def in_order(self, order: Array, renumber: bool) -> "SegmentModel":
        """Return the model with its segments in this order; `renumber` numbers them from 1."""
        segments = tuple(
            replace(self.segments[at], id=new) if renumber else self.segments[at]
            for new, at in enumerate(order, 1)
        )
        return replace(
            self, grouping=self.grouping.renumbered(np.argsort(order)), segments=segments
        )
