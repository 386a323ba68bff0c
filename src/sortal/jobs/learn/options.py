"""The options of `learn`."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Literal

from sortal.jobs.common.options import (
    SHARED_HEADINGS,
    ColumnOrCells,
    Data,
    Dims,
    Labels,
    Option,
    SharedOptions,
    TextModel,
    one_of,
)

ModelKind = Literal["centroid", "linear", "tree", "forest", "boosting", "network"]


@dataclass(frozen=True)
class LearnOptions(SharedOptions):
    example = "sortal learn customers.csv --target kind --labels filled.xlsx"
    headings = {
        "The model": ("model", "task", "threshold", "dims", "text_model"),
        "Testing it": ("time", "group", "random_labels"),
    } | SHARED_HEADINGS

    data: Data
    target: Annotated[
        ColumnOrCells, Option("COL", "The column to predict; a blank is an unlabelled row.")
    ]
    _: KW_ONLY
    labels: Labels = None
    model: Annotated[
        ModelKind | Literal["auto"] | None,
        Option("NAME", f"{one_of(ModelKind)}. Default: the best."),
    ] = None
    task: Annotated[
        Literal["category", "number", "classification", "regression"] | None,
        Option("KIND", "Take the target for a category or a number."),
    ] = None
    threshold: Annotated[
        float | None, Option("CHANCE", "Of two classes, predict the rare one from this chance on.")
    ] = None
    time: Annotated[
        str | None,
        Option(
            "COL",
            "Test on later rows by this, or none. Default: a date that the target moves with.",
        ),
    ] = None
    group: Annotated[
        ColumnOrCells | None,
        Option(
            "COL", "Test on unseen values of this, or none. Default: an identifier that repeats."
        ),
    ] = None
    random_labels: Annotated[
        bool, Option(None, "The labelled rows were drawn at random, so they are a fair test.")
    ] = False
    dims: Dims = None
    text_model: TextModel = None
