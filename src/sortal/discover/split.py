"""Cut one segment in two by 2-means on its own rows, and leave every other border as it is."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sortal.compute.distance.nearest_centre import nearest_centre
from sortal.compute.runtime.arrays import Array, as_points
from sortal.discover.base import kmeans_fit
from sortal.discover.base.types import SEARCH_ROWS, Judgement, Settings
from sortal.discover.validation.stability import Half
from sortal.discover.validation.verdicts import Validator
from sortal.discover.views import filled
from sortal.errors import InputError
from sortal.metrics.spreads import group_means
from sortal.model.assigners import Assigner, Centres, Mixture, uncut
from sortal.model.segments import SegmentModel
from sortal.table.values.columns import Values

MIN_ROWS = 10
STARTS = 16  # so that luck does not decide the cut
# Of the distance between the halves, or identical rows would be endlessly sure.
MIN_DEVIATION = 0.05


class Halved(NamedTuple):
    model: SegmentModel
    judgement: Judgement  # of the cut alone


def halved(
    model: SegmentModel, at: int, values: Values, id: int, seed: int, sides: Array | None = None
) -> Halved:
    """The smaller half becomes the segment `id`.

    `sides` repeats an earlier cut instead: 0 for the rows that stay, 1 for the others, or else -1.
    """
    rows = np.flatnonzero(model.place(values).segment == at)[:SEARCH_ROWS]
    own = {column.name: values[column.name][rows] for column in model.columns}
    settings = Settings(seed)
    if (
        len(rows) < MIN_ROWS
        or kmeans_fit.count_distinct(points := filled(model.encoder, own), 2) < 2
    ):
        raise InputError(
            f"Segment {model.segments[at].id} cannot be split: "
            f"it needs {MIN_ROWS} of these rows, and some that differ."
        )
    if sides is None:
        centres = kmeans_fit.fit_centres(points, 2, Settings().generator(2), STARTS)
        centres = centres[np.argsort(-np.bincount(nearest_centre(points, centres), minlength=2))]
    else:
        centres = group_means(points, sides[rows] + 1, 3)[1:]
    labels = nearest_centre(points, centres)

    def refit(half: Half) -> Array:
        some = as_points(points[half.rows])
        return nearest_centre(
            some, kmeans_fit.fit_centres(some, 2, settings.generator(1, half.turn))
        )

    judgement = Validator.in_all_columns(model.encoder, own, settings).judge(labels, 2, refit)
    centres = centres.astype(np.float64)
    normal = _normal(model.grouping.assigner, points - centres[labels], centres[1] - centres[0])
    return Halved(
        _judged(model.split(at, centres.mean(axis=0), normal, id), at, judgement), judgement
    )


def _normal(assigner: Assigner, residuals: Array, step: Array) -> Array:
    """Scale the step between the halves so that a margin is a lead, which gives `confidence`."""
    whole, length = uncut(assigner), float(np.linalg.norm(step))
    if isinstance(whole, Mixture):  # twice the log odds, for two Gaussians of one variance
        deviation = max((residuals @ step).std() / length, MIN_DEVIATION * length)
        return 2 * step / deviation**2
    is_squared = isinstance(whole, Centres) and whole.metric == "sqeuclidean"
    return 2 * step / (1 if is_squared else length)


def _judged(model: SegmentModel, at: int, cut: Judgement) -> SegmentModel:
    """Segments are no steadier than their least steady cut."""
    segments, whole = list(model.segments), model.segments[at]
    for half, stability in zip((at, -1), cut.stability.segments.tolist(), strict=True):
        segments[half] = replace(segments[half], stability=min(whole.stability, stability))
    groups = [segment.natural_group for segment in segments]
    if cut.verdict == model.verdict == "natural" and groups.count(whole.natural_group) == 2:
        segments[-1] = replace(segments[-1], natural_group=max(groups) + 1)
    is_unsettled = model.verdict == "stable" and cut.verdict == "arbitrary"
    return replace(
        model,
        segments=tuple(segments),
        verdict="arbitrary" if is_unsettled else model.verdict,
        stability=model.stability and min(model.stability, cut.stability.overall),
    )
