"""The unusual rows, a page at a time, each to be marked right or wrong."""

from sortal.jobs.studio.cells import as_cells
from sortal.jobs.studio.review import MARKS, mark, ranked
from sortal.jobs.studio.web.visit import Context, Screen, Visit

PAGE_ROWS = 10


def show(visit: Visit) -> Context:
    work, found = visit.work, ranked(visit.work)
    page, marks = visit.page(found.ranking.height, PAGE_ROWS), work.workspace.state["marks"]
    some = found.ranking[page["start"] : page["stop"]]
    cells = as_cells(work.dataset(work.plan).written_rows(some["row"].to_numpy().astype(int)))
    return {
        "view": found.result.view,
        "page": page,
        "rows": [
            row | {"cells": own, "named": _named(row, own), "mark": marks.get(str(row["row"]))}
            for row, own in zip(some.to_dicts(), cells, strict=True)
        ],
        "n_marked": len(marks),
        "n_right": sum(marks.values()),
        "sheet": MARKS,
    }


def _named(row: Context, cells: dict[str, str]) -> list[str]:
    """Each part of a reason starts with the column that it is about."""
    parts = row["outlier_reason"].split(". Also ")
    about = ([name for name in cells if part.startswith(f"{name} ")] for part in parts)
    return [max(names, key=len) for names in about if names]


def set_mark(visit: Visit) -> None:
    mark(visit.work, visit.whole("row"), {"right": True, "wrong": False}.get(visit.text("mark")))


SCREEN = Screen("Outliers", show, {"mark": set_mark}, follows_plan=False)
