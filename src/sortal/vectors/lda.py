"""Linear discriminant analysis (LDA; Fisher, 1936): the axes that best tell groups apart."""

import numpy as np

from sortal.compute.runtime.arrays import Array

SHRINKAGE = 0.1  # of the mean variance, added on every axis


def lda_axes(points: Array, means: Array, labels: Array) -> Array:
    """Return axes on which the groups' means differ most, and each group has a variance near 1."""
    residuals = (points - means[labels]).astype(np.float64)
    within = residuals.T @ residuals / len(points)
    # With few rows for the columns, the covariance inside the groups is itself mostly noise.
    shrinkage = SHRINKAGE + points.shape[1] / len(points)
    within += shrinkage * (np.trace(within) / len(within) + 1e-9) * np.eye(len(within))
    whitening = np.linalg.inv(np.linalg.cholesky(within)).T
    axes = np.linalg.svd((means - means.mean(axis=0)) @ whitening, full_matrices=False)[2]
    return whitening @ axes[: max(len(means) - 1, 1)].T
