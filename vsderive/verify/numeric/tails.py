"""How a term behaves on the way to infinity or to a singular end, and how much of it lies beyond a point.

No finite computation proves that. Its evidence here is that, far out, every subexpression of the term moves one way
only. A far peak needs some subexpression that turns, such as x - 10**6, and so it is seen however narrow it is.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from math import comb

import sympy as sp
from flint import acb, arb, ctx, fmpq

from vsderive.verify.numeric.balls import (
    CannotEvaluate,
    Imprecise,
    Infinite,
    Singular,
    Value,
    ball,
    log2,
    lower,
    two_to,
    upper,
    widened,
)
from vsderive.verify.numeric.program import Setting, Values, compiled

# Distances are 2**level, or 2**-level from a finite end.
LEVELS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128, 192, 256)
# A tiny exponent, as in exp(-x**1e-12), shows only at such distances.
FAR_LEVELS = (2**12, 2**20, 2**40, 2**80, 2**160)
_SLOWEST_DECAY = 0.03  # bits for each doubling
_WAVES = tuple(sp.Dummy(f"wave{index}") for index in range(12))


@dataclass(frozen=True)
class Tail:
    """The term's mass (its value times the distance) at each level at which it has settled."""

    masses: dict[int, Value]
    oscillates: bool
    far: list[Value]  # the masses at those of FAR_LEVELS that could be evaluated
    is_far_known: bool

    @property
    def start(self) -> int:
        return min(self.masses)

    def _rates(self, level: int) -> list[float]:
        if any(lower(mass) > upper(self.masses[max(self.masses)]) for mass in self.far) and not self.oscillates:
            return [-1.0]
        later = [(at, log2(upper(mass))) for at, mass in self.masses.items() if at >= level]
        # Once the mass is past all notice, its enclosure stops shrinking.
        return [(a - b) / (j - i) if b > later[0][1] - 2000 and b > -1e9 else 9.0 for (i, a), (j, b) in pairwise(later)]

    def remainder(self, level: int) -> arb | None:
        """A generous bound on all that lies beyond `level`, if the mass decays geometrically from there."""
        rate = min(self._rates(level), default=0.0)
        if level not in self.masses or rate < _SLOWEST_DECAY:
            return None
        return upper(self.masses[level]) * (8 / (1 - 2 ** -min(rate, 1.0)))

    def decay(self) -> float:
        """Bits of mass lost for each doubling of the distance, at the far end."""
        return min(self._rates(self.start)[-2:])

    def divergence(self) -> Infinite | None:
        """Not oscillating, the mass keeps its size or grows, at every level and far beyond the last."""
        masses = [*list(self.masses.values())[-3:], *self.far]
        if self.oscillates or not self.is_far_known or any(type(mass) is acb for mass in masses):
            return None
        for sign in (1, -1):
            if all(sign * mass > 0 for mass in masses) and all(_is_kept(a, b) for a, b in pairwise(masses)):
                return Infinite(sign)
        return None


def _is_kept(before: Value, after: Value) -> bool:
    return after / ball(before) > 1 - two_to(-100)


def examine(
    term: sp.Expr, variable: sp.Symbol, setting: Setting, values: Values, anchor: Value, step: Value, outwards: bool
) -> Tail:
    """Follow the term at anchor + step * 2**level, or 2**-level if it goes inwards to the anchor."""

    def distance(level: int) -> Value:
        exponent = level if outwards else -level
        return step * (fmpq(2) ** exponent if level <= LEVELS[-1] else two_to(exponent))

    setting.is_rigorous = False
    envelope, waves = _without_waves(term, variable, setting, {**values, variable: anchor + distance(40)})
    traces: dict[int, tuple[Value, list[Value]]] = {}
    reaches_far = outwards or anchor == 0
    for precision, levels in ((128, LEVELS[:-7]), (1024, LEVELS[-7:]), (256, FAR_LEVELS * reaches_far)):
        with ctx.workprec(ctx.prec + precision):
            bound = compiled(envelope).bind(setting, {**values, **dict.fromkeys(waves, arb(0, 1))}, [variable])
            if scale_bits(bound.registers[1:]) > 100:
                raise CannotEvaluate("a constant is too large or too small to tell where the tail starts")
            for level in levels:
                with suppress(Imprecise, Singular):
                    trace = bound.trace(anchor + distance(level))
                    traces[level] = (trace[bound.result] * abs(distance(level)), [trace[s[0]] for s in bound.steps])
    far = [traces.pop(level)[0] for level in FAR_LEVELS if level in traces]
    columns = zip(*(parts for _, parts in traces.values()), strict=True)
    start = max((_last_turn(column, list(traces)) for column in columns), default=0)
    masses = {level: mass for level, (mass, _) in traces.items() if level >= start}
    if len(masses) < 4 or max(masses) < 32:
        raise CannotEvaluate("the tail does not settle")
    # What cannot be followed far must be algebraic, or else already growing faster than any power.
    is_algebraic = not any(node.has(variable) for node in term.atoms(sp.Function))
    is_exploding = log2(upper(masses[max(masses)])) > 2**20
    return Tail(masses, bool(waves), far, len(far) == len(FAR_LEVELS) or is_algebraic or is_exploding)


def scale_bits(constants: Sequence[Value]) -> float:
    """How many doublings the most extreme of the constants is away from 1."""
    numbers = [value for value in constants if type(value) in (fmpq, arb, acb) and lower(value) > 0]
    return max((abs(log2(upper(value))) for value in numbers), default=0.0)


def waves_in(term: sp.Expr, variable: sp.Symbol) -> list[sp.Expr]:
    """The factors that keep changing sign or phase as the variable grows, each at most 1 in size."""
    found = [node for node in term.atoms(sp.sin, sp.cos) if node.has(variable)]
    found += [node for node in term.atoms(sp.Pow) if node.base == -1 and node.exp.has(variable)]
    found += [node for node in term.atoms(sp.exp) if node.has(variable) and (node.exp / sp.I).is_real]
    return sorted(found, key=sp.default_sort_key)


def _without_waves(
    term: sp.Expr, variable: sp.Symbol, setting: Setting, far: Values
) -> tuple[sp.Expr, list[sp.Symbol]]:
    def is_endless(wave: sp.Expr) -> bool:
        try:
            return not upper(compiled(wave.args[-1])(setting, far)) < 2**16
        except (CannotEvaluate, Singular):
            return True

    names = dict(zip(filter(is_endless, waves_in(term, variable)), _WAVES, strict=False))
    return term.xreplace(names), list(names.values())


def _last_turn(column: Sequence[Value], levels: list[int]) -> int:
    """The level by which a subexpression's magnitude has changed direction for the last time."""
    if any(type(value) not in (fmpq, arb, acb) for value in column):
        return 0
    turn, direction = 0, 0
    for level, (before, after) in zip(levels[1:], pairwise(abs(ball(value)) for value in column), strict=True):
        now = 1 if after > before else -1 if after < before else 0
        if now * direction < 0:
            turn = level
        direction = now or direction
    return turn


def accelerated(terms: Callable[[int], Value], first: int, bits: int) -> Value:
    """The sum of terms(0), terms(1), ..., by Levin's u-transform; the terms must be regular from index `first`.

    The caller has shown that the series converges. Two transforms of different terms must agree to many digits.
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
