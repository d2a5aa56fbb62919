"""Turn a claim about matrices into claims about numbers: by the algebra of words, or entry by entry."""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from vsderive.language import OPERATORS
from vsderive.verify.methods.facts import Facts, NoProof
from vsderive.verify.methods.invariants import Determinants, Traces
from vsderive.verify.methods.matrix_algebra import SYMMETRIC, MatrixAlgebra
from vsderive.verify.methods.normal_form import Field, in_field
from vsderive.verify.methods.words import Terms, collected, difference, scaled, times

MATRICES = (sp.MatrixExpr, sp.MatrixBase)
_LARGEST_WRITTEN_OUT = 4


def _kind(matrix: sp.MatrixSymbol, facts: Facts) -> str:
    scope = facts.context.scope
    return scope.matrices[matrix.name].kind if scope and matrix.name in scope.matrices else "general"


def by_words(lhs: sp.Expr, rhs: sp.Expr, facts: Facts) -> tuple[list[sp.Expr], Facts]:
    """Numbers whose vanishing proves the claim, and facts that include the equations among their unknowns."""
    assumed = [fact for fact in facts.context.facts if isinstance(fact, sp.Eq) and fact.has(*MATRICES)]

    def convert(field: Field) -> tuple[list[sp.Expr], Facts]:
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
        positive = [reader.scalar(each) for each in determinants if facts.context.is_positive(each)]
        known = [sp.Gt(value, 0, evaluate=False) for value in positive]
        return gaps, facts.assuming(*known, *(sp.Eq(zero, 0, evaluate=False) for zero in zeros))

    return in_field(facts, convert)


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
        if e.is_Matrix or isinstance(e, (sp.Derivative, sp.Subs, MatrixElement, *OPERATORS)):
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
            if shift < 0 or not self._field.facts.nonnegative(moving):
                shift, moving = sp.S.Zero, exponent
            return times(self._symbolic_power(base, moving), self._power(base, shift))
        if isinstance(base, sp.MatrixSymbol):
            # The letter stands for the finest root of the matrix that the claim uses.
            kind = _kind(base, self._field.facts)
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


def by_entries(lhs: sp.Expr, rhs: sp.Expr, facts: Facts) -> tuple[list[sp.Expr], Facts]:
    """The gap in each entry, or in a typical one, with products and traces written as sums."""
    entries = _Entries(facts)
    if not lhs.is_Matrix:
        return [entries.scalar(lhs) - entries.scalar(rhs)], facts
    indices = []
    for size in map(sp.S, lhs.shape):
        index, facts = facts.variable(0, size - 1, integer=True)
        indices.append(range(size) if size.is_Integer else [index])
    return [entries.entry(lhs, i, j) - entries.entry(rhs, i, j) for i in indices[0] for j in indices[1]], facts


class _Entries:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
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
            function, kind = sp.Function(f"{e.name}[]", real=True), _kind(e, self._facts)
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
        if isinstance(e, sp.MatPow) and e.exp.is_Integer and e.exp != 0:
            if e.exp < 0 and e.base not in self._written:
                matrix = self._written_out(e.base)
                self._written[e.base] = matrix.adjugate(method="berkowitz") / matrix.det(method="berkowitz")
            return self._product_entry([self._written[e.base] if e.exp < 0 else e.base] * abs(e.exp), i, j)
        if isinstance(e, sp.Identity | sp.ZeroMatrix | sp.OneMatrix) or (
            isinstance(e, sp.MatrixBase) and sp.S(i).is_Integer and sp.S(j).is_Integer
        ):
            return self.scalar(e[i, j])
        raise NoProof

    def _product_entry(self, factors: list[sp.Expr], i: sp.Expr | int, j: sp.Expr | int) -> sp.Expr:
        first, *rest = factors
        if not rest:
            return self.entry(first, i, j)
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
