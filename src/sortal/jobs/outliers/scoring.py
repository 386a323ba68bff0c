"""Score rows with a fitted model, and list the most unusual."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.detection.reasons import personal_reasons, reasons, with_changes
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.outliers.summary import OutlierFacts, UnusualRow
from sortal.model.customer_baseline import Expected, merged
from sortal.model.outliers import OutlierModel
from sortal.table.blocks.table import Table
from sortal.table.values.columns import Values, values_of

MAX_ROWS_LISTED = 50


@dataclass(frozen=True)
class RowJudge:
    """A model with what it needs beside it: the histories, and the last row that --top lets in."""

    model: OutlierModel
    history: pl.DataFrame | None = None
    is_own_history: bool = False
    last_tie: int | None = None
    known_scores: Array | None = None  # of all rows, where they were all in the sample

    def with_model(self, **changes: Any) -> "RowJudge":
        return replace(self, model=replace(self.model, **changes))

    def _expected(self, block: pl.DataFrame) -> Expected:
        customer_baseline, encoder = self.model.customer_baseline, self.model.encoder
        assert customer_baseline
        return customer_baseline.expected(encoder, block, self.history, self.is_own_history)

    def scores(self, block: pl.DataFrame, values: Values | None = None) -> Array:
        model = self.model
        if model.customer_baseline:
            surprises = self._expected(block).surprises
            return model.checks.raised(surprises.sum(axis=1).round(6), {}, block)
        values = values or values_of(model.columns, block)
        return model.checks.raised(model.scores(values), values, block)

    def reasons(self, block: pl.DataFrame, in_full: bool = False) -> list[str]:
        """Only the rows may have them `in_full`, with rare and personal values spelled out."""
        if block.is_empty():
            return []
        values, cells = values_of(self.model.columns, block), block if in_full else None
        if self.model.customer_baseline:
            texts = personal_reasons(self.model.encoder, values, self._expected(block), cells)
        else:
            texts = reasons(self.model, values, cells)
        return with_changes(texts, self.model.checks.flagging, block, in_full)

    def __call__(
        self, block: pl.DataFrame, values: Values | None = None, start: int = 0
    ) -> pl.DataFrame:
        if self.known_scores is None:
            scores = self.scores(block, values)
        else:
            scores = self.known_scores[start : start + block.height]
        threshold = self.model.threshold
        flagged = scores > threshold
        if self.last_tie is not None:
            flagged |= (scores == threshold) & (start + np.arange(len(scores)) <= self.last_tie)
        some = np.flatnonzero(flagged | (scores > self.model.explain_above))
        return self.model.added(scores, flagged, some, self.reasons(block[some], in_full=True))


def history_of(model: OutlierModel, log: Table) -> pl.DataFrame:
    assert model.customer_baseline
    totals = log.map(
        partial(model.customer_baseline.totals, model.encoder), "Reading the histories"
    )
    return merged(pl.concat(totals))


def top_only(judge: RowJudge, table: Table, top: int) -> RowJudge:
    """Set the threshold at the `top`-th score; of the rows that tie with it, the first get in."""
    best = pl.concat(table.map(partial(_highest, judge, top), "Ranking the rows", numbered=True))
    score, row = best.sort(-pl.col("score"), "row").head(top).row(-1)
    return replace(judge.with_model(threshold=score), last_tie=row)


def _highest(judge: RowJudge, count: int, block: pl.DataFrame, start: int) -> pl.DataFrame:
    scores = judge.scores(block)
    rows = np.argsort(-scores, kind="stable")[:count]
    return pl.DataFrame({"score": scores[rows], "row": rows + start})


def outlier_facts(
    dataset: Dataset,
    rows: Table,
    model: OutlierModel,
    ids: list[str],
    reasons_for: Callable[[pl.DataFrame], list[str]],
) -> OutlierFacts:
    """Count each level, and list the most unusual rows by number, with reasons fit to share."""
    names = dataset.added_names(model.adds)
    shown = rows.select([*names.values(), *ids])
    parts = list(shown.map(partial(_listed, names, ids), numbered=True))
    listed = (
        pl.concat(part for _, part in parts).sort(-pl.col("score"), "row").head(MAX_ROWS_LISTED)
    )
    if listed.height and not dataset.gate.is_open:
        shared = reasons_for(dataset.table.take(listed["row"].to_numpy() - 1))
        listed = listed.with_columns(reason=pl.Series(shared))
    n_outliers, n_unusual = np.sum([counts for counts, _ in parts], axis=0).tolist()
    most_unusual = cast(list[UnusualRow], listed.to_dicts())
    return {"n_outliers": n_outliers, "n_unusual": n_unusual, "most_unusual": most_unusual}


def _listed(
    names: dict[str, str], ids: list[str], block: pl.DataFrame, start: int
) -> tuple[tuple[int, ...], pl.DataFrame]:
    score, flagged, reason, *levels = (pl.col(name) for name in names.values())
    level = levels[0] if levels else pl.when(flagged).then(pl.lit("outlier"))
    row = pl.int_range(start + 1, start + 1 + block.height)
    cells = {"row": row, "score": score, "is_outlier": flagged, "level": level, "reason": reason}
    if ids:
        cells["id"] = pl.concat_str(pl.col(ids).cast(pl.String), separator=", ", ignore_nulls=True)
    counts = block.select(outliers=flagged.sum(), unusual=(level == "unusual").sum()).row(0)
    return counts, block.select(**cells).drop_nulls("reason")
