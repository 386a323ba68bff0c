"""What the summary says of a fitted predictor and of its labels."""

from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.explain.examples import cell_text
from sortal.explain.formatting import listed
from sortal.jobs.common.label_sheets import LabelSheet
from sortal.jobs.learn.summary import ClassEntry, DoubtfulLabel, FitFacts
from sortal.jobs.learn.training_data import TrainingData
from sortal.learning import diagnostics
from sortal.learning.model_selection import AVERAGE, FittedPredictor
from sortal.learning.seasonality import CYCLES
from sortal.learning.training_set import SPREADING

LISTED = 30


def fit_facts(
    data: TrainingData,
    predictor: FittedPredictor,
    doubts: Array,
    sheet: LabelSheet | None,
    notes: list[str],
) -> FitFacts:
    training, column, leaks = data.training, data.target, diagnostics.leaks(data.training)
    scores = predictor.without_own_label
    said = scores.argmax(axis=1) if training.classes else scores[:, 0]
    numbers = data.positions if sheet is None or sheet.rows is None else sheet.rows[data.positions]
    doubtful: list[DoubtfulLabel] = [
        {
            "row": int(numbers[at]),
            "label": cell_text(column, training.targets[at]),
            "predicted": cell_text(column, said[at]),
            "doubt": float(doubts[at]),
        }
        for at in np.argsort(-doubts, kind="stable")[:LISTED]
        if doubts[at] > 0.5 and said[at] != training.targets[at]
    ]
    alike = diagnostics.contradictions(training, numbers) if training.classes else []
    notes += [
        f"{name} alone gives {column.name} away. If it is only known later, add --ignore {name}."
        for name in leaks
    ]
    notes += [
        f"{column.name} follows the {listed([CYCLES[period] for period in periods])} of {name}, "
        "so the model uses that too."
        for name, periods in training.cycles.items()
    ]
    ranking = sorted(predictor.losses.items(), key=itemgetter(1))
    return {
        "target": column.name,
        "task": "category" if training.classes else "number",
        "task_reason": data.task_reason,
        "n_labelled": len(training.targets),
        "model": predictor.kind,
        "averaged": predictor.teachers if predictor.kind == AVERAGE else [],
        "used_unlabelled_rows": SPREADING in predictor.teachers,
        "models_tried": [{"model": kind, "loss": loss} for kind, loss in ranking],
        "classes": _classes(data),
        "importance": diagnostics.importances(training, predictor),
        "leaks": leaks,
        "learning_curve": diagnostics.learning_curve(training, predictor),
        "doubtful_labels": doubtful,
        "n_contradictions": len(alike),
        "contradictions": alike[:LISTED],
    }


def _classes(data: TrainingData) -> list[ClassEntry]:
    """Each class's centre is the mean of its labelled rows, in the columns' own units."""
    training, used = data.training, data.dataset.roles.used
    entries: list[ClassEntry] = []
    numbers = [column.name for column in used if column.kind == "number"][:100]
    for code, level in enumerate(data.target.levels):
        rows = np.flatnonzero(training.targets == code)
        means: dict[str, Any] = {
            name: pl.Series(training.values[name][rows]).drop_nans().mean() for name in numbers
        }
        entries.append({"name": level.label, "n_labelled": len(rows), "centre": means})
    return entries
