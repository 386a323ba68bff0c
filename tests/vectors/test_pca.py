import numpy as np
from sklearn.decomposition import PCA

from sortal.compute.subspace import randomised_axes
from sortal.vectors.pca import Scatter, principal_axes

POINTS = np.random.default_rng(0).normal(size=(500, 30)) * 0.7 ** np.arange(30) + 5


def test_exact_axes_are_scikit_learns():
    ours, theirs = principal_axes(POINTS), PCA(4, svd_solver="full").fit(POINTS)
    np.testing.assert_allclose(ours.leading(4).T, theirs.components_, atol=1e-9)
    np.testing.assert_allclose(ours.shares[:4], theirs.explained_variance_ratio_)


def test_randomised_axes_are_the_exact_ones_up_to_sign():
    cosines = randomised_axes(POINTS, 4).T @ principal_axes(POINTS).leading(4)
    np.testing.assert_allclose(np.abs(cosines), np.eye(4), atol=1e-5)


def test_the_blocks_scatters_add_up_to_the_axes_of_all_rows():
    axes = (Scatter.of(POINTS[:7]) + Scatter.of(POINTS[7:])).axes()
    theirs = PCA(0.95, svd_solver="full").fit(POINTS)
    np.testing.assert_allclose(axes.mean, theirs.mean_)
    np.testing.assert_allclose(axes.leading(0.95).T, theirs.components_, atol=1e-9)
