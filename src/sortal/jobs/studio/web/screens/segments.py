"""The segments, their edits, the other answers, and the map with the rows behind it."""

from collections import Counter
from typing import Any

import numpy as np
from markupsafe import Markup

from sortal.discover.methods import METHODS
from sortal.errors import InputError
from sortal.explain.formatting import percent, shortened
from sortal.jobs.common.groups.charts import coloured, segment_map
from sortal.jobs.common.result import segment_model
from sortal.jobs.studio.cells import as_cells
from sortal.jobs.studio.exploration import solution
from sortal.jobs.studio.questions import question
from sortal.jobs.studio.sampled import Segmented
from sortal.jobs.studio.settings import METHOD
from sortal.jobs.studio.web.visit import Context, Screen, Visit
from sortal.report.charts import GREY, Figure, PlainData, text
from sortal.report.page import environment

SHOWN_ROWS = 50
MAX_TITLE = 50  # characters, on an axis of the map


def show(visit: Visit) -> Context:
    work, plan = visit.work, visit.work.plan
    result, searched = work.stage(plan).result, work.stage(plan.unedited).result.summary
    names = {*work.dataset(plan).table.schema, *work.rows(plan).table.schema}
    context: Context = {"s": result.view.for_template(), "view": result.view}
    report = environment().get_template(result.view.template)
    lead = environment().get_template("jobs/common/groups/report.html").blocks["lead"]
    return context | {
        "lead": Markup("".join(lead(report.new_context(context)))),
        "map": _lassoable_map(result.pictures["map"], context["s"]["segments"]),
        "n_dots": len(result.pictures["map"]["x"]),
        "is_flat": result.pictures["map"]["is_flat"],
        "n_described": len(result.table),
        "methods": METHOD.choices,
        "takes_k": _takes_k(plan.options.get("method")),
        "solutions": _solutions(searched),
        "taken": searched.get("solution"),
        "notes": [question(own, plan, names) for own in result.summary["notes"]],
    }


def _takes_k(method: str | None) -> bool:
    return method not in METHODS or "k" in METHODS[method].takes


def _lassoable_map(points: PlainData, segments: list[PlainData]) -> Figure:
    """Each dot carries its place on the map, and each trace its segment's number."""
    figure = segment_map({**points, "titles": list(map(_short_title, points["titles"]))}, segments)
    places = np.array(points["segment"])
    for trace, at in zip(figure["data"], np.unique(places), strict=True):
        trace["customdata"] = np.flatnonzero(places == at).tolist()
        trace["meta"] = segments[at]["id"] if at >= 0 else None
    figure["layout"]["dragmode"] = "lasso"
    return figure


def _short_title(title: str) -> str:
    """A title lists columns, the weightiest first."""
    while len(title) > MAX_TITLE and ", " in title:
        title = title.rpartition(", ")[0]
    return shortened(title, MAX_TITLE)


def _solutions(summary: Any) -> list[Context]:
    if not (others := summary.get("runners_up")):
        return []
    sizes = [own["size"] for own in summary["segments"]]
    taken = {key: summary[key] for key in ("k", "method", "verdict", "stability")}
    return sorted(
        [taken | {"id": summary["solution"], "sizes": sizes}, *others], key=lambda own: own["id"]
    )


def selection(visit: Visit) -> Context:
    """A segment has its card's figures, which cover more rows than the map."""
    work, plan = visit.work, visit.work.plan
    stage = work.stage(plan)
    segments = coloured(stage.result.summary["segments"])
    places = np.array(stage.result.pictures["map"]["segment"])
    chosen = next((own for own in segments if str(own["id"]) == visit.text("segment")), None)
    if chosen:
        dots = np.flatnonzero(places == segments.index(chosen))
        figures = [*chosen["highlights"], *chosen["results"]]
    else:
        lassoed = set(visit.text("dots").split(","))
        dots = np.array([dot for dot in range(len(places)) if str(dot) in lassoed], np.int64)
        figures = stage.mapped.highlights(dots) if len(dots) else []
    shown = dots[:SHOWN_ROWS]
    positions = stage.mapped.positions[shown]
    members = [segments[at] if at >= 0 else None for at in places[shown]]
    rows = work.rows(plan)
    cells = as_cells(rows.written_rows(positions).drop(rows.ticks))
    counts = Counter(places[dots].tolist()).most_common()
    return {
        "chosen": chosen,
        "n_dots": len(dots),
        "share": len(dots) / max(len(places), 1),
        "mix": [(segments[at], count / len(dots)) for at, count in counts if at >= 0],
        "figures": figures,
        "noun": stage.result.summary["noun"],
        "rows": list(
            zip(
                positions.tolist(),
                members,
                cells,
                strict=True,
            )
        ),
    }


def flows(visit: Visit) -> Context:
    work, plan, letter = visit.work, visit.work.plan, visit.text("solution")
    stage, other = work.stage(plan), work.stage(solution(plan, letter).unedited).result
    theirs = segment_model(other, "studio").apply(stage.mapped.frame)["segment"].to_list()
    pairs = Counter(zip(stage.result.pictures["map"]["segment"], theirs, strict=True))
    return {"letter": letter, "n_dots": len(theirs), "figure": _sankey(stage.result, other, pairs)}


def _sankey(now: Segmented, other: Segmented, pairs: Counter[tuple[int, int]]) -> Figure:
    """`pairs` count rows by their position among the segments now, and their id in the other."""
    left, right = (coloured(own.summary["segments"]) for own in (now, other))
    target = {own["id"]: len(left) + at for at, own in enumerate(right)}
    links = sorted((at, target[id], rows) for (at, id), rows in pairs.items() if at >= 0 and id)
    sources, targets, rows = zip(*links, strict=True)
    node = {
        "label": [
            f"{own['id']}. {text(own['name'], 45)} ({percent(own['share'])})"
            for own in (*left, *right)
        ],
        "color": [own["colour"] for own in left] + [GREY] * len(right),
    }
    link = {"source": sources, "target": targets, "value": rows}
    link["color"] = tuple(f"{left[at]['colour']}50" for at in sources)
    trace = {"type": "sankey", "arrangement": "fixed", "valueformat": ",d", "valuesuffix": " rows"}
    trace_parts = {"node": node | {"pad": 12, "thickness": 14, "line": {"width": 0}}, "link": link}
    height = min(max(34 * max(len(left), len(right)), 300), 900)
    layout = {"height": height, "margin": dict.fromkeys("lrtb", 8)}
    return {"data": [{**trace, **trace_parts}], "layout": layout}


def _edit(visit: Visit, **change: Any) -> None:
    visit.work.adopt(visit.work.plan.with_edit(**change), visit.work.stage)


def reword(visit: Visit) -> None:
    """Only what was changed is kept, so an untouched sentence still follows later edits."""
    id, entries = (
        visit.whole("segment"),
        visit.work.stage(visit.work.plan).result.summary["segments"],
    )
    was: Any = next((own for own in entries if own["id"] == id), {})
    change = {
        option: {str(id): words}
        for option, key in (("rename", "name"), ("describe", "sentence"))
        if (words := " ".join(visit.text(key).split())) != was.get(key)
    }
    if not all(words[str(id)] for words in change.values()):
        raise InputError("A segment needs a name and a sentence.")
    if change:
        _edit(visit, **change)


def split(visit: Visit) -> None:
    _edit(visit, split=visit.whole("segment"))


def merge(visit: Visit) -> None:
    if len(ids := visit.given.getlist("segment")) < 2:
        raise InputError("Tick two or more segments to merge.")
    _edit(visit, merge=",".join(ids))


def search_again(visit: Visit) -> None:
    work, method = visit.work, visit.text("method")
    k = visit.whole("k", 0) if _takes_k(method) else None
    work.adopt(work.plan.with_options(k=k or None, method=method), work.stage)


def take_solution(visit: Visit) -> None:
    visit.work.adopt(solution(visit.work.plan, visit.text("solution")), visit.work.stage)


SCREEN = Screen(
    "Segments",
    show,
    {
        "reword": reword,
        "split": split,
        "merge": merge,
        "search": search_again,
        "solution": take_solution,
    },
    {"selection": selection, "flows": flows},
)
