"""One row at a time to label, beside how well the labels so far predict the rest."""

from collections import Counter

from sortal.jobs.common.label_sheets import AUDIT
from sortal.jobs.studio.questions import worded
from sortal.jobs.studio.web.visit import Context, Screen, Visit
from sortal.learning.diagnostics import MIN_TEST_ROWS
from sortal.table.values.names import folded, match

KEYS = "1234567890qwertyuiopadfghjkl"  # s skips, and z goes back


def show(visit: Visit) -> Context:
    """It shows no prediction, nor which rows are audit rows, since either would sway the label."""
    labelling, target = visit.labelling, visit.labelling.target
    classes = labelling.round["classes"] if target else []
    if not target or visit.text("setup"):
        rows = labelling.rows()
        setup = {"target": target, "classes": classes, "names": rows.table.schema}
        return setup | {"is_setup": True, "noun": "customers" if rows.log else "rows"}
    offer, offers = labelling.next_offer(), labelling.round["offers"]
    answered = [own for own in offers if own["is_answered"]]
    cells = labelling.blank_sheet(target, offers).shown[offers.index(offer)] if offer else {}
    return _accuracy(visit) | {
        "is_setup": False,
        "target": target,
        "keys": KEYS,
        "classes": classes,
        "counts": Counter(labelling.labels.values()),
        "offer": offer,
        "cells": cells,
        "previous": answered[-1] if answered else None,
        "sheet": visit.work.workspace.folder / labelling.round["sheet"],
    }


def accuracy(visit: Visit) -> Context:
    """The page asks for this when the user pauses, until the fit has caught up."""
    visit.labelling.refit()
    return _accuracy(visit)


def _accuracy(visit: Visit) -> Context:
    labelling = visit.labelling
    is_current = labelling.is_fit_current  # first, so that a fit that ends now is not missed
    fit, error = labelling.fit, labelling.fit_error
    offers = labelling.round["offers"]
    return {
        "fit": fit
        if fit and labelling.can_fit and fit.summary["target"] == labelling.target
        else None,
        "fit_error": error and worded(str(error)),
        "is_behind": labelling.can_fit and not is_current,
        "n_audited": sum(own["why"] == AUDIT and bool(own["label"]) for own in offers),
        "n_needed": MIN_TEST_ROWS,
    }


def begin(visit: Visit) -> None:
    classes = None if visit.text("task") == "number" else visit.text("classes").split("\n")
    visit.labelling.begin(visit.text("target"), classes and [own.strip() for own in classes])


def answer(visit: Visit) -> None:
    labelling, typed = visit.labelling, visit.text("typed")
    label = _completed(typed, labelling.round["classes"]) if typed else visit.text("label")
    labelling.answer(visit.text("target"), visit.whole("row"), label or None)


def _completed(typed: str, classes: list[str]) -> str:
    """Part of a label will do, if no other has it."""
    holders = [name for name in classes if folded(typed) in folded(name)]
    return match(typed, classes) or (holders[0] if len(holders) == 1 else typed)


def go_back(visit: Visit) -> None:
    visit.labelling.go_back(visit.text("target"), visit.whole("row"))


SCREEN = Screen(
    "Label",
    show,
    {"begin": begin, "answer": answer, "back": go_back},
    {"accuracy": accuracy},
    follows_plan=False,
)
