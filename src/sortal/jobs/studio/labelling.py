"""Keep rows ready to label, and a predictor fitted to the labels, while the user goes on."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Literal

import numpy as np
import polars as pl

from sortal.errors import InputError
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.label_sheets import ROW, WHY, is_labelled
from sortal.jobs.common.opening import open_dataset
from sortal.jobs.common.result import Result
from sortal.jobs.learn.job import learn
from sortal.jobs.learn.summary import LearnSummary
from sortal.jobs.pick.job import pick
from sortal.jobs.studio.cells import BlankSheet
from sortal.jobs.studio.exploration import READ, Exploration
from sortal.jobs.studio.plan import Options
from sortal.jobs.studio.recipe import RecipeStep
from sortal.jobs.studio.tasks import BackgroundTask
from sortal.jobs.studio.workspace import LabelRound, Offer
from sortal.table.values.columns import as_text, labels_in, level_key
from sortal.table.values.names import folded, match

PICKED, AUDITED = 18, 12  # in each batch; 50 labels then bring the audit rows that a test needs
LOW = 15  # rows in hand at which the next batch is picked
REFIT_EVERY = 10  # labels, unless the user pauses
MAX_CLASSES, MAX_CLASS_LENGTH = 200, 200


class Labelling:
    def __init__(self, work: Exploration) -> None:
        self.work = work
        self.fit: Result[LearnSummary] | None = None  # the latest
        self._fitting: BackgroundTask[Any] | None = None
        self._fitted_on: object = None

    @property
    def target(self) -> str:
        return self.work.workspace.state["target"] or ""

    @property
    def round(self) -> LabelRound:
        return self._round_of(self.target)

    @property
    def labels(self) -> dict[int, str]:
        return self._labels(self.target)

    def rows(self, target: str | None = None) -> Dataset:
        """The rows that `target` is labelled on; without one, those of a new round."""
        work, plan = self.work, self.work.plan
        if target is None:
            return work.rows(plan) if "per" in plan.options else work.dataset(plan)
        if not (name := self._round_of(target)["customers"]):
            return work.for_other_jobs(plan)[0]
        return work.tasks.get(READ, name, partial(open_dataset, work.workspace.own_file(name)))

    def begin(self, target: str, classes: list[str] | None) -> None:
        """With no list, the labels are numbers. Those that were given stay, whatever it becomes."""
        rounds, target = self.work.workspace.state["labels"], " ".join(target.split())
        known = match(target, rounds)
        dataset = self.rows(known)
        target = known or match(target, dataset.table.schema) or target
        if not target or folded(target) in map(folded, dataset.added_names([ROW, WHY]).values()):
            raise InputError(f"Give the labels' column a name, other than {ROW} or {WHY}.")
        if classes is not None:
            classes = _checked(target, classes if any(classes) else _classes_in(dataset, target))
        if known and bool(classes) != bool(rounds[known]["classes"]) and self._labels(known):
            raise InputError(f"{target} has labels of the other sort. Give this column a new name.")
        own = rounds[known] if known else self._new_round(target, dataset)
        with self.work.workspace.changing() as state:
            state["labels"].setdefault(target, own)["classes"] = classes or []
            state["target"] = target

    def _new_round(self, target: str, dataset: Dataset) -> LabelRound:
        """A log's customers are written down as they are now, since labels point to their rows."""
        workspace, customers = self.work.workspace, None
        taken = {own["sheet"].casefold() for own in workspace.state["labels"].values()}
        stem = "labels-" + re.sub(r"\W+", "-", target)[:60].strip("-")
        stem += f"-{len(taken) + 1}" * (f"{stem}.csv".casefold() in taken)
        if dataset.log:
            customers = f"customers-{len(taken) + 1}.parquet"
            names = (name for name in dataset.table.schema if name not in dataset.ticks)
            workspace.write_own(customers, dataset.table.select(names))
        return {"classes": [], "customers": customers, "offers": [], "sheet": f"{stem}.csv"}

    def next_offer(self) -> Offer | None:
        """None if no row is left."""
        if len(waiting := self._waiting()) <= LOW:
            key = self.target, len(self.round["offers"])
            batch = self.work.tasks.start("Choosing rows to label", key, partial(self._pick, *key))
            if not waiting:
                batch.result()
        return next(iter(self._waiting()), None)

    def answer(self, target: str, row: int, label: str | None) -> None:
        """With no label, the row is skipped."""
        with self._answering() as own:
            offer = next((offer for offer in own["offers"] if offer["row"] == row), None)
            if target != self.target or not offer or offer["is_answered"]:
                raise InputError(
                    "That row was answered in another tab, so this answer is not kept."
                )
            if label is not None and not own["classes"]:
                label = _as_number(label)
            elif label is not None and label not in own["classes"]:
                raise InputError(f"“{label}” is not one of the labels.")
            offer["label"], offer["is_answered"] = label, True
        if label and len(self.labels) % REFIT_EVERY == 0:
            self.refit()

    def go_back(self, target: str, row: int) -> None:
        with self._answering() as own:
            answered = [offer for offer in own["offers"] if offer["is_answered"]]
            if target != self.target or not answered or answered[-1]["row"] != row:
                raise InputError("Another tab has answered since, so nothing was taken back.")
            answered[-1]["label"], answered[-1]["is_answered"] = None, False

    @contextmanager
    def _answering(self) -> Iterator[LabelRound]:
        """Change the round, and then write its sheet."""
        with self.work.workspace.changing() as state:
            own = state["labels"][self.target]
            blank = self.blank_sheet(self.target, own["offers"])
            yield own
        labels = [offer["label"] for offer in own["offers"]]
        self.work.workspace.write_sheet(own["sheet"], blank.as_csv(labels))

    def sheet(self, target: str) -> pl.DataFrame:
        """The sheet that `pick` would have written, with the labels so far."""
        offers = self._round_of(target)["offers"]
        return self.blank_sheet(target, offers).filled([own["label"] for own in offers])

    def blank_sheet(self, target: str, offers: list[Offer]) -> BlankSheet:
        dataset, rows = self.rows(target), [own["row"] for own in offers]
        classes, names = self._round_of(target)["classes"], dataset.added_names([ROW, WHY])

        def make() -> BlankSheet:
            added = [
                pl.Series(names[ROW], rows, pl.Int64),
                pl.Series(target, [None] * len(rows), pl.String),
                pl.Series(names[WHY], [own["why"] for own in offers], pl.String),
            ]
            cells = dataset.written_rows(np.array(rows, np.int64)).drop(target, strict=False)
            return BlankSheet.of(pl.DataFrame(added).hstack(cells), classes)

        key = self.work.plan.reading, target, classes, rows
        return self.work.tasks.get("Laying out the rows", key, make)

    @property
    def is_fit_current(self) -> bool:
        fitting = self._fitting
        return self._fitted_on == self._to_fit() and bool(fitting and fitting.future.done())

    @property
    def fit_error(self) -> BaseException | None:
        return self._fitting.future.exception() if self._fitting and self.is_fit_current else None

    @property
    def can_fit(self) -> bool:
        return len(set(self.labels.values())) > 1

    def refit(self) -> None:
        """One fit runs at a time, so slow fits skip labels and do not queue."""
        is_busy = self._fitting and not self._fitting.future.done()
        if self.can_fit and not is_busy and not self.is_fit_current:
            self._fitted_on, target = self._to_fit(), self.target
            self._fitting = BackgroundTask("Learning", partial(self._learn, target))

    def predictions(self) -> Result[LearnSummary]:
        """A fit to all the labels so far."""
        return self.work.tasks.get("Learning", self._to_fit(), partial(self._learn, self.target))

    def step(self) -> RecipeStep:
        workspace, customers = self.work.workspace, self.round["customers"]
        options = self._options(self.target) | {"task": self._task(self.target)}
        options["labels"] = str(workspace.folder / self.round["sheet"])
        data = workspace.own_file(customers) if customers else workspace.data
        return RecipeStep("learn", (data,), options)

    def _round_of(self, target: str) -> LabelRound:
        return self.work.workspace.state["labels"][target]

    def _labels(self, target: str) -> dict[int, str]:
        offers = self._round_of(target)["offers"]
        return {own["row"]: own["label"] for own in offers if own["label"]}

    def _task(self, target: str) -> Literal["category", "number"]:
        return "category" if self._round_of(target)["classes"] else "number"

    def _to_fit(self) -> object:
        return self._options(self.target), self.labels

    def _waiting(self) -> list[Offer]:
        return [own for own in self.round["offers"] if not own["is_answered"]]

    def _options(self, target: str) -> Options:
        """The plan's roles hold as far as these rows have those columns."""
        names = set(self.rows(target).table.schema) - {target}
        roles = self.work.plan.only("use", "ignore")
        others = {role: [own for own in given if own in names] for role, given in roles.items()}
        options: Options = {"target": target} | {role: own for role, own in others.items() if own}
        is_own_file = self._round_of(target)["customers"]
        return options if is_own_file else self.work.for_other_jobs(self.work.plan)[1] | options

    def _learn(self, target: str) -> Result[LearnSummary]:
        task, options = self._task(target), self._options(target)
        self.fit = fit = learn(self.rows(target), labels=self.sheet(target), task=task, **options)
        return fit

    def _pick(self, target: str, offered: int) -> None:
        dataset, sheet = self.rows(target), self.sheet(target)
        is_free = np.ones(len(dataset.table), bool)
        if target in dataset.table.schema:
            is_free = ~is_labelled(dataset, target)
        is_free[sheet.to_series().to_numpy()] = False
        if not (free := int(is_free.sum())):
            return
        audit = min(AUDITED, free * AUDITED // (PICKED + AUDITED))
        options: Options = self._options(target) | ({"labels": sheet} if offered else {})
        rows = pick(dataset, min(PICKED, free - audit), audit=audit, seed=offered, **options).rows
        picks = rows.select(dataset.added_names([ROW, WHY]).values()).rows()
        fresh = [Offer(row=row, why=why, label=None, is_answered=False) for row, why in picks]
        self.blank_sheet(target, self._round_of(target)["offers"] + fresh)
        with self.work.workspace.changing() as state:
            if len(offers := state["labels"][target]["offers"]) == offered:
                offers += fresh


def _as_number(label: str) -> str:
    with suppress(ValueError):
        if math.isfinite(number := float(label)):
            return f"{number:.15g}"
    raise InputError(f"{label} is not a number.")


def _classes_in(dataset: Dataset, target: str) -> list[str]:
    if target not in dataset.table.schema:
        return []
    cells = labels_in(dataset.table.select([target]).collect()[target])
    return as_text(cells.drop_nulls().unique().sort().head(MAX_CLASSES + 1)).to_list()


def _checked(target: str, classes: list[str]) -> list[str]:
    tidy = filter(None, (" ".join(name.split()) for name in classes))
    classes = list({level_key(name): name for name in tidy}.values())
    if not 2 <= len(classes) <= MAX_CLASSES or max(map(len, classes)) > MAX_CLASS_LENGTH:
        raise InputError(f"Give from 2 to {MAX_CLASSES} different, short labels, one on each line.")
    for name, read in zip(classes, labels_in(pl.Series(target, classes)), strict=True):
        if read is None:
            raise InputError(f"In a sheet, “{name}” means that a row has no label. Reword it.")
    return classes
