"""Limits, from values at distances 2**-16, 2**-32, 2**-64, ... and checks much nearer still."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from math import comb, factorial

import sympy as sp
from flint import acb, arb, ctx, fmpq

from vsderive.verify.numeric.balls import (
    ONE,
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
    scale_bits,
    two_to,
    upper,
    widened,
)
from vsderive.verify.numeric.oscillation import held_still
from vsderive.verify.numeric.program import Exhausted, Setting, Values, compiled
from vsderive.verify.numeric.slowness import has_slow_part
from vsderive.verify.numeric.tails import FAR_LEVELS, examine

_DEEPEST = 2**14


def limit(node: sp.Limit, setting: Setting, values: Values) -> Value:
    expression, variable, point, direction = node.args
    end = compiled(point)(setting, values)
    sides = [-end.sign] if isinstance(end, Infinite) else [1 if side == "+" else -1 for side in str(direction)]
    found = []
    for side in sides:
        approach = Approach(expression, variable, point, side, setting, values)
        try:
            found.append(approach.limit())
        except Undefined:
            continue  # a limit at the edge of the domain is taken from inside
        except CannotEvaluate:
            if (ends := approach.partial_limits()) and _differ(*ends):
                raise Undefined("the expression oscillates for ever, and has no limit") from None
            raise
    if not found:
        raise CannotEvaluate("the expression is not real near the limit point")
    if _differ(found[0], found[-1]):
        if any(isinstance(value, Infinite) for value in found):
            raise CannotEvaluate("the two sides differ")
        raise Undefined("the limits from the left and from the right differ")
    return found[0]


def _differ(first: Value, second: Value) -> bool:
    if isinstance(first, Infinite) or isinstance(second, Infinite):
        return not (isinstance(first, Infinite) and first == second)
    return not ball(first - second).contains(0)


class Approach:
    """An expression on its way to a limit point, from above (side 1) or from below (side -1)."""

    def __init__(
        self, expression: sp.Expr, variable: sp.Symbol, point: sp.Expr, side: int, setting: Setting, values: Values
    ) -> None:
        self.expression, self.variable, self.point, self.side = expression, variable, point, side
        self.setting, self.values = setting, values
        self.bits = ctx.prec
        setting.is_rigorous = False

    def position(self, level: int) -> Value:
        """The factor and the parity vary, so that a periodic function does not look constant."""
        turn = level.bit_length()
        if not self.point.is_infinite:
            near = two_to(-level) if level > _DEEPEST else fmpq(3 + 2 * (turn % 3), 7 * 2**level)
            return compiled(self.point)(self.setting, self.values) + self.side * near
        far = two_to(level) if level > _DEEPEST else fmpq(2**level + turn)
        return -self.side * far

    def at(self, level: int, shift: Value = ZERO) -> Value:
        """The value, with the precision raised until cancellation leaves enough digits."""
        precision = self.bits + min(2 * level, 1024)
        while True:
            with ctx.workprec(precision):
                try:
                    value = self._evaluate(self.position(level) + shift)
                    if radius(value) <= (1 + upper(value)) * two_to(-self.bits // 4):
                        return value
                except Imprecise:
                    pass
            precision *= 2
            if precision > min(16 * level + 4 * self.bits, 9000) or level > _DEEPEST:
                raise Imprecise("cancellation leaves too few digits")

    def _evaluate(self, position: Value) -> Value:
        self.setting.spend(ctx.prec // 16)
        value = compiled(self.expression)(self.setting, {**self.values, self.variable: position})
        if type(value) not in (fmpq, arb, acb):
            raise CannotEvaluate("the limit is not that of a number")
        return ball(value)

    def first_level(self) -> int:
        level, scale = 16, self._scale()
        while level < 2 * scale and level <= _DEEPEST:
            level *= 2
        return level

    def _scale(self) -> float:
        constants = compiled(self.expression).bind(self.setting, self.values, [self.variable]).registers[1:]
        return scale_bits([*constants, *(fmpq(int(r.p), int(r.q)) for r in self.expression.atoms(sp.Rational))])

    def limit(self) -> Value:
        if any(map(self._is_growing, self.expression.atoms(sp.Sum, sp.Product))):
            return self._extrapolated()
        if has_slow_part(self.expression, self.variable, self.setting, self.values, self.position):
            raise CannotEvaluate("a part of it changes too slowly to be followed")
        level, history = self.first_level(), []
        while level <= _DEEPEST:
            history.append(self.at(level))
            if len(history) >= 4:
                value = _settled(history[-4:], self.bits) or self._unbounded(history[-4:])
                if value is not None:
                    return self._confirmed(value, level)
            level *= 2
        raise CannotEvaluate("the limit is approached too slowly, or not at all")

    def partial_limits(self) -> list[Value]:
        """The limits along two subsequences of an expression that oscillates; none if they cannot be found."""

        def limit_of(expression: sp.Expr) -> Value:
            return Approach(expression, self.variable, self.point, self.side, self.setting, self.values).limit()

        try:
            held = held_still(
                self.expression,
                self.variable,
                may_be_sequence=bool(self.point.is_infinite),
                value=lambda part: compiled(part)(self.setting, self.values),
                is_unbounded=lambda angle: isinstance(limit_of(angle), Infinite),
            )
            return [limit_of(expression) for expression in held]
        except NoValue:
            return []

    def _is_growing(self, node: sp.Basic) -> bool:
        return isinstance(node, sp.Sum | sp.Product) and any(
            self.variable in end.free_symbols for _, *ends in node.limits for end in ends
        )

    def _far_values(self) -> list[Value]:
        found = []
        for level in FAR_LEVELS[1:]:
            try:
                found.append(self.at(level))
            except Exhausted:
                raise
            except NoValue:
                continue
        return found

    def _unbounded(self, history: list[Value]) -> Infinite | None:
        if any(type(value) is acb for value in history):
            return None
        sign = 1 if history[-1] > 0 else -1
        steps = [sign * (after - before) for before, after in pairwise(history)]
        if not (steps[0] > 0 and all(after > before * 0.9 for before, after in pairwise(steps))):
            return None
        far = self._far_values()
        # The steps must go on growing: those of log(n)/(100 + log(n)) do so only at first.
        later = [sign * (after - before) for before, after in pairwise([history[-1], *far])]
        if not all(step > 0 for step in later) or not all(after > before for before, after in pairwise(later)):
            return None
        # Where cancellation bars the far values, only the steady growth of a power is believed.
        growth = [log2(upper(after / before)) for before, after in pairwise(steps)]
        is_power = growth[1] > 1.95 * growth[0] > 4 and self.first_level() == 16
        return Infinite(sign) if len(far) == len(FAR_LEVELS) - 1 or is_power else None

    def _confirmed(self, value: Value, level: int) -> Value:
        if isinstance(value, Infinite):
            return value
        others = self._far_values()
        if self.point.is_infinite and not self.variable.is_integer:
            with suppress(Undefined):  # such as (-1)**n, where only a sequence is meant
                others.append(self.at(level, fmpq(2, 7)))
        if not all((value - other).contains(0) for other in others):
            raise CannotEvaluate("the values do not stay near one limit")
        return value

    def _extrapolated(self) -> Value:
        """Richardson's extrapolation in 1/n, for a sum whose length grows and so cannot be followed far."""
        if self.point != sp.oo or self._scale() > 3.6:
            raise CannotEvaluate("the sum grows too long")
        if self._settling_level() > 4:
            raise CannotEvaluate("the terms settle too late for the sum to be extrapolated")
        with ctx.workprec(self.bits + 256):
            coarse, fine = (_richardson(lambda n: self._evaluate(fmpq(n)), *pair) for pair in ((24, 16), (45, 22)))
        error = upper(coarse - fine)
        if not error < (1 + upper(fine)) * 1e-14:
            raise CannotEvaluate("the limit is approached too slowly, or not at all")
        return widened(fine, error * 1000)

    def _settling_level(self) -> int:
        """From where on no part of the expression turns, with each growing sum replaced by its middle term."""
        middle = sp.Dummy(integer=True, positive=True)
        probe = self.expression.replace(
            self._is_growing, lambda node: node.function.xreplace(dict.fromkeys(node.variables, middle))
        ).xreplace({self.variable: 2 * middle})
        return examine(probe, middle, self.setting, self.values, ONE, ONE, outwards=True).start


def _settled(history: list[Value], bits: int) -> Value | None:
    """The limit, if the steps shrink as a power of the distance does: each about the square of the last."""
    steps = [after - before for before, after in pairwise(history)]
    first, second, third = (log2(upper(step)) for step in steps)
    is_lost_in_rounding = steps[2].contains(0) and (steps[1].contains(0) or second < first - 4)
    is_power_law = first - second > 2 and second - third > 1.5 * (first - second)
    if (is_lost_in_rounding or is_power_law) and third < max(0.0, log2(upper(history[-1]))) - bits / 4:
        return widened(history[-1], upper(steps[2]) * 16 + upper(history[-1]) * two_to(-4 * bits))
    return None


def _richardson(sequence: Callable[[int], Value], first: int, order: int) -> Value:
    weights = ((-1) ** (order - k) * comb(order, k) * (first + k) ** order for k in range(order + 1))
    return sum(weight * sequence(first + k) for k, weight in enumerate(weights)) / factorial(order)


def differenced(node: sp.Derivative, setting: Setting, values: Values) -> Value:
    """A derivative that may not pass through an integral or a series, from differences on each side."""
    (variable, order), *others = node.variable_count
    if others or not variable.is_Symbol or order > 2:
        raise CannotEvaluate("the derivative has no formula")
    setting.is_rigorous, order = False, int(order)
    estimates = []
    with ctx.workprec(ctx.prec + 128 * order):
        for step in (fmpq(1, 2**30), fmpq(-1, 2**32)):
            points = [{**values, variable: values[variable] + k * step} for k in range(order + 1)]
            terms = (
                (-1) ** (order - k) * comb(order, k) * compiled(node.expr)(setting, at) for k, at in enumerate(points)
            )
            estimates.append(ball(sum(terms)) / step**order)
    error = upper(estimates[0] - estimates[1])
    if not error < (1 + upper(estimates[0])) * 1e-7:
        raise CannotEvaluate("the differences on the two sides do not agree")
    return widened(estimates[1], error * 50)
