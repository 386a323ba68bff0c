"""Predict a category or a number from the rows that have a label."""

from functools import partial

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.compute.runtime.blas import one_blas_thread
from sortal.errors import InputError
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.encoding import baseline_of
from sortal.jobs.common.label_sheets import LabelSheet, with_labels
from sortal.jobs.common.opening import dataset_for
from sortal.jobs.common.result import Result
from sortal.jobs.common.running import job, result_of
from sortal.jobs.learn.fit_facts import fit_facts
from sortal.jobs.learn.options import LearnOptions
from sortal.jobs.learn.splitting import with_split
from sortal.jobs.learn.summary import LearnSummary
from sortal.jobs.learn.training_data import TrainingData, training_data
from sortal.jobs.learn.validation import audit_rows, validation_facts
from sortal.jobs.learn.view import LearnView
from sortal.learning import diagnostics
from sortal.learning.diagnostics import MIN_TEST_ROWS
from sortal.learning.model_selection import FittedPredictor, inverse_temperature_of, select_model
from sortal.model.predictor import Classes, Interval, PredictorModel
from sortal.supervised import scoring
from sortal.supervised.fitting import MODELS
from sortal.table.values.columns import values_of

RESIDUALS = 1_500


@job(LearnOptions)
def learn(options: LearnOptions) -> Result[LearnSummary]:
    """Predict `target`; a blank one is an unlabelled row.

    Adds `predicted`, `label_doubt`, and either `confidence` with each class's probability, or `low`
    and `high`.

    Examples
    --------
    >>> table = {"spend": [1, 2, 3, 91, 92, 90], "kind": ["low", None, None, None, "top", None]}
    >>> learn(table, target="kind").rows["predicted"].to_list()
    ['low', 'low', 'low', 'top', 'top', 'top']
    """
    model = None if options.model == "auto" else options.model
    dims, threshold = options.dims, options.threshold
    if model not in (None, *MODELS):
        raise InputError(f"--model must be one of {', '.join(MODELS)}; got {model!r}.")
    if dims is not None and not (0 < dims < 1 or dims == int(dims) > 0):
        raise InputError(f"--dims must be a whole number, or a share below 1; got {dims}.")
    dataset, target, sheet = with_labels(
        dataset_for(options.data, options), options.target, options.labels, options.task
    )
    notes: list[str] = []
    data = training_data(dataset, target, options.task, dims, options.text_model, model, notes)
    if model == "centroid" and not data.training.classes:
        raise InputError(f"--model centroid predicts a category, and {target} is a number.")
    if threshold is not None and (data.training.classes != 2 or not 0 < threshold < 1):
        raise InputError("--threshold is a chance between 0 and 1, for a target of two classes.")
    audit = audit_rows(data, sheet, options.random_labels, notes)
    data = with_split(data, options.time, options.group, audit is not None, notes)
    return _result(data, sheet, audit, threshold, notes)


def _result(
    data: TrainingData,
    sheet: LabelSheet | None,
    audit: Array | None,
    threshold: float | None,
    notes: list[str],
) -> Result[LearnSummary]:
    dataset, training = data.dataset, data.training
    predictor = select_model(training)
    fair = np.isin(predictor.tested, predictor.tested if audit is None else audit)
    answer = _calibrated(data, predictor, threshold, fair, notes)
    # A part of the table that was drawn for training has more than its share of labelled rows.
    sample = dataset.sample if len(data.sample) < len(dataset.table) else data.sample
    encoders, baseline = predictor.encoders, baseline_of(training.columns, sample)
    parts = predictor.kind, encoders[0], predictor.plain, answer, dataset.locale
    fitted = PredictorModel(data.target.name, *parts, baseline, encoders[1:])
    doubts = diagnostics.doubts(training, predictor)
    predicted = partial(_predicted, fitted, data.positions, doubts)
    with one_blas_thread():
        rows = dataset.rows_with(predicted, fitted.adds, "Predicting", True, fitted.columns)
    summary: LearnSummary = {
        **dataset.header("learn"),
        **fit_facts(data, predictor, doubts, sheet, notes),
        "columns": [role.entry() for role in dataset.roles.all],
        **validation_facts(data, predictor, answer, fair, audit, sheet is not None, notes),
        **dataset.footer(notes),
    }
    residuals = None
    if summary["figures"] and not training.classes:
        some = np.flatnonzero(fair)[:RESIDUALS]
        estimates = predictor.nested_out_of_fold[some, 0]
        errors = training.targets[predictor.tested[some]] - estimates
        residuals = {"x": estimates.tolist(), "y": errors.tolist()}
    return result_of(dataset, rows, LearnView(summary), fitted, residuals=residuals)


def _calibrated(
    data: TrainingData,
    predictor: FittedPredictor,
    threshold: float | None,
    fair: Array,
    notes: list[str],
) -> Classes | Interval:
    training, column = data.training, data.target
    if fair.sum() < MIN_TEST_ROWS and not fair.all():
        fair = np.ones_like(fair)
        sureness = "Confidence" if training.classes else "The range from low to high"
        notes.append(
            f"{sureness} was set on rows that may have been picked, so it is a rough guide."
        )
    targets = training.targets[predictor.tested[fair]]
    if not training.classes:
        latest = training.split.latest(predictor.tested[fair])
        bands = scoring.conformal_intervals(predictor.out_of_fold[fair, 0], targets, latest)
        return Interval(*bands, least=0.0 if training.targets.min() >= 0 else None)
    counts = np.bincount(targets, minlength=training.classes)
    rare = int(counts.argmin())
    if column.yes is not None and counts[1 - column.yes] > diagnostics.RARE * counts.sum():
        rare = column.yes
    labels, written = (
        tuple(level.label for level in column.levels),
        _written(data.dataset, column.name),
    )
    inverse_temperature = inverse_temperature_of(training, predictor, fair)
    return Classes(labels, written, inverse_temperature, rare, threshold, predictor.coverage)


def _written(dataset: Dataset, target: str) -> str:
    if (dtype := dataset.written_types.get(target, dataset.table.schema[target])) == pl.Boolean:
        return "boolean"
    return "whole" if dtype.is_integer() else "real" if dtype.is_float() else "text"


def _predicted(
    fitted: PredictorModel, positions: Array, doubts: Array, block: pl.DataFrame, start: int
) -> pl.DataFrame:
    inside = (start <= positions) & (positions < start + block.height)
    doubt = np.full(block.height, np.nan)
    doubt[positions[inside] - start] = doubts[inside]
    return fitted.added(values_of(fitted.columns, block), doubt)
