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
from sortal.model.segments import Segment, SegmentModel
from sortal.table.columns import Values

# A segment's middle may move this far, in its own radii, and still be "the same" or "moved".
MOVED, ELSEWHERE = 0.4, 3.0
WITHIN = 1.2  # radii; a segment with its middle this near an old one's is a part of it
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


def merged(model: SegmentModel, ids: set[int]) -> SegmentModel:
    """Make these segments one, under the lowest of their numbers."""
    parts = sorted((each for each in model.segments if each.id in ids), key=lambda each: each.id)
    shares = np.array([each.share for each in parts]) + 1e-12
    middle = np.average([each.middle for each in parts], axis=0, weights=shares)
    squares = [each.radius**2 + np.square(each.middle - middle).sum() for each in parts]
    whole = Segment(
        min(ids),
        " + ".join(each.name for each in parts),
        float(sum(each.share for each in parts)),
        f"Merged from segments {' and '.join(str(each.id) for each in parts)}.",
        "",
        0.0,
        middle,
        float(np.average(squares, weights=shares) ** 0.5),
        tuple(parts),
    )
    segments = sorted(
        [whole, *(each for each in model.segments if each.id not in ids)], key=lambda each: each.id
    )
    places = {each.id: at for at, each in enumerate(segments)}
    numbers = np.array([places[whole.id if each.id in ids else each.id] for each in model.segments])
    baseline = model.baseline and replace(
        model.baseline, sizes=np.bincount(np.r_[0, numbers + 1], model.baseline.sizes).astype(int)
    )
    fallback = whole.id if model.rules_fallback in ids else model.rules_fallback
    return replace(
        model,
        grouping=model.grouping.renumbered(numbers),
        segments=tuple(segments),
        baseline=baseline,
        rules_fallback=fallback,
    )


@dataclass(frozen=True)
class Lineage:
    heirs: Array  # for each new segment, the position of the old one that it is, or -1
    changes: list[dict[str, Any]]  # for each new segment
    vanished: list[dict[str, Any]]
    overlooked: int  # of those, the ones whose rows are still there, inside other segments
    reunions: list[list[int]]  # new segments that are the parts of one that the user merged

    @property
    def is_only_coarser(self) -> bool:
        """The new segments lump old ones together, and have nothing new to show."""
        return bool(self.overlooked and (self.heirs >= 0).all())


def lineage(old: SegmentModel, values: Values, segments: Array, k: int) -> Lineage:
    """An old segment is the new one, among those on its ground, whose middle is nearest its own.

    Sizes play no part, so a segment that has shrunk to a sliver still keeps its number.
    """
    before, shape = old.place(values).segment, (k + 1, len(old.segments) + 1)
    table = cross_table(segments + 1, before + 1, shape)[1:]
    sizes = table.sum(axis=1)
    ground = table[:, 1:] / np.maximum(sizes[:, None], 1)
    middles, _ = _middles(old, values, segments, k)
    shifts = np.column_stack([_shifts(middles, each) for each in old.segments])
    heirs = pair_off(np.where((ground >= PART) & (shifts < ELSEWHERE), 1 / (1 + shifts), 0))

    def parent_of(own: int) -> int:
        """A part lies inside the old segment, or else across its middle from the heir."""
        parent = int(ground[own].argmax())
        if heirs[own] >= 0 or parent not in heirs:
            return -1
        pair = [own, int((heirs == parent).argmax())]
        joint = np.average(middles[pair], axis=0, weights=sizes[pair] + 1e-9)
        is_across = _shifts(joint[None], old.segments[parent])[0] < shifts[pair[1], parent] / 2
        return parent if is_across or shifts[own, parent] < WITHIN else -1

    parents = [parent_of(own) for own in range(k)]
    changes: list[dict[str, Any]] = []
    for own, was in enumerate(heirs):
        if was >= 0:
            words = _growth(old, was, sizes[own], len(segments))
            words += ["moved"] * bool(shifts[own, was] > MOVED + 3 / np.sqrt(max(sizes[own], 1)))
            share = old.segments[was].share
            changes.append(
                {"change": ["split"] if was in parents else words, "share_before": share}
            )
        elif parents[own] >= 0:
            changes.append({"change": ["split"], "split_from": old.segments[parents[own]].id})
        else:
            changes.append({"change": ["new"]})
    gone = {at: each for at, each in enumerate(old.segments) if at not in heirs}
    kept, _ = _middles(old, values, before, len(old.segments))
    overlooked = sum(
        (before == at).mean() > each.share / 4 and _shifts(kept, each)[at] < MOVED
        for at, each in gone.items()
    )
    reunions = [
        np.flatnonzero((ground[:, at] > 0.5) & _near_a_part(middles, each)).tolist()
        for at, each in enumerate(old.segments)
        if each.parts
    ]
    vanished = [{"id": e.id, "name": e.name, "share_before": e.share} for e in gone.values()]
    return Lineage(heirs, changes, vanished, int(overlooked), [e for e in reunions if len(e) > 1])


def _shifts(middles: Array, segment: Segment) -> Array:
    """How far each of these lies from the segment's middle, in its radii."""
    return np.linalg.norm(middles - segment.middle, axis=1) / max(segment.radius, 0.1)


def _near_a_part(middles: Array, segment: Segment) -> Array:
    if not segment.parts:
        return _shifts(middles, segment) < WITHIN
    return np.logical_or.reduce([_near_a_part(middles, each) for each in segment.parts])


def _growth(old: SegmentModel, was: int, size: int, rows: int) -> list[str]:
    """Say if a share has changed by enough to matter, and by more than chance."""
    before, now = old.segments[was].share, size / rows
    variance = before * (1 - before) * (1 / rows + (1 / old.baseline.rows if old.baseline else 0))
    if abs(now - before) <= 3 * variance**0.5 or before / GREW <= now <= before * GREW:
        return []
    return ["grew" if now > before else "shrank"]
