"""Equalities by normal forms and closed forms, and by two arguments from signs."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language import OPERATORS
from vsderive.verify.prover.algebra.assumed_equations import stated_zeros, vanishes_with
from vsderive.verify.prover.algebra.branches import resolve_kinks
from vsderive.verify.prover.algebra.cases import solve_linear
from vsderive.verify.prover.algebra.constants import is_zero_constant
from vsderive.verify.prover.algebra.normal_form import is_zero
from vsderive.verify.prover.calculus.closed_forms import closed_form
from vsderive.verify.prover.calculus.linearity import Linearity
from vsderive.verify.prover.core import Ask, Context, Goal, Proof, outer_operators

_KINDS = {sp.Limit: "limits", sp.Integral: "integrals", sp.Sum: "sums", sp.Product: "products"}


def directly(goal: Goal, ask: Ask) -> Proof | None:
    gap, context = _with_variables_eliminated(goal.gap, goal.context)
    gap, zeros = resolve_kinks(gap, context), stated_zeros(context)
    kinds = [name for kind, name in _KINDS.items() if gap.has(kind)]
    proof = Proof("normal form", "Both sides have the same normal form.")
    if kinds and _agree_as_written(gap, context):
        return proof
    if kinds:
        proof = Proof(f"closed forms of {kinds[0]}", f"With the {' and '.join(kinds)} worked out, both sides agree.")
        gap = closed_form(gap, context)
    if gap.has(*OPERATORS):
        proof = Proof("linearity", f"Both sides reduce to the same {' and '.join(kinds)}.")
    if gap.has(*OPERATORS) or any(zero.has(*OPERATORS) for zero in zeros):
        linearity = Linearity(closed_form)
        zeros = [linearity(closed_form(zero, context), context) for zero in zeros]
        gap = linearity(gap, context)
        context = context.assuming(*linearity.signs)
    if is_zero(gap, context):
        return proof
    if zeros and vanishes_with(gap, zeros, context):
        return replace(proof, detail=f"{proof.detail} That uses the assumed equations.")
    algebraic = Proof("algebraic numbers", "The difference reduces to an algebraic number that is 0.")
    return (proof if kinds else algebraic) if is_zero_constant(gap, context) else None


def _agree_as_written(gap: sp.Expr, context: Context) -> bool:
    """The quick way for integrals and sums of declared functions: each is one unknown, whatever its variable."""
    operators = outer_operators(gap)
    if any(each.has(*OPERATORS) for each in gap.atoms(sp.Derivative)):
        return False
    if any(isinstance(each, sp.Limit) or not each.has(AppliedUndef) for each in operators):
        return False
    first_seen: dict[sp.Expr, sp.Expr] = {}
    return is_zero(gap.xreplace({each: first_seen.setdefault(each.as_dummy(), each) for each in operators}), context)


def _with_variables_eliminated(gap: sp.Expr, context: Context) -> tuple[sp.Expr, Context]:
    for zero in stated_zeros(context):
        solution = None if zero.has(AppliedUndef, *OPERATORS) else solve_linear(zero, context)
        if solution and all(not symbol.is_integer or value.is_integer for symbol, value in solution.items()):
            return _with_variables_eliminated(gap.subs(solution), context.substituted(solution))
    return gap, context


def by_integer_part(goal: Goal, ask: Ask) -> Proof | None:
    """floor(x) is the integer m with m <= x < m + 1."""
    gap, context = resolve_kinks(goal.gap, goal.context), goal.context
    for rounded in sp.ordered(gap.atoms(sp.floor)):
        for whole in (each for each in (rounded - gap, rounded + gap) if each.is_integer and not each.has(rounded)):
            if context.is_nonnegative(part := rounded.args[0] - whole) and context.is_positive(1 - part):
                return Proof("integer part", "The argument lies between the stated integer and the next.")
    return None
