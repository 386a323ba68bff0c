"""How each segment answered the questions on a scale, as plain data for diverging bars."""

import numpy as np

from sortal.explain.formatting import heading
from sortal.explain.segments.contrasts import Contrast
from sortal.summaries.profiles import AnswerShares

MAX_QUESTIONS, MAX_SEGMENTS = 40, 8


def answer_shares(contrasts: list[Contrast]) -> list[AnswerShares]:
    """Return the first few questions, with those that share a scale together."""
    found: dict[tuple[str, ...], list[AnswerShares]] = {}
    rated = [own for own in contrasts if (scale := own.histogram.column.scale) and scale.is_rating]
    for histogram in (contrast.histogram for contrast in rated[:MAX_QUESTIONS]):
        column, scale = histogram.column, histogram.column.scale
        assert scale
        counts = np.vstack([histogram.counts[:-1][:MAX_SEGMENTS], histogram.overall.counts])
        counts = counts[:, scale.rising]
        *shares, overall = (counts / counts.sum(axis=1, keepdims=True).clip(1e-9)).round(6).tolist()
        points = [scale.points[at].label or scale.points[at].name for at in scale.rising]
        found.setdefault(tuple(points), []).append(
            {
                "column": column.name,
                "label": heading(column),
                "points": points,
                "boxed": len(scale.top_box),
                "shares": shares,
                "overall": overall,
            }
        )
    return [question for questions in found.values() for question in questions]
