"""Time every command as a whole process, and the same work through a warm API, on a small and a large input.

python benchmarks/features.py
"""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import vsderive as vd

DERIVATIONS = Path(__file__).resolve().parents[1] / "derivations"
SCENARIO = {"m": "sin(3*x)", "variance": "0.1 + x", "density": "2 - x", "domain": {"x": (0, 1)}}
STUDY = """
[scenario.s]
m = "sin(3*x)"
variance = "0.1 + x"
density = "2 - x"
domain = {{ x = [0, 1] }}
[[table]]
scenario = "s"
[[simulation]]
scenario = "s"
n = {n}
repeats = 100
estimators = [{{ bandwidth = "cv" }}]
"""


def least_time(work, runs=2):
    def once():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(runs))


def command(*words):
    return partial(
        subprocess.run, [sys.executable, "-m", "vsderive", *map(str, words)], capture_output=True, check=True
    )


def data_jobs(folder, n):
    rng = np.random.default_rng(0)
    x = rng.gamma(3, size=n)
    y = np.sin(x) + rng.normal(size=n)
    X, label, file = x[:, None], y > 0, folder / f"{n}.csv"
    np.savetxt(file, np.c_[x, y, label], fmt="%.8g", delimiter=",", header="x,y,label", comments="")
    new = X[:1000]
    spread = "avg(Y**2)/avg(1) - (avg(Y)/avg(1))**2"
    yield (
        f"fit, {n:,} rows",
        command("fit", file, "--x", "x", "--y", "y"),
        (lambda: vd.KernelRegressor().fit(X, y).predict(new, return_std=True)),
    )
    yield (
        f"classify, {n:,} rows",
        command("classify", file, "--x", "x", "--y", "label"),
        (lambda: vd.KernelClassifier().fit(X, label).predict_proba(new)),
    )
    yield f"density, {n:,} rows", command("density", file, "--x", "x"), lambda: vd.KernelDensity().fit(X).pdf(new)
    yield (
        f"an estimator of your own, {n:,} rows",
        None,
        (lambda: vd.estimator(spread, bandwidth=0.2).fit(X, y).predict(new, return_std=True)),
    )


def simulation_job(folder, n):
    file = folder / f"{n}.toml"
    file.write_text(STUDY.format(n=n))
    return (
        f"simulate, 100 fits of {n:,} rows",
        command("simulate", file),
        (lambda: vd.Scenario(**SCENARIO).simulate(vd.KernelRegressor(), n=n, repeats=100, seed=0)),
    )


def jobs(folder):
    yield (
        '`python -c "import pandas"`, for scale',
        partial(subprocess.run, [sys.executable, "-c", "import pandas"]),
        None,
    )
    yield "`--help`", command("--help"), None
    # Derivations are remembered, so only a new process times them; benchmarks/derive.py has more.
    yield "derive Nadaraya–Watson", command("derive", "nadaraya-watson"), None
    yield "derive it in three dimensions", command("derive", "nadaraya-watson", "--dim", 3), None
    yield "check one claim", None, lambda: vd.check("log(1 + t) <= t", declare={"t": "positive"})
    yield "check the tutorial file", command("check", DERIVATIONS / "tutorial.toml"), None
    yield "check both papers, with a report", command("check", DERIVATIONS, "--report", folder / "report.html"), None
    small = simulation_job(folder, 200)
    yield "table of three rules", command("table", folder / "200.toml"), lambda: vd.Scenario(**SCENARIO).table()
    yield "all the papers' tables", command("table", DERIVATIONS / "nishida-kanazawa-tables.toml"), None
    yield from (small, simulation_job(folder, 20_000))
    rng = np.random.default_rng(0)
    X, y = rng.random((500, 20)), rng.normal(size=500)
    yield (
        "200 intervals, 500 rows of 20 columns",
        None,
        lambda: vd.KernelRegressor(0.5).fit(X, y).predict_interval(X[:200]),
    )
    for n in (200, 1_000_000):
        yield from data_jobs(folder, n)


def main():
    print("| Job | Command, s | Warm API, s |\n| --- | --- | --- |")
    with TemporaryDirectory() as folder:
        for name, *works in jobs(Path(folder)):
            print(f"| {name} | {' | '.join(f'{least_time(work):.2g}' if work else '' for work in works)} |", flush=True)


if __name__ == "__main__":
    main()
