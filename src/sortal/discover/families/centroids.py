"""Round groups, by k-means."""

from sortal.cluster import hierarchy
from sortal.cluster.agglomerative import linkage
from sortal.cluster.small_kmeans import SmallRows, from_centres
from sortal.compute.neighbors.search import euclidean_space
from sortal.compute.runtime.arrays import Array
from sortal.discover.families.graphs import graph_of
from sortal.discover.families.ladder import Ladder, drops
from sortal.discover.views import SampleView, once_per_view
from sortal.metrics.spreads import group_means

SMOOTHING_NEIGHBOURS, SMOOTHING_PASSES = 12, 3


@once_per_view
def ward_linkage(view: SampleView) -> Array:
    return linkage(euclidean_space(view.points), "ward")


def k_means(view: SampleView, _: int | None) -> Ladder:
    return _from_ward(view.points, ward_linkage(view))


def smoothed_k_means(view: SampleView, _: int | None) -> Ladder:
    """First replace each row by its neighbours' mean: in many columns, most of it is noise."""
    points, near = view.points, graph_of(view).neighbours[:, :SMOOTHING_NEIGHBOURS]
    for _pass in range(SMOOTHING_PASSES):
        points = sum((points[column] for column in near.T), points) / (near.shape[1] + 1)
    return _from_ward(points, linkage(euclidean_space(points), "ward"))


def _from_ward(points: Array, merges: Array) -> Ladder:
    """Started from Ward's groups, k-means needs one run even for a hundred, and no luck."""
    rows = SmallRows.of(points)

    def cut(k: int) -> Array:
        return from_centres(rows, group_means(points, hierarchy.cut(merges, k))).labels

    return Ladder(drops(merges[::-1, 2], 1e-6), cut)
