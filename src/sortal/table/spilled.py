"""A block of rows on disk.

Numbers without blanks are kept as they are, so a pass maps them and need not copy. A block made
from others points to their numbers and does not write them again. Other columns are kept as Arrow.
"""

import uuid
import weakref
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from sortal.compute.arrays import Array

PLAIN: dict[object, type] = {pl.Float64: np.float64, pl.Int64: np.int64}


class File:
    """It goes when no block refers to it any more. It keeps its folder's `owner` alive."""

    def __init__(self, folder: Path, owner: object) -> None:
        self.path, self.owner = folder / uuid.uuid4().hex, owner
        weakref.finalize(self, self.path.unlink, missing_ok=True)


Mappings = dict[File, Array]
Stretch = tuple[File, slice]


@dataclass(frozen=True)
class Spilled:
    schema: pl.Schema
    numbers: dict[str, list[Stretch]]
    rest: Stretch

    @classmethod
    def of(cls, frame: pl.DataFrame, file: File, mapped: Mappings) -> "Spilled":
        with file.path.open("wb") as stream:

            def written(data: memoryview) -> Stretch:
                start = stream.tell()
                return file, slice(start, start + stream.write(data))

            def kept(chunk: pl.Series) -> Stretch:
                values = np.ascontiguousarray(chunk.to_numpy())
                return _found_in(mapped, values) or written(values.data)

            numbers = {
                cells.name: [kept(chunk) for chunk in cells.get_chunks()]
                for cells in frame
                if cells.dtype in PLAIN and len(cells) and not cells.has_nulls()
            }
            rest = written(frame.drop(numbers).write_ipc(None).getbuffer())
        return cls(frame.schema, numbers, rest)

    def frame(self, mapped: Mappings) -> pl.DataFrame:
        """`mapped` gains the files that the frame lies in."""

        def data(file: File, span: slice) -> Array:
            if file not in mapped:
                mapped[file] = np.asarray(np.memmap(file.path, mode="r"))
            return mapped[file][span]

        columns = pl.read_ipc(data(*self.rest).tobytes()).to_dict()
        for name, stretches in self.numbers.items():
            plain = PLAIN[self.schema[name]]
            chunks = (pl.Series(name, data(*each).view(plain)) for each in stretches)
            columns[name] = pl.concat(chunks, rechunk=False)
        return pl.DataFrame([columns[name] for name in self.schema])


def _found_in(mapped: Mappings, values: Array) -> Stretch | None:
    for file, data in mapped.items():
        if 0 <= (start := values.ctypes.data - data.ctypes.data) <= len(data) - values.nbytes:
            return file, slice(start, start + values.nbytes)
    return None
