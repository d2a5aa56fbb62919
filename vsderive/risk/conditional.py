"""The distribution of Y given X = x: its draws, the mean of any function of Y, and the root of such a mean.

Formulas here are in Y, and in `centre` and `spread`, which stand for m(x) and the square root of the variance.
"""

from dataclasses import dataclass
from functools import cmp_to_key
from itertools import pairwise

import numpy as np
import sympy as sp

from vsderive.risk.noise import Noise
from vsderive.risk.partial_means import e, partial_mean
from vsderive.risk.quadrature import differentiated
from vsderive.risk.solution import NoAnswer
from vsderive.theory.symbols import Y

centre, spread = sp.Dummy("m", real=True), sp.Dummy("sigma", positive=True)


@dataclass(frozen=True)
class Bernoulli:
    def draw(self, m: np.ndarray, variance: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        return (generator.random(len(m)) < m).astype(int)

    def mean(self, g: sp.Expr) -> sp.Expr:
        if g.has(sp.DiracDelta):
            raise NoAnswer("this estimator needs Y to have a density, and here it is 0 or 1")
        return centre * g.subs(Y, 1) + (1 - centre) * g.subs(Y, 0)


@dataclass(frozen=True)
class Poisson:
    def draw(self, m: np.ndarray, variance: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        return generator.poisson(m)

    def mean(self, g: sp.Expr) -> sp.Expr:
        if not g.is_polynomial(Y):
            raise NoAnswer(f"a scenario of counts gives the means of polynomials in Y, and this estimator needs {g}")
        return sp.expand(sp.Add(*(weight * sp.bell(power, centre) for (power,), weight in sp.Poly(g, Y).terms())))


@dataclass(frozen=True)
class LocationScale:
    """Y = m + σ e."""

    noise: Noise

    def draw(self, m: np.ndarray, variance: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        return m + np.sqrt(variance) * self.noise.draw(len(m), generator)

    def mean(self, g: sp.Expr) -> sp.Expr:
        """g may have steps and spikes at places that do not depend on Y."""
        g = _with_steps(g)
        spikes = {spike: sp.Dummy() for spike in g.atoms(sp.DiracDelta) if spike.has(Y)}
        marked, without = g.xreplace(spikes), dict.fromkeys(spikes.values(), sp.S.Zero)
        at_spikes = [self._at_spike(marked.diff(mark), spike) for spike, mark in spikes.items()]
        if any(each.has(*without) for each in at_spikes):
            raise NoAnswer(f"the mean of {g} has no value")
        return sp.Add(self._by_pieces(marked.xreplace(without)), *at_spikes)

    def _at_spike(self, factor: sp.Expr, spike: sp.Expr) -> sp.Expr:
        (slope, place), order = _line(spike.args[0]), int([*spike.args, 0][1])
        if (error := sp.expand((place - centre) / spread)).is_number and self._is_rough(error, order):
            raise NoAnswer("this estimator needs the errors' density to be smooth at a place where it has a corner")
        weighted = _with_cases(factor) * self.noise.density((Y - centre) / spread) / spread
        for _ in range(order):
            weighted = -differentiated(weighted, Y) / slope
        return weighted.subs(Y, place) / abs(slope)

    def _is_rough(self, error: sp.Expr, order: int) -> bool:
        """Whether the density, or a derivative of it up to this order, jumps there."""
        slope = self.noise.density(e)
        for _ in range(order + 1):
            left, right = (float(slope.subs(e, error + side * 1e-9)) for side in (-1, 1))
            if abs(right - left) > 1e-4 * (1 + abs(left) + abs(right)):
                return True
            slope = differentiated(slope, e)
        return False

    def _by_pieces(self, g: sp.Expr) -> sp.Expr:
        """Between one step and the next, g is smooth."""
        lines = {step: _line(step.args[0]) for step in g.atoms(sp.Heaviside) if step.has(Y)}
        places = sorted({place for _, place in lines.values()}, key=cmp_to_key(_order))
        ends, total = [-sp.oo, *(sp.expand((place - centre) / spread) for place in places), sp.oo], sp.S.Zero
        for k, (low, high) in enumerate(pairwise(ends)):
            values = {step: (place in places[:k]) == bool(slope.is_positive) for step, (slope, place) in lines.items()}
            total += self._between(g.xreplace({step: sp.S(int(on)) for step, on in values.items()}), low, high)
        return total

    def _between(self, smooth: sp.Expr, low: sp.Expr, high: sp.Expr) -> sp.Expr:
        in_errors = _with_cases(smooth).xreplace({Y: centre + spread * e})
        if not in_errors.is_polynomial(e):
            constant, varying = in_errors.as_independent(e, as_Add=False)
            return constant * partial_mean(self.noise, varying, low, high)
        whole = (low, high) == (-sp.oo, sp.oo)
        return sp.Add(
            *(
                weight * (self.noise.moment(power) if whole else partial_mean(self.noise, e**power, low, high))
                for (power,), weight in sp.Poly(in_errors, e, domain="EX").terms()
                if weight != 0
            )
        )


Law = Bernoulli | Poisson | LocationScale


def _with_steps(g: sp.Expr) -> sp.Expr:
    """Each kink or jump in Y by way of Heaviside's step."""

    def indicator(condition: sp.Basic) -> sp.Expr:
        if isinstance(condition, sp.And):
            return sp.Mul(*map(indicator, condition.args))
        if isinstance(condition, sp.Or):
            return 1 - sp.Mul(*(1 - indicator(each) for each in condition.args))
        if isinstance(condition, sp.Not):
            return 1 - indicator(condition.args[0])
        if condition in (sp.true, sp.false) or isinstance(condition, sp.Eq | sp.Ne):
            return sp.S(int(condition == sp.true or isinstance(condition, sp.Ne)))
        return sp.Heaviside(_with_steps(condition.gts - condition.lts))

    def stepped(node: sp.Expr) -> sp.Expr:
        total, remaining = sp.S.Zero, sp.S.One
        for value, condition in node.rewrite(sp.Piecewise).args:
            total, remaining = total + remaining * indicator(condition) * value, remaining * (1 - indicator(condition))
        return total

    kinked = (sp.Abs, sp.sign, sp.Min, sp.Max, sp.Piecewise)
    return g.replace(lambda node: isinstance(node, kinked) and node.has(Y), stepped)


def _with_cases(formula: sp.Expr) -> sp.Expr:
    return formula.replace(sp.Heaviside, lambda level, *_: sp.Piecewise((1, level > 0), (0, True)))


def _line(level: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """The slope in Y, and the Y at which the level is 0."""
    slope = sp.expand(level).diff(Y)
    if slope.has(Y) or not (slope.is_positive or slope.is_negative):
        raise NoAnswer(f"a scenario cannot take the mean of a function that switches where {level} = 0")
    return slope, sp.expand(-level.subs(Y, 0) / slope)


def _order(first: sp.Expr, second: sp.Expr) -> int:
    gap = sp.expand(first - second)
    if not (gap.is_positive or gap.is_negative):
        raise NoAnswer(f"a scenario cannot take a mean with steps at both {first} and {second}, whose order may vary")
    return 1 if gap.is_positive else -1
