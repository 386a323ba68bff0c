"""A report's headings, sentences and tables, for the jobs that have no deck of their own."""

from dataclasses import dataclass, field
from typing import Any

Rows = list[list[str]]  # the first is the heading, which may be blank
_ONLY_ON_A_PAGE = ".charted, .controls, .on-screens, .mark, .bar, .eyebrow, .badge, details, footer"


@dataclass
class Passage:
    """What stands under one heading."""

    title: str
    name: str  # a short one
    paragraphs: list[str] = field(default_factory=list)
    figures: list[tuple[str, str]] = field(default_factory=list)  # each with what it counts
    tables: list[tuple[str, Rows]] = field(default_factory=list)  # each with its caption


def outline(report: str) -> tuple[str, list[Passage]]:
    """Return the report's title and its passages. The first has the headline."""
    from bs4 import BeautifulSoup  # slow to import, and segments do without it

    start, end = report.index("<main"), report.index("</main>")  # its scripts are megabytes long
    main: Any = BeautifulSoup(report[start:end], "html.parser")
    title = _words(main.select_one(".eyebrow"))
    for part in main.select(_ONLY_ON_A_PAGE):
        part.extract()
    for word_break in main.select("wbr"):
        word_break.extract()
    for small_print in main.select("td br + .aside"):
        small_print.replace_with(f" ({small_print.get_text('; ', strip=True)})")
    for heading in main.select("li h3"):
        heading.insert_after(": ")
    passages: list[Passage] = []
    for part in main.select("h1, h2, article h3, p:not(li p), li, .tiles > div, table"):
        if part.name in ("h1", "h2"):
            name = "Summary" if part.name == "h1" else part.get("data-short") or _words(part)
            passages.append(Passage(_words(part), name))
        elif part.name == "table":
            figure = part.find_parent("figure")
            passages[-1].tables.append((_words(figure.figcaption) if figure else "", _rows(part)))
        elif part.name == "div":
            passages[-1].figures.append((_words(part.dd), _words(part.dt)))
        elif words := _words(part):
            passages[-1].paragraphs.append(words)
    return title, [passages[0], *(own for own in passages[1:] if own.paragraphs or own.tables)]


def _words(element: Any) -> str:
    return " ".join(element.get_text().split())


def _rows(table: Any) -> Rows:
    """Columns that held only bars are dropped."""
    rows = [
        [words for cell in row.select("th, td") for words in _spanned(cell)]
        for row in table.select("tr")
    ]
    columns = [column for column in zip(*rows, strict=False) if any(column)]
    rows = [list(row) for row in zip(*columns, strict=True)]
    return rows if table.thead else [[""] * len(columns), *rows]


def _spanned(cell: Any) -> list[str]:
    return [_words(cell), *[""] * (int(cell.get("colspan", 1)) - 1)]
