"""Functions defined by cases, replaced by the branch that the facts select."""

from __future__ import annotations

import sympy as sp

from vsderive.verify.methods.facts import NEGATIVE, NONNEGATIVE, NONPOSITIVE, NONZERO, POSITIVE, ZERO, Facts

KINKS = (sp.sign, sp.Max, sp.Min, sp.Piecewise, sp.Heaviside, sp.KroneckerDelta, sp.floor, sp.DiracDelta)
_TRUE_WHEN = {sp.Gt: POSITIVE, sp.Ge: NONNEGATIVE, sp.Lt: NEGATIVE, sp.Le: NONPOSITIVE, sp.Eq: ZERO, sp.Ne: NONZERO}
_FLOOR_REACH = 12


def resolve_kink(e: sp.Expr, facts: Facts) -> sp.Expr:
    """The branch of the outermost function. If that is not settled, `e` itself, and the question is logged."""
    if isinstance(e, sp.Abs):
        side = facts.side(e.args[0])
        return side * e.args[0] if side else e
    if isinstance(e, sp.Max | sp.Min):
        first, second, *rest = e.args
        side = facts.side(first - second if isinstance(e, sp.Max) else second - first)
        return e.func(first if side > 0 else second, *rest) if side else e
    if isinstance(e, sp.Piecewise):
        for value, condition in e.args:
            if (truth := decide(condition, facts)) is not False:
                return value if truth else e
        return sp.nan
    if isinstance(e, sp.floor):
        return _resolve_floor(e, facts)
    if isinstance(e, sp.DiracDelta):
        return sp.S.Zero if facts.has(e.args[0], NONZERO) else e
    if isinstance(e, sp.KroneckerDelta):
        truth = decide(sp.Eq(*e.args[:2], evaluate=False), facts)
        return e if truth is None else sp.Integer(truth)
    signs = facts.signs(e.args[0])
    if len(signs) == 1:
        return e.func(*signs, *e.args[1:])
    facts.ask(e.args[0])
    return e


def resolve_kinks(expression: sp.Basic, facts: Facts) -> sp.Basic:
    """Resolve all that can be. Under an integral or sum, the facts must not mention its variable."""
    if not expression.has(sp.Abs, sp.ceiling, sp.Mod, sp.frac, *KINKS):
        return expression
    if isinstance(expression, sp.Integral | sp.Sum | sp.Product | sp.Limit | sp.Derivative | sp.Subs):
        return expression
    if isinstance(expression, sp.Piecewise):
        branch = resolve_kink(expression, facts)
        return expression if branch == expression else resolve_kinks(branch, facts)
    expression = expression.func(*(resolve_kinks(argument, facts) for argument in expression.args))
    if isinstance(expression, sp.ceiling | sp.Mod | sp.frac):
        return resolve_kinks(expression.rewrite(sp.floor), facts)
    if isinstance(expression, (sp.Abs, *KINKS)) and (branch := resolve_kink(expression, facts)) != expression:
        return resolve_kinks(branch, facts)
    return expression


def decide(condition: sp.Basic, facts: Facts) -> bool | None:
    """Whether the condition holds throughout, fails throughout, or (None) is not settled."""
    if condition in (sp.true, sp.false):
        return bool(condition)
    if isinstance(condition, sp.And | sp.Or):
        truths = [decide(part, facts) for part in condition.args]
        decisive = isinstance(condition, sp.Or)
        return decisive if decisive in truths else None if None in truths else not decisive
    if condition.func not in _TRUE_WHEN:
        normal = condition.to_nnf() if isinstance(condition, sp.Not | sp.ITE) else condition
        return None if normal == condition else decide(normal, facts)
    gap, wanted = resolve_kinks(condition.lhs - condition.rhs, facts), _TRUE_WHEN[condition.func]
    if facts.has(gap, wanted):
        return True
    return None if facts.signs(gap) & wanted else False


def switches(e: sp.Expr) -> list[sp.Expr]:
    """The quantities at whose zeros the outermost function changes branch. A floor has too many to list."""
    if isinstance(e, sp.Max | sp.Min):
        return [first - second for place, first in enumerate(e.args) for second in e.args[:place]]
    if isinstance(e, sp.Piecewise):
        relations = (part for _, condition in e.args for part in sp.preorder_traversal(condition))
        return [relation.lhs - relation.rhs for relation in relations if relation.func in _TRUE_WHEN]
    if isinstance(e, sp.KroneckerDelta):
        return [e.args[0] - e.args[1]]
    return [e.args[0]] if isinstance(e, sp.Abs | sp.sign | sp.Heaviside) else []


def floor_range(x: sp.Expr, facts: Facts) -> range | None:
    """The values that floor(x) may take, if they are few."""
    if not (facts.nonnegative(x + _FLOOR_REACH) and facts.positive(_FLOOR_REACH - x)):
        return None
    low = 0
    while not facts.nonnegative(x - low):
        low -= 1
    while facts.nonnegative(x - low - 1) and low < _FLOOR_REACH:
        low += 1
    high = low + 1
    while not facts.positive(high - x) and high < _FLOOR_REACH:
        high += 1
    return range(low, high)


def _resolve_floor(e: sp.Expr, facts: Facts) -> sp.Expr:
    expanded = sp.floor(sp.expand(e.args[0]))
    if not isinstance(expanded, sp.floor):
        return expanded
    values = floor_range(expanded.args[0], facts)
    if values is not None and len(values) == 1:
        return sp.Integer(values[0])
    if values is not None:
        facts.ask(expanded.args[0] - values[-1])
    return e
