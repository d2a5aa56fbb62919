"""Symbols in place of what is opaque, which leaves plain algebra."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp

from vsderive.verify.proof import Proof
from vsderive.verify.prover.core.expressions import is_opaque, opaque_parts, stand_in
from vsderive.verify.prover.core.goal import Goal
from vsderive.verify.prover.core.search import Search
from vsderive.verify.prover.core.signs.sets import NEGATIVE, NONNEGATIVE, NONPOSITIVE, POSITIVE

_NAMES = {POSITIVE: "positive", NONNEGATIVE: "nonnegative", NEGATIVE: "negative", NONPOSITIVE: "nonpositive"}


def by_naming(goal: Goal, ask: Search) -> Proof | None:
    """Treat each function value, integral or trace as a free variable that keeps only its sign."""
    context = goal.context
    facts = [fact for fact in context.facts if fact.is_Relational and not fact.lhs.is_Matrix]
    parts = opaque_parts(sp.Tuple(goal.gap, *facts)) if is_opaque(goal.gap) else []
    context = context.assuming(*(sp.Ne(part, 0, evaluate=False) for part in _divisors(goal.gap) if part in parts))
    signs = {part: _NAMES.get(context.evident_signs(part), "real") for part in parts}
    alike: dict[sp.Expr, sp.Expr] = {}
    names = {part: stand_in(alike.setdefault(part.as_dummy(), part), "unknown", sign) for part, sign in signs.items()}
    for symbol in goal.symbols:
        # sympy splits powers of products only for symbols that are marked positive.
        if symbol.is_positive is None and not symbol.is_integer and context.evident_signs(symbol) == POSITIVE:
            names[symbol] = stand_in(symbol, "unknown", "positive")
    if not names:
        return None
    renamed = context.substituted(names).keeping(lambda fact: not is_opaque(fact))
    return ask.restated(Goal.sign(goal.gap.xreplace(names), goal.strict, renamed))


def _divisors(expression: sp.Expr) -> Iterator[sp.Expr]:
    """Factors that are not zero wherever the expression is defined."""
    if isinstance(expression, sp.Piecewise) or opaque_parts(expression) == [expression]:
        return
    if isinstance(expression, sp.log) or (expression.is_Pow and expression.exp.is_negative):
        yield from sp.Mul.make_args(expression.args[0])
    for argument in expression.args:
        yield from _divisors(argument)
