"""An embedding that has a column for each component is worked on as one column of vectors.

The components take its place again in a job's rows.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.options import SharedOptions
from sortal.table.schema.components import Components, components_of, embeddings_in, gathered
from sortal.table.values.columns import Column
from sortal.table.values.names import folded, split

_NAMING_OPTIONS = "use", "ignore", "keep", "outcome", "value", "target", "truth", "groups"


def with_embeddings(dataset: Dataset, options: SharedOptions) -> Dataset:
    """Columns stay apart if an option names any of them."""
    if not (found := embeddings_in(dataset.table)):
        return dataset
    given = (split(_names_in(options, option), ()) for option in _NAMING_OPTIONS)
    named = {folded(name) for names in (dataset.kinds, *given) for name in names}
    unnamed = {name: own for name, own in found.items() if named.isdisjoint(map(folded, own))}
    return _with_gathered(dataset, unnamed)


def with_vectors_of(dataset: Dataset, columns: Iterable[Column]) -> Dataset:
    """Gather just what a model's columns were gathered from, whatever these rows look like."""
    names = dataset.table.schema.names()
    vectors = (own.name for own in columns if own.kind == "vector" and own.name not in names)
    found = {vector: components_of(vector, names) for vector in vectors}
    return _with_gathered(dataset, {vector: own for vector, own in found.items() if own})


def _names_in(options: SharedOptions, option: str) -> list[str]:
    """A job may lack the option, and some take an array of labels in place of a name."""
    given = getattr(options, option, None)
    listed = given if isinstance(given, list | tuple) else [given]
    return [name for name in listed if isinstance(name, str)]


def _with_gathered(dataset: Dataset, components: Components) -> Dataset:
    if not components:
        return dataset
    table, parts = dataset.table, [part for own in components.values() for part in own]
    written = dataset.as_written(table).select(dict.fromkeys([*dataset.written_types, *parts]))
    vectors = table.transform(partial(gathered, components))
    return replace(dataset.with_table(vectors, None, written), components=components)
