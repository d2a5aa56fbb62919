"""Guesses at the slip behind a refuted claim. Each is tested at several points, and worded as a guess."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from itertools import combinations, pairwise

import sympy as sp
from flint import arb, fmpq

from vsderive.functions.balls import ball, log2, upper
from vsderive.language import lower
from vsderive.verify.refuter import Refuter
from vsderive.verify.refuter.comparison import Outcome, State
from vsderive.verify.refuter.witness import written
from vsderive.verify.sampling.points import Point, recognised

_MOST_WORK = 600_000


def likely_slip(refuter: Refuter, found: Outcome) -> str:
    """One sentence, or "" if no simple change would mend the claim."""
    return next(filter(None, _Detective(refuter, found.point).guesses(found)), "")


class _Detective:
    def __init__(self, refuter: Refuter, witness: Point) -> None:
        self.refuter, self.claim, self.space = refuter, refuter.claim, refuter.space
        self.comparison, self._limit = refuter.comparison, refuter.comparison.work + _MOST_WORK
        self.is_light = not self.comparison.is_heavy and not self.comparison.asymptotics
        self.points = [*self.space.points(6 if self.is_light else 2), witness]

    def guesses(self, found: Outcome) -> Iterator[str]:
        claim = self.claim
        if asymptotics := self.comparison.asymptotics:
            if asymptotics.limits[0] and not asymptotics.sides[0].sizes and not asymptotics.paths.tied:
                yield self._true_order(lower(asymptotics.leftover), *map(lower, asymptotics.limits[0]))
        elif found.state is State.FAILS and claim.relation != "==":
            yield self._inequality(found)
        elif found.state is State.FAILS and not claim.lhs.is_Matrix:
            yield self._rounding(found)
            yield self._factor()
            yield self._region()
            yield self._one_term()
            yield self._shift()
        if asymptotics and asymptotics.moves_everything:
            return
        yield self._special_case()
        yield self._region()

    def _values(self, expression: sp.Expr, points: list[Point] | None = None) -> list[arb]:
        if self.comparison.work > self._limit or expression.has(sp.zoo, sp.nan):
            return []
        values = [self.comparison.value(expression, point) for point in points or self.points]
        return [value for value in values if value is not None]

    def _constant(self, expression: sp.Expr) -> sp.Expr | None:
        """The expression's value, if it is the same nonzero number at every point."""
        values = self._values(expression)
        if len(values) < (1 if self.space.is_single_point else 3) or not 1e-9 < abs(values[0]) < 1e9:
            return None
        if not all(abs(value - values[0]) < abs(values[0]) * 1e-4 and value.overlaps(values[0]) for value in values):
            return None
        simple = recognised(float(values[0]), max(1e-12, 2 * float(values[0].rad() / abs(values[0]))))
        return simple if simple is not None or self.space.is_single_point else sp.Float(written(values[0]), 7)

    def _rounding(self, found: Outcome) -> str:
        if not self.space.is_single_point or any(type(side) not in (fmpq, arb) for side in (found.lhs, found.rhs)):
            return ""
        digits = int((log2(upper(found.lhs)) - log2(upper(ball(found.lhs - found.rhs)))) * 0.30103)
        return (
            f"The sides agree to about {digits} digits only: an approximation is taken as exact."
            if 3 <= digits < 1e4
            else ""
        )

    def _factor(self) -> str:
        lhs, rhs = self.claim.lhs, self.claim.rhs
        if lhs == 0 or rhs == 0:
            return ""
        ratio = sp.Mul(lhs, sp.Pow(rhs, -1, evaluate=False), evaluate=False)
        powers = sp.S.One if self._constant(ratio) is not None else self._powers_in(ratio)
        constant = None if powers is None else self._constant(sp.Mul(ratio, 1 / powers, evaluate=False))
        if powers is None or constant is None:
            is_reciprocal = self._constant(sp.Mul(lhs, rhs, evaluate=False)) == 1
            return "One side is the reciprocal of the other." if is_reciprocal else ""
        if constant * powers == 1:
            return ""
        if constant * powers == -1:
            return "The sides differ only in sign."
        kind = (
            "a constant factor"
            if powers == 1
            else f"a missing power of {', '.join(sorted(map(str, powers.free_symbols)))}"
        )
        return f"The slip looks like {kind}: the left side is {constant * powers} times the right."

    def _powers_in(self, ratio: sp.Expr) -> sp.Expr | None:
        """The product of powers of the variables that the ratio seems to be a multiple of."""
        product = sp.S.One
        for symbol in self.space.symbols if self.points else ():
            base = self.points[0]
            number = base.numbers[symbol]
            moved = number + 1 if self.space.is_integer(symbol) else number * fmpq(16, 15)
            values = self._values(ratio, [base, base.with_number(symbol, moved)])
            if len(values) < 2 or number == 0 or not (values[1] / values[0] > 0 and moved / number > 0):
                return None
            exponent = float((values[1] / values[0]).log() / arb(moved / number).log())
            nearest = Fraction(exponent if abs(exponent) < 100 else 0).limit_denominator(30)
            if abs(nearest - exponent) > 1e-4:
                return None
            product *= symbol ** sp.Rational(nearest.numerator, nearest.denominator)
        return product

    def _one_term(self) -> str:
        gap = self.claim.lhs - self.claim.rhs
        for side, name, direction in ((self.claim.rhs, "right", 1), (self.claim.lhs, "left", -1)):
            for term in side.args[:12] if side.is_Add and not self.space.is_single_point else ():
                is_legible = not term.is_number and not term.has(sp.Subs) and len(str(term)) < 90
                if is_legible and (excess := self._constant(gap / term)) is not None:
                    factor = 1 + direction * excess
                    if factor == 0 and name == "left":
                        return f"The right side lacks the term {term}."
                    change = {-1: "had the other sign", 0: "were dropped"}.get(factor, f"were multiplied by {factor}")
                    return f"It would hold if the term {term} on the {name} {change}."
        constant = self._constant(gap)
        if constant is None:
            return ""
        return f"The left side is the right side {'plus' if constant > 0 else 'minus'} {abs(constant)}."

    def _shift(self) -> str:
        for symbol in filter(self.space.is_integer, self.space.symbols):
            for step in (1, -1) if symbol not in self.space.dimensions and self.claim.rhs.has(symbol) else ():
                gaps = self._values(self.claim.lhs - self.claim.rhs.subs(symbol, symbol + step))
                if len(gaps) >= 2 and all(gap.contains(0) for gap in gaps):
                    return f"It looks off by one: it would hold with {symbol + step} for {symbol} on the right."
        return ""

    @cached_property
    def _sample(self) -> list[Outcome]:
        if not self.is_light:
            return []
        kinds = ("generic", "special") if self.space.counts else ("generic", "special", "wide")  # long sums are slow
        points = [point for kind in kinds for point in self.space.points(15, kind)]
        outcomes = (self.comparison.at(point) for point in points if self.comparison.work < self._limit)
        return [outcome for outcome in outcomes if outcome.refutes or outcome.state is State.HOLDS]

    def _inequality(self, found: Outcome) -> str:
        sample = self._sample
        failures = [found, *(outcome for outcome in sample if outcome.refutes)]
        if "=" not in self.claim.relation and all(failure.is_tie for failure in failures):
            return f"The sides are equal there, so it needs {self.claim.relation}= for {self.claim.relation}."
        if len(sample) > 8 and all(outcome.state is State.FAILS or outcome.is_tie for outcome in sample):
            return "The inequality looks reversed."
        return ""

    def _special_case(self) -> str:
        for symbol in filter(self.space.is_integer, self.space.symbols if self.points else ()):
            held, failed = [], []
            low, high = self.space.interval(symbol, self.points[0])
            for value in range(int(max(low, -2)), int(min(high, max(low, -2) + 7)) + 1):
                if self.comparison.work > self._limit:
                    return ""
                states = {self.comparison.at(point.with_number(symbol, fmpq(value))).state for point in self.points}
                if states & {State.FAILS, State.UNDEFINED}:
                    failed.append(value)
                elif State.HOLDS in states:
                    held.append(value)
            if held and len(held) <= 2 < len(failed):
                return f"It seems to hold only for {symbol} = {' or '.join(map(str, held))}."
            if len(held) > 2 and failed and max(failed) < min(held):
                return f"It seems to hold only for {symbol} >= {min(held)}."
        return ""

    def _region(self) -> str:
        if not (reals := [symbol for symbol in self.space.symbols if not self.space.is_integer(symbol)]):
            return ""
        sample = self._sample + [o for o in self.refuter.outcomes.values() if o.refutes]
        borders = [(symbol, edge) for edge in (sp.S.Zero, sp.S.One) for symbol in reals] + list(combinations(reals, 2))
        for symbol, edge in borders:
            gaps = [float(o.point.numbers[symbol]) - float(o.point.numbers.get(edge, edge)) for o in sample]
            for side, sign in ((1, ">"), (-1, "<")):
                inside = [o.refutes for o, gap in zip(sample, gaps, strict=True) if side * gap > 0]
                outside = [o.refutes for o, gap in zip(sample, gaps, strict=True) if side * gap < 0]
                if len(inside) >= 6 and not any(inside) and sum(outside) > 0.6 * len(outside):
                    if edge == 1 and not self._fails_at(symbol, 1 - fmpq(side, 50)):
                        continue
                    on_edge = [o.refutes for o, gap in zip(sample, gaps, strict=True) if gap == 0]
                    relation = f"{sign}=" if on_edge and not any(on_edge) else sign
                    return f"It seems to hold only for {symbol} {relation} {edge}."
        return ""

    def _fails_at(self, symbol: sp.Symbol, number: fmpq) -> bool:
        return any(self.comparison.at(point.with_number(symbol, number)).refutes for point in self.points)

    def _true_order(self, leftover: sp.Expr, variable: sp.Symbol, point: sp.Expr) -> str:
        if point not in (0, sp.oo) or not self.points:
            return ""
        side = 1 if point == sp.oo else -1
        near = [self.points[0].with_number(variable, fmpq(2) ** (side * k)) for k in (10, 12, 14)]
        for factor in (sp.S.One, sp.log(variable), 1 / sp.log(variable)):
            values = self._values(leftover / factor, near)
            if len(values) < 3 or not all(after / before > 0 for before, after in pairwise(values)):
                return ""
            orders = [side * log2(after / before) / 2 for before, after in pairwise(values)]
            nearest = Fraction(orders[1] if abs(orders[1]) < 100 else 0).limit_denominator(10)
            if all(abs(nearest - order) < 0.005 for order in orders):
                power = variable ** sp.Rational(nearest.numerator, nearest.denominator)
                return f"The remainder looks to be of order {factor * power}."
        return ""
