"""Write a result as a PowerPoint deck or an Excel workbook.

Both are made from the summary or the report, so they hold nothing that the gate has stopped.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sortal.errors import InputError
from sortal.jobs.common.groups.summary import GroupsSummary
from sortal.jobs.common.result import Result, segment_model
from sortal.jobs.common.signatures import takes
from sortal.jobs.export.options import ExportOptions
from sortal.jobs.export.outline import outline
from sortal.jobs.shorten.view import ShortenView
from sortal.report.page import page_without_charts
from sortal.report.terminal import printable
from sortal.store.folder import REPORT, SUMMARY, write_file
from sortal.table.blocks.filesystem import Location, is_remote

_NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


@takes(ExportOptions)
def export(options: ExportOptions) -> Path:
    """Write a result to a `.pptx` or an `.xlsx` file, and return its path.

    `result` is what a job returned, or the folder that it was saved in. Segments get charts, and
    other results their report's words and tables. The workbook of `shorten` places new rows.
    """
    if is_remote(options.file):
        raise InputError(f"export writes to this machine, and {options.file} is an address.")
    file = Path(options.file).expanduser()
    if (suffix := file.suffix.lower()) not in (".pptx", ".xlsx"):
        raise InputError(f"{file} must end in .pptx, for a deck, or in .xlsx, for a workbook.")
    summary = _summary_of(options.result)
    _check_free(file, options, summary["input"])
    if summary["job"] == "shorten" and suffix == ".xlsx":
        write_file(file, _typing_tool(options.result, summary))
    elif "verdict_words" in summary:
        write_file(file, _of_segments(_writable(summary), suffix))
    else:
        write_file(file, _of_report(options.result, suffix))
    return file


# Each library is slow to import, so these take only the one that they need.
def _of_segments(summary: GroupsSummary[Any], suffix: str) -> bytes:
    if suffix == ".pptx":
        from sortal.jobs.export.deck import deck as packed
    else:
        from sortal.jobs.export.workbook import workbook as packed
    return packed(summary)


def _of_report(result: Any, suffix: str) -> bytes:
    if suffix == ".pptx":
        from sortal.jobs.export.passages import report_deck as packed
    else:
        from sortal.jobs.export.workbook import report_workbook as packed
    if isinstance(result, Result):
        return packed(*outline(_writable(page_without_charts(result.view, result.pictures))))
    with _reading(result, REPORT):
        found = outline(_writable(_read(result, REPORT).decode().partition("<script>")[0]))
    return packed(*found)


def _typing_tool(result: Any, summary: Any) -> bytes:
    from sortal.jobs.export.typing_tool import typing_tool

    model = segment_model(result if isinstance(result, Result) else _folder(result), "export")
    return typing_tool(model, summary["questions"], ShortenView(summary).headline())


def _summary_of(result: Any) -> Any:
    if isinstance(result, Result):
        return result.summary
    if not isinstance(result, str | os.PathLike):
        raise InputError(f"Expected a result or its folder; got {type(result).__name__}.")
    with _reading(result, SUMMARY):
        summary = json.loads(_read(result, SUMMARY))
        summary["job"], summary["input"]
    if "noun" not in summary:
        raise InputError(
            f"{result} is from an older sortal, which kept fewer figures. Run the job again; "
            "with --like and that folder, `segment` keeps its numbers and names."
        )
    return summary


def _folder(result: str | os.PathLike[str]) -> str:
    return re.sub(rf"(^|(?<=[/\\])){re.escape(SUMMARY)}$", "", os.fspath(result)) or "."


def _read(result: str | os.PathLike[str], name: str) -> bytes:
    if is_remote(folder := _folder(result)):
        return Location(f"{folder.rstrip('/')}/{name}", 0).read()
    return Path(folder, name).expanduser().read_bytes()


@contextmanager
def _reading(folder: object, name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{folder} is not a folder that sortal wrote, with a {name}.") from None


def _check_free(file: Path, options: ExportOptions, input_name: str) -> None:
    """A folder knows its input only by name, so no file of that name is replaced."""
    if not os.path.lexists(file):
        return
    inputs = options.result.inputs if isinstance(options.result, Result) else ()
    if str(file.resolve()) in inputs or input_name in (file.name, file.resolve().name):
        raise InputError(f"{file} is the input, and would be replaced. Choose another name.")
    if file.name == "rows.xlsx" and file.with_name(SUMMARY).exists():
        raise InputError(f"{file} holds a result's rows. Choose another name.")
    if not options.force:
        raise InputError(f"{file} already exists. Choose another name, or add --force.")


def _writable(data: Any) -> Any:
    """Spell out the characters that XML cannot hold, wherever they are in a summary."""
    if isinstance(data, str):
        return _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", printable(data))
    if isinstance(data, dict):
        return {key: _writable(value) for key, value in data.items()}
    return list(map(_writable, data)) if isinstance(data, list) else data
