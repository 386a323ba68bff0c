"""The `outliers` job: rank unusual rows, and say why."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack

import numpy as np
import polars as pl

from sortal.compute.arrays import Array
from sortal.discover import oddities
from sortal.discover.finding import Settings
from sortal.errors import InputError
from sortal.explain.flat_map import MAP_ROWS, flat_map
from sortal.explain.reasons import personal_reasons, reasons
from sortal.jobs.describing import in_telling_order
from sortal.jobs.options import Shared, check_whole
from sortal.jobs.result import HOLDS_ROWS, Result
from sortal.jobs.run import Run, running
from sortal.model.habitual import Expected, Habitual, merged, variance_within
from sortal.model.outliers import OutlierModel, added
from sortal.table.columns import values_of
from sortal.table.roles import Roles
from sortal.table.sampling import Sample
from sortal.table.source import Table

LISTED = 50
EXPLAINED = 500  # rows, at most, that get a reason without being flagged


def outliers(
    data: Any,
    *,
    method: str = "auto",
    top: int | None = None,
    per: str | None = None,
    text_model: str | None = None,
    **shared: Unpack[Shared],
) -> Result:
    """Rank rows by how unusual they are. Adds `outlier_score`, `is_outlier` and `outlier_reason`.

    Examples
    --------
    >>> amounts = [40 + row % 50 for row in range(300)] + [4200]
    >>> outliers({"amount": amounts}).rows["is_outlier"].arg_true().to_list()
    [300]
    """
    method = "neighbours" if method == "neighbors" else method
    if method not in oddities.METHODS or (per and method != "auto"):
        raise InputError(
            f"--method must be one of {', '.join(oddities.METHODS)}, and --per has its own; "
            f"got {method!r}."
        )
    if top is not None:
        check_whole(top, "--top", 1)
    with running("outliers", data, shared) as run:
        per = run.column(per, "--per")
        roles = run.roles(reserved={per: "the customer, named in --per"} if per else None)
        if per:
            roles = roles.leaving_out(
                {
                    each.name: "not part of a customer's habits"
                    for each in roles.used
                    if each.kind == "text" or each.unit == "date"
                }
            )
        sample = run.sample(roles)
        judge = (
            _personal(run, roles, sample, per)
            if per
            else Judge(_general(run, roles, sample, method, text_model))
        )
        scores = judge.scores(sample.frame)
        explain_above = np.quantile(
            scores, 1 - min(max(0.01, LISTED / len(run.table)), EXPLAINED / len(run.table), 0.25)
        )
        judge = judge.with_model(
            threshold=oddities.threshold_of(judge.model, sample.values, scores),
            explain_above=float(explain_above),
        )
        if top:
            judge = _top_only(judge, run.table, top)
        flagged = scores > judge.model.threshold
        judge = judge.with_model(
            baseline=run.baseline(judge.model.columns, sample, far=int(flagged.sum()))
        )
        rows = run.with_added(judge, OutlierModel.adds, "Scoring the rows", numbered=True)
        summary = found_in(run, rows, run.shown_ids(roles)) | {
            "method": "history" if per else method,
            "per": per,
            "top": top,
        }
        summary |= {
            "threshold": judge.model.threshold,
            "columns": [role.entry() for role in roles.all],
        }
        run.notes += [HOLDS_ROWS] * judge.model.holds_rows
        if len(sample) < len(run.table):
            run.notes.append(f"The model was fitted on {len(sample):,} rows; all rows are scored.")
        return run.deliver(
            run.finish(rows, summary, judge.model, **_pictures(judge.model, sample, scores))
        )


@dataclass(frozen=True)
class Judge:
    """A model with what it needs beside it: the histories, and the last row that --top lets in."""

    model: OutlierModel
    history: pl.DataFrame | None = None
    is_own_history: bool = False
    last_tie: int | None = None

    def with_model(self, **changes: Any) -> "Judge":
        return replace(self, model=replace(self.model, **changes))

    def _expected(self, block: pl.DataFrame) -> Expected:
        assert self.model.habitual
        return self.model.habitual.expected(
            self.model.encoder, block, self.history, self.is_own_history
        )

    def scores(self, block: pl.DataFrame) -> Array:
        if self.model.habitual:
            return self._expected(block).surprises.sum(axis=1).round(6)
        return self.model.scores(values_of(self.model.columns, block))

    def __call__(self, block: pl.DataFrame, start: int = 0) -> pl.DataFrame:
        model, scores = self.model, self.scores(block)
        flagged = scores > model.threshold
        if self.last_tie is not None:
            flagged |= (scores == model.threshold) & (
                start + np.arange(len(scores)) <= self.last_tie
            )
        some = np.flatnonzero(flagged | (scores > model.explain_above))
        values = values_of(model.columns, block[some])
        if model.habitual and len(some):
            return added(
                scores,
                flagged,
                some,
                personal_reasons(model.encoder, values, self._expected(block[some])),
            )
        return added(scores, flagged, some, reasons(model.typical, values))


def _general(
    run: Run, roles: Roles, sample: Sample, method: str, text_model: str | None
) -> OutlierModel:
    columns, settings = in_telling_order(roles.used), Settings(run.seed)
    typical, texts = (
        oddities.typical_of(columns, sample.values, settings),
        run.texts(roles, sample, text_model),
    )
    straight = typical.encoder if typical and method in ("neighbours", "distribution") else None
    encoder = oddities.open_encoder(columns, sample.values, texts, straight)
    detectors = oddities.detectors_for(method, encoder.encode(sample.values), settings)
    model = OutlierModel(
        encoder, detectors, typical, None, 0.0, 0.0, method, run.source.findings.habits
    )
    if method == "auto" and typical and not texts:
        return replace(model, strains=oddities.strains_of(typical, sample.values))
    return model


def _personal(run: Run, roles: Roles, sample: Sample, per: str) -> Judge:
    if not roles.used or not (
        found := oddities.straight_encoder(
            in_telling_order(roles.used), sample.values, Settings(run.seed)
        )
    ):
        raise InputError(
            "--per needs a column of numbers or categories to judge, besides the dates."
        )
    encoder = found[0]
    habitual = Habitual(
        per,
        np.asarray(np.nanmean(encoder.encode(sample.values), axis=0, dtype=np.float64)),
        np.ones(encoder.width),
    )
    model = OutlierModel(
        encoder, (), None, habitual, 0.0, 0.0, "history", run.source.findings.habits
    )
    history = history_of(model, run.table)
    model = replace(model, habitual=replace(habitual, within=variance_within(history)))
    return Judge(model, history, is_own_history=True)


def history_of(model: OutlierModel, log: Table) -> pl.DataFrame:
    assert model.habitual
    return merged(
        pl.concat(log.map(partial(model.habitual.totals, model.encoder), "Reading the histories"))
    )


def _top_only(judge: Judge, table: Table, top: int) -> Judge:
    """Set the threshold at the `top`-th score; of the rows that tie with it, the first get in."""
    best = pl.concat(
        table.map(partial(_highest, judge.scores, top), "Ranking the rows", numbered=True)
    )
    score, row = best.sort(-pl.col("score"), "row").head(top).row(-1)
    return replace(judge.with_model(threshold=score), last_tie=row)


def _highest(score: Any, count: int, block: pl.DataFrame, start: int) -> pl.DataFrame:
    scores = score(block)
    rows = np.argsort(-scores, kind="stable")[:count]
    return pl.DataFrame({"score": scores[rows], "row": rows + start})


def found_in(run: Run, rows: Table, ids: list[str]) -> dict[str, Any]:
    """Count the outliers, and list the most unusual rows by number."""
    names = run.added_names(OutlierModel.adds)
    parts = list(rows.map(partial(_listed, names, ids), numbered=True))
    listed = pl.concat(each for _, each in parts).sort(-pl.col("score"), "row").head(LISTED)
    return {"n_outliers": sum(count for count, _ in parts), "most_unusual": listed.to_dicts()}


def _listed(
    names: dict[str, str], ids: list[str], block: pl.DataFrame, start: int
) -> tuple[int, pl.DataFrame]:
    score, flagged, reason = (block[name] for name in names.values())
    listed = pl.DataFrame(
        {
            "row": np.arange(block.height) + start + 1,
            "score": score,
            "is_outlier": flagged,
            "reason": reason,
        }
    )
    if ids:
        listed = listed.with_columns(
            id=block.select(
                pl.concat_str(pl.col(ids).cast(pl.String), separator=", ", ignore_nulls=True)
            ).to_series()
        )
    return int(flagged.sum()), listed.drop_nulls("reason")


def _pictures(model: OutlierModel, sample: Sample, scores: Array) -> dict[str, Any]:
    counts, edges = np.histogram(np.minimum(scores, 3 * abs(model.threshold) + 1), bins=50)
    odd = np.flatnonzero(scores > model.threshold)[: MAP_ROWS // 10]
    rows = np.r_[odd, np.flatnonzero(scores <= model.threshold)][:MAP_ROWS]
    values = {name: each[rows] for name, each in sample.values.items()}
    encoder = model.typical.encoder if model.typical else model.encoder
    places = flat_map(encoder, encoder.encode(values), values, np.zeros(len(rows), int))
    places["scores"] = (np.arange(len(places["x"])) < len(odd)).tolist()
    return {"histogram": {"counts": counts.tolist(), "edges": edges.tolist()}, "map": places}
