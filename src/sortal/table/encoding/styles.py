"""Response styles: how high people tick on a battery, and whether they vary at all."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.table.values.columns import Column, Values

MIN_ANSWERS = 4  # fewer that are all alike show nothing


@dataclass(frozen=True)
class ResponseStyle:
    """Ipsatisation: each answer becomes its distance from the person's own mean.

    It is not divided by their spread too, which would turn a plain attitude into two camps.
    """

    items: tuple[str, ...]

    @classmethod
    def of(cls, items: Iterable[Column]) -> "ResponseStyle":
        return cls(tuple(item.name for item in items))

    def removed(self, values: Values) -> Values:
        return values | dict(zip(self.items, _deviations(self.items, values), strict=True))


def _deviations(names: Iterable[str], values: Values) -> Array:
    """Return a row for each item, less each person's mean."""
    answers = np.array([values[name] for name in names], np.float64)
    is_given = ~np.isnan(answers)
    answers -= answers.sum(axis=0, where=is_given) / np.maximum(is_given.sum(axis=0), 1)
    return answers


def rated_batteries(columns: Iterable[Column]) -> list[list[Column]]:
    """Return the items of each battery that is answered on a scale."""
    found: dict[str, list[Column]] = {}
    for column in columns:
        if column.battery and column.scale:
            found.setdefault(column.battery, []).append(column)
    return [items for items in found.values() if len(items) >= MIN_ANSWERS]


def straight_lined(batteries: list[list[Column]], values: Values) -> Array:
    """Mark those who gave one answer throughout each battery, and answered most of the items."""
    names = [[item.name for item in items] for items in batteries]
    answered = sum(~np.isnan(values[name]) for own in names for name in own)
    ends = (
        [reduce(pick, map(values.__getitem__, own)) for pick in (np.fmin, np.fmax)] for own in names
    )
    is_flat = ~np.any([lowest < highest for lowest, highest in ends], axis=0)
    return is_flat & (answered >= max(MIN_ANSWERS, sum(map(len, names)) / 2))
