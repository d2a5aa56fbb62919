"""Operations on matrices, which are exact as long as their entries are rational."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from flint import acb, acb_mat, arb, arb_mat, fmpq, fmpq_mat

from vsderive.evaluation.program import Operation, Setting, Values, compiled, evaluates
from vsderive.functions.balls import (
    HALF,
    ONE,
    ZERO,
    CannotEvaluate,
    Imprecise,
    Singular,
    Undefined,
    Value,
    as_integer,
    power,
    upper,
    widened,
)
from vsderive.language.matrices import shape
from vsderive.language.terms import Term

LARGEST = 40
_WIDTHS = {fmpq: 0, fmpq_mat: 0, arb: 1, arb_mat: 1, acb: 2, acb_mat: 2}
_MATRICES = (fmpq_mat, arb_mat, acb_mat)


def is_matrix(value: Value) -> bool:
    return type(value) in _MATRICES


def may_be_matrix(term: Term) -> bool:
    return term.has("matrix") or any(symbol.is_Matrix for symbol in term.free)


def on_alike(combine: Callable[[Value, Value], Value]) -> Callable[[Value, Value], Value]:
    """The operation, with an exact matrix made one of balls where it meets a ball."""

    def combined(*pair: Value) -> Value:
        width = max(_WIDTHS.get(type(value), 0) for value in pair)
        return combine(*(_widened_to(width, value) if is_matrix(value) else value for value in pair))

    return combined


def _widened_to(width: int, matrix: Value) -> Value:
    for kind in _MATRICES[_WIDTHS[type(matrix)] + 1 : width + 1]:
        matrix = kind(matrix)
    return matrix


def difference(left: Value, right: Value) -> list[Value]:
    """The entries of left - right."""
    return on_alike(lambda first, second: first - second)(left, right).entries()


def _of(rows: Sequence[Sequence[Value]]) -> Value:
    return _MATRICES[max(_WIDTHS.get(type(entry), 0) for row in rows for entry in row)](rows)


def _whole(value: Value) -> int:
    whole = as_integer(value)
    if whole is None or abs(whole) > LARGEST:
        raise CannotEvaluate("a matrix size, index or power is not a small whole number")
    return whole


def _filled(rows: Value, columns: Value, entry: Callable[[int, int], Value]) -> fmpq_mat:
    return fmpq_mat([[entry(i, j) for j in range(_whole(columns))] for i in range(_whole(rows))])


def _written(rows: Value, *cells: Value) -> Value:
    columns = len(cells) // _whole(rows)
    return _of([cells[start : start + columns] for start in range(0, len(cells), columns)])


def _inverse(matrix: Value) -> Value:
    try:
        return matrix.inv()
    except ZeroDivisionError:
        raise (Singular if type(matrix) is fmpq_mat else Imprecise)("a matrix has no inverse") from None


def _power(matrix: Value, exponent: Value) -> Value:
    if as_integer(exponent) is None and as_integer(2 * exponent) is not None:
        return _power(_square_root(arb_mat(matrix)), 2 * exponent)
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


def _entry(matrix: Value, row: Value, column: Value) -> Value:
    if not (0 <= _whole(row) < matrix.nrows() and 0 <= _whole(column) < matrix.ncols()):
        raise Undefined("the index is outside the matrix")
    return matrix[_whole(row), _whole(column)]


def _unit(size: Value, index: Value) -> fmpq_mat:
    if not 0 <= _whole(index) < _whole(size):
        raise Undefined("the index is outside the matrix")
    return _filled(size, ONE, lambda row, _: int(row == index))


def _blocks(rows: Value, *cells: Value) -> Value:
    columns = len(cells) // _whole(rows)
    bands = (
        zip(*(cell.tolist() for cell in cells[k : k + columns]), strict=True) for k in range(0, len(cells), columns)
    )
    return _of([[entry for piece in pieces for entry in piece] for band in bands for pieces in band])


def _kronecker(first: Value, second: Value) -> Value:
    return _of([[a * b for a in outer for b in inner] for outer in first.tolist() for inner in second.tolist()])


_OPERATIONS: dict[str, Any] = {
    "power": _power,
    "Transpose": lambda matrix: matrix.transpose(),
    "Trace": lambda matrix: sum(matrix[k, k] for k in range(matrix.nrows())),
    "Determinant": lambda matrix: matrix.det(),
    "norm": lambda vector: power(sum(entry * entry for entry in vector.entries()), HALF),
    "Identity": lambda size: _filled(size, size, lambda i, j: int(i == j)),
    "ZeroMatrix": lambda rows, columns: _filled(rows, columns, lambda i, j: 0),
    "OneMatrix": lambda rows, columns: _filled(rows, columns, lambda i, j: 1),
    "Matrix": _written,
    "entry": _entry,
    "unit": _unit,
    "blocks": _blocks,
    "kron": _kronecker,
}


@evaluates("matrix")
def _matrix(term: Term) -> Operation:
    return Operation(_OPERATIONS[term.value], term.args)


def zero_like(term: Term, setting: Setting, values: Values) -> Value:
    """The value of a sum with no terms."""
    sizes = shape(term.args[0]) if may_be_matrix(term) else ()
    return _OPERATIONS["ZeroMatrix"](*(compiled(size)(setting, values) for size in sizes)) if sizes else ZERO
