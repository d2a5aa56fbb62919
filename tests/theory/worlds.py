"""A true distribution: as weighted points, and as values for the names in a derived formula."""

from dataclasses import dataclass
from functools import cache, cached_property
from math import ceil, floor
from types import SimpleNamespace

import numpy as np
import sympy as sp
from numpy.polynomial import Chebyshev, Polynomial
from numpy.polynomial.legendre import leggauss
from scipy import integrate, optimize

from vsderive.theory import substitute

x, y, t, Y, Z = sp.symbols("x y t Y Z", real=True)
NOISE = (3 * sp.exp(-((y + 0.2) ** 2) / 1.28) / 0.8 + sp.exp(-((y - 0.6) ** 2) / 2)) / (4 * sp.sqrt(2 * sp.pi))
"""A skewed density with the mean 0."""
SLOPING = sp.exp(x) * (2 + sp.sin(3 * x)), 0.1, 1.0
HUMPED = 2 * sp.exp(-(x**2) / 2) + sp.exp(-((x - 1) ** 2) / 2), -6.0, 7.0


@cache
def numerical(expr, *symbols):
    step = {"Heaviside": lambda level, *_: np.heaviside(level, 0.5)}
    return sp.lambdify(symbols, expr, [step, "scipy", "numpy"])


def panels(edges, count):
    nodes, weights = leggauss(count)
    half = np.diff(edges)[:, None] / 2
    return (np.asarray(edges)[:-1, None] + half * (1 + nodes)).ravel(), (half * weights).ravel()


@dataclass(frozen=True)
class World:
    """Z is 1 or 2, and Y is its level plus noise. With `jumps`, all of that changes at the point."""

    density: tuple = SLOPING
    point: float = 0.45
    binary: bool = False
    jumps: bool = False
    has_z: bool = False

    @cached_property
    def f(self):
        shape, low, high = self.density
        return shape / integrate.quad(numerical(shape, x), low, high, epsabs=1e-14)[0]

    def cells(self, X, right):
        """For each value of Z: its probability, and the mean and the scale of Y."""
        right = right * self.jumps
        mean = 3 + np.sin(3 * X) / 2 + X**4 + right * (0.5 + X**3)
        scale, share = 0.25 + X**2 / 8 + right / 10, 0.25 + np.sin(2 * X) / 8 + right * (0.4 - X**2 / 5)
        if not self.has_z:
            return [(1, 1 + 0 * X, mean, scale)]
        return [(1, 1 - share, mean, scale), (2, share, mean + np.cos(2 * X), 1.2 * scale)]

    def conditional(self, X, right, noise, lengths):
        """Y, Z and their probabilities along a last axis."""
        if self.binary:
            chance = 0.2 + np.sin(3 * X) / 4 + X**4 / 3
            return np.array([0.0, 1.0]) + 0 * X, np.ones(2) + 0 * X, np.concatenate([1 - chance, chance], -1), 1.0
        mass, step = numerical(NOISE, y)(noise) * lengths, lengths + 0 * noise
        parts = [
            (mean + scale * noise, z + 0 * X + 0 * noise, share * mass / mass.sum(), scale * step)
            for z, share, mean, scale in self.cells(X, right)
        ]
        return [np.concatenate(each, -1) for each in zip(*parts, strict=True)]

    def points(self, width, reach, nodes, responses):
        """Panels of one width with an edge at the point, as far as `reach` of them to each side."""
        _, low, high = self.density
        first, last = max(floor((low - self.point) / width), -reach), min(ceil((high - self.point) / width), reach)
        X, lengths = panels(np.unique(np.clip(self.point + width * np.arange(first, last + 1), low, high)), nodes)
        X, lengths = X.reshape(1, 1, -1, 1), lengths.reshape(1, 1, -1, 1)
        noise = np.linspace(-6.6, 7.6, responses) if responses > 1 else np.zeros(1)
        Y, Z, chance, spacing = self.conditional(X, self.point < X, noise, 14.2 / max(responses - 1, 1))
        weights = lengths * numerical(self.f, x)(X) * chance
        return SimpleNamespace(X=X, Y=Y, Z=Z, weights=weights, lengths=lengths, spacing=spacing)

    def mean(self, formula, at, side=None, cell=sp.true):
        """E[formula | X = at], with the noise cut into panels where the formula has its steps."""
        if spikes := formula.atoms(sp.DiracDelta):
            (spike,) = spikes
            order, place = int((*spike.args, 0)[1]), float(sp.solve(spike.args[0], Y)[0])
            slope = numerical(NOISE.diff(y, order), y)
            parts = [p * slope((place - m) / s) / s ** (order + 1) for _, p, m, s in self.cells(at, side == "right")]
            return float(formula / spike * (-spike.args[0].diff(Y)) ** order) * sum(parts)
        cuts = [float(root) for each in formula.atoms(sp.Heaviside) for root in sp.solve(each.args[0], Y)]
        cuts += [
            float(root)
            for each in formula.atoms(sp.core.relational.Relational)
            for root in sp.solve(each.lhs - each.rhs, Y)
        ]
        edges = [(cut - mean) / scale for cut in cuts for _, _, mean, scale in self.cells(at, side == "right")]
        noise, lengths = panels(np.unique(np.clip([*np.linspace(-6.6, 7.6, 13), *edges], -6.6, 7.6)), 10)
        values, columns, chance, _ = self.conditional(np.array([at]), side == "right", noise, lengths)
        chance = chance * numerical(cell, Z)(columns)
        return float((chance * numerical(formula, Y, Z)(values, columns)).sum() / chance.sum())

    def near_the_point(self, function):
        """A polynomial that has the function's derivatives at the point."""
        values = Chebyshev.interpolate(np.vectorize(lambda offset: function(self.point + offset)), 10, [-0.1, 0.1])
        terms = enumerate(values.convert(kind=Polynomial).coef)
        return sum(sp.Float(value) * (x - self.point) ** power for power, value in terms)

    def functions(self, derivation, values):
        """The values, with one for each function that the derivation's limit, bias and variance use."""
        known = values | {"f": self.f, "x_lo": self.density[1], "x_hi": self.density[2]}

        def at(formula, place):
            return substitute(formula, known).subs(x, place)

        def root(meaning, place):
            formula = at(meaning.formula, place)
            start = self.mean(Y, place, meaning.side)
            return optimize.newton(
                lambda value: self.mean(formula.subs(t, value), place, meaning.side), start, tol=1e-13
            )

        kinds = {
            "mean": lambda meaning, place: self.mean(
                at(meaning.formula, place), place, meaning.side, at(meaning.cell, place)
            ),
            "root": root,
            "primitive": lambda meaning, place: integrate.quad(
                numerical(substitute(meaning.formula, known), x), self.density[1], place, epsabs=1e-14
            )[0],
        }
        parts = sp.Tuple(
            derivation.limit,
            derivation.bias,
            derivation.variance,
            *(each.formula for each in derivation.meanings.values()),
        )
        used = {each.name for each in parts.atoms(sp.core.function.AppliedUndef)}
        for name, power in ({"m": 1, "sigma2": 2} | {f"moment{k}": k for k in range(3, 9)}).items():
            if name in used:
                known[name] = self.near_the_point(lambda p, k=power: self.mean((Y - (k > 1) * self.mean(Y, p)) ** k, p))
        for name, meaning in derivation.meanings.items():
            known[name] = self.near_the_point(lambda place, each=meaning: kinds[each.kind](each, place))
        return known

    def value(self, expr, known):
        expr = substitute(expr, known)
        integrals = {
            each: integrate.quad(
                numerical(each.function, each.variables[0]), *map(float, each.limits[0][1:]), limit=200
            )[0]
            for each in expr.atoms(sp.Integral)
        }
        return float(sp.S(expr.xreplace(integrals)).subs(x, self.point))
