"""Fit the detectors that score rows, and the picture of typical rows that explains the scores."""

import math
from dataclasses import replace

import numpy as np

from sortal.anomaly.forest import Forest, grow_forest
from sortal.anomaly.nearness import Nearness
from sortal.anomaly.threshold import MOST_WITHOUT_GAP, threshold_for
from sortal.cluster import latent
from sortal.compute.arrays import Array, distinct_rows
from sortal.discover.finding import Settings
from sortal.discover.prepared import Prepared, prepare
from sortal.model.assigners import Mixture
from sortal.model.outliers import BAR, Density, Detector, OutlierModel, Typical
from sortal.table.columns import Column, Values
from sortal.table.encoder import Curve, Encoder, Encoding, Lookup
from sortal.table.scaling import WIDEST, encoder_of, sorted_known, usual_range
from sortal.vectors.pca import principal_axes

METHODS = ("auto", "forest", "neighbours", "distribution")
FIT_ROWS, REFERENCE_ROWS, NEIGHBOURS = 4_000, 2_000, 20
BEYOND = 4.0 ** np.arange(-1, 9)  # knots past each end of a curve, in lengths of the curve
MOST_WIDTH = 100
# A component must hold this share, or a clump of outliers would get its own and look normal.
COMPONENTS, LEAST_COMPONENT = 4, 0.12
BLUR = 0.03  # of a deviation; repeated values would otherwise have a density without bound
TYPICAL_COMPONENTS, TRIMMED = 6, 0.04
LEAST_STRAIN = 3.5  # deviations past the middling row, in quadrature: a rare level alone is less


def open_encoder(
    columns: list[Column], values: Values, texts: list[Encoding], straight: Encoder | None = None
) -> Encoder:
    """Standardise without pulling extremes in, since here they are what is looked for.

    Numbers follow the curves of `straight`, if it is given.
    """
    curves = {
        each.column.name: replace(each, blank=0.0)
        for each in (straight.encodings if straight else ())
        if isinstance(each, Curve)
    }
    plain = [
        curves.get(each.name)
        or (_levels if each.is_category else plain_line)(each, values[each.name])
        for each in columns
        if each.kind != "text"
    ]
    encoder = encoder_of([*plain, *texts])
    if encoder.width <= MOST_WIDTH or not texts:
        return encoder
    axes = principal_axes(encoder.encode(values, slice(FIT_ROWS)))
    return replace(encoder, projection=axes.directions[:, :MOST_WIDTH])


def plain_line(column: Column, values: Array) -> Curve:
    known = sorted_known(values)
    trim = len(known) // 1000  # so that a slipped decimal point cannot flatten all other rows
    inner = known[trim : len(known) - trim]
    inner = inner if inner[0] < inner[-1] else known
    knots = np.array([inner[0], inner[-1] if inner[0] < inner[-1] else inner[0] + 1])
    scale = max(inner.std(), np.ptp(knots) / WIDEST * (len(np.unique(inner)) == 2)) or 1
    heights = (knots - inner.mean()) / scale
    blank = float(np.interp(np.median(known), knots, heights))
    return opened(Curve(column, knots, heights, blank, usual_range(known), "standardised"))


def opened(curve: Curve) -> Curve:
    """Carry a curve on past its ends: at first as it was going, then ever more slowly."""
    knots, heights = curve.knots, curve.heights
    if len(knots) < 2:
        return curve
    inward = (
        [0, min(len(knots) // 5 + 1, len(knots) - 1)],
        [-1, max(-2 - len(knots) // 5, -len(knots))],
    )
    sides = []
    for (end, inner), sign in zip(inward, (-1, 1), strict=True):
        reach, rise = abs(knots[end] - knots[inner]), abs(heights[end] - heights[inner])
        sides.append(
            (knots[end] + sign * reach * BEYOND, heights[end] + sign * rise * np.log1p(BEYOND))
        )
    (low, below), (high, above) = sides
    knots, firsts = np.unique(np.r_[low, knots, high], return_index=True)
    return replace(curve, knots=knots, heights=np.r_[below, heights, above][firsts])


def _levels(column: Column, codes: Array) -> Lookup:
    """A level is the further from the rest the rarer it is; one never seen is furthest."""
    shares = (np.bincount(codes, minlength=column.blank + 1) + 0.5) / len(codes)
    seen = np.flatnonzero(shares > 1 / len(codes))
    axes = np.eye(len(shares))[:, seen] * np.sqrt(2)
    axes = axes[:, :1] * np.sqrt(2) if len(seen) == 2 else axes
    rarity = np.maximum(-np.log(shares / shares.max()) - 2, 0)
    vectors = np.column_stack([axes, rarity])
    return Lookup(column, vectors - shares @ vectors, "one axis for each value, and one for rarity")


def detectors_for(method: str, matrix: Array, settings: Settings) -> tuple[Detector, ...]:
    """The default is the forest, which finds extremes and clumps, with a mixture, which finds
    rows that break a tie between columns, and one bell, which no clump of outliers can bend."""
    rng = settings.generator(7)
    scorers: list[Forest | Nearness | Density] = []
    if method in ("auto", "forest"):
        scorers.append(grow_forest(matrix, 100 if method == "forest" else 200, rng))
    if method == "neighbours":
        rows = matrix[:REFERENCE_ROWS]
        scorers.append(
            Nearness(rows[np.sort(distinct_rows(rows)[0])], min(NEIGHBOURS, len(rows) // 4 + 2))
        )
    if method in ("auto", "distribution"):
        scorers.append(_density(matrix[:FIT_ROWS], COMPONENTS, rng))
    if method == "auto":
        scorers.append(_density(matrix[:FIT_ROWS], 1, rng))
    detectors = []
    for scorer in scorers:
        scores = scorer.scores(matrix[: 2 * FIT_ROWS])
        middle, high = np.quantile(scores, [0.5, 0.9])
        detectors.append(
            Detector(scorer, float(middle), float(max(high - middle, scores.std() / 4, 1e-9)))
        )
    return tuple(detectors)


def strains_of(typical: Typical, values: Values) -> tuple[float, float]:
    """Return the strain that one row in ten exceeds, and an outlier's least."""
    strains = typical.strain(typical.encoder.encode(values))
    middle, usual = np.quantile(strains, [0.5, 0.9]).tolist()
    return usual, max(threshold_for(strains), math.hypot(middle, LEAST_STRAIN), usual + 1)


def threshold_of(model: OutlierModel, values: Values, scores: Array) -> float:
    if model.strains:
        return BAR
    threshold, typical = threshold_for(scores), model.typical
    if model.method != "neighbours" or not typical:
        return threshold
    # Distances jump in any thin tail and at any rare level, so a gap in them proves little.
    strains = typical.strain(typical.encoder.encode(values))
    most = max((strains > strains_of(typical, values)[1]).sum(), MOST_WITHOUT_GAP * len(scores))
    return max(threshold, float(np.sort(scores)[-int(most) - 1]))


def _density(matrix: Array, components: int, rng: np.random.Generator) -> Density:
    count, width = matrix.shape
    rows = latent.Rows(
        matrix + BLUR * rng.normal(size=matrix.shape),
        np.empty((0, count), np.float32),
        np.empty(0),
        0,
    )
    parts = latent.search(
        rows, min(components, count // (10 * width) + 1), rng, LEAST_COMPONENT * count
    ).components
    no_levels = np.zeros((len(parts), width))
    return Density(
        Mixture(
            np.arange(width),
            parts.means,
            parts.factors,
            parts.tails,
            no_levels,
            -2 * parts.constants(count),
        )
    )


def straight_encoder(
    columns: list[Column], values: Values, settings: Settings
) -> tuple[Encoder, Prepared] | None:
    """Return the columns as bells and levels, open at the ends, and the rows that were prepared."""
    columns = [each for each in columns if each.kind != "text"]
    some = {each.name: values[each.name][:FIT_ROWS] for each in columns}
    if not columns or not (prepared := prepare(columns, some, None, settings, open_ended=True)):
        return None

    measures = [each.name for each in prepared.encoder.columns if each.is_measure]
    is_ranked = dict(zip(measures, map(np.any, prepared.piled.T), strict=True))
    encodings = (
        _widened(each, values[each.column.name], bool(is_ranked[each.column.name]))
        if isinstance(each, Curve)
        else each
        for each in prepared.encoder.encodings
    )
    return Encoder(tuple(encodings)), prepared


def _widened(curve: Curve, values: Array, is_ranked: bool) -> Curve:
    """`usual` keeps a range that a reason states inside the values that were seen."""
    known = sorted_known(values)
    trim = min(len(known) // 500 + 1, len(known) // 2)
    inner = (known[trim] <= curve.knots) & (curve.knots <= known[-1 - trim])
    if is_ranked and inner.sum() > 1:  # by rank, the wildest value is only one more than the next
        curve = replace(curve, knots=curve.knots[inner], heights=curve.heights[inner])
    return replace(opened(curve), usual=(float(known[0]), float(known[-1])))


def typical_of(columns: list[Column], values: Values, settings: Settings) -> Typical | None:
    if not (found := straight_encoder(columns, values, settings)):
        return None
    encoder, prepared = found
    rows = prepared.rows
    start = min(TYPICAL_COMPONENTS, len(rows) // (10 * rows.numbers.shape[1] + 10) + 1)
    fit = latent.search(rows, start, settings.generator(8), 0.04 * len(rows))
    # A clump of outliers stretches a bell over itself, so the bells are fitted again without it.
    rows = rows[np.flatnonzero(fit.densities >= np.quantile(fit.densities, TRIMMED))]
    parts = replace(latent.improve(rows, fit.components, 8).components, odds=fit.components.odds)
    covariance = rows.numbers.T @ rows.numbers / len(rows) + 0.02 * np.eye(rows.numbers.shape[1])
    return Typical(encoder, prepared.assigner(parts), np.linalg.inv(covariance))
