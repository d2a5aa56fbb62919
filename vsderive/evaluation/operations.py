"""Arithmetic, functions and conditions, on exact rationals and balls."""

from __future__ import annotations

import operator
from collections.abc import Callable
from contextlib import suppress
from functools import reduce

from flint import acb, arb, ctx, fmpq

from vsderive.evaluation import matrices
from vsderive.evaluation.formulas import holds, own_breaks
from vsderive.evaluation.limits import at_infinity
from vsderive.evaluation.program import (
    SETTING,
    Exhausted,
    Operation,
    Setting,
    Values,
    compiled,
    evaluates,
    failing,
    whole,
)
from vsderive.functions import CONSTANTS, FUNCTIONS
from vsderive.functions.balls import (
    SIGNS,
    CannotEvaluate,
    Imprecise,
    Infinite,
    LeftOut,
    NoValue,
    Singular,
    Undefined,
    Value,
    between,
    power,
    sign,
    two_to,
    whole_power,
)
from vsderive.language.terms import INFINITY, TERMS, Term

_RATIONAL = {"number", "add", "mul", "pow"}
# For arguments that hold the imaginary unit. None of these is analytic.
OF_COMPLEX: dict[str, Callable[..., Value]] = {
    "Abs": lambda z: abs(acb(z)),
    "re": lambda z: acb(z).real,
    "im": lambda z: acb(z).imag,
    "conjugate": lambda z: acb(z).conjugate(),
}


def constant_value(term: Term) -> Value | None:
    """The value, if it is made of numbers alone and is rational."""
    if term.kind == "number":
        return fmpq(term.value.numerator, term.value.denominator)
    if not term.kinds <= _RATIONAL:
        return None
    parts = list(map(constant_value, term.args))
    if any(part is None for part in parts):
        return None
    with suppress(NoValue):
        value = reduce({"add": operator.add, "mul": operator.mul, "pow": power}[term.kind], parts)
        return value if type(value) is fmpq else None
    return None


@evaluates("number", "add", "mul", "pow")
def _arithmetic(term: Term) -> Operation:
    if (value := constant_value(term)) is not None:
        return Operation(None, constant=value)
    if term.kind == "pow":
        exponent = constant_value(term.args[1])
        if exponent is None or exponent.q != 1 or _may_be_infinite(term):
            return _applying(power, term)
        count = int(exponent.p)
        return Operation(lambda base: whole_power(base, count), term.args[:1])
    combine = operator.add if term.kind == "add" else operator.mul
    if matrices.may_be_matrix(term):
        combine = matrices.on_alike(combine)
    return Operation(combine if len(term.args) == 2 else lambda *values: reduce(combine, values), term.args)


def _may_be_infinite(term: Term) -> bool:
    return term.has("integral", "limit") or holds(term, INFINITY)


def _applying(function: Callable[..., Value], term: Term) -> Operation:
    """A function has at infinity the value that it tends to."""

    def extended(*arguments: Value) -> Value:
        return at_infinity(term, arguments) if Infinite in map(type, arguments) else function(*arguments)

    return Operation(extended if _may_be_infinite(term) else function, term.args)


@evaluates("constant")
def _constant(term: Term) -> Operation:
    if term.value in CONSTANTS:
        return Operation(CONSTANTS[term.value][1])
    return Operation(None, constant=Infinite(1) if term is INFINITY else term.value == "True")


@evaluates("foreign")
def _foreign(term: Term) -> Operation:
    if not term.args and term.value.is_Float:
        negative, mantissa, exponent, _ = term.value._mpf_
        return Operation(None, constant=(-1) ** negative * int(mantissa) * fmpq(2) ** exponent)
    return failing(f"{getattr(term.value, '__name__', term.value)} has no numerical method")


@evaluates("function")
def _function(term: Term) -> Operation:
    function = FUNCTIONS[term.value].value
    assert function is not None
    if holds(term, TERMS.I) and term.value in OF_COMPLEX:
        return Operation(OF_COMPLEX[term.value], term.args)
    if holds(term, TERMS.I) and any(each.kind != "edge" for each in own_breaks(term)):
        return Operation(lambda *arguments: function(*map(_real, arguments)), term.args)
    return _applying(function, term)


def _real(value: Value) -> Value:
    if type(value) is acb and not value.imag.is_zero():
        raise Imprecise("a number may be complex")
    return value.real if type(value) is acb else value


@evaluates("declared")
def _declared(term: Term) -> Operation:
    function, orders = term.value
    key = (function.__name__, len(orders))

    def evaluate(setting: Setting, *arguments: Value) -> Value:
        if key not in setting.functions:
            raise CannotEvaluate(f"{key[0]} has no value")
        setting.spend(8)
        return setting.functions[key].evaluate(orders, arguments)

    return Operation(evaluate, [SETTING, *term.args])


@evaluates("beside")
def _beside(term: Term) -> Operation:
    return whole(term, _derivative_beside)


def _derivative_beside(term: Term, setting: Setting, values: Values) -> Value:
    """A derivative, where its function has a value. That its formula has none, as that of sinc at 0, shows nothing."""
    formula, function = term.args
    compiled(function)(setting, values)
    try:
        return compiled(formula)(setting, values)
    except (Singular, Undefined):
        raise LeftOut("the formula for a derivative has no value") from None


@evaluates("unless zero")
def _unless_zero(term: Term) -> Operation:
    """A derivative, unless it is at a kink. A wide ball is a piece of an integral, to which one point adds nothing."""

    def evaluate(gap: Value, value: Value) -> Value:
        if type(gap) is not acb and gap == 0:
            raise LeftOut("a derivative meets a kink")
        if (type(gap) is acb or (type(gap) is arb and gap.rad() < two_to(-ctx.prec * 3 // 4))) and gap.real.contains(0):
            raise Imprecise("too near a kink")
        return value

    return Operation(evaluate, term.args[::-1])


@evaluates("cases")
def _cases(term: Term) -> Operation:
    return whole(term, _taken_case)


def _taken_case(term: Term, setting: Setting, values: Values) -> Value:
    """Only the case taken is evaluated. Across a break, a real enclosure covers each case that may be taken."""
    possible: list[Value] = []
    for case, condition in zip(term.args[::2], term.args[1::2], strict=True):
        try:
            taken = truth(condition, setting, values)
            if taken is None and any(type(value) is acb for value in values.values()):
                raise Imprecise("across a break")
        except (Singular, Undefined) as error:
            raise Imprecise("across a break") if possible else error from None
        if taken is not False:
            try:
                possible.append(compiled(case)(setting, values))
            except (Singular, Undefined) as error:
                raise error if taken and not possible else Imprecise("across a break") from None
        if taken:
            return reduce(between, possible)
    raise Imprecise("across a break") if possible else Singular("no case applies")


def truth(condition: Term, setting: Setting, values: Values) -> bool | None:
    """Whether a condition holds, or None if the balls are too wide to tell."""
    try:
        return compiled(condition)(setting, values)
    except Imprecise:
        return None


@evaluates("compare")
def _compare(term: Term) -> Operation:
    if term.value not in SIGNS:
        return failing(f"{term.value} has no numerical method")
    signs, is_complex = SIGNS[term.value], holds(term, TERMS.I)

    def evaluate(left: Value, right: Value) -> bool:
        if Infinite in (type(left), type(right)):
            first, second = (side.sign if type(side) is Infinite else 0 for side in (left, right))
            return (first > second) - (first < second) in signs
        if matrices.is_matrix(left):
            return int(any(sign(gap) for gap in matrices.difference(left, right))) in signs
        if is_complex and term.value in ("==", "!="):
            return sign(abs(left - right)) in signs
        return sign(_real(left - right) if is_complex else left - right) in signs

    return Operation(evaluate, term.args)


@evaluates("not")
def _not(term: Term) -> Operation:
    return Operation(operator.not_, term.args)


@evaluates("and", "or")
def _connective(term: Term) -> Operation:
    return whole(term, _connected)


def _connected(term: Term, setting: Setting, values: Values) -> bool:
    """One part may settle it although another has no value, as in (x > 0) & (log(x) > 1)."""
    decisive, failures = term.kind == "or", []
    for part in term.args:
        try:
            if compiled(part)(setting, values) is decisive:
                return decisive
        except Exhausted:
            raise
        except NoValue as error:
            failures.append(error)
    if failures:
        raise min(failures, key=lambda error: not isinstance(error, CannotEvaluate))
    return not decisive
