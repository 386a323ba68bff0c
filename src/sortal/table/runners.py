"""Who runs a map over blocks, and where the blocks are kept: in memory, on disk, or on Dask."""

import shutil
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import Any

import polars as pl

from sortal.compute.blocks import cut_every, map_blocks, thread_count
from sortal.compute.chunks import alone
from sortal.errors import InputError
from sortal.table.scratch import new_folder
from sortal.table.spilled import File, Mappings, Spilled

Task = tuple[Callable[..., Any], list[Any]]  # a function, and the kept blocks to call it on
Made = tuple[Any, int, pl.Schema, Any]  # a kept block, its height and schema, and a note
AHEAD = 4  # tasks a thread, whose results may wait to be fetched


class Runner:
    """Threads, over blocks that are frames in memory."""

    is_in_memory = True

    def run(self, tasks: Sequence[Task]) -> Iterator[Any]:
        """Yield each task's result, in order."""
        return _in_waves(self._result, tasks)

    def make(self, tasks: Sequence[Task]) -> Iterator[Made]:
        """Each task gives a frame, which is kept as a new block, and a note."""
        return _in_waves(self._made, tasks)

    def _result(self, task: Task) -> Any:
        return task[0](*task[1])

    def _made(self, task: Task) -> Made:
        frame, note = self._result(task)
        return frame, frame.height, frame.schema, note


def _in_waves(work: Callable[[Task], Any], tasks: Sequence[Task]) -> Iterator[Any]:
    for wave in cut_every(len(tasks), AHEAD * thread_count()):
        yield from map_blocks(work, tasks[wave])


class DiskRunner(Runner):
    """Threads, over blocks that are files in a private temporary folder."""

    is_in_memory = False

    def __init__(self) -> None:
        self.folder = new_folder()
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def _result(self, task: Task) -> Any:
        return task[0](*(block.frame({}) for block in task[1]))

    def _made(self, task: Task) -> Made:
        mapped: Mappings = {}
        frame, note = task[0](*(block.frame(mapped) for block in task[1]))
        try:
            block = Spilled.of(frame, File(self.folder, self), mapped)
        except OSError as error:
            raise InputError(
                f"The table is too large for memory, and {self.folder.parent} cannot take its "
                f"blocks ({error.strerror or error}). Set TMPDIR to a folder with more room."
            ) from None
        return block, frame.height, frame.schema, note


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
