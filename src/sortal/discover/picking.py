"""Choose the rows that are most worth labelling."""

import numpy as np

from sortal.cluster.kmeans import kmeans
from sortal.compute.arrays import Array, as_points
from sortal.compute.nearest import nearest_centre, squared_to_own_centre

STARTS_WORK = 3e8  # rows times columns times picks, for which several starts are affordable


def covering(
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
    count = min(count, int(np.count_nonzero(~done)))
    if not count:
        return np.empty(0, np.intp)
    k = min(count + (done.sum() if worth is None else 0), len(points))
    starts = int(np.clip(STARTS_WORK // (points.size * k), 1, 8))
    weights = None if worth is None else np.where(done, 0, worth + 1e-9)
    centres = kmeans(points, k, rng, starts=starts, weights=weights, max_rounds=40).centres
    labels = nearest_centre(points, centres)
    squared = squared_to_own_centre(points, centres, labels) / (
        1 if worth is None else worth + 1e-9
    )
    free = np.flatnonzero(~done)
    free = free[np.argsort(squared[free], kind="stable")]
    groups, firsts = np.unique(labels[free], return_index=True)
    covered = np.bincount(labels, done, k)[groups] if worth is None else np.zeros(len(groups))
    best = free[firsts[np.lexsort((-np.bincount(labels, weights, k)[groups], covered))]]
    rest = rng.permutation(np.setdiff1d(free, best))  # if the rows have too few distinct values
    return np.r_[best, rest][:count]
