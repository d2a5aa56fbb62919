"""Integration by parts, for expressions in the derivatives of declared functions."""

from __future__ import annotations

import sympy as sp

from vsderive.verify.methods.facts import OPERATORS, Facts
from vsderive.verify.methods.normal_form import as_jet, from_jet, separated

Jet = tuple[type, tuple[int, ...], tuple[sp.Expr, ...]]
_MOST_ROUNDS = 12


def jets_in(expression: sp.Basic) -> dict[sp.Expr, Jet]:
    """The declared functions and their derivatives that occur."""
    found, walk = {}, sp.preorder_traversal(expression)
    for part in walk:
        if jet := as_jet(part):
            found[part] = jet
            walk.skip()
    return found


def integrate_by_parts(integrand: sp.Expr, t: sp.Symbol, facts: Facts) -> tuple[sp.Expr, sp.Expr]:
    """B and r in integrand = B' + r, with the orders of the derivatives in r as even as they can be made."""
    boundary = sp.S.Zero
    for _ in range(_MOST_ROUNDS):
        terms = separated(integrand, t, facts)
        steps = [
            (found[0], coefficient * found[1])
            for part, coefficient in terms.items()
            if (found := _lowered(part, t, facts))
        ]
        if not steps:
            break
        highest = max(rank for rank, _ in steps)
        step = sp.Add(*(term for rank, term in steps if rank == highest))
        boundary += step
        integrand = sp.Add(*(coefficient * part for part, coefficient in terms.items())) - step.diff(t)
    return boundary, integrand


def _lowered(part: sp.Expr, t: sp.Symbol, facts: Facts) -> tuple[tuple, sp.Expr] | None:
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
