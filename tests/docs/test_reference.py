"""The reference is made from the commands. Run this file to rewrite it."""

import re
from pathlib import Path

from typer.main import get_command

from sortal.cli.main import app
from sortal.cli.shared import SHARED

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT / "docs" / "reference.md"
OPENING = """# Reference

Each command is a Python function of the same name, with the same options: `--min-size` is
`min_size`. A function prints nothing, and writes only if given `output`. It returns a result with
`.rows`, `.summary`, `.save(dir)` and, where there is a model, `.apply(data)`; `sql` returns the
query. A mistake in the input raises `sortal.InputError`; a command prints it and exits with 2.
"""


def table(parameters):
    lines = []
    for each in parameters:
        words = [" / ".join(each.opts + each.secondary_opts)] * each.opts[0].startswith("-")
        lines.append(f"| `{' '.join([*words, each.metavar or '']).strip()}` | {each.help or ''} |")
    return ["| Option | Meaning |", "|---|---|", *lines, ""] if lines else []


def reference():
    commands, lines = get_command(app).commands, [OPENING]
    for name, command in commands.items():
        example = command.epilog.partition("Example: ")[2]
        lines += [f"## {name}\n", f"{command.help}\n", f"```sh\n{example}\n```\n"]
        lines += table(each for each in command.params if each.rich_help_panel not in SHARED)
    for heading, names in SHARED.items():
        lines += [f"## {heading}\n", "A command's `--help` lists those that it takes.\n"]
        lines += table(each for each in commands["segment"].params if each.name in names)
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
    assert [each for each in links if not each.exists()] == []


if __name__ == "__main__":
    REFERENCE.write_text(reference(), "utf-8")
