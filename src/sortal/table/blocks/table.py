"""A table as jobs see it: blocks of rows, cut by row number, that can be read again."""

import itertools
import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any, TypeVar

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from sortal.compute.runtime.arrays import Array
from sortal.compute.runtime.parallel import cut_every
from sortal.progress import announce
from sortal.table.blocks.runners import Runner, Task

Result = TypeVar("Result")
BLOCK_ROWS = (16_384, 131_072)  # least and most
BLOCK_CELLS = (2_000_000, 16_000_000)
ENOUGH_BLOCKS = 32  # to keep the threads busy
SUMMED_BLOCKS = 16  # whose results are added up where they lie; alike for all runners, for rounding
SHUFFLE_BLOCKS = 8  # that one task of a shuffle splits, so as not to make too many small frames


def block_rows(rows: int, columns: int) -> int:
    """Each column of a block costs a few calls, so a long, wide table gets larger blocks."""
    min_rows, max_rows = (max(cells // max(columns, 1), 1) for cells in BLOCK_CELLS)
    most = min(max(min_rows, BLOCK_ROWS[0], rows // ENOUGH_BLOCKS), max_rows, BLOCK_ROWS[1])
    return math.ceil(rows / math.ceil(rows / most)) if rows > most else most  # all of one size


@dataclass(frozen=True)
class Table:
    """Functions that are mapped over the blocks must be ones that can be pickled.

    With `numbered`, a function also gets the position of its block's first row.
    """

    blocks: tuple[Any, ...]  # as the runner keeps them
    heights: tuple[int, ...]
    schema: pl.Schema
    runner: Runner

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "Table":
        blocks = tuple(frame.iter_slices(block_rows(*frame.shape))) or (frame,)
        return cls(blocks, tuple(block.height for block in blocks), frame.schema, Runner())

    @classmethod
    def made_by(
        cls,
        runner: Runner,
        tasks: Sequence[Task],
        step: str | None = None,
    ) -> "Table":
        """Each task returns one block of the new table."""
        return cls.noting(runner, tasks, step)[0]

    @classmethod
    def noting(
        cls, runner: Runner, tasks: Sequence[Task], step: str | None = None
    ) -> tuple["Table", tuple[Any, ...]]:
        """Like `made_by`, for functions that return a note beside their block."""
        handles, notes = zip(*_announced(runner.make(tasks), len(tasks), step), strict=True)
        blocks, heights, schemas = zip(*(only for [only] in handles), strict=True)
        return cls(blocks, heights, schemas[0], runner), notes

    def moved(self, runner: Runner) -> "Table":
        """Hand blocks that are in memory to another runner."""
        if runner.is_in_memory:
            return self
        return Table.made_by(
            runner, [(partial(_identity, _compacted(block)), []) for block in self.blocks]
        )

    def __len__(self) -> int:
        return sum(self.heights)

    @property
    def starts(self) -> list[int]:
        return [0, *itertools.accumulate(self.heights)]

    def _tasks(self, function: Callable[..., Any], numbered: bool) -> list[Task]:
        pairs = zip(self.blocks, self.starts, strict=False)
        return [
            (partial(function, start=start) if numbered else function, [block])
            for block, start in pairs
        ]

    def map(
        self, function: Callable[..., Result], step: str | None = None, numbered: bool = False
    ) -> Iterator[Result]:
        """Yield `function` of each block, in order, holding only a few results at a time."""
        return _announced(self.runner.run(self._tasks(function, numbered)), len(self.blocks), step)

    def total(self, function: Callable[..., Result], step: str | None = None) -> Result:
        """Return the blocks' results added up, in block order."""
        tasks = self._tasks(function, numbered=False)
        runs = [tasks[cut] for cut in cut_every(len(tasks), SUMMED_BLOCKS)]
        return reduce(add, _announced(self.runner.sums(runs), len(runs), step))

    def transform(
        self, function: Callable[..., pl.DataFrame], step: str | None = None, numbered: bool = False
    ) -> "Table":
        return Table.made_by(self.runner, self._tasks(function, numbered), step)

    def shuffled(
        self,
        split: Callable[..., list[pl.DataFrame]],
        merge: Callable[..., pl.DataFrame],
        n_partitions: int,
        step: str | None = None,
    ) -> "Table":
        """Bring rows that belong together into one block.

        `split` turns a few blocks into a frame for each shuffle partition, and `merge` turns a
        partition's frames into one.
        """
        mapper = partial(_partitioned, split, self.runner.is_in_memory)
        cuts = cut_every(len(self.blocks), SHUFFLE_BLOCKS)
        tasks = [(mapper, list(self.blocks[cut])) for cut in cuts]
        outputs = [
            handles
            for handles, _ in _announced(self.runner.make(tasks, n_partitions), len(tasks), step)
        ]
        merges = [
            (merge, [handle.block for handle in partition])
            for partition in zip(*outputs, strict=True)
        ]
        return Table.made_by(self.runner, merges, step)

    def select(self, names: Iterable[str]) -> "Table":
        """This copies nothing, and a pass over the result reads only these columns."""
        schema = pl.Schema({name: self.schema[name] for name in names})
        if schema == self.schema:
            return self
        return replace(self, blocks=self.runner.narrowed(self.blocks, list(schema)), schema=schema)

    def beside(self, other: "Table") -> "Table":
        """Add or replace the columns of a table with the same blocks. This copies nothing."""
        blocks = self.runner.joined(self.blocks, other.blocks)
        return replace(self, blocks=blocks, schema=pl.Schema({**self.schema, **other.schema}))

    def take(self, rows: Array) -> pl.DataFrame:
        """Return the rows at these positions, in the order given."""
        order = np.argsort(rows, kind="stable")
        parts = np.split(rows[order], np.searchsorted(rows[order], self.starts[1:-1]))
        tasks = [
            (partial(_rows_of, part - start, self.runner.is_in_memory), [block])
            for block, start, part in zip(self.blocks, self.starts, parts, strict=False)
            if len(part)
        ]
        found = list(self.runner.run(tasks)) or [pl.DataFrame(schema=self.schema)]
        return pl.concat(found, rechunk=True)[np.argsort(order)]

    def recut(self, width: int) -> "Table":
        """Cut the blocks by row number, so that nothing depends on the files they came from.

        `width` is the numbers in a row, where some cells hold many.
        """
        cuts = cut_every(len(self), block_rows(len(self), width))
        if self.heights == tuple(cut.stop - cut.start for cut in cuts):
            return self
        starts, tasks = self.starts, []
        for cut in cuts:
            first, stop = bisect_right(starts, cut.start) - 1, bisect_left(starts, cut.stop)
            offset, length = cut.start - starts[first], cut.stop - cut.start
            part = partial(_part_of, offset, length)
            tasks.append((part, list(self.blocks[first:stop])))
        return Table.made_by(self.runner, tasks, "Reading") if tasks else self

    def collect(self) -> pl.DataFrame:
        return pl.concat(self.map(_identity), rechunk=False)

    def lazy(self) -> pl.LazyFrame:
        """Return a frame that fetches the blocks as they are needed."""

        def blocks(
            names: list[str] | None, condition: pl.Expr | None, limit: int | None, _: int | None
        ) -> Iterator[pl.DataFrame]:
            for start, block in zip(self.starts, self.blocks, strict=False):
                if limit is not None and start >= limit:
                    return
                [frame] = self.runner.run([(_identity, [block])])
                frame = frame if limit is None else frame.head(limit - start)
                frame = frame if condition is None else frame.filter(condition)
                yield frame if names is None else frame.select(names)

        return register_io_source(blocks, schema=self.schema)


def _partitioned(
    split: Callable[..., list[pl.DataFrame]], in_memory: bool, *blocks: pl.DataFrame
) -> list[pl.DataFrame]:
    return [frame if in_memory else _compacted(frame) for frame in split(*blocks)]


def _announced(results: Iterator[Result], count: int, step: str | None) -> Iterator[Result]:
    for done in range(count):
        if step:
            announce(step, done / count)
        yield next(results)


def _identity(block: pl.DataFrame) -> pl.DataFrame:
    return block


def _rows_of(rows: Array, in_memory: bool, block: pl.DataFrame) -> pl.DataFrame:
    return block[rows] if in_memory else _compacted(block[rows])


def _compacted(part: pl.DataFrame) -> pl.DataFrame:
    """Some rows of text would keep all the text of their frame alive, and send it along."""
    packed = part.write_ipc(None, compat_level=pl.CompatLevel.oldest())
    return pl.read_ipc(packed.getvalue()).cast(part.schema)


def _part_of(offset: int, length: int, *blocks: pl.DataFrame) -> pl.DataFrame:
    parts = []
    for block in blocks:
        parts.append(block.slice(offset, length))
        offset, length = 0, length - parts[-1].height
    return pl.concat(parts, rechunk=False)
