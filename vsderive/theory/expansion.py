"""The engine: Taylor's theorem for each kernel average, and the delta method for any smooth function of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from itertools import combinations_with_replacement
from math import comb, factorial, prod
from operator import mul

import sympy as sp
from sympy import Expr, Symbol
from sympy.functions.elementary.hyperbolic import HyperbolicFunction, InverseHyperbolicFunction
from sympy.functions.elementary.trigonometric import InverseTrigonometricFunction, TrigonometricFunction

from vsderive.errors import InputError
from vsderive.theory.averages import Average, Definition, Solution
from vsderive.theory.coefficients import WHOLE, Coefficient, Field
from vsderive.theory.moments import Moments
from vsderive.theory.responses import Response
from vsderive.theory.series import MAX_ORDER, LinearSystem, Series, add, compose, single_term
from vsderive.theory.symbols import Index, added, indices, monomial, offsets, u, widths

MAX_TAYLOR_TERMS = 300
MAX_EXPONENT = 64
SMOOTH = (
    *(sp.Pow, sp.Abs, sp.exp, sp.log, sp.erf, sp.erfc, sp.erfinv, sp.erfcinv, sp.atan2, sp.gamma, sp.loggamma),
    *(TrigonometricFunction, InverseTrigonometricFunction, HyperbolicFunction, InverseHyperbolicFunction),
)


@dataclass(frozen=True)
class Term:
    """coefficient × Π h^powers in the bias; coefficient / (n Π h^powers) in the variance."""

    coefficient: Expr
    powers: Index


def highest_order(dim: int) -> int:
    return max(order for order in range(MAX_ORDER + 1) if comb(dim + order, dim) <= MAX_TAYLOR_TERMS)


def require_smooth(function: Expr) -> None:
    for part in sp.preorder_traversal(function):
        if part.args and part.free_symbols and not isinstance(part, (sp.Add, sp.Mul, sp.Tuple, Solution, *SMOOTH)):
            raise InputError(f"{part.func.__name__} is not among the smooth functions that can be applied to averages")


def bandwidth_matrix(dim: int) -> sp.ImmutableMatrix:
    def entry(row: int, column: int) -> Symbol:
        name = f"h_{min(row, column)}{max(row, column)}"
        return Symbol(name, positive=True) if row == column else Symbol(name, real=True)

    return sp.ImmutableMatrix(dim, dim, entry)


class Expansion:
    """An estimator at its expected averages, and its variance, as series in a common scale t of the bandwidths."""

    def __init__(self, definition: Definition, moments: Moments, response: Response, full: bool = False) -> None:
        self.definition, self.moments, self.response, self.dim = definition, moments, response, definition.dim
        require_smooth(definition.function)
        self.matrix = bandwidth_matrix(self.dim) if full else None
        self.widths = tuple(dict.fromkeys(self.matrix)) if self.matrix else definition.widths
        self.at_boundary = moments.boundary is not sp.oo
        self.field = Field()
        self._series = {width: single_term(self.field(width), 1) for width in self.widths}
        self._series |= {symbol: self._expectation(average) for symbol, average in definition.averages}
        self._varying = set(self._series)
        self._system = cache(lambda rows: LinearSystem([[self.series(entry) for entry in row] for row in rows]))
        self._solution = cache(lambda rows, vector: self._system(rows).solve([self.series(each) for each in vector]))
        self.value = self.series(definition.function)
        if (power := self.value.first_power(highest=-1)) is not None:
            raise InputError(f"the estimator has no limit: it grows like h**{power} as the bandwidth shrinks")

    @cached_property
    def limit(self) -> Expr:
        return sp.S.Zero if self.value[0].vanishes() else self.value[0].to_expr()

    @cached_property
    def bias_order(self) -> int:
        if (power := self.value.first_power(1, highest_order(self.dim))) is None:
            raise InputError(f"the bias has no term up to h**{highest_order(self.dim)}, the highest order within reach")
        return power

    def terms(self, coefficient: Coefficient) -> tuple[Term, ...]:
        parts = coefficient.split(self.widths).items()
        return tuple(Term(part.to_expr(), powers) for powers, part in parts if not part.vanishes())

    def slope(self, symbol: Symbol) -> Series:
        """The derivative of the estimator by one average, at the expected averages."""
        return self.series(self.definition.function.diff(symbol))

    @cached_property
    def _variance(self) -> Series:
        """n times Σ slope × slope × covariance, over all pairs of averages."""
        slopes = [(self.slope(symbol), average) for symbol, average in self.definition.averages]
        pairs = combinations_with_replacement(slopes, 2)
        terms = []
        for (left, first), (right, second) in pairs:
            count = single_term(self.field(1 if first == second else 2))
            terms.append((left * right) * (count * self.covariance(first, second)))
        return add(terms)

    @cached_property
    def variance_order(self) -> int:
        """The s for which the variance is of the order 1/(n h^s)."""
        if (power := self._variance.first_power(highest=highest_order(self.dim) - self.dim)) is None:
            raise InputError("the variance vanishes to every order within reach")
        if self.matrix and power != -self.dim:
            raise InputError("with a full bandwidth matrix, the variance must be of the order 1/(n det H)")
        return -power

    @cached_property
    def variance_terms(self) -> tuple[Term, ...]:
        """A full matrix's 1/det H is left out."""
        terms = self.terms(self._variance[-self.variance_order])
        return tuple(Term(each.coefficient, tuple(-power for power in each.powers)) for each in terms)

    def series(self, expr: Expr) -> Series:
        if expr not in self._series:
            self._series[expr] = self._expand(expr)
        return self._series[expr]

    def _expand(self, expr: Expr) -> Series:
        if self._varying.isdisjoint(expr.free_symbols):
            return single_term(self.field(expr))
        if expr.is_Add:
            return add([self.series(term) for term in expr.args])
        if expr.is_Mul:
            return reduce(mul, map(self.series, expr.args))
        if expr.is_Pow and expr.exp.is_Integer:
            return self._power(expr.base, int(expr.exp))
        if isinstance(expr, Solution):
            return self._solution(*expr.args[1:])[expr.args[0]]
        if isinstance(expr, sp.Abs):
            return self._sign(expr.args[0]) * self.series(expr.args[0])
        if isinstance(expr, sp.sign):
            return self._sign(expr.args[0])
        return self._smooth_function(expr)

    def _power(self, base: Expr, exponent: int) -> Series:
        if abs(exponent) > MAX_EXPONENT:
            raise InputError(f"the definition has a power above the limit of {MAX_EXPONENT}")
        if exponent == -1:
            return self.series(base).reciprocal()
        half = int(exponent / 2)
        return self.series(base**half) * self.series(base ** (exponent - half))

    def _sign(self, argument: Expr) -> Series:
        """Near a limit that is not zero, the sign is constant."""
        series = self.series(argument)
        if series.first_power(highest=0) != 0:
            raise InputError("the definition takes Abs of a quantity that tends to where it is not smooth")
        limit = series[0].to_expr()
        return single_term(self.field(WHOLE(sp.sqrt(limit**2) / limit)))

    def _smooth_function(self, expr: Expr) -> Series:
        arguments = [self.series(argument) for argument in expr.args]
        limits = [sp.S.Zero if argument[0].vanishes() else argument[0].to_expr() for argument in arguments]
        places = sp.symbols(f"a:{len(limits)}", cls=sp.Dummy, real=True)
        slopes = [
            expr.func(*places).diff(place) if self._varying & argument.free_symbols else sp.S.Zero
            for place, argument in zip(places, expr.args, strict=True)
        ]
        value = expr.func(*limits)
        checked = [value, *(slope.subs(zip(places, limits, strict=True)) for slope in slopes)]
        singular = (expr.is_Pow and limits[0] == 0) or any(each.has(sp.zoo, sp.nan, sp.oo, -sp.oo) for each in checked)
        if singular or value.is_real is False or any(each.first_power(highest=-1) is not None for each in arguments):
            name = "a power" if expr.is_Pow else expr.func.__name__
            raise InputError(f"the definition takes {name} of a quantity that tends to where it is not smooth and real")
        actual = dict(zip(places, expr.args, strict=True))
        return compose(self.field(value), arguments, cache(lambda k: self.series(slopes[k].xreplace(actual))))

    def _widths(self, average: Average) -> tuple[Expr, ...]:
        return tuple(average.scale * width for width in widths(average.bandwidth, self.dim))

    def _cut(self, average: Average) -> Expr:
        return self.moments.boundary * self.definition.widths[0] / self._widths(average)[0]

    def _taylor(self, average: Average, g: Expr, order: int, integral: Callable[[Index], Expr]) -> Coefficient:
        """The terms of one order in ∫ (f E[g | X])(x + H u) L(u) du, given the moments of L."""
        field = self.field
        if order > highest_order(self.dim):
            raise InputError(f"this needs terms past h**{highest_order(self.dim)}, the limit in {self.dim} dimensions")
        terms = []
        for index in indices(self.dim, order):
            moment = field.sum(
                field(weight) * field(value)
                for power, weight in self._shift(average, index)
                if (value := integral(power)) != 0
            )
            if moment:
                scale = field(sp.Rational(1, prod(map(factorial, index))))
                terms.append(scale * moment * field(self.response.weighted_mean(g, index)))
        return field.sum(terms)

    def _shift(self, average: Average, index: Index) -> list[tuple[Index, Expr]]:
        """(H u)^index as a polynomial in u."""
        if self.matrix is None:
            return [(index, monomial(self._widths(average), index))]
        variables = offsets(self.dim)
        return sp.Poly(monomial(tuple(average.scale * self.matrix * sp.Matrix(variables)), index), *variables).terms()

    def _expectation(self, average: Average) -> Series:
        def integral(index: Index) -> Expr:
            return self.moments.single(
                added(average.power, index), average.derivative, self._cut(average), average.shape
            )

        return Series(self.field, 0, lambda order: self._taylor(average, average.response, order, integral))

    def covariance(self, first: Average, second: Average) -> Series:
        """n Cov. The product of the means is left out: it never reaches the leading order."""
        if (first.bandwidth.name, float(first.scale)) < (second.bandwidth.name, float(second.scale)):
            first, second = second, first
        g = first.response * second.response

        def term(power: int) -> Coefficient:
            ratios = tuple(own / other for own, other in zip(self._widths(first), self._widths(second), strict=True))
            axes = zip(first.shape, second.shape, ratios, strict=True)
            shape = tuple(own * other.xreplace({u: ratio * u}) for own, other, ratio in axes)

            def integral(index: Index) -> Expr:
                powers = added(first.power, second.power, index)
                return self.moments.pair(powers, first.derivative, second.derivative, ratios, self._cut(first), shape)

            if not self.field(self.response.weighted_mean(g, (0,) * self.dim)):
                return self.field.zero
            volume = second.scale ** (self.dim * self.moments.copies)
            volume *= 1 if self.matrix else sp.Mul(*widths(second.bandwidth, self.dim))
            scale = monomial(ratios, second.power) / volume
            return self.field(scale) * self._taylor(first, g, power + self.dim, integral)

        return Series(self.field, -self.dim, term)
