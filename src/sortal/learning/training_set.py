"""Rows to learn from, and how each kind of model is fitted to some of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.compute.runtime.parallel import map_in_turn
from sortal.discover.base.types import Settings
from sortal.features.unclipped import linear_curve
from sortal.learning.label_space import weigh_features, with_components
from sortal.learning.seasonality import cycles_in
from sortal.progress import announce
from sortal.supervised.fitting import TREES, fit
from sortal.supervised.label_spreading import FEW_A_CLASS, LabelGraph
from sortal.supervised.plain import ArrayPredictor
from sortal.supervised.splits import Fold, Split
from sortal.table.encoding.encoder import Curve, Encoder, Encoding, Seasonal
from sortal.table.encoding.scaling import encoder_of, indicators, standard_encoder
from sortal.table.values.columns import Column, Values
from sortal.vectors.pca import principal_axes

SPREADING = "spreading"
SCALING_ROWS = 20_000
TEXT_LENGTH = 4.0  # of a vector; at 1, a classifier's penalty would shrink its weights too far


@dataclass(frozen=True)
class TrainingSet:
    """`values` has the labelled rows first, in a random order, and then a sample of the others."""

    columns: list[Column]
    values: Values
    targets: Array
    classes: int  # 0 for a number
    texts: list[Encoding]
    dims: float | None
    settings: Settings
    asked: str | None = None  # the only kind of model that will do
    split: Split = field(default_factory=Split)
    trend: str | None = None  # the column of times, which new rows will lie beyond
    _scalings: dict[bytes, Encoder] = field(default_factory=dict, init=False)  # each fold's

    @property
    def rows(self) -> int:
        return len(self.values[self.columns[0].name])

    @property
    def has_few_labels(self) -> bool:
        return len(self.targets) < FEW_A_CLASS * self.classes

    def some(self, rows: Array | slice) -> Values:
        return {column.name: self.values[column.name][rows] for column in self.columns}

    @cached_property
    def cycles(self) -> dict[str, tuple[float, ...]]:
        """The periods that the target follows, for the dates that have any."""
        dates = (column.name for column in self.columns if column.unit == "date")
        count, targets = len(self.targets), self.targets
        found = {
            name: cycles_in(self.values[name][:count], targets, self.classes) for name in dates
        }
        return {name: periods for name, periods in found.items() if periods}

    def _encoder_of(self, encodings: Iterable[Encoding]) -> Encoder:
        return encoder_of(
            [
                Seasonal(own, self.cycles[own.column.name])
                if isinstance(own, Curve) and own.column.name in self.cycles
                else own
                for own in encodings
            ]
        )

    @cached_property
    def _unscaled(self) -> Encoder:
        """Trees see only the order of a column's values, and handle blanks themselves."""
        values = self.some(slice(SCALING_ROWS))
        encodings = [
            indicators(column, values[column.name])
            if column.is_category
            else replace(linear_curve(column, values[column.name]), blank=None)
            for column in self.columns
            if not column.is_embedded
        ]
        return self._encoder_of([*encodings, *self.texts])

    def _scaled(self, rows: Array) -> Encoder:
        """Fit the scaling on these rows alone."""
        if (key := rows[:SCALING_ROWS].tobytes()) in self._scalings:
            return self._scalings[key]
        values, texts = self.some(rows[:SCALING_ROWS]), self.texts
        non_text = [column for column in self.columns if not column.is_embedded]
        if self.classes and not non_text:
            texts = [text.times(TEXT_LENGTH) for text in texts]
        trends = [own for own in non_text if own.name == self.trend and own.is_measure]
        plain = standard_encoder([own for own in non_text if own not in trends], values).encodings
        encoder = self._encoder_of(
            [*plain, *(linear_curve(own, values[own.name]) for own in trends), *texts]
        )
        if self.dims:
            axes = principal_axes(encoder.encode(values))
            encoder = replace(encoder, projection=axes.leading(self.dims), centre=axes.mean)
        return self._scalings.setdefault(key, encoder)

    def train(
        self, kind: str, rows: Array, targets: Array | None = None
    ) -> tuple[Encoder, ArrayPredictor]:
        if kind in TREES and not self.dims:
            encoder = self._unscaled
        else:
            encoder = self._scaled(np.union1d(rows, np.arange(len(self.targets), self.rows)))
        matrix = encoder.encode(self.some(rows))
        targets = self.targets[rows] if targets is None else targets
        return encoder, fit(kind, matrix, targets, self.classes, self.settings.seed)

    @cached_property
    def space(self) -> Encoder:
        """But for the choice of cycles it needs no label, so the folds can share it."""
        encoder = self._scaled(np.arange(self.rows))
        return encoder if self.dims else weigh_features(encoder, self.values, self.settings)

    @cached_property
    def points(self) -> Array:
        return self.space.encode(self.values)

    @cached_property
    def graph(self) -> LabelGraph:
        if self.has_few_labels:
            return LabelGraph.of(
                with_components(self.space, self.points, self.values, self.settings)
            )
        return LabelGraph.of(self.points)

    def _spread(self, labelled: Array) -> Array:
        return np.log(self.graph.spread(labelled, self.targets[labelled], self.classes) + 1e-6)

    @cached_property
    def spread_scores(self) -> Array:
        """Every row's scores from spreading all the labels."""
        return self._spread(np.arange(len(self.targets)))

    def pseudo_labels(self, labelled: Array) -> tuple[Array, Array]:
        """Return the rows that these rows' labels reach, and the class that each is given."""
        is_all = len(labelled) == len(self.targets)
        codes = (self.spread_scores if is_all else self._spread(labelled)).argmax(axis=1)
        codes[labelled] = self.targets[labelled]
        rows = np.flatnonzero(self.graph.reached(labelled))
        return rows, codes[rows]

    def predict(self, kind: str, train: Array, test: Array) -> Array:
        if kind != SPREADING:
            encoder, predictor = self.train(kind, train)
        elif self.asked:  # it may be unable to fit the pseudo-labels, so it is the one to judge
            encoder, predictor = self.train(self.asked, *self.pseudo_labels(train))
        else:
            return self._spread(train)[test]
        return predictor.scores(encoder.encode(self.some(test)))

    def cross_val_predict(self, kind: str, folds: list[Fold]) -> Array:
        """Return the out-of-fold scores of the rows that are tested, in their order."""

        def predict_fold(at: int) -> Array:
            announce(f"Trying {kind}", at / len(folds))
            return self.predict(kind, *folds[at])

        scores = np.concatenate(map_in_turn(predict_fold, range(len(folds))), dtype=np.float64)
        return scores[np.argsort(np.concatenate([fold.test for fold in folds]))]
