"""Models that give each row a short vector."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.errors import InputError
from sortal.model.baseline import Baseline
from sortal.table.encoding.encoder import Encoder
from sortal.table.encoding.text import Tokens
from sortal.table.values.baskets import ItemCoding
from sortal.table.values.columns import Column, Values, values_of
from sortal.table.values.read_options import ParseLocale
from sortal.vectors.landmarks import LandmarkMap


def dim_names(count: int) -> tuple[str, ...]:
    return tuple(f"dim_{number}" for number in range(1, count + 1))


@dataclass(frozen=True)
class EmbedModel:
    """The vector is the encoder's own, or the row's place in the `landmarks`."""

    encoder: Encoder
    landmarks: LandmarkMap | None
    method: str
    locale: ParseLocale
    baseline: Baseline | None = None

    job = "embed"
    rollup = None

    def __post_init__(self) -> None:
        if self.landmarks and self.landmarks.rows.shape[1:] != (self.encoder.width,):
            raise ValueError("the map does not fit the encoder")

    @property
    def adds(self) -> tuple[str, ...]:
        return dim_names(self.landmarks.places.shape[1] if self.landmarks else self.encoder.width)

    @property
    def columns(self) -> list[Column]:
        return self.encoder.columns

    def apply(self, block: pl.DataFrame) -> pl.DataFrame:
        return self.added(values_of(self.columns, block))

    def added(self, values: Values) -> pl.DataFrame:
        matrix = self.encoder.encode(values)
        vectors = self.landmarks.place(matrix).astype(np.float32) if self.landmarks else matrix
        return pl.DataFrame(vectors, self.adds, orient="row")

    def inverse(self, vectors: Array) -> pl.DataFrame:
        if self.method != "pca":
            raise InputError("Only principal components have a way back to the columns.")
        return self.encoder.decode(vectors)


@dataclass(frozen=True)
class TokenModel:
    """The vector is the weighted mean of those of a basket's items, or of a row's cells."""

    tokens: Tokens
    basket: str | None
    item: str | None
    cells: tuple[ItemCoding, ...]
    locale: ParseLocale

    job = "embed"

    @property
    def adds(self) -> tuple[str, ...]:
        return dim_names(self.tokens.vectors.shape[1])

    def apply(self, lists: pl.Series) -> pl.DataFrame:
        return pl.DataFrame(self.tokens.of(as_tokens(lists)), self.adds, orient="row")


def as_tokens(lists: pl.Series) -> pl.Series:
    tokens = pl.element().str.strip_chars().str.to_lowercase()
    return lists.list.eval(tokens.filter(tokens != ""))
