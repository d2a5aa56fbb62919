"""Sums and products. An infinite one is its first terms, and a tail that a germ encloses."""

from __future__ import annotations

import operator
from contextlib import suppress
from functools import reduce

from flint import arb, ctx, fmpq

from vsderive.evaluation import estimates, matrices
from vsderive.evaluation.approaches import Approach, line
from vsderive.evaluation.limits import Way, approached
from vsderive.evaluation.program import Exhausted, Operation, Setting, Values, compiled, evaluates, limiting
from vsderive.functions.balls import (
    ONE,
    ZERO,
    Backwards,
    CannotEvaluate,
    Diverges,
    Imprecise,
    Infinite,
    Singular,
    Undefined,
    Value,
    as_integer,
    ball,
    lower,
    radius,
    two_to,
    upper,
    whole_power,
)
from vsderive.language.terms import TERMS, Term

_LEVELS = (3, 4, 5, 6, 7, 8, 10, 12, 14)  # 2**level terms are added one by one


@evaluates("sum", "product")
def _operation(term: Term) -> Operation:
    return limiting(term, _over_range)


def _over_range(term: Term, setting: Setting, values: Values) -> Value:
    body, index, *ends = term.args
    found = [compiled(end)(setting, values) for end in ends]
    low, high = (end if end == Infinite(side) else as_integer(end) for end, side in zip(found, (-1, 1), strict=True))
    if low is None or high is None:
        raise CannotEvaluate("a limit of the sum or product is not a whole number")
    if not (isinstance(low, Infinite) or isinstance(high, Infinite)):
        return _finite(term, low, high, setting, values)
    if term.kind == "product":
        return _endless_product(term, low, setting, values)
    halves = [] if isinstance(low, Infinite) else [(low, 1)]
    halves = halves or ([(0, 1), (-1, -1)] if isinstance(high, Infinite) else [(high, -1)])
    return reduce(operator.add, (_Series(body, index, *half, setting, values).total() for half in halves))


def _finite(term: Term, low: int, high: int, setting: Setting, values: Values) -> Value:
    is_sum = term.kind == "sum"
    if high < low - 1 and setting.backwards is None:
        raise Backwards(f"{term} runs backwards")
    if high < low - 1 and setting.backwards == "negated":
        forwards = _finite(term, high + 1, low - 1, setting, values)
        return -1 * forwards if is_sum else whole_power(forwards, -1)
    if high < low:
        return matrices.zero_like(term, setting, values) if is_sum else ONE
    if high - low > setting.work_left:
        raise Exhausted("it has too many terms")
    function = compiled(term.args[0]).bind(setting, values, [term.args[1].value])
    parts = [function(fmpq(k)) for k in range(low, high + 1)]
    combine = operator.add if is_sum else operator.mul
    if matrices.is_matrix(parts[0]):
        return reduce(matrices.on_alike(combine), parts)
    return reduce(combine, parts if len(parts) <= 200 else map(ball, parts))  # a long exact sum has huge denominators


def _endless_product(term: Term, low: Value, setting: Setting, values: Values) -> Value:
    if isinstance(low, Infinite):
        raise CannotEvaluate("the product is infinite at its lower end")
    head = _finite(term, low, low + 15, setting, values)
    try:
        series = _Series(TERMS.log(term.args[0]), term.args[1], low + 16, 1, setting, values)
        if (logarithm := series.total()) == Infinite(1):
            series.add_all_before_tail()  # one factor of 0 outweighs any growth
    except (Undefined, Singular, Diverges):
        raise CannotEvaluate("the factors are not all positive") from None
    if isinstance(logarithm, Infinite):
        return logarithm * head if logarithm.sign > 0 else ZERO
    return head * ball(logarithm).exp()


class _Series:
    """The sum of the terms at first, first + step, ...; that is, at origin + step*t for t from `count` on."""

    def __init__(self, body: Term, index: Term, first: int, step: int, setting: Setting, values: Values) -> None:
        self.body, self.index, self.step, self.setting, self.values = body, index, step, setting, values
        self.origin = first if abs(first) > 3 else 0  # from 0, a plain power has an exact tail
        self.count, self.head, self.size = (first - self.origin) * step, arb(0), arb(0)
        self.function = compiled(body).bind(setting, values, [index.value])
        self.stride = 1

    def total(self) -> Value:
        self._add_up_to(2)
        for terms in (3, 7):
            with suppress(Imprecise):
                far = self._tail(200, terms)
                return far if isinstance(far, Infinite) else self._enclosed()
        with suppress(Imprecise):
            way = Way(self.index, Infinite(self.step), -self.step)
            if any(
                isinstance(end, Infinite) or lower(end) > 0
                for end in approached(self.body, way, self.setting, self.values)[-2:]
            ):
                raise Diverges("the terms of the series do not tend to 0")
        rest = estimates.dying_tail(self._add_up_to, 10, ctx.prec // 3, self.setting)
        return self.head + rest

    def add_all_before_tail(self) -> None:
        for level in _LEVELS:
            with suppress(Imprecise):
                self._tail(level, 3)
                self._add_up_to(level)
                return
        raise CannotEvaluate("it has too many terms before its tail")

    def _add_up_to(self, level: int) -> arb:
        for t in range(self.count, 2**level):
            value = self.function(fmpq(self.origin + self.step * t))
            self.head, self.size = self.head + value, self.size + upper(value)
        self.count = max(self.count, 2**level)
        return self.size

    def _tail(self, level: int, terms: int) -> Value:
        """The sum from t = 2**level on. Terms that alternate are taken in pairs, if they tend to 0."""
        germs = []
        for offset in range(self.stride):
            path = line(fmpq(self.origin + self.step * offset), fmpq(self.step * self.stride), outwards=True)
            start = two_to(level) / self.stride
            approach = Approach({self.index.value: path}, self.setting, self.values, start, terms, is_whole=True)
            try:
                germs.append(approach.of(self.body))
            except Imprecise:
                if self.stride > 1 or not approach.alternates:
                    raise
                self.stride = 2
                return self._tail(level, terms)
        if self.stride > 1 and not approach.limit(germs[0]) == 0:
            raise Imprecise("the terms may not tend to 0")
        return approach.mass(approach.add(*germs), is_sum=True)

    def _enclosed(self) -> Value:
        best, terms = None, 3
        for level in _LEVELS:
            if best is not None and (level > 10 or 2**level * 50 > self.setting.work_left):
                break
            try:
                tail = self._tail(level, terms)
            except Imprecise:
                terms = 7
                continue
            self._add_up_to(level)
            best, terms = self.head + tail, 3 if radius(tail) < self.size * 1e-4 and level < 6 else 7
            if radius(tail) <= self.size * two_to(-ctx.prec // 3):
                break
        if best is None:
            raise CannotEvaluate("the sum has too many terms before its tail")
        return best
