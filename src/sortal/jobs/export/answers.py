"""Slides of diverging bars: how each segment answered the questions on a scale."""

from itertools import groupby
from typing import Any

from sortal.explain.formatting import listed, percent, shortened
from sortal.jobs.common.groups.charts import diverging_colours
from sortal.jobs.common.groups.summary import GroupsSummary
from sortal.jobs.export import wording
from sortal.jobs.export.charts import Series, diverging_bars
from sortal.jobs.export.slides import (
    INNER,
    MARGIN,
    SOFT,
    WHITE,
    Box,
    Slides,
    Text,
    pages,
    table,
    write,
)
from sortal.summaries.profiles import AnswerShares

MAX_QUESTIONS, QUESTIONS_A_SLIDE = 20, 10
MAX_LABEL_WIDTH, FIGURE_WIDTH, LETTER_WIDTH = 2.9, 0.55, 0.085
HEAD_TOP, ROWS_TOP, ROW_HEIGHT = 1.35, 2.15, 0.42


def answer_slides(slides: Slides, summary: GroupsSummary[Any], colours: list[str]) -> None:
    questions = summary.get("answers", [])[:MAX_QUESTIONS] if summary["k"] > 1 else []
    for _, alike in groupby(questions, lambda question: question["points"]):
        on_scale = list(alike)
        for page in pages(len(on_scale), QUESTIONS_A_SLIDE):
            slide = slides.add("How each segment answered")
            _answers(slide, on_scale[page.start : page.stop], summary, colours)


def _answers(
    slide: Any, questions: list[AnswerShares], summary: GroupsSummary[Any], colours: list[str]
) -> None:
    points, boxed, k = questions[0]["points"], questions[0]["boxed"], len(questions[0]["shares"])
    labels = [shortened(question["label"], 70) for question in questions]
    label_width = min(0.5 + LETTER_WIDTH * max(map(len, labels)), MAX_LABEL_WIDTH)
    width, shades = (INNER - label_width) / k, diverging_colours(len(points))
    rows = [[Text(label, 11)] for label in labels]
    for row, question in zip(rows, questions, strict=True):
        for shares in question["shares"]:
            row += [Text("", 9), Text(percent(sum(shares[-boxed:])), 9, True)]
    body = Box(MARGIN, ROWS_TOP, INNER, ROW_HEIGHT * len(rows))
    widths = [label_width, *[width - FIGURE_WIDTH, FIGURE_WIDTH] * k]
    table(slide, body, widths, rows, [[WHITE] * len(widths)] * len(rows))
    for at, segment in enumerate(summary["segments"][:k]):
        left = MARGIN + label_width + at * width
        head = Text(shortened(wording.named(segment), 55), 11, True, WHITE)
        write(slide, Box(left, HEAD_TOP, width - 0.05, 0.75), [head], colours[at])
        series = [
            Series(point, [question["shares"][at][place] for question in questions], shades[place])
            for place, point in enumerate(points)
        ]
        diverging_bars(slide, body._replace(left=left, width=width - FIGURE_WIDTH), labels, series)
    _legend(slide, points, shades, boxed)


def _legend(slide: Any, points: list[str], shades: list[str], boxed: int) -> None:
    step = min(INNER / len(points), 0.5 + LETTER_WIDTH * max(map(len, points)))
    for place, (point, shade) in enumerate(zip(points, shades, strict=True)):
        write(slide, Box(MARGIN + place * step, 6.47, 0.16, 0.16), [], shade)
        write(slide, Box(MARGIN + place * step + 0.22, 6.45, step - 0.25, 0.22), [Text(point, 11)])
    top = listed([f"“{shortened(point)}”" for point in points[-boxed:]], "or")
    key = f"Bars are centred on the middle of the scale. Figures are the share who answered {top}."
    write(slide, Box(MARGIN, 6.72, INNER, 0.25), [Text(key, 11, colour=SOFT)])
