"""What may follow a number: a multiplier, a unit, or the side of an account."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from sortal.table.values import meanings
from sortal.table.values.dates import MONTH_NUMBERS

# For each dimension its units, with their sizes and other spellings.
_UNITS: dict[str, dict[str, tuple[float, str]]] = {
    "mass": {
        "mg": (1e-3, ""),
        "g": (1, "gr gm gms gram grams"),
        "kg": (1e3, "kgs kilo kilos kilogram kilograms"),
        "oz": (28.349523125, "ounce ounces"),
        "lb": (453.59237, "lbs pound pounds"),
    },
    "length": {
        "mm": (1e-3, ""),
        "cm": (1e-2, "cms"),
        "m": (1, "metre metres meter meters"),
        "km": (1e3, "kms"),
        "in": (0.0254, 'inch inches "'),
        "ft": (0.3048, "foot feet"),
        "mi": (1609.344, "mile miles"),
    },
    "area": {
        "sq m": (1, "m2 m^2 qm mq sqmt"),
        "sq ft": (0.09290304, "ft2 sf"),
        "sq km": (1e6, "km2"),
        "ha": (1e4, "hectare hectares"),
        "acres": (4046.8564224, "acre"),
    },
    "volume": {
        "ml": (1e-3, ""),
        "cc": (1e-3, "cm3"),
        "cl": (1e-2, ""),
        "l": (1, "L ltr litre litres liter liters"),
        "cu m": (1e3, "m3"),
    },
    "time": {
        "ms": (1e-3, "msec"),
        "s": (1, "sec secs second seconds sek"),
        "min": (60, "mins minute minutes minuten minutos"),
        "h": (3600, "hr hrs hour hours std stunden heures horas"),
        "days": (86400, "d day tag tage jour jours día días dias"),
        "weeks": (604800, "wk wks week"),
        "months": (2629800, "mo mos month monate mois meses"),
        "years": (31557600, "y yr yrs year jahr jahre ans años anos anni jaar 歳 岁"),
    },
    "data": {"KB": (1e3, ""), "MB": (1e6, ""), "GB": (1e9, ""), "TB": (1e12, "")},
    "speed": {"km/h": (1, "kmh kph"), "mph": (1.609344, ""), "m/s": (3.6, "")},
    "power": {"W": (1, ""), "kW": (1e3, ""), "hp": (745.7, "bhp")},
    "energy": {"Wh": (1, ""), "kWh": (1e3, ""), "MWh": (1e6, "")},
}
_LONE_UNITS = "°C °F kcal mAh mpg kmpl km/l rpm bpm mmHg GHz MHz Mbps Nm px pcs pts 回 件 個 点"
# Ways to write one currency. A sign that several share, such as $ or kr, may stand for any of them.
_CURRENCIES = (
    "$ US$ USD", "$ CA$ C$ CAD", "$ AU$ A$ AUD", "$ NZ$ NZD", "$ HK$ HKD", "$ S$ SGD", "$ MX$ MXN",
    "R$ BRL", "€ EUR", "£ GBP", "¥ JP¥ JPY 円", "¥ CN¥ CNY RMB 元", "₹ INR Rs", "₩ KRW 원",
    "Rp IDR", "kr SEK", "kr NOK", "kr DKK", "zł PLN", "Kč CZK", "Ft HUF", "₺ TRY",
    "₽ RUB \u0440\u0443\u0431",
)  # fmt: skip
_MULTIPLIERS = {
    3: "k K thousand tsd 千 тыс",
    4: "万 萬",
    5: "lakh lakhs lac lacs",
    6: "M mn mln mio mill million millions millionen millones млн",
    7: "crore crores",
    8: "亿 億",
    9: "bn bln mrd mld md billion billions млрд",
    12: "tn trillion",
}
_MONEY_MULTIPLIERS = {"m": 6, "mm": 6, "b": 9, "B": 9, "T": 12}  # elsewhere a length or a label
_DEBITS, _CREDITS = ("dr", "db", "debit"), ("cr", "credit")
_LETTER_SIDES = (("D", "C"), ("S", "H"))  # Soll and Haben
_FLAGS = frozenset({"*", "**", "†", "p", "e", "b", "u", "r", "ep", "bp", "be", "(p)", "(e)", "(r)"})
_PERIOD = re.compile(r"(?i)(?:/|per |p\.? ?)(?:a|m|mo|month|yr|year|h|hr|hour|day|night|week)\.?$")
_SUFFIXED = re.compile(r"\D{0,6}\d[\d.,'’ ]*(.*)", re.DOTALL)
_PAST_MIDNIGHT = re.compile(r"(2[5-9]|[3-9]\d|\d{3,}):[0-5]\d|24:(?!00)")
MIN_SHARE = 0.8  # of the cells must end in a word for it to be their unit


def key(spelling: str) -> str:
    """Case tells single letters apart: 5g is a weight, and 5G is not."""
    bare = spelling.replace(" ", "").replace(".", "")
    return bare if len(bare) == 1 else bare.lower()


class Unit(NamedTuple):
    name: str
    dimension: str
    size: float


UNITS = {key(name): Unit(name, name, 1) for name in _LONE_UNITS.split()} | {
    key(spelling): Unit(name, dimension, size)
    for dimension, own in _UNITS.items()
    for name, (size, spellings) in own.items()
    for spelling in (name, *spellings.split())
}
_POWERS = {word: power for power, spellings in _MULTIPLIERS.items() for word in spellings.split()}


def unit_named(name: str) -> Unit:
    """A currency, or a word that is in no table, converts to nothing else."""
    return UNITS.get(key(name)) or Unit(name, name, 1)


def spellings_of(unit: str) -> set[str]:
    """Return the ways to write a currency, or all the units that convert to any other unit."""
    currencies = (own.split() for own in _CURRENCIES)
    found = {sign for signs in currencies if unit.rstrip(".") in signs for sign in signs}
    for name, (_, others) in _UNITS.get(unit_named(unit).dimension, {}).items():
        found |= {name, *others.split()}
    return found | {unit}


def are_same_unit(first: str, second: str) -> bool:
    pair = {first.rstrip("."), second.rstrip(".")}
    is_same = unit_named(first).name.casefold() == unit_named(second).name.casefold()
    return is_same or len(pair) == 1 or any(pair <= set(own.split()) for own in _CURRENCIES)


class Suffix(NamedTuple):
    power: int = 0  # of ten
    sign: int = 1
    unit: str | None = None


@dataclass(frozen=True)
class Notation:
    """What a column as a whole shows about suffixes that could mean several things."""

    is_money: bool = False  # so that 5m is millions
    has_crores: bool = False  # so that Cr is no credit
    debits: tuple[str, ...] = _DEBITS
    credits: tuple[str, ...] = _CREDITS
    credit_sign: int = 1
    word: str = ""  # a unit that is in no table, such as "rooms"
    m_is_minutes: bool = False
    has_clocks: bool = False  # 41:40 is a length of time
    clock_is_hours: bool = False

    @classmethod
    def of(cls, name: str, cells: Collection[str], expected: str | None = None) -> "Notation":
        """`expected` is the unit in which a model knows the column."""
        tails = [found[1] for cell in cells if (found := _SUFFIXED.fullmatch(cell.strip()[:60]))]
        keys = {key(tail.rstrip("+")) for tail in set(tails)}
        sides = _letter_sides(keys, cells)
        # Where only credits are marked, as on a card's statement, they are the negative side.
        only_credits = "" in keys and not keys & set(_DEBITS)
        return cls(
            is_money=_is_money(name, cells, keys, expected),
            has_crores=any(_POWERS.get(spelt) == 5 for spelt in keys),
            debits=_DEBITS + sides[:1],
            credits=_CREDITS + sides[1:],
            credit_sign=-1 if only_credits else 1,
            word=expected if expected and expected.isalpha() else _common_word(tails, cells),
            m_is_minutes=_is_time(name, cells, expected),
            has_clocks=bool(expected)
            or meanings.names_a_duration(name)
            or any(map(_PAST_MIDNIGHT.match, cells)),
            clock_is_hours=meanings.names_hours(name),
        )

    def suffix(self, text: str) -> Suffix | None:
        """Return what the text after a number means, or None if the cell is no number."""
        spelt = key(_PERIOD.sub("", text).replace("+", "")) if key(text) not in UNITS else key(text)
        if spelt == "m" and self.m_is_minutes:
            return Suffix(unit="min")
        powers = _POWERS | (_MONEY_MULTIPLIERS if self.is_money else {})
        powers |= {"cr": 7, "L": 5} if self.has_crores else {}
        if not spelt or spelt in powers:
            return Suffix(power=powers.get(spelt, 0))
        if spelt in self.debits + self.credits:
            return Suffix(sign=-1 if spelt in self.debits else self.credit_sign)
        if spelt in UNITS:
            return Suffix(unit=UNITS[spelt].name)
        if self.word and spelt.isalpha() and _stem(spelt) == _stem(self.word):
            return Suffix(unit=self.word)
        if spelt in _FLAGS and (text.startswith(" ") or not spelt.isalpha()):
            return Suffix()  # a footnote's mark, or a flag such as "provisional"
        multiplier, _, rest = text.strip().partition(" ")
        if (power := powers.get(key(multiplier))) and (inner := self.suffix(f" {rest}")):
            return inner._replace(power=power)
        return None


def _letter_sides(keys: set[str], cells: Collection[str]) -> tuple[str, ...]:
    sides = next((pair for pair in _LETTER_SIDES if keys == set(pair)), ())
    return sides if sides and all(re.search(r"[.,]\d\d ?\w$", cell) for cell in cells) else ()


def _is_money(name: str, cells: Collection[str], keys: set[str], expected: str | None) -> bool:
    has_units = ((keys - {"m", "mm"}) | {key(expected or "")}) & UNITS.keys()
    if has_units or keys & {"p", "e"}:  # among such flags, b is a break in the series
        return False
    has_signs = any(re.search("[$€£¥₹]|USD|EUR|GBP", cell) for cell in cells)
    has_multipliers = bool(keys & _POWERS.keys()) or (expected is not None and "m" in keys)
    return has_signs or has_multipliers or meanings.names_money(name)


def _is_time(name: str, cells: Collection[str], expected: str | None) -> bool:
    return (
        unit_named(expected or "").dimension == "time"
        or (meanings.names_a_duration(name) and "length" not in name.lower())
        or any(re.search(r"\d ?h\b|\dh\d|\dm ?\d+s", cell) for cell in cells)
    )


def _stem(word: str) -> str:
    return word.lower().rstrip("ens") or word


def _common_word(tails: list[str], cells: Collection[str]) -> str:
    found = [tail for tail in tails if tail.isalpha() and len(tail) > 2]
    found = [word for word in found if word.lower() not in MONTH_NUMBERS]
    if not found or not any(f" {found[0]}" in cell for cell in cells):
        return ""
    [(word, _)] = Counter(found).most_common(1)
    is_common = sum(_stem(other) == _stem(word) for other in found) >= MIN_SHARE * len(cells)
    return word if is_common else ""
