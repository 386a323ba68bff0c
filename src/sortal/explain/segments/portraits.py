"""Decide, on a sample, what each segment is called and what its sentence tells."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from sortal.compute.kernels.bins import bin_of
from sortal.compute.runtime.arrays import Array
from sortal.explain.labels import said, unit_of
from sortal.explain.profile import Bins
from sortal.explain.segments import lifecycle
from sortal.explain.segments.claims import claims_of
from sortal.explain.segments.conditions import Rule
from sortal.explain.segments.naming import (
    REDUNDANT,
    WAY_COSTS,
    Remark,
    capitalised,
    in_spoken_order,
    names_for,
)
from sortal.explain.segments.themes import Theme, themes_of
from sortal.explain.segments.traits import ColumnTraits, Trait
from sortal.explain.segments.wording import Wording, wording_of
from sortal.features.association import unit_ranks
from sortal.table.values.columns import Column, Values
from sortal.table.values.legends import ROWS, Legend

MIN_STRENGTH = 0.15  # a trait must be this much more common inside the segment than outside
STRIKING = 0.3  # and this much, to be told though it formed nothing or the sentence is full
MIN_TELLING, CHANCE = 0.2, 2.2  # over the root of its rows: a Kolmogorov-Smirnov test at about 0.5%
# The edge of a rule's columns, so that name and rule tell one story; and of a theme over its parts.
RULE_BONUS, THEME_BONUS = 0.25, 0.25
COPY = 0.9  # the rank correlation of such as spend and the tax on it
# Where segments lie far apart, any two traits go together. So this much of the segments' means is
# taken out first, and what remains is mostly whether they go together within a segment.
BETWEEN = 0.6
CANDIDATES, SENTENCE_TRAITS = 9, 3
MAX_TRUTHS = 40
WEIGHED_ROWS, ROWS_PER_SEGMENT = 4_000, 100


@dataclass(frozen=True)
class Subject:
    """What is known of the rows, besides the columns that formed the segments."""

    others: Sequence[Column] = ()  # that a sentence may mention too
    noun: str = ROWS
    window: int | None = None  # its days, if the rows are a log's customers
    is_by_vectors: bool = False  # which formed the segments, so any column may differ by chance


@dataclass(frozen=True)
class Portrait:
    names: tuple[str, ...] = ()  # the best first
    told: tuple[tuple[Trait, Wording], ...] = ()  # in the sentence
    traits: list[Trait] = field(default_factory=list)  # of plain columns, the most telling first
    themes: Bins = field(default_factory=lambda: Bins((), {}))  # for counting them over all rows
    subject: Subject = Subject()
    claims: dict[str, list[str]] = field(default_factory=dict)  # of each name
    truths: frozenset[str] = frozenset()  # all that a name could claim


def portraits(
    columns: list[Column],
    values: Values,
    segments: Array,
    rules: list[Rule],
    subject: Subject,
) -> list[Portrait]:
    sitting = _Sitting(columns, values, segments, len(rules), subject)
    stages: list[lifecycle.Stage | None] = [None] * len(rules)
    if subject.window:
        stages = lifecycle.stages_of(sitting.few_values, sitting.few, len(rules), subject.window)
    leads = [_lead(stage) if stage else None for stage in stages]
    candidates = [
        sitting.candidates(at, rule, stage.implied if stage else ())
        for at, (rule, stage) in enumerate(zip(rules, stages, strict=True))
    ]
    found = []
    for at, name in enumerate(names_for(candidates, leads, sitting.few)):
        named = in_spoken_order(name.parts if name else candidates[at][:1])
        evidence = sitting.evidence(at, stages[at])
        told = _told([*evidence, *named], candidates[at], sitting.side_facts(at))
        parts = [own for own in (leads[at], *told) if own and own in (leads[at], *candidates[at])]
        spare = (capitalised(own.wording.part) for own in parts)
        names = (*([name.text] if name else []), *spare)
        names = names if len(rules) > 1 else (*names, f"All {subject.noun}")
        pairs = tuple((own.trait, own.wording) for own in told if own.trait)
        traits = sitting.plain_traits(at, [*told, *candidates[at]])
        claims = {capitalised(own.wording.part): claims_of(own) for own in parts}
        if name:
            claims[name.text] = [claim for own in name.parts for claim in claims_of(own)]
        true = filter(None, [leads[at], *candidates[at], *sitting.telling(at)])
        truths = frozenset(claim for own in true for claim in claims_of(own, with_implied=True))
        found.append(Portrait(names, pairs, traits, sitting.theme_bins, subject, claims, truths))
    return found


def beyond_chance(rows: int) -> float:
    """Return the least strength for a column that did not form a segment of so many rows."""
    return max(MIN_TELLING, CHANCE / max(rows, 1) ** 0.5)


def _lead(stage: lifecycle.Stage) -> Remark:
    wording = Wording(stage.name, "", "", short_part=stage.name.removesuffix(" buyers"))
    return Remark(None, wording, stage.rows, unit_ranks(stage.rows))


def _told(named: list[Remark], candidates: list[Remark], side_facts: list[Remark]) -> list[Remark]:
    """The name's traits, others that say something new, and at most one fact on the side. Where
    that leaves room, also traits that go with those, short of being their copies."""
    told = {own.trait.column.name: own for own in named if own.trait}

    def add(options: Iterable[Remark], room: int, least: float, limit: float) -> None:
        for own in options:
            is_wanted = own.trait and own.trait.strength >= least and len(told) < room
            if own.trait and is_wanted and not any(own.repeats(o, limit) for o in told.values()):
                told.setdefault(own.trait.column.name, own)

    add(candidates, SENTENCE_TRAITS, STRIKING, REDUNDANT)
    lacks = (own for own in candidates if own.trait and own.trait.way == "none")
    add([*side_facts, *lacks], min(len(told), SENTENCE_TRAITS) + 1, STRIKING, REDUNDANT)
    add(candidates, SENTENCE_TRAITS, 2 * STRIKING, COPY)
    add(candidates, 2, 0, COPY)
    return list(told.values())


class _Sitting:
    """The sample, with each column's traits, and its first rows for weighing traits together."""

    def __init__(
        self, columns: list[Column], values: Values, segments: Array, k: int, subject: Subject
    ) -> None:
        plain = _told_apart([*columns, *subject.others])
        themes, used = themes_of(plain, values), {column.name for column in columns}
        self.values = values | {theme.name: theme.of(values) for theme in themes}
        self.columns: list[Column] = [*themes, *plain]
        used |= {own.name for own in themes if used.issuperset(m.name for m in own.members[:2])}
        self.bins = Bins.fit(self.columns, self.values, k)
        edges = {theme.name: self.bins.edges[theme.name] for theme in themes}
        self.theme_bins, self.subject = Bins(tuple(themes), edges), subject
        profile = self.bins.profile(self.values, segments, k)
        self.traits = {name: ColumnTraits(own, k) for name, own in profile.histograms.items()}
        self.used = [name for name in self.traits if name in used]
        self.others = [name for name in self.traits if name not in used]
        self.sizes, count = profile.sizes, max(WEIGHED_ROWS, ROWS_PER_SEGMENT * k)
        self.few = segments[:count]
        self.few_values = {name: own[:count] for name, own in self.values.items()}
        self._ranks = cache(lambda name: self._direction(self.few_values[name]))

    def candidates(self, segment: int, rule: Rule, implied: Collection[str]) -> list[Remark]:
        """Return the traits of the columns that formed the segments, the most telling first."""
        ruled = {condition.column.name for condition in rule.conditions}

        def merit(trait: Trait) -> float:
            is_theme = isinstance(trait.column, Theme)
            is_ruled = any(own.name in ruled for own in _members(trait.column))
            bonus = RULE_BONUS * is_ruled + THEME_BONUS * is_theme
            return trait.strength + bonus - WAY_COSTS.get(trait.way, 0)

        least = self._beyond_chance(segment) if self.subject.is_by_vectors else MIN_STRENGTH
        names = (name for name in self.used if name not in implied)
        found = sorted((self.traits[name][segment] for name in names), key=merit, reverse=True)
        strong = [trait for trait in found if trait.strength >= least]
        if not strong and not self.subject.is_by_vectors:
            strong = [trait for trait in found if trait.strength > 0][:1]
        themed = [own.column for own in strong if isinstance(own.column, Theme)]
        covered = {
            (m.name, self.traits[own.name][segment].way) for own in themed for m in own.members
        }
        # A theme speaks for its members, unless the rule needs one of them.
        fresh = [
            t for t in strong if (t.column.name, t.way) not in covered or t.column.name in ruled
        ]
        return [self._candidate(trait, merit(trait)) for trait in fresh[:CANDIDATES]]

    def telling(self, segment: int) -> list[Remark]:
        """Return the traits that are true, whether or not others say the same better."""
        found = (self.traits[name][segment] for name in self.used)
        strong = sorted((own for own in found if own.strength >= MIN_TELLING), key=_strength)
        return list(map(self._candidate, strong[-MAX_TRUTHS:]))

    def side_facts(self, segment: int) -> list[Remark]:
        least = max(STRIKING, self._beyond_chance(segment))
        found = (self.traits[name][segment] for name in self.others)
        strong = sorted((own for own in found if own.strength >= least), key=lambda t: -t.strength)
        return list(map(self._candidate, strong[:CANDIDATES]))

    def evidence(self, segment: int, stage: lifecycle.Stage | None) -> list[Remark]:
        names = (name for name in (stage.evidence if stage else ()) if name in self.traits)
        return [self._candidate(self.traits[name][segment]) for name in names]

    def plain_traits(self, segment: int, candidates: list[Remark]) -> list[Trait]:
        """A theme is stood for by its most telling member."""
        found = (
            max((self.traits[m.name][segment] for m in _members(own.trait.column)), key=_strength)
            for own in candidates
            if own.trait
        )
        return list({trait.column.name: trait for trait in found}.values())

    def _beyond_chance(self, segment: int) -> float:
        fewer = min(self.sizes[segment], self.sizes.sum() - self.sizes[segment])
        return beyond_chance(fewer)

    def _direction(self, values: Array) -> Array:
        ranks, groups = unit_ranks(values), self.few + 1
        means = np.bincount(groups, ranks) / np.maximum(np.bincount(groups), 1)
        ranks -= BETWEEN * means[groups]
        return ranks / (np.linalg.norm(ranks) + 1e-12)

    def _candidate(self, trait: Trait, merit: float = 0.0) -> Remark:
        name = trait.column.name
        own = self.few_values[name]
        rows = trait.bins[own if trait.column.is_category else bin_of(own, self.bins.edges[name])]
        sign = {"high": 1, "some": 1, "mid": 1, "low": -1, "none": -1}.get(trait.way)
        direction = sign * self._ranks(name) if sign else self._direction(rows)
        in_log_words = lifecycle.figure_wording(trait) if self.subject.window else None
        return Remark(trait, in_log_words or wording_of(trait), rows, direction, merit)


def _strength(trait: Trait) -> float:
    return trait.strength


def _members(column: Column) -> tuple[Column, ...]:
    return column.members if isinstance(column, Theme) else (column,)


def _told_apart(columns: list[Column]) -> list[Column]:
    """Columns that would be said alike, as `price_usd` and `price_eur` are, keep their names."""
    counts = Counter(map(said, columns))
    return [
        replace(own, legend=Legend(own.name, unit_of(own)).over(own.legend))
        if counts[said(own)] > 1
        else own
        for own in columns
    ]
