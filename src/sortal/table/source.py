"""A table as jobs see it: blocks of rows, cut by row number, that can be read again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import TypeVar

import numpy as np
import polars as pl

from sortal.compute.arrays import Array
from sortal.compute.blocks import cut_every, map_blocks, thread_count
from sortal.progress import announce

Result = TypeVar("Result")
BLOCK_CELLS = 2_000_000
BLOCK_ROWS = (16_384, 131_072)  # least and most


def block_rows(columns: int) -> int:
    return int(np.clip(BLOCK_CELLS // max(columns, 1), *BLOCK_ROWS))


@dataclass(frozen=True)
class Table:
    """Functions that are mapped over the blocks must be ones that can be pickled."""

    blocks: tuple[pl.DataFrame, ...]

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "Table":
        cuts = cut_every(frame.height, block_rows(frame.width))
        return cls(tuple(frame[cut] for cut in cuts) or (frame,))

    @property
    def schema(self) -> pl.Schema:
        return self.blocks[0].schema

    def __len__(self) -> int:
        return sum(block.height for block in self.blocks)

    def map(
        self, function: Callable[[pl.DataFrame], Result], step: str | None = None
    ) -> Iterator[Result]:
        """Yield `function` of each block, in order, holding only a few results at a time."""
        for wave in cut_every(len(self.blocks), 2 * thread_count()):
            if step:
                announce(step, wave.start / len(self.blocks))
            yield from map_blocks(function, self.blocks[wave])

    def total(self, function: Callable[[pl.DataFrame], Result], step: str | None = None) -> Result:
        """Return the blocks' results added up, in block order."""
        return reduce(lambda so_far, more: so_far + more, self.map(function, step))  # type: ignore[operator]

    def transform(
        self, function: Callable[[pl.DataFrame], pl.DataFrame], step: str | None = None
    ) -> "Table":
        return Table(tuple(self.map(function, step)))

    def take(self, rows: Array) -> pl.DataFrame:
        """Return the rows at these positions, in the order given."""
        return self.collect()[rows].rechunk()

    def collect(self) -> pl.DataFrame:
        return pl.concat(self.blocks, rechunk=False)
