"""How the hot loops are compiled and cached, and how a program learns that compilation has begun."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
from numba.core import event


def compiled(function: Callable[..., Any]) -> Any:
    """Compile on first use, releasing the GIL. The code is cached beside the source, or else in the user's cache."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # numba found no writable folder
        return numba.njit(**options)(function)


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
