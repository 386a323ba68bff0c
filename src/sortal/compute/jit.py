"""The decorators for all compiled code. They own its options and the place of its cache."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from platformdirs import user_cache_path

PACKAGE = Path(__file__).parent.parent
# Without Numba's runtime a kernel cannot allocate, and so threads never fight over the reference
# counts of the arrays that they share. Callers pass scratch space in.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class _QuickCache(FunctionCache):
    """Before loading machine code, Numba imports its whole compiler, which takes a third of a
    second. Compiled code that uses neither its runtime nor BLAS needs none of it."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, release the GIL, and keep the machine code for later runs."""
    compiled = numba.njit(**_OPTIONS, fastmath=False)(function)
    if folder := _cache_folder():
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            compiled._cache = _QuickCache(function)
        finally:
            numba.config.CACHE_DIR = theirs
    return compiled


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a part of a kernel, which only compiled code calls."""
    return _part(function, forceinline=True, fastmath=False)


def subroutine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a part of a kernel that is too large to copy into each of its callers."""
    return _part(function, fastmath=False)


def summing(function: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a part whose sums may be reordered, so that LLVM can turn its loops into vectors."""
    return _part(function, forceinline=True, fastmath={"reassoc", "contract"})


def _part(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    return numba.njit(**_OPTIONS, no_cpython_wrapper=True, **options)(function)


@cache
def _cache_folder() -> Path | None:
    """Return a writable folder keyed on all kernel sources; Numba watches one file a function."""
    sources = (path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")))
    compiled = [text for text in sources if b"numba" in text or b"compute.jit" in text]
    key = hashlib.sha256(b"".join(compiled)).hexdigest()[:16]
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    for root in (Path(chosen) if chosen else user_cache_path("sortal"), PACKAGE / "__pycache__"):
        folder = root / f"kernels-{key}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    return None


@contextmanager
def when_compiling(tell: Callable[[], None]) -> Iterator[None]:
    """Call `tell` each time that code is compiled rather than loaded from the cache."""

    class Listener(event.Listener):
        def on_start(self, _: object) -> None:
            tell()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
