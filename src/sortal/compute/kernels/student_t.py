"""The passes over rows in EM for a mixture of Student's t, in float32.

Arrays have a row for each component, and are padded like the tiles.
"""

import math

import numpy as np

from sortal.compute.kernels.elementary import exp, log
from sortal.compute.runtime import simd
from sortal.compute.runtime.arrays import Array, aligned
from sortal.compute.runtime.jit import inlined, kernel
from sortal.compute.runtime.simd import LANES, greater, lesser, load, multiply_add, splat, store

NEGLIGIBLE = -60.0  # a log ratio; any lower would give numbers too small to multiply quickly
IMMATERIAL = 1e-6  # a responsibility that the M-step leaves out
MIN_RATIO = 1e-4  # rows that lose their component will find another home, so their loss is capped


def add_log_densities(
    logs: Array, tiles: Array, means: Array, covariances: Array, dof: float, offsets: Array
) -> Array:
    """Add each component's `offsets` and log density, but for its constant, to `logs`.

    Return the squared Mahalanobis distances.
    """
    columns, squared = means.shape[1], np.empty_like(logs)
    lower, whitened = np.empty((columns, columns)), aligned((columns, LANES), np.float32)
    scratch = lower, np.empty(lower.shape, np.float32), whitened
    _add_log_densities(logs, tiles, means, covariances, dof, offsets, scratch, squared)
    return squared


@inlined
def _cholesky(covariance: Array, lower: Array, steps: Array) -> float:
    """Fill in the steps of forward substitution, and return half the log determinant."""
    half_log_det = 0.0
    for row in range(len(lower)):
        for column in range(row + 1):
            rest = covariance[row, column]
            for earlier in range(column):
                rest -= lower[row, earlier] * lower[column, earlier]
            if column < row:
                lower[row, column] = rest / lower[column, column]
                steps[row, column] = -lower[row, column]
            else:
                lower[row, row] = math.sqrt(rest)
        steps[row, row] = 1 / lower[row, row]
        half_log_det += math.log(lower[row, row])
    return half_log_det


@kernel
def _add_log_densities(
    logs: Array,
    tiles: Array,
    means: Array,
    covariances: Array,
    dof: float,
    offsets: Array,
    scratch: tuple[Array, Array, Array],
    squared: Array,
) -> None:
    (lower, steps, whitened), columns = scratch, tiles.shape[1]
    for component in range(len(means)):
        peak = offsets[component] - _cholesky(covariances[component], lower, steps)
        for tile in range(len(tiles)):
            total = splat(tiles, 0)
            for column in range(columns):
                value = load(tiles, (tile * columns + column) * LANES) - means[component, column]
                for earlier in range(column):
                    value = multiply_add(
                        load(whitened, earlier * LANES), steps[column, earlier], value
                    )
                value = value * steps[column, column]
                store(whitened, column * LANES, value)
                total = multiply_add(value, value, total)
            at, tail = component * logs.shape[1] + tile * LANES, multiply_add(total, 1 / dof, 1)
            store(squared, at, total)
            store(logs, at, multiply_add(log(tail), -(dof + columns) / 2, load(logs, at) + peak))


@kernel
def to_responsibilities(logs: Array, is_row: Array, log_densities: Array, sizes: Array) -> None:
    """Normalise in place. The padding gets no responsibility, and a log density of 0."""
    width = logs.shape[1]
    for at in range(0, width, LANES):
        top, total = splat(logs, -np.inf), splat(logs, 0)
        for component in range(len(logs)):
            top = greater(load(logs, component * width + at), top)
        for component in range(len(logs)):
            ratio = exp(greater(load(logs, component * width + at) - top, NEGLIGIBLE))
            store(logs, component * width + at, ratio)
            total = total + ratio
        store(log_densities, at, (top + log(total)) * load(is_row, at))
        scale = load(is_row, at) / total
        for component in range(len(logs)):
            store(logs, component * width + at, load(logs, component * width + at) * scale)
    for component in range(len(logs)):
        total = splat(logs, 0)
        for at in range(0, width, LANES):
            total = total + load(logs, component * width + at)
        sizes[component] = simd.total(total)


@kernel
def weigh_rows(
    responsibilities: Array, squared: Array, dof: float, columns: int, weights: Array
) -> None:
    """Give the M-step's weights, which are lower for rows far out in a component's tail."""
    top, bottom = np.float32(dof + columns), np.float32(dof)
    for component in range(len(weights)):
        own, distances, result = responsibilities[component], squared[component], weights[component]
        for row in range(len(result)):
            weight = own[row] * top / (distances[row] + bottom)
            result[row] = weight if own[row] > np.float32(IMMATERIAL) else np.float32(0)


@kernel
def add_merge_gains(
    logs: Array,
    pairs: Array,
    responsibilities: Array,
    log_densities: Array,
    is_row: Array,
    gains: Array,
) -> None:
    """Add the change in log-likelihood if the component in `logs` took the place of each pair."""
    width = logs.shape[1]
    for pair in range(len(pairs)):
        total = splat(logs, 0)
        for at in range(0, width, LANES):
            lead = load(logs, pair * width + at) - load(log_densities, at)
            others = 1 - load(responsibilities, pairs[pair, 0] * width + at)
            others = others - load(responsibilities, pairs[pair, 1] * width + at)
            ratio = exp(lesser(greater(lead, NEGLIGIBLE), 30)) + others
            total = multiply_add(log(greater(ratio, MIN_RATIO)), load(is_row, at), total)
        gains[pair] += simd.total(total)
