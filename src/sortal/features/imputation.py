"""Hot-deck imputation: a blank takes the value of the row nearest in the other columns."""

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.compute.runtime.parallel import cut_every, map_blocks

DONORS, WIDE_DONORS = 2_000, 500  # rows to fill blanks from; in many columns, none is near anyway
MAX_COMPARED = 40  # columns, the most correlated with the blank one; others add only noise
BLOCK_ROWS = 64  # whose differences from all donors stay in the cache


def hot_deck(numbers: Array) -> Array:
    """Complete rows are the best donors, but copies of a few would look like tight groups."""
    known = ~np.isnan(numbers)
    numbers, complete = np.where(known, numbers, 0), known.all(axis=1)
    may_give = known & (np.reshape(complete, (-1, 1)) | (complete.mean() < 0.5))
    is_wide = numbers.shape[1] > MAX_COMPARED
    for column in np.flatnonzero(~known.all(axis=0) & may_give.any(axis=0)).tolist():
        donors = np.flatnonzero(may_give[:, column])[: WIDE_DONORS if is_wide else DONORS]
        rows = np.flatnonzero(~known[:, column])
        some = _most_related(numbers[:DONORS], column) if is_wide else slice(None)
        nearest = _nearest(numbers[:, some], known[:, some], rows, donors)
        numbers[rows, column] = numbers[nearest, column]
        known[:, column] = True  # so that a row's later fills agree with its earlier ones
    return np.ascontiguousarray(numbers)


def _most_related(numbers: Array, column: int) -> Array:
    """The columns are standardised, so their products rank them as correlations would."""
    return np.argsort(-np.abs(numbers[:, column] @ numbers), kind="stable")[:MAX_COMPARED]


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
