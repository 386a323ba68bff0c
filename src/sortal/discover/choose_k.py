"""Choose the number of groups from the spread and the silhouette at each k."""

from dataclasses import dataclass

from sortal.discover.finding import Settings

USUAL_MAX_K = 10
# A group earns its place by removing this share of the total spread, or this share of what is
# left: halving an evenly spread group, in two or more columns, removes less than that.
WORTH_OF_TOTAL, WORTH_OF_REST = 0.05, 0.5
USUAL_PENALTY = 0.04


@dataclass(frozen=True)
class Trial:
    k: int
    spread: float
    silhouette: float | None


def choose_k(trials: list[Trial], most: int, settings: Settings) -> tuple[int, str]:
    """`trials` run from k = 1, and one past `most` if they can. Return k, and how it was chosen."""
    offered = trials[1:most]
    if settings.choose_k == "silhouette":
        best = max(offered, key=lambda trial: trial.silhouette or -1)
        return best.k, f"{best.k} segments gave the highest silhouette."
    if settings.choose_k == "penalty" or settings.penalty:
        share = settings.penalty or USUAL_PENALTY
        best = min(offered, key=lambda trial: trial.spread + share * trials[0].spread * trial.k)
        return best.k, (
            f"{best.k} segments gave the least spread, after a charge of {share:.1%} of the total "
            "spread for each."
        )
    if (k := elbow([trial.spread for trial in trials])) and k <= most:
        return k, f"The spread falls quickly up to {k} segments, and slowly after that."
    return offered[
        -1
    ].k, f"The spread was still falling at {offered[-1].k} segments, the most tried."


def elbow(spreads: list[float]) -> int | None:
    """Return the first k from 2 at which one more group is not worth having.

    It looks only one step ahead, so trying more values of k cannot move it.
    """
    for k in range(2, len(spreads)):
        gain = spreads[k - 1] - spreads[k]
        if gain < WORTH_OF_TOTAL * spreads[0] and gain <= WORTH_OF_REST * spreads[k - 1]:
            return k
    return None
