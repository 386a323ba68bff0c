"""Turn requests into screens, parts and actions, with the busy and failed states that all share."""

import logging
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import cache
from importlib.resources import files

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import path
from django.views.decorators.http import require_POST, require_safe

from sortal.errors import InputError
from sortal.jobs.studio.questions import question, worded
from sortal.jobs.studio.settings import READING, settings_for
from sortal.jobs.studio.tasks import StillWorking
from sortal.jobs.studio.web.downloads import download
from sortal.jobs.studio.web.screens import data, label, outliers, segments, start, take
from sortal.jobs.studio.web.visit import Context, Visit
from sortal.report.page import environment, plotly_source

STEPS = {
    "data": data.SCREEN,
    "segments": segments.SCREEN,
    "outliers": outliers.SCREEN,
    "label": label.SCREEN,
    "take": take.SCREEN,
}
SCREENS = {"start": start.SCREEN, **STEPS}
CHANGES = {  # of the plan, from any screen
    "option": data.set_options,
    "undo": lambda visit: visit.work.travel(-1),
    "redo": lambda visit: visit.work.travel(1),
}
TASKS = {
    "cancel": lambda visit: visit.work.tasks.cancel(),
    "retry": lambda visit: None,  # every action forgets what has failed
}
TEMPLATES = "jobs/studio/web/templates/"
STALE = "Another tab has changed things since this page was drawn, so that was not done."
ASSETS: dict[str, Callable[[], str | bytes]] = {
    "studio.css": lambda: _render("studio.css", {}),
    "studio.js": lambda: _render("studio.js", {}),
    "plotly.js": plotly_source,
    "htmx.js": (files("django_htmx") / "static/django_htmx/htmx-2.min.js").read_bytes,
}


@require_safe
def screen(request: HttpRequest, name: str = "") -> HttpResponse:
    work = _visit(request).desk.work
    name = name or ("segments" if work and (work.plan.result or work.plan.edits) else "data")
    if name not in SCREENS:
        raise Http404
    return _shown(request, name)


@require_POST
def action(request: HttpRequest, name: str, verb: str) -> HttpResponse:
    if name not in SCREENS or not (act := {**SCREENS[name].actions, **CHANGES, **TASKS}.get(verb)):
        raise Http404
    visit, message = _visit(request), ""
    try:
        with visit.desk.lock:
            needs_plan = verb in CHANGES or (SCREENS[name].follows_plan and verb not in TASKS)
            if name != "start" or needs_plan:
                _check_fresh(request, needs_plan)
                visit.work.tasks.forget_failures()
            name = act(visit) or name
    except (StillWorking, CancelledError):
        message = "The table is not ready for that yet. Try again in a moment."
    except InputError as error:
        message = worded(str(error))
    return _shown(request, name, message)


@require_safe
def part(request: HttpRequest, name: str, piece: str) -> HttpResponse:
    if name not in SCREENS or piece not in SCREENS[name].parts:
        raise Http404
    try:
        _check_fresh(request, SCREENS[name].follows_plan)
        return HttpResponse(_render(f"{piece}.html", SCREENS[name].parts[piece](_visit(request))))
    except Exception as error:
        state = _state_of(error) | {"again": f"{name}/part/{piece}?{request.GET.urlencode()}"}
        return HttpResponse(_render("waiting.html", state | {"error": worded(state["error"])}))


@require_safe
def asset(request: HttpRequest, name: str) -> HttpResponse:
    if name not in ASSETS:
        raise Http404
    kind = "text/css" if name.endswith(".css") else "text/javascript"
    headers = {"Cache-Control": "private, max-age=86400"}  # each run has a path of its own
    return HttpResponse(_asset(name), f"{kind}; charset=utf-8", headers=headers)


urlpatterns = [
    path("", screen),
    path("assets/<name>", asset),
    path("download/<name>", download),
    path("<name>", screen),
    path("<name>/part/<piece>", part),
    path("<name>/<verb>", action),
]


def _visit(request: HttpRequest) -> Visit:
    given = request.POST if request.method == "POST" else request.GET
    return Visit(request.META["sortal.desk"], given, request.FILES)


def _check_fresh(request: HttpRequest, needs_plan: bool) -> None:
    theirs, count = request.headers.get("X-Seen", "").split("-"), 1 + needs_plan
    if theirs[:count] != _visit(request).desk.seen.split("-")[:count]:
        raise InputError(STALE)


def _shown(request: HttpRequest, name: str, message: str = "") -> HttpResponse:
    visit = _visit(request)
    name, work = name if visit.desk.work else "start", visit.desk.work
    # Taken before the screen is: if the plan moves meanwhile, this page counts as stale.
    frame: Context = {"seen": visit.desk.seen, "screen": name, "message": message}
    frame |= {"steps": STEPS, "work": work, "base": f"{request.META['SCRIPT_NAME']}/"}
    frame |= {"title": SCREENS[name].title, "is_whole": "HX-Request" not in request.headers}
    try:
        return HttpResponse(_render(f"{name}.html", frame | SCREENS[name].show(visit)))
    except Exception as error:
        state = _state_of(error)
    if state["busy"] and request.headers.get("HX-Trigger") == "progress":
        # Only the bar is drawn again, so that a click on Cancel is never lost.
        return HttpResponse(
            _render("progress.html", frame | state), headers={"HX-Retarget": "#progress"}
        )
    if state["error"] and work:
        lines, rows = work.tables_so_far(work.plan)
        names = [name for own in (lines, rows) if own for name in own.table.schema]
        state["question"] = question(state["error"], work.plan, names)
        state |= {"settings": settings_for(lines, rows), "is_unread": not lines, "reading": READING}
    return HttpResponse(_render("halted.html", frame | state))


def _state_of(error: Exception) -> Context:
    """Neither busy nor an error means that the work was cancelled."""
    if isinstance(error, StillWorking | CancelledError):
        return {"busy": error if isinstance(error, StillWorking) else None, "error": ""}
    if isinstance(error, MemoryError):
        return {"busy": None, "error": "There is not enough memory for this table."}
    if isinstance(error, InputError):
        return {"busy": None, "error": str(error)}
    logging.getLogger(__name__).error("The studio failed.", exc_info=error)
    words = f"This is a fault in sortal ({type(error).__name__}). The terminal has the details."
    return {"busy": None, "error": words}


def _render(template: str, context: Context) -> str:
    return environment().get_template(TEMPLATES + template).render(context)


@cache
def _asset(name: str) -> str | bytes:
    return ASSETS[name]()
