"""From a model that places rows to a result that names and describes its segments."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.compute.runtime.blas import one_blas_thread
from sortal.discover.refit import with_centroids
from sortal.explain.formatting import counted, percent
from sortal.explain.segments.descriptions import SegmentDescription, describe_on_sample, names_of
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.encoding import baseline_of, in_telling_order
from sortal.jobs.common.groups.columns import group_sizes, id_column
from sortal.jobs.common.groups.describe import SampledGroups, describe_groups, subject_of
from sortal.jobs.common.result import Result
from sortal.jobs.common.running import result_of
from sortal.jobs.segment.summary import SegmentSummary
from sortal.jobs.segment.view import SegmentView
from sortal.model.segments import STRAIGHT_LINER, Segment, SegmentModel
from sortal.table.blocks.table import Table
from sortal.table.sampling.sample import Sample
from sortal.table.schema.roles import Roles
from sortal.table.values.legends import Legend

KEPT_IN_MODEL = ("share", "sentence", "rule", "rule_precision")


@dataclass(frozen=True)
class SegmentSummariser:
    """`facts` go into the summary, and `extras` into the entries of the segments with those ids."""

    dataset: Dataset
    roles: Roles
    sample: Sample
    facts: dict[str, Any]
    value: tuple[str, ...]
    truth: str | None = None
    extras: Mapping[int, dict[str, Any]] = field(default_factory=dict)
    names_before: Mapping[int, str] = field(default_factory=dict)  # in a refit, by id

    def result(
        self,
        view: type[SegmentView],
        job: str,
        model: SegmentModel,
        by_size: bool,
        notes: list[str],
    ) -> Result[SegmentSummary]:
        """Segments with no name get one. With `by_size` they are numbered afresh, largest first."""
        dataset = self.dataset
        model, rows, groups = self._placed(model, by_size)
        segments = model.segments
        notes += [  # an edit changes only what it is asked to
            f"The name of segment {segment.id} no longer quite fits; --rename gives it another."
            for segment, description in zip(segments, groups.descriptions, strict=True)
            if not segment.fits(description.portrait.truths)
        ]
        ids = id_column(model.segment_column, [segment.id for segment in segments])
        heads = [
            {"id": segment.id, "name": segment.name, "stability": segment.stability}
            | self._extras_of(segment)
            for segment in segments
        ]
        natural = [segment.natural_group for segment in segments]
        facts, pictures = describe_groups(dataset, rows, ids, groups, heads, natural, notes)
        for segment, entry in zip(segments, facts["segments"], strict=True):
            if segment.has_own_sentence:
                entry["sentence"] = entry["gist"] = segment.sentence
        marked = _straight_liners(dataset, model, rows, notes)
        summary = {
            **dataset.header(job),
            "method": model.method,
            "verdict": model.verdict,
            "stability": model.stability,
            **facts,
            **marked,
            **self.facts,
            **dataset.footer(notes),
        }
        kept = {key: [entry.get(key) for entry in facts["segments"]] for key in KEPT_IN_MODEL}
        model = _finished(model.with_each(**kept), groups, dataset)
        sources = {role.column.source for role in self.roles.all if role.used or role.described}
        shown = (role.column for role in self.roles.all if role.column.name in sources)
        legends = tuple((own.name, own.legend) for own in shown if own.legend != Legend())
        model = replace(model, noun=dataset.given_noun, legends=legends, value=tuple(self.value))
        model = replace(model, size=dataset.size)
        return result_of(dataset, rows, view.worded(summary), model, **pictures)

    def _extras_of(self, segment: Segment) -> dict[str, Any]:
        extras = self.extras.get(segment.id, {})
        if (before := self.names_before.get(segment.id, segment.name)) == segment.name:
            return extras
        return extras | {"change": [*extras["change"], "renamed"], "name_before": before}

    def _placed(
        self, model: SegmentModel, by_size: bool
    ) -> tuple[SegmentModel, Table, SampledGroups]:
        """Return the model with its segments named and in order, and the rows that it places."""
        roles, sample, k = self.roles, self.sample, len(model.segments)
        labels = model.place(sample.values).segment
        columns = in_telling_order(roles.telling, sample)
        subject = subject_of(self.dataset, roles, self.truth)
        descriptions = describe_on_sample(columns, sample, labels, k, self.dataset.gate, subject)
        order = _largest_first(np.bincount(labels + 1, minlength=k + 1)[1:])
        model = self._named(model, descriptions, order)
        if not by_size:
            order = np.argsort([segment.id for segment in model.segments])
        rows, order = _all_rows(self.dataset, model, order, by_size)
        added, model = self.dataset.added_names(model.adds), model.in_order(order, by_size)
        model = replace(model, segment_column=added["segment"], name_column=added["segment_name"])
        labels = np.append(np.argsort(order), -1)[labels]
        descriptions = [descriptions[at] for at in order]
        groups = SampledGroups(
            roles, sample, model.encoder, labels, descriptions, self.value, self.truth
        )
        return model, rows, groups

    def _named(
        self, model: SegmentModel, descriptions: list[SegmentDescription], order: Array
    ) -> SegmentModel:
        names, claims = [], [segment.claims for segment in model.segments]
        for segment, description in zip(model.segments, descriptions, strict=True):
            fits = segment.id not in self.names_before or segment.fits(description.portrait.truths)
            names.append(segment.name if fits else "")
        nameless, taken = [at for at in order if not names[at]], frozenset(filter(None, names))
        fresh = names_of([descriptions[at] for at in nameless], taken)
        for at, name in zip(nameless, fresh, strict=True):
            names[at], claims[at] = name, (name, *descriptions[at].portrait.claims.get(name, ()))
        return model.with_each(name=names, claims=claims)


def _straight_liners(
    dataset: Dataset, model: SegmentModel, rows: Table, notes: list[str]
) -> dict[str, int]:
    if not (name := dataset.added_names(model.adds).get(STRAIGHT_LINER)):
        return {}
    if count := int(pl.concat(rows.select([name]).map(pl.DataFrame.sum))[name].sum()):
        notes.append(
            f"{counted(count, 'row')} ({percent(count / len(rows))}) gave one answer throughout. "
            f"Such rows are placed all the same, and are marked in {name} and as atypical."
        )
    return {"n_straight_liners": count}


def _finished(model: SegmentModel, groups: SampledGroups, dataset: Dataset) -> SegmentModel:
    """Keep in the model what `apply`, `sql --rules` and a later refit need."""
    sample, labels = groups.sample, groups.segments
    if dataset.weights:  # drift is judged on the rows as they come
        sample = replace(dataset, weights=None, roles=dataset.roles.using(model.columns)).sample
        labels = model.place(sample.values).segment
    sizes = np.bincount(labels + 1, minlength=len(model.segments) + 1)
    far = int(model.apply(sample.frame)["atypical"].sum())
    baseline = baseline_of(model.columns, sample, sizes, far)
    last_id = max(model.last_id, *(segment.id for segment in model.segments))
    model = replace(_with_rules_measured(model, groups), baseline=baseline, last_id=last_id)
    return with_centroids(model, groups.sample.values, groups.segments)


def _with_rules_measured(model: SegmentModel, groups: SampledGroups) -> SegmentModel:
    """Place the sample by the rules, as `sql --rules` does: the most precise that holds decides."""
    segments, labels = model.segments, groups.segments
    by_rules = np.full(len(labels), -1)
    for at in sorted(range(len(segments)), key=lambda at: -segments[at].rule_precision)[::-1]:
        by_rules[groups.descriptions[at].rule.holds(groups.sample.frame)] = at
    unruled = by_rules < 0
    fallback = int(np.bincount(labels[unruled] + 1).argmax()) - 1 if unruled.any() else 0
    by_rules[unruled] = fallback
    return replace(
        model,
        rules_fallback=segments[fallback].id if fallback >= 0 else 0,
        rules_agreement=float((by_rules == labels).mean()),
    )


def _all_rows(
    dataset: Dataset, model: SegmentModel, order: Array, by_size: bool
) -> tuple[Table, Array]:
    """Place every row. By size, `order` is the sample's guess, which is seldom wrong."""

    def placed(order: Array) -> Table:
        place = model.in_order(order, by_size).apply
        with one_blas_thread():
            return dataset.rows_with(place, model.adds, "Placing the rows", reads=model.columns)

    rows = placed(order)
    if not by_size:
        return rows, order
    ids = id_column(dataset.added_names(model.adds)["segment"], list(range(1, len(order) + 1)))
    true_order = order[_largest_first(group_sizes(rows, ids, dataset.weights))]
    return rows if (true_order == order).all() else placed(true_order), true_order


def _largest_first(sizes: Array) -> Array:
    return np.argsort(-sizes, kind="stable")
