"""Simulate the coverage of the default regressor's 95% intervals, and its error, on awkward and on plain data.

python benchmarks/interval_coverage.py [WORD ...] [--samples 100] [--save FILE] [--against FILE]

Words choose cases by name. The samples are seeded, so `--save` under one version of vsderive and `--against` under
another compares their errors on the same data.
"""

from __future__ import annotations

import argparse
import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from scipy import signal, special

import vsderive as vd

Function = Callable[[np.ndarray], np.ndarray]
UNIT = np.linspace(0, 1, 41)
ENDS = np.r_[UNIT[:5], UNIT[-5:]]


@dataclass(frozen=True)
class Sample:
    X: np.ndarray
    y: np.ndarray
    keywords: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Case:
    draw: Callable[[np.random.Generator], Sample]
    mean: Function
    points: np.ndarray
    goal: float = 0.90
    options: dict = field(default_factory=dict)


def wave(x: np.ndarray) -> np.ndarray:
    return np.sin(2 * np.pi * x)


def bump(x: np.ndarray) -> np.ndarray:
    return x + 2 * np.exp(-200 * (x - 0.5) ** 2)


def fast_wave(x: np.ndarray) -> np.ndarray:
    return np.sin(10 * np.pi * x)


def season(x: np.ndarray) -> np.ndarray:
    return x + wave(8 * x)


def peaks(x: np.ndarray) -> np.ndarray:
    return sum(2.5 * np.exp(-(((x - place) / 0.025) ** 2)) for place in (0.15, 0.45, 0.8))


def chirp(x: np.ndarray) -> np.ndarray:
    return 4 * np.sqrt(x * (1 - x)) * np.sin(2.1 * np.pi / (x + 0.05))


def surface(X: np.ndarray) -> np.ndarray:
    return wave(X[:, 0]) + X[:, 1]


def logistic(x: np.ndarray) -> np.ndarray:
    return special.expit(10 * (x - 0.5))


def rate(x: np.ndarray) -> np.ndarray:
    return np.exp(1.5 + wave(x))


def power(x: np.ndarray) -> np.ndarray:
    return x**0.75


def series(rng: np.random.Generator, rho: float, n: int = 200, mean: Function = wave, even: bool = True) -> Sample:
    """Stationary AR(1) noise of deviation 0.5, in the order of x."""
    x = np.linspace(0, 1, n) if even else np.sort(rng.random(n))
    shocks = rng.standard_normal(n) * np.r_[1, np.full(n - 1, np.sqrt(1 - rho**2))]
    return Sample(x, mean(x) + 0.5 * signal.lfilter([1], [1, -rho], shocks))


def filtered(rng: np.random.Generator, autoregression: list[float]) -> Sample:
    """A long series, with noise of deviation 0.5."""
    x, noise = np.linspace(0, 1, 5000), signal.lfilter([1], autoregression, rng.standard_normal(50_000))
    return Sample(x, wave(x) + 0.5 * noise[-5000:] / noise.std())


def counts(rng: np.random.Generator, rho: float) -> Sample:
    """Poisson counts, whose rate is the mean times a lognormal series."""
    latent = series(rng, rho, mean=np.zeros_like)
    return Sample(latent.X, rng.poisson(rate(latent.X) * np.exp(latent.y - 0.125)))


def blurred(rng: np.random.Generator, even: bool = True) -> Sample:
    """A series under white noise."""
    latent = series(rng, 0.8, even=even)
    return Sample(latent.X, latent.y + 0.4 * rng.standard_normal(200))


def clusters(rng: np.random.Generator, spread: float = 0.0, named: bool = False) -> Sample:
    """100 clusters of 5 rows, shuffled. The rows of a cluster share an error, and an x up to `spread`."""
    group = rng.permutation(np.repeat(np.arange(100), 5))
    x = rng.random(100)[group] + spread * rng.standard_normal(500)
    y = wave(x) + 0.4 * rng.standard_normal(100)[group] + 0.3 * rng.standard_normal(500)
    return Sample(x, y, {"groups": group} if named else {})


def survey(rng: np.random.Generator, weights: Callable[[np.ndarray], np.ndarray]) -> Sample:
    """A stratum with a higher mean is sampled a fifth as often as the other, and weighted to make up for it."""
    x, rare = rng.random(500), rng.random(500) < 1 / 6
    y = wave(x) + np.where(rare, 0.3, -0.3) + 0.4 * rng.standard_normal(500)
    return Sample(x, y, {"sample_weight": weights(np.where(rare, 5.0, 1.0) * rng.lognormal(0, 0.3, 500))})


def binary(rng: np.random.Generator) -> Sample:
    x = rng.random(500)
    return Sample(x, 1.0 * (rng.random(500) < logistic(x)))


def skewed(rng: np.random.Generator, n: int) -> Sample:
    """A lognormal x, and noise in proportion to the mean, as with the masses of animals' brains and bodies."""
    x = rng.lognormal(0, 1.2, n)
    return Sample(x, power(x) * (1 + 0.3 * rng.standard_normal(n)))


def allometry(x: np.ndarray) -> np.ndarray:
    return 0.2 * x**2.4


def trees(rng: np.random.Generator) -> Sample:
    """Masses that span four orders of magnitude, with noise in proportion, against diameters in whole centimetres."""
    x = np.ceil(rng.lognormal(2.8, 0.9, 130))
    return Sample(x, allometry(x) * rng.lognormal(-0.045, 0.3, 130))


def independent(rng: np.random.Generator, n: int, mean: Function, deviation: float, digits: int = 15) -> Sample:
    x = rng.random(n).round(digits)
    return Sample(x, mean(x) + deviation * rng.standard_normal(n))


def two_columns(rng: np.random.Generator) -> Sample:
    X = rng.random((400, 2))
    return Sample(X, surface(X) + 0.4 * rng.standard_normal(400))


def tail(n: int) -> np.ndarray:
    """From the 90th centile of x to where one observation is expected beyond."""
    return np.exp(1.2 * np.linspace(special.ndtri(0.9), special.ndtri(1 - 1 / n), 15))


CASES = {
    "AR(1) 0.5": Case(partial(series, rho=0.5), wave, UNIT),
    "AR(1) 0.8": Case(partial(series, rho=0.8), wave, UNIT, 0.85),
    "AR(1) 0.5, uneven, n = 1,000": Case(partial(series, rho=0.5, n=1000, mean=bump, even=False), bump, UNIT),
    "AR(1) 0.8 under white noise": Case(blurred, wave, UNIT, 0.85),
    "AR(1) 0.8 under white noise, uneven": Case(partial(blurred, even=False), wave, UNIT, 0.85),
    "AR(1) 0.99, n = 5,000": Case(partial(filtered, autoregression=[1, -0.99]), wave, UNIT, 0.85),
    "AR(2), n = 5,000": Case(partial(filtered, autoregression=[1, -1.5, 0.6]), wave, UNIT, 0.85),
    "counts, AR(1) 0.5": Case(partial(counts, rho=0.5), rate, UNIT, options={"family": "poisson"}),
    "counts, AR(1) 0.8": Case(partial(counts, rho=0.8), rate, UNIT, 0.85, {"family": "poisson"}),
    "clusters that share an x": Case(clusters, wave, UNIT),
    "clusters given as groups": Case(partial(clusters, spread=0.03, named=True), wave, UNIT),
    "survey weights near 1,000": Case(partial(survey, weights=lambda w: 600 * w), wave, UNIT),
    "survey weights that sum to 1": Case(partial(survey, weights=lambda w: w / w.sum()), wave, UNIT),
    "survey weights, whole, declared": Case(
        partial(survey, weights=lambda w: np.round(600 * w)), wave, UNIT, options={"weights": "sampling"}
    ),
    "0/1 response": Case(binary, logistic, UNIT),
    "0/1 response, at the ends": Case(binary, logistic, ENDS),
    "skewed tail, n = 60": Case(partial(skewed, n=60), power, tail(60), 0.85),
    "skewed tail, n = 300": Case(partial(skewed, n=300), power, tail(300), 0.85),
    "noise in proportion to a steep mean": Case(trees, allometry, np.geomspace(4, 60, 20), 0.85),
    "independent wave, in order": Case(partial(series, rho=0.0), wave, UNIT),
    "independent fast wave, in order": Case(partial(series, rho=0.0, mean=fast_wave), fast_wave, UNIT),
    "independent season, in order": Case(partial(series, rho=0.0, mean=season), season, UNIT),
    "independent chirp, in order": Case(partial(series, rho=0.0, n=400, mean=chirp), chirp, UNIT[4:]),
    "independent peaks, in order": Case(partial(series, rho=0.0, n=300, mean=peaks), peaks, UNIT),
    "independent wave, n = 50": Case(partial(independent, n=50, mean=wave, deviation=0.3), wave, UNIT),
    "independent bump": Case(partial(independent, n=300, mean=bump, deviation=0.4), bump, UNIT),
    "independent line": Case(partial(independent, n=150, mean=np.negative, deviation=0.5), np.negative, UNIT),
    "independent, tied x": Case(partial(independent, n=500, mean=wave, deviation=0.5, digits=2), wave, UNIT),
    "independent, two columns": Case(two_columns, surface, np.random.default_rng(0).random((60, 2))),
}


def columns(x: np.ndarray) -> np.ndarray:
    return x.reshape(len(x), -1)


def simulate(case: Case, samples: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each sample and point: whether the interval covers, its width, and the squared error of the fit."""
    truth, points, results = case.mean(case.points), columns(case.points), []
    for seed in range(samples):
        sample = case.draw(np.random.default_rng(seed))
        with warnings.catch_warnings(action="ignore"):
            fit = vd.KernelRegressor(**case.options).fit(columns(sample.X), sample.y, **sample.keywords)
            low, high = fit.predict_interval(points)
            results.append(((low <= truth) & (truth <= high), high - low, (fit.predict(points) - truth) ** 2))
    return tuple(np.swapaxes(results, 0, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--samples", type=int, default=100)
    parser.add_argument("--save", type=Path, help="write each sample's error to this JSON file")
    parser.add_argument("--against", type=Path, help="compare the errors with those in a saved file")
    arguments = parser.parse_args()
    earlier = json.loads(arguments.against.read_text()) if arguments.against else {}
    saved = {}
    print("| Case | Goal | Coverage | At the worst x | Median width | Squared error | Over the saved error |")
    print("|" + " --- |" * 7)
    for name, case in CASES.items():
        if arguments.words and not any(word in name for word in arguments.words):
            continue
        try:
            covers, widths, errors = simulate(case, arguments.samples)
        except Exception as error:
            print(f"| {name} | FAILED: {error!r} |")
            continue
        saved[name] = errors.mean(axis=1).tolist()
        pairs = list(zip(saved[name], earlier.get(name, ()), strict=False))
        growth = f"{np.divide(*np.sum(pairs, axis=0)):.3f}" if pairs else ""
        coverage = f"{covers.mean():.1%} ± {covers.mean(axis=1).std() / np.sqrt(len(covers)):.1%}"
        cells = coverage, f"{covers.mean(axis=0).min():.0%}", f"{np.median(widths):.3g}", f"{errors.mean():.4g}", growth
        print(f"| {name} | {case.goal:.0%} | {' | '.join(cells)} |", flush=True)
    if arguments.save:
        arguments.save.write_text(json.dumps(saved))


if __name__ == "__main__":
    main()
