"""How good a predictor is, what it leans on, and which labels look wrong."""

import math
from typing import Any

import numpy as np
import polars as pl

from sortal.compute.arrays import Array
from sortal.discover.learning import Learnt, Lesson
from sortal.discover.relevance import ranks_of
from sortal.explain.outcomes import Z, wilson
from sortal.metrics.agreement import cross_table
from sortal.model.predictor import Classes
from sortal.supervised import scoring
from sortal.supervised.plain import softmax

LEAST_TEST_ROWS = 20
RARE = 0.3
PROBE_ROWS, PROBED_COLUMNS = 1_000, 60
LEAK = 0.97  # of what there is to explain, by one column alone
CURVE_ROWS = 3_000
THIN_CLASS = 20  # labels; with fewer, a level curve shows only that the class is not yet learnt


def class_figures(chances: Array, targets: Array, answer: Classes) -> dict[str, Any]:
    found, count, shares = (
        answer.decide(chances),
        len(targets),
        np.bincount(targets, minlength=len(answer.labels)) / len(targets),
    )
    low, high = wilson(hits := int((found == targets).sum()), count)
    figures: dict[str, Any] = {
        "accuracy": hits / count,
        "low": low,
        "high": high,
        "baseline": float(shares.max()),
    }
    figures["confusion"] = cross_table(targets, found, (len(shares),) * 2).tolist()
    is_rare, said = targets == answer.rare, found == answer.rare
    if len(shares) == 2 and is_rare.any():
        top = np.argsort(-chances[:, answer.rare], kind="stable")[: math.ceil(count / 10)]
        figures |= {
            "rare_class": answer.labels[answer.rare],
            "is_rare": bool(is_rare.mean() < RARE),
            "precision": float(is_rare[said].mean()) if said.any() else None,
            "recall": float(said[is_rare].mean()),
            "top_decile_lift": float(is_rare[top].mean() / is_rare.mean()),
            "auc": scoring.area_under_curve(chances[:, answer.rare], is_rare),
        }
    return figures


def number_figures(estimates: Array, targets: Array) -> dict[str, Any]:
    errors = np.abs(estimates - targets)
    reach = Z * errors.std(ddof=1) / math.sqrt(len(errors))
    return {
        "error": float(errors.mean()),
        "low": max(float(errors.mean() - reach), 0.0),
        "high": float(errors.mean() + reach),
        "baseline": float(np.abs(targets - np.median(targets)).mean()),
        "r_squared": float(1 - np.square(errors).mean() / (targets.var() or 1)),
    }


def doubts(lesson: Lesson, learnt: Learnt) -> Array:
    """Return for each label how sure the best few models, without it, are of another."""
    targets, rows = lesson.targets, np.arange(len(lesson.targets))
    if not lesson.classes:
        errors = np.abs(learnt.unseen[:, 0] - targets)
        return errors / (errors + 3 * np.median(errors) + 1e-300)
    whole = [each for each in learnt.others.values() if len(each) == len(targets)] or [
        learnt.unseen
    ]
    losses = [scoring.losses(each, targets, lesson.classes).mean() for each in whole]
    best = [each for each, loss in zip(whole, losses, strict=True) if loss <= 1.15 * min(losses)]
    return 1 - np.mean([scoring.calibrated(each, targets)[rows, targets] for each in best], axis=0)


def importances(lesson: Lesson, learnt: Learnt) -> list[dict[str, Any]]:
    """Shuffle each column, and see how far the predictions move. Return the columns' shares."""
    values = {name: each[-PROBE_ROWS:] for name, each in lesson.values.items()}

    def predicted(values: dict[str, Array]) -> Array:
        scores = learnt.plain.scores(learnt.encoder.encode(values))
        return softmax(scores) if lesson.classes else scores

    before, columns = predicted(values), lesson.columns
    if len(columns) > PROBED_COLUMNS:
        columns = sorted(columns, key=lambda each: -told_by(lesson, each.name))[:PROBED_COLUMNS]
    moves = {
        each.name: float(
            np.abs(predicted(values | {each.name: np.roll(values[each.name], 1)}) - before).mean()
        )
        for each in columns
    }
    return [
        {"name": name, "share": moves[name] / (sum(moves.values()) or 1)}
        for name in sorted(moves, key=lambda name: -moves[name])[:15]
    ]


def told_by(lesson: Lesson, name: str) -> float:
    """Return how much of the target one column gives away, learning on half and testing on half."""
    column = next(each for each in lesson.columns if each.name == name)
    targets, values = lesson.targets[:5_000], lesson.values[name][: min(len(lesson.targets), 5_000)]
    if column.kind == "text":
        return 0.0
    bins = (
        values
        if column.is_category
        else np.where(
            np.isnan(values), 0, 1 + ranks_of(values) * min(len(values) // 20, 200)
        ).astype(int)
    )
    learn, test = slice(0, None, 2), slice(1, None, 2)
    if lesson.classes:
        guesses = cross_table(bins[learn], targets[learn], (bins.max() + 1, lesson.classes)).argmax(
            axis=1
        )[bins[test]]
        return 1 - (guesses != targets[test]).sum() / max(
            len(guesses) - np.bincount(targets[test]).max(), 1
        )
    ranks = ranks_of(targets)
    means = np.bincount(bins[learn], ranks[learn], bins.max() + 1) / np.maximum(
        np.bincount(bins[learn], minlength=bins.max() + 1), 1
    )
    return float(1 - np.square(means[bins[test]] - ranks[test]).mean() / (ranks.var() or 1))


def leaks(lesson: Lesson) -> list[str]:
    if len(lesson.targets) < 100 or len(lesson.columns) < 2:
        return []
    return [each.name for each in lesson.columns if told_by(lesson, each.name) > LEAK]


def learning_curve(lesson: Lesson, learnt: Learnt) -> dict[str, Any] | None:
    """Fit on a quarter, a half and all of some rows, and test on others.

    Classes get the Brier score, since accuracy hardly moves while a rare one is being learnt.
    """
    count = min(len(lesson.targets), 2 * CURVE_ROWS)
    if count < 3 * LEAST_TEST_ROWS or (
        lesson.classes
        and np.quantile(np.bincount(lesson.targets), 0.5, method="lower") < THIN_CLASS
    ):
        return None
    test, train = (
        np.arange(count // 3),
        np.arange(count // 3, len(lesson.targets))[: 8 * CURVE_ROWS],
    )
    sizes, scores, kind = [len(train) // 4, len(train) // 2, len(train)], [], learnt.teacher
    for size in sizes:
        found, truth = (
            lesson.predict(kind, train[:size], test),
            lesson.targets[test],
        )
        scores.append(
            float(
                scoring.losses(found, truth, lesson.classes).mean()
                if lesson.classes
                else np.abs(found[:, 0] - truth).mean()
            )
        )
    return {
        "labels": sizes,
        "errors": scores,
        "more_would_help": bool(scores[2] < 0.9 * scores[0] and scores[2] < 0.98 * scores[1]),
    }


def contradictions(lesson: Lesson, positions: Array) -> list[list[int]]:
    """Return groups of rows, by number, that are alike in every column used but differ in label."""
    count = len(lesson.targets)
    frame = pl.DataFrame(
        {str(at): lesson.values[each.name][:count] for at, each in enumerate(lesson.columns)}
    )
    groups = (
        frame.with_columns(row=positions + 1, label=lesson.targets)
        .group_by(frame.columns)
        .agg(pl.col("row").sort().head(6), pl.col("label").n_unique())
    )
    return sorted(groups.filter(pl.col("label") > 1)["row"].to_list())
