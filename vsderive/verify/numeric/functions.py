"""Each of sympy's functions, on exact rationals and on balls."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from math import comb, factorial, prod

import sympy as sp
from flint import acb, arb, fmpq

from vsderive.verify.numeric.balls import (
    HALF,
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
    real_part,
    sign,
    upper,
    whole_power,
)

_EXACT_TERMS = 300


def _everywhere(name: str) -> Callable[..., Value]:
    """A function with no branch cut. At a pole Arb gives an unbounded ball."""
    return lambda x: finite(getattr(ball(x), name)())


def _inside(name: str, low: int | None, high: int | None, closed: bool) -> Callable[..., Value]:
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


def _off_imaginary_cuts(name: str) -> Callable[..., Value]:
    def evaluate(x: Value) -> Value:
        if type(x) is acb and x.real.contains(0) and not abs(x.imag) < 1:
            raise Imprecise("on a branch cut")
        return finite(getattr(ball(x), name)())

    return evaluate


def _of_positive(method: Callable[..., Value], position: int = -1) -> Callable[..., Value]:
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


def _quotient(numerator: str | None, denominator: str) -> Callable[..., Value]:
    def evaluate(x: Value) -> Value:
        inverse = whole_power(getattr(ball(x), denominator)(), -1)
        return getattr(ball(x), numerator)() * inverse if numerator else inverse

    return evaluate


def _log(x: Value) -> Value:
    return finite(x.log(analytic=True)) if type(x) is acb else _real_log(x)


_real_log = _inside("log", 0, None, closed=False)
_atan = _off_imaginary_cuts("atan")


def _atan2(y: Value, x: Value) -> Value:
    if acb in (type(x), type(y)):
        raise Imprecise("not analytic")
    return finite(arb.atan2(ball(y), ball(x)))


def _gamma(x: Value) -> Value:
    whole = as_integer(x)
    if whole is not None and whole <= 0:
        raise Singular("a pole of the gamma function")
    if whole is not None and whole <= _EXACT_TERMS:
        return fmpq(factorial(whole - 1))
    return finite(ball(x).gamma())


def _rising(x: Value, count: Value) -> Value:
    whole = as_integer(count)
    if whole is not None and 0 <= whole <= _EXACT_TERMS:
        return prod((x + step for step in range(whole)), start=ONE)
    return finite(_gamma(x + count) * ball(x).rgamma())


def _binomial(top: Value, bottom: Value) -> Value:
    n, k = as_integer(top), as_integer(bottom)
    if k is not None and (k < 0 or (n is not None and 0 <= n < k)):
        return ZERO
    if n is not None and k is not None and n >= 0 and min(k, n - k) <= _EXACT_TERMS:
        return fmpq(comb(n, k))
    if k is not None and k <= 30:
        return _rising(top - k + 1, bottom) / factorial(k)
    if k is not None and real_part(top) < k - 1:
        return (-1 if k % 2 else 1) * _rising(-top, bottom) / _gamma(bottom + 1)
    return finite(_gamma(top + 1) * ball(bottom + 1).rgamma() * ball(top - bottom + 1).rgamma())


def _double_factorial(x: Value) -> Value:
    whole = as_integer(x)
    if whole is None or whole < -1:
        raise CannotEvaluate("the double factorial needs a whole number")
    if whole % 2:
        return _gamma(x + 2) / (whole_power(fmpq(2), (whole + 1) // 2) * _gamma((x + 3) / 2))
    return whole_power(fmpq(2), whole // 2) * _gamma(x / 2 + 1)


def _harmonic(x: Value, order: Value = ONE) -> Value:
    count, whole_order = as_integer(x), as_integer(order)
    if count is not None and whole_order is not None and 0 <= count <= _EXACT_TERMS:
        return sum((whole_power(fmpq(k), -whole_order) for k in range(1, count + 1)), ZERO)
    if order == 1:
        return finite(ball(x + 1).digamma()) + arb.const_euler()
    return _zeta(order) - _zeta(order, x + 1)


def _zeta(s: Value, shift: Value = ONE) -> Value:
    if s == 1:
        raise Singular("the pole of the zeta function")
    return _of_positive(acb.zeta)(s, shift)


def _polylog(order: Value, x: Value) -> Value:
    if x == 1 and order > 1:
        return _zeta(order)
    return _of_positive(lambda s, rest: (1 - rest).polylog(s))(order, 1 - x)


def _exponential_integral(x: Value) -> Value:
    return finite(ball(x).ei()) if sign(x) > 0 else -_of_positive(lambda z: z.expint(1))(-x)


def _lambert(x: Value) -> Value:
    if not real_part(x) > -(-arb(1)).exp():
        raise Imprecise("near the branch cut")
    return finite(ball(x).lambertw())


def _real_only(name: str) -> Callable[..., Value]:
    def evaluate(x: Value) -> Value:
        if type(x) is acb:
            raise Imprecise("no complex enclosure")
        return finite(getattr(ball(x), name)())

    return evaluate


def _absolute(x: Value) -> Value:
    if type(x) is acb:
        return x * sign(x)
    return between(lower(x), upper(x)) if type(x) is arb and x.contains(0) else abs(x)


def _sign(x: Value) -> Value:
    return x.sgn() if type(x) is arb else fmpq(sign(x))


def _floor(x: Value) -> Value:
    if type(x) is fmpq:
        return fmpq(x.floor())
    if type(x) is acb and x.real.contains_integer():
        raise Imprecise("across a jump")
    floor = real_part(x).floor()
    whole = as_integer(floor)
    return floor if whole is None else fmpq(whole)


def _larger(first: Value, second: Value) -> Value:
    if acb in (type(first), type(second)):
        return first if sign(first - second) > 0 else second
    if first >= second:
        return first
    return second if second >= first else ball(first).max(ball(second))


def _polynomial(name: str) -> Callable[..., Value]:
    def evaluate(degree: Value, x: Value) -> Value:
        if as_integer(degree) is None or degree < 0:
            raise CannotEvaluate("the degree is not a whole number")
        return finite(getattr(ball(x), name)(as_integer(degree)))

    return evaluate


def _fibonacci(x: Value) -> Value:
    if as_integer(x) is None or x < 0:
        raise CannotEvaluate("the index is not a whole number")
    return finite(arb.fib(as_integer(x)))


_PLAIN = ["exp", "sin", "cos", "tan", "sec", "sinh", "cosh", "tanh", "sech", "erf", "erfc", "erfi", "sinc"]

FUNCTIONS: dict[type, Callable[..., Value]] = {
    **{getattr(sp, name): _everywhere(name) for name in _PLAIN},
    sp.cot: _quotient("cos", "sin"),
    sp.csc: _quotient(None, "sin"),
    sp.coth: _quotient("cosh", "sinh"),
    sp.csch: _quotient(None, "sinh"),
    sp.log: lambda x, base=None: _log(x) if base is None else _log(x) * whole_power(_log(base), -1),
    sp.asin: _inside("asin", -1, 1, closed=True),
    sp.acos: _inside("acos", -1, 1, closed=True),
    sp.acosh: _inside("acosh", 1, None, closed=True),
    sp.atanh: _inside("atanh", -1, 1, closed=False),
    sp.atan: _atan,
    sp.acot: lambda x: _atan(whole_power(x, -1)),
    sp.atan2: _atan2,
    sp.asinh: _off_imaginary_cuts("asinh"),
    sp.erfinv: _real_only("erfinv"),
    sp.erfcinv: _real_only("erfcinv"),
    sp.gamma: _gamma,
    sp.factorial: lambda x: _gamma(x + 1),
    sp.factorial2: _double_factorial,
    sp.binomial: _binomial,
    sp.RisingFactorial: _rising,
    sp.FallingFactorial: lambda x, count: _rising(x - count + 1, count),
    sp.beta: lambda a, b: finite(_gamma(a) * _gamma(b) * ball(a + b).rgamma()),
    sp.loggamma: _of_positive(acb.lgamma),
    sp.polygamma: _of_positive(lambda order, x: x.polygamma(order)),
    sp.lowergamma: _of_positive(lambda s, x: x.gamma_lower(s)),
    sp.uppergamma: _of_positive(lambda s, x: x.gamma_upper(s)),
    sp.expint: _of_positive(lambda s, x: x.expint(s)),
    sp.besselj: _of_positive(lambda order, x: x.bessel_j(order)),
    sp.bessely: _of_positive(lambda order, x: x.bessel_y(order)),
    sp.besseli: _of_positive(lambda order, x: x.bessel_i(order)),
    sp.besselk: _of_positive(lambda order, x: x.bessel_k(order)),
    sp.Ci: _of_positive(acb.ci),
    sp.Si: _everywhere("si"),
    sp.Ei: _exponential_integral,
    sp.LambertW: _lambert,
    sp.harmonic: _harmonic,
    sp.zeta: _zeta,
    sp.polylog: _polylog,
    sp.fibonacci: _fibonacci,
    sp.hermite: _polynomial("hermite_h"),
    sp.legendre: _polynomial("legendre_p"),
    sp.laguerre: _polynomial("laguerre_l"),
    sp.chebyshevt: _polynomial("chebyshev_t"),
    sp.chebyshevu: _polynomial("chebyshev_u"),
    sp.Abs: _absolute,
    sp.sign: _sign,
    sp.Heaviside: lambda x, at_zero=HALF: at_zero if x == 0 else (_sign(x) + 1) / 2,
    sp.DiracDelta: lambda x, *_: ZERO * whole_power(x, -1),
    sp.KroneckerDelta: lambda i, j: fmpq(sign(i - j) == 0),
    sp.floor: _floor,
    sp.ceiling: lambda x: -_floor(-x),
    sp.frac: lambda x: x - _floor(x),
    sp.Mod: lambda x, modulus: x - modulus * _floor(x * whole_power(modulus, -1)),
    sp.Max: lambda *values: reduce(_larger, values),
    sp.Min: lambda *values: -reduce(_larger, [-value for value in values]),
    sp.asec: lambda x: FUNCTIONS[sp.acos](whole_power(x, -1)),
    sp.acsc: lambda x: FUNCTIONS[sp.asin](whole_power(x, -1)),
    sp.acoth: lambda x: FUNCTIONS[sp.atanh](whole_power(x, -1)),
    sp.catalan: lambda n: _binomial(2 * n, n) * whole_power(n + 1, -1),
    sp.bernoulli: lambda n, x=ONE: _polynomial("bernoulli_poly")(n, x),
    sp.hermite_prob: lambda n, x: FUNCTIONS[sp.hermite](n, x / arb(2).sqrt()) / arb(2).sqrt() ** n,
    sp.re: lambda x: x,
    sp.im: lambda x: ZERO,
    sp.conjugate: lambda x: x,
}

# For arguments that hold the imaginary unit. None of these is analytic.
OF_COMPLEX: dict[type, Callable[..., Value]] = {
    sp.Abs: lambda z: abs(acb(z)),
    sp.re: lambda z: acb(z).real,
    sp.im: lambda z: acb(z).imag,
    sp.conjugate: lambda z: acb(z).conjugate(),
    sp.arg: lambda z: acb(z).arg(),
}

CONSTANTS: dict[sp.Expr, Callable[[], Value]] = {
    sp.pi: arb.pi,
    sp.E: arb.const_e,
    sp.EulerGamma: arb.const_euler,
    sp.Catalan: arb.const_catalan,
    sp.GoldenRatio: lambda: (1 + arb(5).sqrt()) / 2,
    sp.I: lambda: acb(0, 1),
}
