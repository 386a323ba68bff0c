"""What `apply` does with a model of segments."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.errors import InputError
from sortal.explain.formatting import counted
from sortal.jobs.apply.appliers import Applied, RowApplier, RowCounts
from sortal.jobs.apply.scoring import BlockScorer
from sortal.jobs.apply.summary import AppliedFacts
from sortal.jobs.apply.view import ApplyView
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.groups.charts import coloured
from sortal.jobs.common.groups.columns import group_sizes, id_column, sizes_in
from sortal.jobs.common.groups.summary import GroupBrief
from sortal.jobs.common.groups.view import heading
from sortal.jobs.common.groups.weighting import weighted_as
from sortal.jobs.segment.following.earlier import Earlier
from sortal.jobs.segment.following.moves import holds_numbers, moves_of
from sortal.jobs.segment.following.view import MovesView
from sortal.model.segments import SegmentModel
from sortal.report.terminal import MAX_SEGMENTS
from sortal.table.blocks.table import Table
from sortal.table.values.columns import Column
from sortal.table.values.names import find_all


class AppliedSegmentsView(ApplyView):
    template = "jobs/segment/applied.html"

    def for_template(self) -> Mapping[str, object]:
        return {**self.summary, "segments": coloured(self.summary["segments"])}

    def findings(self) -> Iterator[str]:
        yield from super().findings()
        for segment in self.summary["segments"][:MAX_SEGMENTS]:
            yield f"   {heading(segment, self.summary['noun'])}"
        yield f"Atypical: {counted(self.summary['n_atypical'], 'row')}."
        if "moves" in self.summary:
            yield from self.moved().lines()

    def moved(self) -> MovesView:
        return MovesView(self.summary["moves"], self.summary["segments"], self.summary["noun"])


class SegmentApplier(RowApplier[SegmentModel]):
    view, takes_before = AppliedSegmentsView, True

    def apply(self, notes: list[str]) -> Applied:
        dataset, rows, facts, columns = applied = super().apply(notes)
        if self.options.before is None:
            return applied
        earlier = Earlier.read(self.options.before, dataset, self.fitted, notes)
        segments = rows.select([dataset.added_names(self.fitted.adds)["segment"]])
        facts["moves"] = moves_of(earlier, dataset, segments, self._value(dataset))
        rows = earlier.beside(rows, dataset)
        return Applied(dataset.with_paths(earlier.dataset.paths), rows, facts, columns)

    def _value(self, dataset: Dataset) -> list[str]:
        """The model's own columns of money may be missing from a later file."""
        if not self.options.value:
            own = self.fitted.value or ("net_spend",) * bool(self.fitted.rollup)
            is_there = all(holds_numbers(dataset, name) for name in own)
            return find_all(own, dataset.table.schema, "--value") if is_there else []
        for name in (names := find_all(self.options.value, dataset.table.schema, "--value")):
            if not holds_numbers(dataset, name):
                raise InputError(f"--value needs a column of numbers, and {name} is not.")
        return names

    def summarise(self, dataset: Dataset, rows: Table, scorer: BlockScorer) -> RowCounts:
        fitted, added = self.fitted, dataset.added_names(self.fitted.adds)
        ids = id_column(added["segment"], [segment.id for segment in fitted.segments])
        count = partial(_sizes, ids, added["atypical"])
        *sizes, atypical = rows.select([ids.name, added["atypical"]]).total(count).tolist()
        weights = weighted_as(dataset, fitted).weights
        shown = group_sizes(rows, ids, weights).tolist() if weights else sizes
        segments: list[GroupBrief] = [
            {
                "id": segment.id,
                "name": segment.name,
                "size": round(size),
                "share": size / (weights.total if weights else len(rows)),
                "share_before": segment.share,
                "sentence": segment.sentence,
            }
            for segment, size in zip(fitted.segments, shown, strict=True)
        ]
        facts: AppliedFacts = {
            "k": len(segments),
            "method": fitted.method,
            "verdict": fitted.verdict,
            "segments": segments,
            "n_noise": len(rows) - sum(sizes),
            "n_atypical": atypical,
        }
        return RowCounts(facts, np.array([facts["n_noise"], *sizes]), atypical)


def _sizes(ids: Column, atypical: str, block: pl.DataFrame) -> Array:
    return np.append(sizes_in(ids, block), int(block[atypical].sum()))


APPLIERS = {SegmentModel: SegmentApplier}
