"""Replace integrals, sums, products and limits by their closed forms, from the inside out."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language import OPERATORS
from vsderive.language.doubtful import applied
from vsderive.verify.prover.algebra.branches import resolve_kink
from vsderive.verify.prover.algebra.continuity import is_smooth
from vsderive.verify.prover.algebra.normal_form import is_zero
from vsderive.verify.prover.calculus.moving_operators import expansions
from vsderive.verify.prover.core import UNDEFINED, Context, NoProof, Proof, outer_operators, outermost
from vsderive.verify.prover.core.expressions import written
from vsderive.verify.prover.core.notes import Remembered, notes
from vsderive.verify.prover.integrals.definite import integrate
from vsderive.verify.prover.limits.leading_terms import limit, near
from vsderive.verify.prover.limits.rates import Rates, riemann_integral
from vsderive.verify.prover.sums.summation import product, summation

_RULES = {sp.Integral: integrate, sp.Sum: summation, sp.Product: product}


def closed_form(e: sp.Basic, context: Context) -> sp.Basic:
    """An expression that is equal wherever `e` is defined. What no rule covers is left as it is."""
    if not e.has(*OPERATORS):
        return e
    if isinstance(e, sp.Piecewise) and (branch := resolve_kink(e, context)) != e:
        return closed_form(branch, context)
    if isinstance(e, sp.Derivative):
        return _derivative(e, context)
    if isinstance(e, sp.Subs):
        return e
    if not isinstance(e, OPERATORS):
        arguments = [closed_form(argument, context) for argument in e.args]
        # To build exp(Sum(...)) sympy adds the terms in floating point, and raises an error if they diverge.
        is_exposed = isinstance(e, sp.exp) and arguments[0].has(*OPERATORS)
        return applied(e.func, *arguments) if is_exposed else e.func(*arguments)
    return _worked_out(e, context)


def is_worked_out(operator: sp.Expr, context: Context) -> bool:
    return (operator, context) in _worked_out.known


@Remembered  # each method asks again, and so does the proof that the operator exists
def _worked_out(e: sp.Expr, context: Context) -> sp.Expr:
    try:
        value = _limit(e, context) if isinstance(e, sp.Limit) else _over_range(e, context)
    except NoProof:
        value = e
    value, lemmas = e if value.has(*UNDEFINED) else value, notes().lemmas
    if value.has(*OPERATORS):
        lemmas.clear()
    else:
        method = "asymptotic series" if isinstance(e, sp.Limit) else "working it out"
        lemma = lemmas[0] if len(lemmas) == 1 and not isinstance(e, sp.Limit) else Proof(method, "", tuple(lemmas))
        lemmas[:] = [replace(lemma, statement=f"{written(e)} == {written(value)}")]
    return value


def _over_range(e: sp.Expr, context: Context) -> sp.Expr:
    body, symbol, low, high = outermost(e)
    value = _RULES[e.func](body, symbol, closed_form(low, context), closed_form(high, context), context, closed_form)
    if value.has(*OPERATORS) and not e.has(AppliedUndef) and (swapped := _swapped(e, context)) is not None:
        other = _RULES[swapped.func](*outermost(swapped), context, closed_form)
        return value if other.has(*OPERATORS) else other
    return value


def _swapped(e: sp.Expr, context: Context) -> sp.Expr | None:
    """The other order of a double sum or integral over a rectangle or triangle, if Tonelli's theorem allows it."""
    body, x, low, high = outermost(e)
    factor, nested = body.as_independent(sp.Integral, sp.Sum, as_Add=False)
    if not isinstance(nested, sp.Integral | sp.Sum) or isinstance(e, sp.Product):
        return None
    inside, y, start, end = outermost(nested)
    finite = isinstance(e, sp.Sum) and isinstance(nested, sp.Sum) and not e.has(sp.oo, -sp.oo)
    if not finite and context.signs(e.func(nested.func(factor * inside, (y, start, end)), (x, low, high))) >= {-1, 1}:
        return None
    if not (start.has(x) or end.has(x)):
        return nested.func(e.func(factor * inside, (x, low, high)), (y, start, end))
    if e.func == nested.func and (start, end) in ((x, high), (low, x)):
        return e.func(factor * inside, (x, low, y) if start == x else (x, y, high), (y, low, high))
    return None


def _limit(e: sp.Limit, context: Context) -> sp.Expr:
    body, symbol, point, _ = e.args
    if point == sp.oo:
        with suppress(NoProof):
            return closed_form(riemann_integral(body, symbol, context), context)
    first, *other = (_one_sided(body, symbol, point, side, context) for side in sides_of(e))
    if other and first != other[0] and not is_zero(first - other[0], context):
        raise NoProof
    return first


def sides_of(e: sp.Limit) -> list[int]:
    """1 if the variable comes from above, and -1 if from below."""
    if e.args[2].is_infinite:
        return [-int(sp.sign(e.args[2]))]
    return [side for side, mark in ((1, "+"), (-1, "-")) if mark in str(e.args[3])]


def _one_sided(body: sp.Expr, symbol: sp.Symbol, point: sp.Expr, side: int, context: Context) -> sp.Expr:
    if not body.has(*OPERATORS):
        return limit(body, symbol, point, side, context)
    x, close = near(symbol, sp.oo, [], context) if point.is_infinite else near(symbol, sp.S.Zero, [1], context)
    step, end, way = (1 / x, sp.oo, -1) if point.is_infinite else (x, sp.S.Zero, 1)
    body = closed_form(body.subs(symbol, -side * x if point.is_infinite else point + side * x), close)
    if point.is_infinite:
        with suppress(NoProof):
            return Rates(body, x, close).limit()
    for form in expansions(body, step, context, closed_form):
        with suppress(NoProof):
            return limit(form, x, end, way, context)
    raise NoProof


def _derivative(e: sp.Derivative, context: Context) -> sp.Expr:
    """The closed form is differentiated; it must hold on an open set, so facts that pin a variable rule this out."""
    if any(fact.func in (sp.Eq, sp.Ge, sp.Le) and fact.has(*e.variables) for fact in context.facts):
        return e
    inside = closed_form(e.expr, context)
    for x, count in e.variable_count:
        if not count.is_Integer:
            return e
        for _ in range(count):
            if inside.has(sp.floor) or not all(is_smooth(part, x, context) for part in outer_operators(inside)):
                return e
            inside = sp.diff(inside, x)
    return inside
