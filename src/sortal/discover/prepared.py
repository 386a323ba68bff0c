"""The columns and rows as the search for natural groups sees them."""

from dataclasses import dataclass, replace

import numpy as np

from sortal.cluster import latent
from sortal.compute.arrays import Array
from sortal.compute.blocks import map_blocks
from sortal.discover.finding import Settings
from sortal.discover.relevance import Ties
from sortal.discover.straighten import Straightened, straighten
from sortal.model.assigners import Mixture
from sortal.table.columns import Column, Values
from sortal.table.encoder import Curve, Encoder, Lookup
from sortal.table.scaling import encoder_of

FEW_COLUMNS = 3  # in so few, groups may have any shape, and need show no tie between columns
MOST_NUMBERS, MOST_CATEGORIES = 40, 20  # those most tied to others; covariances grow as a square
MOST_BLANK = 0.3
DONORS = 2_000


@dataclass(frozen=True)
class Prepared:
    encoder: Encoder
    rows: latent.Rows
    piled: Array  # (rows, numbers)

    def __getitem__(self, some: Array | slice) -> "Prepared":
        return replace(self, rows=self.rows[some], piled=self.piled[some])

    @property
    def level_spans(self) -> dict[str, slice]:
        """Where each category lies among the rows' levels."""
        return Encoder(
            tuple(each for each in self.encoder.encodings if isinstance(each, Lookup))
        ).spans

    def with_one_category(self, name: str) -> "Prepared":
        rows, levels = self.rows, self.level_spans[name]
        rows = latent.Rows(
            rows.numbers, rows.levels[levels], rows.overall[levels], levels.stop - levels.start - 1
        )
        kept = (
            each
            for each in self.encoder.encodings
            if each.column.is_measure or each.column.name == name
        )
        return Prepared(Encoder(tuple(kept)), rows, self.piled)

    def smooth(self) -> tuple[Encoder, Array]:
        """Return the numbers that have no pile, which would draw a shape of its own."""
        curves = [each for each in self.encoder.encodings if isinstance(each, Curve)]
        kept = np.flatnonzero(~self.piled.any(axis=0))
        return Encoder(tuple(replace(curves[at], blank=0.0) for at in kept)), self.rows.numbers[
            :, kept
        ]

    def assigner(self, components: latent.Components) -> Mixture:
        spans = self.encoder.spans
        numbers = np.array(
            [spans[each.name].start for each in self.encoder.columns if each.is_measure], np.intp
        )
        costs = np.zeros((len(components), self.encoder.width))
        costs[:, np.delete(np.arange(self.encoder.width), numbers)] = -2 * np.log(components.odds)
        constants = -2 * components.constants(components.sizes.sum())
        return Mixture(
            numbers, components.means, components.factors, components.tails, costs, constants
        )


def prepare(
    columns: list[Column],
    values: Values,
    ties: Ties | None,
    settings: Settings,
    open_ended: bool = False,
) -> Prepared | None:
    """Keep the columns that could hold groups, or with no `ties` all. None if there are none."""
    measures = [
        each
        for each in columns
        if each.is_measure and (not ties or np.isnan(values[each.name]).mean() <= MOST_BLANK)
    ]
    found = map_blocks(
        lambda at: straighten(
            measures[at],
            values[measures[at].name],
            settings.generator(4, at),
            len(columns) <= FEW_COLUMNS and not open_ended,
            open_ended,
        ),
        range(len(measures)),
    )
    categories = [each for each in columns if each.is_category]
    if ties:
        found, categories = _promising(found, categories, ties)
    lookups = [
        _one_hot(each, values[each.name], ties.echoes.get(each.name, []) if ties else [])
        for each in categories
    ]
    encoder = encoder_of(
        [*(each.curve for each in found), *(each for each in lookups if each.width)]
    )
    if not encoder.encodings:
        return None
    count, by_name = len(values[columns[0].name]), {each.curve.column.name: each for each in found}
    found = [by_name[each.name] for each in encoder.columns if each.is_measure]
    lookups = [each for each in encoder.encodings if isinstance(each, Lookup)]
    numbers = np.array([each.spread for each in found]).reshape(-1, count).T
    piled = np.array([each.piled for each in found], bool).reshape(-1, count).T
    levels = np.vstack(
        [np.empty((0, count)), *(each.encode(values[each.column.name]).T for each in lookups)]
    )
    rows = latent.Rows(
        _filled(numbers),
        levels.astype(np.float32, order="C"),
        levels.mean(axis=1),
        len(levels) - len(lookups),
    )
    return Prepared(encoder, rows, piled)


def _promising(
    numbers: list[Straightened], categories: list[Column], ties: Ties
) -> tuple[list[Straightened], list[Column]]:
    def strength(each: Straightened) -> float:
        return ties.strength[each.curve.column.name] + 0.5 * each.has_modes

    if len(numbers) > FEW_COLUMNS or (categories and not any(map(strength, numbers))):
        numbers = sorted(filter(strength, numbers), key=strength, reverse=True)[:MOST_NUMBERS]
    tied = [each for each in categories if ties.strength[each.name]]
    return numbers, sorted(tied, key=lambda each: -ties.strength[each.name])[:MOST_CATEGORIES]


def _one_hot(column: Column, codes: Array, echoes: list[int]) -> Lookup:
    """Echoes, and levels that the sample lacks, get no axis: they say nothing either way."""
    seen = np.setdiff1d(codes, echoes)
    return Lookup(
        column, np.eye(column.blank + 1)[:, seen if len(seen) > 1 else []], "odds for each value"
    )


def _filled(numbers: Array) -> Array:
    """Give each blank the value from the complete row that is nearest in the other columns."""
    blank = np.isnan(numbers)
    numbers, gappy = np.where(blank, 0, numbers), blank.any(axis=1)
    if gappy.any() and len(donors := numbers[~gappy][:DONORS]):
        for rows in np.array_split(np.flatnonzero(gappy), 1 + gappy.sum() // 500):
            distances = ~blank[rows] @ np.square(donors).T - 2 * numbers[rows] @ donors.T
            chosen = np.where(blank[rows].all(axis=1), rows % len(donors), distances.argmin(axis=1))
            numbers[rows] = np.where(blank[rows], donors[chosen], numbers[rows])
    return np.ascontiguousarray(numbers)
