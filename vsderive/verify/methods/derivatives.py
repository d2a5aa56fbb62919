"""Proofs by differentiating: a function on an interval is zero if its derivative is zero and so is one value."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp

from vsderive.verify.methods.facts import UNDEFINED, Facts, NoProof
from vsderive.verify.methods.induction import Prover, without
from vsderive.verify.methods.limits import finite_limit
from vsderive.verify.methods.regularity import closed_variable, is_continuous, is_smooth

_TAMED_BY_DERIVATIVES = (
    sp.Integral,
    sp.log,
    sp.atan,
    sp.asin,
    sp.acos,
    sp.acot,
    sp.asinh,
    sp.acosh,
    sp.atanh,
    sp.erf,
    sp.uppergamma,
    sp.polylog,
)


def by_derivative(gap: sp.Expr, facts: Facts, prove: Prover) -> sp.Symbol | None:
    """The variable in which this shows that the gap is zero, if there is one."""
    for x in sorted(gap.free_symbols & sp.Tuple(*gap.atoms(*_TAMED_BY_DERIVATIVES)).free_symbols, key=str):
        if x.is_Symbol and (not x.is_integer or gap.has(sp.atan)) and _is_constant_zero(gap, x, facts, prove):
            return x
    return None


def by_order(gap: sp.Expr, facts: Facts, prove: Prover) -> bool:
    """A formula for the nth derivative, by induction on n."""
    for derivative in sp.ordered(gap.atoms(sp.Derivative)):
        (x, order), *others = derivative.variable_count
        if others or order.is_Integer or len(order.free_symbols) != 1 or derivative.expr.has(*order.free_symbols):
            continue
        (n,) = order.free_symbols
        formula = next((each for each in (derivative - gap, derivative + gap) if not each.has(derivative)), None)
        start = facts.end(n, -1)
        if formula is None or not ((order - n).is_Integer and start.is_Integer and 0 <= order.subs(n, start) <= 4):
            continue
        m, later = Facts(without(facts.context, n), facts.questions).variable(start, sp.oo, integer=True)
        t, inside = later.variable(later.end(x, -1), later.end(x, 1))
        function, current = derivative.expr.subs(x, t), formula.subs({x: t, n: m})
        if not all(is_smooth(each.subs(t, x), x, later) for each in (function, current)) or _is_pinned(x, later):
            continue
        first = function.diff(t, order.subs(n, start)) - current.subs(m, start)
        if prove(first, inside) and prove(current.diff(t) - current.subs(m, m + 1), inside):
            return True
    return False


def _is_pinned(x: sp.Symbol, facts: Facts) -> bool:
    """Whether the variable may have no room to move."""
    low, high = facts.end(x, -1), facts.end(x, 1)
    return not (low.is_infinite or high.is_infinite or facts.positive(high - low))


def _is_constant_zero(gap: sp.Expr, x: sp.Symbol, facts: Facts, prove: Prover) -> bool:
    if _is_pinned(x, facts):
        return False
    low, high = facts.end(x, -1), facts.end(x, 1)
    t, inside = facts.variable(low, high)
    moved, asked = gap.subs(x, t), len(facts.questions)
    # An integer variable is made real, so that it can move.
    real, closed = closed_variable(low, high, facts) if x.is_integer else (x, facts)
    proved = is_smooth(moved, t, inside) and is_continuous(gap.subs(x, real), real, closed)
    proved = proved and bool(prove(moved.diff(t), inside))
    facts.questions.extend(each._replace(quantity=each.quantity.subs(t, x)) for each in facts.questions[asked:])
    return proved and any(prove(value, facts) for value in _values(moved, t, low, high, facts))


def _values(gap: sp.Expr, t: sp.Symbol, low: sp.Expr, high: sp.Expr, facts: Facts) -> Iterator[sp.Expr]:
    """Values inside the interval, and limits at its ends."""
    ends = [end for integral in gap.atoms(sp.Integral) for end in integral.limits[-1][1:]]
    for point in dict.fromkeys(
        map(sp.S, [*(end for end in ends if end.is_finite and not end.has(t)), 0, 1, -1, sp.S.Half])
    ):
        inside = all(far.is_infinite or facts.positive(side * (point - far)) for far, side in ((low, 1), (high, -1)))
        if inside and not (value := gap.subs(t, point)).has(*UNDEFINED):
            yield value
    for end, side in ((low, 1), (high, -1)):
        with suppress(NoProof):
            yield finite_limit(gap, t, end, side, facts)
