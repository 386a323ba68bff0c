"""Find the kernels' machine code: what the package was built with, or what an earlier run kept.

Numba's public `cache=True` imports its whole compiler before it loads anything, which takes a third
of a second. It lets two processes overwrite each other's code, and ties the code to one path and
one model of processor. It has no public hook for these, so this module uses its private names.
"""

import hashlib
import logging
import os
import pickle
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from sortal.compute.runtime.processor import HOST, SYSTEM, Target, family_of

PACKAGE = Path(__file__).parents[2]
PREBUILT = PACKAGE / "prebuilt"  # filled when the package is built
COMPILING = "Compiling for this processor, which each kind of work needs only once."
COMPILING_EACH_TIME = (
    "Compiling for this processor. To keep the code for later runs, set NUMBA_CACHE_DIR to a "
    "folder that can be written."
)
_is_noted: ContextVar[bool] = ContextVar("is_noted", default=False)


class KernelCache(NullCache):
    """A file for each signature of one kernel."""

    def __init__(self, function: Any) -> None:
        self.name, self.code = f"{function.__module__}.{function.__qualname__}", function.__code__

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Code that uses neither Numba's runtime nor BLAS loads without the compiler."""
        for find in (prebuilt_folder, _own_folder):
            if folder := find():
                with suppress(OSError, EOFError, pickle.UnpicklingError):  # absent, or cut short
                    parts = pickle.loads((folder / self._file(signature)).read_bytes())
                    return CompileResult._rebuild(context, *parts)
        if _is_noted.get():
            _say_once(COMPILING if _own_folder() else COMPILING_EACH_TIME)
        return None

    def save_overload(self, signature: Any, code: Any) -> None:
        if not (folder := _own_folder()) or code.library.has_dynamic_globals:
            return
        parts = dumps(
            code._replace(type_annotation="")._reduce()
        )  # that holds this machine's paths
        # A full disk only costs the next run time.
        with suppress(OSError), tempfile.TemporaryDirectory(dir=folder) as stage:
            (written := Path(stage, "code")).write_bytes(parts)
            written.replace(folder / self._file(signature))

    def _file(self, signature: Any) -> str:
        return f"{self.name}-{_digest(str(signature).encode(), self.code.co_code)}"


@contextmanager
def noting_compilation(is_noted: bool) -> Iterator[None]:
    """Explain the wait, once in a process, if a kernel that is called inside must be compiled."""
    token = _is_noted.set(is_noted)
    try:
        yield
    finally:
        _is_noted.reset(token)


@cache
def prebuilt_folder() -> Path:
    return PREBUILT / _folder_name(family_of(HOST))


@cache
def _own_folder() -> Path | None:
    for root in (_default_root, _private_root):
        with suppress(OSError, RuntimeError):  # the latter if the user has no home
            (folder := root() / _folder_name(HOST)).mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


def _folder_name(target: Target) -> str:
    versions = (numba.__version__, sys.implementation.cache_tag, getattr(sys, "abiflags", ""))
    return "kernels-" + _digest(repr((_sources(), versions, SYSTEM, target)).encode())


@cache
def _sources() -> str:
    """A kernel holds parts from other files, so all of them make the key."""
    sources = (path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")))
    return _digest(*(text for text in sources if b"numba" in text or b"runtime.jit" in text))


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def _default_root() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("sortal"))


def _private_root() -> Path:
    """What is kept here is run, so it must be a folder that nobody else can write in."""
    user = os.getuid() if hasattr(os, "getuid") else None  # Windows gives each user their own
    (root := Path(tempfile.gettempdir(), f"sortal-cache-{user or 0}")).mkdir(0o700, exist_ok=True)
    found = root.lstat()
    if user is not None and (root.is_symlink() or found.st_uid != user or found.st_mode & 0o022):
        raise PermissionError(f"{root} is not private")
    return root


@cache
def _say_once(text: str) -> None:
    logging.getLogger("sortal").warning(text)
