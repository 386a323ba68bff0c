"""A block of rows on disk, kept so that a pass over it costs little more than one in memory.

A block made from others points to what it has in common with them, and writes only the rest.
"""

import uuid
import weakref
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array

MAPPED_TYPES = pl.Float64, pl.Float32, pl.Int64, pl.Int32
PROBED_CELLS = 1_000  # cells, which show whether a column's texts repeat
MAX_TEXTS = 255  # so that a byte holds the code


class File:
    """It goes when no block refers to it any more. It keeps its folder's `owner` alive."""

    def __init__(self, folder: Path, owner: object) -> None:
        self.path, self.owner = folder / uuid.uuid4().hex, owner
        weakref.finalize(self, self.path.unlink, missing_ok=True)


class FileExtent(NamedTuple):
    file: File
    span: slice


@dataclass(frozen=True)
class _Numbers:
    """They are memory-mapped, not copied."""

    dtype: np.dtype
    extents: list[FileExtent]
    has_blanks: bool = False  # which are kept as NaN

    def cells(self, name: str, spill_io: "SpillIO") -> pl.Series:
        arrays = (spill_io.bytes_at(extent).view(self.dtype) for extent in self.extents)
        chunks = (pl.Series(name, array, nan_to_null=self.has_blanks) for array in arrays)
        return reduce(pl.Series.append, chunks)


@dataclass(frozen=True)
class _Arrow:
    extent: FileExtent

    def cells(self, name: str, spill_io: "SpillIO") -> pl.Series:
        return pl.read_ipc(spill_io.bytes_at(self.extent).tobytes()).to_series().alias(name)


@dataclass(frozen=True)
class _DictionaryEncoded:
    """Repeated texts, which take a tenth of the time to look up that they would to read."""

    codes: _Numbers
    texts: pl.Series  # so few that they can stay in memory

    def cells(self, name: str, spill_io: "SpillIO") -> pl.Series:
        return self.texts[self.codes.cells(name, spill_io)]


Stored = _Numbers | _Arrow | _DictionaryEncoded
SpilledBlock = dict[str, Stored]


class SpillIO:
    """Reads and writes the blocks of one task, and remembers what it has read."""

    def __init__(self) -> None:
        self.mapped: dict[File, Array] = {}
        self.seen: dict[str, tuple[pl.Series, Stored]] = {}

    def read(self, block: SpilledBlock) -> pl.DataFrame:
        columns = {name: (stored.cells(name, self), stored) for name, stored in block.items()}
        self.seen |= columns
        return pl.DataFrame([cells for cells, _ in columns.values()])

    def bytes_at(self, extent: FileExtent) -> Array:
        if extent.file not in self.mapped:
            self.mapped[extent.file] = np.asarray(np.memmap(extent.file.path, mode="r"))
        return self.mapped[extent.file][extent.span]

    def write(self, frame: pl.DataFrame, file: File) -> SpilledBlock:
        with file.path.open("wb") as stream:
            return {cells.name: self._stored(cells, _SpillWriter(file, stream)) for cells in frame}

    def _stored(self, cells: pl.Series, writer: "_SpillWriter") -> Stored:
        if cells.dtype in MAPPED_TYPES and len(cells) and not cells.has_nulls():
            chunks = [np.ascontiguousarray(chunk.to_numpy()) for chunk in cells.get_chunks()]
            extents = [self._existing_extent(chunk) or writer.put(chunk.data) for chunk in chunks]
            return _Numbers(chunks[0].dtype, extents)
        before, stored = self.seen.get(cells.name, (None, None))
        if stored and before is not None and cells.equals(before, check_dtypes=True):
            return stored
        if cells.dtype in (pl.Float64, pl.Float32) and len(cells) and not cells.is_nan().any():
            values = np.ascontiguousarray(cells.to_numpy())
            return _Numbers(values.dtype, [writer.put(values.data)], has_blanks=True)
        if isinstance(cells.dtype, pl.Enum) and len(cells.dtype.categories) <= MAX_TEXTS:
            return writer.coded(cells, cells.dtype) if len(cells) else writer.arrow(cells)
        is_text = cells.dtype == pl.String and len(cells) > PROBED_CELLS
        repeats = is_text and cells.head(PROBED_CELLS).n_unique() < MAX_TEXTS
        if repeats and len(texts := cells.unique().drop_nulls()) < MAX_TEXTS:
            return writer.coded(cells, pl.Enum(texts.to_list()))
        return writer.arrow(cells)

    def _existing_extent(self, values: Array) -> FileExtent | None:
        for file, data in self.mapped.items():
            if 0 <= (start := values.ctypes.data - data.ctypes.data) <= len(data) - values.nbytes:
                return FileExtent(file, slice(start, start + values.nbytes))
        return None


class _SpillWriter(NamedTuple):
    file: File
    stream: IO[bytes]

    def put(self, data: memoryview) -> FileExtent:
        self.stream.write(bytes(-self.stream.tell() % 8))  # numbers must be aligned
        start = self.stream.tell()
        return FileExtent(self.file, slice(start, start + self.stream.write(data)))

    def arrow(self, cells: pl.Series) -> _Arrow:
        return _Arrow(self.put(cells.to_frame().write_ipc(None).getbuffer()))

    def coded(self, cells: pl.Series, numbering: pl.Enum) -> _DictionaryEncoded:
        texts = numbering.categories.to_list()
        small = cells.cast(numbering).to_physical().cast(pl.UInt8).fill_null(len(texts)).to_numpy()
        with_blank = pl.Series(cells.name, [*texts, None], cells.dtype)
        return _DictionaryEncoded(_Numbers(small.dtype, [self.put(small.data)]), with_blank)
