"""Estimate the share of rows that lie beyond what ordinary rows would give.

Robust Mahalanobis distances are set against those of simulated rows, and the estimate is the
largest excess in the tail, as in the adaptive cut-off of Gervini and Yohai (2002).
"""

import math

import numpy as np
from scipy.special import ndtri

from sortal.compute.runtime.arrays import Array

TAILS = np.array([0.25, 0.2, 0.15, 0.1, 0.05, 0.025, 0.01])  # of ordinary rows, compared beyond
BODY = np.linspace(0.05, 0.75, 15)  # the quantiles that choose among the references
MARGIN = 1.5  # standard errors, taken off the excess
SIMULATED_ROWS, MAX_SIMULATIONS = 4_000, 12
MAX_COLUMNS, MIN_ROWS_A_COLUMN = 64, 5
SCATTER_DOF, SCATTER_STEPS = 4, 5  # of the t weights that make the covariance robust
HEAVY_DOFS = (9, 5, 3)
SKEW_ROWS = 1_000
MAX_SKEW = 0.5  # in standard errors; about their own centre, symmetric rows have less


def joint_excess(points: Array, rng: np.random.Generator) -> float:
    """Return the excess over a Gaussian copula, so that no column's own shape counts.

    Rows that show no skew may instead have a t copula: long tails in every direction alike.
    """
    points = _narrowed(points, rng)
    if points.shape[1] < 2:
        return 0.0
    whitened = _whitened(_normal_scores(points, rng))
    distances = _distances(whitened)
    dofs = (0,) if _skew(whitened[:SKEW_ROWS]) > MAX_SKEW else (0, *HEAVY_DOFS)
    references = [_simulated(points.shape, dof, True, rng) for dof in dofs]
    misfits = [
        np.abs(_shares_above(distances, reference, 1 - BODY) - (1 - BODY)).sum()
        for reference in references
    ]
    return _excess(distances, references[int(np.argmin(misfits))])


def gaussian_excess(points: Array, rng: np.random.Generator) -> float:
    """Return the excess over a Gaussian, to which a long tail in one column adds too."""
    points = _narrowed(points, rng)
    if not points.shape[1]:
        return 0.0
    return _excess(_distances(_whitened(points)), _simulated(points.shape, 0, False, rng))


def _narrowed(points: Array, rng: np.random.Generator) -> Array:
    varied = rng.permutation(np.flatnonzero(np.ptp(points, axis=0)))
    return points[:, varied[: min(MAX_COLUMNS, len(points) // MIN_ROWS_A_COLUMN)]].astype(float)


def _normal_scores(points: Array, rng: np.random.Generator) -> Array:
    """Ties are broken at random."""
    scores, heights = np.empty(points.shape[::-1]), ndtri(np.linspace(0, 1, len(points) + 2)[1:-1])
    for own, values in zip(scores, points.T, strict=True):
        shuffled = rng.permutation(len(values))
        own[shuffled[values[shuffled].argsort(kind="stable")]] = heights
    return scores.T


def _whitened(points: Array) -> Array:
    weights, width = np.ones(len(points)), points.shape[1]
    for _ in range(SCATTER_STEPS):
        residuals = points - weights @ points / weights.sum()
        scatter = (residuals.T * weights) @ residuals / weights.sum()
        scatter += 1e-6 * scatter.trace() / width * np.eye(width)
        whitened = residuals @ np.linalg.inv(np.linalg.cholesky(scatter)).T
        weights = 1 / (SCATTER_DOF + width * _distances(whitened))
    return whitened


def _distances(whitened: Array) -> Array:
    """Return squared distances, over their median."""
    squares = np.einsum("rc,rc->r", whitened, whitened)
    return squares / (np.median(squares) + 1e-12)


def _skew(whitened: Array) -> float:
    """Mardia's skewness (1970) of the rows' directions, over its standard error under symmetry."""
    directions = whitened / (np.linalg.norm(whitened, axis=1, keepdims=True) + 1e-12)
    cosines = directions @ directions.T
    np.fill_diagonal(cosines, 0)
    cubes = cosines * cosines * cosines
    return float(cubes.sum() / (math.sqrt(2) * np.linalg.norm(cubes) + 1e-12))


def _simulated(
    shape: tuple[int, ...], dof: int, is_ranked: bool, rng: np.random.Generator
) -> Array:
    """Return the distances in tables of this shape that follow a t, or with no `dof` a Gaussian."""
    found = []
    for _ in range(min(math.ceil(SIMULATED_ROWS / shape[0]), MAX_SIMULATIONS)):
        points = rng.normal(size=shape)
        if dof:
            points /= np.sqrt(rng.chisquare(dof, (shape[0], 1)))
        found.append(_distances(_whitened(_normal_scores(points, rng) if is_ranked else points)))
    return np.concatenate(found)


def _shares_above(distances: Array, reference: Array, tails: Array) -> Array:
    return (distances[:, None] > np.quantile(reference, 1 - tails)).mean(axis=0)


def _excess(distances: Array, reference: Array) -> float:
    errors = np.sqrt(TAILS * (1 - TAILS) / len(distances))
    excess = _shares_above(distances, reference, TAILS) - TAILS - MARGIN * errors
    return max(float(excess.max()), 0.0)
