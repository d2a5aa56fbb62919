"""The size of a rational function of moving variables and of unknowns that stand for remainders."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sympy as sp

from vsderive.verify.prover.algebra.assumed_equations import has_finite_parts
from vsderive.verify.prover.algebra.normal_form import in_field
from vsderive.verify.prover.algebra.ring import Polynomial, Ratio, Ring
from vsderive.verify.prover.core import NONZERO, NoProof, stand_in
from vsderive.verify.prover.orders.regime import Regime


class Unknown(NamedTuple):
    """What is known of a quantity: it is bounded, or `little`, perhaps only in probability. Or nothing, if `wild`."""

    little: bool = False
    random: bool = False
    wild: bool = False


class Summand(NamedTuple):
    """coefficient * monomial, times some unknown if there is one."""

    monomial: sp.Expr
    coefficient: sp.Expr
    unknown: Unknown | None


class Sizes:
    def __init__(self, regime: Regime) -> None:
        self.regime = regime
        self.unknowns: dict[sp.Symbol, Unknown] = {}
        self._fractions: dict[sp.Expr, tuple[list[Summand], list[Summand]]] = {}

    def unknown(self, name: object, kind: Unknown) -> sp.Symbol:
        """The same symbol for the same name, so that it can cancel."""
        symbol = stand_in(name, f"unknown {kind}")
        self.unknowns[symbol] = kind
        return symbol

    def varies(self, e: sp.Basic) -> bool:
        return e.has(*self.regime.bases, *self.unknowns)

    def is_random(self, e: sp.Expr) -> bool:
        return any(self.unknowns[symbol].random for symbol in e.free_symbols & self.unknowns.keys())

    def summands(self, e: sp.Expr) -> tuple[list[Summand], list[Summand]]:
        """Those of the numerator, and the largest of the denominator, which have one sign and so do not cancel."""
        if e not in self._fractions:
            self._fractions[e] = in_field(self.regime.context, lambda field: self._read(field(e)))
        top, bottom = self._fractions[e]
        return top, self._largest(bottom)

    def excess(self, e: sp.Expr, allowed: Mapping[Unknown, Sequence[sp.Expr]]) -> list[Summand]:
        """The summands that are not covered by remainders of these kinds, each with its monomials."""
        top, bottom = self.summands(e)

        def gauges(is_random: bool, may_be_little: bool) -> list[sp.Expr]:
            kinds = (kind for kind in allowed if kind.random >= is_random and kind.little <= may_be_little)
            return [gauge * each.monomial for kind in kinds for gauge in allowed[kind] for each in bottom]

        def is_covered(monomial: sp.Expr, kind: Unknown) -> bool:
            is_random = kind.random or self._has_random_divisor(e)
            return not kind.wild and (
                self.regime.is_within(monomial, gauges(is_random, False))
                or self.regime.is_within(monomial, gauges(is_random, True), strictly=not kind.little)
            )

        return [each for each in top if not is_covered(each.monomial, each.unknown or Unknown())]

    def _has_random_divisor(self, e: sp.Expr) -> bool:
        return any(each.unknown and each.unknown.random for each in self._fractions[e][1])

    def tends_to_zero(self, e: sp.Expr) -> bool:
        """Surely or in probability, as the expression is random or not."""
        return not self.excess(e, {Unknown(little=True, random=True): [sp.S.One]})

    def is_bounded(self, e: sp.Expr) -> bool:
        return not self.excess(e, {Unknown(random=True): [sp.S.One]})

    def level(self, e: sp.Expr) -> sp.Expr:
        """The constant that it tends to."""
        top, (bottom, *others) = self.summands(e)
        alike = (each for each in top if not each.unknown and each.monomial == bottom.monomial)
        level = sp.Add(*(each.coefficient for each in alike)) / bottom.coefficient if not others else sp.S.Zero
        if not self.tends_to_zero(e - level):
            raise NoProof
        return level

    def leading(self, e: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """A constant that is not 0 and a monomial, to whose product the expression is asymptotically equal."""
        top, bottom = self.summands(e)
        if len(top := self._largest(top)) != 1 or len(bottom) != 1:
            raise NoProof
        return top[0].coefficient / bottom[0].coefficient, top[0].monomial / bottom[0].monomial

    def sign(self, e: sp.Expr) -> int:
        """The sign that it has in the end."""
        top, bottom = self.summands(e)
        return self.regime.context.sign(self._largest(top)[0].coefficient / bottom[0].coefficient) if top else 0

    def ceilings(self, e: sp.Expr) -> list[tuple[sp.Expr, bool]]:
        """Monomials whose sum bounds it, each with whether its share is negligible."""
        top, bottom = self.summands(e)
        kinds = [(each.monomial / bottom[0].monomial, each.unknown or Unknown()) for each in top]
        if any(kind.wild for _, kind in kinds):
            raise NoProof
        kept = list(dict.fromkeys((monomial, kind.little) for monomial, kind in kinds))
        for pair in list(kept):
            others = [other for other in kept if other != pair]
            is_beside_big = self.regime.is_within(pair[0], [monomial for monomial, little in others if not little])
            if is_beside_big or self.regime.is_within(pair[0], [monomial for monomial, _ in others], not pair[1]):
                kept.remove(pair)
        return kept

    def floors(self, e: sp.Expr) -> list[sp.Expr]:
        """Monomials that are each O of it."""
        top, (bottom, *others) = self.summands(e)
        if others:
            raise NoProof
        return [each.monomial / bottom.monomial for each in self._largest(top)]

    def _largest(self, summands: list[Summand]) -> list[Summand]:
        regime, known = self.regime, [each for each in summands if not each.unknown]
        others = {each: [other.monomial for other in known if other is not each] for each in known}
        largest = [each for each in known if not regime.is_within(each.monomial, others[each], strictly=True)]
        for monomial, _, kind in (each for each in summands if each.unknown):
            if not kind or kind.wild or not regime.is_within(monomial, [s.monomial for s in largest], not kind.little):
                raise NoProof
        if len(largest) == 1:
            regime.context.require(largest[0].coefficient, NONZERO)
        elif {regime.context.sign(each.coefficient) for each in largest} not in ({1}, {-1}):
            raise NoProof
        return largest

    def _read(self, value: Ratio) -> tuple[list[Summand], list[Summand]]:
        if not has_finite_parts(value, self.regime.context):
            raise NoProof
        return self._grouped(value.top, value.ring), self._grouped(value.bottom, value.ring)

    def _grouped(self, polynomial: Polynomial, ring: Ring) -> list[Summand]:
        used = ring.indices(polynomial)
        kinds = {index: self.unknowns[ring.meanings[index]] for index in used if ring.meanings[index] in self.unknowns}
        moving = [index for index in used if index not in kinds and self.varies(ring.meanings[index])]
        groups: dict[tuple, list[Polynomial]] = {}
        for (powers, _), term in zip(polynomial.terms(), ring.monomials(polynomial), strict=True):
            present = [kind for index, kind in kinds.items() if powers[index]]
            kind = Unknown(*map(any, zip(*present, strict=True))) if present else None
            groups.setdefault((tuple(int(powers[index]) for index in moving), kind), []).append(term)
        found: dict[tuple[sp.Expr, Unknown | None], sp.Expr] = {}
        for (powers, kind), terms in groups.items():
            raw = sp.Mul(*(ring.meanings[index] ** power for index, power in zip(moving, powers, strict=True)))
            monomial = sp.Mul(*(base**power for base, power in self.regime.exponents(raw).items()))
            coefficient = sp.S.One if kind else ring.factored(sum(terms)).xreplace(dict.fromkeys(self.regime.bases, 1))
            found[monomial, kind] = found.get((monomial, kind), 0) + sp.S(coefficient)
        return [Summand(monomial, coefficient, kind) for (monomial, kind), coefficient in found.items()]
