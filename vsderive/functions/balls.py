"""The values that the evaluator works with, and the ways in which it can fail.

A value is an exact rational (fmpq), a real ball (arb), a complex ball (acb), a matrix of balls, or `Infinite`.
On a complex ball, every operation either is analytic throughout the ball or fails. Quadrature relies on that.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from flint import acb, arb, ctx, fmpq

Value = Any
ZERO, ONE, HALF = fmpq(0), fmpq(1), fmpq(1, 2)
SIGNS = {"==": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}  # of left - right
_EXACT_BITS = 4096  # a power that would be longer than this becomes a ball


class NoValue(Exception):
    """The evaluation gave no number."""

    culprit: object = None  # the innermost part of the formula that has none


class CannotEvaluate(NoValue):
    """There may be a value, but we cannot vouch for any."""


class Imprecise(CannotEvaluate):
    """A ball was too wide to go on with. More precision, or a smaller piece, may help."""


class Singular(NoValue):
    """A division by exactly zero, or a pole."""


class LeftOut(NoValue):
    """The claim says nothing here, such as outside a density's support."""


class Backwards(LeftOut):
    """A sum or product has reversed limits, on which conventions differ."""


class Diverges(NoValue):
    """A limiting process is proved to have no finite value. It may be infinite."""


class Undefined(NoValue):
    """Certainly not a real number, here and nearby."""


@dataclass(frozen=True)
class Infinite:
    """The value of `oo`, or of a sum, integral or limit that grows without bound."""

    sign: int

    def __add__(self, other: Value) -> Infinite:
        if isinstance(other, Infinite) and other != self:
            raise Undefined("infinity is subtracted from infinity")
        return self

    def __mul__(self, other: Value) -> Infinite:
        factor = other.sign if isinstance(other, Infinite) else sign(other)
        if factor == 0:
            raise CannotEvaluate("0 * oo")
        return Infinite(self.sign * factor)

    __radd__ = __add__
    __rmul__ = __mul__


_PRECISION = threading.RLock()


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """flint has one precision for the whole process, so threads take turns."""
    with _PRECISION, ctx.workprec(bits):
        yield


def ball(value: Value) -> Value:
    return arb(value) if type(value) is fmpq else value


def finite(value: Value) -> Value:
    if type(value) is not fmpq and not value.is_finite():
        raise Imprecise("the enclosure is unbounded")
    return value


def real_part(value: Value) -> Value:
    return value.real if type(value) is acb else value


def sign(value: Value) -> int:
    """The certain sign of a value. A complex ball has the sign of its real part, and never the sign 0."""
    real = real_part(value)
    if real > 0:
        return 1
    if real < 0:
        return -1
    if value == 0 and type(value) is not acb:
        return 0
    raise Imprecise("the sign is not certain")


def as_integer(value: Value) -> int | None:
    if type(value) is fmpq:
        return int(value.p) if value.q == 1 else None
    if type(value) is arb and value.is_exact() and value.is_integer() and abs(value) < 2**512:
        return int(value.unique_fmpz())
    return None


def between(low: Value, high: Value) -> arb:
    return ball(low).union(ball(high))


def widened(value: Value, error: arb) -> Value:
    spread = arb(0, error.abs_upper())
    return value + (acb(spread, spread) if type(value) is acb else spread)


def upper(value: Value) -> arb:
    """An upper bound on the magnitude."""
    return ball(value).abs_upper()


def lower(value: Value) -> arb:
    return ball(value).abs_lower()


def radius(value: Value) -> arb:
    return ball(value).rad()


@lru_cache(maxsize=256)
def two_to(exponent: int) -> arb:
    return arb((1, exponent))


def log2(magnitude: arb) -> float:
    """The logarithm of a magnitude of any size, as a float that is always finite."""
    if 1e-300 < (near := float(magnitude)) < 1e300 and magnitude.is_finite():
        return math.log2(near)
    if not magnitude.is_finite():
        return 1e300
    if not magnitude.mid() > 0:
        return -1e300
    return max(-1e300, min(1e300, float(magnitude.mid().log()) / 0.6931471805599453))


def power(base: Value, exponent: Value) -> Value:
    whole = as_integer(exponent)
    if whole is not None:
        return whole_power(base, whole)
    if type(base) is acb:
        return finite(base.pow(exponent, analytic=True))
    if type(base) is fmpq and base == 1:
        return ONE
    if base > 0:
        return _exact_root(base, exponent) or finite(ball(base) ** exponent)
    if base < 0:
        if type(exponent) is acb or ball(exponent).contains_integer():
            raise Imprecise("the exponent may be an integer")
        raise Undefined("a negative number has no real fractional power")
    if sign(exponent) > 0 and type(exponent) is not acb:
        return ZERO if base == 0 else between(ZERO, upper(base) ** exponent)
    raise Singular("a division by zero") if base == 0 and type(exponent) is not acb else Imprecise("near a pole")


def whole_power(base: Value, exponent: int) -> Value:
    if exponent < 0:
        if base == 0:
            raise Singular("a division by zero")
        return whole_power(finite(1 / base), -exponent)
    if type(base) is fmpq:
        if base.q == 1 and abs(base) <= 1:
            return base ** (exponent and 2 - exponent % 2)
        return base**exponent if base.height_bits() * exponent <= _EXACT_BITS else finite(arb(base) ** exponent)
    if exponent == 0:
        return ONE
    if type(base) is arb and base.rel_accuracy_bits() < 8:
        # Products of wide balls overshoot, and a square could seem negative.
        if exponent % 2:
            return finite(between(base.lower() ** exponent, base.upper() ** exponent))
        return finite(between(lower(base) ** exponent, upper(base) ** exponent))
    return finite(base**exponent)


def _exact_root(base: Value, exponent: Value) -> Value:
    if type(base) is not fmpq or type(exponent) is not fmpq or exponent.q > 12:
        return None
    degree = int(exponent.q)
    root = fmpq(base.p.root(degree), base.q.root(degree))
    return whole_power(root, int(exponent.p)) if root**degree == base else None
