"""The options that all commands take, and the decorator that adds them."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option, Typer

Declaration = Callable[..., None]
OPTIONS: dict[str, tuple[Any, ...]] = {
    "output": (
        str,
        "DIR",
        "The folder to write. Default: a new one, named after the input.",
        "-o",
        "--output",
    ),
    "force": (bool, None, "Write into a folder that already holds files.", "--force"),
    "format": (str, "NAME", "Write the rows as csv, parquet or xlsx."),
    "keep": (list[str], "COLS", "Write only these columns and the added ones."),
    "use": (list[str], "COLS", "Use only these columns."),
    "ignore": (list[str], "COLS", "Describe these columns, but do not use them."),
    "show_ids": (bool, None, "Show identifiers in the report and summary.", "--show-ids"),
    "seed": (int, "N", "The seed for all that is random. Default: 0."),
    "threads": (int, "N", "How many threads to use. Default: one for each core."),
    "json": (bool, None, "Print the summary as JSON.", "--json"),
    "quiet": (bool, None, "Print nothing but errors.", "--quiet", "-q"),
}
READING_OPTIONS: dict[str, tuple[Any, ...]] = {
    "kind": (
        list[str],
        "COL=KIND",
        "Overrule a guess: number, category, date, text or identifier.",
    ),
    "encoding": (str, "NAME", "The text's encoding, if not Unicode or Western European."),
    "separator": (str, "CHAR", "The character between cells, if it is guessed wrongly."),
    "header": (bool, None, "Whether the first row holds names.", "--header/--no-header"),
    "decimal": (str, "MARK", "The decimal mark: point or comma."),
    "dates": (str, "ORDER", "How to read 01/02/2024: day-first or month-first."),
    "query": (str, "SQL", "The query to run, where DATA is a database's address."),
    "sheet": (str, "NAME", "The sheet of a workbook, by name or number."),
    "stream": (
        bool,
        None,
        "Keep the rows on disk. Default: if they are many.",
        "--stream/--no-stream",
    ),
    "cluster": (str, "ADDRESS", "Run on the workers of this Dask scheduler."),
}


def option(metavar: str | None, help: str, *flags: str) -> Any:
    return Option(*flags, metavar=metavar, help=help, show_default=False)


def job_command(app: Typer) -> Callable[..., Callable[[Declaration], Declaration]]:
    def command(
        example: str, reads: bool = True, without: tuple[str, ...] = ()
    ) -> Callable[[Declaration], Declaration]:
        """Make a command of a declaration: its signature and its help, with no body."""

        def register(declaration: Declaration) -> Declaration:
            def run(**arguments: Any) -> None:
                from sortal.cli.running import run_job  # --help should not wait for this

                run_job(declaration.__name__, arguments)

            shared = OPTIONS | (READING_OPTIONS if reads else {})
            parameters = [*inspect.signature(declaration).parameters.values()]
            parameters += [
                _parameter(name, *shared[name]) for name in shared if name not in without
            ]
            run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
            run.__annotations__ = {each.name: each.annotation for each in parameters}
            epilog = f"\b\nExample: {example}"
            app.command(declaration.__name__, help=declaration.__doc__, epilog=epilog)(run)
            return declaration

        return register

    return command


def _parameter(
    name: str, kind: Any, metavar: str | None, help: str, *flags: str
) -> inspect.Parameter:
    flags = flags or (f"--{name}",)
    annotation = Annotated[kind | None, option(metavar, help, *flags)]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
