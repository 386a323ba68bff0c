"""The model of `shorten` as a workbook: answers go in, and live formulas give the segment.

Users' text lies only in cells, and never in a formula.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name, xl_range_abs

from sortal.compute.runtime.arrays import Array
from sortal.jobs.export.wording import EXCEL_EPOCH
from sortal.jobs.export.workbook import ASIDE, HEAD, TITLE, WRAPPED
from sortal.model.assigners import Mixture
from sortal.model.segments import SegmentModel
from sortal.store.rows_file import write_text
from sortal.table.encoding.encoder import Curve, Lookup
from sortal.table.values.cells import BLANKS, NO, YES
from sortal.table.values.columns import Column, lowered_spellings

LINES = 500  # with formulas
ROW = "{row}"  # stands for the row's number in a formula
HOW = (
    f"Type or paste one person's answers on each row of Answers, and the segment appears beside "
    f"them. There is room for {LINES}; for more, copy the last row of Answers and of Scores down. "
    "A question that is left blank counts as a middling answer. Scores adds up the points in "
    "Points, and the segment with the most wins."
)


@dataclass
class _Tables:
    """The sheet of constants, filled from the top."""

    sheet: Any
    bold: Any
    line: int = 0

    def add(self, title: str, columns: Sequence[Sequence[Any]]) -> list[str]:
        """Return each column's range."""
        write_text(self.sheet, self.line, 0, title, self.bold)
        first, last = self.line + 1, self.line + len(columns[0])
        for place, column in enumerate(columns):
            for line, cell in enumerate(column, first):
                if isinstance(cell, str):
                    write_text(self.sheet, line, place, cell, None)
                else:
                    self.sheet.write_number(line, place, float(cell))
        self.line = last + 2
        return [f"Points!{xl_range_abs(first, at, last, at)}" for at in range(len(columns))]


class _Scoring:
    """Gathers the formulas of Scores: first each answer's steps, and then the segments' totals."""

    def __init__(self, tables: _Tables, k: int) -> None:
        self.tables, self.steps = tables, list[tuple[str, str]]()
        self.terms: list[list[str]] = [[] for _ in range(k)]

    def step(self, heading: str, formula: str) -> str:
        self.steps.append((heading, formula))
        return f"{xl_col_to_name(len(self.steps) - 1)}{ROW}"

    def add(self, encoding: Curve | Lookup, cell: str, weights: Array) -> None:
        """`weights` has a row for each of the encoding's axes, and a column for each segment."""
        column = encoding.column
        if isinstance(encoding, Curve):
            height = self.step(f"{column.name}, scaled", self._height(encoding, cell))
            points = self.tables.add(f"{column.name}: points for each unit", weights.T.tolist())
            terms = [f"{height}*{own}" for own in points]
        else:
            code = self.step(column.name, self._code(column, cell))
            labels = [*(level.label for level in column.levels), "(other)", "(blank)"]
            by_segment = (encoding.vectors @ weights).T.tolist()
            points = self.tables.add(f"{column.name}: points", [labels, *by_segment])[1:]
            terms = [f"INDEX({own},{code})" for own in points]
        for own, term in zip(self.terms, terms, strict=True):
            own.append(term)

    def _looked_up(self, name: str, numbers: dict[str, float], cell: str, otherwise: str) -> str:
        """MATCH would take * and ? in an answer for wildcards."""
        texts, own = self.tables.add(f"{name}: answers", [list(numbers), list(numbers.values())])
        is_it = f'EXACT({texts},LOWER(TRIM({cell}&"")))'
        return f"IF(SUMPRODUCT(1*{is_it})>0,SUMPRODUCT({is_it}*{own}),{otherwise})"

    def _code(self, column: Column, cell: str) -> str:
        """The level's place, from 1."""
        if choice := column.choice:
            [wanted] = self.tables.add(f"{column.name}: is sought as", [[choice.sought]])
            mark, text = choice.marks[0], f'SUBSTITUTE(LOWER({cell}&"")," ","")'
            for other in choice.marks[1:]:
                text = f'SUBSTITUTE({text},"{other}","{mark}")'
            return f'IF(ISNUMBER(FIND({wanted},"{mark}"&{text}&"{mark}")),2,1)'
        places: dict[str, float] = dict.fromkeys(sorted(BLANKS - {""}), column.blank + 1)
        if column.yes is not None:
            places |= dict.fromkeys(sorted(YES), column.yes + 1)
            places |= dict.fromkeys(sorted(NO), 2 - column.yes)
        for place, level in enumerate(column.levels, 1):
            spellings = replace(level, spellings=(*level.spellings, level.label))
            places |= dict.fromkeys(sorted(lowered_spellings(spellings)), place)
        found = self._looked_up(column.name, places, cell, str(column.other + 1))
        return f'IF(TRIM({cell}&"")="",{column.blank + 1},{found})'

    def _value(self, column: Column, cell: str) -> str:
        """The number that sortal would read, or an empty text."""
        number = f'IF(ISNUMBER({cell}),{cell},IFERROR(VALUE(TRIM({cell}&"")),""))'
        value = self.step(column.name, number)
        whole = f"INT(N({value}))-{EXCEL_EPOCH}" if column.unit == "date" else value
        tests = [f"ISNUMBER({value})", *(f"{whole}<>{own!r}" for own in column.stand_ins)]
        if scale := column.scale:
            tests += [f"{value}>={scale.low!r}", f"{value}<={scale.high!r}"]
        in_units = {"date": f"{value}-{EXCEL_EPOCH}", "time": f"{value}*24"}.get(column.unit, value)
        formula = f'IF(AND({",".join(tests)}),{in_units},"")'
        if scale and column.kind == "ordered":
            scores = {
                text: point.score
                for point in scale.points
                for text in sorted(lowered_spellings(point.labelled) - {""})
            }
            formula = self._looked_up(column.name, scores, cell, formula)
        return self.step(f"{column.name}, as read", formula)

    def _height(self, curve: Curve, cell: str) -> str:
        value, (_, heights, slopes) = self._value(curve.column, cell), curve.pieces[1:-1].T
        lines = [curve.knots, heights - slopes * curve.knots, slopes]
        title = f"{curve.column.name}: from, intercept and slope"
        knots, intercepts, rises = self.tables.add(title, [own.tolist() for own in lines])
        held = f"MAX({value},MIN({knots}))"
        height = f"LOOKUP({held},{knots},{intercepts})+LOOKUP({held},{knots},{rises})*{held}"
        return f"IF(ISNUMBER({value}),{height},{curve.blank or 0.0!r})"


def typing_tool(model: SegmentModel, questions: list[str], headline: str) -> bytes:
    with Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        answers, guide, scores, points = map(
            book.add_worksheet, ("Answers", "Guide", "Scores", "Points")
        )
        head, tables = book.add_format(HEAD), _Tables(points, book.add_format({"bold": True}))
        cells = {name: f"Answers!{xl_col_to_name(at)}{ROW}" for at, name in enumerate(questions)}
        scoring = _scoring(model, cells, tables)
        segments = model.segments
        ids, names = tables.add(
            "Segments", [[own.id for own in segments], [own.name for own in segments]]
        )
        ends = (xl_col_to_name(len(scoring.steps) - back) for back in (len(segments), 1))
        totals = "Scores!" + ":".join(end + ROW for end in ends)
        given = f"A{ROW}:{xl_col_to_name(len(questions) - 1)}{ROW}"
        best = f'IF(COUNTA({given})=0,"",INDEX({{}},MATCH(MAX({totals}),{totals},0)))'
        results = [
            ("segment", best.replace("{}", ids)),
            ("segment_name", best.replace("{}", names)),
        ]
        _fill(answers, [*((name, "") for name in questions), *results], head)
        _fill(scores, scoring.steps, head)
        points.set_column(0, 0, 34)
        _guide(book, guide, model, questions, headline)
        _offer_answers(book, answers, model, questions, tables)
    return file.getvalue()


def _scoring(model: SegmentModel, cells: dict[str, str], tables: _Tables) -> _Scoring:
    assigner, encoder = model.grouping.assigner, model.encoder
    assert isinstance(assigner, Mixture)
    scoring, weights = _Scoring(tables, len(model.segments)), -assigner.level_costs.T / 2
    for encoding, span in zip(encoder.encodings, encoder.spans.values(), strict=True):
        assert isinstance(encoding, Curve | Lookup)
        scoring.add(encoding, cells[encoding.column.source], weights[span])
    starts = tables.add("Starting points", np.reshape(-assigner.constants / 2, (-1, 1)).tolist())
    for segment, start, terms in zip(model.segments, starts, scoring.terms, strict=True):
        scoring.step(f"Segment {segment.id}", "+".join([start, *terms]))
    return scoring


def _fill(sheet: Any, columns: list[tuple[str, str]], head: Any) -> None:
    sheet.freeze_panes(1, 0)
    sheet.set_row(0, 48)
    for place, (heading, formula) in enumerate(columns):
        sheet.set_column(place, place, 44 if heading == "segment_name" else 20)
        write_text(sheet, 0, place, heading, head)
        for line in range(1, LINES + 1) if formula else ():
            sheet.write_formula(line, place, formula.replace(ROW, str(line + 1)), None, "")


def _answers_to(column: Column) -> list[str]:
    if column.scale:
        return [point.label or point.name for point in column.scale.points]
    return [level.label for level in column.levels]


def _offer_answers(
    book: Any, sheet: Any, model: SegmentModel, questions: list[str], tables: _Tables
) -> None:
    for column in model.columns:
        place = questions.index(column.source)
        if column.choice:  # or 1,3 could turn into a number
            sheet.set_column(place, place, 30, book.add_format({"num_format": "@"}))
        elif answers := _answers_to(column):
            [source] = tables.add(f"{column.name}: offered", [answers])
            offer = {"validate": "list", "source": f"={source}", "show_error": False}
            sheet.data_validation(1, place, LINES, place, offer)


def _wanted(columns: list[Column]) -> str:
    if options := [column.choice.option for column in columns if column.choice]:
        assert columns[0].choice
        return f"Any of: {f'{columns[0].choice.marks[0]} '.join(options)}"
    [column] = columns
    if answers := _answers_to(column):
        worded = (
            f"{own} = {words}" if (words := column.words_for(own)) else own for own in answers
        )
        return "; ".join(worded)
    amount = f"A plain number{f', in {column.unit}' * bool(column.unit)}"
    return {"date": "A date", "time": "A time of day", "year": "A year"}.get(column.unit, amount)


def _guide(book: Any, sheet: Any, model: SegmentModel, questions: list[str], headline: str) -> None:
    wrapped, head = book.add_format(WRAPPED), book.add_format(HEAD)
    sheet.hide_gridlines(2)
    sheet.set_column(0, 0, 26)
    sheet.set_column(1, 2, 56)
    write_text(sheet, 0, 0, headline, book.add_format(TITLE))
    sheet.merge_range(1, 0, 1, 2, HOW, book.add_format(WRAPPED | ASIDE))
    sheet.set_row(1, 48)
    lines: list[tuple[Sequence[str], Any]] = [(("Column", "Question", "Answers"), head)]
    for name in questions:
        own = [column for column in model.columns if column.source == name]
        lines.append(((name, name if own[0].choice else own[0].label, _wanted(own)), wrapped))
    lines += [((), None), (("Segment", "Name", "Who they are"), head)]
    lines += [((str(own.id), own.name, own.sentence), wrapped) for own in model.segments]
    for line, (texts, style) in enumerate(lines, 3):
        for place, text in enumerate(texts):
            write_text(sheet, line, place, text, style)
