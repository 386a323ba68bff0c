"""Lloyd's rounds of k-means, skipping the rows whose centre cannot have changed.

A row is looked at again only when the centres have travelled far enough to use up the margin that
it had (Hamerly, "Making k-means even faster", 2010). Centre sums change only for rows that move.
"""

from dataclasses import dataclass

import numpy as np

from sortal.compute import nearest
from sortal.compute.arrays import Array
from sortal.compute.blocks import cut, map_blocks
from sortal.compute.jit import inlined, kernel
from sortal.compute.packing import Packed, prefetch_row

ROWS_PER_CENTRE = (
    32  # in a block at least, so that merging its sums costs little beside making them
)
LOOK_AHEAD = 16  # rows; enough to cover the wait for memory
NO_WEIGHTS = np.empty(0)


@dataclass(frozen=True)
class Partition:
    centres: Array
    labels: Array
    spread: float
    rounds: int
    groups: int  # that hold any rows


def lloyd(
    rows: Packed, start: Array, weights: Array | None, max_rounds: int, tolerance: float
) -> Partition:
    """Run until no row moves, or the centres' squared steps add up to `tolerance` at most."""
    state = _Assignment(rows, len(start), weights)
    centres = np.array(start, np.float64)
    rounds, moved = 0, state.assign(centres)
    while True:
        rounds += 1
        if not moved:
            break
        previous, centres = centres, state.means(centres)
        steps = ((centres - previous) ** 2).sum(axis=1)
        state.travel(np.sqrt(steps))
        moved = state.assign(centres)
        if rounds == max_rounds or steps.sum() <= tolerance:
            break
    squared = nearest.squared_to_own_centre(rows.points, centres, state.labels)
    spread = squared.sum() if weights is None else (squared * weights).sum()
    groups = np.count_nonzero(state.totals[:, -1])
    return Partition(
        centres.astype(rows.points.dtype), state.labels, float(spread), rounds, int(groups)
    )


class _Assignment:
    """Each row's label and margin, and each centre's running totals."""

    def __init__(self, rows: Packed, k: int, weights: Array | None) -> None:
        count, columns = rows.points.shape
        self.rows, self.weights = rows, NO_WEIGHTS if weights is None else weights
        self.farthest = float(rows.norms.max())
        self.labels = np.full(count, k, np.int32)  # k: not yet in a group
        self.expiry = np.zeros(count)
        self.travelled = np.append(np.zeros(k), np.inf)
        self.totals = np.zeros((k, columns + 2))  # sums about the origin, weight, weighty rows
        self.blocks = cut(count, (k // 4 + 2) * (columns + 8), ROWS_PER_CENTRE * k)
        self.spare: list[tuple[nearest.Scratch, Array, Array, Array]] = []

    def assign(self, centres: Array) -> int:
        """Give each row its nearest centre, and return how many moved."""
        # The centres that a caller gets are in the rows' precision, and labels must match those.
        ready = nearest.prepare(
            centres.astype(self.rows.points.dtype), self.rows.origin, self.farthest
        )
        moved = 0
        for count, change in map_blocks(lambda block: self._assign(block, ready), self.blocks):
            if count:
                moved += count
                self.totals += change
        return moved

    def _assign(self, block: slice, ready: nearest.Centres) -> tuple[int, Array]:
        space = scratch, due, found, margins = self._working_space()
        count = _due_rows(self.labels, self.expiry, self.travelled, block.start, block.stop, due)
        nearest.find_nearest(self.rows, due[:count], ready, scratch, found, margins)
        change = np.zeros(self.totals.shape)
        bounds = self.labels, self.expiry, self.travelled
        moved = _record(
            self.rows, self.weights, due[:count], found, margins, ready.unit, bounds, change
        )
        self.spare.append(space)
        return moved, change

    def _working_space(self) -> tuple[nearest.Scratch, Array, Array, Array]:
        try:
            return self.spare.pop()
        except IndexError:
            size = self.blocks[0].stop
            scratch = nearest.scratch_for(len(self.totals), self.rows.points.shape[1])
            return (
                scratch,
                np.empty(size, np.int32),
                np.empty(size, np.int32),
                np.empty(size, np.float32),
            )

    def means(self, centres: Array) -> Array:
        totals = self.totals if self.totals[:, -1].all() else self._refilled(centres)
        filled = totals[:, -1:] > 0
        means = self.rows.origin + totals[:, :-2] / np.where(filled, totals[:, -2:-1], 1)
        return np.where(filled, means, centres).astype(self.rows.points.dtype).astype(np.float64)

    def _refilled(self, centres: Array) -> Array:
        """Return the totals as if each empty group had taken one of the worst-served rows."""
        self.totals[self.totals[:, -1] == 0] = 0
        totals, empty = self.totals.copy(), np.flatnonzero(self.totals[:, -1] == 0)
        squared = nearest.squared_to_own_centre(self.rows.points, centres, self.labels)
        if len(self.weights):
            squared[self.weights == 0] = 0
        worst = np.argpartition(-squared, len(empty) - 1)[: len(empty)]
        for group, row in zip(empty, worst[np.argsort(-squared[worst])], strict=True):
            if squared[row] > 0:
                weight = self.weights[row] if len(self.weights) else 1.0
                totals[group] = [*(self.rows.points[row] - self.rows.origin) * weight, weight, 1]
                totals[self.labels[row]] -= totals[group]
        return totals

    def travel(self, steps: Array) -> None:
        """A margin shrinks by at most its own centre's step plus the longest of the others."""
        leader = steps.argmax()
        others = np.full(len(steps), steps[leader])
        others[leader] = np.partition(steps, -2)[-2] if len(steps) > 1 else 0
        self.travelled[:-1] += steps + others


@kernel
def _due_rows(
    labels: Array, expiry: Array, travelled: Array, start: int, stop: int, due: Array
) -> int:
    count = 0
    for row in range(np.uint64(start), np.uint64(stop)):
        due[np.uint64(count)] = row
        count += expiry[row] <= travelled[np.uint32(labels[row])]
    return count


@kernel
def _record(
    rows: Packed,
    weights: Array,
    due: Array,
    found: Array,
    margins: Array,
    unit: float,
    bounds: tuple[Array, Array, Array],
    change: Array,
) -> int:
    """Note the rows' new labels and margins, and the change in the totals. Return how many moved."""
    labels, expiry, travelled = bounds
    moved = 0
    for place in range(len(due)):
        row, new = np.uint32(due[place]), np.uint32(found[place])
        expiry[row] = travelled[new] + margins[place] * unit
        due[np.uint64(moved)], found[np.uint64(moved)] = row, new
        moved += labels[row] != found[place]
    for place in range(moved):
        if place + LOOK_AHEAD < moved < len(due):
            prefetch_row(rows.points, due[np.uint64(place + LOOK_AHEAD)])
        row = np.uint32(due[place])
        weight = weights[row] if len(weights) else 1.0
        if labels[row] < len(change):
            _add_row(rows, row, -weight, change, np.uint32(labels[row]))
        labels[row] = found[place]
        _add_row(rows, row, weight, change, np.uint32(found[place]))
    return moved


@inlined
def _add_row(rows: Packed, row: int, weight: float, change: Array, group: int) -> None:
    columns = rows.points.shape[1]
    for column in range(columns):
        change[group, column] += weight * (rows.points[row, column] - rows.origin[column])
    change[group, np.uint64(columns)] += weight
    change[group, np.uint64(columns + 1)] += (weight > 0) - (weight < 0)
