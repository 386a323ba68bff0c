"""Encode a column of free text as vectors: learnt from the texts, or from a pretrained model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array, unit_rows
from sortal.errors import InputError
from sortal.itemsets.eclat import Baskets
from sortal.table.encoding.text_model import SELF, chosen_model
from sortal.table.values.columns import Column, Values
from sortal.table.values.fingerprints import TOKEN_MARK, token_fingerprint
from sortal.table.values.sharing import Gate
from sortal.table.values.words import cluster_runs, words_in
from sortal.vectors import sentences
from sortal.vectors.cbow import learn_vectors

DIMS = 64
STEM = 5  # letters that are kept of each word: a stemmer that needs no language
MAX_TOKENS = 30_000
MIN_TEXTS = 3  # a word in fewer says nothing of a group, even where it may be quoted
MAX_CACHED_TEXTS = 60_000  # texts, whose vectors a job needs several times
# How a file without `pairs_clusters` was fitted: Thai was cut only at spaces, and one digit took
# with it all that lay between two spaces.
UNPAIRED_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\p{L}\p{M}]+(?:['’]\p{L}+)?"
UNPAIRED_PRIVATE = r"\S*[@\d]\S*"


@dataclass(frozen=True)
class Tokens:
    """A vector for each known token; a row's is their weighted mean.

    The name of a token that may not be shown is its fingerprint.
    """

    names: tuple[str, ...]
    vectors: Array
    weights: Array

    def __post_init__(self) -> None:
        if not (len(self.names),) == self.vectors.shape[:-1] == self.weights.shape:
            raise ValueError("each token needs a vector and a weight")

    @classmethod
    def learn(cls, rows: pl.Series, shown: Collection[str], dims: int, seed: int) -> "Tokens":
        """`rows` holds a list of tokens for each row. A token must be in two rows to be learnt."""
        learnt = list(_row_counts(rows, 2))[:MAX_TOKENS]
        names = tuple(dict.fromkeys(t if t in shown else token_fingerprint(t) for t in learnt))
        if len(names) < 2:
            raise InputError(
                "Hardly a word or item occurs twice, so there is nothing to learn from."
            )
        return cls(names, *learn_vectors(*_coded(rows, names), dims, seed))

    @classmethod
    def of_items(cls, rows: pl.Series, gate: Gate, dims: int, seed: int) -> "Tokens":
        counts = _row_counts(rows, 2)
        if contacts := [item for item in counts if not gate.allows_item(item)]:
            rows = rows.list.eval(pl.element().filter(~pl.element().is_in(contacts)))
        return cls.learn(
            rows, {item for item in counts if gate.is_common(counts[item])}, dims, seed
        )

    @property
    def shown(self) -> "Tokens":
        kept = [at for at, name in enumerate(self.names) if not name.startswith(TOKEN_MARK)]
        return Tokens(tuple(self.names[at] for at in kept), self.vectors[kept], self.weights[kept])

    def of(self, rows: pl.Series) -> Array:
        starts, tokens = _coded(rows, self.names)
        sums, filled = np.zeros((len(rows), self.vectors.shape[1]), np.float32), np.diff(starts) > 0
        if len(tokens):
            for dim, weighted in enumerate(self.vectors.T * self.weights):
                sums[filled, dim] = np.add.reduceat(weighted[tokens], starts[:-1][filled])
        return unit_rows(sums)


def _coded(rows: pl.Series, names: Sequence[str]) -> Baskets:
    pairs = rows.to_frame("name").with_row_index().explode("name")
    if any(name.startswith(TOKEN_MARK) for name in names):
        others = set(pairs["name"].drop_nulls().unique()).difference(names)
        fingerprints = {token: token_fingerprint(token) for token in others}
        pairs = pairs.with_columns(pl.col("name").replace(fingerprints))
    codes = pl.col("name").cast(pl.Enum(names), strict=False).to_physical()
    pairs = pairs.with_columns(codes).drop_nulls()
    return Baskets.from_pairs(pairs["index"].to_numpy(), pairs["name"].to_numpy(), len(rows))


@dataclass(frozen=True)
class Words:
    """`model` is SELF, with the `tokens` that were learnt, or names a pretrained model."""

    column: Column
    model: str
    tokens: Tokens | None
    mean: Array
    scale: float
    revision: str = ""
    pairs_clusters: bool = False  # in Thai or kana, two neighbours are a token too

    @property
    def width(self) -> int:
        return len(self.mean)

    @property
    def how(self) -> str:
        return "vectors learnt from these texts" if self.tokens else f"vectors from {self.model}"

    @classmethod
    def fit(
        cls,
        column: Column,
        texts: Array,
        model: str | None,
        gate: Gate,
        seed: int,
        dims: int = DIMS,
    ) -> "Words":
        """Scale the vectors to a total variance of 1, like any other column."""
        model, revision = chosen_model(model, column.name, texts)
        tokens = None
        if model == SELF:
            shown = {word[:STEM] for word in quotable_words(texts, gate, 1)}
            tokens = Tokens.learn(_stems(texts, True), shown, dims, seed)
        unscaled = cls(column, model, tokens, np.zeros(0), 1.0, revision, pairs_clusters=True)
        vectors = unscaled.vectors(texts)
        variance = float(vectors.var(axis=0).sum()) or 1.0
        return replace(unscaled, mean=vectors.mean(axis=0), scale=variance**-0.5)

    def times(self, factor: float) -> "Words":
        return replace(self, scale=self.scale * factor)

    def encode(self, texts: Array) -> Array:
        return (self.vectors(texts) - self.mean) * self.scale

    def vectors(self, texts: Array) -> Array:
        if self.tokens:
            return self.tokens.of(_stems(texts, self.pairs_clusters))
        return _pretrained(self.model, self.revision, texts)


def words_of(texts: Array) -> pl.Series:
    return words_in(pl.Series("word", list(texts), pl.String))


def joined_texts(names: list[str], values: Values) -> Array:
    return np.array(
        list(map(" ".join, zip(*(values[name] for name in names), strict=True))), object
    )


def _stems(texts: Array, pairs_clusters: bool) -> pl.Series:
    cells, stem = pl.Series("word", list(texts), pl.String), pl.element().str.head(STEM)
    if not pairs_clusters:
        plain = cells.fill_null("").str.to_lowercase().str.replace_all(UNPAIRED_PRIVATE, " ")
        return plain.str.extract_all(UNPAIRED_WORD).list.eval(stem)
    words = words_in(cells).list.eval(stem)
    if cells.str.len_bytes().sum() == cells.str.len_chars().sum():  # ASCII has no clusters
        return words
    rows = words.to_frame().with_row_index("row")
    # A Chinese character means something by itself. The other clusters are only sounds.
    pairs = cluster_runs(cells, [2]).filter(~pl.col("phrase").str.contains(r"\p{Han}"))
    pairs = pairs.group_by("row").agg("phrase")
    rows = rows.join(pairs, "row", "left", maintain_order="left")
    return rows.select(pl.concat_list("word", pl.col("phrase").fill_null([]))).to_series()


def quotable_words(texts: Array, gate: Gate, min_count: int = MIN_TEXTS) -> list[str]:
    """Return the words in at least so many texts that the gate lets by, the commonest first.

    A word that is mostly part of a name or an address is not quoted where it stands alone either.
    """
    cells = pl.Series("word", list(texts), pl.String)
    plain = _row_counts(words_in(gate.texts(cells)), 1)
    return [
        word
        for word, rows in _row_counts(words_in(cells), min_count).items()
        if gate.is_common(own := plain.get(word, 0)) and 2 * own > rows
    ]


def _row_counts(rows: pl.Series, min_count: int) -> dict[str, int]:
    """Count the rows that each token is in, the commonest first."""
    counts = rows.list.unique().explode().drop_nulls().alias("name").value_counts()
    counts = counts.filter(pl.col("count") >= min_count)
    return dict(counts.sort("count", "name", descending=[True, False]).iter_rows())


def _pretrained(model: str, revision: str, texts: Array) -> Array:
    known = _vector_cache(model, revision)
    found = {text: known[text] for text in texts if text in known}
    if new := [text for text in dict.fromkeys(texts) if text not in found]:
        found |= zip(new, unit_rows(sentences.sentence_vectors(model, revision, new)), strict=True)
        if len(known) < MAX_CACHED_TEXTS:
            known |= found
    return np.array([found[text] for text in texts])


@cache
def _vector_cache(model: str, revision: str) -> dict[str, Array]:
    return {}


def full_words(stems: Sequence[str], texts: Array, gate: Gate) -> list[str]:
    """Return the commonest word behind each stem."""
    words = {word[:STEM]: word for word in reversed(quotable_words(texts, gate, 1))}
    return [words[stem] for stem in stems]
