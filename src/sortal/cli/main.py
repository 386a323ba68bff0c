"""The command line: a command for each job, made from the job's options."""

import gc
import sys
from collections.abc import Collection
from typing import Annotated

from typer import Exit, Option, Typer

import sortal
from sortal.jobs.registry import JOBS


def build_app(with_options: Collection[str] = JOBS) -> Typer:
    """Options are most of the time that a start takes, so only the named commands get theirs."""
    app = Typer(
        help=sortal.__doc__,
        epilog="\b\nExample: sortal segment customers.csv\nWith no file at hand: sortal demo",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,  # plain help starts much sooner
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_before_any_command)
    for job in JOBS.values():
        if job.name in with_options:
            from sortal.cli.commands import add_command  # the list of commands does without it

            add_command(app, job)
        else:
            app.command(job.name, help=job.help)(lambda: None)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version  # slow to import

        print(f"sortal {version('sortal')}")
        raise Exit


def _before_any_command(
    version: Annotated[
        bool, Option("--version", help="Show the version and exit.", callback=_print_version)
    ] = False,
) -> None:
    pass


def main() -> None:
    gc.disable()  # importing the libraries makes many objects, and no garbage
    # On Windows, Typer would expand even a quoted glob into many arguments.
    build_app(with_options=sys.argv[1:])(prog_name="sortal", windows_expand_args=False)
