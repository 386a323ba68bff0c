"""Choose each segment's name: a few traits that together pick it out, each saying something new."""

import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from string import ascii_uppercase

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.explain.formatting import listed, shortened
from sortal.explain.segments.traits import Trait
from sortal.explain.segments.wording import Wording

MAX_NAME_LENGTH = 45
MAX_PARTS = 3
REDUNDANT = 0.6  # the rank correlation at which a second trait says nothing new
# A name is scored by the F-score of all its traits together, and then by these.
PART_COSTS = 0.0, -0.03, 0.04  # for one, two and three parts: two make the most telling name
CLUMSY_COST, SHORTENED_COST, OVERLAP_COST = 0.06, 0.01, 0.15
AMBIGUITY_COST, AMBIGUOUS = 0.1, 0.6  # for a name that so much of another segment answers to
VAGUENESS_COST = 0.25
# What a segment has pictures it better than what it lacks, and either better than being average.
WAY_COSTS = {"low": 0.08, "none": 0.08, "period": 0.08, "mid": 0.3}
LONE_NUMBER_COST = 0.08  # "Retired" is a picture, and "Lowest fee" only half of one
MERIT_WEIGHT = 0.3
_ROLE_ORDER = "adjective", "noun", "level", "other"


@dataclass(frozen=True, eq=False)
class Remark:
    """A trait that a name or a sentence could use."""

    trait: Trait | None  # None for a stage of the customer's life
    wording: Wording
    rows: Array  # of the sample that show it
    direction: Array  # unit ranks that rise with it, mostly within segments
    merit: float = 0.0

    def repeats(self, other: "Remark", limit: float = REDUNDANT) -> bool:
        return self.wording.part == other.wording.part or self.likeness(other) > limit

    def likeness(self, other: "Remark") -> float:
        """Low in one column is news beside high in its like; mid-range beside either is not."""
        correlation = float(self.direction @ other.direction)
        is_mid = any(own.trait and own.trait.way == "mid" for own in (self, other))
        return abs(correlation) if is_mid else correlation


@dataclass(frozen=True)
class Name:
    parts: tuple[Remark, ...]
    fit: float

    @cached_property
    def _full_text(self) -> str:
        return _composed(self.parts, lambda own: own.part)

    @cached_property
    def text(self) -> str:
        if len(self._full_text) <= MAX_NAME_LENGTH:
            return self._full_text
        return _composed(self.parts, lambda own: own.short_part or own.part)

    @property
    def score(self) -> float:
        return self.fit - SHORTENED_COST * (self.text != self._full_text)

    @property
    def key(self) -> frozenset[str]:
        """Equal for names that differ only in their order."""
        return frozenset(part.wording.part.casefold() for part in self.parts)


def names_for(
    candidates: Sequence[Sequence[Remark]], stages: Sequence[Remark | None], segments: Array
) -> list[Name | None]:
    """Return each segment's best name that no segment which it fits better has taken.

    A stage always leads, and stands alone unless another segment is at it too.
    """
    options, sizes = [], np.bincount(segments + 1, minlength=len(candidates) + 1)[1:]
    at_stage = Counter(stage.wording for stage in stages if stage)
    for at, (own, stage) in enumerate(zip(candidates, stages, strict=True)):
        choices = [(stage,)] if stage and at_stage[stage.wording] == 1 else _choices(own, stage)
        options += [(_scored(parts, segments, sizes, at), at) for parts in choices]
    names: list[Name | None] = [None] * len(candidates)
    taken: set[object] = set()
    for name, at in sorted(options, key=lambda option: -option[0].score):
        keys = {name.key, name.text.casefold()}
        if not names[at] and len(name.text) <= MAX_NAME_LENGTH and taken.isdisjoint(keys):
            names[at] = name
            taken |= keys
    return names


def _choices(candidates: Sequence[Remark], stage: Remark | None) -> Iterable[tuple[Remark, ...]]:
    lead = (stage,) if stage else ()
    pairs = itertools.combinations(candidates, 2)
    clashes = {pair for pair in pairs if pair[0].repeats(pair[1])}
    for count in range(1, MAX_PARTS + 1 - len(lead)):
        for chosen in itertools.combinations(candidates, count):
            if clashes.isdisjoint(itertools.combinations(chosen, 2)):
                yield (*lead, *chosen)


def _scored(parts: tuple[Remark, ...], segments: Array, sizes: Array, at: int) -> Name:
    rows = np.logical_and.reduce([part.rows for part in parts])
    counts = np.bincount(segments[rows] + 1, minlength=len(sizes) + 1)
    f_score = 2 * counts[at + 1] / max(counts.sum() + sizes[at], 1)
    fits = counts[1:] >= AMBIGUOUS * np.maximum(sizes, 1)
    # A superlative is of one segment, however many rows of others are as high.
    is_singular = any(part.trait and part.trait.degree == "most" for part in parts)
    overlaps = (max(one.likeness(other), 0) for one, other in itertools.combinations(parts, 2))
    ways = [part.trait.way for part in parts if part.trait]
    costs = (
        PART_COSTS[len(parts) - 1]
        + CLUMSY_COST * any(part.wording.is_clumsy for part in parts)
        + VAGUENESS_COST * any(part.wording.says_little for part in parts)
        + sum(WAY_COSTS.get(way, 0) for way in ways) / len(parts)
        + LONE_NUMBER_COST * (len(parts) == 1 and ways not in ([], ["levels"]))
        + OVERLAP_COST * sum(overlaps)
        + AMBIGUITY_COST * (fits.sum() > fits[at] and not is_singular)
    )
    merit = sum(part.merit for part in parts) / len(parts)
    return Name(parts, f_score + MERIT_WEIGHT * merit - costs)


def in_spoken_order(parts: Iterable[Remark]) -> list[Remark]:
    """Who they are comes first. The rest keep one order in all names, so that they compare."""

    def place(part: Remark) -> tuple[int, bool, str]:
        if not part.trait:
            return -1, False, ""
        is_lack = part.wording.adjective.endswith(("no", "not"))
        return _ROLE_ORDER.index(part.wording.role), is_lack, part.trait.column.label.casefold()

    return sorted(parts, key=place)


def _composed(parts: Iterable[Remark], text_of: Callable[[Wording], str]) -> str:
    """Say a shared adjective once: "high income and spend", "no car or loan"."""
    groups: dict[object, list[Wording]] = {}
    for part in in_spoken_order(parts):
        groups.setdefault(part.wording.adjective or part, []).append(part.wording)
    name, follows_adjective = "", False
    for first, *rest in groups.values():
        nouns = [text_of(first), *(text_of(own).removeprefix(f"{own.adjective} ") for own in rest)]
        if len({noun.rpartition(" ")[2] for noun in nouns}) == 1 and first.adjective:
            nouns = _with_one_head(nouns, first.adjective)
        joint = " " if follows_adjective and first.role == "noun" else ", "
        name += joint * bool(name)
        if first.adjective == "not" and len(nouns) == 2:
            name += f"neither {nouns[0].removeprefix('not ')} nor {nouns[1]}"
        else:
            name += listed(nouns, "or" if first.adjective.endswith(("no", "not")) else "and")
        follows_adjective = first.role == "adjective"
    return capitalised(name)


def _with_one_head(nouns: list[str], adjective: str) -> list[str]:
    """Say "monthly and total charges". Bare "charges" has nothing to leave behind."""
    stems = [noun.rpartition(" ")[0] for noun in nouns]
    is_plain = all(len(stem.removeprefix(adjective).split()) == 1 for stem in stems)
    return [*stems[:-1], nouns[-1]] if is_plain else nouns


def capitalised(name: str) -> str:
    return name[:1].upper() + name[1:] if not name[1:2].isupper() else name


def distinct_name(options: Sequence[str], taken: Collection[str]) -> str:
    """Return the first option that is free and short enough, or else the first with a letter."""
    used = {name.casefold() for name in taken}
    letters = (
        "".join(own)
        for size in range(1, 5)
        for own in itertools.product(ascii_uppercase, repeat=size)
    )
    if not options:
        spare = (f"Group {letter}" for letter in letters)
    else:
        endings = itertools.chain([""], (f" ({letter})" for letter in letters if letter != "A"))
        spare = (shortened(options[0], MAX_NAME_LENGTH - len(end)) + end for end in endings)
    fitting = (option for option in options if len(option) <= MAX_NAME_LENGTH)
    return next(name for name in itertools.chain(fitting, spare) if name.casefold() not in used)
