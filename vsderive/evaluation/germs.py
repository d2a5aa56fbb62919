"""Enclosures that hold for every t from some point on. They bound tails and limits with nothing extrapolated.

A germ is a short list of terms c * exp(a1*m1(t) + a2*m2(t) + ...), where each m is t**q * log(t)**r or an iterated
logarithm. The coefficients are balls, whose true values may vary with t: sin(t) is the ball [-1, 1].
"""

from __future__ import annotations

from functools import cmp_to_key, reduce

from flint import acb, arb, ctx, fmpq

from vsderive.functions.balls import (
    ONE,
    ZERO,
    Imprecise,
    Infinite,
    Value,
    as_integer,
    ball,
    between,
    finite,
    sign,
)

Key = tuple[fmpq, fmpq]  # (q, r)
Scale = tuple[tuple[Key, Value], ...]  # the pairs (m, a), the fastest first
Germ = list[tuple[Value, Scale]]  # the largest term first
LOG, LOG_LOG, LOG_LOG_LOG = (ZERO, ONE), (ZERO, ZERO), (ZERO, -ONE)
_ABOVE_LOG_LOG = (ZERO, fmpq(2, 5))  # log(log(t)) < log(t)**0.4


def _is_zero(value: Value) -> bool:
    """For a ball, == and != each need certainty."""
    return value == 0


def constant(value: Value) -> Germ:
    if type(value) not in (fmpq, arb, acb):
        raise Imprecise("it is not a number")
    return [] if value == 0 else [(value, ())]


def power_of_t(exponent: Value, log_exponent: Value = ZERO) -> Scale:
    return tuple(pair for pair in ((LOG, exponent), (LOG_LOG, log_exponent)) if not _is_zero(pair[1]))


def exponents(scale: Scale) -> tuple[Value, Value] | None:
    """(q, r), if the scale is t**q * log(t)**r."""
    q = r = ZERO
    for key, multiple in scale:
        if key == LOG:
            q = multiple
        elif key == LOG_LOG:
            r = multiple
        else:
            return None
    return q, r


def as_scale(key: Key) -> Scale:
    """The m(t) with this key."""
    if key == LOG_LOG_LOG:
        raise Imprecise("it has too many logarithms")
    return ((LOG_LOG_LOG, ONE),) if key == LOG_LOG else power_of_t(*key)


def as_key(scale: Scale) -> Key | None:
    """The key of the m(t) that it is, if any."""
    if scale == as_scale(LOG_LOG):
        return LOG_LOG
    pair = exponents(scale)
    return pair if pair and all(type(each) is fmpq and each >= 0 for each in pair) else None


def scaled(first: Scale, second: Scale, exponent: Value = ONE) -> Scale:
    """first * second**exponent."""
    if not second:
        return first
    merged, place = [], 0  # both are sorted, and flint's rationals are slow to hash
    for key, multiple in second:
        while place < len(first) and first[place][0] > key:
            merged.append(first[place])
            place += 1
        is_shared = place < len(first) and first[place][0] == key
        if not _is_zero(value := _combined(first[place][1] if is_shared else ZERO, multiple, exponent)):
            merged.append((key, value))
        place += is_shared
    return (*merged, *first[place:])


_COMBINED: dict[tuple[int, ...], tuple[Value, ...]] = {}


def _combined(first: Value, second: Value, factor: Value) -> Value:
    """first + second*factor. One ball stands for one function of t, so it cancels against itself, and only itself.

    That is why the same operands must give the same ball again, and not just an equal one.
    """
    if first is ZERO and factor is ONE:
        return second
    if first is second and factor == -1:
        return ZERO
    if type(first) is type(second) is type(factor) is fmpq:
        return first + second * factor
    if len(_COMBINED) > 10_000:
        _COMBINED.clear()
    key = (id(first), id(second), id(factor), ctx.prec)
    return _COMBINED.setdefault(key, (first + second * factor, first, second, factor))[0]  # the operands keep their ids


def trend(scale: Scale) -> int:
    """1 if it grows without bound, -1 if it tends to 0, and 0 if it is 1."""
    return sign(scale[0][1]) if scale else 0


def _larger_first(first: tuple[Value, Scale], second: tuple[Value, Scale]) -> int:
    ratio = scaled(first[1], second[1], -ONE)
    return -1 if ratio and ball(ratio[0][1]).mid() > 0 else 1


class Beyond:
    """The arithmetic of germs for t >= start, where start >= 4. It keeps at most `terms` terms."""

    def __init__(self, start: Value, terms: int) -> None:
        self.start, self.terms, self._log = ball(start), terms, ball(start).log()
        self._steady: dict[int, Value] = {}

    def is_steady(self, value: Value) -> bool:
        """Whether a coefficient is known to be one number, which does not vary with t."""
        return type(value) is fmpq or id(value) in self._steady

    def steady(self, value: Value, *operands: Value) -> Value:
        """The value, noted as steady if all that it was computed from is."""
        if type(value) is not fmpq and all(map(self.is_steady, operands)):
            self._steady[id(value)] = value
        return value

    def without_possible_zeros(self, germ: Germ) -> Germ:
        """Without the leading terms that grow, and whose steady coefficients may be 0, as in f(x + h)/h - f(x)/h.

        If those are not 0, the germ is unbounded. So where the rest is unbounded, or tends to something else than 0,
        the whole does one or the other too.
        """
        for place, (coefficient, scale) in enumerate(germ):
            is_exact = all(type(multiple) is fmpq for _, multiple in scale)
            may_be_zero = type(coefficient) is arb and coefficient.contains(0) and coefficient.rad() < 1e-4
            if not (is_exact and may_be_zero and self.is_steady(coefficient) and trend(scale) > 0):
                return germ[place:]
        return []

    def _largest_power(self, q: Value, r: Value) -> arb:
        """A bound on t**q * log(t)**r, which must not grow."""
        if not (q < 0 or (q == 0 and r <= 0)):
            raise Imprecise("it may grow")
        place = self._log if r <= 0 else self._log.max(ball(r / -q))
        return (q * place + r * place.log()).exp()

    def largest(self, scale: Scale) -> arb:
        """A bound on a scale that does not grow. Its leading power must outweigh the others from the start."""
        if not scale:
            return arb(1)
        if scale[-1][0] == LOG_LOG_LOG:
            last, rest = ball(scale[-1][1]).upper(), scale[:-1]
            if last <= 0:
                return self.largest(rest) * self._log.log() ** last
            return self.largest(scaled(rest, power_of_t(ZERO, last * _ABOVE_LOG_LOG[1])))
        if (pair := exponents(scale)) is not None:
            return finite(self._largest_power(*(ball(each).upper() for each in pair))).upper()
        ((q, r), share), *others = scale
        for key, coefficient in others:
            if not coefficient <= 0:
                other_q, other_r = _ABOVE_LOG_LOG if key == LOG_LOG else key
                share += ball(coefficient).upper() * self._largest_power(other_q - q, other_r - r)
        if not share < 0:
            raise Imprecise("it may grow")
        exponent = ball(share).upper() * (q * self._log + r * self._log.log()).exp().lower()
        return exponent.upper().max(arb(-(10**9))).exp().upper()

    def add(self, *germs: Germ) -> Germ:
        merged: Germ = []
        for coefficient, scale in (term for germ in germs for term in germ):
            place = next((k for k, (_, other) in enumerate(merged) if other == scale), None)
            if place is None:
                merged.append((coefficient, scale))
            else:
                other = merged[place][0]
                merged[place] = (self.steady(other + coefficient, other, coefficient), scale)
        merged = sorted((term for term in merged if not _is_zero(term[0])), key=cmp_to_key(_larger_first))
        return merged if len(merged) <= self.terms else [*merged[: self.terms - 1], self.lead(merged[self.terms - 1 :])]

    def multiply(self, *germs: Germ) -> Germ:
        def pair(first: Germ, second: Germ) -> Germ:
            return self.add([(self.steady(a * b, a, b), scaled(s, t)) for a, s in first for b, t in second])

        return reduce(pair, germs)

    def lead(self, germ: Germ) -> tuple[Value, Scale]:
        """The germ as one term."""
        (coefficient, scale), *others = germ or [(ZERO, ())]
        for other, smaller in others:
            coefficient += other * between(ZERO, self.largest(scaled(smaller, scale, -ONE)))
        return coefficient, scale

    def sign(self, germ: Germ) -> int:
        coefficient = self.lead(germ)[0]
        if type(coefficient) is acb:
            raise Imprecise("it is complex")
        return sign(coefficient)

    def range(self, germ: Germ) -> Value:
        """A ball that holds all its values."""
        return sum((c * between(ZERO, self.largest(scale)) if scale else c for c, scale in germ), ZERO)

    def limit(self, germ: Germ) -> Value:
        """An infinity, or a ball that holds every value that it approaches."""
        if germ and trend(germ[0][1]) > 0:
            return Infinite(self.sign(germ))
        if any(trend(scale) > 0 for _, scale in germ):
            raise Imprecise("its terms are not in order")
        return next((coefficient for coefficient, scale in germ if not scale), ZERO)

    def mass(self, germ: Germ, is_sum: bool) -> Value:
        """Its integral from the start on, or its sum over the whole numbers from there."""
        try:
            return sum((coefficient * self._mass(scale, is_sum) for coefficient, scale in germ), arb(0))
        except Imprecise:
            slowest_divergent = power_of_t(-ONE, -ONE)
            if trend(scaled(germ[0][1], slowest_divergent, -ONE)) >= 0:
                return Infinite(self.sign(germ))
            raise

    def _mass(self, scale: Scale, is_sum: bool) -> arb:
        if (pair := exponents(scale)) is None:
            # Against t**-2, which has at most the mass 1/(start - 1).
            return between(ZERO, self.largest(scaled(scale, power_of_t(2 * ONE))) / (self.start - 1))
        q, r = pair
        if q < -1 and r == 0:
            return finite(ball(-q).zeta(self.start) if is_sum else self.start ** (q + 1) / (-q - 1))
        if q == -1 and r < -1:
            integral = self._log ** (r + 1) / (-r - 1)
        elif q < -1 and r < -q * self._log:  # the scale falls from the start on
            integral = ((-q - 1) * self._log).gamma_upper(r + 1) / ball(-q - 1) ** (r + 1)
        else:
            raise Imprecise("it may not converge")
        return finite(integral + between(ZERO, self.largest(scale)) if is_sum else integral)


def parity(germ: Germ) -> int | None:
    """Whether a polynomial is even (0) or odd (1) at every whole t, if its coefficients show that."""
    result = 0
    for coefficient, scale in germ:
        whole, (q, r) = as_integer(coefficient), exponents(scale) or (-ONE, ZERO)
        if whole is None or as_integer(q) is None or q < 0 or not _is_zero(r) or (scale and whole % 2):
            return None
        result += whole
    return result % 2
