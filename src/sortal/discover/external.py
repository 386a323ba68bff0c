"""Judge groups that were made elsewhere, and so cannot be refitted by their own method."""

import numpy as np

from sortal.compute.distance.nearest_centre import nearest_centre
from sortal.compute.runtime.arrays import Array, as_points
from sortal.discover.base.types import Judgement, Settings
from sortal.discover.sample import view_of_all
from sortal.discover.validation.boundaries import Boundaries
from sortal.discover.validation.stability import Half
from sortal.discover.validation.verdicts import Validator
from sortal.features.clock import Clocks
from sortal.metrics.spreads import group_means
from sortal.table.encoding.encoder import Encoder
from sortal.table.values.columns import Values
from sortal.vectors.lda import lda_axes

HOW = "Fitted to these groups on {refits} random halves, centres placed the other rows"
BY_NEIGHBOURS = "On {refits} random halves, the nearest row of one half placed those of the other"


def judge_given(encoder: Encoder, values: Values, labels: Array, k: int, seed: int) -> Judgement:
    """Take a k-means step from the groups, on their discriminant axes, and see if they stay.

    That keeps long groups and slices alike, as long as the columns bear them out. Groups that wind
    round each other are placed by neighbours, but only across real gaps: those learn any border.
    """
    rows, settings = np.flatnonzero(labels >= 0), Settings(seed)
    values = {column.name: values[column.name][rows] for column in encoder.columns}
    values = Clocks.of(encoder.columns, values).turned(values)
    view = view_of_all(encoder, values)
    points = view.points if view else np.zeros((len(rows), 1))
    labels = labels[rows][: len(points)]

    def refit(half: Half) -> Array:
        """It is fitted to the other half, since in many columns any labels can be learnt."""
        own, found = np.delete(points, half.rows, axis=0), np.delete(labels, half.rows)
        found = np.unique(found, return_inverse=True)[1]
        axes = lda_axes(own, means := group_means(own, found), found)
        return nearest_centre(as_points(points[half.rows] @ axes), means @ axes)

    def by_neighbours(half: Half) -> Array:
        own = as_points(np.delete(points, half.rows, axis=0))
        return np.delete(labels, half.rows)[nearest_centre(as_points(points[half.rows]), own)]

    validator = Validator(Boundaries.of(view.mixed if view else None, values), settings)
    judged = validator.judge(labels, k, refit, HOW)
    if judged.verdict != "arbitrary" or validator.boundaries.judge(labels, k)[0] is None:
        return judged
    winding = validator.judge(labels, k, by_neighbours, BY_NEIGHBOURS)
    return winding if winding.verdict == "natural" else judged
