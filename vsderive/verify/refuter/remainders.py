"""Whether what a claim leaves over really is within its O(...) or o(...)."""

from __future__ import annotations

from contextlib import suppress

import sympy as sp

from vsderive.language import BigO, Claim
from vsderive.verify.numeric.balls import CannotEvaluate, Infinite, Undefined, lower, upper
from vsderive.verify.numeric.limits import Approach
from vsderive.verify.numeric.operations import truth
from vsderive.verify.numeric.program import Setting, Values
from vsderive.verify.prover import Context


def leftover(claim: Claim) -> sp.Expr:
    return claim.lhs - claim.rhs.xreplace({claim.remainder: sp.S.Zero})


def exceeds_remainder(claim: Claim, context: Context, setting: Setting, values: Values) -> str:
    """How the claim fails with the other variables at these values, or "" if it holds."""
    assert claim.remainder is not None
    bound, variable, point = claim.remainder.args
    ratio = sp.Abs(leftover(claim) / bound, evaluate=False)
    conditions = [*context.conditions_on(variable), *(fact for fact in context.facts if fact.has(variable))]
    tried = False
    for side in (-sp.sign(point),) if point.is_infinite else (1, -1):
        approach = Approach(ratio, variable, point, int(side), setting, values)
        near = {**values, variable: approach.position(64)}
        if not all(truth(condition, setting, near) for condition in conditions):
            continue
        with suppress(Undefined):
            failure = _failure(approach, isinstance(claim.remainder, BigO))
            if failure:
                where = f"{variable} tends to {point}" + ("" if side > 0 or point.is_infinite else " from below")
                return f"as {where}, the difference of the sides divided by {bound} {failure}"
            tried = True
    if not tried:
        raise CannotEvaluate("the sides are not real near the limit point")
    return ""


def _failure(approach: Approach, is_big: bool) -> str:
    try:
        value = approach.limit()
    except CannotEvaluate:
        # A ratio that oscillates has no limit, and may be bounded all the same.
        for end in approach.partial_limits():
            if isinstance(end, Infinite) or not (is_big or lower(end) == 0):
                return "keeps oscillating, and " + ("is unbounded" if is_big else "does not tend to 0")
        sizes = [upper(approach.at(level)) for level in (8, 11, 16, 23, 32, 64, 128, 256)]
        if is_big and max(sizes[5:]) <= 4 * max(sizes[:5]):
            return ""
        raise
    if isinstance(value, Infinite):
        return "grows without bound"
    return "" if is_big or lower(value) == 0 else f"tends to {value.str(6, radius=False)}, not to 0"
