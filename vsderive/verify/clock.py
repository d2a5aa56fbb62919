"""Shares of the time limit, so that one slow method does not starve the others.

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
    def __init__(self, seconds: float) -> None:
        self.limit, self._start = seconds, time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    @property
    def left(self) -> float:
        return max(0.0, self.limit - self.elapsed)

    def run(self, work: Callable[[], T], seconds: float) -> T:
        """Do the work, or raise TimeoutError once it has taken `seconds` or all the time that is left."""
        seconds = min(seconds, self.left)
        if seconds <= 0:
            raise TimeoutError
        thread, finished, lock = ctypes.c_ulong(threading.get_ident()), threading.Event(), threading.Lock()

        def interrupt() -> None:
            # Python drops an exception raised inside a finaliser, so it is raised until the work ends.
            pause = seconds
            while not finished.wait(pause):
                with lock:
                    if not finished.is_set():
                        ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(Overrun))
                pause = 0.25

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
