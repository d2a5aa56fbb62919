"""How the hot loops are compiled and cached, and how a program learns that compilation has begun."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event

# Compiled functions allocate nothing, so they go without numba's reference counts, which threads would contend for.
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


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only, contiguous view of doubles: one type for a caller's arrays, so that nothing is compiled twice."""
    view = np.ascontiguousarray(array, dtype=float)
    view = view.view() if view.flags.aligned else view.copy()
    view.flags.writeable = False
    return view


def workspace(size: int, allocate: Callable[[int], np.ndarray] = np.zeros) -> np.ndarray:
    """An array that starts on a cache line, where vector loads and stores are fastest."""
    spare = allocate(size + 8)
    return spare[-spare.ctypes.data % 64 // 8 :][:size]


class _FirstCompilation(event.Listener):
    def __init__(self, callback: Callable[[], object]) -> None:
        self.pending = [callback]

    def on_start(self, _: event.Event) -> None:
        if self.pending:
            self.pending.pop()()

    def on_end(self, _: event.Event) -> None:
        """Only the start is of interest."""


@contextmanager
def on_compile(callback: Callable[[], object]) -> Iterator[None]:
    """Within the block, call `callback` once if code has to be compiled because it is not in the disk cache."""
    with event.install_listener("numba:compile", _FirstCompilation(callback)):
        yield
