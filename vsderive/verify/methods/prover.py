"""The order in which the methods are tried, and the case splits around them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language import OPERATORS, BigO, LittleO
from vsderive.language.doubtful import hides_a_sign
from vsderive.verify.context import Context, Proof
from vsderive.verify.methods.cases import solve_linear, split_on_integer_part, split_on_question, split_on_values
from vsderive.verify.methods.constants import is_zero_constant
from vsderive.verify.methods.derivatives import by_derivative, by_order
from vsderive.verify.methods.equations import stated_zeros, vanishes_with
from vsderive.verify.methods.evaluation import evaluate
from vsderive.verify.methods.facts import NONZERO, UNDEFINED, Facts, NoProof, outer_operators
from vsderive.verify.methods.induction import by_induction
from vsderive.verify.methods.kinks import resolve_kinks
from vsderive.verify.methods.linearity import Linearity
from vsderive.verify.methods.matrices import MATRICES, by_entries, by_words
from vsderive.verify.methods.normal_form import is_zero
from vsderive.verify.methods.remainders import is_infinity, is_within_remainder

Method = Callable[[sp.Expr, Facts], Proof | None]
_MOST_CASES, _DEEPEST_SPLIT = 400, 12
_CLOSED_FORMS = {sp.Limit: "limits", sp.Integral: "integrals", sp.Sum: "sums", sp.Product: "products"}
_MATRIX_METHODS = {
    by_words: Proof("matrix algebra", "Both sides reduce to the same form, whatever the dimensions."),
    by_entries: Proof("matrix entries", "Both sides agree when written out in the entries of the matrices."),
}


def prove_equal(lhs: sp.Expr, rhs: sp.Expr, context: Context) -> Proof | None:
    """A proof that the sides are equal at every allowed point where both are defined, or None."""
    return next(filter(None, (attempt() for attempt in attempts(lhs, rhs, context))), None)


def attempts(lhs: sp.Expr, rhs: sp.Expr, context: Context) -> Iterator[Callable[[], Proof | None]]:
    """The ways to try, cheapest first."""
    if hides_a_sign(sp.Tuple(lhs, rhs)):
        return iter(())
    if sp.Tuple(lhs, rhs).has(*MATRICES):
        return (partial(_as_numbers, *pair, lhs, rhs, context) for pair in _MATRIX_METHODS.items())
    if rhs.has(BigO, LittleO):
        methods: list[Method] = [_by_series]
    elif lhs.is_infinite or rhs.is_infinite:
        methods = [_by_divergence]
    else:
        methods = [_directly, _by_induction, _by_derivative, _by_order, _by_powers, _by_bounds]
    return (partial(_attempt, method, lhs, rhs, context) for method in methods)


def closed_form(expression: sp.Expr, context: Context) -> sp.Expr:
    """The expression with those integrals, sums, products and limits replaced whose values can be proved."""
    return evaluate(expression, Facts(context))


def _attempt(method: Method, lhs: sp.Expr, rhs: sp.Expr, context: Context) -> Proof | None:
    sides = sp.Tuple(lhs, rhs)
    facts = Facts(context.assuming(*_domain(sides)))
    with suppress(NoProof):
        if method is _by_divergence:
            finite, infinite = (lhs, rhs) if rhs.is_infinite else (rhs, lhs)
            return _in_cases(method, finite * sp.sign(infinite), facts)
        gap = lhs - rhs
        for cancelled in sides.atoms(*OPERATORS) - gap.atoms(*OPERATORS):
            if cancelled.free_symbols <= sides.free_symbols and not _exists(cancelled, facts):
                return None
        return _in_cases(method, gap, facts)
    return None


def _as_numbers(reduction: Callable, proof: Proof, lhs: sp.Expr, rhs: sp.Expr, context: Context) -> Proof | None:
    with suppress(NoProof):
        gaps, facts = reduction(lhs, rhs, Facts(context.assuming(*_domain(sp.Tuple(lhs, rhs)))))
        return proof if all(_in_cases(_directly, gap, facts) for gap in gaps) else None
    return None


def _exists(operator: sp.Expr, facts: Facts) -> bool:
    return not Linearity()(evaluate(operator, facts), facts).is_infinite


def _domain(e: sp.Basic) -> Iterator[sp.Basic]:
    """What holds wherever the claim is defined: its divisors are not zero, and its sums do not run backwards."""
    if isinstance(e, sp.Sum | sp.Product) and not (count := e.limits[-1][2] - e.limits[-1][1] + 1).is_infinite:
        yield sp.Ge(count, 0)
    if isinstance(e, (sp.Piecewise, sp.MatrixExpr, sp.MatrixBase, sp.Subs, sp.Derivative, BigO, LittleO, *OPERATORS)):
        return
    divisor = e.base if e.is_Pow and e.exp.is_negative else e.args[0] if isinstance(e, sp.log) else sp.S.One
    if not divisor.is_number and not divisor.is_positive and not divisor.has(sp.MatrixExpr):
        yield sp.Ne(divisor if divisor.has(AppliedUndef, *OPERATORS) else sp.factor(divisor), 0, evaluate=False)
    for argument in e.args:
        yield from _domain(argument)


def _in_cases(method: Method, gap: sp.Expr, facts: Facts) -> Proof | None:
    """Apply the method, splitting into cases whenever it fails for want of a sign."""
    pending, proofs = [(gap, Facts(facts.context), 0)], list[Proof]()
    for _ in range(_MOST_CASES):
        if not pending:
            break
        gap, facts, depth = pending.pop()
        if proof := _in_one_case(method, gap, facts):
            proofs.append(proof)
            continue
        splits = [split_on_question, split_on_integer_part][:: -1 if gap.has(sp.floor, sp.ceiling, sp.Mod) else 1]
        cases = next(filter(None, (split(gap, facts) for split in (split_on_values, *splits))), None)
        if not cases or depth == _DEEPEST_SPLIT:
            return None
        pending += [(part, known, depth + 1) for part, known in cases]
    if pending:
        return None
    if len(proofs) == 1:
        return proofs[0]
    return Proof("case split", f"Each of {len(proofs)} cases holds. {proofs[-1].detail}")


def _in_one_case(method: Method, gap: sp.Expr, facts: Facts) -> Proof | None:
    with suppress(NoProof):
        if not gap.has(*UNDEFINED):
            return method(gap, facts)
    return None


def _directly(gap: sp.Expr, facts: Facts) -> Proof | None:
    gap, facts = _with_variables_eliminated(gap, facts)
    gap, zeros = resolve_kinks(gap, facts), stated_zeros(facts)
    kinds = [name for kind, name in _CLOSED_FORMS.items() if gap.has(kind)]
    proof = Proof("normal form", "Both sides have the same normal form.")
    if kinds and _agree_as_written(gap, facts):
        return Proof("normal form", f"Both sides have the same normal form, if their {' and '.join(kinds)} exist.")
    if kinds:
        proof = Proof(f"closed forms of {kinds[0]}", f"With the {' and '.join(kinds)} worked out, both sides agree.")
        gap = evaluate(gap, facts)
    if gap.has(*OPERATORS):
        proof = Proof("linearity", f"Both sides reduce to the same {' and '.join(kinds)}, taken to exist.")
    if gap.has(*OPERATORS) or any(zero.has(*OPERATORS) for zero in zeros):
        linearity = Linearity()
        zeros = [linearity(evaluate(zero, facts), facts) for zero in zeros]
        gap = linearity(gap, facts)
        facts = facts.assuming(*linearity.signs)
    if is_zero(gap, facts) or (zeros and vanishes_with(gap, zeros, facts)):
        return proof
    if is_zero_constant(gap, facts):
        return (
            proof if kinds else Proof("algebraic numbers", "The difference reduces to an algebraic number that is 0.")
        )
    return None


def _agree_as_written(gap: sp.Expr, facts: Facts) -> bool:
    """The quick way for integrals and sums of declared functions: each is one unknown, whatever its variable."""
    operators = outer_operators(gap)
    if any(each.has(*OPERATORS) for each in gap.atoms(sp.Derivative)):
        return False
    if any(isinstance(each, sp.Limit) or not each.has(AppliedUndef) for each in operators):
        return False
    first_seen: dict[sp.Expr, sp.Expr] = {}
    return is_zero(gap.xreplace({each: first_seen.setdefault(each.as_dummy(), each) for each in operators}), facts)


def _with_variables_eliminated(gap: sp.Expr, facts: Facts) -> tuple[sp.Expr, Facts]:
    for zero in stated_zeros(facts):
        solution = None if zero.has(AppliedUndef, *OPERATORS) else solve_linear(zero, facts)
        if solution and all(not symbol.is_integer or value.is_integer for symbol, value in solution.items()):
            return _with_variables_eliminated(gap.subs(solution), facts.substituted(solution))
    return gap, facts


def _by_induction(gap: sp.Expr, facts: Facts) -> Proof | None:
    if gap.has(sp.Sum, sp.Product) and (n := by_induction(gap, facts, partial(_nested, _directly))):
        return Proof("induction", f"It holds for the first {n.name}, and passes from each value to the next.")
    return None


def _by_derivative(gap: sp.Expr, facts: Facts) -> Proof | None:
    prove = partial(_nested, _directly)
    x = by_derivative(resolve_kinks(gap, facts), facts, prove)
    if x is None and gap.has(*OPERATORS):
        x = by_derivative(resolve_kinks(evaluate(gap, facts), facts), facts, prove)
    if x is not None:
        return Proof("derivative", f"Both sides have the same derivative in {x.name}, and agree at one point.")
    return None


def _by_order(gap: sp.Expr, facts: Facts) -> Proof | None:
    if by_order(gap, facts, partial(_nested, _directly)):
        return Proof("induction", "It holds for the first order, and each derivative gives the next.")
    return None


def _by_bounds(gap: sp.Expr, facts: Facts) -> Proof | None:
    """floor(x) is the integer m with m <= x < m + 1."""
    gap = resolve_kinks(gap, facts)
    for rounded in sp.ordered(gap.atoms(sp.floor)):
        for whole in (rounded - gap, rounded + gap):
            part = rounded.args[0] - whole
            if not whole.has(rounded) and whole.is_integer and facts.nonnegative(part) and facts.positive(1 - part):
                return Proof("integer part", "The argument lies between the stated integer and the next.")
    return None


def _nested(method: Method, gap: sp.Expr, facts: Facts) -> Proof | None:
    return _in_one_case(method, gap, facts) or _in_cases(method, gap, facts)


def _by_powers(gap: sp.Expr, facts: Facts) -> Proof | None:
    """Move one root to a side of its own. Sides of one sign are equal if their powers are."""
    if gap.has(*OPERATORS):
        return None
    gap = resolve_kinks(gap, facts)
    for term in sp.Add.make_args(gap):
        powers = [factor.exp for factor in sp.Mul.make_args(term) if factor.is_Pow and factor.exp.is_Rational]
        degree, rest = sp.ilcm(1, 1, *(power.q for power in powers)), term - gap
        if 1 < degree <= 6 and is_zero(term**degree - rest**degree, facts):
            if not facts.signs(term) | facts.signs(rest) >= NONZERO:
                return Proof(
                    "equal powers", f"Both sides have the same sign, and agree when raised to the power {degree}."
                )
            facts.ask(rest, weak=True)
    return None


def _by_series(gap: sp.Expr, facts: Facts) -> Proof | None:
    (remainder,) = gap.atoms(BigO, LittleO)
    if is_within_remainder(gap.xreplace({remainder: 0}), remainder, facts):
        return Proof("series", "The asymptotic series of the difference starts no sooner than the remainder allows.")
    return None


def _by_divergence(e: sp.Expr, facts: Facts) -> Proof | None:
    return Proof("divergence", "Its asymptotic series grows without bound.") if is_infinity(e, facts) else None
