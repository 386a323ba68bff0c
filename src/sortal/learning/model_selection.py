"""Model selection by cross-validation, which also gives labelled rows out-of-fold scores.

The kinds that cannot be told from the best are averaged. Label spreading cannot score new rows, so
where it is selected it is the teacher, and a student is fitted to its pseudo-labels.
"""

from dataclasses import dataclass

import numpy as np

from sortal.cluster.kmeans import kmeans
from sortal.compute.runtime.arrays import Array, as_points
from sortal.learning.training_set import SPREADING, TrainingSet
from sortal.model.predictor import LabelCoverage, side_by_side
from sortal.progress import announce
from sortal.supervised import scoring
from sortal.supervised.fitting import MODELS, TREES
from sortal.supervised.plain import ArrayPredictor, Average, mean_scores, softmax
from sortal.supervised.splits import Fold, Split, tested_rows
from sortal.table.encoding.encoder import Encoder

AVERAGE = "average"
SELECTION_ROWS = 6_000
MIN_LABELS_PER_CLASS = 10  # with fewer, cross-validation cannot tell models apart
MAX_SPREADING_LABELS_PER_CLASS = 500  # with more, unlabelled rows have nothing to add
# Standard errors by which a kind may trail the best. Of 15 pairs, one often differs by 2 by chance.
DEFAULT_MAY_TRAIL, MEMBER_MAY_TRAIL = 2.0, 3.0
MIN_COMPARED_ROWS = 30
MIN_FIDELITY = 0.985  # of the pseudo-labels, that a simple student must reproduce to be kept
MAX_TREE_WIDTH, MAX_BOOSTED_CLASSES = 300, 12
COVERAGE_CENTRES = 48
CONFIDENCE_ROWS = 3_000
ByKind = dict[str, Array]


@dataclass(frozen=True)
class FittedPredictor:
    kind: str  # or AVERAGE
    encoders: tuple[Encoder, ...]  # `plain` takes their matrices side by side
    plain: ArrayPredictor
    teachers: list[str]  # the kinds whose figures these are, the best first; one may be SPREADING
    tested: Array  # the labelled rows that a fold tests: all, or the later ones
    out_of_fold: Array  # the teachers' scores for those rows, from fits without them
    nested_out_of_fold: Array  # the same, but with the choice of kinds made without the row too
    without_own_label: Array  # scores for every labelled row, from fits to rows of any time
    candidate_scores: ByKind  # the scores of each kind that was tried, on the first tested rows
    losses: dict[str, float]  # of those scores: the Brier score, or the mean squared error
    coverage: LabelCoverage | None


def select_model(training: TrainingSet) -> FittedPredictor:
    count, classes, split = len(training.targets), training.classes, training.split
    first = training.targets[:SELECTION_ROWS]
    folds = split.folds(first, classes, 5 if count < 2_000 else 3)
    tested = tested_rows(folds)
    tried = {kind: training.cross_val_predict(kind, folds) for kind in _candidates(training)}
    losses = {kind: scoring.losses(own, first[tested], classes) for kind, own in tried.items()}
    teachers = _good_kinds(training, losses)
    if count > len(first):
        tested, chosen = _on_all_rows(training, teachers, split)
        out_of_fold = nested = _averaged(training, chosen, tested)
    else:
        chosen = {kind: tried[kind] for kind in teachers}
        out_of_fold = _averaged(training, chosen, tested)
        nested = _nested(training, tried, losses, folds)
    without_own_label = out_of_fold
    if len(tested) < count:
        rows, scores = _on_all_rows(training, teachers, split.timeless)
        without_own_label = _averaged(training, scores, rows)
    announce("Fitting the model")
    return FittedPredictor(
        *_fitted(training, chosen, tested),
        teachers,
        tested,
        out_of_fold,
        nested,
        without_own_label,
        tried,
        {kind: float(loss.mean()) for kind, loss in losses.items()},
        _label_coverage(training) if SPREADING in tried else None,
    )


def _candidates(training: TrainingSet) -> list[str]:
    count, classes = len(training.targets), training.classes
    excluded = set() if classes else {"centroid"}
    if count < MIN_LABELS_PER_CLASS * max(classes, 2):
        excluded |= {*TREES, "network"}
    if sum(text.width for text in training.texts) > MAX_TREE_WIDTH:
        excluded |= {*TREES}
    if classes > MAX_BOOSTED_CLASSES:
        excluded.add("boosting")
    kinds = (
        [training.asked] if training.asked else [kind for kind in MODELS if kind not in excluded]
    )
    has_unlabelled = training.rows - count > max(count / 10, 20)
    can_spread = (
        has_unlabelled
        and count < MAX_SPREADING_LABELS_PER_CLASS * classes
        and count <= SELECTION_ROWS
    )
    return kinds + [SPREADING] * can_spread


def _good_kinds(training: TrainingSet, losses: ByKind) -> list[str]:
    """Return the kinds that are not clearly worse than the best, in order of loss.

    Cross-validation understates spreading if folds hide a group's only label, and boosting if it is
    run on a small part of the labels. So there, that kind is taken alone unless it clearly loses.
    """
    ranked = sorted(losses, key=lambda kind: losses[kind].mean())
    best, has_many = losses[ranked[0]], len(training.targets) > 2 * SELECTION_ROWS

    def is_close(kind: str, errors: float) -> bool:
        trails = scoring.is_clearly_positive(losses[kind] - best, errors)
        return len(best) < MIN_COMPARED_ROWS or not trails

    default = SPREADING if training.has_few_labels else "boosting" if has_many else ""
    if default in losses and is_close(default, DEFAULT_MAY_TRAIL):
        return [default]
    if has_many or training.asked:
        return ranked[:1]
    return [kind for kind in ranked if is_close(kind, MEMBER_MAY_TRAIL)]


def _on_all_rows(training: TrainingSet, kinds: list[str], split: Split) -> tuple[Array, ByKind]:
    targets = training.targets
    folds = split.folds(targets, training.classes, 5 if len(targets) < 50_000 else 3)
    return tested_rows(folds), {kind: training.cross_val_predict(kind, folds) for kind in kinds}


def _calibrating(training: TrainingSet, scores: ByKind, rows: Array) -> dict[str, float]:
    """Return each kind's inverse temperature, since their scores are on different scales."""
    targets = training.targets[rows]
    kinds = scores if training.classes else ()
    return {kind: scoring.fit_inverse_temperature(scores[kind], targets) for kind in kinds}


def _averaged(training: TrainingSet, scores: ByKind, rows: Array) -> Array:
    if len(scores) == 1:
        return next(iter(scores.values()))
    return mean_scores(list(scores.values()), list(_calibrating(training, scores, rows).values()))


def _nested(training: TrainingSet, tried: ByKind, losses: ByKind, folds: list[Fold]) -> Array:
    tested = tested_rows(folds)
    factors = _calibrating(training, tried, tested)
    result = np.empty((len(tested), training.classes or 1))
    for fold in folds:
        own = np.isin(tested, fold.test)
        others = own if own.all() else ~own  # two dates give only one fold
        kinds = _good_kinds(training, {kind: loss[others] for kind, loss in losses.items()})
        scores = [tried[kind][own] for kind in kinds]
        result[own] = mean_scores(scores, [factors[kind] for kind in kinds if factors])
    return result


def _fitted(
    training: TrainingSet, scores: ByKind, rows: Array
) -> tuple[str, tuple[Encoder, ...], ArrayPredictor]:
    """Fit these kinds to all the labels. `scores` are theirs out of fold, for `rows`."""
    every = np.arange(len(training.targets))
    members = {
        kind: _distil(training) if kind == SPREADING else (kind, *training.train(kind, every))
        for kind in scores
    }
    if len(members) == 1:
        [(kind, encoder, plain)] = members.values()
        return kind, (encoder,), plain
    factors = _calibrating(training, scores, rows)
    if SPREADING in members:
        _, encoder, student = members[SPREADING]
        factors[SPREADING] = _held_to_teacher(
            training, (encoder,), student, scores[SPREADING], rows
        )
    encoders = {id(encoder): encoder for _, encoder, _ in members.values()}
    stops = dict(zip(encoders, np.cumsum([own.width for own in encoders.values()]), strict=True))
    spans = np.array(
        [(stops[id(own)] - own.width, stops[id(own)]) for _, own, _ in members.values()]
    )
    plains = tuple(plain for _, _, plain in members.values())
    return AVERAGE, tuple(encoders.values()), Average(plains, spans, tuple(factors.values()))


def _distil(training: TrainingSet) -> tuple[str, Encoder, ArrayPredictor]:
    """Return the simplest student that reproduces the pseudo-labels."""
    rows, codes = training.pseudo_labels(np.arange(len(training.targets)))
    kinds = ["linear"] if training.texts else ["linear", "forest"]
    for kind in [training.asked] if training.asked else kinds:
        encoder, predictor = training.train(kind, rows, codes)
        found = predictor.scores(encoder.encode(training.some(rows))).argmax(axis=1)
        if (found == codes).mean() >= MIN_FIDELITY:
            break
    return kind, encoder, predictor


def _label_coverage(training: TrainingSet) -> LabelCoverage | None:
    reached = training.graph.reached(np.arange(len(training.targets)))
    if reached.all():
        return None
    rng = training.settings.generator(10)
    near, far = (
        kmeans(as_points(training.points[side]), min(COVERAGE_CENTRES, side.sum()), rng).centres
        for side in (reached, ~reached)
    )
    return LabelCoverage(
        training.space, np.vstack([near, far]), np.arange(len(near) + len(far)) < len(near)
    )


def inverse_temperature_of(training: TrainingSet, fitted: FittedPredictor, fair: Array) -> float:
    """Temperature scaling (Guo and others, 2017): the factor on the scores, from those of the
    tested rows that `fair` marks."""
    out_of_fold, rows = fitted.out_of_fold[fair], fitted.tested[fair]
    if fitted.teachers != [SPREADING] or training.asked:
        return scoring.fit_inverse_temperature(out_of_fold, training.targets[rows])
    return _held_to_teacher(training, fitted.encoders, fitted.plain, out_of_fold, rows)


def _held_to_teacher(
    training: TrainingSet,
    encoders: tuple[Encoder, ...],
    student: ArrayPredictor,
    out_of_fold: Array,
    rows: Array,
) -> float:
    """A student of pseudo-labels is too sure. Return the factor that gives it the mean confidence
    of its teacher, who is calibrated by its scores for `rows`, `out_of_fold`.

    Both are asked about the table's rows: a picked row, without its label, is the hardest there is.
    """

    def confidence(scores: Array, factor: float) -> float:
        return softmax(scoring.temperature_scaled(scores, factor)).max(axis=1).mean()

    some, factors = slice(-CONFIDENCE_ROWS, None), scoring.INVERSE_TEMPERATURES
    teachers = scoring.fit_inverse_temperature(out_of_fold, training.targets[rows])
    wanted = confidence(training.spread_scores[some], teachers)
    scores = student.scores(side_by_side(encoders, training.values, some))
    return float(min(factors, key=lambda factor: abs(confidence(scores, factor) - wanted)))
