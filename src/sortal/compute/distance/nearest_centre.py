"""The nearest centre of each row.

Distances are screened under int16 quantisation, with a proven bound on the error. Where the bound
cannot tell the two nearest centres apart, the contenders are measured exactly. So the answer is
that of double precision (the first centre on a tie), whatever the batch or the processor.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sortal.compute.distance.quantize import (
    LENGTH,
    QuantizedRows,
    four_dots,
    origin_of,
    prefetch_row,
    quantize,
    quantize_rows,
    rounding_error,
    squared_distance,
    words_per_row,
)
from sortal.compute.runtime import simd
from sortal.compute.runtime.arrays import Array, aligned, as_points, round_up
from sortal.compute.runtime.jit import inlined, kernel
from sortal.compute.runtime.parallel import cut, map_blocks
from sortal.compute.runtime.simd import LANES, REGISTER_WORDS, greater, lesser, load, splat, store

AT_ONCE = 4  # centres whose running sums share the registers
# With x and c measured from the origin, a float32 score errs by under 4 * 2^-24 * (|x| + |c|)^2,
# and |c| <= |x| + distance.
SCORE_ERROR = 8 * 4 * 2.0**-24
UNDERFLOW = 1e-30


class QuantizedCentres(NamedTuple):
    """Centres ready for screening: a centre's score is `bias + slope * row scale * dot`."""

    exact: Array
    quantized: Array  # int16, and `words` is the same memory as int32
    words: Array
    norms: Array
    slopes: Array
    biases: Array
    max_norm: Array  # of the norms, in one cell
    unit: float  # lengths are divided by this, to keep their squares inside float32
    error: float


class Scratch(NamedTuple):
    """One thread's working space, for a tile of LANES rows."""

    starts: Array
    tile: Array
    scores: Array
    lane: Array
    exact: Array


def prepare(centres: Array, origin: Array, farthest_row: float) -> QuantizedCentres:
    """Copy the centres. They may then move among the rows, if `refresh` is called each time."""
    k, columns = centres.shape
    exact = np.array(centres, np.float64, order="C")
    unit = max(farthest_row, math.sqrt(((exact - origin) ** 2).sum(axis=1).max())) or 1.0
    words = np.zeros((round_up(k, AT_ONCE), words_per_row(columns)), np.int32)
    slopes = np.zeros(len(words), np.float32)
    biases = np.full(len(words), np.inf, np.float32)  # the padding never wins
    parts = exact, words.view(np.int16), words, np.empty(k), slopes, biases, np.empty(1)
    refresh(ready := QuantizedCentres(*parts, unit, rounding_error(columns)), origin)
    return ready


def scratch_for(k: int, columns: int) -> Scratch:
    return Scratch(
        starts=np.zeros(LANES, np.int64),
        tile=aligned((round_up(words_per_row(columns), REGISTER_WORDS), LANES), np.int32),
        scores=aligned((round_up(k, AT_ONCE), LANES), np.float32),
        lane=aligned((3, LANES), np.float32),
        exact=np.zeros(LANES),
    )


def nearest_centre(points: Array, centres: Array) -> Array:
    """Return the position of each row's nearest centre."""
    origin = origin_of(centres)
    labels = np.empty(len(points), np.int32)

    def assign(block: slice) -> None:
        rows = quantize(points[block], origin)
        picked = np.arange(len(rows.norms), dtype=np.int32)
        ready = prepare(centres, origin, float(rows.norms.max()))
        margins = np.empty(len(picked), np.float32)
        find_nearest(rows, picked, ready, scratch_for(*centres.shape), labels[block], margins)

    map_blocks(assign, cut(len(points), (len(centres) + 32) * (points.shape[1] + 8), 256))
    return labels


def squared_to_own_centre(points: Array, centres: Array, labels: Array) -> Array:
    """Return each row's exact squared distance from the centre that it is labelled with."""
    result, exact = np.empty(len(points)), as_points(centres, np.float64)
    labels = np.require(labels, np.int32, ["C", "W"])
    map_blocks(
        lambda block: _own_distances(points[block], exact, labels[block], result[block]),
        cut(len(points), 8 * points.shape[1] + 50),
    )
    return result


def squared_to(points: Array, centre: Array) -> Array:
    return squared_to_own_centre(points, centre[None], np.zeros(len(points), np.int32))


def group_sums(points: Array, labels: Array, groups: int) -> Array:
    sums = np.zeros((groups, points.shape[1]))
    _add_rows(as_points(points), np.array(labels, np.int64), sums)
    return sums


@kernel
def _add_rows(points: Array, labels: Array, sums: Array) -> None:
    for row in range(len(points)):
        own, total = points[row], sums[labels[row]]
        for column in range(len(own)):
            total[column] += own[column]


@kernel
def _own_distances(points: Array, centres: Array, labels: Array, result: Array) -> None:
    for row in range(len(points)):
        result[row] = squared_distance(points, row, centres, labels[row])


@kernel
def refresh(centres: QuantizedCentres, origin: Array) -> None:
    """Work out everything else from `centres.exact`."""
    quantize_rows(centres.exact, origin, centres.norms, centres.quantized)
    centres.max_norm[0] = 0
    for centre in range(len(centres.exact)):
        squares = np.int64(0)
        for value in centres.quantized[centre]:
            squares += np.int64(value) * np.int64(value)
        norm = centres.norms[centre] / centres.unit
        scale = norm / LENGTH
        centres.slopes[centre], centres.biases[centre] = -2 * scale, squares * scale * scale
        centres.max_norm[0] = max(centres.max_norm[0], norm)


@kernel
def find_nearest(
    rows: QuantizedRows,
    picked: Array,
    centres: QuantizedCentres,
    scratch: Scratch,
    found: Array,
    margins: Array,
) -> None:
    """For each picked row give its nearest centre, and a lower bound on the margin to the next.

    Margins are in the centres' `unit`; a close call's is 0.
    """
    lane = scratch.lane
    for first in range(0, len(picked), LANES):
        count = min(LANES, len(picked) - first)
        _gather(rows, picked, first, centres, scratch)
        scale = load(lane, 0)
        best, second, winner = _screen(centres, scratch, scale)
        margin, cutoff = _error_bounds(centres, scratch, scale, best, second)
        store(lane, LANES, winner)
        store(lane, 2 * LANES, greater(margin, 0))
        for place in range(count):
            found[np.uint64(first + place)] = np.int32(lane[1, place])
            margins[np.uint64(first + place)] = lane[2, place]
        close = simd.bits(margin <= 0) & (-1 if count == 64 else (1 << count) - 1)
        if close:
            _resolve_exactly(
                rows.points, picked[first:], centres.exact, scratch, cutoff, close, found[first:]
            )


@inlined
def _gather(
    rows: QuantizedRows, picked: Array, first: int, centres: QuantizedCentres, scratch: Scratch
) -> None:
    """Lay the next picked rows out column by column. Spare lanes keep earlier rows."""
    width, last = centres.words.shape[1], len(picked) - 1
    shrink = 1 / (centres.unit * LENGTH)
    for place in range(min(LANES, len(picked) - first)):
        row = np.uint32(picked[np.uint64(first + place)])
        scratch.starts[place] = np.int64(row) * width
        scratch.lane[0, place] = rows.norms[row] * shrink
    for place in range(0, LANES, REGISTER_WORDS):
        starts = scratch.starts[place:]
        for word in range(0, width, REGISTER_WORDS):
            simd.transpose_square(rows.words, starts, word, scratch.tile, word * LANES + place)
    # The processor fetches ahead by itself unless the rows are scattered.
    if (scratch.starts[LANES - 1] - scratch.starts[0]) > LANES * (width + 8):
        for ahead in range(first + LANES, min(first + 2 * LANES, last + 1)):
            simd.prefetch(rows.words, np.int64(picked[np.uint64(ahead)]) * width)
            simd.prefetch(rows.norms, np.int64(picked[np.uint64(ahead)]))


@inlined
def _screen(centres: QuantizedCentres, scratch: Scratch, scale: Any) -> tuple[Any, Any, Any]:
    """Score every centre. Return the lowest score, the next, and the lowest one's position."""
    words, tile = centres.words, scratch.tile
    state = splat(scratch.lane, np.inf), splat(scratch.lane, np.inf), splat(scratch.lane, 0)
    for group in range(len(words) // AT_ONCE):
        centre = group * AT_ONCE
        a, b, c, d = four_dots(words, (centre, centre + 1, centre + 2, centre + 3), tile, 0)
        state = _rank(state, a, centre, scale, centres, scratch)
        state = _rank(state, b, centre + 1, scale, centres, scratch)
        state = _rank(state, c, centre + 2, scale, centres, scratch)
        state = _rank(state, d, centre + 3, scale, centres, scratch)
    return state


@inlined
def _rank(
    state: Any, dot: Any, centre: int, scale: Any, centres: QuantizedCentres, scratch: Scratch
) -> tuple[Any, Any, Any]:
    best, second, winner = state
    slope, bias = centres.slopes[centre], centres.biases[centre]
    score = simd.multiply_add(simd.to_float(dot) * scale, slope, bias)
    store(scratch.scores, centre * LANES, score)
    winner = simd.where(score < best, centre, winner)
    return lesser(score, best), lesser(greater(score, best), second), winner


@inlined
def _error_bounds(
    centres: QuantizedCentres, scratch: Scratch, scale: Any, best: Any, second: Any
) -> Any:
    """Return the winner's proven margin, and the score up to which a centre is a contender."""
    squares = splat(scratch.tile, 0)
    for word in range(centres.words.shape[1]):
        column = load(scratch.tile, word * LANES)
        squares = simd.add_pair_products(squares, column, column)
    norm = simd.to_float(squares) * scale * scale
    rounding = simd.multiply_add(norm, SCORE_ERROR, UNDERFLOW)
    near = simd.root(greater(best + norm + rounding, 0)) * (1 + SCORE_ERROR)
    next_near = simd.root(greater(second + norm - rounding, 0)) * (1 - SCORE_ERROR)
    # Quantisation moves a distance by at most error * (|x| + |c|).
    length = scale * LENGTH
    shift = (length + lesser(length + near, centres.max_norm[0])) * centres.error
    next_shift = (length + lesser(length + next_near, centres.max_norm[0])) * centres.error
    cutoff = near + shift * (2 / (1 - 2 * centres.error))
    return next_near - next_shift - near - shift, cutoff * cutoff + rounding + rounding - norm


@inlined
def _resolve_exactly(
    points: Array,
    picked: Array,
    centres: Array,
    scratch: Scratch,
    cutoff: Any,
    close: int,
    found: Array,
) -> None:
    """Measure the contenders exactly, for the lanes whose bits are set in `close`."""
    waiting = close
    while waiting:
        place = simd.lowest_bit(waiting)
        waiting &= waiting - 1
        scratch.exact[place] = math.inf
        prefetch_row(points, picked[place])
    for centre in range(len(centres)):
        contenders = simd.bits(load(scratch.scores, centre * LANES) <= cutoff) & close
        while contenders:
            place = simd.lowest_bit(contenders)
            contenders &= contenders - 1
            distance = squared_distance(points, picked[place], centres, centre)
            if distance < scratch.exact[place]:
                scratch.exact[place], found[place] = distance, centre
