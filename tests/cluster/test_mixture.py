import numpy as np
import pytest
import sklearn.mixture
from made_up import blobs, same_groups
from scipy.stats import multivariate_normal

from sortal.cluster import GaussianMixture
from sortal.compute.runtime.blas import one_blas_thread

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize(("rows", "columns"), [(45, 1), (9001, 7), (1500, 53)])
def test_every_iteration_matches_scikit_learn(kind, rows, columns):
    points, eye = blobs(rows, columns, apart=1.5), np.eye(columns)
    precisions = {
        "full": [eye] * 3,
        "tied": eye,
        "diag": np.ones((3, columns)),
        "spherical": np.ones(3),
    }
    start = {
        "weights_init": [0.2, 0.3, 0.5],
        "means_init": points[:3],
        "precisions_init": np.array(precisions[kind]),
    }
    ours = GaussianMixture(3, covariance_type=kind, **start).fit(points)
    with one_blas_thread():  # BLAS's threads crawl on cores that other tests are using
        theirs = sklearn.mixture.GaussianMixture(3, covariance_type=kind, **start).fit(points)
    for name in (
        "weights_",
        "means_",
        "covariances_",
        "precisions_",
        "precisions_cholesky_",
        "n_iter_",
        "lower_bound_",
    ):
        np.testing.assert_allclose(
            getattr(ours, name), getattr(theirs, name), rtol=1e-7, atol=1e-10
        )
    for name in ("predict", "predict_proba", "score_samples", "bic", "aic"):
        np.testing.assert_allclose(
            getattr(ours, name)(points), getattr(theirs, name)(points), rtol=1e-7, atol=1e-10
        )


def test_densities_are_those_of_the_fitted_gaussians():
    model = GaussianMixture(3, random_state=0).fit(points := blobs(500, 3))
    parts = zip(model.weights_, model.means_, model.covariances_, strict=True)
    density = sum(
        weight * multivariate_normal(mean, spread).pdf(points) for weight, mean, spread in parts
    )
    np.testing.assert_allclose(np.exp(model.score_samples(points)), density)
    drawn, components = model.sample(20_000)
    np.testing.assert_allclose(np.cov(drawn[components == 0].T), model.covariances_[0], atol=0.2)


@pytest.mark.parametrize("start", ["kmeans", "k-means++", "random_from_data"])
def test_float32_far_from_the_origin_gives_the_same_groups(start):
    points = blobs(600, 2, groups=3, apart=20)
    near, far = (
        GaussianMixture(3, init_params=start, n_init=8, random_state=0).fit_predict(rows)
        for rows in (points, (points + 1e5).astype(np.float32))
    )
    assert same_groups(near, far)


def test_a_warm_start_goes_on_where_it_stopped():
    points = blobs(500, 2, apart=1)
    steps = (
        GaussianMixture(3, max_iter=2, tol=0, warm_start=True, random_state=0)
        .fit(points)
        .fit(points)
    )
    np.testing.assert_allclose(
        steps.means_, GaussianMixture(3, max_iter=4, tol=0, random_state=0).fit(points).means_
    )


def test_fewer_distinct_rows_than_components():
    assert same_groups(GaussianMixture(3).fit_predict([[0], [0], [5], [5]]), [0, 0, 1, 1])
