"""Figures for predictions that were made without seeing their rows."""

import numpy as np

from sortal.compute.arrays import Array
from sortal.supervised.plain import softmax

COVERAGE = 0.9
WIDEST_GAP = 60  # between scores; a class that a fit never met is further off, and would sway all
ROWS_A_BAND, MOST_BANDS = 300, 5


def folds_of(targets: Array, classes: int, count: int) -> Array:
    """Deal the rows, which are in a random order, into folds with like shares of the classes."""
    folds = np.empty(len(targets), np.intp)
    folds[np.argsort(targets, kind="stable") if classes else np.arange(len(targets))] = (
        np.arange(len(targets)) % count
    )
    return folds


def losses(scores: Array, targets: Array, classes: int) -> Array:
    """Return each row's Brier score, once calibrated, or its squared error."""
    if not classes:
        return np.square(scores[:, 0] - targets)
    shares = calibrated(scores, targets)
    shares[np.arange(len(targets)), targets] -= 1
    return np.square(shares).sum(axis=1)


def sharpened(scores: Array, sharpness: float) -> Array:
    return np.maximum(scores - scores.max(axis=1, keepdims=True), -WIDEST_GAP) * sharpness


def calibrated(scores: Array, targets: Array) -> Array:
    return softmax(sharpened(scores, sharpness_for(scores, targets)))


def sharpness_for(scores: Array, targets: Array) -> float:
    """Return the factor on the scores that makes their chances truest (Guo and others, 2017).

    The targets are softened by a row's worth of doubt, so a few rows all right give no certainty.
    A row's loss is capped, or a class's only label, which is always missed, would flatten all.
    """
    scores, targets = sharpened(scores[:5000], 1), targets[:5000]
    doubt, rows = 1 / (len(targets) + 2), np.arange(len(targets))
    pairs = np.column_stack([scores[rows, targets], np.sort(scores, axis=1)[:, -2]])
    factors, fits = np.geomspace(0.02, 12, 40), []
    for factor in factors:
        chances = np.exp(factor * pairs) / np.exp(factor * scores).sum(axis=1, keepdims=True)
        fits.append(np.log(chances + doubt / 4).sum(axis=0) @ (1 - doubt, doubt))
    return float(factors[np.argmax(fits)])


def bands_for(estimates: Array, targets: Array) -> tuple[Array, Array, Array]:
    """Return estimates, and the errors below and above them that hold nine rows in ten."""
    parts = np.array_split(
        np.argsort(estimates, kind="stable"),
        int(np.clip(len(targets) // ROWS_A_BAND, 1, MOST_BANDS)),
    )
    errors, tail = targets - estimates, (1 - COVERAGE) / 2
    ends = np.array(
        [np.quantile(errors[part], [tail, 1 - tail], method="weibull") for part in parts]
    )
    return (
        np.array([np.median(estimates[part]) for part in parts]),
        np.minimum(ends[:, 0], 0),
        np.maximum(ends[:, 1], 0),
    )


def area_under_curve(chances: Array, hits: Array) -> float | None:
    if hits.all() or not hits.any():
        return None
    misses = np.sort(chances[~hits])
    return float(
        sum(np.searchsorted(misses, chances[hits], side).mean() for side in ("left", "right"))
        / (2 * len(misses))
    )
