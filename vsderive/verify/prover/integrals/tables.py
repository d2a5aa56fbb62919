"""Gaussian, gamma and beta integrals and their relatives, each with its condition for convergence."""

from __future__ import annotations

import sympy as sp

from vsderive.verify.prover.algebra.factor_shapes import Shape, binomial_parts, coefficients, harmonics, power_terms
from vsderive.verify.prover.core import NONZERO, POSITIVE, Context, NoProof
from vsderive.verify.prover.integrals.antiderivatives import Interval

_S, _E = sp.Dummy("s", positive=True), sp.Dummy("e", real=True)


def gaussian_moment(term: sp.Expr, interval: Interval) -> sp.Expr:
    """Over the whole line: t**n * exp(b t - a t**2), times waves or one erf. Moments are derivatives in b."""
    if interval.ends == (0, sp.oo) and term.has(sp.sin, sp.cos, sp.erf) and term.subs(interval.t, -interval.t) == term:
        line = Interval(-sp.oo, sp.oo, interval.outer)
        return gaussian_moment(term.subs(interval.t, line.t), line) / 2
    if interval.ends != (-sp.oo, sp.oo):
        raise NoProof
    t, context, b = interval.t, interval.outer, _E
    shape = Shape.of(term, t, interval.inner)
    level, slope, curvature = coefficients(shape.exponent, t, 2)
    if not (shape.power.is_Integer and shape.power >= 0):
        raise NoProof
    context.require(-curvature, POSITIVE)
    mean, variance = -b / (2 * curvature), -1 / (2 * curvature)
    if not shape.bases:
        expected = sp.Add(
            *(
                sp.exp(-variance * w**2 / 2) * (cosine * sp.cos(w * mean) + sine * sp.sin(w * mean))
                for w, cosine, sine in harmonics(shape.waves, t)
            )
        )
    else:
        function, power = shape.bases.popitem()
        if shape.bases or shape.waves != 1 or power != 1 or not isinstance(function, sp.erf):
            raise NoProof
        offset, scale = coefficients(function.args[0], t, 1)
        expected = sp.erf((offset + scale * mean) / sp.sqrt(1 + 2 * scale**2 * variance))
    generating = sp.sqrt(2 * sp.pi * variance) * sp.exp(level + b * mean / 2) * expected
    return shape.constant * generating.diff(b, shape.power).subs(b, slope)


def mellin_transform(term: sp.Expr, interval: Interval) -> sp.Expr:
    """From 0 to 1 or to infinity: t**(s - 1) times a known function. Powers of log(t) are derivatives in s."""
    if interval.low != 0 or interval.high not in (1, sp.oo):
        raise NoProof
    t, context = interval.t, interval.outer
    shape = Shape.of(term, t, interval.inner)
    logs = _pop_logs(shape, sp.log(t))
    s = shape.power + 1
    if shape.exponent != 0 or shape.waves != 1 or any(base.has(sp.exp) for base in shape.bases):
        if interval.high == 1:
            raise NoProof
        transform = _exponential_transform(shape, s, t, context)
    elif interval.high == 1 and not shape.bases:
        context.require(s, POSITIVE)
        transform = 1 / _S
    else:
        return _binomial_transform(shape, logs, interval)
    return shape.constant * transform.diff(_S, logs).subs(_S, s)


def _pop_logs(shape: Shape, logarithm: sp.Expr) -> int:
    """How many factors of the logarithm there are; they are taken out of the shape."""
    count = 0
    for sign in (1, -1):
        power = shape.bases.pop(sign * logarithm, sp.S.Zero)
        if not (power.is_Integer and power >= 0):
            raise NoProof
        shape.constant *= sign**power
        count += int(power)
    return count


def _exponential_transform(shape: Shape, s: sp.Expr, t: sp.Symbol, context: Context) -> sp.Expr:
    if shape.waves != 1:
        level, slope = coefficients(shape.exponent, t, 1)
        parts = (_wave_transform(shape, -slope, *harmonic, s, t, context) for harmonic in harmonics(shape.waves, t))
        return sp.exp(level) * sp.Add(*parts)
    if shape.bases:
        raise NoProof
    terms = power_terms(shape.exponent, t)
    level = terms.pop(sp.S.Zero, 0)
    for coefficient in terms.values():
        context.require(-coefficient, POSITIVE)
    (p, a), *others = terms.items()
    if not others:
        context.require(s / p, POSITIVE)
        return sp.exp(level) * sp.gamma(_S / p) * (-a) ** (-_S / p) / (context.sign(p) * p)
    if len(others) > 1 or others[0][0] != -p:
        raise NoProof
    b, order = others[0][1], s / p
    bessel = 2 * (b / a) ** (order / 2) * sp.besselk(order, 2 * sp.sqrt(a * b))
    return _only_at(s, sp.exp(level) * bessel / (context.sign(p) * p))


def _only_at(s: sp.Expr, value: sp.Expr) -> sp.Expr:
    """A transform known at one s only: any derivative of it is undefined."""
    return value * _NoDerivative(_S - s)


class _NoDerivative(sp.Function):
    @classmethod
    def eval(cls, gap: sp.Expr) -> sp.Expr | None:
        return sp.S.One if gap == 0 else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        raise NoProof


def _wave_transform(
    shape: Shape, rate: sp.Expr, w: sp.Expr, cosine: sp.Expr, sine: sp.Expr, s: sp.Expr, t: sp.Symbol, context: Context
) -> sp.Expr:
    if shape.bases:
        return _cauchy_transform(shape, rate, w, cosine, sine, s, t, context)
    if rate != 0:
        context.require(rate, POSITIVE)
        if s == 0 and cosine == 0:
            return _only_at(s, sine * sp.atan(w / rate))
        context.require(s, POSITIVE)
        angle = _S * sp.atan(w / rate)
        return sp.gamma(_S) * (cosine * sp.cos(angle) + sine * sp.sin(angle)) / (rate**2 + w**2) ** (_S / 2)
    side = context.sign(w)
    if not side:
        raise NoProof
    context.require(1 - s, POSITIVE)
    if s == 0 and cosine == 0:
        return _only_at(s, sine * side * sp.pi / 2)
    context.require(s, POSITIVE)
    return sp.gamma(_S) * (cosine * sp.cos(sp.pi * _S / 2) + side * sine * sp.sin(sp.pi * _S / 2)) / (side * w) ** _S


def _cauchy_transform(
    shape: Shape, rate: sp.Expr, w: sp.Expr, cosine: sp.Expr, sine: sp.Expr, s: sp.Expr, t: sp.Symbol, context: Context
) -> sp.Expr:
    """cos(w t)/(a + b t**2), and t sin(w t)/(a + b t**2). Higher powers of the divisor are derivatives in a."""
    (base, power), *others = shape.bases.items()
    a, b, p = binomial_parts(base, t)
    if others or rate != 0 or p != 2 or not (power.is_Integer and power < 0):
        raise NoProof
    if not (s.is_Integer and 0 < s <= -2 * power) or (sine if s % 2 else cosine) != 0:
        raise NoProof
    context.require(a / b, POSITIVE)
    width = sp.sqrt(_E / b)
    weight = (-1) ** ((s - 1) // 2) * width ** (s - 2) * (cosine if s % 2 else sine * sp.sign(w))
    first = weight * sp.pi * sp.exp(-width * sp.Abs(w)) / (2 * b)
    return _only_at(s, (-1) ** (power + 1) * first.diff(_E, -power - 1).subs(_E, a) / sp.factorial(-power - 1))


def _binomial_transform(shape: Shape, logs: int, interval: Interval) -> sp.Expr:
    """Beta integrals: t**(s - 1) * (a + b t**p)**e. Powers of log(a + b t**p) are derivatives in e."""
    t, context = interval.t, interval.outer
    logarithms = [sign * base for base in shape.bases for sign in (1, -1) if isinstance(sign * base, sp.log)]
    base_logs = _pop_logs(shape, logarithms[0]) if logarithms else 0
    if logarithms:
        shape.bases.setdefault(logarithms[0].args[0], sp.S.Zero)
    if not shape.bases or (logarithms and len(shape.bases) > 1):
        raise NoProof
    # The normal form has factored bases such as 1 - t**2, so they are multiplied together again.
    first = next(iter(shape.bases.values()))
    gaps = {base: sp.expand(power - first) for base, power in shape.bases.items()}
    if not all(gap.is_Integer and interval.inner.is_positive(base) for base, gap in gaps.items()):
        raise NoProof
    least = min(gaps.values())
    a, b, p = binomial_parts(sp.Mul(*gaps), t)
    total, e = sp.S.Zero, first + least
    for power, coefficient in power_terms(sp.Mul(*(base ** (gap - least) for base, gap in gaps.items())), t).items():
        s = shape.power + 1 + power
        if interval.high == 1 and e == -1 and not base_logs and (a == b or (a == -b and logs)):
            transform = _digamma_transform(a, b, p, s, context)
        else:
            transform = _beta_transform(a, b, p, s, e, interval)
        total += coefficient * transform.diff(_S, logs).diff(_E, base_logs).subs({_S: s, _E: e})
    return shape.constant * total


def _digamma_transform(a: sp.Expr, b: sp.Expr, p: sp.Expr, s: sp.Expr, context: Context) -> sp.Expr:
    """From 0 to 1, for 1/(1 + t**p); and for 1/(1 - t**p) up to an infinite constant, which log(t) removes."""
    context.require(p, POSITIVE)
    context.require(s, POSITIVE)
    if a == b:
        return (sp.polygamma(0, (_S / p + 1) / 2) - sp.polygamma(0, _S / (2 * p))) / (2 * p * a)
    return -sp.polygamma(0, _S / p) / (p * a)


def _beta_transform(a: sp.Expr, b: sp.Expr, p: sp.Expr, s: sp.Expr, e: sp.Expr, interval: Interval) -> sp.Expr:
    context = interval.outer
    if interval.high == 1 and sp.expand(a + b) != 0:
        raise NoProof
    context.require(p, POSITIVE if interval.high == 1 else NONZERO)
    for quantity in (a, s / p, *((e + 1,) if interval.high == 1 else (b, sp.factor(-e - s / p)))):
        context.require(quantity, POSITIVE)
    if interval.high == 1:
        return a**_E * sp.gamma(_S / p) * sp.gamma(_E + 1) / sp.gamma(_S / p + _E + 1) / p
    beta = sp.gamma(_S / p) * sp.gamma(-_E - _S / p) / sp.gamma(-_E)
    return a**_E * (a / b) ** (_S / p) * beta / (context.sign(p) * p)


def incomplete_gamma(term: sp.Expr, interval: Interval) -> sp.Expr:
    """t**(s - 1) * exp(-c t**p) over part of the positive axis."""
    t, context = interval.t, interval.outer
    shape = Shape.of(term, t, interval.inner)
    if shape.bases or shape.waves != 1 or not interval.inner.is_positive(t):
        raise NoProof
    level, c, p = binomial_parts(shape.exponent, t)
    order = (shape.power + 1) / p
    for quantity in (-c, p, order):
        context.require(quantity, POSITIVE)
    tails = [sp.gamma(order) if end == 0 else sp.uppergamma(order, -c * end**p) for end in interval.ends]
    return (
        shape.constant * sp.exp(level) * (-c) ** -order / p * (tails[0] - (0 if interval.high == sp.oo else tails[1]))
    )
