"""What a job returns, and the model that it may hold."""

import json
import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Generic

import numpy as np
import polars as pl

from sortal.compute.runtime.parallel import started
from sortal.errors import InputError
from sortal.forks import check_polars_answers
from sortal.jobs.apply.summary import ApplySummary
from sortal.jobs.common.checks import check_format
from sortal.jobs.common.mentions import own_texts, respelling_errors, respelt
from sortal.jobs.common.options import Format, Source
from sortal.jobs.registry import JOBS
from sortal.model.protocols import FittedModel, InvertibleModel
from sortal.model.segments import SegmentModel
from sortal.report.page import notebook_view, page
from sortal.report.pictures import Pictures
from sortal.report.terminal import terminal_view
from sortal.report.view import SummaryT, View
from sortal.store.folder import (
    MODEL_FILE,
    PARTS,
    REPORT,
    SUMMARY,
    TakenError,
    check_folder,
    fresh_folder,
    staged,
)
from sortal.store.model_file import read_model, write_model
from sortal.store.remote import check_remote, uploaded
from sortal.store.rows_file import write_parts, write_rows
from sortal.table.blocks.filesystem import Location, is_remote
from sortal.table.blocks.runners import DaskRunner
from sortal.table.blocks.table import Table

HOLDS_ROWS = (
    "The model holds some of the rows, scaled and without identifiers, to compare new rows with. "
    "Share it as you would the data."
)


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """A fitted model, as `load` and a result's `model` give it."""

    fitted: FittedModel
    path: str | None = None

    def apply(self, data: Source, **options: Any) -> "Result[ApplySummary]":
        """Use the model on new rows."""
        return JOBS["apply"].function(self, data, **options)

    def inverse(self, rows: Any) -> pl.DataFrame:
        """Turn principal components (rows with `dim_1` and so on, or an array) into columns."""
        if not isinstance(self.fitted, InvertibleModel):
            raise InputError("Only a model of principal components has a way back.")
        rows = rows.collect() if isinstance(rows, pl.LazyFrame) else rows
        if hasattr(rows, "columns"):
            rows = np.column_stack([rows[name] for name in self.fitted.adds])
        return self.fitted.inverse(np.array(rows, np.float64))

    def __repr__(self) -> str:
        return f"<sortal model that adds {', '.join(self.fitted.adds)}>"


@dataclass(frozen=True, repr=False, eq=False)
class Result(Generic[SummaryT]):
    """A job's rows, summary, report and model."""

    table: Table
    view: View[SummaryT]
    fitted: FittedModel | None
    pictures: Pictures
    inputs: tuple[str, ...]
    format: str
    attachments: dict[str, Table] = field(default_factory=dict)
    index: Any = None  # of a pandas input, for these rows

    @property
    def summary(self) -> SummaryT:
        """Plain JSON data."""
        return self.view.summary

    @cached_property
    def rows(self) -> pl.DataFrame | Any:
        """The input's rows in their order, with the job's columns added.

        A Polars frame, which is a lazy one if the input was streamed or read by a cluster. Its
        type is that of the usual case; `rows.lazy()` serves for both.
        """
        check_polars_answers()
        return self.table.collect() if self.table.runner.is_in_memory else self.table.lazy()

    def to_pandas(self) -> Any:
        """Return the rows as a pandas table, with the input's index if it had one."""
        check_polars_answers()
        frame = self.table.collect().to_pandas()
        if (index := self.index) is None:
            return frame
        levels = [str(name) for name in index.names if name is not None]  # were read as columns
        if levels:
            levels += [f"level_{at}" for at, name in enumerate(index.names) if name is None]
        return frame.drop(columns=levels, errors="ignore").set_axis(index)

    @property
    def model(self) -> Model:
        if self.fitted is None:
            raise InputError(f"The {self.summary['job']} job makes no model.")
        return Model(self.fitted)

    def apply(self, data: Source, **options: Any) -> "Result[ApplySummary]":
        """Use this result's model on new rows."""
        return self.model.apply(data, **options)

    def inverse(self, rows: Any = None) -> pl.DataFrame:
        """Turn this result's principal components, or those in `rows`, back into columns."""
        return self.model.inverse(self.rows if rows is None else rows)

    @respelling_errors()
    def save(
        self,
        dir: str | os.PathLike[str] | None = None,
        *,
        force: bool = False,
        format: Format | None = None,
    ) -> Path | str:
        """Write the report, rows, summary and model, and return the folder.

        Without `dir`, the folder is a new one named after the input and the job.
        """
        check_format(format)
        check_polars_answers()
        if is_remote(dir):
            address, in_parts = str(dir).rstrip("/"), self.rows_name(format) == PARTS
            with uploaded(address, force, self.inputs, in_parts) as stage:
                self._write(stage, format, address)
            return address
        if dir is not None:
            with staged(folder := Path(dir).expanduser(), force, self.inputs) as stage:
                self._write(stage, format, str(stage.absolute()))
            return folder
        while True:
            with suppress(TakenError):  # another run chose the same name, and finished first
                folder = fresh_folder(self.summary["input"], self.summary["job"])
                return self.save(folder, format=format)

    def rows_name(self, format: Format | None = None) -> str:
        """The name of the rows' file, or of the folder in which a cluster's workers write parts."""
        chosen = format or self.format
        in_parts = chosen == "parquet" and isinstance(self.table.runner, DaskRunner)
        return PARTS if in_parts else f"rows.{chosen}"

    def _write(self, stage: Path, format: Format | None, for_workers: str) -> None:
        report = started(partial(page, self.view, self.pictures))
        if (rows := self.rows_name(format)) == PARTS:
            write_parts(self.table, f"{for_workers}/{PARTS}")
        else:
            write_rows(self.table, stage / rows)
        for name, table in self.attachments.items():
            write_rows(table, stage / name)
        if self.fitted is not None:
            write_model(self.fitted, stage / MODEL_FILE)
        (stage / REPORT).write_text(report(), "utf-8")
        (stage / SUMMARY).write_text(json.dumps(self.summary, indent=1, allow_nan=False) + "\n")

    def __repr__(self) -> str:
        return terminal_view(self.view, reworded=partial(respelt, own=own_texts(self.summary)))

    def _repr_html_(self) -> str:
        return notebook_view(self.view, self.pictures)


ModelSource = Model | Result[Any] | str | os.PathLike[str]


def check_output(folder: str | os.PathLike[str], force: bool) -> None:
    if is_remote(folder):
        check_remote(str(folder), force, ())
    else:
        check_folder(Path(folder).expanduser(), force, ())


def load(path: str | os.PathLike[str]) -> Model:
    """Open a saved model: the file, or the output folder that holds it."""
    if is_remote(path):
        address = str(path).rstrip("/")
        address += "" if address.endswith(".sortal") else f"/{MODEL_FILE}"
        with tempfile.TemporaryDirectory(prefix="sortal-") as folder:
            (file := Path(folder, MODEL_FILE)).write_bytes(Location(address, 0).read())
            return Model(load(file).fitted, address)
    file = Path(path).expanduser()
    file = file / MODEL_FILE if file.is_dir() else file
    if not isinstance(fitted := read_model(file), FittedModel):
        raise InputError(f"{file} is not a sortal model, or is damaged.")
    return Model(fitted, str(file.resolve()))


def as_model(model: ModelSource) -> Model:
    if isinstance(model, str | os.PathLike):
        return load(model)
    if not isinstance(model, Model | Result):
        raise InputError(f"Expected a model, a result or a path; got {type(model).__name__}.")
    return model.model if isinstance(model, Result) else model


def segment_model(model: ModelSource, asker: str) -> SegmentModel:
    if not isinstance(fitted := as_model(model).fitted, SegmentModel):
        raise InputError(f"{asker} takes a model that `segment` made.")
    return fitted
