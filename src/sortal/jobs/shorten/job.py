"""Find the few columns that place a new row, and make a model of them: a typing tool."""

from dataclasses import replace

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.discover.refit import with_centroids
from sortal.errors import InputError
from sortal.jobs.common.align import dataset_for_model, in_model_terms, still_ignoring
from sortal.jobs.common.checks import check_whole
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.encoding import baseline_of
from sortal.jobs.common.groups.weighting import weighted_as
from sortal.jobs.common.result import Result, as_model, segment_model
from sortal.jobs.common.running import job, result_of
from sortal.jobs.shorten.options import ShortenOptions
from sortal.jobs.shorten.summary import Length, PlacedSegment, ShortenSummary
from sortal.jobs.shorten.view import ShortenView
from sortal.learning.typing_tool import FOLDS, Scorecard, cross_validated
from sortal.model.assigners import Mixture
from sortal.model.assignment import Grouping
from sortal.model.segments import Certainty, Segment, SegmentModel
from sortal.table.encoding.encoder import Encoder
from sortal.table.encoding.scaling import standard_encoder
from sortal.table.values.columns import Column, values_of

METHOD = "short form"
ROWS, MIN_ROWS = 6_000, 30
MAX_QUESTIONS, LONGER = 40, 3  # the report goes so many beyond -n, to show what they would add


@job(ShortenOptions)
def shorten(options: ShortenOptions) -> Result[ShortenSummary]:
    """Find the `n` columns that best place a row in a model's segments.

    The result's model needs only those. It keeps the segments' numbers and names.
    """
    check_whole(options.n, "-n", 1)
    if options.n > MAX_QUESTIONS:
        raise InputError(f"-n is at most {MAX_QUESTIONS}.")
    loaded = as_model(options.model)
    full = segment_model(loaded, "shorten")
    dataset = in_model_terms(dataset_for_model(options.data, options, full), full)
    dataset = weighted_as(still_ignoring(dataset, full.ignored), full, options.row_weight)
    dataset = dataset.with_paths([loaded.path] if loaded.path else []).with_roles()
    columns = _candidates(dataset, full)
    dataset = replace(dataset, roles=dataset.roles.using([*columns, *full.columns]))
    sample, k = dataset.sample.head(ROWS), len(full.segments)
    labels = full.place(sample.values).segment
    frame, positions = sample.frame.filter(labels >= 0), sample.positions[labels >= 0]
    _check_rows(full, labels := labels[labels >= 0])

    encoder = standard_encoder(columns, values := values_of(columns, frame))
    matrix, questions = encoder.encode(values).astype(np.float64), _questions(encoder)
    names, spans = list(questions), list(questions.values())
    counts = min(options.n, len(names)), min(options.n + LONGER, len(names))
    _, firsts, copies = np.unique(positions, return_index=True, return_inverse=True)
    cards, placed = cross_validated(matrix, labels, k, spans, firsts[copies] % FOLDS, counts)
    lengths: list[Length] = [
        {
            "n": len(card.questions),
            "questions": [names[at] for at in card.questions],
            "agreement": float((own == labels).mean()),
        }
        for card, own in zip(cards, placed, strict=True)
    ]
    chosen = lengths[counts[0] - 1]
    model = _short_model(full, encoder, cards[counts[0] - 1], chosen["questions"], dataset)
    notes = [f"There are only {len(names)} columns to choose from."] * (options.n > len(names))
    if dataset.drawn_from > ROWS:
        notes.append(f"The questions were chosen and tested on a sample of {ROWS:,} rows.")
    summary: ShortenSummary = {
        **dataset.header("shorten"),
        "k": k,
        "questions": chosen["questions"],
        "labels": {name: dataset.roles[name].column.label for name in names},
        "agreement": chosen["agreement"],
        "agreement_without": float(np.bincount(labels).max() / len(labels)),
        "by_length": lengths,
        "segments": _segments(full, labels, placed[counts[0] - 1]),
        "columns": [role.entry() for role in dataset.roles.using(model.columns).all],
        **dataset.footer(notes),
    }
    rows = dataset.rows_with(model.apply, model.adds, "Placing the rows")
    return result_of(dataset, rows, ShortenView(summary), model)


def _candidates(dataset: Dataset, full: SegmentModel) -> list[Column]:
    """Those named in --use, or else all that the fit could have used."""
    theirs = {column.name: column for column in full.columns}
    found = {
        column.name: theirs.get(column.name, column)
        for column in dataset.roles.used
        if dataset.use or column.name not in full.withheld
    }
    if not dataset.use:
        found |= {name: own for name, own in theirs.items() if not dataset.roles[name].is_ignored}
    # A workbook cannot tell a withheld level from any other, so neither may the model.
    columns = [
        replace(own, battery="", levels=tuple(one for one in own.levels if not one.is_withheld))
        for own in found.values()
    ]
    if not (columns := [own for own in columns if own.is_measure or own.levels]):
        raise InputError("There is no column of numbers or answers to ask for. --use names some.")
    return columns


def _check_rows(full: SegmentModel, labels: Array) -> None:
    sizes = np.bincount(labels, minlength=len(full.segments))
    if len(sizes) < 2:
        raise InputError("The model has only one segment, so there is nothing to ask.")
    if len(labels) < MIN_ROWS or not sizes.all():
        raise InputError(
            f"shorten needs {MIN_ROWS} rows, and some in every segment. "
            "Give the rows that the model was fitted on."
        )


def _questions(encoder: Encoder) -> dict[str, Array]:
    """Return each question's columns of the matrix. Its options are asked together."""
    found: dict[str, list[int]] = {}
    for column, span in zip(encoder.columns, encoder.spans.values(), strict=True):
        found.setdefault(column.source, []).extend(range(span.start, span.stop))
    return {name: np.array(places) for name, places in found.items()}


def _short_model(
    full: SegmentModel, whole: Encoder, card: Scorecard, asked: list[str], dataset: Dataset
) -> SegmentModel:
    """A mixture with no densities has costs that are linear, as a logit's are."""
    encoder = Encoder(tuple(own for own in whole.encodings if own.column.source in asked))
    points = np.vstack([card.points[1:][whole.spans[name]] for name in encoder.spans])
    k, count = len(full.segments), len(encoder.encodings)
    no_numbers = np.zeros(0, np.intp), np.zeros((k, 0)), np.zeros((k, 0, 0))
    assigner = Mixture(*no_numbers, 0.0, -2 * points.T.copy(), -2 * card.points[0])
    leads = np.linspace(0, 20, 41)  # twice the log of the odds against the next segment
    chances, importances = 1 / (1 + np.exp(-leads / 2)), np.full(count, 1 / count)
    certainty = Certainty(leads, chances, np.full(k, np.inf), importances)
    model = replace(full, encoder=encoder, grouping=Grouping.plain(assigner), certainty=certainty)
    sample = replace(dataset, weights=None).sample
    sample = replace(sample, values=values_of(encoder.columns, sample.frame))
    labels = model.place(sample.values).segment
    far = int(model.apply(sample.frame)["atypical"].sum())
    baseline = baseline_of(model.columns, sample, np.bincount(labels + 1, minlength=k + 1), far)
    model = with_centroids(replace(model, method=METHOD, baseline=baseline), sample.values, labels)
    return replace(model, segments=tuple(map(_with_parts_moved, model.segments)))


def _with_parts_moved(whole: Segment) -> Segment:
    """The short form cannot tell a merged segment's parts apart, so they lie where it does."""
    parts = (replace(own, centroid=whole.centroid, radius=whole.radius) for own in whole.parts)
    return replace(whole, parts=tuple(map(_with_parts_moved, parts)))


def _segments(full: SegmentModel, labels: Array, placed: Array) -> list[PlacedSegment]:
    return [
        {
            "id": segment.id,
            "name": segment.name,
            "share": segment.share,
            "recall": float((placed[labels == at] == at).mean()),
            "precision": float((labels[placed == at] == at).sum() / max((placed == at).sum(), 1)),
        }
        for at, segment in enumerate(full.segments)
    ]
