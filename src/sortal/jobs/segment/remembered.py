"""The options outside the search that a model keeps, so that `--like` need not repeat them."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from sortal.errors import InputError
from sortal.explain.formatting import listed
from sortal.jobs.common.align import in_model_terms, read_for_model, rows_for_model, still_ignoring
from sortal.jobs.common.checks import pairs
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.options import Pairs, SharedOptions
from sortal.jobs.segment.options import SegmentOptions
from sortal.model.segments import SegmentModel
from sortal.table.values.names import match, split

OptionsT = TypeVar("OptionsT", bound=SharedOptions)
LAYOUT = ("separator", "header", "sheet")
PLAIN = ("seed", "format", "keep")
ROLES = ("use", "outcome", "value", "truth", "row_weight")


def to_remember(options: SegmentOptions, dataset: Dataset) -> tuple[tuple[str, object], ...]:
    """--show-ids is left out, since it must be asked for each time, and --query may be private."""
    schema = dataset.table.schema
    asked: dict[str, Any] = {name: getattr(options, name) for name in (*PLAIN, *ROLES)}
    asked |= {name: getattr(dataset.reading, name) for name in LAYOUT}
    asked["use"] = dataset.use or options.use  # a log's columns have become the customers'
    asked |= {
        name: tuple(split(asked[name], schema)) for name in ("use", "outcome", "value", "keep")
    }
    asked["kind"] = tuple(dataset.kinds.items())
    return tuple((name, value) for name, value in asked.items() if value not in (None, ()))


def as_before(
    options: SegmentOptions, old: SegmentModel
) -> tuple[SegmentOptions, Dataset, Dataset]:
    """Return the options, with the old model's where none is given; the rows to segment; and the
    data as it was read, which for a log is its lines."""
    kept: dict[str, Any] = dict(old.asked)
    plain = {name: kept[name] for name in PLAIN if name in kept and not getattr(options, name)}
    read, dataset = _read(replace(with_old_kinds(options, old), **plain), old, kept)
    dataset, schema = without_gone_kinds(dataset, options.kind), dataset.table.schema
    if "keep" in plain:
        plain["keep"] = [name for name in plain["keep"] if match(name, [*schema, *old.adds])]
    roles, missing = _roles(options, kept, dataset)
    options = replace(options, **plain, **roles)
    dataset = replace(dataset, use=options.use, keep=options.keep, value=options.value)
    if missing:
        note = f"Named in the earlier model's options, but not in these rows: {listed(missing)}."
        dataset = dataset.with_notes([note])
    return options, still_ignoring(dataset, old.ignored), read


def with_old_kinds(options: OptionsT, old: SegmentModel) -> OptionsT:
    kept: dict[str, Any] = dict(old.asked)
    told = pairs(options.kind, "--kind COL=KIND")
    kinds = {name: kind for name, kind in kept.get("kind", ()) if not match(name, told)}
    return replace(options, kind=kinds | told)


def without_gone_kinds(dataset: Dataset, kind: Pairs) -> Dataset:
    """Only the columns that are named in --kind now must be there."""
    known = [*dataset.table.schema, *pairs(kind, "--kind COL=KIND")]
    return dataset.with_kinds({n: own for n, own in dataset.kinds.items() if match(n, known)})


def _read(
    options: SegmentOptions, old: SegmentModel, kept: dict[str, Any]
) -> tuple[Dataset, Dataset]:
    """The old layout is tried first; this month's file may have another."""
    layout = {n: kept[n] for n in LAYOUT if n in kept and getattr(options, n) is None}

    def read(options: SegmentOptions) -> tuple[Dataset, Dataset]:
        lines = read_for_model(options.data, options, old)
        return lines, in_model_terms(rows_for_model(lines, old, options.as_of), old)

    if layout:
        with suppress(InputError):
            return read(replace(options, **layout))
    return read(options)


def _roles(
    options: SegmentOptions, kept: dict[str, Any], dataset: Dataset
) -> tuple[dict[str, Any], list[str]]:
    """Return the old roles that still apply, and the columns that are no longer there."""
    schema = dataset.table.schema
    given = (getattr(options, role) for role in ("use", "ignore", "outcome", "truth"))
    taken = {match(name, schema) for names in given for name in split(names, schema)}
    ignored = {match(name, schema) for name in split(options.ignore, schema)}
    roles: dict[str, Any] = {}
    missing = []
    for role in (role for role in ROLES if role in kept and getattr(options, role) is None):
        is_one = isinstance(kept[role], str)
        names = [kept[role]] if is_one else kept[role]
        missing += [name for name in names if not match(name, schema)]
        closed = ignored if role == "value" else taken  # which may have another role too
        free = [found for name in names if (found := match(name, schema)) and found not in closed]
        if free:
            roles[role] = free[0] if is_one else free
    return roles, list(dict.fromkeys(missing))
