"""Tell whoever is listening how far the work has come. By default nobody is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float | None], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def announce(step: str, done: float | None = None) -> None:
    """Report the current step and, where it is known, the share of it that is done."""
    if listener := _listener.get():
        listener(step, done)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
