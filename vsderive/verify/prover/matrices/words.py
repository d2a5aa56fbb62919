"""An equation between matrices, by the algebra of words in their letters."""

from __future__ import annotations

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from vsderive.language import OPERATORS
from vsderive.language.lowering import MatrixSum
from vsderive.language.regression import Unit
from vsderive.verify.prover.algebra.normal_form import Field, in_field
from vsderive.verify.prover.core import Ask, Goal, NoProof, Proof, by_subgoals
from vsderive.verify.prover.core.expressions import MATRICES
from vsderive.verify.prover.matrices.invariants import Determinants, Traces
from vsderive.verify.prover.matrices.letters import MatrixAlgebra
from vsderive.verify.prover.matrices.noncommutative import Terms, collected, difference, scaled, times


def by_words(goal: Goal, ask: Ask) -> Proof | None:
    """The coefficient of each word in the gap is 0, given the equations among the unknown traces and determinants."""
    lhs, rhs, context = goal.lhs, goal.rhs, goal.context
    assumed = [fact for fact in context.facts if isinstance(fact, sp.Eq) and fact.has(*MATRICES)]

    def convert(field: Field) -> list[Goal]:
        reader = _Reader(field, sp.Tuple(lhs, rhs, *assumed))
        for fact in assumed:
            reader.assume(fact)
        reader.read_inverses()
        if lhs.is_Matrix:
            gap = reader.algebra.reduced(difference(reader.matrix(lhs), reader.matrix(rhs)))
            gaps = [value.factored() for value in gap.values()]
        else:
            gaps = [reader.scalar(lhs) - reader.scalar(rhs)]
        zeros = [reader.scalar(fact.lhs - fact.rhs) for fact in assumed if not fact.lhs.is_Matrix]
        zeros += reader.traces.equations() + reader.determinants.equations
        determinants = sp.ordered(sp.Tuple(lhs, rhs).atoms(sp.Determinant))
        known = [sp.Gt(reader.scalar(each), 0, evaluate=False) for each in determinants if context.is_positive(each)]
        inner = context.assuming(*known, *(sp.Eq(zero, 0, evaluate=False) for zero in zeros))
        return [Goal.zero(gap, inner) for gap in gaps if gap != 0]

    detail = "Both sides reduce to the same form, whatever the dimensions."
    return by_subgoals(ask, in_field(context, convert), "matrix algebra", detail)


class _Reader:
    def __init__(self, field: Field, claim: sp.Tuple) -> None:
        self._field, self._claim = field, claim
        self.algebra = MatrixAlgebra(field)
        self.traces, self.determinants = Traces(self.algebra), Determinants(self.algebra)

    def assume(self, fact: sp.Eq) -> None:
        if fact.lhs.is_Matrix:
            zero = difference(self.matrix(fact.lhs), self.matrix(fact.rhs))
            if any(value.as_number() is None for value in zero.values()):
                self.algebra.relations.scalars_are_free = False
            self.algebra.relations.add(zero)
            self.algebra.relations.add(self.algebra.transposed(zero))

    def read_inverses(self) -> None:
        """All relations should be known before any trace or determinant is reduced."""
        for part in sp.ordered(self._claim.atoms(sp.MatrixSymbol, sp.MatPow)):
            self.matrix(part.base if isinstance(part, sp.MatPow) and part.exp.free_symbols else part)

    def scalar(self, e: sp.Basic) -> sp.Expr:
        if not e.has(*MATRICES):
            return e
        if isinstance(e, sp.Trace):
            return self.traces.trace(self.matrix(e.arg), e.arg.rows).factored()
        if isinstance(e, sp.Determinant):
            if isinstance(e.arg, sp.MatPow) and e.arg.exp.free_symbols:
                return self.scalar(sp.Determinant(e.arg.base)) ** e.arg.exp
            factors = e.arg.args if isinstance(e.arg, sp.MatMul) else ()
            if factors and all(factor.is_square for factor in factors if factor.is_Matrix):
                return sp.Mul(*(self.scalar(sp.Determinant(f) if f.is_Matrix else f**e.arg.rows) for f in factors))
            return self.determinants.determinant(self.matrix(e.arg), e.arg.rows)
        if isinstance(e, MatrixElement):
            row, column = (
                Unit(sp.S(n), at) if n != 1 else sp.Identity(1) for n, at in zip(e.parent.shape, e.indices, strict=True)
            )
            return self.scalar(sp.Trace(row.T * e.parent * column))
        if e.is_Matrix or isinstance(e, (sp.Derivative, sp.Subs, *OPERATORS)):
            raise NoProof
        return e.func(*map(self.scalar, e.args))

    def matrix(self, e: sp.Expr) -> Terms:
        algebra = self.algebra
        if not e.is_Matrix:
            return collected([((), self._field(self.scalar(e)))])
        if isinstance(e, sp.MatrixSymbol):
            return self._power(e, sp.S.One)
        if isinstance(e, sp.Identity | sp.ZeroMatrix):
            return scaled({(): algebra.one}, int(isinstance(e, sp.Identity)))
        if isinstance(e, sp.OneMatrix):
            return times(self._ones(e.rows), algebra.transposed(self._ones(e.cols)))
        if isinstance(e, Unit | MatrixSum):
            return algebra.named(e, e.rows, e.cols, "general")
        if isinstance(e, sp.MatAdd):
            return collected(term for part in e.args for term in self.matrix(part).items())
        if isinstance(e, sp.MatMul):
            return algebra.product(list(map(self.matrix, e.args)))
        if isinstance(e, sp.Transpose):
            return algebra.transposed(self.matrix(e.arg))
        if isinstance(e, sp.MatPow):
            return self._power(e.base, e.exp)
        raise NoProof

    def _ones(self, size: sp.Expr) -> Terms:
        return self.matrix(sp.S.One) if size == 1 else self.algebra.named(("ones", size), size, sp.S.One, "ones")

    def _symbolic_power(self, base: sp.Expr, exponent: sp.Expr) -> Terms:
        """A letter that commutes with the base."""
        algebra, terms = self.algebra, self.matrix(base)
        kind = "general" if difference(terms, algebra.transposed(terms)) else "symmetric"
        letter = algebra.named((base, exponent), base.rows, base.cols, kind)
        algebra.relations.add(difference(times(letter, terms), times(terms, letter)))
        return letter

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> Terms:
        shift, moving = exponent.as_coeff_Add()
        if moving.free_symbols and moving.is_integer and shift.is_Integer:
            # The base may be singular, so the letter takes a power that is known to exist.
            if shift < 0 or not self._field.context.is_nonnegative(moving):
                shift, moving = sp.S.Zero, exponent
            return times(self._symbolic_power(base, moving), self._power(base, shift))
        if isinstance(base, sp.MatrixSymbol):
            # The letter stands for the finest root of the matrix that the claim uses.
            kind = self._field.context.kind_of(base)
            roots = [each.exp.q for each in self._claim.atoms(sp.MatPow) if each.base == base and each.exp.is_Rational]
            exponent *= sp.ilcm(1, 1, *roots) if kind == "positive definite" else 1
            terms = self.algebra.named(base, base.rows, base.cols, kind)
        else:
            terms = self.matrix(base)
        if not exponent.is_Integer:
            raise NoProof
        return self.algebra.product(
            [terms if exponent >= 0 else self.algebra.inverse(terms, base.rows)] * abs(exponent)
        )
