"""Choose the few questions that best place a row in its segment, and score their answers.

The classifier is a multinomial logit. Questions are added one at a time by its likelihood, and at
the wanted number each is tried against a replacement.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from sortal.compute.runtime.arrays import Array
from sortal.compute.runtime.blas import one_blas_thread
from sortal.compute.runtime.parallel import map_blocks

FOLDS = 5
SHORTLIST = 3  # questions that are fitted at each step, of those that the score test favours
RIDGE = 0.5  # on scaled answers; segments that a plane parts would otherwise have no finite fit
TRIAL_STEPS, FINAL_STEPS = 25, 300


class Scorecard(NamedTuple):
    questions: tuple[int, ...]
    points: Array  # (1 + the matrix's columns, segments): the constants, then 0 where not asked
    loss: float

    def place(self, matrix: Array) -> Array:
        return (matrix @ self.points[1:] + self.points[0]).argmax(axis=1)


@dataclass(frozen=True)
class QuestionSearch:
    design: Array  # a column of ones, and then the encoded answers
    members: Array  # (rows, segments), one-hot
    spans: list[Array]  # each question's columns of the design

    @classmethod
    def of(cls, matrix: Array, labels: Array, k: int, spans: list[Array]) -> "QuestionSearch":
        design = np.column_stack([np.ones(len(matrix)), matrix])
        return cls(design, np.eye(k)[labels], [span + 1 for span in spans])

    def scorecards(self, wanted: int, most: int) -> list[Scorecard]:
        """Return one for each number of questions from 1 to `most`."""
        card = self._fit((), np.zeros((self.design.shape[1], self.members.shape[1])))
        cards = []
        for count in range(1, most + 1):
            card = self._extended(card)
            if count == wanted and 1 < count < len(self.spans):
                card = self._swapped(card)
            cards.append(card := self._fit(card.questions, card.points, FINAL_STEPS))
        return cards

    def _columns(self, questions: tuple[int, ...]) -> Array:
        return np.concatenate([[0], *(self.spans[at] for at in questions)])

    def _fit(self, questions: tuple[int, ...], start: Array, steps: int = TRIAL_STEPS) -> Scorecard:
        columns = self._columns(questions)
        design = np.ascontiguousarray(self.design[:, columns].T)
        observed = design @ self.members

        def loss(flat: Array) -> tuple[float, Array]:
            points = flat.reshape(observed.shape)
            chances, log_totals = _softmax(points.T @ design)
            value = log_totals.sum() - (observed * points).sum() + RIDGE / 2 * flat @ flat
            return value, (design @ chances.T - observed + RIDGE * points).ravel()

        options = {"maxiter": steps, "ftol": 1e-6}
        found = minimize(loss, start[columns].ravel(), jac=True, method="L-BFGS-B", options=options)
        points = np.zeros_like(start)
        points[columns] = found.x.reshape(observed.shape)
        return Scorecard(questions, points, float(found.fun))

    def _extended(self, card: Scorecard) -> Scorecard:
        """Rao's score test ranks the questions by what they add to those that are asked."""
        chances = _softmax((self.design @ card.points).T)[0].T
        doubt = np.sqrt(1 - np.square(chances).sum(axis=1, keepdims=True).clip(max=1))
        weighted, asked = self.design * doubt, self._columns(card.questions)
        gram = weighted[:, asked].T @ weighted
        along = np.linalg.solve(gram[:, asked] + RIDGE * np.eye(len(asked)), gram)
        fresh, slopes = (
            weighted - weighted[:, asked] @ along,
            self.design.T @ (self.members - chances),
        )
        slopes -= along.T @ slopes[asked]

        def promise(at: int) -> float:
            own = self.spans[at]
            information = fresh[:, own].T @ fresh[:, own] + RIDGE * np.eye(len(own))
            return float((slopes[own] * np.linalg.solve(information, slopes[own])).sum())

        others = sorted(set(range(len(self.spans))) - set(card.questions))
        shortlist = sorted(others, key=promise, reverse=True)[:SHORTLIST]
        trials = (self._fit((*card.questions, at), card.points) for at in shortlist)
        return min(trials, key=self._charged)

    def _swapped(self, card: Scorecard) -> Scorecard:
        card = self._fit(card.questions, card.points, FINAL_STEPS)
        for dropped in card.questions[:-1]:
            rest = tuple(at for at in card.questions if at != dropped)
            other = self._extended(self._fit(rest, card.points))
            if dropped not in other.questions:
                other = self._fit(other.questions, other.points, FINAL_STEPS)
                card = min(card, other, key=self._charged)
        return card

    def _charged(self, card: Scorecard) -> float:
        """Akaike's criterion, or a question with many levels would win by chance."""
        return card.loss + len(self._columns(card.questions)) * (self.members.shape[1] - 1)


def _softmax(scores: Array) -> tuple[Array, Array]:
    """`scores` has a row for each segment. Return the chances, and the log of each total."""
    top = scores.max(axis=0)
    odds = np.exp(scores - top)
    totals = odds.sum(axis=0)
    return odds / totals, np.log(totals) + top


class Tested(NamedTuple):
    cards: list[Scorecard]  # fitted on all rows, for each number of questions
    placed: Array  # (cards, rows), by a choice and a fit that were made without the row's fold


def cross_validated(
    matrix: Array, labels: Array, k: int, spans: list[Array], folds: Array, counts: tuple[int, int]
) -> Tested:
    """`counts` are the wanted number of questions, and the most."""

    def without(fold: int) -> list[Scorecard]:
        kept = folds != fold
        return QuestionSearch.of(matrix[kept], labels[kept], k, spans).scorecards(*counts)

    with one_blas_thread():
        *by_fold, cards = map_blocks(without, range(FOLDS + 1), "Choosing the questions")
    placed = np.empty((counts[1], len(labels)), int)
    for fold, own in enumerate(by_fold):
        placed[:, folds == fold] = [card.place(matrix[folds == fold]) for card in own]
    return Tested(cards, placed)
