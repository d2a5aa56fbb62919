"""Gaussian, gamma and beta integrals and their relatives, each with its condition for convergence."""

from __future__ import annotations

import sympy as sp

from vsderive.verify.methods.antiderivatives import Interval
from vsderive.verify.methods.facts import NONZERO, POSITIVE, Facts, NoProof
from vsderive.verify.methods.shapes import Shape, binomial_parts, coefficients, harmonics, power_terms

_S, _E = sp.Dummy("s", positive=True), sp.Dummy("e", real=True)


def gaussian_moment(term: sp.Expr, interval: Interval) -> sp.Expr:
    """Over the whole line: t**n * exp(b t - a t**2), times waves or one erf. Moments are derivatives in b."""
    if interval.ends == (0, sp.oo) and term.has(sp.sin, sp.cos, sp.erf) and term.subs(interval.t, -interval.t) == term:
        line = Interval(-sp.oo, sp.oo, interval.outer)
        return gaussian_moment(term.subs(interval.t, line.t), line) / 2
    if interval.ends != (-sp.oo, sp.oo):
        raise NoProof
    t, facts, b = interval.t, interval.outer, _E
    shape = Shape.of(term, t, interval.inner)
    level, slope, curvature = coefficients(shape.exponent, t, 2)
    if not (shape.power.is_Integer and shape.power >= 0):
        raise NoProof
    facts.require(-curvature, POSITIVE)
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


def von_mises_moment(term: sp.Expr, interval: Interval) -> sp.Expr:
    """exp(a cos(t) + b sin(t)) times waves, over a period, or over half of one if the term is even."""
    t, (c, s) = interval.t, sp.symbols("c s", cls=sp.Dummy)
    shape, turns = Shape.of(term, t, interval.inner), (interval.high - interval.low) / (2 * sp.pi)
    rest, a = coefficients(shape.exponent.xreplace({sp.cos(t): c, sp.sin(t): s}), c, 1)
    level, b = coefficients(rest, s, 1)
    if shape.bases or shape.power != 0 or (a, b) == (0, 0) or sp.Tuple(level, a, b).has(t, s):
        raise NoProof
    if turns != 1 and not (interval.ends == (0, sp.pi) and term.subs(t, -t) == term):
        raise NoProof
    size, total = a if b == 0 else sp.sqrt(sp.trigsimp(a**2 + b**2)), sp.S.Zero
    for w, cosine, sine in harmonics(shape.waves, t):
        if not w.is_integer or (b != 0 and not w.is_Integer):
            raise NoProof
        turned = sp.expand(((a + sp.I * b) / size) ** w)
        real, imaginary = turned.coeff(sp.I, 0), turned.coeff(sp.I)
        total += sp.besseli(w, size) * (cosine * real + sine * imaginary)
    return shape.constant * sp.exp(level) * 2 * sp.pi * turns * total


def mellin_transform(term: sp.Expr, interval: Interval) -> sp.Expr:
    """From 0 to 1 or to infinity: t**(s - 1) times a known function. Powers of log(t) are derivatives in s."""
    if interval.low != 0 or interval.high not in (1, sp.oo):
        raise NoProof
    t, facts = interval.t, interval.outer
    shape = Shape.of(term, t, interval.inner)
    logs = _pop_logs(shape, sp.log(t))
    s = shape.power + 1
    if shape.exponent != 0 or shape.waves != 1 or any(base.has(sp.exp) for base in shape.bases):
        if interval.high == 1:
            raise NoProof
        transform = _exponential_transform(shape, s, t, facts)
    elif interval.high == 1 and not shape.bases:
        facts.require(s, POSITIVE)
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


def _exponential_transform(shape: Shape, s: sp.Expr, t: sp.Symbol, facts: Facts) -> sp.Expr:
    if shape.waves != 1:
        level, slope = coefficients(shape.exponent, t, 1)
        parts = (_wave_transform(shape, -slope, *harmonic, s, t, facts) for harmonic in harmonics(shape.waves, t))
        return sp.exp(level) * sp.Add(*parts)
    if len(shape.bases) == 1 and s == 1 and isinstance(function := next(iter(shape.bases)), sp.erf):
        (level, slope, curvature), (offset, scale) = (
            coefficients(shape.exponent, t, 2),
            coefficients(function.args[0], t, 1),
        )
        if (shape.bases[function], slope, offset) != (1, 0, 0):
            raise NoProof
        facts.require(-curvature, POSITIVE)
        return _only_at(s, sp.exp(level) * sp.atan(scale / sp.sqrt(-curvature)) / sp.sqrt(-sp.pi * curvature))
    if shape.bases:
        return _planck_transform(shape, s, t, facts)
    terms = power_terms(shape.exponent, t)
    level = terms.pop(sp.S.Zero, 0)
    for coefficient in terms.values():
        facts.require(-coefficient, POSITIVE)
    (p, a), *others = terms.items()
    if not others:
        facts.require(s / p, POSITIVE)
        return sp.exp(level) * sp.gamma(_S / p) * (-a) ** (-_S / p) / (facts.sign(p) * p)
    if len(others) > 1 or others[0][0] != -p:
        raise NoProof
    b, order = others[0][1], s / p
    bessel = 2 * (b / a) ** (order / 2) * sp.besselk(order, 2 * sp.sqrt(a * b))
    return _only_at(s, sp.exp(level) * bessel / (facts.sign(p) * p))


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
    shape: Shape, rate: sp.Expr, w: sp.Expr, cosine: sp.Expr, sine: sp.Expr, s: sp.Expr, t: sp.Symbol, facts: Facts
) -> sp.Expr:
    if shape.bases:
        return _cauchy_transform(shape, rate, w, cosine, sine, s, t, facts)
    if rate != 0:
        facts.require(rate, POSITIVE)
        if s == 0 and cosine == 0:
            return _only_at(s, sine * sp.atan(w / rate))
        facts.require(s, POSITIVE)
        angle = _S * sp.atan(w / rate)
        return sp.gamma(_S) * (cosine * sp.cos(angle) + sine * sp.sin(angle)) / (rate**2 + w**2) ** (_S / 2)
    side = facts.sign(w)
    if not side:
        raise NoProof
    facts.require(1 - s, POSITIVE)
    if s == 0 and cosine == 0:
        return _only_at(s, sine * side * sp.pi / 2)
    facts.require(s, POSITIVE)
    return sp.gamma(_S) * (cosine * sp.cos(sp.pi * _S / 2) + side * sine * sp.sin(sp.pi * _S / 2)) / (side * w) ** _S


def _cauchy_transform(
    shape: Shape, rate: sp.Expr, w: sp.Expr, cosine: sp.Expr, sine: sp.Expr, s: sp.Expr, t: sp.Symbol, facts: Facts
) -> sp.Expr:
    """cos(w t)/(a + b t**2), and t sin(w t)/(a + b t**2). Higher powers of the divisor are derivatives in a."""
    (base, power), *others = shape.bases.items()
    a, b, p = binomial_parts(base, t)
    if others or rate != 0 or p != 2 or not (power.is_Integer and power < 0):
        raise NoProof
    if not (s.is_Integer and 0 < s <= -2 * power) or (sine if s % 2 else cosine) != 0:
        raise NoProof
    facts.require(a / b, POSITIVE)
    width = sp.sqrt(_E / b)
    weight = (-1) ** ((s - 1) // 2) * width ** (s - 2) * (cosine if s % 2 else sine * sp.sign(w))
    first = weight * sp.pi * sp.exp(-width * sp.Abs(w)) / (2 * b)
    return _only_at(s, (-1) ** (power + 1) * first.diff(_E, -power - 1).subs(_E, a) / sp.factorial(-power - 1))


def _planck_transform(shape: Shape, s: sp.Expr, t: sp.Symbol, facts: Facts) -> sp.Expr:
    """1/(exp(c t) - 1) and 1/(exp(c t) + 1)."""
    (base, power), *others = shape.bases.items()
    sign, growth = base.as_coeff_Add()
    if others or power != -1 or shape.exponent != 0 or sign not in (1, -1) or not isinstance(growth, sp.exp):
        raise NoProof
    level, rate = coefficients(growth.args[0], t, 1)
    facts.require(rate, POSITIVE)
    facts.require(s - 1, POSITIVE)
    if level != 0:
        raise NoProof
    return sp.gamma(_S) * sp.zeta(_S) * (1 if sign < 0 else 1 - 2 ** (1 - _S)) / rate**_S


def _binomial_transform(shape: Shape, logs: int, interval: Interval) -> sp.Expr:
    """Beta integrals: t**(s - 1) * (a + b t**p)**e. Powers of log(a + b t**p) are derivatives in e."""
    t, facts = interval.t, interval.outer
    logarithms = [sign * base for base in shape.bases for sign in (1, -1) if isinstance(sign * base, sp.log)]
    base_logs = _pop_logs(shape, logarithms[0]) if logarithms else 0
    if logarithms:
        shape.bases.setdefault(logarithms[0].args[0], sp.S.Zero)
    if not shape.bases or (logarithms and len(shape.bases) > 1):
        raise NoProof
    # The normal form has factored bases such as 1 - t**2, so they are multiplied together again.
    first = next(iter(shape.bases.values()))
    gaps = {base: sp.expand(power - first) for base, power in shape.bases.items()}
    if not all(gap.is_Integer and interval.inner.positive(base) for base, gap in gaps.items()):
        raise NoProof
    least = min(gaps.values())
    a, b, p = binomial_parts(sp.Mul(*gaps), t)
    total, e = sp.S.Zero, first + least
    for power, coefficient in power_terms(sp.Mul(*(base ** (gap - least) for base, gap in gaps.items())), t).items():
        s = shape.power + 1 + power
        if interval.high == 1 and e == -1 and not base_logs and (a == b or (a == -b and logs)):
            transform = _digamma_transform(a, b, p, s, facts)
        else:
            transform = _beta_transform(a, b, p, s, e, interval)
        total += coefficient * transform.diff(_S, logs).diff(_E, base_logs).subs({_S: s, _E: e})
    return shape.constant * total


def _digamma_transform(a: sp.Expr, b: sp.Expr, p: sp.Expr, s: sp.Expr, facts: Facts) -> sp.Expr:
    """From 0 to 1, for 1/(1 + t**p); and for 1/(1 - t**p) up to an infinite constant, which log(t) removes."""
    facts.require(p, POSITIVE)
    facts.require(s, POSITIVE)
    if a == b:
        return (sp.polygamma(0, (_S / p + 1) / 2) - sp.polygamma(0, _S / (2 * p))) / (2 * p * a)
    return -sp.polygamma(0, _S / p) / (p * a)


def _beta_transform(a: sp.Expr, b: sp.Expr, p: sp.Expr, s: sp.Expr, e: sp.Expr, interval: Interval) -> sp.Expr:
    facts = interval.outer
    if interval.high == 1 and sp.expand(a + b) != 0:
        raise NoProof
    facts.require(p, POSITIVE if interval.high == 1 else NONZERO)
    for quantity in (a, s / p, *((e + 1,) if interval.high == 1 else (b, sp.factor(-e - s / p)))):
        facts.require(quantity, POSITIVE)
    if interval.high == 1:
        return a**_E * sp.gamma(_S / p) * sp.gamma(_E + 1) / sp.gamma(_S / p + _E + 1) / p
    beta = sp.gamma(_S / p) * sp.gamma(-_E - _S / p) / sp.gamma(-_E)
    return a**_E * (a / b) ** (_S / p) * beta / (facts.sign(p) * p)


def incomplete_gamma(term: sp.Expr, interval: Interval) -> sp.Expr:
    """t**(s - 1) * exp(-c t**p) over part of the positive axis."""
    t, facts = interval.t, interval.outer
    shape = Shape.of(term, t, interval.inner)
    if shape.bases or shape.waves != 1 or not interval.inner.positive(t):
        raise NoProof
    level, c, p = binomial_parts(shape.exponent, t)
    order = (shape.power + 1) / p
    for quantity in (-c, p, order):
        facts.require(quantity, POSITIVE)
    tails = [sp.gamma(order) if end == 0 else sp.uppergamma(order, -c * end**p) for end in interval.ends]
    return (
        shape.constant * sp.exp(level) * (-c) ** -order / p * (tails[0] - (0 if interval.high == sp.oo else tails[1]))
    )
