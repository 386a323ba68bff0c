"""Say, in the user's units, what is odd about a row."""

from typing import Any

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.explain.formatting import counted, in_units, level_label, listed, percent, span
from sortal.explain.labels import said
from sortal.model.assigners import Mixture
from sortal.model.cell_checks import Constant
from sortal.model.customer_baseline import Expected
from sortal.model.outliers import UNSEEN, InlierModel, OutlierModel
from sortal.table.encoding.encoder import Curve, Encoder, Encoding
from sortal.table.encoding.text import joined_texts, words_of
from sortal.table.values.columns import Column, Values, as_text
from sortal.table.values.sharing import RARE, is_rare

MAX_PARTS, ALSO = 2, 0.75  # a second column is named if it is this share as surprising
USUAL_Z = 1.645  # standard deviations either side, which hold nine rows in ten
CONSISTENT = 0.6  # residual ratio; below it, the other columns predict a row's extreme
MIN_EXCESS_DISTANCE = 2.0  # Mahalanobis; with less, it is the text that makes a row odd
RARE_WORDS = 0.3  # of a text's words, for them to be its reason
COMMON_WORDS = 0.3  # of the known words, which are never quoted
QUOTED_WORDS = 3
BEYOND_GAP = 1e6  # more than any surprise, so that such a value is always the one named


def reasons(model: OutlierModel, values: Values, cells: pl.DataFrame | None) -> list[str]:
    """`values` holds just the rows to explain. Only with their `cells` is a rare value quoted."""
    inliers = model.inliers
    texts = [column.name for column in model.columns if column.is_embedded]
    if not inliers:
        return _of_texts(model, texts, values)
    matrix = inliers.encoder.encode(model.filled(values))
    overshoots = {fence.name: fence.overshoot(values) for fence in model.checks.fences}
    found = _of_cells(inliers, values, matrix, cells, overshoots)
    if not texts:
        return found
    is_plain = (
        inliers.mahalanobis(matrix) < np.sqrt(len(inliers.encoder.encodings)) + MIN_EXCESS_DISTANCE
    )
    is_plain &= ~np.any(list(overshoots.values()), axis=0)
    return np.where(is_plain, _of_texts(model, texts, values), found).tolist()


def with_changes(
    texts: list[str], constants: list[Constant], block: pl.DataFrame, in_full: bool
) -> list[str]:
    """Where constant columns have changed, say that instead."""
    changes: dict[int, list[str]] = {}
    for constant in constants:
        if not len(rows := np.flatnonzero(constant.changed(block)).tolist()):
            continue
        column, before = constant.column, constant_value(constant)
        values, cells = column.values(block), block[column.name]
        name = _name(column, in_full)
        for row in rows:
            if column.is_measure and not np.isnan(values[row]):
                now = in_units(values[row], column, digits=15)
            elif column.yes is not None and values[row] < column.other:
                now = level_label(column, values[row])
            else:
                now = _as_written(cells[row : row + 1]) if in_full else "has another value"
            changes.setdefault(row, []).append(f"{name} {now}; it was always {before}")
    return [". Also ".join(changes.get(row, [text])[:MAX_PARTS]) for row, text in enumerate(texts)]


def constant_value(constant: Constant) -> str:
    column = constant.column
    if column.is_measure:
        return in_units(constant.value, column, digits=15)
    return _cell(column, int(constant.value))


def _of_texts(model: OutlierModel, names: list[str], values: Values) -> list[str]:
    """Words that hardly any other row has are counted and never quoted, for they may be names."""
    vectors = [column.name for column in model.columns if column.kind == "vector"]
    if vectors:  # which may be odd though the words are not
        far = f"{listed(names, 'or')} lies far from those of the other rows"
        return [far] * len(values[vectors[0]])
    ranks, name = {word: rank for rank, word in enumerate(model.words)}, listed(names)
    fewest, most = model.usual_words

    def reason(words: list[str]) -> str:
        if not ranks:
            return f"{name} is worded unlike the other rows"
        if (rare := sum(word not in ranks for word in words)) > RARE_WORDS * len(words):
            return (
                f"{name} has {counted(len(words), 'word')}, {rare} of them in hardly any other row"
            )
        if not words or not fewest <= len(words) <= most:
            return f"{name} has {counted(len(words), 'word')}; nearly all rows have {fewest}–{most}"
        rarest = sorted(ranks.keys() & words, key=ranks.__getitem__, reverse=True)[:QUOTED_WORDS]
        if quoted := [f"“{word}”" for word in rarest if ranks[word] > COMMON_WORDS * len(ranks)]:
            return f"{name} is unlike the other rows, and has the uncommon {listed(quoted)}"
        return f"{name} has common words in an unusual mix"

    return list(map(reason, words_of(joined_texts(names, values)).to_list()))


def _of_cells(
    inliers: InlierModel,
    values: Values,
    matrix: Array,
    cells: pl.DataFrame | None,
    overshoots: Values,
) -> list[str]:
    encoder, mixture, rows = inliers.encoder, inliers.mixture, np.arange(len(matrix))
    starts = [axes.start for axes in encoder.spans.values()]
    # The component that a row would be in, but for its oddest column, has the rows like it.
    by_component = [
        _conditionals(mixture, component, matrix, starts) for component in range(len(mixture.means))
    ]
    costs, *parts = map(np.array, zip(*by_component, strict=True))
    like = (costs - parts[-1].max(axis=2)).argmin(axis=0)
    means, stds, surprises = (part[like, rows] for part in parts)
    extremes = np.maximum.reduceat(np.nan_to_num(np.abs(matrix)), starts, axis=1)
    # Of two columns that contradict each other, the one that is more extreme in itself comes first.
    surprises += extremes / 2
    for place, column in enumerate(encoder.columns):
        if column.is_category:
            surprises[extremes[:, place] == 0, place] = UNSEEN
        else:
            surprises[np.isnan(values[column.name]), place] = -np.inf
        if (overshoot := overshoots.get(column.name)) is not None:
            surprises[:, place] += np.where(overshoot > 0, BEYOND_GAP + np.log1p(overshoot), 0)
    whose = ["rows like this one have"] * len(matrix)
    texts = _in_words(encoder, values, Expected(means, stds, surprises, rows), whose, cells)
    for row in np.flatnonzero(inliers.residual_ratio(encoder.encode(values)) < CONSISTENT):
        texts[row] = _consistent(encoder, values, matrix, int(row), cells is not None)
    return texts


def _conditionals(
    mixture: Mixture, component: int, matrix: Array, starts: list[int]
) -> tuple[Array, ...]:
    """Return each row's cost in a component, each axis's conditional mean and standard deviation
    given the others, and the cost that each column is to blame for.
    """
    numbers, precision, dof = mixture.numbers, mixture.precisions[component], mixture.dof
    residuals = np.nan_to_num(matrix[:, numbers] - mixture.means[component])
    gradients, diagonal = residuals @ precision, precision.diagonal()
    squared = (residuals * gradients).sum(axis=1, keepdims=True)

    def cost(squared: Array) -> Array:
        return (dof + len(numbers)) * np.log1p(np.maximum(squared, 0) / dof)

    blames = np.nan_to_num(matrix) * mixture.level_costs[component]
    costs = cost(squared[:, 0]) + blames.sum(axis=1) + mixture.constants[component]
    blames[:, numbers] = cost(squared) - cost(squared - gradients**2 / diagonal)
    means = np.tile(np.exp(-mixture.level_costs[component] / 2), (len(matrix), 1))
    means[:, numbers] = mixture.means[component] + residuals - gradients / diagonal
    stds = np.zeros_like(means)
    stds[:, numbers] = np.sqrt(dof / (dof - 1) / diagonal)
    return costs, means, stds, np.add.reduceat(blames, starts, axis=1)


def personal_reasons(
    encoder: Encoder, values: Values, expected: Expected, cells: pl.DataFrame | None
) -> list[str]:
    whose = [
        "this customer's rows have" if rows >= 2 else "with little history to go on, rows have"
        for rows in expected.history
    ]
    return _in_words(encoder, values, expected, whose, cells)


def _in_words(
    encoder: Encoder,
    values: Values,
    expected: Expected,
    whose: list[str],
    cells: pl.DataFrame | None,
) -> list[str]:
    spans, texts = list(encoder.spans.values()), []
    for row, places in enumerate(_most_surprising(expected.surprises)):
        parts = []
        for place in places:
            usual = expected.middles[row, spans[place]], expected.spreads[row, spans[place]]
            encoding = encoder.encodings[place]
            column, value = encoding.column, values[encoding.column.name][row]
            shown = _cell(column, value, cells, row)
            name = _name(column, cells is not None)
            parts.append(f"{name} {shown}; {whose[row]} {_usual(encoding, value, *usual)}")
        texts.append(". Also ".join(parts))
    return texts


def _most_surprising(surprises: Array) -> list[list[int]]:
    """Return the columns to name for each row, the worst first."""
    worst = np.argsort(-surprises, axis=1, kind="stable")[:, :MAX_PARTS]
    own = np.take_along_axis(surprises, worst, axis=1)
    counts = (own >= np.minimum(ALSO * own[:, :1], own[:, :1])).sum(axis=1)
    return [places[:count] for places, count in zip(worst.tolist(), counts, strict=True)]


def _name(column: Column, in_full: bool) -> str:
    """Beside the rows a column keeps its header, to filter by. A report says it in words."""
    return column.label if in_full else said(column)


def _cell(column: Column, value: Any, cells: pl.DataFrame | None = None, row: int = 0) -> str:
    if column.is_measure:
        return in_units(value, column, digits=6)
    level = column.levels[value] if value < column.other else None
    if value == column.blank or (level and not level.is_withheld):
        return level_label(column, value)
    if cells is not None:
        return _as_written(cells[column.name][row : row + 1])
    return "a withheld value" if level and not is_rare(level) else f"a {RARE}"


def _as_written(cell: pl.Series) -> str:
    return " ".join(as_text(cell).item().split())


def _usual(encoding: Encoding, value: Any, mean: Array, std: Array) -> str:
    if isinstance(encoding, Curve):
        low, high = encoding.decode(mean[0] + USUAL_Z * std[0] * np.array([-1, 1]))
        least, most = encoding.usual
        beyond = "{} or more" if low > most else "{} or less" if high < least else "about {}"
        low, high = (min(max(end, least), most) for end in (low, high))
        if not (value % 1 or least % 1 or most % 1):  # a count
            low, high = round(low), round(high)
        return (beyond if low == high else "{}").format(span(low, high, encoding.column))
    share = float(encoding.encode(np.array([value]))[0] @ mean)
    often = percent(share) if share >= 0.001 else "under 0.1%"
    return f"that {often} of the time"


def _consistent(encoder: Encoder, values: Values, matrix: Array, row: int, in_full: bool) -> str:
    numbers = [
        (matrix[row, own.start], column)
        for column, own in zip(encoder.columns, encoder.spans.values(), strict=True)
        if column.is_measure and not np.isnan(values[column.name][row])
    ]
    numbers = sorted(numbers, key=lambda pair: -abs(pair[0]))[:MAX_PARTS]
    numbers = numbers[:1] + [pair for pair in numbers[1:] if abs(pair[0]) > USUAL_Z]
    cells = " and ".join(
        f"{_name(column, in_full)} {in_units(values[column.name][row], column, digits=6)}"
        for _, column in numbers
    )
    size = "large" if numbers[0][0] > 0 else "small"
    return f"{size} but consistent: {cells}, in step with the other columns"
