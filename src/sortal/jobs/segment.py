"""The `segment` job: find, judge and explain groups."""

from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from sortal.compute.arrays import Array
from sortal.discover.finding import Finding, Settings, share_of
from sortal.discover.search import find_segments, method_named
from sortal.discover.vectors import text_segments
from sortal.discover.verdicts import conclude
from sortal.errors import InputError
from sortal.explain.figures import percent
from sortal.explain.flat_map import MAP_ROWS
from sortal.explain.portraits import names_of, sketch
from sortal.explain.truth import against_truth
from sortal.jobs import describing
from sortal.jobs.describing import Subject, describe, id_column
from sortal.jobs.options import Pairs, Shared, number, pairs
from sortal.jobs.per_customer import plan_rollup, roll_up
from sortal.jobs.reducing import reduced
from sortal.jobs.result import HOLDS_ROWS, Result
from sortal.jobs.run import Run, running
from sortal.model.segments import Segment, SegmentModel
from sortal.table.columns import Column
from sortal.table.logs import days_in
from sortal.table.names import Names, find
from sortal.table.roles import Roles
from sortal.table.sampling import Sample
from sortal.table.scaling import weighted
from sortal.table.source import Table

TEXT_DIMS = 20  # for a named method on text


def segment(
    data: Any,
    k: int | None = None,
    *,
    method: str = "auto",
    per: str | None = None,
    outcome: Names = None,
    value: str | None = None,
    truth: str | None = None,
    max_k: int | None = None,
    min_size: float | None = None,
    weight: Pairs = None,
    choose_k: str | None = None,
    penalty: float | None = None,
    metric: str | None = None,
    eps: float | str | None = None,
    min_samples: int | None = None,
    bandwidth: float | None = None,
    covariance: str | None = None,
    dims: float | None = None,
    text_model: str | None = None,
    as_of: object = None,
    window: object = None,
    order: str | None = None,
    date: str | None = None,
    amount: str | None = None,
    quantity: str | None = None,
    price: str | None = None,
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
    settings = Settings(
        *(shared.get("seed", 0), k, max_k, choose_k, penalty),
        metric=metric,
        eps=None if eps in (None, "auto") else number(eps, "--eps"),
        min_samples=min_samples,
        bandwidth=bandwidth,
        covariance=covariance,
    )
    parts = {"order": order, "date": date, "amount": amount, "quantity": quantity, "price": price}
    if not per and any((as_of, window, *parts.values())):
        raise InputError(
            "--as-of, --window and the log's columns need --per, to say whose the lines are."
        )
    with running("segment", data, shared) as run:
        rollup = roll_up(run, plan_rollup(run, per, parts), as_of, days_in(window)) if per else None
        truth = run.column(truth, "--truth")
        roles = run.roles(outcome, classes={truth: "the known classes, named in --truth"})
        roles, weights = _weighted(describing.truth_column(roles, truth), weight)
        if rollup and rollup.has_money and roles["net_spend"].described:
            value = value or "net_spend"
        value = describing.value_column(run, roles, value)
        settings = replace(settings, min_share=share_of(min_size, len(run.table)), weights=weights)
        method, sample = method_named(method, settings), run.sample(roles)
        finding = _find(run, roles, sample, method, settings, dims, text_model)
        roles = roles.leaving_out(finding.chosen.left_out)
        result = _explained(run, roles, sample, finding, value, truth)
        return run.deliver(replace(result, fitted=replace(result.fitted, rollup=rollup)))


def _find(
    run: Run,
    roles: Roles,
    sample: Sample,
    method: str,
    settings: Settings,
    dims: float | None,
    text_model: str | None,
) -> Finding:
    has_text = any(each.kind == "text" for each in roles.used)
    if not has_text and dims is None:
        return find_segments(method, roles.used, sample.values, settings)
    encoder = weighted(run.encoder(roles, sample, text_model), settings.weights or {})
    if dims is None and method in ("auto", "kmeans"):
        chosen = text_segments(encoder, sample.values, settings)
        return conclude(chosen, chosen.grouping.place(chosen.encoder.encode(sample.values)))
    narrow, shares = reduced(run, encoder, dims or min(TEXT_DIMS, encoder.width))
    run.notes.append(
        f"The columns were first reduced to {narrow.width} dimensions, which keep {percent(shares[: narrow.width].sum())} of the variance."
    )
    values = narrow.as_values(sample.values)
    # A named method standardises each dimension; weights give the larger ones their due again.
    weights = None if method == "auto" else dict(zip(values, shares / shares[0], strict=False))
    finding = find_segments(
        method,
        [Column(name, "number") for name in values],
        values,
        replace(settings, weights=weights),
    )
    return replace(
        finding,
        chosen=replace(
            finding.chosen, encoder=replace(finding.chosen.encoder, source=narrow), left_out={}
        ),
    )


def _weighted(roles: Roles, given: Pairs) -> tuple[Roles, dict[str, float] | None]:
    used = [column.name for column in roles.used]
    weights = {
        find(name, used, "--weight"): number(text, "--weight")
        for name, text in pairs(given, "--weight COL=W").items()
    }
    if min(weights.values(), default=0) < 0 or not any(weights.get(name, 1) for name in used):
        raise InputError("--weight takes numbers from 0 up, and not 0 for every column.")
    roles = roles.leaving_out(
        {name: "given a weight of 0" for name, each in weights.items() if not each}
    )
    return roles, {name: each for name, each in weights.items() if each} or None


def _explained(
    run: Run, roles: Roles, sample: Sample, finding: Finding, value: str | None, truth: str | None
) -> Result:
    chosen, k = finding.chosen, finding.chosen.grouping.k
    unnamed = tuple(Segment(at + 1, "") for at in range(k))
    parts = chosen.encoder, chosen.grouping, finding.certainty
    model = SegmentModel(
        *parts, unnamed, chosen.method, finding.verdict, run.source.findings.habits
    )
    found = model.place(sample.values).segment
    portraits = sketch(describing.in_telling_order(roles.used, chosen.echoing), sample, found, k)
    order = _largest_first(np.bincount(found + 1, minlength=k + 1)[1:])
    names = names_of([portraits[at] for at in order], roles.used)
    named = tuple(Segment(at + 1, names[place]) for at, place in enumerate(np.argsort(order)))
    model, rows, order = _placed(run, replace(model, segments=named), order)

    ids = id_column(run.added_names(model.adds)["segment"], [each.id for each in model.segments])
    renumbered = np.append(np.argsort(order), -1)[found]
    subject = Subject(roles, sample, model.encoder, renumbered, [portraits[at] for at in order])
    described = describe(run, rows, ids, subject, value)
    entries = [
        {"id": own.id, "name": own.name, **entry, "stability": float(chosen.stability.segments[at])}
        for own, entry, at in zip(model.segments, described.segments, order, strict=True)
    ]
    segments = tuple(
        Segment(each["id"], each["name"], each["share"], each["sentence"]) for each in entries
    )
    _note_method(run, finding)
    summary = {
        "k": k,
        "method": chosen.method,
        "verdict": finding.verdict,
        "stability": chosen.stability.overall,
        "evidence": finding.evidence,
        "natural_groups": describing.natural_groups(
            chosen.natural, finding.verdict, order, entries
        ),
        "confidence_is": finding.confidence,
        "outcomes": [column.name for column in roles.outcomes],
        "value": value,
        "n_noise": int(described.profile.sizes[-1]),
        "segments": entries,
        "columns": described.columns,
        **chosen.details,
    }
    if truth:
        summary["truth"] = against_truth(described.profile.histograms[truth])
    far = model.apply(sample.frame)["atypical"].sum()
    baseline = run.baseline(
        model.columns, sample, np.bincount(renumbered + 1, minlength=k + 1), int(far)
    )
    return run.finish(
        rows, summary, replace(model, segments=segments, baseline=baseline), **described.pictures
    )


def _placed(run: Run, model: SegmentModel, order: Array) -> tuple[SegmentModel, Table, Array]:
    """Place every row. `order` is the sample's guess at the order of size, and seldom wrong."""
    ids = id_column(run.added_names(model.adds)["segment"], list(range(1, len(order) + 1)))
    rows = run.with_added(model.in_order(order).apply, model.adds, "Placing the rows")
    truly = order[_largest_first(rows.total(partial(describing.sizes_in, ids)))]
    if (truly != order).any():
        rows = run.with_added(model.in_order(truly).apply, model.adds, "Placing the rows")
    return model.in_order(truly), rows, truly


def _largest_first(sizes: Array) -> Array:
    return np.argsort(-sizes, kind="stable")


def _note_method(run: Run, finding: Finding) -> None:
    chosen = finding.chosen
    run.notes += chosen.notes
    if len(run.table) > (searched := len(chosen.stability.rows)):
        run.notes.append(
            f"The search and the stability check used a sample of {searched:,} rows. Every row is "
            "placed, and sizes, profiles and the rules' figures cover them all."
        )
    if len(run.table) > MAP_ROWS:
        run.notes.append("The map and the silhouettes show a sample of the rows.")
    if chosen.grouping.assigner.holds_rows:
        run.notes.append(HOLDS_ROWS)
