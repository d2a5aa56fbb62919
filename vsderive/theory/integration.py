"""Exact integrals of one smooth piece of a kernel."""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Any

import sympy as sp
from flint import arb
from sympy import Expr

from vsderive.errors import InputError
from vsderive.theory.symbols import multiplied_out, u

DIGITS = 30
_MOST_WORK = 10**8


class Constant(sp.Integral):
    """An integral that remembers its value. sympy would redo the quadrature each time it wonders about the sign."""

    def doit(self, **hints: object) -> Expr:
        """A result is often evaluated as a whole, and sympy may never return from this part of it."""
        return self

    def _eval_evalf(self, prec: int) -> Expr | None:
        if self.free_symbols or self.variables != [u]:
            return None
        return evaluate(self, max(DIGITS, prec // 3))


@cache
def integrate(expr: Expr, low: Expr, high: Expr) -> Expr:
    """A closed form for the usual families of kernels, and otherwise the unevaluated integral.

    sympy's own `integrate` takes seconds on some of these, and may never return on others.
    """
    if low == high or expr == 0:
        return sp.S.Zero
    waves = expr.has(sp.sin, sp.cos, sp.sinh, sp.cosh)
    products = multiplied_out((expr.rewrite(sp.exp) if waves else expr).replace(sp.exp, _collected), [u])
    terms = [_term(number * term) for term, number in products.items()]
    known = [term for term in terms if term is not None]
    if len(known) == len(terms):
        total = sp.Add(*(weight * moment(power, rate, low, high) for weight, moment, power, rate in known))
        return sp.expand(sp.re(sp.expand_complex(total))) if waves else total
    integral = sp.Integral(expr, (u, low, high))
    if integral.free_symbols:
        return integral
    if (value := _beta_integral(expr, low, high)) is not None:
        return value
    # A constant that is zero must not pass for a leading coefficient.
    return sp.S.Zero if evaluate(integral) == 0 else Constant(*integral.args)


def definite(expr: Expr, low: Expr, high: Expr) -> Expr:
    """The same for a piece anywhere on the line, with Gaussians that have any centre, and with erf."""
    if low is -sp.oo:
        middle = sp.S.Zero if high is sp.oo else high
        return definite(expr.xreplace({u: -u}), -middle, sp.oo) + definite(expr, middle, high)
    if low == high:
        return sp.S.Zero
    if not expr.has(sp.erf) and all(_centre(each.exp) == 0 for each in expr.atoms(sp.exp)):
        return integrate(expr, low, high)
    groups: dict[tuple[Expr, Expr], Expr] = {}
    for term, number in multiplied_out(expr, [u]).items():
        exponent = sp.expand(sp.Add(*(each.exp for each in sp.Mul.make_args(term) if isinstance(each, sp.exp))))
        key = _centre(exponent), term.as_independent(sp.erf, as_Add=False)[1]
        groups[key] = groups.get(key, sp.S.Zero) + number * term / key[1]
    return sp.Add(*(_centred(rest, ramp, centre, low, high) for (centre, ramp), rest in groups.items()))


def _centre(exponent: Expr) -> Expr:
    """Where a quadratic exponent turns; 0 for any other."""
    if not exponent.is_polynomial(u) or sp.degree(exponent, u) != 2:
        return sp.S.Zero
    return sp.cancel(-exponent.diff(u).subs(u, 0) / exponent.diff(u, 2))


def _collected(exponent: Expr) -> Expr:
    """An exponential with one coefficient for each power of u, so that those that cancel are seen to."""
    return sp.Mul(*(sp.exp(sp.factor(number) * term) for term, number in multiplied_out(exponent, [u]).items()))


def _centred(rest: Expr, ramp: Expr, centre: Expr, low: Expr, high: Expr) -> Expr:
    """∫ rest × ramp, where ramp is 1 or holds erf."""
    if ramp == 1:
        return integrate(rest.xreplace({u: u + centre}), low - centre, high if high is sp.oo else high - centre)
    start = sp.Dummy(real=True)
    beyond = _centred(rest, sp.S.One, centre, start, sp.oo) if rest.has(sp.exp) else sp.nan
    if beyond.has(sp.erf, sp.Integral, sp.nan):
        return integrate(rest * ramp, low, high)
    beyond = beyond.xreplace({start: u})
    first, last = (0 if end is sp.oo else (beyond * ramp).subs(u, end) for end in (low, high))
    return first - last + definite(beyond * ramp.diff(u), low, high)


def enclosure(expr: Expr, digits: int = DIGITS, values: Mapping[Expr, Expr] | None = None) -> Any:
    """The value of a constant, which may hold integrals, as one of Arb's balls; None if it has no real value.

    mpmath, and so sympy's `evalf`, has one precision for all threads, and changes it as it works.
    """
    from vsderive.evaluation import Setting, compiled
    from vsderive.functions.balls import NoValue, ball, precision

    plain = expr.xreplace({each: sp.Integral(*each.args) for each in expr.atoms(Constant)})
    try:
        # The quadrature aims at a third of the working precision.
        with precision(9 * digits):
            setting = Setting(work_left=_MOST_WORK)
            given = {symbol: compiled(value)(setting, {}) for symbol, value in (values or {}).items()}
            value = ball(compiled(plain)(setting, given))
    except NoValue:
        return None
    return value if type(value) is arb and value.is_finite() else None


@lru_cache(maxsize=4096)
def evaluate(expr: Expr, digits: int = DIGITS, place: Expr | None = None) -> Expr:
    """The same as a number, or nan. `place` is the value of u."""
    if expr.is_Rational:
        return sp.Float(expr, digits)
    if (value := enclosure(expr, digits, {} if place is None else {u: place})) is None:
        return sp.nan
    if value.contains(0):
        return sp.S.Zero if value.rad() < 10.0 ** (-digits // 2) else sp.nan
    mantissa, exponent = value.mid().man_exp()
    return sp.Float((int(mantissa < 0), abs(int(mantissa)), int(exponent)), digits)


def to_float(expr: Expr) -> float:
    if (value := expr if expr.is_infinite else evaluate(expr)) is sp.nan:
        raise InputError(f"the constant {str(expr)[:80]} has no real value that can be computed")
    return float(value)


def _term(term: Expr) -> tuple[Expr, Callable[..., Expr], Expr, Expr] | None:
    """Recognise weight × u**power × exp(-rate u**2), and the same with exp(-rate u)."""
    weight, rest = term.as_independent(u, as_Add=False)
    power = decay = sp.S.Zero
    for factor in sp.Mul.make_args(rest):
        base, exponent = factor.as_base_exp()
        if base == u:
            power += exponent
        elif base == sp.E:
            decay -= exponent
        elif factor != 1:
            return None
    if power.has(u) or not (power + 1).is_positive or (decay != 0 and not power.is_Integer):
        return None
    if not (rate := sp.factor(decay / u**2)).has(u) and rate.is_nonnegative:
        return weight, _gaussian_integral, power, rate
    if not (rate := sp.expand(decay / u)).has(u) and rate.is_zero is False:
        return weight, _exponential_integral, power, rate
    return None


def _exponential_integral(power: Expr, rate: Expr, low: Expr, high: Expr) -> Expr:
    first, last = (0 if end is sp.oo else end**power * sp.exp(-rate * end) for end in (low, high))
    by_parts = power * _exponential_integral(power - 1, rate, low, high) if power else 0
    return sp.expand_mul((first - last + by_parts) / rate)


def _gaussian_integral(power: Expr, rate: Expr, low: Expr, high: Expr) -> Expr:
    if rate == 0:
        return (high ** (power + 1) - low ** (power + 1)) / (power + 1)
    if power == 0:
        top = 1 if high is sp.oo else sp.erf(sp.sqrt(rate) * high)
        return sp.sqrt(sp.pi) / (2 * sp.sqrt(rate)) * (top - sp.erf(sp.sqrt(rate) * low))
    first, last = (0 if end is sp.oo else end ** (power - 1) * sp.exp(-rate * end**2) for end in (low, high))
    by_parts = (power - 1) * _gaussian_integral(power - 2, rate, low, high) if power > 1 else 0
    return sp.expand_mul((first - last + by_parts) / (2 * rate))


def _beta_integral(expr: Expr, low: Expr, high: Expr) -> Expr | None:
    """∫ polynomial × (a + b u²)^q from 0 to where the base vanishes, or to ∞: the semicircle and Student's t."""
    powers = [each for each in sp.Mul.make_args(expr) if not each.is_polynomial(u)]
    if low != 0 or len(powers) != 1 or not (powers[0].is_Pow and powers[0].exp.is_Rational):
        return None
    base, q = powers[0].args
    a, b = base.subs(u, 0), sp.expand((base - base.subs(u, 0)) / u**2)
    if b.has(u) or not a.is_positive or not (b.is_positive if high is sp.oo else base.subs(u, high) == 0):
        return None
    total = sp.S.Zero
    for (power,), weight in sp.Poly(expr / powers[0], u).terms():
        first = sp.Rational(power + 1, 2)
        second = -q - first if high is sp.oo else q + 1
        if second <= 0:
            return None
        total += (
            weight * a**q * (a / abs(b)) ** first * sp.gamma(first) * sp.gamma(second) / sp.gamma(first + second) / 2
        )
    return total
