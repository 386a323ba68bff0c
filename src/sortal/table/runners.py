"""Who runs a map over blocks, and where the blocks are kept: in memory, on disk, or on Dask."""

import os
import shutil
import tempfile
import uuid
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

import polars as pl
import psutil

from sortal.compute.blocks import cut_every, map_blocks, thread_count
from sortal.compute.chunks import alone
from sortal.errors import InputError

Task = tuple[Callable[..., Any], list[Any]]  # a function, and the kept blocks to call it on
Made = tuple[Any, int, pl.Schema, Any]  # a kept block, its height and schema, and a note
FOLDER = "sortal-blocks-"
AHEAD = 4  # tasks a thread, whose results may wait to be fetched


class Runner:
    """Threads, over blocks that are frames in memory."""

    is_in_memory = True

    def run(self, tasks: Sequence[Task]) -> Iterator[Any]:
        """Yield each task's result, in order."""
        for wave in cut_every(len(tasks), 2 * thread_count()):
            yield from map_blocks(lambda task: task[0](*map(self.opened, task[1])), tasks[wave])

    def make(self, tasks: Sequence[Task]) -> Iterator[Made]:
        """Each task gives a frame, which is kept as a new block, and a note."""

        def keeping(function: Callable[..., tuple[pl.DataFrame, Any]]) -> Callable[..., Made]:
            def run(*blocks: pl.DataFrame) -> Made:
                frame, note = function(*blocks)
                return self.kept(frame), frame.height, frame.schema, note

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
        # /tmp is often held in memory itself.
        is_better = "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK)
        home = Path("/var/tmp" if is_better else tempfile.gettempdir())
        for old in home.glob(f"{FOLDER}*-*"):  # what killed runs left behind
            owner = old.name.removeprefix(FOLDER).partition("-")[0]
            if owner.isdigit() and not psutil.pid_exists(int(owner)):
                shutil.rmtree(old, ignore_errors=True)
        self.folder = Path(tempfile.mkdtemp(prefix=f"{FOLDER}{os.getpid()}-", dir=home))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def opened(self, block: _File) -> pl.DataFrame:
        return pl.read_ipc(block.path)

    def kept(self, frame: pl.DataFrame) -> _File:
        block = _File(self.folder / f"{uuid.uuid4().hex}.arrow", self)
        try:
            with block.path.open("wb") as file:
                frame.write_ipc(file)
        except OSError as error:
            raise InputError(
                f"The table is too large for memory, and {self.folder.parent} cannot take its "
                f"blocks ({error.strerror or error}). Set TMPDIR to a folder with more room."
            ) from None
        return block


class DaskRunner(Runner):
    """A cluster's workers, over blocks that are futures. Dask redoes what a lost worker held."""

    is_in_memory = False

    def __init__(self, client: Any) -> None:
        self.client = client

    def _submitted(self, tasks: Sequence[Task]) -> list[Any]:
        return [
            self.client.submit(_Call(function), *blocks, pure=False) for function, blocks in tasks
        ]

    def run(self, tasks: Sequence[Task]) -> Iterator[Any]:
        ahead = AHEAD * max(sum(self.client.nthreads().values()), 4)
        futures = deque(self._submitted(tasks[:ahead]))
        for following in range(ahead, ahead + len(tasks)):
            futures += self._submitted(tasks[following : following + 1])
            yield futures.popleft().result()

    def make(self, tasks: Sequence[Task]) -> Iterator[Made]:
        pairs = self._submitted(tasks)
        blocks = self._submitted([(itemgetter(0), [pair]) for pair in pairs])
        facts = self.run([(_facts_of, [pair]) for pair in pairs])
        return ((block, *each) for block, each in zip(blocks, facts, strict=True))


def runner_for(cluster: Any, streams: bool) -> Runner:
    if cluster is None:
        return DiskRunner() if streams else Runner()
    if not isinstance(cluster, str):
        return DaskRunner(cluster)
    try:
        from distributed import Client

        return DaskRunner(Client(cluster, set_as_default=False, timeout=10))
    except ImportError:
        raise InputError('--cluster needs pip install "sortal[dask]".') from None
    except (OSError, ValueError, RuntimeError):
        raise InputError(f"No Dask scheduler answers at {cluster}.") from None


class _Call:
    """Hides a function's own arguments from Dask, which would search them for its own objects."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *blocks: pl.DataFrame) -> Any:
        return alone(self.function, *blocks)


def _facts_of(pair: tuple[pl.DataFrame, Any]) -> tuple[int, pl.Schema, Any]:
    return pair[0].height, pair[0].schema, pair[1]
