"""Look for groups that the rows themselves show: propose, rank, and judge the best few."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.discover.assigners import Placer, imitation, mixture_of
from sortal.discover.base.types import Candidate
from sortal.discover.families.ladder import Ladder
from sortal.discover.point_masses import without_point_mass_cuts
from sortal.discover.pool import RECIPES, Proposal, propose
from sortal.discover.ranking.evidence import gather
from sortal.discover.ranking.network import Ranking, fitted_network
from sortal.discover.sample import SearchSample
from sortal.discover.validation.stability import Half
from sortal.discover.validation.verdicts import Validator
from sortal.discover.views import SampleView, once_per_view
from sortal.metrics.spreads import group_means

# The agreement at which two proposals are one answer. K-means only comes near a mixture's borders.
SAME, SAME_IF_ROUND = 0.96, 0.9
DIFFERENT = 0.8  # agreement below which a runner-up is another answer
MIN_SHARE = 0.1  # of an even share; a runner-up with a smaller segment is the same plus strays
SUITS = 0.8  # of the variance that the best proposal for the same k explains
LIKELY = 0.05  # the chance of being the best, at which another recipe is worth refitting
MANY = 10  # groups; for more, a refit is told how many, so that it need not start over
HOW = {
    "mixture": "a mixture of bell-shaped groups",
    "kmeans": "k-means",
    "shapes": "following the links between neighbouring rows",
}


@dataclass(frozen=True)
class GroupSearch:
    sample: SearchSample
    views: dict[str, SampleView]
    validator: Validator
    proposals: list[Proposal]
    ranking: Ranking
    allowed: Array  # the proposals that keep to the limits
    eligible: Array  # those of them that may be the answer
    _judged: dict[int, Candidate | None] = field(default_factory=dict)

    @classmethod
    def of(
        cls, sample: SearchSample, views: dict[str, SampleView], validator: Validator
    ) -> "GroupSearch | None":
        """Return None if no proposal keeps to -k, --max-k and --min-size."""
        settings = sample.settings
        pool = propose(views, settings.k, settings.max_k)
        allowed = np.array([settings.allow(proposal.shares) for proposal in pool.proposals])
        if sample.weights and pool.proposals:
            allowed &= _suit_the_weights(pool.proposals, views["gaussian"].points)
        if not allowed.any():
            return None
        ranking = fitted_network().rank(gather(pool, views), bool(settings.k))
        mixed, chances = views["gaussian"].mixed, ranking.chances * allowed
        assert mixed
        allowed = without_point_mass_cuts(pool.proposals, chances, mixed)
        return cls(sample, views, validator, pool.proposals, ranking, allowed, allowed)

    @property
    def ks(self) -> Array:
        return np.array([proposal.k for proposal in self.proposals])

    @cached_property
    def best(self) -> int:
        """Answers that differ only in a handful of rows vote on whether those are a segment."""
        ks, ranking = self.ks, self.ranking
        alike = self.eligible & (
            ranking.agreement[ranking.best(self.allowed, self.eligible)] > SAME
        )
        k = np.bincount(ks[alike], ranking.chances[alike]).argmax()
        return ranking.best(self.allowed, among=alike & (ks == k))

    def others(self) -> Iterator[int]:
        """Yield the best coarser and finer answers that are really different, then any other."""
        ks = self.ks
        evenness = ks * [proposal.shares.min() for proposal in self.proposals]
        left = (
            self.allowed & (evenness > MIN_SHARE) & (self.ranking.agreement[self.best] < DIFFERENT)
        )
        recipe = self._plainest(self.best).recipe
        is_kin = np.array([proposal.recipe == recipe for proposal in self.proposals])
        for wanted in (ks < ks[self.best], ks > ks[self.best], ks == ks[self.best]):
            # The winner's own recipe has been refitted already; another must be worth the work.
            is_likely = self.ranking.chances[left & wanted].sum() >= LIKELY
            if (among := left & wanted & (is_kin | is_likely)).any():
                yield (found := self.ranking.best(among))
                left &= self.ranking.agreement[found] < DIFFERENT

    def candidate(self, at: int) -> Candidate | None:
        """Return a proposal as a judged model, unless that model breaks the limits."""
        if at not in self._judged:
            self._judged[at] = self._candidate(at)
        return self._judged[at]

    def _candidate(self, at: int) -> Candidate | None:
        proposal, settings = self._plainest(at), self.sample.settings
        recipe, k = RECIPES[proposal.recipe], proposal.k
        view, placer = self.views[recipe.view], self._placer(proposal)
        labels = placer.grouping.place(
            placer.encoder.encode(self.sample.values, slice(len(view)))
        ).segment
        shares = np.bincount(labels, minlength=k) / len(labels)
        if not shares.all() or not settings.allow(shares):
            return None

        def refit(half: Half) -> Array:
            told = settings.k or (k if k > MANY else None)
            return _ladder(half_of(view, half), proposal.recipe, told).cut(min(k, len(half.rows)))

        how = (
            f"Of {len(self.proposals)} ways to group the rows, these {k} segments were found by "
            f"{HOW[recipe.method]}."
        )
        return Candidate(recipe.method, *placer, self.validator.judge(labels, k, refit), [how])

    def _plainest(self, at: int) -> Proposal:
        """Where several recipes give one answer, it is always refitted by the plainest of them."""
        is_round = RECIPES[self.proposals[at].recipe].method == "kmeans"
        alike = np.flatnonzero(
            self.allowed & (self.ranking.agreement[at] > (SAME_IF_ROUND if is_round else SAME))
        )
        best, others = self.proposals[at], (self.proposals[other] for other in alike)
        plainest = min((other for other in others if other.k == best.k), key=_intricacy)
        # A plain mixture's own borders place rows best; any other recipe only lends its refits.
        return plainest if plainest.ladder.mixture else plainest._replace(labels=best.labels)

    def _placer(self, proposal: Proposal) -> Placer:
        view, mixed = self.views[RECIPES[proposal.recipe].view], self.views["gaussian"].mixed
        assert mixed
        if mixture := proposal.ladder.mixture:
            return mixture_of(view.mixed or mixed, *mixture(proposal.k))
        return imitation(view, mixed, proposal.labels)


def half_of(view: SampleView, half: Half) -> SampleView:
    """Candidates are refitted on the same halves, and so share the graphs and fits of each."""
    if (key := ("half", half.turn)) not in view.shared:
        view.shared[key] = view[half.rows]
    return view.shared[key]


@once_per_view
def _ladder(view: SampleView, recipe: str, k: int | None) -> Ladder:
    return RECIPES[recipe].fit(view, k)


def _suit_the_weights(proposals: list[Proposal], points: Array) -> Array:
    """A mixture learns each column's scale for itself, so weights can only rule its groups out."""
    ks = np.array([proposal.k for proposal in proposals])
    squares = (
        np.square(group_means(points, proposal.labels)).sum(axis=1) for proposal in proposals
    )
    explained = np.array([*map(np.dot, (proposal.shares for proposal in proposals), squares)])
    return explained >= SUITS * (explained * (ks[:, None] == ks)).max(axis=1)


def _intricacy(proposal: Proposal) -> tuple[bool, int]:
    """A mixture traces a shape with other components in every sample, so it comes last."""
    return proposal.recipe == "joined mixture", list(RECIPES).index(proposal.recipe)
