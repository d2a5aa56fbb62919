"""Completing the square, since interval arithmetic cannot bound x**2 - x*y + y**2 on a large box as it stands."""

import math
from functools import lru_cache

import sympy as sp

from vsderive.language import Term, lift, lower


@lru_cache(maxsize=1024)
def completed_square(term: Term, variables: tuple[sp.Symbol, ...]) -> Term | None:
    """A quadratic with cross terms as a sum of squares; None for any other sum."""
    used = [x for x in variables if x in term.free]
    if len(used) < 2 or len(used) < len(term.free) or _degree(term) != 2 or all(len(t.free) < 2 for t in term.args):
        return None
    expression = lower(term)
    rest, squares = sp.Poly(expression, *used), []
    for x in used:
        if leading := rest.coeff_monomial(x**2):
            slope = rest.diff(x)
            squares.append(slope.as_expr() ** 2 / (4 * leading))
            rest -= slope**2 * (1 / (4 * leading))
    completed = sp.Add(*squares, rest.as_expr())
    return lift(completed) if rest.is_ground and completed != expression else None


def _degree(term: Term) -> float:
    if not term.free or term.kind == "variable":
        return len(term.free)
    if term.kind in ("add", "mul"):
        return (max if term.kind == "add" else sum)(map(_degree, term.args))
    is_square = term.kind == "pow" and term.args[1].value == 2
    return 2 * _degree(term.args[0]) if is_square else math.inf
