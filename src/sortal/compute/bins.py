"""Find which interval each value falls in."""

import numpy as np

from sortal.compute.arrays import Array, as_points
from sortal.compute.jit import kernel


def bin_of(values: Array, edges: Array) -> Array:
    """Return how many of the sorted edges lie below each value, and one more than all for NaN."""
    padded = np.full(1 << len(edges).bit_length(), np.inf)
    padded[: len(edges)] = edges
    result = np.empty(len(values), np.int32)
    _search(as_points(values, np.float64), padded, len(edges) + 1, result)
    return result


@kernel
def _search(values: Array, edges: Array, blank: int, result: Array) -> None:
    # Halving for many values at once has no branch to mispredict, unlike np.searchsorted.
    for start in range(0, len(values), 256):
        some, found = values[start : start + 256], result[start : start + 256]
        for row in range(len(some)):
            found[row] = 0
        step = len(edges) // 2
        while step:
            for row in range(len(some)):
                found[row] += step * (edges[np.uint32(found[row] + step - 1)] < some[row])
            step //= 2
        for row in range(len(some)):
            found[row] = found[row] if some[row] == some[row] else blank
