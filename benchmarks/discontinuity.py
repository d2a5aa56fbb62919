"""`vd.Discontinuity` beside rdrobust: the time for a million rows, and how often 95% intervals cover the jump.

python benchmarks/discontinuity.py [REPEATS]
"""

import sys
import time
from contextlib import redirect_stdout
from io import StringIO

import numpy as np
import rdrobust
import rdrobust_rust

import vsderive as vd

# The polynomials below and above the cutoff in two designs of Calonico, Cattaneo and Titiunik (2014).
LEE = [0.48, 1.27, 7.18, 20.21, 21.54, 7.33], [0.52, 0.84, -3.00, 7.99, -9.01, 3.56]
LUDWIG_MILLER = [3.71, 2.30, 3.28, 1.45, 0.23, 0.03], [0.26, 18.49, -54.81, 74.30, -45.02, 9.83]


def draw(curves, n, random):
    x = 2 * random.beta(2, 4, n) - 1
    below, above = (np.polynomial.polynomial.polyval(x, curve) for curve in curves)
    return x, np.where(x < 0, below, above) + random.normal(0, 0.1295, n), curves[1][0] - curves[0][0]


def sharp(curves):
    def case(random):
        x, y, jump = draw(curves, 1000, random)
        return x, y, {}, jump

    return case


def fuzzy(random):
    x = random.normal(size=2000)
    treated = random.random(2000) < 0.2 + 0.6 * (x >= 0)
    return x, np.exp(x / 2) + 1.5 * treated + random.standard_t(5, 2000), {"treatment": treated}, 1.5


def grouped(random):
    groups = np.arange(2000) // 25
    x = 0.8 * random.normal(size=80)[groups] + 0.3 * random.normal(size=2000)
    return x, np.sin(x) + (x >= 0) + random.normal(size=80)[groups] + random.normal(size=2000), {"groups": groups}, 1.0


def least_time(work):
    times = []
    for _ in range(3):
        start = time.process_time()
        with redirect_stdout(StringIO()):
            work()
        times.append(time.process_time() - start)
    return min(times)


def main(repeats=500):
    random = np.random.default_rng(0)
    x, y, _ = draw(LEE, 10**6, random)
    print(f"vsderive       {least_time(lambda: vd.Discontinuity().fit(x[:, None], y)):.3f} s of CPU")
    for peer in (rdrobust, rdrobust_rust):
        print(f"{peer.__name__:15}{least_time(lambda peer=peer: peer.rdrobust(y, x)):.3f} s of CPU")
    cases = {"Lee": sharp(LEE), "Ludwig and Miller": sharp(LUDWIG_MILLER), "fuzzy": fuzzy, "groups": grouped}
    for name, case in cases.items():
        covered = 0
        for _ in range(repeats):
            x, y, arguments, jump = case(random)
            low, high = vd.Discontinuity().fit(x[:, None], y, **arguments).interval_
            covered += low <= jump <= high
        print(f"{name:20}{covered / repeats:.1%} covered")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
