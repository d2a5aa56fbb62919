"""Series outside the hypergeometric rules: zeta values, polylogarithms and Fourier series."""

from __future__ import annotations

import sympy as sp

from vsderive.verify.prover.algebra.factor_shapes import coefficients, harmonics, partial_fractions
from vsderive.verify.prover.algebra.normal_form import separated, tidy
from vsderive.verify.prover.core import NONNEGATIVE, NONZERO, POSITIVE, Context, NoProof
from vsderive.verify.prover.sums.hypergeometric import by_hypergeometric_series
from vsderive.verify.prover.sums.telescoping import telescoped


def _from_one(term: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Expr:
    """What to add to the sum from 1 to infinity, to get the one from `low`."""
    if high != sp.oo or not low.is_Integer or not -20 <= low <= 20:
        raise NoProof
    return sp.Add(*(term.subs(k, j) for j in range(low, 1)), *(-term.subs(k, j) for j in range(1, low)))


def _polylogarithm(
    term: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context, inner: Context
) -> sp.Expr:
    """z**k/(k + c)**s, for a whole number c or for z = 1 or -1."""
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(term)]
    fixed = [(base, power) for base, power in powers if not power.has(k)]
    if high != sp.oo or len(fixed) != 1:
        raise NoProof
    base, s = fixed[0][0], -fixed[0][1]
    shift, slope = coefficients(base, k, 1)
    rest = term * base**s
    z = tidy(rest.subs(k, k + 1) / rest, inner)
    if z in (1, -1) and not (shift / slope).is_Integer:
        return rest.subs(k, low) * _hurwitz(z, s, slope, low + shift / slope, context)
    if slope != 1 or z.has(k) or not (low + shift).is_positive:
        raise NoProof
    context.require(z, NONZERO)
    head = _from_one(z**k / k**s, k, low + shift, high)
    if z == 1:
        context.require(s - 1, POSITIVE)
        value = sp.zeta(s)
    else:
        context.require(1 - z, POSITIVE)
        context.require(1 + z, NONNEGATIVE if context.is_positive(s) else POSITIVE)
        value = -sp.log(1 - z) if s == 1 else (2 ** (1 - s) - 1) * sp.zeta(s) if z == -1 else sp.polylog(s, z)
    return tidy(rest / z ** (k + shift), inner).subs(k, low) * (value + head)


def _hurwitz(z: sp.Expr, s: sp.Expr, slope: sp.Expr, start: sp.Expr, context: Context) -> sp.Expr:
    for quantity in (slope, start, s - 1):
        context.require(quantity, POSITIVE)
    if z == 1:
        return sp.zeta(s, start) / slope**s
    return (sp.zeta(s, start / 2) - sp.zeta(s, (start + 1) / 2)) / (2 * slope) ** s


def by_polylogarithm(
    term: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context, inner: Context
) -> sp.Expr:
    """z**k times a rational function, one partial fraction at a time."""
    fraction = sp.Mul(*(factor for factor in sp.Mul.make_args(term) if factor.is_rational_function(k)))
    if high != sp.oo or fraction in (1, term):
        return _polylogarithm(term, k, low, high, context, inner)
    parts = (part.as_independent(k, as_Add=False) for part in partial_fractions(fraction, k))
    return sp.Add(
        *(number * _polylogarithm(part * term / fraction, k, low, high, context, inner) for number, part in parts)
    )


def by_waves(term: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context, inner: Context) -> sp.Expr:
    """Sines and cosines of multiples of k, times a hypergeometric term or a negative power of k."""
    if not any(wave.has(k) for wave in term.atoms(sp.sin, sp.cos)):
        raise NoProof
    total = sp.S.Zero
    for part, coefficient in separated(term, k, inner).items():
        waves = sp.Mul(*(f for f in sp.Mul.make_args(part) if isinstance(f.as_base_exp()[0], sp.sin | sp.cos)))
        if waves != 1 and not waves.is_polynomial(*waves.atoms(sp.sin, sp.cos)):
            raise NoProof
        for w, a, b in harmonics(waves, k):
            total += coefficient * _wave_sum(part / waves, w, a, b, k, (low, high), context, inner)
    return total


def _wave_sum(
    size: sp.Expr, w: sp.Expr, a: sp.Expr, b: sp.Expr, k: sp.Symbol, ends: tuple, context: Context, inner: Context
) -> sp.Expr:
    wave = a * sp.cos(w * k) + b * sp.sin(w * k)
    z = tidy(size.subs(k, k + 1) / size, inner)
    if z == 1 and w == 0 and ends[1] != sp.oo:
        return a * size * (ends[1] - ends[0] + 1)
    if not z.has(k):
        divisor = 4 * sp.sin(w / 2) ** 2 if z == 1 else (1 - z) ** 2 + 2 * z * (1 - sp.cos(w))
        if not (context.is_positive(1 - z) and context.is_positive(1 + z)):
            context.require(divisor, NONZERO)
        return telescoped(size * (z * wave.subs(k, k - 1) - wave) / divisor, size * wave, k, ends[0], ends[1], context)
    base, power = size.as_base_exp()
    if base != k and w != 0:
        halves = (
            by_hypergeometric_series(size * sp.exp(side * sp.I * w * k), k, ends[0], ends[1], context, inner)
            for side in (1, -1)
        )
        return sp.Add(*(half * (a - side * sp.I * b) / 2 for half, side in zip(halves, (1, -1), strict=True)))
    if base != k or not (power.is_Integer and power < 0) or (power != -1 and (a if power % 2 else b) != 0):
        raise NoProof
    if context.side(w) < 0:
        w, b = -w, -b
    # The Fourier series of a Bernoulli polynomial; for the sawtooth, the ends are jumps.
    for gap in (w, 2 * sp.pi - w):
        context.require(gap, POSITIVE if power == -1 else NONNEGATIVE)
    n = -power
    value = (-1) ** (n // 2 + 1) * (2 * sp.pi) ** n * sp.bernoulli(n, sp.Dummy("x")) / (2 * sp.factorial(n))
    value = (b if n % 2 else a) * value.subs(value.free_symbols.pop(), w / (2 * sp.pi))
    return value - (a * sp.log(2 * sp.sin(w / 2)) if n == 1 else 0) + _from_one(size * wave, k, *ends)
