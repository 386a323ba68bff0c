"""Judge groups that were made elsewhere, and so cannot be refitted by their own method."""

from typing import NamedTuple

import numpy as np

from sortal.cluster import latent
from sortal.compute.arrays import Array, as_points
from sortal.compute.nearest import nearest_centre
from sortal.discover import slicing
from sortal.discover.finding import Settings, Stability
from sortal.discover.inquiry import MIXTURE_ROWS
from sortal.discover.prepared import FEW_COLUMNS, prepare
from sortal.discover.stability import STABLE, compare, on_halves
from sortal.discover.verdicts import judge_gaps, verdict_of
from sortal.metrics.spreads import group_means
from sortal.table.columns import Column, Values
from sortal.table.scaling import even_encoder


class Judged(NamedTuple):
    verdict: str
    stability: Stability
    natural: Array | None
    evidence: list[str]


def judge_given(columns: list[Column], values: Values, labels: Array, k: int, seed: int) -> Judged:
    """Start k-means, and a mixture, from the groups on halves of the rows, and see if they stay."""
    rows, settings = np.flatnonzero(labels >= 0)[:MIXTURE_ROWS], Settings(seed)
    values, labels = {name: each[rows] for name, each in values.items()}, labels[rows]
    matrix, prepared = (
        even_encoder(columns, values).encode(values),
        prepare(columns, values, None, settings),
    )

    def by_centres(half: Array, rng: np.random.Generator) -> Array:
        present, codes = np.unique(labels[half], return_inverse=True)
        points = as_points(matrix[half])
        return present[
            nearest_centre(matrix, slicing.polished(points, group_means(points, codes), rng))
        ]

    def by_mixture(half: Array, _: np.random.Generator) -> Array:
        assert prepared
        some = prepared.rows[half]
        fit = latent.improve(some, latent.from_labels(some, labels[half]), 20)
        return latent.improve(prepared.rows, fit.components, 0).labels

    ways = (by_centres, by_mixture) if prepared else (by_centres,)
    stability = max(
        (compare(labels, on_halves(len(rows), way, settings, 6), k) for way in ways),
        key=lambda each: each.overall,
    )
    natural, gaps = (
        judge_gaps(prepared, labels, k, len(columns) > FEW_COLUMNS) if prepared else (None, "")
    )
    refitting = (
        "Started from these groups on random halves of the rows, a clustering kept to them with an "
        f"agreement of {stability.overall:.2f} (1 is identical, 0 is chance, and {STABLE} or more "
        "counts as stable)."
    )
    return Judged(
        verdict_of(natural, stability.overall),
        stability,
        natural,
        [*filter(None, [gaps]), refitting],
    )
