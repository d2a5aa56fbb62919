"""Shares of the time limit, so that one slow method does not starve the others.

Shares count the process's CPU time, so a busy machine changes nothing until the limit itself passes on the wall clock.
This is cooperative: it cannot stop a long call into C. The hard limit is the parent's, which kills the process.
"""

from __future__ import annotations

import ctypes
import threading
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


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

    def _soonest_end(self) -> float:
        """For how long, on the wall clock, one thread cannot use up the budget."""
        return min(self.left, self._deadline - time.monotonic())

    def run(self, work: Callable[[], T], seconds: float) -> T:
        """Do the work, or raise TimeoutError once it has used `seconds` or all the time that is left."""
        share = self.share(seconds)
        if not share.left:
            raise TimeoutError
        thread, finished, lock = ctypes.c_ulong(threading.get_ident()), threading.Event(), threading.Lock()

        def interrupt() -> None:
            while share.left and not finished.wait(max(share._soonest_end(), 0.01)):
                pass
            # Python drops an exception raised inside a finaliser, so it is raised until the work ends.
            while not finished.is_set():
                with lock:
                    if not finished.is_set():
                        ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(Overrun))
                finished.wait(0.25)

        try:
            try:
                threading.Thread(target=interrupt, daemon=True).start()
                return work()
            finally:
                with lock:
                    finished.set()
        except Overrun:
            finished.set()
            raise TimeoutError from None
