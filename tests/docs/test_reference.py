"""The reference is made from the commands. Run this file to rewrite it."""

import re
from itertools import groupby
from pathlib import Path

from typer.main import get_command

from sortal.cli.main import build_app
from sortal.jobs.common.options import SHARED_HEADINGS, SharedOptions, declared
from sortal.jobs.registry import JOBS

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT / "docs" / "reference.md"
COMMON = ("output", "use", "ignore")
OPENING = """# Reference

Each command is a Python function of the same name, with the same options: `--min-size` is
`min_size`. A function prints nothing, and writes only if given `output`. It returns a result with
`.rows`, `.summary`, `.save(dir)` and, where there is a model, `.apply(data)`; `sql` returns the
query. A mistake in the input raises `sortal.InputError`; a command prints it and exits with 2.
Errors and notes name a function's arguments in Python, and flags on the command line. A list
of columns may have commas between its names, and `*` as a wildcard.

To run several jobs on one table, read it once with `sortal.open_dataset(data)`, which takes the
options under [Reading the data](#reading-the-data), and give the `Dataset` to each job as its data.
For a file with one basket a line, add `baskets=True`.
"""


def table(parameters):
    lines = []
    for param in parameters:
        words = [" / ".join(param.opts + param.secondary_opts)] * param.opts[0].startswith("-")
        lines.append(
            f"| `{' '.join([*words, param.metavar or '']).strip()}` | {param.help or ''} |"
        )
    return ["| Option | Meaning |", "|---|---|", *lines, ""] if lines else []


def reference():
    commands, lines = get_command(build_app()).commands, [OPENING]
    for name, command in commands.items():
        example = command.epilog.partition("Example: ")[2]
        lines += [f"## {name}\n", f"{command.help}\n", f"```sh\n{example}\n```\n"]
        options = JOBS[name].options
        shared = {own.name for own in declared(SharedOptions) if issubclass(options, SharedOptions)}
        own = (param for param in command.params if param.name not in shared)
        for heading, params in groupby(own, lambda param: param.rich_help_panel):
            lines += [f"{heading}:\n"] * bool(heading) + table(params)
    params = {param.name: param for param in commands["segment"].params}
    lines += ["## Shared options\n", "A command's `--help` lists those that it takes.\n"]
    lines += table(params[name] for name in COMMON)
    for heading, names in SHARED_HEADINGS.items():
        lines += [f"### {heading}\n", *table(params[name] for name in names)]
    return "\n".join(lines)


def test_the_reference_is_current():
    assert REFERENCE.read_text("utf-8") == reference()


def test_links_in_the_docs_lead_to_files():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = [
        page.parent / target
        for page in pages
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    ]
    assert links
    assert [link for link in links if not link.exists()] == []


if __name__ == "__main__":
    REFERENCE.write_text(reference(), "utf-8")
