"""Fit the detectors that score rows, and the model of the inliers that explains the scores."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from sortal.anomaly.centre_distance import fit_centres
from sortal.anomaly.excess import gaussian_excess, joint_excess
from sortal.anomaly.isolation_forest import grow_forest
from sortal.anomaly.knn_distance import KNNDistance
from sortal.anomaly.threshold import MAX_WITHOUT_GAP, threshold_for
from sortal.cluster import t_mixture
from sortal.compute.runtime.arrays import Array, distinct_rows
from sortal.compute.runtime.parallel import map_blocks
from sortal.detection.mixtures import Narrowed
from sortal.discover.base.types import Settings
from sortal.features.unclipped import FIT_ROWS, gaussianising_encoder
from sortal.model.outliers import BAR, DensityScorer, Detector, InlierModel, OutlierModel, Scorer
from sortal.table.encoding.encoder import Curve, Encoder
from sortal.table.encoding.scaling import RANGE
from sortal.table.values.columns import Column, Values
from sortal.table.values.sharing import MIN_ROWS

METHODS = ("auto", "forest", "neighbours", "distribution")
REFERENCE_ROWS, NEIGHBOURS = 2_000, 20
# A component must hold this share, or a clump of outliers would get its own and look normal.
COMPONENTS, MIN_COMPONENT_SHARE = 4, 0.12
JITTER = 0.03  # of a standard deviation; repeated values would otherwise have unbounded density
INLIER_COMPONENTS, TRIMMED = 6, 0.04
FALSE_ALARM_COST = 2  # distant rows that it takes to outweigh flagging one that is not
REFITS, FEW_BLANKS = 2, 0.03  # of the cells; so few cannot bend the first fit
# An outlier's Mahalanobis distance past the median, in quadrature; a rare level alone gives less.
MIN_EXCESS_DISTANCE = 3.5
MAX_UNUSUAL = 0.25  # of the rows
MAX_LONG_TAIL = 0.015  # of the rows are unusual on evidence that a long tail would give too


def detectors_for(
    method: str, encoder: Encoder, values: Values, settings: Settings
) -> tuple[Detector, ...]:
    """The default is an ensemble of three.

    The distance to centres finds extremes and clumps, a t mixture finds rows that break a
    correlation, and a single t component is one that no clump of outliers can bend.
    """
    rng, matrix = settings.generator(7), encoder.encode(values)
    scorers: list[Scorer] = []
    if method == "auto":
        scales = _range_scales(encoder, matrix[: 2 * FIT_ROWS])
        scorers.append(fit_centres(matrix[:FIT_ROWS], scales, MIN_ROWS, rng))
    if method == "forest":
        scorers.append(grow_forest(matrix, 100, rng))
    if method == "neighbours":
        rows = matrix[:REFERENCE_ROWS]
        k = min(NEIGHBOURS, len(rows) // 4 + 2)
        scorers.append(KNNDistance(rows[np.sort(distinct_rows(rows)[0])], k))
    if method in ("auto", "distribution"):
        scorers.append(density := _fit_density(matrix[:FIT_ROWS], COMPONENTS, rng))
        if method == "auto" and len(density.mixture.means) > 1:
            scorers.append(_fit_density(matrix[:FIT_ROWS], 1, rng))
    return tuple(map_blocks(partial(_scaled, matrix[: 2 * FIT_ROWS]), scorers))


def _range_scales(encoder: Encoder, matrix: Array) -> Array:
    """Give all numbers one range. Unlike the mixtures' view, a long tail then counts for little."""
    scales = np.ones(encoder.width)
    if encoder.projection is None:
        axes = [
            encoder.spans[encoding.column.name].start
            for encoding in encoder.encodings
            if isinstance(encoding, Curve)
        ]
        low, high = np.quantile(matrix[:, axes], [0.001, 0.999], axis=0)
        scales[axes] = RANGE / np.maximum(high - low, 2)  # no standardised column has less
    return scales


def _scaled(matrix: Array, scorer: Scorer) -> Detector:
    scores = scorer.scores(matrix)
    median, high = np.quantile(scores, [0.5, 0.9])
    return Detector(scorer, float(median), float(max(high - median, scores.std() / 4, 1e-9)))


def distance_limits_of(inliers: InlierModel, values: Values) -> tuple[float, float]:
    """Return the Mahalanobis distance that one row in ten exceeds, and an outlier's least."""
    return _limits(inliers.distances(values))


def _limits(distances: Array) -> tuple[float, float]:
    median, top_decile = np.quantile(distances, [0.5, 0.9]).tolist()
    past_median = math.hypot(median, MIN_EXCESS_DISTANCE)
    return top_decile, max(threshold_for(distances), past_median, top_decile + 1)


def threshold_of(model: OutlierModel, values: Values, scores: Array) -> float:
    if model.distance_limits:
        return BAR
    threshold, inliers = threshold_for(scores), model.inliers
    if (
        model.method == "distribution"
        or not inliers
        or any(column.is_embedded for column in model.columns)
    ):
        return threshold
    distances = inliers.distances(values)
    order = np.argsort(-scores, kind="stable")
    is_far = distances[order] > _limits(distances)[1]
    if model.method == "neighbours":
        # Distances jump in any thin tail and at any rare level, so a gap in them proves little.
        max_flagged = max(is_far.sum(), int(MAX_WITHOUT_GAP * len(scores)))
        return max(threshold, float(scores[order[max_flagged]]))
    # A forest's scores level off, and its tail hides outliers. So the list goes on down for as
    # long as that takes in far more distant rows than others.
    gains = np.r_[0, np.cumsum(np.where(is_far, 1, -FALSE_ALARM_COST))]
    return min(threshold, float(scores[order[gains.argmax()]])) if gains.max() else threshold


def unusual_share(model: OutlierModel, values: Values, scores: Array, settings: Settings) -> float:
    """Estimate the share of the rows, outliers included, beyond what ordinary rows would give."""
    rng, inliers = settings.generator(9), model.inliers
    if not inliers:
        return min(gaussian_excess(scores[:FIT_ROWS, None], rng), MAX_LONG_TAIL)
    values = {column.name: values[column.name][:FIT_ROWS] for column in inliers.encoder.columns}
    values = inliers.filled(values, rng)
    joint = joint_excess(np.column_stack(list(values.values())), rng)
    if joint >= MAX_LONG_TAIL:
        return min(joint, MAX_UNUSUAL)
    numbers = inliers.encoder.encode(values)[:, inliers.mixture.numbers]
    return max(joint, min(gaussian_excess(numbers, rng), MAX_LONG_TAIL))


def _fit_density(matrix: Array, max_components: int, rng: np.random.Generator) -> DensityScorer:
    jittered = matrix + JITTER * rng.normal(size=matrix.shape)
    narrowed = Narrowed.of(t_mixture.MixedData.numeric(jittered))
    count, width = narrowed.rows.numbers.shape
    start = min(max_components, count // (10 * width) + 1)
    fit = t_mixture.select_components(narrowed.rows, start, rng, MIN_COMPONENT_SHARE * count)
    return DensityScorer(narrowed.mixture(fit.components))


def fit_inlier_model(
    columns: list[Column], values: Values, settings: Settings
) -> InlierModel | None:
    """With few complete rows, a first fit only serves to fill the blanks for the next."""
    values = {column.name: values[column.name][:FIT_ROWS] for column in columns}
    inliers = _fitted(columns, values, settings)
    blanks = [np.isnan(values[column.name]) for column in columns if column.is_measure]
    has_many_blanks = (
        blanks and np.mean(np.any(blanks, axis=0)) > 0.5 and np.mean(blanks) > FEW_BLANKS
    )
    for _ in range(REFITS if has_many_blanks else 0):
        inliers = inliers and _fitted(columns, inliers.filled(values), settings)
    return inliers


def _fitted(columns: list[Column], values: Values, settings: Settings) -> InlierModel | None:
    if not (found := gaussianising_encoder(columns, values)):
        return None
    encoder, prepared = found
    rows = (narrowed := Narrowed.of(prepared.rows)).rows
    start = min(INLIER_COMPONENTS, len(rows) // (10 * rows.numbers.shape[1] + 10) + 1)
    fit = t_mixture.select_components(rows, start, settings.generator(8), 0.04 * len(rows))
    # A clump of outliers stretches a component over itself, so EM runs again without it.
    kept = np.flatnonzero(fit.log_densities >= np.quantile(fit.log_densities, TRIMMED))
    components = replace(
        t_mixture.run_em(rows[kept], fit.components, 8).components,
        level_probabilities=fit.components.level_probabilities,
    )
    numbers = prepared.rows.numbers[kept]
    covariance = numbers.T @ numbers / len(kept) + 0.02 * np.eye(numbers.shape[1])
    places = [encoder.spans[column.name].start for column in encoder.columns if column.is_measure]
    mixture = narrowed.mixture(components, np.array(places, np.intp))
    return InlierModel(encoder, mixture, np.linalg.inv(covariance))
