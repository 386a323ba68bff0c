"""A fitted segmentation: an encoder, a grouping, and named segments."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.model.assigners import Bisection
from sortal.model.assignment import NOISE, Grouping, Placement, joined
from sortal.model.baseline import Baseline
from sortal.table.encoding.encoder import Encoder
from sortal.table.encoding.styles import rated_batteries, straight_lined
from sortal.table.purchases.rollup import RollUp
from sortal.table.values.columns import Column, Values, values_of
from sortal.table.values.legends import Legend
from sortal.table.values.read_options import ParseLocale

STRAIGHT_LINER = "straight_liner"
MIN_KNOWN = 0.1  # of what tells the segments apart; a row with less is atypical


@dataclass(frozen=True)
class Segment:
    id: int
    name: str
    share: float = 0.0  # of the rows that it was fitted on
    sentence: str = ""
    rule: str = "TRUE"
    rule_precision: float = 0.0
    centroid: Array = field(default_factory=lambda: np.zeros(0))  # of its encoded rows
    radius: float = 0.0  # their root mean square distance from that
    parts: "tuple[Segment, ...]" = ()  # those merged into it; without a rule, it has theirs
    stability: float = 0.0
    natural_group: int = 0  # segments with a real gap between them are in different ones
    # The name that sortal gave, and then what that asserts, for a refit to check.
    claims: tuple[str, ...] = ()
    has_own_sentence: bool = False  # from `edit --describe`, so no later edit rewrites it

    def __post_init__(self) -> None:
        if self.centroid.ndim != 1:
            raise ValueError("a segment's centroid is one row")

    def fits(self, truths: Collection[str]) -> bool:
        """A name that somebody chose asserts nothing that can be checked."""
        return self.claims[:1] != (self.name,) or all(own in truths for own in self.claims[1:])

    @classmethod
    def of_parts(cls, parts: "list[Segment]") -> "Segment":
        """Return the segment that these make together, under the first one's number."""
        mean = partial(np.average, axis=0, weights=[part.share + 1e-12 for part in parts])
        centroid = mean([part.centroid for part in parts])
        squares = [part.radius**2 + np.square(part.centroid - centroid).sum() for part in parts]
        return replace(
            parts[0],
            name=" + ".join(part.name for part in parts) * all(part.name for part in parts),
            share=sum(part.share for part in parts),
            sentence=f"Merged from segments {' and '.join(str(part.id) for part in parts)}.",
            has_own_sentence=False,
            rule="",
            rule_precision=0.0,
            centroid=centroid,
            radius=float(mean(squares) ** 0.5),
            parts=tuple(parts),
            stability=float(mean([part.stability for part in parts])),
        )


@dataclass(frozen=True)
class Certainty:
    """Turns a placement into `confidence` and `atypical`."""

    leads: Array
    confidences: Array  # at those leads, with straight lines between
    far: Array  # for each component, the cost beyond which a row is atypical
    # For each column, its share of what tells the segments apart; none in older files.
    importances: Array = field(default_factory=lambda: np.zeros(0))

    def known_shares(self, columns: list[Column], values: Values) -> Array:
        """Return how much of what tells the segments apart each row has, from 0 to 1."""
        known = np.ones(len(values[columns[0].name]))
        for column, importance in zip(columns, self.importances, strict=False):
            if (is_blank := column.is_blank(values[column.name])).any():
                known[is_blank] -= importance
        return np.maximum(known, 0)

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
    locale: ParseLocale
    baseline: Baseline | None = None
    rollup: RollUp | None = None
    segment_column: str = "segment"  # with a prefix, if the table had one of its own
    rules_fallback: int = 0  # the segment for a row that meets no rule; 0 for none
    rules_agreement: float = 0.0
    last_id: int = 0  # the highest number ever used, so that a new segment never takes an old one's
    withheld: tuple[str, ...] = ()  # columns that were kept out, and so are kept out of a refit
    options: tuple[tuple[str, object], ...] = ()  # of `segment`, by name, which a refit repeats
    stability: float | None = None  # None in older files, whose segments lack theirs too
    ignored: tuple[str, ...] = ()  # columns that a refit or an edit must not describe either
    asked: tuple[tuple[str, object], ...] = ()  # the options outside the search, for a refit too
    name_column: str = ""  # like `segment_column`; none in older files
    noun: str = ""  # from --noun
    legends: tuple[tuple[str, Legend], ...] = ()  # of the columns that were used or described
    as_of: str = ""  # the last day of the log, so that a refit can tell who was in each segment
    value: tuple[str, ...] = ()  # the columns that add up to what a row is worth
    size: int = 0  # how many the fit's rows stood for; older files know only their sample's

    job = "segment"

    def __post_init__(self) -> None:
        components, width = self.grouping.assigner.shape
        sizes = self.encoder.width, self.certainty.far.shape, len(self.segments)
        if sizes != (width, (components,), self.grouping.k):
            raise ValueError("the parts of the model do not fit together")
        if self.certainty.importances.shape not in ((0,), (len(self.columns),)):
            raise ValueError("each column needs an importance")
        if not re.fullmatch("(sortal_)*segment", self.segment_column):
            raise ValueError("that is no name for the column of segments")
        if not re.fullmatch("((sortal_)*segment_name)?", self.name_column):
            raise ValueError("that is no name for the column of names")
        if self.baseline and len(self.baseline.sizes) != self.grouping.k + 1:
            raise ValueError("the baseline needs a size for each segment")

    @property
    def columns(self) -> list[Column]:
        return self.encoder.columns

    @property
    def adds(self) -> tuple[str, ...]:
        marks = (STRAIGHT_LINER,) if rated_batteries(self.columns) else ()
        return "segment", "segment_name", "confidence", "atypical", *marks

    def place(self, values: Values) -> Placement:
        cuts = self.grouping.cuts(len(next(iter(values.values()))))
        return joined([self.grouping.place(self.encoder.encode(values, rows)) for rows in cuts])

    def apply(self, block: pl.DataFrame) -> pl.DataFrame:
        """Return the columns to add to a block."""
        return self.added(values_of(self.columns, block))

    def added(self, values: Values) -> pl.DataFrame:
        placed, certainty = self.place(values), self.certainty
        noise = placed.segment == NOISE
        position = pl.Series(placed.segment).set(pl.Series(noise), None)
        confidence = np.interp(placed.lead, certainty.leads, certainty.confidences)
        known = certainty.known_shares(self.columns, values)
        guess = np.minimum(confidence, 1 / len(self.segments))
        confidence = (confidence - (confidence - guess) * (1 - np.sqrt(known))).round(3)
        far = np.where(known < 1, known < MIN_KNOWN, placed.cost > certainty.far[placed.component])
        batteries = rated_batteries(self.columns)
        marks = [straight_lined(batteries, values)] if batteries else []
        columns = (
            pl.Series([segment.id for segment in self.segments]).gather(position),
            pl.Series([segment.name for segment in self.segments]).gather(position),
            pl.Series(confidence).set(pl.Series(noise), None),
            np.any([far, noise, self.encoder.unusual(values), *marks], axis=0),
            *marks,
        )
        return pl.DataFrame(dict(zip(self.adds, columns, strict=True)))

    def with_each(self, **fields: Iterable[Any]) -> "SegmentModel":
        """Return the model with these fields of its segments set, each from a list."""
        segments = list(self.segments)
        for name, values in fields.items():
            segments = [
                replace(segment, **{name: value})
                for segment, value in zip(segments, values, strict=True)
            ]
        return replace(self, segments=tuple(segments))

    def merged(self, ids: set[int]) -> "SegmentModel":
        """Make these segments one, under the lowest of their numbers."""
        by_id = {segment.id: segment for segment in self.segments}
        whole = Segment.of_parts([by_id.pop(id) for id in sorted(ids)])
        joined = {part.natural_group for part in whole.parts}
        segments = tuple(
            replace(segment, natural_group=min(joined))
            if segment.natural_group in joined
            else segment
            for _, segment in sorted((by_id | {whole.id: whole}).items())
        )
        places = {segment.id: at for at, segment in enumerate(segments)}
        numbers = np.array([places.get(segment.id, places[whole.id]) for segment in self.segments])
        if baseline := self.baseline:
            sizes = np.bincount(np.r_[0, numbers + 1], baseline.sizes).astype(int)
            baseline = replace(baseline, sizes=sizes)
        has_lost_gaps = (
            len(joined) > 1 and len({segment.natural_group for segment in segments}) == 1
        )
        return replace(
            self,
            grouping=self.grouping.renumbered(numbers),
            segments=segments,
            verdict="stable" if has_lost_gaps else self.verdict,
            baseline=baseline,
            rules_fallback=whole.id if self.rules_fallback in ids else self.rules_fallback,
        )

    def split(self, at: int, point: Array, normal: Array, id: int) -> "SegmentModel":
        """Give the far side of a hyperplane, within one segment, to a new last one.

        Both halves have yet to be named and described.
        """
        half = replace(self.segments[at], name="", parts=(), has_own_sentence=False)
        grouping = self.grouping
        components = np.flatnonzero(grouping.segment_of == at)
        segment_of = np.append(grouping.segment_of, np.full(len(components), grouping.k))
        far = np.append(self.certainty.far, self.certainty.far[components])
        return replace(
            self,
            grouping=Grouping(Bisection(grouping.assigner, components, point, normal), segment_of),
            certainty=replace(self.certainty, far=far),
            segments=(*self.segments[:at], half, *self.segments[at + 1 :], replace(half, id=id)),
            baseline=None,
            last_id=max(self.last_id, id),
        )

    def in_order(self, order: Array, renumber: bool) -> "SegmentModel":
        """Return the model with its segments in this order; `renumber` numbers them from 1."""
        segments = tuple(
            replace(self.segments[at], id=new) if renumber else self.segments[at]
            for new, at in enumerate(order, 1)
        )
        grouping = self.grouping.renumbered(np.argsort(order))
        return replace(self, grouping=grouping, segments=segments)
