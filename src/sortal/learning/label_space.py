"""Feature weighting: the space in which rows that lie close are likely to share a label."""

import numpy as np

from sortal.cluster import t_mixture
from sortal.compute.runtime.arrays import Array
from sortal.discover.base.types import Settings
from sortal.features.association import find_associations
from sortal.features.gaussianise import gaussianise
from sortal.features.mixture_input import FEW_COLUMNS, MAX_NUMBERS, mixture_input_of
from sortal.table.encoding.encoder import Curve, Encoder, Encoding
from sortal.table.encoding.scaling import weighted
from sortal.table.values.columns import Column, Values

MIN_WEIGHT = 0.1
ROWS = 3_000
CATEGORY_WEIGHT = 0.5
MIXTURE_ROWS = (100, 2_000)  # least and most
MAX_COMPONENTS, ROWS_A_COMPONENT = 20, 30  # to start from
MIN_SHARE, MIN_SIZE = 0.01, 8  # of a component
MIN_SEPARATION = 4.5  # standard deviations; two pieces of one even band lie 3.5 apart
COMPONENT_WEIGHT = (
    0.3  # of the rows' own spread: it settles border rows, and a label can overrule it
)


def weigh_features(encoder: Encoder, values: Values, settings: Settings) -> Encoder:
    """Weigh each column by its association with the others, which is how classes show."""
    non_text: list[Encoding] = [
        encoding for encoding in encoder.encodings if not encoding.column.is_embedded
    ]
    if len(non_text) <= FEW_COLUMNS:
        return encoder
    strength = find_associations([encoding.column for encoding in non_text], values).strength
    for column in (curve.column for curve in non_text if isinstance(curve, Curve)):
        if strength.get(column.name) == 0:
            own = values[column.name][:ROWS]
            if gaussianise(column, own, settings.generator(9), keep_shapes=False).has_modes:
                strength[column.name] = np.inf
    associated = [value for value in strength.values() if 0 < value < np.inf]
    if len(associated) < 2:
        return encoder
    median = float(np.median(associated))

    def weight(column: Column) -> float:
        if not (own := strength.get(column.name)):
            return MIN_WEIGHT**2
        share = float(np.clip((own / median) ** 0.5, MIN_WEIGHT, 1))
        return share * CATEGORY_WEIGHT if column.is_category else share

    return weighted(
        encoder, {encoding.column.name: weight(encoding.column) for encoding in non_text}
    )


def with_components(space: Encoder, points: Array, values: Values, settings: Settings) -> Array:
    """Add an axis for each set of a t mixture's components that touch, to move the sets apart."""
    columns, count = space.columns, min(len(points), MIXTURE_ROWS[1])
    is_wide = len(columns) > MAX_NUMBERS or any(column.is_embedded for column in columns)
    if is_wide or count < MIXTURE_ROWS[0]:
        return points
    some = {column.name: values[column.name][:count] for column in columns}
    associations = find_associations(columns, some)
    columns = [column for column in columns if column.name not in associations.redundant]
    if not (mixed := mixture_input_of(columns, some, associations)):
        return points
    start, min_rows = (
        min(MAX_COMPONENTS, count // ROWS_A_COMPONENT),
        max(MIN_SHARE * count, MIN_SIZE),
    )
    fit = t_mixture.select_components(mixed.rows, start, settings.generator(9), min_rows)
    costs = mixed.assigner(fit.components).costs(mixed.encoder.encode(values))
    touch = t_mixture.separations(fit.components) < MIN_SEPARATION
    sets = np.unique(np.linalg.matrix_power(touch, len(touch)), axis=1)  # components by sets
    axes = sets[costs.argmin(axis=1)] * points.var(axis=0).sum() ** 0.5
    return np.hstack([points, COMPONENT_WEIGHT * axes], dtype=points.dtype)
