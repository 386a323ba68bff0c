"""Active learning: choose the rows that are most worth labelling."""

import numpy as np

from sortal.cluster.kmeans import kmeans
from sortal.compute.distance.nearest_centre import nearest_centre, squared_to_own_centre
from sortal.compute.runtime.arrays import Array, as_points

RESTART_BUDGET = 4e7  # rows times columns times picks, for which several starts are affordable
PROBES, DRAWS = 1_000, 30


def typiclust(
    points: Array,
    count: int,
    rng: np.random.Generator,
    done: Array | None = None,
    worth: Array | None = None,
) -> Array:
    """Return typical rows that cover the data: the one nearest each k-means centre.

    Groups that hold a row already `done` come last, as in TypiClust (Hacohen, Dekel and Weinshall,
    2022). `worth` weighs the rows, so that picks gather where it is high.
    """
    points, done = as_points(points), np.zeros(len(points), bool) if done is None else done
    free = np.flatnonzero(~done)
    if not (count := min(count, len(free))):
        return np.empty(0, np.intp)
    weights = None if worth is None else np.where(done, 0, worth + 1e-9)
    k = count + (int(done.sum()) if weights is None else 0)
    starts = int(np.clip(RESTART_BUDGET // (points.size * k), 1, 8))
    centres = kmeans(points, k, rng, starts=starts, weights=weights, max_iter=40).centres
    labels = nearest_centre(points, centres)
    squared = squared_to_own_centre(points, centres, labels)[free]
    free = free[np.argsort(squared if weights is None else squared / weights[free], kind="stable")]
    groups, firsts = np.unique(labels[free], return_index=True)
    covered = np.bincount(labels, done & (weights is None), k)[groups]
    best = free[firsts[np.lexsort((-np.bincount(labels, weights, k)[groups], covered))]]
    rest = rng.permutation(np.setdiff1d(free, best))  # if the rows have too few distinct values
    return np.r_[best, rest][:count]


def cover_beyond_chance(points: Array, count: int, rng: np.random.Generator) -> float:
    """Return how much nearer the first `count` rows lie to the others than as many random rows do,
    in standard deviations. Picked rows score high, and rows from one part of the data low.

    The others must be in a random order.
    """
    spare = min((len(points) - count) // 2, PROBES)
    probes, pool = as_points(points[-spare:]), points[:-spare]

    def distance(centres: Array) -> float:
        return np.sqrt(
            squared_to_own_centre(probes, centres, nearest_centre(probes, centres))
        ).mean()

    chance = [distance(pool[rng.choice(len(pool), count, replace=False)]) for _ in range(DRAWS)]
    return float((np.mean(chance) - distance(pool[:count])) / (np.std(chance, ddof=1) + 1e-9))
