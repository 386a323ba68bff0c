"""The options that all commands take, and the decorator that adds them."""

import inspect
from collections.abc import Callable, Collection
from typing import Annotated, Any

from typer import Option, Typer
from typer.core import TyperCommand

Declaration = Callable[..., None]


def option(metavar: str | None, help: str, *flags: str, under: str | None = None) -> Any:
    """`under` is the option's heading in --help."""
    return Option(*flags, metavar=metavar, help=help, show_default=False, rich_help_panel=under)


# For each: its type, the name of its value, its help, and its flags if they are not just its name.
OPTIONS: dict[str, tuple[Any, ...]] = {
    "output": (str, "DIR", "The folder to write. Default: a new one.", "-o", "--output"),
    "force": (bool, None, "Write into a folder that already holds files."),
    "format": (str, "NAME", "Write the rows as csv, parquet or xlsx."),
    "keep": (list[str], "COLS", "Write only these columns and the added ones."),
    "use": (list[str], "COLS", "Use only these columns."),
    "ignore": (list[str], "COLS", "Describe these columns, but do not use them."),
    "show_ids": (bool, None, "Show identifiers in the report and summary."),
    "seed": (int, "N", "The seed for all that is random. Default: 0."),
    "threads": (int, "N", "How many threads to use. Default: one for each core."),
    "json": (bool, None, "Print the summary as JSON."),
    "quiet": (bool, None, "Print nothing but errors.", "-q", "--quiet"),
}
READING_OPTIONS: dict[str, tuple[Any, ...]] = {
    "kind": (list[str], "COL=KIND", "Take it for a number, category, date, text or identifier."),
    "encoding": (str, "NAME", "The text's encoding, if not Unicode or Western European."),
    "separator": (str, "CHAR", "The character between cells, if it is guessed wrongly."),
    "header": (bool, None, "Whether the first row holds names.", "--header/--no-header"),
    "decimal": (str, "MARK", "The decimal mark: point or comma."),
    "dates": (str, "ORDER", "How to read 01/02/2024: day-first or month-first."),
    "query": (str, "SQL", "The query to run, where DATA is a database's address."),
    "sheet": (str, "NAME", "The sheet of a workbook, by name or number."),
    "stream": (bool, None, "Keep the rows on disk. Default: if many.", "--stream/--no-stream"),
    "cluster": (str, "ADDRESS", "Run on the workers of this Dask scheduler."),
}
SHARED = {"Shared options": OPTIONS, "Reading the data": READING_OPTIONS}


def job_command(
    app: Typer, example: str, without: Collection[str] = ()
) -> Callable[[Declaration], None]:
    """Make a command of a declaration: its signature and its help, with no body."""

    def register(declaration: Declaration) -> None:
        def run(**arguments: Any) -> None:
            from sortal.cli.running import run_job  # --help should not wait for this

            run_job(declaration.__name__, arguments)

        parameters = [*inspect.signature(declaration).parameters.values()]
        parameters += [
            _parameter(heading, name, *facts)
            for heading, options in SHARED.items()
            for name, facts in options.items()
            if name not in without
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        epilog = f"\b\nExample: {example}"  # the mark keeps it on one line
        app.command(declaration.__name__, help=declaration.__doc__, epilog=epilog, cls=_Headed)(run)

    return register


def _parameter(
    heading: str, name: str, kind: Any, metavar: str | None, help: str, *flags: str
) -> inspect.Parameter:
    flags = flags or (f"--{name.replace('_', '-')}",)
    annotation = Annotated[kind | None, option(metavar, help, *flags, under=heading)]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


class _Headed(TyperCommand):
    """Typer puts options under headings only in its rich help, which is slow to start."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[Any]] = {}
        for each in self.get_params(ctx):
            heading = getattr(each, "rich_help_panel", None) or f"{each.param_type_name.title()}s"
            sections.setdefault(heading, []).append(each.get_help_record(ctx))
        for heading, lines in sections.items():
            with formatter.section(heading):
                formatter.write_dl(lines)
