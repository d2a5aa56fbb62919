"""When the compiled loops are worth loading, and how a program learns that they are being compiled.

Loading numba takes half a second, and the first compilation several more. So small samples get the plain sums until
those have cost about a second in all. From then on, the process uses the compiled loops for everything.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from types import ModuleType


@dataclass
class Allowance:
    """What the plain sums may still do in this process. The time is estimated from counts, never read off a clock."""

    most_rows: int = 999
    seconds: float = 1.0

    def spend(self, rows: int, seconds: Iterable[float]) -> bool:
        """Whether the plain sums are to do this job. After one refusal, the rest are refused too."""
        self.seconds = self.seconds - sum(seconds) if rows <= self.most_rows and self.seconds >= 0 else -1.0
        return self.seconds >= 0


allowance = Allowance()
_listeners: list[Callable[[], object]] = []


@contextmanager
def one_job() -> Iterator[None]:
    """For a command. It gets a fresh allowance, so that its output depends on nothing that the process did before.

    No later fit will repay the loading, so somewhat larger samples get the plain sums.
    """
    global allowance
    before, allowance = allowance, Allowance(most_rows=1500, seconds=2.0)
    try:
        yield
    finally:
        allowance = before


@cache
def loaded() -> ModuleType:
    return import_module("vsderive.sums.fast.route")


def use_compiled() -> None:
    """Use the compiled loops from now on. The two routes differ in their last bits, so this makes results repeat."""
    loaded()
    allowance.seconds = -1.0


@contextmanager
def on_compile(callback: Callable[[], object]) -> Iterator[None]:
    """Within the block, call `callback` once if code has to be compiled because it is not in the disk cache."""
    _listeners.append(callback)
    try:
        yield
    finally:
        if callback in _listeners:
            _listeners.remove(callback)


def announce_compilation() -> None:
    while _listeners:
        _listeners.pop()()
