"""Case splits. The cases of a split together cover every allowed value."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp

from vsderive.language import OPERATORS
from vsderive.verify.context import Context
from vsderive.verify.methods.facts import POSITIVE, Facts, Question
from vsderive.verify.methods.kinks import resolve_kinks
from vsderive.verify.methods.linear import without_logs
from vsderive.verify.methods.regularity import is_defined

Case = tuple[sp.Basic, Facts]
_LARGEST_MODULUS = 12
_ROUNDINGS = (sp.floor, sp.ceiling, sp.frac, sp.Mod)


def split_cases(expression: sp.Basic, context: Context) -> list[tuple[sp.Basic, Context]] | None:
    """Split on one Abs, sign, Min, Max, Piecewise, Heaviside or floor. None if there is none to split on."""
    facts = Facts(context)
    resolved = resolve_kinks(expression, facts)
    if resolved != expression:
        return [(resolved, context)]
    cases = split_on_question(expression, facts) or split_on_integer_part(expression, facts)
    return [(resolve_kinks(part, known), known.context) for part, known in cases] if cases else None


def split_on_question(expression: sp.Basic, facts: Facts) -> list[Case] | None:
    """Split on the sign of the first logged quantity that concerns free variables only."""
    for question in dict.fromkeys(facts.questions):
        quantity = question.quantity
        if quantity.is_number or not quantity.free_symbols <= expression.free_symbols:
            continue
        if quantity.has(sp.I, sp.oo, -sp.oo, *OPERATORS):
            continue
        question = _simplest(question, facts)
        if not _is_defined_with(question.quantity, expression, facts):
            continue
        cases = [case for case in _sign_cases(expression, question, facts) if not case[1].is_empty()]
        if cases and all((part, known.context) != (expression, facts.context) for part, known in cases):
            return cases
    return None


def _is_defined_with(quantity: sp.Expr, expression: sp.Basic, facts: Facts) -> bool:
    """Whether the quantity has a value wherever the expression has. Elsewhere it has no sign, and no case."""
    parts = (part for part in quantity.atoms(sp.Function, sp.Pow) if not expression.has(part))
    return all(is_defined(part, Facts(facts.context)) for part in parts)


def _simplest(question: Question, facts: Facts) -> Question:
    """A factor in place of a product, since linear facts can be combined and solved."""
    quantity = without_logs(question.quantity)
    while isinstance(quantity, sp.log):
        quantity = quantity.args[0] - 1
    factors = [factor.base if factor.is_Pow else factor for factor in sp.Mul.make_args(sp.factor(quantity))]
    for factor in factors:
        factor = factor.args[0] if isinstance(factor, sp.Abs) else factor
        signs = facts.signs(factor)
        if signs >= {-1, 1} if question.weak else len(signs) > 1:
            return Question(factor, question.weak)
    return question


def _sign_cases(expression: sp.Basic, question: Question, facts: Facts) -> Iterator[Case]:
    quantity = question.quantity
    signs = facts.signs(quantity)
    weak = question.weak and 1 in signs
    for sign, relation in ((1, sp.Ge if weak else sp.Gt), (-1, sp.Lt)):
        if sign in signs:
            yield expression, Facts(facts.context.assuming(relation(quantity, 0, evaluate=False)))
    if 0 in signs and not weak:
        if solution := solve_linear(quantity, facts):
            yield expression.subs(solution), Facts(facts.context.substituted(solution))
        else:
            yield expression, Facts(facts.context.assuming(sp.Eq(quantity, 0, evaluate=False)))


def solve_linear(quantity: sp.Expr, facts: Facts) -> dict[sp.Basic, sp.Expr] | None:
    """The zero of a quantity that is linear in some variable; a real one if possible, so that integers stay."""
    for symbol in sorted(quantity.free_symbols, key=lambda each: (bool(each.is_integer), str(each))):
        slope = sp.diff(quantity, symbol)
        if quantity.is_polynomial(symbol) and not slope.has(symbol) and facts.nonzero(slope):
            return {symbol: sp.expand(-quantity.subs(symbol, 0) / slope)}
    return None


def split_on_values(expression: sp.Basic, facts: Facts) -> list[Case] | None:
    """One case for each value of an integer variable that has only a few."""
    for symbol in sorted((each for each in expression.free_symbols if each.is_integer), key=str):
        low, high = facts.end(symbol, -1), facts.end(symbol, 1)
        if low.is_Rational and high.is_Rational and high - low <= _LARGEST_MODULUS:
            values = ({symbol: sp.Integer(value)} for value in range(sp.ceiling(low), sp.floor(high) + 1))
            cases = ((value, Facts(facts.context.substituted(value))) for value in values)
            return [(expression.subs(value), known) for value, known in cases if not known.is_empty()]
    return None


def split_on_integer_part(expression: sp.Basic, facts: Facts) -> list[Case] | None:
    """Write a variable as a whole number of periods plus a remainder, for floors and for signs such as (-1)**n."""
    for argument in _periodic_arguments(expression):
        for symbol in sorted(argument.free_symbols & expression.free_symbols, key=str):
            slope = sp.diff(argument, symbol)
            if symbol.is_integer and argument.is_polynomial(symbol):
                numbers = sp.Poly(argument - argument.subs(symbol, 0), symbol).coeffs()
                modulus = sp.ilcm(1, *(number.q if number.is_Rational else 0 for number in numbers))
                if 1 < modulus <= _LARGEST_MODULUS:
                    return _residue_cases(expression, symbol, modulus, facts)
                if (divisor := sp.denom(slope)).is_integer and _is_new_divisor(divisor, symbol, expression, facts):
                    return [_divided(expression, symbol, divisor, facts)]
            fixed_slope = slope.free_symbols <= expression.free_symbols - {symbol}
            if not symbol.is_integer and not symbol.is_Dummy and fixed_slope and facts.nonzero(slope):
                whole = sp.Dummy("m", integer=True)
                part, inner = sp.Dummy("t", nonnegative=True), facts.context
                period = slope.q if slope.is_Rational else 1 / slope
                values = {symbol: period * (whole + part)}
                return [(expression.subs(values), Facts(inner.assuming(sp.Lt(part, 1)).substituted(values)))]
    return None


def _is_new_divisor(divisor: sp.Expr, symbol: sp.Symbol, expression: sp.Basic, facts: Facts) -> bool:
    fixed = bool(divisor.free_symbols) and divisor.free_symbols <= expression.free_symbols - {symbol}
    is_remainder = symbol.is_Dummy and symbol.name == "r"
    return fixed and not is_remainder and facts.has(divisor, POSITIVE)


def _divided(expression: sp.Basic, symbol: sp.Symbol, divisor: sp.Expr, facts: Facts) -> Case:
    remainder = sp.Dummy("r", integer=True, nonnegative=True)
    values = {symbol: divisor * sp.Dummy("m", integer=True) + remainder}
    return expression.subs(values), Facts(facts.context.assuming(remainder <= divisor - 1).substituted(values))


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


def _residue_cases(expression: sp.Basic, symbol: sp.Symbol, modulus: int, facts: Facts) -> list[Case]:
    cases = []
    for residue in range(modulus):
        natural = {"positive" if symbol.is_positive and not residue else "nonnegative": True}
        quotient = sp.Dummy("m", integer=True, **(natural if symbol.is_nonnegative else {}))
        values = {symbol: modulus * quotient + residue}
        cases.append((expression.subs(values), Facts(facts.context.substituted(values))))
    return cases
