"""Plotly figures, as plain data. Plotly reads tags in labels, so users' text is escaped here."""

import html
import textwrap
from typing import Any

from sortal.explain.figures import shortened
from sortal.report.wording import Summary

Figure = dict[str, Any]
# Tableau's ten, which most colour-blind readers can tell apart, and darker shades after them.
COLOURS = (
    *("#4e79a7", "#f28e2b", "#59a14f", "#e15759", "#b07aa1"),
    *("#499894", "#d4a917", "#9c755f", "#d37295", "#79706e"),
    *("#22456b", "#a85400", "#2a6322", "#8f1f21", "#6b3a5e"),
)
LEVEL_COLOURS = ("#34495e", "#7fa6c9", "#d9b26f", "#8bb8a0", "#b58ba5", "#c9d4de", "#e6e6e6")
GREY, INK = "#b8bec6", "#34495e"
MOST_TRACES = 60
TITLE_WIDTH = 46  # characters that fit along an axis on a phone


def colour(position: int) -> str:
    return GREY if position < 0 else COLOURS[position % len(COLOURS)]


def text(label: object, most: int = 80) -> str:
    return html.escape(shortened(str(label), most), quote=False).replace("%{", "%&#123;")


def figure(traces: list[dict[str, Any]], height: int, **layout: Any) -> Figure:
    axis = {"automargin": True, "gridcolor": "#eceff3", "zeroline": False, "ticklabelstandoff": 4}
    for name in ("xaxis", "yaxis"):
        layout[name] = axis | layout.get(name, {})
        if isinstance(layout[name].get("title"), str):
            lines = textwrap.wrap(layout[name]["title"], TITLE_WIDTH, max_lines=3, placeholder="…")
            layout[name]["title"] = {"text": "<br>".join(map(text, lines)), "standoff": 8}
    usual = {"margin": {"l": 8, "r": 8, "t": 8, "b": 8}, "showlegend": False, "dragmode": False}
    return {"data": traces, "layout": usual | {"height": height} | layout}


def segment_map(points: dict[str, Any], segments: list[dict[str, Any]]) -> Figure:
    traces, marks = [], []
    for position in sorted(set(points["segment"])):
        rows = [row for row, own in enumerate(points["segment"]) if own == position]
        x, y = ([points[axis][row] for row in rows] for axis in "xy")
        name = "In no segment" if position < 0 else "{id}. {name}".format(**segments[position])
        marker = {
            "color": colour(position),
            "size": 5 if len(points["x"]) > 500 else 8,
            "opacity": 0.6,
        }
        traces.append(
            {
                "x": x,
                "y": y,
                "mode": "markers",
                "name": text(name),
                "marker": marker,
                "hoverinfo": "name",
                "hoverlabel": {"namelength": -1},
            }
        )
        if 0 <= position < MOST_TRACES:
            middle = {"x": sorted(x)[len(x) // 2], "y": sorted(y)[len(y) // 2]}
            look = {
                "bgcolor": "white",
                "bordercolor": colour(position),
                "borderwidth": 2,
                "borderpad": 3,
            }
            marks.append(
                middle
                | look
                | {"text": f"<b>{text(segments[position]['id'])}</b>", "showarrow": False}
            )
    in_own_units = points["shown"] is None
    x_axis, y_axis = (
        {
            "title": title if in_own_units or not title else f"{title}\N{NO-BREAK SPACE}→",
            "showticklabels": in_own_units,
        }
        for title in points["titles"]
    )
    return figure(traces, 480, xaxis=x_axis, yaxis=y_axis, annotations=marks)


def heat_map(comparison: list[dict[str, Any]], segments: list[dict[str, Any]]) -> Figure:
    count = len(comparison[0]["heat"])
    trace = {
        "type": "heatmap",
        "z": [column["heat"] for column in comparison],
        "text": [[text(cell) for cell in column["heat_cells"]] for column in comparison],
        "texttemplate": "%{text}" if count <= 12 else "",
        "hoverinfo": "text",
        "textfont": {"color": "#1c2430"},
        "colorscale": [[0, "#7fadd9"], [0.5, "#f7f7f7"], [1, "#ec8f7c"]],
        **{"zmin": -1.5, "zmax": 1.5, "xgap": 2, "ygap": 2, "showscale": False},
    }
    labels = [_in_two_lines(column["heat_label"]) for column in comparison]
    rows = _ticks(labels) | {"ticktext": labels, "autorange": "reversed"}
    columns = _ticks([segment["id"] for segment in segments[:count]]) | {"side": "top"}
    return figure([trace], 50 + 32 * len(comparison), xaxis=columns, yaxis=rows)


def distribution(column: dict[str, Any], segments: list[dict[str, Any]]) -> Figure:
    count = len(column["heat"])
    rows = _ticks([segment["id"] for segment in segments[:count]]) | {"range": [count - 0.4, -0.6]}
    height = 50 + min(24, 300 // count) * count
    if "bars" in column:
        traces = [
            {
                "type": "bar",
                "orientation": "h",
                "x": bar["shares"],
                "name": text(bar["label"], 24),
                "marker": {"color": shade},
            }
            for bar, shade in zip(column["bars"], LEVEL_COLOURS, strict=False)
        ]
        legend = {"orientation": "h", "yanchor": "bottom", "y": 1, "traceorder": "normal"}
        return figure(
            traces,
            height + 25 + 8 * len(traces),
            xaxis={"tickformat": ".0%", "range": [0, 1]},
            yaxis=rows,
            barmode="stack",
            showlegend=True,
            legend=legend,
        )
    parts = ("lowerfence", "q1", "median", "q3", "upperfence")
    traces = [
        {
            "type": "box",
            "orientation": "h",
            "y": [at],
            "marker": {"color": colour(at)},
            "hoverinfo": "x",
            "width": 0.6,
        }
        | {part: [value] for part, value in zip(parts, box, strict=True)}
        for at, box in enumerate(column["boxes"])
    ]
    x_axis = {"type": column["axis"]}
    if column["axis"] == "log":  # "D2" adds ticks at 2 and 5, lest a short axis have only one
        x_axis |= {"dtick": 1 if column["decades"] > 2.2 else "D2", "tickformat": ",~r"}
    return figure(traces, height, xaxis=x_axis, yaxis=rows)


def by_k(trials: list[Summary], measure: str, title: str, chosen: int) -> Figure:
    trials = [trial for trial in trials if trial.get(measure) is not None]
    marker = {
        "size": [13 if trial["k"] == chosen else 6 for trial in trials],
        "color": [COLOURS[1] if trial["k"] == chosen else INK for trial in trials],
        "opacity": 1,
    }
    x, y = ([trial[key] for trial in trials] for key in ("k", measure))
    trace = {"x": x, "y": y, "mode": "lines+markers", "line": {"color": INK}, "marker": marker}
    x_axis = {"title": "number of segments"} | ({"dtick": 1} if max(x, default=0) < 20 else {})
    y_axis = {"title": title, "rangemode": "normal" if measure == "bic" else "tozero"}
    return figure([trace], 260, xaxis=x_axis, yaxis=y_axis)


def _in_two_lines(label: str) -> str:
    lines = textwrap.wrap(label.replace("_", " "), 22, max_lines=2, placeholder="…")
    return "<br>".join(map(text, lines))


def neighbour_curve(distances: list[float], eps: float | None) -> Figure:
    shares = [place / (len(distances) - 1) for place in range(len(distances))]
    traces = [{"x": shares, "y": distances, "mode": "lines", "line": {"color": INK}}]
    if eps:
        traces.append(
            {
                "x": [0, 1],
                "y": [eps, eps],
                "mode": "lines",
                "line": {"color": COLOURS[1], "dash": "dash"},
            }
        )
    x_axis = {"title": "rows, from the densest", "tickformat": ".0%"}
    return figure(traces, 260, xaxis=x_axis, yaxis={"title": "distance", "rangemode": "tozero"})


def dendrogram(tree: dict[str, Any], k: int) -> Figure:
    merges, leaves = tree["merges"], len(tree["sizes"])
    order, x, y = [2 * leaves - 2], [], []
    while max(order) >= leaves:
        at = order.index(max(order))
        order[at : at + 1] = map(int, merges[order[at] - leaves][:2])
    places = [(float(order.index(leaf)), 0.0) for leaf in range(leaves)]
    for first, second, height in merges:
        (left, low), (right, other_low) = places[int(first)], places[int(second)]
        x += [left, left, right, right, None]
        y += [low, height, height, other_low, None]
        places.append(((left + right) / 2, height))
    traces = [{"x": x, "y": y, "mode": "lines", "line": {"color": INK}, "hoverinfo": "skip"}]
    if 1 < k < leaves:
        level = (merges[-k][2] + merges[1 - k][2]) / 2
        traces.append(
            {
                "x": [-1, leaves],
                "y": [level] * 2,
                "mode": "lines",
                "line": {"color": COLOURS[1], "dash": "dash"},
            }
        )
    x_axis = _ticks([tree["sizes"][leaf] for leaf in order]) | {"title": "rows in each branch"}
    return figure(traces, 300, xaxis=x_axis, yaxis={"title": "height"})


def flows(tables: list[list[list[int]]], labels: list[list[str]] | None = None) -> Figure:
    """Draw rows passing from each stage's groups to the next's; `tables` count them."""
    counts = [len(tables[0]), *(len(table[0]) for table in tables)]
    starts = [sum(counts[:stage]) for stage in range(len(counts))]
    least = 0.004 * sum(map(sum, tables[0]))
    links = [
        (starts[stage] + source, starts[stage + 1] + target, rows)
        for stage, table in enumerate(tables)
        for source, line in enumerate(table)
        for target, rows in enumerate(line)
        if rows > least
    ]
    link = dict(
        zip(("source", "target", "value"), map(list, zip(*links, strict=True)), strict=False)
    )
    names = [text(name, 40) for stage in labels for name in stage] if labels else [""] * sum(counts)
    node = {"label": names, "color": INK, "pad": 8, "thickness": 10, "hoverinfo": "none"}
    trace = {
        "type": "sankey",
        "node": node,
        "link": link | {"color": "rgba(127,166,201,.45)", "hoverinfo": "none"},
    }
    marks = [
        {
            "x": stage / (len(counts) - 1),
            "y": 1,
            "yanchor": "bottom",
            "text": f"k = {count}",
            "showarrow": False,
        }
        for stage, count in enumerate(() if labels else counts)
    ]
    return figure([trace], 340, annotations=marks, margin={"l": 20, "r": 20, "t": 24, "b": 8})


def dots(
    points: dict[str, Any],
    titles: tuple[str, str] = ("", ""),
    marked: list[bool] | None = None,
    height: int = 480,
) -> Figure:
    """Draw points, as their `labels` if they have any, and any that are `marked` in red."""
    trace = {"x": points["x"], "y": points["y"], "mode": "markers", "hoverinfo": "skip"}
    trace["marker"] = {"color": COLOURS[0], "size": 5, "opacity": 0.5}
    if "labels" in points:
        trace |= {
            "mode": "text",
            "text": [text(label, 24) for label in points["labels"]],
            "textfont": {"size": 10},
        }
    traces = [trace]
    if marked:
        x, y = (
            [value for value, mark in zip(points[axis], marked, strict=True) if mark]
            for axis in "xy"
        )
        traces.append(
            {
                "x": x,
                "y": y,
                "mode": "markers",
                "hoverinfo": "skip",
                "marker": {"color": COLOURS[3], "size": 9},
            }
        )
    return figure(traces, height, xaxis={"title": titles[0]}, yaxis={"title": titles[1]})


def bars(
    values: list[float],
    titles: tuple[str, str],
    x: list[float] | None = None,
    line_at: float | None = None,
    **y_axis: Any,
) -> Figure:
    trace = {
        "type": "bar",
        "x": x or list(range(1, len(values) + 1)),
        "y": values,
        "marker": {"color": COLOURS[0]},
    }
    line = {
        "type": "line",
        "x0": line_at,
        "x1": line_at,
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "line": {"color": COLOURS[3], "dash": "dash"},
    }
    return figure(
        [trace],
        280,
        xaxis={"title": titles[0]},
        yaxis={"title": titles[1], **y_axis},
        shapes=[line] * (line_at is not None),
    )


def line(x: list[float], y: list[float], titles: tuple[str, str]) -> Figure:
    trace = {"x": x, "y": y, "mode": "lines+markers", "line": {"color": INK}}
    return figure(
        [trace],
        260,
        xaxis={"title": titles[0], "rangemode": "tozero"},
        yaxis={"title": titles[1], "rangemode": "tozero"},
    )


def moves(found: dict[str, Any], segments: list[dict[str, Any]]) -> Figure:
    then = {int(id): f"{id}. {name}" for id, name in found["names_before"].items()} | {
        None: "Not there before"
    }
    now = {each["id"]: "{id}. {name}".format(**each) for each in segments} | {None: "Gone"}
    counts = {(each["from"], each["to"]): each["rows"] for each in found["counts"]}
    table = [[counts.get((source, target), 0) for target in now] for source in then]
    return flows([table], [list(then.values()), list(now.values())])


def arm_means(segments: list[dict[str, Any]], is_rate: bool) -> Figure:
    """Draw each arm's mean in each segment, with its interval."""
    traces = []
    for place, cells in enumerate(zip(*(each["arms"] for each in segments), strict=True)):
        known = [(at, cell) for at, cell in enumerate(cells) if cell["rows"]]
        reach = {
            "array": [cell["high"] - cell["mean"] for _, cell in known],
            "arrayminus": [cell["mean"] - cell["low"] for _, cell in known],
        }
        x = [at + 0.6 * ((place + 0.5) / len(cells) - 0.5) for at, _ in known]
        look: Figure = {"mode": "markers", "marker": {"color": colour(place), "size": 8}}
        traces.append(
            {
                "x": x,
                "y": [cell["mean"] for _, cell in known],
                "name": text(cells[0]["arm"], 30),
                "error_y": reach | {"width": 0},
                "hoverinfo": "y",
                **look,
            }
        )
    legend = {"orientation": "h", "yanchor": "bottom", "y": 1}
    x_axis = _ticks([shortened(str(each["id"]), 18) for each in segments])
    return figure(
        traces,
        340,
        xaxis=x_axis,
        yaxis={"tickformat": ".0%"} if is_rate else {},
        showlegend=True,
        legend=legend,
    )


def _ticks(labels: list[Any]) -> dict[str, Any]:
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": list(map(text, labels)),
        "showgrid": False,
        "ticks": "",
    }
