"""Stirling's series for the gamma and digamma functions. Its remainder is a fraction of the first term left out."""

from __future__ import annotations

import sympy as sp

from vsderive.verify.context import Proof
from vsderive.verify.inequalities.goal import Goal, Search, is_opaque
from vsderive.verify.inequalities.intervals import stand_in


def by_stirling(goal: Goal, search: Search) -> Proof | None:
    if search.depth <= 0 or is_opaque(goal.expression):
        return None
    expression = goal.expression.rewrite([sp.binomial], sp.factorial)
    calls = [
        c for c in sp.ordered(expression.atoms(sp.gamma, sp.factorial, sp.polygamma, sp.harmonic)) if c.free_symbols
    ]
    if not 1 <= len(calls) <= 3 or not all(goal.context.is_positive(call.args[-1]) for call in calls):
        return None
    # Without pi or e in it, a claim about whole numbers is better left to induction.
    is_discrete = all(call.args[-1].is_integer and isinstance(call, sp.gamma | sp.factorial) for call in calls)
    if is_discrete and not expression.has(sp.pi, sp.exp):
        return None
    for is_fine in (False, True):
        context, forms = goal.context, {}
        for call in calls:
            fraction = stand_in(call, "remainder", "positive")
            context = context.with_variable(fraction, 0, 1, open=True)
            forms[call] = _with_remainder(call, fraction, is_fine)
        if None not in forms.values() and search.shows(Goal(expression.xreplace(forms), goal.strict, context)):
            return Proof("Stirling's series", "It holds wherever the remainder lies within its bounds.")
    return None


def _with_remainder(call: sp.Expr, fraction: sp.Expr, is_fine: bool) -> sp.Expr | None:
    x = call.args[-1]
    if isinstance(call, sp.gamma | sp.factorial):
        correction = 1 / (12 * x) - fraction / (360 * x**3) if is_fine else fraction / (12 * x)
        power = x + (sp.S.Half if isinstance(call, sp.factorial) else -sp.S.Half)
        return sp.sqrt(2 * sp.pi) * x**power * sp.exp(correction - x)
    correction = 1 / (12 * x**2) - fraction / (120 * x**4) if is_fine else fraction / (12 * x**2)
    if isinstance(call, sp.harmonic):
        return sp.log(x) + sp.EulerGamma + 1 / (2 * x) - correction if len(call.args) == 1 else None
    return sp.log(x) - 1 / (2 * x) - correction if call.args[0] == 0 else None
