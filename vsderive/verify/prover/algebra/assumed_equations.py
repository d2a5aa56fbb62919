"""Use the equations among the facts: assumed ones, the zero case of a split, or an induction hypothesis."""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp

from vsderive.language import OPERATORS
from vsderive.verify.prover.algebra.continuity import is_defined
from vsderive.verify.prover.algebra.normal_form import Field, in_field
from vsderive.verify.prover.algebra.ring import Polynomial, Ratio
from vsderive.verify.prover.core import Context


def stated_zeros(context: Context) -> list[sp.Expr]:
    equations = [fact for fact in context.facts if isinstance(fact, sp.Eq)]
    return [each.lhs - each.rhs for each in equations if not each.has(sp.MatrixExpr)]


def vanishes_with(expression: sp.Expr, zeros: list[sp.Expr], context: Context) -> bool:
    """Whether the expression is zero wherever all the `zeros` are."""

    def reduce(field: Field) -> bool:
        stated, value = list(map(field, zeros)), field(expression)
        whole = [zero for zero in stated if zero and not (has_finite_parts(zero, context) or _is_solved(zero))]
        pending = [zero.top for zero in stated if zero not in whole]
        if not all(zero.has(*OPERATORS) for zero in zeros) and not _holds_pointwise(expression, value, context):
            return False
        if any(is_defined((value / zero).factored(), context) for zero in whole):  # a finite multiple of one
            return True
        target = value.top
        while pending and not target.is_zero():
            zero = pending.pop(0)
            if not zero.is_zero():
                target, *pending = (_modulo(each, zero, field) for each in (target, *pending))
        return bool(field.ring.reduce(target).is_zero())

    return in_field(context, reduce)


def has_finite_parts(value: Ratio, context: Context) -> bool:
    """Whether its top and bottom may be read apart. A binomial is 0 where a gamma in its bottom has a pole."""
    parts = (value.ring.meanings[index] for part in (value.top, value.bottom) for index in value.ring.indices(part))
    return _have_no_pole(parts, context)


def _have_no_pole(generators: Iterable[sp.Expr], context: Context) -> bool:
    return all(is_defined(each, context) for each in generators if isinstance(each, sp.gamma | sp.polygamma))


def _is_solved(zero: Ratio) -> bool:
    """Whether a generator stands alone in it, as the sum does in an induction hypothesis."""
    ring = zero.ring
    slopes = (ring.ratio(zero.top.derivative(index), zero.bottom) for index in ring.indices(zero.top))
    return any(slope.as_number() is not None for slope in slopes)


def _holds_pointwise(expression: sp.Expr, value: Ratio, context: Context) -> bool:
    """Whether no 0 * oo can hide in it, as in x * gamma(x) or x/x**a. An equation may single out such a point."""
    ring = value.ring
    tops, bottoms = ([ring.meanings[index] for index in ring.indices(part)] for part in (value.top, value.bottom))
    if not _have_no_pole(tops, context):
        return False
    powers = [each for each in tops + bottoms if each.is_Pow and not each.exp.is_Rational]
    hides_divisor = expression.has(sp.sinc, sp.LambertW) or not all(context.is_nonzero(each.base) for each in powers)
    return not hides_divisor or context.is_nonzero(ring.factored(value.bottom))


def _modulo(polynomial: Polynomial, zero: Polynomial, field: Field) -> Polynomial:
    """Solve for a generator if its coefficient cannot vanish, an integral or sum for choice; otherwise divide."""
    ring = field.ring
    for index in sorted(ring.indices(zero), key=lambda index: not ring.meanings[index].has(*OPERATORS)):
        if zero.degrees()[index] == 1 and field.context.is_nonzero(ring.factored(zero.derivative(index))):
            return ring.reduce(polynomial.resultant(zero, index)) if polynomial.degrees()[index] > 0 else polynomial
    return ring.reduce(polynomial % zero)
