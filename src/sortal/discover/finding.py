"""What is asked of the search, and what it comes back with."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sortal.compute.arrays import Array
from sortal.errors import InputError
from sortal.model.placing import Grouping
from sortal.model.segments import Certainty
from sortal.table.encoder import Encoder

MOST_SEGMENTS = 1_000
K_CHOICES = ("elbow", "silhouette", "penalty")


@dataclass(frozen=True)
class Settings:
    k: int | None = None
    max_k: int | None = None
    choose_k: str | None = None
    penalty: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for option, value, least in (("-k", self.k, 1), ("--max-k", self.max_k, 2)):
            is_whole = isinstance(value, int | np.integer)
            if value is not None and not (is_whole and least <= value <= MOST_SEGMENTS):
                raise InputError(
                    f"{option} must be a whole number from {least} to {MOST_SEGMENTS:,}; got {value}."
                )
        if self.choose_k not in (None, *K_CHOICES):
            raise InputError(f"--choose-k must be one of {', '.join(K_CHOICES)}.")
        if self.k and self.choose_k:
            raise InputError("Give -k or --choose-k, not both.")
        if self.penalty is not None and not 0 < self.penalty < 1:
            raise InputError("--penalty is a share of the total spread, between 0 and 1.")

    def generator(self, *purpose: int) -> np.random.Generator:
        """Each piece of work has its own stream, so none depends on what else was tried."""
        return np.random.default_rng([self.seed, *purpose])


@dataclass(frozen=True)
class Stability:
    overall: float  # the mean adjusted Rand index between the segments and their refits
    segments: Array  # each one's mean overlap with its best match in a refit
    rows: Array  # the share of refits that put each row in its segment
    refits: int


@dataclass(frozen=True)
class Finding:
    method: str
    encoder: Encoder
    grouping: Grouping
    certainty: Certainty
    stability: Stability
    verdict: str
    evidence: list[str]
    details: dict[str, Any] = field(default_factory=dict)  # plain data, for the summary
    left_out: dict[str, str] = field(default_factory=dict)  # columns, with the reasons
    notes: list[str] = field(default_factory=list)
