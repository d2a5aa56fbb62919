"""Where to cut the range of an integral or sum, so that each kink keeps to one branch in each piece."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp

from vsderive.verify.prover.algebra.branches import KINKS
from vsderive.verify.prover.algebra.continuity import is_defined
from vsderive.verify.prover.core import Context
from vsderive.verify.prover.core.expressions import opaque_parts
from vsderive.verify.prover.core.notes import Question
from vsderive.verify.prover.core.signs.linear import without_logs


def has_kink(expression: sp.Expr, t: sp.Symbol) -> bool:
    return any(t in kink.free_symbols for kink in expression.atoms(sp.Abs, *KINKS))


def has_unknown(expression: sp.Expr, t: sp.Symbol) -> bool:
    """Whether a declared function, or an integral or sum with no closed form, depends on the variable."""
    return any(t in part.free_symbols for part in opaque_parts(expression))


def find_cut(
    questions: list[Question], t: sp.Symbol, ends: tuple[sp.Expr, sp.Expr], known: set[sp.Symbol], context: Context
) -> sp.Expr | None:
    """A zero, within the range, of a quantity whose sign was in doubt. Any point of the range is a sound cut."""
    low, high = ends
    for quantity in dict.fromkeys(question.quantity for question in questions):
        if t not in quantity.free_symbols or not quantity.free_symbols <= known | {t}:
            continue
        for zero in _zeros(quantity, t, ends, context):
            if t.is_integer:
                zero = sp.floor(sp.expand(zero))
            elif context.at_most(zero, low) or context.at_most(high, zero):
                continue
            doubts = [gap for gap in (zero - low, high - zero) if gap != sp.oo and not context.is_nonnegative(gap)]
            if not doubts:
                return zero
            for gap in doubts:
                context.side(gap)
    return None


def _zeros(quantity: sp.Expr, t: sp.Symbol, ends: tuple[sp.Expr, sp.Expr], context: Context) -> Iterator[sp.Expr]:
    if has_unknown(quantity, t) or has_kink(quantity, t):
        return
    x = sp.Dummy(real=True)
    for factor in sp.Mul.make_args(sp.factor(quantity.subs(t, x))):
        factor = factor.base if factor.is_Pow else factor
        if not factor.has(x):
            continue
        if factor.is_polynomial(x):
            zeros = sp.roots(factor, x, cubics=False, quartics=False)
        elif factor.has(sp.sin, sp.cos, sp.tan):
            numeric = factor.free_symbols == {x} and all(end.is_number and end.is_finite for end in ends)
            found = sp.solveset(factor, x, sp.Interval(*ends)) if numeric else None
            zeros = found if isinstance(found, sp.FiniteSet) else []
        else:
            try:
                zeros = [sp.expand_log(zero) for zero in sp.solve(without_logs(factor), x, check=False, simplify=False)]
            except NotImplementedError:
                continue
        yield from (zero for zero in sp.ordered(zeros) if not zero.has(sp.I) and is_defined(zero, context))
