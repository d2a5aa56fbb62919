"""A sum of monotone terms lies between two integrals."""

from __future__ import annotations

import sympy as sp

from vsderive.verify.context import Proof
from vsderive.verify.inequalities.goal import Goal, Search, is_opaque
from vsderive.verify.inequalities.intervals import is_continuous, stand_in
from vsderive.verify.inequalities.unknowns import opaque_parts
from vsderive.verify.methods import closed_form


def by_integral_test(goal: Goal, search: Search) -> Proof | None:
    """Each term is compared with the integral over the unit interval before it, or after it."""
    for node in opaque_parts(goal.expression) if search.depth > 0 else ():
        if not isinstance(node, sp.Sum) or len(node.limits) > 1 or is_opaque(node.function):
            continue
        index, low, high = node.limits[0]
        if not (low.is_integer and (high == sp.oo or (high.is_integer and goal.context.is_nonnegative(high - low)))):
            continue
        for step in (-1, 1):
            start, stop = (low - 1, high) if step < 0 else (low, high + 1)
            t = stand_in(node, "position", "positive" if low.is_positive else "real")
            term, inside = node.function.subs(index, t), goal.context.with_variable(t, start, stop, open=True)
            if not (is_continuous(term, inside, t) and is_continuous(term, goal.context, at={t: low})):
                continue
            if high != sp.oo and not is_continuous(term, goal.context, at={t: high}):
                continue
            trend = next((side for side in (1, -1) if inside.is_positive(side * term.diff(t))), 0)
            area = closed_form(sp.Integral(term, (t, start, stop)), goal.context) if trend else sp.oo
            if not is_opaque(area) and not area.has(sp.oo, -sp.oo) and is_continuous(area, goal.context):
                value = area - step * trend * stand_in(node, "excess", "positive")
                if search.shows(goal.about(goal.expression.xreplace({node: value}))):
                    return Proof("the integral test", "The terms are monotone, so an integral bounds their sum.")
    return None
