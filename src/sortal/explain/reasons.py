"""Say, in the user's units, what is odd about a row."""

import numpy as np

from sortal.compute.arrays import Array
from sortal.explain.figures import in_units, level_label, percent, span
from sortal.model.habitual import Expected
from sortal.model.outliers import UNSEEN, Typical
from sortal.table.columns import Values
from sortal.table.encoder import Curve, Encoder, Encoding

MOST_PARTS = 2
USUAL = 1.645  # deviations either side, which hold nine rows in ten
CONSISTENT = 0.6


def reasons(typical: Typical | None, values: Values) -> list[str]:
    """`values` holds just the rows to explain."""
    count = len(next(iter(values.values())))
    if not typical or not count:
        return ["worded unlike the other rows"] * count
    encoder, mixture = typical.encoder, typical.mixture
    matrix, rows = np.array(encoder.encode(values)), np.arange(count)
    costs = mixture.costs(matrix)
    # The component that a row would be in, but for its oddest column, has the rows like it.
    reliefs = np.array(
        [
            _costs_without(typical, matrix, encoding, span_)
            for encoding, span_ in zip(encoder.encodings, encoder.spans.values(), strict=True)
        ]
    )
    like = reliefs[reliefs.min(axis=2).argmin(axis=0), rows].argmin(axis=1)
    surprises = costs[rows, like] - reliefs[:, rows, like]
    middles, spreads = np.zeros((2, count, encoder.width))
    gaps, precisions = (
        np.nan_to_num(matrix[:, mixture.numbers] - mixture.means[like]),
        mixture.precisions,
    )
    for own in np.unique(like):
        some, diagonal = np.flatnonzero(like == own), precisions[own].diagonal()
        pulls = np.einsum("ra,ab->rb", gaps[some], precisions[own]) / diagonal
        middles[some] = np.exp(-mixture.level_costs[own] / 2)
        middles[np.ix_(some, mixture.numbers)] = mixture.means[own] + gaps[some] - pulls
        spreads[np.ix_(some, mixture.numbers)] = diagonal**-0.5 * np.sqrt(
            mixture.tails / (mixture.tails - 1)
        )
    for place, (encoding, own) in enumerate(
        zip(encoder.encodings, encoder.spans.values(), strict=True)
    ):
        if encoding.column.is_category:
            surprises[place, ~matrix[:, own].any(axis=1)] = UNSEEN
    # Of two columns that contradict each other, the one that is more extreme in itself comes first.
    extremes = np.array(
        [np.nan_to_num(np.abs(matrix[:, each]).max(axis=1)) for each in encoder.spans.values()]
    )
    texts = _in_words(
        encoder,
        values,
        Expected(middles, spreads, (surprises + extremes / 2).T, rows),
        ["rows like this one have"] * count,
    )
    for row in np.flatnonzero(typical.oddness(matrix) < CONSISTENT):
        texts[row] = _consistent(encoder, values, matrix, int(row))
    return texts


def _costs_without(typical: Typical, matrix: Array, encoding: Encoding, own: slice) -> Array:
    kept = matrix[:, own].copy()
    matrix[:, own] = np.nan if isinstance(encoding, Curve) else 0
    costs = typical.mixture.costs(matrix)
    if isinstance(encoding, Curve):  # count only the distance, not the height of the peak
        costs = costs - typical.mixture.blank_costs[
            :, list(typical.mixture.numbers).index(own.start)
        ] * ~np.isnan(kept)
    matrix[:, own] = kept
    return costs


def personal_reasons(encoder: Encoder, values: Values, expected: Expected) -> list[str]:
    whose = [
        "this customer's rows have" if rows >= 2 else "with little history to go on, rows have"
        for rows in expected.history
    ]
    return _in_words(encoder, values, expected, whose)


def _in_words(encoder: Encoder, values: Values, expected: Expected, whose: list[str]) -> list[str]:
    spans, texts = list(encoder.spans.values()), []
    for row, surprises in enumerate(expected.surprises):
        worst = np.argsort(-surprises, kind="stable")[:MOST_PARTS]
        parts = [
            _part(
                encoder.encodings[place],
                values,
                row,
                expected.middles[row, spans[place]],
                expected.spreads[row, spans[place]],
                whose[row],
            )
            for place in worst
            if surprises[place] >= 0.75 * surprises[worst[0]] or place == worst[0]
        ]
        texts.append(". Also ".join(parts))
    return texts


def _part(
    encoding: Encoding, values: Values, row: int, middle: Array, spread: Array, whose: str
) -> str:
    column, value = encoding.column, values[encoding.column.name][row]
    if isinstance(encoding, Curve):
        low, high = encoding.decode(middle[0] + USUAL * spread[0] * np.array([-1, 1]))
        low, high = np.clip([low, high], *encoding.usual)
        if not (np.array([value, *encoding.usual]) % 1).any():  # a count
            low, high = round(low), round(high)
        usual = "about " * bool(low == high) + span(low, high, column)
        return f"{column.name} {in_units(value, column, digits=6)}; {whose} {usual}"
    share = float(encoding.encode(np.array([value]))[0] @ middle)
    often = f"{percent(share)} of the time" if share >= 0.001 else "hardly ever"
    return f"{column.name} {level_label(column, value)}; {whose} that {often}"


def _consistent(encoder: Encoder, values: Values, matrix: Array, row: int) -> str:
    numbers = [
        (matrix[row, own.start], each.column)
        for each, own in zip(encoder.encodings, encoder.spans.values(), strict=True)
        if isinstance(each, Curve)
    ]
    numbers = sorted(
        (each for each in numbers if np.isfinite(each[0])), key=lambda each: -abs(each[0])
    )[:MOST_PARTS]
    cells = " and ".join(
        f"{column.name} {in_units(values[column.name][row], column, digits=6)}"
        for _, column in numbers
    )
    size = "large" if numbers[0][0] > 0 else "small"
    return f"{size} but consistent: {cells}, in step with the other columns"
