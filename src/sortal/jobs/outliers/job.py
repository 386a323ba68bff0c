"""Rank unusual rows, and say why."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.compute.runtime.blas import one_blas_thread
from sortal.detection import fit
from sortal.detection.checks import constants_of, fences_of
from sortal.discover.base.types import Settings
from sortal.errors import InputError
from sortal.explain.projection import MAP_ROWS, flat_map
from sortal.features.unclipped import FIT_ROWS, gaussianising_encoder, unclipped_encoder
from sortal.jobs.common.checks import check_whole
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.encoding import baseline_of, in_name_order, text_encodings
from sortal.jobs.common.opening import dataset_for
from sortal.jobs.common.result import HOLDS_ROWS, Result
from sortal.jobs.common.running import job, result_of
from sortal.jobs.outliers.options import OutliersOptions
from sortal.jobs.outliers.scoring import (
    MAX_ROWS_LISTED,
    RowJudge,
    history_of,
    outlier_facts,
    top_only,
)
from sortal.jobs.outliers.summary import OutliersSummary
from sortal.jobs.outliers.view import OutliersView
from sortal.model.cell_checks import CellChecks
from sortal.model.customer_baseline import CustomerBaseline, variance_within
from sortal.model.outliers import OutlierModel
from sortal.table.encoding.encoder import Lookup
from sortal.table.encoding.scaling import encoder_of
from sortal.table.encoding.text import joined_texts, quotable_words, words_of
from sortal.table.sampling.sample import Sample
from sortal.table.values.name_hints import names_a_protected_trait, was_added_by_sortal
from sortal.table.values.names import find_all

MAX_EXPLAINED = 500  # rows that get a reason though they have no level
MAX_UNUSUAL_EXPLAINED = 1_000  # more than anyone reads, and reasons are slow to word
NOTHING_TO_JUDGE = "--per needs a column of numbers or categories to judge, besides the dates."


@job(OutliersOptions)
@one_blas_thread()
def outliers(options: OutliersOptions) -> Result[OutliersSummary]:
    """Rank rows by how unusual they are.

    Adds `outlier_score`, `is_outlier`, `outlier_reason` and `outlier_level`.

    Examples
    --------
    >>> amounts = [40 + row % 50 for row in range(300)] + [4200]
    >>> outliers({"amount": amounts}).rows["is_outlier"].arg_true().to_list()
    [300]
    """
    method = "neighbours" if options.method == "neighbors" else options.method
    if method not in fit.METHODS or (options.per and method != "auto"):
        raise InputError(
            f"--method must be one of {', '.join(fit.METHODS)}, and --per has its own; "
            f"got {method!r}."
        )
    if options.top is not None:
        check_whole(options.top, "--top", 1)
    dataset = dataset_for(options.data, options)
    per = dataset.column(options.per, "--per")
    dataset = _with_roles(dataset, per)
    sample = dataset.sample
    notes: list[str] = []
    if per:
        judge = _by_history(dataset, per)
    else:
        judge = RowJudge(_against_all(dataset, method, options.text_model, notes))
    judge, scores = _with_thresholds(dataset, judge, sample, options.top)
    model = judge.model
    reads = [*model.columns, *(constant.column for constant in model.checks.flagging)]
    reads += [dataset.roles[per].column] if per else []
    rows = dataset.rows_with(judge, model.adds, "Scoring the rows", numbered=True, reads=reads)
    facts = outlier_facts(dataset, rows, model, dataset.shown_ids, judge.reasons)
    unusual_above = model.threshold if model.unusual_above is None else model.unusual_above
    if facts["n_unusual"] and model.explain_above > unusual_above:
        notes.append(f"Only about {MAX_UNUSUAL_EXPLAINED:,} of the unusual rows have a reason.")
    notes += [HOLDS_ROWS] * model.holds_rows
    if len(sample) < len(dataset.table):
        notes.append(f"The model was fitted on {len(sample):,} rows; all rows are scored.")
    summary: OutliersSummary = {
        **dataset.header("outliers"),
        **facts,
        "method": model.method,
        "per": per,
        "top": options.top,
        "threshold": model.threshold,
        "unusual_threshold": unusual_above,
        "columns": [role.entry() for role in dataset.roles.all],
        **dataset.footer(notes),
    }
    histogram, places = partial(_histogram, model, scores), partial(_map, model, sample, scores)
    return result_of(dataset, rows, OutliersView(summary), model, histogram=histogram, map=places)


def _with_roles(dataset: Dataset, per: str | None) -> Dataset:
    if not per:
        return dataset.with_roles(embeddings_lead=False)
    dataset = dataset.with_roles(
        reserved={per: "the customer, named in --per"}, embeddings_lead=False
    )
    used = dataset.roles.used
    unfit = [column.name for column in used if column.is_embedded or column.unit == "date"]
    if len(unfit) == len(used):
        raise InputError(NOTHING_TO_JUDGE)
    return dataset.leaving_out(dict.fromkeys(unfit, "not part of a customer's habits"))


def _with_thresholds(
    dataset: Dataset, judge: RowJudge, sample: Sample, top: int | None
) -> tuple[RowJudge, Array]:
    """Return the finished judge, and its scores for the sample."""
    model, scores = judge.model, judge.scores(sample.frame, sample.values)
    threshold = fit.threshold_of(model, sample.values, scores)
    checks = _cell_checks(dataset, model, threshold)
    share = 0 if top else fit.unusual_share(model, sample.values, scores, Settings(dataset.seed))
    scores = checks.raised(scores, sample.values, sample.frame)
    judge = judge.with_model(threshold=threshold, checks=checks)
    if len(sample) == len(dataset.table):
        judge = replace(judge, known_scores=scores[np.argsort(sample.positions)])
    if top:
        judge = top_only(judge, dataset.table, top)
    threshold, count = judge.model.threshold, len(dataset.table)
    flagged, unusual = int((scores > threshold).sum()), int(share * len(scores))
    descending = np.sort(scores)[::-1]
    explained = max(
        int(len(scores) * min(max(0.01, MAX_ROWS_LISTED / count), MAX_EXPLAINED / count, 0.25)),
        min(unusual, flagged + len(scores) * MAX_UNUSUAL_EXPLAINED // count),
        1,
    )
    judge = judge.with_model(
        unusual_above=float(descending[unusual]) if unusual > flagged else threshold,
        explain_above=float(descending[explained]),
        baseline=baseline_of(model.columns, sample, far=flagged),
    )
    return judge, scores


def _cell_checks(dataset: Dataset, model: OutlierModel, bar: float) -> CellChecks:
    """There are no fences with --per, since a far value may be one customer's habit."""
    sample, names = dataset.sample, list(dataset.table.schema)
    asked = find_all(dataset.use, names, "--use")
    constant = [
        role.column
        for role in dataset.roles.all
        if role.column.kind == "constant" and not role.is_ignored
    ]
    watched = [
        column
        for column in in_name_order(constant)
        if column.name in asked
        or not (
            asked or names_a_protected_trait(column.name) or was_added_by_sortal(column.name, names)
        )
    ]
    fences = () if model.customer_baseline else fences_of(model.columns, sample.values)
    return CellChecks(fences, constants_of(watched, sample.frame, dataset.gate), bar)


def _against_all(
    dataset: Dataset, method: str, text_model: str | None, notes: list[str]
) -> OutlierModel:
    sample = dataset.sample
    columns, settings = in_name_order(dataset.roles.used), Settings(dataset.seed)
    if method == "auto" and all(column.is_embedded for column in columns):
        method = "neighbours"  # texts lie in many small clumps, which a few components cannot fit
    inliers = fit.fit_inlier_model(columns, sample.values, settings)
    values = sample.values if method == "forest" else sample.head(2 * FIT_ROWS).values
    values = inliers.filled(values) if inliers else values
    texts = text_encodings(dataset, sample, text_model, notes)
    gaussianising = (
        inliers.encoder if inliers and method in ("neighbours", "distribution") else None
    )
    encoder = unclipped_encoder(
        columns, sample.values, texts, gaussianising, method in ("auto", "distribution")
    )
    detectors = fit.detectors_for(method, encoder, values, settings)
    locale = dataset.locale
    model = OutlierModel(
        encoder, detectors, inliers, None, 0.0, 0.0, method, locale, fills_blanks=True
    )
    if worded := [column.name for column in columns if column.kind == "text"]:
        joined = joined_texts(worded, sample.values)
        fewest, most = np.quantile(words_of(joined).list.len(), [0.01, 0.99]).round()
        words = tuple(quotable_words(joined, dataset.gate))
        return replace(model, words=words, usual_words=(int(fewest), int(most)))
    if method == "auto" and inliers and not texts:
        return replace(model, distance_limits=fit.distance_limits_of(inliers, sample.values))
    return model


def _by_history(dataset: Dataset, per: str) -> RowJudge:
    sample = dataset.sample
    found = gaussianising_encoder(in_name_order(dataset.roles.used), sample.values)
    if not found:
        raise InputError(NOTHING_TO_JUDGE)
    # A level that is rare in the table may be usual for one customer, so each gets an axis.
    levels = [
        Lookup(own, np.eye(own.blank + 1), "odds for each value")
        for own in dataset.roles.used
        if own.is_category
    ]
    curves = [own for own in found[0].encodings if not own.column.is_category]
    encoder, locale = encoder_of([*curves, *levels]), dataset.locale
    means = np.asarray(np.nanmean(encoder.encode(sample.values), axis=0, dtype=np.float64))
    customer_baseline = CustomerBaseline(per, means, np.ones(encoder.width), ignores_case=True)
    model = OutlierModel(encoder, (), None, customer_baseline, 0.0, 0.0, "history", locale)
    history = history_of(model, dataset.table)
    model = replace(
        model, customer_baseline=replace(customer_baseline, within=variance_within(history))
    )
    return RowJudge(model, history, is_own_history=True)


def _histogram(model: OutlierModel, scores: Array) -> dict[str, Any]:
    counts, edges = np.histogram(np.minimum(scores, 3 * abs(model.threshold) + 1), bins=50)
    return {"counts": counts.tolist(), "edges": edges.tolist()}


def _map(model: OutlierModel, sample: Sample, scores: Array) -> dict[str, Any]:
    odd = np.flatnonzero(scores > model.threshold)[: MAP_ROWS // 10]
    rows = np.r_[odd, np.flatnonzero(scores <= model.threshold)][:MAP_ROWS]
    is_unusual = (scores[rows] > model.unusual_above) & (scores[rows] <= model.threshold)
    values = {name: cells[rows] for name, cells in sample.values.items()}
    encoder = model.inliers.encoder if model.inliers else model.encoder
    places = flat_map(encoder, encoder.encode(values), values, np.zeros(len(rows), int))
    places["scores"] = (np.arange(len(places["x"])) < len(odd)).tolist()
    places["unusual"] = is_unusual.tolist()
    return places
