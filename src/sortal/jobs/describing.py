"""The part of a summary and report that describes groups, wherever they came from."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from sortal.compute.arrays import Array
from sortal.errors import InputError
from sortal.explain.comparison import compare
from sortal.explain.examples import typical_rows
from sortal.explain.figures import span
from sortal.explain.flat_map import flat_map
from sortal.explain.portraits import Portrait, measure, positions_in, segment_entry
from sortal.explain.profile import Bins, Profile
from sortal.jobs.run import Run
from sortal.table.columns import Column, Level
from sortal.table.encoder import Curve, Encoder
from sortal.table.kinds import MOST_CLASSES
from sortal.table.names import folded
from sortal.table.roles import Roles
from sortal.table.sampling import Sample
from sortal.table.source import Table
from sortal.table.words import Words

TYPICAL_COLUMNS = 12
SHOWN_ROWS = 20_000


@dataclass(frozen=True)
class Subject:
    """The groups as the sample shows them."""

    roles: Roles
    sample: Sample
    encoder: Encoder
    segments: Array  # for each sampled row: from 0, or -1 for none
    portraits: list[Portrait]


@dataclass(frozen=True)
class Description:
    segments: list[dict[str, Any]]
    columns: list[dict[str, Any]]
    pictures: dict[str, Any]
    profile: Profile


def id_column(name: str, ids: list[int]) -> Column:
    return Column(name, "category", levels=tuple(Level(str(id), (str(id),)) for id in ids))


def group_column(run: Run, roles: Roles, name: str) -> Column:
    """Return a column of groups, the largest first. Blanks, and the number -1, are in none."""
    column = roles[name].column
    is_numbered = run.table.schema[name].is_numeric()
    levels = [each for each in column.levels if not (is_numbered and float(each.label) == -1)]
    if len(levels) < 2 or roles[name].other_share:
        raise InputError(
            f"--groups needs a column of 2 to {MOST_CLASSES:,} groups, and {name} is not."
        )
    sizes = run.table.total(partial(sizes_in, replace(column, levels=tuple(levels))))
    return replace(column, levels=tuple(levels[at] for at in np.argsort(-sizes, kind="stable")))


def sizes_in(ids: Column, block: pl.DataFrame) -> Array:
    return np.bincount(positions_in(ids, block) + 1, minlength=ids.other + 1)[1:]


def truth_column(roles: Roles, truth: str | None) -> Roles:
    """Have the known classes counted like a described column."""
    if truth and (len(roles[truth].column.levels) < 2 or roles[truth].other_share):
        raise InputError(
            f"--truth needs a column of 2 to {MOST_CLASSES:,} classes, and {truth} is not."
        )
    return Roles(
        tuple(
            replace(each, described=True) if each.column.name == truth else each
            for each in roles.all
        )
    )


def in_telling_order(columns: list[Column], last: Collection[str] = ()) -> list[Column]:
    """Order by name, so that the order of a file's columns changes nothing."""
    return sorted(columns, key=lambda each: (each.name in last, folded(each.name)))


def value_column(run: Run, roles: Roles, value: str | None) -> str | None:
    name = run.column(value, "--value")
    if name and (roles[name].column.kind != "number" or not roles[name].described):
        raise InputError(f"--value needs a column of numbers, and {name} is: {roles[name].reason}.")
    return name


def describe(
    run: Run, rows: Table, ids: Column, subject: Subject, value: str | None
) -> Description:
    roles, sample, k = subject.roles, subject.sample, len(subject.portraits)
    tally = measure(rows, ids, Bins.fit(roles.described, sample.values, k), subject.portraits)
    comparison = compare(tally.profile, {column.name for column in roles.used})
    telling = [roles[entry["column"]].column for entry in comparison[:TYPICAL_COLUMNS]]
    telling = [each for each in roles.used if each.kind == "text"] + telling
    encoder = replace(subject.encoder.source or subject.encoder, projection=None, centre=None)
    matrix = np.nan_to_num(encoder.encode(sample.values, slice(SHOWN_ROWS)))
    segments = subject.segments[:SHOWN_ROWS]
    entries = [
        segment_entry(at, portrait, tally, rows.schema, roles.outcomes, value)
        | {
            "typical_rows": typical_rows(
                matrix, segments == at, sample, telling, run.shown_ids(roles)
            )
        }
        for at, portrait in enumerate(subject.portraits)
    ]
    pictures = {
        "comparison": comparison,
        "map": flat_map(encoder, matrix, sample.values, segments),
    }
    return Description(entries, column_entries(run, roles, encoder), pictures, tally.profile)


def column_entries(run: Run, roles: Roles, encoder: Encoder) -> list[dict[str, Any]]:
    """Say what was done with each column, with its range before and after scaling."""
    entries = {role.column.name: role.entry() for role in roles.all}
    for encoding in encoder.encodings:
        column, entry = encoding.column, entries[encoding.column.name]
        if isinstance(encoding, Words):
            continue
        scaled = encoding.heights if isinstance(encoding, Curve) else encoding.vectors
        entry |= {
            "scaling": encoding.how,
            "range_after": [float(scaled.min()), float(scaled.max())],
        }
        if column.is_measure:
            low, high = roles[column.name].extent
            entry |= {"range_before": [low, high], "range_words": span(low, high, column, 4)}
    return list(entries.values())


def natural_groups(
    natural: Array | None, verdict: str, order: Array, entries: list[dict[str, Any]]
) -> list[list[Any]]:
    """Return the segments' ids in groups. Only the boundaries between groups are natural."""
    groups: dict[int, list[Any]] = {}
    for at, entry in zip(order, entries, strict=True):
        groups.setdefault(
            natural[at] if natural is not None and verdict == "natural" else 0, []
        ).append(entry["id"])
    return list(groups.values())
