"""How options are declared, and those that several jobs take.

A job's options are the fields of one frozen dataclass. The function's signature, the command's
flags, --help and the reference are all made from it. --help waits for this module, so it imports
nothing slow.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, TypeAlias, get_args

from sortal.table.values.names import Names


class Option(NamedTuple):
    """What the command line says of a field, in the field's `Annotated` type."""

    metavar: str | None  # None for a switch
    help: str
    flags: tuple[str, ...] = ()  # if not just the field's name
    is_argument: bool = False


class Declared(NamedTuple):
    name: str
    type: Any
    option: Option
    default: Any  # MISSING if it is required
    is_keyword_only: bool

    @property
    def flags(self) -> tuple[str, ...]:
        return self.option.flags or (f"--{self.name.replace('_', '-')}",)


def declared(options: type) -> list[Declared]:
    """Return the fields of a class of options: its own first, and then those that it inherits."""
    by_name = {field.name: field for field in fields(options)}
    names = (name for owner in options.__mro__ for name in vars(owner).get("__annotations__", ()))
    ordered = (by_name[name] for name in names if name in by_name)
    return [
        Declared(
            field.name,
            get_args(field.type)[0],
            get_args(field.type)[1],
            field.default,
            field.kw_only is True,
        )
        for field in ordered
    ]


def one_of(choices: Any) -> str:
    """Return a Literal's values as "a, b or c"."""
    *others, last = get_args(choices)
    return f"{', '.join(others)} or {last}"


argument = partial(Option, is_argument=True)

Source: TypeAlias = Any  # a Dataset, a path or glob, or any table or array in memory
ColumnOrCells: TypeAlias = (
    str | Any
)  # a name, or an array, series or list with a value for each row
Pairs = Mapping[Any, object] | Sequence[str] | str | None
Format = Literal["csv", "parquet", "xlsx"]

SAVED_MODEL = argument("MODEL", "A model.sortal file, or its folder.")
Data = Annotated[Source, argument("DATA", "A file, a folder, a glob, or - for standard input.")]
Outcome = Annotated[
    Names, Option("COLS", "Results, such as churn: compared, never used to form groups.")
]
Value = Annotated[
    Names, Option("COLS", "What a row is worth, such as revenue; several columns are added up.")
]
RowWeight = Annotated[
    str | None, Option("COL", "Each row stands for this many, as in a weighted survey.")
]
Truth = Annotated[
    ColumnOrCells | None, Option("COL", "Known classes to score the segments against.")
]
AsOf = Annotated[object, Option("DATE", "The last day to count. Default: the log's last.")]
TextModel = Annotated[
    str | None,
    Option("NAME", "For text: a model's name or folder, or self to learn from the texts."),
]
Basket = Annotated[str | None, Option("COL", "In a long table: the column that says which basket.")]
Item = Annotated[str | None, Option("COL", "In a long table: the column that says which item.")]
Dims = Annotated[
    float | None,
    Option("N", "First reduce to N principal components, or to that share of variance."),
]
Labels = Annotated[
    Sequence[Source] | Source,
    Option("FILE", "A filled sheet from `pick`; repeat it for each round."),
]


class JobOptions:
    """What a command needs besides the fields."""

    example: ClassVar[str]
    hidden: ClassVar[tuple[str, ...]] = ()  # inherited options that the command does not offer
    # In --help. The options that are under none are the common ones, and come first.
    headings: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    shows_progress: ClassVar[bool] = True  # in the terminal


@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    kind: Annotated[
        Pairs,
        Option("COL=KIND", "Its kind, such as number, category, ordered, date or text."),
    ] = None
    encoding: Annotated[
        str | None, Option("NAME", "The text's encoding, if not Unicode or Western European.")
    ] = None
    separator: Annotated[
        str | None, Option("CHAR", "The character between cells, if it is guessed wrongly.")
    ] = None
    header: Annotated[
        bool | None, Option(None, "Whether the first row holds names.", ("--header/--no-header",))
    ] = None
    decimal: Annotated[
        Literal["point", "comma", ".", ","] | None,
        Option("MARK", "The decimal mark: point or comma."),
    ] = None
    dates: Annotated[
        Literal["day-first", "month-first"] | None,
        Option("ORDER", "How to read 01/02/2024: day-first or month-first."),
    ] = None
    query: Annotated[
        str | None, Option("SQL", "The query to run, where DATA is a database's address.")
    ] = None
    sheet: Annotated[
        str | int | None, Option("NAME", "The sheet of a workbook, by name or number.")
    ] = None
    stream: Annotated[
        bool | None,
        Option(None, "Keep the rows on disk. Default: if many.", ("--stream/--no-stream",)),
    ] = None
    cluster: Annotated[Any, Option("ADDRESS", "Run on the workers of this Dask scheduler.")] = None


SHARED_HEADINGS = {
    "Wording": ("dictionary", "noun", "show_ids"),
    "Output": ("force", "format", "keep", "json", "quiet"),
    "Reading the data": tuple(field.name for field in fields(ReadingOptions)),
    "Running": ("seed", "threads"),
}


@dataclass(frozen=True, kw_only=True)
class SharedOptions(ReadingOptions, JobOptions):
    """The options of every job that returns a result. Only a command prints, so heeds `json`."""

    headings = SHARED_HEADINGS

    output: Annotated[
        str | os.PathLike[str] | None,
        Option("DIR", "The folder to write. Default: a new one.", ("-o", "--output")),
    ] = None
    force: Annotated[bool, Option(None, "Write into a folder that already holds files.")] = False
    format: Annotated[Format | None, Option("NAME", f"Write the rows as {one_of(Format)}.")] = None
    keep: Annotated[Names, Option("COLS", "Write only these columns and the added ones.")] = None
    use: Annotated[Names, Option("COLS", "Use only these columns; * is a wildcard.")] = None
    ignore: Annotated[Names, Option("COLS", "Neither use nor describe these columns.")] = None
    dictionary: Annotated[
        Source, Option("FILE", "A table of column, label, unit and levels, for the wording.")
    ] = None
    noun: Annotated[str | None, Option("WORD", "What the rows are, such as customers.")] = None
    show_ids: Annotated[
        bool, Option(None, "Spell out identifiers, names and rare values outside the rows too.")
    ] = False
    seed: Annotated[int, Option("N", "The seed for all that is random. Default: 0.")] = 0
    threads: Annotated[
        int | None, Option("N", "How many threads to use. Default: one for each core.")
    ] = None
    json: Annotated[bool, Option(None, "Print the summary as JSON.")] = False
    quiet: Annotated[bool, Option(None, "Print nothing but errors.", ("-q", "--quiet"))] = False
