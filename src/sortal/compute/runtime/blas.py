"""Hold BLAS to one thread while blocks share the cores, since its own threads spin as they wait."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

_lock, _limit, _holders = threading.Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting is the whole process's, so the last caller to leave puts it back."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(thread_pools().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


def thread_pools() -> ThreadpoolController:
    """A controller knows only the libraries that were loaded before it, so an import renews it."""
    return _controller(len(sys.modules))


@lru_cache(1)
def _controller(modules: int) -> ThreadpoolController:
    return ThreadpoolController()
