"""Limits: from germs, which is rigorous, or else from an estimate."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

from flint import arb, ctx, fmpq

from vsderive.evaluation import estimates
from vsderive.evaluation.approaches import Approach, line
from vsderive.evaluation.formulas import NoFormula, plain
from vsderive.evaluation.program import Operation, Setting, Values, compiled, evaluates, limiting
from vsderive.functions.balls import (
    ONE,
    ZERO,
    CannotEvaluate,
    Imprecise,
    Infinite,
    Singular,
    Undefined,
    Value,
    as_integer,
    ball,
    radius,
    two_to,
    upper,
)
from vsderive.language.lowering import slot
from vsderive.language.terms import INFINITY, Term, number

_STARTS = (2**12, 2**80, 2**4000)  # as powers of 2; at the last, even log(log(t)) has passed most constants
_PHASES = (fmpq(47, 43), fmpq(181, 43))


class Way(NamedTuple):
    """`x` tends to `point`, which may be infinite, from above (side 1) or from below (side -1)."""

    x: Term
    point: Value
    side: int


def approached(term: Term, way: Way, setting: Setting, values: Values) -> list[Value]:
    """Infinities, or balls that hold all that the term approaches. Raises Imprecise if it has no germ.

    The first covers the whole way. Any others cover the even and the odd numbers, or two phases of a wave.
    Where the sign alternates, only whole numbers can be meant, and the first is left out.
    """
    is_far = isinstance(way.point, Infinite)
    is_whole = is_far and bool(way.x.value.is_integer)
    straight = line(ZERO if is_far else way.point, fmpq(-way.side if is_far else way.side), is_far)
    for bits, terms in product(_STARTS, (3, 7)):

        def along(
            germ: list, is_whole: bool, phase: arb | None = None, bits: int = bits, terms: int = terms
        ) -> Approach:
            return Approach({way.x.value: germ}, setting, values, two_to(bits), terms, is_whole, phase)

        approach, found = along(straight, is_whole), []
        with suppress(Imprecise):
            found.append(approach.limit(approach.of(term)))
        if found and is_narrow(found[0]):
            return found
        with suppress(Imprecise, NoFormula):
            if approach.alternates and is_far:
                ways = [along(line(odd, fmpq(-2 * way.side), True), True) for odd in (ZERO, ONE)]
                return [each.limit(each.of(term)) for each in ways]
            if approach.angles and approach.takes_every_phase(way.x, may_be_whole=is_far):
                ways = [along(straight, is_whole, arb(phase, 1e-9)) for phase in _PHASES]
                return [*(found or [arb(0, "inf")]), *(each.limit(each.of(term)) for each in ways)]
        if found and terms > 3:
            return found
    raise Imprecise("its limit has no enclosure")


def is_narrow(value: Value) -> bool:
    return isinstance(value, Infinite) or bool(
        radius(value) <= (1 + upper(value).min(two_to(999))) * two_to(-ctx.prec // 3)
    )


def differ(first: Value, second: Value) -> bool:
    if isinstance(first, Infinite) or isinstance(second, Infinite):
        other = second if isinstance(first, Infinite) else first
        return first != second if isinstance(other, Infinite) else ball(other).is_finite()
    return not ball(first - second).contains(0)


def one_sided(term: Term, way: Way, setting: Setting, values: Values) -> Value | None:
    """The limit, or None if the term is not real on that side."""
    with suppress(Imprecise):
        found = approached(term, way, setting, values)
        if differ(*(found * 2)[-2:]):
            raise Undefined("it oscillates for ever, and has no limit")
        if all(map(is_narrow, found)):
            return found[0]
    try:
        return estimates.Extrapolation(term, way, setting, values).limit()
    except (Undefined, Singular):
        return None


@evaluates("limit")
def _limit_operation(term: Term) -> Operation:
    return limiting(term, _limit)


def _limit(term: Term, setting: Setting, values: Values) -> Value:
    body, x, end = term.args
    if end is INFINITY and body.kind in ("sum", "product") and body.args[3] is x:
        series = body.with_args(*body.args[:3], INFINITY)
        if x.value not in series.free:
            return compiled(series)(setting, values)
    point = compiled(end)(setting, values)
    sides = [-point.sign] if isinstance(point, Infinite) else [1 if side == "+" else -1 for side in term.value]
    limits = (one_sided(body, Way(x, point, side), setting, values) for side in sides)
    found = [value for value in limits if value is not None]  # at the edge of the domain it is taken from inside
    if not found:
        raise CannotEvaluate("the expression is not real near the limit point")
    if differ(found[0], found[-1]):
        raise Undefined("the limits from the left and from the right differ")
    return found[0]


def at_infinity(term: Term, arguments: Sequence[Value]) -> Value:
    """What a function or a power tends to, where one of its arguments is infinite."""
    slots = [slot(place) for place in range(len(arguments))]
    moving = [Way(x, value, -value.sign) for x, value in zip(slots, arguments, strict=True) if type(value) is Infinite]
    if len(moving) > 1:
        raise CannotEvaluate("two arguments are infinite")
    values = {x.value: value for x, value in zip(slots, arguments, strict=True)}
    found = approached(term.with_args(*slots), moving[0], Setting(), values)
    if len(found) > 1 or not is_narrow(found[0]):
        raise CannotEvaluate("a function has no value at infinity")
    return found[0]


@evaluates("derivative")
def _derivative_operation(term: Term) -> Operation:
    return limiting(term, _derivative)


def _derivative(term: Term, setting: Setting, values: Values) -> Value:
    """One whose order is a variable, or that has no formula."""
    body, x, point, order = term.args
    count = as_integer(compiled(order)(setting, values))
    if count is None or not 0 <= count <= 8:
        raise CannotEvaluate("the order of the derivative is not a small whole number")
    if (taken := plain(term.with_args(body, x, point, number(count)))).kind != "derivative":
        return compiled(taken)(setting, values)
    return estimates.differenced(body, x, count, setting, {**values, x.value: compiled(point)(setting, values)})
