import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist

from sortal.model.assigners import Mixture
from sortal.model.cell_checks import CellChecks, Constant, Fence
from sortal.model.customer_baseline import CustomerBaseline, variance_within
from sortal.model.outliers import UNSEEN, InlierModel
from sortal.table.encoding.encoder import Curve, Encoder, Lookup
from sortal.table.values.columns import Column, Level

COVARIANCE = np.array([[1, 0.8, 0.5], [0.8, 1, 0.3], [0.5, 0.3, 1]])
PLAN = Column("plan", "category", levels=(Level("a", ("a",)), Level("b", ("b",))))


def as_it_is(name):
    ends = np.array([-50.0, 50])
    return Curve(Column(name, "number"), ends, ends, None, (-50, 50), "")


@pytest.fixture(scope="module")
def inliers():
    """One Gaussian over x, y and z, after a plan that is "a" nine times in ten."""
    encoder = Encoder((Lookup(PLAN, np.eye(4)[:, :2], ""), *map(as_it_is, "xyz")))
    cholesky = np.linalg.inv(np.linalg.cholesky(COVARIANCE)).T[None]
    parts = np.zeros((1, 3)), cholesky, np.zeros(1), 5.0, np.arange(2, 5), np.array([[0.9, 0.1]])
    return InlierModel(encoder, Mixture.from_parameters(*parts), np.linalg.inv(COVARIANCE))


def values_of(points, plans=0):
    return dict(zip("xyz", points.T, strict=True)) | {"plan": np.broadcast_to(plans, len(points))}


def test_blanks_take_their_conditional_means(inliers):
    rng = np.random.default_rng(0)
    points = np.where(rng.random((60, 3)) < 0.4, np.nan, rng.normal(size=(60, 3)))
    matrix, values = inliers.encoded(values_of(points))
    for row, blank in zip(points, np.isnan(points), strict=True):
        weights = np.linalg.solve(COVARIANCE[~blank][:, ~blank], row[~blank])
        row[blank] = COVARIANCE[blank][:, ~blank] @ weights
    np.testing.assert_allclose(matrix[:, 2:], points, atol=1e-5)
    np.testing.assert_allclose([values[name] for name in "xyz"], points.T, atol=1e-5)


def test_drawn_blanks_have_the_conditional_covariance(inliers):
    points = np.tile([1, np.nan, np.nan], (5_000, 1))
    drawn = inliers.filled(values_of(points), np.random.default_rng(0))
    expected = COVARIANCE[1:, 1:] - np.outer(COVARIANCE[0, 1:], COVARIANCE[0, 1:])
    np.testing.assert_allclose(np.cov(drawn["y"], drawn["z"]), expected, atol=0.05)


def test_a_distance_adds_the_cost_of_a_level_and_most_for_an_unseen_one(inliers):
    points, plans = np.random.default_rng(0).normal(size=(30, 3)), np.arange(30) % 3
    plain = cdist(points, np.zeros((1, 3)), "mahalanobis", VI=np.linalg.inv(COVARIANCE))[:, 0]
    costs = -2 * np.log([0.9, 0.1, 0.1]) + [0, 0, UNSEEN]
    found = inliers.distances(values_of(points, plans))
    np.testing.assert_allclose(found**2, plain**2 + costs[plans], rtol=1e-5)


def test_a_failed_check_lifts_a_row_over_the_bar_and_a_blank_fails_none():
    fee = Constant(Column("fee", "number"), 5.0, is_only_noted=False)
    checks = CellChecks((Fence("x", 0, 10, 10),), (fee,), bar=3.0)
    values = {"x": np.array([5, np.nan, 11, 500, 5])}
    scores = checks.raised(np.ones(5), values, pl.DataFrame({"fee": [5, None, 5, 5, 6]}))
    assert scores[:2].tolist() == [1, 1]
    assert scores[3] > scores[2] > 3 < scores[4]


def test_a_customers_middle_is_the_posterior_mean_from_their_other_rows():
    rng, who = np.random.default_rng(0), np.arange(300).repeat(5)
    x = 0.8 * rng.normal(size=300)[who] + 0.6 * rng.normal(size=len(who))
    block, encoder = pl.DataFrame({"who": who, "x": x}), Encoder((as_it_is("x"),))
    baseline = CustomerBaseline("who", np.zeros(1), np.array([0.36]))
    history = baseline.totals(encoder, block)
    assert variance_within(history)[0] == pytest.approx(0.36, abs=0.04)
    others = np.bincount(who, x)[who] - x
    posterior = (others / 0.36) / (4 / 0.36 + 1 / 0.64)
    found = baseline.expected(encoder, block, history, is_in_it=True)
    np.testing.assert_allclose(found.middles[:, 0], posterior, atol=1e-5)
    assert (found.history == 4).all()
