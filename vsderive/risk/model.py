"""A derived estimator in a scenario: its leading bias and variance as functions of x."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.errors import InputError
from vsderive.risk.population import Population
from vsderive.risk.positivity import require_defined
from vsderive.risk.quadrature import Estimate, Peaks, Program, integrate, product
from vsderive.risk.smoothness import first_jump
from vsderive.risk.solution import Kinked, NoAnswer
from vsderive.risk.targets import Target
from vsderive.theory import derive
from vsderive.theory.definitions import built_in_name
from vsderive.theory.symbols import point

Terms = list[tuple[sp.Expr, np.ndarray]]

# AMISE and bandwidths vary as a low power of a normalising constant, so its relative error counts this many times.
_MASS_SENSITIVITY = 4


@dataclass(frozen=True)
class Method:
    """The arguments of `derive`."""

    estimator: str
    kernel: Any
    degree: int | None = None
    derivative: int | tuple[int, ...] | None = None


@lru_cache(maxsize=64)
def derived(method: Method, dim: int, binary: bool, bandwidth: str = "diagonal") -> Any:
    return derive(dim=dim, response="binary" if binary else None, bandwidth=bandwidth, **vars(method))


class Model:
    """Coefficients appear as plain symbols, whose formulas are in `names`.

    bias = Σ b Π h^powers and variance = Σ v / (n Π h^powers), over the terms in `bias` and `variance`.
    """

    def __init__(self, population: Population, method: Method, weight: sp.Expr | None, tolerance: float | None) -> None:
        self.population, self.method, self.tolerance = population, method, tolerance
        self.region, self.dim = population.region, population.region.dim
        self.names = population.names
        self.derivation = self.derive("diagonal")
        structure = self.derivation.structure
        self.r, self.s = int(structure.bias_order), int(structure.variance_order)
        if self.r < 1 or self.s < 1:
            raise InputError("this estimator has no best bandwidth: its bias must grow with h, and its variance fall")
        self.bandwidths = tuple(structure.bandwidths)
        # Where two bandwidths smooth the same data, the covariance depends on their ratio. It is taken at 1.
        self.coupled = any(term.coefficient.has(*self.bandwidths) for term in structure.variance)
        self.axes = np.array([int(h.name.rpartition("_")[2]) if self.dim > 1 else 0 for h in self.bandwidths])
        self.bias: Terms = [(self.named(t.coefficient), np.array(t.powers, int)) for t in structure.bias]
        self.variance: Terms = [(self.named(t.coefficient), np.array(t.powers, int)) for t in structure.variance]
        self.weight = self._name(population.usual_weight(self.derivation.limit) if weight is None else weight)
        self.peaks = (
            population.peaks
            if weight is None
            else Peaks([*population.written, weight.xreplace(population.names)], self.region)
        )
        self.slack = _MASS_SENSITIVITY * sum(mass.relative_error for _, mass in population.masses.values())
        self.solutions: dict[Any, Any] = {}
        self.limit = self._limit()

    def derive(self, bandwidth: str) -> Any:
        binary = self.population.kind == "binary" and self.method.estimator == "binary"
        return derived(self.method, self.dim, binary, bandwidth)

    @property
    def rate(self) -> sp.Rational:
        """At the best bandwidth the AMISE falls as n**-rate."""
        return sp.Rational(2 * self.r, 2 * self.r + self.s)

    @cached_property
    def variance_factor(self) -> sp.Expr:
        return self.named(self.derivation.structure.variance_factor)

    @property
    def needs_limit_shown(self) -> bool:
        """It goes without saying only that a built-in estimates m, or f."""
        return not (built_in_name(self.method.estimator) and isinstance(self.derivation.limit, AppliedUndef))

    def _limit(self) -> Target:
        derived = self.derivation.limit
        text = str(derived.xreplace(dict(zip(point(self.dim), self.region.variables, strict=True))))
        limit = Target(text, self._filled_in(derived))
        if not isinstance(derived, AppliedUndef):
            try:
                what = f"the estimator's limit, {limit},"
                require_defined(what, limit.formula.xreplace(self.population.names), self.region)
            except InputError as error:
                raise NoAnswer(str(error)) from None
        return limit

    def require_expansion(self, target: Target | None = None, piecewise: bool = False) -> None:
        """Raise NoAnswer unless the leading terms describe the error about the target, by default the limit."""
        if target is not None and not self.limit.agrees_with(target, self.population):
            raise NoAnswer(
                f"this estimator tends to {self.limit}, not to the target {target}, so its error does not fall to 0"
            )
        if not piecewise and self._roughness:
            raise self._roughness.with_traceback(None)

    @cached_property
    def _roughness(self) -> NoAnswer | None:
        """Why the bias does not hold, if so: each derivative below one that it takes must be continuous."""
        if not self.population.breaks.size:
            return None
        lower: dict[tuple[str, tuple[int, ...]], int] = {}  # with how many orders each lies below
        for term in self.derivation.structure.bias:
            for slope in term.coefficient.atoms(sp.Derivative):
                orders = self._orders(slope)
                for below in np.ndindex(*(order + 1 for order in orders)):
                    if gap := sum(orders) - sum(below):
                        lower[slope.expr.name, below] = max(gap, lower.get((slope.expr.name, below), 0))
        for (name, orders), gap in sorted(lower.items(), key=lambda item: (-item[1], item[0])):
            program = self.program([self.population.derivative(name, orders), self.weight])
            if (place := first_jump(program, self.population.breaks)) is not None:
                fault = ("jumps", "has a kink", f"has a jump in its derivative of order {sum(orders)}")
                power = 2 * (self.r - gap) + 1  # of h in the integrated squared bias
                rate = f"n^(-{sp.S(power) / (power + self.s)})"
                return (Kinked if any(orders) else NoAnswer)(
                    f"{name} {fault[min(sum(orders), 2)]} at {self.region.place(place)}, where the derived bias does "
                    f"not hold: the MISE {f'falls only as {rate}' if power > 0 else 'does not fall to 0'}. "
                    "Simulate it, or give a weight that is 0 around there"
                )
        return None

    def _orders(self, slope: sp.Derivative) -> tuple[int, ...]:
        return tuple(slope.variables.count(x) for x in point(self.dim))

    def named(self, formula: sp.Expr) -> sp.Expr:
        """A symbol for a derived formula with the scenario's functions put in, or the number that it comes to."""
        return self._name(self._filled_in(formula))

    def _filled_in(self, formula: sp.Expr) -> sp.Expr:
        axes, formula = point(self.dim), formula.xreplace(dict.fromkeys(self.bandwidths, sp.S.One))
        values = {call: self.population.derivative(call.name, (0,) * self.dim) for call in formula.atoms(AppliedUndef)}
        if self.population.kind == "binary":  # as a difference, 1 - m would round to 0 in one tail
            rest = self.population.functions["1 - m"]
            for m in [call for call in values if call.name == "m"]:
                values |= {1 - m: rest, m - 1: -rest}
        for slope in formula.atoms(sp.Derivative):
            values[slope] = self.population.derivative(slope.expr.name, self._orders(slope))
        return formula.xreplace(values | dict(zip(axes, self.region.variables, strict=True)))

    def _name(self, formula: sp.Expr) -> sp.Expr:
        if formula.is_number:
            return formula
        symbol = sp.Dummy(real=True)
        self.names[symbol] = _common_factors_out(formula)
        return symbol

    def total(self, terms: Terms) -> sp.Expr:
        """The sum of the coefficients, which is what counts when all the bandwidths are equal."""
        return terms[0][0] if len(terms) == 1 else self._name(sp.Add(*(c for c, _ in terms)).xreplace(self.names))

    def on_axes(self, terms: Terms) -> Terms:
        """The terms when each axis has one bandwidth, for an estimator that allows several."""
        groups: dict[tuple[int, ...], Terms] = {}
        for coefficient, powers in terms:
            merged = np.bincount(self.axes, powers, self.dim).astype(int)
            groups.setdefault(tuple(merged), []).append((coefficient, merged))
        return [(self.total(group), group[0][1]) for group in groups.values()]

    def integrate(self, integrands: dict[str, sp.Expr]) -> list[Estimate]:
        """The weighted integrals."""
        weighted = {label: product(self.weight, integrand) for label, integrand in integrands.items()}
        return integrate(weighted, self.region, self.peaks, self.names, self.tolerance)

    def program(self, expressions: list[sp.Expr]) -> Program:
        return Program(expressions, self.region, self.names)

    def pointwise(self, points: np.ndarray, h: np.ndarray, n: float) -> tuple[np.ndarray, np.ndarray]:
        """The leading bias and variance at points (m, p), for bandwidths (m, one for each of `bandwidths`)."""
        values = self.program([coefficient for coefficient, _ in self.bias + self.variance]).at(points)
        terms = values * self._multipliers(h, n)
        return terms[: len(self.bias)].sum(axis=0), terms[len(self.bias) :].sum(axis=0)

    def integrated(self, h: np.ndarray, n: float) -> list[float]:
        """The integrated squared bias and variance at constant bandwidths, one for each of `bandwidths`."""
        self.require_expansion()
        pairs = zip(self._multipliers(h[None], n)[:, 0], self.bias + self.variance, strict=True)
        terms = [sp.Float(multiplier) * coefficient for multiplier, (coefficient, _) in pairs]
        bias, variance = sp.Add(*terms[: len(self.bias)]), sp.Add(*terms[len(self.bias) :])
        found = self.integrate({"the integrated squared bias": bias**2, "the integrated variance": variance})
        return [each.value for each in found]

    def _multipliers(self, h: np.ndarray, n: float) -> np.ndarray:
        if not (h > 0).all() or (self.coupled and np.ptp(h, axis=1).any()):
            raise InputError("the bandwidths must be positive, and equal where they smooth the same data")
        bias = [np.prod(h**powers, axis=1) for _, powers in self.bias]
        return np.array(bias + [1 / (n * np.prod(h**powers, axis=1)) for _, powers in self.variance])

    def points(self, X: Any) -> np.ndarray:
        try:
            points = np.asarray(X, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(f"X must hold numbers: {error}") from None
        points = points.reshape(-1, 1) if self.dim == 1 and points.ndim < 2 else points
        if points.ndim != 2 or points.shape[1] != self.dim:
            raise InputError(f"X must have the shape (points, {self.dim}), not {points.shape}")
        if not np.isfinite(points).all():
            raise InputError("X must hold finite numbers")
        return points


def _common_factors_out(formula: sp.Expr) -> sp.Expr:
    """Cancel the exponential that a density shares with its derivatives, leaving a simpler function's zeros to find."""
    if formula.is_Mul:
        return sp.Mul(*map(_common_factors_out, formula.args))
    if not formula.is_Add:
        return formula
    terms = [_common_factors_out(term) for term in formula.args]
    common = set.intersection(*({f for f in sp.Mul.make_args(term) if not f.is_number} for term in terms))
    if not common:
        return sp.Add(*terms)
    return sp.Mul(*common) * sp.Add(*(sp.Mul(*(f for f in sp.Mul.make_args(t) if f not in common)) for t in terms))
