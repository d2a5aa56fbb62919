"""The AMISE of one rule in one scenario, and all that follows from it."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import sympy as sp

from vsderive.errors import InputError, suggestion
from vsderive.risk import exact
from vsderive.risk.model import Model
from vsderive.risk.optimal_eta import Stretch
from vsderive.risk.quadrature import Estimate, Program, extreme_value
from vsderive.risk.rules import solve
from vsderive.risk.sampling import Sampler
from vsderive.risk.solution import Solution
from vsderive.risk.table import Cell

QUANTITIES = ("amise", "squared_bias", "integrated_variance", "variance_min", "variance_max", "ratio", "h")


def read_size(n: Any) -> float:
    if isinstance(n, bool) or not isinstance(n, Real) or not 1 <= float(n) < math.inf:
        raise InputError(f"n must be a number of at least 1, not {n!r}")
    return float(n)


@dataclass(frozen=True)
class _Bandwidths:
    program: Program  # the bandwidths at n = 1; under η*, the bias coefficients follow them
    shrink: float
    stretch: Stretch | None
    axis_scales: np.ndarray
    max_ratio: float

    def __call__(self, points: np.ndarray) -> np.ndarray:
        values = self.program.at(points).T
        if self.stretch is None:
            return values * self.shrink
        widths, curvatures = np.hsplit(values, [points.shape[1]])
        return widths * self.shrink * self.stretch.ratios(curvatures, self.axis_scales, self.max_ratio)


@dataclass(frozen=True, repr=False, eq=False)
class Risk:
    """Each attribute is a constant: the AMISE at sample size n is `constant * n**-rate`."""

    rule: str
    model: Model
    solution: Solution

    @property
    def constant(self) -> float:
        return self.solution.amise.value

    @property
    def error(self) -> float:
        """A bound on the absolute error of `constant`."""
        return self.solution.amise.error

    @property
    def rate(self) -> sp.Rational:
        return self.model.rate

    @property
    def target(self) -> str:
        """The estimator's limit, about which the error is measured."""
        return self.model.limit.text

    @property
    def squared_bias(self) -> float:
        return self.solution.squared_bias.value

    @property
    def integrated_variance(self) -> float:
        return self.solution.integrated_variance.value

    @property
    def ratio(self) -> float:
        """The AMISE over that of the best fixed bandwidth."""
        return self.bounded("ratio")[0].value

    @property
    def variance_range(self) -> tuple[float, float]:
        """The least and the greatest pointwise variance on the domain."""
        return self._variance_range[0].value, self._variance_range[1].value

    @property
    def h0(self) -> float:
        """The one global constant of the rule "fixed" or "vs"."""
        if len(self.solution.constants) != 1:
            raise InputError(f"the rule {self.rule!r} has no single constant; use bandwidth(X, n)")
        return self.solution.constants[0].value

    def at(self, n: float) -> float:
        """The AMISE at sample size n."""
        return self.bounded("amise", n)[0].value

    def bounded(self, quantity: str, n: float = 1) -> tuple[Estimate, ...]:
        """A quantity at sample size n with its error bound. Only "h" can have other than one value."""
        if quantity not in QUANTITIES:
            raise InputError(f"unknown quantity {quantity!r}. {suggestion(str(quantity), QUANTITIES)}")
        decay = self._shrink(n) ** (2 * self.model.r)
        if quantity == "h":
            return tuple(h.times(self._shrink(n)) for h in self.solution.constants)
        if quantity == "ratio":
            own, fixed = self.solution.amise, solve(self.model, "fixed", None).amise
            ratio = own.value / fixed.value
            return (Estimate(ratio, 1.1 * ratio * (own.relative_error + fixed.relative_error) * (own is not fixed)),)
        if quantity.startswith("variance_"):
            return (self._variance_range[quantity == "variance_max"].times(decay),)
        return (getattr(self.solution, quantity).times(decay),)

    def bandwidth(self, X: Any, n: float = 1, max_ratio: float = 1e6) -> np.ndarray:
        """The bandwidths at the rows of X, of shape (len(X), p).

        The rule "pair" gives the columns a and c, and "full" gives matrices. Under η*, where the bias along one axis
        vanishes no ratio of bandwidths is best, so the largest over the smallest is held to `max_ratio`.
        """
        points, p = self.model.points(X), self.model.dim
        h = self.bandwidth_function(n, max_ratio)(points)
        if self.rule == "full" and p > 1:
            return h.reshape(-1, p, p)
        if (undefined := ~(h >= 0).all(axis=1)).any():
            place = self.model.region.place(self.model.region.to_u(points[undefined][0]))
            raise InputError(f"the rule {self.rule!r} has no bandwidth at {place}, where f or σ² is not positive")
        return h

    def bandwidth_function(self, n: float, max_ratio: float) -> "_Bandwidths":
        """`bandwidth` without its checks, and light enough to send to a worker."""
        stretch = self.solution.stretch
        scales = self._axis_scales if stretch else np.ones(self.model.dim)
        return _Bandwidths(self._widths, self._shrink(n), stretch, scales, max_ratio)

    def pointwise(self, X: Any, n: float = 1) -> tuple[np.ndarray, np.ndarray]:
        """The leading bias and variance at the rows of X."""
        bias, variance = self.model.program([self.solution.bias, self.solution.variance]).at(self.model.points(X))
        return bias * self._shrink(n) ** self.model.r, variance * self._shrink(n) ** (2 * self.model.r)

    def exact(self, time_limit: float = 20) -> sp.Expr:
        """`constant` in closed form, for one dimension. Raises InputError if none is found in `time_limit` seconds."""
        return exact.closed_form(self.model, self.solution, time_limit)

    def evalf(self, digits: int = 30, n: float = 1) -> sp.Float:
        """The AMISE to any number of digits, for one dimension; by default `constant`."""
        self._shrink(n)
        return (exact.many_digits(self.model, self.solution, digits) * sp.Rational(n) ** -self.rate).evalf(digits)

    def __repr__(self) -> str:
        constant = Cell.bounded(self.constant, self.error, 10).text
        about = f", as an estimate of {self.target}" if self.model.needs_limit_shown else ""
        return f"AMISE({self.rule}) = {constant} n^(-{self.rate}), error at most {self.error:.1e}{about}"

    def _shrink(self, n: float) -> float:
        return read_size(n) ** (-1 / (2 * self.model.r + self.model.s))

    @cached_property
    def _widths(self) -> Program:
        return self.model.program([*self.solution.widths, *self.solution.curvatures])

    @cached_property
    def _axis_scales(self) -> np.ndarray:
        """Units in which bandwidths count as equal, so that η* does not depend on those of x."""
        region = self.model.region
        scales = region.high - region.low
        if region.stretched.any():
            drawn = Sampler(self.model.population).points(4000, np.random.default_rng(0))
            scales = np.where(region.stretched, np.ptp(np.quantile(drawn, [0.01, 0.99], axis=0), axis=0), scales)
        return scales

    @cached_property
    def _variance_range(self) -> tuple[Estimate, ...]:
        model, variance = self.model, self.solution.variance
        place = model.population.place
        if self.rule == "vs" or place is not None:
            ends = [
                Estimate(float(model.program([variance])(model.region.inner if place is None else place)[0, 0]))
            ] * 2
        else:
            ends = [extreme_value(variance, model.region, model.names, upper) for upper in (False, True)]
        drift = model.s * max((h.relative_error for h in self.solution.constants if h.value > h.error), default=0)
        slack = drift + model.slack + 1e-12
        return tuple(end.plus(Estimate(0.0, slack * end.value)) if math.isfinite(end.value) else end for end in ends)
