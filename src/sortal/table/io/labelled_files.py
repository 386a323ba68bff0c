"""Read SPSS and Stata files, with their labels and missing codes, by pyreadstat."""

import io
import re
from typing import Any

import polars as pl

from sortal.errors import InputError
from sortal.table.values import scale_words
from sortal.table.values.legends import Legend
from sortal.table.values.names import distinct, first_few
from sortal.table.values.numbers import whole_if_possible
from sortal.table.values.read_options import ReadOptions, ReadReport

SPSS = re.compile(rb"\$FL[23]")
STATA = re.compile(rb"<stata_dta>|[\x68\x69\x6c\x6e-\x73][\x01\x02]\x01\x00")


def read_labelled(
    data: bytes, name: str, reading: ReadOptions, read_report: ReadReport
) -> pl.DataFrame:
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f"{name} is an SPSS or Stata file. To read it: pip install 'sortal[surveys]'"
        ) from None
    read = pyreadstat.read_sav if SPSS.match(data) else pyreadstat.read_dta
    options: dict[str, Any] = {"encoding": reading.encoding, "output_format": "polars"}
    try:
        # Only a reading that keeps the missing codes says which they are.
        meta: Any = read(io.BytesIO(data), user_missing=True, metadataonly=True, **options)[1]
        frame: Any = read(io.BytesIO(data), **options)[0]
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
        raise InputError(f"{name} is damaged or cut off ({error}).") from None
    if coded := list(meta.missing_ranges):
        read_report.note(
            f"The file's missing codes in {first_few(coded)} are blanks, in the rows too."
        )
    columns = []
    for cells, own_name in zip(frame, distinct(frame.columns), strict=True):
        read_report.legends[own_name] = legend = _legend(cells.name, meta)
        cells = whole_if_possible(cells.fill_nan(None)) if cells.dtype.is_float() else cells
        if _are_codes(cells, legend, meta.variable_measure.get(cells.name)):
            read_report.known[own_name] = "category", "codes, with labels"
        columns.append(cells.alias(own_name))
    return pl.DataFrame(columns)


def _legend(name: str, meta: Any) -> Legend:
    ranges = meta.missing_ranges.get(name, [])
    is_text = meta.readstat_variable_types[name] == "string"
    levels = [
        (value if is_text else f"{value:.15g}", " ".join(words.split()))
        for value, words in meta.variable_value_labels.get(name, {}).items()
        if isinstance(value, str) == is_text  # which Stata's .a to .z, among numbers, are not
        if not any(own["lo"] <= value <= own["hi"] for own in ranges)
    ]
    label = " ".join((meta.column_names_to_labels.get(name) or "").split())
    return Legend(label, levels=tuple(pair for pair in levels if pair[1]))


def _are_codes(cells: pl.Series, legend: Legend, measure: str | None) -> bool:
    """Say whether every number has a label, and nothing shows the labels to be in an order."""
    if not cells.dtype.is_integer() or measure == "ordinal" or not legend.levels:
        return False
    labelled = dict(legend.levels)
    answers = [words for words in labelled.values() if not scale_words.is_non_answer(words)]
    is_scale = scale_words.order_of(answers) or scale_words.are_anchors(answers)
    return not is_scale and all(str(value) in labelled for value in cells.drop_nulls().unique())
