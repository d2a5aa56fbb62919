"""Worker processes, kept between calls, and killed when a claim's time is up.

They are plain subprocesses. So they need neither fork nor signals, and never import the user's main module.
"""

from __future__ import annotations

import atexit
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from multiprocessing.pool import AsyncResult, ThreadPool
from numbers import Real
from typing import Any

from vsderive.errors import InputError
from vsderive.verify.questions import Question, wall_limit
from vsderive.verify.result import Result

Message = tuple["_Worker", str, Any]
_START = "import gc; gc.disable(); from vsderive.verify.worker import serve; serve()"  # it loads faster so
_LONGEST = 86_400
_MOST_DEFAULT_JOBS = 8
_idle: list[_Worker] = []
_lock = threading.Lock()


class _Worker:
    def __init__(self) -> None:
        # A fixed hash seed makes sympy's sets iterate alike on every run. In a group of its own, the worker does not
        # get the terminal's Ctrl-C; the parent does, and kills it.
        paths = os.pathsep.join(os.path.abspath(path) for path in sys.path)
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-W", "ignore", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONHASHSEED": "0", "PYTHONPATH": paths, "SYMPY_CACHE_SIZE": "20000"},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.owner = os.getpid()
        self.mailbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self.process.stdout is not None
        with self.process.stdout as channel, suppress(Exception):
            while True:
                kind, content = pickle.load(channel)
                self.mailbox.put((self, kind, content))
        self.mailbox.put((self, "ended", None))

    def ask(self, question: Question, time_limit: float, mailbox: queue.SimpleQueue[Message]) -> None:
        assert self.process.stdin is not None
        self.mailbox = mailbox
        request = pickle.dumps((pickle.dumps(question), time_limit, wall_limit(question, time_limit)))
        try:
            self.process.stdin.write(request)
            self.process.stdin.flush()
        except OSError:
            mailbox.put((self, "ended", None))

    def kill(self) -> None:
        assert self.process.stdin is not None
        self.process.kill()
        self.process.wait()
        with suppress(OSError):
            self.process.stdin.close()


@dataclass
class _Job:
    index: int
    best: Result
    limit: float  # on the wall clock
    started: float | None = None


def start_workers(jobs: int | None = None) -> None:
    """Start the processes without waiting for them, so that they load sympy while the caller does something else."""
    workers = [_take() for _ in range(_count(jobs))]
    with _lock:
        _idle.extend(reversed(workers))


def decide_all(
    questions: Iterable[Question],
    time_limit: float = 10,
    jobs: int | None = None,
    on_answer: Callable[[int, Result | InputError], None] = lambda index, answer: None,
) -> list[Result | InputError]:
    """The answer to each question, or the mistake in it. Each has `time_limit` seconds, reading included.

    `on_answer` gets each answer as it comes, with the place of its question.
    """
    if isinstance(time_limit, bool) or not isinstance(time_limit, Real) or not time_limit > 0:
        raise InputError(f"time_limit must be a positive number of seconds, not {time_limit!r}")
    time_limit, most = min(float(time_limit), _LONGEST), _count(jobs)
    waiting = deque(enumerate(questions))
    answers: dict[int, Result | InputError] = {}
    busy: dict[_Worker, _Job] = {}
    mailbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
    try:
        while waiting or busy:
            answered = len(answers)
            while waiting and len(busy) < most:
                index, question = waiting.popleft()
                worker = _take()
                busy[worker] = _Job(index, Result("undecided", "The time ran out."), wall_limit(question, time_limit))
                # The worker aims to finish a little early, so that it seldom has to be killed.
                worker.ask(question, 0.95 * time_limit, mailbox)
            # Short waits, because Windows delivers no Ctrl-C during one.
            with suppress(queue.Empty):
                _receive(*mailbox.get(timeout=0.05), busy, answers)
            for worker, job in list(busy.items()):
                if (
                    job.started is not None
                    and (seconds := time.monotonic() - job.started) > job.limit
                    and mailbox.empty()
                ):
                    worker.kill()
                    answers[busy.pop(worker).index] = replace(job.best, seconds=seconds)
            for index in islice(answers, answered, None):
                on_answer(index, answers[index])
    finally:
        for worker in busy:
            worker.kill()
    return [answers[index] for index in range(len(answers))]


class Desk:
    """Decides questions in the background, so that the caller can go on reading or computing meanwhile."""

    def __init__(self, time_limit: float = 10, jobs: int | None = None) -> None:
        self._time_limit, self._threads = time_limit, ThreadPool(_count(jobs))
        self._tickets: dict[int, tuple[Question, AsyncResult]] = {}

    def ask(self, question: Question) -> None:
        if id(question) not in self._tickets:
            ticket = self._threads.apply_async(decide_all, ([question], self._time_limit, 1))
            self._tickets[id(question)] = (question, ticket)

    def answer(self, question: Question) -> Result | InputError:
        self.ask(question)
        ticket = self._tickets[id(question)][1]
        while not ticket.ready():
            ticket.wait(0.05)  # Windows delivers no Ctrl-C during a wait
        return ticket.get()[0]

    def __enter__(self) -> Desk:
        return self

    def __exit__(self, *exception: object) -> None:
        self._threads.terminate()


def _receive(
    worker: _Worker, kind: str, content: Any, busy: dict[_Worker, _Job], answers: dict[int, Result | InputError]
) -> None:
    if (job := busy.get(worker)) is None:
        return
    if kind == "started":
        job.started = time.monotonic()
    elif kind == "interim":
        job.best = content
    elif kind == "ended" and job.started is None:
        raise RuntimeError(f"the checker's worker process could not start with {sys.executable}")
    else:
        del busy[worker]
        if kind == "ended":
            worker.kill()
            content = Result("undecided", "The worker process ended, perhaps for want of memory.")
        else:
            with _lock:
                _idle.append(worker)
        if kind != "final":
            content = replace(job.best, reason=content.reason) if job.best.verdict == "undecided" else job.best
        answers[job.index] = content


def _count(jobs: int | None) -> int:
    if jobs is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(cores or 1, _MOST_DEFAULT_JOBS)
    if isinstance(jobs, bool) or not isinstance(jobs, int) or jobs < 1:
        raise InputError(f"jobs must be a positive whole number, not {jobs!r}")
    return jobs


def _take() -> _Worker:
    with _lock:
        while _idle:
            worker = _idle.pop()
            if worker.owner == os.getpid():  # a forked child must not share its parent's workers
                if worker.process.poll() is None:
                    return worker
                worker.kill()
    return _Worker()


@atexit.register
def _stop_workers() -> None:
    while _idle:
        if (worker := _idle.pop()).owner == os.getpid():
            worker.kill()
