"""Show encoded rows on a plane: a flat view, or where that shows little, a map of neighbours."""

from typing import Any

import numpy as np

from sortal.compute.neighbors.graph import knn_graph
from sortal.compute.runtime.arrays import Array
from sortal.compute.subspace import descending_eigh, randomised_axes
from sortal.explain.components import high_end
from sortal.explain.formatting import heading
from sortal.metrics.spreads import group_means
from sortal.table.encoding.encoder import Encoder
from sortal.table.values.columns import Values
from sortal.vectors import umap
from sortal.vectors.pca import fix_signs

MAP_ROWS = 2_500
MAP_WIDTH = 300  # of the matrix; the axes on which the segments differ most are kept
# The plane is the one in which the segments' means differ most. This much of the rows' own spread
# is added, to settle what the means leave open.
WITHIN_WEIGHT = 0.05
# A flat view has axes that can be named, so it stays if it shows this share of the spread.
ENOUGH_SHOWN, ENOUGH_WITH_SEGMENTS = 0.25, 0.5
# It also stays if its segments hardly mix, or unless they mix so many times less on a map.
MAX_MIXING, MIXING_GAIN = 0.15, 1.5
MIXING_NEIGHBOURS, MIN_MAPPED_ROWS = 5, 100


def clearest_map(
    encoder: Encoder, matrix: Array, values: Values, segments: Array, seed: int
) -> dict[str, Any]:
    """Return the flat view, or a map of the same rows with the share that the flat view shows."""
    flat, segments = flat_map(encoder, matrix, values, segments), segments[:MAP_ROWS]
    is_segmented = bool(np.ptp(segments))
    enough = ENOUGH_WITH_SEGMENTS if is_segmented else ENOUGH_SHOWN
    if flat["shown"] is None or flat["shown"] >= enough or len(segments) < MIN_MAPPED_ROWS:
        return flat
    mixing = _mixing(np.column_stack([flat["x"], flat["y"]]), segments)
    if is_segmented and mixing <= MAX_MIXING:
        return flat
    rows, copies = np.unique(np.nan_to_num(matrix[:MAP_ROWS]), axis=0, return_inverse=True)
    if len(rows) < MIN_MAPPED_ROWS:
        return flat
    centred = rows - rows.mean(axis=0, dtype=np.float64)
    components = (centred @ randomised_axes(centred, umap.AXES, 2)).astype(np.float32)
    places = umap.lay_out(components, 2, seed)[copies.ravel()]
    if is_segmented and _mixing(places, segments) * MIXING_GAIN > mixing:
        return flat
    x, y = places.T
    return _points(x, y, segments, ["", ""], flat["shown"]) | {"is_flat": False}


def _mixing(places: Array, segments: Array) -> float:
    """Return the share of the dots' nearest that belong to another segment."""
    return float(np.mean(segments[knn_graph(places, MIXING_NEIGHBOURS)[1]] != segments[:, None]))


def flat_map(encoder: Encoder, matrix: Array, values: Values, segments: Array) -> dict[str, Any]:
    """Return the first rows' places, the axes' titles, and the share of the spread on show.

    This is PCA of the between-segment scatter.
    """
    matrix, segments = np.nan_to_num(matrix[:MAP_ROWS]).astype(np.float64), segments[:MAP_ROWS]
    columns = encoder.columns
    if len(encoder.encodings) == 2 and [column.kind for column in columns] == ["number"] * 2:
        x, y = (values[column.name][:MAP_ROWS] for column in columns)
        return _points(x, y, segments, list(map(heading, columns)), None)
    matrix -= matrix.mean(axis=0)
    means = group_means(matrix, segments + 1)[segments + 1]
    kept = np.argsort(-means.var(axis=0), kind="stable")[:MAP_WIDTH]
    between, rows = means[:, kept], matrix[:, kept]
    scatter = between.T @ between + WITHIN_WEIGHT * rows.T @ rows
    axes = np.zeros((matrix.shape[1], 2))
    axes[kept, : len(kept)] = descending_eigh(scatter)[1][:, :2]
    fix_signs(axes)
    x, y = (matrix @ axes).T
    shown = float((x.var() + y.var()) / (matrix.var(axis=0).sum() or 1))
    if len(kept) == 1:  # spread the rows out, so that they do not hide each other
        y = np.arange(len(x)) * 0.618 % 1
    return _points(x, y, segments, [axis_title(encoder, axis) for axis in axes.T], shown)


def axis_title(encoder: Encoder, axis: Array, count: int = 2) -> str:
    """Name the columns that weigh most in a direction."""
    pairs = zip(encoder.encodings, encoder.spans.values(), strict=True)
    parts = [(float(np.linalg.norm(axis[span])), high_end(own, axis[span])) for own, span in pairs]
    parts.sort(reverse=True)
    return ", ".join(name for weight, name in parts[:count] if weight > 0.3 * parts[0][0])


def _points(
    x: Array, y: Array, segments: Array, titles: list[str], shown: float | None
) -> dict[str, Any]:
    known = np.isfinite(x) & np.isfinite(y)
    places = {"x": _rounded(x[known]), "y": _rounded(y[known])}
    view = {"titles": titles, "shown": shown, "is_flat": True}
    return (
        places | {"segment": segments[known].tolist(), "at": np.flatnonzero(known).tolist()} | view
    )


def _rounded(values: Array) -> list[float]:
    return [float(f"{value:.5g}") for value in values]
