"""The figures in any report on groups."""

from collections.abc import Sequence

from sortal.report.charts import (
    COLOURS,
    GREY,
    LEGEND,
    Figure,
    PlainData,
    colour,
    figure,
    map_layout,
    markers,
    text,
    ticks,
)
from sortal.report.scales import log_scale

LEVEL_COLOURS = ("#34495e", "#7fa6c9", "#d9b26f", "#8bb8a0", "#b58ba5", "#c9d4de", "#e6e6e6")
MAX_TAGS = 60
TICK_FORMATS = {"year": "d", "share": ".0%"}
HIGHER, LOWER = (245, 176, 122), (148, 190, 228)
POLES, MIDPOINT = ((50, 105, 165), (212, 111, 12)), "#d3d8de"
HOTTEST = 1.5  # standard deviations from the rows as a whole


def coloured(segments: Sequence[PlainData]) -> list[PlainData]:
    """Colours go by number where they can, so that a segment keeps its own through an edit."""
    by_number = all(segment["id"] in range(1, len(COLOURS) + 1) for segment in segments)
    return [
        {**segment, "colour": colour(int(segment["id"]) - 1 if by_number else position)}
        for position, segment in enumerate(segments)
    ]


def segment_map(points: PlainData, segments: list[PlainData]) -> Figure:
    points, axes = map_layout(points)
    traces, tags, size = [], [], 5 if len(points["x"]) > 500 else 8
    for position in sorted(set(points["segment"])):
        rows = [row for row, at in enumerate(points["segment"]) if at == position]
        x, y = ([points[axis][row] for row in rows] for axis in "xy")
        name = "In no segment" if position < 0 else "{id}. {name}".format(**segments[position])
        own = GREY if position < 0 else segments[position]["colour"]
        hover = {"name": text(name), "hoverinfo": "name", "hoverlabel": {"namelength": -1}}
        traces.append(markers(x, y, color=own, size=size, opacity=0.6) | hover)
        if 0 <= position < MAX_TAGS:
            tag = {"x": sorted(x)[len(x) // 2], "y": sorted(y)[len(y) // 2], "showarrow": False}
            tag |= {"text": f"<b>{text(segments[position]['id'])}</b>", "bgcolor": "white"}
            tags.append(tag | {"bordercolor": own, "borderwidth": 2, "borderpad": 3})
    return figure(traces, 440, annotations=tags, **axes)


def heat_colour(cell: PlainData) -> str:
    """Return a tint of orange for a marked cell that is above the rest, and of blue for below."""
    strength = min(abs(cell["effect"]) / HOTTEST, 1) if cell["differs"] else 0
    shade = HIGHER if cell["effect"] > 0 else LOWER
    return "#" + "".join(f"{round(255 + strength * (part - 255)):02x}" for part in shade)


def diverging_colours(count: int) -> list[str]:
    """Return a colour for each point of a scale: deepest at the ends, and grey in the middle."""

    def shade(place: float) -> str:
        strength = 0.15 + 0.85 * abs(place)
        parts = (round(255 + strength * (part - 255)) for part in POLES[place > 0])
        return "#" + "".join(f"{part:02x}" for part in parts) if place else MIDPOINT

    return [shade((2 * at - count + 1) / (count - 1)) for at in range(count)]


def diverging_start(shares: list[float]) -> float:
    """Return where a bar of half the width starts, in per cent, to be centred on its midpoint."""
    half, is_odd = divmod(len(shares), 2)
    return 50 * (1 - sum(shares[:half]) - is_odd * shares[half] / 2)


def distribution(column: PlainData, segments: list[PlainData]) -> Figure:
    count = column["k"]
    rows = ticks([segment["id"] for segment in segments[:count]], range=[count - 0.4, -0.6])
    height = 50 + min(24, 300 // count) * count
    if "bars" in column:
        return _stacked_bars(column, rows, height)
    return _boxes(column, segments, rows, height)


def _stacked_bars(column: PlainData, rows: Figure, height: int) -> Figure:
    traces = [
        {"type": "bar", "orientation": "h", "x": bar["shares"], "name": text(bar["label"], 24)}
        | {"marker": {"color": shade}}
        for bar, shade in zip(column["bars"], LEVEL_COLOURS, strict=False)
    ]
    height += 25 + 8 * len(traces)  # for the legend
    x_axis = {"tickformat": ".0%", "range": [0, 1]}
    return figure(traces, height, xaxis=x_axis, yaxis=rows, barmode="stack", legend=LEGEND)


def _boxes(column: PlainData, segments: list[PlainData], rows: Figure, height: int) -> Figure:
    boxes, parts = column["boxes"], ("lowerfence", "q1", "median", "q3", "upperfence")
    x_axis: Figure = {"type": "date"} if column["unit"] == "date" else {}
    if column["unit"] in TICK_FORMATS:
        x_axis = {"tickformat": TICK_FORMATS[column["unit"]]}
    elif not x_axis and (scale := log_scale([value for box in boxes for value in box])):
        boxes, x_axis = [scale.places(box) for box in boxes], scale.axis("log scale")
    traces = [
        {"type": "box", "orientation": "h", "hoverinfo": "skip", "width": 0.6}
        | {"y": [at], "marker": {"color": segments[at]["colour"]}}
        | {part: [value] for part, value in zip(parts, box, strict=True)}
        for at, box in enumerate(boxes)
    ]
    return figure(traces, height + 20 * ("title" in x_axis), xaxis=x_axis, yaxis=rows)
