"""Find rows that repeat and values that cannot be true. Findings hold no cell's value."""

from dataclasses import dataclass
from datetime import date
from functools import partial

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.summaries.job import DataFinding
from sortal.table.blocks.table import Table
from sortal.table.sampling.hashing import cell_hashes
from sortal.table.schema.roles import Role, Roles
from sortal.table.values.columns import Column
from sortal.table.values.dates import EPOCH
from sortal.table.values.name_hints import says
from sortal.table.values.vectors import cell_vector_hashes, holds_vectors

LISTED = 5  # rows for each finding
MAX_AGE = 120
MAX_IMPOSSIBLE = 0.1  # of the rows; with more, the column means something else than its name
OVER_CHANCE = 20  # times as many repeats as independent columns would give
PARTITION_ROWS, MAX_PARTITIONS = 2_000_000, 256
_BORN = r"(.* )?(birth|born|dob|yob|birth(date|day|year)|geburts\w+|naissance|nacimiento)( .*)?"
_AGE = "((customer|client|patient|respondent|user|member) )?(age|alter|âge|edad|idade)( .*years)?"
_JOINED = r"(.* )?(sign ?up|signed up|joined|join|registered|registration|last purchase)( .*)?"
_NEVER_NEGATIVE = (
    r"(?!.*(change|diff|delta|growth|log|score|scaled))((num|number|n|no) .*|(.* )?(count|visits"
    "|children|kids|height|weight|tenure|duration|distance|salary|price))"
)


@dataclass(frozen=True)
class _Bounds:
    column: Column
    low: float
    high: float
    fault: str


def data_check(table: Table, roles: Roles, sample: pl.DataFrame) -> list[DataFinding]:
    checked = (role for role in roles.all if not role.is_ignored)
    findings = [_repeats(table, roles, sample), *(_impossible(table, role) for role in checked)]
    return [finding for finding in findings if finding]


def _bounds(column: Column) -> _Bounds | None:
    name, today = column.name, date.today()
    born = f"is over {MAX_AGE} years ago or in the future"
    if column.unit == "date":
        now = (today - EPOCH).days + 2  # whatever the time zone
        if says(name, _BORN):
            return _Bounds(column, now - 365.25 * MAX_AGE, now, born)
        return _Bounds(column, -np.inf, now, "is in the future") if says(name, _JOINED) else None
    if column.kind != "number":
        return None
    rules = (
        (_BORN, today.year - MAX_AGE, today.year, born),
        (_AGE, 0, MAX_AGE, f"is below 0 or over {MAX_AGE}"),
        ("lat|latitude", -90, 90, "is not between -90 and 90"),
        ("lon|lng|longitude", -180, 360, "is not between -180 and 360"),
        (_NEVER_NEGATIVE, 0, np.inf, "is negative"),
    )
    return next((_Bounds(column, *rule[1:]) for rule in rules if says(name, rule[0])), None)


def _impossible(table: Table, role: Role) -> DataFinding | None:
    bounds, name = _bounds(role.column), role.column.name
    if not bounds or (bounds.low <= role.extent[0] and role.extent[1] <= bounds.high):
        return None
    parts = list(table.select([name]).map(partial(_outside, bounds), numbered=True))
    if not 0 < (count := sum(size for size, _ in parts)) <= max(MAX_IMPOSSIBLE * len(table), 1):
        return None
    rows = [row for _, some in parts for row in some][:LISTED]
    return {"check": "impossible", "what": f"{name} {bounds.fault}", "n_rows": count, "rows": rows}


def _outside(bounds: _Bounds, block: pl.DataFrame, start: int) -> tuple[int, list[int]]:
    values = bounds.column.values(block)
    rows = np.flatnonzero((values < bounds.low) | (values > bounds.high)) + start + 1
    return len(rows), rows[:LISTED].tolist()


def _repeats(table: Table, roles: Roles, sample: pl.DataFrame) -> DataFinding | None:
    """With few columns of few values, different people are alike by chance, and nothing is said."""
    names = [role.column.name for role in roles.all if role.column.kind != "identifier"]
    has_ids = len(names) < len(roles.all)
    vectors = [name for name in names if holds_vectors(table.schema[name])]
    if not (names := [name for name in names if not table.schema[name].is_nested()]):
        return None
    names += vectors
    hashes = table.select(names).transform(_hashed, "Checking the data", numbered=True)
    n_partitions = min(-(-len(table) // PARTITION_ROWS), MAX_PARTITIONS)
    repeats = hashes.shuffled(partial(_split, n_partitions), _later_copies, n_partitions)
    if not len(repeats):
        return None
    chance = np.prod([_chance_of_a_match(sample[name]) for name in names])
    if len(repeats) < OVER_CHANCE * min(chance * len(table) ** 2 / 2, len(table)):
        return None
    rows = sorted(row for some in repeats.map(_first_rows) for row in some)[:LISTED]
    what = "An earlier row is repeated" + " but for its identifiers" * has_ids
    return {"check": "repeated", "what": what, "n_rows": len(repeats), "rows": rows}


def _chance_of_a_match(cells: pl.Series) -> float:
    shares = np.unique(_row_hashes(cells.to_frame()), return_counts=True)[1] / len(cells)
    return float(shares @ shares)


def _row_hashes(block: pl.DataFrame) -> Array:
    vectors = (cells for cells in block if holds_vectors(cells.dtype))
    return sum(map(cell_vector_hashes, vectors), cell_hashes(block))


def _hashed(block: pl.DataFrame, start: int) -> pl.DataFrame:
    return pl.DataFrame({"hash": _row_hashes(block), "row": np.arange(block.height) + start + 1})


def _split(n_partitions: int, *blocks: pl.DataFrame) -> list[pl.DataFrame]:
    rows = pl.concat(blocks)
    return [rows.filter(pl.col("hash") % n_partitions == at) for at in range(n_partitions)]


def _later_copies(*parts: pl.DataFrame) -> pl.DataFrame:
    rows = pl.concat(parts)
    ordered = np.sort(rows["hash"].to_numpy())  # far quicker than a hash table of them all
    repeated = pl.Series(ordered[1:][ordered[1:] == ordered[:-1]])
    rows = rows.filter(pl.col("hash").is_in(repeated.implode()))
    return rows.filter(~pl.col("hash").is_first_distinct())


def _first_rows(repeats: pl.DataFrame) -> list[int]:
    return repeats["row"].head(LISTED).to_list()
