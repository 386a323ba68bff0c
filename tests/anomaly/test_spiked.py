import numpy as np
import pytest

from sortal.anomaly.spiked import fit_subspace


def factors(rows, columns, rank):
    """Return rows and their true covariance. The noise is uneven among the columns."""
    rng = np.random.default_rng(0)
    loadings, noise = rng.normal(size=(rank, columns)), rng.uniform(0.5, 2, columns)
    points = rng.normal(size=(rows, rank)) @ loadings + noise * rng.normal(size=(rows, columns))
    return points - points.mean(axis=0), loadings.T @ loadings + np.diag(noise**2)


def precision_of(points):
    subspace = fit_subspace(points)
    on_axes = np.atleast_2d(np.cov(subspace.coordinates(points).T))
    return subspace.precisions(np.linalg.inv(on_axes))


@pytest.mark.parametrize("rows", [50, 150, 1_000])
def test_the_factors_are_found_and_new_rows_lie_about_as_far_as_they_should(rows):
    points, truth = factors(rows, 80, 3)
    assert 3 <= fit_subspace(points).axes.shape[1] <= 6
    # The trace is the mean squared distance of new rows, which for the true precision is 80.
    assert np.trace(precision_of(points) @ truth) == pytest.approx(80, rel=0.05 + 15 / rows)


def test_a_total_that_is_not_the_sum_of_its_parts_is_far():
    points, _ = factors(1_000, 80, 3)
    points[:, 0] = points[:, 1:4].sum(axis=1) + np.random.default_rng(1).normal(0, 0.01, 1_000)
    precision, wrong = precision_of(points), points[0] + np.eye(80)[0]
    assert wrong @ precision @ wrong > 10 * points[0] @ precision @ points[0]
