"""Who runs a map over blocks, and where the blocks are kept: in memory, on disk, or on Dask."""

import shutil
import tempfile
import uuid
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from sortal.compute.blocks import cut_every, map_blocks, thread_count, using_threads
from sortal.errors import InputError

Task = tuple[Callable[..., Any], list[Any]]  # a function, and the kept blocks to call it on
Made = tuple[Any, int, pl.Schema]  # a kept block, its height and its schema


class Runner:
    """Threads, over blocks that are frames in memory."""

    is_in_memory = True

    def run(self, tasks: Sequence[Task]) -> Iterator[Any]:
        """Yield each task's result, in order."""
        for wave in cut_every(len(tasks), 2 * thread_count()):
            yield from map_blocks(lambda task: task[0](*map(self.opened, task[1])), tasks[wave])

    def make(self, tasks: Sequence[Task]) -> Iterator[Made]:
        """Keep each task's result, which is a frame, as a new block."""

        def keeping(function: Callable[..., pl.DataFrame]) -> Callable[..., Made]:
            def run(*blocks: pl.DataFrame) -> Made:
                frame = function(*blocks)
                return self.kept(frame), frame.height, frame.schema

            return run

        return self.run([(keeping(function), blocks) for function, blocks in tasks])

    def opened(self, block: Any) -> pl.DataFrame:
        return block

    def kept(self, frame: pl.DataFrame) -> Any:
        return frame


class _File:
    """A block's file, which goes when nothing refers to it any more."""

    def __init__(self, path: Path, owner: "DiskRunner") -> None:
        self.path, self.owner = path, owner
        weakref.finalize(self, path.unlink, missing_ok=True)


class DiskRunner(Runner):
    """Threads, over blocks that are files in a private temporary folder."""

    is_in_memory = False

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="sortal-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def opened(self, block: _File) -> pl.DataFrame:
        return pl.read_ipc(block.path.read_bytes())  # a mapped file would count as memory in use

    def kept(self, frame: pl.DataFrame) -> _File:
        block = _File(self.folder / f"{uuid.uuid4().hex}.arrow", self)
        try:
            with block.path.open("wb") as file:
                frame.write_ipc(file, compression="lz4")
        except OSError as error:
            raise InputError(
                f"The table is too large for memory, and {self.folder.parent} cannot take its "
                f"blocks ({error.strerror or error}). Set TMPDIR to a folder with more room."
            ) from None
        return block


class DaskRunner(Runner):
    """A cluster's workers, over blocks that are futures. Dask redoes whatever a lost worker held."""

    is_in_memory = False

    def __init__(self, client: Any) -> None:
        self.client = client

    def _submitted(self, tasks: Sequence[Task]) -> list[Any]:
        return [
            self.client.submit(_Call(function), *blocks, pure=False) for function, blocks in tasks
        ]

    def run(self, tasks: Sequence[Task]) -> Iterator[Any]:
        futures = self._submitted(tasks)[::-1]
        while futures:
            yield futures.pop().result()

    def make(self, tasks: Sequence[Task]) -> Iterator[Made]:
        blocks = self._submitted(tasks)
        shapes = self.run([(_shape_of, [block]) for block in blocks])
        return ((block, *shape) for block, shape in zip(blocks, shapes, strict=True))


class _Call:
    """Hides a function's own arguments from Dask, which would search them for its own objects."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *blocks: pl.DataFrame) -> Any:
        with using_threads(1):  # a worker runs a task on each of its threads already
            return self.function(*blocks)


def _shape_of(block: pl.DataFrame) -> tuple[int, pl.Schema]:
    return block.height, block.schema
