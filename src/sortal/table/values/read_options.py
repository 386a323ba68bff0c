"""How to read an input, and what was found on the way."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sortal.errors import InputError
from sortal.table.values.legends import Legend
from sortal.table.values.names import distinct, match, split
from sortal.table.values.writing import Writing

KINDS = (
    "number",
    "category",
    "date",
    "text",
    "identifier",
    "constant",
    "vector",
    "ordered",
    "choices",
)
DECIMAL_MARKS = {".": ".", "point": ".", ",": ",", "comma": ","}
DATE_ORDERS = ("day-first", "month-first")


@dataclass(frozen=True)
class ParseLocale:
    """What settles cells that could be read two ways. None: the file itself must tell."""

    decimal: str | None = None
    dates: str | None = None
    # For each column with two-digit years, the latest they can mean. Early models have None.
    last_years: tuple[tuple[str, int], ...] | None = None
    separator: str | None = None
    encoding: str | None = None  # if it was given
    # The source's own name for each column that sortal renamed; "" if it was blank or a repeat.
    headers: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Layout:
    """Where the table lies in a text file or on a sheet."""

    names: list[str]
    nameless: list[str]  # columns that the file gave no name
    first_row: int  # of the data
    has_header: bool
    passed_over: int  # rows above the data that are neither empty nor the header
    headers: tuple[str, ...] = ()  # as they were written, if in one row


class CsvFormat(NamedTuple):
    """What the top of a delimited file shows, and its later pieces are read by."""

    separator: str
    layout: Layout
    is_spaced: bool  # a space follows each separator


@dataclass(frozen=True)
class ReadOptions:
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    sheet: str | int | None = None
    query: str | None = None
    told: ParseLocale = ParseLocale()
    kinds: dict[str, str] = field(default_factory=dict)
    # From the model that is being applied; they yield to anything that the file shows.
    learnt: ParseLocale = ParseLocale()
    expected: tuple[str, ...] = ()
    units: dict[str, str] = field(default_factory=dict)  # of the model's numbers; "" for none
    writings: dict[str, Writing] = field(default_factory=dict)
    sizes: dict[str, tuple[float, ...]] = field(default_factory=dict)  # usual ones, in order
    by_column: bool = False  # a bare array is columns, however like vectors its rows are
    only: tuple[str, ...] = ()  # names or wildcards; a typed source may leave out other columns
    stream: bool | None = None  # None: only if the table is large
    cluster: Any = None  # a Dask client, or its scheduler's address
    # For a piece of a delimited file: what the file's top showed, and whether more follows.
    form: CsvFormat | None = None
    has_more: bool = False

    def __post_init__(self) -> None:
        if self.told.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be point or comma, not {self.told.decimal!r}.")
        if self.told.dates not in (None, *DATE_ORDERS):
            raise InputError(f"--dates must be day-first or month-first, not {self.told.dates!r}.")
        if self.separator is not None and len(self.separator.encode()) != 1:
            raise InputError(f"--separator must be one plain character, not {self.separator!r}.")
        for name, kind in self.kinds.items():
            if kind not in KINDS:
                raise InputError(f"--kind {name}={kind}: the kinds are {', '.join(KINDS)}.")


@dataclass
class ReadReport:
    """Filled in while reading."""

    name: str = "table"
    paths: list[str] = field(default_factory=list)
    format: str = "csv"
    separator: str = ","
    sheets: list[str] = field(default_factory=list)  # that there were to choose from
    notes: list[str] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)
    epochs: dict[str, str] = field(default_factory=dict)  # of dates that were written as counts
    writings: dict[str, Writing] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)  # as in `ParseLocale`
    known: dict[str, tuple[str, str]] = field(default_factory=dict)  # kinds, each with its reason
    legends: dict[str, Legend] = field(default_factory=dict)  # that the source itself holds
    locale: ParseLocale = ParseLocale()
    plain_decimals: int = 0  # columns that were read at once as numbers with a decimal point
    form: CsvFormat | None = None
    index: Any = None  # a pandas table's
    is_narrowed: bool = False  # to the columns that `only` names

    def absorb(self, part: "ReadReport") -> None:
        self.format, self.separator = part.format, part.separator
        self.sheets = part.sheets
        self.is_narrowed |= part.is_narrowed
        self.units |= part.units
        self.epochs |= part.epochs
        self.known |= part.known
        self.legends |= part.legends
        self.writings |= part.writings
        self.headers = part.headers | self.headers
        self.plain_decimals += part.plain_decimals
        for text in part.notes:
            self.note(text)

    def note_headers(self, names: Sequence[str], written: Sequence[str]) -> None:
        seen = set()
        for name, header in zip(names, written, strict=False):
            tidy = " ".join(header.split()).casefold()
            if name != header:
                self.headers.setdefault(name, header if tidy and tidy not in seen else "")
            seen.add(tidy)

    def narrow(self, names: Sequence[str], only: Sequence[str]) -> list[str]:
        """Return the columns to read. If one is missing, all are, for the message to list them."""
        named = [match(name, names) or name for name in split(only, names)]
        is_missing = any(name not in names and "*" not in name for name in named)
        if not only or is_missing or distinct(names) != list(names):
            return list(names)
        self.is_narrowed = True
        return [name for name in names if name in named]

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
