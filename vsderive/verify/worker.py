"""A process that answers pickled questions on its standard input, until that closes."""

from __future__ import annotations

import faulthandler
import gc
import os
import pickle
import queue
import sys
import threading
from typing import Any, BinaryIO

from sympy.core import random

from vsderive.errors import InputError
from vsderive.quick_sympy import quicken_sympy
from vsderive.verify.answers import decide
from vsderive.verify.clock import Overrun
from vsderive.verify.prover.algebra.constants import check_sympys_rounding
from vsderive.verify.result import Result

_GRACE = 3  # seconds past the limit, after which a worker whose parent has not killed it ends itself


def serve() -> None:
    channel = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    # On Windows, a library that looks at the standard input as it loads hangs while a thread is reading from it.
    questions = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    sink = open(os.devnull, "r+")  # noqa: SIM115 - it lasts as long as the process
    for stream in (sys.stdin, sys.stdout):
        os.dup2(sink.fileno(), stream.fileno())
    requests: queue.SimpleQueue[tuple[bytes, float, float]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(questions, requests), daemon=True).start()

    def send(kind: str, content: Any = None) -> None:
        channel.write(pickle.dumps((kind, content)))
        channel.flush()

    # An Overrun that lands in a finaliser is raised again, so it needs no traceback.
    sys.unraisablehook = lambda lost: None if lost.exc_type is Overrun else sys.__unraisablehook__(lost)
    check_sympys_rounding()
    quicken_sympy()
    gc.freeze()
    gc.set_threshold(50_000)  # sympy makes many objects and few cycles
    gc.enable()
    sys.setrecursionlimit(3000)
    while True:
        question, time_limit, wall_limit = requests.get()
        send("started")
        # This watchdog needs no GIL, so it ends even a long call into C after the parent has died.
        faulthandler.dump_traceback_later(wall_limit + _GRACE, exit=True, file=sink)
        random.seed(0)
        try:
            send("final", decide(pickle.loads(question), time_limit, lambda result: send("interim", result)))
        except InputError as error:
            send("final", error)
        except Exception as error:
            send("failed", Result("undecided", f"The checker failed on this claim: {type(error).__name__}: {error}"))
        faulthandler.cancel_dump_traceback_later()


def _listen(questions: BinaryIO, requests: queue.SimpleQueue[tuple[bytes, float, float]]) -> None:
    try:
        while True:
            requests.put(pickle.load(questions))
    finally:
        os._exit(0)
