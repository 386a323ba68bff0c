"""What `apply` does with a model of outliers."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.detection.reasons import constant_value
from sortal.explain.formatting import counted
from sortal.jobs.apply.appliers import RowCounts, TableApplier
from sortal.jobs.apply.scoring import BlockScorer
from sortal.jobs.apply.view import ApplyView
from sortal.jobs.common.align import expecting, spelling_in, with_names
from sortal.jobs.common.checks import read_options
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.opening import side_input
from sortal.jobs.outliers.scoring import RowJudge, history_of, outlier_facts
from sortal.jobs.outliers.view import how_many_stand_apart, unusual_lines
from sortal.model.cell_checks import Constant
from sortal.model.outliers import OutlierModel
from sortal.report import wording
from sortal.table.blocks.table import Table
from sortal.table.values.names import match


class AppliedOutliersView(ApplyView):
    template = "jobs/outliers/applied.html"

    def findings(self) -> Iterator[str]:
        yield wording.size(self.summary)
        yield self.headline()
        yield from unusual_lines(self.summary)

    def headline(self) -> str:
        return how_many_stand_apart(self.summary)


class OutlierApplier(TableApplier[OutlierModel]):
    view = AppliedOutliersView

    @property
    def takes_history(self) -> bool:
        return self.fitted.customer_baseline is not None

    def scorer(self, dataset: Dataset, names: dict[str, str], notes: list[str]) -> BlockScorer:
        fitted, history = self.fitted, self.options.history
        names = names | _watched(fitted.checks.constants, dataset.table, notes)
        if not fitted.customer_baseline:
            return BlockScorer(RowJudge(fitted), names)
        customer = fitted.customer_baseline.customer
        names = names | {customer: spelling_in(dataset.table, customer, dataset.name)}
        if history is None:
            notes.append("With no --history, each row was judged against everyone.")
            return BlockScorer(RowJudge(fitted), names)
        reading = expecting(fitted, replace(read_options(self.options), query=None))
        needed = [customer, *(column.name for column in fitted.columns)]
        log = with_names(side_input(history, reading), needed)
        return BlockScorer(RowJudge(fitted, history_of(fitted, log.table)), names, log.paths)

    def summarise(self, dataset: Dataset, rows: Table, scorer: BlockScorer) -> RowCounts:
        judge = scorer.add
        assert isinstance(judge, RowJudge)
        facts = outlier_facts(
            dataset, rows, self.fitted, [], lambda some: judge.reasons(scorer.in_model_terms(some))
        )
        return RowCounts({**facts}, far=facts["n_outliers"])


def _watched(constants: tuple[Constant, ...], table: Table, notes: list[str]) -> dict[str, str]:
    """Note the constant columns that have changed, and return the table's spelling of each."""
    names = {}
    for constant in constants:
        column = constant.column
        if not (name := match(column.name, table.schema)):
            continue
        if count := int(table.select([name]).total(partial(_count_changes, constant))[0]):
            names[column.name] = name
            effect = "That makes no outlier" if constant.is_only_noted else "Each is an outlier"
            notes.append(
                f"{name} was always {constant_value(constant)} at the fit, and differs in "
                f"{counted(count, 'row')}. {effect}."
            )
    return names


def _count_changes(constant: Constant, cells: pl.DataFrame) -> Array:
    changed = constant.changed(cells.select(pl.first().alias(constant.column.name)))
    return np.array([changed.sum()])


APPLIERS = {OutlierModel: OutlierApplier}
