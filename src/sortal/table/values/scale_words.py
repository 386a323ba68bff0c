"""The words of answer scales: which scale some answers belong to, and in what order."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from sortal.table.values.bands import band_order
from sortal.table.values.cells import NO_VALUE
from sortal.table.values.names import folded

BANDS, GIVEN, NUMBERED, RATES = "bands", "given", "numbered", "how often"
MIN_POINTS, MAX_POINTS = 3, 21
_NON_ANSWER = re.compile(
    r"(i )?(do ?n[o']?t|do not|can ?n?[o']?t) (know|say|remember|recall|tell|choose|judge|use).*"
    r"|(i'?m )?(not sure|unsure)|dk|dk/na|no (opinion|answer|response|idea)|not (asked|answered)"
    r"|refused?|refusal|declined?( to .*)?|skipped|(i'?d |i )?(prefer|rather) not( to)?( \w+)?"
    r"|not (applicable|relevant|stated).*|n/a\b.*|does ?n[o']?t apply.*|inapplicable|seen but .*"
    r"|weiss nicht|keine angabe|ne sais pas|je ne sais pas|nsp|sans opinion|no sabe.*|ns/nc|no sé"
)
_NEUTRAL = re.compile(
    r"neutral|neither( .*)?|undecided|indifferent|uncertain|mixed|average|medium|moderate"
    r"|(about )?the same|no change|(might|may) or (might|may) not.*|maybe|possibly"
)
_STRENGTHS = {
    "very slightly": 0.3,
    "slightly|a little|a bit|mildly": 0.5,
    "somewhat|tend to|rather|partly|partially|sort of|probably": 0.8,
    "moderately|fairly|reasonably": 1.2,
    "quite|pretty": 1.5,
    "mostly|mainly|largely": 1.7,
    "very strongly": 3.5,
    "very much|very|strongly|highly|a lot|much|really": 3.0,
    "extremely|completely|totally|fully|entirely|definitely|absolutely|a great deal": 4.0,
}
PLAIN = 2.0  # the strength of a word on its own
_DENIALS = {"not at all": -4.0, "not (very|so|too|that|really)": -1.0}
_OPPOSITES = {
    "difficult": "easy",
    "hard": "easy",
    "bad": "good",
    "false": "true",
    "negative": "positive",
    "oppose": "support",
    "worse": "better",
    "low": "high",
    "no": "yes",
    "won't": "will",
    "wouldn't": "would",
}
# Each step has its spellings, from the lowest up.
_LADDERS = {
    "frequency": "never, almost never|hardly ever|very rarely|very seldom, rarely|seldom|not often"
    "|infrequently, occasionally|once in a while, sometimes|some of the time, about half the time,"
    " fairly often|regularly, often|frequently, very often|very frequently, usually"
    "|most of the time, almost always|nearly always, always|all the time|all of the time",
    "quality": "terrible|awful, very poor|very bad, poor|bad, below average, fair, average|ok|okay"
    "|neutral|satisfactory|acceptable, above average, good, very good, excellent, outstanding",
    "amount": "not at all|none at all|none, very little|not much, a little|a little bit|slightly,"
    " some|somewhat, a moderate amount|moderately, quite a bit|a fair amount|quite a lot,"
    " a lot|much|very, very much, a great deal|extremely|completely",
    "Zustimmung": "stimme überhaupt nicht zu|stimme gar nicht zu|trifft überhaupt nicht zu"
    "|trifft gar nicht zu, stimme nicht zu|trifft nicht zu, stimme eher nicht zu"
    "|trifft eher nicht zu, neutral|weder noch|teils/teils|teils teils, stimme eher zu"
    "|trifft eher zu, stimme zu|trifft zu, stimme voll zu|stimme voll und ganz zu|trifft voll zu"
    "|trifft voll und ganz zu",
    "accord": "pas du tout d'accord, pas d'accord, plutôt pas d'accord, neutre"
    "|ni d'accord ni pas d'accord, plutôt d'accord, d'accord, tout à fait d'accord",
    "acuerdo": "totalmente en desacuerdo, muy en desacuerdo, en desacuerdo, neutral"
    "|ni de acuerdo ni en desacuerdo, de acuerdo, muy de acuerdo, totalmente de acuerdo",
    "Häufigkeit": "nie, selten, gelegentlich, manchmal, oft|häufig, sehr oft, immer",
    "fréquence": "jamais, rarement, parfois, souvent, très souvent, toujours",
    "frecuencia": "nunca, casi nunca|rara vez, a veces, a menudo, casi siempre, siempre",
}
_STEPS = {
    family: {word: step for step, words in enumerate(text.split(", ")) for word in words.split("|")}
    for family, text in _LADDERS.items()
}
_A_YEAR = {"hour": 8760, "day": 365, "week": 52, "fortnight": 26, "month": 12, "quarter": 4}
_A_YEAR |= {"year": 1}
_ADVERBS = {"daily": "day", "annually": "year"} | {f"{unit}ly": unit for unit in _A_YEAR}
_COUNTS = {"few": 3, "four": 4, "several": 4.5, "five": 5, "six": 6, "many": 6, "multiple": 4.5}
_COUNTS |= {"once": 1, "one": 1, "twice": 2, "two": 2, "other": 2, "couple": 2, "three": 3}
_FILLERS = r"times?|a|an|per|each|every|or|to|of|about|around|at|least|more|less|than|often|almost"
_NUMBER_FIRST = re.compile(r"[(\[]?([-+]?\d{1,2})(?:\.0)?(?:[)\].]?\s*[-–—=:.)\s]\s*(\D+)|[)\]])?")
_OUT_OF = re.compile(r"(\d\d?) ?(?:/|out of) ?(\d\d?)")
_NUMBER_LAST = re.compile(r"(\D+?)[\s=:(\[]*([-+]?\d{1,2})[)\]]?")


class Order(NamedTuple):
    family: str  # answers of one family can share a scale
    grades: dict[str, float]  # higher is more; for numbered answers, their numbers


def plain(answer: str) -> str:
    return folded(answer.replace("_", " ").replace("’", "'").replace("−", "-")).rstrip(".")


def is_non_answer(answer: str) -> bool:
    """Say whether it is "don't know", a refusal or the like, with or without a code."""
    words = (_numbered(text := plain(answer)) or (0, ""))[1] or text
    return words in NO_VALUE - {"none", "nil"} or _NON_ANSWER.fullmatch(words) is not None


def without_number(answer: str) -> str:
    """Return the words of "3 - Neutral", and nothing for "3"."""
    text = " ".join(answer.replace("−", "-").split())
    return found[1] if (found := _numbered(text)) and not band_order({plain(text)}) else text


def order_of(answers: Collection[str], min_points: int = MIN_POINTS) -> Order | None:
    """Return the order of some answers, all of which must be on one scale."""
    texts = {answer: plain(answer) for answer in answers}
    distinct = frozenset(texts.values())
    if not min_points <= len(distinct) <= 2 * MAX_POINTS:
        return None
    found = _plain_order(distinct)
    if not found or not min_points <= len(set(found.grades.values())) <= MAX_POINTS:
        return None
    return Order(found.family, {answer: found.grades[text] for answer, text in texts.items()})


@lru_cache(maxsize=256)  # many columns of a table have the same answers
def _plain_order(texts: frozenset[str]) -> Order | None:
    readers = _as_marks, _by_numbers, _in_words, _as_bands
    return next(filter(None, (reader(set(texts)) for reader in readers)), None)


def _in_words(texts: set[str]) -> Order | None:
    for family, steps in _STEPS.items():
        if texts <= steps.keys():
            return Order(family, {text: steps[text] for text in texts})
    return _by_strength(texts) or _by_rate(texts)


def _as_marks(texts: set[str]) -> Order | None:
    """★★★, or 7/10 with the same top mark in every answer."""
    if all(re.fullmatch("[★⭐☆]+", text) for text in texts):
        return Order(NUMBERED, {text: len(text.rstrip("☆")) for text in texts})
    marks = [found for text in texts if (found := _OUT_OF.fullmatch(text))]
    is_one_scale = len(marks) == len(texts) and len({found[2] for found in marks}) == 1
    if not is_one_scale or any(int(found[1]) > int(found[2]) for found in marks):
        return None
    return Order(NUMBERED, {found[0]: float(found[1]) for found in marks})


def _as_bands(texts: set[str]) -> Order | None:
    return Order(BANDS, grades) if (grades := band_order(texts)) else None


def _by_strength(texts: set[str]) -> Order | None:
    """One word in several strengths, and perhaps its opposite: very unlikely, …, very likely."""
    neutral = set(filter(_NEUTRAL.fullmatch, texts))
    parts = {text: _strength(text) for text in texts - neutral}
    stems = {stem for _, stem in parts.values()} - {""}
    grades, bases = {}, set()
    for text, (strength, stem) in parts.items():
        bare = re.sub(r"^(un|dis|in|im|ir)", "", stem)
        is_opposite = bare != stem and (bare in stems or bare in ("agree", "satisfied", "likely"))
        base = bare if is_opposite else _OPPOSITES.get(stem, stem)
        grades[text] = strength if base == stem else -strength
        bases |= {base} - {""}
    is_graded = any(abs(strength) != PLAIN for strength, _ in parts.values())
    if len(bases) != 1 or not (is_graded or bases <= {"agree", "satisfied", "likely", "important"}):
        return None
    middle, steps = 0.0, sorted(set(grades.values()))
    if stems == bases and len(steps) > 3 and not len(steps) % 2:  # no opposite shows the middle
        middle = (steps[len(steps) // 2 - 1] + steps[len(steps) // 2]) / 2
    return Order(bases.pop(), grades | dict.fromkeys(neutral, middle))


def _strength(text: str) -> tuple[float, str]:
    """Return how strongly a text says its word, below 0 if it denies it, and the word."""
    text = re.sub(r"^i ", "", text.replace(",", ""))
    text = re.sub(r"^not (.+) at all$", r"not at all \1", text)
    text, denials = re.subn(r"(?<=\w) not\b", "", text)
    for pattern, strength in (_DENIALS | _STRENGTHS | {"not": -PLAIN}).items():
        stem, count = re.subn(rf"^(?:{pattern})\b| (?:{pattern})$", "", text, count=1)
        if count:
            return -strength if denials else strength, stem.strip()
    return -PLAIN if denials else PLAIN, text


def _by_rate(texts: set[str]) -> Order | None:
    """Once a week, every three months. Monthly and yearly alone are as likely to be plans."""
    rates = {text: rate for text in texts if (rate := _times_a_year(text)) is not None}
    is_answer = "daily" in texts or not texts <= _ADVERBS.keys()
    return Order(RATES, rates) if len(rates) == len(texts) and is_answer else None


def _times_a_year(text: str) -> float | None:
    seldom = {"never": 0.0, "rarely": 0.1, "seldom": 0.1, "less often": 0.2, "everyday": 365.0}
    if text in seldom:
        return seldom[text]
    tokens = re.findall(r"\d+|[^\W\d]+", text)
    counts = [float(_COUNTS.get(own, own)) for own in tokens if own.isdecimal() or own in _COUNTS]
    rest = [own for own in tokens if not re.fullmatch(rf"\d+|{_FILLERS}|{'|'.join(_COUNTS)}", own)]
    units = [_ADVERBS.get(own, own.removesuffix("s")) for own in rest]
    is_rate = re.search(r"\b(once|twice|times?|every|per|days? a)\b|ly\b", text)
    if not units or not is_rate or not set(units) <= _A_YEAR.keys():
        return None
    count = (sum(counts) / len(counts) if counts else 1) or 1
    is_interval = "every" in tokens
    if is_interval and "once" in tokens and len(counts) > 1:
        count = sum(counts[1:]) / len(counts[1:]) or 1
    nudge = 1.1 if "more" in tokens else 0.9 if {"less", "almost"} & set(tokens) else 1
    return _A_YEAR[units[-1]] * (1 / count if is_interval else count) * nudge


def _numbered(text: str) -> tuple[float, str] | None:
    if found := _NUMBER_FIRST.fullmatch(text):
        return float(found[1]), (found[2] or "").strip("()[] ")
    found = _NUMBER_LAST.fullmatch(text)
    return (float(found[2]), found[1].strip(" -–")) if found else None


def _by_numbers(texts: set[str]) -> Order | None:
    """3 - Neutral. The words must be of a scale, or only mark its ends: 1 - North is a code."""
    parts = {text: found for text in texts if (found := _numbered(text))}
    numbers = {number for number, _ in parts.values()}
    if len(parts) < len(texts) or max(numbers) - min(numbers) >= min(2 * len(numbers), MAX_POINTS):
        return None
    words = {own for _, own in parts.values()} - {""}
    if len({re.sub("s$", "", own) for own in words}) == 1 and len(numbers) > len(words):
        is_scale = sum(bool(own) for _, own in parts.values()) == 1 or "stars" in words
    else:
        is_scale = len(words) < min(len(numbers), 4) or 2 * sum(map(_grades, words)) >= len(words)
    return Order(NUMBERED, {text: own for text, (own, _) in parts.items()}) if is_scale else None


def _grades(words: str) -> bool:
    """Say whether words could be a step of some scale."""
    is_known = _NEUTRAL.fullmatch(words) or any(words in steps for steps in _STEPS.values())
    strength, stem = _strength(words)
    is_pole = re.fullmatch("(dis|un)?(agree|satisfied|likely|important)|low|high", stem)
    return bool(is_known or is_pole or strength != PLAIN)


def are_anchors(labels: Collection[str]) -> bool:
    """Say whether the labels of some numbers mark them as the steps of a scale."""
    return bool(labels) and 2 * sum(_grades(plain(label)) for label in labels) > len(labels)
