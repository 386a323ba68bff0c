"""The `evaluate` job: judge and explain groups that were made elsewhere."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import polars as pl

from sortal.compute.arrays import Array
from sortal.compute.distances import EUCLIDEAN
from sortal.compute.spaces import VectorSpace
from sortal.discover.given import judge_given
from sortal.errors import InputError
from sortal.explain.portraits import positions_in, sketch
from sortal.explain.traits import names_for
from sortal.explain.truth import against_truth
from sortal.jobs import describing
from sortal.jobs.describing import Subject, describe
from sortal.jobs.options import Shared
from sortal.jobs.result import Result
from sortal.jobs.run import running
from sortal.metrics.silhouette import silhouettes_against
from sortal.table.columns import Column, values_of
from sortal.table.encoder import Encoder
from sortal.table.names import Names
from sortal.table.scaling import even_encoder

SILHOUETTE_PAIRS = 2_000_000_000  # a second or so; beyond it, rows are measured against a sample
LEAST_REFERENCE = 2_000


def evaluate(
    data: Any,
    groups: str,
    *,
    truth: str | None = None,
    outcome: Names = None,
    value: str | None = None,
    **shared: Unpack[Shared],
) -> Result:
    """Say whether the groups in a column are real, and describe each. Adds `silhouette`.

    Examples
    --------
    >>> table = {"spend": [1, 2, 3, 91, 92, 90], "tier": ["low"] * 3 + ["top"] * 3}
    >>> evaluate(table, groups="tier").summary["silhouette"] > 0.9
    True
    """
    with running("evaluate", data, shared) as run:
        groups, truth = run.column(groups, "--groups") or "", run.column(truth, "--truth")
        classes = {truth: "the known classes, named in --truth", groups: "the groups to judge"}
        roles = describing.truth_column(run.roles(outcome, classes=classes), truth)
        value, sample = describing.value_column(run, roles, value), run.sample(roles)
        ids = describing.group_column(run, roles, groups)
        labels, k = positions_in(ids, sample.frame), ids.other
        if len(np.unique(labels[labels >= 0])) < 2:
            raise InputError(
                f"Nearly all rows are in one group of {groups}, so there is nothing to judge."
            )
        encoder = even_encoder(roles.used, sample.values)
        reference = min(max(SILHOUETTE_PAIRS // len(run.table), LEAST_REFERENCE), len(sample))
        measure = _Silhouettes(
            encoder,
            ids,
            encoder.encode(sample.values, slice(reference)),
            labels[:reference],
            reference == len(run.table),
        )
        rows = run.with_added(measure, ["silhouette"], "Measuring silhouettes")
        judged = judge_given(roles.used, sample.values, labels, k, run.seed)
        portraits = sketch(describing.in_telling_order(roles.used), sample, labels, k)
        subject = Subject(roles, sample, encoder, labels, portraits)
        described = describe(run, rows, ids, subject, value)
        sums = rows.total(_Sums(ids, run.added_names(["silhouette"])["silhouette"]))
        names = names_for([each.traits for each in portraits], roles.used)
        entries = [
            {
                "id": level.label,
                "name": name,
                **entry,
                "stability": float(stability),
                "silhouette": total / max(entry["size"], 1),
            }
            for level, name, entry, stability, total in zip(
                ids.levels,
                names,
                described.segments,
                judged.stability.segments,
                sums.tolist(),
                strict=True,
            )
        ]
        if reference < len(run.table):
            run.notes.append(
                f"Each row's silhouette is measured against a sample of {reference:,} rows."
            )
        summary = {
            "k": k,
            "method": "given",
            "groups": groups,
            "verdict": judged.verdict,
            "stability": judged.stability.overall,
            "silhouette": float(sums.sum() / described.profile.sizes[:-1].sum()),
            "evidence": judged.evidence,
            "natural_groups": describing.natural_groups(
                judged.natural, judged.verdict, np.arange(k), entries
            ),
            "outcomes": [column.name for column in roles.outcomes],
            "value": value,
            "n_noise": int(described.profile.sizes[-1]),
            "segments": entries,
            "columns": described.columns,
        }
        if truth:
            summary["truth"] = against_truth(described.profile.histograms[truth])
        return run.deliver(run.finish(rows, summary, **described.pictures))


@dataclass(frozen=True)
class _Silhouettes:
    encoder: Encoder
    ids: Column
    reference: Array
    labels: Array
    is_whole: bool

    def __call__(self, block: pl.DataFrame) -> pl.DataFrame:
        matrix, known = (
            self.encoder.encode(values_of(self.encoder.columns, block)),
            self.labels >= 0,
        )
        rows, others = (VectorSpace(each, form=EUCLIDEAN) for each in (matrix, self.reference))
        found = silhouettes_against(
            rows, positions_in(self.ids, block), others[known], self.labels[known], self.is_whole
        )
        return pl.DataFrame({"silhouette": found.round(4)}).fill_nan(None)


@dataclass(frozen=True)
class _Sums:
    ids: Column
    name: str

    def __call__(self, block: pl.DataFrame) -> Array:
        values = block[self.name].fill_null(0).to_numpy()
        return np.bincount(positions_in(self.ids, block) + 1, values, self.ids.other + 1)[1:]
