"""Values that are extrapolated, where no enclosure is found. They are evidence, and never refute by themselves."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from math import comb, factorial
from typing import TYPE_CHECKING

from flint import acb, arb, ctx, fmpq

from vsderive.evaluation.formulas import breaks
from vsderive.evaluation.program import Exhausted, Setting, Values, compiled
from vsderive.functions.balls import (
    ZERO,
    CannotEvaluate,
    Imprecise,
    Infinite,
    NoValue,
    Undefined,
    Value,
    ball,
    log2,
    radius,
    two_to,
    upper,
    widened,
)
from vsderive.language.terms import Term

if TYPE_CHECKING:
    from vsderive.evaluation.limits import Way

_DEEPEST = 2**14
_FAR_LEVELS = (2**20, 2**40, 2**80, 2**160)  # a tiny exponent, as in exp(-x**1e-12), shows only at such distances


class Extrapolation:
    """A limit, from the values at distances 2**-16, 2**-32, 2**-64, ... and checks much nearer still."""

    def __init__(self, term: Term, way: Way, setting: Setting, values: Values) -> None:
        setting.estimate("a limit")
        self.term, self.way, self.setting, self.values = term, way, setting, values
        self.bits = ctx.prec

    def _position(self, level: int) -> Value:
        """The factor and the parity vary, so that a periodic function does not look constant."""
        turn = level.bit_length()
        if isinstance(self.way.point, Infinite):
            return -self.way.side * (two_to(level) if level > _DEEPEST else fmpq(2**level + turn))
        near = two_to(-level) if level > _DEEPEST else fmpq(3 + 2 * (turn % 3), 7 * 2**level)
        return self.way.point + self.way.side * near

    def at(self, level: int, shift: Value = ZERO) -> Value:
        """The value, with the precision raised until cancellation leaves enough digits."""
        precision = self.bits + min(2 * level, 1024)
        while True:
            with ctx.workprec(precision), suppress(Imprecise):
                value = self._evaluate(self._position(level) + shift)
                if radius(value) <= (1 + upper(value)) * two_to(-self.bits // 4):
                    return value
            precision *= 2
            if precision > min(16 * level + 4 * self.bits, 9000) or level > _DEEPEST:
                raise Imprecise("cancellation leaves too few digits")

    def _evaluate(self, position: Value) -> Value:
        self.setting.spend(ctx.prec // 16)
        value = compiled(self.term)(self.setting, {**self.values, self.way.x.value: position})
        if type(value) not in (fmpq, arb, acb):
            raise CannotEvaluate("the limit is not that of a number")
        return ball(value)

    def limit(self) -> Value:
        x = self.way.x.value
        if growing := [
            part for part in self.term.parts("sum", "product") if x in part.args[2].free | part.args[3].free
        ]:
            return self._in_reciprocals(growing)
        level, history = 16 if type(self.way.point) is not arb else 8, []
        while level <= _DEEPEST:
            history.append(self.at(level))
            if len(history) >= 4 and (value := self._settled(history[-4:], level) or self._unbounded(history[-4:])):
                return value[0]
            level *= 2
        raise CannotEvaluate("the limit is approached too slowly, or not at all")

    def _far_values(self) -> Iterator[Value]:
        for level in _FAR_LEVELS:
            try:
                yield self.at(level)
            except Exhausted:
                raise
            except NoValue:
                continue

    def _settled(self, history: list[Value], level: int) -> list[Value]:
        """The limit, if the steps shrink as a power of the distance does: each about the square of the last."""
        steps = [after - before for before, after in pairwise(history)]
        first, second, third = (log2(upper(step)) for step in steps)
        is_lost_in_rounding = steps[2].contains(0) and (steps[1].contains(0) or second < first - 4)
        is_power_law = first - second > 2 and second - third > 1.5 * (first - second)
        if not (is_lost_in_rounding or is_power_law) or third >= max(0.0, log2(upper(history[-1]))) - self.bits / 4:
            return []
        value = widened(history[-1], upper(steps[2]) * 16 + upper(history[-1]) * two_to(-4 * self.bits))
        others = list(self._far_values())
        if isinstance(self.way.point, Infinite) and not self.way.x.value.is_integer:
            with suppress(Undefined):  # such as (-1)**n, where only a sequence is meant
                others.append(self.at(level, fmpq(2, 7)))
        if not all((value - other).contains(0) for other in others):
            raise CannotEvaluate("the values do not stay near one limit")
        return [value]

    def _unbounded(self, history: list[Value]) -> list[Value]:
        """An infinity, if it grows steadily as a power does, and goes on growing."""
        if any(type(value) is acb for value in history):
            return []
        sign = 1 if history[-1] > 0 else -1
        steps = [sign * (after - before) for before, after in pairwise([*history, *self._far_values()])]
        if not all(step > 0 for step in steps):
            return []
        growth = [log2(upper(after / before)) for before, after in pairwise(steps)]
        return [Infinite(sign)] if growth[1] > 1.95 * growth[0] > 4 else []

    def _in_reciprocals(self, growing: list[Term]) -> Value:
        """Richardson's extrapolation in 1/n, for a sum whose length grows and so cannot be followed far."""
        kinds = {each.kind for part in growing for x in (part.args[1], self.way.x) for each in breaks(self.term, x)}
        if self.way.point != Infinite(1) or kinds - {"edge"}:
            raise CannotEvaluate("the sum grows too long")
        with ctx.workprec(self.bits + 256):
            coarse, fine = (_richardson(lambda n: self._evaluate(fmpq(n)), *pair) for pair in ((24, 16), (45, 22)))
        error = upper(coarse - fine)
        if not error < (1 + upper(fine)) * 1e-14:
            raise CannotEvaluate("the limit is approached too slowly, or not at all")
        return widened(fine, error * 1000)


def _richardson(sequence: Callable[[int], Value], first: int, order: int) -> Value:
    weights = ((-1) ** (order - k) * comb(order, k) * (first + k) ** order for k in range(order + 1))
    return sum(weight * sequence(first + k) for k, weight in enumerate(weights)) / factorial(order)


def differenced(body: Term, x: Term, order: int, setting: Setting, values: Values) -> Value:
    """A derivative that may not pass through an integral or a series, from differences on each side."""
    if order > 2:
        raise CannotEvaluate("the derivative has no formula")
    setting.estimate("a derivative")
    found = []
    with ctx.workprec(ctx.prec + 128 * order):
        for step in (fmpq(1, 2**30), fmpq(-1, 2**32)):
            heights = (
                compiled(body)(setting, {**values, x.value: values[x.value] + k * step}) for k in range(order + 1)
            )
            found.append(
                ball(sum((-1) ** (order - k) * comb(order, k) * y for k, y in enumerate(heights))) / step**order
            )
    error = upper(found[0] - found[1])
    if not error < (1 + upper(found[0])) * 1e-7:
        raise CannotEvaluate("the differences on the two sides do not agree")
    return widened(found[1], error * 50)


def dying_tail(size_up_to: Callable[[int], arb], last_level: int, bits: int, setting: Setting) -> arb:
    """What is left of a sum or an integral, once doubling its range has added next to nothing, twice running."""
    setting.estimate("a tail")
    sizes = [size_up_to(level) for level in range(2, 5)]
    for level in range(5, last_level + 1):
        sizes.append(size_up_to(level))
        if sizes[-1] - sizes[-3] < sizes[-1] * two_to(-bits):
            return arb(0, 8 * upper(sizes[-1] - sizes[-3]))
    raise CannotEvaluate("it converges too slowly, or not at all")


def accelerated(terms: Callable[[int], Value], first: int, bits: int) -> Value:
    """The sum of terms(0), terms(1), ..., by Levin's u-transform; the terms must be regular from index `first`.

    The caller has seen that the series converges. Two transforms of different terms must agree to many digits.
    """
    order = max(24, bits // 2)
    known = [terms(index) for index in range(first + 2 * order + 1)]
    coarse, fine = _levin(known, first, order), _levin(known, first + order // 2, order + order // 2)
    error = upper(coarse - fine)
    if not error < max(upper(term) for term in known) * 1e-13:
        raise CannotEvaluate("it converges too slowly")
    return widened(fine, error * 1000)


def _levin(terms: list[Value], first: int, order: int) -> Value:
    partial = sum(terms[:first], arb(0))
    numerator = denominator = arb(0)
    for step in range(order + 1):
        index = first + step
        partial += terms[index]
        weight = (-1) ** step * comb(order, step) * arb(index + 1) ** (order - 2) / terms[index]
        numerator += weight * partial
        denominator += weight
    return numerator / denominator
