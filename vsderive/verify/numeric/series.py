"""Sums and products, finite or infinite."""

from __future__ import annotations

import operator
from contextlib import suppress
from functools import lru_cache, reduce

import sympy as sp
from flint import acb, arb, ctx, fmpq

from vsderive.verify.numeric import tails
from vsderive.verify.numeric.balls import (
    ONE,
    ZERO,
    CannotEvaluate,
    Infinite,
    LeftOut,
    Undefined,
    Value,
    as_integer,
    ball,
    lower,
    scale_bits,
    two_to,
    upper,
    widened,
)
from vsderive.verify.numeric.program import Exhausted, Setting, Values, compiled

_LAST_LEVEL = 14  # at most 2**14 terms are added one by one


def summation(node: sp.Sum, setting: Setting, values: Values) -> Value:
    term, index, low, high = _outermost(node, setting, values)
    if isinstance(low, Infinite) and isinstance(high, Infinite):
        return _endless(term, index, 0, 1, setting, values) + _endless(term, index, -1, -1, setting, values)
    if isinstance(high, Infinite):
        return _endless(term, index, low, 1, setting, values)
    if isinstance(low, Infinite):
        return _endless(term, index, high, -1, setting, values)
    terms = _terms(term, index, low, high, setting, values)
    return reduce(operator.add, terms) if terms else ZERO


def product(node: sp.Product, setting: Setting, values: Values) -> Value:
    term, index, low, high = _outermost(node, setting, values)
    if isinstance(low, Infinite):
        raise CannotEvaluate("the product is infinite at its lower end")
    if not isinstance(high, Infinite):
        return reduce(operator.mul, _terms(term, index, low, high, setting, values), ONE)
    head = reduce(operator.mul, _terms(term, index, low, low + 15, setting, values))
    try:
        logarithm = _endless(sp.log(term, evaluate=False), index, low + 16, 1, setting, values)
    except Undefined:
        raise CannotEvaluate("the factors keep changing sign") from None
    if isinstance(logarithm, Infinite):
        return logarithm * head if logarithm.sign > 0 else ZERO
    return head * ball(logarithm).exp()


@lru_cache(maxsize=1024)
def _inner(node: sp.Sum | sp.Product) -> sp.Expr:
    return node.func(node.function, *node.limits[:-1]) if len(node.limits) > 1 else node.function


def _outermost(node: sp.Sum | sp.Product, setting: Setting, values: Values) -> tuple[sp.Expr, sp.Symbol, Value, Value]:
    index, *limits = node.limits[-1]
    ends = [compiled(limit)(setting, values) for limit in limits]
    low, high = (end if end == Infinite(side) else as_integer(end) for end, side in zip(ends, (-1, 1), strict=True))
    if low is None or high is None:
        raise CannotEvaluate("a limit of the sum or product is not a whole number")
    return _inner(node), index, low, high


def _terms(term: sp.Expr, index: sp.Symbol, low: int, high: int, setting: Setting, values: Values) -> list[Value]:
    if high < low - 1:
        raise LeftOut("conventions differ on a range that runs backwards")
    if high - low > setting.work_left:
        raise Exhausted("it has too many terms")
    if high < low:
        return []
    function = compiled(term).bind(setting, values, [index])
    terms = [function(fmpq(k)) for k in range(low, high + 1)]
    # A long exact sum grows huge denominators.
    return terms if len(terms) <= 200 else [ball(value) for value in terms]


def _endless(term: sp.Expr, index: sp.Symbol, first: int, step: int, setting: Setting, values: Values) -> Value:
    tail = tails.examine(term, index, setting, values, fmpq(first), fmpq(step), outwards=True)
    function = compiled(term).bind(setting, values, [index])
    if (divergence := tail.divergence()) is not None:
        # The levels are all even or all odd, and a binomial coefficient may alternate.
        with ctx.workprec(ctx.prec + 128):
            if all(divergence.sign * function(fmpq(first + step * (2**40 + k))) > 0 for k in range(6)):
                return divergence
    if tail.oscillates and _never_dies(term, index, first + step * 2 ** max(tail.masses), tail, setting, values):
        raise (LeftOut if setting.functions else Undefined)("the terms of the series do not tend to 0")
    bits = ctx.prec // 2
    # A slow wave, such as cos(k/50), leads a transform to the wrong sum.
    if tail.decay() < 8 and tail.regular_level() <= 8 and not tails.waves_in(term, index):
        with suppress(CannotEvaluate):
            return _accelerated(term, index, first, step, tail, setting, values)
    total, size, count, remainder = arb(0), arb(0), 0, None
    for level in tail.masses:
        if level > _LAST_LEVEL or (bound := tail.remainder(level)) is None:
            continue
        if remainder is not None and (remainder <= size * two_to(-bits) or 2**level * 50 > setting.work_left):
            break
        for offset in range(count, 2**level):
            value = function(fmpq(first + step * offset))
            total, size = total + value, size + upper(value)
        count, remainder = 2**level, bound
    if remainder is None:
        raise CannotEvaluate("the sum converges too slowly, or not at all")
    return widened(acb(total) if term.has(sp.I) else total, remainder)


def _never_dies(term: sp.Expr, index: sp.Symbol, far: int, tail: tails.Tail, setting: Setting, values: Values) -> bool:
    if (size := tail.lasting_size()) is None:
        return False
    with ctx.workprec(ctx.prec + 1024):
        function = compiled(term).bind(setting, values, [index])
        # A tiny exponent could hide a very slow decay.
        is_ordinary = scale_bits(function.registers[1:]) < 10
        return is_ordinary and any(lower(function(fmpq(far + k))) > size / 100 for k in range(8))


def _accelerated(
    term: sp.Expr, index: sp.Symbol, first: int, step: int, tail: tails.Tail, setting: Setting, values: Values
) -> Value:
    bits = ctx.prec // 2
    with ctx.workprec(3 * ctx.prec + 256):
        function = compiled(term).bind(setting, values, [index])

        def term_at(offset: int) -> Value:
            return function(fmpq(first + step * offset))

        # Without absolute convergence, only terms that alternate and die away converge.
        is_alternating = all(term_at(far) * term_at(far + 1) < 0 for far in (2**40, 2**40 + 1, 3**30))
        if tail.decay() < 0.03 and not (tail.decay() > -0.9 and is_alternating):
            raise CannotEvaluate("the sum may not converge")
        return tails.accelerated(term_at, 2 ** tail.regular_level() + 8, bits)
