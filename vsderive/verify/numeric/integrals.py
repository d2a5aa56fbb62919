"""Definite integrals: rigorous on every bounded piece, with an estimated remainder at an improper end."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise, product
from math import prod

import sympy as sp
from flint import acb, arb, ctx, fmpq
from sympy.core.function import AppliedUndef

from vsderive.verify.numeric import tails
from vsderive.verify.numeric.balls import (
    ONE,
    ZERO,
    CannotEvaluate,
    Imprecise,
    Infinite,
    LeftOut,
    Singular,
    Undefined,
    Value,
    ball,
    between,
    finite,
    radius,
    sign,
    two_to,
    upper,
    widened,
)
from vsderive.verify.numeric.breaks import linear_breaks
from vsderive.verify.numeric.cubature import Cubature
from vsderive.verify.numeric.functions import OF_COMPLEX
from vsderive.verify.numeric.program import Setting, Values, compiled

_KNOWN: dict[object, tuple[Value, int, bool]] = {}


def integral(node: sp.Integral, setting: Setting, values: Values) -> Value:
    """Papers repeat their integrals from claim to claim, so values at exact points are kept."""
    if any(type(value) is not fmpq for value in values.values()):
        return _integral(node, setting, values)
    key = (node, ctx.prec, *values.values(), *map(setting.functions.get, _functions_in(node)))
    if key in _KNOWN:
        # Charged again, so that a verdict never depends on which claims came before.
        setting.spend(_KNOWN[key][1])
    else:
        if len(_KNOWN) > 20_000:
            _KNOWN.clear()
        own = Setting(setting.functions, setting.work_left)
        try:
            _KNOWN[key] = (_integral(node, own, values), setting.work_left - own.work_left, own.is_rigorous)
        finally:
            setting.work_left = own.work_left
    setting.is_rigorous &= _KNOWN[key][2]
    return _KNOWN[key][0]


@lru_cache(maxsize=1024)
def _functions_in(node: sp.Integral) -> list[tuple[str, int]]:
    return sorted({(call.func.__name__, len(call.args)) for call in node.atoms(AppliedUndef)})


@lru_cache(maxsize=1024)
def _is_supported(node: sp.Integral) -> bool:
    is_analytic = not any(part.has(sp.I) for part in node.function.atoms(*OF_COMPLEX))
    return is_analytic and not node.has(sp.DiracDelta) and all(len(limit) == 3 for limit in node.limits)


def _integral(node: sp.Integral, setting: Setting, values: Values) -> Value:
    if not _is_supported(node):
        raise CannotEvaluate("the integral is indefinite, or its integrand is not an ordinary function")
    if any(
        type(v) is acb or (type(v) is arb and radius(v) > two_to(-ctx.prec // 2) * (1 + upper(v)))
        for v in values.values()
    ):
        return _enclosure(node, setting, values)
    if len(node.limits) > 1:
        return _multiple(node, setting, values)
    variable, *ends = node.limits[0]
    low, high = (compiled(end)(setting, values) for end in ends)
    return _Line(node.function, variable, setting, values).integrate(low, high)


def _on_unit_cube(node: sp.Integral, setting: Setting, values: Values) -> Callable[..., Value]:
    variables = [limit[0] for limit in reversed(node.limits)]
    if len(set(variables)) < len(variables) or any(end.is_infinite for limit in node.limits for end in limit[1:]):
        raise Imprecise("the range is unbounded")
    integrand = compiled(node.function).bind(setting, values, variables)
    ends = [
        [compiled(end).bind(setting, values, variables[:depth]) for end in limit[1:]]
        for depth, limit in enumerate(reversed(node.limits))
    ]

    def transformed(*fractions: Value) -> Value:
        point: list[Value] = []
        jacobian = ONE
        for fraction, (low, high) in zip(fractions, ends, strict=True):
            start = low(*point) if low.steps or low.result in low.inputs else low.registers[low.result]
            width = (high(*point) if high.steps or high.result in high.inputs else high.registers[high.result]) - start
            point.append(start + width * fraction)
            jacobian *= width
        return integrand(*point) * jacobian

    return transformed


def _enclosure(node: sp.Integral, setting: Setting, values: Values) -> Value:
    """A rough enclosure, which is all that an outer integral asks for when it passes wide balls."""
    integrand = _on_unit_cube(node, setting, values)
    parts = 4 if len(node.limits) == 1 else 2
    slices = [between(fmpq(k, parts), fmpq(k + 1, parts)) for k in range(parts)]
    return sum(integrand(*cell) for cell in product(slices, repeat=len(node.limits))) / parts ** len(node.limits)


def _multiple(node: sp.Integral, setting: Setting, values: Values) -> Value:
    if (factors := _separated(node)) is not None:
        return prod(compiled(factor)(setting, values) for factor in factors)
    cubature = Cubature(_on_unit_cube(node, setting, values), ctx.prec // (2 * len(node.limits)) + 1)
    cubature.add(((ZERO, ONE),) * len(node.limits))
    return cubature.value()


@lru_cache(maxsize=1024)
def _separated(node: sp.Integral) -> list[sp.Expr] | None:
    variables = node.variables
    if len(set(variables)) < len(variables) or any(end.has(*variables) for limit in node.limits for end in limit[1:]):
        return None
    rest = sp.Mul(*(sp.expand_power_exp(factor, deep=False) for factor in sp.Mul.make_args(node.function)))
    factors = []
    for limit in node.limits:
        rest, own = rest.as_independent(limit[0], as_Add=False)
        if len(own.free_symbols & set(variables)) > 1:
            return None
        factors.append(sp.Integral(own, limit))
    return [rest, *factors]


class _Line:
    """One integral in one variable, split at its kinks and singularities."""

    def __init__(self, term: sp.Expr, variable: sp.Symbol, setting: Setting, values: Values) -> None:
        self.term, self.variable, self.setting, self.values = term, variable, setting, values
        self.integrand = compiled(term).bind(setting, values, [variable])
        self.bits = ctx.prec // 3
        self.cubature = Cubature(self.integrand, self.bits)

    def integrate(self, low: Value, high: Value) -> Value:
        width = high + -1 * low
        direction = width.sign if isinstance(width, Infinite) else sign(width)
        if direction <= 0:
            return -1 * self.integrate(high, low) if direction else ZERO
        points = [low, *self._breaks(low, high), high]
        if len(points) == 2 and isinstance(low, Infinite) and isinstance(high, Infinite):
            points.insert(1, ZERO)
        ends = [end for start, stop in pairwise(points) for end in self._add_middle(start, stop)]
        beyond = [self._approach(*end) for end in ends]
        if {Infinite(1), Infinite(-1)} <= {value for value in beyond if isinstance(value, Infinite)}:
            raise (LeftOut if self.setting.functions else Undefined)("the integral diverges to both oo and -oo")
        return sum(beyond, self.cubature.value())

    def _breaks(self, low: Value, high: Value) -> list[Value]:
        found: list[Value] = []
        for root in linear_breaks(self.term, self.variable):
            try:
                point = compiled(root)(self.setting, self.values)
            except Singular:
                continue
            if type(point) is acb or any(ball(point).overlaps(ball(other)) for other in found):
                continue
            if (isinstance(low, Infinite) or point > low) and (isinstance(high, Infinite) or point < high):
                found.append(point)
        return sorted(found)

    def _add_middle(self, low: Value, high: Value) -> list[tuple[Value, Value, bool]]:
        """Integrate the part away from the ends. Returns each awkward end as (anchor, step, whether infinite)."""
        if isinstance(low, Infinite):
            return [(high, -ONE, True), *self._add_middle(high - 1, high)]
        if isinstance(high, Infinite):
            return [(low, ONE, True), *self._add_middle(low, low + 1)]
        quarter = (high - low) / 4
        steps = [ZERO if self._is_analytic(end, step) else step for end, step in ((low, quarter), (high, -quarter))]
        self.cubature.add(((low + steps[0], high + steps[1]),))
        return [(end, step, False) for end, step in zip((low, high), steps, strict=True) if step is not ZERO]

    def _is_analytic(self, point: Value, step: Value) -> bool:
        blur = arb(0, upper(step) * two_to(-30))
        try:
            finite(self.integrand(acb(point + blur, blur)))
        except Imprecise:
            return False
        return True

    def _add_bounded_end(self, end: Value, step: Value) -> bool:
        """At a kink or a jump the integrand stays bounded, so the last sliver has an enclosure."""
        sliver = step * two_to(-self.bits)
        try:
            finite(self.integrand(between(end, end + sliver)))
        except Imprecise:
            return False
        self.cubature.add(((end, end + step) if step > 0 else (end + step, end),))
        return True

    def _approach(self, anchor: Value, step: Value, is_infinite: bool) -> Value:
        """Add pieces that halve or double the distance to an end. Returns what lies beyond them."""

        def path(level: int) -> Value:
            return anchor + step * fmpq(2) ** (level if is_infinite else -level)

        if not is_infinite and self._add_bounded_end(anchor, step):
            return ZERO
        tail = tails.examine(self.term, self.variable, self.setting, self.values, anchor, step, is_infinite)
        if (divergence := tail.divergence()) is not None:
            return divergence
        if tail.oscillates and is_infinite and tail.decay() < 8:
            return self._oscillating(path(0), step, tail)
        reached, remainder = 0, None
        deepest = 200 if is_infinite or anchor == 0 else ctx.prec - 24
        for level in tail.masses:
            bound = tail.remainder(level)
            if bound is None or level > deepest:
                continue
            spans = [(path(k), path(k + 1)) for k in range(reached, level)]
            self.cubature.add(*((span if (step > 0) == is_infinite else span[::-1],) for span in spans))
            reached, remainder = level, bound
            if remainder <= self.cubature.size * two_to(-self.bits):
                break
        if remainder is None:
            raise CannotEvaluate("the integral converges too slowly, or not at all")
        return widened(acb(0) if self.term.has(sp.I) else arb(0), remainder)

    def _oscillating(self, start: Value, step: Value, tail: tails.Tail) -> Value:
        """Sum the half periods of a slowly dying wave, with acceleration."""
        slopes = [wave.args[-1].diff(self.variable) for wave in tails.waves_in(self.term, self.variable)]
        if (
            not slopes
            or any(not (slope / slopes[0]).is_Integer or slope.has(self.variable) for slope in slopes)
            or tail.decay() < -0.9
        ):
            raise CannotEvaluate("the integrand oscillates without dying down regularly")
        half_period = arb.pi() / abs(ball(compiled(slopes[0])(self.setting, self.values)))
        first = 4 + int(min(1e9, float(two_to(tail.regular_level()) / half_period)))
        if first > 300:
            raise CannotEvaluate("the integrand oscillates too many times")
        with ctx.workprec(ctx.prec + 128):
            integrand = compiled(self.term).bind(self.setting, self.values, [self.variable])

            def half_wave(index: int) -> Value:
                cubature = Cubature(integrand, self.bits + 80)
                cubature.add(((start + step * half_period * index, start + step * half_period * (index + 1)),))
                return cubature.value() * step

            # Without absolute convergence, only a tail that alternates converges.
            if tail.decay() < 0.03 and not half_wave(first + 60) * half_wave(first + 61) < 0:
                raise CannotEvaluate("the integral may not converge")
            return tails.accelerated(half_wave, first, self.bits)
