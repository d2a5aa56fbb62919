"""Restatements that leave plain algebra: cases for kinks, solved equations, and symbols for what is opaque."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from vsderive.language import OPERATORS
from vsderive.verify.context import Context, Proof
from vsderive.verify.inequalities.definiteness import matrix_signs
from vsderive.verify.inequalities.goal import Goal, Search, is_opaque
from vsderive.verify.inequalities.intervals import stand_in
from vsderive.verify.inequalities.signs import evident_signs
from vsderive.verify.methods.cases import split_cases
from vsderive.verify.methods.facts import NEGATIVE, NONNEGATIVE, NONPOSITIVE, POSITIVE, Facts

_OPAQUE = (*OPERATORS, AppliedUndef, sp.Derivative, sp.Subs, sp.Trace, sp.Determinant, MatrixElement)
_NAMES = {POSITIVE: "positive", NONNEGATIVE: "nonnegative", NEGATIVE: "negative", NONPOSITIVE: "nonpositive"}


def by_cases(goal: Goal, search: Search) -> Proof | None:
    cases = split_cases(goal.expression, goal.context)
    if cases is not None and all(search.restated(Goal(piece, goal.strict, context)) for piece, context in cases):
        return Proof("case analysis", "It holds on each branch.")
    either = next((f for f in goal.context.facts if isinstance(f, sp.Or) and f.has(*goal.symbols)), None)
    if either is not None:
        rest = replace(goal.context, facts=tuple(fact for fact in goal.context.facts if fact != either))
        if all(
            rest.assuming(case).is_empty() or search.restated(goal.within(rest.assuming(case))) for case in either.args
        ):
            return Proof("case analysis", "It holds in each case that the assumptions allow.")
    return None


def by_equations(goal: Goal, search: Search) -> Proof | None:
    """Eliminate a variable by an assumed equation that is linear in it."""
    for fact in goal.context.facts:
        if not isinstance(fact, sp.Eq) or fact.lhs.is_Matrix:
            continue
        gap = sp.together(fact.lhs - fact.rhs).as_numer_denom()[0]
        for symbol in reversed(goal.symbols):
            if not gap.has(symbol) or not gap.is_polynomial(symbol) or (slope := gap.diff(symbol)).has(symbol):
                continue
            if goal.context.is_nonzero(slope) and not goal.expression.has(sp.Derivative):
                values = {symbol: -gap.xreplace({symbol: sp.S.Zero}) / slope}
                rest = replace(goal.context, facts=tuple(other for other in goal.context.facts if other != fact))
                return search.restated(Goal(goal.expression.xreplace(values), goal.strict, rest.substituted(values)))
    return None


def opaque_parts(expression: sp.Basic) -> list[sp.Expr]:
    if isinstance(expression, _OPAQUE):
        return [expression]
    return list(dict.fromkeys(part for argument in expression.args for part in opaque_parts(argument)))


def by_naming(goal: Goal, search: Search) -> Proof | None:
    """Treat each function value, integral or trace as a free variable that keeps only its sign."""
    context = goal.context
    facts = [fact for fact in context.facts if fact.is_Relational and not fact.lhs.is_Matrix]
    parts = opaque_parts(sp.Tuple(goal.expression, *facts)) if is_opaque(goal.expression) else []
    context = context.assuming(
        *(sp.Ne(part, 0, evaluate=False) for part in _divisors(goal.expression) if part in parts)
    )
    names = {part: stand_in(part.as_dummy(), "unknown", _sign_name(part, context)) for part in parts}
    for symbol in goal.symbols:
        # sympy splits powers of products only for symbols that are marked positive.
        if symbol.is_positive is None and not symbol.is_integer and _sign_name(symbol, context) == "positive":
            names[symbol] = stand_in(symbol, "unknown", "positive")
    if not names:
        return None
    renamed = context.substituted(names)
    renamed = replace(renamed, facts=tuple(fact for fact in renamed.facts if not is_opaque(fact)))
    return search.restated(Goal(goal.expression.xreplace(names), goal.strict, renamed))


def _divisors(expression: sp.Expr) -> Iterator[sp.Expr]:
    """Factors that are not zero wherever the expression is defined."""
    if isinstance(expression, (*_OPAQUE, sp.Piecewise)):
        return
    if isinstance(expression, sp.log) or (expression.is_Pow and expression.exp.is_negative):
        yield from sp.Mul.make_args(expression.args[0])
    for argument in expression.args:
        yield from _divisors(argument)


def _sign_name(part: sp.Expr, context: Context) -> str:
    signs = Facts(context).signs(part) if isinstance(part, OPERATORS) else evident_signs(part, context)
    return _NAMES.get(signs & matrix_signs(part, context), "real")
