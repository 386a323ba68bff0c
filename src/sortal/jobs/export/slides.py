"""Wide slides of real titles, text and tables, on python-pptx. Lengths are in inches."""

import copy
import io
import math
import re
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pptx import Presentation
from pptx.dml.color import RGBColor
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE, PP_ALIGN
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.util import Inches, Pt

from sortal.report.charts import COLOURS

WIDTH, HEIGHT, MARGIN = 13.333, 7.5, 0.6
INNER = WIDTH - 2 * MARGIN
INK, SOFT, LINE, WASH = "#1c2430", "#566170", "#d5dae1", "#f4f6f9"
FONT = "Arial"  # every system has it, or a font of the same widths
LETTER_WIDTH, LINE_HEIGHT = 0.52, 1.2  # of the font's size; a little over Arial's average
MIN_SCALE = 0.6
TITLE_SIZE = 28
COVER, TITLE_ONLY = 0, 5  # among python-pptx's layouts
TOP, BOTTOM = 1.45, 6.85  # of a slide's body
WHITE = "#ffffff"


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @property
    def emu(self) -> list[Inches]:
        return [Inches(length) for length in self]


class Text(NamedTuple):
    """A paragraph."""

    words: str
    size: float = 14
    is_bold: bool = False
    colour: str = INK
    gap: float = 0  # points before it


TITLE = Box(MARGIN, 0.4, INNER, 0.9)


class Slides:
    def __init__(self, title: str, footer: str) -> None:
        self.file, self.footer = Presentation(), footer
        _widen(self.file)
        _restyle(self.file.slide_master)
        about = self.file.core_properties
        about.title, about.last_modified_by, about.comments = title[:255], "", "Made with sortal"
        about.created = about.modified = datetime.now(UTC)

    def cover(self, title: str, subtitle: str) -> Any:
        slide = self.file.slides.add_slide(self.file.slide_layouts[COVER])
        boxes = Box(MARGIN, 2.0, INNER, 1.4), Box(MARGIN, 3.45, INNER, 1.2)
        texts = Text(title, 44, True), Text(subtitle, 20, colour=SOFT)
        for shape, box, text in zip(slide.placeholders, boxes, texts, strict=True):
            shape.left, shape.top, shape.width, shape.height = box.emu
            _fill(shape.text_frame, box, [text])
        return slide

    def add(self, title: str) -> Any:
        layout = self.file.slide_layouts[TITLE_ONLY]
        slide = self.file.slides.add_slide(layout)
        slide.shapes.title.text = title
        if (scale := _scale(TITLE, [Text(title, TITLE_SIZE, True)])) < 1:
            for run in slide.shapes.title.text_frame.paragraphs[0].runs:
                run.font.size = Pt(round(TITLE_SIZE * scale))
        number = layout.placeholders[-1]
        slide.shapes.title.element.getparent().append(copy.deepcopy(number.element))
        write(slide, Box(MARGIN, 7.05, 10, 0.25), [Text(self.footer, 10, colour=SOFT)])
        return slide

    def packed(self) -> bytes:
        self.file.save(packed := io.BytesIO())
        return packed.getvalue()


def _widen(file: Any) -> None:
    """python-pptx's own template is 4:3."""
    factor, master = Inches(WIDTH) / file.slide_width, file.slide_master
    file.slide_width, file.slide_height = Inches(WIDTH), Inches(HEIGHT)
    file.element.sldSz.attrib.pop("type")
    for owner in (master, *master.slide_layouts):
        for place in owner.element.xpath(".//p:sp//a:xfrm"):
            place.x, place.cx = round(place.x * factor), round(place.cx * factor)
    title, _, date, footer, number = master.placeholders
    for shape, box in (
        (title, TITLE),
        (footer, Box(MARGIN, 7.0, 8, 0.3)),
        (date, Box(9, 7.0, 2.5, 0.3)),
        (number, Box(WIDTH - MARGIN - 1, 7.0, 1, 0.3)),
    ):
        shape.left, shape.top, shape.width, shape.height = box.emu
        shape.text_frame.margin_left = shape.text_frame.margin_right = 0


def _restyle(master: Any) -> None:
    """Put the look in the master and the theme, so that slides added by hand have it too."""
    [title] = master.element.xpath(".//p:titleStyle/a:lvl1pPr")
    title.set("algn", "l")
    title.find("{*}defRPr").attrib.update({"sz": f"{TITLE_SIZE * 100}", "b": "1"})
    for small in master.element.xpath(".//p:sp//a:lvl1pPr"):
        small.find("{*}defRPr").set("sz", "1000")
        small.set("algn", "r" if small.get("algn") == "r" else "l")
    theme = master.part.part_related_by(RELATIONSHIP_TYPE.THEME)
    source = theme.blob.decode().replace('typeface="Calibri"', f'typeface="{FONT}"')
    accents = {f"accent{number}": own for number, own in enumerate(COLOURS[:6], 1)}
    for name, own in ({"dk1": INK} | accents).items():
        new = f'<a:{name}><a:srgbClr val="{own[1:].upper()}"/></a:{name}>'
        source = re.sub(f"<a:{name}>.*?</a:{name}>", new, source, flags=re.DOTALL)
    theme.blob = source.encode()


def rgb(colour: str) -> RGBColor:
    return RGBColor.from_string(colour[1:].upper())


def paint(fill: Any, colour: str) -> None:
    fill.solid()
    fill.fore_color.rgb = rgb(colour)


def pages(count: int, most: int) -> list[range]:
    """Share so many things evenly between as few slides as hold them."""
    needed = -(-count // most)
    return [range(at * count // needed, (at + 1) * count // needed) for at in range(needed)]


def lines_of(words: str, size: float, width: float, is_bold: bool = False) -> int:
    """Estimate how many lines some words take. Far Eastern letters are twice as wide."""
    letters = len(words) + sum(letter > "\u2e7f" for letter in words)
    return math.ceil(letters * size * LETTER_WIDTH * (1.08 if is_bold else 1) / (72 * width)) or 1


def _scale(box: Box, texts: Sequence[Text]) -> float:
    """A file cannot shrink its text to fit until someone edits it, so that is estimated here."""

    def height(scale: float) -> float:
        return sum(
            scale
            * (
                own.gap
                + own.size
                * LINE_HEIGHT
                * lines_of(own.words, own.size * scale, box.width, own.is_bold)
            )
            for own in texts
        )

    scale = 1.0
    while scale > MIN_SCALE and height(scale) > 72 * box.height:
        scale -= 0.05
    return scale


def _fill(frame: Any, box: Box, texts: Sequence[Text], padding: float = 0) -> None:
    frame.word_wrap, frame.auto_size = True, MSO_AUTO_SIZE.NONE
    frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = Inches(
        padding
    )
    scale = _scale(
        box._replace(width=box.width - 2 * padding, height=box.height - 2 * padding), texts
    )
    for at, text in enumerate(texts):
        paragraph = frame.add_paragraph() if at else frame.paragraphs[0]
        paragraph.alignment, paragraph.space_before = PP_ALIGN.LEFT, Pt(text.gap * scale * bool(at))
        _write(paragraph, text._replace(size=round(2 * text.size * scale) / 2))


def _write(paragraph: Any, text: Text) -> None:
    run = paragraph.add_run()
    run.text, run.font.size, run.font.bold = text.words, Pt(text.size), text.is_bold
    run.font.color.rgb = rgb(text.colour)


def write(slide: Any, box: Box, texts: Sequence[Text], background: str | None = None) -> None:
    """With no texts, it is a block of colour."""
    shape = slide.shapes.add_textbox(*box.emu)
    if background:
        paint(shape.fill, background)
    _fill(shape.text_frame, box, texts, 0.15 if background and texts else 0)


def table(
    slide: Any,
    box: Box,
    widths: Sequence[float],
    rows: list[list[Text]],
    fills: list[list[str]],
    to_the_left: Collection[int] = (0,),
) -> None:
    """`widths` are in proportion. Columns are centred, but for those `to_the_left`."""
    grid = slide.shapes.add_table(len(rows), len(rows[0]), *box.emu).table
    grid.horz_banding = False
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = Inches(box.width * width / sum(widths))
    for row, texts, colours in zip(grid.rows, rows, fills, strict=True):
        row.height = Inches(box.height / len(rows))
        for at, (cell, text, colour) in enumerate(zip(row.cells, texts, colours, strict=True)):
            paint(cell.fill, colour)
            cell.vertical_anchor = MSO_ANCHOR.MIDDLE
            cell.margin_top = cell.margin_bottom = Inches(0.03)
            cell.margin_left = cell.margin_right = Inches(0.06)
            paragraph = cell.text_frame.paragraphs[0]
            paragraph.alignment = PP_ALIGN.LEFT if at in to_the_left else PP_ALIGN.CENTER
            _write(paragraph, text._replace(words=text.words or " "))
