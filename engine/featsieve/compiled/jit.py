"""How kernels are compiled, and where they are cached."""

import hashlib
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from featsieve.machine import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so Numba's runtime is off: its reference counts cost more than most inner loops here.
# That option is private, which is why pyproject.toml caps Numba's version.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def _cache_folder() -> str:
    # Numba notices an edit to a kernel's own file only, so the folder is named after the code that kernels share.
    shared = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    name = hashlib.sha256(shared).hexdigest()[:16]
    # Nor does it notice that a cached kernel was compiled with bounds checks, or without.
    if numba.config.BOUNDSCHECK:
        name += "-checked"
    return str(cache_folder() / "kernels" / name)


_CACHE_FOLDER = _cache_folder()
# A job's threads import kernels as they come to need them.
_DECORATING = threading.Lock()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    # The folder is read at decoration, so a program's own Numba setting can be put straight back.
    with _DECORATING:
        theirs = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = _CACHE_FOLDER
        try:
            return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
        finally:
            numba.config.CACHE_DIR = theirs


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a function into each kernel that calls it."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))
