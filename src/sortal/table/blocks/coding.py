"""Dictionary-encode the columns of repeated words once, so that later passes work on codes."""

from collections.abc import Collection
from functools import partial
from typing import Any

import polars as pl

from sortal.table.blocks.spill import MAX_TEXTS, PROBED_CELLS
from sortal.table.blocks.table import Table


def coded_columns(table: Table, but: Collection[str] = ()) -> Table | None:
    """Return the columns of a few repeated texts as Enums, which sort as the texts do."""
    names = [name for name, dtype in table.schema.items() if dtype == pl.String and name not in but]
    if not names:
        return None
    found: dict[str, set[str]] = {name: set() for name in names}
    for more in table.select(names).map(_few_texts):
        found = {name: texts | more[name] for name, texts in found.items() if name in more}
        found = {name: texts for name, texts in found.items() if len(texts) <= MAX_TEXTS}
    most = len(table) // 2
    few = {name: pl.Series(sorted(own)) for name, own in found.items() if 0 < len(own) <= most}
    # Text among which there are numbers may yet be taken for numbers.
    types = {
        name: pl.Enum(texts)
        for name, texts in few.items()
        if not texts.cast(pl.Float64, strict=False).count()
    }
    return table.select(types).transform(partial(_coded, types)) if types else None


def _few_texts(block: pl.DataFrame) -> dict[str, set[str]]:
    probed = block.head(PROBED_CELLS).select(pl.all().n_unique())
    repeated = block[[counts.name for counts in probed if counts[0] <= MAX_TEXTS + 1]]
    distinct = repeated.select(pl.all().unique().drop_nulls().head(MAX_TEXTS + 1).implode())
    return {texts.name: set(texts.to_list()[0]) for texts in distinct}


def _coded(types: dict[Any, Any], block: pl.DataFrame) -> pl.DataFrame:
    return block.cast(types).rechunk()
