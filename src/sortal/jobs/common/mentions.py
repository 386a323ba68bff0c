"""Spell the options that a message mentions for whoever reads it.

Messages are written with flags, as in "add --min-size 50". On their way out of a function they are
respelt: `min_size=50` in Python, which is the default. The command keeps the flags.
"""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, Literal, NamedTuple, get_args, get_origin

from sortal.errors import InputError
from sortal.jobs.common.options import declared
from sortal.jobs.registry import JOBS
from sortal.summaries.job import Summary


class Mention(NamedTuple):
    written: str  # such as "--min-size 50"
    name: str  # of the function's argument
    value: object  # as the function takes it; None if the message gives none


Spelling = Callable[[Mention], str]


def as_flag(mention: Mention) -> str:
    return mention.written


def as_argument(mention: Mention) -> str:
    return f"{mention.name}={'' if mention.value is None else repr(mention.value)}"


_spelling: ContextVar[Spelling] = ContextVar("spelling", default=as_argument)
_QUOTED = r"""(?:'[^']*'|"[^"]*"|“[^”]*”)+(?!\w)"""
_FLAG = r"(?<![^\s(`])(?P<flag>--?[a-z][a-z-]*)(?=[.,:;)`]*(?:\s|$))"
_NUMBER = r"\d+(?:\.\d+)?(?:e-\d+)?"
# A value is quoted, a number, a pair, or a word that ends a clause.
_VALUE = re.compile(
    rf" (?!(?:and|or|needs?) )((?:\w+=)?{_QUOTED}|\d[\d,.]*(?= )|\S+=\S*\w"
    r"|[^\s-]\S*?(?=[.,:;`]+(?:\s|$)| -|$))"
)
_COMMAND = re.compile(r"`(?:sortal )?([a-z]+) (?:DATA )?([a-z_]+=[^`]*)`")


@contextmanager
def spelling(spell: Spelling) -> Iterator[None]:
    """Spell options in this way, in the jobs that this thread calls."""
    token = _spelling.set(spell)
    try:
        yield
    finally:
        _spelling.reset(token)


def respelt(message: str, own: Iterable[object] = ()) -> str:
    """What is in quotes, and the user's `own` texts, such as names of columns, stay as they are."""
    if (spell := _spelling.get()) is as_flag or not re.search(_FLAG, message):
        return message
    kept = [re.escape(text) for text in own if isinstance(text, str) and re.search(_FLAG, text)]
    pattern = re.compile("|".join([*kept, rf"(?<![^\s(]){_QUOTED}", _FLAG]))
    parts, start = [], 0
    while found := pattern.search(message, start):
        mention = _mention(found["flag"], message[found.end() :])
        parts += [message[start : found.start()], spell(mention) if mention else found[0]]
        start = found.start() + len(mention.written if mention else found[0])
    return _COMMAND.sub(r"`\1(\2)`", "".join(parts) + message[start:])


@contextmanager
def respelling_errors(own: Iterable[object] = ()) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (respelt(str(error), own),)
        raise


def own_texts(summary: Summary) -> list[str]:
    return [summary["input"], *(column["name"] for column in summary["columns"])]


def respell_summary(summary: Any) -> None:
    columns, own = summary["columns"], own_texts(summary)
    summary["notes"] = [respelt(note, own) for note in summary["notes"]]
    summary["columns"] = [each | {"reason": respelt(each["reason"], own)} for each in columns]
    for key in ("task_reason", "why_untested"):
        if summary.get(key):
            summary[key] = respelt(summary[key], own)


class _Flag(NamedTuple):
    name: str
    switches_to: bool | None
    choices: set[str]


def _mention(written: str | None, rest: str) -> Mention | None:
    if written is None or (flag := _flags().get(written)) is None:
        return None
    if flag.switches_to is not None:
        return Mention(written, flag.name, flag.switches_to)
    word = re.match(r" ([\w-]+)", rest)
    if value := word if word and word[1] in flag.choices else _VALUE.match(rest):
        return Mention(written + value[0], flag.name, _parsed(value[1]))
    return Mention(written, flag.name, None)


def _parsed(value: str) -> object:
    if re.fullmatch(_NUMBER, value):
        return int(value) if value.isdigit() else float(value)
    try:
        value = " ".join(shlex.split(value))
    except ValueError:  # an apostrophe
        return value
    key, is_pair, given = value.rpartition("=")
    return {key: given} if is_pair else value


@cache
def _flags() -> dict[str, _Flag]:
    flags: dict[str, _Flag] = {}
    for field in (field for job in JOBS.values() for field in declared(job.options)):
        for spelt in () if field.option.is_argument else field.flags:
            for side, flag in enumerate(spelt.split("/")):
                switches_to = None if field.option.metavar else side == 0
                known = flags.setdefault(flag, _Flag(field.name, switches_to, {"none", "self"}))
                known.choices.update(_choices(field.type))
    return flags


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for member in get_args(annotation) for choice in _choices(member)]
