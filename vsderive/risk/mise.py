"""The exact MISE at a bandwidth, its least value, and the sample size at which one estimator overtakes another."""

import math
from bisect import bisect_left
from numbers import Real
from typing import Any

import numpy as np
import sympy as sp

from vsderive.errors import InputError
from vsderive.risk.linear import LinearEstimator
from vsderive.risk.model import Model
from vsderive.risk.quadrature import Estimate
from vsderive.risk.sampling import Sampler
from vsderive.risk.solution import NoAnswer

LARGEST_N = 10**9
_LOG_STEP = math.log(2) / 3  # between the bandwidths from which the least MISE is located
_POLISH = 1e-3  # the step of the parabola that then refines it
_FIRST_STEP, _LAST_STEP = -60, 24


def read_bandwidths(h: Any, dim: int) -> np.ndarray:
    given = list(h) if isinstance(h, list | tuple) or np.ndim(h) else [h]
    numbers = all(
        isinstance(each, Real) and not isinstance(each, bool) and 0 < float(each) < math.inf for each in given
    )
    if not numbers or len(given) not in (1, dim):
        raise InputError(f"h must be 'optimal', or a positive number, or one for each of the {dim} axes, not {h!r}")
    return np.full(dim, given, dtype=float)


class Mise(float):
    """A number, with its two parts, a bound on its error, and the bandwidth `h` for each axis."""

    squared_bias: float
    integrated_variance: float
    error: float
    h: np.ndarray

    @classmethod
    def of(cls, squared_bias: Estimate, variance: Estimate, h: np.ndarray) -> "Mise":
        total = squared_bias.plus(variance)
        mise = cls(total.value)
        mise.squared_bias, mise.integrated_variance = squared_bias.value, variance.value
        mise.error, mise.h = float(total.error), h
        return mise

    @property
    def bounded(self) -> Estimate:
        return Estimate(float(self), self.error)


class ExactRisk:
    """One linear estimator against one target. The two integrals do not depend on n, so each h is done once."""

    def __init__(self, model: Model, target: sp.Expr) -> None:
        self._estimator, self._target, self._dim = LinearEstimator(model), target, model.dim
        self._parts: dict[tuple[float, ...], tuple[Estimate, Estimate]] = {}
        drawn = Sampler(model.population).points(500, np.random.default_rng(0))
        self._log_scale = float(np.log(np.ptp(np.quantile(drawn, [0.25, 0.75], axis=0), axis=0)).mean())

    def at(self, h: np.ndarray, n: float) -> Mise:
        if tuple(h) not in self._parts:
            self._parts[tuple(h)] = self._estimator.parts(h, self._target)
        squared_bias, variance = self._parts[tuple(h)]
        return Mise.of(squared_bias, variance.times(1 / n), h)

    def least(self, n: float) -> Mise:
        """At the best single bandwidth."""
        h = np.full(self._dim, self.located(n)[0])
        left, middle, right = (self.at(h * math.exp(k * _POLISH), n) for k in (-1, 0, 1))
        if (curvature := left - 2 * middle + right) <= 0:
            return middle
        return min(middle, self.at(h * math.exp(_POLISH * (left - right) / (2 * curvature)), n))

    def located(self, n: float) -> tuple[float, float]:
        """The best bandwidth and about its MISE, by interpolation. The MISE can have several valleys."""
        from scipy.interpolate import make_interp_spline

        found = {step: self._at_step(step, n) for step in range(-3, 3)}
        # The variance alone rules out all smaller bandwidths once it is too large, and the bias all larger ones.
        while True:
            first, last, best = min(found), max(found), min(found, key=found.__getitem__)
            if found[first].integrated_variance < found[best] or best < first + 3:
                found[first - 1] = self._at_step(first - 1, n)
            elif found[last].squared_bias < found[best] or best > last - 3:
                found[last + 1] = self._at_step(last + 1, n)
            else:
                break
        steps = np.array(sorted(found))
        spline = make_interp_spline(steps, np.log([found[step] for step in steps]), k=5)
        places = np.linspace(steps[0], steps[-1], 50 * len(steps))
        place = places[spline(places).argmin()]
        place -= float(np.clip(spline(place, 1) / max(spline(place, 2), 1e-9), -0.02, 0.02))
        return math.exp(self._log_scale + _LOG_STEP * place), math.exp(spline(place))

    def _at_step(self, step: int, n: float) -> Mise:
        if not _FIRST_STEP <= step <= _LAST_STEP:
            raise NoAnswer(f"the exact MISE still falls as the bandwidth {'grows' if step > 0 else 'shrinks'}")
        return self.at(np.full(self._dim, math.exp(self._log_scale + _LOG_STEP * step)), n)


def first_win(challenger: ExactRisk, baseline: ExactRisk, lasting: bool) -> int:
    """The least n at which the challenger has the smaller MISE, each at its own best bandwidth.

    A `lasting` lead is one that it does not lose again.
    """

    def leads(size: int) -> bool:
        return challenger.located(size)[1] < baseline.located(size)[1]

    scanned = [0, 1]
    while scanned[-1] <= LARGEST_N:
        scanned.append(max(scanned[-1] + 1, int(1.2 * scanned[-1])))
    if lasting:
        first = 1 + next((k for k in range(len(scanned) - 1, 0, -1) if not leads(scanned[k])), 0)
    else:
        first = next((k for k in range(1, len(scanned)) if leads(scanned[k])), len(scanned))
    if first == len(scanned):
        raise NoAnswer(f"the estimator gains no {'lasting ' * lasting}lead on the baseline by n = {LARGEST_N:,}")
    sizes = range(scanned[first - 1] + 1, scanned[first] + 1)
    n = sizes[bisect_left(sizes, True, key=leads)]

    def wins(size: int) -> bool:
        return challenger.least(size) < baseline.least(size)

    # The interpolation can put that n out by a small share, which the exact values mend.
    margin = 1
    while (n > margin and wins(n - margin)) or not wins(n + margin - 1):
        if (margin := 4 * margin) > 4 * n:
            raise NoAnswer(f"the two estimators cannot be told apart near n = {n:,}")
    sizes = range(max(n - margin + 1, 1), n + margin)
    return sizes[bisect_left(sizes, True, key=wins)]
