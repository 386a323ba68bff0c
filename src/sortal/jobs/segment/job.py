"""Find, judge and explain groups."""

import shlex
from dataclasses import dataclass, replace

from sortal.errors import InputError
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.groups.columns import KNOWN_CLASSES, with_truth
from sortal.jobs.common.groups.questionnaire import led_by_batteries, led_by_text
from sortal.jobs.common.groups.value import value_columns
from sortal.jobs.common.groups.weighting import weighted_by, with_weight_hint
from sortal.jobs.common.opening import dataset_for
from sortal.jobs.common.result import Result, as_model, segment_model
from sortal.jobs.common.rollup import plan_rollup, roll_up, with_one_tenure
from sortal.jobs.common.running import job
from sortal.jobs.segment.following.earlier import Earlier
from sortal.jobs.segment.namer import Namer
from sortal.jobs.segment.options import SegmentOptions
from sortal.jobs.segment.refit import earlier_for, followed, inherited, with_remembered
from sortal.jobs.segment.remembered import as_before, to_remember
from sortal.jobs.segment.search import SearchOutcome, SegmentSearch, search_options, settings_from
from sortal.jobs.segment.summariser import SegmentSummariser
from sortal.jobs.segment.summary import SegmentSummary
from sortal.jobs.segment.view import SegmentView
from sortal.model.segments import SegmentModel
from sortal.table.purchases.detect import noun_of_rows, suggested_customer
from sortal.table.purchases.periods import days_in
from sortal.table.purchases.rollup import RollUp
from sortal.table.schema.data_check import data_check
from sortal.table.values.names import Names


@job(SegmentOptions)
def segment(options: SegmentOptions) -> Result[SegmentSummary]:
    """Find the groups in a table, judge whether they are real, and describe each.

    Adds `segment`, `segment_name`, `confidence` and `atypical` to the rows. The options are those
    of `sortal segment --help`.

    Examples
    --------
    >>> result = segment({"spend": [1, 2, 3, 2, 91, 92, 90]})
    >>> result.rows["segment"].to_list()
    [1, 1, 1, 1, 2, 2, 2]
    """
    namer = Namer.of(options.namer, options.namer_model)
    return on_all_rows(search_for(options), namer)


@dataclass(frozen=True)
class FoundSegments:
    """What a search found in the sample, before any other row is placed."""

    options: SegmentOptions
    search: SegmentSearch
    outcome: SearchOutcome
    rollup: RollUp | None
    remembered: tuple[tuple[str, object], ...]
    value: tuple[str, ...]
    truth: str | None
    old: SegmentModel | None
    earlier: Earlier | None

    @property
    def model(self) -> SegmentModel:
        return replace(self.search.model(self.outcome, self.rollup), asked=self.remembered)

    @property
    def notes(self) -> list[str]:
        return [*self.search.notes, *self.outcome.notes(self.search.dataset.drawn_from)]

    @property
    def summariser(self) -> SegmentSummariser:
        dataset, (_, roles, sample) = self.search.dataset, self.outcome
        facts = self.outcome.facts(dataset.size)
        return SegmentSummariser(dataset, roles, sample, facts, self.value, self.truth)

    def taking(self, solution: str) -> "FoundSegments":
        """Return what --solution would have found, without a second search."""
        if not (chosen := self.outcome.chosen.solutions.get(solution)):
            raise InputError(f"There is no solution {solution}.")
        return replace(self, outcome=self.search.taking(chosen))


def search_for(options: SegmentOptions) -> FoundSegments:
    asked = search_options(options)
    loaded = None if options.like is None else as_model(options.like)
    old = segment_model(loaded, "--like") if loaded else None
    _check_together(options, old)
    asked = with_remembered(old, asked) if old else asked
    settings = settings_from(asked, options.seed)

    has_new_use, earlier, notes = options.use is not None, None, list[str]()
    if old:
        (options, dataset, lines), rollup = as_before(options, old), old.rollup
        settings = replace(settings, seed=options.seed)
        earlier = earlier_for(options.before, dataset, lines, old, notes)
    else:
        dataset, rollup = _rows(options)
    remembered = to_remember(options, dataset)
    dataset = dataset.with_paths([loaded.path] if loaded and loaded.path else [])
    dataset = dataset.with_paths(earlier.dataset.paths if earlier else [])
    truth = dataset.column(options.truth, "--truth")
    dataset = weighted_by(dataset, options.row_weight)
    dataset = with_weight_hint(_with_roles(dataset, options.outcome, truth, old))
    search = SegmentSearch.of(dataset, asked, settings, notes)
    dataset = search.dataset
    value = value_columns(dataset, options.value, notes)

    outcome = search.like(old, has_new_use) if old else search.afresh()
    return FoundSegments(options, search, outcome, rollup, remembered, value, truth, old, earlier)


def on_all_rows(found: FoundSegments, namer: Namer | None = None) -> Result[SegmentSummary]:
    options, old, earlier, notes = found.options, found.old, found.earlier, found.notes
    summariser, model, dataset = found.summariser, found.model, found.search.dataset
    if old:
        summariser, model = inherited(
            summariser, model, old, earlier, keeps_edits=options.k is None
        )
    result = summariser.result(SegmentView, "segment", model, not old, list(notes))
    if namer:
        names, note = namer.names(result.summary, [own.id for own in model.segments if own.name])
        if names != [own["name"] for own in result.summary["segments"]]:
            renamed = segment_model(result, "--namer").with_each(name=names)
            result = summariser.result(SegmentView, "segment", renamed, False, notes)
        result.summary["notes"].insert(0, note)
    sample = found.outcome.sample.frame
    if not dataset.log and (faults := data_check(dataset.table, dataset.roles, sample)):
        result.summary["data_check"] = faults
    if earlier and options.before is not None:
        result = followed(result, dataset, earlier)
    return replace(result, format=options.format or result.format)


def rows_to_segment(options: SegmentOptions) -> Dataset:
    """Return the rows with their roles, as a first search with these options would get them."""
    dataset = weighted_by(_rows(options)[0], options.row_weight)
    return with_weight_hint(_with_roles(dataset, options.outcome, None, None))


def _check_together(options: SegmentOptions, old: SegmentModel | None) -> None:
    per, describes_log = options.per, any((options.window, *options.log_columns.values()))
    if not per and not (old and old.rollup) and (options.as_of or describes_log):
        raise InputError(
            "--as-of, --window and the log's columns need --per, to say whose the lines are."
        )
    if old and (describes_log or (per and not old.rollup)):
        raise InputError("With --like, the model decides --per, --window and the log's columns.")
    if options.before is not None and not old:
        raise InputError("--before needs --like, the model that gave those rows their segments.")


def _rows(options: SegmentOptions) -> tuple[Dataset, RollUp | None]:
    """Return the rows to segment, and the roll-up that made them, if any."""
    dataset = dataset_for(options.data, options)
    if not options.per:
        return dataset, None
    log, rollup = plan_rollup(dataset, options.per, options.log_columns)
    return roll_up(log, rollup, options.as_of, days_in(options.window))


def _with_roles(
    dataset: Dataset, outcome: Names, truth: str | None, old: SegmentModel | None
) -> Dataset:
    may_lead = not old or any(column.kind == "vector" for column in old.columns)
    dataset = dataset.with_roles(outcome, classes={truth: KNOWN_CLASSES}, embeddings_lead=may_lead)
    columns = [assessed.column for assessed in dataset.columns]
    if not (dataset.log or old) and (customer := suggested_customer(columns, dataset.table)):
        hint = (
            f"This looks like a log, with many lines for each {customer}. "
            f"To segment customers rather than lines, add --per {shlex.quote(customer)}."
        )
        dataset = replace(dataset, reading_notes=(hint, *dataset.reading_notes))
    elif not (dataset.log or dataset.given_noun):
        dataset = replace(dataset, given_noun=noun_of_rows(columns, dataset.table))
    if not old or all(column.kind == "text" for column in old.columns):
        dataset = led_by_text(dataset)
    if dataset.log and not old:
        dataset = with_one_tenure(dataset)
    if not old or all(column.battery for column in old.columns):
        dataset = led_by_batteries(dataset)
    if old and not dataset.use:
        again = (column.name for column in dataset.roles.used if column.name in old.withheld)
        dataset = dataset.leaving_out(dict.fromkeys(again, "kept out of the earlier model"))
    return with_truth(dataset, truth)
