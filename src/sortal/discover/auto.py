"""The default method: the rows' own groups where they show any, and otherwise useful slices."""

from dataclasses import asdict, replace
from string import ascii_uppercase

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.discover.base.choose_k import large_enough
from sortal.discover.base.types import Candidate
from sortal.discover.groups import DIFFERENT, GroupSearch
from sortal.discover.sample import SearchSample
from sortal.discover.slices import MAX_K, MAX_SHARE, MIN_SHARE, Slices
from sortal.discover.validation.boundaries import Boundaries
from sortal.discover.validation.stability import STABLE
from sortal.discover.validation.verdicts import Validator
from sortal.errors import InputError
from sortal.metrics.agreement import adjusted_rand, contingency_table
from sortal.progress import announce
from sortal.summaries.search import RunnerUp
from sortal.table.values.columns import Values

MIN_ROWS = 12  # in which groups are looked for
MAX_RUNNERS_UP = 5
# Belief in the best proposal is the agreement with real groups that the ranking expects of it: less
# for an unstable one, and more for a stable one with gaps all round. A little will do where k is
# given, or where the columns are too many for slices to be read by.
STABILITY_WEIGHT = 0.5
MIN_BELIEF, LESSER_BELIEF = 0.5, 0.2
TOO_COARSE = 0.15  # more of it, for two segments with no gap, which are seldom enough to act on
TORN = 0.5  # the chance of another k, over that of the best, at which gaps decide between them
SURE = 0.9  # or else the expected agreement that an answer with gaps all round needs
CRUMB = 0.1  # of an even share
ALIKE = 0.9  # agreement at which a runner-up is no other answer
WORTH_A_LOOK = 0.3  # the expected agreement at which a proposal is listed beside slices


def auto(sample: SearchSample) -> Candidate:
    settings, (search, validator) = sample.settings, _group_search(sample)
    groups = _real_groups(search) if search else None
    is_doubted = bool(groups and sample.is_questionnaire and _are_doubtful(groups))
    slices = Slices.of(sample.rank_view(), settings, is_the_answer=is_doubted or not groups)
    if groups and is_doubted:
        groups = _steady_twin(groups, slices, validator, sample.values)
    if not groups:
        slices = slices.with_stabilities()
        large_enough([slices.trials[k] for k in slices.ranked()], settings)
    solutions, labels = _lettered(_solutions(groups, search, slices, validator), sample.values)
    if (id := (settings.solution or "A").upper()) not in solutions:
        raise InputError(
            f"There is no solution {settings.solution}. This search has {', '.join(solutions)}."
        )
    trials, splits = [asdict(trial) for trial in slices.trials.values()], slices.splits()

    def as_the_answer(id: str, chosen: Candidate) -> Candidate:
        runners_up = [
            _runner_up(other, found, labels[other], chosen)
            for other, found in solutions.items()
            if other != id
        ]
        details = {"solution": id, "runners_up": runners_up, "trials": trials, "splits": splits}
        left_out = sample.left_out(chosen.encoder)
        return replace(chosen, details=details, left_out=left_out)

    answers = {id: as_the_answer(id, found) for id, found in solutions.items()}
    return replace(answers[id], solutions=answers)


def _are_doubtful(groups: Candidate) -> bool:
    """Answers on a few points look grouped by nature, so must be steady, and few or apart."""
    verdict = groups.judgement.verdict
    return verdict == "arbitrary" or (groups.has_cuts and groups.grouping.k > MAX_K)


def _steady_twin(
    groups: Candidate, slices: Slices, validator: Validator, values: Values
) -> Candidate | None:
    """Return k-means' version of the groups, if it finds them too, and more steadily."""
    if (k := groups.grouping.k) not in slices.trials:
        return None
    twin = slices.candidate(k, validator)
    table = contingency_table(twin.place(values).segment, groups.place(values).segment)
    return twin if not _are_doubtful(twin) and adjusted_rand(table) > DIFFERENT else None


def _group_search(sample: SearchSample) -> tuple[GroupSearch | None, Validator]:
    announce("Choosing columns")
    views = sample.views()
    mixed = views["gaussian"].mixed if views else None
    validator = Validator(Boundaries.of(mixed, sample.values), sample.settings)
    if not views or sample.settings.k == 1 or len(views["range"]) < MIN_ROWS:
        return None, validator
    return GroupSearch.of(sample, views, validator), validator


def _real_groups(search: GroupSearch) -> Candidate | None:
    """Return the best proposal, if there is reason enough to believe in it."""
    rightness, view = search.ranking.rightness[search.best], search.views["gaussian"]
    needed = LESSER_BELIEF if search.sample.settings.k or view.is_wide else MIN_BELIEF
    if rightness + STABILITY_WEIGHT * (1 - STABLE) < needed:  # no refit could make up for it
        return None
    if not (found := search.candidate(search.best)):
        return None
    margin = found.judgement.stability.overall - STABLE
    belief = rightness + STABILITY_WEIGHT * (min(margin, 0) if found.has_cuts else margin)
    if belief < needed + TOO_COARSE * (
        needed == MIN_BELIEF and found.has_cuts and found.grouping.k == 2
    ):
        return None
    is_even, parted = _are_even(search), found.judgement.separate_groups
    if needed == LESSER_BELIEF or is_even[search.best] or 2 * parted > found.grouping.k:
        return _finer_by_gaps(search, found, is_even) or _coarser_by_gaps(search, found) or found
    # Only gaps could make a lopsided answer worth having, so the next best is tried.
    eligible = search.allowed & is_even
    return _real_groups(replace(search, eligible=eligible)) if eligible.any() else None


def _finer_by_gaps(search: GroupSearch, found: Candidate, is_even: Array) -> Candidate | None:
    """The ranking likes even groups, so it is often torn over a small one that lies far off."""
    ks, k, chances = search.ks, found.grouping.k, search.ranking.chances * search.eligible
    among = search.eligible & (ks > k) & is_even  # a crumb is more likely typing errors
    rivals = np.flatnonzero(np.bincount(ks, chances * among) > TORN * chances[ks == k].sum())
    finer = _parted(search, among & (ks == rivals[-1])) if len(rivals) else None
    return finer if finer and finer.method != "shapes" else None  # thin shapes have chance gaps


def _coarser_by_gaps(search: GroupSearch, found: Candidate) -> Candidate | None:
    """Where the ranking is torn over k, undo the cuts inside a few separate groups."""
    (chances, rightness, agreement), ks, best = search.ranking, search.ks, search.best
    k, parted = found.grouping.k, found.judgement.separate_groups
    among = search.eligible & (ks == parted)
    alike = among & (agreement[best] > DIFFERENT)
    is_torn = chances[alike].sum() > TORN * chances[ks == k].sum()
    among = alike if is_torn else among & (rightness > max(rightness[best], SURE))
    return _parted(search, among) if k > parted > k / 2 and among.any() else None


def _parted(search: GroupSearch, among: Array) -> Candidate | None:
    """Return the best of these proposals, if it has a gap at every boundary."""
    found = search.candidate(search.ranking.best(among))
    return found if found and found.judgement.verdict == "natural" and not found.has_cuts else None


def _are_even(search: GroupSearch) -> Array:
    """Mark the proposals in which no segment is a crumb, and none is nearly all.

    Numbers may show many small groups, but categories that depend on each other always do.
    """
    has_categories = any(column.is_category for column in search.views["gaussian"].encoder.columns)

    def is_even(shares: Array) -> bool:
        least = MIN_SHARE if has_categories else min(MIN_SHARE, CRUMB / len(shares))
        return bool(least <= shares.min() and shares.max() <= MAX_SHARE)

    return np.array([is_even(proposal.shares) for proposal in search.proposals])


def _solutions(
    groups: Candidate | None, search: GroupSearch | None, slices: Slices, validator: Validator
) -> list[Candidate]:
    """Return the answer, and then its runners-up."""
    first, *others = slices.ranked()
    if groups and search:
        found = [groups, *map(search.candidate, search.others())]
        wanted = [first]
    else:
        found = [slices.candidate(first, validator)]
        if search and search.ranking.rightness[search.best] >= WORTH_A_LOOK:
            found.append(search.candidate(search.best))
        wanted = [*[k for k in others if k < first][:2], *[k for k in others if k > first][:2]]
    usable = (
        k for k in wanted if slices.trials[k].smallest >= (slices.settings.min_share or MIN_SHARE)
    )
    found += [slices.candidate(k, validator) for k in usable]
    return list(filter(None, found))


def _lettered(
    found: list[Candidate], values: Values
) -> tuple[dict[str, Candidate], dict[str, Array]]:
    """Return the first few that are really different, and their labels, each by its letter."""
    solutions: dict[str, Candidate] = {}
    labels: dict[str, Array] = {}
    for candidate in found:
        own = candidate.place(values).segment
        is_new = all(
            adjusted_rand(contingency_table(own, other)) < ALIKE for other in labels.values()
        )
        if is_new and len(solutions) <= MAX_RUNNERS_UP:
            letter = ascii_uppercase[len(solutions)]
            solutions[letter], labels[letter] = candidate, own
    return solutions, labels


def _runner_up(id: str, found: Candidate, labels: Array, chosen: Candidate) -> RunnerUp:
    k, judgement = found.grouping.k, found.judgement
    return {
        "id": id,
        "k": k,
        "method": found.method,
        "verdict": judgement.verdict,
        "stability": judgement.stability.overall,
        "sizes": sorted(np.bincount(labels, minlength=k).tolist(), reverse=True),
        "why_not": _why_not(found, chosen),
    }


def _why_not(found: Candidate, chosen: Candidate) -> str:
    """Finish "Passed over because it"."""
    ours, theirs = found.judgement, chosen.judgement
    if ours.verdict == "arbitrary" != theirs.verdict:
        return "changes too much on resampling"
    if found.has_cuts and not chosen.has_cuts:
        return "cuts through groups that gaps set apart"
    if found.grouping.k == chosen.grouping.k:
        return "fits the rows less well"
    return "shows less" if found.grouping.k < chosen.grouping.k else "adds little for its detail"
