"""A trait in words: as part of a name, and as what a sentence says of "they"."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from sortal.explain.formatting import level_label, shortened
from sortal.explain.labels import is_plural, is_statement, reading, said
from sortal.explain.segments import vocabulary
from sortal.explain.segments.traits import Trait, Way
from sortal.table.values.cells import NO, YES
from sortal.table.values.columns import Column
from sortal.table.values.meanings import names_a_birth
from sortal.table.values.scales import Scale

Role = Literal["adjective", "noun", "level", "other"]
MIDDLE_AGES = 40, 60
_SEXES = {"f": "female", "female": "female", "m": "male", "male": "male"}
_UNKNOWN = ("unknown", "other", "unspecified", "not specified", "nonexistent", "(blank)")
_NOTHING = ("no", "none", *_UNKNOWN)
_COMPARISONS = {
    "<=": "up to ",
    "≤": "up to ",
    ">=": "from ",
    "≥": "from ",
    "<": "under ",
    ">": "over ",
}
# Inventories leave out the "I". Their items start with a verb, or have a word that no heading has.
_CLAUSE = re.compile(
    r"(?i)^(am|have|do|don.t|can|can.t|will|would|get|make|take|keep|know|love|like|enjoy|feel|find"
    r"|avoid|prefer|think|believe|try|tend|seek|worry|dislike|hate|often|seldom|rarely|never"
    r"|always|usually) |\b(my|me|myself|we|our|is|are|was|were|others|things|easily)\b"
)
_DAY_PARTS = {
    "morning": (5, 12),
    "afternoon": (12, 18),
    "evening": (17, 24),
    "night": (20, 31),
    "daytime": (6, 20),
}


@dataclass(frozen=True)
class Wording:
    part: str  # of a name
    verb: str  # such as "have" or "are", which clauses share; or ""
    predicate: str
    role: Role = "other"  # "younger" goes before "women"
    adjective: str = ""  # that `part` starts with, and that a second part need not repeat
    short_part: str = ""  # for a name that would be too long
    is_clumsy: bool = False
    says_little: bool = False  # as "unknown" does, so a name takes it last


def wording_of(trait: Trait) -> Wording:
    words = as_quotation(trait.column) or said(trait.column)
    if (scale := trait.column.scale) and scale.is_rating:
        return _rating(trait, words, scale)
    if trait.way == "levels":
        return _levels(trait, words)
    if trait.way == "period":
        return _period(trait, words)
    return replace(_number(trait, words), says_little=words in vocabulary.LONE_ADJECTIVES)


def as_quotation(column: Column) -> str:
    """Return the name in quotes if it is a question or a statement, and else nothing."""
    is_quoted = is_statement(words := said(column)) or _is_short_statement(column, words)
    return f"“{shortened(column.legend.label or words, 70)}”" if is_quoted else ""


def _is_short_statement(column: Column, words: str) -> bool:
    """One rates "Service quality", but agrees with "Take charge"."""
    if not (column.scale and column.scale.is_rating and " " in words):
        return False
    is_agreed_with = column.scale.family == "agree" and bool(column.legend.label)
    return is_agreed_with or bool(_CLAUSE.search(words))


def graded(trait: Trait, low: str, high: str, noun: str) -> Wording:
    """Put before a noun the adjective that the trait has earned."""
    adjective = "mid-range" if trait.way == "mid" else high if trait.way == "high" else low
    if trait.degree == "most":
        adjective = vocabulary.superlative(adjective)
    elif trait.degree == "fairly" and trait.way != "mid":
        adjective = f"fairly {adjective}"
    part, article = f"{adjective} {noun}", "the " * (trait.degree == "most")
    return Wording(
        part, "have", article + part, adjective=adjective, is_clumsy=trait.degree == "fairly"
    )


def _number(trait: Trait, words: str) -> Wording:
    if trait.way in ("none", "some"):
        thing = re.sub(r" (frequency|area|amount|count|share)$", "", words)
        if trait.way == "some":
            return Wording(f"with {thing}", "have", f"{'some ' * (not is_plural(thing))}{thing}")
        almost = "mostly " * (trait.degree == "fairly")
        return Wording(
            f"{almost}no {thing}", "have", f"{almost}no {thing}", adjective=f"{almost}no"
        )
    whose, _, bare = words.partition(" ")
    bare = bare if vocabulary.names_people(whose) or whose in ("respondent", "body") else words
    if (adjectives := vocabulary.TRAIT_ADJECTIVES.get(bare)) and trait.way != "mid":
        adjective = adjectives[(trait.way == "high") + 2 * (trait.degree == "most")]
        return Wording(adjective, "are", "the " * (trait.degree == "most") + adjective, "adjective")
    if bare == "age" and MIDDLE_AGES[0] <= trait.median <= MIDDLE_AGES[1]:
        return Wording("middle-aged", "are", "middle-aged", "adjective")
    if bare == "recency" and trait.way != "mid":
        part = "recently active" if trait.way == "low" else "less recently active"
        return Wording(part, "are", part)
    if words[0] == "“" or words in vocabulary.LONE_ADJECTIVES:
        worded = graded(trait, "low", "high", f"on “{words.strip('“”')}”")
        return replace(worded, verb="are", is_clumsy=True)
    if (thing := words.removesuffix(" frequency")) != words and trait.way != "mid":
        is_countable = not thing.endswith(("s", "ing", "balance", "usage", "use"))
        if is_countable:
            return graded(trait, "infrequent", "frequent", f"{thing}s")
    thing, _, dimension = words.rpartition(" ")
    if dimension in vocabulary.DIMENSIONS and trait.way != "mid":
        noun = f"{thing}s" if re.fullmatch("[a-z ]+[^sxyh]", thing) else words
        return graded(trait, *vocabulary.DIMENSIONS[dimension], noun)
    is_count = reading(trait.column.name, True).is_count
    worded = graded(trait, *vocabulary.ends(words, trait.are_counts or is_count), words)
    brief = re.sub(r" (annual|total|average|overall) ", " ", worded.part)
    return replace(worded, short_part=brief, is_clumsy=worded.is_clumsy or is_code(words))


def _rating(trait: Trait, words: str, scale: Scale) -> Wording:
    """A statement stands in a name as its owner would say it, or with "not" before it."""
    ways: dict[Way, Way] = {"none": "low", "some": "high"}
    way = ways.get(trait.way, trait.way)
    if scale.is_reversed and way != "mid":
        way = "low" if way == "high" else "high"
    if words[0] != "“" or way == "mid":
        return _number(replace(trait, way=way, are_counts=False), words)
    is_high, label = way == "high", trait.column.label
    part, short_part = (f"{'not ' * (not is_high)}“{shortened(label, most)}”" for most in (39, 19))
    verb, predicate = "", f"rate {words} {'higher' if is_high else 'lower'}"
    if scale.family == "agree":
        verb, predicate = f"agree {'more' if is_high else 'less'} with", words
    short_part *= len(label) < 26
    return Wording(part, verb, predicate, adjective="not" * (not is_high), short_part=short_part)


def _period(trait: Trait, words: str) -> Wording:
    assert trait.period
    period, when = trait.period, trait.period.words()
    event = re.sub(r"\b(date|time|year|datetime|timestamp)\b( of)?| (at|on)$", "", words).strip()
    within = when if when[0].islower() else f"in {when}"
    if period.step == "hour":
        within = f"from {when.replace('–', ' to ')}"
        span = (period.last - period.first) % 24 + 1
        for name, (start, end) in _DAY_PARTS.items():
            if (period.first - start) % 24 + span <= end - start:
                when = f"{name} ({when})"
                break
    elif names_a_birth(words):
        return Wording(f"born {when}", "were", f"born {within}")
    elif re.fullmatch(r"(last |first )?([a-z]+ed|built|sold|seen|bought|paid)( up| in)?", event):
        verb = "were" if event.endswith(("built", "sold", "seen", "created")) else ""
        return Wording(f"{event} {when}", verb, f"{event} {within}")
    part = f"{event} {when}" if event else re.sub("^(in|on) ", "", when)
    return Wording(part, "have", f"{vocabulary.with_article(words)} {within}")


def _levels(trait: Trait, words: str) -> Wording:
    column = trait.column
    labels = [level_label(column, code) for code in trait.codes]
    key = labels[0].lower() if len(labels) == 1 else ""
    if key in ("yes", "no", "none") or (column.yes is not None and key in YES | NO):
        worded = _yes_or_no(words, key in YES)
    elif key in _SEXES and (len(key) > 1 or words in ("sex", "gender")):
        people = {"female": "women", "male": "men"}[sex := _SEXES[key]]
        worded = Wording(people if "gender" in words else f"{sex}s", "are", sex, "noun")
        worded = worded if trait.degree == "plain" else replace(worded, part=sex)
    elif key == "unknown" and words[0] != "“":
        worded = Wording(f"{words} unknown", "have", f"{words} “{labels[0]}”")
    elif key == "(blank)":
        worded = Wording(f"{words} not given", "have", f"no {words} given")
    else:
        worded = _named_levels(words, labels)
    worded = replace(worded, says_little=labels[0].lower() in _UNKNOWN)
    if trait.degree == "plain":
        return worded
    brief = worded.short_part and f"mostly {worded.short_part}"
    return replace(
        worded, part=f"mostly {worded.part}", short_part=brief, role="other", adjective=""
    )


def _named_levels(words: str, labels: list[str]) -> Wording:
    quoted = " or ".join(label if label[0] == "(" else f"“{label}”" for label in labels)
    values = " or ".join(map(_in_a_name, labels))
    is_clumsy = len(labels) > 1 or any(map(is_code, labels))
    speaks = all(label[0].isalpha() and not is_code(label) for label in labels)
    stands_alone = speaks and labels[0].lower() not in _NOTHING
    if words[0] == "“":
        return Wording(f"{words}: {values}", "", f"answer {quoted} to {words}", is_clumsy=True)
    if stands_alone and (words in values.lower() or values.lower().startswith("no ")):
        return Wording(values, "have", values, "level")
    if re.match(r"([a-z]+ed|favou?rite|main|primary|first|last) ", words):
        part = f"{words}: {values}"
        return Wording(part, "have", f"{words} {quoted}", "level", "", values * stands_alone)
    if stands_alone and vocabulary.SELF_EXPLAINING.fullmatch(words):
        is_common_noun = vocabulary.KINDS.fullmatch(words) and words != "species"
        part = values.lower() if is_common_noun and values.istitle() else values
    elif speaks and len(labels) == 1 and len(values.split()) < 3 and not is_code(words):
        part = f"{values} {words}"
    else:
        part = f"{words}{':' * labels[0][0].isalpha()} {values}"
    brief = values * (stands_alone and len(values) > 4)
    if vocabulary.KINDS.fullmatch(words) and speaks:
        verb, predicate = "are", f"{quoted} by {words}"
    elif vocabulary.PLACES.fullmatch(words):
        verb, predicate = "are", f"in {words} {quoted}"
    else:
        verb, predicate = "have", f"{quoted} {words}" if speaks else f"{words} {quoted}"
    is_state = (
        part.lower() == values.lower()
        and len(labels) == 1
        and values.endswith("ed")
        and verb == "are"
    )
    role: Role = "adjective" if is_state else "level"
    return Wording(part.lower() if is_state else part, verb, predicate, role, "", brief, is_clumsy)


def _in_a_name(label: str) -> str:
    """A capital that only starts a phrase goes; that of a lone word may be a proper name's."""
    label = re.sub(r"^([<>]=?|[≤≥]) ?(?=\W?\d)", lambda sign: _COMPARISONS[sign[1]], label)
    label = label.replace("_", " ")
    is_phrase = re.fullmatch(r"[A-Z][a-z]+([ -][a-z()]+)+", label)
    return label[0].lower() + label[1:] if is_phrase else label


def is_code(text: str) -> bool:
    """Such as Gd, TA or Q7. Three capitals are mostly an acronym that the owner knows."""
    return not re.search(r"[^\W\d_]{3}|[^\0-\x7f]", text) and not text[0].isdigit()


def _yes_or_no(words: str, yes: bool) -> Wording:
    marker, _, rest = words.partition(" ")
    if marker in ("is", "has", "have", "was", "with") and rest:
        words = rest
    no, answer = "not " * (not yes), f"“{'yes' if yes else 'no'}” for {words}"
    if vocabulary.names_people(words) and marker not in ("has", "have", "with"):
        people = words if words.endswith("s") else f"{words}s"
        return Wording(no + people, "are", no + people, "noun" if yes else "other")
    if marker in ("is", "was") or vocabulary.is_state(words):
        if words.endswith("ed") and marker not in ("is", "was") and not _is_passive(words):
            return Wording(no + words, "have", no + words)
        return Wording(no + words, "are", no + words, "adjective" if yes else "other", no.strip())
    if does := re.fullmatch(r"(own|use|like|want|live|work|need|accept|receive)s (.+)", words):
        verb = "do not " * (not yes) + does[1]
        return Wording(f"{verb} {does[2]}", verb, does[2])
    if words[0] == "“" or re.match(r"(can|did|would) ", words):
        part = f"{words}: no" if not yes else words
        return Wording(part, "have", answer, is_clumsy=words[0] == "“")
    if vocabulary.is_quality(words):
        return Wording(no + words, "have", answer, adjective=no.strip())
    if re.match("[a-z]+[^e]ed ", words):  # accepted offer
        return Wording(no + words, "have", no + words)
    if not yes:
        return Wording(f"no {words}", "have", f"no {words}", adjective="no")
    is_bare = " " in words or words.endswith("s")
    owned = vocabulary.as_owned(words) if marker in ("has", "have") else words
    return Wording(words if is_bare else f"with {words}", "have", owned)


def _is_passive(words: str) -> bool:
    """One is married or verified, but has churned or complained."""
    return bool(
        re.search("married|divorced|widowed|retired|employed|verified|insured|disabled", words)
    )
