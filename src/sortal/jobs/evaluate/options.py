"""The options of `evaluate`."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from sortal.jobs.common.options import (
    ColumnOrCells,
    Data,
    Option,
    Outcome,
    RowWeight,
    SharedOptions,
    Truth,
    Value,
)


@dataclass(frozen=True)
class EvaluateOptions(SharedOptions):
    example = "sortal evaluate customers.csv --groups tier"

    data: Data
    groups: Annotated[ColumnOrCells, Option("COL", "The column that holds the groups.")]
    _: KW_ONLY
    truth: Truth = None
    outcome: Outcome = None
    value: Value = None
    row_weight: RowWeight = None
