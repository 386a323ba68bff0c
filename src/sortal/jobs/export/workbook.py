"""The workbook: a summary, the profile's four figures, the rules and the method.

Figures are real numbers in full precision, with their units and marks in the cells' formats.
"""

import io
import math
import re
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from typing import Any, Literal

from xlsxwriter import Workbook

from sortal.jobs.common.groups.charts import coloured, heat_colour
from sortal.jobs.common.groups.summary import GroupsSummary
from sortal.jobs.common.groups.view import PART_NAMES, PROFILE_KEY, RULES_KEY
from sortal.jobs.export import wording
from sortal.jobs.export.outline import Passage
from sortal.report.charts import BLUE, GREY, INK
from sortal.store.rows_file import CELL_CHARACTERS, write_text
from sortal.summaries.profiles import ProfileRow

Figure = Literal["mean", "median", "total", "index"]
PROFILES: dict[Figure, tuple[str, str]] = {
    "mean": ("Profiles", PROFILE_KEY),
    "index": ("Index", "Each mean or share, where the overall one is 100."),
    "median": ("Medians", "The middle value of each number and date."),
    "total": ("Totals", "The sum of each number, and the count of each level."),
}
MARKS = {"higher": '" ▲"', "lower": '" ▼"', None: "_ _▲"}  # the last leaves a mark's width
MAX_BARS = 20
LINE_HEIGHT = 14  # points
TITLE = {"bold": True, "font_size": 16}
ASIDE = {"font_color": "#566170"}
INDENTED = {"align": "left", "indent": 1}
WRAPPED = {"text_wrap": True, "valign": "top"}
CELL = {"bottom": 1, "bottom_color": "#e1e5ea", "valign": "top"}
HEAD = {
    "bold": True,
    "font_color": "#ffffff",
    "bg_color": INK,
    "text_wrap": True,
    "valign": "vcenter",
}
_FIGURE = re.compile(r"(-?(?:0|[1-9]\d{0,2}(?:,\d{3}){0,3}))(\.\d{1,6})?([%×]?)")
Style = dict[str, Any]


class _Book(Workbook):
    """Each style is added once, since Excel allows only so many."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, {"in_memory": True})
        self.style = cache(lambda **style: self.add_format(style))

    def sheet(self, name: str, title: str, widths: list[float]) -> "_Sheet":
        cells = self.add_worksheet(name)
        cells.hide_gridlines(2)
        cells.set_landscape()
        cells.fit_to_pages(1, 0)
        for place, width in enumerate(widths):
            cells.set_column(place, place, width)
        sheet = _Sheet(self, cells, widths)
        sheet.add([(title, TITLE)])
        return sheet


@dataclass
class _Sheet:
    book: _Book
    cells: Any
    widths: list[float]
    line: int = 0  # the next

    def add(self, row: list[tuple[str | float | None, Style]]) -> None:
        lines = 1
        for place, (value, style) in enumerate(row):
            if isinstance(value, str):
                text = value[:CELL_CHARACTERS]
                write_text(self.cells, self.line, place, text, self.book.style(**style))
                if style.get("text_wrap"):
                    lines = max(lines, _lines(text, self.widths[place]))
            else:
                self.cells.write(self.line, place, value, self.book.style(**style))
        if lines > 1:
            self.cells.set_row(self.line, min(LINE_HEIGHT * lines + 4, 400))
        self.line += 1

    def paragraph(self, text: str, style: Style, columns: int) -> None:
        look = self.book.style(**WRAPPED | style)
        self.cells.merge_range(self.line, 0, self.line, columns - 1, "", look)
        write_text(self.cells, self.line, 0, text[:CELL_CHARACTERS], look)
        self.cells.set_row(self.line, LINE_HEIGHT * _lines(text, sum(self.widths[:columns])) + 4)
        self.line += 1


def _lines(text: str, width: float) -> int:
    return math.ceil(1.1 * len(text) / width) or 1


def _number(value: float | None, look: str, **style: Any) -> tuple[float | None, Style]:
    return value, CELL | {"num_format": look} | style


def workbook(summary: GroupsSummary[Any]) -> bytes:
    with _Book(packed := io.BytesIO()) as book:
        book.set_properties({"title": wording.title(summary), "comments": "Made with sortal"})
        _summary(book, summary)
        for figure in PROFILES if summary["profile"] else ():
            _profile(book, summary, figure)
        _rules(book, summary)
        _method(book, summary)
    return packed.getvalue()


def report_workbook(title: str, passages: list[Passage]) -> bytes:
    """A sheet for each passage of any report."""
    with _Book(packed := io.BytesIO()) as book:
        book.set_properties({"title": title, "comments": "Made with sortal"})
        for number, passage in enumerate(passages, 1):
            lines = (row for _, rows in passage.tables for row in rows)
            longest = [max(map(len, cells)) for cells in zip_longest(*lines, fillvalue="")]
            widths: list[float] = [min(max(length + 3, 12), 70) for length in longest]
            widths.append(max(110 - sum(widths), 4))
            name = re.sub(r"\W+", " ", f"{number} {passage.name}")[:31]
            sheet = book.sheet(name, passage.title, widths if longest else [55, 55])
            for words in [title] * (number == 1) + [
                *passage.paragraphs,
                *map(" ".join, passage.figures),
            ]:
                sheet.paragraph(words, {}, len(sheet.widths))
            for caption, (head, *rows) in passage.tables:
                sheet.paragraph(caption, ASIDE, len(sheet.widths))
                if any(head):
                    sheet.add([(cell, HEAD) for cell in head])
                for first, *others in rows:
                    sheet.add([(first, CELL | WRAPPED), *map(_as_figure, others)])
    return packed.getvalue()


def _as_figure(cell: str) -> tuple[str | float | None, Style]:
    """Only what a report writes as a figure is one. A code such as 007 stays text."""
    if not (found := _FIGURE.fullmatch(cell)):
        return cell, CELL | WRAPPED
    digits, decimals, sign = found.groups("")
    look = "#,##0" if "," in digits else "0"
    look += re.sub(r"\d", "0", decimals) + sign.replace("×", '"×"')
    return _number(
        float(digits.replace(",", "") + decimals) / (100 if sign == "%" else 1), look, align="left"
    )


def _summary(book: _Book, summary: GroupsSummary[Any]) -> None:
    columns = _figures(summary)
    title = f"{wording.title(summary)}: {summary['input']}"
    sheet = book.sheet("Summary", title, [42, *[13] * len(columns), 70])
    span = len(sheet.widths)
    said = [(own["headline"], own["detail"]) for own in summary["findings"]]
    said.append((wording.verdict(summary), f"{summary['verdict_words']} {summary['advice']}"))
    sheet.line += 1
    for headline, detail in said:
        sheet.paragraph(headline, {"bold": True}, span)
        sheet.paragraph(detail, ASIDE, span)
    sheet.line = head = sheet.line + 1
    heads = [(name, HEAD | {"align": "right"}) for name, _, _ in columns]
    sheet.add([("Segment", HEAD), *heads, ("Description", HEAD | INDENTED)])
    segments = summary["segments"]
    for at, (segment, own) in enumerate(zip(segments, coloured(segments), strict=True)):
        name = wording.named(segment), CELL | WRAPPED | {"bold": True, "font_color": own["colour"]}
        figures = [_number(values[at], look) for _, look, values in columns]
        sheet.add([name, *figures, (segment["sentence"], CELL | WRAPPED | INDENTED)])
    whole = CELL | {"bold": True, "top": 1}
    figures = [_number(values[-1], look, bold=True, top=1) for _, look, values in columns]
    sheet.add([(f"All {summary['noun']}", whole), *figures, (None, whole)])
    shares = [at for at, column in enumerate(columns, 1) if column[0].startswith("Share of ")]
    _chart(sheet, head, min(len(segments), MAX_BARS), shares[:2])


def _figures(summary: GroupsSummary[Any]) -> list[tuple[str, str, list[Any]]]:
    """Return each column's heading, format and figures: the segments', and then that of all."""
    segments, noun = summary["segments"], summary["noun"]
    everyone = summary["row_weight"]["total"] if "row_weight" in summary else summary["n_rows"]
    columns: list[tuple[str, str, list[Any]]] = [
        (
            noun[:1].upper() + noun[1:],
            "#,##0",
            [*(own["size"] for own in segments), round(everyone)],
        ),
        (f"Share of {noun}", "0.0%", [*(own["share"] for own in segments), 1]),
    ]
    if value := summary.get("overall_value"):
        totals = [*(own["value"]["total"] for own in segments), value["total"]]
        look = wording.number_format(value["unit"], value["total"])
        columns.append((f"Sum of {value['label']}", look, totals))
        if "value_share" in segments[0]:
            shares = [*(own["value_share"] for own in segments), 1]
            columns.append((f"Share of {value['label']}", "0.0%", shares))
    results = [{own["label"]: own for own in segment["results"]} for segment in segments]
    for label, kind in {label: own[label] for own in results for label in own}.items():
        means = [
            *(own[label]["mean"] if label in own else None for own in results),
            kind["overall"],
        ]
        look = wording.number_format(kind["unit"], kind["overall"])
        columns.append((label, look, [wording.as_cell(mean, kind["unit"]) for mean in means]))
    stabilities = [*(own["stability"] for own in segments), summary["stability"]]
    return [*columns, ("Stability", "0.00", stabilities)]


def _chart(sheet: _Sheet, head: int, count: int, places: list[int]) -> None:
    chart, name = sheet.book.add_chart({"type": "bar"}), sheet.cells.name
    for place, colour in zip(places, (GREY, BLUE)[-len(places) :], strict=True):
        chart.add_series(
            {
                "name": [name, head, place],
                "categories": [name, head + 1, 0, head + count, 0],
                "values": [name, head + 1, place, head + count, place],
                "fill": {"color": colour},
                "gap": 50,
                "data_labels": {"value": True, "num_format": "0%"},
            }
        )
    chart.set_title({"none": True})
    chart.set_legend({"position": "top"})
    chart.set_x_axis({"visible": False, "major_gridlines": {"visible": False}})
    chart.set_y_axis({"reverse": True, "label_position": "low", "major_tick_mark": "none"})
    chart.set_chartarea({"border": {"none": True}})
    chart.set_size({"width": 760, "height": 70 + count * (14 + 16 * len(places))})
    sheet.cells.insert_chart(sheet.line + 1, 0, chart)


def _profile(book: _Book, summary: GroupsSummary[Any], figure: Figure) -> None:
    rows, (name, key) = summary["profile"], PROFILES[figure]
    segments = summary["segments"][: len(rows[0]["cells"]) if rows else 0]
    sheet = book.sheet(name, name, [42, *[17] * (len(segments) + 1), 26])
    sheet.paragraph(key, ASIDE, min(len(sheet.widths), 6))
    centred, head = HEAD | {"align": "center"}, sheet.line
    heads = [
        (wording.named(segment), centred | {"bg_color": own["colour"]})
        for segment, own in zip(segments, coloured(summary["segments"]), strict=False)
    ]
    sheet.add(
        [("Column", HEAD), *heads, (f"All {summary['noun']}", centred), ("Part", HEAD | INDENTED)]
    )
    for row in rows:
        if row["overall"][figure] is not None:
            part = PART_NAMES[row["part"]], CELL | ASIDE | INDENTED
            sheet.add([(row["label"], CELL), *_profile_cells(row, figure), part])
    sheet.cells.freeze_panes(head + 1, 1)
    sheet.cells.repeat_rows(head)
    sheet.cells.autofilter(head, 0, max(sheet.line - 1, head), len(segments) + 2)


def _profile_cells(row: ProfileRow, figure: Figure) -> list[tuple[float | None, Style]]:
    is_count = figure == "index" or (figure == "total" and row["level"] is not None)
    unit = "" if is_count else row["unit"]
    look = wording.number_format(unit, None if is_count else row["overall"][figure])
    return [
        _number(wording.as_cell(cell[figure], unit), look)
        if figure in ("median", "total")  # the marks are about means
        else _number(
            wording.as_cell(cell[figure], unit),
            look + MARKS[cell["differs"]],
            bg_color=heat_colour(cell),
        )
        for cell in (*row["cells"], row["overall"])
    ]


def _rules(book: _Book, summary: GroupsSummary[Any]) -> None:
    sheet = book.sheet("Rules", "Rules of thumb", [38, 60, 11, 11, 70])
    sheet.paragraph(RULES_KEY, ASIDE, 5)
    right, text = HEAD | {"align": "right"}, CELL | WRAPPED
    heads = [("Segment", HEAD), ("Likely in it if", HEAD), ("Precision", right), ("Recall", right)]
    sheet.add([*heads, ("SQL", HEAD | INDENTED)])
    sheet.cells.freeze_panes(sheet.line, 1)
    for segment in summary["segments"]:
        figures = [_number(segment[key], "0%") for key in ("rule_precision", "rule_recall")]
        words = (wording.named(segment), text | {"bold": True}), (segment["rule_words"], text)
        sheet.add([*words, *figures, (segment["rule"], text | ASIDE | INDENTED)])


def _method(book: _Book, summary: GroupsSummary[Any]) -> None:
    sheet = book.sheet("Method", "Method", [36, 12, 8, 70])
    for heading, lines in wording.method(summary).items():
        sheet.line += 1
        sheet.paragraph(heading, {"bold": True}, 4)
        for line in lines:
            sheet.paragraph(line, {}, 4)
    sheet.line += 1
    sheet.add([(head, HEAD) for head in ("Column", "Kind", "Used", "Why")])
    for column in summary["columns"]:
        cells = column["name"], column["kind"], "yes" if column["used"] else "no", column["reason"]
        sheet.add([(cell, CELL | WRAPPED) for cell in cells])
