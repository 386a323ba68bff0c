"""Tell a cut at a point mass, such as a column's shared zeros, from a border between groups.

Rows on one value look like a tight group to every measure. But if they are like their neighbours in
all else, the cut only says whether that value is there.
"""

from dataclasses import replace

import numpy as np

from sortal.cluster import t_mixture
from sortal.compute.runtime.arrays import Array
from sortal.discover.families.mixtures import BLENDED
from sortal.discover.pool import Proposal
from sortal.features.mixture_input import MixtureInput
from sortal.metrics.spreads import group_means

PARTED = 0.8  # the difference between two segments' shares of rows on a point mass
UNLIKELY = 0.01  # of the likeliest proposal's chance; any less is not worth looking at


def without_point_mass_cuts(
    proposals: list[Proposal], chances: Array, mixed: MixtureInput
) -> Array:
    """Mark the proposals that have a chance and no such cut, or else all that have a chance."""
    kept, likeliest = chances > 0, 0.0
    for at in np.argsort(-chances) if mixed.on_point_mass.any() else ():
        if chances[at] > UNLIKELY * likeliest:
            kept[at] = not _has_cut(mixed, proposals[at].labels)
            likeliest = max(likeliest, kept[at] * chances[at])
    return kept if kept.any() else chances > 0


def _has_cut(mixed: MixtureInput, labels: Array) -> bool:
    shares = group_means(mixed.on_point_mass, labels)
    parted = shares[:, None] - shares > PARTED
    if not parted.any():
        return False
    components = t_mixture.from_labels(mixed.rows, labels)
    for one, other in np.argwhere(parted.any(axis=2)):
        pair, rest = components[np.array([one, other])], ~(parted[one, other] | parted[other, one])
        elsewhere = replace(
            pair, means=pair.means[:, rest], covariances=pair.covariances[:, rest][:, :, rest]
        )
        if _distance(elsewhere) < BLENDED:
            return True
    return False


def _distance(pair: t_mixture.Components) -> float:
    """Bhattacharyya's, with its term for the shapes: a group may lie inside another."""
    log_dets = np.linalg.slogdet([*pair.covariances, pair.covariances.mean(axis=0)])[1]
    of_shapes = 4 * (log_dets[2] - log_dets[:2].mean())
    return float(np.sqrt(max(t_mixture.separations(pair)[0, 1] ** 2 + of_shapes, 0)))
