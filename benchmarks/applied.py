"""Local likelihood and categories: their times, the coverage of intervals, and the size of the test of linearity.

python benchmarks/applied.py [families] [categories] [coverage] [effects]
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit

import vsderive as vd

# locfit's Gaussian kernel has a standard deviation of its bandwidth over 2.5.
LOCFIT = """
suppressMessages(library(locfit)); a <- commandArgs(TRUE); d <- matrix(readBin(a[1], "double", 2e6), ncol = 2)
seconds <- system.time({
  fit <- locfit.raw(lp(d[, 1], h = 2.5 * 0.03, nn = 0, deg = 1), d[, 2], family = a[2], kern = "gauss", maxk = 1000)
  curve <- predict(fit, seq(0.001, 0.999, length.out = 1000))
})[["user.self"]]
cat(seconds, curve)
"""
RESPONSES = {
    "binomial": lambda m, random: 1.0 * (random.random(len(m)) < m),
    "poisson": lambda m, random: 1.0 * random.poisson(m),
    "poisson, overdispersed": lambda m, random: 1.0 * random.poisson(random.gamma(2, m / 2)),
    "gamma": lambda m, random: random.gamma(2, m / 2),
}


def mean(family, x):
    return expit(2 * np.sin(5 * x)) if family == "binomial" else np.exp(1 + 1.5 * np.sin(5 * x))


def best_time(job, repeats=3):
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = job()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def families(random):
    grid, x = np.linspace(0.001, 0.999, 1000)[:, None], random.uniform(0, 1, 1_000_000)
    for family in ("binomial", "poisson"):
        y = RESPONSES[family](mean(family, x), random)

        def curve(bandwidth, family=family, y=y):
            return vd.KernelRegressor(bandwidth, family=family).fit(x[:, None], y).predict(grid)

        (given, ours), (chosen, _) = best_time(lambda: curve(0.03)), best_time(lambda: curve("cv"), 2)
        with TemporaryDirectory() as folder:
            np.r_[x, y].tofile(path := Path(folder, "data"))
            printed = subprocess.run(["Rscript", "-e", LOCFIT, path, family], capture_output=True, check=True).stdout
        seconds, *theirs = map(float, printed.split())
        print(
            f"{family}: {given:.3f} s of CPU, {chosen:.2f} s with cross-validation; locfit {seconds:.1f} s "
            f"({seconds / given:.0f}x), and at most {np.abs(theirs / ours - 1).max():.1%} from ours"
        )


def coverage(random, repeats=40):
    points = np.linspace(0.03, 0.97, 20)
    for name, respond in RESPONSES.items():
        family, covered = name.split(",")[0], []
        for _ in range(repeats):
            x = random.uniform(0, 1, 400)
            fit = vd.KernelRegressor(family=family).fit(x[:, None], respond(mean(family, x), random))
            low, high = fit.predict_interval(points[:, None])
            covered.append((low <= mean(family, points)) & (mean(family, points) <= high))
        print(f"{name}: {np.mean(covered):.1%} covered")


def with_categories(n, random):
    """The second factor has no effect."""
    X = pd.DataFrame({"x": random.uniform(0, 1, n), "a": random.choice([*"pqr"], n), "b": random.choice([*"stuv"], n)})
    return X, np.sin(5 * X["x"].to_numpy()) + X["a"].map({"p": 0.0, "q": 0.5, "r": -1.0}).to_numpy()


def categories(random):
    for n in (500, 2000, 100_000):
        X, m = with_categories(n, random)
        y = m + 0.5 * random.standard_normal(n)
        seconds, fit = best_time(lambda X=X, y=y: vd.KernelRegressor().fit(X, y), 2)
        print(f"one number and two factors, n = {n}: {seconds:.2f} s of CPU, bandwidths {fit.bandwidth_.round(3)}")


def effects(random, repeats=60):
    rows, averages = [], []
    for _ in range(repeats):
        X, m = with_categories(300, random)
        fit = vd.KernelRegressor().fit(X, m + 0.5 * random.standard_normal(len(m)))
        low, high = fit.predict_interval(X)
        rows.append(np.mean((low <= m) & (m <= high)))
        table, truth = fit.effects().tables["Average marginal effects"], np.array([np.sin(5), 0.5, -1, 0, 0, 0])
        averages.append((table["low"] <= truth) & (truth <= table["high"]))
    print(f"with categories: {np.mean(rows):.1%} of the curve covered, and of the effects {np.mean(averages):.1%}")
    print(dict(zip(table["column"], np.mean(averages, axis=0).round(2).tolist(), strict=True)))
    for name in ("uneven noise", "groups", "poisson, overdispersed"):
        rejected, covered = [], []
        for _ in range(2 * repeats):
            x, groups = random.uniform(0, 1, 200), np.arange(200) // 5 if name == "groups" else None
            family, slope, y = "gaussian", 1.0, x + (0.2 + x) * random.standard_normal(200)
            if name == "groups":
                x = 0.2 * x + random.uniform(0, 1, 40)[groups]
                y = x + random.standard_normal(40)[groups] + 0.5 * random.standard_normal(200)
            elif name in RESPONSES:
                family, slope, y = "poisson", np.e**2 - np.e, RESPONSES[name](np.exp(1 + x), random)
            found = vd.KernelRegressor(0.2, family=family).fit(x[:, None], y, groups=groups).effects()
            table = found.tables["Average marginal effects"]
            rejected.append(found["p-value of the linear model"] <= 0.05)
            covered.append(table["low"][0] <= slope <= table["high"][0])
        print(f"{name}: a true linear model rejected {np.mean(rejected):.1%}, its slope covered {np.mean(covered):.1%}")


if __name__ == "__main__":
    for name, job in {job.__name__: job for job in (families, categories, coverage, effects)}.items():
        if name in sys.argv[1:] or len(sys.argv) == 1:
            job(np.random.default_rng(0))
