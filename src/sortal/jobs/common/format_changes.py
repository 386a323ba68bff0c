"""Stop where new rows are written in another unit, which would pass for a change of customers."""

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.errors import InputError
from sortal.explain.drift import rescaling
from sortal.jobs.common.dataset import Dataset
from sortal.model.baseline import Baseline, ColumnHistogram
from sortal.table.values.columns import Column
from sortal.table.values.names import match
from sortal.table.values.units import are_same_unit, unit_named

CHECKED_ROWS = 2_000
MIN_ROWS = 50  # with fewer, a batch of large customers could pass for one in cents
CAUSES = {
    60: "seconds and minutes",
    100: "cents and whole amounts, or percentages and fractions",
    1_000: "thousands and units, or a decimal mark that --decimal would settle",
    1_000_000: "millions and units",
}
REMEDY = "Write the column as it was in the fit, or fit a new model."


def check_units(dataset: Dataset, columns: list[Column]) -> None:
    for column in columns:
        name = match(column.name, dataset.table.schema)
        if not name or column.kind != "number" or column.unit in ("", "year"):
            continue
        unit = dataset.read_report.units.get(name)
        if dataset.table.schema[name] == pl.Duration and unit_named(column.unit).name != "days":
            unit = "days"
        if unit and not are_same_unit(unit, column.unit):
            raise _changed(dataset, name, f"it is in {unit}, and the model's was in {column.unit}")


def check_scales(dataset: Dataset, baseline: Baseline) -> None:
    table = dataset.table
    numbers = {
        name: histogram
        for histogram in baseline.histograms
        if histogram.sizes and (name := match(histogram.column.name, table.schema))
    }
    if not numbers:
        return
    rows = np.linspace(0, len(table) - 1, min(len(table), CHECKED_ROWS)).astype(int)
    some = table.select(numbers).take(rows)
    for name, histogram in numbers.items():
        values = histogram.column.values(pl.DataFrame({histogram.column.name: some[name]}))
        values = values[~np.isnan(values)]
        unit = dataset.read_report.units.get(name, "")
        if cause := _percent_change(histogram, values, unit) or _scale_change(histogram, values):
            raise _changed(dataset, name, cause)


def _percent_change(histogram: ColumnHistogram, values: Array, unit: str) -> str | None:
    """A per cent sign that came or went is evidence enough to judge even one row by."""
    was_percent, sizes = histogram.column.unit == "%", np.abs(values[values != 0])
    if was_percent == (unit == "%") or not len(sizes):
        return None
    least, greatest = histogram.sizes[0], histogram.sizes[-1]
    middle, usual = np.median(sizes), np.median(histogram.sizes)
    if was_percent and middle < usual / 10 and middle < least and 100 * middle <= 2 * greatest:
        return "it holds fractions, and the model's held percentages (0.25 for 25%)"
    if not was_percent and middle > usual * 10 and middle > greatest:
        return "it holds percentages, and the model's held fractions (25% for 0.25)"
    return None


def _scale_change(histogram: ColumnHistogram, values: Array) -> str | None:
    factors = [by for factor in CAUSES for by in (factor, 1 / factor)]
    if len(values) < MIN_ROWS or not (by := rescaling(histogram, values, factors)):
        return None
    factor, way = (round(by), "larger") if by > 1 else (round(1 / by), "smaller")
    return f"its values are like the model's, but {factor:,} times {way} ({CAUSES[factor]})"


def _changed(dataset: Dataset, name: str, cause: str) -> InputError:
    return InputError(f"In {dataset.name}, the format of {name} has changed: {cause}. {REMEDY}")
