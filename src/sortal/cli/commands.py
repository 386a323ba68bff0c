"""Make a Typer command of a job's dataclass of options."""

from collections.abc import Sequence
from dataclasses import MISSING
from inspect import Parameter, Signature
from typing import Annotated, Any, get_args, get_origin

import typer
from typer.core import TyperCommand

from sortal.cli.process import set_threads
from sortal.jobs.common.options import Declared, declared
from sortal.jobs.registry import Job


def add_command(app: typer.Typer, job: Job) -> None:
    def run(**arguments: Any) -> None:
        set_threads(arguments.get("threads"))
        from sortal.cli.running import run_job  # --help should not wait for this

        run_job(job, arguments)

    options = job.options
    offered = {own.name: own for own in declared(options) if own.name not in options.hidden}
    headings = {name: heading for heading, names in options.headings.items() for name in names}
    in_order = [*(name for name in offered if name not in headings), *headings]
    parameters = [
        _parameter(offered[name], headings.get(name)) for name in in_order if name in offered
    ]
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    epilog = f"\b\nExample: {options.example}"  # the mark keeps it on one line
    app.command(job.name, help=job.help, epilog=epilog, cls=_CommandWithHeadings)(run)


def _parameter(field: Declared, heading: str | None) -> Parameter:
    """An option that is not given is None, which leaves the default to the dataclass."""
    option = field.option
    if option.is_argument:
        info = typer.Argument(metavar=option.metavar, help=option.help)
    else:
        info = typer.Option(
            *field.flags,
            metavar=option.metavar,
            help=option.help,
            show_default=False,
            rich_help_panel=heading,
        )
    annotation = Annotated[_parsed_as(field.type) | None, info]  # type: ignore[valid-type]
    default = Parameter.empty if field.default is MISSING else None
    return Parameter(field.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _parsed_as(annotation: Any) -> Any:
    """Return the one type, of those that Python may pass, that the command line gives."""
    types = {get_origin(member) or member for member in get_args(annotation) or [annotation]}
    if bool in types:
        return bool
    if Sequence in types:
        return list[str]
    return next((number for number in (int, float) if number in types and str not in types), str)


class _CommandWithHeadings(TyperCommand):
    """Typer puts options under headings only in its rich help, which is slow to start."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[Any]] = {}
        for param in self.get_params(ctx):
            heading = getattr(param, "rich_help_panel", None) or f"{param.param_type_name.title()}s"
            sections.setdefault(heading, []).append(param.get_help_record(ctx))
        for heading, lines in sections.items():
            with formatter.section(heading):
                formatter.write_dl(lines)
