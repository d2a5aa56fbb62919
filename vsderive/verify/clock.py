"""Shares of the time limit, so that one slow method does not starve the others.

Shares count the process's CPU time, so a busy machine changes nothing until the limit itself passes on the wall clock.
This is cooperative: it cannot stop a long call into C. The hard limit is the parent's, which kills the process.
"""

from __future__ import annotations

import ctypes
import os
import threading
import time
from collections.abc import Callable
from functools import cache
from typing import TypeVar

T = TypeVar("T")
_TICK = 0.02  # seconds


class Overrun(BaseException):
    """Raised inside work that has used its share. It is no Exception, so that sympy's handlers let it pass."""


class Clock:
    """A budget of `seconds` of CPU time, which also ends at a deadline on the wall clock."""

    def __init__(self, seconds: float, deadline: float | None = None) -> None:
        self.limit, self._start = seconds, time.process_time()
        self._deadline = time.monotonic() + seconds if deadline is None else deadline

    @property
    def spent(self) -> float:
        return time.process_time() - self._start

    @property
    def left(self) -> float:
        """The CPU time that is left to share out."""
        return max(0.0, self.limit - self.spent) if time.monotonic() < self._deadline else 0.0

    def share(self, seconds: float) -> Clock:
        return Clock(min(seconds, self.left), self._deadline)

    def run(self, work: Callable[[], T], seconds: float) -> T:
        """Do the work, or raise TimeoutError once it has used `seconds` or all the time that is left."""
        share = self.share(seconds)
        if not share.limit:
            raise TimeoutError
        watch = _watch_of(os.getpid())
        try:
            try:
                watch.begin(share)
                return work()
            finally:
                watch.end(share)
        except Overrun:
            watch.end(share)
            raise TimeoutError from None


class _Watch:
    """A thread that interrupts work whose share is used up. It serves all shares, since most are very brief."""

    def __init__(self) -> None:
        self._running: dict[Clock, tuple[int, float]] = {}  # the thread, and when it may next be interrupted
        self._lock, self._is_needed = threading.Lock(), threading.Event()
        threading.Thread(target=self._keep, daemon=True).start()

    def begin(self, share: Clock) -> None:
        with self._lock:
            self._running[share] = threading.get_ident(), 0.0
        if not self._is_needed.is_set():
            self._is_needed.set()

    def end(self, share: Clock) -> None:
        with self._lock:
            self._running.pop(share, None)

    def _keep(self) -> None:
        while self._is_needed.wait():
            time.sleep(_TICK)
            with self._lock:
                if not self._running:
                    self._is_needed.clear()
                for share, (thread, due) in self._running.items():
                    if not share.left and time.monotonic() >= due:
                        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(Overrun))
                        # Python drops an exception raised inside a finaliser, so it is raised until the work ends.
                        self._running[share] = thread, time.monotonic() + 0.25


@cache
def _watch_of(process: int) -> _Watch:
    """A forked process has none of its parent's threads."""
    return _Watch()
