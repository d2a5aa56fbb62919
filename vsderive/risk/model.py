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
from vsderive.risk.quadrature import Estimate, NoIntegral, Peaks, Program, integrate, product
from vsderive.risk.roughness import roughness
from vsderive.risk.solution import NoAnswer
from vsderive.risk.supplied import Supplied
from vsderive.risk.targets import Target
from vsderive.theory import derive
from vsderive.theory.definitions import built_in_name, definition_of
from vsderive.theory.nodes import Peak
from vsderive.theory.symbols import point

Terms = list[tuple[sp.Expr, np.ndarray]]

# AMISE and bandwidths vary as a low power of a normalising constant, so its relative error counts this many times.
_MASS_SENSITIVITY = 4
_NUMERICAL_ERROR = 1e-9  # relative, allowed for means and roots that were computed in floating point


@dataclass(frozen=True)
class Method:
    """The arguments of `derive`. A parameter is a number, or the declaration of a function."""

    estimator: str
    kernel: Any
    degree: int | None = None
    derivative: int | tuple[int, ...] | None = None
    parameters: tuple[tuple[str, Any], ...] = ()

    def definition(self, dim: int) -> Any:
        return definition_of(self.estimator, dim, self.degree, self.derivative, dict(self.parameters))


@lru_cache(maxsize=64)
def derived(method: Method, dim: int, may_jump: bool, bandwidth: str) -> Any:
    arguments: dict[str, Any] = {
        **vars(method),
        "parameters": dict(method.parameters),
        "jump": None if may_jump else False,
    }
    if method.kernel == "gaussian" and not built_in_name(method.estimator) and method.definition(dim).source.has(Peak):
        arguments["kernel"] = None  # a gamma or beta kernel is a part of the definition
    return derive(dim=dim, bandwidth=bandwidth, **arguments)


class Model:
    """Coefficients appear as plain symbols, whose formulas are in `names`.

    bias = Σ b Π h^powers and variance = Σ v / (n Π h^powers), over the terms in `bias` and `variance`.
    `known` has the formulas of the definition's own functions.
    """

    def __init__(
        self,
        population: Population,
        method: Method,
        weight: sp.Expr | None,
        tolerance: float | None,
        known: dict[str, sp.Expr],
    ) -> None:
        self.population, self.method, self._tolerance = population, method, tolerance
        self.region, self.dim = population.region, population.region.dim
        self.names = population.names
        self.derivation = self.derive("diagonal")
        self.supplied = Supplied(population, {} if self._is_built_in else self.derivation.meanings, known)
        structure = self.derivation.structure
        self.r, self.s = _plain(structure.bias_order), _plain(structure.variance_order)
        self.bandwidths = tuple(structure.bandwidths)
        # Where two bandwidths smooth the same data, the covariance depends on their ratio. It is taken at 1.
        self.coupled = any(term.coefficient.has(*self.bandwidths) for term in structure.variance)
        self.weight = self._name(population.usual_weight(self.derivation.limit) if weight is None else weight)
        self.peaks, self._has_own_weight = population.peaks, weight is not None
        if own := [*known.values(), *([] if weight is None else [weight.xreplace(population.names)])]:
            self.peaks = Peaks([*population.written, *own], self.region)
        self.solutions: dict[Any, Any] = {}
        self.limit = self._limit()

    def derive(self, bandwidth: str) -> Any:
        return derived(self.method, self.dim, self.population.place is not None, bandwidth)

    @cached_property
    def axes(self) -> np.ndarray:
        """The axis of each bandwidth."""
        endings = [h.name.rpartition("_")[2] if self.dim > 1 else "0" for h in self.bandwidths]
        if not all(map(str.isdecimal, endings)):
            raise NoAnswer("a table takes a bandwidth in the response only in one dimension")
        return np.array(endings, dtype=int)

    @cached_property
    def bias(self) -> Terms:
        return self._terms(self.derivation.structure.bias)

    @cached_property
    def variance(self) -> Terms:
        return self._terms(self.derivation.structure.variance)

    def _terms(self, terms: Any) -> Terms:
        return [(self.named(term.coefficient), np.array([_plain(each) for each in term.powers])) for term in terms]

    @property
    def rate(self) -> sp.Rational:
        """At the best bandwidth the AMISE falls as n**-rate."""
        return sp.Rational(2 * self.r) / sp.Rational(2 * self.r + self.s)

    @property
    def slack(self) -> float:
        """A relative error that every result has, beside that of its own integrals."""
        masses = sum(mass.relative_error for _, mass in self.population.masses.values())
        return _MASS_SENSITIVITY * masses + _NUMERICAL_ERROR * self.supplied.is_numerical

    @cached_property
    def variance_factor(self) -> sp.Expr:
        return self.named(self.derivation.structure.variance_factor)

    @property
    def _is_built_in(self) -> bool:
        return bool(built_in_name(self.method.estimator))

    @property
    def needs_limit_shown(self) -> bool:
        """It goes without saying only that a built-in estimates m, or f."""
        return not (self._is_built_in and isinstance(self.derivation.limit, AppliedUndef))

    def _limit(self) -> Target:
        derived, request = self.derivation.limit, self.derivation.request
        if (request.response == "binary" or request.name == "binary") and self.population.kind != "binary":
            raise InputError("this estimator needs a binary scenario; give f1 and f0, or response='binary'")
        if derived in point(self.dim) or request.at_boundary:
            raise NoAnswer(
                "this estimator is derived at one special place, such as a mode or an end, and not at each x"
            )
        limit = Target(self._printed(derived), self.supplied.filled_in(derived))
        if not isinstance(derived, AppliedUndef):
            try:
                formula = limit.formula.xreplace(self.population.names)
                require_defined(f"the estimator's limit, {limit},", formula, self.region, self.population.place)
            except InputError as error:
                raise NoAnswer(str(error)) from None
        return limit

    def _printed(self, formula: sp.Expr) -> str:
        """With what each name stands for, unless it is a usual one."""
        own = dict(zip(point(self.dim), self.region.variables, strict=True))
        text, meanings = str(formula.xreplace(own)), {} if self._is_built_in else self.derivation.meanings
        for name in sorted(call.name for call in formula.atoms(AppliedUndef)):
            if (meaning := meanings.get(name)) and meaning.kind in ("mean", "root") and not meaning.side:
                mean = f"E[{meaning.formula} | X]"
                text += (
                    f", where {name} = {mean}" if meaning.kind == "mean" else f", where t = {name} solves {mean} = 0"
                )
        return text

    def require_expansion(self, target: Target | None = None, piecewise: bool = False) -> None:
        """Raise NoAnswer unless the leading terms describe the error about the target, by default the limit."""
        if target is not None and not self.limit.agrees_with(target, self.population):
            raise NoAnswer(
                f"this estimator tends to {self.limit}, not to the target {target}, so its error does not fall to 0"
            )
        if self.s <= 0:
            raise NoAnswer(
                "this estimator's variance does not grow as h shrinks, so its risk is no power of n that a rule "
                "balances. Simulate it; vd.derive gives any second-order terms"
            )
        try:
            self.derivation.rules.require_balance()
        except InputError as error:
            raise NoAnswer(str(error)) from None
        if not piecewise and self._roughness:
            raise self._roughness.with_traceback(None)

    @cached_property
    def _roughness(self) -> NoAnswer | None:
        return roughness(self)

    def named(self, formula: sp.Expr) -> sp.Expr:
        """A symbol for a derived formula with the scenario's functions put in, or the number that it comes to."""
        return self._name(self.supplied.filled_in(formula.xreplace(dict.fromkeys(self.bandwidths, sp.S.One))))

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
            merged = np.bincount(self.axes, powers, self.dim).astype(powers.dtype)
            groups.setdefault(tuple(merged), []).append((coefficient, merged))
        return [(self.total(group), group[0][1]) for group in groups.values()]

    def integrate(self, integrands: dict[str, sp.Expr]) -> list[Estimate]:
        """The weighted integrals; or the values at the scenario's one point, if it has one."""
        if (place := self.population.place) is not None:
            program = self.program(list(integrands.values()))
            values, (lower, upper) = program(place)[:, 0], program.enclose(place, place)
            for label in np.array(list(integrands))[~np.isfinite(values)]:
                raise NoIntegral(f"{label} is not finite at {self.region.place(place[:, 0])}")
            errors = np.nan_to_num((upper - lower)[:, 0], posinf=0) + 1e-14 * np.abs(values)
            return [Estimate(float(value), float(error)) for value, error in zip(values, errors, strict=True)]
        weighted = {label: self._weighted(integrand) for label, integrand in integrands.items()}
        tolerance = self._tolerance or (_NUMERICAL_ERROR if self.supplied.is_numerical and self.dim == 1 else None)
        return integrate(weighted, self.region, self.peaks, self.names, tolerance)

    def _weighted(self, integrand: sp.Expr) -> sp.Expr:
        """Where a weight in pieces is 0, the integrand need not be finite."""
        weight = self.names.get(self.weight, self.weight)
        if not (self._has_own_weight and weight.has(sp.Piecewise)):
            return product(self.weight, integrand)
        pieces = folded.args if isinstance(folded := sp.piecewise_fold(weight), sp.Piecewise) else [(folded, True)]
        return sp.Piecewise(*((value if value == 0 else product(value, integrand), case) for value, case in pieces))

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


def _plain(order: Any) -> Any:
    """An order of h as an int, or as a float if it is a half."""
    return int(order) if order % 1 == 0 else float(order)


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
