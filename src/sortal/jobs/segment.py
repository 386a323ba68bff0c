"""The `segment` job: find, judge and explain groups."""

from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np
import polars as pl

from sortal.compute.arrays import Array
from sortal.discover.finding import Finding, Settings
from sortal.discover.search import SEARCH_ROWS, find_segments
from sortal.explain.portraits import positions_in, sketch
from sortal.explain.traits import names_for
from sortal.jobs.describing import Subject, describe, id_column, value_column
from sortal.jobs.options import Shared
from sortal.jobs.result import Result
from sortal.jobs.run import Run, running
from sortal.model.segments import Segment, SegmentModel
from sortal.table.columns import Column
from sortal.table.names import Names
from sortal.table.roles import Roles
from sortal.table.sampling import Sample
from sortal.table.source import Table


def segment(
    data: Any,
    k: int | None = None,
    *,
    choose_k: str | None = None,
    max_k: int | None = None,
    penalty: float | None = None,
    outcome: Names = None,
    value: str | None = None,
    **shared: Unpack[Shared],
) -> Result:
    """Find the groups in a table, judge whether they are real, and describe each.

    Adds `segment`, `segment_name`, `confidence` and `atypical` to the rows. The options are those
    of `sortal segment --help`.

    Examples
    --------
    >>> result = segment({"spend": [1, 2, 3, 2, 91, 92, 90]})
    >>> result.rows["segment"].to_list()
    [1, 1, 1, 1, 2, 2, 2]
    """
    settings = Settings(k, max_k, choose_k, penalty, shared.get("seed", 0))
    with running("segment", data, shared) as run:
        roles = run.roles(outcome)
        value = value_column(run, roles, value)
        sample = run.sample(roles)
        finding = find_segments(roles.used, sample.values, settings)
        return run.deliver(
            _explained(run, roles.leaving_out(finding.left_out), sample, finding, value)
        )


def _explained(
    run: Run, roles: Roles, sample: Sample, finding: Finding, value: str | None
) -> Result:
    k = finding.grouping.k
    unnamed = tuple(Segment(at + 1, "") for at in range(k))
    parts = finding.encoder, finding.grouping, finding.certainty
    model = SegmentModel(
        *parts, unnamed, finding.method, finding.verdict, run.source.findings.habits
    )
    found = model.place(sample.values).segment
    portraits = sketch(roles.used, sample, found, k)
    order = _largest_first(np.bincount(found + 1, minlength=k + 1)[1:])
    names = names_for([portraits[at].traits for at in order], roles.used)
    named = tuple(Segment(at + 1, names[place]) for at, place in enumerate(np.argsort(order)))
    model, rows, order = _placed(run, replace(model, segments=named), order)

    ids = id_column(run.added_names(model.adds)["segment"], [each.id for each in model.segments])
    renumbered = np.append(np.argsort(order), -1)[found]
    subject = Subject(roles, sample, model.encoder, renumbered, [portraits[at] for at in order])
    described = describe(run, rows, ids, subject, value)
    entries = [
        {
            "id": own.id,
            "name": own.name,
            **entry,
            "stability": float(finding.stability.segments[at]),
        }
        for own, entry, at in zip(model.segments, described.segments, order, strict=True)
    ]
    segments = tuple(
        Segment(each["id"], each["name"], each["share"], each["sentence"]) for each in entries
    )
    _note_sampling(run, sample, finding)
    summary = {
        "k": k,
        "method": finding.method,
        "verdict": finding.verdict,
        "stability": finding.stability.overall,
        "evidence": [each for each in finding.evidence if each],
        "outcomes": [column.name for column in roles.outcomes],
        "value": value,
        "n_noise": int(described.profile.sizes[-1]),
        "segments": entries,
        "columns": described.columns,
        **finding.details,
    }
    return run.finish(rows, summary, replace(model, segments=segments), **described.pictures)


def _placed(run: Run, model: SegmentModel, order: Array) -> tuple[SegmentModel, Table, Array]:
    """Place every row. `order` is the sample's guess at the order of size, and seldom wrong."""
    ids = id_column(run.added_names(model.adds)["segment"], list(range(1, len(order) + 1)))
    rows = run.with_added(model.in_order(order).apply, model.adds, "Placing the rows")
    truly = order[_largest_first(rows.total(partial(_sizes, ids)))]
    if (truly != order).any():
        rows = run.with_added(model.in_order(truly).apply, model.adds, "Placing the rows")
    return model.in_order(truly), rows, truly


def _sizes(ids: Column, block: pl.DataFrame) -> Array:
    return np.bincount(positions_in(ids, block) + 1, minlength=ids.other + 1)[1:]


def _largest_first(sizes: Array) -> Array:
    return np.argsort(-sizes, kind="stable")


def _note_sampling(run: Run, sample: Sample, finding: Finding) -> None:
    run.notes += finding.notes
    if len(run.table) > SEARCH_ROWS:
        run.notes.append(
            f"The search and the stability check used a sample of {SEARCH_ROWS:,} rows, and the "
            f"final fit {len(sample):,}. Sizes, profiles and the rules' figures cover all rows."
        )
    if len(run.table) > 2_500:
        run.notes.append("The map and the silhouettes show a sample of the rows.")
