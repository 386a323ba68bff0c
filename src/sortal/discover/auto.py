"""The default method: natural groups where there are any, and otherwise the steadiest slices."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from sortal.cluster import latent
from sortal.compute.arrays import Array, as_points
from sortal.compute.nearest import nearest_centre
from sortal.discover import shapes, slicing, steady
from sortal.discover.bells import Bells, find_bells
from sortal.discover.finding import SEARCH_ROWS, Candidate, Settings
from sortal.discover.prepared import FEW_COLUMNS, Prepared, prepare
from sortal.discover.relevance import Ties, ties_among
from sortal.discover.stability import STABLE, compare, on_halves
from sortal.discover.verdicts import judge_gaps, with_valleys
from sortal.metrics.agreement import adjusted_rand, cross_table
from sortal.model.assigners import Centres
from sortal.model.placing import Grouping
from sortal.progress import announce
from sortal.table.columns import Column, Values
from sortal.table.scaling import even_encoder

MIXTURE_ROWS = 5_000  # with few columns there may be a hundred groups, and SEARCH_ROWS are used
LEAST_ROWS, LEAST_SHAPE_ROWS = 6, 60
SLOW_REFITS = 4
MOST_UNNATURAL = 8  # groups with no valleys between them; more is a mixture tracing a shape
TELLING = 0.75  # of what as many k-means slices would explain
SAME = 0.95  # agreement at which the mixture, which holds no rows, stands in for the shapes


def auto(columns: list[Column], values: Values, settings: Settings) -> Candidate:
    announce("Choosing columns")
    ties = ties_among(columns, values)
    return _Search(
        [each for each in columns if each.name not in ties.repeats], values, ties, settings
    ).run()


@dataclass
class _Search:
    columns: list[Column]
    everything: Values
    ties: Ties
    settings: Settings
    runners_up: list[dict[str, Any]] = field(default_factory=list)

    def first(self, rows: int) -> Values:
        return {name: each[:rows] for name, each in self.everything.items()}

    @cached_property
    def values(self) -> Values:
        return self.first(SEARCH_ROWS if len(self.columns) <= FEW_COLUMNS else MIXTURE_ROWS)

    @cached_property
    def prepared(self) -> Prepared | None:
        return prepare(self.columns, self.values, self.ties, self.settings)

    def run(self) -> Candidate:
        grouped = self._groups()
        slicer, cuts = self._cuts(steadily=grouped is None)
        chosen = grouped or self._slices(slicer, cuts)
        if grouped and len(cuts) > 1:
            best = max(cuts[1:], key=lambda each: each.trial.silhouette or -1)
            self._pass_over(
                "kmeans",
                best.trial.k,
                "cuts by distance alone, where the rows show groups of their own",
            )
        used = {each.name for each in chosen.encoder.columns}
        left_out = {
            each.name: "not needed to tell the groups apart"
            for each in self.columns
            if each.name not in used
        }
        left_out |= {name: f"says the same as {same}" for name, same in self.ties.repeats.items()}
        details = {
            "trials": [asdict(each.trial) for each in cuts],
            "splits": steady.splits(cuts),
            "runners_up": self.runners_up,
        }
        return replace(chosen, details=details, left_out=left_out, echoing=set(self.ties.echoes))

    def _pass_over(self, method: str, k: int, why: str, stability: float | None = None) -> None:
        entry = {"method": method, "k": int(k), "stability": stability, "why_not": why}
        if not any(each["method"] == method and each["k"] == k for each in self.runners_up):
            self.runners_up.append(entry)

    def _groups(self) -> Candidate | None:
        """Return groups that the rows themselves show, if there are any."""
        # A mixture learns each column's scale for itself, so weights would mean nothing to it.
        if (
            self.settings.weights
            or self.settings.k == 1
            or not self.prepared
            or len(self.prepared.rows) < LEAST_ROWS
        ):
            return None
        announce("Looking for natural groups")
        self.bells = bells = find_bells(self.prepared, self.settings.generator(5))
        pure = bells.pure_categories()
        if pure and len(self.prepared.level_spans) > 1 and self.prepared.rows.numbers.shape[1] > 1:
            # Left together, such categories would make the components their cross-table.
            simpler = self.prepared.with_one_category(max(pure, key=self.ties.strength.__getitem__))
            self.bells = bells = find_bells(simpler, self.settings.generator(5))
        ways = ("natural",) if bells.are_plain and self.is_narrow else ("distinct", "natural")
        mixtures = filter(None, map(self._mixture, ways))
        if bells.are_plain:
            return self._plain_or_shapes(next(mixtures, None))
        shaped = self._shapes()
        if shaped and shaped.stability.overall < STABLE:
            if not self.is_narrow:
                shaped = None
            elif len(bells.natural) <= 2 * (bells.natural.max() + 1):
                return self._mixture("natural", trusted=True) or shaped
        return shaped or next(mixtures, None)

    def _plain_or_shapes(self, plain: Candidate | None) -> Candidate | None:
        """A small group is easily lost in half of the rows, so plain bells need not be steady."""
        if plain and not self.is_narrow and plain.grouping.k == 2:
            is_real = plain.natural is not None and plain.stability.overall >= STABLE
            return plain if is_real else self._pass_over("mixture", 2, "is too coarse to act on")
        if plain and plain.stability.overall >= STABLE:
            return plain
        shaped = self._shapes()
        is_better = shaped and shaped.natural is not None and shaped.stability.overall >= STABLE
        return (
            shaped
            if not plain or (is_better and 1.5 * shaped.grouping.k > plain.grouping.k)
            else plain
        )  # type: ignore[union-attr]

    @property
    def is_narrow(self) -> bool:
        return len(self.columns) <= FEW_COLUMNS

    def _limited(self, bells: Bells, way: str) -> Array:
        settings, groups = self.settings, getattr(bells, way)
        if settings.k and groups.max() + 1 < settings.k <= len(groups) and way == "distinct":
            groups = np.arange(len(groups))
        return bells.limited(
            groups, settings.k or settings.max_k or np.inf, settings.min_share or 0
        )

    @cached_property
    def _refits(self) -> list[tuple[Bells, Array]]:
        """The whole search again on halves, each with the component that it gives every row."""
        prepared, start = self.bells.prepared, 2 * len(self.bells.natural) + 4

        def refit(rows: Array, rng: np.random.Generator) -> tuple[Bells, Array]:
            bells = find_bells(prepared[rows], rng, start)
            return bells, latent.improve(prepared.rows, bells.fit.components, 0).labels

        return on_halves(len(prepared.rows), refit, self.settings, SLOW_REFITS)

    def _mixture(self, way: str, trusted: bool = False) -> Candidate | None:
        bells, prepared = self.bells, self.bells.prepared
        groups = self._limited(bells, way)
        k, labels = groups.max() + 1, groups[bells.fit.labels]
        trusted = trusted or bells.are_plain
        if k == 1 or self.settings.k not in (None, k) or len(np.unique(labels)) < k:
            return None
        if k > bells.natural.max() + 1 and steady.restates(self.columns, self.values, labels) == 2:
            return self._pass_over("mixture", k, steady.RESTATES)
        if k >= MOST_UNNATURAL and not self.is_narrow:
            gaps, _ = judge_gaps(prepared, labels, k, is_strict=False)
            if (
                gaps is None
                or gaps.max() + 1 < 0.6 * k
                or prepared.piled.any(axis=0).mean() > 1 / 3
            ):
                return self._pass_over("mixture", k, "has too many groups that no gap parts")
        if not trusted and (objection := self._objection(labels, k)):
            return self._pass_over("mixture", k, objection)
        stability = compare(
            labels, [self._limited(each, way)[found] for each, found in self._refits]
        )
        if not trusted and stability.overall < STABLE:
            return self._pass_over(
                "mixture", k, "changes too much on resampling", stability.overall
            )
        grouping = Grouping(prepared.assigner(bells.fit.components), groups)
        evidence = f"The {k} segments are the groups of a mixture of {len(groups)} bell-shaped parts, which fitted best."
        candidate = Candidate("mixture", prepared.encoder, grouping, stability, evidence=[evidence])
        is_messy = k < bells.distinct.max() - 1 and len(self.columns) > FEW_COLUMNS
        return with_valleys(candidate, prepared, labels, is_strict=is_messy)

    def _objection(self, labels: Array, k: int) -> str | None:
        """Say why groups that are not plainly separate would serve worse than slices."""
        shares, natural = np.bincount(labels) / len(labels), self.bells.natural.max() + 1
        is_narrow = self.is_narrow
        if k > max(MOST_UNNATURAL, natural + 2) or (self.bells.crowded and not is_narrow):
            return "keeps adding parts, so the rows are not a few bell-shaped groups"
        if shares.min() < steady.LEAST_SHARE or (
            shares.max() > steady.MOST_SHARE and len(self.bells.natural) > 2 * k
        ):
            return "is lopsided"
        if is_narrow or self.settings.k:
            return None
        if k == 2 and natural == 1:
            return "is too coarse to act on, and has no valley"
        points = even_encoder(self.bells.prepared.encoder.columns, self.values).encode(self.values)
        centres = slicing.slice_centres(points, max(k, 3), self.settings.generator(6), starts=1)
        if steady.explained(points, labels) < TELLING * steady.explained(
            points, nearest_centre(points, centres)
        ):
            return "explains too little of the table"
        return None

    def _shapes(self) -> Candidate | None:
        bells, prepared, settings = self.bells, self.bells.prepared, self.settings
        columns = [each for each in prepared.encoder.columns if each.is_measure]
        is_tidy = (
            len(columns) < len(self.columns) and len(bells.natural) <= 2 * bells.natural.max() + 3
        )
        if (
            not 2 <= len(columns) <= FEW_COLUMNS
            or len(prepared.rows.levels)
            or is_tidy
            or len(prepared.rows) < LEAST_SHAPE_ROWS
        ):
            return None
        encoder, points = prepared.smooth()
        if points.shape[1] < 2 or (found := shapes.find_shapes(points)).k == 1:
            return None
        smallest = np.bincount(found.labels).min() / len(points)
        if (
            settings.k not in (None, found.k)
            or found.k > (settings.max_k or found.k)
            or smallest < (settings.min_share or 0)
        ):
            return self._pass_over("shapes", found.k, "is not within the limits that were set")
        if adjusted_rand(cross_table(found.labels, bells.natural[bells.fit.labels])) > SAME and (
            mixture := self._mixture("natural", trusted=True)
        ):
            return mixture
        refits = on_halves(
            len(points), lambda rows, _: shapes.refind(points, rows, found), settings, SLOW_REFITS
        )
        evidence = f"Linking each row to its nearest neighbours leaves {found.k} pieces"
        evidence += (
            ", with hardly a link between them."
            if found.way != "peaks"
            else ", each around its own peak of density."
        )
        natural = np.arange(found.k) if found.is_clear else None
        grouping = Grouping.of_rows(as_points(points, np.float32), found.labels)
        return Candidate(
            "shapes", encoder, grouping, compare(found.labels, refits), natural, [evidence]
        )

    def _cuts(self, steadily: bool) -> tuple[steady.Slicer, list[steady.Slices]]:
        """Lighten the categories while the steadiest cut would only restate them."""
        values = self.first(SEARCH_ROWS if steadily else slicing.SILHOUETTE_ROWS // 2)
        for weight in steady.CATEGORY_WEIGHT / np.array([1, 3]):
            slicer = steady.slicer_for(self.columns, values, self.ties, self.settings, weight)
            cuts = slicer.cuts(steadily)
            restating = sum(each.flaw == steady.RESTATES for each in cuts[2:5])
            if not steadily or (
                restating < 2 and steady.steadiest(cuts, self.settings).flaw != steady.RESTATES
            ):
                break
        return slicer, cuts

    def _slices(self, slicer: steady.Slicer, cuts: list[steady.Slices]) -> Candidate:
        best = steady.steadiest(cuts, self.settings)
        k, points = len(best.centres), slicer.points
        for each in sorted(cuts[1:], key=lambda each: abs(each.trial.k - k))[1:4]:
            if (stability := each.trial.stability) is not None:
                why = (
                    "is less steady"
                    if stability < (best.trial.stability or 0)
                    else "explains less"
                    if each.trial.k < k
                    else "adds little"
                )
                self._pass_over("kmeans", each.trial.k, each.flaw or why, stability)
        refits = on_halves(
            len(points),
            lambda rows, rng: nearest_centre(points, slicer.refit(best.pool, rows, rng)),
            self.settings,
        )
        grouping = Grouping.plain(Centres(slicer.in_full(best.centres)))
        evidence = (
            []
            if self.settings.k
            else [
                f"Of the k-means cuts into 2 to {len(cuts)} slices, {k} gave the best balance of steadiness and detail."
            ]
        )
        candidate = Candidate(
            "kmeans", slicer.encoder, grouping, compare(best.labels, refits), evidence=evidence
        )
        if not self.prepared:
            return candidate
        rows = min(len(points), len(self.prepared.rows))
        return with_valleys(
            candidate, self.prepared[:rows], best.labels[:rows], len(self.columns) > FEW_COLUMNS
        )
