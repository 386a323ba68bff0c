"""Describe segments: decide what to say on a sample, then take every figure from all rows."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.explain.formatting import any_of, listed
from sortal.explain.labels import as_acronym, as_share
from sortal.explain.outcomes import outcome_entries
from sortal.explain.profile import Bins, Histogram, Profile
from sortal.explain.segments.conditions import Rule
from sortal.explain.segments.naming import capitalised, distinct_name
from sortal.explain.segments.phrases import Topic, distinctive_phrases
from sortal.explain.segments.portraits import Portrait, Subject, beyond_chance, portraits
from sortal.explain.segments.rule_search import find_rules
from sortal.explain.segments.sentences import sentence
from sortal.explain.segments.themes import Theme
from sortal.summaries.segments import CategoryProfile, NumberProfile, SegmentEntry
from sortal.table.blocks.table import Table
from sortal.table.sampling.sample import Sample
from sortal.table.sampling.weights import RowWeights
from sortal.table.values.columns import Column, values_of
from sortal.table.values.sharing import Gate

QUANTILES = {"p5": 0.05, "q1": 0.25, "median": 0.5, "q3": 0.75, "p95": 0.95}
WEAK_RULE = 0.6  # an F-score below which a rule is wrong nearly as often as it is right


@dataclass(frozen=True)
class SegmentDescription:
    rule: Rule
    portrait: Portrait
    topic: Topic | None = None  # what tells its texts from the rest
    alike_in: str = ""  # the vectors that formed it, if no other column tells it from the rest

    @property
    def phrases(self) -> list[str]:
        return [phrase.text for phrase in self.topic.phrases] if self.topic else []


@dataclass(frozen=True)
class Tally:
    profile: Profile
    rule_counts: Array  # for each segment: the rows that meet its rule, and its own among them
    themes: Profile

    def __add__(self, other: "Tally") -> "Tally":
        counts, themes = self.rule_counts + other.rule_counts, self.themes + other.themes
        return Tally(self.profile + other.profile, counts, themes)


def describe_on_sample(
    columns: list[Column], sample: Sample, segments: Array, k: int, gate: Gate, subject: Subject
) -> list[SegmentDescription]:
    """`segments` gives each sampled row's segment from 0, or -1 for none. Of columns that tell
    equally well, the first is used."""
    if any(column.kind == "vector" for column in columns):
        return _by_other_columns(columns, sample, segments, k, gate, subject)
    if text := next((column for column in columns if column.kind == "text"), None):
        found = distinctive_phrases(text, sample.values[text.name], segments, k, gate)
        return [
            SegmentDescription(Rule((own.rule,) if own.rule else ()), _of_texts(own), own)
            for own in found
        ]
    rules = _rules(columns, sample, segments, k)
    drawn = portraits(columns, sample.values, segments, rules, subject)
    return list(map(SegmentDescription, rules, drawn))


def _of_texts(topic: Topic) -> Portrait:
    phrases = [phrase.text for phrase in topic.phrases]
    counts = (2, 3, 4, 1) if " " in "".join(phrases[:2]) else (3, 2, 4, 1)  # about three words
    names = [", ".join(phrases[:count]) for count in counts]
    if topic.heading:
        rest = (own for own in phrases if own not in topic.heading)
        names[:0] = [topic.heading, *(f"{topic.heading}, {own}" for own in rest)]
    names = [re.sub(r"\w+", lambda word: as_acronym(word[0]), name) for name in names]
    return Portrait(tuple(map(capitalised, filter(None, names))) or ("Other texts",))


def _by_other_columns(
    columns: list[Column], sample: Sample, segments: Array, k: int, gate: Gate, subject: Subject
) -> list[SegmentDescription]:
    """Vectors have no words. Each segment gets the other columns' best rule that is not chance."""
    vectors = listed([column.label for column in columns if column.kind == "vector"])
    plain = [column for column in columns if not column.is_embedded]
    sides = [[column] for column in columns if column.kind == "text"] + [plain] * bool(plain)
    subject = replace(subject, others=(), is_by_vectors=True)
    found = [describe_on_sample(side, sample, segments, k, gate, subject) for side in sides]

    def best(at: int) -> SegmentDescription:
        member = segments == at

        def gain(own: SegmentDescription) -> float:
            holds = own.rule.holds(sample.frame)
            inside, outside = (
                (holds & side).sum() / max(side.sum(), 1) for side in (member, ~member)
            )
            return float(inside - outside)

        own = max((side[at] for side in found), key=gain, default=None)
        least = beyond_chance(min(member.sum(), (~member).sum()))
        if own and (own.portrait.told or (own.phrases and gain(own) >= least)):
            return own
        return SegmentDescription(Rule(()), Portrait(), alike_in=vectors)

    return list(map(best, range(k)))


def _rules(columns: list[Column], sample: Sample, segments: Array, k: int) -> list[Rule]:
    """A rule cannot spell a withheld level, so those count among a column's other values."""
    spelled, values = [], dict(sample.values)
    for column in columns:
        levels = tuple(level for level in column.levels if not level.is_withheld)
        if len(levels) < column.other:
            column = replace(column, levels=levels)
            values[column.name] = column.values(sample.frame)
        if column.kind == "number" and len(own := values[column.name]):
            column = as_share(column, np.fmin.reduce(own), np.fmax.reduce(own))
        if levels or column.is_measure:
            spelled.append(column)
    if not spelled:
        return [Rule(())] * k
    return find_rules(spelled, replace(sample, values=values), segments, k)


def names_of(descriptions: list[SegmentDescription], taken: Collection[str] = ()) -> list[str]:
    """Return a short name for each, no two alike."""
    names: list[str] = []
    for description in descriptions:
        names.append(distinct_name(description.portrait.names, [*taken, *names]))
    return names


def _sentence(description: SegmentDescription, tally: Tally, segment: int) -> str:
    if description.alike_in:
        vectors = "their vectors" if description.alike_in == "vector" else description.alike_in
        return f"They are alike in {vectors}, and no other column sets them apart."
    if description.phrases:
        return f"They often mention {any_of(description.phrases)}."
    histograms = tally.profile.histograms | tally.themes.histograms
    return sentence(description.portrait, histograms, segment)


def measure(
    table: Table,
    ids: Column,
    bins: Bins,
    descriptions: list[SegmentDescription],
    weights: RowWeights | None = None,
) -> Tally:
    """Count over all rows. `ids` is the table's column of segments, with them as its levels."""
    rules = [description.rule for description in descriptions]
    themes = max((own.portrait.themes for own in descriptions), key=lambda own: len(own.columns))
    ruled = (condition.column for rule in rules for condition in rule.conditions)
    members = (own for theme in themes.columns if isinstance(theme, Theme) for own in theme.members)
    read = [own.name for own in (ids, *bins.columns, *members, *ruled)]
    return table.select([*read, weights.name] if weights else read).total(
        partial(_tally, ids, bins, themes, rules, weights), "Describing the segments"
    )


def positions_in(ids: Column, block: pl.DataFrame) -> Array:
    codes = ids.values(block)
    return np.where(codes < ids.other, codes, -1)


def _tally(
    ids: Column,
    bins: Bins,
    themes: Bins,
    rules: list[Rule],
    weights: RowWeights | None,
    block: pl.DataFrame,
) -> Tally:
    segments = positions_in(ids, block)
    counts, weighs = np.zeros((len(rules), 2)), weights.values(block) if weights else None
    count = np.count_nonzero if weighs is None else weighs.dot
    for segment, rule in enumerate(rules):
        meets = rule.holds(block)
        counts[segment] = count(meets), count(meets & (segments == segment))
    plain, themed = (
        own.profile(values_of(own.columns, block), segments, len(rules), weighs)
        for own in (bins, themes)
    )
    return Tally(plain, counts, themed)


def segment_entry(
    segment: int,
    description: SegmentDescription,
    tally: Tally,
    schema: pl.Schema,
    cells: dict[str, str],
    outcomes: list[Column],
) -> SegmentEntry:
    """Return what a summary says of one segment. `cells` has SQL that reads formatted columns."""
    profile, histograms = tally.profile, tally.profile.histograms
    size, (meeting, own) = float(profile.sizes[segment]), tally.rule_counts[segment].tolist()
    return {
        "size": round(size),
        "share": size / float(profile.sizes.sum()),
        "sentence": _sentence(description, tally, segment),
        "rule": description.rule.sql(schema, cells),
        "rule_words": description.rule.words(),
        "rule_precision": own / max(meeting, 1),
        "rule_recall": own / max(size, 1),
        "hard_to_describe": 2 * own < WEAK_RULE * (meeting + size),
        "outcomes": [
            entry
            for outcome in outcomes
            for entry in outcome_entries(histograms[outcome.name], segment)
        ],
        "profile": {
            name: _column_profile(histogram, segment) for name, histogram in histograms.items()
        },
    }


def _column_profile(histogram: Histogram, segment: int) -> CategoryProfile | NumberProfile:
    column, shares = histogram.column, histogram.shares(segment).tolist()
    if column.is_category:
        pairs = list(zip(column.levels, shares, strict=False))
        return {
            "shares": {level.label: share for level, share in pairs if not level.is_withheld},
            "other": shares[-2] + sum(share for level, share in pairs if level.is_withheld),
            "blank": shares[-1],
        }
    figures = [histogram.mean(segment), *histogram.quantiles(segment, *QUANTILES.values())]
    mean, p5, q1, median, q3, p95 = (figure if np.isfinite(figure) else None for figure in figures)
    found = NumberProfile(mean=mean, p5=p5, q1=q1, median=median, q3=q3, p95=p95, blank=shares[-1])
    if scale := column.scale:
        points = (point.label or point.name for point in scale.points)
        found["shares"] = dict(zip(points, shares, strict=False))
        found["top_two_box"] = sum(shares[at] for at in scale.top_box) / (sum(shares[:-1]) or 1)
    return found
