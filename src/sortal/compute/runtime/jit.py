"""The decorators for all compiled code. They own its options."""

from collections.abc import Callable
from typing import Any

import numba

from sortal.compute.runtime.kernel_cache import KernelCache

# Without Numba's runtime a kernel cannot allocate, and so threads never fight over the reference
# counts of the arrays that they share. Callers pass scratch space in.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, release the GIL, and keep the machine code for later runs."""
    compiled = numba.njit(**_OPTIONS, fastmath=False)(function)
    compiled._cache = KernelCache(function)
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
