"""Rename, merge and split segments, into a new model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.discover.external import judge_given
from sortal.errors import InputError
from sortal.jobs.common.align import dataset_for_model, in_model_terms, still_ignoring
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.earlier_output import rows_in
from sortal.jobs.common.encoding import used_for
from sortal.jobs.common.groups.columns import KNOWN_CLASSES, with_truth
from sortal.jobs.common.groups.summary import GroupBrief
from sortal.jobs.common.groups.value import value_columns
from sortal.jobs.common.groups.weighting import weighted_as
from sortal.jobs.common.result import Model, Result, as_model, segment_model
from sortal.jobs.common.rollup import with_one_tenure
from sortal.jobs.common.running import job
from sortal.jobs.edit.changes import edited
from sortal.jobs.edit.options import EditOptions
from sortal.jobs.edit.splitting import fitted_rows, with_splits
from sortal.jobs.edit.summary import EditSummary, ModelSummary
from sortal.jobs.edit.view import EditedSegmentsView, ModelView
from sortal.jobs.segment.remembered import with_old_kinds, without_gone_kinds
from sortal.jobs.segment.summariser import SegmentSummariser
from sortal.jobs.segment.summary import SegmentSummary
from sortal.model.assigners import splits_in
from sortal.model.segments import SegmentModel
from sortal.report.pictures import Pictures
from sortal.table.blocks.table import Table
from sortal.table.values.columns import Values
from sortal.table.values.legends import ROWS
from sortal.table.values.names import Names, match


@job(EditOptions)
def edit(options: EditOptions) -> Result[EditSummary]:
    """Return a new model. Merged segments take the lowest of their numbers; the others keep theirs.

    With `data`, the result has its rows and a fresh report. Without, its rows are the segments;
    `split` then takes the rows that came with the model. `data` may be an earlier result.
    """
    loaded = as_model(options.model)
    fitted = segment_model(loaded, "edit")
    if not (options.rename or options.merge or options.describe or _splits(options)):
        raise InputError(
            "There is nothing to change: give --rename 2=Regulars, --merge 3,4 or --split 1."
        )
    if options.data is not None or _splits(options):
        notes: list[str] = []
        return described(*edited_on_rows(options, loaded, notes), options.value, notes)
    if options.outcome or options.value or options.noun or options.dictionary is not None:
        raise InputError("--outcome, --value, --dictionary and --noun need the data too.")
    changed = edited(fitted, options.merge, options.rename, options.describe)
    return _model_alone(changed, (loaded.path,) if loaded.path else ())


def edited_on_rows(
    options: EditOptions, loaded: Model, notes: list[str]
) -> tuple[Dataset, SegmentModel]:
    """Return the rows as the model needs them, and the new model, which is yet to be described."""
    fitted = segment_model(loaded, "edit")
    told, options = options.kind, with_old_kinds(options, fitted)
    if options.data is None or rows_in(options.data) is not options.data:
        dataset = fitted_rows(options, loaded, fitted)
    else:
        dataset = dataset_for_model(options.data, options, fitted)
    dataset = without_gone_kinds(in_model_terms(dataset, fitted), told)
    dataset = still_ignoring(dataset, fitted.ignored)
    dataset = weighted_as(dataset, fitted, options.row_weight)
    dataset = dataset.with_paths([loaded.path] if loaded.path else [])
    dataset = _with_old_roles(dataset, fitted, options.outcome)
    if _splits(options):
        fitted = with_splits(fitted, options.split, dataset, notes)
    return dataset, edited(fitted, options.merge, options.rename, options.describe)


def _with_old_roles(dataset: Dataset, model: SegmentModel, outcome: Names) -> Dataset:
    """The fit's outcomes and known classes keep their parts, where these rows have any."""
    asked: dict[str, Any] = dict(model.asked)
    there = [column.source for column in dataset.with_roles().roles.described]
    outcome = outcome or [own for name in asked.get("outcome", ()) if (own := match(name, there))]
    truth = match(asked["truth"], there) if "truth" in asked else None
    dataset = with_truth(dataset.with_roles(outcome, classes={truth: KNOWN_CLASSES}), truth)
    if dataset.log and "tenure_in_window" in there:
        dataset = with_one_tenure(dataset)
    return replace(dataset, roles=dataset.roles.using(model.columns))


def _splits(options: EditOptions) -> bool:
    return options.split not in (None, "", [], ())


def described(
    dataset: Dataset, model: SegmentModel, value: Names, notes: list[str]
) -> Result[SegmentSummary]:
    sample = dataset.sample
    placed = model.place(sample.values).segment
    if empty := [segment.id for at, segment in enumerate(model.segments) if at not in placed]:
        raise InputError(
            f"Too few of these rows are in segment {empty[0]} to describe it. "
            "Give rows like those that the model was fitted on, or none."
        )
    evidence = ["The verdict and the stability are those of the fit, before the edit."]
    if splits_in(model.grouping.assigner):
        evidence.append("Where the cut of a split is less steady, they are that cut's.")
    if model.stability is None:
        model, evidence = _judged(model, sample.values, placed, dataset.seed)
    facts = {"evidence": evidence, "confidence_is": "as before"}
    numbers = {column.name for column in dataset.roles.described if column.kind == "number"}
    value = value or (model.value if numbers.issuperset(model.value) else None)
    truth = next(
        (own.column.name for own in dataset.roles.all if own.reason == KNOWN_CLASSES), None
    )
    summariser = SegmentSummariser(
        dataset, dataset.roles, sample, facts, value_columns(dataset, value, notes), truth
    )
    return summariser.result(EditedSegmentsView, "edit", model, by_size=False, notes=notes)


def _judged(
    model: SegmentModel, values: Values, placed: Array, seed: int
) -> tuple[SegmentModel, list[str]]:
    """Judge the segments afresh, for a model whose file does not say how stable they were."""
    k = len(model.segments)
    verdict, stability, groups, evidence = judge_given(model.encoder, values, placed, k, seed)
    model = model.with_each(stability=stability.segments.tolist(), natural_group=groups)
    return replace(model, verdict=verdict, stability=stability.overall), evidence


def _model_alone(model: SegmentModel, paths: tuple[str, ...]) -> Result[ModelSummary]:
    rows = model.size or (model.baseline.rows if model.baseline else 0)
    segments: list[GroupBrief] = [
        {
            "id": segment.id,
            "name": segment.name,
            "size": round(segment.share * rows),
            "share": segment.share,
            "sentence": segment.sentence,
        }
        for segment in model.segments
    ]
    summary: ModelSummary = {
        "job": "edit",
        "input": Path(paths[0]).name if paths else "model",
        "n_rows": rows,
        "noun": model.noun or ("customers" if model.rollup else ROWS),
        "k": len(segments),
        "method": model.method,
        "verdict": model.verdict,
        "segments": segments,
        "columns": [used_for(column, "used by the model") for column in model.columns],
        "notes": [
            "Sizes are those of the rows that the model was fitted on. "
            "Give the data too for a full report."
        ],
    }
    return Result(
        Table.of(pl.DataFrame(segments)), ModelView(summary), model, Pictures({}), paths, "csv"
    )
