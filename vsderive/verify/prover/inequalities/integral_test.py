"""A sum of monotone terms lies between two integrals."""

from __future__ import annotations

import sympy as sp

from vsderive.verify.prover.algebra.continuity import is_continuous_at, is_defined, is_smooth
from vsderive.verify.prover.calculus.closed_forms import closed_form
from vsderive.verify.prover.core import Goal, Proof, Search, is_opaque, stand_in
from vsderive.verify.prover.core.expressions import opaque_parts


def by_integral_test(goal: Goal, ask: Search) -> Proof | None:
    """Each term is compared with the integral over the unit interval before it, or after it."""
    for node in opaque_parts(goal.gap) if ask.depth > 0 else ():
        if not isinstance(node, sp.Sum) or len(node.limits) > 1 or is_opaque(node.function):
            continue
        index, low, high = node.limits[0]
        if not (low.is_integer and (high == sp.oo or (high.is_integer and goal.context.is_nonnegative(high - low)))):
            continue
        for step in (-1, 1):
            start, stop = (low - 1, high) if step < 0 else (low, high + 1)
            t = stand_in(node, "position", "positive" if low.is_positive else "real")
            term, inside = node.function.subs(index, t), goal.context.with_variable(t, start, stop, open=True)
            ends = (is_continuous_at(term, t, end, goal.context) for end in (low, high) if end != sp.oo)
            if not (is_smooth(term, t, inside) and all(ends)):
                continue
            trend = next((side for side in (1, -1) if inside.is_positive(side * term.diff(t))), 0)
            area = closed_form(sp.Integral(term, (t, start, stop)), goal.context) if trend else sp.oo
            if not is_opaque(area) and not area.has(sp.oo, -sp.oo) and is_defined(area, goal.context):
                value = area - step * trend * stand_in(node, "excess", "positive")
                if proof := ask.with_value(goal, node, value, "the integral test"):
                    return proof
    return None
