"""The germ of an integral such as that of K((x - t)/h)*f(t) as h tends to 0: Taylor's theorem under the integral."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from itertools import product
from math import factorial, prod

import sympy as sp
from flint import arb, ctx

from vsderive.evaluation.approaches import Approach
from vsderive.evaluation.formulas import NoFormula, breaks, derivative, factors, summands
from vsderive.evaluation.germs import Germ, constant, trend
from vsderive.evaluation.program import Operation, compiled, evaluates
from vsderive.functions.balls import Imprecise, Infinite, Value, ball, upper
from vsderive.language.terms import INFINITY, MINUS_ONE, ONE, TERMS, ZERO, Term, number, times, total, variable

_U = variable(sp.Dummy("u", dummy_index=-50, real=True))
_QUADRATURE_BITS, _BOUND_BITS = 96, 24
_TINY = arb(0, 2.0**-100)


class Expansion(Approach):
    """An approach that also has germs for integrals, with Taylor's polynomial up to the power `order`."""

    order = 2

    def _moving(self, term: Term) -> Germ:
        if term.kind != "integral":
            return super()._moving(term)
        if any(not end.free.isdisjoint(self.path) for end in term.args[2:]):
            raise Imprecise("its range varies")
        with suppress(NoFormula):
            return self._integral(term)
        raise Imprecise("its integrand has no derivative")

    def _integral(self, term: Term) -> Germ:
        body, x, low, high = term.args
        outside = [factor for factor in factors(body) if x.value not in factor.free]
        body = times(*(factor for factor in factors(body) if x.value in factor.free))
        if (low, high) == (-INFINITY, INFINITY) and (change := self._stretched(body, x)):
            argument, inverse = change
            body, x = body.replaced({argument: _U}).replaced({x: inverse}), _U
            outside.append(TERMS.Abs(derivative(inverse, _U)))
        moving = [variable(symbol) for symbol in body.free if symbol in self.path]
        if len(moving) == 1 and not breaks(body, moving[0]):
            inside = self._taylor_under(term.with_args(body, x, low, high), moving[0])
        elif not moving:
            inside = self.of(term.with_args(body, x, low, high))
        elif len(parts := summands(body)) > 1:
            inside = self.of(total(*(term.with_args(part, x, low, high) for part in parts)))
        else:
            raise Imprecise("its integrand is not smooth in one small variable")
        return self.multiply(inside, *map(self.of, outside))

    def _stretched(self, body: Term, x: Term) -> tuple[Term, Term] | None:
        """An argument such as (t - a)/h, whose slope grows without bound, and t in terms of it."""
        for argument in (part for call in body.parts("declared", "function") for part in call.args):
            slope = derivative(argument, x)
            if x.value not in slope.free and not slope.free.isdisjoint(self.path):
                germ = self.of(slope)
                if germ and trend(germ[0][1]) > 0 and self.sign(germ) and (inverse := _solved(argument, x, _U)):
                    return argument, inverse
        return None

    def _taylor_under(self, integral: Term, h: Term) -> Germ:
        """The remainder is bounded for each value of the variable of integration, so no limits are exchanged."""
        germ = self.of(h)
        if not upper(self.range(germ)) < upper(_TINY):
            raise Imprecise("the variable does not tend to 0")
        body, *bounds = integral.args
        self._require_support(integral, h, germ)
        with ctx.workprec(_BOUND_BITS):
            last = integral.with_args(derivative(body, h, self.order + 1).replaced({h: Term("tiny")}), *bounds)
            result = constant(compiled(last)(self.setting, self.values) / factorial(self.order + 1))
        for order in range(self.order, -1, -1):
            with ctx.workprec(_QUADRATURE_BITS):
                weight = compiled(_at_zero(integral, h, order))(self.setting, self.values) / factorial(order)
            result = self.add(constant(self.steady(weight)), self.multiply(germ, result))
        return result

    def _require_support(self, integral: Term, h: Term, germ: Germ) -> None:
        """A density may jump at an end of its support, so an argument that starts there must move inwards."""
        body, x, *ends = integral.args

        def at(gap: Term, step: Term, place: Term) -> Value:
            return compiled(gap.replaced({h: step, x: place}))(self.setting, self.values)

        for call in (call for call in body.parts("declared") if h.value in call.free):
            function = self.setting.functions.get((call.value[0].__name__, len(call.args)))
            gaps = (side * (each - end) for end, side in getattr(function, "edges", ()) for each in call.args)
            for gap in (gap for gap in gaps if gap.free <= {*self.values, h.value, x.value}):
                if ball(at(gap, ZERO, ONE)).contains(0):
                    moved = (at(gap, number(self.sign(germ)), end) for end in ends)
                    if not all(value == Infinite(1) or (type(value) is not Infinite and value >= 0) for value in moved):
                        raise Imprecise("a density is used beyond its support")


@evaluates("tiny")
def _tiny(term: Term) -> Operation:
    return Operation(None, constant=_TINY)


@lru_cache(maxsize=1024)
def _at_zero(integral: Term, h: Term, order: int) -> Term:
    """The integral of a derivative at h = 0. What is left under the sign is a kernel's moment, whose value is kept."""
    body, x, *ends = integral.args

    def without_zeros(part: Term) -> Term:
        if part.kind == "add":
            return total(*(each for each in part.args if each is not ZERO))
        return ZERO if part is h or (part.kind == "mul" and ZERO in part.args) else part

    moments: dict[Term, list[Term]] = {}
    for summand in _multiplied_out(derivative(body, h, order).rewritten(without_zeros), x):
        varying = sorted((factor for factor in summand if x.value in factor.free), key=str)
        moments.setdefault(times(*varying), []).append(times(*(f for f in summand if x.value not in f.free)))
    return total(*(total(*weights) * integral.with_args(moment, x, *ends) for moment, weights in moments.items()))


def _multiplied_out(term: Term, x: Term) -> list[tuple[Term, ...]]:
    """As a sum of products, as far as it depends on x."""
    if term is ZERO:
        return []
    if x.value not in term.free or term.kind not in ("add", "mul"):
        return [(term,)]
    parts = [_multiplied_out(part, x) for part in term.args]
    if term.kind == "add":
        return [summand for part in parts for summand in part]
    return [sum(choice, ()) for choice in product(*parts)] if prod(map(len, parts)) < 200 else [(term,)]


def _solved(formula: Term, x: Term, value: Term) -> Term | None:
    """x, where the formula has this value; found by undoing sums and products, so that 1/h is undone by h."""
    if formula is x:
        return value
    inner = [part for part in formula.args if x.value in part.free]
    if formula.kind not in ("add", "mul") or len(inner) != 1:
        return None
    others = [part for part in formula.args if x.value not in part.free]
    if formula.kind == "add":
        return _solved(inner[0], x, value - total(*others))
    inverses = (part.args[0] if part.kind == "pow" and part.args[1] is MINUS_ONE else 1 / part for part in others)
    return _solved(inner[0], x, times(value, *inverses))
