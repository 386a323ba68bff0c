"""Read new rows as a saved model needs them: its kinds of column, its spellings, its roll-up."""

from collections.abc import Collection
from dataclasses import replace

from sortal.errors import InputError
from sortal.jobs.common.components import with_vectors_of
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.format_changes import check_scales, check_units
from sortal.jobs.common.opening import with_options
from sortal.jobs.common.options import SharedOptions, Source
from sortal.jobs.common.rollup import roll_up
from sortal.jobs.common.ticks import kinds_of, ticks_of
from sortal.model.protocols import TableModel
from sortal.model.segments import SegmentModel
from sortal.table.blocks.table import Table
from sortal.table.io.open import open_input
from sortal.table.values.columns import Column
from sortal.table.values.names import find, match, split
from sortal.table.values.read_options import ReadOptions


def expecting(fitted: TableModel, reading: ReadOptions) -> ReadOptions:
    """The model knows what its columns hold, so a batch of any size is read the same way."""
    columns = (fitted.rollup or fitted).columns
    kinds = fitted.rollup.kinds if fitted.rollup else kinds_of(columns)
    histograms = fitted.baseline.histograms if fitted.baseline and not fitted.rollup else ()
    return replace(
        reading,
        kinds=kinds | reading.kinds,
        learnt=fitted.locale,
        expected=tuple(kinds),
        units={column.name: _unit_of(column) for column in columns if column.kind == "number"},
        writings={column.name: column.writing for column in columns if column.writing},
        sizes={histogram.column.name: histogram.sizes for histogram in histograms},
    )


def _unit_of(column: Column) -> str:
    return "days" if column.writing and column.writing.is_interval else column.unit


def dataset_for_model(
    data: Source, options: SharedOptions, fitted: TableModel, as_of: object = None
) -> Dataset:
    """Return the rows that the model takes, which for a model of a log are its customers."""
    return rows_for_model(read_for_model(data, options, fitted), fitted, as_of)


def read_for_model(data: Source, options: SharedOptions, fitted: TableModel) -> Dataset:
    dataset = with_options(
        data, options, lambda data, reading: open_input(data, expecting(fitted, reading))
    )
    dataset = _in_model_words(with_vectors_of(dataset, fitted.columns), fitted)
    check_units(dataset, (fitted.rollup or fitted).columns)
    return dataset


def rows_for_model(dataset: Dataset, fitted: TableModel, as_of: object) -> Dataset:
    if rollup := fitted.rollup:
        dataset = roll_up(with_names(dataset, rollup.kinds), rollup, as_of, rollup.window)[0]
    elif as_of is not None:
        raise InputError("--as-of is for a model that `segment --per` made.")
    dataset = dataset.with_ticks(ticks_of(fitted.columns))
    if fitted.baseline:
        check_scales(dataset, fitted.baseline)
    return dataset


def _in_model_words(dataset: Dataset, fitted: TableModel) -> Dataset:
    """Word the report as the fit's was, where the options do not say otherwise."""
    legends, noun = {column.name: column.legend for column in fitted.columns}, ""
    if isinstance(fitted, SegmentModel):
        legends, noun = legends | dict(fitted.legends), fitted.noun
    for name, legend in dataset.legends.items():
        known = match(name, legends) or name
        legends[known] = legend.over(legends.get(known, legend))
    return replace(dataset, legends=legends, given_noun=dataset.given_noun or noun)


def in_model_terms(dataset: Dataset, fitted: TableModel) -> Dataset:
    """Return a dataset whose blocks the model can be given as they are."""
    return with_names(dataset, [column.name for column in fitted.columns])


def still_ignoring(dataset: Dataset, ignored: Collection[str]) -> Dataset:
    """Keep out of the reports what the fit kept out, unless --use now asks for it."""
    schema = dataset.table.schema
    used = [match(name, schema) for name in split(dataset.use, schema)]
    again = [found for name in ignored if (found := match(name, schema)) and found not in used]
    return replace(dataset, ignore=[*split(dataset.ignore, schema), *again])


def with_names(dataset: Dataset, needed: Collection[str]) -> Dataset:
    """Spell the columns that a model needs as it does."""
    found = {name: spelling_in(dataset.table, name) for name in needed}
    if not (names := {theirs: ours for ours, theirs in found.items() if theirs != ours}):
        return dataset
    return dataset.renamed(names)


def spelling_in(table: Table, name: str, source: str = "the data") -> str:
    return find(name, table.schema, f"The model needs {name}, but in {source}")
