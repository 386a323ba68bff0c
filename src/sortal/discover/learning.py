"""Choose and fit a predictor, and get for each labelled row a prediction that never saw it."""

from dataclasses import dataclass

import numpy as np

from sortal.cluster.kmeans import kmeans
from sortal.compute.arrays import Array, as_points
from sortal.discover.lesson import SPREADING, Lesson
from sortal.model.predictor import Reach
from sortal.progress import announce
from sortal.supervised import scoring
from sortal.supervised.fitting import MODELS, TREES
from sortal.supervised.plain import Plain, softmax
from sortal.table.encoder import Encoder

RACE_ROWS = 6_000
LEAST_A_CLASS = 10  # with fewer labels than this, cross-validation cannot tell models apart
MANY_A_CLASS = 500  # with more, unlabelled rows have nothing to add
CLEARLY = 2.0  # standard errors
FAITHFUL = 0.985  # of the spread labels, that a simple model must reproduce to be kept
MOST_TREE_WIDTH, MOST_BOOSTED_CLASSES = 300, 12
REACH_CENTRES = 48


@dataclass(frozen=True)
class Learnt:
    kind: str
    encoder: Encoder
    plain: Plain
    teacher: str  # the kind whose figures these are: `kind` itself, or SPREADING
    unseen: Array  # the teacher's scores for each labelled row, from fits without it
    fair: Array  # the same, but with the choice of kind made without the row too
    others: dict[str, Array]  # the scores of each kind that was tried, on the first rows
    losses: dict[str, float]  # of those scores: the Brier score, or the mean squared error
    reach: Reach | None


def learn_from(lesson: Lesson) -> Learnt:
    count, classes = len(lesson.targets), lesson.classes
    raced = lesson.targets[:RACE_ROWS]
    folds = scoring.folds_of(raced, classes, min(5 if count < 2_000 else 3, count))
    tried = {kind: lesson.crossed(kind, folds) for kind in _entrants(lesson)}
    losses = {kind: scoring.losses(scores, raced, classes) for kind, scores in tried.items()}
    favourite = _favourite(lesson)
    teacher = _winner(losses, folds >= 0, favourite)
    if count > len(raced):
        folds = scoring.folds_of(lesson.targets, classes, 5 if count < 50_000 else 3)
        unseen = fair = lesson.crossed(teacher, folds)
    else:
        unseen, fair = tried[teacher], np.empty_like(tried[teacher])
        for fold in range(folds.max() + 1):
            scores = tried[_winner(losses, folds != fold, favourite)]
            if classes:  # the kinds' scores are on different scales
                scores = scoring.sharpened(scores, scoring.sharpness_for(scores, raced))
            fair[folds == fold] = scores[folds == fold]
    announce("Fitting the model")
    if teacher == SPREADING:
        fitted = _student(lesson)
    else:
        fitted = teacher, *lesson.train(teacher, np.arange(count))
    reach = _reach(lesson) if SPREADING in tried else None
    means = {kind: float(each.mean()) for kind, each in losses.items()}
    return Learnt(*fitted, teacher, unseen, fair, tried, means, reach)


def _entrants(lesson: Lesson) -> list[str]:
    count, classes = len(lesson.targets), lesson.classes
    barred = set() if classes else {"centroid"}
    if count < LEAST_A_CLASS * max(classes, 2):
        barred |= {*TREES, "network"}
    if sum(each.width for each in lesson.texts) > MOST_TREE_WIDTH:
        barred |= {*TREES}
    if classes > MOST_BOOSTED_CLASSES:
        barred.add("boosting")
    kinds = [lesson.asked] if lesson.asked else [each for each in MODELS if each not in barred]
    has_unlabelled = lesson.rows - count > max(count / 10, 20)
    can_spread = has_unlabelled and count < MANY_A_CLASS * classes and count <= RACE_ROWS
    return kinds + [SPREADING] * can_spread


def _favourite(lesson: Lesson) -> str | None:
    """A race understates spreading if folds hide a group's only label, and boosting if it is run
    on a small part of the labels."""
    if lesson.has_few_labels and SPREADING in _entrants(lesson):
        return SPREADING
    return "boosting" if len(lesson.targets) > 2 * RACE_ROWS else None


def _winner(losses: dict[str, Array], rows: Array, favourite: str | None) -> str:
    """Return the kind of least loss on these rows, or the favourite unless it is clearly worse."""
    best = min(losses, key=lambda kind: losses[kind][rows].mean())
    if favourite is None or favourite not in losses:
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
    rng = lesson.settings.generator(10)
    near, far = (
        kmeans(as_points(lesson.points[each]), min(REACH_CENTRES, each.sum()), rng).centres
        for each in (reached, ~reached)
    )
    return Reach(lesson.space, np.vstack([near, far]), np.arange(len(near) + len(far)) < len(near))


def sharpness_of(lesson: Lesson, learnt: Learnt, rows: Array) -> float:
    """Return the factor on the model's scores that calibrates it on these labelled rows."""
    unseen, targets = learnt.unseen[rows], lesson.targets[rows]
    if learnt.teacher != SPREADING or lesson.asked:
        return scoring.sharpness_for(unseen, targets)
    # A student trained on its own guesses is too sure, so it is held to its teacher's confidence.
    wanted = scoring.calibrated(unseen, targets).max(axis=1).mean()
    scores = learnt.plain.scores(learnt.encoder.encode(lesson.values, slice(-3_000, None)))
    factors = scoring.SHARPNESSES
    means = [softmax(scoring.sharpened(scores, each)).max(axis=1).mean() for each in factors]
    return float(factors[np.abs(np.array(means) - wanted).argmin()])
