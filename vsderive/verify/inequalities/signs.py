"""Signs of terms and factors, and linear consequences of the bounds and facts."""

from __future__ import annotations

from functools import lru_cache

import sympy as sp

from vsderive.verify.context import Context, Proof
from vsderive.verify.inequalities.goal import Goal, Search, is_opaque, sampled
from vsderive.verify.methods.facts import NONNEGATIVE, POSITIVE, Facts, Signs

_LARGEST = 400  # operations in an expression that is still worth factoring


class _Silent(Context):
    """A context that leaves every sign query to `Facts`, which would otherwise ask the inequality methods back."""

    def _has_sign(self, expression: sp.Expr, strict: bool) -> bool:
        return False


@lru_cache(maxsize=512)
def _facts(context: Context) -> Facts:
    return Facts(_Silent(context.scope, context.ranges, context.facts))


def evident_signs(expression: sp.Expr, context: Context) -> Signs:
    try:
        return _facts(context).signs(expression)
    except BaseException:
        _facts.cache_clear()  # an interrupted query leaves placeholders behind
        raise


def is_evidently_empty(context: Context) -> bool:
    return _facts(context).is_empty()


def evident(goal: Goal, search: Search | None = None) -> Proof | None:
    if evident_signs(goal.expression, goal.context) <= (POSITIVE if goal.strict else NONNEGATIVE):
        return Proof("signs", "The signs of the terms and factors settle it.")
    return None


@lru_cache(maxsize=2048)
def factors_of(expression: sp.Expr) -> tuple[sp.Expr, ...]:
    """The factors, with whatever is not a polynomial kept as it is."""
    if sp.count_ops(expression) > _LARGEST:
        return sp.Mul.make_args(expression)
    roots = {p: sp.Dummy() for p in sp.ordered(expression.atoms(sp.Pow)) if not p.exp.is_Integer and not p.base.is_Atom}
    calls = {call: sp.Dummy() for call in sp.ordered(expression.atoms(sp.Function)) if not isinstance(call, sp.exp)}
    hidden = roots | calls
    factored = sp.factor(sp.together(expression.xreplace(hidden)))
    return sp.Mul.make_args(factored.xreplace({name: part for part, name in hidden.items()}))


def sign_core(goal: Goal) -> sp.Expr:
    """The expression without the factors whose strict sign is evident. It has the same sign, where that is defined."""
    core = sp.S.One
    for factor in factors_of(goal.expression):
        signs = evident_signs(factor, goal.context)
        core *= min(signs) if len(signs) == 1 and 0 not in signs else factor
    return core


def by_factors(goal: Goal, search: Search) -> Proof | None:
    """Drop the factors of known sign. Give each of the others one sign, or else multiply out the denominators."""
    if is_opaque(goal.expression) and not goal.expression.is_Mul:
        return None
    unknown, sign = [], 1
    for factor in sp.Mul.make_args(goal.expression) if is_opaque(goal.expression) else factors_of(goal.expression):
        signs = evident_signs(factor, goal.context)
        if len(signs - {0}) == 1 and not (goal.strict and 0 in signs):
            sign *= min(signs - {0})
        else:
            unknown.append(factor)
    parts = [(f.base, f.exp < 0) if f.is_Pow and f.exp.is_odd else (f, False) for f in unknown]
    if len(parts) == 1:
        simpler = goal.about(sign * _leading(parts[0][0]), goal.strict and not parts[0][1])
        if simpler == goal:
            return None
        is_only_expanded = not is_opaque(goal.expression) and factors_of(goal.expression) == (simpler.expression,)
        return search.shows(simpler) if is_only_expanded and search.depth > 0 else search.restated(simpler)
    pieces, left = [], sign
    for part, is_divisor in parts:
        direction = -1 if any(value < 0 for value in sampled(goal.about(part))) else 1
        pieces.append(goal.about(direction * part, goal.strict and not is_divisor))
        left *= direction
    if left > 0 and search.shows_all(*pieces):
        return Proof("signs", "Each factor keeps one sign.")
    if any(is_divisor for _, is_divisor in parts) and not goal.strict:
        return search.shows(goal.about(sign * sp.Mul(*(part for part, _ in parts))))
    return None


def _leading(factor: sp.Expr) -> sp.Expr:
    """Something simpler with the same sign."""
    if isinstance(factor, sp.log):
        return factor.args[0] - 1
    return factor.args[0] if isinstance(factor, sp.atan | sp.tanh | sp.sinh | sp.erf | sp.asinh | sp.asin) else factor


def by_terms(goal: Goal, search: Search) -> Proof | None:
    """Terms with no variable in common are shown separately. So is what is left after an assumed inequality."""
    groups: list[sp.Expr] = []
    for term in sp.Add.make_args(goal.expression):
        touching = [group for group in groups if group.free_symbols & term.free_symbols]
        groups = [group for group in groups if group not in touching] + [sp.Add(term, *touching)]
    if len(groups) > 1 and not goal.strict and search.shows_all(*map(goal.about, groups)):
        return Proof("signs", "Each group of terms is nonnegative.")
    for fact in goal.context.facts if search.depth > 0 else ():
        if isinstance(fact, sp.Gt | sp.Ge | sp.Lt | sp.Le) and fact.free_symbols <= goal.expression.free_symbols:
            rest = goal.expression - (fact.gts - fact.lts)
            is_simpler = len(sp.Add.make_args(rest)) <= len(sp.Add.make_args(goal.expression))
            if is_simpler and search.shows(goal.about(rest, goal.strict and isinstance(fact, sp.Ge | sp.Le))):
                return Proof("signs", "It follows from an assumption.")
    return None
