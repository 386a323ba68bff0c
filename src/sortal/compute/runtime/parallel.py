"""The one way to map over blocks of rows.

Blocks are cut by row number and results come back in block order, so the answer never depends on
how many threads there are.
"""

import itertools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from sortal.compute.runtime.cgroups import cores_allowed
from sortal.progress import announce

Block = TypeVar("Block")
Result = TypeVar("Result")

MAX_THREADS = 256
# In multiply-adds: enough to hide the cost of a call, and little enough to heed Ctrl-C at once.
MIN_WORK = 4_000_000
MAX_WORK = 2_000_000_000
DEFAULT_BLOCKS = 64

_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


class AbandonedError(Exception):
    """Raised inside a block whose map has failed or been interrupted elsewhere."""


def cut(rows: int, work_per_row: int, min_rows: int = 1) -> list[slice]:
    """Cut rows into blocks of a sensible cost."""
    work_per_row = max(work_per_row, 1)
    size = max(rows // DEFAULT_BLOCKS, MIN_WORK // work_per_row)
    size = max(min(size, MAX_WORK // work_per_row), min_rows)
    count = -(-rows // size)
    count += count % 2 * (count > 1)
    return cut_every(rows, -(-rows // max(count, 1)))


def cut_every(rows: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, rows)) for start in range(0, rows, max(size, 1))]


def map_blocks(
    function: Callable[[Block], Result], blocks: Sequence[Block], step: str | None = None
) -> list[Result]:
    """Return `function` of each block, in order. With `step`, announce the progress.

    A map inside another runs on its caller's thread, and ends early when the outer one does.
    """
    outer = _abandoned.get()
    threads = 1 if outer else min(thread_count(), len(blocks))
    abandoned = outer or threading.Event()
    results: list[Any] = [None] * len(blocks)
    turns = itertools.count()

    def work() -> None:
        while (turn := next(turns)) < len(blocks):
            if abandoned.is_set():
                raise AbandonedError
            if step:
                announce(step, turn / len(blocks))
            results[turn] = function(blocks[turn])

    if threads <= 1:
        work()
    else:
        _share(work, threads, abandoned)
    return results


def map_in_turn(function: Callable[[Block], Result], blocks: Sequence[Block]) -> list[Result]:
    """Like `map_blocks`, for blocks that depend on those before them."""
    with using_threads(1):
        return map_blocks(function, blocks)


def started(work: Callable[[], Result]) -> Callable[[], Result]:
    """Start brief work on another thread, if there is one, and return a way to get its result.

    It must change nothing, since a caller that fails does not wait for it.
    """
    if thread_count() == 1 or _abandoned.get():
        return work
    return _pool().submit(copy_context().run, work).result


def _share(work: Callable[[], None], threads: int, abandoned: threading.Event) -> None:
    """Run `work` here and on other threads, until all are through or one fails."""
    failures: list[BaseException] = []

    def guarded() -> None:
        _abandoned.set(abandoned)
        try:
            work()
        except BaseException as failure:
            failures.append(failure)
            abandoned.set()

    others = [_pool().submit(copy_context().run, guarded) for _ in range(threads - 1)]
    try:
        copy_context().run(guarded)
        wait([other for other in others if not other.cancel()])
    finally:
        abandoned.set()
    if failures:
        raise failures[0]


def thread_count() -> int:
    return _threads.get() or _cores()


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Run the maps inside on `count` threads; None changes nothing."""
    token = _threads.set(min(count, MAX_THREADS) if count else _threads.get())
    try:
        yield
    finally:
        _threads.reset(token)


@cache
def _cores() -> int:
    # joblib sets this variable in its workers, so that a parallel grid search does not overbook.
    asked = os.environ.get("OMP_NUM_THREADS", "")
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    allowed = min(allowed or 1, cores_allowed() or MAX_THREADS)
    return min(int(asked) if asked.isdigit() and int(asked) else allowed, MAX_THREADS)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="sortal")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork
