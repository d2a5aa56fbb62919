"""Integration by parts, for expressions in the derivatives of declared functions."""

from __future__ import annotations

import sympy as sp

from vsderive.language import OPERATORS
from vsderive.verify.prover.algebra.normal_form import separated
from vsderive.verify.prover.core import Context, outermost
from vsderive.verify.prover.core.expressions import Jet, from_jet, jets_in

_MOST_ROUNDS = 12


def integrate_by_parts(integrand: sp.Expr, t: sp.Symbol, context: Context) -> tuple[sp.Expr, sp.Expr]:
    """B and r in integrand = B' + r, with the orders of the derivatives in r as even as they can be made."""
    boundary = sp.S.Zero
    for _ in range(_MOST_ROUNDS):
        terms = separated(integrand, t, context)
        steps = [
            (found[0], coefficient * found[1])
            for part, coefficient in terms.items()
            if (found := _lowered(part, t, context))
        ]
        if not steps:
            break
        highest = max(rank for rank, _ in steps)
        step = sp.Add(*(term for rank, term in steps if rank == highest))
        boundary += step
        integrand = sp.Add(*(coefficient * part for part, coefficient in terms.items())) - step.diff(t)
    return boundary, integrand


def with_primitive(part: sp.Expr, t: sp.Symbol, context: Context) -> tuple[sp.Expr, sp.Expr] | None:
    """B and r in part = B' + r, for F**k F' or a polynomial times F, where F is an integral up to t."""
    for factor in sp.Mul.make_args(part):
        primitive, power = factor.as_base_exp()
        if not isinstance(primitive, sp.Integral) or not (power.is_integer and context.is_nonnegative(power)):
            continue
        body, symbol, low, high = outermost(primitive)
        if high != t or low.has(t) or body.has(t, *OPERATORS) or power.has(t):
            continue
        slope, rest = body.subs(symbol, t), part / factor
        if rest == slope:
            return primitive ** (power + 1) / (power + 1), sp.S.Zero
        if power == 1 and rest.is_polynomial(t):
            weight = sp.Poly(rest, t).integrate().as_expr()
            return weight * primitive, -weight * slope
    return None


def by_chain_rule(part: sp.Expr, t: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Integral | None:
    """The integral of g(v(t)) v'(t) as one of g, where v is a declared function or a derivative of one."""
    jets, u = jets_in(part), sp.Dummy("u", real=True)
    for inner in jets:
        for slope in (each for each in jets if each.has(t) and jets[each] == _next_jet(jets[inner], t)):
            outer = (part / slope).xreplace({**{each: sp.Dummy() * t for each in jets}, inner: u})
            if not outer.has(t, *OPERATORS):
                return sp.Integral(outer, (u, inner.subs(t, low), inner.subs(t, high)))
    return None


def _next_jet(jet: Jet, t: sp.Symbol) -> Jet | None:
    function, orders, point = jet
    if [argument for argument in point if argument.has(t)] != [t]:
        return None
    return function, tuple(order + (argument == t) for order, argument in zip(orders, point, strict=True)), point


def _lowered(part: sp.Expr, t: sp.Symbol, context: Context) -> tuple[tuple, sp.Expr] | None:
    """For g * v**k * v', where v' outranks all else in g: the rank of v', and g * v**(k + 1)/(k + 1)."""
    ranked = []
    for atom, (function, orders, point) in jets_in(part).items():
        places = [place for place, argument in enumerate(point) if argument.has(t)]
        if len(places) != 1 or point[places[0]] != t or part.has(*OPERATORS):
            return None
        ranked.append(((orders[places[0]], function.__name__, orders, str(point)), atom, function, point, places[0]))
    if not ranked:
        return None
    (order, name, orders, text), top, function, point, place = max(ranked, key=lambda entry: entry[0])
    lower_orders = (*orders[:place], order - 1, *orders[place + 1 :])
    if order == 0 or any(entry[0] > (order - 1, name, lower_orders, text) for entry in ranked if entry[1] != top):
        return None
    lower, marks = from_jet(function, lower_orders, point), {entry[1]: sp.Dummy() for entry in ranked}
    v = marks.setdefault(lower, sp.Dummy())
    rest, power = (part / top).xreplace(marks).as_coeff_exponent(v)
    if rest.has(v, marks[top]) or not power.is_number:
        return None
    primitive = sp.log(lower**2) / 2 if power == -1 else lower ** (power + 1) / (power + 1)
    return (order, name, orders, text), rest.xreplace({mark: atom for atom, mark in marks.items()}) * primitive
