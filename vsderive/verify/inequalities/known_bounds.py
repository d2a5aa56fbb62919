"""Classical bounds on functions that calculus cannot open up."""

from __future__ import annotations

import sympy as sp

from vsderive.verify.context import Context, Proof
from vsderive.verify.inequalities.goal import Goal, Search, is_opaque
from vsderive.verify.inequalities.intervals import stand_in


def by_known_bounds(goal: Goal, search: Search) -> Proof | None:
    """Put a bound in place of the function, with an unknown for how far it is from that bound."""
    if search.depth <= 0 or is_opaque(goal.expression):
        return None
    for call in sp.ordered(goal.expression.atoms(sp.binomial, sp.zeta)):
        fraction = stand_in(call, "fraction", "positive")
        context = goal.context.with_variable(fraction, 0, 1, open=True)
        for form, is_attained in _forms(call, fraction, goal.context):
            goals = [Goal(goal.expression.xreplace({call: form}), goal.strict, context)]
            goals += [goal.about(goals[0].expression.xreplace({fraction: sp.S.One}))] if is_attained else []
            if search.shows_all(*goals):
                return Proof("a classical bound", f"It follows from a standard bound on {call}.")
    return None


def _forms(call: sp.Expr, fraction: sp.Symbol, context: Context) -> list[tuple[sp.Expr, bool]]:
    """Each equals the call for some fraction in (0, 1), or in (0, 1] if the bound can be attained."""
    if isinstance(call, sp.zeta):
        s = call.args[0]
        return [(1 / (s - 1) + fraction, False)] if len(call.args) == 1 and context.is_positive(s - 1) else []
    n, k = call.args
    if not (n.is_integer and k.is_integer and context.is_nonnegative(k) and context.is_nonnegative(n - k)):
        return []
    forms = [fraction * 2**n, fraction * n**k / sp.factorial(k), fraction * n**k]
    if context.is_positive(k):
        forms += [fraction * (sp.E * n / k) ** k, (n / k) ** k / fraction]
    return [(form, True) for form in forms]
