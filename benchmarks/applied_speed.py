"""The applied fits beside locfit, quantreg, np and rdrobust: their times, their answers and their memory.

    python benchmarks/applied_speed.py [families] [quantiles] [categories] [conditional] [discontinuity]

Times are CPU seconds on one thread. NP_RSCRIPT names another Rscript that has np. The last job needs
`pip install rdrobust rdrobust-rust`.
"""

import os
import subprocess
import sys
import time
import tracemalloc
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import vsderive as vd


def in_r(package, columns, timed, answer):
    """The seconds that `timed` takes, and the numbers in `answer`. Both see the columns by their names."""
    script = f"""
        suppressMessages(library({package})); options(np.messages = FALSE); set.seed(1)
        rows <- matrix(readBin(commandArgs(TRUE), "double", 1e7), ncol = {len(columns)})
        {"; ".join(f"{name} <- rows[, {k + 1}]" for k, name in enumerate(columns))}
        seconds <- system.time({{{timed}}})[["user.self"]]
        cat(sprintf("%.17g", c(seconds, {answer})))"""
    program = os.environ.get("NP_RSCRIPT", "Rscript") if package == "np" else "Rscript"
    with TemporaryDirectory() as folder:
        np.array(list(columns.values()), dtype=float).tofile(path := Path(folder, "data"))
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        printed = subprocess.run([program, "-e", script, path], capture_output=True, check=True, env=environment).stdout
    seconds, *numbers = map(float, printed.split())
    return seconds, np.array(numbers)


def least_time(job, repeats=5):
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        with redirect_stdout(StringIO()):
            job()
        seconds.append(time.process_time() - start)
    return min(seconds)


def report(name, job, peer, seconds, ours, theirs, data=None):
    """`ours` and `theirs` are answers at the same bandwidth. Memory is the peak beyond the data, in units of them."""
    own, memory = least_time(job), ""
    if data is not None:
        tracemalloc.start()
        job()
        memory = f"{tracemalloc.get_traced_memory()[1] / sum(each.nbytes for each in data):.1f}x"
        tracemalloc.stop()
    gap = np.abs(np.subtract(ours, theirs)).max() / np.abs(theirs).max()
    print(f"| {name} | {own:.3f} | {peer} {seconds:.3g} | {seconds / own:.3g}x | {gap:.0e} | {memory} |", flush=True)


def families(random):
    grid, x = np.linspace(0.01, 0.99, 1000)[:, None], random.triangular(0, 0.7, 1, 1_000_000)
    t = np.sin(9 * x) - x**2
    for family, y in (
        ("binomial", 1.0 * (random.logistic(size=len(x)) < t)),
        ("poisson", 1.0 * random.poisson(np.exp(t))),
    ):

        def curve(bandwidth=0.04, family=family, y=y):
            return vd.KernelRegressor(bandwidth, family=family).fit(x[:, None], y).predict(grid)

        # locfit's Gaussian kernel has a standard deviation of its bandwidth over 2.5.
        call = f"""fit <- locfit.raw(lp(x, h = 0.1, nn = 0, deg = 1), y, family = "{family}", kern = "gauss")
            curve <- predict(fit, seq(0.01, 0.99, length.out = 1000))"""
        seconds, theirs = in_r("locfit", {"x": x, "y": y}, call, "curve")
        report(f"{family}, 10⁶ rows, 1,000 points", curve, "locfit", seconds, curve(), theirs, (x, y))
        print(f"| the same, with cross-validation | {least_time(lambda curve=curve: curve('cv'), 2):.3f} | | | | |")


def quantiles(random):
    x = random.triangular(0, 0.7, 1, 100_000)
    y = np.sin(9 * x) - x**2 + (0.8 - 0.5 * x) * random.gumbel(size=len(x))
    grid, columns = np.linspace(x.min(), x.max(), 100)[:, None], {"x": x, "y": y}

    def curve(bandwidth=0.04):
        return vd.KernelRegressor(bandwidth, quantile=0.9).fit(x[:, None], y).predict(grid)

    # lprq solves each point afresh, so a tenth of the points take a tenth of its time.
    seconds, theirs = in_r("quantreg", columns, "fit <- lprq(x, y, h = 0.04, tau = 0.9, m = 10)", "fit$fv")
    report("0.9 quantile, 10⁵ rows, 100 points", curve, "lprq", 10 * seconds, curve()[::11], theirs, (x, y))
    # rqss is slow and can break down where values of x nearly coincide, so it is also given x rounded.
    call, tenths = "fit <- rqss(y ~ qss(x, lambda = 2), tau = 0.9)", np.arange(1, 10) / 10
    for name, column in (("the same, beside a spline", x), ("the same, with x rounded for the spline", x.round(3))):
        seconds, theirs = in_r("quantreg", {"x": column, "y": y}, call, "predict(fit, data.frame(x = 1:9 / 10))")
        report(name, curve, "rqss", seconds, np.interp(tenths, grid[:, 0], curve()), theirs)
    print(f"| the same, with cross-validation | {least_time(lambda: curve('cv'), 2):.3f} | | | | |")


def categories(random):
    x, a, b = random.gamma(5, 0.3, 2000), random.integers(0, 3, 2000), random.choice(4, 2000, p=[0.5, 0.2, 0.2, 0.1])
    y = np.sin(2 * x + 0.3 * a) + 0.3 * (b == 1) + 0.5 * random.standard_normal(2000)
    X = pd.DataFrame({"x": x, "a": pd.Categorical(a), "b": pd.Categorical(b)})
    call = 'bw <- npregbw(y ~ x + factor(a) + factor(b), regtype = "ll", ukertype = "liracine", nmulti = 1)'
    seconds, theirs = in_r("np", {"x": x, "a": a, "b": b, "y": y}, call, "bw$bw, fitted(npreg(bw))")
    ours = vd.KernelRegressor(theirs[:3]).fit(X, y).predict(X)
    name = "cross-validation with a number and two factors, 2,000 rows"
    report(name, lambda: vd.KernelRegressor().fit(X, y), "np", seconds, ours, theirs[3:])


def conditional(random):
    x = random.normal(size=1000)
    y = np.where(random.random(1000) < 0.3, x**2 / 2, -x) + 0.5 * random.standard_normal(1000)
    answer = "bw$xbw, bw$ybw, fitted(npcdens(bw))"
    seconds, theirs = in_r("np", {"x": x, "y": y}, "bw <- npcdensbw(y ~ x, nmulti = 1)", answer)
    ours = vd.ConditionalDensity(theirs[:2]).fit(x[:, None], y).pdf(x[:, None], y)
    name = "cross-validated conditional density, 1,000 rows"
    report(name, lambda: vd.ConditionalDensity().fit(x[:, None], y), "np", seconds, ours, theirs[2:])


def discontinuity(random):
    import rdrobust
    import rdrobust_rust

    x = random.gamma(6, 0.4, 1_000_000) - 2
    y = np.tanh(x) + (x >= 0) * (0.4 - 0.3 * x**2) + 0.6 * random.logistic(size=len(x))
    ours = vd.Discontinuity(bandwidth=0.3).fit(x[:, None], y).jump_
    for peer in (rdrobust, rdrobust_rust):
        seconds, found = least_time(partial(peer.rdrobust, y, x), 3), peer.rdrobust(y, x, h=0.3)
        theirs = np.ravel(found["coef"] if peer is rdrobust_rust else found.coef)[0]
        name = "discontinuity with its bandwidth, 10⁶ rows"
        report(name, lambda: vd.Discontinuity().fit(x[:, None], y), peer.__name__, seconds, ours, theirs, (x, y))


if __name__ == "__main__":
    print("| Job | Seconds | Peer | Ratio | Difference | Memory |\n" + "| --- " * 6 + "|")
    with threadpool_limits(1):
        for job in (families, quantiles, categories, conditional, discontinuity):
            if job.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                job(np.random.default_rng(0))
