"""K-means from start to finish, as a plain function."""

from collections.abc import Callable

import numpy as np

from sortal.cluster import seeding
from sortal.cluster.lloyd import Partition, lloyd
from sortal.compute.arrays import Array
from sortal.compute.nearest import squared_to
from sortal.compute.packing import Packed, middle_of, pack

Start = str | Array | Callable[[], Array]
NAMED_STARTS = ("k-means++", "random", "farthest")
SAMPLE_ROUNDS = 30  # on the sample; more would only fit its noise


def kmeans(
    points: Array,
    k: int,
    rng: np.random.Generator,
    *,
    start: Start = "k-means++",
    starts: int = 1,
    weights: Array | None = None,
    max_rounds: int = 300,
    tolerance: float = 1e-4,
) -> Partition:
    """Return the partition of least spread over `starts` runs.

    `points` comes from `as_points`. `tolerance` is relative to the columns' mean variance.
    """
    rows = pack(points, middle_of(points))
    least_step = tolerance and tolerance * _mean_variance(points)

    def run() -> Partition:
        centres = _first_centres(rows, k, start, weights, rng, least_step)
        return lloyd(rows, centres, weights, max_rounds, least_step)

    return min((run() for _ in range(starts)), key=lambda partition: partition.spread)


def _first_centres(
    rows: Packed,
    k: int,
    start: Start,
    weights: Array | None,
    rng: np.random.Generator,
    least_step: float,
) -> Array:
    if not isinstance(start, str):
        return start() if callable(start) else start
    if start == "farthest":
        return seeding.farthest_first(rows.points, k)
    if start == "random":
        return seeding.random_rows(rows.points, k, weights, rng)
    sample, mass = seeding.start_sample(rows.points, k, weights, rng)
    centres = seeding.plus_plus(sample, k, mass, rng)
    if sample is rows.points:
        return centres
    return lloyd(pack(sample, rows.origin), centres, mass, SAMPLE_ROUNDS, least_step).centres


def _mean_variance(points: Array) -> float:
    mean = np.einsum("rc->c", points, dtype=np.float64) / len(points)
    return float(squared_to(points, mean).mean()) / points.shape[1]
