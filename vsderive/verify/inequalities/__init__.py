"""Proofs that an expression is positive, or not negative. Each method has its own file."""

import sympy as sp

from vsderive.verify.context import Context


def has_sign(expression: sp.Expr, strict: bool, context: Context) -> bool:
    known = [*context.facts, *(c for s in expression.free_symbols if s.is_Symbol for c in context.conditions_on(s))]
    gaps = [(fact.gts - fact.lts, isinstance(fact, sp.Gt | sp.Lt)) for fact in known if hasattr(fact, "gts")]
    for gap, is_strict in [(sp.S.Zero, False), *gaps]:
        rest = sp.expand(expression - gap)
        if rest.is_positive or (rest.is_nonnegative and (is_strict or not strict)):
            return True
    if expression.is_Mul:
        return all(has_sign(factor, strict, context) for factor in expression.args)
    return False


def is_contradictory(context: Context) -> bool:
    return any(
        fact is sp.false or Context(context.scope, context.ranges, context.facts[:index]).holds(sp.Not(fact))
        for index, fact in enumerate(context.facts)
    )
