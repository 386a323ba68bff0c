"""How the columns that differ most are spread in each segment, as plain data for a report."""

import numpy as np

from sortal.explain.formatting import as_date, heading
from sortal.explain.labels import SHARE, unit_of
from sortal.explain.segments.contrasts import Contrast
from sortal.explain.segments.descriptions import QUANTILES
from sortal.features.clock import DAY
from sortal.summaries.segments import Distribution, LevelBar

MAX_COLUMNS, CANDIDATES = 6, 18
MAX_SEGMENTS = 24
DRAWN_LEVELS = 6


def distributions(contrasts: list[Contrast]) -> list[Distribution]:
    """Numbers come first, since the profile table already gives all there is of a category."""
    unscaled = [own for own in contrasts if not own.histogram.column.scale]
    leading = sorted(unscaled[:CANDIDATES], key=lambda own: own.histogram.column.is_category)
    return [
        (_levels if contrast.histogram.column.is_category else _boxes)(contrast)
        for contrast in leading[:MAX_COLUMNS]
        if contrast.levels
    ]


def _boxes(contrast: Contrast) -> Distribution:
    histogram, column = contrast.histogram, contrast.histogram.column

    def drawn(value: float) -> str | float | None:
        if not np.isfinite(value):
            return None
        return str(as_date(value)) if column.unit == "date" else float(f"{value:.6g}")

    k = min(contrast.effects.shape[1], MAX_SEGMENTS)
    quantiles = np.array([histogram.quantiles(at, *QUANTILES.values()) for at in range(k)])
    if column.unit == "time":  # a box that spans midnight goes on past 24
        quantiles += DAY * (quantiles < quantiles[:, :1])
    boxes = [list(map(drawn, box)) for box in quantiles]
    unit = SHARE if unit_of(column) == SHARE else column.unit
    return {"label": heading(column), "unit": unit, "k": k, "boxes": boxes}


def _levels(contrast: Contrast) -> Distribution:
    shares = np.nan_to_num(contrast.means[:, :-1][:, :MAX_SEGMENTS])
    drawn = np.argsort(-contrast.means[:, -1], kind="stable")[:DRAWN_LEVELS]
    bars: list[LevelBar] = [
        {"label": str(contrast.levels[line]), "shares": shares[line].round(4).tolist()}
        for line in drawn
    ]
    if len(shares) > len(drawn):
        rest = shares.sum(axis=0) - shares[drawn].sum(axis=0)
        bars.append({"label": "all others", "shares": rest.round(4).tolist()})
    label = heading(contrast.histogram.column)
    return {"label": label, "unit": SHARE, "k": shares.shape[1], "bars": bars}
