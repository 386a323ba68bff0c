"""Run a job for the command line: progress, the summary, errors and Ctrl-C."""

import gc
import io
import json
import os
import shutil
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sortal.errors import InputError
from sortal.jobs.common.mentions import as_flag, spelling
from sortal.jobs.common.options import SharedOptions
from sortal.jobs.registry import Job
from sortal.progress import listening
from sortal.report.terminal import printable, terminal_view
from sortal.store.folder import MODEL_FILE, REPORT, check_folder
from sortal.table.blocks.scratch import remove_own

if TYPE_CHECKING:
    from sortal.jobs.common.result import Result

USER_ERROR, INTERRUPTED = 2, 130


def run_job(job: Job, arguments: dict[str, Any]) -> None:
    arguments = {key: value for key, value in arguments.items() if value is not None}
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    is_watched = job.options.shows_progress and not arguments.get("quiet") and sys.stderr.isatty()
    with spelling(as_flag), _exits(), _progress(is_watched):
        if issubclass(job.options, SharedOptions) and "output" not in arguments:
            check_folder(Path(), True, ())  # refuse before the work, not after it
        result = _imported(job)(**arguments)
        if isinstance(result, str):  # a query, in which no character may be replaced
            sys.stdout.buffer.write(f"{result}\n".encode())
            return
        if isinstance(result, Path):  # the one file that was written
            print(printable(f"Wrote {result}\n") * (not arguments.get("quiet")), end="")
            return
        folder = arguments.get("output") or result.save()
    if arguments.get("json"):
        print(json.dumps(result.summary, indent=1))
    elif not arguments.get("quiet"):
        print(terminal_view(result.view, shutil.get_terminal_size((100, 24)).columns))
        print(printable(_written(result, str(folder))))
    gc.freeze()  # spare the interpreter a search through them all on its way out


def _imported(job: Job) -> Callable[..., Any]:
    """The collector, which was off for the imports, need never look at what they made."""
    function = job.function
    gc.freeze()
    gc.set_threshold(200_000)
    gc.enable()
    return function


def _written(result: "Result[Any]", folder: str) -> str:
    files = {"Rows:": result.rows_name(), "Model:": result.fitted and MODEL_FILE, "Report:": REPORT}
    return "".join(
        f"\n{what:<8}{folder.rstrip('/')}/{name}" for what, name in files.items() if name
    )


@contextmanager
def _exits() -> Iterator[None]:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The compiler calls back into Python at times when an exception would be swallowed.
    sys.unraisablehook = lambda event: (
        _stop() if event.exc_type is KeyboardInterrupt else sys.__unraisablehook__(event)
    )
    try:
        yield
    except InputError as error:
        print(printable(f"Error: {error}"), file=sys.stderr)
        sys.exit(USER_ERROR)
    except MemoryError:
        print("Error: there is not enough memory for this table.", file=sys.stderr)
        sys.exit(USER_ERROR)
    except KeyboardInterrupt:
        _stop()


def _stop() -> None:
    print("Stopped.", file=sys.stderr, flush=True)
    remove_own()
    os._exit(INTERRUPTED)  # without waiting for other threads


@contextmanager
def _progress(shown: bool) -> Iterator[None]:
    if not shown:
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (
        SpinnerColumn(),
        TextColumn("{task.description:<26}"),
        BarColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=1)
        with listening(lambda step, done: bar.update(task, description=step, completed=done or 0)):
            yield
