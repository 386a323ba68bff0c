"""From a model that places rows to a result that names and describes its segments."""

import itertools
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from sortal.compute.arrays import Array
from sortal.discover.lineage import lineage, merged, with_middles
from sortal.errors import InputError
from sortal.explain.portraits import Portrait, names_of, sketch
from sortal.explain.truth import against_truth
from sortal.jobs import describing
from sortal.jobs.describing import Subject, describe, id_column
from sortal.jobs.options import reading_from
from sortal.jobs.result import Result
from sortal.jobs.run import Run
from sortal.model.segments import SegmentModel
from sortal.table.columns import Values, as_text
from sortal.table.names import match
from sortal.table.opening import open_input
from sortal.table.roles import Roles
from sortal.table.rollup import identifiers
from sortal.table.sampling import Sample
from sortal.table.source import Table


@dataclass(frozen=True)
class Telling:
    """`facts` go into the summary, and `extras` into each segment's entry, in the model's order."""

    run: Run
    roles: Roles
    sample: Sample
    facts: dict[str, Any]
    extras: list[dict[str, Any]]
    natural: Array | None
    value: str | None = None
    truth: str | None = None
    echoing: Any = ()

    def result(self, model: SegmentModel, by_size: bool) -> Result:
        """Segments with no name get one. With `by_size` they are numbered afresh, largest first."""
        run, sample, k = self.run, self.sample, len(model.segments)
        found = model.place(sample.values).segment
        portraits = sketch(
            describing.in_telling_order(self.roles.used, self.echoing), sample, found, k
        )
        sizes = np.bincount(found + 1, minlength=k + 1)[1:]
        model = self._named(model, portraits, _largest_first(sizes))
        model, rows, order = _placed(
            run,
            model,
            _largest_first(sizes) if by_size else np.argsort([each.id for each in model.segments]),
            by_size,
        )
        found, portraits = np.append(np.argsort(order), -1)[found], [portraits[at] for at in order]
        column = run.added_names(model.adds)["segment"]
        subject = Subject(self.roles, sample, model.encoder, found, portraits)
        described = describe(
            run, rows, id_column(column, [each.id for each in model.segments]), subject, self.value
        )
        entries = [
            {"id": own.id, "name": own.name, **entry, **self.extras[at]}
            for own, entry, at in zip(model.segments, described.segments, order, strict=True)
        ]
        summary = {
            "k": k,
            "method": model.method,
            "verdict": model.verdict,
            "natural_groups": describing.natural_groups(
                self.natural, model.verdict, order, entries
            ),
            "outcomes": [each.name for each in self.roles.outcomes],
            "value": self.value,
            "n_noise": int(described.profile.sizes[-1]),
            "segments": entries,
            "columns": described.columns,
            **self.facts,
        }
        if self.truth:
            summary["truth"] = against_truth(described.profile.histograms[self.truth])
        model = self._finished(replace(model, segment_column=column), entries, portraits, found)
        return run.finish(rows, summary, model, **described.pictures)

    def _named(self, model: SegmentModel, portraits: list[Portrait], order: Array) -> SegmentModel:
        nameless = [at for at in order if not model.segments[at].name]
        taken = frozenset(each.name for each in model.segments if each.name)
        names = dict(
            zip(
                nameless,
                names_of([portraits[at] for at in nameless], self.roles.used, taken),
                strict=True,
            )
        )
        return replace(
            model,
            segments=tuple(
                replace(each, name=names.get(at, each.name))
                for at, each in enumerate(model.segments)
            ),
        )

    def _finished(
        self,
        model: SegmentModel,
        entries: list[dict[str, Any]],
        portraits: list[Portrait],
        found: Array,
    ) -> SegmentModel:
        """Keep in the model what `apply`, `sql --rules` and a later refit need."""
        sample, k, kept = self.sample, len(entries), ("share", "sentence", "rule", "rule_precision")
        segments = tuple(
            replace(own, **{key: entry[key] for key in kept})
            for own, entry in zip(model.segments, entries, strict=True)
        )
        by_rules = np.full(len(sample), k)
        for at in sorted(range(k), key=lambda at: -segments[at].rule_precision)[::-1]:
            by_rules[portraits[at].rule.holds(sample.frame)] = at
        fallback = (
            int(np.bincount(found[by_rules == k] + 1, minlength=2)[:].argmax()) - 1
            if (by_rules == k).any()
            else 0
        )
        by_rules[by_rules == k] = fallback
        far = int(model.apply(sample.frame)["atypical"].sum())
        model = replace(
            model,
            segments=segments,
            baseline=self.run.baseline(
                model.columns, sample, np.bincount(found + 1, minlength=k + 1), far
            ),
            rules_fallback=segments[fallback].id if fallback >= 0 else 0,
            rules_agreement=float((by_rules == found).mean()),
            last_id=max(model.last_id, *(each.id for each in segments)),
        )
        return with_middles(model, sample.values, found)


def _placed(
    run: Run, model: SegmentModel, order: Array, by_size: bool
) -> tuple[SegmentModel, Table, Array]:
    """Place every row. By size, `order` is the sample's guess, which is seldom wrong."""
    rows = run.with_added(model.in_order(order, by_size).apply, model.adds, "Placing the rows")
    if by_size:
        ids = id_column(run.added_names(model.adds)["segment"], list(range(1, len(order) + 1)))
        guess, order = order, order[_largest_first(rows.total(partial(describing.sizes_in, ids)))]
        if (guess != order).any():
            rows = run.with_added(
                model.in_order(order, by_size).apply, model.adds, "Placing the rows"
            )
    return model.in_order(order, by_size), rows, order


def _largest_first(sizes: Array) -> Array:
    return np.argsort(-sizes, kind="stable")


def inherited(
    telling: Telling, model: SegmentModel, old: SegmentModel, earlier: Values, rejoin: bool
) -> tuple[Telling, SegmentModel]:
    """Give the segments that are still there their old numbers and names, and the rest new ones.

    `earlier` is the sample as the old model reads it. With `rejoin`, what was merged stays merged.
    """
    values = telling.sample.values
    placed = model.place(values).segment
    found = lineage(old, earlier, placed, len(model.segments))
    if rejoin and found.reunions:
        model, ids = with_middles(model, values, placed), [each.id for each in model.segments]
        for parts in found.reunions:
            model = merged(model, {ids[at] for at in parts})
        kept = [ids.index(each.id) for each in model.segments]
        natural = None if telling.natural is None else telling.natural[kept]
        telling = replace(telling, extras=[telling.extras[at] for at in kept], natural=natural)
        found = lineage(old, earlier, model.place(values).segment, len(kept))
    fresh = itertools.count(old.last_id + 1)
    segments = tuple(
        replace(own, id=old.segments[was].id, name=old.segments[was].name)
        if was >= 0
        else replace(own, id=next(fresh), name="")
        for own, was in zip(model.segments, found.heirs, strict=True)
    )
    extras = [own | change for own, change in zip(telling.extras, found.changes, strict=True)]
    telling = replace(telling, extras=extras, facts=telling.facts | {"vanished": found.vanished})
    return telling, replace(model, segments=segments, last_id=old.last_id)


def moves(run: Run, roles: Roles, result: Result, old: SegmentModel, before: Any) -> dict[str, Any]:
    """Count who went from each earlier segment to each of today's, matched by an identifier."""
    earlier = open_input(
        getattr(before, "rows", before), replace(reading_from({}), expected=(old.segment_column,))
    )
    schema, ours = earlier.table.schema, result.table.schema
    keys = [
        each.column.name
        for each in roles.all
        if each.column.kind == "identifier"
        and each.column.name in ours
        and match(each.column.name, schema)
    ]
    if not keys or old.segment_column not in schema:
        raise InputError(
            "--before takes the rows of the earlier run, with `segment` "
            "and an identifier that the data has too."
        )
    then = pl.concat(
        earlier.table.map(partial(_keyed, match(keys[0], schema), old.segment_column))
    ).rename({"segment": "from"})
    now = pl.concat(
        result.table.map(partial(_keyed, keys[0], result.fitted.segment_column))
    ).rename({"segment": "to"})
    if then["key"].is_duplicated().any() or now["key"].is_duplicated().any():
        raise InputError(f"--before needs one row for each {keys[0]}, but some have several.")
    counts = (
        then.join(now, "key", "full")
        .group_by("from", "to")
        .len("rows")
        .sort("from", "to", nulls_last=True)
    )
    return {
        "by": keys[0],
        "counts": counts.to_dicts(),
        "names_before": {str(each.id): each.name for each in old.segments},
    }


def _keyed(key: Any, segment: str, block: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "key": as_text(identifiers(block[key])),
            "segment": block[segment].cast(pl.Int64, strict=False),
        }
    ).drop_nulls("key")
