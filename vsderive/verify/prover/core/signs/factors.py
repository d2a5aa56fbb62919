"""Signs that are evident, and signs of factors."""

from __future__ import annotations

from functools import lru_cache

import sympy as sp

from vsderive.verify.proof import Proof
from vsderive.verify.prover.core.expressions import is_opaque
from vsderive.verify.prover.core.goal import Goal, by_subgoals
from vsderive.verify.prover.core.numbers import sampled
from vsderive.verify.prover.core.search import Search
from vsderive.verify.prover.core.signs.sets import NONNEGATIVE, POSITIVE

_LARGEST = 400  # operations in an expression that is still worth factoring


def evident(goal: Goal, ask: Search) -> Proof | None:
    if goal.context.evident_signs(goal.gap) <= (POSITIVE if goal.strict else NONNEGATIVE):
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


def by_factors(goal: Goal, ask: Search) -> Proof | None:
    """Drop the factors of known sign. Give each of the others one sign, or else multiply out the denominators."""
    if is_opaque(goal.gap) and not goal.gap.is_Mul:
        return None
    unknown, sign = [], 1
    for factor in sp.Mul.make_args(goal.gap) if is_opaque(goal.gap) else factors_of(goal.gap):
        signs = goal.context.evident_signs(factor)
        if len(signs - {0}) == 1 and not (goal.strict and 0 in signs):
            sign *= min(signs - {0})
        else:
            unknown.append(factor)
    parts = [(f.base, f.exp < 0) if f.is_Pow and f.exp.is_odd else (f, False) for f in unknown]
    if len(parts) == 1:
        simpler = goal.about(sign * _leading(parts[0][0]), goal.strict and not parts[0][1])
        if simpler == goal:
            return None
        is_only_expanded = not is_opaque(goal.gap) and factors_of(goal.gap) == (simpler.gap,)
        deeper = ask if is_only_expanded and ask.depth > 0 else ask.restated
        return by_subgoals(deeper, [simpler], "factoring", "The other factors have known signs.")
    pieces, left = [], sign
    for part, is_divisor in parts:
        direction = -1 if any(value < 0 for value in sampled(part, goal.context)) else 1
        pieces.append(goal.about(direction * part, goal.strict and not is_divisor))
        left *= direction
    if left > 0 and (proof := ask.by("signs", "Each factor keeps one sign.", *pieces)):
        return proof
    if any(is_divisor for _, is_divisor in parts) and not goal.strict:
        return ask.by("clearing denominators", "", goal.about(sign * sp.Mul(*(part for part, _ in parts))))
    return None


def _leading(factor: sp.Expr) -> sp.Expr:
    """Something simpler with the same sign."""
    if isinstance(factor, sp.log):
        return factor.args[0] - 1
    return factor.args[0] if isinstance(factor, sp.atan | sp.tanh | sp.sinh | sp.erf | sp.asinh | sp.asin) else factor


def sign_core(goal: Goal) -> sp.Expr:
    """The gap without the factors whose strict sign is evident. It has the same sign, where that is defined."""
    signs = [(factor, goal.context.evident_signs(factor)) for factor in factors_of(goal.gap)]
    return sp.Mul(*(min(each) if len(each) == 1 and 0 not in each else factor for factor, each in signs))
