"""Asymptotic series in a variable x that tends to infinity: sums of terms such as c * x**a * log(x)**b * exp(-x**2)."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cmp_to_key
from typing import TypeAlias

import sympy as sp

from vsderive.verify.prover.algebra.normal_form import Field
from vsderive.verify.prover.algebra.ring import Ratio
from vsderive.verify.prover.core import NONZERO, NoProof

# A scale is exp(sum of multiple * key). A key is a larger scale, or j for the j-fold logarithm of x.
Scale: TypeAlias = frozenset[tuple["int | Scale", sp.Expr]]
CONSTANT: Scale = frozenset()


class TooFewTerms(NoProof):
    """Everything computed so far has cancelled."""


def iterated_log(depth: int) -> Scale:
    """x for depth 0, log(x) for depth 1, and so on."""
    return frozenset({(depth + 1, sp.S.One)})


@dataclass(frozen=True)
class Series:
    """Terms from the largest down, and the scale of a bound on the rest (None if nothing is left out)."""

    terms: tuple[tuple[Scale, Ratio], ...]
    error: Scale | None = None

    @property
    def bound(self) -> Scale | None:
        return self.terms[0][0] if self.terms else self.error


class SeriesAlgebra:
    """Arithmetic that keeps at most `length` terms, and an honest bound on what it drops."""

    def __init__(self, field: Field, length: int) -> None:
        self.field, self.context, self.length = field, field.context, length
        self._comparisons: dict[tuple[Scale, Scale], int] = {}

    def scale(self, first: Scale, second: Scale, power: sp.Expr | int = 1) -> Scale:
        """first * second**power."""
        multiples = dict(first)
        for key, multiple in second:
            total = multiples.get(key, 0) + multiple * power
            multiples[key] = total if total.is_Rational else self.field(total).factored()
        return frozenset(pair for pair in multiples.items() if pair[1] != 0)

    def compare(self, first: Scale, second: Scale = CONSTANT) -> int:
        """1, 0 or -1 as first/second grows, stays or dies away."""
        if (first, second) not in self._comparisons:
            self._comparisons[first, second] = self._growth(self.scale(first, second, -1))
        return self._comparisons[first, second]

    def _growth(self, scale: Scale) -> int:
        for _, multiple in self._in_order(((_key_scale(key), multiple) for key, multiple in scale), by_depth=True):
            if sign := self.context.sign(multiple):
                return sign
        return 0

    def _in_order(self, pairs: Iterable[tuple], by_depth: bool = False) -> list[tuple]:
        """Sorted from the largest scale down, with the values of equal scales added."""

        def order(first: tuple, second: tuple) -> int:
            depths = _depth(first[0]), _depth(second[0])
            if by_depth and depths[0] is not None and depths[1] is not None:
                return depths[0] - depths[1]
            return self.compare(second[0], first[0])

        merged: list[tuple] = []
        for pair in sorted(pairs, key=cmp_to_key(order)):
            if merged and not order(merged[-1], pair):
                pair = (pair[0], pair[1] + merged.pop()[1])
            merged.append(pair)
        return merged

    def series(self, terms: Iterable[tuple[Scale, Ratio]], *errors: Scale | None) -> Series:
        totals: dict[Scale, Ratio] = {}
        for scale, coefficient in terms:
            totals[scale] = totals[scale] + coefficient if scale in totals else coefficient
        error = max((each for each in errors if each is not None), key=cmp_to_key(self.compare), default=None)
        kept = [term for term in totals.items() if term[1] and (error is None or self.compare(term[0], error) > 0)]
        kept = [term for term in self._in_order(kept) if term[1]]
        return Series(tuple(kept[: self.length]), kept[self.length][0] if len(kept) > self.length else error)

    def constant(self, value: sp.Expr | int) -> Series:
        return self.series([(CONSTANT, self.field(sp.S(value)))])

    def add(self, *parts: Series) -> Series:
        return self.series((term for part in parts for term in part.terms), *(part.error for part in parts))

    def multiply(self, first: Series, second: Series) -> Series:
        errors = [
            self.scale(one.error, other.bound)
            for one, other in ((first, second), (second, first))
            if one.error is not None and other.bound is not None
        ]
        return self.series(((self.scale(s, t), a * b) for s, a in first.terms for t, b in second.terms), *errors)

    def leading(self, series: Series) -> tuple[Scale, sp.Expr, Series]:
        """The scale s, the coefficient c != 0 and the small e in series = c * s * (1 + e)."""
        if not series.terms:
            raise NoProof if series.error is None else TooFewTerms
        scale, coefficient = series.terms[0]
        self.context.require(coefficient.factored(), NONZERO)
        inverse = Series(((self.scale(CONSTANT, scale, -1), coefficient**-1),))
        return scale, coefficient.factored(), self.multiply(Series(series.terms[1:], series.error), inverse)

    def split(self, series: Series) -> tuple[Series, sp.Expr, Series]:
        """The part that grows, the constant, and the part that dies away."""
        if series.error is not None and self.compare(series.error) >= 0:
            raise TooFewTerms
        large, level, small = ([term for term in series.terms if self.compare(term[0]) == sign] for sign in (1, 0, -1))
        return Series(tuple(large)), level[0][1].factored() if level else sp.S.Zero, Series(tuple(small), series.error)

    def compose(self, coefficient: Callable[[int], Series], small: Series) -> Series:
        """The sum of coefficient(j) * small**j, for a function with that Taylor or asymptotic series."""
        parts, power = [coefficient(0)], small
        if small.bound is None:
            return parts[0]
        for order in range(1, self.length + 1):
            parts.append(self.multiply(coefficient(order), power))
            power = self.multiply(power, small)
        return self.add(*parts, Series((), power.bound))

    def power_series(self, coefficient: Callable[[int], sp.Expr], small: Series) -> Series:
        return self.compose(lambda order: self.constant(coefficient(order)), small)

    def power(self, series: Series, exponent: sp.Expr) -> Series:
        if exponent.is_Integer and 0 < exponent <= 12:
            return series if exponent == 1 else self.multiply(series, self.power(series, exponent - 1))
        scale, coefficient, small = self.leading(series)
        if not exponent.is_integer and self.context.sign(coefficient) < 0:
            raise NoProof
        head = Series(((self.scale(CONSTANT, scale, exponent), self.field(coefficient**exponent)),))
        return self.multiply(head, self.power_series(lambda j: sp.expand_func(sp.binomial(exponent, j)), small))

    def exp(self, series: Series) -> Series:
        large, level, small = self.split(series)
        scale = frozenset((_scale_key(each), multiple.factored()) for each, multiple in large.terms)
        head = Series(((scale, self.field(sp.exp(level))),))
        return self.multiply(head, self.power_series(lambda j: 1 / sp.factorial(j), small))

    def log(self, series: Series) -> Series:
        scale, coefficient, small = self.leading(series)
        if self.context.sign(coefficient) < 0:
            raise NoProof
        large = self.series((_key_scale(key), self.field(multiple)) for key, multiple in scale)
        rest = self.power_series(lambda j: -sp.Rational((-1) ** j, j) if j else sp.log(coefficient), small)
        return self.add(large, rest)


def _depth(scale: Scale) -> int | None:
    (key, multiple), *others = scale or [(None, 0)]
    return key - 1 if isinstance(key, int) and multiple == 1 and not others else None


def _key_scale(key: int | Scale) -> Scale:
    return iterated_log(key) if isinstance(key, int) else key


def _scale_key(scale: Scale) -> int | Scale:
    return _depth(scale) or scale
