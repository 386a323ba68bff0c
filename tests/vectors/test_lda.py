import numpy as np
from scipy.linalg import subspace_angles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from sortal.vectors import lda


def test_with_little_shrinkage_the_axes_span_scikit_learns(monkeypatch):
    monkeypatch.setattr(lda, "SHRINKAGE", 0)
    rng, labels = np.random.default_rng(0), np.arange(6_000) % 3
    points = rng.normal(size=(6_000, 5)) @ (np.eye(5) + 0.4) + rng.normal(size=(3, 5))[labels]
    theirs = LinearDiscriminantAnalysis().fit(points, labels)
    axes = lda.lda_axes(points, theirs.means_, labels)
    assert subspace_angles(axes, theirs.scalings_).max() < 0.01
    within = np.cov(((points - theirs.means_[labels]) @ axes).T)
    np.testing.assert_allclose(within, np.eye(2), atol=0.01)
