"""Choose and fit a predictor, and get for each labelled row a prediction that never saw it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sortal.cluster.kmeans import kmeans
from sortal.compute.arrays import Array, as_points
from sortal.compute.blocks import map_in_turn
from sortal.discover.finding import Settings
from sortal.discover.likeness import likeness, with_segments
from sortal.discover.oddities import plain_line
from sortal.model.predictor import Reach
from sortal.progress import announce
from sortal.supervised import scoring
from sortal.supervised.fitting import MODELS, TREES, fit
from sortal.supervised.plain import Plain, softmax
from sortal.supervised.spreading import Graph
from sortal.table.columns import Column, Values
from sortal.table.encoder import Curve, Encoder, Encoding
from sortal.table.scaling import encoder_of, even_encoder
from sortal.vectors.pca import principal_axes

FOLDS, RACE_ROWS = 5, 6_000
SPREADING = "spreading"
FEW_A_CLASS = 10  # with fewer labels than this, cross-validation cannot tell models apart
MANY_A_CLASS = 500  # with more, unlabelled rows have nothing to add
CLEARLY = 2.0  # standard errors
FAITHFUL = 0.985  # of the spread labels, that a simple model must reproduce to be kept
MOST_TREE_WIDTH, MOST_BOOSTED_CLASSES = 300, 12
REACH_CENTRES = 48


@dataclass(frozen=True)
class Lesson:
    """`values` has the labelled rows first, in a random order, and then a sample of the others."""

    columns: list[Column]
    values: Values
    targets: Array
    classes: int
    texts: list[Encoding]
    dims: float | None
    settings: Settings
    asked: str | None = None  # the only kind of model that will do

    @property
    def rows(self) -> int:
        return len(self.values[self.columns[0].name])

    def some(self, rows: Array) -> Values:
        return {each.name: self.values[each.name][rows] for each in self.columns}

    def encoder(self, kind: str, rows: Array) -> Encoder:
        """Fit the scaling on these rows alone. Trees need none, and handle blanks themselves."""
        values = self.some(rows[:20_000])
        plain = [each for each in self.columns if each.kind != "text"]
        encodings: list[Encoding] = list(even_encoder(plain, values).encodings)
        if kind in TREES and not self.dims:
            encodings = [
                replace(plain_line(each.column, values[each.column.name]), blank=None)
                if isinstance(each, Curve)
                else each
                for each in encodings
            ]
        elif not plain and self.classes:  # a text's vector is short, and weights are shrunk
            return self._reduced(encoder_of([each.times(4.0) for each in self.texts]), values)
        return self._reduced(encoder_of([*encodings, *self.texts]), values)

    def _reduced(self, encoder: Encoder, values: Values) -> Encoder:
        if not self.dims:
            return encoder
        axes = principal_axes(encoder.encode(values))
        count = (
            int(self.dims)
            if self.dims >= 1
            else int(np.searchsorted(np.cumsum(axes.shares), self.dims)) + 1
        )
        return replace(encoder, projection=axes.directions[:, :count], centre=axes.mean)

    def train(self, kind: str, rows: Array, targets: Array | None = None) -> tuple[Encoder, Plain]:
        encoder = self.encoder(kind, np.r_[rows, len(self.targets) : self.rows])
        targets = self.targets[rows] if targets is None else targets
        return encoder, fit(
            kind, encoder.encode(self.some(rows)), targets, self.classes, self.settings.seed
        )

    @cached_property
    def space(self) -> Encoder:
        """It is fitted without any label, so it can be shared among the folds."""
        return (
            likeness(self.encoder("linear", np.arange(self.rows)), self.values, self.settings)
            if not self.dims
            else self.encoder("linear", np.arange(self.rows))
        )

    @cached_property
    def graph(self) -> Graph:
        points = self.space.encode(self.values)
        if len(self.targets) < 2 * FEW_A_CLASS * self.classes:  # more draw the borders themselves
            points = with_segments(self.space, points, self.values, self.settings)
        return Graph.of(points)

    def taught(self, labelled: Array) -> tuple[Array, Array]:
        """Return the rows that these rows' labels reach, and the class that each is given."""
        codes = self.graph.spread(labelled, self.targets[labelled], self.classes).argmax(axis=1)
        codes[labelled] = self.targets[labelled]
        rows = np.flatnonzero(self.graph.reached(labelled))
        return rows, codes[rows]

    def predict(self, kind: str, train: Array, test: Array) -> Array:
        if kind != SPREADING:
            encoder, plain = self.train(kind, train)
        elif self.asked:  # it may be unable to hold what was spread, so it is the one to judge
            encoder, plain = self.train(self.asked, *self.taught(train))
        else:
            return np.log(self.graph.spread(train, self.targets[train], self.classes)[test] + 1e-6)
        return plain.scores(encoder.encode(self.some(test)))

    def crossed(self, kind: str, folds: Array) -> Array:
        """Return the scores of the first rows, each from a fit on the other folds."""
        scores = np.empty((len(folds), self.classes or 1))

        def one(fold: int) -> None:
            announce(f"Trying {kind}", fold / (folds.max() + 1))
            scores[folds == fold] = self.predict(
                kind, np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            )

        map_in_turn(one, range(folds.max() + 1))
        return scores


@dataclass(frozen=True)
class Learnt:
    kind: str
    encoder: Encoder
    plain: Plain
    teacher: str  # the kind whose figures these are: `kind` itself, or SPREADING
    unseen: Array  # the teacher's scores for each labelled row, from fits without it
    fair: Array  # the same, but with the choice of kind made without the row too
    others: dict[str, Array]  # the scores of each kind that was tried, on the first rows
    reach: Reach | None


def learn_from(lesson: Lesson) -> Learnt:
    count, classes, targets = len(lesson.targets), lesson.classes, lesson.targets
    raced = min(count, RACE_ROWS)
    folds = scoring.folds_of(targets[:raced], classes, min(FOLDS if raced < 2_000 else 3, raced))
    tried = {kind: lesson.crossed(kind, folds) for kind in _entrants(lesson)}
    losses = {
        kind: scoring.losses(scores, targets[:raced], classes) for kind, scores in tried.items()
    }
    favourite = (
        SPREADING
        if SPREADING in tried and count < 2 * FEW_A_CLASS * classes
        else "boosting"
        if count > 2 * raced
        else None
    )
    teacher = _winner(losses, np.ones(raced, bool), favourite)
    fair = np.empty_like(tried[teacher])
    for fold in range(folds.max() + 1):
        kind = _winner(losses, folds != fold, favourite)
        scores = tried[kind]
        if classes:  # the kinds' scores are on different scales
            scores = scoring.sharpened(scores, scoring.sharpness_for(scores, targets[:raced]))
        fair[folds == fold] = scores[folds == fold]
    unseen = tried[teacher]
    if count > raced:
        unseen = fair = lesson.crossed(
            teacher, scoring.folds_of(targets, classes, FOLDS if count < 50_000 else 3)
        )
    announce("Fitting the model")
    kind, encoder, plain = (
        _student(lesson)
        if teacher == SPREADING
        else (teacher, *lesson.train(teacher, np.arange(count)))
    )
    return Learnt(
        kind,
        encoder,
        plain,
        teacher,
        unseen,
        fair,
        tried,
        _reach(lesson) if SPREADING in tried else None,
    )


def _entrants(lesson: Lesson) -> list[str]:
    count, classes, asked = len(lesson.targets), lesson.classes, lesson.asked
    kinds = [asked] if asked else list(MODELS if classes else MODELS[1:])
    if not asked and count < FEW_A_CLASS * max(classes, 2):
        kinds = [each for each in kinds if each in ("centroid", "linear")]
    elif not asked:
        is_wide = bool(lesson.texts) and sum(each.width for each in lesson.texts) > MOST_TREE_WIDTH
        kinds = [
            each
            for each in kinds
            if not (is_wide and each in TREES)
            and not (each == "boosting" and classes > MOST_BOOSTED_CLASSES)
        ]
    can_spread = (
        classes
        and lesson.rows - count > max(count / 10, 20)
        and count < MANY_A_CLASS * classes
        and count <= RACE_ROWS
    )
    return kinds + [SPREADING] * bool(can_spread)


def _winner(losses: dict[str, Array], rows: Array, favourite: str | None) -> str:
    """Return the kind of least loss on these rows, or the favourite unless it is clearly worse."""
    best = min(losses, key=lambda kind: losses[kind][rows].mean())
    if favourite not in losses or favourite is None:
        return best
    gaps = (losses[favourite] - losses[best])[rows]
    is_clear = len(gaps) >= 30 and gaps.mean() > CLEARLY * gaps.std() / np.sqrt(len(gaps))
    return best if is_clear else favourite


def _student(lesson: Lesson) -> tuple[str, Encoder, Plain]:
    """Teach the spread labels to the simplest model that can hold them."""
    rows, codes = lesson.taught(np.arange(len(lesson.targets)))
    kinds = ["linear"] if lesson.texts else ["linear", "forest"]
    for kind in [lesson.asked] if lesson.asked else kinds:
        encoder, plain = lesson.train(kind, rows, codes)
        found = plain.scores(encoder.encode(lesson.some(rows))).argmax(axis=1)
        if (found == codes).mean() >= FAITHFUL:
            break
    return kind, encoder, plain


def _reach(lesson: Lesson) -> Reach | None:
    reached = lesson.graph.reached(np.arange(len(lesson.targets)))
    if reached.all():
        return None
    points, rng = lesson.space.encode(lesson.values), lesson.settings.generator(10)
    parts = [
        kmeans(as_points(points[each]), min(REACH_CENTRES, each.sum()), rng).centres
        for each in (reached, ~reached)
    ]
    return Reach(
        lesson.space, np.vstack(parts), np.repeat([True, False], [len(each) for each in parts])
    )


def sharpness_of(lesson: Lesson, learnt: Learnt, rows: Array) -> float:
    """Return the factor on the model's scores that calibrates it on these labelled rows."""
    unseen, targets = learnt.unseen[rows], lesson.targets[rows]
    if learnt.teacher != SPREADING or lesson.asked:
        return scoring.sharpness_for(unseen, targets)
    # A student trained on its own guesses is too sure, so it is held to its teacher's confidence.
    wanted = scoring.calibrated(unseen, targets).max(axis=1).mean()
    scores = learnt.plain.scores(learnt.encoder.encode(lesson.values, slice(-3_000, None)))
    factors = np.geomspace(0.02, 12, 40)
    means = [softmax(scoring.sharpened(scores, each)).max(axis=1).mean() for each in factors]
    return float(factors[np.abs(np.array(means) - wanted).argmin()])
