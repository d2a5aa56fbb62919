"""Case splits. The cases of a split together cover every allowed value."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language import OPERATORS
from vsderive.verify.prover.algebra.branches import resolve_kinks
from vsderive.verify.prover.algebra.continuity import is_defined
from vsderive.verify.prover.core import POSITIVE, UNDEFINED, Ask, Context, Goal, Method, Proof, noting
from vsderive.verify.prover.core.expressions import slope_in, written
from vsderive.verify.prover.core.notes import Question, notes
from vsderive.verify.prover.core.search import attempt
from vsderive.verify.prover.core.signs.linear import without_logs

_LARGEST_MODULUS, _MOST_CASES, _DEEPEST_SPLIT = 12, 400, 12
_ROUNDINGS = (sp.floor, sp.ceiling, sp.frac, sp.Mod)


class Case(NamedTuple):
    expression: sp.Basic
    context: Context
    condition: str = ""

    def assuming(self, condition: sp.Basic) -> Case:
        return Case(self.expression, self.context.assuming(condition), self._and(written(condition)))

    def at(self, symbol: sp.Symbol, value: sp.Expr) -> Case:
        condition = self._and(f"{written(symbol)} = {written(value)}")
        return Case(self.expression.subs(symbol, value), self.context.substituted({symbol: value}), condition)

    def labelled(self, proof: Proof) -> Proof:
        return replace(proof, statement=f"where {self.condition}, {proof.statement}") if self.condition else proof

    def _and(self, condition: str) -> str:
        return f"{self.condition} and {condition}" if self.condition else condition


def in_cases(method: Method, goal: Goal, ask: Ask, *, only_signs: bool = False) -> Proof | None:
    """Apply the method, splitting into cases whenever it fails for want of a sign."""
    pending, proofs = [(Case(sp.Tuple(goal.lhs, goal.rhs), goal.context), 0)], list[Proof]()
    for _ in range(_MOST_CASES):
        case, depth = pending.pop()
        with noting() as noted:
            part = Goal(case.expression[0], goal.relation, case.expression[1], case.context)
            proof = None if case.expression.has(*UNDEFINED) else attempt(method, part, ask)
        if proof:
            proofs.append(case.labelled(proof))
        elif depth < _DEEPEST_SPLIT and (cases := _split(case, noted.questions, only_signs)):
            pending += [(each, depth + 1) for each in cases]
        else:
            return None
        if not pending:
            return proof if depth == 0 else Proof("case split", "", tuple(proofs))
    return None


def _split(case: Case, questions: list[Question], only_signs: bool) -> list[Case] | None:
    notes().questions.extend(questions if not case.condition else ())
    if only_signs:
        return _on_question(case, questions)
    if case.expression.has(*_ROUNDINGS):
        return _on_values(case) or _on_integer_part(case) or _on_question(case, questions)
    return _on_values(case) or _on_question(case, questions) or _on_integer_part(case)


def branches(expression: sp.Basic, context: Context) -> list[Case] | None:
    """Split on one Abs, sign, Min, Max, Piecewise, Heaviside or floor. None if there is none to split on."""
    whole = Case(expression, context)
    with noting() as noted:
        if (resolved := resolve_kinks(expression, context)) != expression:
            return [Case(resolved, context)]
        cases = _on_question(whole, noted.questions) or _on_integer_part(whole)
        return cases and [case._replace(expression=resolve_kinks(case.expression, case.context)) for case in cases]


def _on_question(case: Case, questions: list[Question]) -> list[Case] | None:
    """Split on the sign of the first quantity in doubt that concerns free variables only."""
    for question in dict.fromkeys(questions):
        quantity = question.quantity
        if quantity.is_number or not quantity.free_symbols <= case.expression.free_symbols:
            continue
        if quantity.has(sp.I, sp.oo, -sp.oo, *OPERATORS):
            continue
        question = _simplest(question, case.context)
        # Where the quantity has no value it has no sign, so those points would be in no case.
        parts = (part for part in question.quantity.atoms(sp.Function, sp.Pow) if not case.expression.has(part))
        if all(is_defined(part, case.context) for part in parts):
            cases = [each for each in _sign_cases(case, question) if not each.context.is_empty()]
            if cases and all(each[:2] != case[:2] for each in cases):
                return cases
    return None


def _sign_cases(case: Case, question: Question) -> Iterator[Case]:
    quantity = question.quantity
    signs = case.context.signs(quantity)
    weak = question.weak and 1 in signs
    for sign, relation in ((1, sp.Ge if weak else sp.Gt), (-1, sp.Lt)):
        if sign in signs:
            yield case.assuming(relation(quantity, 0, evaluate=False))
    if 0 in signs and not weak:
        solution = None if quantity.has(AppliedUndef) else solve_linear(quantity, case.context)
        yield case.at(*solution.popitem()) if solution else case.assuming(sp.Eq(quantity, 0, evaluate=False))


def _on_values(case: Case) -> list[Case] | None:
    """One case for each value of an integer variable that has only a few."""
    for symbol in sorted((each for each in case.expression.free_symbols if each.is_integer), key=str):
        low, high = case.context.end(symbol, -1), case.context.end(symbol, 1)
        if low.is_Rational and high.is_Rational and high - low <= _LARGEST_MODULUS:
            cases = (case.at(symbol, sp.Integer(value)) for value in range(sp.ceiling(low), sp.floor(high) + 1))
            return [each for each in cases if not each.context.is_empty()]
    return None


def _on_integer_part(case: Case) -> list[Case] | None:
    """Write a variable as a whole number of periods plus a remainder, for floors and for signs such as (-1)**n."""
    free, context = case.expression.free_symbols, case.context
    for argument in _periodic_arguments(case.expression):
        for symbol in sorted(argument.free_symbols & free, key=str):
            slope, whole = sp.diff(argument, symbol), sp.Dummy("m", integer=True)
            is_fixed = slope.free_symbols <= free - {symbol}
            if symbol.is_integer and argument.is_polynomial(symbol):
                numbers = sp.Poly(argument - argument.subs(symbol, 0), symbol).coeffs()
                modulus = sp.ilcm(1, *(number.q if number.is_Rational else 0 for number in numbers))
                if 1 < modulus <= _LARGEST_MODULUS:
                    return [_residue_case(case, symbol, modulus, residue) for residue in range(modulus)]
                divisor, rest = sp.denom(slope), sp.Dummy("r", integer=True, nonnegative=True)
                is_new = is_fixed and divisor.free_symbols and not (symbol.is_Dummy and symbol.name == "r")
                if is_new and divisor.is_integer and context.has(divisor, POSITIVE):
                    return [case.assuming(rest <= divisor - 1).at(symbol, divisor * whole + rest)]
            if not symbol.is_integer and not symbol.is_Dummy and is_fixed and context.is_nonzero(slope):
                part, period = sp.Dummy("t", nonnegative=True), slope.q if slope.is_Rational else 1 / slope
                return [case.assuming(sp.Lt(part, 1)).at(symbol, period * (whole + part))]
    return None


def _residue_case(case: Case, symbol: sp.Symbol, modulus: int, residue: int) -> Case:
    natural = {"positive" if symbol.is_positive and not residue else "nonnegative": True}
    quotient = sp.Dummy("m", integer=True, **(natural if symbol.is_nonnegative else {}))
    return case.at(symbol, modulus * quotient + residue)


def _simplest(question: Question, context: Context) -> Question:
    """A factor in place of a product, since linear facts can be combined and solved."""
    quantity = without_logs(question.quantity)
    while isinstance(quantity, sp.log):
        quantity = quantity.args[0] - 1
    factors = [factor.base if factor.is_Pow else factor for factor in sp.Mul.make_args(sp.factor(quantity))]
    for factor in factors:
        factor = factor.args[0] if isinstance(factor, sp.Abs) else factor
        signs = context.signs(factor)
        if signs >= {-1, 1} if question.weak else len(signs) > 1:
            return Question(factor, question.weak)
    return question


def solve_linear(quantity: sp.Expr, context: Context) -> dict[sp.Basic, sp.Expr] | None:
    """The zero of a quantity that is linear in some variable; a real one if possible, so that integers stay."""
    for symbol in sorted(quantity.free_symbols, key=lambda each: (bool(each.is_integer), str(each))):
        if (slope := slope_in(quantity, symbol)) and context.is_nonzero(slope):
            return {symbol: sp.expand(-quantity.subs(symbol, 0) / slope)}
    return None


def _periodic_arguments(expression: sp.Basic) -> Iterator[sp.Expr]:
    """Those of floors, the innermost first, and then those of signs and waves, in periods."""
    rounded = expression.atoms(*_ROUNDINGS)
    for part in sorted(sp.ordered(rounded), key=lambda part: -sum(other.has(part) for other in rounded)):
        if isinstance(part, sp.floor | sp.ceiling | sp.frac):
            yield sp.expand(part.args[0])
        else:
            yield sp.expand(part.args[0] / part.args[1])
    for part in sp.preorder_traversal(expression):
        turns = part.exp / 2 if part.is_Pow and part.base == -1 else None
        if isinstance(part, sp.sin | sp.cos):
            turns = part.args[0] / (2 * sp.pi)
        elif isinstance(part, sp.factorial2):
            turns = part.args[0] / 2
        if turns is not None and all(symbol.is_integer for symbol in turns.free_symbols):
            yield sp.expand(turns)
