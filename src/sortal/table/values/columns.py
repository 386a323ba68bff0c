"""A column as sortal understands it, and its cells as plain numbers."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.table.values.cells import ASCII_LOWER, BLANKS, NO, YES, text_series
from sortal.table.values.choices import Choice
from sortal.table.values.codes import blank_lookalikes
from sortal.table.values.dates import MICROSECONDS_A_DAY, iso_moments
from sortal.table.values.few_values import few_values
from sortal.table.values.fingerprints import level_fingerprint
from sortal.table.values.legends import Legend
from sortal.table.values.name_hints import names_a_version
from sortal.table.values.names import folded
from sortal.table.values.scales import Point, Scale
from sortal.table.values.vectors import blank_vectors, vector_hashes, vector_values
from sortal.table.values.writing import Writing

NANOSECONDS_AN_HOUR = 3_600e9
LARGEST = 1e150  # beyond this a square overflows; such a value counts as infinite


@dataclass(frozen=True)
class Level:
    label: str
    spellings: tuple[str, ...]  # as they stand in the table
    fingerprints: tuple[int, ...] = ()  # in their place, where the gate has withheld them

    @property
    def is_withheld(self) -> bool:
        return not self.spellings


@dataclass(frozen=True)
class Column:
    """`values` gives numbers as they are, dates in days since 1970, and times of day in hours,
    with NaN for blanks. It gives a category's level by position, then `other`, then `blank`.
    Vectors are the rows of a matrix. Ordered answers are their scores."""

    name: str
    kind: str
    unit: str = ""  # a currency sign, "%", "year", or for the date kind "date" or "time"
    levels: tuple[Level, ...] = ()
    stand_ins: tuple[float, ...] = ()  # sentinels: numbers or days that mean "missing"
    epoch: str = ""  # for dates that the input keeps as counts, a key of `EPOCHS`
    writing: Writing | None = None  # unless the source had the cells as plain numbers or dates
    legend: Legend = field(default=Legend(), compare=False)
    length: int = 0  # of its vectors
    is_sparse: bool = False
    scale: Scale | None = None  # of ordered answers, or of the numbers in a battery
    choice: Choice | None = None  # if it says whether another column's cell lists an option
    battery: str = ""  # of a questionnaire, that it is an item of

    @property
    def source(self) -> str:
        """The input's column that it is read from."""
        return self.choice.question if self.choice else self.name

    @property
    def label(self) -> str:
        """Its heading for a reader. `explain.labels.said` gives the form for a sentence."""
        return self.legend.label or self.name

    def words_for(self, value: str) -> str:
        """Return what the legend calls a level or a number, or else nothing."""
        return self._words.get(level_key(value, self.name), "")

    @cached_property
    def _words(self) -> dict[str, str]:
        if self.scale and self.kind == "ordered":
            return {f"{point.score:g}": point.label for point in self.scale.points}
        return {level_key(value, self.name): words for value, words in self.legend.levels}

    @property
    def is_category(self) -> bool:
        return self.kind == "category"

    @property
    def is_measure(self) -> bool:
        return self.kind in ("number", "date", "ordered")

    @property
    def is_embedded(self) -> bool:
        """Free text and vectors are points in a space of their own, with no value to quote."""
        return self.kind in ("text", "vector")

    @property
    def other(self) -> int:
        return len(self.levels)

    @property
    def blank(self) -> int:
        return len(self.levels) + 1

    @cached_property
    def yes(self) -> int | None:
        """The position of "yes", if the levels are just yes and no."""
        keys = [level_key(level.label) for level in self.levels]
        if len(keys) == 2 and is_yes_no(keys):
            return int(keys[1] in YES)
        return None

    @cached_property
    def _codes(self) -> dict[str, int]:
        codes = {level_key(level.label, self.name): code for code, level in enumerate(self.levels)}
        if self.yes is not None:
            codes = dict.fromkeys(YES, self.yes) | dict.fromkeys(NO, 1 - self.yes)
        return dict.fromkeys(BLANKS, self.blank) | codes

    @cached_property
    def _exact_codes(self) -> dict[str, int]:
        """These tell the level 250.10 from the level 250.1."""
        return {exact_key(level.label): code for code, level in enumerate(self.levels)}

    @cached_property
    def fingerprint_codes(self) -> dict[int, int]:
        return {own: code for code, level in enumerate(self.levels) for own in level.fingerprints}

    def _code(self, text: str) -> int:
        exact, withheld = exact_key(text), self.fingerprint_codes
        if (code := self._exact_codes.get(exact)) is not None:
            return code
        if withheld and (code := withheld.get(level_fingerprint(exact))) is not None:
            return code
        if (code := self._codes.get(key := level_key(text, self.name))) is not None:
            return code
        return withheld.get(level_fingerprint(key), self.other) if withheld else self.other

    def values(self, block: pl.DataFrame) -> Array:
        cells = block[self.name]
        if self.is_category:
            return self._level_codes(cells)
        if self.kind == "text":
            return as_text(cells).fill_null("").to_numpy()
        if self.kind == "vector":
            return vector_values(cells, self.length, self.is_sparse)
        if self.scale and self.kind == "ordered" and not cells.dtype.is_numeric():
            return self.scale.scores_of(cells if cells.dtype == pl.Enum else as_text(cells))
        values = as_floats(cells, self.kind)
        if self.scale:
            return self.scale.within(values)
        low, high = np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)
        if not self.stand_ins and max(-low, high) <= LARGEST:
            return np.require(values, requirements="W")
        return np.where(self.is_missing(values), np.nan, values)

    def is_missing(self, values: Array) -> Array:
        """Mark the stand-ins and infinities among a measure's cells."""
        missing = np.abs(values) > LARGEST
        for stand_in in self.stand_ins:
            missing |= (np.floor(values) if self.kind == "date" else values) == stand_in
        return missing

    def comparable(self, values: Array) -> Array:
        """Return one value for each row, which is the same where the cells are."""
        return vector_hashes(values) if self.kind == "vector" else values

    def is_blank(self, values: Array) -> Array:
        if self.kind == "text":
            return values == ""
        if self.kind == "vector":
            return blank_vectors(values)
        return values == self.blank if self.is_category else np.isnan(values)

    @cached_property
    def _known_coding(self) -> tuple[pl.Enum, Array]:
        return self._coding([text for level in self.levels for text in level.spellings])

    def _coding(self, texts: Iterable[str]) -> tuple[pl.Enum, Array]:
        """Return a type that numbers the texts, and the code for each number and then a blank's."""
        texts = list(dict.fromkeys(texts))
        codes = list(map(self._code, texts))
        return pl.Enum(texts), np.array([*codes, self.blank], np.int32)

    def _level_codes(self, cells: pl.Series) -> Array:
        if few := few_values(cells):
            return few.per_cell(np.array([*map(self._code, few.texts), self.blank], np.int32))
        text, (numbering, codes) = as_text(cells), self._known_coding
        if (indices := text.cast(numbering, strict=False)).null_count() > text.null_count():
            numbering, codes = self._coding(text.drop_nulls().unique())
            indices = text.cast(numbering)
        indices = indices.to_physical()
        if indices.has_nulls():
            indices = indices.cast(pl.Int32).fill_null(len(codes) - 1)
        return codes.take(indices.to_numpy())


Values = dict[str, Array]


def values_of(columns: Iterable[Column], block: pl.DataFrame) -> Values:
    return {column.name: column.values(block) for column in columns}


def without_blank_vectors(columns: Sequence[Column], values: Values) -> Values:
    """Drop the rows that have only blank vectors, which would be a clump amid all groups."""
    if any(column.kind != "vector" for column in columns):
        return values
    is_blank = np.all([column.is_blank(values[column.name]) for column in columns], axis=0)
    rows = np.flatnonzero(~is_blank)
    return (
        values
        if len(rows) in (0, len(is_blank))
        else {name: own[rows] for name, own in values.items()}
    )


def stored(cells: pl.Series) -> pl.Series:
    """Return an Arrow extension type, such as JSON, as the plain type behind it."""
    return cells.ext.storage() if isinstance(cells.dtype, pl.BaseExtension) else cells


def as_text(cells: pl.Series) -> pl.Series:
    cells = stored(cells)
    if isinstance(cells.dtype, pl.List | pl.Array) and cells.dtype.inner.is_float():
        return _json_lists(cells)
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration):
        return text_series(cells.name, cells.to_list())
    return cells.cast(pl.String)


def _json_lists(cells: pl.Series) -> pl.Series:
    """Polars writes a float32 in its own few digits, and far quicker than Python."""
    lists = cells.arr.to_list() if cells.dtype == pl.Array else cells
    numbers = lists.list.eval(pl.element().cast(pl.String).fill_null("null"))
    return ("[" + numbers.list.join(", ") + "]").alias(cells.name)


def identifiers(cells: pl.Series) -> pl.Series:
    """Return identifiers without outer spaces, and null where there is none."""
    if cells.dtype.is_numeric() or cells.dtype.is_temporal() or cells.dtype == pl.Boolean:
        return cells
    text = as_text(cells).str.strip_chars()
    return text.set(text.str.to_lowercase().is_in(list(BLANKS)).fill_null(False), None)


def labels_in(cells: pl.Series) -> pl.Series:
    """Like `identifiers`, but NA among regions is a label."""
    known = identifiers(cells)
    if known.null_count() == cells.null_count():
        return known
    values = blank_lookalikes(cells.name, known.drop_nulls().unique().to_list(), are_labels=True)
    text = as_text(cells).str.strip_chars()
    return text.zip_with(text.is_in(list(values)).fill_null(False), known)


def as_floats(cells: pl.Series, kind: str) -> Array:
    if cells.dtype in (pl.Categorical, pl.Enum):
        cells = cells.cast(pl.String)
    if cells.dtype == pl.String and kind == "date":
        cells = iso_moments(cells)
    if cells.dtype == pl.Time:
        cells = cells.cast(pl.Int64) / NANOSECONDS_AN_HOUR
    elif cells.dtype == pl.Datetime:
        cells = cells.dt.epoch("us") / MICROSECONDS_A_DAY
    elif cells.dtype == pl.Duration:
        cells = cells.dt.total_microseconds() / MICROSECONDS_A_DAY
    return (
        cells.to_physical().cast(pl.Float64).to_numpy()
        if cells.dtype == pl.Date
        else cells.cast(pl.Float64, strict=False).to_numpy()
    )


def level_key(text: str, column: str = "") -> str:
    """Return the form in which the spellings of one level are equal: `Paris`, ` paris.`; 1, 1.0."""
    return _key(text, keeps_zeros=bool(column) and names_a_version(column))


def exact_key(text: str) -> str:
    """Like `level_key`, but 1.10 is not 1.1."""
    return _key(text, keeps_zeros=True)


def _key(text: str, keeps_zeros: bool) -> str:
    key = folded(text)
    if key in BLANKS:
        return key
    whole, point, fraction = key.partition(".")
    if whole.removeprefix("-").isdecimal() and (not point or fraction.isdecimal()):
        if not keeps_zeros or not fraction.strip("0"):
            fraction = fraction.rstrip("0")
        return (whole.lstrip("0") or "0") + (f".{fraction}" if fraction else "")
    return key.removesuffix(".") or key


def lowered_spellings(level: Level | Point) -> set[str]:
    """Return what a database may make of a level's cells, once it has trimmed and lowered them."""
    texts = {text.strip(" ") for text in level.spellings}
    keys = {level_key(text) for text in texts}
    whole = {f"{key}.0" for key in keys if key.removeprefix("-").isdecimal()}
    as_sqlite_lowers = {text.translate(ASCII_LOWER) for text in texts}
    return {text.lower() for text in texts} | as_sqlite_lowers | keys | whole


def is_yes_no(keys: Collection[str]) -> bool:
    return set(keys) <= YES | NO and bool(YES & set(keys)) and bool(NO & set(keys))
