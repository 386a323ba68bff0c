"""Refit segments on new rows, and tell which of the old ones they are."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sortal.compute.arrays import Array, as_points
from sortal.compute.nearest import nearest_centre
from sortal.discover import slicing
from sortal.discover.finding import SEARCH_ROWS, Candidate, Finding, Settings
from sortal.discover.stability import compare, on_halves
from sortal.discover.verdicts import conclude
from sortal.metrics.agreement import cross_table, pair_off
from sortal.metrics.spreads import group_means
from sortal.model.assigners import Centres
from sortal.model.placing import Grouping
from sortal.model.segments import SegmentModel
from sortal.table.columns import Values

# A segment's middle may move this far, in its own radii, and still be "the same" or "moved".
MOVED, ELSEWHERE = 0.4, 3.0
GREW = 1.2  # times its share, or one over that
PART = 0.25  # of a segment's rows


def carried_on(old: SegmentModel, values: Values, settings: Settings) -> Finding | None:
    """Let the old centres settle on the new rows. Slices have no gaps to find them again by."""
    assigner = old.grouping.assigner
    if not isinstance(assigner, Centres) or assigner.metric != "sqeuclidean":
        return None
    matrix = old.encoder.encode(values, slice(SEARCH_ROWS))
    if len(matrix) < 2 * len(assigner.centres):
        return None

    def settled(rows: Array | slice, rng: np.random.Generator) -> Array:
        return slicing.polished(as_points(matrix[rows]), assigner.centres, rng)

    grouping = Grouping(
        Centres(settled(slice(None), settings.generator(3))), old.grouping.segment_of
    )
    grouping = grouping.without_empty(grouping.place(matrix).segment)
    placed = grouping.place(matrix)
    refits = on_halves(
        len(matrix),
        lambda rows, rng: grouping.segment_of[nearest_centre(matrix, settled(rows, rng))],
        settings,
    )
    evidence = ["The earlier model's centres were left to settle on the new rows."]
    return conclude(
        Candidate(
            old.method, old.encoder, grouping, compare(placed.segment, refits), None, evidence
        ),
        placed,
    )


def with_middles(model: SegmentModel, values: Values, segments: Array) -> SegmentModel:
    """Note where each segment lies, for a later refit to know it by."""
    middles, radii = _middles(model, values, segments, len(model.segments))
    return replace(
        model,
        segments=tuple(
            replace(each, middle=middle, radius=float(radius))
            for each, middle, radius in zip(model.segments, middles, radii, strict=True)
        ),
    )


def _middles(model: SegmentModel, values: Values, segments: Array, k: int) -> tuple[Array, Array]:
    matrix, codes = (
        np.nan_to_num(model.encoder.encode(values, slice(SEARCH_ROWS))),
        segments[:SEARCH_ROWS] + 1,
    )
    means = group_means(matrix, codes, k + 1)
    squares = np.bincount(codes, np.square(matrix - means[codes]).sum(axis=1), k + 1)
    return means[1:], np.sqrt(squares / np.maximum(np.bincount(codes, minlength=k + 1), 1))[1:]


@dataclass(frozen=True)
class Lineage:
    heirs: Array  # for each new segment, the position of the old one that it is, or -1
    changes: list[dict[str, Any]]  # for each new segment
    vanished: list[dict[str, Any]]


def lineage(old: SegmentModel, values: Values, segments: Array, k: int) -> Lineage:
    """An old segment is the new one, among those on its ground, whose middle is nearest its own.

    Sizes play no part, so a segment that has shrunk to a sliver still keeps its number.
    """
    table = cross_table(
        segments + 1, old.place(values).segment + 1, (k + 1, len(old.segments) + 1)
    )[1:, 1:]
    middles, _ = _middles(old, values, segments, k)
    shifts = np.array(
        [
            np.linalg.norm(middles - each.middle, axis=1) / max(each.radius, 0.1)
            for each in old.segments
        ]
    ).T
    ground, sizes = (
        table / np.maximum(table.sum(axis=1, keepdims=True), 1),
        np.bincount(segments + 1, minlength=k + 1)[1:],
    )
    heirs = pair_off(np.where((ground >= PART) & (shifts < ELSEWHERE), 1 / (1 + shifts), 0))
    changes = []
    for own, was in enumerate(heirs):
        parent = int(ground[own].argmax())
        if was < 0:
            is_part = shifts[own, parent] < 1 and parent in heirs
            changes.append(
                {"change": ["split"], "split_from": old.segments[parent].id}
                if is_part
                else {"change": ["new"]}
            )
            continue
        before, now = old.segments[was].share, sizes[own] / len(segments)
        is_sure = abs(now - before) > 3 * np.sqrt(
            before
            * (1 - before)
            * (1 / len(segments) + 1 / (old.baseline.rows if old.baseline else 1e9))
        )
        words = ["grew"] * bool(is_sure and now > GREW * before) + ["shrank"] * bool(
            is_sure and now < before / GREW
        )
        words += ["moved"] * bool(shifts[own, was] > MOVED + 3 / np.sqrt(max(sizes[own], 1)))
        changes.append({"change": words, "share_before": before})
    for own, was in enumerate(heirs):
        if was >= 0 and any(each.get("split_from") == old.segments[was].id for each in changes):
            changes[own]["change"] = ["split"]
    vanished = [
        {"id": each.id, "name": each.name, "share_before": each.share}
        for at, each in enumerate(old.segments)
        if at not in heirs
    ]
    return Lineage(heirs, changes, vanished)
