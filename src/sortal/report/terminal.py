"""The short summary that a command prints."""

import re
import textwrap
from collections.abc import Callable

from sortal.report import wording
from sortal.report.view import View
from sortal.summaries.job import Summary

MAX_SEGMENTS = 12
MAX_NOTES = MAX_LISTED = 8
MAX_WIDTH = 110
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Show control characters rather than letting them steer the terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def terminal_view(
    view: View[Summary], width: int = 100, reworded: Callable[[str], str] = str
) -> str:
    notes = view.summary["notes"]
    remarks = wording.set_aside(view.summary)
    remarks += [f"Data check: {found}" for found in wording.data_check(view.summary)[:MAX_LISTED]]
    remarks += [f"Note: {note}" for note in notes[:MAX_NOTES]]
    lines = [*map(reworded, view.lines()), *[""] * bool(remarks), *remarks]
    if len(notes) > MAX_NOTES:
        lines.append(f"The report has {len(notes) - MAX_NOTES} more notes.")
    return "\n".join(_wrapped(printable(line), min(max(width, 40), MAX_WIDTH)) for line in lines)


def _wrapped(line: str, width: int) -> str:
    indent = " " * (len(line) - len(line.lstrip()))
    return textwrap.fill(line, width, subsequent_indent=indent, break_on_hyphens=False)
