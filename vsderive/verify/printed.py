"""A printed number, rounded or truncated, against its computed value."""

from __future__ import annotations

import re
from dataclasses import replace
from decimal import Decimal

import sympy as sp

from vsderive.errors import InputError
from vsderive.language import Claim, Value, lift, read_value
from vsderive.verify.clock import Clock
from vsderive.verify.prover import Context
from vsderive.verify.questions import Printed, Rounding
from vsderive.verify.refuter.comparison import Comparison
from vsderive.verify.refuter.witness import written
from vsderive.verify.result import Result, worst
from vsderive.verify.verdicts import decide_claim

_NUMBER = re.compile(r"[+-]?(\d{1,60}\.?\d{0,200}|\.\d{1,200})([eE][+-]?\d{1,3})?")
_OTHER: dict[str, Rounding] = {"rounded": "truncated", "truncated": "rounded"}
_VERBS = {"rounded": "rounds", "truncated": "truncates", "either": "rounds or truncates"}


def decide_printed(question: Printed, clock: Clock) -> Result:
    printed = _printed(question)
    value = read_value(question.value, question.scope, question.latex)
    if value.expression.is_Matrix:
        raise InputError("a printed number stands for a number, not a matrix")
    verb = _VERBS[question.rounding]
    result = _decide(value, printed, question, clock)
    computed = _digits(value, question, len(printed.as_tuple().digits) + 4)
    is_value = f"The value{' there' * bool(result.witness)} is {result.lhs_value if result.witness else computed}"
    if result.verdict == "refuted" and "undefined" not in (result.lhs_value, "") and result.lhs_value != "not real":
        place = f"Take {result.witness_text}. " if result.witness else ""
        how = question.rounding.replace("either", "rounded or truncated")
        reason = f"{place}{is_value}, which is not {question.printed} when {how}."
        other = _OTHER.get(question.rounding)
        if other and _decide(value, printed, replace(question, rounding=other), clock).verdict == "proved":
            reason += f" The printed digits are {other} instead."
        result = replace(
            result,
            reason=reason,
            lhs_value=result.lhs_value if result.witness else computed,
            rhs_value=question.printed,
        )
    elif computed and result.verdict in ("proved", "supported"):
        result = replace(result, reason=f"{is_value}, which {verb} to {question.printed}. {result.reason}")
    latex = rf"{value.latex} \approx \text{{{printed}}}"
    return replace(result, reading=f"{value.reading} {verb} to {question.printed}", latex=latex)


def _printed(question: Printed) -> Decimal:
    if question.rounding not in _VERBS:
        raise InputError(f'rounding must be "rounded", "truncated" or "either", not {question.rounding!r}')
    text = question.printed.strip().replace("−", "-") if isinstance(question.printed, str) else ""
    if not _NUMBER.fullmatch(text):
        raise InputError(f'printed takes the digits as text, such as "0.0980" or "1.2e-3", not {question.printed!r}')
    return Decimal(text)


def _decide(value: Value, printed: Decimal, question: Printed, clock: Clock) -> Result:
    """Both ends of the interval that prints as these digits. A tie may round either way."""
    unit, size = sp.Integer(10) ** int(printed.as_tuple().exponent), sp.Rational(*printed.copy_abs().as_integer_ratio())
    inner = (">=", size if question.rounding == "truncated" else size - unit / 2)
    outer = ("<=", size + unit / 2) if question.rounding == "rounded" else ("<", size + unit)
    if size == 0 and question.rounding != "rounded":
        inner = (">", -unit)
    results = []
    for relation, end in (inner, outer):
        if printed < 0:
            relation, end = relation.translate(str.maketrans("<>", "><")), -end
        claim = Claim(value.term, relation, lift(end), question.scope)
        results.append(decide_claim(claim, clock.share(0.5 * clock.left)))
        if results[-1].verdict == "refuted":
            break
    return worst(results)


def _digits(value: Value, question: Printed, digits: int) -> str:
    comparison = Comparison(Claim(value.term, "==", lift(sp.S.Zero), question.scope), Context.of(question.scope))
    comparison.precision += 0 if comparison.is_heavy else 4 * digits
    found = comparison.value(value.term, comparison.space.draw(0))
    return "" if found is None else written(found, max(digits, 7))
