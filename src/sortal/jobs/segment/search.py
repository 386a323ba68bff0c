"""From the options of `segment` to a model: on columns, on text, or after an earlier model."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, get_args

import numpy as np

from sortal.discover.base.types import Candidate, Settings, share_of
from sortal.discover.batteries import battery_segments
from sortal.discover.lineage import Lineage
from sortal.discover.refit import carried_on, unsplit
from sortal.discover.sample import sampling_seed
from sortal.discover.search import find_segments, method_for
from sortal.discover.validation.certainty import certainty_of
from sortal.errors import InputError
from sortal.explain.formatting import percent
from sortal.explain.projection import MAP_ROWS
from sortal.jobs.common.checks import number, pairs
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.encoding import encoder_for, in_name_order, text_encodings, with_pca
from sortal.jobs.common.options import one_of
from sortal.jobs.common.result import HOLDS_ROWS
from sortal.jobs.segment.options import SegmentOptions, StyleChoice
from sortal.model.segments import Segment, SegmentModel
from sortal.table.encoding.encoder import Encoder
from sortal.table.encoding.scaling import weighted
from sortal.table.encoding.styles import rated_batteries
from sortal.table.encoding.vectors import MAX_WIDTH
from sortal.table.purchases.rollup import RollUp
from sortal.table.sampling.sample import Sample
from sortal.table.schema.roles import Roles
from sortal.table.values.columns import Column, values_of, without_blank_vectors
from sortal.table.values.names import find

TEXT_DIMS = 20  # for a named method on text
BY_DENSITY = "gmm", "meanshift", "dbscan", "hdbscan"  # they need as few for vectors too
AS_GIVEN = (
    "k",
    "max_k",
    "choose_k",
    "penalty",
    "metric",
    "min_samples",
    "bandwidth",
    "covariance",
    "solution",
)


def search_options(options: SegmentOptions) -> dict[str, Any]:
    """Return the options that steer the search, in the form that a model keeps them in."""
    asked = options.for_search
    weights = tuple(pairs(asked.pop("weight", None), "--weight COL=W").items())
    return asked | {"weight": weights} if weights else asked


def settings_from(options: dict[str, Any], seed: int) -> Settings:
    """Return the settings that can be checked before the table is read."""
    eps = options.get("eps", "auto")
    radius = None if eps == "auto" else number(eps, "--eps")
    return Settings(seed, eps=radius, **{name: options.get(name) for name in AS_GIVEN})


class SearchOutcome(NamedTuple):
    chosen: Candidate
    roles: Roles  # without the columns that the search left out
    sample: Sample

    def facts(self, n_rows: int) -> dict[str, Any]:
        """What the summary says of the search."""
        chosen = self.chosen
        facts = {
            "evidence": chosen.evidence,
            "confidence_is": chosen.confidence_is,
            **chosen.details,
        }
        if others := chosen.details.get("runners_up"):
            facts["runners_up"] = [
                other | {"sizes": _scaled(other["sizes"], n_rows)} for other in others
            ]
        return facts

    def notes(self, n_rows: int) -> list[str]:
        chosen = self.chosen
        notes = list(chosen.notes)
        known = without_blank_vectors(self.roles.used, self.sample.values)
        if blank := len(self.sample) - len(known[self.roles.used[0].name]):
            notes.append(
                f"{percent(blank / len(self.sample))} of the rows have no vector. They had no part "
                "in the search, so their segment is a guess, and they are marked atypical."
            )
        if chosen.rows is not None:
            blank = len(self.sample) - len(chosen.rows)
            notes.append("Those who gave one answer throughout had no part in the search.")
        if n_rows - blank > (searched := len(chosen.judgement.stability.rows)):
            notes.append(
                f"The search and the stability check used a sample of {searched:,} rows. Every "
                "row is placed, and sizes, profiles and the rules' figures cover them all."
            )
        if n_rows > MAP_ROWS:
            notes.append("The map and the silhouettes show a sample of the rows.")
        if chosen.grouping.assigner.holds_rows:
            notes.append(HOLDS_ROWS)
        return notes


@dataclass(frozen=True)
class SegmentSearch:
    dataset: Dataset
    method: str
    settings: Settings
    options: dict[str, Any]
    notes: list[str]  # the job's

    @classmethod
    def of(
        cls, dataset: Dataset, options: dict[str, Any], settings: Settings, notes: list[str]
    ) -> "SegmentSearch":
        dataset, weights = _weighted(dataset, dict(options.get("weight", ())), notes)
        dataset = replace(dataset, seed=sampling_seed(dataset.seed, dataset.drawn_from))
        min_share = share_of(options.get("min_size"), dataset.size)
        settings = replace(settings, min_share=min_share, weights=weights or None)
        return cls(
            dataset, method_for(options.get("method", "auto"), settings), settings, options, notes
        )

    @property
    def lasting_options(self) -> tuple[tuple[str, object], ...]:
        """The options for a refit. The automatic method must be free to find a new segment."""
        weights = tuple(sorted((self.settings.weights or {}).items()))
        options = self.options | {
            "method": self.method,
            "weight": weights or None,
            "solution": None,
        }
        options |= {"k": None} if self.method == "auto" else {}
        return tuple(sorted((name, value) for name, value in options.items() if value is not None))

    def afresh(self) -> SearchOutcome:
        return self.taking(self._search())

    def taking(self, chosen: Candidate) -> SearchOutcome:
        dataset = self.dataset
        return SearchOutcome(chosen, dataset.roles.leaving_out(chosen.left_out), dataset.sample)

    def like(self, old: SegmentModel, has_new_use: bool) -> SearchOutcome:
        """Unless the options have changed, keep the old cuts, and any group that is still there."""
        outcome, settings = self.afresh(), self.settings
        is_as_before = self.lasting_options == (old.options or (("method", "auto"),))
        if not is_as_before or self.method not in ("auto", "kmeans"):
            return outcome
        if self.method == "auto" and (settings.k or settings.solution):
            return outcome
        roles, sample, chosen = self.dataset.roles, outcome.sample, outcome.chosen
        earlier = values_of(old.columns, sample.frame)
        found = chosen.place(sample.values).segment
        lineage = Lineage(unsplit(old, earlier), earlier, found, chosen.grouping.k)
        used = {column.name for column in roles.used}
        has_same_columns = used >= earlier.keys() and not has_new_use
        is_cut = (chosen.method == "kmeans" and chosen.has_cuts) or lineage.is_only_coarser
        known = without_blank_vectors(old.columns, earlier)
        if has_same_columns and is_cut and (same := carried_on(old, known, settings)):
            sample = replace(sample, values=sample.values | earlier)
            return SearchOutcome(same, roles.using(old.columns), sample)
        if lineage.overlooked and settings.given.keys() <= {"weights"}:
            k = lineage.k + lineage.overlooked
            return replace(self, settings=replace(settings, k=k)).afresh()
        return outcome

    def model(self, outcome: SearchOutcome, rollup: RollUp | None) -> SegmentModel:
        """Return a model that places rows; its segments have no names yet."""
        chosen, judgement = outcome.chosen, outcome.chosen.judgement
        if rollup:  # later logs need not have the columns that were only described
            used = {column.name for column in outcome.roles.used}
            traits = tuple(trait for trait in rollup.traits if trait.name in used)
            rollup = replace(rollup, traits=traits)
        segments = tuple(
            Segment(
                at + 1, "", stability=float(judgement.stability.segments[at]), natural_group=group
            )
            for at, group in enumerate(judgement.natural)
        )
        unused = (role.column for role in self.dataset.roles.all if not role.used)
        withheld = (
            column.name for column in unused if column.kind not in ("constant", "identifier")
        )
        return SegmentModel(
            chosen.encoder,
            chosen.grouping,
            certainty_of(chosen, without_blank_vectors(outcome.roles.used, outcome.sample.values)),
            segments,
            chosen.method,
            judgement.verdict,
            self.dataset.locale,
            rollup=rollup,
            as_of=self.dataset.log["as_of"] if self.dataset.log else "",
            withheld=tuple(withheld),
            options=self.lasting_options,
            stability=judgement.stability.overall,
            ignored=tuple(role.column.name for role in self.dataset.roles.all if role.is_ignored),
        )

    def _search(self) -> Candidate:
        dataset, settings, dims = self.dataset, self.settings, self.options.get("dims")
        used, sample, text_model = (
            dataset.roles.used,
            dataset.sample,
            self.options.get("text_model"),
        )
        if found := self._in_batteries():
            return found
        if dims is None and (
            self.method == "auto" or all(column.kind != "text" for column in used)
        ):
            max_width = TEXT_DIMS if self.method in BY_DENSITY else MAX_WIDTH
            texts = text_encodings(dataset, sample, text_model, self.notes, max_width)
            required = [column.name for column in used] if dataset.use else []
            values = without_blank_vectors(used, sample.values)
            return find_segments(self.method, used, values, settings, texts, required)
        encoder = weighted(
            encoder_for(dataset, sample, text_model, self.notes), settings.weights or {}
        )
        return self._after_pca(encoder, min(TEXT_DIMS, encoder.width) if dims is None else dims)

    def _in_batteries(self) -> Candidate | None:
        used, style = in_name_order(self.dataset.roles.used), self.options.get("response_style")
        if style not in (None, *get_args(StyleChoice)):
            raise InputError(f"--response-style must be {one_of(StyleChoice)}; got {style!r}.")
        is_plain = self.options.get("dims") is None and not any(own.is_embedded for own in used)
        if not (is_plain and rated_batteries(used)):
            if style == "remove":
                raise InputError(
                    "--response-style remove needs a battery of items on one scale, with no text, "
                    "vectors or --dims. Scale words, labels or names such as Q7_1 mark its items."
                )
            return None
        values = self.dataset.sample.values
        found, notes = battery_segments(self.method, used, values, self.settings, style or "auto")
        self.notes[:0] = [note for note in notes if note not in self.notes]
        return found

    def _after_pca(self, encoder: Encoder, dims: float) -> Candidate:
        narrow, shares = with_pca(self.dataset.table, encoder, dims)
        note = (
            f"The columns were first reduced to {narrow.width} dimensions, "
            f"which keep {percent(shares[: narrow.width].sum())} of the variance."
        )
        values = narrow.as_values(without_blank_vectors(narrow.columns, self.dataset.sample.values))
        # A named method standardises each dimension; weights give the larger ones their due again.
        weights = dict(zip(values, shares / shares[0], strict=False))
        settings = replace(self.settings, weights=None if self.method == "auto" else weights)
        columns = [Column(name, "number") for name in values]

        def on_columns(found: Candidate) -> Candidate:
            encoder = replace(found.encoder, source=narrow)
            return replace(found, encoder=encoder, left_out={}, notes=[note, *found.notes])

        return find_segments(self.method, columns, values, settings).each(on_columns)


def _scaled(sizes: list[int], n_rows: int) -> list[int]:
    """Turn counts in the sample into counts that add up to the table's rows."""
    ends = np.rint(np.cumsum(sizes) * n_rows / sum(sizes)).astype(int)
    return np.diff(ends, prepend=0).tolist()


def _weighted(
    dataset: Dataset, given: dict[str, object], notes: list[str]
) -> tuple[Dataset, dict[str, float]]:
    """Leave out the columns with a weight of 0, and return the other weights."""
    roles = dataset.roles
    names = [role.column.name for role in roles.all]
    weights = {
        find(key, names, "--weight"): number(weight, "--weight") for key, weight in given.items()
    }
    used = [column.name for column in roles.used]
    if min(weights.values(), default=0) < 0 or not any(weights.get(name, 1) for name in used):
        raise InputError("--weight takes numbers from 0 up, and not 0 for every column.")
    for name in (name for name, weight in weights.items() if weight and name not in used):
        notes.append(f"{name} has a weight, but is not used: {roles[name].reason}.")
    weightless = {name: "given a weight of 0" for name in used if weights.get(name) == 0}
    kept = {name: weights[name] for name in used if weights.get(name)}
    return dataset.leaving_out(weightless), kept
