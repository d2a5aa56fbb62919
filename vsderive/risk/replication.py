"""Replications through joblib, on this machine or a Dask cluster, with results that depend on the seed alone."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed, parallel_config
from joblib.externals.loky.process_executor import TerminatedWorkerError
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from vsderive.errors import InputError, optional_module
from vsderive.risk.sampling import Sampler
from vsderive.sums import use_compiled
from vsderive.theory.kernels import whole_number

MOST_REPEATS = 20_000
_CONNECT_SECONDS = 10

Measure = Callable[[np.ndarray, np.ndarray | None], Any]


@dataclass(frozen=True)
class Failure:
    """A replication that gave no estimate, by its number from 1."""

    replication: int
    message: str
    refused: bool = False  # by the estimator, as bad input


class Runner:
    """Holds the connection and the progress bar for as long as a study lasts."""

    def __init__(self, repeats: int, seed: int, jobs: int | None, scheduler: str | None, progress: bool | None) -> None:
        self.repeats = whole_number(repeats, "repeats", 2, MOST_REPEATS)
        self.seed = whole_number(seed, "seed", 0, 2**63)
        if jobs is not None and whole_number(jobs, "the number of jobs", -cpu_count(), 256) == 0:
            raise InputError("the number of jobs cannot be 0; -1 uses every core")
        self._jobs, self._scheduler = -1 if scheduler and jobs is None else jobs, scheduler
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            console=Console(stderr=True),
            redirect_stdout=False,
            disable=not (sys.stderr.isatty() if progress is None else progress),
        )

    def __enter__(self) -> "Runner":
        with ExitStack() as stack:
            if self._scheduler is not None:
                client = stack.enter_context(_connect(self._scheduler))
                stack.enter_context(parallel_config(backend="dask", client=client))
            if not self._bar.disable:
                stack.enter_context(self._bar)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: Any) -> None:
        self._stack.__exit__(*exception)

    def run(self, title: str, sampler: Sampler, n: int, measure: Measure) -> tuple[list[Any], tuple[Failure, ...]]:
        """`measure` of each sample, in order, and the failures. Every estimator meets the same samples."""
        bar = self._bar.add_task(title, total=self.repeats)
        calls = (delayed(_replicate)(sampler, n, measure, self.seed, k) for k in range(self.repeats))
        outcomes = []
        # Closing the stream stops the workers, wherever an interrupt lands.
        with _workers_watched(), closing(Parallel(n_jobs=self._jobs, return_as="generator")(calls)) as stream:
            for outcome in stream:
                outcomes.append(outcome)
                self._bar.advance(bar)
        failures = tuple(outcome for outcome in outcomes if isinstance(outcome, Failure))
        if len(failures) == self.repeats and all(failure.refused for failure in failures):
            raise InputError(f"every replication was refused: {failures[0].message}")
        return [outcome for outcome in outcomes if not isinstance(outcome, Failure)], failures


@contextmanager
def _workers_watched() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Dask is optional, so its exception is known only by name.
        if isinstance(error, TerminatedWorkerError) or type(error).__name__ == "KilledWorker":
            raise InputError("a worker process was killed, perhaps for lack of memory; try fewer jobs") from None
        raise


def describe(failures: tuple[Failure, ...], repeats: int) -> str:
    first = failures[0]
    return (
        f"{len(failures)} of {repeats} replications failed, and the figures are those of the rest. "
        f"The first, number {first.replication}: {first.message}"
    )


def _connect(address: str) -> Any:
    distributed = optional_module("distributed", "dask", "a scheduler")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    try:
        client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
    except TimeoutError:
        client.close()
        raise InputError(f"the Dask scheduler at {address} has no workers; start one with `dask worker`") from None
    return client


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _replicate(sampler: Sampler, n: int, measure: Measure, seed: int, k: int) -> Any:
    use_compiled()  # or the last bits would depend on what each worker has done before
    X, y = sampler.draw(n, np.random.default_rng([seed, n, k]))
    try:
        # The last digits of a BLAS result depend on its number of threads, which joblib's back ends set differently.
        with _thread_pools().limit(limits=1, user_api="blas"), warnings.catch_warnings():
            # The figures show what a warning is about, and the caller's filters would not reach every worker.
            warnings.simplefilter("ignore")
            return measure(X, y)
    except InputError as error:
        return Failure(k + 1, str(error), refused=True)
    except Exception as error:
        return Failure(k + 1, f"{type(error).__name__}: {error}")
