"""The part of a summary and report that describes groups, wherever they came from."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sortal.compute.arrays import Array
from sortal.errors import InputError
from sortal.explain.comparison import compare
from sortal.explain.examples import typical_rows
from sortal.explain.figures import span
from sortal.explain.flat_map import flat_map
from sortal.explain.portraits import Portrait, measure, segment_entry
from sortal.explain.profile import Bins, Profile
from sortal.jobs.run import Run
from sortal.table.columns import Column, Level
from sortal.table.encoder import Curve, Encoder
from sortal.table.roles import Roles
from sortal.table.sampling import Sample
from sortal.table.source import Table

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
    matrix = np.nan_to_num(subject.encoder.encode(sample.values, slice(SHOWN_ROWS)))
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
        "map": flat_map(subject.encoder, matrix, sample.values, segments),
    }
    return Description(
        entries, column_entries(run, roles, subject.encoder), pictures, tally.profile
    )


def column_entries(run: Run, roles: Roles, encoder: Encoder) -> list[dict[str, Any]]:
    """Say what was done with each column, with its range before and after scaling."""
    entries = {role.column.name: role.entry() for role in roles.all}
    for encoding in encoder.encodings:
        column, entry = encoding.column, entries[encoding.column.name]
        scaled = encoding.heights if isinstance(encoding, Curve) else encoding.vectors
        entry |= {
            "scaling": encoding.how,
            "range_after": [float(scaled.min()), float(scaled.max())],
        }
        if column.is_measure:
            low, high = roles[column.name].extent
            entry |= {"range_before": [low, high], "range_words": span(low, high, column, 4)}
    return list(entries.values())
