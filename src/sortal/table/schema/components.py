"""Find the embeddings that a table holds as a column for each component, such as e0 to e383."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.table.blocks.table import Table
from sortal.table.io.arrays import JUDGED_ROWS, MIN_UNIT_WIDTH, are_vectors
from sortal.table.schema.vectors import has_signs
from sortal.table.values.name_hints import says
from sortal.table.values.names import folded

Components = Mapping[str, tuple[str, ...]]  # by the name of their vector
MODEL_WIDTH = 128  # pretrained models' widths are multiples of it, and a table's seldom is
MIN_DESCENT = 0.9  # a rank correlation; principal components come in order of their spread
_NUMBERED = re.compile(r"(.*?)([0-9]{1,5})")
_STEMS = "column|e|(.* )?(emb|embed|embedding|dim|dimension|vec|vector|latent)s?|"


def embeddings_in(table: Table) -> Components:
    fractions = [name for name, dtype in table.schema.items() if dtype.is_float()]
    rows = np.arange(0, len(table), len(table) // JUDGED_ROWS + 1)
    return {
        f"{names[0]} to {names[-1]}": names
        for stem, names in _runs(fractions)
        if _is_an_embedding(stem, table.select(names).take(rows).to_numpy())
    }


def components_of(vector: str, columns: list[str]) -> tuple[str, ...]:
    """Return the columns that a model's vector is named after, if they are all there."""
    first, _, last = folded(vector).partition(" to ")
    for _, names in _runs(columns):
        if {first, last} <= set(own := list(map(folded, names))):
            return names[own.index(first) : own.index(last) + 1]
    return ()


def gathered(components: Components, block: pl.DataFrame) -> pl.DataFrame:
    """Put each vector where its first component stood."""
    owners = {part: name for name, parts in components.items() for part in parts}
    vectors = [
        pl.Series(name, block[list(parts)].cast(pl.Float32, strict=False).to_numpy(order="c"))
        for name, parts in components.items()
    ]
    order = dict.fromkeys(owners.get(name, name) for name in block.columns)
    return block.hstack(vectors)[list(order)]


def _runs(names: list[str]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield each stem with a long run of its names, in the order of their consecutive numbers."""
    by_stem = defaultdict(list)
    for found in filter(None, map(_NUMBERED.fullmatch, names)):
        by_stem[found[1]].append((int(found[2]), found[0]))
    for stem, numbered in by_stem.items():
        for _, run in itertools.groupby(enumerate(sorted(numbered)), lambda at: at[1][0] - at[0]):
            if len(own := tuple(name for _, (_, name) in run)) >= MIN_UNIT_WIDTH:
                yield stem, own


def _is_an_embedding(stem: str, values: Array) -> bool:
    """Standardised measurements look alike, so the names, width or lengths must also show one."""
    if not has_signs(values) or not are_vectors(values):
        return False
    filled = values[np.isfinite(values).all(axis=1) & values.any(axis=1)].astype(np.float64)
    if np.allclose(np.linalg.norm(filled, axis=1), 1, atol=0.01):
        return True
    ranks = filled.std(axis=0).argsort().argsort()
    are_principal = np.corrcoef(ranks, np.arange(len(ranks)))[0, 1] < -MIN_DESCENT
    return not are_principal and (says(stem, _STEMS) or not len(ranks) % MODEL_WIDTH)
