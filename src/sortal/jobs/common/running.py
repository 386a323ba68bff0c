"""What every job that returns a result does before and after its own work."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

from sortal.compute.runtime.kernel_cache import noting_compilation
from sortal.compute.runtime.parallel import using_threads
from sortal.forks import check_polars_answers
from sortal.jobs.common.checks import check_shared
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.label_arrays import SharedT, with_arrays_as_columns
from sortal.jobs.common.mentions import respell_summary
from sortal.jobs.common.result import Result, check_output
from sortal.jobs.common.signatures import Fields, takes
from sortal.jobs.common.ticks import as_questions
from sortal.model.protocols import FittedModel
from sortal.report.pictures import Pictures
from sortal.report.view import SummaryT, View
from sortal.table.blocks.table import Table
from sortal.table.values.names import find_all

Body = Callable[[SharedT], Result[SummaryT]]


def job(
    options_type: Callable[Fields, SharedT],
) -> Callable[[Body[SharedT, SummaryT]], Callable[Fields, Result[SummaryT]]]:
    """Make a job's public function of a body that takes its options as one object."""

    def decorate(body: Body[SharedT, SummaryT]) -> Callable[Fields, Result[SummaryT]]:
        @wraps(body)
        def run(options: SharedT) -> Result[SummaryT]:
            check_polars_answers()
            check_shared(options)
            if options.output is not None:  # refuse before the work, not after it
                check_output(options.output, options.force)
            with using_threads(options.threads), noting_compilation(not options.quiet):
                result = body(with_arrays_as_columns(options))
                respell_summary(result.summary)
                result = replace(result, format=options.format or result.format)
                if options.output is not None:
                    result.save(options.output, force=options.force)
            return result

        return takes(options_type)(run)

    return decorate


def result_of(
    dataset: Dataset,
    rows: Table,
    view: View[SummaryT],
    fitted: FittedModel | None = None,
    **pictures: Any,
) -> Result[SummaryT]:
    """A picture that takes time is given as a function, which only a report will call."""
    index = dataset.index_of(rows)
    rows = dataset.as_written(rows)
    if ticks := dataset.ticks:
        rows = rows.select(name for name in rows.schema if name not in ticks)
        view.summary["columns"] = as_questions(view.summary["columns"], ticks)
    if keep := find_all(dataset.keep, rows.schema, "--keep"):
        known = {*dataset.table.schema, *dataset.written_types, *keep}
        added = [name for name in rows.schema if name not in known]
        rows = rows.select(keep + added)
    usual_format = dataset.read_report.format if rows.runner.is_in_memory else "parquet"
    return Result(rows, view, fitted, Pictures(pictures), dataset.paths, usual_format, index=index)
