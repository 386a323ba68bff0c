"""Choose rows that cover the data, or that lie where the labels so far leave doubt."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.discover.base.types import Settings
from sortal.errors import InputError
from sortal.explain.projection import MAP_ROWS, clearest_map
from sortal.features.association import ranks_of
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.encoding import encoder_for
from sortal.jobs.common.groups.columns import group_column
from sortal.jobs.common.label_sheets import are_codes
from sortal.learning.active import typiclust
from sortal.learning.label_space import weigh_features, with_components
from sortal.metrics.labels import as_codes
from sortal.table.encoding.encoder import Encoder
from sortal.table.sampling.sample import Sample, draw_among
from sortal.table.values.columns import as_floats, as_text, labels_in, level_key

POOL_ROWS, ROWS_A_PICK = 12_000, 10
Picks = dict[str, Array]  # positions, by the reason for them


def covering_picks(
    dataset: Dataset,
    count: int,
    taken: Array,
    target: str | None,
    groups: str | None,
    text_model: str | None,
    notes: list[str],
) -> tuple[Picks, Callable[[], dict[str, Any]]]:
    """Return rows that cover the data, or where the labels leave doubt; and what maps them."""
    size, settings = max(POOL_ROWS, ROWS_A_PICK * count), Settings(dataset.seed)
    used = dataset.roles.used
    pool = draw_among(dataset.table, used, used, ~taken, (size, size // 4), dataset.seed)
    space = weigh_features(encoder_for(dataset, pool, text_model, notes), pool.values, settings)
    points = space.encode(pool.values)
    apart = with_components(space, points, pool.values, settings) if count else points
    worth = _uncertainty(target, pool, apart) if target and count else None
    strata = np.zeros(len(pool), int)
    if groups:
        strata = group_column(dataset, groups).values(pool.frame)
    chosen = _stratified(apart, strata, count, taken[pool.positions], worth, settings)
    picks = {"typical" if worth is None else "unsure": pool.positions[chosen]}
    return picks, partial(_map, space, pool, chosen, dataset.seed)


def _map(space: Encoder, pool: Sample, chosen: Array, seed: int) -> dict[str, Any]:
    shown = np.r_[chosen, np.setdiff1d(np.arange(len(pool)), chosen)][:MAP_ROWS]
    values = {name: cells[shown] for name, cells in pool.values.items()}
    places = clearest_map(space, space.encode(values), values, np.zeros(len(shown), int), seed)
    return places | {"picked": (np.arange(len(places["x"])) < len(chosen)).tolist()}


def highest_rows(dataset: Dataset, by: str, taken: Array, count: int) -> Array:
    scores = np.concatenate(list(dataset.table.select([by]).map(partial(_numbers, by))))
    if np.isnan(scores).all():
        raise InputError(f"--by needs a column of numbers, and {by} is not one.")
    free = np.flatnonzero(~taken & ~np.isnan(scores))
    return free[np.argsort(-scores[free], kind="stable")[:count]]


def _numbers(name: str, block: pl.DataFrame) -> Array:
    return as_floats(block[name], "number")


def _stratified(
    points: Array, strata: Array, count: int, done: Array, worth: Array | None, settings: Settings
) -> Array:
    """Share the picks evenly among the groups, as far as each has rows."""
    groups, free = np.unique(strata[~done], return_counts=True)
    quotas = np.zeros(len(groups), int)
    for _ in range(count):
        quotas[np.where(quotas < free, quotas - free / (free.sum() + 1), np.inf).argmin()] += 1
    chosen = [np.empty(0, np.intp)]
    for group, quota in zip(groups, quotas, strict=True):
        rows = np.flatnonzero(strata == group)
        own = None if worth is None else worth[rows]
        chosen.append(rows[typiclust(points[rows], quota, settings.generator(12), done[rows], own)])
    return np.concatenate(chosen)


def _uncertainty(target: str, pool: Sample, points: Array) -> Array | None:
    """Return how little each row's best class leads by; None if the labels cannot tell yet."""
    # A first round need not import scikit-learn.
    from sortal.supervised.label_spreading import LabelGraph

    cells = labels_in(pool.frame[target])
    rows, labels = cells.is_not_null().arg_true().to_numpy(), cells.drop_nulls()
    if labels.n_unique() < 2:
        return None
    amounts = as_floats(labels, "number")
    if np.isnan(amounts).any() or are_codes(np.unique(amounts), len(amounts)):
        codes = as_codes([level_key(cell) for cell in as_text(labels)])
    else:
        codes = (ranks_of(amounts) * 3).astype(int)  # low, middling or high
    if not codes.any():
        return None
    graph = LabelGraph.of(points)
    shares = np.sort(graph.spread(rows, codes, codes.max() + 1), axis=1)
    return np.where(graph.reached(rows), 1 - shares[:, -1] + shares[:, -2], 1) ** 3
