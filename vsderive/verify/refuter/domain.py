"""Whether a claim, as it was written, is defined at a point. sympy may have simplified the evidence away."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from flint import acb, fmpq

from vsderive.language import Claim, Range, Requirement
from vsderive.verify.numeric.balls import (
    CannotEvaluate,
    Imprecise,
    Infinite,
    LeftOut,
    Singular,
    Undefined,
    Value,
    as_integer,
    ball,
)
from vsderive.verify.numeric.operations import truth
from vsderive.verify.numeric.program import Setting, Values, compiled

_FRACTIONS = [fmpq(k, 997) for k in (3, 311, 683, 994)]
_DISTANCES = [fmpq(1, 97), fmpq(10, 7), fmpq(1000, 7)]


def check_domain(claim: Claim, setting: Setting, values: Values) -> None:
    """Raise LeftOut, Singular or Undefined if a requirement is broken."""
    moving = claim.remainder.args[1] if claim.remainder is not None else None
    for need in sorted(claim.requires, key=lambda need: need.need not in ("smooth", "ordered")):
        is_local = any(r.kind == "limit" for r in need.ranges) or (moving is not None and need.expression.has(moving))
        is_negligible = need.need != "nonnegative" and any(r.kind == "integral" for r in need.ranges)
        is_shown = need.need == "finite" and (claim.lhs.has(need.expression) or claim.rhs.has(need.expression))
        if not (is_local or is_negligible or is_shown):
            for inner in _within(need.ranges, setting, values):
                if truth(need.where, setting, inner):
                    _check(need, setting, inner)


def _check(need: Requirement, setting: Setting, values: Values) -> None:
    if need.need in ("nonnegative", "finite"):
        with suppress(CannotEvaluate):
            value = compiled(need.expression)(setting, values)
            if need.need == "finite" and isinstance(value, Infinite) and not setting.functions:
                raise Undefined(f"{need.source} diverges")
            if need.need == "nonnegative" and not isinstance(value, Infinite | acb) and value < 0:
                raise Undefined(f"{need.source} is not real")
        return
    value = compiled(need.expression)(setting, values)
    if isinstance(value, Infinite):
        return
    if need.need == "ordered":
        if value < 0:
            raise LeftOut(f"{need.source} runs backwards")
        return
    if need.need == "invertible":
        value = value.det()
    if value == 0:
        raise (Singular if need.need == "nonzero" else LeftOut)(f"{need.source} is singular")
    if type(value) is not fmpq and ball(value).contains(0):
        raise Imprecise("too near a singular point")


def _within(ranges: Sequence[Range], setting: Setting, values: Values) -> Iterator[Values]:
    """The values, with a few choices for each bound variable."""
    if not ranges:
        yield values
        return
    first, *rest = ranges
    low, high = (compiled(end)(setting, values) for end in (first.low, first.high))
    choices = _whole_numbers(low, high) if first.kind == "sum" else _reals(low, high)
    for choice in choices[:: 1 if len(rest) < 1 else 3]:
        yield from _within(rest, setting, {**values, first.symbol: choice})


def _whole_numbers(low: Value, high: Value) -> list[Value]:
    first = None if isinstance(low, Infinite) else as_integer(low)
    last = None if isinstance(high, Infinite) else as_integer(high)
    if (first is None and not isinstance(low, Infinite)) or (last is None and not isinstance(high, Infinite)):
        return []
    first = first if first is not None else (last or 0) - 12
    last = last if last is not None else first + 24
    return [fmpq(k) for k in dict.fromkeys([*range(first, last + 1)[:24], *range(first, last + 1)[-4:]])]


def _reals(low: Value, high: Value) -> list[Value]:
    if isinstance(low, Infinite) and isinstance(high, Infinite):
        return [side * distance for side in (1, -1) for distance in _DISTANCES]
    if isinstance(low, Infinite) or isinstance(high, Infinite):
        end, far = (high, low) if isinstance(low, Infinite) else (low, high)
        return [end + far.sign * distance for distance in _DISTANCES]
    return [low + (high - low) * fraction for fraction in _FRACTIONS] if low < high or high < low else []
