"""Completing the square, since interval arithmetic cannot bound x**2 - x*y + y**2 on a large box as it stands."""

import math
from functools import lru_cache

import sympy as sp


@lru_cache(maxsize=1024)
def completed_square(expression: sp.Expr, variables: tuple[sp.Symbol, ...]) -> sp.Expr | None:
    """A quadratic with cross terms as a sum of squares; None for any other expression."""
    used = [x for x in variables if x in expression.free_symbols]
    if len(used) < 2 or len(used) < len(expression.free_symbols) or _degree(expression) != 2:
        return None
    if all(len(term.free_symbols) < 2 for term in expression.args):
        return None
    rest, squares = sp.Poly(expression, *used), []
    for x in used:
        if leading := rest.coeff_monomial(x**2):
            slope = rest.diff(x)
            squares.append(slope.as_expr() ** 2 / (4 * leading))
            rest -= slope**2 * (1 / (4 * leading))
    completed = sp.Add(*squares, rest.as_expr())
    return completed if rest.is_ground and completed != expression else None


def _degree(node: sp.Expr) -> float:
    if node.is_number or node.is_Symbol:
        return int(node.is_Symbol)
    if node.is_Add or node.is_Mul:
        return (max if node.is_Add else sum)(map(_degree, node.args))
    return _degree(node.base) * int(node.exp) if node.is_Pow and node.exp.is_Integer and node.exp > 0 else math.inf
