"""What stands inside an average, as a series whose coefficients are combinations of plain averages."""

from dataclasses import replace
from functools import cache, reduce
from operator import mul
from typing import TYPE_CHECKING

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError
from vsderive.theory.averages import Average, power_and_shape
from vsderive.theory.engine.coefficients import Coefficient
from vsderive.theory.engine.combinations import Combination
from vsderive.theory.engine.expectations import taylor_weight
from vsderive.theory.engine.series import Series, add, single_term, taylor_sum
from vsderive.theory.kinks import Spike, Step, own_parts, replaced, stepped
from vsderive.theory.nodes import At, Estimate, Kern, Mean, Smoothed, estimates_in, in_offsets
from vsderive.theory.symbols import (
    Index,
    columns_in,
    indices,
    is_observed,
    jets_in,
    monomial,
    multiplied_out,
    observation,
    offsets,
    point,
    widths,
    x,
)

if TYPE_CHECKING:
    from vsderive.theory.engine.expansion import Expansion

_TRIAL_PLACES = [side * sp.Rational(7, 3) ** power for side in (1, -1) for power in range(-4, 6) if power]


def integrand_of(node: Expr, expansion: "Expansion") -> tuple[Expr, "Integrands"]:
    """The g for which a node is avg(g) at the point with a fixed bandwidth, and the series of such functions."""
    dim, names = expansion.dim, expansion.definition.bandwidths
    g, variables = node.args[0], offsets(dim)
    holder = node if isinstance(node, Mean) else node.args[1]
    direct = replaced(holder, dict.fromkeys(holder.atoms(Estimate) - {node}, sp.S.One)).free_symbols
    name = next((each for each in names if each in direct), names[0])
    if isinstance(node, Mean):
        scale = _own_scale(g, name) if dim == 1 else sp.S.One
        sizes = [scale * width for width in widths(name, dim)]
        axes = zip(observation(dim), point(dim), sizes, variables, strict=True)
        g = stepped(in_offsets(g, {column: place + size * offset for column, place, size, offset in axes}))
        terms = multiplied_out(g, filter(is_observed, g.free_symbols))
        near = all(
            any(isinstance(each, Kern) and each.args[0] >= 0 for each in term.as_powers_dict()) for term in terms
        )
        kernel = sp.Mul(*(size / Kern(0, offset) for size, offset in zip(sizes, variables, strict=True)))
        return g * kernel, expansion.integrands(name, scale, near)
    scale = node.args[1] / name
    limit = expansion.integrands(name, sp.S.One, True).series(scale)
    fixed = limit[0].to_expr()
    if not (fixed.is_positive or expansion.response.varies(fixed)):
        raise InputError(f"the bandwidth {node.args[1]} is not known to be positive; declare its parameters so")
    if limit.first_power(highest=0) != 0 or any(map(is_observed, fixed.free_symbols)):
        raise InputError("a bandwidth that varies must be a name times a function of X that tends to a positive limit")
    shifts = [
        (place - own) / (fixed * size)
        for place, own, size in zip(node.args[2:], point(dim), widths(name, dim), strict=True)
    ]
    ratio = fixed / scale
    steps = {offset: (offset - shift) * ratio for offset, shift in zip(variables, shifts, strict=True)}
    kernel = sp.Mul(*(ratio * Kern(0, step) / Kern(0, offset) for offset, step in steps.items()))
    axes = zip(observation(dim), point(dim), widths(name, dim), variables, strict=True)
    g = in_offsets(replaced(g, steps), {column: place + fixed * size * offset for column, place, size, offset in axes})
    return stepped(g) * kernel, expansion.integrands(name, fixed, True)


def bent_kernels(g: Expr) -> list[Expr]:
    """The arguments of the kernels on a transformed scale, such as (log(X) - log(x))/h."""
    (X,), kernels = observation(1), (each.args[1] for each in own_parts(g) if isinstance(each, Kern))
    return [each for each in kernels if X in each.free_symbols and not estimates_in(each) and each.diff(X).has(X)]


def _own_scale(g: Expr, bandwidth: Symbol) -> Expr:
    """How many bandwidths in X a kernel on a transformed scale is wide."""
    (X,) = observation(1)
    for argument in bent_kernels(g):
        transformed = sp.expand_mul(argument * bandwidth).as_independent(X, as_Add=True)[1]
        slope = sp.factor(transformed.diff(X).subs(X, x))
        # Its direction is read wherever it is real. That it keeps one is an assumption of the results.
        places = [each for each in _TRIAL_PLACES if transformed.subs({X: each, x: each}).is_real is not False]
        signs = {sp.sign(slope.subs(x, each)) for each in places}
        if signs not in ({1}, {-1}):
            raise InputError(f"a kernel's argument must rise or fall with X, and {transformed} is not known to")
        return signs.pop() / slope
    return sp.S.One


class Integrands:
    """Functions of the observation inside averages with one bandwidth.

    `near` says that the weight dies out, so that X = x + h U is close to the point. In the response of an average,
    the functions of the point are taken at X.
    """

    def __init__(self, expansion: "Expansion", bandwidth: Symbol, scale: Expr, near: bool) -> None:
        self.expansion, self.near, self.dim = expansion, near, expansion.dim
        self.field, self.law, self.combinations = expansion.field, expansion.response, expansion.combinations
        origin = (0,) * self.dim
        self.unit = Average(bandwidth, scale, sp.S.One, origin, origin, (sp.S.One,) * self.dim)
        self.series = cache(self._expand)

    def _constant(self, value: Coefficient) -> Combination:
        return self.combinations.collected([(self.unit, value)])

    def _expand(self, expr: Expr) -> Series:
        observed = set(filter(is_observed, expr.free_symbols))
        if not observed:
            return self.expansion.series(expr).map(self._constant, self.combinations)
        if expr in observation(self.dim):
            return self.at_observation(single_term(self.field(point(self.dim)[observation(self.dim).index(expr)])))
        if isinstance(expr, At):
            return self.at_observation(self.expansion.movable(expr.args[0], "at(..., X)"))
        if self._is_fixed(expr):
            return single_term(self.split(expr))
        if expr.is_Add:
            return add([self.series(term) for term in expr.args])
        if expr.is_Mul:
            return reduce(mul, map(self.series, expr.args))
        if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
            half = expr.exp // 2
            return self.series(expr.base**half) * self.series(expr.base ** (expr.exp - half))
        return self._function(expr)

    def _is_fixed(self, expr: Expr) -> bool:
        """Whether it is one function of the columns and of U, whatever the point and the bandwidths."""
        moves = self.law.varies(expr) or not expr.free_symbols.isdisjoint(observation(self.dim))
        return not moves and not self.expansion.changes(expr)

    def split(self, expr: Expr, at_observation: bool = False) -> Combination:
        """A sum of products of functions of the observation and of each U."""
        variables, terms = offsets(self.dim), []
        inside = {symbol for symbol in expr.free_symbols if is_observed(symbol)}
        inside |= {*jets_in(expr), *point(self.dim)} if at_observation else set()
        for term, number in multiplied_out(expr, inside).items():
            axes = []
            for variable in variables:
                term, own = term.as_independent(variable, as_Add=False)
                if own.free_symbols & inside - {variable}:
                    raise InputError("in the limit, an average must be a sum of products of functions of Y and of U")
                axes.append(power_and_shape(own, variable))
            power, shape = zip(*axes, strict=True)
            terms.append((replace(self.unit, response=term, power=power, shape=shape), self.field(number)))
        return self.combinations.collected(terms)

    def at_observation(self, series: Series) -> Series:
        if self.near:
            return self.shifted(series)
        return series.map(lambda value: self.split(value.to_expr(marked=True), True), self.combinations)

    def shifted(self, series: Series, like: Average | None = None) -> Series:
        """A series of functions of the point, at x + h U."""
        like = like or self.unit

        def part(value: Coefficient, index: Index) -> tuple[Average, Coefficient]:
            size = self.field(taylor_weight(index) * monomial(like.widths, index))
            power = tuple(own + more for own, more in zip(like.power, index, strict=True))
            return replace(like, power=power), size * self.law.partial(value, index)

        def term(power: int) -> Combination:
            orders = [k for k in range(series.start, power + 1) if series[k]]
            return self.combinations.collected(
                part(series[k], index) for k in orders for index in indices(self.dim, power - k)
            )

        return Series(self.combinations, series.start, term)

    def _function(self, expr: Expr) -> Series:
        """Taylor's series about the arguments' limits.

        Beside a response those limits are taken at X, so that each term's conditional mean is a function of X alone.
        """
        moving = [k for k, each in enumerate(expr.args) if not self._is_fixed(each)]
        moving = [1] if isinstance(expr, Smoothed) else moving
        arguments = [self.series(expr.args[k]) for k in moving]
        name = "a power" if expr.is_Pow else "a step" if isinstance(expr, Step) else expr.func.__name__
        trouble = InputError(f"an average takes {name} of a quantity that tends to where it is not smooth and real")
        if any(each.first_power(highest=-1) is not None for each in arguments):
            raise trouble
        limits = [each[0].to_expr() for each in arguments]
        responses = [average.response for each in arguments for average in each[0].terms]
        random = bool(columns_in(expr)) or any(each != 1 for each in responses)
        steps = [each - self._recentred(each[0]) if random else each for each in arguments]

        @cache
        def derivative(index: Index) -> Series:
            value = _partial(expr, tuple(moving), index).xreplace(dict(zip(_PLACES, limits, strict=False)))
            if value.has(sp.zoo, sp.nan, sp.oo, -sp.oo, sp.I) or (isinstance(expr, Step) and limits == [0]):
                raise trouble
            flat = [each for each in value.atoms(Spike) if not columns_in(each) and not each.has(*offsets(self.dim))]
            return single_term(self.split(value.xreplace(dict.fromkeys(flat, sp.S.Zero)), random))

        return taylor_sum(derivative, steps, single_term(self._constant(self.field.one)))

    def _recentred(self, limit: Combination) -> Series:
        parts = [self.shifted(single_term(weight), average) for average, weight in limit.terms.items()]
        return add(parts) if parts else single_term(limit)


_PLACES = sp.symbols("a:4", cls=sp.Dummy, real=True)


def _partial(expr: Expr, moving: tuple[int, ...], index: Index) -> Expr:
    """A derivative of the outermost function, by those of its arguments that move."""
    places = dict(zip(moving, _PLACES, strict=False))
    return _derivative(expr.func(*(places.get(k, each) for k, each in enumerate(expr.args))), index)


@cache
def _derivative(function: Expr, index: Index) -> Expr:
    if not any(index):
        return function
    axis = next(axis for axis, order in enumerate(index) if order)
    return _derivative(function, (*index[:axis], index[axis] - 1, *index[axis + 1 :])).diff(_PLACES[axis])
