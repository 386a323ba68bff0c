"""The options of `pick`."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from sortal.jobs.common.options import ColumnOrCells, Data, Labels, Option, SharedOptions, TextModel


@dataclass(frozen=True)
class PickOptions(SharedOptions):
    example = "sortal pick customers.csv -n 40 --audit 100 --format xlsx"

    data: Data
    n: Annotated[int, Option("N", "How many rows to pick.", ("-n", "--n"))]
    _: KW_ONLY
    target: Annotated[
        ColumnOrCells | None,
        Option("COL", "The labels so far; later rounds turn to where they leave doubt."),
    ] = None
    labels: Labels = None
    groups: Annotated[
        ColumnOrCells | None, Option("COL", "Pick evenly from each of these groups.")
    ] = None
    by: Annotated[
        str | None, Option("COL", "Make half the picks the rows that are highest in this.")
    ] = None
    audit: Annotated[int, Option("N", "Add N random rows, to test a model on.")] = 0
    text_model: TextModel = None
