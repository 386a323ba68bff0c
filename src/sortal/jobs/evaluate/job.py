"""Judge and explain groups that were made elsewhere."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from sortal.compute.distance.pairwise import EUCLIDEAN
from sortal.compute.distance.spaces import VectorSpace
from sortal.compute.runtime.arrays import Array
from sortal.compute.runtime.blas import one_blas_thread
from sortal.compute.runtime.parallel import started
from sortal.discover.base.types import Judgement
from sortal.discover.external import judge_given
from sortal.errors import InputError
from sortal.explain.segments.descriptions import describe_on_sample, names_of, positions_in
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.encoding import encoder_for, in_telling_order
from sortal.jobs.common.groups.columns import (
    KNOWN_CLASSES,
    group_column,
    with_truth,
)
from sortal.jobs.common.groups.describe import SampledGroups, describe_groups, subject_of
from sortal.jobs.common.groups.questionnaire import led_by_batteries
from sortal.jobs.common.groups.value import value_columns
from sortal.jobs.common.groups.weighting import weighted_by, with_weight_hint
from sortal.jobs.common.opening import dataset_for
from sortal.jobs.common.result import Result
from sortal.jobs.common.running import job, result_of
from sortal.jobs.evaluate.options import EvaluateOptions
from sortal.jobs.evaluate.summary import EvaluateSummary
from sortal.jobs.evaluate.view import EvaluateView
from sortal.metrics.silhouette import silhouettes_against
from sortal.table.blocks.table import Table
from sortal.table.encoding.encoder import Encoder
from sortal.table.sampling.weights import RowWeights
from sortal.table.values.columns import Column, values_of
from sortal.table.values.names import find

# Pairs of rows times their width, in half a second; with more, rows are measured against a sample.
SILHOUETTE_WORK = 50_000_000_000
MIN_REFERENCE, MIN_PER_GROUP = 1_000, 100  # rows


@job(EvaluateOptions)
def evaluate(options: EvaluateOptions) -> Result[EvaluateSummary]:
    """Say whether the groups in a column are real, and describe each. Adds `silhouette`.

    Examples
    --------
    >>> table = {"spend": [1, 2, 3, 91, 92, 90], "tier": ["low"] * 3 + ["top"] * 3}
    >>> evaluate(table, groups="tier").summary["silhouette"] > 0.9
    True
    """
    dataset = weighted_by(dataset_for(options.data, options), options.row_weight)
    name = find(options.groups, dataset.table.schema, "--groups")
    truth = dataset.column(options.truth, "--truth")
    classes = {truth: KNOWN_CLASSES, name: "the groups to judge"}
    dataset = with_truth(dataset.with_roles(options.outcome, classes=classes), truth)
    dataset = with_weight_hint(led_by_batteries(dataset))
    roles, sample = dataset.roles, dataset.sample
    notes: list[str] = []
    value = value_columns(dataset, options.value, notes)
    ids = group_column(dataset, name)
    labels = positions_in(ids, sample.frame)
    if len(np.unique(labels[labels >= 0])) < 2:
        raise InputError(
            f"Nearly all rows are in one group of {name}, so there is nothing to judge."
        )
    used, subject = in_telling_order(roles.telling, sample), subject_of(dataset, roles, truth)
    encoder, k = encoder_for(dataset, sample, None, notes), ids.other
    with one_blas_thread():
        judging = started(partial(judge_given, encoder, sample.values, labels, k, dataset.seed))
        descriptions = describe_on_sample(used, sample, labels, k, dataset.gate, subject)
        groups = SampledGroups(roles, sample, encoder, labels, descriptions, value, truth)
        rows = _with_silhouettes(dataset, ids, groups, notes)
        judged = judging()
    return _result(dataset, rows, ids, groups, judged, notes)


def _result(
    dataset: Dataset,
    rows: Table,
    ids: Column,
    groups: SampledGroups,
    judged: Judgement,
    notes: list[str],
) -> Result[EvaluateSummary]:
    heads = [
        {
            "id": ids.levels[at].label,
            "name": name,
            "stability": float(judged.stability.segments[at]),
        }
        for at, name in enumerate(names_of(groups.descriptions))
    ]
    added = dataset.added_names(["silhouette"])["silhouette"]
    read = [ids.name, added, dataset.weights.name] if dataset.weights else [ids.name, added]
    sums, sizes = rows.select(read).total(partial(_sums, ids, added, dataset.weights))
    for head, total, size in zip(heads, sums, sizes, strict=True):
        head["silhouette"] = float(total / (size or 1))
    natural = judged.natural
    facts, pictures = describe_groups(dataset, rows, ids, groups, heads, natural, notes)
    summary = {
        **dataset.header("evaluate"),
        "method": "given",
        "groups": ids.name,
        "verdict": judged.verdict,
        "stability": judged.stability.overall,
        "silhouette": float(sums.sum() / sizes.sum()),
        "evidence": judged.evidence,
        **facts,
        **dataset.footer(notes),
    }
    return result_of(dataset, rows, EvaluateView.worded(summary), **pictures)


def _with_silhouettes(
    dataset: Dataset, ids: Column, groups: SampledGroups, notes: list[str]
) -> Table:
    affordable = SILHOUETTE_WORK // (len(dataset.table) * (groups.encoder.width + 16))
    count = min(max(affordable, MIN_REFERENCE, MIN_PER_GROUP * ids.other), len(groups.sample))
    if not (is_whole := count == len(dataset.table) and not dataset.weights):
        notes.append(f"Each row's silhouette is measured against a sample of {count:,} rows.")
    labels = groups.segments[:count]
    reference = groups.encoder.encode(groups.sample.values, slice(count))
    measure = _Silhouettes(groups.encoder, ids, reference, labels, is_whole)
    reads = [ids, *groups.encoder.columns]
    return dataset.rows_with(measure, ["silhouette"], "Measuring silhouettes", reads=reads)


@dataclass(frozen=True)
class _Silhouettes:
    encoder: Encoder
    ids: Column
    reference: Array
    labels: Array
    is_whole: bool

    def __call__(self, block: pl.DataFrame) -> pl.DataFrame:
        matrix = self.encoder.encode(values_of(self.encoder.columns, block))
        rows, others = (VectorSpace(points, form=EUCLIDEAN) for points in (matrix, self.reference))
        own, known = positions_in(self.ids, block), self.labels >= 0
        found = silhouettes_against(rows, own, others[known], self.labels[known], self.is_whole)
        return pl.DataFrame({"silhouette": found.round(4)}).fill_nan(None)


def _sums(ids: Column, name: str, weights: RowWeights | None, block: pl.DataFrame) -> Array:
    """Return each group's total of a column, and its size."""
    groups, own = positions_in(ids, block) + 1, weights.values(block) if weights else None
    values = block[name].fill_null(0).to_numpy() * (1 if own is None else own)
    return np.array([np.bincount(groups, each, ids.other + 1)[1:] for each in (values, own)])
