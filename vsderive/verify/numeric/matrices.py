"""Matrix expressions, on matrices of balls."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import sympy as sp
from flint import arb, arb_mat
from sympy.matrices.expressions.matexpr import MatrixElement

from vsderive.verify.numeric.balls import CannotEvaluate, Singular, Value, as_integer, upper, widened
from vsderive.verify.numeric.program import Operation

LARGEST = 40


def operation_for(node: sp.Basic) -> Operation | None:
    if isinstance(node, sp.MatrixBase):
        rows, columns = node.shape
        return Operation(lambda *entries: arb_mat(rows, columns, list(entries)), list(node))
    if isinstance(node, sp.Inverse):
        return Operation(_inverse, [node.arg])
    for kind, function in _OPERATIONS.items():
        if issubclass(type(node), kind):
            return Operation(function, node.args)
    return None


def _whole(value: Value) -> int:
    whole = as_integer(value)
    if whole is None or abs(whole) > LARGEST:
        raise CannotEvaluate("a matrix size, index or power is not a small whole number")
    return whole


def _filled(rows: Value, columns: Value, entry: Callable[[int, int], Value]) -> arb_mat:
    return arb_mat([[entry(i, j) for j in range(_whole(columns))] for i in range(_whole(rows))])


def _inverse(matrix: arb_mat) -> arb_mat:
    try:
        return matrix.inv()
    except ZeroDivisionError:
        raise Singular("a matrix has no inverse") from None


def _power(matrix: arb_mat, exponent: Value) -> arb_mat:
    if as_integer(exponent) is None and as_integer(2 * exponent) is not None:
        return _power(_square_root(matrix), 2 * exponent)
    whole = _whole(exponent)
    return (matrix if whole >= 0 else _inverse(matrix)) ** abs(whole)


def _is_definite(matrix: arb_mat) -> bool:
    rows = matrix.tolist()
    minors = (arb_mat([row[:size] for row in rows[:size]]).det() for size in range(1, len(rows) + 1))
    return matrix.overlaps(matrix.transpose()) and all(minor > 0 for minor in minors)


def _square_root(matrix: arb_mat) -> arb_mat:
    """The Denman-Beavers iteration. For definite A and X, |sqrt(A) - X| is at most |A - X**2| sqrt(|A**-1|)."""

    def norm(of: arb_mat) -> arb:
        return sum(upper(entry) for entry in of.entries())

    if not _is_definite(matrix):
        raise CannotEvaluate("only a positive definite matrix has its square root taken")
    root, inverse = matrix.mid(), matrix**0
    for _ in range(24):
        root, inverse = ((root + _inverse(inverse)) / 2).mid(), ((inverse + _inverse(root)) / 2).mid()
    root = ((root + root.transpose()) / 2).mid()
    if not _is_definite(root):
        raise CannotEvaluate("the square root of a matrix was not found")
    error = norm(matrix - root * root) * norm(_inverse(matrix)).sqrt()
    return arb_mat([[widened(entry, error) for entry in row] for row in root.tolist()])


def _entry(matrix: arb_mat, row: Value, column: Value) -> Value:
    if not (0 <= _whole(row) < matrix.nrows() and 0 <= _whole(column) < matrix.ncols()):
        raise CannotEvaluate("the index is outside the matrix")
    return matrix[_whole(row), _whole(column)]


def _entrywise(first: arb_mat, second: arb_mat) -> arb_mat:
    entries = [a * b for a, b in zip(first.entries(), second.entries(), strict=True)]
    return arb_mat(first.nrows(), first.ncols(), entries)


_OPERATIONS: dict[type, Any] = {
    sp.MatAdd: lambda *terms: reduce(operator.add, terms),
    sp.MatMul: lambda *factors: reduce(operator.mul, factors),
    sp.HadamardProduct: lambda *factors: reduce(_entrywise, factors),
    sp.MatPow: _power,
    sp.Transpose: lambda matrix: matrix.transpose(),
    sp.Adjoint: lambda matrix: matrix.transpose(),
    sp.Trace: lambda matrix: matrix.trace(),
    sp.Determinant: lambda matrix: matrix.det(),
    sp.Identity: lambda size: _filled(size, size, lambda i, j: int(i == j)),
    sp.ZeroMatrix: lambda rows, columns: _filled(rows, columns, lambda i, j: 0),
    sp.OneMatrix: lambda rows, columns: _filled(rows, columns, lambda i, j: 1),
    MatrixElement: _entry,
}
