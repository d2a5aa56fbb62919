"""Expectations of matrix expressions, in terms of the moments E(v) and E(v w')."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from vsderive.language.expectation import MatrixExpectation
from vsderive.language.regression import Unit
from vsderive.verify.prover.probability.existence import require_a_mean
from vsderive.verify.prover.probability.sources import Sources, quantities

if TYPE_CHECKING:
    from vsderive.verify.prover.probability.algebra import Algebra

Chain = tuple[sp.Expr, tuple[sp.MatrixExpr, ...]]  # a number times a product of matrices


def expect(algebra: Algebra, body: sp.MatrixExpr, given: Sources) -> sp.MatrixExpr:
    if isinstance(body, sp.MatrixBase):
        return body.applyfunc(lambda entry: algebra.expect(entry, given))
    if (
        body.has(sp.BlockMatrix)
        and not body.has(sp.MatPow)
        and isinstance(grid := sp.block_collapse(body), sp.BlockMatrix)
    ):
        return sp.BlockMatrix([[expect(algebra, block, given) for block in row] for row in grid.blocks.tolist()])
    if body.has(sp.ImmutableMatrix) and not body.has(sp.MatrixSymbol, sp.MatPow):
        return expect(algebra, body.as_explicit(), given)
    total = sp.ZeroMatrix(*body.shape)
    for scalar, chain in _chains(algebra, body, given):
        for monomial, coefficient in algebra.terms(scalar, given).items():
            total += coefficient * _of_scaled_chain(algebra, monomial, chain, given)
    return total


def _chains(algebra: Algebra, matrix: sp.Expr, given: Sources) -> Iterator[Chain]:
    """The terms of a matrix expression, multiplied out as far as they are random."""
    if not isinstance(matrix, sp.MatrixExpr):
        yield matrix, ()
    elif algebra.model.is_known(matrix, given):
        yield sp.S.One, (matrix,)
    elif isinstance(matrix, sp.MatAdd):
        for term in matrix.args:
            yield from _chains(algebra, term, given)
    elif isinstance(matrix, sp.MatMul) or (isinstance(matrix, sp.MatPow) and matrix.exp == 2):
        first, *rest = matrix.args if isinstance(matrix, sp.MatMul) else (matrix.base, matrix.base)
        remainder = rest[0] if len(rest) == 1 else sp.MatMul(*rest)
        for a, left in _chains(algebra, first, given):
            yield from ((a * b, left + right) for b, right in _chains(algebra, remainder, given))
    elif isinstance(matrix, sp.Transpose) and isinstance(matrix.arg, sp.MatAdd | sp.MatMul | sp.Transpose):
        for scalar, chain in _chains(algebra, matrix.arg, given):
            yield scalar, tuple(factor.T for factor in reversed(chain))
    else:
        yield sp.S.One, (matrix,)


def _product(factors: tuple[sp.MatrixExpr, ...], size: sp.Expr) -> sp.MatrixExpr:
    product = sp.Identity(size)
    for factor in factors:
        product = product * factor
    return product


def _of_scaled_chain(algebra: Algebra, scalar: sp.Expr, chain: tuple[sp.MatrixExpr, ...], given: Sources) -> sp.Expr:
    model, product = algebra.model, _product(chain, chain[0].rows)
    if scalar == 1:
        return _of_chain(algebra, chain, given)
    if model.is_known(product, given):
        return algebra.expect(scalar, given) * product
    if not given and model.are_independent(model.sources(scalar), model.sources(product), distinct_rows=False):
        return algebra.expect(scalar) * _of_chain(algebra, chain, given)
    form = _as_chain(algebra, scalar, given)
    if form and chain[-1].cols == 1:
        return _of_chain(algebra, chain + form, given)
    require_a_mean(algebra, scalar * product)
    return MatrixExpectation(scalar * product, given)


def _of_chain(algebra: Algebra, chain: tuple[sp.MatrixExpr, ...], given: Sources) -> sp.MatrixExpr:
    model = algebra.model
    places = [place for place, factor in enumerate(chain) if not model.is_known(factor, given)]
    if not places:
        return _product(chain, chain[0].rows)
    first, last = places[0], places[-1]
    before, after = _product(chain[:first], chain[0].rows), _product(chain[last + 1 :], chain[last].cols)
    if len(places) == 1:
        return before * _mean(algebra, chain[first], given) * after
    for cut in places[1:]:
        left, right = (model.sources_of(part) for part in (chain[:cut], chain[cut:]))
        if not given and model.are_independent(left, right, distinct_rows=False):
            return _of_chain(algebra, chain[:cut], given) * _of_chain(algebra, chain[cut:], given)
    if len(places) == 2 and 1 in chain[first].shape and 1 in chain[last].shape:
        middle = _product(chain[first + 1 : last], chain[first].cols)
        return before * _of_pair(algebra, chain[first], middle, chain[last], given) * after
    inner = _product(chain[first : last + 1], chain[first].rows)
    return before * _moment(algebra, inner, given) * after


def _of_pair(algebra: Algebra, left: sp.Expr, middle: sp.Expr, right: sp.Expr, given: Sources) -> sp.MatrixExpr:
    """E(left middle right) for two vectors, each a column or a row. A 1 x 1 product equals its transpose."""
    v, w = (vector if vector.cols == 1 else vector.T for vector in (left, right))
    cross = _second_moment(algebra, v, w, given)
    if left.cols == 1 and right.rows == 1:
        return cross if middle.is_Identity else sp.Trace(middle) * cross
    if left.cols == 1:
        return cross * middle.T
    if right.rows == 1:
        return middle.T * cross
    return sp.Trace(middle * cross.T) * sp.Identity(1)


def _second_moment(algebra: Algebra, v: sp.Expr, w: sp.Expr, given: Sources) -> sp.MatrixExpr:
    if next(sp.ordered([v, w])) != v:
        return _second_moment(algebra, w, v, given).T
    law = algebra.model.record(v).law if v == w and isinstance(v, sp.MatrixSymbol) else None
    if law and _holds_given(algebra, v, given):
        return law.parameters[1] + law.parameters[0] * law.parameters[0].T
    return _moment(algebra, v * w.T, given)


def _holds_given(algebra: Algebra, vector: sp.Basic, given: Sources) -> bool:
    return algebra.model.are_independent(frozenset([vector]), algebra.model.sources_of(given), distinct_rows=False)


def _mean(algebra: Algebra, matrix: sp.MatrixExpr, given: Sources) -> sp.MatrixExpr:
    model = algebra.model
    if isinstance(matrix, sp.Transpose):
        return _mean(algebra, matrix.arg, given).T
    if isinstance(matrix, sp.MatrixBase):
        return expect(algebra, matrix, given)
    if isinstance(matrix, MatrixExpectation) and all(model.is_known(part, quantities(matrix)) for part in given):
        return expect(algebra, matrix.body, given)
    law = model.record(matrix).law if isinstance(matrix, sp.MatrixSymbol) else None
    return law.parameters[0] if law and _holds_given(algebra, matrix, given) else _moment(algebra, matrix, given)


def _moment(algebra: Algebra, body: sp.MatrixExpr, given: Sources) -> sp.MatrixExpr:
    model = algebra.model
    if model.are_independent(model.sources(body), model.sources_of(given), distinct_rows=False):
        given = frozenset()
    require_a_mean(algebra, body)
    node = MatrixExpectation(body, given)
    if node in algebra.rules:
        return algebra.normal(algebra.rules[node])
    for rule in algebra.rules:
        if isinstance(rule, MatrixExpectation) and rule.body == body and quantities(rule) > given:
            return expect(algebra, algebra.normal(algebra.rules[rule]), given)
    return node


def _as_chain(algebra: Algebra, scalar: sp.Expr, given: Sources) -> tuple[sp.MatrixExpr, ...] | None:
    """The trace of a product that passes through a vector, turned round into a 1 x 1 product."""
    found = list(_chains(algebra, scalar.arg, given)) if isinstance(scalar, sp.Trace) else []
    if len(found) != 1 or found[0][0] != 1:
        return None
    chain = found[0][1]
    return next((chain[place:] + chain[:place] for place, factor in enumerate(chain) if factor.rows == 1), None)


def of_scalar(algebra: Algebra, monomial: sp.Expr, given: Sources) -> sp.Expr | None:
    """The expectation of a product of traces, such as a' v or v' A v, or of entries."""
    factors = []
    for factor in sp.Mul.make_args(monomial):
        base, exponent = factor.as_base_exp()
        factors += [base] * int(exponent) if exponent.is_Integer and 0 < exponent <= 4 else [factor]
    if all(isinstance(factor, MatrixElement) for factor in factors):
        return _of_entries(algebra, factors, given)
    if not all(isinstance(factor, sp.Trace) for factor in factors):
        return None
    if len(factors) == 1:
        mean = expect(algebra, monomial.arg, given)
        return None if _is_open(mean) else sp.Trace(mean)
    written_out = sp.Mul(*(_sum_of_traces(algebra, factor, given) for factor in factors))
    if written_out != monomial:
        return algebra.expect(written_out, given)
    if len(factors) == 2 and not given and (spread := _normal_covariance(algebra, *factors)) is not None:
        return spread + algebra.expect(factors[0]) * algebra.expect(factors[1])
    chains = [_as_chain(algebra, factor, given) for factor in factors]
    if not all(chains):
        return None
    mean = _of_chain(algebra, sum(filter(None, chains), ()), given)
    return None if _is_open(mean) else sp.Trace(mean)


def _normal_covariance(algebra: Algebra, first: sp.Expr, second: sp.Expr) -> sp.Expr | None:
    """Of two forms of degree 1 or 2 in one normal vector, from their gradients g at the mean and their Hessians H:
    g' V g + tr(H V H V) / 2.
    """
    (vector, *others) = algebra.model.sources(first * second)
    law = algebra.model.record(vector).law if isinstance(vector, sp.MatrixSymbol) and not others else None
    forms = [_derivatives(algebra, form, vector, law.parameters[0]) for form in (first, second)] if law else []
    if law is None or forms[0] is None or forms[1] is None:
        return None
    (g, h), (other_g, other_h), spread = forms[0], forms[1], law.parameters[1]
    return sp.Trace(g.T * spread * other_g) + sp.Trace(h * spread * other_h * spread) / 2


def _derivatives(algebra: Algebra, form: sp.Expr, vector: sp.Expr, mean: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    found = list(_chains(algebra, form.arg, frozenset()))
    chain, size = found[0][1], vector.rows
    places = [place for place, factor in enumerate(chain) if factor.has(vector)]
    if len(found) != 1 or found[0][0] != 1 or not 0 < len(places) < 3:
        return None
    start = next((place for place in places if chain[place] == vector.T), places[0])
    turned = (*chain[start:], *chain[:start])
    if len(places) == 1 and turned[0] in (vector, vector.T):
        rest = _product(turned[1:], turned[0].cols)
        return rest.T if turned[0] == vector else rest, sp.ZeroMatrix(size, size)
    if turned[0] != vector.T or turned[-1] != vector:
        return None
    inner = _product(turned[1:-1], size)
    return (inner + inner.T) * mean, inner + inner.T


def _is_open(mean: sp.MatrixExpr) -> bool:
    """Whether a moment of degree 3 or more is left, which as a matrix would have many forms."""
    return any(len(node.body.args) > 2 for node in mean.atoms(MatrixExpectation) if node.body.is_MatMul)


def _sum_of_traces(algebra: Algebra, trace: sp.Trace, given: Sources) -> sp.Expr:
    chains = list(_chains(algebra, trace.arg, given))
    if len(chains) == 1 and chains[0][0] == 1:
        return trace
    return sp.Add(*(scalar * sp.Trace(sp.MatMul(*chain) if chain[1:] else chain[0]) for scalar, chain in chains))


def _of_entries(algebra: Algebra, entries: list[MatrixElement], given: Sources) -> sp.Expr | None:
    if algebra.model.sources_of(index for entry in entries for index in entry.args[1:]):
        return None
    if len(entries) == 1:
        return _entry(expect(algebra, entries[0].parent, given), entries[0].i, entries[0].j)
    if len(entries) == 2 and all(entry.parent.cols == 1 for entry in entries):
        v, w = entries
        return _entry(expect(algebra, v.parent * w.parent.T, given), v.i, w.i)
    return None


def _entry(matrix: sp.MatrixExpr, row: sp.Expr, column: sp.Expr) -> sp.Expr:
    """As a trace, since sympy would write the entry of a product as nested sums."""
    if not matrix.has(sp.MatMul):
        return matrix[row, column]
    left, right = (
        Unit(size, at) if size != 1 else sp.Identity(1) for size, at in zip(matrix.shape, (row, column), strict=True)
    )
    return sp.Trace(left.T * matrix * right)
