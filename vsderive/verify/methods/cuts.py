"""Where to cut the range of an integral or sum, so that each kink keeps to one branch in each piece."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language import OPERATORS
from vsderive.verify.methods.facts import Facts, Question
from vsderive.verify.methods.kinks import KINKS
from vsderive.verify.methods.linear import without_logs
from vsderive.verify.methods.regularity import at_most, is_defined


def has_kink(expression: sp.Expr, t: sp.Symbol) -> bool:
    return any(t in kink.free_symbols for kink in expression.atoms(sp.Abs, *KINKS))


def has_unknown(expression: sp.Expr, t: sp.Symbol) -> bool:
    """Whether a declared function, or an integral or sum with no closed form, depends on the variable."""
    return any(t in part.free_symbols for part in expression.atoms(AppliedUndef, sp.Subs, *OPERATORS))


def find_cut(
    questions: list[Question], t: sp.Symbol, ends: tuple[sp.Expr, sp.Expr], known: set[sp.Symbol], facts: Facts
) -> sp.Expr | None:
    """A zero, within the range, of a quantity whose sign was in doubt. Any point of the range is a sound cut."""
    low, high = ends
    for quantity in dict.fromkeys(question.quantity for question in questions):
        if t not in quantity.free_symbols or not quantity.free_symbols <= known | {t}:
            continue
        for zero in _zeros(quantity, t, ends, facts):
            if t.is_integer:
                zero = sp.floor(sp.expand(zero))
            elif at_most(zero, low, facts) or at_most(high, zero, facts):
                continue
            doubts = [gap for gap in (zero - low, high - zero) if gap != sp.oo and not facts.nonnegative(gap)]
            if not doubts:
                return zero
            for gap in doubts:
                facts.side(gap)
    return None


def _zeros(quantity: sp.Expr, t: sp.Symbol, ends: tuple[sp.Expr, sp.Expr], facts: Facts) -> Iterator[sp.Expr]:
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
        yield from (zero for zero in sp.ordered(zeros) if not zero.has(sp.I) and is_defined(zero, facts))
