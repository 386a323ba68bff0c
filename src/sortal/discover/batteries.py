"""Find segments in a questionnaire's items, on the few axes along which answers move together.

One answer on five points is mostly noise, and no gap can show between its values. Sums over many
items are nearly continuous, so the groups are looked for among those.
"""

from dataclasses import replace

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.compute.subspace import descending_eigh
from sortal.discover.base.types import SEARCH_ROWS, Candidate, Settings
from sortal.discover.response_style import MAX_AXES, beyond_noise, decide
from sortal.discover.search import find_segments
from sortal.table.encoding.encoder import Curve, Encoder, Encoding
from sortal.table.encoding.scaling import encoder_of, standard_encoder, weighted
from sortal.table.encoding.styles import ResponseStyle, rated_batteries, straight_lined
from sortal.table.encoding.vectors import Vectors
from sortal.table.values.columns import Column, Values
from sortal.vectors.pca import fix_signs

MIN_AXES = 2
MIN_LONG = 8  # items; sums of fewer fall on a lattice, and one answer to all may be an opinion
MIN_SMOOTH = 16  # items; sums of so many show no steps
MAX_CARELESS = 0.25  # of the rows; more straight-liners than this mean what they say
NEVER_UNUSUAL = -1e9, 1e9
LEVEL = "People differ mainly in how high they tick, over “{first}” and {count} more items."


def battery_segments(
    method: str, columns: list[Column], values: Values, settings: Settings, style: str
) -> tuple[Candidate | None, list[str]]:
    """Return the segments, unless the usual search serves, and notes on response styles."""
    batteries, notes = rated_batteries(columns), list[str]()
    rows = _attentive(batteries, values) if batteries else None
    values = values if rows is None else {own.name: values[own.name][rows] for own in columns}
    styles = tuple(
        ResponseStyle.of(items) for items in batteries if _removes(style, items, values, notes)
    )
    is_long = len(columns) >= MIN_LONG and all(column.scale for column in columns)
    if not styles and not (method == "auto" and is_long):
        return None, notes
    encoder = _item_encoder(columns, values, styles, settings.weights or {})
    found = _on_axes(method, encoder, values, replace(settings, weights=None))
    return found.each(lambda own: replace(own, rows=rows)), notes


def _attentive(batteries: list[list[Column]], values: Values) -> Array | None:
    """Return the rows to search, if any are left out: identical ones would pass for a group."""
    careless = straight_lined(batteries, values)
    is_long = sum(map(len, batteries)) >= MIN_LONG
    return np.flatnonzero(~careless) if is_long and 0 < careless.mean() < MAX_CARELESS else None


def _removes(style: str, items: list[Column], values: Values, notes: list[str]) -> bool:
    removes, why = decide(items, values) if style == "auto" else (style == "remove", "")
    level = LEVEL.format(count=len(items) - 1, first=items[0].label)
    if removes:
        notes.append(
            f"{level if style == 'auto' else ''} That response style was taken out: each answer "
            "counts against the person's own mean, so the segments show what they rate "
            "above and below the rest. --response-style keep leaves it in.".strip()
        )
    elif why:
        notes.append(f"{level} That was kept, since {why}. --response-style remove takes it out.")
    return removes


def _item_encoder(
    columns: list[Column],
    values: Values,
    styles: tuple[ResponseStyle, ...],
    weights: dict[str, float],
) -> Encoder:
    """A battery's items share one unit, so an item that divides people counts for more."""
    for style in styles:
        values = style.removed(values)
    batteries, curves = rated_batteries(columns), list[Encoding]()
    for items in batteries:
        is_relative = any(items[0].name in style.items for style in styles)
        curves += _curves(items, values, is_relative)
    rated = {item.name for items in batteries for item in items}
    others = standard_encoder([own for own in columns if own.name not in rated], values).encodings
    return replace(weighted(encoder_of([*curves, *others]), weights), styles=styles)


def _curves(items: list[Column], values: Values, is_relative: bool) -> list[Curve]:
    known = [own[~np.isnan(own)] for own in (values[item.name] for item in items)]
    known = [own if len(own) else np.zeros(1) for own in known]
    unit = float(np.mean([own.var() for own in known])) ** 0.5 or 1.0
    how = "against the person's own answers" if is_relative else "on its battery's scale"
    curves = []
    for item, own in zip(items, known, strict=True):
        assert item.scale
        low, high = item.scale.low - 0.5, item.scale.high + 0.5
        knots = np.array((low - high, high - low) if is_relative else (low, high))
        curves.append(Curve(item, knots, (knots - own.mean()) / unit, 0.0, NEVER_UNUSUAL, how))
    return curves


def _dithered(columns: list[Column], values: Values) -> Values:
    """Spread each answer over its step, or the few values that sums take would pass for groups."""
    rng = np.random.default_rng(0)
    rated = (column.name for column in columns if column.scale and len(columns) < MIN_SMOOTH)
    return values | {name: values[name] + rng.random(len(values[name])) - 0.5 for name in rated}


def _on_axes(method: str, encoder: Encoder, values: Values, settings: Settings) -> Candidate:
    matrix = encoder.encode(_dithered(encoder.columns, values)).astype(np.float64)
    matrix -= (centre := matrix[:SEARCH_ROWS].mean(axis=0))
    some = matrix[:SEARCH_ROWS]
    variances, axes = descending_eigh(some.T @ some / len(some))
    # With no axis beyond noise, a few would look steady.
    telling = beyond_noise(variances, len(some)) or MAX_AXES
    count = min(max(telling, MIN_AXES, (settings.k or 0) - 1), MAX_AXES)
    fix_signs(axes := axes[:, :count].copy())
    axes, centre = axes.round(7), centre.round(7)  # which hides how the sums were ordered
    column = Column("answers", "vector", length=axes.shape[1], battery="all")
    as_it_is = Vectors(column, np.zeros(column.length, np.float32), 1.0)
    points = {column.name: (matrix @ axes).astype(np.float32)}
    searched = (
        f"The search ran on the {column.length} main axes of the answers, which hold "
        f"{variances[: column.length].sum() / variances.sum():.0%} of their variance."
    )

    def on_items(found: Candidate) -> Candidate:
        inner = found.encoder
        outer = replace(
            encoder,
            projection=axes if inner.projection is None else axes @ inner.projection,
            centre=centre if inner.centre is None else centre + axes @ inner.centre,
        )
        how = [text.replace(", mostly by the rows' ranks in each column", "") for text in found.how]
        return replace(found, encoder=outer, how=[*how, searched], left_out={})

    return find_segments(method, [column], points, settings, [as_it_is]).each(on_items)
