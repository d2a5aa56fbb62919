"""The values of the built-in functions, on exact rationals and on balls."""

from __future__ import annotations

from collections.abc import Callable
from math import comb, factorial, prod

from flint import acb, arb, fmpq, fmpz

from vsderive.functions.balls import (
    ONE,
    ZERO,
    CannotEvaluate,
    Imprecise,
    Singular,
    Undefined,
    Value,
    as_integer,
    ball,
    between,
    finite,
    lower,
    power,
    real_part,
    sign,
    upper,
    whole_power,
)

_EXACT_TERMS = 300


def everywhere(name: str, at_zero: int | None = None) -> Callable[..., Value]:
    """A function with no branch cut. At a pole Arb gives an unbounded ball."""

    def evaluate(x: Value) -> Value:
        if type(x) is fmpq:
            return finite(getattr(arb(x), name)()) if x or at_zero is None else fmpq(at_zero)
        return finite(getattr(x, name)())

    return evaluate


def inside(name: str, low: int | None, high: int | None, closed: bool) -> Callable[..., Value]:
    """A function that is real and analytic while the real part lies between `low` and `high`."""

    def evaluate(x: Value) -> Value:
        real = real_part(x)
        if (low is None or real > low) and (high is None or real < high):
            return finite(getattr(ball(x), name)())
        if type(x) is not acb:
            if (low is not None and x < low) or (high is not None and x > high):
                raise Undefined(f"the argument of {name} is outside its real domain")
            if any(end is not None and x == end for end in (low, high)):
                if closed:
                    return finite(getattr(ball(x), name)())
                raise Singular(f"{name} is infinite")
        raise Imprecise("near a branch point")

    return evaluate


def off_imaginary_cuts(name: str) -> Callable[..., Value]:
    def evaluate(x: Value) -> Value:
        if type(x) is acb and x.real.contains(0) and not abs(x.imag) < 1:
            raise Imprecise("on a branch cut")
        return finite(getattr(ball(x), name)())

    return evaluate


def of_positive(method: Callable[..., Value], position: int = -1) -> Callable[..., Value]:
    """A special function, where the argument that has its branch cut is positive."""

    def evaluate(*arguments: Value) -> Value:
        main, is_complex = arguments[position], any(type(argument) is acb for argument in arguments)
        if not (real_part(main) > 0 or (main == 0 and not is_complex)):
            raise Imprecise("near a branch cut")
        value = finite(method(*map(acb, arguments)))
        return value if is_complex else _real(value)

    return evaluate


def _real(value: acb) -> arb:
    if not value.imag.contains(0):
        raise CannotEvaluate("the value is complex")
    return value.real


def log(x: Value) -> Value:
    return finite(x.log(analytic=True)) if type(x) is acb else ZERO if x == 1 else _real_log(x)


_real_log = inside("log", 0, None, closed=False)
atan = off_imaginary_cuts("atan")


def acot(x: Value) -> Value:
    return arb.pi() / 2 if type(x) is not acb and x == 0 else atan(whole_power(x, -1))


def root(x: Value, index: Value) -> Value:
    whole = as_integer(index)
    if whole is None and type(index) is not fmpq and not real_part(x) >= 0:
        raise Imprecise("the index may be odd")
    exponent = whole_power(index, -1)
    return signum(x) * power(absolute(x), exponent) if whole is not None and whole % 2 else power(x, exponent)


def atan2(y: Value, x: Value) -> Value:
    if acb in (type(x), type(y)):
        raise Imprecise("not analytic")
    if x == 0 and y == 0:
        raise Singular("the origin has no angle")
    return finite(arb.atan2(ball(y), ball(x)))


def gamma(x: Value) -> Value:
    whole = as_integer(x)
    if whole is not None and whole <= 0:
        raise Singular("a pole of the gamma function")
    if whole is not None and whole <= _EXACT_TERMS:
        return fmpq(factorial(whole - 1))
    return finite(ball(x).gamma())


def rising(x: Value, count: Value) -> Value:
    whole = as_integer(count)
    if whole is not None and 0 <= whole <= _EXACT_TERMS:
        return prod((x + step for step in range(whole)), start=ONE)
    if whole is not None and -_EXACT_TERMS <= whole < 0:
        return whole_power(rising(x + count, -count), -1)
    if whole is not None and whole > 0 and (start := as_integer(x)) is not None and start <= 0:
        return ZERO if start + whole > 0 else (-1) ** (whole % 2) * rising(1 - x - count, count)
    return finite(gamma(x + count) * ball(x).rgamma())


def binomial(top: Value, bottom: Value) -> Value:
    n, k = as_integer(top), as_integer(bottom)
    if k is not None and (k < 0 or (n is not None and 0 <= n < k)):
        return ZERO
    if n is not None and k is not None and n >= 0 and min(k, n - k) <= _EXACT_TERMS:
        return fmpq(comb(n, k))
    if k is not None and k <= 30:
        return rising(top - k + 1, bottom) / factorial(k)
    if k is not None and real_part(top) < k - 1:
        return (-1 if k % 2 else 1) * rising(-top, bottom) / gamma(bottom + 1)
    return finite(gamma(top + 1) * ball(bottom + 1).rgamma() * ball(top - bottom + 1).rgamma())


def double_factorial(x: Value) -> Value:
    whole = as_integer(x)
    if whole is None or whole < -1:
        raise CannotEvaluate("the double factorial needs a whole number")
    if whole % 2:
        return gamma(x + 2) / (whole_power(fmpq(2), (whole + 1) // 2) * gamma((x + 3) / 2))
    return whole_power(fmpq(2), whole // 2) * gamma(x / 2 + 1)


def harmonic(x: Value, order: Value = ONE) -> Value:
    count, whole_order = as_integer(x), as_integer(order)
    if count is not None and whole_order is not None and 0 <= count <= _EXACT_TERMS:
        return sum((whole_power(fmpq(k), -whole_order) for k in range(1, count + 1)), ZERO)
    if order == 1:
        return finite(ball(x + 1).digamma()) + arb.const_euler()
    return zeta(order) - zeta(order, x + 1)


def zeta(s: Value, shift: Value = ONE) -> Value:
    if s == 1:
        raise Singular("the pole of the zeta function")
    return of_positive(acb.zeta)(s, shift)


def polylog(order: Value, x: Value) -> Value:
    if x == 1 and order <= 1:
        raise Singular("the series of the polylogarithm diverges")
    if x == 1 and order > 1:
        return zeta(order)
    return of_positive(lambda s, rest: (1 - rest).polylog(s))(order, 1 - x)


def exponential_integral(x: Value) -> Value:
    return finite(ball(x).ei()) if sign(x) > 0 else -of_positive(lambda z: z.expint(1))(-x)


def lambert(x: Value) -> Value:
    if not real_part(x) > -(-arb(1)).exp():
        raise Imprecise("near the branch cut")
    return finite(ball(x).lambertw())


def real_only(name: str) -> Callable[..., Value]:
    def evaluate(x: Value) -> Value:
        if type(x) is acb:
            raise Imprecise("no complex enclosure")
        return finite(getattr(ball(x), name)())

    return evaluate


def absolute(x: Value) -> Value:
    if type(x) is acb:
        return x * sign(x)
    return between(lower(x), upper(x)) if type(x) is arb and x.contains(0) else abs(x)


def signum(x: Value) -> Value:
    return x.sgn() if type(x) is arb else fmpq(sign(x))


def floor(x: Value) -> Value:
    if type(x) is fmpq:
        return fmpq(x.floor())
    if type(x) is acb and x.real.contains_integer():
        raise Imprecise("across a jump")
    floor = real_part(x).floor()
    whole = as_integer(floor)
    return floor if whole is None else fmpq(whole)


def larger(first: Value, second: Value) -> Value:
    if acb in (type(first), type(second)):
        return first if sign(first - second) > 0 else second
    if first >= second:
        return first
    return second if second >= first else ball(first).max(ball(second))


def polynomial(name: str) -> Callable[..., Value]:
    def evaluate(degree: Value, x: Value) -> Value:
        whole = as_integer(degree)
        if whole is None or (whole < 0 and name not in _MIRRORS):
            raise CannotEvaluate("the degree is not a whole number")
        if whole < 0:
            factor, shift = _MIRRORS[name]
            return ZERO if whole + shift > 0 else factor * evaluate(-degree - shift, x)
        return finite(getattr(ball(x), name)(whole))

    return evaluate


# These families go on to negative degrees by their recurrences: p(-n) = factor * p(n - shift).
_MIRRORS = {"legendre_p": (1, 1), "chebyshev_t": (1, 0), "chebyshev_u": (-1, 2)}


def fibonacci(x: Value) -> Value:
    whole = as_integer(x)
    if whole is None or whole < 0:
        raise CannotEvaluate("the index is not a whole number")
    return fmpq(fmpz.fib_ui(whole)) if whole <= _EXACT_TERMS else finite(arb.fib(whole))


def delta(first: Value, second: Value) -> Value:
    gap = first - second
    is_unclear = type(gap) is arb and gap.contains(0) and not gap.is_zero()
    return between(ZERO, ONE) if is_unclear else fmpq(sign(gap) == 0)


def step(x: Value, at_zero: Value) -> Value:
    if type(x) is arb and x.contains(0):
        return between(between(ZERO, ONE), at_zero)
    return ONE if sign(x) > 0 else ZERO
