"""A process that answers pickled questions on its standard input, until that closes."""

from __future__ import annotations

import faulthandler
import gc
import os
import pickle
import queue
import sys
import threading
from typing import Any

from sympy.core import random

from vsderive.errors import InputError
from vsderive.verify.answers import decide
from vsderive.verify.prover.algebra.constants import check_sympys_rounding
from vsderive.verify.result import Result

_GRACE = 3  # seconds past the limit, after which a worker whose parent has not killed it ends itself


def serve() -> None:
    channel = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    sink = open(os.devnull, "w")  # noqa: SIM115 - it lasts as long as the process
    os.dup2(sink.fileno(), sys.stdout.fileno())
    requests: queue.SimpleQueue[tuple[bytes, float, float]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()

    def send(kind: str, content: Any = None) -> None:
        channel.write(pickle.dumps((kind, content)))
        channel.flush()

    check_sympys_rounding()
    gc.freeze()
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


def _listen(requests: queue.SimpleQueue[tuple[bytes, float, float]]) -> None:
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


if __name__ == "__main__":
    serve()
