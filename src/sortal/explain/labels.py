"""A column's name as a person would say it: `AvgTxnAmt` is "average transaction amount"."""

import re
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from sortal.table.values.columns import Column
from sortal.table.values.legends import singular
from sortal.table.values.meanings import names_money
from sortal.table.values.units import UNITS, key

_SHORT_FORMS = """
abv=above acct=account acq=acquisition addr=address adj=adjusted amt=amount ann=annual
appts=appointments approx=approximate clm=claim drv=driver typ=type veh=vehicle
appt=appointment avg=average bal=balance bldg=building blt=built bsmt=basement camp=campaign
cat=category chg=charge cmp=campaign cnt=count cond=condition config=configuration conv=conversion
ct=count curr=current cust=customer dept=department desc=description diff=difference dist=distance
dob=birth_date dt=date dur=duration edu=education educ=education emp=employment exter=exterior
flr=floor freq=frequency grd=ground hh=household hr=hour hrs=hours inc=income info=information
intl=international inv=invoice len=length liv=living loc=location lvl=level matl=material
max=maximum mens=men’s mgr=manager min=minimum mins=minutes mnt=amount mo=month mos=months
msg=message msgs=messages mth=month mthly=monthly mths=months nb=number nbr=number num=number
oneoff=one-off ord=order pct=percent perc=percent pmt=payment pmts=payments prc=percent
pref=preferred prev=previous prod=product prods=products promo=promotion pts=points pymt=payment
qty=quantity qual=quality remod=remodelled rev=revenue rms=rooms sess=session svc=service
temp=temperature tot=total trans=transactions trx=transactions tx=transactions txn=transactions
txns=transactions util=utilisation val=value vol=volume wk=week wks=weeks womens=women’s wt=weight
yr=year yrs=years
"""
SHORT_FORMS = {
    short: long.split("_")
    for short, _, long in (own.partition("=") for own in _SHORT_FORMS.split())
}
ACRONYMS = frozenset(
    """
    adr aov api apr arpu arr atm bmi cac csat dau ev gpa id ip kpi mau pos roi sku sso uk url usb
    vat vip
    """.split()  # noqa: SIM905
)
# Names often run two of these together, as in `totalspend` or `workclass`.
_PLAIN_WORDS = frozenset(
    """
    account active age amount annual avg balance birth card charges child class code count credit
    customer date days has home income is items job kid kids last limit loan max member min month
    monthly num order orders page payment plan price purchase purchases rate sales score size spend
    status teen teens time total type value views visit visits web work year years
    """.split()  # noqa: SIM905
)
_UNSAYABLE = re.compile(r"(?!(?:mrs?|vs|nth|sq|st|nd|rd|th|hmm+)$)[b-df-hj-np-tv-xz]{2,4}")
_ONE_WORD = frozenset({"homepage", "homework", "webpage", "island"})
_SIZES = ("mass", "length", "volume", "data", "energy")
_COUNTS = ("number", "count", "n", "no")
_ALWAYS_PLURAL = "sales|savings|sports|goods|news|earnings|kids|days|months|years|hours|minutes"
_DURATIONS = "age|tenure|recency|duration|time|length|term|delay|wait|gap"
_PIECE = re.compile(
    r"\d+(?:st|nd|rd|th)|[A-Z]+s?(?![a-z])\d*|[^\W\d_][^\W\d_A-Z]*\d*|\d+[^\W\d_A-Z]*|[%#&/]"
)
_BRACKET = re.compile(r"(.+?)\s*[(\[](?:in )?([^()\[\]]+)[)\]]")
# As in `calls_30d` and `SpendL12M`. Without "last", 3d is a shape and `wind_12m` a height.
_WINDOW = re.compile(
    r"(.*[^\W_]{2}.*?)(?:(?:[ _]|(?<=[a-z])(?=L))(?i:(last|l))[ _]?(\d+)(?i:([dwmy]))"
    r"|[ _]([7-9]|\d\d+|(?<=s.)[36](?=m))(?i:([dw]|(?<=s.[36])m|(?<=s.(?:12|24))m)))"
)
_PERIODS = {"d": "day", "w": "week", "m": "month", "y": "year"}
_ASKS = re.compile(r"(?i)(wh\w+|how|do|does|did|are|were|have|can|could|would|will|any)\b")
_CURRENCY = r"[kM]?[$£€¥₹][kKmM]?|USD|EUR|GBP|CHF|JPY|INR|CAD|AUD|%"


MAX_LABEL_WORDS = 5
SHARE = "share"  # the unit of a fraction, which is shown as a percentage


class Reading(NamedTuple):
    words: str
    unit: str = ""  # that the name gave
    is_count: bool = False  # by its name


def said(column: Column) -> str:
    """Return the name for the middle of a sentence."""
    if not (label := column.legend.label):
        return reading(column.name, column.is_measure).words
    if label.istitle() and not label.startswith("I "):
        return label.lower() if re.search(r"[a-z]{2}", label) else label
    return label[0].lower() + label[1:] if label.split()[0][1:].islower() else label


def unit_of(column: Column) -> str:
    return column.legend.unit or column.unit or reading(column.name, column.is_measure).unit


def as_share(column: Column, least: float, most: float) -> Column:
    """Give the unit to a column of numbers that is called a share, and lies from 0 to 1 or 100."""
    is_bare = column.kind == "number" and least >= 0 and most <= 100 and not unit_of(column)
    if not is_bare or said(column).rpartition(" ")[2] not in ("share", "fraction", "proportion"):
        return column
    unit = SHARE if most <= 1 else "%" * bool(re.search("(?i)pct|perc|prc|%", column.name))
    return replace(column, legend=replace(column.legend, unit=unit))


@lru_cache(maxsize=1 << 13)
def reading(name: str, is_measure: bool) -> Reading:
    """A code such as `Q7` or `NO2(GT)` stays as it is."""
    name, unit = _without_bracket(name)
    if len(name.split()) < 4 and not _ASKS.match(name):  # "Uses pool?" is a heading
        name = name.removesuffix("?") or name
    if found := _WINDOW.fullmatch(name):
        count, period = int(found[3] or found[5]), _PERIODS[(found[4] or found[6]).lower()]
        window = f"{'the last ' * bool(found[2])}{f'{count} {period}s' if count > 1 else period}"
        own = reading(found[1], is_measure)
        return own._replace(words=f"{own.words} in {window}", unit=unit or own.unit)
    if not re.fullmatch(r"[\w\s.%#&/-]+", name) or not re.search(r"[^\W\d_]{3}", name):
        return Reading(name, unit)
    if re.fullmatch(r"([A-Z][a-z]?)+\d+[a-z]", name):  # HbA1c
        return Reading(name, unit)
    is_shouted = name.isupper()
    name = name if name.isascii() or not is_shouted else name.lower()
    words = [word for piece in _PIECE.findall(name) for word in _expanded(piece, is_shouted)]
    if is_measure and not unit:
        words, unit = _without_unit(words)
    if len(words) > 1 and words[-1] in ("flag", "flg", "ind", "yn"):
        words.pop()
    words = list(map(as_acronym, words))
    words, is_count = _counted(words) if is_measure else (words, False)
    return Reading(_rephrased(" ".join(words), name) or name, unit, is_count)


def is_statement(words: str) -> bool:
    """Say whether a column's name is a question or a statement, which must be quoted."""
    is_long = len(re.sub(r" in (the last )?\d+ \w+$", "", words).split()) > MAX_LABEL_WORDS
    return is_long or words[-1] in "?." or words.startswith("I ")


def is_plural(word: str) -> bool:
    return bool(re.fullmatch("[a-z-]+[^suia’]s|people|children", word)) and word != "news"


def as_acronym(word: str) -> str:
    """A short word without a vowel is one, unless it is a unit."""
    if _UNSAYABLE.fullmatch(word) and (unit := UNITS.get(word)):
        return unit.name if unit.name.lower() == word else word
    return word.upper() if word in ACRONYMS or _UNSAYABLE.fullmatch(word) else word


def _without_bracket(name: str) -> tuple[str, str]:
    """Take off a unit, as in `Income (k$)`, or a range, as in `Score (1-100)`."""
    if found := _BRACKET.fullmatch(name):
        if re.fullmatch(_CURRENCY, found[2]) or key(found[2]) in UNITS:
            return found[1], found[2]
        if re.fullmatch(r"\d+ ?(-|–|to) ?\d+", found[2]):
            return found[1], ""
    return name, ""


def _expanded(piece: str, is_shouted: bool) -> list[str]:
    word = piece.lower()
    if numbered := re.fullmatch(r"(\D{3,})(\d+)", piece):
        return [*_expanded(numbered[1], is_shouted), numbered[2]]
    if word in SHORT_FORMS:
        return SHORT_FORMS[word]
    is_acronym = re.fullmatch(r"[A-Z]{2,}s?\d*", piece) and len(piece) < 5 and not is_shouted
    if is_acronym or re.fullmatch(r"[A-Z]+\d+", piece):
        return [piece]
    for cut in range(2, len(word) - 2):
        if {word[:cut], word[cut:]} <= _PLAIN_WORDS and word not in _ONE_WORD:
            return [*_expanded(word[:cut], True), *_expanded(word[cut:], True)]
    return [{"#": "number", "%": "percent", "&": "and", "/": "or"}.get(word, word)]


def _without_unit(words: list[str]) -> tuple[list[str], str]:
    """`bill_length_mm` loses its unit, but not `night_minutes`, which would then mean nothing."""
    *rest, last = words or [""]
    if rest and last != "%" and re.fullmatch(_CURRENCY, last.upper()):
        return rest, last.upper()
    is_minutes = last == "minimum"
    unit = UNITS.get("min" if is_minutes else key(last))
    if not rest or not unit or (len(last) < 2 and last != "g") or last in ("in", "tag", "second"):
        return words, ""
    if unit.dimension == "time":
        is_unit = re.fullmatch(_DURATIONS, rest[-1]) and (is_minutes or last.endswith("s"))
        return (rest, unit.name) if is_unit else (words, "")
    if unit.dimension == "area":
        return rest + ["area"] * (rest[-1] not in ("area", "size")), unit.name
    is_unit = unit.dimension in _SIZES and len(last) < 4 and last != "cc"
    is_unit &= not re.fullmatch(r"annual|average|total|maximum|(dai|week|month|year)ly", rest[-1])
    return (rest[: -1 if rest[-1] == "in" else None], unit.name) if is_unit else (words, "")


def _counted(words: list[str]) -> tuple[list[str], bool]:
    """`num_of_orders` and `order_count` are both "orders"."""
    if len(words) > 1 and (words[0] in _COUNTS or words[:2] == ["total", "of"]):
        rest = words[2:] if words[1] == "of" and words[2:] else words[1:]
    elif len(words) > 1 and words[-1] == "count":
        rest = words[:-1]
    else:
        return words, False
    if any(map(is_plural, rest)):
        return rest, True
    if re.fullmatch("[a-z]+([^sxyhd]|[^e]d)", rest[-1]) and not rest[-1].endswith("ing"):
        return [*rest[:-1], f"{rest[-1]}s"], True
    return words, False


def _rephrased(text: str, name: str) -> str:
    """Put into English order what a name leaves as a row of words."""
    if found := re.fullmatch(r"amount (?!of |spent|paid|due|owed|\d)(.+)", text):
        is_spend = is_plural(found[1].split()[-1]) or name.lower().startswith("mnt")
        text = found[1] if names_money(found[1]) else f"spend on {found[1]}" if is_spend else text
    text = re.sub(r"^percent (?:of )?(.+)|(.+) percent$", r"\1\2 share", text)
    text = re.sub(r" (yes|true) share$", " share", text)
    text = re.sub(r"\b(kid|teen)s? home$", r"\1s at home", text)
    text = re.sub(r"^(year|date|day|month) birth$", r"\1 of birth", text)
    text = re.sub(r" or (?=(hour|day|week|month|year)$)", " per ", text) if "/" in name else text
    text = re.sub(r"([a-z]s(?: [a-z]+ed)?) (day|week|month|year)$", r"\1 per \2", text)
    words = re.sub(r"\be mail", "e-mail", text).split()
    for at, (word, following) in enumerate(pairwise(words)):
        is_modifier = is_plural(following) or following in ("frequency", "amount")
        if is_modifier and is_plural(word) and not re.fullmatch(_ALWAYS_PLURAL, word):
            words[at] = singular(word)  # deals purchases
    return " ".join(words)
