"""What is asked of the search, and what it comes back with."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.errors import InputError
from sortal.model.assigners import METRICS, Mixture
from sortal.model.assignment import Grouping, Placement
from sortal.table.encoding.encoder import Encoder
from sortal.table.values.columns import Values

MAX_SEGMENTS = 1_000
SEARCH_ROWS = 10_000
K_CHOICES = ("elbow", "silhouette", "penalty")
MIN_WHOLE = {"k": 1, "max_k": 2, "min_samples": 1}
CHOICES = {"choose_k": K_CHOICES, "metric": METRICS, "covariance": ("full", "diag")}


def share_of(min_size: float | None, rows: int) -> float | None:
    """Read --min-size: a number of rows, or below 1 a share of them."""
    if min_size is not None and not (isinstance(min_size, Real) and min_size > 0):
        raise InputError(
            f"--min-size must be a number of rows, or a share below 1; got {min_size}."
        )
    return min_size / rows if min_size and min_size >= 1 else min_size


def flag(setting: str) -> str:
    """Return the option that gives a setting."""
    unlike = {"k": "-k", "min_share": "--min-size", "weights": "--weight"}
    return unlike.get(setting, f"--{setting.replace('_', '-')}")


def _unmet(name: str, value: Any) -> str | None:
    """Say what a setting must be, if it is not."""
    if name in MIN_WHOLE:
        is_met = isinstance(value, Integral) and MIN_WHOLE[name] <= int(value) <= MAX_SEGMENTS
        return None if is_met else f"a whole number from {MIN_WHOLE[name]} to {MAX_SEGMENTS:,}"
    if name in CHOICES and value not in CHOICES[name]:
        return f"one of {', '.join(CHOICES[name])}"
    is_positive = isinstance(value, Real) and 0 < float(value) < np.inf
    if name in ("eps", "bandwidth") and not is_positive:
        return "a number above 0"
    if name == "penalty" and not (is_positive and value < 1):
        return "a share of the total spread, between 0 and 1"
    return None


@dataclass(frozen=True)
class Settings:
    """None leaves a setting to the method."""

    seed: int = 0
    k: int | None = None
    max_k: int | None = None
    choose_k: str | None = None
    penalty: float | None = None
    min_share: float | None = None  # of the rows, in a segment
    weights: dict[str, float] | None = None
    metric: str | None = None
    eps: float | None = None
    min_samples: int | None = None
    bandwidth: float | None = None
    covariance: str | None = None
    solution: str | None = None

    def __post_init__(self) -> None:
        for name, value in self.given.items():
            if wanted := _unmet(name, value):
                raise InputError(f"{flag(name)} must be {wanted}; got {value}.")
        if self.k and self.choose_k:
            raise InputError("Give -k or --choose-k, not both.")
        if (self.k or 2) * (self.min_share or 0) > 1:
            raise InputError(f"--min-size is too large for {self.k or 2} segments.")

    @property
    def given(self) -> dict[str, Any]:
        return {name: own for name, own in vars(self).items() if own is not None and name != "seed"}

    def allow(self, shares: Array) -> bool:
        """Say whether segments with these shares of the rows keep to the limits."""
        k = len(shares)
        is_counted = k == self.k if self.k else k <= (self.max_k or k)
        return is_counted and shares.min() >= (self.min_share or 0)

    def generator(self, *purpose: int) -> np.random.Generator:
        """Each piece of work has its own stream, so none depends on what else was tried."""
        return np.random.default_rng([self.seed, *purpose])


@dataclass(frozen=True)
class Stability:
    overall: float  # the mean adjusted Rand index between the segments and their refits
    of_groups: float  # the same for the natural groups
    segments: Array  # each one's mean overlap with its best match in a refit
    rows: Array  # the share of refits that put each row in its segment
    refits: int


class Judgement(NamedTuple):
    verdict: str
    stability: Stability
    natural: list[int]  # segments with a real gap between them have different numbers here
    evidence: list[str]

    @property
    def separate_groups(self) -> int:
        return len(set(self.natural))


@dataclass(frozen=True)
class Candidate:
    """Segments that a method has found, as a model that places rows, and judged."""

    method: str
    encoder: Encoder
    grouping: Grouping
    judgement: Judgement
    how: list[str]  # they were found, in words
    details: dict[str, Any] = field(default_factory=dict)  # plain data, for the summary
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # columns, with the reasons
    rows: Array | None = None  # of the sample that were searched, if not all
    solutions: dict[str, "Candidate"] = field(default_factory=dict)  # all, by their letters

    def each(self, changed: Callable[["Candidate"], "Candidate"]) -> "Candidate":
        """Change this solution, and the others of its search likewise."""
        solutions = {id: changed(own) for id, own in self.solutions.items()}
        return replace(changed(self), solutions=solutions)

    @property
    def has_cuts(self) -> bool:
        """Say whether any two segments have no gap between them."""
        return self.judgement.separate_groups < max(self.grouping.k, 2)

    @property
    def evidence(self) -> list[str]:
        on_gaps, on_refits = self.judgement.evidence
        return [on_gaps, *self.how, on_refits]

    @property
    def confidence_is(self) -> str:
        """The "chance" of being right, or the "agreement" on refitting."""
        is_natural = self.judgement.verdict == "natural"
        return (
            "chance" if is_natural and isinstance(self.grouping.assigner, Mixture) else "agreement"
        )

    def place(self, values: Values) -> Placement:
        return self.grouping.place(self.encoder.encode(values))
