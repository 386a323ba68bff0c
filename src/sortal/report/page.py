"""Render a report: one file that works offline, with every piece of users' text escaped."""

import html
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sortal.explain import formatting
from sortal.report import charts, wording
from sortal.report.pictures import Pictures
from sortal.report.view import View
from sortal.summaries.job import Summary

MAX_CARDS = 60
MAX_COLUMNS = 600
_HEADING = re.compile(r'<h2(?: data-short="(?P<short>[^"]*)")?>(?P<words>.*?)</h2>', re.DOTALL)


def page(view: View[Summary], pictures: Pictures) -> str:
    return _render(view, pictures, plotly=plotly_source())


def page_without_charts(view: View[Summary], pictures: Pictures) -> str:
    return _render(view, pictures, plotly=None)


def notebook_view(view: View[Summary], pictures: Pictures) -> str:
    """The charts would add megabytes to a notebook for each result."""
    source = html.escape(page_without_charts(view, pictures))
    look = "box-sizing:border-box;width:100%;height:640px;border:1px solid #e1e5ea"
    return f'<iframe sandbox srcdoc="{source}" style="{look}"></iframe>'


def _render(view: View[Summary], pictures: Pictures, plotly: str | None) -> str:
    template = environment().get_template(view.template)
    return template.render(s=view.for_template(), view=view, pictures=pictures, plotly=plotly)


def _with_contents(main: str) -> tuple[str, list[tuple[str, str]]]:
    """Give each section's heading an anchor, and list them for the navigation.

    Users' text is escaped by now, so it cannot pass for a heading.
    """
    from markupsafe import Markup

    contents: list[tuple[str, str]] = []

    def anchored(heading: re.Match[str]) -> str:
        anchor = f"part-{len(contents) + 1}"
        contents.append((anchor, Markup(heading["short"] or heading["words"]).striptags()))
        return f'<h2 id="{anchor}"{heading[0][3:]}'

    return Markup(_HEADING.sub(anchored, main)), contents


@cache
def environment() -> Any:
    import jinja2  # only needed on saving

    from sortal.report.template_cache import template_cache

    jinja = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader("sortal.report"), jinja2.PackageLoader("sortal", ".")]
        ),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        bytecode_cache=template_cache(),
    )
    jinja.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    for function in (
        formatting.percent,
        formatting.figure,
        formatting.counted,
        formatting.counted_rows,
        formatting.shortened,
    ):
        jinja.filters[function.__name__] = function
    jinja.filters["breakable"] = _breakable
    jinja.filters["with_contents"] = _with_contents
    jinja.globals |= {"charts": charts, "wording": wording}
    jinja.globals |= {"MAX_CARDS": MAX_CARDS, "MAX_COLUMNS": MAX_COLUMNS}
    return jinja


def _breakable(name: str) -> str:
    """Let a name such as `CASH_ADVANCE_FREQUENCY` wrap at its underscores."""
    from markupsafe import Markup  # comes with Jinja2

    return Markup("_<wbr>").join(name.split("_"))


def plotly_source() -> str:
    """Read plotly.js from the Plotly package, which is slow to import and not otherwise needed."""
    spec = find_spec("plotly")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("The report's charts need the plotly package.", name="plotly")
    return (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_text("utf-8")
