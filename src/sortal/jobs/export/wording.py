"""What the deck and the workbook both say, and how they write numbers."""

import math
import re
import unicodedata
from typing import Any

from sortal.explain.formatting import counted, counted_rows, percent, shortened
from sortal.jobs.common.groups.summary import GroupEntry, GroupsSummary
from sortal.report import wording

MAX_NAMED = 14  # columns in one sentence
MOMENT_FORMATS = {"date": "d mmm yyyy", "time": "hh:mm", "year": "0"}
EXCEL_EPOCH = 25_569  # days from Excel's day 0 to 1970
# Advice that only whoever ran it can take, and remarks on what only the report has.
_NOT_FOR_SLIDES = re.compile(r"(^| )(--[a-z]|[a-z_]+=)|^The (map|profile table) |^Put their ")
SHORT_SHARE = "[<0.095]0.0%;0%"  # as sentences write them


def title(summary: GroupsSummary[Any]) -> str:
    what = counted(summary["k"], "group" if summary["job"] == "evaluate" else "segment")
    return f"{what} of {counted_rows(summary['n_rows'], summary['noun'])}"


def named(segment: GroupEntry[Any]) -> str:
    label = shortened(str(segment["id"]), 30)
    return f"{label}{'.' if label.isdecimal() else ' –'} {shortened(segment['name'], 80)}"


def verdict(summary: GroupsSummary[Any]) -> str:
    return f"Verdict: {summary['verdict']} (stability {summary['stability']:.2f} of 1)"


def rule(segment: GroupEntry[Any]) -> str:
    return (
        f"Rule of thumb: {shortened(segment['rule_words'], 260)}. It finds "
        f"{percent(segment['rule_recall'])} of them, and is right "
        f"{percent(segment['rule_precision'])} of the time."
    )


def method(summary: GroupsSummary[Any]) -> dict[str, list[str]]:
    """Return what was done, under headings."""
    labels = {own["name"]: shortened(own.get("label", own["name"])) for own in summary["columns"]}
    used = [labels[own["name"]] for own in summary["columns"] if own["used"]]
    outcomes = wording.some_of([labels.get(own, own) for own in summary["outcomes"]], MAX_NAMED)
    noise = summary["n_noise"]
    data = [
        f"{summary['input']}: {counted_rows(summary['n_rows'], summary['noun'])}.",
        wording.log(summary),
        f"{counted(len(used), 'column')} used: {wording.some_of(used, MAX_NAMED)}.",
        outcomes and f"Compared, but kept out of the segments: {outcomes}.",
        *wording.set_aside(summary),
        f"In no segment: {counted_rows(noise, summary['noun'])}." if noise else "",
    ]
    parts = {
        "The data": [line for line in data if line],
        verdict(summary): [f"{summary['verdict_words']} {summary['advice']}", *summary["evidence"]],
        "Notes": [*wording.data_check(summary), *summary["notes"]],
    }
    return {heading: lines for heading, lines in parts.items() if lines}


def for_an_audience(note: str) -> str:
    note = re.sub(r", unless you give \S*\w", "", note)
    sentences = re.split(r"(?<=\.) ", note)
    return " ".join(own for own in sentences if not _NOT_FOR_SLIDES.search(own))


def as_cell(value: float | None, unit: str) -> float | None:
    """Return a figure as a spreadsheet counts it."""
    if value is None:
        return None
    return value + EXCEL_EPOCH if unit == "date" else value / 24 if unit == "time" else value


def number_format(unit: str, typical: float | None) -> str:
    """Return a spreadsheet's format, with about three digits for a `typical` figure."""
    if unit in MOMENT_FORMATS:
        return MOMENT_FORMATS[unit]
    if unit == "share":
        return "0.0%"
    size = abs(typical or 100)
    places = min(max((1 if size < 1 else 2) - math.floor(math.log10(size)), 0), 12)
    is_money = unit and unicodedata.category(unit[-1]) == "Sc" and unit == unit.upper()
    places += bool(is_money) and places == 1  # never $9.1
    digits = "#,##0" + f".{'0' * places}" * bool(places)
    literal = "".join(f"\\{character}" for character in unit[:20])
    if is_money:
        return literal + digits
    return digits + "\\ " * unit[:1].isalpha() + literal
