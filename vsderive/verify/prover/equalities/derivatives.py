"""Proofs by differentiating: a function on an interval is zero if its derivative is zero and so is one value."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp
from sympy.functions.elementary.hyperbolic import InverseHyperbolicFunction
from sympy.functions.elementary.trigonometric import InverseTrigonometricFunction

from vsderive.verify.prover.algebra.branches import resolve_kinks
from vsderive.verify.prover.algebra.continuity import is_continuous, is_smooth
from vsderive.verify.prover.calculus.closed_forms import closed_form
from vsderive.verify.prover.core import UNDEFINED, Ask, Context, Goal, NoProof, Proof, by_subgoals, doubt, noting
from vsderive.verify.prover.limits.leading_terms import finite_limit

_INVERSES = (InverseTrigonometricFunction, InverseHyperbolicFunction)
_TAMED_BY_DERIVATIVES = (sp.Integral, sp.log, sp.erf, sp.uppergamma, sp.polylog, *_INVERSES)


def by_derivative(goal: Goal, ask: Ask) -> Proof | None:
    for form in dict.fromkeys([goal.gap, closed_form(goal.gap, goal.context)]):
        gap = resolve_kinks(form, goal.context)
        for x in sorted(gap.free_symbols & sp.Tuple(*gap.atoms(*_TAMED_BY_DERIVATIVES)).free_symbols, key=str):
            if x.is_Symbol and (not x.is_integer or gap.has(sp.atan)) and (proof := _along(x, gap, goal.context, ask)):
                return proof
    return None


def by_order(goal: Goal, ask: Ask) -> Proof | None:
    """A formula for the nth derivative, by induction on n."""
    gap, context = goal.gap, goal.context
    for derivative in sp.ordered(gap.atoms(sp.Derivative)):
        (x, order), *others = derivative.variable_count
        if others or order.is_Integer or len(order.free_symbols) != 1 or derivative.expr.has(*order.free_symbols):
            continue
        (n,) = order.free_symbols
        formula = next((each for each in (derivative - gap, derivative + gap) if not each.has(derivative)), None)
        start = context.end(n, -1)
        if formula is None or not ((order - n).is_Integer and start.is_Integer and 0 <= order.subs(n, start) <= 4):
            continue
        m, later = context.forgetting(n).variable(start, sp.oo, integer=True)
        t, inside = later.variable(later.end(x, -1), later.end(x, 1))
        function, current = derivative.expr.subs(x, t), formula.subs({x: t, n: m})
        if not all(is_smooth(each.subs(t, x), x, later) for each in (function, current)) or _is_pinned(x, later):
            continue
        first = function.diff(t, order.subs(n, start)) - current.subs(m, start)
        goals = (Goal.zero(each, inside) for each in (first, current.diff(t) - current.subs(m, m + 1)))
        if proof := by_subgoals(ask, goals, "induction", "Each derivative gives the next."):
            return proof
    return None


def _is_pinned(x: sp.Symbol, context: Context) -> bool:
    """Whether the variable may have no room to move."""
    low, high = context.end(x, -1), context.end(x, 1)
    return not (low.is_infinite or high.is_infinite or context.is_positive(high - low))


def _along(x: sp.Symbol, gap: sp.Expr, context: Context, ask: Ask) -> Proof | None:
    if _is_pinned(x, context):
        return None
    low, high = context.end(x, -1), context.end(x, 1)
    t, inside = context.variable(low, high)
    # An integer variable is made real, so that it can move.
    real, closed = context.closed_variable(low, high) if x.is_integer else (x, context)
    with noting() as noted:
        moved = gap.subs(x, t)
        is_regular = is_smooth(moved, t, inside) and is_continuous(gap.subs(x, real), real, closed)
        flat = ask(Goal.zero(moved.diff(t), inside)) if is_regular else None
    for question in noted.questions:
        doubt(question.quantity.subs(t, x), question.weak)
    for value in _values(moved, t, low, high, context) if flat else ():
        if flat and (start := ask(Goal.zero(value, context))):
            detail = f"Both sides have the same derivative in {x.name}, and agree at one point."
            return Proof("derivative", detail, (flat, start))
    return None


def _values(gap: sp.Expr, t: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context) -> Iterator[sp.Expr]:
    """Values inside the interval, and limits at its ends."""
    ends = [end for integral in gap.atoms(sp.Integral) for end in integral.limits[-1][1:]]
    for point in dict.fromkeys(
        map(sp.S, [*(end for end in ends if end.is_finite and not end.has(t)), 0, 1, -1, sp.S.Half])
    ):
        inside = all(
            far.is_infinite or context.is_positive(side * (point - far)) for far, side in ((low, 1), (high, -1))
        )
        if inside and not (value := gap.subs(t, point)).has(*UNDEFINED):
            yield value
    for end, side in ((low, 1), (high, -1)):
        with suppress(NoProof):
            yield finite_limit(gap, t, end, side, context)
