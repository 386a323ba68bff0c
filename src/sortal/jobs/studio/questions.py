"""Turn a job's message into a question, whose answers are the options that it mentions."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import groupby

from sortal.jobs.common.mentions import Mention, respelt, spelling
from sortal.jobs.studio.plan import Plan
from sortal.jobs.studio.settings import SETTINGS, with_setting
from sortal.table.values.read_options import KINDS

CONTROLS = {name: own.label for name, own in SETTINGS.items()} | {
    "k": "Number of segments",
    "kind": "Kind",
    "use": "Forms segments",
    "ignore": "Ignored",
    "outcome": "Outcome",
    "dictionary": "Dictionary",
    "rules": "Readable rules",
}
_CLAUSES = re.compile(r"(?<=[.;]) (?=[A-Z-])|(?<=,) (?=unless )")


@dataclass(frozen=True)
class Answer:
    words: str
    changes: dict[str, str]  # as `with_setting` takes them


@dataclass(frozen=True)
class Question:
    words: str  # with no flag in them
    answers: list[Answer]  # one for each remedy that the message spells out
    settings: list[str]  # that it names, and leaves the user to fill in


def question(message: str, plan: Plan, columns: Collection[str] = ()) -> Question:
    """The first clause says what is wrong. A later one that gives a remedy becomes its controls."""
    kept, answers, settings = list[str](), list[Answer](), list[str]()
    for clause in _CLAUSES.split(message):
        words, mentions = _read(clause, columns)
        own = _answers(clause, mentions, plan, columns) if kept else []
        answered = {name for answer in own for name in answer.changes}
        named = [each.name for each in mentions if each.name in SETTINGS.keys() - answered]
        is_for_commands = any(each.name not in CONTROLS for each in mentions)
        if not kept or not (own or named or is_for_commands):
            kept.append(words)
        answers += own
        settings += named
    return Question(re.sub(r"[;,]$", ".", " ".join(kept)), answers, list(dict.fromkeys(settings)))


def worded(message: str, columns: Collection[str] = ()) -> str:
    """Name the controls in place of the flags, and keep every clause."""
    return _read(message, columns)[0]


def _read(text: str, columns: Collection[str]) -> tuple[str, list[Mention]]:
    mentions = []

    def spell(mention: Mention) -> str:
        mentions.append(mention)
        if mention.name not in CONTROLS:
            return mention.written
        if isinstance(mention.value, dict):
            [(column, kind)] = mention.value.items()
            own = f"the kind “{kind}”" if kind in KINDS else "“Kind”"
            return own if column == "COL" else f"{own} for {column}"
        value = "" if mention.value in (None, True) else f" {mention.value}"
        return f"“{CONTROLS[mention.name]}”{value}"

    with spelling(spell):
        words = respelt(text, columns)
    return (words if words[:1] == text[:1] else words[:1].upper() + words[1:]), mentions


def _answers(
    clause: str, mentions: list[Mention], plan: Plan, columns: Collection[str]
) -> list[Answer]:
    """Flags that stand side by side are one remedy."""
    starts, count = [], 0
    for at, mention in enumerate(mentions):
        count += not at or f"{mentions[at - 1].written} {mention.written}" not in clause
        starts.append(count)
    answers = []
    for _, group in groupby(zip(starts, mentions, strict=True), lambda pair: pair[0]):
        changes = {own.name: _choice(own, columns) for _, own in group}
        if all(changes.values()) and any(
            with_setting(plan, *own) != plan for own in changes.items()
        ):
            answers.append(Answer(", ".join(map(_button, changes.items())), changes))
    return answers


def _choice(mention: Mention, columns: Collection[str]) -> str:
    """Return what it sets its option to, if a page can set that."""
    name, value = mention.name, mention.value
    if name == "kind" and isinstance(value, dict):
        [(column, kind)] = value.items()
        return f"{column}={kind}" if column != "COL" and kind in KINDS else ""
    if isinstance(value, bool):
        value = "yes" if value else "no"
    own = SETTINGS.get(name)
    choices = own.choices or columns if own else columns if name == "ignore" else ()
    return str(value) if str(value) in choices else ""


def _button(change: tuple[str, str]) -> str:
    name, text = change
    if name == "kind":
        return "Read {} as {}".format(*text.rsplit("=", 1))
    return f"{CONTROLS[name]}{':' * (name != 'per')} {text}"
