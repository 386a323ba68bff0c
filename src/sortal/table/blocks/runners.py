"""Who runs a map over blocks, and where the blocks are kept: in memory, on disk, or on Dask."""

import weakref
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial, reduce
from itertools import islice
from operator import add, itemgetter
from typing import Any, NamedTuple

import polars as pl

from sortal.compute.runtime.dask_array import alone
from sortal.compute.runtime.memory import free_memory
from sortal.compute.runtime.parallel import cut_every, map_blocks, thread_count, using_threads
from sortal.errors import InputError, missing_extra
from sortal.table.blocks.scratch import discard, new_folder
from sortal.table.blocks.spill import File, SpillIO

Task = tuple[Callable[..., Any], list[Any]]  # a function, and the kept blocks to call it on
PREFETCH_TASKS = 4  # tasks a thread, whose results may wait to be fetched
# On disk, these bound the memory whatever the number of cores.
BATCH_BLOCKS = 32
MAX_OPEN_BLOCKS = 16
MAX_BLOCK_BYTES = 700_000_000  # that work on a block of a very wide table takes


class BlockHandle(NamedTuple):
    block: Any
    height: int
    schema: pl.Schema


TaskOutput = tuple[list[BlockHandle], Any]  # the new blocks, and any note


class Runner:
    """Threads, over blocks that are frames in memory."""

    is_in_memory = True

    def run(self, tasks: Sequence[Task]) -> Iterator[Any]:
        """Yield each task's result, in order."""
        return self._in_windows(self._result, tasks)

    def sums(self, runs: Sequence[Sequence[Task]]) -> Iterator[Any]:
        """Yield the sum of each run's results, in order."""
        results = self.run([task for run in runs for task in run])
        return (reduce(add, islice(results, len(run))) for run in runs)

    def make(self, tasks: Sequence[Task], count: int = 1) -> Iterator[TaskOutput]:
        """Keep the tasks' frames as new blocks.

        A task returns a frame or a list of `count` frames, alone or in a tuple with a note.
        """
        return self._in_windows(self._made, tasks)

    def batches(self, blocks: Sequence[Any]) -> list[list[int]]:
        """Put the blocks, by number, into a few batches that can each be had in one place."""
        size = len(blocks) if self.is_in_memory else BATCH_BLOCKS
        return [list(range(cut.start, cut.stop)) for cut in cut_every(len(blocks), size)]

    def narrowed(self, blocks: Sequence[Any], names: list[str]) -> tuple[Any, ...]:
        return tuple(map(itemgetter(names), blocks))

    def joined(self, blocks: Sequence[Any], others: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(map(_with_columns, blocks, others))

    def _result(self, task: Task) -> Any:
        return task[0](*task[1])

    def _made(self, task: Task) -> TaskOutput:
        frames, note = _frames_and_note(self._result(task))
        return [BlockHandle(frame, frame.height, frame.schema) for frame in frames], note

    def _threads(self, tasks: Sequence[Task]) -> int:
        return thread_count()

    def _in_windows(self, work: Callable[[Task], Any], tasks: Sequence[Task]) -> Iterator[Any]:
        threads = self._threads(tasks)
        for window in cut_every(len(tasks), PREFETCH_TASKS * threads):
            with using_threads(threads):
                results = map_blocks(work, tasks[window])
            yield from results


class DiskRunner(Runner):
    """Threads, over blocks that are files in a private temporary folder."""

    is_in_memory = False

    def __init__(self) -> None:
        self.folder = new_folder()
        weakref.finalize(self, discard, self.folder)

    def narrowed(self, blocks: Sequence[Any], names: list[str]) -> tuple[Any, ...]:
        return tuple({name: block[name] for name in names} for block in blocks)

    def joined(self, blocks: Sequence[Any], others: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(block | other for block, other in zip(blocks, others, strict=True))

    def _threads(self, tasks: Sequence[Task]) -> int:
        # A task with no block reads a piece of a file, which is as large as two.
        blocks = max((len(inputs) or 2 for _, inputs in tasks), default=1)
        room = free_memory() // MAX_BLOCK_BYTES
        return min(thread_count(), max(min(MAX_OPEN_BLOCKS, room) // blocks, 2))

    def _result(self, task: Task) -> Any:
        return task[0](*map(SpillIO().read, task[1]))

    def _made(self, task: Task) -> TaskOutput:
        spill_io = SpillIO()
        frames, note = _frames_and_note(task[0](*map(spill_io.read, task[1])))
        return [self._spilled(frame, spill_io) for frame in frames], note

    def _spilled(self, frame: pl.DataFrame, spill_io: SpillIO) -> BlockHandle:
        try:
            return BlockHandle(
                spill_io.write(frame, File(self.folder, self)), frame.height, frame.schema
            )
        except OSError as error:
            raise InputError(
                f"The table is too large for memory, and {self.folder.parent} cannot take its "
                f"blocks ({error.strerror or error}). Set TMPDIR to a folder with more room."
            ) from None


class DaskRunner(Runner):
    """A cluster's workers, over blocks that are futures. Dask redoes what a lost worker held."""

    is_in_memory = False

    def __init__(self, client: Any) -> None:
        self.client = client

    def _submitted(self, tasks: Sequence[Task]) -> list[Any]:
        return [self.client.submit(_Call(call), *blocks, pure=False) for call, blocks in tasks]

    def _placed(self, tasks: Sequence[Task]) -> list[Any]:
        """Give each worker pieces that follow one another, so that cutting them anew moves few."""
        slots = [name for name, count in self.client.nthreads().items() for _ in range(count)]
        if not slots or any(blocks for _, blocks in tasks):
            return self._submitted(tasks)
        submit = partial(self.client.submit, pure=False, allow_other_workers=True)
        return [
            submit(_Call(call), workers=[slots[at * len(slots) // len(tasks)]])
            for at, (call, _) in enumerate(tasks)
        ]

    def run(self, tasks: Sequence[Task]) -> Iterator[Any]:
        ahead = PREFETCH_TASKS * max(sum(self.client.nthreads().values()), 4)
        futures = deque(self._submitted(tasks[:ahead]))
        for following in range(ahead, ahead + len(tasks)):
            futures += self._submitted(tasks[following : following + 1])
            yield futures.popleft().result()

    def sums(self, runs: Sequence[Sequence[Task]]) -> Iterator[Any]:
        sums = deque(self._submitted([(_sum, self._submitted(run))])[0] for run in runs)
        while sums:
            yield sums.popleft().result()

    def make(self, tasks: Sequence[Task], count: int = 1) -> Iterator[TaskOutput]:
        results = self._placed(tasks)
        blocks = [
            self._submitted([(partial(_frame_at, at), [result]) for at in range(count)])
            for result in results
        ]
        metadata = self.run([(_metadata_of, [result]) for result in results])
        for own, (shapes, note) in zip(blocks, metadata, strict=True):
            yield (
                [BlockHandle(block, *shape) for block, shape in zip(own, shapes, strict=True)],
                note,
            )

    def batches(self, blocks: Sequence[Any]) -> list[list[int]]:
        by_worker = defaultdict(list)
        for number, worker in enumerate(self.run([(_worker_address, [block]) for block in blocks])):
            by_worker[worker].append(number)
        return list(by_worker.values())

    def narrowed(self, blocks: Sequence[Any], names: list[str]) -> tuple[Any, ...]:
        return tuple(self._submitted([(itemgetter(names), [block]) for block in blocks]))

    def joined(self, blocks: Sequence[Any], others: Sequence[Any]) -> tuple[Any, ...]:
        pairs = zip(blocks, others, strict=True)
        return tuple(self._submitted([(_with_columns, list(pair)) for pair in pairs]))


def runner_for(cluster: Any, streams: bool) -> Runner:
    if cluster is None:
        return DiskRunner() if streams else Runner()
    if not isinstance(cluster, str):
        return DaskRunner(cluster)
    try:
        from distributed import Client

        return DaskRunner(Client(cluster, set_as_default=False, timeout=10))
    except ImportError:
        raise missing_extra("--cluster", "dask") from None
    except (OSError, ValueError, RuntimeError):
        raise InputError(f"No Dask scheduler answers at {cluster}.") from None


class _Call:
    """Hides a function's own arguments from Dask, which would search them for its own objects."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *blocks: pl.DataFrame) -> Any:
        _register_sizeof()
        return alone(self.function, *blocks)


@cache
def _register_sizeof() -> None:
    """Dask takes a frame for a few bytes, so it would move blocks freely and never spill one."""
    from dask.sizeof import sizeof

    sizeof.register(pl.DataFrame, pl.DataFrame.estimated_size)


def _with_columns(block: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(list({cells.name: cells for cells in (*block, *other)}.values()))


def _frames_and_note(result: Any) -> tuple[list[pl.DataFrame], Any]:
    frames, note = result if isinstance(result, tuple) else (result, None)
    return (frames if isinstance(frames, list) else [frames]), note


def _sum(*results: Any) -> Any:
    return reduce(add, results)


def _frame_at(index: int, result: Any) -> pl.DataFrame:
    return _frames_and_note(result)[0][index]


def _metadata_of(result: Any) -> tuple[list[tuple[int, pl.Schema]], Any]:
    frames, note = _frames_and_note(result)
    return [(frame.height, frame.schema) for frame in frames], note


def _worker_address(_: pl.DataFrame) -> str:
    """Dask runs a task where its block is."""
    from distributed import get_worker

    return get_worker().address
