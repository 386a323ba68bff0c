"""The `apply` job: use a saved model on new rows."""

import os
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np
import polars as pl

from sortal.compute.arrays import Array
from sortal.errors import InputError
from sortal.explain.drift import drift
from sortal.explain.figures import counted
from sortal.explain.portraits import positions_in
from sortal.jobs.baskets import Form, lists_in, running_on_baskets, with_text_lists
from sortal.jobs.describing import id_column
from sortal.jobs.options import Shared, reading_from
from sortal.jobs.outliers import Judge, found_in, history_of
from sortal.jobs.per_customer import roll_up
from sortal.jobs.result import Model, Result, as_model
from sortal.jobs.run import Run, running
from sortal.model.baseline import Shape
from sortal.model.embedding import TokenModel
from sortal.model.outliers import OutlierModel
from sortal.model.rules import RuleModel
from sortal.model.segments import SegmentModel
from sortal.table.columns import Column
from sortal.table.names import find
from sortal.table.opening import open_input
from sortal.table.reading import Reading
from sortal.table.source import Table

Found = tuple[dict[str, Any], Array | None, int | None]  # a summary, class sizes, and far rows
FEW_ROWS = 20  # in fewer, a column of unreadable cells may be bad luck and not the wrong column


def apply(
    model: Model | Result | str | os.PathLike[str],
    data: Any,
    *,
    as_of: object = None,
    history: Any = None,
    **shared: Unpack[Shared],
) -> Result:
    """Use a model on new rows, and say whether they have drifted.

    Adds the same columns as the job that made the model.
    """
    loaded = as_model(model)
    fitted = loaded.fitted
    if history is not None and not getattr(fitted, "habitual", None):
        raise InputError("--history is for a model that `outliers --per` made.")
    if isinstance(fitted, RuleModel | TokenModel):
        opened = running_on_baskets(
            "apply", data, shared, Form(fitted.basket, fitted.item, fitted.cells)
        )
    else:
        opened = running("apply", data, shared, partial(expecting, fitted))
    with opened as run:
        run.other_inputs += [loaded.path] if loaded.path else []
        if isinstance(fitted, RuleModel | TokenModel):
            rows, summary = _on_baskets(run, fitted)
        else:
            rows, summary = applied(run, fitted, as_of, history)
        return run.deliver(run.finish(rows, summary | {"adds": list(fitted.adds)}, fitted))


def _on_baskets(run: Run, fitted: RuleModel | TokenModel) -> tuple[Table, dict[str, Any]]:
    use = fitted.suggest if isinstance(fitted, RuleModel) else fitted.vectors
    rows = run.with_added(
        partial(_of_lists, use, fitted.cells), fitted.adds, "Going through the baskets"
    )
    return rows.transform(with_text_lists), {"columns": []}


def _of_lists(
    use: Callable[[pl.Series], pl.DataFrame], cells: Any, block: pl.DataFrame
) -> pl.DataFrame:
    return use(lists_in(block, cells))


def applied(
    run: Run, fitted: Any, as_of: object = None, history: Any = None
) -> tuple[Table, dict[str, Any]]:
    """Return the rows with the model's columns added, and what a summary says of them."""
    _rolled_up(run, fitted, as_of)
    names = {column.name: _counterpart(column, run) for column in fitted.columns}
    columns = _columns(run, fitted, names)
    add = _judge(run, fitted, history, names) if isinstance(fitted, OutlierModel) else fitted.apply
    rows = run.with_added(partial(_renamed_for, add, names), fitted.adds, "Placing the rows")
    summary, sizes, far = _SUMMARIES[type(fitted).__name__](run, fitted, rows)
    if baseline := fitted.baseline:
        counts = run.table.total(partial(_shape_counts, baseline.shapes, names))
        stops = np.cumsum([len(each.counts) for each in baseline.shapes])
        summary["drift"] = drift(baseline, np.split(counts, stops[:-1]), sizes, far)
    return rows, summary | {"columns": columns}


def _rolled_up(run: Run, fitted: Any, as_of: object) -> None:
    if rollup := getattr(fitted, "rollup", None):
        run.source = replace(run.source, table=_with_names(run.table, rollup.kinds))
        roll_up(run, rollup, as_of, rollup.window)
    elif as_of is not None:
        raise InputError("--as-of is for a model that `segment --per` made.")


def in_model_terms(run: Run, fitted: SegmentModel, as_of: object = None) -> None:
    """Make the run's table one that the model can be given as it is."""
    _rolled_up(run, fitted, as_of)
    needed = [each.name for each in fitted.columns]
    run.source = replace(run.source, table=_with_names(run.table, needed))


def _with_names(table: Table, needed: Collection[str]) -> Table:
    """Spell the columns that a model needs as it does."""
    names = {
        find(name, table.schema, f"The model needs {name}, but in the data"): name
        for name in needed
    }
    return (
        table
        if all(map(str.__eq__, names, names.values()))
        else table.transform(partial(_renamed, names))
    )


def _judge(run: Run, fitted: OutlierModel, history: Any, names: dict[str, str]) -> Judge:
    if not fitted.habitual:
        return Judge(fitted)
    customer = fitted.habitual.customer
    names[customer] = find(
        customer, run.table.schema, f"The model needs {customer}, but in {run.source.findings.name}"
    )
    if history is None:
        run.notes.append("With no --history, each row was judged against everyone.")
        return Judge(fitted)
    log = open_input(history, expecting(fitted, replace(reading_from(run.shared), query=None)))
    run.other_inputs += log.findings.paths
    return Judge(fitted, history_of(fitted, _with_names(log.table, names)))


def expecting(fitted: Any, reading: Reading) -> Reading:
    """The model knows what its columns hold, so a batch of any size is read the same way."""
    rollup = getattr(fitted, "rollup", None)
    kinds = rollup.kinds if rollup else {column.name: column.kind for column in fitted.columns}
    return replace(
        reading, kinds=kinds | reading.kinds, learnt=fitted.habits, expected=tuple(kinds)
    )


def _renamed(names: dict[str, str], block: pl.DataFrame) -> pl.DataFrame:
    return block.rename(names)


def _shape_counts(shapes: tuple[Shape, ...], names: dict[str, str], block: pl.DataFrame) -> Array:
    columns = (replace(each.column, name=names[each.column.name]) for each in shapes)
    return np.concatenate(
        [each.count(column.values(block)) for each, column in zip(shapes, columns, strict=True)]
    )


def _counterpart(column: Column, run: Run) -> str:
    name = find(
        column.name,
        run.table.schema,
        f"The model needs {column.name}, but in {run.source.findings.name}",
    )
    dtype = run.table.schema[name]
    is_moment = dtype.is_temporal() and dtype != pl.Duration
    if (column.kind == "date" and dtype.is_numeric()) or (column.kind == "number" and is_moment):
        raise InputError(f"The model takes {name} for a {column.kind}, but here it holds {dtype}.")
    return name


def _renamed_for(
    add: Callable[[pl.DataFrame], pl.DataFrame], names: dict[str, str], block: pl.DataFrame
) -> pl.DataFrame:
    return add(pl.DataFrame({ours: block[theirs] for ours, theirs in names.items()}))


def _columns(run: Run, fitted: Any, names: dict[str, str]) -> list[dict[str, Any]]:
    """Say how each column was used, and count the blanks and values that the model has not met."""
    columns = [replace(column, name=names[column.name]) for column in fitted.columns]
    counts = run.table.total(partial(_oddities, columns))
    entries = {}
    for column in columns:
        blank, new = counts[column.name, "blank"], counts[column.name, "new"]
        if column.is_measure and counts[column.name, "unread"] == len(run.table) >= FEW_ROWS:
            raise InputError(
                f"The model takes {column.name} for a {column.kind}, but here no cell holds one."
            )
        entries[column.name] = {
            "name": column.name,
            "kind": column.kind,
            "used": True,
            "reason": "used by the model",
            "blank_rows": blank,
            "new_value_rows": new,
        }
        if new:
            run.notes.append(
                f"{column.name}: {counted(new, 'row')} with a new or rare category, "
                "placed by the other columns."
            )
        if blank:
            run.notes.append(f"{column.name}: {counted(blank, 'blank row')}, placed all the same.")
    return list(entries.values())


def _oddities(columns: list[Column], block: pl.DataFrame) -> Counter[tuple[str, str]]:
    counts = Counter[tuple[str, str]]()
    for column in columns:
        values = column.values(block)
        cells, blank = block[column.name], column.is_blank(values)
        counts[column.name, "blank"] = int(blank.sum())
        if column.is_category:
            counts[column.name, "new"] = int((values == column.other).sum())
        elif cells.dtype == pl.String and column.is_measure:
            counts[column.name, "unread"] = int(blank.sum()) - cells.null_count()
    return counts


def _segments_summary(run: Run, fitted: SegmentModel, rows: Table) -> Found:
    added = run.added_names(fitted.adds)
    ids = id_column(added["segment"], [each.id for each in fitted.segments])
    counts = rows.total(partial(_sizes, ids, added["atypical"]))
    segments = [
        {"id": each.id, "name": each.name, "size": size, "share": size / len(rows)}
        | {"share_before": each.share, "sentence": each.sentence}
        for each, size in zip(fitted.segments, counts[1:-1].tolist(), strict=True)
    ]
    summary = {
        "k": len(segments),
        "method": fitted.method,
        "verdict": fitted.verdict,
        "segments": segments,
    }
    return (
        summary | {"n_noise": int(counts[0]), "n_atypical": int(counts[-1])},
        counts[:-1],
        int(counts[-1]),
    )


def _sizes(ids: Column, atypical: str, block: pl.DataFrame) -> Any:
    return np.r_[
        np.bincount(positions_in(ids, block) + 1, minlength=ids.other + 1), block[atypical].sum()
    ]


def _outliers_summary(run: Run, _: OutlierModel, rows: Table) -> Found:
    summary = found_in(run, rows, [])
    return summary, None, summary["n_outliers"]


def _nothing_to_add(*_: object) -> Found:
    return {}, None, None


_SUMMARIES: dict[str, Callable[[Run, Any, Table], Found]] = {
    "SegmentModel": _segments_summary,
    "OutlierModel": _outliers_summary,
    "EmbedModel": _nothing_to_add,
    "PredictorModel": _nothing_to_add,
}
