"""The default method: natural groups where there are any, and otherwise the steadiest slices."""

from dataclasses import asdict, replace

from sortal.discover import slicing, steady
from sortal.discover.bells import Bells, find_bells
from sortal.discover.choose_k import large_enough
from sortal.discover.finding import SEARCH_ROWS, Candidate, Settings, Stability
from sortal.discover.inquiry import Inquiry
from sortal.discover.prepared import Prepared
from sortal.discover.proposals import Proposals
from sortal.discover.relevance import ties_among
from sortal.discover.stability import STABLE
from sortal.discover.verdicts import verdict_of, with_valleys
from sortal.model.assigners import Centres
from sortal.model.placing import Grouping
from sortal.progress import announce
from sortal.table.columns import Column, Values
from sortal.table.scaling import even_encoder, weighted

LEAST_ROWS = 6
COARSER = 1.5  # shapes with this many times fewer groups than plain bells have run some together
STILL_TELLING = 0.9  # of what groups explain beside slices, that they must keep under weights
BY_DISTANCE = "cuts by distance alone, where the rows show groups of their own"


def auto(columns: list[Column], values: Values, settings: Settings) -> Candidate:
    announce("Choosing columns")
    ties = ties_among(columns, values)
    columns = [each for each in columns if each.name not in ties.repeats]
    if settings.weights:  # a repeated column's weight passes to the one that stands for it
        weights = {ties.repeats.get(name, name): each for name, each in settings.weights.items()}
        settings = replace(settings, weights=weights)
    inquiry = Inquiry(columns, values, ties, settings)
    groups = _groups(inquiry)
    if groups and settings.weights:
        groups = _if_weights_allow(inquiry, groups, settings.weights)
    slicer, cuts = _cuts(inquiry, steadily=groups is None)
    chosen = groups or _slices(inquiry, slicer, cuts)
    if groups and len(cuts) > 1:
        best = max(cuts[1:], key=lambda each: each.trial.silhouette or -1)
        inquiry.pass_over("kmeans", best.trial.k, BY_DISTANCE)
    unused = {each.name for each in columns} - {each.name for each in chosen.encoder.columns}
    left_out = dict.fromkeys(sorted(unused), "not needed to tell the groups apart")
    left_out |= {name: f"says the same as {same}" for name, same in ties.repeats.items()}
    details = {
        "trials": [asdict(each.trial) for each in cuts],
        "splits": steady.splits(cuts),
        "runners_up": inquiry.runners_up,
    }
    return replace(chosen, details=details, left_out=left_out, echoing=set(ties.echoes))


def _groups(inquiry: Inquiry) -> Candidate | None:
    """Return groups that the rows themselves show, if there are any."""
    settings, prepared = inquiry.settings, inquiry.prepared
    if settings.k == 1 or not prepared or len(prepared.rows) < LEAST_ROWS:
        return None
    announce("Looking for natural groups")
    proposals = Proposals(inquiry, _bells(inquiry, prepared))
    return _bells_first(proposals) if proposals.bells.are_plain else _shapes_first(proposals)


def _if_weights_allow(
    inquiry: Inquiry, groups: Candidate, weights: dict[str, float]
) -> Candidate | None:
    """A mixture learns each column's scale for itself, so weights can only rule its groups out."""
    names = {*weights, *(each.name for each in groups.encoder.columns)}
    even = even_encoder([each for each in inquiry.columns if each.name in names], inquiry.values)
    labels, k = groups.place(inquiry.values).segment, groups.grouping.k
    before = inquiry.beside_slices(even, labels, k)
    if inquiry.beside_slices(weighted(even, weights), labels, k) >= STILL_TELLING * before:
        note = "The rows' own groups suit the weighted columns too, so --weight changed nothing."
        return replace(groups, notes=[note])
    inquiry.pass_over(groups.method, k, "says too little of the weighted columns")
    return None


def _bells(inquiry: Inquiry, prepared: Prepared) -> Bells:
    def bells_in(some: Prepared) -> Bells:
        return find_bells(some, inquiry.settings.generator(5))

    bells = bells_in(prepared)
    if not (pure := bells.pure_categories()) or prepared.rows.numbers.shape[1] < 2:
        return bells
    if len(prepared.level_spans) > 1:
        # Left together, such categories would make the components their cross-table.
        bells = bells_in(prepared.with_only(max(pure, key=inquiry.ties.strength.__getitem__)))
    if bells.groups > 1 and not bells.are_plain and bells.parts <= 2 * bells.groups:
        # Even one may only cut groups that the numbers show plainly, as sex does species.
        plain = bells_in(prepared.with_only(None))
        return plain if plain.are_plain and plain.groups >= bells.groups else bells
    return bells


def _bells_first(proposals: Proposals) -> Candidate | None:
    """Choose where each natural group is about one bell: the mixture, unless shapes are surer."""
    inquiry = proposals.inquiry
    finer = None if inquiry.is_narrow else proposals.mixture("distinct")
    mixture = finer or proposals.mixture("natural")
    if not mixture:
        return proposals.shapes()
    if mixture.grouping.k == 2 and not inquiry.is_narrow and not _is_natural(mixture):
        inquiry.pass_over("mixture", 2, "is too coarse to act on")
        return None
    if _is_steady(mixture):
        return mixture
    shapes = proposals.shapes()
    if shapes and _is_natural(shapes) and COARSER * shapes.grouping.k > mixture.grouping.k:
        return shapes
    return mixture  # a small group is easily lost in half of the rows, so it need not be steady


def _shapes_first(proposals: Proposals) -> Candidate | None:
    """Choose where the mixture needs several bells for a group, or finds no valley."""
    shapes, bells = proposals.shapes(), proposals.bells
    if shapes and _is_steady(shapes):
        return shapes
    if shapes and proposals.inquiry.is_narrow:
        # Thin shapes break up in half of the rows, so clear ones yield only to a steady mixture.
        is_nearly_plain = bells.parts <= 2 * bells.groups
        mixture = proposals.mixture("natural", trusted=True) if is_nearly_plain else None
        return mixture if mixture and (_is_steady(mixture) or shapes.natural is None) else shapes
    return proposals.mixture("distinct") or proposals.mixture("natural")


def _is_steady(candidate: Candidate) -> bool:
    return candidate.stability.overall >= STABLE


def _is_natural(candidate: Candidate) -> bool:
    return verdict_of(candidate.natural, candidate.stability.overall) == "natural"


def _cuts(inquiry: Inquiry, steadily: bool) -> tuple[steady.Slicer, list[steady.Slices]]:
    """Lighten the categories if the cuts would only restate them."""
    settings = inquiry.settings
    values = inquiry.first(SEARCH_ROWS if steadily else slicing.SILHOUETTE_ROWS // 2)
    for weight in steady.CATEGORY_WEIGHTS:
        slicer = steady.slicer_for(inquiry.columns, values, inquiry.ties, settings, weight)
        cuts = slicer.cuts(steadily)
        if not steadily or not _only_restate(cuts, settings):
            break
    return slicer, cuts


def _only_restate(cuts: list[steady.Slices], settings: Settings) -> bool:
    """Say whether the best cut restates categories, or most of those into 3 to 5 slices do."""
    restating = sum(each.flaw == steady.RESTATES for each in cuts[2:5])
    return restating >= 2 or steady.ranked(cuts, settings)[0].flaw == steady.RESTATES


def _slices(inquiry: Inquiry, slicer: steady.Slicer, cuts: list[steady.Slices]) -> Candidate:
    settings, prepared, points = inquiry.settings, inquiry.prepared, slicer.points
    best, stability = _steadiest(inquiry, slicer, steady.ranked(cuts, settings))
    k = len(best.centres)
    for each in sorted(cuts[1:], key=lambda each: abs(each.trial.k - k))[1:4]:
        if each.trial.stability is not None:
            inquiry.pass_over("kmeans", each.trial.k, _why_not(each, best), each.trial.stability)
    grouping = Grouping.plain(Centres(slicer.in_full(best.centres)))
    how = (
        f"Of the k-means cuts into 2 to {len(cuts)} slices, {k} gave the best balance of "
        "steadiness and detail."
    )
    evidence = [] if settings.k else [how]
    candidate = Candidate("kmeans", slicer.encoder, grouping, stability, evidence=evidence)
    if not prepared:
        return candidate
    rows = min(len(points), len(prepared.rows))
    return with_valleys(candidate, prepared[:rows], best.labels[:rows], not inquiry.is_narrow)


def _steadiest(
    inquiry: Inquiry, slicer: steady.Slicer, ranked: list[steady.Slices]
) -> tuple[steady.Slices, Stability]:
    """The best of several cuts may owe its place to lucky halves, so it is tested on fresh ones.
    If it fails there, it gives way to the next that looked stable and passes."""
    large_enough([each.trial for each in ranked], inquiry.settings)
    first, stability = ranked[0], slicer.stability(ranked[0])
    rivals = [
        each for each in ranked[1:] if not each.flaw and (each.trial.stability or 0) >= STABLE
    ]
    for rival in rivals[:3] if stability.overall < STABLE else ():
        theirs = slicer.stability(rival)
        if theirs.overall >= STABLE:
            why = "changes too much on resampling"
            inquiry.pass_over("kmeans", first.trial.k, why, stability.overall)
            return rival, theirs
    return first, stability


def _why_not(cut: steady.Slices, best: steady.Slices) -> str:
    if cut.flaw:
        return cut.flaw
    if (cut.trial.stability or 0) < (best.trial.stability or 0):
        return "is less steady"
    return "explains less" if cut.trial.k < len(best.centres) else "adds little"
