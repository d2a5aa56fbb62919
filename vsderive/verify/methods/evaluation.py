"""Replace integrals, sums, products and limits by their closed forms, from the inside out."""

from __future__ import annotations

from contextlib import suppress

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language import OPERATORS
from vsderive.verify.methods.facts import UNDEFINED, Facts, NoProof, outer_operators, outermost
from vsderive.verify.methods.integrals import integrate
from vsderive.verify.methods.kinks import resolve_kink
from vsderive.verify.methods.limits import limit, two_sided_limit
from vsderive.verify.methods.rates import Rates, riemann_integral
from vsderive.verify.methods.regularity import is_smooth
from vsderive.verify.methods.sums import product, summation

_RULES = {sp.Integral: integrate, sp.Sum: summation, sp.Product: product}


def evaluate(e: sp.Basic, facts: Facts) -> sp.Basic:
    """An expression that is equal wherever `e` is defined. What no rule covers is left as it is."""
    if not e.has(*OPERATORS):
        return e
    if isinstance(e, sp.Piecewise) and (branch := resolve_kink(e, facts)) != e:
        return evaluate(branch, facts)
    if isinstance(e, sp.Derivative):
        return _derivative(e, facts)
    if isinstance(e, sp.Subs):
        return e
    if not isinstance(e, OPERATORS):
        return e.func(*(evaluate(argument, facts) for argument in e.args))
    with suppress(NoProof):
        value = _limit(e, facts) if isinstance(e, sp.Limit) else _over_range(e, facts)
        if not value.has(*UNDEFINED):
            return value
    return e


def _over_range(e: sp.Expr, facts: Facts) -> sp.Expr:
    body, symbol, low, high = outermost(e)
    value = _RULES[e.func](body, symbol, evaluate(low, facts), evaluate(high, facts), facts, evaluate)
    if value.has(*OPERATORS) and not e.has(AppliedUndef) and (swapped := _swapped(e, facts)) is not None:
        other = _RULES[swapped.func](*outermost(swapped), facts, evaluate)
        return value if other.has(*OPERATORS) else other
    return value


def _swapped(e: sp.Expr, facts: Facts) -> sp.Expr | None:
    """The other order of a double sum or integral over a rectangle or triangle, if Tonelli's theorem allows it."""
    body, x, low, high = outermost(e)
    factor, nested = body.as_independent(sp.Integral, sp.Sum, as_Add=False)
    if not isinstance(nested, sp.Integral | sp.Sum) or isinstance(e, sp.Product):
        return None
    inside, y, start, end = outermost(nested)
    finite = isinstance(e, sp.Sum) and isinstance(nested, sp.Sum) and not e.has(sp.oo, -sp.oo)
    if not finite and facts.signs(e.func(nested.func(factor * inside, (y, start, end)), (x, low, high))) >= {-1, 1}:
        return None
    if not (start.has(x) or end.has(x)):
        return nested.func(e.func(factor * inside, (x, low, high)), (y, start, end))
    if e.func == nested.func and (start, end) in ((x, high), (low, x)):
        return e.func(factor * inside, (x, low, y) if start == x else (x, y, high), (y, low, high))
    return None


def _limit(e: sp.Limit, facts: Facts) -> sp.Expr:
    body, symbol, point, direction = e.args
    if point.is_infinite:
        sides = [-int(sp.sign(point))]
    else:
        sides = [side for side, mark in ((1, "+"), (-1, "-")) if mark in str(direction)]
    if point == sp.oo:
        with suppress(NoProof):
            return evaluate(riemann_integral(body, symbol, facts), facts)
    if body.has(*OPERATORS):
        x, close = near(symbol, point, sides, facts)
        body, symbol = evaluate(body.subs(symbol, x), close), x
        if point == sp.oo:
            with suppress(NoProof):
                return limit(Rates(body, x, close).ratio(), x, point, -1, facts)
    return (
        limit(body, symbol, point, sides[0], facts) if len(sides) == 1 else two_sided_limit(body, symbol, point, facts)
    )


def near(symbol: sp.Symbol, point: sp.Expr, sides: list[int], facts: Facts) -> tuple[sp.Dummy, Facts]:
    """A variable in a punctured neighbourhood of the point."""
    if point.is_infinite:
        low, high = sorted([100 * sp.sign(point), point])
        return facts.variable(low, high, integer=bool(symbol.is_integer))
    reach = sp.Rational(1, 100)
    x, close = facts.variable(point - reach * int(-1 in sides), point + reach * int(1 in sides))
    return x, close.assuming(sp.Ne(x, point, evaluate=False))


def _derivative(e: sp.Derivative, facts: Facts) -> sp.Expr:
    """The closed form is differentiated; it must hold on an open set, so facts that pin a variable rule this out."""
    if any(fact.func in (sp.Eq, sp.Ge, sp.Le) and fact.has(*e.variables) for fact in facts.context.facts):
        return e
    inside = evaluate(e.expr, Facts(facts.context))
    for x, count in e.variable_count:
        if not count.is_Integer:
            return e
        for _ in range(count):
            if inside.has(sp.floor) or not all(is_smooth(part, x, facts) for part in outer_operators(inside)):
                return e
            inside = sp.diff(inside, x)
    return inside
