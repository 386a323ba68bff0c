"""Say in words what each principal component means."""

from collections.abc import Callable

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.explain.formatting import level_label, listed, shortened
from sortal.explain.labels import said
from sortal.table.encoding.encoder import Curve, Encoder, Encoding, Lookup
from sortal.table.encoding.text import Words, quotable_words, words_of
from sortal.table.values.columns import Values
from sortal.table.values.sharing import Gate

MAX_COLUMNS, MAX_WORDS = 4, 3
MIN_LOADING = 0.3  # of the heaviest column's, for another to be named
SHRINKAGE = 0.01  # of the texts: a word's mean score is shrunk towards 0 by this many texts' worth


def component_meanings(encoder: Encoder, values: Values, matrix: Array, gate: Gate) -> list[str]:
    """`encoder` has a projection, and `matrix` is what it makes of the first of `values`."""
    assert encoder.projection is not None
    encodings, spans = encoder.encodings, list(encoder.spans.values())
    loadings = np.add.reduceat(np.square(encoder.projection), [span.start for span in spans]) ** 0.5
    describers = {
        at: _words_along(encoding.column.name, values[encoding.column.name][: len(matrix)], gate)
        for at, encoding in enumerate(encodings)
        if isinstance(encoding, Words)
    }

    def meaning(axis: Array, loading: Array, scores: Array) -> str:
        heaviest = np.argsort(-loading, kind="stable")[:MAX_COLUMNS]
        if heaviest[0] in describers:
            return describers[heaviest[0]](scores)
        named = heaviest[loading[heaviest] > MIN_LOADING * loading.max()]
        ends = (high_end(encodings[at], axis[spans[at]]) for at in named)
        return f"High values go with {', '.join(ends)}."

    return list(map(meaning, encoder.projection.T, loadings.T, matrix.T))


def high_end(encoding: Encoding, axis: Array) -> str:
    """Say which of a column's values lie high on an axis."""
    name = shortened(said(encoding.column), 28)
    if isinstance(encoding, Curve):
        is_moment = encoding.column.kind == "date" or encoding.column.unit == "year"
        low, high = ("earlier", "later") if is_moment else ("lower", "higher")
        return f"{high if axis[0] > 0 else low} {name}"
    if isinstance(encoding, Lookup):
        return f"{name} “{level_label(encoding.column, int((encoding.vectors @ axis).argmax()))}”"
    return name


def _words_along(name: str, texts: Array, gate: Gate) -> Callable[[Array], str]:
    """A word gets the mean score of its texts, so one that is used everywhere is at no end."""
    words = words_of(texts).list.unique()
    pairs = words.to_frame("word").with_row_index().explode("word").drop_nulls()
    pairs = pairs.filter(pl.col("word").is_in(quotable_words(texts, gate)))
    known, codes, counts = np.unique(pairs["word"], return_inverse=True, return_counts=True)

    def describe(scores: Array) -> str:
        sums = np.bincount(codes, (scores - scores.mean())[pairs["index"]], len(known))
        means = sums / (counts + SHRINKAGE * len(texts))
        order = np.argsort(means, kind="stable")
        ends = order[means[order] > 0][::-1], order[means[order] < 0]
        high, low = (
            listed([f"“{word}”" for word in known[end[:MAX_WORDS]]], "or") or "nothing special"
            for end in ends
        )
        return f"At high values {name} mentions {high}; at low ones, {low}."

    return describe
