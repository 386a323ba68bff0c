import numpy as np
import pytest
from made_up import blobs, squared
from scipy import stats

from sortal.anomaly.spiked import Subspace
from sortal.model.assigners import Bisection, Centres, Mixture
from sortal.model.assignment import Grouping

POINTS = blobs(200, 4).astype(np.float32)
GAPPY = np.where(np.random.default_rng(0).random(POINTS.shape) < 0.2, np.nan, POINTS)


def over_known_columns(others):
    return np.nansum(np.square(GAPPY[:, None] - others), axis=2)


def test_centres_measure_a_row_in_the_columns_that_it_has():
    centres = blobs(5, 4, seed=1)
    np.testing.assert_allclose(
        Centres(centres).costs(GAPPY), over_known_columns(centres), 1e-4, 1e-4
    )


def test_exemplars_place_a_row_by_the_columns_that_it_has():
    exemplars, labels = blobs(60, 4, seed=1).astype(np.float32), np.arange(60) % 3
    has_any = ~np.isnan(GAPPY).all(axis=1)
    expected = labels[over_known_columns(exemplars).argmin(axis=1)]
    assert (Grouping.of_rows(exemplars, labels).place(GAPPY).segment == expected)[has_any].all()


def mixture(dof=0.0, **more):
    """Return three components of four numbers, and their means, covariances and weights."""
    rng, weights = np.random.default_rng(2), np.array([0.5, 0.3, 0.2])
    means, roots = blobs(3, 4, seed=3), rng.normal(size=(3, 4, 6))
    covariances = roots @ roots.transpose(0, 2, 1)
    densities = [
        stats.multivariate_t(mean, own, dof) if dof else stats.multivariate_normal(mean, own)
        for mean, own in zip(means, covariances, strict=True)
    ]
    peaks = np.log(weights) + [own.logpdf(mean) for own, mean in zip(densities, means, strict=True)]
    cholesky = np.linalg.inv(np.linalg.cholesky(covariances)).transpose(0, 2, 1)
    return Mixture.from_parameters(means, cholesky, peaks, dof, **more), densities, weights


@pytest.mark.parametrize("dof", [0.0, 5.0])
def test_a_mixtures_cost_is_minus_twice_the_log_density_of_numbers_and_levels(dof):
    chances, codes = np.array([[0.9, 0.1], [0.5, 0.5], [0.2, 0.8]]), np.arange(200) % 2
    own, densities, weights = mixture(dof, numbers=np.arange(2, 6), level_probabilities=chances)
    logs = np.array([density.logpdf(POINTS) for density in densities]).T
    expected = -2 * (logs + np.log(weights * chances.T[codes]))
    np.testing.assert_allclose(own.costs(np.hstack([np.eye(2)[codes], POINTS])), expected)


def test_a_gaussian_mixture_leaves_out_one_blank_exactly():
    own, densities, weights = mixture()
    marginals = [stats.multivariate_normal(full.mean[1:], full.cov[1:, 1:]) for full in densities]
    logs = np.array([density.logpdf(POINTS[:, 1:]) for density in marginals]).T
    costs = own.costs(np.where(np.arange(4) == 0, np.nan, POINTS))
    np.testing.assert_allclose(costs - np.log(2 * np.pi), -2 * (logs + np.log(weights)))


@pytest.mark.parametrize("points", [POINTS, GAPPY], ids=["whole", "blanks"])
def test_a_low_rank_mixture_measures_as_its_full_covariance_would(points):
    rng, means, variances = np.random.default_rng(4), blobs(2, 4), np.array([[9, 0.1], [4, 2]])
    scales, axes = rng.uniform(0.5, 2, 4), np.linalg.qr(rng.normal(size=(4, 2)))[0]
    cholesky = np.eye(2) / np.sqrt(variances)[:, None]
    own = Mixture.from_parameters(means, cholesky, np.zeros(2), subspace=Subspace(scales, axes))
    for at, mean in enumerate(means):
        covariance = (np.eye(4) + axes * (variances[at] - 1) @ axes.T) / np.outer(scales, scales)
        residuals = np.nan_to_num(points - mean)
        expected = (residuals * np.linalg.solve(covariance, residuals.T).T).sum(axis=1)
        np.testing.assert_allclose(own.costs(points)[:, at], expected, atol=1e-9)
        np.testing.assert_allclose(own.precisions[at] @ covariance, np.eye(4), atol=1e-9)


def test_a_bisection_parts_one_component_by_its_plane_and_moves_no_other_row():
    whole, normal = Centres(blobs(3, 4)), np.array([1.0, -1, 0, 0])
    before = whole.costs(POINTS).argmin(axis=1)
    point = POINTS[before == 0].mean(axis=0)
    after = Bisection(whole, np.array([0]), point, normal).costs(POINTS).argmin(axis=1)
    assert (after == np.where((before == 0) & ((POINTS - point) @ normal > 0), 3, before)).all()


def test_a_rows_lead_is_over_the_best_component_of_another_segment():
    centres, segment_of = blobs(5, 4, seed=1), np.array([0, 0, 1, 2, 2])
    placed, costs = Grouping(Centres(centres), segment_of).place(POINTS), squared(POINTS, centres)
    rivals = np.where(segment_of == placed.segment[:, None], np.inf, costs).min(axis=1)
    assert (placed.segment == segment_of[costs.argmin(axis=1)]).all()
    np.testing.assert_allclose(placed.lead, rivals - costs.min(axis=1), atol=1e-3)
