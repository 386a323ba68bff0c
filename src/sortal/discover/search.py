"""Find segments in a sample, by the default method or one that was asked for."""

import re
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace

import numpy as np

from sortal.compute.runtime.arrays import Array, as_points
from sortal.compute.runtime.blas import one_blas_thread
from sortal.compute.runtime.parallel import map_blocks
from sortal.discover.auto import auto
from sortal.discover.base import kmeans_fit
from sortal.discover.base.choose_k import DEFAULT_MAX_K, Trial, choose_k, large_enough
from sortal.discover.base.types import SEARCH_ROWS, Candidate, Settings, flag
from sortal.discover.methods import METHODS, Fitted, Method, Task
from sortal.discover.sample import SearchSample
from sortal.discover.validation.stability import Half
from sortal.discover.validation.verdicts import Validator
from sortal.discover.views import filled, with_blanks_at
from sortal.errors import InputError
from sortal.features.clock import Clocks
from sortal.model.assigners import Centres
from sortal.model.assignment import Grouping
from sortal.table.encoding.encoder import Encoding
from sortal.table.encoding.scaling import encoder_of, standard_encoder, weighted
from sortal.table.values.columns import Column, Values
from sortal.table.values.names import folded

AUTO_TAKES = ("k", "max_k", "min_share", "weights", "solution")
NEARLY_ALL = 0.95
FINER = {
    "meanshift": "a smaller --bandwidth",
    "dbscan": "a smaller --eps",
    "hdbscan": "a smaller --min-size",
    "ward": "a larger -k",
}
NAMES = {alias: name for name, method in METHODS.items() for alias in (name, *method.aliases)}


def own_name(method: str) -> str:
    name = re.sub(r"[\W_]", "", str(method).lower())
    if name != "auto" and name not in NAMES:
        raise InputError(f"--method must be one of auto, {', '.join(METHODS)}; got {method!r}.")
    return NAMES.get(name, name)


def method_for(asked: str, settings: Settings) -> str:
    """Return the method's own name, having checked that it takes the settings that are given."""
    name = own_name(asked)
    if name == "auto" and (settings.choose_k or settings.penalty):
        name = "kmeans"  # those choose among k-means fits, which leaves nothing for auto to do
    takes = METHODS[name].takes if name in METHODS else AUTO_TAKES
    for setting in sorted(settings.given.keys() - set(takes)):
        takers = [other for other, method in METHODS.items() if setting in method.takes] or ["auto"]
        raise InputError(
            f"{flag(setting)} is not a setting of --method {name}, but of {', '.join(takers)}."
        )
    return name


def find_segments(
    method: str,
    columns: list[Column],
    values: Values,
    settings: Settings,
    texts: Sequence[Encoding] = (),
    required: Collection[str] = (),
) -> Candidate:
    """`texts` encode text and vectors. The automatic method keeps the `required` columns."""
    columns = sorted(columns, key=lambda column: folded(column.name))
    _check_distinct(columns, values, settings.k or 2)
    values = (clocks := Clocks.of(columns, values)).turned(values)
    with one_blas_thread():
        if method == "auto":
            found = auto(SearchSample.of(columns, values, settings, texts, required))
        else:
            found = _named(method, columns, values, settings, texts)
    return found.each(lambda own: replace(own, encoder=clocks.turned_back(own.encoder)))


def _check_distinct(columns: list[Column], values: Values, k: int) -> None:
    def comparable(column: Column) -> Array:
        own = column.comparable(values[column.name][:SEARCH_ROWS])
        return np.unique(own, return_inverse=True)[1] if own.dtype == object else own

    table = np.column_stack(list(map(comparable, columns)))
    if (distinct := kmeans_fit.count_distinct(table, k)) < k:
        what = "texts" if all(column.kind == "text" for column in columns) else "rows"
        raise InputError(f"There are only {distinct} different {what}, too few for the segments.")


def _named(
    name: str, columns: list[Column], values: Values, settings: Settings, texts: Sequence[Encoding]
) -> Candidate:
    method = METHODS[name]
    plain = standard_encoder([column for column in columns if not column.is_embedded], values)
    encoder = weighted(encoder_of([*plain.encodings, *texts]), settings.weights or {})
    if settings.metric in (None, "euclidean"):  # only then can a distance leave a column out
        encoder = replace(encoder, encodings=with_blanks_at(None, encoder.encodings))
    everything = filled(encoder, values)
    matrix = everything[: method.rows]
    if "k" in method.takes:
        fitted, how = _best_k(method, matrix, settings)
    else:
        fitted, how = method.fit(Task(matrix, (), settings, settings.generator(2)))[0], []
    grouping, assigner = fitted.grouping, fitted.grouping.assigner
    if name == "kmeans" and isinstance(assigner, Centres) and len(matrix) < len(everything):
        centres = kmeans_fit.refine(everything, assigner.centres, settings.generator(3))
        grouping = Grouping.plain(Centres(centres))
    grouping = grouping.without_empty(grouping.place(matrix).segment)
    labels, as_fitted = grouping.place(matrix).segment, replace(settings, **fitted.worked_out)

    def refit(half: Half) -> Array:
        points, rng = as_points(matrix[half.rows]), settings.generator(1, half.turn)
        [again] = method.fit(Task(points, [min(grouping.k, len(points))], as_fitted, rng, 0.5))
        return again.grouping.place(points).segment

    judgement = Validator.in_all_columns(encoder, values, settings).judge(labels, grouping.k, refit)
    notes = [] if settings.k else _lopsided(name, labels)
    return Candidate(name, encoder, grouping, judgement, how, fitted.details, notes)


def _lopsided(name: str, labels: Array) -> list[str]:
    """Say so, with a remedy, if the method has put nearly all rows together."""
    if (share := np.bincount(labels[labels >= 0]).max() / len(labels)) < NEARLY_ALL:
        return []
    remedy = FINER.get(name, "--method ward")
    return [f"One segment holds {share:.0%} of the rows. Try {remedy}, or --method auto."]


def _best_k(method: Method, matrix: Array, settings: Settings) -> tuple[Fitted, list[str]]:
    most = settings.max_k or DEFAULT_MAX_K
    distinct = kmeans_fit.count_distinct(matrix, max(most + 1, settings.k or 0))
    if distinct < (settings.k or 2):
        raise InputError(f"Once scaled, only {distinct} rows differ, too few for the segments.")
    ks = sorted({*range(1, min(most + 1, distinct) + 1), settings.k or 1})
    fits = method.fit(Task(matrix, ks, settings, settings.generator(2)))

    def trial(at: int) -> Trial:
        labels = fits[at].grouping.place(matrix).segment
        return replace(kmeans_fit.trial_of(matrix, labels), k=ks[at], bic=fits[at].bic)

    trials = map_blocks(trial, range(len(ks)))
    k, how = (settings.k, None) if settings.k else choose_k(trials, most, settings)
    large_enough([trials[ks.index(k)]], settings)
    best, shown = fits[ks.index(k)], [asdict(trial) for trial in trials if trial.k <= max(most, k)]
    return best._replace(details=best.details | {"trials": shown}), [how] if how else []
