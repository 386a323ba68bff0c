"""The `segment` job: find, judge and explain groups."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from sortal.discover.finding import Finding, Settings, share_of
from sortal.discover.lineage import carried_on, lineage
from sortal.discover.search import find_segments, method_named
from sortal.discover.vectors import text_segments
from sortal.discover.verdicts import conclude
from sortal.errors import InputError
from sortal.explain.figures import percent
from sortal.explain.flat_map import MAP_ROWS
from sortal.jobs import describing
from sortal.jobs.apply import expecting, in_model_terms
from sortal.jobs.options import Pairs, Shared, number, pairs
from sortal.jobs.per_customer import plan_rollup, roll_up
from sortal.jobs.reducing import reduced
from sortal.jobs.result import HOLDS_ROWS, Result, as_model, segment_model
from sortal.jobs.run import Run, running
from sortal.jobs.segments_told import Telling, inherited, moves
from sortal.model.segments import Segment, SegmentModel
from sortal.table.columns import Column, values_of
from sortal.table.names import Names, find
from sortal.table.periods import days_in
from sortal.table.roles import Roles
from sortal.table.rollup import RollUp
from sortal.table.sampling import Sample
from sortal.table.scaling import weighted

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
    like: Any = None,
    before: Any = None,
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
    old = None if like is None else segment_model(like, "--like")
    if not per and not (old and old.rollup) and any((as_of, window, *parts.values())):
        raise InputError(
            "--as-of, --window and the log's columns need --per, to say whose the lines are."
        )
    if old and (window or any(parts.values()) or (per and not old.rollup)):
        raise InputError("With --like, the model decides --per, --window and the log's columns.")
    if before is not None and not old:
        raise InputError("--before needs --like, the model that gave those rows their segments.")
    with running("segment", data, shared, partial(expecting, old) if old else replace) as run:
        if old:
            run.other_inputs += [
                str(Path(each).resolve())
                for each in (as_model(like).path, before)
                if isinstance(each, str | Path)
            ]
            in_model_terms(run, old, as_of)
        rollup = (
            old.rollup
            if old
            else roll_up(run, plan_rollup(run, per, parts), as_of, days_in(window))
            if per
            else None
        )
        truth = run.column(truth, "--truth")
        roles = run.roles(outcome, classes={truth: "the known classes, named in --truth"})
        if old and not shared.get("use"):
            again = (each.name for each in roles.used if each.name in old.withheld)
            roles = roles.leaving_out(dict.fromkeys(again, "kept out of the earlier model"))
        roles, weights = _weighted(describing.truth_column(roles, truth), weight)
        unused = (each.column for each in roles.all if each.column not in roles.used)
        withheld = tuple(
            each.name for each in unused if each.kind not in ("constant", "identifier")
        )
        if rollup and rollup.has_money and roles["net_spend"].described:
            value = value or "net_spend"
        value = describing.value_column(run, roles, value)
        settings = replace(settings, min_share=share_of(min_size, len(run.table)), weights=weights)
        method, sample = method_named(method, settings), run.sample(roles)
        search = partial(_find, run, roles, sample, method, dims=dims, text_model=text_model)
        finding, earlier = search(settings), values_of(old.columns, sample.frame) if old else {}
        if old and not settings.given and method == "auto":
            found = finding.chosen
            placed = found.grouping.place(found.encoder.encode(sample.values)).segment
            kin = lineage(old, earlier, placed, found.grouping.k)
            usable = {each.name for each in roles.used} >= set(earlier) and not shared.get("use")
            is_cut = usable and (found.method == "kmeans" or kin.is_only_coarser)
            if is_cut and (same := carried_on(old, earlier, settings)):
                finding, roles = same, roles.using(old.columns)
                sample = replace(sample, values=sample.values | earlier)
            elif kin.overlooked:
                finding = search(replace(settings, k=found.grouping.k + kin.overlooked))
        roles = roles.leaving_out(finding.chosen.left_out)
        telling, model = _told(run, roles, sample, finding, rollup)
        telling, model = (
            replace(telling, value=value, truth=truth),
            replace(model, withheld=withheld),
        )
        if old:
            telling, model = inherited(telling, model, old, earlier, rejoin=k is None)
        result = telling.result(model, by_size=not old)
        if old and before is not None:
            result.summary["moves"] = moves(run, roles, result, old, before)
        return run.deliver(result)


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
        f"The columns were first reduced to {narrow.width} dimensions, "
        f"which keep {percent(shares[: narrow.width].sum())} of the variance."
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


def _told(
    run: Run, roles: Roles, sample: Sample, finding: Finding, rollup: RollUp | None
) -> tuple[Telling, SegmentModel]:
    chosen, used = finding.chosen, [each.name for each in roles.used]
    _note_method(run, finding)
    if rollup:  # later logs need not have the columns that were only described
        rollup = replace(rollup, traits=tuple(each for each in rollup.traits if each.name in used))
    unnamed = tuple(Segment(at + 1, "") for at in range(chosen.grouping.k))
    parts = (
        chosen.encoder,
        chosen.grouping,
        finding.certainty,
        unnamed,
        chosen.method,
        finding.verdict,
    )
    facts = {
        "stability": chosen.stability.overall,
        "evidence": finding.evidence,
        "confidence_is": finding.confidence,
        **chosen.details,
    }
    extras = [{"stability": float(each)} for each in chosen.stability.segments]
    telling = Telling(run, roles, sample, facts, extras, chosen.natural, echoing=chosen.echoing)
    return telling, SegmentModel(*parts, run.source.findings.habits, rollup=rollup)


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
