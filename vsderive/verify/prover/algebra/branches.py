"""Functions defined by cases, replaced by the branch that the facts select."""

from __future__ import annotations

import sympy as sp

from vsderive.verify.prover.core import NEGATIVE, NONNEGATIVE, NONPOSITIVE, NONZERO, POSITIVE, ZERO, Context, doubt

KINKS = (sp.sign, sp.Max, sp.Min, sp.Piecewise, sp.Heaviside, sp.KroneckerDelta, sp.floor, sp.DiracDelta)
_TRUE_WHEN = {sp.Gt: POSITIVE, sp.Ge: NONNEGATIVE, sp.Lt: NEGATIVE, sp.Le: NONPOSITIVE, sp.Eq: ZERO, sp.Ne: NONZERO}
_FLOOR_REACH = 12


def resolve_kink(e: sp.Expr, context: Context) -> sp.Expr:
    """The branch of the outermost function. If that is not settled, `e` itself, and the question is logged."""
    if isinstance(e, sp.Abs):
        side = context.side(e.args[0])
        return side * e.args[0] if side else e
    if isinstance(e, sp.Max | sp.Min):
        first, second, *rest = e.args
        side = context.side(first - second if isinstance(e, sp.Max) else second - first)
        return e.func(first if side > 0 else second, *rest) if side else e
    if isinstance(e, sp.Piecewise):
        for value, condition in e.args:
            if (truth := decide(condition, context)) is not False:
                return value if truth else e
        return sp.nan
    if isinstance(e, sp.floor):
        return _resolve_floor(e, context)
    if isinstance(e, sp.DiracDelta):
        return sp.S.Zero if context.has(e.args[0], NONZERO) else e
    if isinstance(e, sp.KroneckerDelta):
        truth = decide(sp.Eq(*e.args[:2], evaluate=False), context)
        return e if truth is None else sp.Integer(truth)
    signs = context.signs(e.args[0])
    if len(signs) == 1:
        return e.func(*signs, *e.args[1:])
    doubt(e.args[0])
    return e


def resolve_kinks(expression: sp.Basic, context: Context) -> sp.Basic:
    """Resolve all that can be. Under an integral or sum, the facts must not mention its variable."""
    if not expression.has(sp.Abs, sp.ceiling, sp.Mod, sp.frac, *KINKS):
        return expression
    if isinstance(expression, sp.Integral | sp.Sum | sp.Product | sp.Limit | sp.Derivative | sp.Subs):
        return expression
    if isinstance(expression, sp.Piecewise):
        branch = resolve_kink(expression, context)
        return expression if branch == expression else resolve_kinks(branch, context)
    expression = expression.func(*(resolve_kinks(argument, context) for argument in expression.args))
    if isinstance(expression, sp.ceiling | sp.Mod | sp.frac):
        return resolve_kinks(expression.rewrite(sp.floor), context)
    if isinstance(expression, (sp.Abs, *KINKS)) and (branch := resolve_kink(expression, context)) != expression:
        return resolve_kinks(branch, context)
    return expression


def decide(condition: sp.Basic, context: Context) -> bool | None:
    """Whether the condition holds throughout, fails throughout, or (None) is not settled."""
    if condition in (sp.true, sp.false):
        return bool(condition)
    if isinstance(condition, sp.And | sp.Or):
        truths = [decide(part, context) for part in condition.args]
        decisive = isinstance(condition, sp.Or)
        return decisive if decisive in truths else None if None in truths else not decisive
    if condition.func not in _TRUE_WHEN:
        normal = condition.to_nnf() if isinstance(condition, sp.Not | sp.ITE) else condition
        return None if normal == condition else decide(normal, context)
    gap, wanted = resolve_kinks(condition.lhs - condition.rhs, context), _TRUE_WHEN[condition.func]
    if context.has(gap, wanted):
        return True
    return None if context.signs(gap) & wanted else False


def floor_range(x: sp.Expr, context: Context) -> range | None:
    """The values that floor(x) may take, if they are few."""
    if not (context.is_nonnegative(x + _FLOOR_REACH) and context.is_positive(_FLOOR_REACH - x)):
        return None
    low = 0
    while not context.is_nonnegative(x - low):
        low -= 1
    while context.is_nonnegative(x - low - 1) and low < _FLOOR_REACH:
        low += 1
    high = low + 1
    while not context.is_positive(high - x) and high < _FLOOR_REACH:
        high += 1
    return range(low, high)


def _resolve_floor(e: sp.Expr, context: Context) -> sp.Expr:
    expanded = sp.floor(sp.expand(e.args[0]))
    if not isinstance(expanded, sp.floor):
        return expanded
    values = floor_range(expanded.args[0], context)
    if values is not None and len(values) == 1:
        return sp.Integer(values[0])
    if values is not None:
        doubt(expanded.args[0] - values[-1])
    return e
