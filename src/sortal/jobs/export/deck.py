"""The deck: a summary, the outcomes, a slide for each segment, a comparison and the method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sortal.explain.formatting import percent, shortened
from sortal.explain.segments.profile_table import MOMENTS, in_sentence
from sortal.jobs.common.groups.charts import coloured, heat_colour
from sortal.jobs.common.groups.shares import share_bars
from sortal.jobs.common.groups.summary import GroupEntry, GroupsSummary
from sortal.jobs.export import wording
from sortal.jobs.export.answers import answer_slides
from sortal.jobs.export.charts import Series, bars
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
    pages,
    table,
    write,
)
from sortal.report.charts import GREY, INK
from sortal.summaries.profiles import Highlight, ProfileCell, ProfileRow

MAX_SEGMENTS = 40  # with a slide of their own
MAX_BARS = 12  # segments in one chart
COMPARED_SEGMENTS, COMPARED_ROWS = 8, 12  # on one slide
MAX_METHOD_LINES = 6  # under one heading
MARKS = {"higher": " ▲", "lower": " ▼", None: ""}


def deck(summary: GroupsSummary[Any]) -> bytes:
    title = wording.title(summary)
    slides = Slides(title, f"{title} · {shortened(summary['input'], 70)}")
    writer = _Deck(slides, summary, [own["colour"] for own in coloured(summary["segments"])])
    writer.cover()
    writer.findings()
    writer.results()
    shown = min(summary["k"], MAX_SEGMENTS)
    for at, segment in enumerate(summary["segments"][:shown]):
        if segment["highlights"] or segment["results"] or "central_rows" not in segment:
            writer.segment(at)
    if summary["profile"] and shown > 1:
        for page in pages(shown, COMPARED_SEGMENTS):
            writer.comparison(page)
    elif shown > 1:
        for page in pages(shown, COMPARED_ROWS):
            writer.listing(page)
    answer_slides(slides, summary, writer.colours)
    writer.method()
    return slides.packed()


@dataclass(frozen=True)
class _Deck:
    slides: Slides
    summary: GroupsSummary[Any]
    colours: list[str]

    @property
    def segments(self) -> list[GroupEntry[Any]]:
        return self.summary["segments"]

    @property
    def everyone(self) -> str:
        return f"All {self.summary['noun']}"

    def cover(self) -> None:
        slide = self.slides.cover(
            wording.title(self.summary), shortened(self.summary["input"], 150)
        )
        left = MARGIN
        for segment, colour in zip(self.segments[:MAX_SEGMENTS], self.colours, strict=False):
            width = INNER * segment["share"]
            write(slide, Box(left, 4.6, max(width - 0.03, 0.01), 0.3), [], colour)
            left += width

    def findings(self) -> None:
        summary = self.summary
        first, *others = summary["findings"]
        slide = self.slides.add(first["headline"])
        write(slide, Box(MARGIN, 1.25, INNER, 0.6), [Text(first["detail"], 16, colour=SOFT)])
        shares = share_bars(summary)[:2]
        shades = [GREY, self.colours[0]] if len(shares) > 1 else [self.colours[:MAX_BARS]]
        series = [
            Series(f"Share of {in_sentence(own.label)}", own.shares[:MAX_BARS], shade)
            for own, shade in zip(shares, shades, strict=True)
        ]
        self._by_segment(slide, Box(MARGIN, 1.95, 7.2, BOTTOM - 1.95), series, wording.SHORT_SHARE)
        texts = [
            text
            for own in others
            for text in (
                Text(own["headline"], 16, True, gap=16),
                Text(own["detail"], 13, colour=SOFT, gap=2),
            )
        ]
        write(slide, Box(8.2, 1.95, 4.53, 3.5), texts)
        verdict = f"{summary['verdict_words']} {summary['advice']}"
        texts = [Text(wording.verdict(summary), 13, True), Text(verdict, 12, gap=3)]
        write(slide, Box(8.2, 5.5, 4.53, BOTTOM - 5.5), texts, WASH)

    def _by_segment(self, slide: Any, box: Box, series: list[Series], number_format: str) -> None:
        """Chart the first segments and, where the series have one more figure, all rows."""
        labels = [*map(wording.named, self.segments[:MAX_BARS]), self.everyone]
        caption = series[0].name if len(series) == 1 else ""
        if len(self.segments) > MAX_BARS:
            caption = f"{caption} (the first {MAX_BARS} of {len(self.segments)} segments)".strip()
        if caption:
            write(slide, box._replace(height=0.35), [Text(caption, 14, True)])
            box = box._replace(top=box.top + 0.35, height=box.height - 0.35)
        labels = labels[: len(series[0].values)]
        bars(slide, box, labels, series, number_format, 12 if len(labels) < 9 else 10)

    def results(self) -> None:
        """A slide for the value and for each outcome."""
        kinds = {own["label"]: own for segment in self.segments for own in segment["results"]}
        for label, kind in list(kinds.items())[: 4 * (len(self.segments) > 1)]:
            figures = [
                next((own for own in segment["results"] if own["label"] == label), None)
                for segment in self.segments
            ]
            known = sorted(filter(None, figures), key=lambda own: own["mean"])
            low, high = known[0]["shown"], known[-1]["shown"]
            name = f"“{label}”" if ": " in label else label
            rows = [row for row in self.summary["profile"] if row["label"] == label]
            is_chance = rows and not any(cell["differs"] for cell in rows[0]["cells"])
            where = ", which chance could explain" if is_chance else " across the segments"
            slide = self.slides.add(f"{name}: from {low} to {high}{where}")
            means = [*(own and own["mean"] for own in figures[:MAX_BARS]), kind["overall"]]
            series = Series(label, _as_shown(means), [*self.colours[:MAX_BARS], GREY])
            look = _look(kind["unit"], means)
            if kind["unit"] in MOMENTS:  # a bar from day zero would say nothing
                pairs = zip(self.segments[:MAX_BARS], figures, strict=False)
                texts = [
                    Text(f"{wording.named(one)}: {own['shown']}", 18, gap=8)
                    for one, own in pairs
                    if own
                ]
                write(slide, Box(MARGIN, TOP, INNER, BOTTOM - TOP), texts)
            else:
                self._by_segment(slide, Box(MARGIN, TOP, INNER, BOTTOM - TOP), [series], look)

    def segment(self, at: int) -> None:
        segment, colour = self.segments[at], self.colours[at]
        slide = self.slides.add(wording.named(segment))
        write(slide, Box(0, 0.55, 0.3, 0.6), [], colour)
        write(slide, Box(MARGIN, 1.25, INNER, 0.85), [Text(segment["gist"], 18, colour=SOFT)])
        key_figures = list(self._key_figures(segment))[:4]
        texts = [
            text
            for figure, words in key_figures
            for text in (Text(figure, 30, True, colour, gap=16), Text(words, 13))
        ]
        write(slide, Box(MARGIN, 2.25, 3.5, 0.2 + 0.95 * len(key_figures)), texts, WASH)
        body = Box(4.5, 2.25, INNER + MARGIN - 4.5, 4.0)
        figures = segment["highlights"] or segment["results"]
        height = body.height / max(len(figures), 3)
        shares = [max(own["mean"], own["overall"]) for own in figures if own["unit"] == "share"]
        for place, own in enumerate(figures):
            box = body._replace(top=body.top + place * height, height=height)
            self._highlight(slide, box, own, colour, max(shares, default=0))
        if segment["rule"] != "TRUE":
            doubt = " No short rule describes it well." * segment["hard_to_describe"]
            text = Text(wording.rule(segment) + doubt, 11, colour=SOFT)
            write(slide, Box(MARGIN, 6.4, INNER, BOTTOM - 6.35), [text])

    def _key_figures(self, segment: GroupEntry[Any]) -> Iterator[tuple[str, str]]:
        noun = self.summary["noun"]
        yield percent(segment["share"]), f"of {noun} ({segment['size']:,})"
        if "value_share" in segment:
            total = segment["value"]["shown"]["total"]
            yield (
                percent(segment["value_share"]),
                f"of {self.summary['overall_value']['label']} ({total})",
            )
        for own in segment["results"]:
            yield (
                own["shown"],
                f"{in_sentence(own['label'])}, against {own['shown_overall']} overall",
            )
        yield f"{segment['stability']:.2f}", "stability on resampling, out of 1"

    def _highlight(self, slide: Any, box: Box, own: Highlight, colour: str, most: float) -> None:
        """A slide's shares are drawn on one scale, up to the `most`."""
        label = own["label"] if own["unit"] == "share" else f"{own['label']} (mean)"
        write(slide, Box(box.left, box.top + 0.15, 2.5, box.height - 0.25), [Text(label, 14, True)])
        rest = box._replace(left=box.left + 2.6, width=box.width - 2.6, height=0.85)
        if own["unit"] in MOMENTS:  # a bar from day zero would say nothing
            texts = [
                Text(own["shown"], 16, True, colour),
                Text(f"{self.everyone}: {own['shown_overall']}", 12),
            ]
            write(slide, Box(rest.left + 0.15, rest.top + 0.12, rest.width - 0.15, 0.7), texts)
        else:
            means, names = [own["mean"], own["overall"]], ["This segment", self.everyone]
            series, look = (
                Series(label, _as_shown(means), [colour, GREY]),
                _look(own["unit"], means),
            )
            bars(slide, rest, names, [series], look, longest=most * (own["unit"] == "share"))

    def _part(self, shown: range) -> str:
        first, last = (self.segments[shown[at]]["id"] for at in (0, -1))
        return "" if len(shown) == len(self.segments) else f": {first} to {last}"

    def listing(self, shown: range) -> None:
        """It stands in for the comparison, where no column has figures to compare."""
        slide, noun = self.slides.add(f"The segments{self._part(shown)}"), self.summary["noun"]
        heads = "Segment", "What they have in common", f"Share of {noun}", "Stability"
        rows = [[Text(head, 12, True, WHITE) for head in heads]]
        for own in (self.segments[at] for at in shown):
            typical = ", ".join(map(str, own.get("central_rows", ())))
            words = f"Most typical: rows {typical}" if typical else shortened(own["gist"], 80)
            share = f"{percent(own['share'])} ({own['size']:,})"
            cells = wording.named(own), words, share, f"{own['stability']:.2f}"
            rows.append([Text(cell, 12, at == 0) for at, cell in enumerate(cells)])
        fills = [[INK] * 4, *[[WASH] * 4] * len(shown)]
        table(slide, Box(MARGIN, TOP, INNER, 0.4 * len(rows)), (7, 12, 4, 2), rows, fills, (0, 1))

    def comparison(self, shown: range) -> None:
        segments = [self.segments[at] for at in shown]
        slide = self.slides.add(f"The segments side by side{self._part(shown)}")
        size = 12 if len(shown) <= 5 else 10.5
        label_width = 3.1 if len(shown) > 4 else 4.8
        heads = ["", *(shortened(wording.named(own), 55) for own in segments), self.everyone]
        rows = [[Text(head, size - 1, True, WHITE) for head in heads]]
        fills = [[WHITE, *(self.colours[at] for at in shown), INK]]
        shares = [
            f"Share of {self.summary['noun']}",
            *(percent(own["share"]) for own in segments),
            "100%",
        ]
        rows.append([Text(cell, size, True) for cell in shares])
        fills.append([WASH] * len(heads))
        for row in self._telling_rows():
            cells = [*(row["cells"][at] for at in shown), row["overall"]]
            label = _shortened_label(row, round(12.5 * label_width))
            rows.append([Text(words, size) for words in (label, *map(_marked, cells))])
            fills.append([WASH, *map(heat_colour, cells[:-1]), WASH])
        widths = [label_width, *[(INNER - label_width) / (len(shown) + 1)] * (len(shown) + 1)]
        table(slide, Box(MARGIN, 1.35, INNER, min(0.42 * len(rows), 4.6)), widths, rows, fills)
        key = (
            "Means and shares. ▲ and ▼ mark what is higher or lower than elsewhere, beyond chance."
        )
        write(slide, Box(MARGIN, 6.7, INNER, 0.25), [Text(key, 11, colour=SOFT)])

    def _telling_rows(self) -> list[ProfileRow]:
        """Return a row for each column: the results, then those that the segments' slides show."""
        wanted = [own["label"] for segment in self.segments for own in segment["results"]]
        for place in range(4):
            wanted += [
                own["label"]
                for one in self.segments
                for own in one["highlights"][place : place + 1]
            ]
        order = {label: at for at, label in enumerate(dict.fromkeys(wanted))}
        rated = {own["column"] for own in self.summary.get("answers", ())}
        rows = [
            row for row in self.summary["profile"] if row["level"] or row["column"] not in rated
        ]

        def rank(row: ProfileRow) -> tuple[bool, int, float]:
            is_value = row["column"] == self.summary["value"]
            effect = max(cell["effect"] for cell in row["cells"])
            return not is_value, order.get(row["label"], len(order)), -effect

        chosen: list[ProfileRow] = []
        for row in sorted(rows, key=rank):
            is_new = all(row["column"] != own["column"] for own in chosen)
            is_marked = any(cell["differs"] for cell in row["cells"])
            if row["label"] in order or (is_new and is_marked):
                chosen.append(row)
        return [row for row in rows if any(row is own for own in chosen[:COMPARED_ROWS])]

    def method(self) -> None:
        slide = self.slides.add("How the segments were found, and how far to trust them")
        parts = wording.method(self.summary)
        if notes := list(filter(None, map(wording.for_an_audience, parts.pop("Notes", [])))):
            parts["Notes"] = notes
        if len(self.segments) > MAX_SEGMENTS:
            parts["The data"].insert(1, f"Only the first {MAX_SEGMENTS} segments have a slide.")
        texts = [
            [Text(heading, 18, True, gap=16)]
            + [Text(shortened(line, 420), 15, gap=8) for line in lines[:MAX_METHOD_LINES]]
            for heading, lines in parts.items()
        ]
        box = Box(MARGIN, TOP, INNER / 2 - 0.3, BOTTOM - TOP)
        write(slide, box, texts[0] + (texts[2] if len(texts) > 2 else []))
        write(slide, box._replace(left=MARGIN + INNER / 2 + 0.3), texts[1])


def _marked(cell: ProfileCell) -> str:
    return cell["shown"]["mean"] + MARKS[cell["differs"]]


def _shortened_label(row: ProfileRow, most: int) -> str:
    """The level is kept, since the figures mean nothing without it."""
    name, level = row["label"].removesuffix(f": {row['level']}"), shortened(row["level"] or "", 24)
    if name == row["label"]:
        return shortened(name, most)
    return f"{shortened(name, max(most - len(level) - 2, 24))}: {level}"


def _as_shown(means: Sequence[float | None]) -> list[float | None]:
    """Titles and tables give thousands to three digits, and a bar must agree with them."""
    return [float(f"{own:.3g}") if own and abs(own) >= 1000 else own for own in means]


def _look(unit: str, means: Sequence[float | None]) -> str:
    known = [mean for mean in means if mean is not None]
    if unit == "share":  # 99.6% is not all
        return "0.0%" if any(0.995 <= mean < 1 for mean in known) else wording.SHORT_SHARE
    return wording.number_format(unit, known[-1])
