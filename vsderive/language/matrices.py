"""Matrix arithmetic, with shapes checked at the place where they clash.

Matrices add and multiply as numbers do. Every other operation is a term of the kind "matrix", with its name as value.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from vsderive.language import limits
from vsderive.language.lifting import lift, lifts
from vsderive.language.lowering import is_matrix, lower, lowers
from vsderive.language.requirements import Requirement, requirements, requires, unsettled
from vsderive.language.terms import MINUS_ONE, TERMS, ZERO, Term, number, times
from vsderive.language.tree import Node

if TYPE_CHECKING:
    from vsderive.language.builder import Builder


def operation(name: str, *operands: Term) -> Term:
    return Term("matrix", name, operands)


def shape(term: Term) -> tuple[sp.Expr, ...]:
    return tuple(map(sp.S, lower(term).shape)) if is_matrix(term) else ()


def describe(term: Term) -> str:
    return "a matrix of shape {} x {}".format(*shape(term)) if is_matrix(term) else "a number"


def _collapsed(term: Term) -> Term:
    """A 1 x 1 matrix, such as a quadratic form, is a number."""
    return operation("Trace", term) if shape(term) == (1, 1) else term


def as_scalar(term: Term, node: Node, advice: str | None = None) -> Term:
    if is_matrix(term := _collapsed(term)):
        raise node.error(f"expected a number, but this is {describe(term)}", advice)
    return term


def alike(builder: "Builder", nodes: tuple[Node, ...]) -> list[Term]:
    """The terms of a sum or the sides of a relation. An identity with no size takes that of the others."""
    terms = {node: builder.value(node) for node in nodes if not _is_unsized(node)}
    size = next((lift(shape(term)[0]) for term in terms.values() if is_matrix(term)), builder.place.identity)
    with builder.inside(identity=size):
        return [terms[node] if node in terms else builder.value(node) for node in nodes]


def _is_unsized(node: Node) -> bool:
    if node.kind == "builtin":
        return node.value == "Identity" and not node.children
    return node.kind == "product" and any(map(_is_unsized, node.children))


def _identity(builder: "Builder", node: Node) -> Term:
    size = dimension(builder, node.children[0]) if node.children else builder.place.identity
    if size is None:
        raise node.error("I is not declared, and nothing gives it a size as the identity", "Write I_p, or declare I.")
    if not node.children:
        builder.explicit[node] = node.make("builtin", "Identity", node.make("ready", lower(size)))
    return operation("Identity", size)


def addable(terms: list[Term], node: Node) -> list[Term]:
    """The terms of a sum, all of one shape."""
    if not all(map(is_matrix, terms)):
        terms = list(map(_collapsed, terms))
    for term, child in zip(terms, node.children, strict=True):
        if shape(term) != shape(terms[0]):
            advice = "Check the transposes." if is_matrix(term) == is_matrix(terms[0]) else "Multiply by Identity(p)."
            raise child.error(f"cannot add {describe(term)} to {describe(terms[0])}", advice)
    return terms


def multiply(builder: "Builder", factors: list[Term], node: Node) -> Term:
    product = factors[0]
    for factor, child in zip(factors[1:], node.children[1:], strict=True):
        if is_matrix(product) and is_matrix(factor) and shape(product)[1] != shape(factor)[0]:
            product, factor = _collapsed(product), _collapsed(factor)
            if is_matrix(product) and is_matrix(factor):
                message = f"cannot multiply {describe(product)} by {describe(factor)}"
                raise child.error(message, "The inner dimensions must be equal. Is a transpose missing?")
        product = times(product, factor)
        builder.sizes.check(lower(product))
    return product


def comparable(left: Term, right: Term, relation: str, node: Node) -> tuple[Term, Term]:
    """Both sides as numbers, or as matrices of one shape."""
    left, right = _collapsed(left), _collapsed(right)
    if right.kind == "law" and is_matrix(right.args[-1]) and shape(left) == shape(right.args[1]):
        return left, right
    if is_matrix(left) and right is ZERO:
        right = operation("ZeroMatrix", *map(lift, shape(left)))
    if is_matrix(right) and left is ZERO:
        left = operation("ZeroMatrix", *map(lift, shape(right)))
    if shape(left) != shape(right):
        raise node.error(f"cannot compare {describe(left)} with {describe(right)}", "Both sides need the same shape.")
    if is_matrix(left) and relation in ("<", "<=", ">", ">="):
        raise node.error("matrices have no order here", "Compare numbers, such as v.T*A*v or Trace(A).")
    return left, right


def _square(matrix: Term, node: Node) -> Term:
    if not is_matrix(matrix) or shape(matrix)[0] != shape(matrix)[1]:
        raise node.error(f"expected a square matrix, but this is {describe(matrix)}")
    return matrix


def power(builder: "Builder", matrix: Term, exponent: Term, node: Node) -> Term:
    _square(matrix, node)
    kind = {declared.symbol: declared.kind for declared in builder.scope.matrices.values()}.get(lower(matrix))
    if not lower(exponent).is_integer and kind != "positive definite":
        raise node.error("only a matrix declared positive definite has fractional powers")
    if limits.magnitude(lower(exponent)) > limits.DEGREE:
        raise node.error(limits.past_limit("this power of a matrix", limits.DEGREE))
    return operation("power", matrix, exponent)


def _inverse(builder: "Builder", node: Node) -> Term:
    return builder.build(node.make("power", None, node.children[0], node.make("ready", sp.S.NegativeOne)))


def _transpose(builder: "Builder", node: Node) -> Term:
    if not is_matrix(matrix := builder.value(node.children[0])):
        raise node.error("only a matrix has a transpose", 'Declare one as "matrix n x p" or "vector n".')
    return operation("Transpose", matrix)


def _of_square(builder: "Builder", node: Node, name: str) -> Term:
    return operation(name, _square(builder.value(node.children[0]), node.children[0]))


def _bars(builder: "Builder", node: Node) -> Term:
    """|A| in print: the determinant of a matrix, or the absolute value of a number."""
    inside = builder.value(node.children[0])
    name = "Determinant" if is_matrix(_collapsed(inside)) else "Abs"
    builder.explicit[node] = node.make("builtin", name, *node.children)
    return builder.build(node.make("builtin", name, node.make("ready", inside)))


def _norm(builder: "Builder", node: Node) -> Term:
    vector = builder.value(node.children[0])
    if not is_matrix(vector):
        if not builder.scope.names_behind(node).isdisjoint(builder.scope.random):
            message = "the norm of a random number may be its root mean square, or that of its sample"
            raise node.error(message, "Write |X|, E[X^2] or a sum over the rows.")
        return TERMS.Abs(vector)
    if 1 not in shape(vector):
        raise node.error("the norm of a matrix is ambiguous", "For the Frobenius norm, write sqrt(Trace(A.T*A)).")
    return operation("norm", vector)


def dimension(builder: "Builder", node: Node) -> Term:
    size = builder.scalar(node)
    if not (lower(size).is_integer and lower(size).is_positive):
        raise node.error("a dimension must be a positive integer", 'Declare it as "positive integer".')
    if limits.magnitude(lower(size)) > limits.DIMENSION:
        raise node.error(limits.past_limit("this dimension", limits.DIMENSION))
    return size


def _filled(builder: "Builder", node: Node, name: str) -> Term:
    return operation(name, dimension(builder, node.children[0]), dimension(builder, node.children[-1]))


def _diagonal(builder: "Builder", node: Node) -> Term:
    entries = list(map(builder.scalar, node.children))
    cells = (entry if row == column else ZERO for row, entry in enumerate(entries) for column in range(len(entries)))
    return operation("Matrix", number(len(entries)), *cells)


def entry(builder: "Builder", node: Node) -> Term:
    """A[i, j] or v[i], counted from 0 as in sympy."""
    matrix, indices = builder.value(node.children[0]), list(map(builder.scalar, node.children[1:]))
    if not is_matrix(matrix):
        raise node.error("only a matrix or a sequence has entries", 'Write * for a product, or declare a "sequence".')
    if len(indices) == 1 and shape(matrix)[1] == 1:
        indices.append(ZERO)
    if len(indices) != 2 or not all(lower(index).is_integer for index in indices):
        raise node.error("an entry of a matrix has two integer indices")
    check_indices(builder, node, indices, shape(matrix))
    return operation("entry", matrix, *indices)


def check_indices(builder: "Builder", node: Node, indices: list[Term], sizes: tuple[sp.Expr, ...]) -> None:
    ranges = builder.place.ranges[::-1]
    for index, size in zip(indices, sizes, strict=True):
        first, last = (lower(index).subs([(r.symbol, getattr(r, end)) for r in ranges]) for end in ("low", "high"))
        if first.is_negative or (last - size).is_nonnegative:
            raise node.error("this index runs outside the matrix", "Entries are counted from 0.")


FORMS: dict[str, Any] = {
    "Inverse": (_inverse, 1, 1),
    "Transpose": (_transpose, 1, 1),
    "Trace": (partial(_of_square, name="Trace"), 1, 1),
    "Determinant": (partial(_of_square, name="Determinant"), 1, 1),
    "bars": (_bars, 1, 1),
    "norm": (_norm, 1, 1),
    "Identity": (_identity, 0, 1),
    "ZeroMatrix": (partial(_filled, name="ZeroMatrix"), 1, 2),
    "OneMatrix": (partial(_filled, name="OneMatrix"), 1, 2),
    "diag": (_diagonal, 1, limits.WRITTEN_DIMENSION),
}


def _is_easy(matrix: sp.Expr, exponent: sp.Expr = sp.S.One) -> bool:
    """Whether working out a written matrix's inverse, power or determinant is quick."""
    if all(entry.is_Rational for entry in matrix):
        return bool(exponent.is_Integer)
    return matrix.rows <= 3 and sp.count_ops(matrix) <= 30 and exponent in (-1, 0, 1, 2, 3)


def _power(matrix: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    if isinstance(matrix, sp.MatrixBase) and not _is_easy(matrix, exponent):
        return sp.Inverse(matrix) if exponent == -1 else sp.MatPow(matrix, exponent)
    return matrix**exponent


def _trace(matrix: sp.Expr) -> sp.Expr:
    return matrix.trace() if isinstance(matrix, sp.MatrixBase) else sp.Trace(matrix)


def _determinant(matrix: sp.Expr) -> sp.Expr:
    is_written = isinstance(matrix, sp.MatrixBase) and _is_easy(matrix)
    return matrix.det(method="berkowitz") if is_written else sp.Determinant(matrix)


def _entry(matrix: sp.Expr, row: sp.Expr, column: sp.Expr) -> sp.Expr:
    """sympy would write that of a product as a sum, over an index that can capture another."""
    return matrix[row, column] if isinstance(matrix, sp.MatrixBase) else MatrixElement(matrix, row, column)


IN_SYMPY: dict[str, Callable[..., sp.Expr]] = {
    "Transpose": lambda matrix: matrix.T,
    "Trace": _trace,
    "Determinant": _determinant,
    "power": _power,
    "norm": lambda vector: sp.sqrt(_trace(vector.T * vector)),
    "Identity": sp.Identity,
    "ZeroMatrix": sp.ZeroMatrix,
    "OneMatrix": sp.OneMatrix,
    "Matrix": lambda rows, *cells: sp.ImmutableMatrix(rows, len(cells) // rows, cells),
    "entry": _entry,
}


@lowers("matrix")
def _lowered(term: Term) -> sp.Expr:
    return IN_SYMPY[term.value](*map(lower, term.args))


@lifts(sp.Transpose, sp.Trace, sp.Determinant, sp.MatPow, sp.Identity, sp.ZeroMatrix, sp.OneMatrix, MatrixElement)
def _lifted(node: sp.Basic) -> Term:
    if isinstance(node, sp.Inverse):
        return operation("power", lift(node.arg), MINUS_ONE)
    name = {sp.MatPow: "power", MatrixElement: "entry"}.get(node.func, node.func.__name__)
    return operation(name, *map(lift, node.args))


@lifts(sp.ImmutableMatrix)
def _lifted_cells(matrix: sp.ImmutableMatrix) -> Term:
    return operation("Matrix", number(matrix.rows), *map(lift, matrix))


@requires("matrix")
def _requirements(term: Term) -> Iterator[Requirement]:
    yield from requirements(*term.args)
    matrix, *rest = map(lower, term.args)
    if term.value == "power" and not rest[0].is_nonnegative:
        yield Requirement(matrix, "invertible", term.args[0])
    sizes = matrix.shape if term.value == "entry" else (matrix,) if term.value == "unit" else ()
    for index, size in zip(rest, sizes, strict=False):
        yield from unsettled(Requirement(room, "nonnegative", term) for room in (index, size - 1 - index))
