"""Local likelihood: time beside R's locfit, and the coverage of its intervals.

python benchmarks/applied.py [families] [coverage]
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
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


if __name__ == "__main__":
    for name, job in {"families": families, "coverage": coverage}.items():
        if name in sys.argv[1:] or len(sys.argv) == 1:
            job(np.random.default_rng(0))
