"""What a scenario supplies for the names in a derived formula: m and f, conditional means, quantiles and the like."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.risk.conditional import LocationScale, centre, spread
from vsderive.risk.partial_means import plain_program
from vsderive.risk.population import Population
from vsderive.risk.primitives import primitive
from vsderive.risk.quadrature import Computed, Program, differentiated, integrate
from vsderive.risk.solution import NoAnswer
from vsderive.theory.engine.responses import ROOT, Meaning
from vsderive.theory.symbols import Y, observation, point

_SIDES = {"_r": 1, "_l": -1}
_ASIDE = sp.Rational(1, 10**13)  # where a one-sided limit is read, against the axis


class Supplied:
    """`meanings` are a derivation's, and `known` has formulas for the functions that a definition declares."""

    def __init__(self, population: Population, meanings: Mapping[str, Meaning], known: Mapping[str, sp.Expr]) -> None:
        self.population, self._meanings, self._known = population, meanings, known
        self._axes, variables = point(population.region.dim), population.region.variables
        self._variables = dict(zip((*self._axes, *observation(len(variables))), variables * 2, strict=True))
        self._conditional: dict[str, sp.Expr] = {}
        self._derivatives: dict[tuple[str, tuple[int, ...]], sp.Expr] = {}
        self.is_numerical = False
        """Whether something was computed in floating point, so that no formula has all its digits."""

    def filled_in(self, formula: sp.Expr) -> sp.Expr:
        """A derived formula in the scenario's own variables."""
        functions, values = self.population.functions, {}
        for call in formula.atoms(AppliedUndef):
            if call.args != self._axes:
                raise NoAnswer(f"a scenario gives its functions at x, and this estimator needs {call}")
            values[call] = self.derivative(call.name, (0,) * len(self._axes))
            if call.name == "m" and "1 - m" in functions:  # as a difference, 1 - m would round to 0 in one tail
                values |= {1 - call: functions["1 - m"], call - 1: -functions["1 - m"]}
        values |= {
            slope: self.derivative(slope.expr.name, self.orders(slope)) for slope in formula.atoms(sp.Derivative)
        }
        values |= {total: self._total(total.function) for total in formula.atoms(sp.Integral)}
        filled = formula.xreplace(values | self._variables)
        if unknown := filled.free_symbols - {*self.population.region.variables, *self.population.masses}:
            name = min(map(str, unknown))
            raise NoAnswer(
                f"the scenario has no value for {name}; a parameter gets one by parameters={{{name!r}: ...}}"
            )
        return filled.replace(sp.atan2, _angle) if formula.has(sp.atan2) else filled

    def orders(self, slope: sp.Derivative) -> tuple[int, ...]:
        return tuple(slope.variables.count(x) for x in self._axes)

    def derivative(self, name: str, orders: tuple[int, ...]) -> sp.Expr:
        if (name, orders) not in self._derivatives:
            region = self.population.region
            if side := _SIDES.get(name[-2:]) if name not in self._known else None:
                x, step = region.variables[0], side * _ASIDE * sp.Rational(region.unit[0])
                result = self.derivative(name[:-2], orders).xreplace({x: x + step})
                self.is_numerical = True
            elif any(orders):
                axis = np.flatnonzero(orders)[0]
                lower = tuple(int(order - (each == axis)) for each, order in enumerate(orders))
                result = differentiated(self.derivative(name, lower), region.variables[axis])
            else:
                result = self._function(name)
            self._derivatives[name, orders] = result
        return self._derivatives[name, orders]

    def mean(self, g: sp.Expr) -> sp.Expr:
        """E[g | X = x], for a function of Y and X."""
        return self._finished(self._mean(g), f"the mean of {g}")

    def _function(self, name: str) -> sp.Expr:
        functions = self.population.functions
        if name in self._known:
            return self._known[name]
        if name in functions and name != "sigma2":
            return functions[name]
        if name in ("f0", "f1") and self.population.kind != "density":
            raise NoAnswer("this estimator needs a binary scenario; give f1 and f0, or response='binary'")
        meaning = self._meaning(name)
        if meaning.kind == "primitive":
            self.is_numerical = True
            return primitive(self.filled_in(meaning.formula), self.population)
        if meaning.kind == "formula":
            return self.filled_in(meaning.formula)
        if name == "sigma2" and self.population.has_variance:
            return functions[name]
        return self._finished(self._of_the_law(name), f"the {meaning.kind} of {meaning.formula}")

    def _meaning(self, name: str) -> Meaning:
        for ending in ("", *_SIDES):
            if name + ending in self._meanings:
                return self._meanings[name + ending]
        if name in ("m", "sigma2") or name.removeprefix("moment").isdecimal():
            order = {"m": 1, "sigma2": 2}.get(name) or int(name.removeprefix("moment"))
            return Meaning("mean", Y if order == 1 else (Y - centre) ** order)
        raise NoAnswer(f"the scenario has no formula for {name}; give one by parameters={{{name!r}: ...}}")

    def _of_the_law(self, name: str) -> sp.Expr:
        """A mean or a root in terms of `centre` and `spread`, so that those cancel where they can."""
        if name not in self._conditional:
            meaning = self._meaning(name)
            if meaning.cell != sp.true:
                raise NoAnswer(f"a scenario has no further columns, and this estimator needs the cell {meaning.cell}")
            mean = self._mean(meaning.formula)
            self._conditional[name] = self._root(mean, meaning.formula) if meaning.kind == "root" else mean
        return self._conditional[name]

    def _mean(self, g: sp.Expr) -> sp.Expr:
        if unknown := g.free_symbols - {Y, ROOT, centre, *self._variables}:
            name = min(map(str, unknown))
            if name.startswith("Z"):
                raise NoAnswer(f"a scenario has no further columns, and this estimator needs {name}")
            raise NoAnswer(
                f"the scenario has no value for {name}; a parameter gets one by parameters={{{name!r}: ...}}"
            )
        values = {slope: self.filled_in(slope) for slope in g.atoms(sp.Derivative)}
        for call in g.atoms(AppliedUndef):
            name = call.name[:-2] if call.name[-2:] in _SIDES else call.name
            is_conditional = name not in {"f", *self._known} and self._meaning(name).kind in ("mean", "root")
            values[call] = self._of_the_law(name) if is_conditional else self.filled_in(call)
        g = g.xreplace(values | self._variables)
        if not g.has(Y):
            return g
        if self.population.law is None:
            raise NoAnswer("this estimator needs a response, and the scenario has only a density; give m and variance")
        return self.population.law.mean(g)

    def _finished(self, formula: sp.Expr, what: str) -> sp.Expr:
        functions = self.population.functions
        if formula.has(centre, spread):
            formula = formula.xreplace({centre: functions["m"], spread: sp.sqrt(functions["sigma2"])})
        if formula.has(Computed, sp.Float, sp.nan):
            self.is_numerical, probes = True, self.population.probes[:, :50]
            values = Program([formula], self.population.region, self.population.names)(probes)[0]
            if np.isnan(values).any():
                place = self.population.region.place(probes[:, np.isnan(values).argmax()])
                raise NoAnswer(f"{what} does not exist at {place} under these errors, or cannot be computed")
        return formula

    def _root(self, mean: sp.Expr, formula: sp.Expr) -> sp.Expr:
        if not mean.has(Computed, sp.Piecewise) and (root := _isolated(mean)) is not None:
            return root
        law = self.population.law
        if isinstance(law, LocationScale) and (offset := self._common_offset(mean, law)) is not None:
            return centre + spread * offset
        raise NoAnswer(
            f"the mean of {formula} has no single root in t that a scenario can supply: it must have a closed form, "
            "or lie a fixed number of standard deviations from m"
        )

    def _common_offset(self, mean: sp.Expr, law: LocationScale) -> sp.Expr | None:
        """The w for which m + w σ is the one root at every x, if there is such a number."""
        from scipy.optimize import brentq

        population, w = self.population, sp.Dummy("w", real=True)
        region, functions, probes = population.region, population.functions, population.probes[:, :40]
        equation = sp.expand_mul(mean.xreplace({ROOT: centre + spread * w})).xreplace(population.names)
        program = plain_program([equation], [w, centre, spread, *region.variables])
        m, variance = Program([functions["m"], functions["sigma2"]], region, population.names)(probes)
        places = np.vstack([m, np.sqrt(variance), region.to_x(probes).T])

        def at(place: np.ndarray, offsets: np.ndarray | float) -> np.ndarray:
            return program(np.array(np.broadcast_arrays(np.ravel(offsets), *place)))[0]

        ticks = law.noise.distribution.ppf(1 / (1 + np.exp(-np.linspace(-14, 14.1, 60))))
        signs = np.sign(at(places[:, 0], ticks))
        ticks, signs = ticks[np.abs(signs) == 1], signs[np.abs(signs) == 1]
        if len(changes := np.flatnonzero(np.diff(signs))) != 1:
            return None
        value = partial(at, places[:, 0])
        offset = brentq(lambda each: value(each)[0], ticks[changes[0]], ticks[changes[0] + 1], xtol=1e-15)
        below, above = (at(places, np.full(len(m), offset + step)) for step in (-1e-9, 1e-9))
        return sp.Float(offset * (abs(offset) > 1e-13), 17) if (np.sign(below) * np.sign(above) < 0).all() else None

    def _total(self, integrand: sp.Expr) -> sp.Expr:
        population, self.is_numerical = self.population, True
        labelled = {f"the integral of {integrand}": self.filled_in(integrand)}
        return sp.Float(integrate(labelled, population.region, population.peaks, population.names)[0].value, 17)


def _isolated(mean: sp.Expr) -> sp.Expr | None:
    """The root, where the equation is linear in t or in exp(t) once its denominator is cleared."""
    unknown, numerator = sp.Dummy(), sp.together(mean).as_numer_denom()[0]
    for stand_in, inverse in (
        (ROOT, lambda value: value),
        (sp.exp(ROOT), sp.log),
        (sp.exp(-ROOT), lambda v: -sp.log(v)),
    ):
        line = sp.expand(numerator).subs(stand_in, unknown)
        if not line.has(ROOT) and line.is_polynomial(unknown) and sp.degree(line, unknown) == 1:
            return inverse(sp.cancel(-line.subs(unknown, 0) / line.diff(unknown)))
    return None


def _angle(y: sp.Expr, x: sp.Expr) -> sp.Expr:
    return 2 * sp.atan(y / (sp.sqrt(x**2 + y**2) + x))
