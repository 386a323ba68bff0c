import numpy as np
import pytest
import sklearn.cluster
from made_up import blobs, same_groups
from scipy import linalg, sparse
from scipy.sparse.csgraph import laplacian
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import kneighbors_graph

from sortal.cluster import SpectralClustering
from sortal.cluster.eigenmap import eigenmap
from sortal.compute.runtime.blas import one_blas_thread
from sortal.compute.runtime.parallel import using_threads

ROWS = 800  # too many to be solved whole, on any processor
LINE = np.arange(ROWS)[:, None] + np.random.default_rng(0).random((ROWS, 1)) / 2
CLOUD = blobs(ROWS, 5, apart=1.5)
pytestmark = pytest.mark.filterwarnings("ignore:Graph is not fully connected")


def linked(points, k):
    graph = kneighbors_graph(points, k)
    return graph + graph.T


AFFINITIES = {
    "round graph": lambda: linked(CLOUD, 8),
    "thin graph": lambda: linked(LINE, 2),
    "graph in pieces": lambda: sparse.block_diag([linked(CLOUD[:300], 8), linked(CLOUD[300:], 8)]),
    "wide kernel": lambda: rbf_kernel(CLOUD, gamma=0.1),
    "narrow kernel": lambda: rbf_kernel(LINE, gamma=0.3),
    "kernel of low rank": lambda: (CLOUD + 9) @ (CLOUD + 9).T,
    "kernel with faint rows": lambda: rbf_kernel(np.r_[CLOUD, CLOUD[:1] + 15], gamma=0.2),
    "small": lambda: rbf_kernel(CLOUD[:30]),
}


@pytest.mark.parametrize("name", AFFINITIES)
@one_blas_thread()  # as the estimator runs it; BLAS's threads crawl on busy cores
def test_the_eigenmap_spans_the_laplacians_lowest_eigenvectors(name):
    affinity = AFFINITIES[name]()
    matrix = affinity.toarray() if sparse.issparse(affinity) else affinity.copy()
    np.fill_diagonal(matrix, 0)
    normalised, roots = laplacian(matrix, normed=True, return_diag=True)
    expected = linalg.eigh(normalised, subset_by_index=(0, 3))[1]
    found = eigenmap(affinity, 4, 1e-3, np.random.default_rng(0))
    assert linalg.subspace_angles(found.points * roots[:, None], expected).max() < 2e-3
    assert np.abs(found.points).max() < 30 * np.abs(found.points[:-1]).max()
    assert found.is_connected == (name != "graph in pieces")
    with using_threads(1):
        assert (eigenmap(affinity, 4, 1e-3, np.random.default_rng(0)).points == found.points).all()


@pytest.mark.parametrize("assign_labels", ["kmeans", "discretize", "cluster_qr"])
@pytest.mark.parametrize(
    "affinity", ["rbf", "laplacian", "nearest_neighbors", "precomputed_nearest_neighbors"]
)
def test_the_groups_and_the_affinities_are_scikit_learns(affinity, assign_labels):
    points = blobs(260, 6, apart=2)
    rows = cdist(points, points) if affinity.startswith("pre") else points
    options = {"affinity": affinity, "gamma": 0.2, "assign_labels": assign_labels}
    ours, theirs = (
        estimator(4, random_state=0, **options).fit(rows)
        for estimator in (SpectralClustering, sklearn.cluster.SpectralClustering)
    )
    assert abs(ours.affinity_matrix_ - theirs.affinity_matrix_).max() < 1e-12
    assert adjusted_rand_score(ours.labels_, theirs.labels_) > 0.98
    assert (ours.predict(rows) == ours.labels_).all()


def test_a_sparse_graph_of_distances_gives_its_nearest_stored_cells():
    graph = kneighbors_graph(CLOUD, 12, mode="distance")
    model = SpectralClustering(3, affinity="precomputed_nearest_neighbors").fit(graph)
    assert abs(model.affinity_matrix_ - linked(CLOUD, 10) / 2).max() == 0
    with pytest.raises(ValueError, match="13 neighbors"):
        model.set_params(n_neighbors=13).fit(graph)


def test_the_parts_of_a_graph_are_never_cut_while_there_are_enough():
    truth = np.arange(200) // 40
    points = blobs(200, 2, groups=1) + 100 * truth[:, None]
    with pytest.warns(UserWarning, match="not fully connected"):
        assert same_groups(SpectralClustering(5).fit_predict(points), truth)
    labels = SpectralClustering(3, affinity="nearest_neighbors").fit_predict(points)
    assert len(set(labels)) == 3
    assert len(set(zip(labels, truth, strict=True))) == 5


@pytest.mark.parametrize("rows", [60, ROWS])
@one_blas_thread()
def test_equal_eigenvalues_still_give_orthogonal_vectors(rows):
    points = eigenmap(np.ones((rows, rows)), 4, 1e-3, np.random.default_rng(0)).points
    np.testing.assert_allclose(points.T @ points * (rows - 1), np.eye(4), atol=1e-9)


def test_copies_of_a_row_share_a_label():
    points = blobs(600, 2, apart=1).round()
    labels = SpectralClustering(9, affinity="nearest_neighbors", random_state=0).fit_predict(points)
    assert len(np.unique(np.c_[points, labels], axis=0)) == len(np.unique(points, axis=0))


def test_a_kernel_that_cannot_fit_is_refused_with_an_alternative():
    with pytest.raises(ValueError, match=r"1,000,000 rows.* GB.*nearest_neighbors"):
        SpectralClustering().fit(np.zeros((1_000_000, 1)))
