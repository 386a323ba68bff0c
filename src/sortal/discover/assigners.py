"""Find the plainest model that gives a proposal's labels, so that it can place any row.

Centres and mixtures hold no rows and can be written as SQL, so exemplars are the last resort.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sortal.cluster import t_mixture
from sortal.cluster.small_kmeans import SmallRows, from_scratch
from sortal.compute.distance.nearest_centre import nearest_centre
from sortal.compute.runtime.arrays import Array, as_points
from sortal.discover.families.graphs import graph_of
from sortal.discover.views import SampleView
from sortal.features.mixture_input import MixtureInput
from sortal.metrics.spreads import group_means
from sortal.model.assigners import Centres
from sortal.model.assignment import Grouping
from sortal.table.encoding.encoder import Encoder
from sortal.vectors.lda import lda_axes

FAITHFUL = 0.99  # of the labels, that a model without rows must give
WORTHWHILE = 0.002  # more of them, for which a larger model is taken
PIECE_COUNTS = (32, 128)  # centres in all, where several trace each segment
ROWS_PER_PIECE, MIN_PIECE = 12, 5  # a centre of fewer rows would all but be one of them
LINKS, SHAPELY = 5, 0.02  # of the links to so many neighbours, those that leave a true shape


class Placer(NamedTuple):
    encoder: Encoder
    grouping: Grouping


def centres_of(view: SampleView, centres: Array, segments: Array | None = None) -> Placer:
    """`centres` are among the view's points."""
    assigner = Centres(centres @ view.axes.T + view.mean)
    owners = np.arange(len(centres)) if segments is None else segments
    return Placer(view.encoder, Grouping(assigner, owners))


def mixture_of(mixed: MixtureInput, components: t_mixture.Components, segments: Array) -> Placer:
    return Placer(mixed.encoder, Grouping(mixed.assigner(components), segments))


def imitation(view: SampleView, mixed: MixtureInput, labels: Array) -> Placer:
    is_wide, best, most = mixed.encoder.projection is not None, None, -1.0
    for placer, given in _plain_models(view, mixed, labels, is_wide):
        if (share := float((given == labels).mean())) > most + WORTHWHILE:
            best, most = placer, share
        if most > 1 - WORTHWHILE:
            break
    assert best
    if most >= FAITHFUL or is_wide or not _are_shapes(view, labels):
        return best
    rows = as_points(view.points @ view.axes.T + view.mean, np.float32)
    return Placer(view.encoder, Grouping.of_rows(rows, labels))


def _are_shapes(view: SampleView, labels: Array) -> bool:
    """Where groups shade into one another, a plain border is as good as the one that was found."""
    return bool((labels[graph_of(view).neighbours[:, :LINKS]] != labels[:, None]).mean() < SHAPELY)


def _plain_models(
    view: SampleView, mixed: MixtureInput, labels: Array, is_wide: bool
) -> Iterator[tuple[Placer, Array]]:
    """Yield models, the smallest first, each with the labels that it gives."""
    points, means = view.points, group_means(view.points, labels)
    yield centres_of(view, means), nearest_centre(points, means)
    if is_wide:
        axes = lda_axes(points, means, labels)
        placer = Placer(view.on_axes(axes), Grouping.plain(Centres(means @ axes)))
        yield placer, nearest_centre(as_points(points @ axes), means @ axes)
    fit = t_mixture.run_em(mixed.rows, t_mixture.from_labels(mixed.rows, labels), 0)
    yield mixture_of(mixed, fit.components, np.arange(len(means))), fit.labels
    for count in PIECE_COUNTS if not is_wide else ():
        centres, segments = _pieces(points, labels, min(count, len(points) // ROWS_PER_PIECE))
        yield centres_of(view, centres, segments), segments[nearest_centre(points, centres)]


def _pieces(points: Array, labels: Array, count: int) -> tuple[Array, Array]:
    """Return about `count` centres, each inside one segment, and their segments."""
    found = []
    for segment, size in enumerate(np.bincount(labels)):
        own = SmallRows.of(points[labels == segment])
        fit = from_scratch(own, max(count * size // len(points), 1), np.random.default_rng(0))
        sizes = np.bincount(fit.labels, minlength=len(fit.centres))
        found.append(fit.centres[sizes >= min(MIN_PIECE, sizes.max())])
    return np.vstack(found), np.repeat(np.arange(len(found)), [len(own) for own in found])
