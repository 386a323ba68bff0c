"""K-means from start to finish, as a plain function: seeding, then Lloyd's algorithm."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sortal.cluster import seeding
from sortal.cluster.dask_lloyd import dask_lloyd
from sortal.cluster.lloyd import Partition, lloyd
from sortal.cluster.sparse_lloyd import sparse_lloyd
from sortal.compute.distance.nearest_centre import squared_to
from sortal.compute.distance.pairwise import SQUARED
from sortal.compute.distance.quantize import origin_of, quantize
from sortal.compute.distance.sparse_centres import CentredRows
from sortal.compute.distance.sparse_rows import SparseSpace
from sortal.compute.runtime.arrays import Array, is_sparse
from sortal.compute.runtime.dask_array import Chunks, Points, over
from sortal.compute.runtime.memory import require_memory

Start = str | Array | Callable[[], Array]
Iterate = Callable[[Array, int, float], Partition]  # from a start, max_iter and a least shift
NAMED_STARTS = ("k-means++", "random", "farthest")
SAMPLE_ITERATIONS = 30  # on the sample; more would only fit its noise


def kmeans(
    points: Points,
    k: int,
    rng: np.random.Generator,
    *,
    start: Start = "k-means++",
    starts: int = 1,
    weights: Array | None = None,
    max_iter: int = 300,
    tolerance: float = 1e-4,
    say: Callable[[str], None] | None = None,
) -> Partition:
    """Return the partition of least spread over `starts` runs.

    `points` comes from `as_points` or `as_sparse`. `tolerance` is relative to the columns' mean
    variance. `say` is told of each iteration, which makes them slower.
    """
    iterate: Iterate
    if is_sparse(points):
        _require_centres(points, k)
        rows = CentredRows.of(points)
        iterate, min_shift = partial(sparse_lloyd, rows, weights), tolerance * rows.mean_variance()
        seed = partial(_sparse_centres, points, k, weights, rng)
    else:
        origin = origin_of(points)
        iterate = _lloyd_for(points, origin, weights)
        min_shift = tolerance and tolerance * _mean_variance(points)
        seed = partial(_first_centres, points, origin, k, weights, rng, min_shift)
    if say:
        iterate = partial(_step_by_step, iterate, say)

    def run() -> Partition:
        centres = seed(start) if isinstance(start, str) else start() if callable(start) else start
        return iterate(centres, max_iter, min_shift)

    return min((run() for _ in range(starts)), key=lambda partition: partition.spread)


def _step_by_step(
    iterate: Iterate, say: Callable[[str], None], centres: Array, max_iter: int, min_shift: float
) -> Partition:
    """Say what scikit-learn does, since programs read its lines."""
    say("Initialization complete")
    for iteration in range(max_iter):
        found = iterate(centres, 1, 0.0)
        say(f"Iteration {iteration}, inertia {found.spread}.")
        shift, centres = float(np.square(found.centres - centres).sum()), found.centres
        if shift <= min_shift:
            why = f"center shift {shift} within tolerance {min_shift}"
            say(f"Converged at iteration {iteration}: {why if shift else 'strict convergence'}.")
            break
    return replace(found, n_iter=iteration + 1)


def _require_centres(matrix: Any, k: int) -> None:
    require_memory(
        k * matrix.shape[1] * (2 * matrix.dtype.itemsize + 8),  # two sets of centres, and the sums
        f"K-means with {k:,} dense centres of {matrix.shape[1]:,} columns",
        "Drop the rarest columns, or hash into fewer.",
    )


def _sparse_centres(
    matrix: Any, k: int, weights: Array | None, rng: np.random.Generator, start: str
) -> Any:
    """Return the rows as they are: a dense copy would take as much memory as the centres."""
    space = SparseSpace(matrix, form=SQUARED)
    if start == "random":
        rows = seeding.random_rows(np.arange(len(space)), k, weights, rng)
    elif start == "farthest":
        rows = seeding.farthest_rows(space, k)
    else:
        rows = seeding.plus_plus_rows(space, k, weights, rng)
    return matrix[rows]


def _lloyd_for(points: Points, origin: Array, weights: Array | None) -> Iterate:
    if isinstance(points, Chunks):
        return dask_lloyd(points, origin, weights)
    rows = quantize(points, origin)
    return lambda start, *limits: lloyd(rows, start, weights, *limits)


def _first_centres(
    points: Points,
    origin: Array,
    k: int,
    weights: Array | None,
    rng: np.random.Generator,
    min_shift: float,
    start: str,
) -> Array:
    if start == "farthest":
        return seeding.farthest_first(points, k)
    if start == "random":
        return seeding.random_rows(points, k, weights, rng)
    sample, sample_weights = seeding.lightweight_coreset(points, k, weights, rng)
    centres = seeding.kmeans_plus_plus(sample, k, sample_weights, rng)
    if len(sample) == len(points):
        return centres
    return lloyd(
        quantize(sample, origin), centres, sample_weights, SAMPLE_ITERATIONS, min_shift
    ).centres


def _mean_variance(points: Points) -> float:
    sums = over(points, lambda part: np.einsum("rc->c", part, dtype=np.float64))
    mean = np.sum(sums, axis=0) / len(points)
    squares = sum(over(points, lambda part: squared_to(part, mean).sum()))
    return float(squares) / len(points) / points.shape[1]
