"""Traces and determinants as sums over eigenvalues, to which the methods for sums then apply."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp

from vsderive.verify.prover.core import Goal, NoProof, Proof, Search, stand_in
from vsderive.verify.prover.core.expressions import opaque_parts

_SIGNS = {"positive definite": "positive", "positive semidefinite": "nonnegative", "symmetric": "real"}
_INDEX = sp.Dummy("i", integer=True, positive=True)


def by_eigenvalues(goal: Goal, ask: Search) -> Proof | None:
    """One symmetric matrix is Q D Q'. With a positive definite one beside it, they are C D C' and C C'."""
    declared = {matrix: goal.context.kind_of(matrix) for matrix in goal.gap.atoms(sp.MatrixSymbol)}
    for matrix in [matrix for matrix, kind in declared.items() if kind not in _SIGNS]:
        gram = sp.MatrixSymbol(f"{matrix}'{matrix}", matrix.cols, matrix.cols)
        goal, declared[gram] = goal.about(_with_gram(goal.gap, matrix, gram)), "positive semidefinite"
    matrices = list(sp.ordered(goal.gap.atoms(sp.MatrixSymbol)))
    kinds = [declared[matrix] for matrix in matrices]
    if ask.depth <= 0 or len(matrices) not in (1, 2) or not {*kinds} <= {*_SIGNS}:
        return None
    if len(matrices) == 2 and "positive definite" not in kinds:
        return None
    main, *other = matrices[::-1] if kinds[0] == "positive definite" else matrices
    values = sp.Function(f"eigenvalue of {main}", **{_SIGNS[declared[main]]: True})
    basis = _Basis({main: values(_INDEX), **dict.fromkeys(other, sp.S.One)}, main, goal)
    parts = [part for part in opaque_parts(goal.gap) if part.has(*matrices)]
    expression = goal.gap.xreplace({part: basis.total(part) for part in parts})
    expression = expression.replace(lambda node: isinstance(node, sp.log), _without_exponential)
    return ask.by("eigenvalues", "Traces and determinants are sums and products of them.", goal.about(expression))


def _with_gram(expression: sp.Expr, matrix: sp.MatrixSymbol, gram: sp.MatrixSymbol) -> sp.Expr:
    """The expression with one name for X'X. Under a trace, X may first move from the front to the back."""

    def turned(trace: sp.Trace) -> sp.Expr:
        scalar, factors = trace.arg.as_coeff_matrices()
        return scalar * sp.Trace(sp.MatMul(*factors[1:], matrix)) if factors[0] == matrix else trace

    def named(product: sp.MatMul) -> sp.Expr:
        factors: list[sp.Expr] = []
        for factor in product.args:
            factors = [*factors[:-1], gram] if (factors[-1:], factor) == ([matrix.T], matrix) else [*factors, factor]
        return sp.MatMul(*factors) if len(factors) > 1 else factors[0]

    expression = expression.replace(lambda node: isinstance(node, sp.Trace) and node.arg.is_MatMul, turned)
    return expression.replace(lambda node: isinstance(node, sp.MatMul), named)


def _without_exponential(logarithm: sp.Expr) -> sp.Expr:
    factors = sp.Mul.make_args(logarithm.args[0])
    exponents = [factor.exp for factor in factors if isinstance(factor, sp.exp)]
    return sp.Add(*exponents) + sp.log(sp.Mul(*(factor for factor in factors if not isinstance(factor, sp.exp))))


@dataclass(frozen=True)
class _Basis:
    """The basis in which each matrix is diagonal, with these entries."""

    entries: dict[sp.MatrixSymbol, sp.Expr]
    main: sp.MatrixSymbol
    goal: Goal

    def total(self, part: sp.Expr) -> sp.Expr:
        if not isinstance(part, sp.Trace | sp.Determinant) or part.arg.shape != self.main.shape:
            raise NoProof
        (entry, weight), limits = self._diagonal(part.arg), (_INDEX, 1, self.main.rows)
        if isinstance(part, sp.Trace):
            if weight:
                raise NoProof
            return sp.Sum(entry, limits)
        if not self.goal.context.is_positive(entry):
            raise NoProof
        scale = stand_in(self.main, "determinant", "positive") ** weight
        if not entry.has(_INDEX):
            return scale * entry**self.main.rows
        return scale * sp.exp(sp.Sum(sp.expand_log(sp.log(entry)), limits))

    def _diagonal(self, matrix: sp.Expr) -> tuple[sp.Expr, int]:
        """Its entry, and its weight: 1 for C D C', -1 for the inverse of such, and 0 if it is similar to D.

        The two ways to be similar to D do not mix, so with two matrices nothing of weight 0 is combined further.
        """
        is_pair = len(self.entries) == 2
        if matrix in self.entries:
            return self.entries[matrix], int(is_pair)
        if isinstance(matrix, sp.Identity):
            return sp.S.One, 0
        if isinstance(matrix, sp.Transpose):
            return self._diagonal(matrix.arg)
        if isinstance(matrix, sp.MatPow) and matrix.exp.is_integer and (matrix.exp == -1 or not is_pair):
            entry, weight = self._diagonal(matrix.base)
            return entry**matrix.exp, -weight
        if not isinstance(matrix, sp.MatAdd | sp.MatMul):
            raise NoProof
        scalar, factors = matrix.as_coeff_matrices() if isinstance(matrix, sp.MatMul) else (sp.S.One, matrix.args)
        entries, weights = zip(*map(self._diagonal, factors), strict=True)
        if scalar.has(sp.MatrixSymbol) or (is_pair and 0 in weights):
            raise NoProof
        if isinstance(matrix, sp.MatAdd) and len({*weights}) == 1:
            return sp.Add(*entries), weights[0]
        if isinstance(matrix, sp.MatMul) and (not is_pair or len(weights) == 1 or sorted(weights) == [-1, 1]):
            return scalar * sp.Mul(*entries), sum(weights)
        raise NoProof
