"""The notation of regression: rows and columns, sums of matrices, blocks, and derivatives by a vector."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import sympy as sp

from vsderive.errors import InputError
from vsderive.language import limits
from vsderive.language.lifting import lift, lifts
from vsderive.language.lowering import MatrixSum, is_matrix, lower
from vsderive.language.matrices import IN_SYMPY, check_indices, describe, operation, shape
from vsderive.language.terms import MINUS_ONE, ONE, ZERO, Term, number, times, total, variable
from vsderive.language.tree import Node

if TYPE_CHECKING:
    from vsderive.language.builder import Builder


class Unit(sp.MatrixExpr):
    """Unit(size, index): the column that is 1 at the index, and 0 elsewhere."""

    @property
    def shape(self) -> tuple[sp.Expr, sp.Expr]:
        return self.args[0], sp.S.One

    def _entry(self, row: sp.Expr, column: sp.Expr, **options: Any) -> sp.Expr:
        return sp.KroneckerDelta(row, self.args[1])


IN_SYMPY["unit"] = Unit
IN_SYMPY["kron"] = sp.KroneckerProduct
IN_SYMPY["blocks"] = lambda rows, *cells: sp.BlockMatrix(_in_rows(cells, int(rows)))


@lifts(Unit, sp.KroneckerProduct)
def _lifted(node: sp.Basic) -> Term:
    return operation("unit" if isinstance(node, Unit) else "kron", *map(lift, node.args))


@lifts(sp.BlockMatrix)
def _lifted_blocks(node: sp.BlockMatrix) -> Term:
    return operation("blocks", number(node.blockshape[0]), *map(lift, node.blocks))


@lifts(MatrixSum)
def _lifted_sum(node: MatrixSum) -> Term:
    return Term("sum", None, tuple(map(lift, node.args)))


def _in_rows(cells: Any, rows: int) -> list[list[Any]]:
    columns = len(cells) // rows
    return [list(cells[start : start + columns]) for start in range(0, len(cells), columns)]


def _transposed(matrix: Term) -> Term:
    return operation("Transpose", matrix)


def _line(builder: Builder, node: Node, axis: int) -> Term:
    """row(A, i), which is 1 x p, or col(A, j), counted from 0."""
    matrix, index = builder.value(node.children[0]), builder.scalar(node.children[1])
    if not (is_matrix(matrix) and lower(index).is_integer):
        raise node.error(f"{node.value} takes a matrix and an integer index")
    check_indices(builder, node, [index], shape(matrix)[axis : axis + 1])
    unit = operation("unit", lift(shape(matrix)[axis]), index)
    return matrix * unit if axis else _transposed(unit) * matrix


def _kronecker(builder: Builder, node: Node) -> Term:
    if not all(map(is_matrix, factors := list(map(builder.value, node.children)))):
        raise node.error("kron takes two matrices")
    return operation("kron", *factors)


def written(builder: Builder, node: Node) -> Term:
    """Matrix([[a, b], [c, d]]), whose cells are numbers, or blocks among which 0 takes the shape of its place."""
    table = node.children[0]
    rows = [row.children if row.kind in ("list", "tuple") else (row,) for row in table.children]
    if table.kind not in ("list", "tuple") or not rows or not rows[0] or len(set(map(len, rows))) != 1:
        raise table.error("expected rows of one length", "Write Matrix([[a, b], [c, d]]).")
    if max(len(rows), len(rows[0])) > limits.WRITTEN_DIMENSION:
        raise table.error(limits.past_limit("the dimension of a written matrix", limits.WRITTEN_DIMENSION))
    cells = [[builder.value(cell) for cell in row] for row in rows]
    if all(shape(cell) in ((), (1, 1)) for row in cells for cell in row):
        return operation("Matrix", number(len(rows)), *(builder.scalar(cell) for row in rows for cell in row))
    heights, widths = (
        [next((shape(cell)[axis] for cell in line if is_matrix(cell)), sp.S.One) for line in lines]
        for axis, lines in enumerate((cells, zip(*cells, strict=True)))
    )
    blocks = []
    for row, nodes, height in zip(cells, rows, heights, strict=True):
        for cell, place, width in zip(row, nodes, widths, strict=True):
            if cell is ZERO:
                cell = operation("ZeroMatrix", lift(height), lift(width))
            block = cell if is_matrix(cell) else cell * operation("Identity", ONE)
            if shape(block) != (height, width):
                raise place.error(f"this block is {describe(cell)}, where one of shape {height} x {width} belongs")
            blocks.append(block)
    return operation("blocks", number(len(rows)), *blocks)


def by_matrix(term: Term, x: Term) -> Term:
    """The gradient of a number, which has the shape of x; or the Jacobian of a column, one row for each of its own."""
    if not is_matrix(term):
        parts = list(_pulled_back(term, x, ONE))
        return total(*parts) if parts else operation("ZeroMatrix", *map(lift, shape(x)))
    return _jacobian(term, x)


def _pulled_back(term: Term, x: Term, weight: Term) -> Iterator[Term]:
    """The terms of the gradient of weight*term, or of Trace(weight.T*term), with the weight held fixed."""
    if x.value not in term.free:
        return
    if term is x:
        yield weight
    elif term.kind == "sum" and all(x.value not in end.free for end in term.args[2:]):
        yield term.with_args(total(*_pulled_back(term.args[0], x, weight)), *term.args[1:])
    else:
        for part, share in _shares(term, weight):
            yield from _pulled_back(part, x, share)


def _shares(term: Term, weight: Term) -> list[tuple[Term, Term]]:
    """Each part, with the weight that the chain rule hands on to it."""
    first, *rest = term.args or (term,)
    if term.kind in ("add", "ready", "beside"):
        return [(part, weight) for part in (term.args if term.kind == "add" else [first])]
    if term.kind == "mul":
        left, right = first, times(*rest)
        if is_matrix(left) and is_matrix(right):
            return [(left, weight * _transposed(right)), (right, _transposed(left) * weight)]
        pairs = ((left, right), (right, left))
        return [(a, operation("Trace", _transposed(weight) * b) if is_matrix(b) else b * weight) for a, b in pairs]
    if term.kind == "derivative" and term.args[3].kind == "number" and not any(s.is_Matrix for s in first.free):
        return [(term.args[2], weight * term.with_args(*term.args[:3], number(term.args[3].value + 1)))]
    if term.kind in ("function", "pow", "declared"):
        t = variable(sp.Dummy("t", dummy_index=-60, real=True))
        alone = (term.with_args(*term.args[:k], t, *term.args[k + 1 :]) for k in range(len(term.args)))
        pairs = zip(alone, term.args, strict=True)  # type: ignore[assignment]
        return [(part, weight * Term("derivative", None, (each, t, part, ONE))) for each, part in pairs if part.free]
    inverse = _transposed(operation("power", first, MINUS_ONE))
    match term.value if term.kind == "matrix" else None:
        case "Transpose":
            return [(first, _transposed(weight))]
        case "Trace":
            return [(first, weight * operation("Identity", lift(shape(first)[0])))]
        case "norm":
            return [(first, weight / term * first)]
        case "Determinant":
            return [(first, weight * term * inverse)]
        case "power" if rest[0] is MINUS_ONE:
            return [(first, -(inverse * weight * inverse))]
        case "power" if rest[0].kind == "number" and rest[0].value in range(1, 9):
            return [(times(*[first] * int(rest[0].value)), weight)]
        case "entry":
            row, column = (operation("unit", lift(size), index) for size, index in zip(shape(first), rest, strict=True))
            return [(first, weight * row * _transposed(column))]
    raise InputError(f"{term} cannot be differentiated by a vector or a matrix")


def _jacobian(column: Term, x: Term) -> Term:
    if x.value not in column.free:
        return operation("ZeroMatrix", lift(shape(column)[0]), lift(shape(x)[0]))
    if column is x:
        return operation("Identity", lift(shape(x)[0]))
    if column.kind == "add":
        return total(*(_jacobian(part, x) for part in column.args))
    if column.kind == "sum":
        return column.with_args(_jacobian(column.args[0], x), *column.args[1:])
    numbers, matrices = _factors(column)
    if numbers and x.value in (size := times(*numbers)).free:
        return size * _jacobian(times(*matrices), x) + times(*matrices) * _transposed(by_matrix(size, x))
    moving = [place for place, matrix in enumerate(matrices) if x.value in matrix.free]
    # Whatever follows a column is 1 x 1, and so a number.
    first_column = next(place for place, matrix in enumerate(matrices) if shape(matrix)[1] == 1)
    if matrices[first_column + 1 :]:
        size = operation("Trace", times(*matrices[first_column + 1 :]))
        return _jacobian(times(*numbers, size, *matrices[: first_column + 1]), x)
    if moving != [first_column] or matrices[-1] is column:
        raise InputError(f"{column} cannot be differentiated by a vector")
    return times(*numbers, *matrices[:-1], _jacobian(matrices[-1], x))


def _factors(term: Term) -> tuple[list[Term], list[Term]]:
    """The numbers and the matrices whose product it is, with transposes taken inside."""
    if not is_matrix(term):
        return [term], []
    if term.kind == "mul":
        pairs = list(map(_factors, term.args))
        return [n for numbers, _ in pairs for n in numbers], [m for _, matrices in pairs for m in matrices]
    if term.value != "Transpose":
        return [], [term]
    (inner,) = term.args
    if inner.kind == "add":
        return [], [total(*map(_transposed, inner.args))]
    if inner.kind != "mul":
        return _factors(inner.args[0]) if inner.value == "Transpose" else ([], [term])
    numbers, matrices = _factors(inner)
    pairs = [_factors(_transposed(matrix)) for matrix in reversed(matrices)]
    return numbers + [n for own, _ in pairs for n in own], [m for _, own in pairs for m in own]


FORMS: dict[str, Any] = {
    "row": (partial(_line, axis=0), 2, 2),
    "col": (partial(_line, axis=1), 2, 2),
    "kron": (_kronecker, 2, 2),
    "Matrix": (written, 1, 1),
}
