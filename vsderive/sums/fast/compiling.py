"""How the hot loops are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event

from vsderive.errors import InputError
from vsderive.sums.compiler import announce_compilation

if numba.config.DISABLE_JIT:
    raise InputError("this job needs the compiled kernel sums, but NUMBA_DISABLE_JIT is set; unset it")

# Compiled functions allocate nothing, so they go without numba's reference counts, which threads would contend for.
# That option, and the naming of the cache below, are not documented by numba, so pyproject.toml bounds its version.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_SOURCES = sorted(Path(__file__).parent.glob("[a-z]*.py"))
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]


def compiled(function: Callable[..., Any]) -> Any:
    """Compile on first use, releasing the GIL. The code is cached beside the source, or else in the user's cache."""
    # numba checks only the function's own file, not the helpers and constants that it takes from others. It names the
    # cache's files after the function, so with the digest in the name an edit anywhere in this package is noticed.
    function.__qualname__ += f"_{_DIGEST}"
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # numba found no writable folder
        return numba.njit(**_OPTIONS)(function)


def inner(function: Callable[..., Any]) -> Any:
    """A part of compiled functions. It cannot be called from Python."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)


def workspace(size: int, allocate: Callable[[int], np.ndarray] = np.zeros) -> np.ndarray:
    """An array that starts on a cache line, where vector loads and stores are fastest."""
    spare = allocate(size + 8)
    return spare[-spare.ctypes.data % 64 // 8 :][:size]


class _Announcer(event.Listener):
    def on_start(self, _: event.Event) -> None:
        announce_compilation()

    def on_end(self, _: event.Event) -> None:
        """Only the start is of interest."""


event.register("numba:compile", _Announcer())
