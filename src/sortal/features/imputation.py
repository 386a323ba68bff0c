"""Hot-deck imputation: a blank takes the value of the row nearest in the other columns."""

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.compute.runtime.parallel import cut_every, map_blocks

DONORS = 2_000  # rows to fill blanks from
BLOCK_ROWS = 64  # whose differences from all donors stay in the cache


def hot_deck(numbers: Array) -> Array:
    """Complete rows are the best donors, but copies of a few would look like tight groups."""
    known = ~np.isnan(numbers)
    numbers, complete = np.where(known, numbers, 0), known.all(axis=1)
    may_give = known & (np.reshape(complete, (-1, 1)) | (complete.mean() < 0.5))
    for column in np.flatnonzero(~known.all(axis=0) & may_give.any(axis=0)):
        donors = np.flatnonzero(may_give[:, column])[:DONORS]
        rows = np.flatnonzero(~known[:, column])
        numbers[rows, column] = numbers[_nearest(numbers, known, rows, donors), column]
        known[:, column] = True  # so that a row's later fills agree with its earlier ones
    return np.ascontiguousarray(numbers)


def _nearest(numbers: Array, known: Array, rows: Array, donors: Array) -> Array:
    """Return each row's donor, by the mean squared difference in the columns that both have."""
    theirs, they_know = numbers[donors].astype(float), known[donors]
    lacked = np.flatnonzero(~they_know.all(axis=0))  # elsewhere all donors count alike
    lacking = (~they_know[:, lacked]).astype(float)
    factors = np.hstack([-lacking, theirs**2, -2 * theirs])

    def of_block(block: slice) -> Array:
        ours, we_know = numbers[rows[block]].astype(float), known[rows[block]].astype(float)
        squares = np.hstack([ours[:, lacked] ** 2, we_know, ours]) @ factors.T
        # Half a column at the usual difference is added, or a donor sharing one would often win.
        squares += np.square(ours).sum(axis=1, keepdims=True) + 1
        squares /= we_know.sum(axis=1, keepdims=True) + 0.5 - we_know[:, lacked] @ lacking.T
        return squares.argmin(axis=1)

    nearest = np.concatenate(map_blocks(of_block, cut_every(len(rows), BLOCK_ROWS)))
    return donors[np.where(known[rows].any(axis=1), nearest, rows % len(donors))]
