"""Encodings that leave extremes where they are, for jobs in which they are what matters."""

import math
from dataclasses import replace

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.features.mixture_input import MixtureInput, mixture_input_of
from sortal.table.encoding.encoder import Curve, Encoder, Encoding, Lookup
from sortal.table.encoding.scaling import WIDEST, encoder_of, median_of, sorted_known, usual_range
from sortal.table.values.columns import Column, Values
from sortal.vectors.pca import principal_axes

FIT_ROWS = 4_000
BEYOND = 4.0 ** np.arange(-1, 9)  # knots past each end of a curve, in lengths of the curve
MAX_WIDTH, MAX_LEVEL_AXES = 100, 120


def unclipped_encoder(
    columns: list[Column],
    values: Values,
    texts: list[Encoding],
    gaussianised: Encoder | None = None,
    is_narrow: bool = False,
) -> Encoder:
    """Standardise without pulling extremes in, since here they are what is looked for.

    Numbers follow the curves of `gaussianised`, if it is given. With `is_narrow`, the categories
    that have most levels keep only their rarity, since a covariance costs the square of the width.
    """
    curves = {
        encoding.column.name: replace(encoding, blank=0.0)
        for encoding in (gaussianised.encodings if gaussianised else ())
        if isinstance(encoding, Curve)
    }
    plain: list[Encoding] = [
        curves.get(column.name) or linear_curve(column, values[column.name])
        for column in columns
        if column.is_measure
    ]
    axes_left = MAX_LEVEL_AXES if is_narrow else math.inf
    categories = [column for column in columns if column.is_category]
    for column in sorted(categories, key=lambda column: column.other):
        lookup = _levels(column, values[column.name])
        axes_left -= lookup.width - 1
        plain.append(lookup if axes_left >= 0 else replace(lookup, vectors=lookup.vectors[:, -1:]))
    encoder = encoder_of([*plain, *texts])
    if encoder.width <= MAX_WIDTH or not texts:
        return encoder
    axes = principal_axes(encoder.encode(values, slice(FIT_ROWS)))
    return replace(encoder, projection=axes.directions[:, :MAX_WIDTH])


def linear_curve(column: Column, values: Array) -> Curve:
    """Centre and scale, with no transform. A blank is the median."""
    known = sorted_known(values)
    trim = len(known) // 1000  # so that a slipped decimal point cannot flatten all other rows
    inner = known[trim : len(known) - trim]
    inner = inner if inner[0] < inner[-1] else known
    knots = np.array([inner[0], inner[-1] if inner[0] < inner[-1] else inner[0] + 1])
    scale = max(inner.std(), np.ptp(knots) / WIDEST * (len(np.unique(inner)) == 2)) or 1
    heights = (knots - inner.mean()) / scale
    blank = float(np.interp(median_of(known), knots, heights))
    return extrapolated(Curve(column, knots, heights, blank, usual_range(known), "standardised"))


def extrapolated(curve: Curve) -> Curve:
    """Extrapolate a curve past its ends: at first along its slope, then logarithmically."""
    knots, heights = curve.knots, curve.heights
    if len(knots) < 2:
        return curve
    inward = len(knots) // 5 + 1  # the slope is that of the last fifth
    sides = []
    for end, inner, sign in ((0, inward, -1), (-1, -1 - inward, 1)):
        reach, rise = abs(knots[end] - knots[inner]), abs(heights[end] - heights[inner])
        steps = sign * reach * BEYOND, sign * rise * np.log1p(BEYOND)
        sides.append((knots[end] + steps[0], heights[end] + steps[1]))
    (low, below), (high, above) = sides
    knots, firsts = np.unique(np.r_[low, knots, high], return_index=True)
    return replace(curve, knots=knots, heights=np.r_[below, heights, above][firsts])


def _levels(column: Column, codes: Array) -> Lookup:
    """A level is the further from the rest the rarer it is; one never seen is furthest."""
    shares = (np.bincount(codes, minlength=column.blank + 1) + 0.5) / len(codes)
    seen = np.flatnonzero(shares > 1 / len(codes))
    axes = np.eye(len(shares))[:, seen] * np.sqrt(2)
    axes = axes[:, :1] * np.sqrt(2) if len(seen) == 2 else axes
    rarity = np.maximum(-np.log(shares / shares.max()) - 2, 0)
    vectors = np.column_stack([axes, rarity])
    return Lookup(column, vectors - shares @ vectors, "one axis for each value, and one for rarity")


def gaussianising_encoder(
    columns: list[Column], values: Values
) -> tuple[Encoder, MixtureInput] | None:
    """Return an encoder whose Gaussianising curves are open at the ends, and its fitted rows."""
    columns = [column for column in columns if not column.is_embedded]
    some = {column.name: values[column.name][:FIT_ROWS] for column in columns}
    if not columns or not (prepared := mixture_input_of(columns, some, None, open_ended=True)):
        return None

    is_ranked = dict(zip(prepared.measures, map(np.any, prepared.on_point_mass.T), strict=True))
    encodings = (
        _widened(encoding, values[encoding.column.name], bool(is_ranked[encoding.column.name]))
        if isinstance(encoding, Curve)
        else encoding
        for encoding in prepared.encoder.encodings
    )
    return Encoder(tuple(encodings)), prepared


def _widened(curve: Curve, values: Array, is_ranked: bool) -> Curve:
    """`usual` keeps a range that a reason states inside the values that were seen."""
    known = sorted_known(values)
    trim = min(len(known) // 500 + 1, len(known) // 2)
    inner = (known[trim] <= curve.knots) & (curve.knots <= known[-1 - trim])
    if is_ranked and inner.sum() > 1:  # by rank, the wildest value is only one more than the next
        curve = replace(curve, knots=curve.knots[inner], heights=curve.heights[inner])
    return replace(extrapolated(curve), usual=(float(known[0]), float(known[-1])))
