"""An equation between matrices, entry by entry."""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from vsderive.language.lowering import MatrixSum
from vsderive.language.regression import Unit
from vsderive.verify.prover.core import Ask, Context, Goal, NoProof, Proof, by_subgoals
from vsderive.verify.prover.core.expressions import MATRICES
from vsderive.verify.prover.matrices.letters import SYMMETRIC

_LARGEST_WRITTEN_OUT = 4


def by_entries(goal: Goal, ask: Ask) -> Proof | None:
    """The gap is 0 in each entry, or in a typical one, with products and traces written as sums."""
    lhs, rhs, context, entries = goal.lhs, goal.rhs, goal.context, _Entries(goal.context)
    indices = []
    for size in map(sp.S, lhs.shape) if lhs.is_Matrix else ():
        index, context = context.variable(0, size - 1, integer=True)
        indices.append(range(size) if size.is_Integer else [index])
    if indices:
        gaps = [entries.entry(lhs, i, j) - entries.entry(rhs, i, j) for i in indices[0] for j in indices[1]]
    else:
        gaps = [entries.scalar(lhs) - entries.scalar(rhs)]
    return by_subgoals(ask, (Goal.zero(gap, context) for gap in gaps), "matrix entries", "The entries agree.")


class _Entries:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._written: dict[sp.Expr, sp.Matrix] = {}

    def scalar(self, e: sp.Basic) -> sp.Expr:
        if not e.has(*MATRICES):
            return e
        if isinstance(e, sp.Trace):
            return self._total(lambda k: self.entry(e.arg, k, k), e.arg.rows)
        if isinstance(e, sp.Determinant):
            return self._written_out(e.arg).det(method="berkowitz")
        if isinstance(e, MatrixElement):
            return self.entry(*e.args)
        return e.func(*map(self.scalar, e.args))

    def entry(self, e: sp.Expr, i: sp.Expr | int, j: sp.Expr | int) -> sp.Expr:
        if isinstance(e, sp.MatrixSymbol):
            function, kind = sp.Function(f"{e.name}[]", real=True), self._context.kind_of(e)
            if kind == "diagonal":
                return sp.KroneckerDelta(i, j) * function(i, i)
            return (function(i, j) + function(j, i)) / 2 if kind in SYMMETRIC else function(i, j)
        if isinstance(e, sp.MatAdd):
            return sp.Add(*(self.entry(part, i, j) for part in e.args))
        if isinstance(e, sp.Transpose):
            return self.entry(e.arg, j, i)
        if isinstance(e, sp.MatMul):
            number = sp.Mul(*(self.scalar(factor) for factor in e.args if not factor.is_Matrix))
            return number * self._product_entry([factor for factor in e.args if factor.is_Matrix], i, j)
        if isinstance(e, MatrixSum):
            body, index, low, high = e.args
            k = sp.Dummy("k", **index.assumptions0)
            return sp.Sum(self.entry(body.xreplace({index: k}), i, j), (k, low, high))
        if isinstance(e, sp.MatPow) and e.exp.is_Integer and e.exp != 0:
            if e.exp < 0 and e.base not in self._written:
                matrix = self._written_out(e.base)
                self._written[e.base] = matrix.adjugate(method="berkowitz") / matrix.det(method="berkowitz")
            return self._product_entry([self._written[e.base] if e.exp < 0 else e.base] * abs(e.exp), i, j)
        if isinstance(e, sp.Identity | sp.ZeroMatrix | sp.OneMatrix | Unit) or (
            isinstance(e, sp.MatrixBase) and sp.S(i).is_Integer and sp.S(j).is_Integer
        ):
            return self.scalar(e[i, j])
        raise NoProof

    def _product_entry(self, factors: list[sp.Expr], i: sp.Expr | int, j: sp.Expr | int) -> sp.Expr:
        first, *rest = factors
        if not rest:
            return self.entry(first, i, j)
        if isinstance(first, sp.Transpose) and isinstance(first.arg, Unit):
            return self._product_entry(rest, first.arg.args[1], j)
        if isinstance(rest[0], Unit):
            return self.entry(first, i, rest[0].args[1]) * (self._product_entry(rest[1:], 0, j) if rest[1:] else 1)
        return self._total(lambda k: self.entry(first, i, k) * self._product_entry(rest, k, j), first.cols)

    def _total(self, term: Callable[[sp.Expr], sp.Expr], size: sp.Expr) -> sp.Expr:
        if sp.S(size).is_Integer:
            return sp.Add(*(term(sp.Integer(k)) for k in range(size)))
        k = sp.Dummy("k", integer=True)
        return sp.Sum(term(k), (k, 0, size - 1))

    def _written_out(self, e: sp.Expr) -> sp.Matrix:
        if not sp.S(e.rows).is_Integer or e.rows > _LARGEST_WRITTEN_OUT:
            raise NoProof
        return sp.Matrix(*e.shape, lambda i, j: self.entry(e, i, j))
