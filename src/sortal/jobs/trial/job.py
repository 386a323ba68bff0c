"""Plan a trial, analyse its results, or assign its next arms."""

from functools import partial

from sortal.errors import InputError
from sortal.jobs.common.opening import Reader, dataset_for, read_columns
from sortal.jobs.common.result import Result
from sortal.jobs.common.running import job
from sortal.jobs.trial.analysis import analysis
from sortal.jobs.trial.assignment import stratified_assignment, thompson_assignment
from sortal.jobs.trial.columns import PROBABILITY
from sortal.jobs.trial.design import check_counts, check_model, control_of, design_of
from sortal.jobs.trial.labels import own_groups, segment_labels
from sortal.jobs.trial.options import TrialOptions
from sortal.jobs.trial.summary import TrialSummary
from sortal.table.io.open import open_input


@job(TrialOptions)
def trial(options: TrialOptions) -> Result[TrialSummary]:
    """From a trial's results, find each segment's best arm and the gain over one arm for all.

    With `control`, also give each arm's lift over that holdout; `groups` is then optional. With
    `plan`, assign `arms` to the rows instead. With `next`, assign them to the rows of that table,
    favouring those that have done well.
    """
    _check_together(options)
    dataset, notes = dataset_for(options.data, options, _reader(options)), list[str]()
    groups = dataset.column(options.groups, "--groups")
    if not groups and (groups := own_groups(dataset, [options.arm, options.outcome])):
        notes.append(f"The segments are those in {groups}; --groups names another column.")
    if not groups and options.control is None:
        raise InputError(
            "A trial needs --groups, the column of segments. "
            "To compare arms with a holdout over all rows, give --control."
        )
    if groups and options.plan:
        return stratified_assignment(dataset, groups, options, notes)
    if not options.arm or not options.outcome:
        raise InputError("A trial needs --arm and --outcome, or else --plan.")
    dataset, design = design_of(
        dataset, groups, options.arm, options.outcome, options.minimise, notes
    )
    check_model(dataset, options.model, design, notes)
    cells = dataset.table.total(design, "Counting")
    check_counts(dataset, cells, design, notes)
    labels = segment_labels(dataset, design.groups, options.model) if design.groups else []
    if options.next is not None:
        later = dataset_for(options.next, options)
        return thompson_assignment(later, dataset, design, cells, labels, notes)
    control = None if options.control is None else control_of(design, options.control, cells)
    return analysis(dataset, design, cells, labels, control, notes)


def _reader(options: TrialOptions) -> Reader:
    """Results are only counted, whereas a plan writes out its rows."""
    if options.plan or not options.arm or options.dictionary is not None:
        return open_input
    named = filter(None, (options.groups, options.arm, options.outcome))
    return partial(read_columns, [*named, "*segment", "*segment_name", f"*{PROBABILITY}"])


def _check_together(options: TrialOptions) -> None:
    if options.plan and options.next is not None:
        raise InputError("Give --plan for a first wave or --next for a later one, not both.")
    for_plan = options.arms, options.lift, options.baseline
    if not options.plan and any(value is not None for value in for_plan):
        raise InputError("--arms, --lift and --baseline need --plan.")
    if options.control is not None and (options.plan or options.next is not None):
        raise InputError("--control is for analysing results, not for --plan or --next.")
