"""Signs of traces and determinants, from the structure of positive definite matrices."""

from __future__ import annotations

from typing import TYPE_CHECKING

import sympy as sp

from vsderive.verify.prover.core.signs.sets import ANY, NONNEGATIVE, POSITIVE, Signs

if TYPE_CHECKING:
    from vsderive.verify.prover.core.context import Context

_UNKNOWN, _SEMIDEFINITE, _DEFINITE = 0, 1, 2
_SIGNS = (ANY, NONNEGATIVE, POSITIVE)


def matrix_signs(e: sp.Expr, context: Context) -> Signs:
    grade = _grade(e.arg, context)
    factors = list(e.arg.args) if isinstance(e.arg, sp.MatMul) and isinstance(e, sp.Trace) else []
    if factors and all(factor.is_Matrix for factor in factors):
        # The trace of a product of two semidefinite matrices is not negative, and a trace allows cyclic shifts.
        for shift in range(len(factors)):
            turned = factors[shift:] + factors[:shift]
            for cut in range(1, len(factors) + 1):
                grade = max(grade, min(_product_grade(part, context) for part in (turned[:cut], turned[cut:])))
    return _SIGNS[grade]


def _grade(matrix: sp.MatrixExpr, context: Context) -> int:
    """Whether the matrix is shown to be symmetric and positive semidefinite, or definite."""
    if isinstance(matrix, sp.Identity):
        return _DEFINITE
    if isinstance(matrix, sp.Inverse):
        return _DEFINITE if _grade(matrix.arg, context) else _UNKNOWN
    if isinstance(matrix, sp.Transpose):
        return _grade(matrix.arg, context)
    if isinstance(matrix, sp.MatPow):
        is_square = matrix.exp.is_even and _is_symmetric(matrix.base, context)
        return max(_grade(matrix.base, context), _SEMIDEFINITE if is_square else _UNKNOWN)
    if isinstance(matrix, sp.MatAdd):
        grades = [_grade(term, context) for term in matrix.args]
        return max(grades) if all(grades) else _UNKNOWN
    if isinstance(matrix, sp.MatMul):
        scalar, factors = matrix.as_coeff_matrices()
        sign = (
            _DEFINITE if context.is_positive(scalar) else _SEMIDEFINITE if context.is_nonnegative(scalar) else _UNKNOWN
        )
        return min(sign, _product_grade(factors, context))
    return {"positive definite": _DEFINITE, "positive semidefinite": _SEMIDEFINITE}.get(
        context.kind_of(matrix), _UNKNOWN
    )


def _is_symmetric(matrix: sp.MatrixExpr, context: Context) -> bool:
    return context.kind_of(matrix) in ("symmetric", "diagonal") or bool(_grade(matrix, context))


def _product_grade(factors: list[sp.MatrixExpr], context: Context) -> int:
    if len(factors) <= 1:
        return _grade(factors[0], context) if factors else _DEFINITE
    first, *middle, last = factors
    if first != last.T and not (first == last and _is_symmetric(first, context)):
        return _UNKNOWN
    is_invertible = context.kind_of(last) in ("invertible", "orthogonal") or _grade(last, context) == _DEFINITE
    return min(_product_grade(middle, context), _DEFINITE if is_invertible else _SEMIDEFINITE)
