"""The part of a summary and report that describes groups, wherever they came from."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.explain.examples import middle_value, typical_rows
from sortal.explain.formatting import any_of
from sortal.explain.profile import Bins, Profile
from sortal.explain.projection import MAP_ROWS, clearest_map
from sortal.explain.segments.answers import answer_shares
from sortal.explain.segments.contrasts import Contrast, contrasts
from sortal.explain.segments.descriptions import SegmentDescription, measure, segment_entry
from sortal.explain.segments.distributions import distributions
from sortal.explain.segments.portraits import Subject
from sortal.explain.segments.profile_table import (
    MAX_HIGHLIGHTS,
    highlights,
    outcome_highlights,
    phrase_highlight,
    profile_table,
)
from sortal.explain.segments.sentences import gist, share_of_value
from sortal.explain.segments.truth import against_truth
from sortal.explain.segments.wording import is_code
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.encoding import column_entries, in_name_order
from sortal.jobs.common.groups.findings import findings
from sortal.jobs.common.groups.summary import GroupEntry, GroupFacts, Id
from sortal.jobs.common.groups.value import value_figures, value_highlight
from sortal.report.wording import some_of
from sortal.summaries.profiles import Highlight, Part
from sortal.table.blocks.table import Table
from sortal.table.encoding.encoder import Encoder
from sortal.table.sampling.sample import Sample
from sortal.table.schema.roles import Roles
from sortal.table.values.columns import Column
from sortal.table.values.sharing import Gate

TYPICAL_COLUMNS = 12
SHOWN_ROWS = 20_000
CANDIDATE_COLUMNS = 24  # for a highlight, besides those in the description


@dataclass(frozen=True)
class SampledGroups:
    """The groups as the sample shows them."""

    roles: Roles
    sample: Sample
    encoder: Encoder
    segments: Array  # for each sampled row: from 0, or -1 for none
    descriptions: list[SegmentDescription]
    value: tuple[str, ...]  # the columns that add up to it
    truth: str | None


class DescribedGroups(NamedTuple):
    facts: GroupFacts[Any]
    pictures: dict[str, Any]


def subject_of(dataset: Dataset, roles: Roles, truth: str | None) -> Subject:
    """A sentence leaves out the outcomes, which have lines of their own, and protected traits."""
    others = [
        role.column
        for role in roles.all
        if role.described and not (role.used or role.is_outcome or role.is_set_aside)
        if role.column.name != truth and not role.column.is_embedded
    ]
    window = dataset.log["window_days"] if dataset.log else None
    return Subject(in_name_order(others), dataset.noun, window)


def describe_groups(
    dataset: Dataset,
    rows: Table,
    ids: Column,
    groups: SampledGroups,
    heads: list[dict[str, Any]],
    natural: list[int],
    notes: list[str],
) -> DescribedGroups:
    """`heads` start the groups' entries, and `natural` gives their natural groups."""
    roles, sample, k = groups.roles, groups.sample, len(groups.descriptions)
    tally = measure(
        rows, ids, Bins.fit(roles.described, sample.values, k), groups.descriptions, dataset.weights
    )
    parts = _parts(roles, groups.value)
    ranked = contrasts(tally.profile, {column.name for column in roles.outcomes})
    by_name = {contrast.histogram.column.name: contrast for contrast in ranked}
    used_first = sorted(by_name, key=lambda name: not roles[name].used)
    shown = [column for column in roles.telling if column.kind == "text"]
    shown += [roles[name].column for name in used_first[:TYPICAL_COLUMNS]]
    encoder = replace(groups.encoder.source or groups.encoder, projection=None, centre=None)
    schema = pl.Schema({**rows.schema, **dataset.written_types})
    cells = _rule_cells(groups.descriptions, dataset)
    entries = [
        head
        | segment_entry(at, description, tally, schema, cells, roles.outcomes)
        | {"typical_member": _typical_member(shown, description, tally.profile, at, dataset.gate)}
        | {"highlights": _highlights(by_name, parts, description, at, groups.value)}
        | {"results": []}
        for at, (head, description) in enumerate(zip(heads, groups.descriptions, strict=True))
    ]
    _add_examples(entries, groups, encoder, shown, dataset)
    notes += _wording_hints(groups.descriptions)
    for entry in entries:
        entry["gist"] = gist(str(entry["sentence"]))
    facts: GroupFacts[Any] = {
        "k": k,
        "findings": [],
        "natural_groups": _gathered([head["id"] for head in heads], natural),
        "segments": cast(list[GroupEntry[Any]], entries),
        "outcomes": [column.name for column in roles.outcomes],
        "value": " + ".join(groups.value) or None,
        "profile": profile_table(ranked, parts, notes),
        "n_noise": int(tally.profile.rows[-1]),
        "columns": column_entries(roles, encoder),
    }
    if answers := answer_shares([by_name[name] for name in used_first]):
        facts["answers"] = answers
    if groups.truth:
        classes = tally.profile.histograms[groups.truth]
        facts["truth"] = against_truth(replace(classes, counts=np.rint(classes.counts).astype(int)))
    if groups.value:
        _add_value(facts, tally.profile, groups.value, dataset.noun, notes)
    for at, segment in enumerate(facts["segments"]):
        segment["results"] += outcome_highlights(by_name, segment["outcomes"], at, facts["value"])
    facts["findings"] = findings(facts, dataset.noun)
    pictures = {
        "distributions": partial(distributions, [by_name[name] for name in used_first]),
        "map": partial(_map, encoder, sample, groups.segments, dataset.seed),
    }
    return DescribedGroups(facts, pictures)


def _add_examples(
    entries: list[dict[str, Any]],
    groups: SampledGroups,
    encoder: Encoder,
    shown: list[Column],
    dataset: Dataset,
) -> None:
    """Where nothing describes a segment, its typical rows do, if only by their numbers."""
    is_open, sample = dataset.gate.is_open, groups.sample
    if not (
        wanted := [at for at, own in enumerate(groups.descriptions) if is_open or own.alike_in]
    ):
        return
    matrix = np.nan_to_num(encoder.encode(sample.values, slice(SHOWN_ROWS)))
    for at in wanted:
        members = groups.segments[:SHOWN_ROWS] == at
        rows = typical_rows(matrix, members, sample, shown, dataset.shown_ids)
        if is_open:
            entries[at]["typical_rows"] = rows
        if groups.descriptions[at].alike_in:
            entries[at]["central_rows"] = [own["row"] for own in rows]


def _wording_hints(descriptions: list[SegmentDescription]) -> list[str]:
    if all(own.alike_in for own in descriptions):
        return ["Vectors have no words. Put their texts or other columns beside them, for names."]
    told = (trait.column for own in descriptions for trait, _ in own.portrait.told)
    columns = (member for own in told for member in getattr(own, "members", [own]))
    codes = sorted({own.name for own in columns if not own.legend.label and is_code(own.name)})
    hint = f"--dictionary can give the names better words than {some_of(codes, 4)}."
    return [hint] if len(codes) > 1 else []


def _map(encoder: Encoder, sample: Sample, segments: Array, seed: int) -> dict[str, Any]:
    matrix = encoder.encode(sample.values, slice(MAP_ROWS))
    plane = clearest_map(encoder, matrix, sample.values, segments, seed)
    return plane | {"rows": sample.positions[plane["at"]].tolist()}


def _parts(roles: Roles, value: tuple[str, ...]) -> dict[str, Part]:
    def part(name: str) -> Part:
        if roles[name].used:
            return "used"
        return "outcome" if roles[name].is_outcome else "value" if name in value else "described"

    return {column.name: part(column.name) for column in roles.described}


def _highlights(
    by_name: dict[str, Contrast],
    parts: dict[str, Part],
    description: SegmentDescription,
    at: int,
    value: tuple[str, ...],
) -> list[Highlight]:
    """Used columns that the description passes over mostly repeat those that it names. The value
    is shown with the results."""
    telling = [trait.column.name for trait in description.portrait.traits[:CANDIDATE_COLUMNS]]
    telling = [name for name in telling if (name,) != value]
    others = [name for name in by_name if parts[name] == "described"][:CANDIDATE_COLUMNS]
    found = highlights(by_name, at, telling, others)
    if topic := description.topic:
        phrases = topic.phrases[: MAX_HIGHLIGHTS - bool(found)]
        found[:0] = [phrase_highlight(topic.column, phrase) for phrase in phrases]
    return found[:MAX_HIGHLIGHTS]


def _add_value(
    facts: GroupFacts[Any], profile: Profile, columns: tuple[str, ...], noun: str, notes: list[str]
) -> None:
    facts["overall_value"], each, shares = value_figures(profile, columns, notes)
    for segment, figures in zip(facts["segments"], each, strict=True):
        segment["value"] = figures
        segment["results"].append(value_highlight(figures, each, facts["overall_value"]))
    for segment, share in zip(facts["segments"], shares, strict=False):
        segment["value_share"] = share
        told = share_of_value(segment["share"], share, noun, facts["overall_value"]["label"])
        segment["sentence"] = f"{segment['sentence']} {told}".rstrip()


def _rule_cells(descriptions: list[SegmentDescription], dataset: Dataset) -> dict[str, str]:
    named = {condition.column for own in descriptions for condition in own.rule.conditions}
    texts = [name for name, dtype in dataset.written_types.items() if dtype == pl.String]
    if not (written := [column for column in named if column.writing or column.name in texts]):
        return {}
    from sortal.sqlgen.rule_cells import rule_cells  # slow to import

    return rule_cells(written, dataset.locale)


def _typical_member(
    columns: list[Column], description: SegmentDescription, profile: Profile, at: int, gate: Gate
) -> dict[str, str]:
    """The middle values of a handful of rows are somebody's own, so those get none."""
    if not gate.is_common(int(profile.rows[at])):
        return {}
    texts = [column.name for column in in_name_order(columns) if column.kind == "text"]
    cells = {name: f"mentions {any_of(description.phrases)}" for name in texts[:1]}
    return (cells if description.phrases else {}) | {
        column.name: middle_value(profile.histograms[column.name], at)
        for column in columns
        if column.kind != "text"
    }


def _gathered(ids: list[Id], natural: list[int]) -> list[list[Id]]:
    groups: dict[int, list[Id]] = {}
    for id, group in zip(ids, natural, strict=True):
        groups.setdefault(group, []).append(id)
    return list(groups.values())
