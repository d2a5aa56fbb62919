"""Time the estimators beside R's binned smoothers and Python's exact ones, and print the tables of docs/speed.md.

    python benchmarks/smoothers.py [JOB ...] [--design NAME] [--cap SECONDS] [--plot docs/images/speed.png]

Each time is the least of several warm runs of fit and predict. The R peers need Rscript on PATH, with KernSmooth and
sm; the Python ones come with `pip install ".[bench]"`.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import features
import numpy as np
import smoother_peers as peers
from smoother_peers import CHECKED, DESIGNS, Case, Peer, Run, Unavailable, best_time, largest_error, make_case

from vsderive import KernelClassifier, KernelDensity, KernelRegressor, estimator
from vsderive.generated import KERNELS
from vsderive.sums import use_compiled

UP_TO_A_MILLION = (10**3, 10**5, 10**6)
TRIAL, LARGEST_QUADRATIC = 1500, 10**4
COMPACT = [name for name in KERNELS if name != "gaussian"]


@dataclass(frozen=True)
class Job:
    title: str
    target: str
    rule: str | None
    sizes: tuple[int, ...]
    peers: tuple[Peer, ...]
    columns: int = 1
    everywhere: bool = False

    def fit(self, case: Case, kernel: str = "gaussian") -> Any:
        if self.target == "classes":
            return KernelClassifier(bandwidth=self.rule, kernel=kernel).fit(case.X, case.y > 0)
        if self.target == "density":
            return KernelDensity(bandwidth=self.rule, kernel=kernel).fit(case.X)
        given = case.h * KERNELS[kernel].canonical_factor / KERNELS["gaussian"].canonical_factor
        return KernelRegressor(bandwidth=self.rule or given, kernel=kernel).fit(case.X, case.y)

    def run(self, case: Case, kernel: str = "gaussian") -> Run:
        method = {"mean": "predict", "density": "pdf", "classes": "predict_proba"}[self.target]

        def task() -> tuple[Any, np.ndarray]:
            model = self.fit(case, kernel)
            return model, getattr(model, method)(case.queries)

        seconds, (model, values) = best_time(task)
        return Run(seconds, model.bandwidth_at(case.queries[:CHECKED]), values)


JOBS = {
    "given": Job("given h, 1,000 queries", "mean", None, UP_TO_A_MILLION, (peers.LOCPOLY,)),
    "everywhere": Job("given h, at every point", "mean", None, UP_TO_A_MILLION, (peers.LOCPOLY,), everywhere=True),
    "plugin": Job("plug-in h", "mean", "plugin", UP_TO_A_MILLION, (peers.DPILL,)),
    "density": Job("density, plug-in h", "density", "dpi", UP_TO_A_MILLION, (peers.DPIK, peers.DENSITY)),
    "cv": Job("CV", "mean", "cv", UP_TO_A_MILLION, (peers.SM,)),
    "exact": Job("CV, beside exact peers", "mean", "cv", (10**3,), peers.EXACT_CV),
    "cv2": Job("CV, 2 columns", "mean", "cv", (10**4, 10**5), (peers.SM,), 2),
    "cv3": Job("CV, 3 columns", "mean", "cv", (10**4, 10**5), peers.EXACT_CV[:1], 3),
    "cv5": Job("CV, 5 columns", "mean", "cv", (10**4,), peers.EXACT_CV[:1], 5),
    "logistic": Job("classifier, default", "classes", "cv", (10**3, 10**6), ()),
    "likelihood": Job("density, likelihood CV", "density", "mlcv", (10**4,), peers.EXACT_LIKELIHOOD),
    "classes": Job("classifier, likelihood CV", "classes", "mlcv", (10**4,), peers.EXACT_CLASSES),
}
SECTIONS = ("kernels", "variants", "memory", "startup", "commands")
FIRST_FITS = """
import time, numpy as np
from vsderive import KernelRegressor
rng = np.random.default_rng(0)
for n, p, kernel in (1000, 1, "gaussian"), (20000, 1, "gaussian"), (20000, 2, "gaussian"), (20000, 2, "biweight"):
    X, y, start = rng.random((n, p)), rng.random(n), time.perf_counter()
    KernelRegressor(bandwidth="cv" if p == 1 else 0.3, kernel=kernel).fit(X, y).predict(X)
    print(time.perf_counter() - start)
"""


@dataclass
class Comparison:
    """Runs the jobs, and remembers the times and what was skipped."""

    times: dict[tuple[str, str, str], dict[int, float]] = field(default_factory=lambda: defaultdict(dict))
    skipped: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))

    def cells(self, job: Job, design: str, n: int, cap: float) -> tuple[str, str, str]:
        """Our time, the fastest peer's, and their ratio. With no peer, our time stands in for the ratio."""
        case = make_case(design, n, job.columns, job.everywhere)
        ours, rivals = job.run(case), []
        self.times[job.title, design, "vsderive"][n] = ours.seconds
        for peer in job.peers:
            try:
                rivals.append((*self._measure(job, peer, design, case, cap), peer.name))
            except Unavailable as reason:
                self.skipped[peer.name, str(reason)].append(f"{job.title} ({design}, {n:,})")
        if not rivals:
            return _cell(job, case, ours), "", _duration(ours.seconds)
        seconds, cell, name = min(rivals)
        return _cell(job, case, ours), f"{name} {cell}", "≈ " * cell.startswith("≈") + _ratio(seconds / ours.seconds)

    def _measure(self, job: Job, peer: Peer, design: str, case: Case, cap: float) -> tuple[float, str]:
        """A peer's seconds and its cell. One that would take too long is scaled up from a smaller n, and marked."""
        n, known = len(case.X), self.times[job.title, design, peer.name]
        if peer.quadratic and n > TRIAL:
            if n > LARGEST_QUADRATIC:
                raise Unavailable("its time grows as n²")
            size = max(known, default=TRIAL)
            seconds = known[size] if known else peer.run(make_case(design, size, job.columns)).seconds
            if (expected := seconds * (n / size) ** 2) > cap:
                return expected, f"≈ {float(f'{expected:.2g}'):g} s"
        run = peer.run(case)
        known[n] = run.seconds
        return run.seconds, _cell(job, case, run)


def _cell(job: Job, case: Case, run: Run) -> str:
    error = np.nan if job.target == "classes" else largest_error(case, run, job.target)
    return _duration(run.seconds) + ("" if np.isnan(error) else f" ({error:.0e})")


def _duration(seconds: float) -> str:
    return f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def _ratio(ratio: float) -> str:
    return "" if not ratio else f"{ratio:.1f}" if ratio < 10 else f"{ratio:,.0f}"


def _print_row(cells: list[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def _print_heading(cells: list[str]) -> None:
    print()
    _print_row(cells)
    _print_row(["---"] * len(cells))


def print_kernels(jobs: list[Job], largest: int) -> None:
    """Each compact kernel's time over the Gaussian's, on the smooth design."""
    _print_heading(["Job", "n", "gaussian", *COMPACT])
    for job in jobs:
        n = min(job.sizes[-1 if job.columns == 1 else 0], largest)
        case = make_case("smooth", n, job.columns, job.everywhere)
        gaussian = job.run(case).seconds
        ratios = [_ratio(job.run(case, kernel).seconds / gaussian) for kernel in COMPACT]
        _print_row([job.title, f"{n:,}", _duration(gaussian), *ratios])


def print_variants(n: int) -> None:
    """Variance stabilisation against CV, and standard errors against a plain prediction, on the smooth design."""
    X, y, queries, _ = make_case("smooth", n, 1)
    _print_heading([f"Task, n = {n:,}", "Time", "Against", "Times as long"])

    def compare(against: str, tasks: dict[str, Callable[[], object]]) -> None:
        seconds = {name: best_time(task)[0] for name, task in tasks.items()}
        for name in list(tasks)[1:]:
            _print_row([name, _duration(seconds[name]), against, _ratio(seconds[name] / next(iter(seconds.values())))])

    def fitting(rule: str) -> Callable[[], object]:
        return lambda: KernelRegressor(bandwidth=rule).fit(X, y).predict(queries)

    compare('`"cv"`', {f'`"{rule}"`': fitting(rule) for rule in ("cv", "vs", "vs-exact")})

    def defined() -> object:
        return estimator("local-linear").fit(X, y).predict(queries)

    compare('`"cv"`', {"cv": fitting("cv"), '`vd.estimator("local-linear")`': defined})
    model = KernelRegressor().fit(X, y)
    model.predict_interval(queries)
    tasks = {
        "predict": lambda: model.predict(X),
        "standard errors at every point": lambda: model.predict(X, return_std=True),
        "intervals at every point": lambda: model.predict_interval(X),
    }
    compare("`predict`", tasks)


def print_memory(n: int) -> None:
    """The peak of what fit and predict allocate, on the smooth design."""
    X, y, queries, h = make_case("smooth", n, 1)
    _print_heading([f"Regression, n = {n:,}", "Peak memory over the size of X and y"])
    for rule in (h, "plugin", "cv", "vs", "vs-exact"):
        tracemalloc.start()
        KernelRegressor(bandwidth=rule).fit(X, y).predict(queries)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        _print_row(["given h" if rule == h else f'`"{rule}"`', f"{peak / (X.nbytes + y.nbytes):.1f}"])


def print_startup() -> None:
    """The first fits of a new process, after its imports, with an empty cache and then a full one."""
    _print_heading(["Cache", "First fit", "Then a fit by each other method"])
    with tempfile.TemporaryDirectory() as folder:
        for cache in ("empty", "full"):
            environment = {**os.environ, "NUMBA_CACHE_DIR": folder}
            output = subprocess.check_output([sys.executable, "-c", FIRST_FITS], env=environment, text=True)
            first, *others = map(float, output.split())
            _print_row([cache, _duration(first), _duration(sum(others))])


def save_plot(comparison: Comparison, design: str, path: str) -> None:
    from matplotlib.figure import Figure

    jobs = [JOBS[name] for name in ("given", "plugin", "cv") if comparison.times[JOBS[name].title, design, "vsderive"]]
    figure = Figure(figsize=(3.2 * len(jobs), 3.1), layout="constrained")
    for job, axes in zip(jobs, figure.subplots(1, len(jobs), sharey=True, squeeze=False)[0], strict=True):
        for name in ("vsderive", *(peer.name for peer in job.peers)):
            if times := comparison.times[job.title, design, name]:
                axes.loglog(list(times), list(times.values()), "o-", label=name, linewidth=1 + (name == "vsderive"))
        axes.set(title=job.title, xlabel="n")
        axes.legend(frameon=False, fontsize="small", loc="best")
    figure.axes[0].set_ylabel("seconds to fit and predict")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"of {', '.join([*JOBS, *SECTIONS])}; default: all")
    parser.add_argument("--design", action="append", choices=DESIGNS, help="default: all")
    parser.add_argument("--cap", type=float, default=2, help="seconds beyond which an exact peer's time is estimated")
    parser.add_argument("--largest", type=float, default=1e6, help="the greatest n")
    parser.add_argument("--plot", help="a PNG file for time against n")
    options = parser.parse_args()
    if unknown := set(options.jobs) - {*JOBS, *SECTIONS}:
        parser.error(f"unknown job: {', '.join(sorted(unknown))}")
    warnings.simplefilter("ignore")
    use_compiled()
    chosen, designs = options.jobs or [*JOBS, *SECTIONS], options.design or list(DESIGNS)
    jobs, comparison = [JOBS[name] for name in chosen if name in JOBS], Comparison()
    if jobs:
        _print_heading(["Job", "n", "vsderive (error)", "Fastest peer (error)", *designs])
    for job in jobs:
        print(f"{job.title} ...", file=sys.stderr)
        job.run(make_case("smooth", 9000 // job.columns, job.columns, job.everywhere))
        for n in (n for n in job.sizes if n <= options.largest):
            cells = [comparison.cells(job, design, n, options.cap) for design in designs]
            _print_row([job.title, f"{n:,}", *cells[0][:2], *(ratio for _, _, ratio in cells)])
    if "kernels" in chosen:
        print_kernels([JOBS[name] for name in ("given", "everywhere", "cv", "cv2")], int(options.largest))
    if "variants" in chosen:
        print_variants(int(options.largest))
    if "memory" in chosen:
        print_memory(10 * int(options.largest))
    if "startup" in chosen:
        print_startup()
    if "commands" in chosen:
        print()
        features.main()
    for (peer, reason), places in comparison.skipped.items():
        print(f"\nSkipped {peer}, because {reason}: {'; '.join(places)}.", file=sys.stderr)
    if options.plot:
        save_plot(comparison, designs[0], options.plot)


if __name__ == "__main__":
    main()
