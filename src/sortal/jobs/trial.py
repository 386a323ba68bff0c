"""The `trial` job: does a campaign for each segment beat one campaign for all?"""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import polars as pl

from sortal.errors import InputError
from sortal.explain.figures import counted
from sortal.explain.outcomes import wilson
from sortal.jobs import waves
from sortal.jobs.options import Shared
from sortal.jobs.result import Result, segment_model
from sortal.jobs.run import Run, running
from sortal.metrics import experiments
from sortal.metrics.experiments import FOLDS, Cells, Z
from sortal.table.columns import Column
from sortal.table.names import Names, folded
from sortal.table.source import Table

MOST_ARMS, FEW_ROWS = 30, 30


def trial(
    data: Any,
    groups: str,
    arm: str | None = None,
    outcome: str | None = None,
    *,
    model: Any = None,
    minimise: bool = False,
    plan: bool | Names = False,
    arms: Names = None,
    lift: float | None = None,
    baseline: float | None = None,
    next: Any = None,
    **shared: Unpack[Shared],
) -> Result:
    """From a trial's results, find each segment's best arm and the gain over one arm for all.

    With `plan`, assign `arms` to the rows instead. With `next`, assign them to the rows of that
    table, favouring those that have done well.
    """
    with running("trial", data, shared) as run:
        groups = run.column(groups, "--groups") or ""
        if plan:
            named = arms if plan is True else plan
            return run.deliver(
                waves.first_wave(run, groups, arm or "arm", named, outcome, lift, baseline)
            )
        if not arm or not outcome:
            raise InputError("A trial needs --arm and --outcome, or else --plan.")
        design = _design(
            run,
            groups,
            run.column(arm, "--arm") or "",
            run.column(outcome, "--outcome") or "",
            minimise,
        )
        _check_model(run, model, design)
        cells = sum(
            run.table.map(design, "Counting", numbered=True), Cells(np.zeros((6, *design.shape)))
        )
        _check_counts(run, cells.over(0), design)
        rows, summary = _analysis(design, cells)
        if next is not None:
            return waves.next_wave(run, next, design.groups, design.arms, cells.over(0), summary)
        return run.deliver(run.finish(Table.of(rows), summary))


@dataclass(frozen=True)
class _Design:
    """Called on a block, it counts the cells. Outcomes are negated where less is better."""

    groups: Column
    arms: Column
    outcome: Column
    success: int | None  # the level that counts as 1
    odds: Column | None
    sign: int
    seed: int

    @property
    def shape(self) -> tuple[int, int, int]:
        return FOLDS, self.groups.other, self.arms.other

    def __call__(self, block: pl.DataFrame, start: int) -> Cells:
        groups, arms, outcomes = (
            each.values(block) for each in (self.groups, self.arms, self.outcome)
        )
        known = (
            (groups < self.groups.other)
            & (arms < self.arms.other)
            & ~self.outcome.is_blank(outcomes)
        )
        odds = self.odds.values(block) if self.odds else np.ones(block.height)
        if not ((odds > 0) & (odds <= 1))[known].all():
            raise InputError(
                f"{waves.ODDS} must be above 0 and at most 1, in every row that has an outcome."
            )
        folds = np.random.default_rng([self.seed, start]).integers(FOLDS, size=block.height)
        outcomes = self.sign * (outcomes if self.success is None else outcomes == self.success)
        return Cells.of(
            (folds[known], groups[known], arms[known]), self.shape, outcomes[known], 1 / odds[known]
        )


def _design(run: Run, groups: str, arm: str, outcome: str, minimise: bool) -> _Design:
    if len({groups, arm, outcome}) < 3:
        raise InputError(
            "--groups, --arm and --outcome must be three columns: "
            "groups that are the arms, or the outcome, prove nothing."
        )
    columns = {
        each.column.name: each.column for each in waves.assessed(run, [groups, arm], [outcome])
    }
    result, arms = columns[outcome], columns[arm]
    if not 2 <= len(arms.levels) <= MOST_ARMS:
        raise InputError(f"--arm needs a column of 2 to {MOST_ARMS} arms, and {arm} is not.")
    if result.kind != "number" and not (result.is_category and len(result.levels) == 2):
        raise InputError(
            f"--outcome needs a column of yes and no, or of amounts, that varies; {outcome} is not."
        )
    if result.is_category and result.yes is None:
        raise InputError(
            f"It is not clear which value of {outcome} is the success. "
            "Write it as yes and no, or 1 and 0."
        )
    odds = Column(waves.ODDS, "number") if waves.ODDS in run.table.schema else None
    if odds:
        run.notes.append(
            f"Rows are weighted by one over their {waves.ODDS}, so that uneven odds bias nothing."
        )
    return _Design(
        waves.checked_groups(columns[groups]),
        arms,
        result,
        result.yes,
        odds,
        -1 if minimise else 1,
        run.seed,
    )


def _check_model(run: Run, model: Any, design: _Design) -> None:
    if model is None:
        if "segment_name" in run.table.schema:
            run.notes.append(
                "Add --model, to check that the segments were formed "
                "without the arm or the outcome."
            )
        return
    fitted = segment_model(model, "--model")
    shares = fitted.rollup.mix_names() if fitted.rollup else {}
    used = {folded((shares[e.name][0] if e.name in shares else e).name) for e in fitted.columns}
    for column in (design.arms, design.outcome):
        if folded(column.name) in used:
            raise InputError(
                f"These segments were formed from {column.name}, so any gain would be built in. "
                f"Run `sortal segment` again with --ignore {design.arms.name} "
                f"--outcome {design.outcome.name}."
            )


def _check_counts(run: Run, cells: Cells, design: _Design) -> None:
    counts = cells.counts
    if (counts.sum(axis=1) - counts.max(axis=1)).sum() <= 0.02 * counts.sum():
        raise InputError(
            f"Each group of {design.groups.name} got one arm only, "
            "so the groups are the arms, and there is nothing to compare."
        )
    if left := len(run.table) - int(counts.sum()):
        run.notes.append(
            f"{counted(left, 'row')} with no group, arm or outcome could not be counted."
        )
    if few := int((counts < FEW_ROWS).sum()):
        run.notes.append(
            f"{few} of the {counts.size} pairs of segment and arm have under {FEW_ROWS} rows, "
            "so their figures are rough."
        )


def _analysis(design: _Design, cells: Cells) -> tuple[pl.DataFrame, dict[str, Any]]:
    whole, (gain, error), is_rate = (
        cells.over(0),
        experiments.gain(cells),
        design.success is not None,
    )
    best, single = experiments.best_arms(whole)
    groups, arms = (waves.labels_of(each) for each in (design.groups, design.arms))

    def figures(of: Cells, at: Any) -> dict[str, Any]:
        if not (rows := int(of.counts[at])):
            return {"rows": 0, "mean": None, "low": None, "high": None}
        mean, reach = float(design.sign * of.means[at]) + 0.0, Z * float(of.variances[at]) ** 0.5
        low, high = (
            wilson(mean * of.effective[at], of.effective[at])
            if is_rate
            else (mean - reach, mean + reach)
        )
        return {"rows": rows, "mean": mean, "low": float(low), "high": float(high)}

    entries = []
    for at, group in enumerate(groups):
        lead = whole.means[at, best[at]] - whole.means[at, single]
        is_clear = lead > Z * np.sqrt(whole.variances[at, best[at]] + whole.variances[at, single])
        own = [{"arm": arm, **figures(whole, (at, place))} for place, arm in enumerate(arms)]
        entries.append(
            {
                "id": group,
                "size": int(whole.counts[at].sum()),
                "best_arm": arms[best[at]],
                "beats_best_single_arm": bool(is_clear),
                "arms": own,
            }
        )
    rows = [
        {"segment": each["id"], **cell, "best": cell["arm"] == each["best_arm"]}
        for each in entries
        for cell in each["arms"]
    ]
    parts = (
        (design.groups, "the segments"),
        (design.arms, "the arms"),
        (design.outcome, "the outcome"),
    )
    return pl.DataFrame(rows, infer_schema_length=None), {
        "stage": "analysis",
        "outcome": design.outcome.name,
        "is_rate": is_rate,
        "gain": gain,
        "gain_low": gain - Z * error,
        "gain_high": gain + Z * error,
        "best_single_arm": arms[single],
        "helps": gain - Z * error > 0,
        "arms": [{"arm": arm, **figures(whole.over(0), place)} for place, arm in enumerate(arms)],
        "segments": entries,
        "columns": [
            {"name": each.name, "kind": each.kind, "used": True, "reason": part}
            for each, part in parts
        ],
    }
