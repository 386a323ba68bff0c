"""The passages of any report as slides: their sentences, and the tops of their tables."""

from typing import Any

from sortal.explain.formatting import shortened
from sortal.jobs.export.outline import Passage, Rows
from sortal.jobs.export.slides import (
    BOTTOM,
    INNER,
    MARGIN,
    SOFT,
    TOP,
    WASH,
    WHITE,
    Box,
    Slides,
    Text,
    lines_of,
    table,
    write,
)
from sortal.jobs.export.wording import for_an_audience
from sortal.report.charts import BLUE, INK

MAX_PARAGRAPHS, MAX_FIGURES, MAX_COLUMNS, MAX_CELL = 16, 5, 10, 160
SIZE, LINE_HEIGHT, PADDING = 11, 0.185, 0.1


def report_deck(title: str, passages: list[Passage]) -> bytes:
    job, _, subject = title.partition(" · ")
    slides = Slides(job, title)
    slides.cover(job, subject)
    for passage in passages:
        said = list(filter(None, map(for_an_audience, passage.paragraphs)))[:MAX_PARAGRAPHS]
        if not passage.tables and (said or passage is passages[0]):
            _words(slides.add(passage.title.rstrip(".")), said, passage.figures[:MAX_FIGURES])
        for caption, rows in passage.tables:
            slide = slides.add(passage.title)
            texts = [Text(words, 14, colour=SOFT, gap=2) for words in (*said, caption) if words]
            write(slide, Box(MARGIN, 1.25, INNER, 0.75), texts)
            _table(slide, rows, 2.1 if texts else TOP)
    return slides.packed()


def _words(slide: Any, paragraphs: list[str], figures: list[tuple[str, str]]) -> None:
    width, top = INNER / max(len(figures), 3), TOP + (1.6 if figures else 0.2)
    for at, (figure, words) in enumerate(figures):
        texts = [Text(figure, 30, True, BLUE), Text(words, 13)]
        write(slide, Box(MARGIN + at * width, TOP, width - 0.2, 1.2), texts, WASH)
    write(
        slide, Box(MARGIN, top, INNER, BOTTOM - top), [Text(own, 18, gap=14) for own in paragraphs]
    )


def _table(slide: Any, whole: Rows, top: float) -> None:
    rows = [[shortened(cell, MAX_CELL) for cell in row[:MAX_COLUMNS]] for row in whole if any(row)]
    if not rows:
        return
    longest = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widths, room = [min(length, 70) + 6 for length in longest], BOTTOM - 0.3 - top
    shown, height = 0, 0.0
    for row in rows:
        pairs = zip(row, widths, strict=True)
        lines = max(lines_of(cell, SIZE, INNER * width / sum(widths)) for cell, width in pairs)
        if height + (needed := PADDING + LINE_HEIGHT * lines) > room:
            break
        shown, height = shown + 1, height + needed
    has_head = any(whole[0])
    texts = [[Text(cell, SIZE) for cell in row] for row in rows[:shown]]
    fills = [[WASH] * len(widths)] * shown
    if has_head:
        texts[0], fills[0] = (
            [Text(cell, SIZE, True, WHITE) for cell in rows[0]],
            [INK] * len(widths),
        )
    wordy = [at for at, length in enumerate(longest) if length > 24 or not at]
    table(slide, Box(MARGIN, top, INNER, height), widths, texts, fills, wordy)
    if shown < len(rows) or len(whole[0]) > MAX_COLUMNS:
        rest = Text("The report and the workbook have the rest of this table.", 11, colour=SOFT)
        write(slide, Box(MARGIN, BOTTOM - 0.1, INNER, 0.25), [rest])
