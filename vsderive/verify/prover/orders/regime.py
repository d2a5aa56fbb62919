"""Which monomials are smaller than which, along every path that the limits allow.

With h -> 0 and n*h -> oo, the logarithms of h and of 1/(n*h) are both very negative. A monomial is negligible beside
others if those linear inequalities leave it no way to be the largest.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product

import sympy as sp

from vsderive.verify.prover.core import Context, NoProof

Vector = dict[sp.Symbol, sp.Expr]
Inequality = tuple[Vector, bool]  # the logarithm of a monomial is >= 0, or, if True, tends to infinity
_LOGARITHM_MARGIN = 1000  # any power of a logarithm is negligible; this one is high enough in practice


class Regime:
    """`bases` are the positive variables that move. `tied` are random variables whose ranges move with them."""

    def __init__(self, bases: Iterable[sp.Symbol], tied: Iterable[sp.Symbol], context: Context) -> None:
        self.bases, self.tied, self.context = list(bases), list(tied), context
        self.values: dict[sp.Symbol, tuple[sp.Expr, bool]] = {}  # a base in the others; exactly, or to leading order
        self._rows: list[Inequality] = []
        self._logarithms: dict[sp.Symbol, sp.Expr] = {}
        self._answers: dict[tuple, bool] = {}

    def add(self, monomial: sp.Expr, vanishes: bool) -> None:
        """The monomial is bounded, or it tends to 0."""
        self._rows.append((self.exponents(1 / monomial), vanishes))
        self._answers.clear()

    def pin(self, monomial: sp.Expr, level: sp.Expr, is_exact: bool) -> None:
        """The monomial equals a positive constant, or tends to it. So the sample size follows from the bandwidth."""
        self.add(monomial, False)
        self.add(1 / monomial, False)
        exponents = self.exponents(monomial)
        for base in [base for base in exponents if base.is_integer and exponents[base].is_Rational][:1]:
            if len(exponents) > 1 and not self.values:
                root = 1 / exponents.pop(base)
                rest = sp.Mul(*(other ** (-power * root) for other, power in exponents.items()))
                self.values[base] = (level**root * rest, is_exact)

    @property
    def is_possible(self) -> bool:
        return not self._contradict(self._rows)

    @property
    def steps(self) -> list[sp.Expr]:
        """Each variable that tends to 0, and 1 over each that tends to infinity."""
        return [step for base in self.bases for step in (base, 1 / base) if self.is_within(step, [sp.S.One], True)]

    def is_within(self, monomial: sp.Expr, others: Iterable[sp.Expr], strictly: bool = False) -> bool:
        """Whether it is O of the sum of the others, or if `strictly`, o."""
        key = (monomial, frozenset(others), strictly)
        if key not in self._answers:
            largest = [(self.exponents(monomial / other), not strictly) for other in sp.ordered(key[1])]
            self._answers[key] = self._contradict([*largest, *self._rows])
        return self._answers[key]

    def exponents(self, monomial: sp.Expr) -> Vector:
        found: Vector = {}
        for base, power in (factor.as_base_exp() for factor in sp.Mul.make_args(monomial) if factor != 1):
            if power.has(*self.bases) or not (base in self.bases or base.is_Mul or base.is_Pow):
                raise NoProof
            for inner, times in ({base: 1} if base in self.bases else self.exponents(base)).items():
                found[inner] = found.get(inner, 0) + power * times
        return {base: plain for base, power in found.items() if (plain := _cancelled(power)) != 0}

    def logarithm(self, monomial: sp.Expr) -> sp.Expr:
        """In terms of new bases, one for the size of each variable's logarithm."""
        for base in self.exponents(monomial).keys() - self._logarithms.keys():
            if not (step := next((step for step in (base, 1 / base) if step in self.steps), None)):
                raise NoProof
            size = sp.Dummy(f"|log({base.name})|", positive=True)
            self.bases.append(size)
            self.add(1 / size, True)
            self.add(size**_LOGARITHM_MARGIN * step, True)
            self._logarithms[base] = -size if step == base else size
        return sp.Add(*(power * self._logarithms[base] for base, power in self.exponents(monomial).items()))

    def _contradict(self, rows: list[Inequality]) -> bool:
        """Fourier-Motzkin elimination. The exponents may hold symbols, such as the dimension."""
        for base in self.bases:
            signs = [self.context.sign(row[base]) if base in row else 0 for row, _ in rows]
            lower, upper, rows = ([r for r, s in zip(rows, signs, strict=True) if s == side] for side in (1, -1, 0))
            for (first, is_strict), (second, is_also_strict) in product(lower, upper):
                sums = {
                    other: _cancelled(second.get(other, 0) * first[base] - first.get(other, 0) * second[base])
                    for other in first.keys() | second.keys()
                }
                rows.append(
                    ({other: power for other, power in sums.items() if power != 0}, is_strict or is_also_strict)
                )
        return any(is_strict for _, is_strict in rows)


def _cancelled(power: sp.Expr) -> sp.Expr:
    return power if power.is_Rational else sp.factor(power)
