"""The `edit` job: rename and merge segments, into a new model."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from sortal.discover.given import judge_given
from sortal.discover.lineage import merged
from sortal.errors import InputError
from sortal.jobs import describing
from sortal.jobs.apply import expecting, in_model_terms
from sortal.jobs.options import Pairs, Shared, check_shared
from sortal.jobs.result import Model, Result, as_model, segment_model
from sortal.jobs.run import running
from sortal.jobs.segments_told import Telling
from sortal.model.segments import SegmentModel
from sortal.table.names import Names
from sortal.table.source import Table

Merges = str | Sequence[Any] | None


def edit(
    model: Model | Result | str | os.PathLike[str],
    data: Any = None,
    *,
    rename: Pairs = None,
    merge: Merges = None,
    outcome: Names = None,
    value: str | None = None,
    **shared: Unpack[Shared],
) -> Result:
    """Return a new model. Merged segments take the lowest of their numbers; the others keep theirs.

    With `data`, the result has its rows and a fresh report. Without, its rows are the segments.
    """
    loaded = as_model(model)
    fitted, inputs = segment_model(loaded, "edit"), [loaded.path] if loaded.path else []
    if not rename and not merge:
        raise InputError("There is nothing to change: give --rename 2=Regulars or --merge 3,4.")
    now = {each.id: each.id for each in fitted.segments}
    for group in _groups(merge):
        ids = {now[_known(each, now)] for each in group}
        if len(ids) < 2:
            raise InputError("--merge takes two or more different segments, such as 3,4.")
        fitted = merged(fitted, ids)
        now = {was: min(ids) if id in ids else id for was, id in now.items()}
    fitted = _renamed(fitted, {now[_known(id, now)]: name for id, name in _names(rename).items()})
    if data is None:
        if outcome or value:
            raise InputError("--outcome and --value need the data too.")
        return _alone(fitted, inputs, shared)
    with running("edit", data, shared, partial(expecting, fitted)) as run:
        run.other_inputs += inputs
        in_model_terms(run, fitted)
        roles = run.roles(outcome).using(fitted.columns)
        if fitted.rollup and fitted.rollup.has_money and roles["net_spend"].described:
            value = value or "net_spend"
        sample, k = run.sample(roles), len(fitted.segments)
        plain = [each for each in fitted.columns if each.kind != "text"]
        if not plain:
            raise InputError(
                "A model of text is edited without the data; `sortal apply` then gives its rows."
            )
        placed = fitted.place(sample.values).segment
        if empty := [each.id for at, each in enumerate(fitted.segments) if at not in placed]:
            raise InputError(
                f"Too few of these rows are in segment {empty[0]} to describe it. "
                "Give rows like those that the model was fitted on, or none."
            )
        judged = judge_given(plain, sample.values, placed, k, run.seed)
        facts = {
            "stability": judged.stability.overall,
            "evidence": judged.evidence,
            "confidence_is": "as before",
        }
        extras = [{"stability": float(each)} for each in judged.stability.segments]
        telling = Telling(
            run,
            roles,
            sample,
            facts,
            extras,
            judged.natural,
            describing.value_column(run, roles, value),
        )
        return run.deliver(telling.result(replace(fitted, verdict=judged.verdict), by_size=False))


def _groups(merge: Merges) -> list[list[Any]]:
    """Read "3,4", [3, 4], or a list of those."""
    entries = [merge] if isinstance(merge, str) else list(merge or ())
    if entries and not any(
        isinstance(each, list | tuple | set) or "," in str(each) for each in entries
    ):
        return [entries]
    return [each.split(",") if isinstance(each, str) else list(each) for each in entries]


def _names(rename: Pairs) -> dict[Any, str]:
    if hasattr(rename, "items"):
        return {id: str(name) for id, name in rename.items()}  # type: ignore[union-attr]
    entries = [
        each.partition("=") for each in ([rename] if isinstance(rename, str) else rename or ())
    ]
    if not all(equals for _, equals, _ in entries):
        raise InputError("--rename takes a number and a name, such as 2=Regulars.")
    return {id: name for id, _, name in entries}


def _known(id: Any, ids: dict[int, int]) -> int:
    if not str(id).strip().isdecimal() or int(id) not in ids:
        raise InputError(f"There is no segment {id}. The model has {', '.join(map(str, ids))}.")
    return int(id)


def _renamed(model: SegmentModel, names: dict[int, str]) -> SegmentModel:
    segments = tuple(
        replace(each, name=" ".join(names.get(each.id, each.name).split()))
        for each in model.segments
    )
    folded = [each.name.casefold() for each in segments]
    if not all(folded) or len(set(folded)) < len(folded):
        raise InputError("Each segment needs a name, and no two the same.")
    return replace(model, segments=segments)


def _alone(model: SegmentModel, inputs: list[str], shared: Shared) -> Result:
    check_shared(shared)
    rows = model.baseline.rows if model.baseline else 0
    segments = [
        {
            "id": each.id,
            "name": each.name,
            "size": round(each.share * rows),
            "share": each.share,
            "sentence": each.sentence,
        }
        for each in model.segments
    ]
    summary = {
        "job": "edit",
        "input": Path(inputs[0]).name if inputs else "model",
        "n_rows": rows,
        "k": len(segments),
    }
    summary |= {"method": model.method, "verdict": model.verdict, "segments": segments}
    summary["columns"] = [
        {"name": each.name, "kind": each.kind, "used": True, "reason": "used by the model"}
        for each in model.columns
    ]
    summary["notes"] = [
        "Sizes are those of the rows that the model was fitted on. "
        "Give the data too for a full report."
    ]
    result = Result(
        Table.of(pl.DataFrame(segments)),
        summary,
        model,
        {},
        tuple(inputs),
        shared.get("format") or "csv",
    )
    if (folder := shared.get("output")) is not None:
        result.save(folder, force=shared.get("force", False))
    return result
