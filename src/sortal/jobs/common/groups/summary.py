"""What a summary says of groups."""

from typing import Generic, NotRequired, TypedDict, TypeVar

from sortal.summaries.columns import ColumnEntry
from sortal.summaries.job import Footer, Header
from sortal.summaries.profiles import (
    AnswerShares,
    Finding,
    Highlight,
    OverallValue,
    ProfileRow,
    ValueFigures,
)
from sortal.summaries.segments import SegmentEntry, TruthAgreement, TypicalRow

Id = TypeVar("Id", int, str)


class GroupBrief(TypedDict):
    """A segment of a saved model."""

    id: int
    name: str
    size: int
    share: float
    share_before: NotRequired[float]
    sentence: str


class GroupEntry(SegmentEntry, Generic[Id]):
    id: Id
    name: str
    stability: float
    typical_member: dict[str, str]
    typical_rows: NotRequired[list[TypicalRow]]  # with --show-ids
    central_rows: NotRequired[list[int]]  # from 1, where no column describes it
    gist: str  # the sentence without its figures
    highlights: list[Highlight]  # what sets it apart
    results: list[Highlight]  # its value and outcomes
    value: NotRequired[ValueFigures]
    value_share: NotRequired[float]
    silhouette: NotRequired[float]  # from `evaluate`
    # From `segment --like`:
    change: NotRequired[list[str]]
    split_from: NotRequired[int]
    placed_before_in: NotRequired[int]
    name_before: NotRequired[str]
    share_before: NotRequired[float]


class GroupFacts(TypedDict, Generic[Id]):
    k: int
    findings: list[Finding]
    natural_groups: list[list[Id]]
    segments: list[GroupEntry[Id]]
    outcomes: list[str]
    value: str | None  # its column, or several with " + " between them
    overall_value: NotRequired[OverallValue]
    profile: list[ProfileRow]
    answers: NotRequired[list[AnswerShares]]  # if any questions have a scale
    n_noise: int
    columns: list[ColumnEntry]
    truth: NotRequired[TruthAgreement]


class GroupsSummary(Header, Footer, GroupFacts[Id]):
    method: str
    verdict: str  # natural, stable or arbitrary
    verdict_words: str
    advice: str
    stability: float
    evidence: list[str]
