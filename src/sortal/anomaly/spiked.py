"""A low-rank covariance for wide rows: a few axes, and even noise in all other directions.

This is the spiked covariance model (Johnstone, 2001). Each column is first put in units of what the
others leave unexplained in it, so that a few columns that move in lockstep get an axis too. The
axes are those with more, or less, variance than noise could give (Marchenko and Pastur, 1967).
"""

from dataclasses import dataclass

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.compute.subspace import descending_eigh

RIDGE = 0.002  # of a column's variance, which counts as its own however well it is explained
MIN_SPARE_ROWS = 30  # beyond the columns; with fewer, any column is explained by chance
MARGIN = 1.15  # beyond the variances that noise gives, since the units are only estimates
MIN_ROWS_AN_AXIS = 4


@dataclass(frozen=True)
class Subspace:
    """Once the columns are multiplied by `scales`, any direction off the `axes` has variance 1."""

    scales: Array
    axes: Array  # (columns, rank), orthonormal

    def __post_init__(self) -> None:
        if self.axes.ndim != 2 or self.axes.shape[:1] != self.scales.shape:
            raise ValueError("the axes do not fit the scales")

    def coordinates(self, residuals: Array) -> Array:
        return residuals @ (self.scales[:, None] * self.axes)

    def offsets(self, coordinates: Array) -> Array:
        """Return the residuals that lie on the axes, at these coordinates."""
        return coordinates @ self.axes.T / self.scales

    def precisions(self, on_axes: Array) -> Array:
        """From precision matrices of the coordinates, return those of the columns."""
        changes = self.axes @ (on_axes - np.eye(self.axes.shape[1])) @ self.axes.T
        return (changes + np.eye(len(self.scales))) * np.outer(self.scales, self.scales)

    def squared_distances(self, points: Array, means: Array, cholesky: Array) -> Array:
        """Return the squared Mahalanobis distances from each mean. A blank has no residual.

        `cholesky` has, for each mean, the factor of the coordinates' precision.
        """
        centre, blank = means.mean(axis=0), np.isnan(points)
        scaled, means = points.astype(float), (means - centre) * self.scales
        scaled -= centre
        scaled *= self.scales
        scaled[blank] = 0
        gappy = np.flatnonzero(blank.any(axis=1))
        blanks, along = blank[gappy].astype(float), scaled @ self.axes
        squared = np.square(means).sum(axis=1, keepdims=True) - 2 * means @ scaled.T
        squared += np.einsum("rc,rc->r", scaled, scaled)
        for own, mean, factor in zip(squared, means, cholesky, strict=True):
            residuals = along - mean @ self.axes
            residuals[gappy] += blanks @ (mean[:, None] * self.axes)
            own[gappy] -= blanks @ np.square(mean)
            whitened = residuals @ factor
            own += np.einsum("ra,ra->r", whitened - residuals, whitened + residuals)
        return np.maximum(squared, 0)


def fit_subspace(centred: Array) -> Subspace:
    """The rows have a mean of 0."""
    count, width = centred.shape
    covariance = centred.T @ centred / count
    ridge = (RIDGE if count - width >= MIN_SPARE_ROWS else 1) * (covariance.diagonal() + 1e-9)
    scales = np.sqrt(np.linalg.inv(covariance + np.diag(ridge)).diagonal())
    variances, axes = descending_eigh(covariance * np.outer(scales, scales))
    noise = _noise(variances, count)
    unit = max(variances[noise].mean(), 1e-9) ** 0.5
    return Subspace(scales / unit, np.delete(axes, noise, axis=1))


def _noise(variances: Array, count: int) -> slice:
    """Take variances off both ends, and at least the first, until the rest could be noise."""
    first, stop, width = 1, len(variances), len(variances)
    while width - (stop - first) < count // MIN_ROWS_AN_AXIS and stop - first > 1:
        mean, spread = variances[first:stop].mean(), (width / count) ** 0.5
        if variances[first] > MARGIN * mean * (1 + spread) ** 2:
            first += 1
        elif variances[stop - 1] * MARGIN < mean * (1 - spread) ** 2 and spread < 1:
            stop -= 1
        else:
            break
    return slice(first, stop)
