"""Enclosures of constants, and values at sample points. sympy's evalf gives no bound on its error."""

from __future__ import annotations

import operator as op
from contextlib import suppress
from functools import lru_cache
from random import Random
from typing import TYPE_CHECKING

import sympy as sp
from flint import arb, ctx, fmpq

from vsderive.evaluation import Setting, compiled
from vsderive.functions.balls import NoValue, Value, ball
from vsderive.verify.prover.core.expressions import is_opaque

if TYPE_CHECKING:
    from vsderive.verify.prover.core.context import Context


_SAMPLES = 14
_TESTS = {"==": op.eq, "!=": op.ne, "<": op.lt, "<=": op.le, ">": op.gt, ">=": op.ge}


def certain_sign(number: sp.Expr) -> int:
    """1 or -1, or 0 if neither is shown."""
    value = enclosure(number)
    return 0 if value is None else 1 if value > 0 else -1


@lru_cache(maxsize=4096)
def enclosure(number: sp.Expr) -> arb | None:
    """A ball that is narrow beside its distance from 0."""
    for precision in (128, 2048):
        setting = Setting()
        with suppress(NoValue), ctx.workprec(precision):
            value = ball(compiled(number)(setting, {}))
            if type(value) is arb and setting.is_rigorous and value != 0 and value.rel_accuracy_bits() > 60:
                return value
    return None


@lru_cache(maxsize=4096)
def sampled(expression: sp.Expr, context: Context) -> list[Value]:
    """The values at a few allowed points. They guide a search, and prove nothing."""
    points = [] if is_opaque(expression) else _points(context, frozenset(expression.free_symbols))
    return [value for point in points if (value := value_at(expression, point)) is not None]


def value_at(expression: sp.Expr, point: dict[sp.Basic, Value]) -> Value | None:
    with suppress(NoValue), ctx.workprec(128):
        value = compiled(expression)(Setting(), point)
        return value if type(value) in (fmpq, arb) else None
    return None


@lru_cache(maxsize=1024)
def _points(context: Context, symbols: frozenset[sp.Symbol]) -> list[dict[sp.Basic, Value]]:
    conditions = [each for each in context.conditions_around(symbols) if not is_opaque(each)]
    names = sorted(symbols.union(*(each.free_symbols for each in conditions)), key=sp.default_sort_key)
    ends = {name: [context.end(name, side) for side in (-1, 1)] for name in names}
    random, points = Random(0), list[dict[sp.Basic, Value]]()
    for index in range(4 * _SAMPLES if conditions else _SAMPLES):
        point: dict[sp.Basic, Value] = {}
        for name in random.sample(names, len(names)):
            low, high = (_end_at(end, point) for end in ends[name])
            # At every fifth point the variables are alike, since that is where many inequalities are tight.
            point[name] = _drawn(low, high, bool(name.is_integer), random if index % 5 else Random(index))
        if all(_is_met(each, point) for each in conditions) and len(points := [*points, point]) == _SAMPLES:
            break
    return points


def _end_at(end: sp.Expr, point: dict[sp.Basic, Value]) -> float | None:
    is_known = end.free_symbols <= point.keys() and not (end.is_infinite or is_opaque(end))
    value = value_at(end, point) if is_known else None
    return float(value) if value is not None and abs(value) < 10**100 else None


def _drawn(low: float | None, high: float | None, is_integer: bool, random: Random) -> fmpq:
    size = random.choice([0, 1, random.uniform(0, 1), random.uniform(0, 4), 10 ** random.uniform(-3, 2.5)])
    if low is not None and high is not None:
        number = low + (high - low) * (size if size <= 1 else 1 - 1 / size)
    else:
        number = low + size if low is not None else high - size if high is not None else size * random.choice([1, -1])
    return fmpq(round(number)) if is_integer else fmpq(round(number * 2**20), 2**20)


def _is_met(condition: sp.Basic, point: dict[sp.Basic, Value]) -> bool:
    if isinstance(condition, sp.And | sp.Or):
        return (all if isinstance(condition, sp.And) else any)(_is_met(part, point) for part in condition.args)
    gap = value_at(condition.lhs - condition.rhs, point) if condition.is_Relational else None
    return gap is not None and _TESTS[condition.rel_op](gap, 0)
