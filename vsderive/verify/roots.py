"""Guesses at the solutions of an equation. Whoever uses one must check it."""

from __future__ import annotations

import sympy as sp


def roots_of(expression: sp.Expr, x: sp.Symbol, value: sp.Expr = sp.S.Zero) -> list[sp.Expr]:
    """Candidate solutions of expression = value, by undoing one operation at a time."""
    if expression == x:
        return [value]
    if not expression.has(x):
        return []
    if expression.is_Add or expression.is_Mul:
        constant, rest = expression.as_independent(x)
        if rest != expression:
            return roots_of(rest, x, value - constant if expression.is_Add else value / constant)
        if expression.is_polynomial(x) and sp.degree(expression, x) in (1, 2):
            a, b, c = (sp.Poly(expression - value, x).nth(power) for power in (2, 1, 0))
            return [-c / b] if a == 0 else [(-b + side * sp.sqrt(b**2 - 4 * a * c)) / (2 * a) for side in (1, -1)]
        if expression.is_Add and len(expression.args) == 2 and value == 0:
            ratio = sp.powsimp(expression.args[0] / expression.args[1], combine="exp")
            return roots_of(ratio, x, -sp.S.One) if ratio.count(x) == 1 else []
        if (
            expression.is_Add
            and (collected := sp.factor_terms(sp.expand_log(expression))).is_Mul
            and collected.count(x) == 1
        ):
            return roots_of(collected, x, value)
        return []
    if expression.is_Pow and not expression.exp.has(x):
        root = value ** (1 / expression.exp)
        is_two_sided = expression.exp.is_even and not expression.base.is_nonnegative
        return [
            found for side in (1, -1)[: 1 + bool(is_two_sided)] for found in roots_of(expression.base, x, side * root)
        ]
    if expression.is_Pow and not expression.base.has(x):
        return roots_of(expression.exp, x, sp.log(value) / sp.log(expression.base))
    inverse = {sp.exp: sp.log, sp.log: sp.exp, sp.cos: sp.acos, sp.sin: sp.asin, sp.tanh: sp.atanh}.get(expression.func)
    return roots_of(expression.args[0], x, inverse(value)) if inverse else []
