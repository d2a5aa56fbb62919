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

from vsderive.language import OPERATORS
from vsderive.verify.numeric.balls import (
    CannotEvaluate,
    Imprecise,
    Infinite,
    Singular,
    Value,
    as_integer,
    ball,
    log2,
    lower,
    scale_bits,
    two_to,
    upper,
    widened,
)
from vsderive.verify.numeric.breaks import break_conditions
from vsderive.verify.numeric.program import Setting, Values, compiled
from vsderive.verify.numeric.slowness import has_slow_part

# Distances are 2**level, or 2**-level from a finite end.
LEVELS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128, 192, 256)
# A tiny exponent, as in exp(-x**1e-12), shows only at such distances.
FAR_LEVELS = (2**12, 2**20, 2**40, 2**80, 2**160)
_SLOWEST_DECAY = 0.03  # bits for each doubling
_UNWATCHABLE = (sp.Mod, sp.frac, sp.floor, sp.ceiling, *OPERATORS)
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
        later = [(at, log2(upper(mass)), mass) for at, mass in self.masses.items() if at >= level]

        def is_negligible(size: float, mass: Value) -> bool:
            """Once the mass is past all notice, or lost in rounding, its enclosure stops shrinking."""
            is_lost = not self.oscillates and ball(mass).contains(0) and size < -150
            return is_lost or size < max(later[0][1] - 2000, -1e9)

        return [9.0 if is_negligible(b, mass) else (a - b) / (j - i) for (i, a, _), (j, b, mass) in pairwise(later)]

    def remainder(self, level: int) -> arb | None:
        """A generous bound on all that lies beyond `level`, if the mass decays geometrically from there."""
        rate = min(self._rates(level), default=0.0)
        if level not in self.masses or rate < _SLOWEST_DECAY:
            return None
        return upper(self.masses[level]) * (8 / (1 - 2 ** -min(rate, 1.0)))

    def decay(self) -> float:
        """Bits of mass lost for each doubling of the distance, at the far end."""
        return min(self._rates(self.start)[-2:])

    def regular_level(self) -> int:
        """The level from which the rate of decay only closes in on its last value. Acceleration must start there.

        Before it, as with 1/(k**2 + k**4/10**12), a transform would converge to the sum of the wrong pattern.
        """
        rates = self._rates(self.start)
        errors = [abs(rate - rates[-1]) for rate in rates]
        for index, level in enumerate(self.masses):
            if errors[index:] and errors[index] < 0.3 and all(b <= a + 1e-7 for a, b in pairwise(errors[index:])):
                return level
        return LEVELS[-1]

    def lasting_size(self) -> arb | None:
        """The size of the term's envelope at the last level, if it never shrinks from there on."""
        sizes = [
            upper(mass) * two_to(-level)
            for level, mass in (*list(self.masses.items())[-3:], *zip(FAR_LEVELS, self.far, strict=False))
        ]
        is_lasting = self.is_far_known and all(after > before * 0.999999 for before, after in pairwise(sizes))
        return sizes[2] if is_lasting else None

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
    with ctx.workprec(ctx.prec + 1024):
        far_values = {**values, variable: anchor + distance(256 if outwards or type(anchor) is fmpq else 100)}
        envelope, waves = _without_waves(
            _last_branch(term, variable, setting, far_values), variable, setting, far_values
        )
    switches = [c for c in break_conditions(term) if c.has(variable) and c.free_symbols <= term.free_symbols]
    watched = compiled(
        sp.Tuple(envelope, *(c for c in switches if term.has(sp.Piecewise, sp.Max, sp.Min, sp.KroneckerDelta)))
    )
    traces: dict[int, tuple[Value, list[Value]]] = {}
    reaches_far = outwards or anchor == 0
    for precision, levels in ((128, LEVELS[:-7]), (1024, LEVELS[-7:]), (256, FAR_LEVELS * reaches_far)):
        with ctx.workprec(ctx.prec + precision):
            bound = watched.bind(setting, {**values, **dict.fromkeys(waves, arb(0, 1))}, [variable])
            if scale_bits(bound.registers[1:]) > 100:
                raise CannotEvaluate("a constant is too large or too small to tell where the tail starts")
            for level in levels:
                with suppress(Imprecise, Singular):
                    trace = bound.trace(anchor + distance(level))
                    traces[level] = (trace[bound.result][0] * abs(distance(level)), [trace[s[0]] for s in bound.steps])
    far = [traces.pop(level)[0] for level in FAR_LEVELS if level in traces]
    columns = zip(*(parts for _, parts in traces.values()), strict=True)
    start = max([1, *(_last_turn(column, list(traces)) for column in columns)])
    masses = {level: mass for level, (mass, _) in traces.items() if level >= start}
    if len(masses) < 4 or max(masses) < 32:
        raise CannotEvaluate("the tail does not settle")
    # What cannot be followed far must be algebraic, or else already growing faster than any power.
    is_algebraic = not any(node.has(variable) for node in term.atoms(sp.Function))
    is_exploding = log2(upper(masses[max(masses)])) > 2**20
    is_far_known = len(far) == len(FAR_LEVELS) or is_algebraic or is_exploding
    if is_far_known and reaches_far:
        is_far_known = not has_slow_part(envelope, variable, setting, values, lambda level: anchor + distance(level))
    return Tail(masses, bool(waves), far, is_far_known)


def waves_in(term: sp.Expr, variable: sp.Symbol) -> list[sp.Expr]:
    """The sines, cosines and complex exponentials of the variable."""
    found = [node for node in term.atoms(sp.sin, sp.cos) if node.has(variable)]
    found += [node for node in term.atoms(sp.exp) if node.has(variable) and (node.exp / sp.I).is_real]
    return sorted(found, key=sp.default_sort_key)


def _last_branch(term: sp.Expr, variable: sp.Symbol, setting: Setting, far: Values) -> sp.Expr:
    """The term as it is far out, with nothing hidden inside a Piecewise or a short sum."""
    from vsderive.verify.numeric.operations import truth

    def written_out(node: sp.Sum) -> sp.Expr:
        index, *ends = node.limits[0]
        if len(node.limits) > 1 or any(end.has(variable) or not end.free_symbols <= far.keys() for end in ends):
            return node
        low, high = (as_integer(compiled(end)(setting, far)) for end in ends)
        if low is None or high is None or not 0 <= high - low < 30:
            return node
        return sp.Add(*(node.function.subs(index, k) for k in range(low, high + 1)))

    term = term.replace(lambda node: isinstance(node, sp.Sum) and node.has(variable), written_out)
    if any(node.has(variable) for node in term.atoms(*_UNWATCHABLE)):
        raise CannotEvaluate("the tail is periodic, or holds an integral or a sum of its own")

    def branch(node: sp.Piecewise) -> sp.Expr:
        for value, condition in node.args:
            if (is_taken := truth(condition, setting, far)) is not False:
                return value if is_taken else sp.nan
        return sp.nan

    return term.replace(lambda node: isinstance(node, sp.Piecewise) and node.has(variable), branch)


def _without_waves(
    term: sp.Expr, variable: sp.Symbol, setting: Setting, far: Values
) -> tuple[sp.Expr, list[sp.Symbol]]:
    """The term with a symbol, for the interval [-1, 1], in place of each endless wave."""

    def test(part: sp.Expr, check: Callable[[Value], bool], otherwise: bool) -> bool:
        try:
            return check(compiled(part)(setting, far))
        except (CannotEvaluate, Singular):
            return otherwise

    sizes = {w: sp.S.One for w in waves_in(term, variable) if test(w.args[-1], lambda x: not upper(x) < 2**16, True)}
    for power in sp.ordered(term.atoms(sp.Pow)):
        if power.exp.has(variable) and test(power.base, lambda base: type(base) is not acb and base < 0, False):
            sizes[power] = sp.Pow(-power.base, power.exp, evaluate=power.base == -1)
    names = dict(zip(sizes, _WAVES, strict=False))
    if len(names) < len(sizes):
        raise CannotEvaluate("it has too many oscillating factors")
    return term.xreplace({wave: name * sizes[wave] for wave, name in names.items()}), list(names.values())


def _last_turn(column: Sequence[Value], levels: list[int]) -> int:
    """The level by which a subexpression's magnitude has changed direction for the last time."""
    if any(type(value) not in (fmpq, arb, acb) for value in column):
        return 0
    turn, direction = 0, 0
    for level, (before, after) in zip(levels[1:], pairwise(map(ball, column)), strict=True):
        now = 1 if abs(after) > abs(before) else -1 if abs(after) < abs(before) else 0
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
