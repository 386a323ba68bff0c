"""The columns and rows as the search for natural groups sees them."""

from dataclasses import dataclass, replace

import numpy as np

from sortal.cluster import t_mixture
from sortal.compute.runtime.arrays import Array
from sortal.compute.runtime.parallel import map_blocks
from sortal.features.association import Associations
from sortal.features.gaussianise import Gaussianised, gaussianise
from sortal.features.imputation import hot_deck
from sortal.model.assigners import Mixture
from sortal.table.encoding.encoder import Curve, Encoder, Lookup
from sortal.table.encoding.scaling import encoder_of
from sortal.table.values.columns import Column, Values

FEW_COLUMNS = 3  # in so few, groups may have any shape, and need show no association
MAX_NUMBERS = 40  # the most associated; covariances grow as a square
MAX_BLANK = 0.45  # of a column; beyond it the filled values make groups of their own


@dataclass(frozen=True)
class MixtureInput:
    encoder: Encoder
    rows: t_mixture.MixedData
    on_point_mass: Array  # (rows, numbers)

    def __getitem__(self, some: Array | slice) -> "MixtureInput":
        return replace(self, rows=self.rows[some], on_point_mass=self.on_point_mass[some])

    @property
    def measures(self) -> list[str]:
        """The columns that the numbers are, or none if they are axes."""
        columns = self.encoder.columns if self.encoder.projection is None else []
        return [column.name for column in columns if column.is_measure]

    def numbers_only(self) -> "MixtureInput":
        curves = tuple(
            encoding for encoding in self.encoder.encodings if isinstance(encoding, Curve)
        )
        rows = t_mixture.MixedData.numeric(self.rows.numbers)
        return MixtureInput(Encoder(curves), rows, self.on_point_mass)

    def assigner(self, components: t_mixture.Components) -> Mixture:
        spans, numbers = self.encoder.spans, None
        if self.encoder.projection is None:
            numbers = np.array([spans[name].start for name in self.measures], np.intp)
        return Mixture.from_parameters(
            components.means,
            components.precision_cholesky,
            components.log_peaks(components.sizes.sum()),
            components.dof,
            numbers,
            components.level_probabilities,
        )


def mixture_input_of(
    columns: list[Column],
    values: Values,
    associations: Associations | None,
    open_ended: bool = False,
) -> MixtureInput | None:
    """Keep the columns that could hold groups, or with no `associations` all of them."""
    measures = [column for column in columns if column.is_measure]
    if associations:
        measures = [
            column
            for column in measures
            if column.name in associations.required
            or np.isnan(values[column.name]).mean() <= MAX_BLANK
        ]
    keep_shapes = len(columns) <= FEW_COLUMNS and not open_ended

    def gaussianised(at: int) -> Gaussianised:
        column, rng = measures[at], np.random.default_rng([0, 4, at])
        return gaussianise(column, values[column.name], rng, keep_shapes, open_ended)

    numbers = map_blocks(gaussianised, range(len(measures)))
    categories = [column for column in columns if column.is_category]
    if associations:
        numbers, categories = _promising(numbers, categories, associations)
    aliased_levels = associations.aliased_levels if associations else {}
    lookups = [
        _one_hot(column, values[column.name], aliased_levels.get(column.name, []))
        for column in categories
    ]
    lookups = [lookup for lookup in lookups if lookup.width]
    return _assembled(numbers, lookups, values) if numbers or lookups else None


def _assembled(found: list[Gaussianised], lookups: list[Lookup], values: Values) -> MixtureInput:
    """Lay the columns out in the encoder's order."""
    encoder = encoder_of([*(number.curve for number in found), *lookups])
    count = len(values[encoder.columns[0].name])
    by_name = {number.curve.column.name: number for number in found}
    found = [by_name[column.name] for column in encoder.columns if column.is_measure]
    lookups = [encoding for encoding in encoder.encodings if isinstance(encoding, Lookup)]
    numbers = np.array([number.jittered for number in found]).reshape(-1, count).T
    on_point_mass = np.array([number.on_point_mass for number in found], bool).reshape(-1, count).T
    indicators = (lookup.encode(values[lookup.column.name]).T for lookup in lookups)
    levels = np.vstack([np.empty((0, count)), *indicators])
    overall, dof = levels.mean(axis=1), len(levels) - len(lookups)
    rows = t_mixture.MixedData(
        hot_deck(numbers), levels.astype(np.float32, order="C"), overall, dof
    )
    return MixtureInput(encoder, rows, on_point_mass)


def _promising(
    numbers: list[Gaussianised], categories: list[Column], associations: Associations
) -> tuple[list[Gaussianised], list[Column]]:
    def strength(number: Gaussianised) -> float:
        return associations.strength[number.curve.column.name] + 0.5 * number.has_modes

    if len(numbers) > FEW_COLUMNS or (categories and not any(map(strength, numbers))):
        numbers = sorted(filter(strength, numbers), key=strength, reverse=True)[:MAX_NUMBERS]
    return numbers, [column for column in categories if associations.strength[column.name]]


def _one_hot(column: Column, codes: Array, aliased_levels: list[int]) -> Lookup:
    """Aliased levels, and those that the sample lacks, get no axis: they say nothing."""
    seen = np.setdiff1d(codes, aliased_levels)
    axes = np.eye(column.blank + 1)[:, seen if len(seen) > 1 else []]
    return Lookup(column, axes, "odds for each value")
