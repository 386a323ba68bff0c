"""From a plan to its results, by way of the jobs. Each is made once, so undoing costs nothing."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, cast

from sortal.errors import InputError
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.groups.findings import findings
from sortal.jobs.common.opening import open_dataset
from sortal.jobs.common.result import segment_model
from sortal.jobs.edit.job import edit, edited_on_rows
from sortal.jobs.edit.options import EditOptions
from sortal.jobs.segment.job import FoundSegments, on_all_rows, rows_to_segment, search_for
from sortal.jobs.segment.options import SegmentOptions
from sortal.jobs.studio.plan import Options, Plan
from sortal.jobs.studio.recipe import RecipeStep
from sortal.jobs.studio.sampled import Segmented, edited_on_sample, found_on_sample, is_large
from sortal.jobs.studio.selection import MappedRows
from sortal.jobs.studio.tasks import StillWorking, TaskCache
from sortal.jobs.studio.workspace import Workspace

READ, SEARCH, DESCRIBE = "Reading the data", "Finding the segments", "Describing the segments"
ROLES = "Looking at the columns"
LAYOUT = ("header", "sheet", "separator")  # these decide which row has which number


@dataclass(frozen=True)
class EditStage:
    """The segments after some of the edits. Of a large table, its rows are the sample."""

    result: Segmented
    mapped: MappedRows


class Exploration:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.tasks = workspace, TaskCache()

    @property
    def plan(self) -> Plan:
        return self.workspace.plan

    def dataset(self, plan: Plan) -> Dataset:
        """The table as it was read, which for a log is its lines."""
        reading = plan.reading
        return self.tasks.get(READ, reading, lambda: open_dataset(self.workspace.data, **reading))

    def options(self, plan: Plan) -> Options:
        """The options as `segment` takes them. A plan has only the name of its dictionary."""
        files = {
            option: str(self.workspace.own_file(name))
            for option, name in plan.only("dictionary").items()
        }
        return plan.options | files

    def for_other_jobs(self, plan: Plan) -> tuple[Dataset, Options]:
        """The table and the options to read it by, less the kinds of a log's customers' columns."""
        dataset = self.dataset(plan)
        kinds = {name: own for name, own in dataset.kinds.items() if name in dataset.table.schema}
        read = Plan(self.options(plan)).with_options(kind=kinds)
        return dataset.with_kinds(kinds), read.reading | read.only("dictionary")

    def rows(self, plan: Plan) -> Dataset:
        """The rows to segment, with their roles."""
        plan = _without_search(plan)
        return self.tasks.get(ROLES, plan.options, lambda: rows_to_segment(self._to_segment(plan)))

    def stage(self, plan: Plan) -> EditStage:
        return self.tasks.get(DESCRIBE, plan, lambda: self._stage(plan))

    def tables_so_far(self, plan: Plan) -> tuple[Dataset | None, Dataset | None]:
        """The table and the rows to segment, where they are at hand."""
        options = _without_search(plan).options
        return self.tasks.peek(READ, plan.reading), self.tasks.peek(ROLES, options)

    def stage_so_far(self, plan: Plan) -> EditStage | None:
        return self.tasks.peek(DESCRIBE, plan)

    def finished(self, plan: Plan) -> tuple[Segmented, list[RecipeStep]]:
        """The segments on all rows, and the steps that make them."""

        def finish() -> tuple[Segmented, list[RecipeStep]]:
            steps, result = self._steps(plan), self._unedited(plan)
            for step in steps[1:]:
                result = _edited(step, result, self._edited_rows(plan))
            return result, steps

        return self.tasks.get("Finishing on all rows", plan, finish)

    def adopt(self, plan: Plan, check: Callable[[Plan], object]) -> None:
        """Make the plan the current one, unless `check`, called on it, fails at once."""
        if plan == self.plan:
            return
        self._leave_for(plan)
        with suppress(StillWorking):
            check(plan)
        with self.workspace.changing() as state:
            state["plans"][state["at"] + 1 :] = [asdict(plan)]
            state["at"] += 1
            state["revision"] += 1

    def travel(self, steps: int) -> None:
        """Undo, or with a positive number redo."""
        plans, at = self.workspace.state["plans"], self.workspace.state["at"] + steps
        if 0 <= at < len(plans):
            self._leave_for(Plan(**plans[at]))
            with self.workspace.changing() as state:
                state["at"] = at
                state["revision"] += 1

    def _leave_for(self, plan: Plan) -> None:
        """Stop the work, and let go of the table, that the next plan has no use for."""
        state, now = self.workspace.state, self.plan
        has_answers = state["marks"] or any(own["offers"] for own in state["labels"].values())
        if has_answers and plan.only(*LAYOUT) != now.only(*LAYOUT):
            raise InputError(
                "Your labels and marks are kept by row, so the sheet, the header and the separator "
                "can no longer change. To start afresh, open a copy of the file under another name."
            )
        if plan.reading != now.reading:
            self.tasks.clear()
        elif solution(plan, "A").options != solution(now, "A").options:
            self.tasks.cancel(sparing=[READ])
            self.tasks.forget_failures()

    def _to_segment(self, plan: Plan) -> SegmentOptions:
        return SegmentOptions(self.dataset(plan), **self.options(plan))

    def _found(self, plan: Plan) -> FoundSegments:
        """One search serves for all its solutions."""
        first, letter = solution(plan, "A"), plan.options.get("solution")
        found = self.tasks.get(SEARCH, first.options, lambda: search_for(self._to_segment(first)))
        return found.taking(letter) if letter else found

    def _unedited(self, plan: Plan) -> Segmented:
        """The first step's result, on all rows."""

        def place() -> Segmented:
            if not plan.result:
                return on_all_rows(self._found(plan))
            return _edited(self._first_step(plan), plan.result, plan.result)

        return self.tasks.get("Placing the rows", plan.unedited, place)

    def _edited_rows(self, plan: Plan) -> Dataset | Segmented:
        return self._unedited(plan) if _edits_own_rows(plan) else self.dataset(plan)

    def _first_step(self, plan: Plan) -> RecipeStep:
        if not plan.result:
            return RecipeStep("segment", (self.workspace.data,), self.options(plan))
        # `edit` describes a model on its rows, and needs something to change.
        folder, first = Path(plan.result), segment_model(plan.result, "studio").segments[0]
        options = plan.only("outcome", "kind", "noun") | {"rename": {first.id: first.name}}
        return RecipeStep("edit", (folder, folder), options)

    def _edit_step(self, plan: Plan, model: int, changes: Options) -> RecipeStep:
        if _edits_own_rows(plan):
            kinds = dict(self.rows(plan).kinds)
            options = plan.only("outcome") | ({"kind": kinds} if kinds else {})
            return RecipeStep("edit", (model, 0), options | changes)
        options = plan.reading | plan.only("outcome") | changes
        return RecipeStep("edit", (model, self.workspace.data), options)

    def _steps(self, plan: Plan) -> list[RecipeStep]:
        """The last edit gives every name and sentence, so they are those that were on screen."""
        cuts = [own for own in plan.edits if _moves_rows(own)]
        before = segment_model(self._unedited(plan), "studio").segments
        now = segment_model(self.stage(plan).result, "studio").segments
        names = {(own.id, own.name) for own in before if not cuts}
        words = {
            "rename": {own.id: own.name for own in now if (own.id, own.name) not in names},
            "describe": {own.id: own.sentence for own in now if own.has_own_sentence},
        }
        last = (cuts[-1] if cuts else {}) | {name: own for name, own in words.items() if own}
        edits = [*cuts[:-1], last] if last and plan.edits else []
        steps = (self._edit_step(plan, at, changes) for at, changes in enumerate(edits))
        return [self._first_step(plan), *steps]

    def _stage(self, plan: Plan) -> EditStage:
        if not plan.edits:
            if plan.result or not is_large((found := self._found(plan)).search.dataset):
                return self._mapped(plan, self._unedited(plan))
            return self._mapped(plan, found_on_sample(found))
        before, changes = self.stage(replace(plan, edits=plan.edits[:-1])), plan.edits[-1]
        if not _moves_rows(changes):
            return replace(before, result=_reworded(before.result, changes))
        step, notes = self._edit_step(plan, 0, changes), list[str]()
        options = EditOptions(before.result, self._edited_rows(plan), **step.options)
        # The cut is made as `edit` makes it, and only described on the sample.
        dataset, model = edited_on_rows(options, before.result.model, notes)
        return self._mapped(plan, edited_on_sample(dataset, model, notes))

    def _mapped(self, plan: Plan, result: Segmented) -> EditStage:
        return EditStage(result, MappedRows.of(self.rows(plan), result.pictures["map"]["rows"]))


def solution(plan: Plan, letter: str) -> Plan:
    """A is the search's own choice, which needs no option."""
    return plan.with_options(solution=None if letter == "A" else letter)


def _edited(step: RecipeStep, model: Segmented | str, rows: object) -> Segmented:
    return cast(Segmented, edit(model, rows, **step.options))


def _without_search(plan: Plan) -> Plan:
    return plan.with_options(k=None, method=None, solution=None)


def _edits_own_rows(plan: Plan) -> bool:
    """A log's customers, and a result's rows, are those that the first step wrote."""
    return bool(plan.result) or "per" in plan.options


def _moves_rows(changes: Options) -> bool:
    return "split" in changes or "merge" in changes


def _reworded(result: Segmented, changes: Options) -> Segmented:
    """Names and sentences change no figure, so no row is looked at."""
    model = segment_model(edit(result, **changes), "studio")
    segments = [
        entry
        | {"name": own.name}
        | dict.fromkeys(("sentence", "gist") * own.has_own_sentence, own.sentence)
        for entry, own in zip(result.summary["segments"], model.segments, strict=True)
    ]
    summary: Any = result.summary | {"segments": segments}
    summary["findings"] = findings(summary, summary["noun"])
    return replace(result, view=type(result.view)(summary), fitted=model)
