"""Run work in the background, once for each set of arguments, with progress and cancelling.

Asking for a task's result waits for it inside another task. In a request it waits only a moment,
and then raises `StillWorking`, so a screen is written as though all its results were at hand.
"""

import json
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Collection
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, Generic, TypeVar

from sortal.jobs.common.mentions import as_flag, spelling
from sortal.progress import listening

Value = TypeVar("Value")
PATIENCE = 0.5  # seconds; quicker work shows no progress bar
KEPT_TASKS = 48
_running: ContextVar["BackgroundTask[Any] | None"] = ContextVar("task", default=None)


class StillWorking(Exception):
    def __init__(self, task: "BackgroundTask[Any]") -> None:
        self.step, self.done = task.progress
        self.seconds = time.monotonic() - task.started


class BackgroundTask(Generic[Value]):
    def __init__(self, step: str, work: Callable[[], Value]) -> None:
        self.future: Future[Value] = Future()  # never set running, so it can always be cancelled
        self.started = time.monotonic()
        self._progress: tuple[str, float | None] = step, None
        self._awaited: BackgroundTask[Any] | None = None
        threading.Thread(target=self._run, args=[work], daemon=True).start()

    @property
    def progress(self) -> tuple[str, float | None]:
        return awaited.progress if (awaited := self._awaited) else self._progress

    @property
    def has_failed(self) -> bool:
        future = self.future
        return future.cancelled() or (future.done() and future.exception() is not None)

    def result(self) -> Value:
        if waiter := _running.get():
            waiter._awaited = self
            try:
                return self.future.result()
            finally:
                waiter._awaited = None
        with suppress(TimeoutError):
            self.future.exception(PATIENCE)
            return self.future.result()
        raise StillWorking(self)

    def _run(self, work: Callable[[], Value]) -> None:
        _running.set(self)
        with suppress(InvalidStateError):  # it was cancelled meanwhile
            try:
                with listening(self._hear), spelling(as_flag):
                    self.future.set_result(work())
            except Exception as error:
                self.future.set_exception(error)

    def _hear(self, step: str, done: float | None) -> None:
        if self.future.cancelled():
            raise CancelledError
        self._progress = step, done


class TaskCache:
    """Tasks by their step and their arguments, which are plain data."""

    def __init__(self) -> None:
        self._tasks: OrderedDict[tuple[str, str], BackgroundTask[Any]] = OrderedDict()
        self._lock = threading.Lock()

    def start(
        self, step: str, arguments: object, work: Callable[[], Value]
    ) -> BackgroundTask[Value]:
        if (starter := _running.get()) and starter.future.cancelled():
            raise CancelledError
        with self._lock:
            if (key := _key(step, arguments)) not in self._tasks:
                self._tasks[key] = BackgroundTask(step, work)
            self._tasks.move_to_end(key)
            for old in list(self._tasks)[:-KEPT_TASKS]:
                if self._tasks[old].future.done():
                    del self._tasks[old]
            return self._tasks[key]

    def get(self, step: str, arguments: object, work: Callable[[], Value]) -> Value:
        return self.start(step, arguments, work).result()

    def peek(self, step: str, arguments: object) -> Any:
        """Return a result that is ready, or else None, and start nothing."""
        task = self._tasks.get(_key(step, arguments))
        return task.future.result() if task and task.future.done() and not task.has_failed else None

    def cancel(self, sparing: Collection[str] = ()) -> None:
        with self._lock:
            for (step, _), task in self._tasks.items():
                if step not in sparing:
                    task.future.cancel()

    def forget_failures(self) -> None:
        with self._lock:
            for key in [key for key, task in self._tasks.items() if task.has_failed]:
                del self._tasks[key]

    def clear(self) -> None:
        self.cancel()
        with self._lock:
            self._tasks.clear()


def _key(step: str, arguments: object) -> tuple[str, str]:
    return step, json.dumps(arguments, sort_keys=True, default=vars)
