"""What the rows are worth: the columns that say so, and each segment's part of their total."""

from collections.abc import Sequence

import numpy as np

from sortal.errors import InputError
from sortal.explain.formatting import in_units, listed, shortened
from sortal.explain.labels import said, unit_of
from sortal.explain.profile import Profile
from sortal.explain.segments.profile_table import drawn, has_true_zero
from sortal.jobs.common.dataset import Dataset
from sortal.summaries.profiles import Highlight, OverallValue, ValueFigures
from sortal.table.values.columns import Column
from sortal.table.values.name_hints import says
from sortal.table.values.names import Names, find_all, words

NET_OF_GROSS = 0.5  # below it, segments would hold hundreds of per cent of a total
MIN_PARTS = 3  # two amounts of one name are as often a part and its whole
_SPEND = "spend|spent|spending|mnt|amount|amt"
_TAKINGS = f"{_SPEND}|revenue|sales|turnover|purchases|charges|monetary|ltv|clv|umsatz"
_NOT_A_SUM = (
    "avg|average|mean|median|max|min|per|rate|ratio|share|pct|percent|growth|change|score|rank"
    "|index|frequency|trx|num|number|n|count|last|first|days|time|hours|minutes|limit|target"
    "|loan|credit|tax|discount|refund|rep|calls"
)


def value_columns(dataset: Dataset, value: Names, notes: list[str]) -> tuple[str, ...]:
    """Return the columns that add up to a row's value. Unless some are named, it is what a log's
    customers spent, or else what the names of the columns point to."""
    roles = dataset.roles
    if not (names := find_all(value, dataset.table.schema, "--value")):
        if dataset.log:
            return ("net_spend",) * bool(dataset.log["amount"] and roles["net_spend"].described)
        if guessed := _guessed(roles.described):
            what = guessed[0] if len(guessed) == 1 else f"the sum of {listed(guessed)}"
            notes.append(f"A row's value is taken to be {what}. --value names other columns.")
        return tuple(guessed)
    for name in names:
        if roles[name].column.kind != "number" or not roles[name].described:
            reason = roles[name].reason
            raise InputError(f"--value needs a column of numbers, and {name} is: {reason}.")
    if len(units := sorted({unit_of(roles[name].column) for name in names} - {""})) > 1:
        raise InputError(f"--value adds up its columns, but they are in {listed(units)}.")
    return tuple(names)


def _guessed(columns: list[Column]) -> list[str]:
    names = sorted(
        column.name
        for column in columns
        if column.kind == "number"
        and column.unit not in ("%", "year")
        and says(column.name, rf"(.* )?({_TAKINGS})( .*)?")
        and not says(column.name, rf"(.* )?({_NOT_A_SUM})( .*)?")
    )
    whole = rf"(total|net|lifetime) ({_TAKINGS})|({_TAKINGS})( total)?"
    if len(wholes := [name for name in names if says(name, whole)]) or len(names) == 1:
        return (wholes or names)[:1]
    units = {unit_of(column) for column in columns if column.name in names}
    # Periods such as spend_30d and spend_90d overlap.
    overlap = any(says(name, r".*(\d|total|month|year|annual|week|ytd).*") for name in names)
    are_parts = len(names) >= MIN_PARTS and _shared_word(names) and len(units) == 1 and not overlap
    return names if are_parts else []


def _shared_word(names: Sequence[str]) -> str:
    """Return the word for takings that all the names have, if there is one."""
    shared = set.intersection(*(set(words(name)) for name in names))
    return min((word for word in shared if says(word, _TAKINGS)), default="")


def _label(columns: list[Column]) -> str:
    if len(columns) > 1 and (word := _shared_word([column.name for column in columns])):
        return "spend" if says(word, _SPEND) else word
    if len(columns) > 2:
        return "total value"
    return listed([shortened(said(column)) for column in columns])


def value_figures(
    profile: Profile, names: Sequence[str], notes: list[str]
) -> tuple[OverallValue, list[ValueFigures], list[float]]:
    """Return the figures of all rows and of each segment, and the segments' shares of the total.

    There are no shares where they would mislead.
    """
    histograms = [profile.histograms[name] for name in names]
    columns = [histogram.column for histogram in histograms]
    totals = np.sum([histogram.sums[:, :-1].sum(axis=1) for histogram in histograms], axis=0)
    # A blank counts as nothing spent only as far as another of the columns is filled.
    rows = np.max([histogram.counts[:, :-1].sum(axis=1) for histogram in histograms], axis=0)
    in_unit = max(columns, key=lambda column: bool(unit_of(column)))

    def figures(total: float, count: float) -> ValueFigures:
        each = total / count if count else 0.0
        return {
            "total": total,
            "each": each,
            "shown": {"total": in_units(total, in_unit), "each": in_units(each, in_unit)},
        }

    overall: OverallValue = {
        **figures(float(totals.sum()), float(rows.sum())),
        "label": _label(columns),
        "columns": list(names),
        "unit": unit_of(in_unit),
    }
    each = list(map(figures, totals[:-1].tolist(), rows[:-1].tolist()))
    if abs(totals.sum()) > NET_OF_GROSS * np.abs(totals).sum():
        return overall, each, (totals[:-1] / totals.sum()).tolist()
    notes.append(
        f"Shares of {listed(list(names))} are not given, since its gains and losses nearly cancel."
    )
    return overall, each, []


def value_highlight(
    own: ValueFigures, everyone: list[ValueFigures], overall: OverallValue
) -> Highlight:
    means = [figures["each"] for figures in (*everyone, overall)]
    bar, mark = drawn(own["each"], means, has_true_zero(means))
    return {
        "column": " + ".join(overall["columns"]),
        "label": f"Average {overall['label'].removeprefix('average ')}",
        "unit": overall["unit"],
        "mean": own["each"],
        "overall": overall["each"],
        "shown": own["shown"]["each"],
        "shown_overall": overall["shown"]["each"],
        "bar": bar,
        "mark": mark,
    }
