"""The engine: an estimator at the true distribution, as a series in the bandwidths."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from operator import mul

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.function import AppliedUndef
from sympy.functions.elementary.hyperbolic import HyperbolicFunction, InverseHyperbolicFunction
from sympy.functions.elementary.trigonometric import InverseTrigonometricFunction, TrigonometricFunction

from vsderive.errors import InputError
from vsderive.theory.averages import Average, Definition
from vsderive.theory.engine.coefficients import Coefficient, Whole
from vsderive.theory.engine.combinations import Combination, Combinations
from vsderive.theory.engine.expectations import Expectations, highest_order
from vsderive.theory.engine.integrands import Integrands, integrand_of
from vsderive.theory.engine.roots import Roots, in_bandwidths
from vsderive.theory.engine.series import LinearSystem, Series, add, compose, single_term, taylor_sum
from vsderive.theory.kinks import own_parts, stepped, with_known_signs
from vsderive.theory.nodes import At, Estimate, KernelIntegral, Mean, Root, Sample, Slope, Solution
from vsderive.theory.symbols import Index, point, u, unit, x

MAX_EXPONENT = 64
SMOOTH = (
    *(sp.Pow, sp.Abs, sp.exp, sp.log, sp.erf, sp.erfc, sp.erfinv, sp.erfcinv, sp.atan2, sp.gamma, sp.loggamma),
    *(TrigonometricFunction, InverseTrigonometricFunction, HyperbolicFunction, InverseHyperbolicFunction),
)
_STRUCTURE = (sp.Add, sp.Mul, sp.Tuple, Solution, Estimate, AppliedUndef, sp.Derivative)


@dataclass(frozen=True)
class Term:
    """coefficient × Π h^powers in the bias; coefficient / (n Π h^powers) in the variance."""

    coefficient: Expr
    powers: Index


def require_smooth(function: Expr) -> None:
    for part in own_parts(function):
        estimated = part.has(Estimate) or any(symbol.name.startswith("avg:") for symbol in part.free_symbols)
        if part.args and estimated and not isinstance(part, (*_STRUCTURE, *SMOOTH)):
            raise InputError(f"{part.func.__name__} is not among the smooth functions that can be applied to averages")


class Expansion:
    """Any part of a definition as a series in a common scale t of the bandwidths.

    With a `grain` of 2, the symbol h stands for the square root of the bandwidth until `terms` writes it out.
    """

    def __init__(self, definition: Definition, expectations: Expectations, grain: int = 1) -> None:
        self.definition, self.expectations, self.grain, self.dim = definition, expectations, grain, definition.dim
        self.moments, self.response, self.field = expectations.moments, expectations.law, expectations.field
        self.matrix, self.combinations = expectations.matrix, Combinations(self.field)
        self.widths = tuple(dict.fromkeys(self.matrix)) if self.matrix else definition.widths
        self.at_boundary = self.moments.boundary is not sp.oo
        self.averages = dict(definition.averages)
        self.function = with_known_signs(_with_steps(definition.function), definition.parameters).replace(
            lambda part: isinstance(part, Root), lambda root: in_bandwidths(root, self.widths[0])
        )
        require_smooth(self.function)
        self._given = {width: single_term(self.field(width), 1) for width in self.widths}
        self.roots = Roots(self)
        self.forget()
        self.roots.settle(self.function)
        self.value = self.roots.at_place(self.series(self.function))
        if (power := self.value.first_power(highest=-1)) is not None:
            raise InputError(
                f"the estimator has no limit: it grows like h**{self.order(power)} as the bandwidth shrinks"
            )

    def forget(self) -> None:
        """Start afresh, because an equation has tied two unknown functions together."""
        self.response.forget()
        self.expectations.forget()
        self._series = dict(self._given)
        self.integrands = cache(lambda *arguments: Integrands(self, *arguments))
        self.integrand = cache(lambda node: integrand_of(node, self))
        self.system = cache(lambda rows: LinearSystem([[self.series(entry) for entry in row] for row in rows]))
        self._solution = cache(lambda rows, vector: self.system(rows).solve([self.series(each) for each in vector]))
        self._unknowns = cache(self.roots.series)

    def held(self, series: Series) -> Symbol:
        """A symbol with this series, on which the sample has no influence."""
        symbol = sp.Dummy(real=True)
        self._given[symbol] = self._series[symbol] = series
        return symbol

    def order(self, power: int) -> int:
        """The power of the bandwidth that a power of t stands for."""
        return power // self.grain if power % self.grain == 0 else sp.Rational(power, self.grain)

    @cached_property
    def limit(self) -> Expr:
        return sp.S.Zero if self.value[0].vanishes() else self.value[0].to_expr()

    @cached_property
    def bias_power(self) -> int:
        if (power := self.value.first_power(1, highest_order(self.dim))) is None:
            highest = self.order(highest_order(self.dim))
            raise InputError(f"the bias has no term up to h**{highest}, the highest order within reach")
        return power

    def terms(self, coefficient: Coefficient) -> tuple[Term, ...]:
        parts = coefficient.split(self.widths).items()
        true_widths = {width: sp.root(width, self.grain) for width in self.widths}
        return tuple(
            Term(self._reduced(part).xreplace(true_widths), tuple(map(self.order, powers)))
            for powers, part in parts
            if not part.vanishes()
        )

    def _reduced(self, value: Coefficient) -> Expr:
        """sympy joins such generators as exp(a) and exp(-a/2), after which more may cancel."""
        marked = value.to_expr(marked=True)
        return (self.field(marked) if marked.has(sp.exp) else value).to_expr()

    def changes(self, expr: Expr) -> bool:
        """Whether it depends on the bandwidths, the sample or an unknown function."""
        symbols = expr.free_symbols
        given = not (symbols.isdisjoint(self._given) and symbols.isdisjoint(self.averages))
        return given or expr.has(Estimate, AppliedUndef)

    def series(self, expr: Expr) -> Series:
        if expr not in self._series:
            self._series[expr] = self._expand(expr)
        return self._series[expr]

    def _expand(self, expr: Expr) -> Series:
        if not self.changes(expr):
            return single_term(self.field(expr))
        if expr in self.averages:
            return self.expected(single_term(self.centred(self.averages[expr])))
        if expr.is_Add:
            return add([self.series(term) for term in expr.args])
        if expr.is_Mul:
            return reduce(mul, map(self.series, expr.args))
        if expr.is_Pow and expr.exp.is_Integer:
            return self._power(expr.base, int(expr.exp))
        for kind, expand in _NODES:
            if isinstance(expr, kind):
                return expand(self, expr)
        return self._smooth_function(expr)

    def centred(self, average: Average) -> Combination:
        """An average at another place is one at the point, with a shifted weight."""
        if average.shift == 0:
            return self.combinations.collected([(average, self.field.one)])
        weight = average.weights[0].xreplace({u: u - average.shift})
        return self.combinations.reweighted(replace(average, shift=sp.S.Zero), 0, weight, self.field.one)

    def expected(self, integrand: Series, reach: int = 0) -> Series:
        """`reach` is how many powers of t below its integrand an expectation can start."""
        expected = self.expectations.of

        def term(power: int) -> Coefficient:
            orders = range(integrand.start, power + reach + 1)
            terms = [
                (weight, expected(average)[power - k]) for k in orders for average, weight in integrand[k].terms.items()
            ]
            return self.field.sum(weight * value for weight, value in terms)

        return Series(self.field, integrand.start - reach, term)

    def _sample(self, node: Expr) -> Series:
        g, integrands = self.integrand(node)
        return self.integrated(node, integrands, g)

    def integrated(self, node: Expr, integrands: Integrands, g: Expr) -> Series:
        """The expectation of an average like this node, of another function."""
        if not isinstance(node, KernelIntegral):
            return self.expected(integrands.series(g), self.dim * (isinstance(node, Mean) and not integrands.near))
        origin, moment = (0,) * self.dim, self.expectations.moment
        return integrands.series(g).map(
            lambda part: self.field.sum(
                weight * self.field(moment(each, origin)) for each, weight in part.terms.items()
            ),
            self.field,
        )

    def movable(self, estimate: Expr, how: str) -> Series:
        """The series of an estimate that is to be taken at other places, as a smooth function of the point."""
        if any(symbol.is_Dummy for symbol in estimate.free_symbols):
            raise InputError(f"{how} cannot be applied to an estimate that depends on an unknown")
        sampled = estimate.has(Sample, *self.averages)
        if sampled and (self.at_boundary or self.expectations.jumps):
            raise InputError(f"{how} of this estimate is not smooth at a boundary or a jump, so it has no expansion")
        if any(not each.is_at_observation and each.args[1].has(Root) for each in estimate.atoms(At)):
            raise InputError(f"{how} cannot be applied to an estimate at a place that is itself a root")
        return self.series(estimate)

    def by_point(self, series: Series, index: Index) -> Series:
        return series.map(lambda value: self.response.partial(value, index))

    def _slope(self, node: Expr) -> Series:
        axis = point(self.dim).index(node.args[1])
        return self.by_point(self.movable(node.args[0], "diff"), unit(self.dim, axis))

    def _function_of_point(self, expr: Expr) -> Series:
        call, variables = (expr.expr, expr.variables) if isinstance(expr, sp.Derivative) else (expr, ())
        index = tuple(map(variables.count, point(self.dim)))
        return self.by_point(single_term(self.field(self.response.function(call.name))), index)

    def distance(self, node: Expr) -> Series:
        """From the point to the place of an `At`."""
        distance = self.series(node.args[1] - x)
        if distance.first_power(highest=0) is not None:
            raise InputError("the place in at(...) must tend to the point x")
        return distance

    def _at(self, node: Expr) -> Series:
        series = self.movable(node.args[0], "at(...)")
        derivative = cache(lambda index: self.roots.at_place(self.by_point(series, index)))
        return taylor_sum(derivative, [self.distance(node)], single_term(self.field.one))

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
        return single_term(self.field(Whole(sp.sqrt(limit**2) / limit)))

    def _smooth_function(self, expr: Expr) -> Series:
        if not isinstance(expr, (*SMOOTH, sp.polygamma)):
            raise InputError(f"{expr.func.__name__} is not among the smooth functions that can be applied to averages")
        arguments = [self.series(argument) for argument in expr.args]
        limits = [sp.S.Zero if argument[0].vanishes() else argument[0].to_expr() for argument in arguments]
        places = sp.symbols(f"a:{len(limits)}", cls=sp.Dummy, real=True)
        slopes = [
            expr.func(*places).diff(place) if self.changes(argument) else sp.S.Zero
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


_NODES: tuple[tuple[type | tuple[type, ...], Callable[[Expansion, Expr], Series]], ...] = (
    (Solution, lambda self, node: self._solution(*node.args[1:])[node.args[0]]),
    (Root, lambda self, node: self._unknowns(*node.args[1:])[node.args[0]]),
    (Sample, Expansion._sample),
    (Slope, Expansion._slope),
    (At, Expansion._at),
    ((AppliedUndef, sp.Derivative), Expansion._function_of_point),
    (sp.Abs, lambda self, node: self._sign(node.args[0]) * self.series(node.args[0])),
    (sp.sign, lambda self, node: self._sign(node.args[0])),
)


def _with_steps(function: Expr) -> Expr:
    return function.replace(lambda part: isinstance(part, Sample), lambda part: part.of(stepped(part.args[0])))
