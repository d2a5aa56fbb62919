"""The gamma function and its kin: the recurrence, and Stirling's series, whose remainder is a fraction of a term."""

from __future__ import annotations

import sympy as sp

from vsderive.verify.prover.core import Goal, Proof, Search, is_opaque, stand_in

_EXPANDED = (sp.gamma, sp.loggamma, sp.factorial, sp.polygamma, sp.harmonic)


def by_gamma_recurrence(goal: Goal, ask: Search) -> Proof | None:
    """Gamma functions whose arguments differ by whole numbers are written as multiples of one of them."""
    if is_opaque(goal.gap) or not goal.gap.has(sp.gamma, sp.factorial, sp.binomial, sp.beta):
        return None
    plain = goal.gap.rewrite([sp.binomial, sp.factorial, sp.beta], sp.gamma)
    arguments = [call.args[0] for call in sp.ordered(plain.atoms(sp.gamma))]
    forms = {}
    for argument in arguments:
        step = max(gap for other in arguments if (gap := argument - other).is_Integer)
        if 0 < step <= 8:
            forms[sp.gamma(argument)] = sp.gamma(argument - step) * sp.Mul(*(argument - k - 1 for k in range(step)))
    is_usable = forms and all(map(goal.context.is_positive, arguments))
    return ask.restated(goal.about(plain.xreplace(forms))) if is_usable else None


def by_stirling(goal: Goal, ask: Search) -> Proof | None:
    if ask.depth <= 0 or is_opaque(goal.gap):
        return None
    expression = goal.gap.rewrite([sp.binomial], sp.factorial)
    calls = [call for call in sp.ordered(expression.atoms(*_EXPANDED)) if call.free_symbols]
    if not 1 <= len(calls) <= 3 or not all(goal.context.is_positive(call.args[-1]) for call in calls):
        return None
    if len(calls) > 1 and len(sp.Tuple(*calls).free_symbols) > 1:
        return None  # too many unknowns for the other methods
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
        if None in forms.values():
            return None
        bounded = Goal.sign(expression.xreplace(forms), goal.strict, context)
        if proof := ask.by("Stirling's series", "It holds wherever the remainder lies within its bounds.", bounded):
            return proof
    return None


def _with_remainder(call: sp.Expr, fraction: sp.Expr, is_fine: bool) -> sp.Expr | None:
    x = call.args[-1]
    t = sp.Dummy(positive=True)
    correction = 1 / (12 * t) - fraction / (360 * t**3) if is_fine else fraction / (12 * t)
    if isinstance(call, sp.gamma | sp.factorial):
        power = x + (sp.S.Half if isinstance(call, sp.factorial) else -sp.S.Half)
        return sp.sqrt(2 * sp.pi) * x**power * sp.exp(correction.subs(t, x) - x)
    # Each derivative of the series keeps that property, with a fraction of its own.
    logarithm = (t - sp.S.Half) * sp.log(t) - t + sp.log(2 * sp.pi) / 2 + correction
    if isinstance(call, sp.harmonic):
        return (sp.expand(logarithm.diff(t)) + 1 / t + sp.EulerGamma).subs(t, x) if len(call.args) == 1 else None
    order = call.args[0] + 1 if isinstance(call, sp.polygamma) else sp.S.Zero
    return sp.expand(logarithm.diff(t, order)).subs(t, x) if order.is_Integer and 0 <= order <= 6 else None
