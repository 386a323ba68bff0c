"""Say whether segments are natural, stable or arbitrary, and why."""

from dataclasses import replace

import numpy as np

from sortal.compute.arrays import Array
from sortal.discover.finding import Candidate, Finding
from sortal.discover.prepared import Prepared
from sortal.discover.stability import STABLE, certainty_from, posterior_certainty
from sortal.discover.valleys import natural_groups
from sortal.model.assigners import Mixture
from sortal.model.placing import Placement

LEAST_SIDE = 0.015  # of the rows, outside the largest natural group; fewer are only outliers


def with_valleys(
    candidate: Candidate, prepared: Prepared, labels: Array, is_strict: bool
) -> Candidate:
    """Find which of a candidate's boundaries are natural. `labels` are the prepared rows'."""
    natural, evidence = judge_gaps(prepared, labels, candidate.grouping.k, is_strict)
    return replace(candidate, natural=natural, evidence=[evidence, *candidate.evidence])


def judge_gaps(
    prepared: Prepared, labels: Array, k: int, is_strict: bool
) -> tuple[Array | None, str]:
    """Return each segment's natural group, or None if all are in one, and the evidence."""
    numbers = prepared.rows.numbers
    if not numbers.shape[1]:
        return None, "Categories alone cannot show a gap, since their values are apart by nature."
    groups, valley = natural_groups(numbers, prepared.piled, labels, k, is_strict)
    sizes = np.bincount(groups[labels[labels >= 0]])
    if not groups.any() or sizes.sum() - sizes.max() < LEAST_SIDE * len(labels):
        return None, (
            "No real gap parts the segments: rows do not thin out between them, beyond what "
            "chance, shared zeros or the steps of one column would explain."
        )
    return groups, (
        f"Rows thin out between the groups. At the clearest gap their density falls to "
        f"{valley.ratio:.0%} of the peak beside it, {valley.z:.0f} standard errors more than "
        "chance."
    )


def verdict_of(natural: Array | None, stability: float) -> str:
    if stability < STABLE:
        return "arbitrary"
    return "stable" if natural is None else "natural"


def conclude(candidate: Candidate, placed: Placement) -> Finding:
    stability, components = candidate.stability, len(candidate.grouping.segment_of)
    verdict = verdict_of(candidate.natural, stability.overall)
    refitting = (
        f"Refitted {stability.refits} times on random halves of the rows, the segments came back "
        f"with an agreement of {stability.overall:.2f} (1 is identical, 0 is chance, and "
        f"{STABLE} or more counts as stable)."
    )
    evidence = [*candidate.evidence, refitting]
    if verdict == "natural" and isinstance(candidate.grouping.assigner, Mixture):
        return Finding(
            candidate, posterior_certainty(placed, components), verdict, evidence, "chance"
        )
    return Finding(
        candidate, certainty_from(placed, stability, components), verdict, evidence, "agreement"
    )
