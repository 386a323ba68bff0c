"""Choose, for a column of numbers, the transform under which its groups look most Gaussian.

As in Box and Cox (1964), transforms are compared by likelihood, with their Jacobians; but the
likelihood is that of a small mixture. A column with a point mass gets normal scores instead.
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.compute.runtime.jit import kernel, summing
from sortal.table.encoding.encoder import Curve
from sortal.table.encoding.ranks import normal_scores, rank_curve
from sortal.table.encoding.scaling import Transform, sorted_known, tail_transform, usual_range
from sortal.table.values.columns import Column

POINT_MASS_SHARE = 0.2  # of the rows on one value: no smooth transform makes that Gaussian
SPIKE_SHARE, SPIKE_HEIGHT = 0.05, 10  # at an end: of the rows, and times those on the next value
POINTS, COMPONENTS, ITERATIONS = 100, 3, 15
KNOTS = 40
# In log-likelihood a row, a transform must gain this, and more on few rows, to be preferred.
MIN_GAIN, MIN_TOTAL_GAIN = 0.015, 4.0
MIN_GAIN_OVER_SHAPES = 0.2  # where a transform would also distort the shapes in a few columns
# This transform takes its start and its scale from the column, and pays the AIC penalty for them.
FITTED, FITTED_PARAMETERS = "long tail shortened, ", 2


@dataclass(frozen=True)
class Gaussianised:
    curve: Curve
    jittered: Array  # the encoded values, with ties jittered over the step that they stand for
    on_point_mass: Array  # the rows on a value that holds a point mass
    has_modes: bool


def gaussianise(
    column: Column,
    values: Array,
    rng: np.random.Generator,
    keep_shapes: bool,
    open_ended: bool = False,
) -> Gaussianised:
    known = sorted_known(values)
    distinct, counts = np.unique(known, return_counts=True)
    on_point_mass = np.isin(values, distinct[_are_point_masses(counts, open_ended)])
    noise = rng.random(len(values))
    if on_point_mass.any() or len(distinct) < 3:
        below, up_to = (np.searchsorted(known, values, side) for side in ("left", "right"))
        scores = normal_scores((below + noise * (up_to - below)) / len(known))
        curve = rank_curve(column, values, normal=True)
        lefts, rights = (np.searchsorted(known, curve.knots, side) for side in ("left", "right"))
        mid_ranks = (lefts + rights) / (2 * len(known))
        curve = replace(curve, heights=normal_scores(mid_ranks), blank=None)
        return Gaussianised(curve, np.where(np.isnan(values), np.nan, scores), on_point_mass, False)
    step = _step(distinct, counts)
    jittered = values + (noise - 0.5) * step
    inner = sorted_known(jittered)
    min_gain = MIN_GAIN_OVER_SHAPES if keep_shapes else MIN_GAIN
    transforms = _candidate_transforms(known, step, open_ended)
    how, transform, has_modes = _likeliest(inner, transforms, min_gain)
    curve = _curve(column, known, inner, transform, how)
    return Gaussianised(curve, curve.encode(jittered)[:, 0], on_point_mass, has_modes)


def _are_point_masses(counts: Array, open_ended: bool) -> Array:
    """A logarithm would set a spike at either end apart, as if it were a group."""
    least = np.full(len(counts), POINT_MASS_SHARE * counts.sum())
    if len(counts) > 2 and not open_ended:
        spikes = np.maximum(SPIKE_SHARE * counts.sum(), SPIKE_HEIGHT * counts[[1, -2]])
        least[[0, -1]] = np.minimum(least[[0, -1]], spikes)
    return counts > np.maximum(least, 4)


def _step(distinct: Array, counts: Array) -> float:
    """Return the usual gap between repeated values: 1 for counts, and 0 where none repeat."""
    gaps, weights = np.diff(distinct), np.minimum(counts[1:], counts[:-1]) - 1
    if not weights.any():
        return 0.0
    order = np.argsort(gaps)
    return float(gaps[order][np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)])


def _candidate_transforms(known: Array, step: float, open_ended: bool) -> dict[str, Transform]:
    """The logit clips all that lies past its top, so it is no use where extremes are sought."""
    transforms: dict[str, Transform] = {"": lambda values: values}
    if known[0] >= 0:
        shift = step if known[0] <= step else 0.0
        shift = shift or (0.0 if known[0] else float(known[known > 0][0]))
        if open_ended and not known[0]:  # or a logarithm would make every 0 an extreme
            shift = max(shift, float(np.quantile(known[known > 0], 0.05)))
        transforms["square root, "] = lambda values: np.sqrt(values + shift)
        transforms["logarithm, "] = lambda values: np.log(values + shift)
        high = known[int(0.99 * (len(known) - 1))]
        top = 10.0 ** math.ceil(math.log10(high or 1))
        if high > top / 2 and not open_ended:
            transforms["logit, "] = partial(_logit, top, max(step, 1e-4 * top))
    if shortened := tail_transform(known)[0]:
        transforms[FITTED] = shortened
    return transforms


def _logit(top: float, room: float, values: Array) -> Array:
    held = np.minimum(values, top)
    return np.log((held + room) / (top + room - held))


def _likeliest(
    known: Array, transforms: dict[str, Transform], min_gain: float
) -> tuple[str, Transform, bool]:
    """Fit a small mixture to quantiles under each transform, and add its log Jacobian."""
    quantiles = np.linspace(0.008, 0.992, min(POINTS, len(known)))
    points = known[np.rint(quantiles * (len(known) - 1)).astype(int)]
    epsilon = 1e-7 * (np.abs(points) + np.ptp(points))
    transformed = np.array([transform(points) for transform in transforms.values()])
    nudged = np.array([transform(points + epsilon) for transform in transforms.values()])
    slopes = (nudged - transformed) / epsilon
    scales = transformed.std(axis=1, keepdims=True) + 1e-300
    transformed = (transformed - transformed.mean(axis=1, keepdims=True)) / scales
    log_jacobian = np.log(np.maximum(slopes / scales, 1e-300)).mean(axis=1)
    several, one = _mixture_log_likelihoods(transformed) + log_jacobian, log_jacobian - 0.5
    # Among transforms that suit a mixture equally, the one nearer a single Gaussian wins.
    scores = 0.9 * several + 0.1 * one
    scores[1:] -= min_gain + MIN_TOTAL_GAIN / len(known)
    scores -= np.array([how == FITTED for how in transforms]) * FITTED_PARAMETERS / POINTS
    how = list(transforms)[best := int(scores.argmax())]
    return how, transforms[how], bool(several[best] - one.max() > 0.03 + 12 / len(known))


def _mixture_log_likelihoods(points: Array) -> Array:
    """Return the mean log-likelihood of a small mixture on each row of sorted points."""
    means = np.linspace(points[:, :1], points[:, -1:], COMPONENTS + 2, axis=1)[:, 1:-1]
    residuals, densities = np.ascontiguousarray(points[:, None] - means), np.empty(points.shape)
    for own in range(len(points)):
        _run_em(
            residuals[own], np.empty(residuals.shape[1:]), np.empty((2, COMPONENTS)), densities[own]
        )
    return np.log(densities).mean(axis=1)


@kernel
def _run_em(residuals: Array, responsibilities: Array, parameters: Array, densities: Array) -> None:
    """EM in one dimension. `residuals` are from each component's mean to each point."""
    weights, variances, count = parameters[0], parameters[1], len(densities)
    for component in range(COMPONENTS):
        weights[component], variances[component] = count / COMPONENTS, 0.3
    for _ in range(ITERATIONS):
        for at in range(count):
            densities[at] = 0
        for component in range(COMPONENTS):
            height = weights[component] / count / variances[component] ** 0.5
            slope = -0.5 / variances[component]
            for at in range(count):
                responsibilities[component, at] = (
                    height * math.exp(slope * residuals[component, at] ** 2) + 1e-30
                )
                densities[at] += responsibilities[component, at]
        pooled = 0.0
        for component in range(COMPONENTS):
            weights[component], variances[component] = _m_step(
                residuals[component], responsibilities[component], densities
            )
            pooled += variances[component] / count
        for component in range(COMPONENTS):  # alike, as groups' widths are
            shrunk = (variances[component] + 10 * pooled) / (weights[component] + 10)
            variances[component] = shrunk + 1e-4


@summing
def _m_step(residuals: Array, responsibilities: Array, densities: Array) -> tuple[float, float]:
    """Move one component to its points' mean, and return its weight and its sum of squares."""
    weight = shift = squares = 0.0
    for at in range(len(residuals)):
        responsibilities[at] /= densities[at]
        weight, shift = weight + responsibilities[at], shift + responsibilities[at] * residuals[at]
    for at in range(len(residuals)):
        residuals[at] -= shift / weight
        squares += responsibilities[at] * residuals[at] ** 2
    return weight, squares


def _curve(column: Column, known: Array, jittered: Array, transform: Transform, how: str) -> Curve:
    """Follow the transform out to well past the bulk, so that small far groups keep their place."""
    heights = transform(jittered)
    trim = min(max(len(jittered) // 200, int(len(jittered) >= 20)), 60)
    margin = (heights[-1 - trim] - heights[trim]) / 2
    inside = (heights[trim] - margin <= heights) & (heights <= heights[-1 - trim] + margin)
    jittered, heights = jittered[inside], heights[inside]
    grid = np.linspace(heights[0], heights[-1], KNOTS if how else 2)
    knots = np.unique(np.interp(grid, heights, jittered))
    standardised = (transform(knots) - heights.mean()) / (heights.std() or 1)
    return Curve(column, knots, standardised, None, usual_range(known), f"{how}standardised")
