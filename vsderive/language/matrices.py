"""Matrix arithmetic, with shapes checked at the place where they clash."""

from functools import partial, reduce
from operator import add as plus
from typing import TYPE_CHECKING, Any

import sympy as sp

from vsderive.language import limits
from vsderive.language.tree import Node

if TYPE_CHECKING:
    from vsderive.language.builder import Builder


def is_matrix(value: sp.Basic) -> bool:
    return isinstance(value, sp.MatrixExpr)


def describe(value: sp.Expr) -> str:
    return f"a matrix of shape {value.shape[0]} x {value.shape[1]}" if is_matrix(value) else "a number"


def _collapsed(value: sp.Expr) -> sp.Expr:
    """A 1 x 1 matrix, such as a quadratic form, is a number."""
    return _trace_of(value) if is_matrix(value) and value.shape == (1, 1) else value


def _trace_of(matrix: sp.Expr) -> sp.Expr:
    return matrix.trace() if isinstance(matrix, sp.MatrixBase) else sp.Trace(matrix)


def _shape(value: sp.Expr) -> tuple[sp.Expr, ...]:
    return tuple(value.shape) if is_matrix(value) else ()


def as_scalar(value: sp.Expr, node: Node, advice: str | None = None) -> sp.Expr:
    if is_matrix(value := _collapsed(value)):
        raise node.error(f"expected a number, but this is {describe(value)}", advice)
    return value


def alike(builder: "Builder", nodes: tuple[Node, ...]) -> list[sp.Expr]:
    """The terms of a sum or the sides of a relation. An identity with no size takes that of the others."""
    values = {node: builder.value(node) for node in nodes if not _is_unsized(node)}
    size = next((value.shape[0] for value in values.values() if is_matrix(value)), builder.place.identity)
    with builder.inside(identity=size):
        return [values[node] if node in values else builder.value(node) for node in nodes]


def _is_unsized(node: Node) -> bool:
    if node.kind == "builtin":
        return node.value == "Identity" and not node.children
    return node.kind == "product" and any(map(_is_unsized, node.children))


def _identity(builder: "Builder", node: Node) -> sp.Expr:
    size = dimension(builder, node.children[0]) if node.children else builder.place.identity
    if size is None:
        raise node.error("I is not declared, and nothing gives it a size as the identity", "Write I_p, or declare I.")
    builder.explicit[node] = node if node.children else node.make("builtin", "Identity", node.make("ready", size))
    return sp.Identity(size)


def add(terms: list[sp.Expr], node: Node) -> sp.Expr:
    if not all(map(is_matrix, terms)):
        terms = list(map(_collapsed, terms))
    for term, child in zip(terms, node.children, strict=True):
        if _shape(term) != _shape(terms[0]):
            advice = "Check the transposes." if is_matrix(term) == is_matrix(terms[0]) else "Multiply by Identity(p)."
            raise child.error(f"cannot add {describe(term)} to {describe(terms[0])}", advice)
    return reduce(plus, terms)


def multiply(builder: "Builder", factors: list[sp.Expr], node: Node) -> sp.Expr:
    product = sp.S.One
    for factor, child in zip(factors, node.children, strict=True):
        if is_matrix(product) and is_matrix(factor) and product.shape[1] != factor.shape[0]:
            product, factor = _collapsed(product), _collapsed(factor)
            if is_matrix(product) and is_matrix(factor):
                message = f"cannot multiply {describe(product)} by {describe(factor)}"
                raise child.error(message, "The inner dimensions must be equal. Is a transpose missing?")
        product = product * factor
        builder.sizes.check(product)
    return product


def comparable(left: sp.Expr, right: sp.Expr, relation: str, node: Node) -> tuple[sp.Expr, sp.Expr]:
    """Both sides as numbers, or as matrices of one shape."""
    left, right = _collapsed(left), _collapsed(right)
    if is_matrix(left) and right == 0:
        right = sp.ZeroMatrix(*left.shape)
    if is_matrix(right) and left == 0:
        left = sp.ZeroMatrix(*right.shape)
    if _shape(left) != _shape(right):
        raise node.error(f"cannot compare {describe(left)} with {describe(right)}", "Both sides need the same shape.")
    if is_matrix(left) and relation not in ("==", "!="):
        raise node.error("matrices have no order here", "Compare numbers, such as v.T*A*v or Trace(A).")
    return left, right


def _square(matrix: sp.Expr, node: Node) -> sp.Expr:
    if not is_matrix(matrix) or matrix.shape[0] != matrix.shape[1]:
        raise node.error(f"expected a square matrix, but this is {describe(matrix)}")
    return matrix


def power(builder: "Builder", matrix: sp.Expr, exponent: sp.Expr, node: Node) -> sp.Expr:
    _square(matrix, node)
    kinds = {declared.symbol: declared.kind for declared in builder.scope.matrices.values()}
    if not exponent.is_integer and kinds.get(matrix) != "positive definite":
        raise node.error("only a matrix declared positive definite has fractional powers")
    if limits.magnitude(exponent) > limits.DEGREE:
        raise node.error(limits.past_limit("this power of a matrix", limits.DEGREE))
    if not exponent.is_nonnegative and kinds.get(matrix) not in ("positive definite", "invertible", "orthogonal"):
        builder.require(node, matrix, "invertible")
    if isinstance(matrix, sp.MatrixBase) and not _is_easy(matrix, exponent):
        return sp.Inverse(matrix) if exponent == -1 else sp.MatPow(matrix, exponent)
    return matrix**exponent


def _is_easy(matrix: sp.MatrixBase, exponent: sp.Expr = sp.S.One) -> bool:
    """Whether working out a written matrix's inverse, power or determinant is quick."""
    if all(entry.is_Rational for entry in matrix):
        return bool(exponent.is_Integer)
    return matrix.rows <= 3 and sp.count_ops(matrix) <= 30 and exponent in (-1, 0, 1, 2, 3)


def _inverse(builder: "Builder", node: Node) -> sp.Expr:
    return builder.build(node.make("power", None, node.children[0], node.make("ready", sp.S.NegativeOne)))


def _transpose(builder: "Builder", node: Node) -> sp.Expr:
    if not is_matrix(matrix := builder.value(node.children[0])):
        raise node.error("only a matrix has a transpose", 'Declare one as "matrix n x p" or "vector n".')
    return matrix.T


def _trace(builder: "Builder", node: Node) -> sp.Expr:
    return _trace_of(_square(builder.value(node.children[0]), node.children[0]))


def _determinant(builder: "Builder", node: Node) -> sp.Expr:
    matrix = _square(builder.value(node.children[0]), node.children[0])
    written = isinstance(matrix, sp.MatrixBase) and _is_easy(matrix)
    return matrix.det(method="berkowitz") if written else sp.Determinant(matrix)


def _bars(builder: "Builder", node: Node) -> sp.Expr:
    """|A| in print: the determinant of a matrix, or the absolute value of a number."""
    inside = builder.value(node.children[0])
    name = "Determinant" if is_matrix(_collapsed(inside)) else "Abs"
    builder.explicit[node] = node.make("builtin", name, *node.children)
    return builder.build(node.make("builtin", name, node.make("ready", inside)))


def _norm(builder: "Builder", node: Node) -> sp.Expr:
    vector = builder.value(node.children[0])
    if not is_matrix(vector):
        return sp.Abs(vector)
    if 1 not in vector.shape:
        raise node.error("the norm of a matrix is ambiguous", "For the Frobenius norm, write sqrt(Trace(A.T*A)).")
    return sp.sqrt(_trace_of(vector.T * vector))


def dimension(builder: "Builder", node: Node) -> sp.Expr:
    size = builder.scalar(node)
    if not (size.is_integer and size.is_positive):
        raise node.error("a dimension must be a positive integer", 'Declare it as "positive integer".')
    if limits.magnitude(size) > limits.DIMENSION:
        raise node.error(limits.past_limit("this dimension", limits.DIMENSION))
    return size


def _filled(builder: "Builder", node: Node, kind: type) -> sp.Expr:
    return kind(dimension(builder, node.children[0]), dimension(builder, node.children[-1]))


def _written(builder: "Builder", node: Node) -> sp.Expr:
    table = node.children[0]
    rows = [row.children if row.kind in ("list", "tuple") else (row,) for row in table.children]
    if table.kind not in ("list", "tuple") or not rows or not rows[0] or len(set(map(len, rows))) != 1:
        raise table.error("expected rows of one length", "Write Matrix([[a, b], [c, d]]).")
    if max(len(rows), len(rows[0])) > limits.WRITTEN_DIMENSION:
        raise table.error(limits.past_limit("the dimension of a written matrix", limits.WRITTEN_DIMENSION))
    return sp.ImmutableMatrix([[builder.scalar(cell) for cell in row] for row in rows])


def _diagonal(builder: "Builder", node: Node) -> sp.Expr:
    return sp.ImmutableMatrix(sp.diag(*map(builder.scalar, node.children)))


def entry(builder: "Builder", node: Node) -> sp.Expr:
    """A[i, j] or v[i], counted from 0 as in sympy."""
    matrix, indices = builder.value(node.children[0]), list(map(builder.scalar, node.children[1:]))
    if not is_matrix(matrix):
        raise node.error("only a matrix or a sequence has entries", 'Write * for a product, or declare a "sequence".')
    if len(indices) == 1 and matrix.shape[1] == 1:
        indices.append(sp.S.Zero)
    if len(indices) != 2 or not all(index.is_integer for index in indices):
        raise node.error("an entry of a matrix has two integer indices")
    ranges = builder.place.ranges[::-1]
    for index, size in zip(indices, matrix.shape, strict=True):
        first, last = (index.subs([(r.symbol, getattr(r, end)) for r in ranges]) for end in ("low", "high"))
        if first.is_negative or (last - size).is_nonnegative:
            raise node.error("this index runs outside the matrix", "Entries are counted from 0.")
        builder.require(node, index, "nonnegative")
        builder.require(node, size - 1 - index, "nonnegative")
    return matrix[tuple(indices)]


FORMS: dict[str, Any] = {
    "Inverse": (_inverse, 1, 1),
    "Transpose": (_transpose, 1, 1),
    "Trace": (_trace, 1, 1),
    "Determinant": (_determinant, 1, 1),
    "bars": (_bars, 1, 1),
    "norm": (_norm, 1, 1),
    "Identity": (_identity, 0, 1),
    "ZeroMatrix": (partial(_filled, kind=sp.ZeroMatrix), 1, 2),
    "OneMatrix": (partial(_filled, kind=sp.OneMatrix), 1, 2),
    "Matrix": (_written, 1, 1),
    "diag": (_diagonal, 1, limits.WRITTEN_DIMENSION),
}
