"""The columns, with their kinds and roles, and the settings that apply to this table."""

from pathlib import Path

from sortal.errors import InputError
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.studio.columns import ROLES, listed_roles, reason_for, role_name, sketch, with_role
from sortal.jobs.studio.questions import question
from sortal.jobs.studio.settings import applying, settings_for, with_setting
from sortal.jobs.studio.web.visit import Context, Screen, Visit
from sortal.table.sampling.sample import survey
from sortal.table.schema.roles import Role
from sortal.table.values.read_options import KINDS

PAGE_COLUMNS, SKETCHED_ROWS = 60, 20_000


def show(visit: Visit) -> Context:
    work, plan = visit.work, visit.work.plan
    lines, problem = work.dataset(plan), None
    try:
        rows = work.rows(plan)
        roles = listed_roles(rows)
    except InputError as error:  # the remedy is among the columns, so they are still listed
        problem, table = (
            question(str(error), plan, lines.table.schema),
            work.for_other_jobs(plan)[0],
        )
        rows = table.assessed(table.kinds)
        roles = [Role(own.column, False, own.reason) for own in rows.columns]
    page, footer = visit.page(len(roles), PAGE_COLUMNS), rows.footer([])
    names = {*lines.table.schema, *rows.table.schema}
    return {
        "s": {**rows.header("studio"), **footer},
        "n_columns": len(roles),
        "n_used": sum(role_name(role, plan) == "use" for role in roles),
        "columns": _columns(visit, rows, roles[page["start"] : page["stop"]]),
        "page": page,
        "problem": problem,
        "notes": [question(note, plan, names) for note in footer["notes"]],
        "kinds": KINDS,
        "roles": ROLES,
        "groups": applying(plan, lines, rows),
        "settings": settings_for(lines, rows),
    }


def _columns(visit: Visit, rows: Dataset, roles: list[Role]) -> list[Context]:
    work, plan = visit.work, visit.work.plan
    some = work.tasks.get(
        "Drawing the columns", plan.options, lambda: survey(rows.table, SKETCHED_ROWS)
    )
    searched = work.stage_so_far(plan.unedited)
    entries = searched.result.summary["columns"] if searched else []
    passed_over = {own["name"]: own["reason"] for own in entries if not own["used"]}
    ungated = {own.column.name: own.column for own in rows.columns}
    return [
        {
            "role": role,
            "chosen": (chosen := role_name(role, plan)),
            "reason": reason_for(role, plan),
            "passed_over": chosen == "use" and passed_over.get(role.column.name),
            "sketch": sketch(ungated[role.column.name], some),
        }
        for role in roles
    ]


def set_role(visit: Visit) -> None:
    work, name = visit.work, visit.text("column")
    work.adopt(with_role(work.plan, name, visit.text("role"), work.rows), work.rows)


def set_kind(visit: Visit) -> None:
    work, pair = visit.work, f"{visit.text('column')}={visit.text('kind')}"
    work.adopt(with_setting(work.plan, "kind", pair), work.rows)


def set_options(visit: Visit) -> None:
    """One doubt may hide another, so a setting is kept even if the table still cannot be read."""
    plan = visit.work.plan
    for name, text in zip(
        visit.given.getlist("option"), visit.given.getlist("value"), strict=False
    ):
        plan = with_setting(plan, name, text)
    visit.work.adopt(plan, lambda plan: None)


def set_dictionary(visit: Visit) -> None:
    """With no file, it is taken away."""
    work, file = visit.work, visit.files.get("file")
    name = file and work.workspace.keep(Path(file.temporary_file_path()), file.name)
    work.adopt(work.plan.with_options(dictionary=name), work.rows)


SCREEN = Screen("Data", show, {"role": set_role, "kind": set_kind, "dictionary": set_dictionary})
