"""Run compiled loops on several cores. How work is cut up never depends on the number of threads."""

import multiprocessing
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import joblib

Result = TypeVar("Result")

_CHUNK_NANOSECONDS = 1e6
_cores = cache(joblib.cpu_count)


def thread_count() -> int:
    """The cores that this caller may use. joblib sets these variables in its worker processes to their share."""
    if threading.current_thread() is not threading.main_thread() or multiprocessing.current_process().daemon:
        return 1
    limits = [os.environ.get(name, "") for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS")]
    return max(1, min([_cores(), *(int(limit) for limit in limits if limit.isdecimal())]))


def in_chunks(job: Callable[[int, int], Result], count: int, nanoseconds: float, most: int = 64) -> list[Result]:
    """job(start, stop) on at most `most` chunks of range(count), given a rough cost for one item."""
    chunks = min(count, most, int(count * nanoseconds / _CHUNK_NANOSECONDS))
    if chunks < 2:
        return [job(0, count)]
    chunks = 1 << (chunks.bit_length() - 1)
    edges = [count * chunk // chunks for chunk in range(chunks + 1)]
    threads = min(thread_count(), chunks)
    if threads == 1:
        return list(map(job, edges[:-1], edges[1:]))
    # A pool that lives for one call leaves no threads behind for a fork to lose.
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(job, edges[:-1], edges[1:]))
