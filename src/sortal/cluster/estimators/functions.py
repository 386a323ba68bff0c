"""The functions of `sklearn.cluster`, with its parameters and results."""

from typing import Any

import numpy as np
from sklearn.utils import check_array, check_random_state

from sortal.cluster import meanshift
from sortal.cluster.estimators import checks
from sortal.cluster.estimators.agglomerative import AgglomerativeClustering
from sortal.cluster.estimators.any_metric import rows_of
from sortal.cluster.estimators.dbscan import DBSCAN
from sortal.cluster.estimators.kmeans import KMeans
from sortal.cluster.estimators.meanshift import MeanShift
from sortal.cluster.estimators.spectral import SpectralClustering
from sortal.cluster.seeding import plus_plus_rows
from sortal.compute.distance.metric import Metric
from sortal.compute.runtime.arrays import Array
from sortal.compute.runtime.memory import dense


def dbscan(
    X: Any, eps: float | str = 0.5, *, sample_weight: Any = None, **options: Any
) -> tuple[Array, Array]:
    """Return the positions of the core rows, and the labels. The options are `DBSCAN`'s.

    Examples
    --------
    >>> dbscan([[0], [1], [5]], 1, min_samples=2)
    (array([0, 1]), array([ 0,  0, -1]))
    """
    options.setdefault("metric", "minkowski")
    model = DBSCAN(eps, **options).fit(X, sample_weight=sample_weight)
    return model.core_sample_indices_, model.labels_


def k_means(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    return_n_iter: bool = False,
    **options: Any,
) -> tuple[Any, ...]:
    """Return the centres, labels and inertia, and `n_iter` if asked. The options are `KMeans`'."""
    model = KMeans(n_clusters, **options).fit(X, sample_weight=sample_weight)
    found = model.cluster_centers_, model.labels_, model.inertia_
    return (*found, model.n_iter_) if return_n_iter else found


def kmeans_plusplus(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    x_squared_norms: Any = None,
    random_state: Any = None,
    n_local_trials: int | None = None,
) -> tuple[Array, Array]:
    """Return a greedy k-means++ start, and the positions of its rows."""
    rows = check_array(X, accept_sparse="csr", dtype=checks.FLOATS)
    space = Metric.fit("sqeuclidean", rows).space(rows)
    if x_squared_norms is not None and len(x_squared_norms) != len(space):  # which is not needed
        raise ValueError(f"The length of x_squared_norms should be n_samples, {len(space)}.")
    chosen = plus_plus_rows(
        space,
        checks.group_count(n_clusters, "n_clusters", len(space)),
        checks.row_weights(sample_weight, len(space)),
        checks.generator(random_state),
        None if n_local_trials is None else checks.whole_number(n_local_trials, "n_local_trials"),
    )
    return dense(rows_of(rows, chosen)), chosen


def mean_shift(X: Any, **options: Any) -> tuple[Array, Array]:
    """Return the modes and the labels. The options are `MeanShift`'s."""
    model = MeanShift(**options).fit(X)
    return model.cluster_centers_, model.labels_


def estimate_bandwidth(
    X: Any,
    *,
    quantile: float = 0.3,
    n_samples: int | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> float:
    """Return the mean distance within which a row finds this share of the rows, or of a sample."""
    if checks.real_number(quantile, "quantile") > 1:
        raise checks.ParameterError(f"quantile must be between 0 and 1; got {quantile!r}.")
    rows = check_array(X, dtype=checks.FLOATS)
    if n_samples is not None:
        size = checks.whole_number(n_samples, "n_samples")
        rows = rows[check_random_state(random_state).permutation(len(rows))[:size]]
    with checks.threads(n_jobs):
        return rows.dtype.type(meanshift.estimate_bandwidth(rows, quantile))


def get_bin_seeds(X: Any, bin_size: float, min_bin_freq: int = 1) -> Array:
    """Return the points of a grid that have enough rows near them, as seeds for `MeanShift`."""
    return meanshift.binned_seeds(check_array(X, dtype=checks.FLOATS), bin_size, min_bin_freq)


def spectral_clustering(affinity: Any, **options: Any) -> Array:
    """Return the labels for a matrix of affinities. The options are `SpectralClustering`'s."""
    return SpectralClustering(affinity="precomputed", **options).fit(affinity).labels_


def ward_tree(
    X: Any,
    *,
    connectivity: Any = None,
    n_clusters: int | None = None,
    return_distance: bool = False,
) -> tuple[Any, ...]:
    """Return what `linkage_tree` does, for Ward's linkage."""
    return linkage_tree(X, connectivity, n_clusters, "ward", "euclidean", return_distance)


def linkage_tree(
    X: Any,
    connectivity: Any = None,
    n_clusters: int | None = None,
    linkage: str = "complete",
    affinity: Any = "euclidean",
    return_distance: bool = False,
) -> tuple[Any, ...]:
    """Return the children, the numbers of components and leaves, the parents, and the distances.

    Only with `connectivity` are there parents, and does the tree stop at `n_clusters`.
    """
    options = {"metric": affinity, "linkage": linkage, "connectivity": connectivity}
    k = 1 if n_clusters is None else n_clusters
    model = AgglomerativeClustering(k, compute_full_tree=False, **options)
    model.fit(np.reshape(X, (-1, 1)) if np.ndim(X) == 1 else X)
    children, leaves, parents = model.children_, model.n_leaves_, None
    if connectivity is not None:
        parents = np.arange(2 * leaves - k)
        parents[children[: leaves - k]] = np.arange(leaves, len(parents))[:, None]
    found = children, model.n_connected_components_, leaves, parents
    return (*found, model.distances_) if return_distance else found
