"""A proof covers the points where both sides are defined. This shows that those are all but a few singular ones."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language import OPERATORS, Claim, Range, Requirement
from vsderive.verify.numeric.breaks import JUMPING, KINKED
from vsderive.verify.prover import Context, Goal, closed_form, prove, split_cases


def unmet_requirement(claim: Claim, context: Context) -> Requirement | None:
    """The first requirement that may fail on a whole region."""
    sides = sp.Tuple(claim.lhs, claim.rhs)
    needs = (need for need in claim.requires if not (need.need == "finite" and sides.has(need.expression)))
    return next((need for need in needs if not _is_met(_localised(need, claim), context)), None)


def singular_places(claim: Claim, context: Context) -> list[str]:
    """The parts of the claim that may be singular at allowed points."""
    places = []
    for need in claim.requires:
        if need.need == "invertible":
            declared = claim.scope.matrices.get(str(need.expression))
            is_regular = bool(declared and declared.kind in ("invertible", "orthogonal", "positive definite"))
            is_regular = is_regular or context.is_positive(sp.Determinant(need.expression))
        elif need.need in ("nonzero", "smooth") and all(r.kind == "sum" for r in _localised(need, claim).ranges):
            inner = _inside(need, context)
            is_regular = inner.is_nonzero(need.expression) or inner.is_empty()
        else:
            is_regular = need.need != "ordered" or _inside(need, context).is_nonnegative(need.expression)
        if not is_regular:
            places.append(str(need.source))
    return list(dict.fromkeys(places))


def regular_points(claim: Claim, context: Context) -> Context:
    """The context without the singular points that the claim leaves out."""
    plain = [need for need in claim.requires if need.where == sp.true and not need.ranges]
    return context.assuming(*(sp.Ne(need.expression, 0, evaluate=False) for need in plain if need.need == "nonzero"))


def _localised(need: Requirement, claim: Claim) -> Requirement:
    """With a remainder, only the neighbourhood of its limit point matters."""
    if claim.remainder is None or not need.expression.has(variable := claim.remainder.args[1]):
        return need
    point = claim.remainder.args[2]
    return replace(need, ranges=(Range(variable, point, point, "limit"), *need.ranges))


def _inside(need: Requirement, context: Context) -> Context:
    for r in need.ranges:
        if r.kind == "sum" or (r.kind == "integral" and _is_ordered(r.low, r.high, context)):
            context = context.with_variable(r.symbol, r.low, r.high, r.kind == "sum", open=r.kind == "integral")
        elif r.kind == "integral":
            within = sp.And(r.symbol > r.low, r.symbol < r.high) | sp.And(r.symbol < r.low, r.symbol > r.high)
            context = context.assuming(within)
    return context.assuming(need.where)


def _is_ordered(low: sp.Expr, high: sp.Expr, context: Context) -> bool:
    return low == -sp.oo or high == sp.oo or context.is_nonnegative(high - low)


def _is_met(need: Requirement, context: Context) -> bool:
    expression, inner = need.expression, _inside(need, context)
    if need.need == "nonnegative":
        if inner.is_nonnegative(expression) or inner.is_empty() or _is_met_by_a_sequence(need):
            return True
        if any(r.kind == "limit" and expression.has(r.symbol) for r in need.ranges):
            return _is_eventually_positive(need, inner)
        return prove(Goal.sign(expression, False, inner)) is not None
    if need.need == "nonzero":
        # A pole on the very edge of the allowed values, as of gamma(n - 1), is only a singular point.
        where = sp.Gt(need.where.gts, need.where.lts) if isinstance(need.where, sp.Le | sp.Ge) else need.where
        return _inside(replace(need, where=where), context).is_empty() or _vanishes_on_no_region(expression, inner)
    if need.need == "finite":
        value = expression if expression.has(AppliedUndef) else closed_form(expression, inner)
        return expression.has(AppliedUndef) or not value.has(*OPERATORS, sp.oo, -sp.oo, sp.zoo, sp.nan)
    return True


def _is_met_by_a_sequence(need: Requirement) -> bool:
    """With a negative x, the limit of x**n can only be meant along whole numbers."""
    whole = {r.symbol: sp.Dummy(integer=True) for r in need.ranges if r.kind == "limit" and r.low.is_infinite}
    return bool(whole) and need.where.xreplace(whole) == sp.false


def _is_eventually_positive(need: Requirement, context: Context) -> bool:
    *_, limit = (r for r in need.ranges if r.kind == "limit" and need.expression.has(r.symbol))
    variable, point, step = limit.symbol, limit.low, sp.Dummy("t", positive=True)
    if point.is_infinite:
        paths = [sp.sign(point) / step]
    else:
        paths = [point + step] if context.is_nonnegative(variable - point) else [point + step, point - step]
    if not point.is_infinite and context.is_positive(need.expression.subs(variable, point)):
        return not need.expression.has(*JUMPING)
    for path in paths:
        near = need.expression.subs(variable, path)
        if not (
            context.is_nonnegative(near) or context.is_positive(closed_form(sp.Limit(near, step, 0, "+"), context))
        ):
            leading = near.as_leading_term(step) if not near.has(AppliedUndef, *OPERATORS) else sp.S.Zero
            if not context.is_positive(leading):
                return False
    return True


def _vanishes_on_no_region(expression: sp.Expr, context: Context, depth: int = 0) -> bool:
    """An analytic expression that the refuter found nonzero somewhere vanishes on no region. One with kinks may."""
    if expression == 0:
        return any(isinstance(fact, sp.Eq) for fact in context.facts)
    if expression.has(*OPERATORS) or context.is_nonzero(expression):
        return True
    cases = split_cases(expression, context) if depth < 5 else None
    if cases is None:
        return not expression.has(*KINKED)
    return all(_vanishes_on_no_region(sp.expand(piece), inner, depth + 1) for piece, inner in cases)
