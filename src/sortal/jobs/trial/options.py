"""The options of `trial`."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Annotated

from sortal.jobs.common.options import (
    SHARED_HEADINGS,
    ColumnOrCells,
    Data,
    Option,
    SharedOptions,
    Source,
)
from sortal.table.values.names import Names

if TYPE_CHECKING:
    from sortal.jobs.common.result import ModelSource


@dataclass(frozen=True)
class TrialOptions(SharedOptions):
    example = "sortal trial results.csv --groups segment --arm offer --outcome bought"
    hidden = ("use", "ignore", "show_ids")
    headings = {"Planning a wave": ("plan", "arms", "lift", "baseline", "next")} | SHARED_HEADINGS

    data: Data
    groups: Annotated[
        ColumnOrCells | None, Option("COL", "The column that holds the segments.")
    ] = None
    arm: Annotated[str | None, Option("COL", "What each row got.")] = None
    outcome: Annotated[str | None, Option("COL", "What came of it: yes or no, or an amount.")] = (
        None
    )
    _: KW_ONLY
    control: Annotated[
        str | int | None, Option("ARM", "The holdout: give each other arm's lift over it.")
    ] = None
    model: Annotated[
        "ModelSource | None",
        Option("MODEL", "Check that these segments were formed without arm or outcome."),
    ] = None
    minimise: Annotated[bool, Option(None, "Less of the outcome is better, as with churn.")] = False
    plan: Annotated[bool | Names, Option(None, "Assign --arms at random within the segments.")] = (
        False
    )
    arms: Annotated[Names, Option("NAMES", "With --plan: the arms, with commas between.")] = None
    lift: Annotated[
        float | None, Option("SIZE", "With --plan: the difference to detect, such as 0.02.")
    ] = None
    baseline: Annotated[
        float | None, Option("RATE", "With --plan: the usual rate, such as 0.1.")
    ] = None
    next: Annotated[
        Source, Option("DATA", "Assign arms to these rows, favouring those that have done well.")
    ] = None
