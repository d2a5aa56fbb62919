"""Measure the statistical quality of KernelRegressor by simulation, and print Markdown tables.

python benchmarks/regression_quality.py [flatness] [h0] [eta] [coverage] [default] [--effort 1.0]
"""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import stats

import vsderive as vd

Function = Callable[[np.ndarray], np.ndarray]
Rows = Iterator[list[str]]


@dataclass(frozen=True)
class Design:
    """Independent columns with one distribution, and normal noise."""

    x: stats.rv_continuous
    mean: Function
    deviation: Function
    dim: int = 1

    def sample(self, n: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng(seed)
        X = self.x.ppf(rng.random((n, self.dim)))
        return X, self.mean(X) + self.deviation(X) * rng.standard_normal(n)

    def grid(self, points: int) -> np.ndarray:
        """Even over the whole support, its ends included."""
        return self._product(np.linspace(*self.x.support(), points))

    def squared_error(self, predict: Function) -> float:
        """Integrated against the density of x."""
        points = self._product(self.x.ppf((np.arange(count := 400 if self.dim == 1 else 50) + 0.5) / count))
        return float(np.mean((predict(points) - self.mean(points)) ** 2))

    def _product(self, line: np.ndarray) -> np.ndarray:
        return np.stack(np.meshgrid(*[line] * self.dim), axis=-1).reshape(-1, self.dim)


def normal(mean: float, deviation: float, low: float, high: float) -> stats.rv_continuous:
    return stats.truncnorm((low - mean) / deviation, (high - mean) / deviation, mean, deviation)


def wave(X: np.ndarray) -> np.ndarray:
    return np.sin(2 * np.pi * X[:, 0]) + X[:, 1:].sum(axis=1)


def constant(value: float) -> Function:
    return lambda X: np.full(len(X), value)


A = Design(normal(0.5, 0.35, 0, 1), wave, lambda X: 0.2 + 0.4 * X[:, 0])
B = Design(stats.truncexpon(4, scale=0.25), wave, constant(0.3))
A2 = Design(A.x, wave, A.deviation, dim=2)
UNIFORM = stats.uniform()
VARIED = {
    "A": A,
    "B": B,
    "bump": Design(UNIFORM, lambda X: X[:, 0] + 2 * np.exp(-200 * (X[:, 0] - 0.5) ** 2), constant(0.4)),
    "line": Design(UNIFORM, lambda X: 2 * X[:, 0], constant(0.5)),
    "step": Design(stats.beta(2, 2), lambda X: 1.0 * (X[:, 0] > 0.4), constant(0.25)),
    "U-shaped x": Design(stats.beta(0.4, 0.4), lambda X: np.cos(9 * X[:, 0]), constant(0.3)),
}


def true_flatness(design: Design, fit: vd.KernelRegressor, X: np.ndarray) -> float:
    """The largest over the smallest Σ lᵢ² σ²(Xᵢ), summed directly."""
    points = design.grid(101 if design.dim == 1 else 15)
    squares = (((X - points[:, None]) / fit.bandwidth_at(points)[:, None]) ** 2).sum(axis=2)
    K = np.exp((squares.min(axis=1, keepdims=True) - squares) / 2)
    variance = K**2 @ design.deviation(X) ** 2 / K.sum(axis=1) ** 2
    return float(variance.max() / variance.min())


def flatness(effort: float) -> Rows:
    """Largest over smallest true conditional variance (median), and the mean integrated squared error"""
    yield ["Design", "n", "samples", "fixed", '"vs"', '"vs-exact"']
    for name, design, n, samples in [
        ("A", A, 500, 40),
        ("A", A, 5000, 20),
        ("B", B, 500, 40),
        ("B", B, 5000, 20),
        ("A, two columns", A2, 5000, 5),
    ]:
        cells, seeds = [], range(round(samples * effort) or 1)
        for rule in ("cv", "vs", "vs-exact"):
            results = []
            for X, y in (design.sample(n, seed) for seed in seeds):
                fit = vd.KernelRegressor(rule, degree=0).fit(X, y)
                results.append((true_flatness(design, fit, X), design.squared_error(fit.predict)))
            ratios, errors = np.transpose(results)
            cells.append(f"{np.median(ratios):.3g}; {errors.mean():.4f}")
        yield [name, f"{n:,}", str(len(seeds)), *cells]


def h0(effort: float) -> Rows:
    """The simulation of Nishida and Kanazawa with 10,000 points in (-1, 1), where h0 n^(1/5) tends to 6.4567"""
    design = Design(normal(0, 2, -3, 3), lambda X: X[:, 0] ** 2 / 2, lambda X: np.sqrt(0.05 * abs(X[:, 0]) + 0.01))
    n = round(10_000 / (design.x.cdf(1) - design.x.cdf(-1)))
    yield ["Procedure", "samples", "converged", "median h0 n^(1/5)", "quartiles"]
    for name, published in (("default", False), ("as published", True)):
        constants, converged = [], 0
        for X, y in (design.sample(n, seed) for seed in range(round(100 * effort) or 1)):
            fit = vd.KernelRegressor("vs", region=(-1, 1), as_published=published).fit(X, y)
            constants.append(fit.h0_ * np.count_nonzero(abs(X) <= 1) ** 0.2)
            converged += fit.converged_
        low, median, high = np.quantile(constants, [0.25, 0.5, 0.75])
        yield [name, str(len(constants)), str(converged), f"{median:.2f}", f"{low:.2f} to {high:.2f}"]


def eta(effort: float) -> Rows:
    """Case 3 of Nishida and Kanazawa at n = 5,000: the mean integrated squared error of the "vs" bandwidth"""
    yield ["σ_X", "samples", "η = ½", "estimated η*", "ratio"]
    for deviation in (0.5, 1.0):
        design = Design(normal(0, deviation, -0.5, 0.5), wave, constant(0.5), dim=2)
        samples = [design.sample(5000, seed) for seed in range(round(6 * effort) or 1)]
        equal, best = (
            np.mean([design.squared_error(vd.KernelRegressor("vs", eta=shares).fit(X, y).predict) for X, y in samples])
            for shares in ("equal", "optimal")
        )
        yield [str(deviation), str(len(samples)), f"{equal:.4f}", f"{best:.4f}", f"{best / equal:.2f}"]


def coverage(effort: float) -> Rows:
    """Coverage of 95% intervals and bands at 41 even points from 0 to 1"""
    yield ["Design", "n", "rule", "samples", "on average", "at the worst x", "whole band"]
    cases = [(500, "cv", 300), (5000, "cv", 150), (500, "vs-exact", 150)]
    for name, design in (("A", A), ("B", B)):
        points, truth = design.grid(41), design.mean(design.grid(41))
        for n, rule, samples in cases:
            hits = []
            for seed in range(round(samples * effort) or 1):
                fit = vd.KernelRegressor(rule).fit(*design.sample(n, seed))
                ends = [fit.predict_interval(points, simultaneous=whole) for whole in (False, True)]
                hits.append([(low <= truth) & (truth <= high) for low, high in ends])
            pointwise, band = np.swapaxes(hits, 0, 1)
            shares = pointwise.mean(), pointwise.mean(axis=0).min(), band.all(axis=1).mean()
            yield [name, f"{n:,}", f'"{rule}"', str(len(hits)), *(f"{share:.1%}" for share in shares)]


def default(effort: float) -> Rows:
    """Mean integrated squared error at n = 150: the default fit, and statsmodels' local linear cross-validation"""
    from statsmodels.nonparametric.kernel_regression import KernelReg

    yield ["Design", "samples", "vsderive", "statsmodels", "ratio"]
    for name, design in VARIED.items():
        errors = []
        for X, y in (design.sample(150, seed) for seed in range(round(15 * effort) or 1)):
            with warnings.catch_warnings(action="ignore"):
                peer = KernelReg(y, X, var_type="c", reg_type="ll", bw="cv_ls")
                theirs = design.squared_error(lambda points, peer=peer: peer.fit(points)[0])
            errors.append((design.squared_error(vd.KernelRegressor().fit(X, y).predict), theirs))
        ours, theirs = np.mean(errors, axis=0)
        yield [name, str(len(errors)), f"{ours:.4f}", f"{theirs:.4f}", f"{ours / theirs:.3f}"]


STUDIES = {study.__name__: study for study in (flatness, h0, eta, coverage, default)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help="any of: " + ", ".join(STUDIES))
    parser.add_argument("--effort", type=float, default=1.0, help="multiplies the number of samples")
    arguments = parser.parse_args()
    if unknown := set(arguments.studies) - set(STUDIES):
        parser.error(f"unknown study {unknown.pop()!r}")
    for name in arguments.studies or STUDIES:
        print(f"\n{STUDIES[name].__doc__}\n")
        for index, row in enumerate(STUDIES[name](arguments.effort)):
            print("| " + " | ".join(row) + " |" + ("" if index else "\n|" + " --- |" * len(row)), flush=True)


if __name__ == "__main__":
    main()
