"""From a job's `data` to a dataset."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Annotated, Any

from sortal.errors import InputError
from sortal.forks import check_polars_answers
from sortal.jobs.common.checks import read_options
from sortal.jobs.common.components import with_embeddings
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.dictionary import with_dictionary
from sortal.jobs.common.earlier_output import rows_in
from sortal.jobs.common.options import Data, Option, ReadingOptions, SharedOptions, Source
from sortal.jobs.common.signatures import takes
from sortal.table.blocks.table import Table
from sortal.table.io.basket_files import basket_lines, sparse_baskets
from sortal.table.io.open import Input, open_input
from sortal.table.values.read_options import ReadOptions, ReadReport
from sortal.table.values.sharing import Gate
from sortal.table.values.vectors import SPARSE

Reader = Callable[[Any, ReadOptions], Input]


@dataclass(frozen=True)
class OpenOptions(ReadingOptions):
    data: Data
    _: KW_ONLY
    baskets: Annotated[bool, Option(None, "The data is one basket a line, with no header.")] = False


@takes(OpenOptions)
def open_dataset(options: OpenOptions) -> Dataset:
    """Read a table once, to give to several jobs as their `data`.

    The options for reading belong here. The cells then stay as they were read: a job's `kind`, or
    a model that is applied, does not have them parsed again.

    Examples
    --------
    >>> open_dataset({"spend": [1, 2, 3, 91, 92, 90]})
    <sortal dataset table: 6 × 1>
    """
    check_polars_answers()
    return opened(
        options.data, options, partial(read_baskets, True) if options.baskets else open_input
    )


def dataset_for(data: Source, options: SharedOptions, read: Reader = open_input) -> Dataset:
    """Return the data with a job's choice of columns, having read it unless it is a dataset."""
    return with_embeddings(with_options(data, options, read), options)


def with_options(data: Source, options: SharedOptions, read: Reader) -> Dataset:
    return replace(
        with_dictionary(opened(data, options, read), options.dictionary, options.noun),
        use=options.use,
        ignore=options.ignore,
        keep=options.keep,
        value=getattr(options, "value", None),  # only some jobs have the option
        gate=Gate(is_open=options.show_ids),
        seed=int(options.seed),
    )


def side_input(data: Source, reading: ReadOptions) -> Dataset:
    """Open a job's second table, such as a sheet of labels."""
    return data if isinstance(data, Dataset) else Dataset.of(open_input(data, reading), reading)


def read_columns(only: Sequence[str], data: Source, reading: ReadOptions) -> Input:
    """For a job that writes none of the input's rows, and so can do without other columns."""
    return open_input(data, replace(reading, only=tuple(only)))


def read_baskets(is_sure: bool, data: Source, reading: ReadOptions) -> Input:
    """Read one basket a line or, if the data is not of that form, a table."""
    lines = basket_lines(data, reading, read_report := ReadReport(), surely=is_sure)
    if lines is not None:
        return Input(Table.of(lines.to_frame()), read_report)
    found = open_input(data, replace(reading, by_column=True))
    if found.table.schema.dtypes() == [SPARSE]:
        return Input(found.table.transform(sparse_baskets), found.read_report)
    return found


def opened(data: Source, options: ReadingOptions, read: Reader = open_input) -> Dataset:
    reading = read_options(options)
    if not isinstance(data, Dataset):
        return Dataset.of(read(rows_in(data), reading), reading)
    if replace(reading, kinds={}) not in (ReadOptions(), replace(data.reading, kinds={})):
        raise InputError(
            f"{data.name} has been read already. Give the options for reading it to `open_dataset`."
        )
    return data.with_kinds({**data.kinds, **reading.kinds})
