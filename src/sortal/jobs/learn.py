"""The `learn` job: predict a category or a number from the rows that have a label."""

from functools import partial
from typing import Any, Unpack

import numpy as np
import polars as pl

from sortal.compute.arrays import Array
from sortal.discover.learning import SPREADING, Learnt, Lesson, learn_from, sharpness_of
from sortal.errors import InputError
from sortal.explain import predictions
from sortal.explain.examples import cell_text
from sortal.explain.predictions import LEAST_TEST_ROWS
from sortal.jobs.labels import Sheet, with_labels
from sortal.jobs.lessons import Prepared, lesson_from
from sortal.jobs.options import Shared
from sortal.jobs.result import Result
from sortal.jobs.run import Run, running
from sortal.model.predictor import Classes, Interval, PredictorModel
from sortal.supervised import scoring
from sortal.supervised.fitting import MODELS

LISTED, RESIDUALS = 30, 1_500
FEW_LABELS = 0.02  # of the rows; so few were more likely chosen than drawn at random
ADVICE = f"Label at least {LEAST_TEST_ROWS} random rows: `sortal pick --audit 100`."


def learn(
    data: Any,
    target: str,
    *,
    labels: Any = None,
    model: str | None = None,
    task: str | None = None,
    threshold: float | None = None,
    dims: float | None = None,
    text_model: str | None = None,
    **shared: Unpack[Shared],
) -> Result:
    """Predict `target`; a blank one is an unlabelled row.

    Adds `predicted`, `label_doubt`, and either `confidence` with each class's probability, or `low`
    and `high`.

    Examples
    --------
    >>> table = {"spend": [1, 2, 3, 91, 92, 90], "kind": ["low", None, None, None, "top", None]}
    >>> learn(table, target="kind").rows["predicted"].to_list()
    ['low', 'low', 'low', 'top', 'top', 'top']
    """
    model = None if model == "auto" else model
    if model not in (None, *MODELS):
        raise InputError(f"--model must be one of {', '.join(MODELS)}; got {model!r}.")
    if dims is not None and not (0 < dims < 1 or dims == int(dims) > 0):
        raise InputError(f"--dims must be a whole number, or a share below 1; got {dims}.")
    with running("learn", data, shared) as run:
        target, sheet = with_labels(run, target, labels)
        prepared = lesson_from(run, target, task, dims, text_model, model)
        lesson = prepared.lesson
        if model == "centroid" and not lesson.classes:
            raise InputError(f"--model centroid predicts a category, and {target} is a number.")
        if threshold is not None and (lesson.classes != 2 or not 0 < threshold < 1):
            raise InputError(
                "--threshold is a chance between 0 and 1, for a target of two classes."
            )
        learnt, audit = learn_from(lesson), _audit_rows(prepared, sheet)
        answer = _answer(run, prepared, learnt, threshold, audit)
        baseline = (
            run.baseline(lesson.columns, prepared.sample)
            if len(prepared.sample) == len(run.table)
            else run.baseline(lesson.columns, run.sample(prepared.roles))
        )
        fitted = PredictorModel(
            target,
            learnt.kind,
            learnt.encoder,
            learnt.plain,
            answer,
            run.source.findings.habits,
            baseline,
        )
        doubts = predictions.doubts(lesson, learnt)
        rows = run.with_added(
            partial(_predicted, fitted, prepared.positions, doubts),
            fitted.adds,
            "Predicting",
            numbered=True,
        )
        summary = _summary(run, prepared, learnt, fitted, doubts) | _tested(
            run, lesson, learnt, answer, audit
        )
        some = (np.arange(len(lesson.targets)) if audit is None else audit)[:RESIDUALS]
        estimates = learnt.fair[some, 0]
        shown = {"x": estimates.tolist(), "y": (lesson.targets[some] - estimates).tolist()}
        has_residuals = summary["figures"] and not lesson.classes
        return run.deliver(
            run.finish(rows, summary, fitted, residuals=shown if has_residuals else None)
        )


def _audit_rows(prepared: Prepared, sheet: Sheet | None) -> Array | None:
    """Return which of the labels were drawn at random, or None if none came from `pick`."""
    if sheet is None or not np.isin(prepared.positions, sheet.offered).any():
        return None
    return np.flatnonzero(np.isin(prepared.positions, sheet.audit))


def _answer(
    run: Run, prepared: Prepared, learnt: Learnt, threshold: float | None, audit: Array | None
) -> Classes | Interval:
    lesson, column = prepared.lesson, prepared.target
    has_audit = audit is not None and len(audit) >= LEAST_TEST_ROWS
    fair = audit if audit is not None and has_audit else np.arange(len(lesson.targets))
    if audit is not None and not has_audit:
        sureness = "Confidence" if lesson.classes else "The range from low to high"
        run.notes.append(f"{sureness} was set on picked rows, so it is only a rough guide.")
    if not lesson.classes:
        return Interval(*scoring.bands_for(learnt.unseen[fair, 0], lesson.targets[fair]))
    dtype = run.table.schema[column.name]
    written = (
        "boolean"
        if dtype == pl.Boolean
        else "whole"
        if dtype.is_integer()
        else "real"
        if dtype.is_float()
        else "text"
    )
    counts = np.bincount(lesson.targets[fair], minlength=lesson.classes)
    rare = (
        column.yes
        if column.yes is not None and counts[column.yes] < 0.7 * counts.sum()
        else int(counts.argmin())
    )
    labels = tuple(level.label for level in column.levels)
    return Classes(
        labels, written, sharpness_of(lesson, learnt, fair), rare, threshold, learnt.reach
    )


def _predicted(
    fitted: PredictorModel, positions: Array, doubts: Array, block: pl.DataFrame, start: int
) -> pl.DataFrame:
    inside, doubt = (
        (start <= positions) & (positions < start + block.height),
        np.full(block.height, np.nan),
    )
    doubt[positions[inside] - start] = doubts[inside]
    return fitted.apply(block, doubt)


def _summary(
    run: Run, prepared: Prepared, learnt: Learnt, fitted: PredictorModel, doubts: Array
) -> dict[str, Any]:
    lesson, column, leaks = prepared.lesson, prepared.target, predictions.leaks(prepared.lesson)
    said = learnt.unseen.argmax(axis=1) if lesson.classes else learnt.unseen[:, 0]
    doubtful = [
        {
            "row": int(prepared.positions[at]) + 1,
            "label": cell_text(column, lesson.targets[at]),
            "predicted": cell_text(column, said[at]),
            "doubt": float(doubts[at]),
        }
        for at in np.argsort(-doubts, kind="stable")[:LISTED]
        if doubts[at] > 0.5 and said[at] != lesson.targets[at]
    ]
    alike = predictions.contradictions(lesson, prepared.positions) if lesson.classes else []
    run.notes += [
        f"{name} alone gives {column.name} away. If it is only known later, add --ignore {name}."
        for name in leaks
    ]
    return {
        "target": column.name,
        "task": "category" if lesson.classes else "number",
        "task_reason": prepared.why,
        "n_labelled": len(lesson.targets),
        "model": learnt.kind,
        "used_unlabelled_rows": learnt.teacher == SPREADING,
        "models_tried": _race(lesson, learnt),
        "classes": _classes(prepared),
        "importance": predictions.importances(lesson, learnt),
        "leaks": leaks,
        "learning_curve": predictions.learning_curve(lesson, learnt),
        "doubtful_labels": doubtful,
        "n_contradictions": len(alike),
        "contradictions": alike[:LISTED],
        "columns": [role.entry() for role in prepared.roles.all],
    }


def _race(lesson: Lesson, learnt: Learnt) -> list[dict[str, Any]]:
    """The loss only ranks the models: the Brier score, or the mean squared error."""
    losses = {
        kind: scoring.losses(scores, lesson.targets[: len(scores)], lesson.classes).mean()
        for kind, scores in learnt.others.items()
    }
    return [
        {"model": kind, "loss": float(losses[kind])}
        for kind in sorted(losses, key=losses.__getitem__)
    ]


def _classes(prepared: Prepared) -> list[dict[str, Any]]:
    """Each class's centre is the mean of its labelled rows, in the columns' own units."""
    lesson, entries = prepared.lesson, []
    numbers = [each.name for each in prepared.roles.used if each.kind == "number"][:100]
    for code, level in enumerate(prepared.target.levels):
        rows = np.flatnonzero(lesson.targets == code)
        means = {name: pl.Series(lesson.values[name][rows]).drop_nans().mean() for name in numbers}
        entries.append({"name": level.label, "n_labelled": len(rows), "centre": means})
    return entries


def _tested(
    run: Run, lesson: Lesson, learnt: Learnt, answer: Classes | Interval, audit: Array | None
) -> dict[str, Any]:
    """Picked rows are easier or harder than the rest, so beside them only audit rows count."""
    targets, scores, why_not = lesson.targets, learnt.fair, None
    if audit is not None:
        targets, scores = targets[audit], scores[audit]
        if len(audit) < LEAST_TEST_ROWS:
            why_not = f"Picked rows are no fair test. {ADVICE}"
    elif len(targets) < LEAST_TEST_ROWS or (
        len(targets) < FEW_LABELS * len(run.table) and len(targets) < 5 * LEAST_TEST_ROWS
    ):
        why_not = f"{len(targets)} labels are too few to know. {ADVICE}"
    elif len(targets) < len(run.table):
        run.notes.append(
            "The figures hold for rows like the labelled ones. "
            "If those were chosen rather than drawn at random, use `pick --audit`."
        )
    if why_not:
        return {"tested_on": None, "n_tested": 0, "figures": None, "why_untested": why_not}
    figures = (
        predictions.class_figures(scoring.calibrated(scores, targets), targets, answer)
        if isinstance(answer, Classes)
        else predictions.number_figures(scores[:, 0], targets)
    )
    return {
        "tested_on": "cross-validation" if audit is None else "audit",
        "n_tested": len(targets),
        "figures": figures,
        "why_untested": None,
    }
