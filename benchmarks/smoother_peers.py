"""The data, the peers and the direct computation for smoothers.py."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from vsderive.sums import on_compile

Value = TypeVar("Value")
QUERIES, CHECKED = 1000, 24


def _smooth(rng: np.random.Generator, size: int) -> np.ndarray:
    x = rng.normal(0.5, 0.35, 2 * size + 100)
    return x[(x >= 0) & (x <= 1)][:size]


DESIGNS: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "smooth": _smooth,
    "Beta(2, 3)": lambda rng, size: rng.beta(2, 3, size),
    "clustered": lambda rng, size: rng.choice([0.1, 0.25, 0.6, 0.9], size) + 0.025 * rng.normal(size=size),
    "heavy-tailed": lambda rng, size: 0.5 + 0.15 * rng.standard_t(3, size),
}


class Case(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    queries: np.ndarray
    h: float
    """The Gaussian bandwidth for the jobs that are given one."""


def make_case(design: str, n: int, columns: int, everywhere: bool = False) -> Case:
    rng = np.random.default_rng(0)
    X = DESIGNS[design](rng, (n + QUERIES) * columns).reshape(-1, columns)
    y = np.sin(2 * np.pi * X).sum(axis=1) + (0.2 + 0.4 * X[:, 0].clip(0, 1)) * rng.normal(size=len(X))
    return Case(X[:n], y[:n], X[:n] if everywhere else X[n:], 0.2 * n**-0.2)


class Run(NamedTuple):
    seconds: float
    h: np.ndarray
    """Broadcasts to the first CHECKED queries."""
    values: np.ndarray


class Unavailable(Exception):
    """A peer is not installed, or failed. The message says which."""


def best_time(task: Callable[[], Value]) -> tuple[float, Value]:
    """The least wall time of as many runs as fit in 0.3 s, as in smoothers.R."""
    seconds: list[float] = []
    while len(seconds) < 30 and sum(seconds) < 0.3:
        compiled: list[bool] = []
        with on_compile(partial(compiled.append, True)):
            start = time.perf_counter()
            value = task()
            elapsed = time.perf_counter() - start
        if not compiled:
            seconds.append(elapsed)
    return min(seconds), value


def largest_error(case: Case, run: Run, target: str) -> float:
    """Against the direct Gaussian fit at the run's own bandwidth, over the spread of y or the greatest density."""
    queries = case.queries[:CHECKED]
    expected = np.empty(len(queries))
    for k, (query, h) in enumerate(zip(queries, np.broadcast_to(run.h, queries.shape), strict=True)):
        near = np.flatnonzero(np.abs(case.X[:, 0] - query[0]) < 12 * h[0])
        U = (case.X[near] - query) / h
        weights = np.exp(-0.5 * (U * U).sum(axis=1))
        if target == "density":
            expected[k] = weights.sum() / (len(case.X) * np.prod(h * np.sqrt(2 * np.pi)))
        elif weights.sum() < 3 * len(h):
            expected[k] = np.nan  # each program treats a nearly empty window in its own way
        else:
            basis = np.column_stack([np.ones(len(U)), U]).T
            expected[k] = np.linalg.solve(basis * weights @ basis.T, basis * weights @ case.y[near])[0]
    errors = np.abs(run.values[:CHECKED] - expected)[~np.isnan(expected)]
    return float(errors.max() / (expected.max() if target == "density" else case.y.std())) if len(errors) else np.nan


@dataclass(frozen=True)
class Peer:
    name: str
    run: Callable[[Case], Run]
    quadratic: bool = False
    """Whether it visits every pair of points, and so may be too slow to wait for."""


def r_peer(name: str, function: str) -> Peer:
    def run(case: Case) -> Run:
        if not (rscript := shutil.which("Rscript")):
            raise Unavailable("Rscript is not on PATH")
        header = [*case.X.shape, len(case.queries), case.h]
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "numbers")
            np.concatenate([header, case.X.T.ravel(), case.y, case.queries.T.ravel()]).tofile(file)
            command = [rscript, str(Path(__file__).with_name("smoothers.R")), function, str(file)]
            if status := subprocess.run(command, capture_output=True, check=False).returncode:
                raise Unavailable("its R package is not installed" if status == 3 else "it stopped with an error")
            seconds, h, values = np.split(np.fromfile(file), [1, 1 + case.X.shape[1]])
        return Run(seconds[0], h, values)

    return Peer(name, run)


def python_peer(package: str, fit: Callable[[Case], tuple[np.ndarray, np.ndarray]]) -> Peer:
    def run(case: Case) -> Run:
        if not find_spec(package):
            raise Unavailable("it is not installed")
        try:
            seconds, (h, values) = best_time(lambda: fit(case))
        except np.linalg.LinAlgError as error:
            raise Unavailable("it stopped with an error") from error
        return Run(seconds, np.abs(h), values)

    return Peer(package, run, quadratic=True)


def _kernelsmooth_regression(case: Case) -> tuple[np.ndarray, np.ndarray]:
    from kernelsmooth import LocalLinearRegression

    model = LocalLinearRegression("lscv", diag_cov=True).fit(case.X, case.y)
    return model.bandwidth * model.L, model.predict(case.queries)


def _kernelsmooth_density(case: Case) -> tuple[np.ndarray, np.ndarray]:
    from kernelsmooth import KernelDensity

    model = KernelDensity("mlcv", diag_cov=True)
    model.fit(case.X)
    return model.bandwidth * model.L, model.pdf(case.queries, normalize=True)


def _kernelsmooth_classes(case: Case) -> tuple[np.ndarray, np.ndarray]:
    return [_kernelsmooth_density(case._replace(X=case.X[rows])) for rows in (case.y > 0, case.y <= 0)][-1]


def _statsmodels_regression(case: Case) -> tuple[np.ndarray, np.ndarray]:
    from statsmodels.nonparametric.kernel_regression import KernelReg

    model = KernelReg(case.y, case.X, "c" * case.X.shape[1], reg_type="ll", bw="cv_ls")
    return model.bw, model.fit(case.queries)[0]


LOCPOLY, DPILL, SM = r_peer("R locpoly", "locpoly"), r_peer("R dpill", "dpill"), r_peer("R sm", "sm")
DPIK, DENSITY = r_peer("R dpik, bkde", "dpik"), r_peer("R density", "density")
EXACT_CV = python_peer("kernelsmooth", _kernelsmooth_regression), python_peer("statsmodels", _statsmodels_regression)
EXACT_LIKELIHOOD = (python_peer("kernelsmooth", _kernelsmooth_density),)
EXACT_CLASSES = (python_peer("kernelsmooth", _kernelsmooth_classes),)
