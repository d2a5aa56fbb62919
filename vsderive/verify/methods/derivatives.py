"""A function on an interval is zero if its derivative is zero and so is one value."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp

from vsderive.verify.methods.facts import UNDEFINED, Facts, NoProof
from vsderive.verify.methods.induction import Prover
from vsderive.verify.methods.limits import finite_limit
from vsderive.verify.methods.regularity import is_continuous, is_smooth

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
)


def by_derivative(gap: sp.Expr, facts: Facts, prove: Prover) -> sp.Symbol | None:
    """The variable in which this shows that the gap is zero, if there is one."""
    for x in sorted(gap.free_symbols & sp.Tuple(*gap.atoms(*_TAMED_BY_DERIVATIVES)).free_symbols, key=str):
        if x.is_Symbol and not x.is_integer and _is_constant_zero(gap, x, facts, prove):
            return x
    return None


def _is_constant_zero(gap: sp.Expr, x: sp.Symbol, facts: Facts, prove: Prover) -> bool:
    low, high = facts.end(x, -1), facts.end(x, 1)
    if not (low.is_infinite or high.is_infinite or facts.positive(high - low)):
        return False
    t, inside = facts.variable(low, high)
    moved, asked = gap.subs(x, t), len(facts.questions)
    proved = is_smooth(moved, t, inside) and is_continuous(gap, x, facts) and prove(moved.diff(t), inside)
    facts.questions.extend(each._replace(quantity=each.quantity.subs(t, x)) for each in facts.questions[asked:])
    return bool(proved) and any(prove(value, facts) for value in _values(moved, t, low, high, facts))


def _values(gap: sp.Expr, t: sp.Symbol, low: sp.Expr, high: sp.Expr, facts: Facts) -> Iterator[sp.Expr]:
    """Values inside the interval, and limits at its ends."""
    ends = [end for integral in gap.atoms(sp.Integral) for end in integral.limits[-1][1:]]
    for point in dict.fromkeys(map(sp.S, [*(end for end in ends if end.is_finite and not end.has(t)), 0, 1, -1])):
        inside = all(far.is_infinite or facts.positive(side * (point - far)) for far, side in ((low, 1), (high, -1)))
        if inside and not (value := gap.subs(t, point)).has(*UNDEFINED):
            yield value
    for end, side in ((low, 1), (high, -1)):
        with suppress(NoProof):
            yield finite_limit(gap, t, end, side, facts)
