"""Fit Student's t mixtures to rows of any width. Wide ones get a low-rank covariance."""

from dataclasses import dataclass, replace

import numpy as np

from sortal.anomaly.spiked import Subspace, fit_subspace
from sortal.cluster.t_mixture import Components, MixedData
from sortal.compute.runtime.arrays import Array
from sortal.model.assigners import Mixture

MAX_FULL_WIDTH = 150  # numbers; the cost of a full covariance grows as their square
# With fewer rows, it fits them so closely that all new rows would look far.
MIN_ROWS_A_NUMBER, FEW_NUMBERS = 8, 10


@dataclass(frozen=True)
class Narrowed:
    """Rows to fit a mixture to: as they came, or their standardised coordinates in a subspace."""

    rows: MixedData
    subspace: Subspace | None = None
    centre: Array | float = 0.0
    units: Array | float = 1.0  # of the coordinates

    @classmethod
    def of(cls, rows: MixedData) -> "Narrowed":
        if rows.numbers.shape[1] <= np.clip(
            len(rows) // MIN_ROWS_A_NUMBER, FEW_NUMBERS, MAX_FULL_WIDTH
        ):
            return cls(rows)
        centred = rows.numbers - (centre := rows.numbers.mean(axis=0))
        coordinates = (subspace := fit_subspace(centred)).coordinates(centred)
        units = coordinates.std(axis=0) + 1e-9
        return cls(replace(rows, numbers=coordinates / units), subspace, centre, units)

    def mixture(self, components: Components, numbers: Array | None = None) -> Mixture:
        """`numbers` are the places of the numbers among the encoded columns."""
        means, cholesky = components.means, components.precision_cholesky
        if self.subspace:
            means = self.centre + self.subspace.offsets(means * self.units)
            cholesky = cholesky / np.reshape(self.units, (-1, 1))
        log_peaks, levels = (
            components.log_peaks(components.sizes.sum()),
            components.level_probabilities,
        )
        return Mixture.from_parameters(
            means, cholesky, log_peaks, components.dof, numbers, levels, self.subspace
        )
