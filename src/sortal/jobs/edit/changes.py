"""Read --merge, --rename and --describe, and make those changes to a model."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from sortal.discover.validation.stability import STABLE
from sortal.errors import InputError
from sortal.explain.formatting import listed, shortened
from sortal.explain.segments.naming import MAX_NAME_LENGTH
from sortal.jobs.common.options import Pairs
from sortal.jobs.edit.options import Merges
from sortal.model.segments import Segment, SegmentModel

RENAME = "--rename takes a number and a name, such as 2=Regulars."
DESCRIBE = '--describe takes a number and a sentence, such as 2="They buy every week."'


def edited(model: SegmentModel, merge: Merges, rename: Pairs, describe: Pairs) -> SegmentModel:
    now = {
        segment.id: segment.id for segment in model.segments
    }  # each old number, and what it has become
    for group in _groups(merge):
        ids = {now[known(id, now)] for id in group}
        if len(ids) < 2:
            raise InputError("--merge takes two or more different segments, such as 3,4.")
        model = model.merged(ids)
        if model.verdict == "stable" and (model.stability or STABLE) < STABLE:  # it was natural
            model = replace(model, verdict="arbitrary")
        now = {was: min(ids) if id in ids else id for was, id in now.items()}
    given = {now[known(id, now)]: name for id, name in _texts(rename, RENAME).items()}
    names = [" ".join(given.get(own.id, _short_name(own)).split()) for own in model.segments]
    named = [name.casefold() for name in names if name]  # the halves of a split are named later
    if not all(map(str.strip, given.values())) or len(set(named)) < len(named):
        raise InputError("Each segment needs a name, and no two the same.")
    told = {now[known(id, now)]: text for id, text in _texts(describe, DESCRIBE).items()}
    if not all(map(str.strip, told.values())):
        raise InputError(DESCRIBE)
    return model.with_each(
        name=names,
        sentence=[" ".join(told.get(own.id, own.sentence).split()) for own in model.segments],
        has_own_sentence=[own.has_own_sentence or own.id in told for own in model.segments],
    )


def _short_name(segment: Segment) -> str:
    """A merged segment's parts lend it their names or, if those are too long, their numbers."""
    is_joined = segment.name == " + ".join(part.name for part in segment.parts)
    if is_joined and len(segment.name) > MAX_NAME_LENGTH:
        return shortened(f"Segments {listed([str(part.id) for part in segment.parts])}")
    return segment.name


def _groups(merge: Merges) -> list[list[Any]]:
    """Read "3,4", [3, 4], or a list of those."""
    entries = [merge] if isinstance(merge, str) else list(merge or ())
    is_nested = any(isinstance(entry, list | tuple | set) or "," in str(entry) for entry in entries)
    if entries and not is_nested:
        return [entries]
    return [entry.split(",") if isinstance(entry, str) else list(entry) for entry in entries]


def _texts(given: Pairs, usage: str) -> dict[Any, str]:
    """A name may hold commas and equals signs, so `pairs` cannot read these."""
    if isinstance(given, Mapping):
        return {id: str(name) for id, name in given.items()}
    texts = [given] if isinstance(given, str) else given or ()
    entries = [text.partition("=") for text in texts]
    if not all(equals for _, equals, _ in entries):
        raise InputError(usage)
    return {id: name for id, _, name in entries}


def known(id: Any, ids: Collection[int]) -> int:
    if not str(id).strip().isdecimal() or int(id) not in ids:
        raise InputError(f"There is no segment {id}. The model has {', '.join(map(str, ids))}.")
    return int(id)
