"""Use the equations among the facts: assumed ones, the zero case of a split, or an induction hypothesis."""

from __future__ import annotations

import sympy as sp

from vsderive.verify.methods.facts import OPERATORS, Facts
from vsderive.verify.methods.normal_form import Field, in_field
from vsderive.verify.methods.ring import Polynomial


def stated_zeros(facts: Facts) -> list[sp.Expr]:
    equations = [fact for fact in facts.context.facts if isinstance(fact, sp.Eq)]
    return [each.lhs - each.rhs for each in equations if not each.has(sp.MatrixExpr)]


def vanishes_with(expression: sp.Expr, zeros: list[sp.Expr], facts: Facts) -> bool:
    """Whether the expression is zero wherever all the `zeros` are."""

    def reduce(field: Field) -> bool:
        pending = [field(zero).top for zero in zeros]
        target = field(expression).top
        while pending and not target.is_zero():
            zero = pending.pop(0)
            if not zero.is_zero():
                target, *pending = (_modulo(each, zero, field) for each in (target, *pending))
        return bool(field.ring.reduce(target).is_zero())

    return in_field(facts, reduce)


def _modulo(polynomial: Polynomial, zero: Polynomial, field: Field) -> Polynomial:
    """Solve for a generator if its coefficient cannot vanish, an integral or sum for choice; otherwise divide."""
    ring = field.ring
    for index in sorted(ring.indices(zero), key=lambda index: not ring.meanings[index].has(*OPERATORS)):
        if zero.degrees()[index] == 1 and field.facts.nonzero(ring.factored(zero.derivative(index))):
            return ring.reduce(polynomial.resultant(zero, index)) if polynomial.degrees()[index] > 0 else polynomial
    return ring.reduce(polynomial % zero)
