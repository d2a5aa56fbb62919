"""Fractions of polynomials over the rationals, in generators that stand for sympy expressions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import flint
import sympy as sp

from vsderive.verify.prover.core import NoProof

Polynomial = Any  # flint.fmpq_mpoly
_MOST_TERMS, _HIGHEST_DEGREE = 2000, 400  # beyond these, factoring is slow, and it cannot be interrupted


class RingFull(Exception):
    """More generators are needed than the ring was made with."""


def rational(number: flint.fmpq) -> sp.Rational:
    return sp.Rational(int(number.p), int(number.q))


class Ring:
    """A generator may be algebraic: a power of it equals a polynomial in earlier ones. Fractions are kept reduced."""

    def __init__(self, size: int) -> None:
        self._flint = flint.fmpq_mpoly_ctx.get(("g", size), "lex")
        self._size = size
        self.meanings: dict[int, sp.Expr] = {}
        self.roots: dict[int, tuple[int, Polynomial]] = {}
        self.unit = self._flint.constant(1)
        self.zero, self.one = self.number(0), self.number(1)

    def number(self, value: sp.Rational | int) -> Ratio:
        return Ratio(self._flint.constant(flint.fmpq(value.numerator, value.denominator)), self.unit, self)

    def generator(self, meaning: sp.Expr) -> Ratio:
        # Later generators come first in the monomial order, so each relation rewrites its own generator.
        index = self._size - 1 - len(self.meanings)
        if index < 0:
            raise RingFull
        self.meanings[index] = meaning
        return self.whole(self._flint.gen(index))

    def root(self, meaning: sp.Expr, degree: int, power: Ratio) -> Ratio:
        """A generator whose given power is the polynomial `power`."""
        generator = self.generator(meaning)
        if power.bottom.is_one():
            self.relate(generator, degree, power)
        return generator

    def relate(self, generator: Ratio, degree: int, power: Ratio) -> None:
        self.roots[self.indices(generator.top)[0]] = (degree, power.top)
        self.roots = dict(sorted(self.roots.items()))

    def whole(self, polynomial: Polynomial) -> Ratio:
        return Ratio(polynomial, self.unit, self)

    def variable(self, index: int) -> Polynomial:
        return self._flint.gen(index)

    def indices(self, polynomial: Polynomial) -> list[int]:
        return [index for index, degree in enumerate(polynomial.degrees()) if degree > 0]

    def reduce(self, polynomial: Polynomial) -> Polynomial:
        for index, (degree, power) in self.roots.items():
            polynomial %= self._flint.gen(index) ** degree - power
        return polynomial

    def ratio(self, top: Polynomial, bottom: Polynomial) -> Ratio:
        top = self.reduce(top)
        if bottom.is_one():
            return self.whole(top)
        bottom = self.reduce(bottom)
        for index, (degree, _) in self.roots.items():
            if not bottom.is_zero() and (exponent := bottom.term_content().degrees()[index]) > 0:
                conjugate = self._flint.gen(index) ** (degree - int(exponent))
                top, bottom = self.reduce(top * conjugate), self.reduce(bottom * conjugate)
        if bottom.is_zero():
            raise NoProof
        common = top.gcd(bottom) * bottom.leading_coefficient()
        return Ratio(top / common, bottom / common, self)

    def substituted(self, polynomial: Polynomial, zero: Polynomial, index: int) -> Polynomial:
        """The polynomial with one generator eliminated by `zero`, in which it stands alone with a number."""
        values = list(self._flint.gens())
        values[index] -= zero / zero.derivative(index)
        return polynomial.compose(*values)

    def monomials(self, polynomial: Polynomial) -> Iterator[Polynomial]:
        """The terms, each with its coefficient."""
        return (self._flint.term(number, exponents) for exponents, number in polynomial.terms())

    def expression(self, polynomial: Polynomial) -> sp.Expr:
        used = self.indices(polynomial)
        return sp.Add(
            *(
                sp.Mul(rational(number), *(self.meanings[i] ** int(exponents[i]) for i in used if exponents[i]))
                for exponents, number in polynomial.terms()
            )
        )

    def factored(self, polynomial: Polynomial) -> sp.Expr:
        if not 1 < len(polynomial) <= _MOST_TERMS or polynomial.total_degree() > _HIGHEST_DEGREE:
            return self.expression(polynomial)
        number, factors = polynomial.factor()
        return sp.Mul(rational(number), *(self.expression(factor) ** int(power) for factor, power in factors))


@dataclass(frozen=True, eq=False, slots=True)
class Ratio:
    top: Polynomial
    bottom: Polynomial
    ring: Ring

    def _lift(self, other: Ratio | sp.Rational | int) -> Ratio:
        return other if isinstance(other, Ratio) else self.ring.number(other)

    def __add__(self, other: Ratio | sp.Rational | int) -> Ratio:
        other = self._lift(other)
        if self.bottom == other.bottom:
            return self.ring.ratio(self.top + other.top, self.bottom)
        common = self.bottom.gcd(other.bottom)
        mine, theirs = self.bottom / common, other.bottom / common
        return self.ring.ratio(self.top * theirs + other.top * mine, self.bottom * theirs)

    def __neg__(self) -> Ratio:
        return Ratio(-self.top, self.bottom, self.ring)

    def __sub__(self, other: Ratio | sp.Rational | int) -> Ratio:
        return self + -other

    def __mul__(self, other: Ratio | sp.Rational | int) -> Ratio:
        other = self._lift(other)
        return self.ring.ratio(self.top * other.top, self.bottom * other.bottom)

    def __truediv__(self, other: Ratio | sp.Rational | int) -> Ratio:
        other = self._lift(other)
        return self.ring.ratio(self.top * other.bottom, self.bottom * other.top)

    def __pow__(self, exponent: int) -> Ratio:
        top, bottom = (self.top, self.bottom) if exponent >= 0 else (self.bottom, self.top)
        return self.ring.ratio(top ** abs(exponent), bottom ** abs(exponent))

    def __bool__(self) -> bool:
        return not self.ring.reduce(self.top).is_zero()

    @property
    def key(self) -> tuple[str, str]:
        return str(self.top), str(self.bottom)

    @property
    def leading(self) -> sp.Rational:
        return rational(self.top.leading_coefficient())

    def as_number(self) -> sp.Rational | None:
        return self.leading if self.top.is_constant() and self.bottom.is_one() else None

    def constant_term(self) -> sp.Rational:
        """The number in the polynomial part."""
        return sum((term.leading for term in self.terms() if term.as_number() is not None), sp.S.Zero)

    def terms(self) -> list[Ratio]:
        """The monomials of the polynomial part, then those of the remainder over the denominator."""
        quotient, remainder = divmod(self.top, self.bottom)
        whole = [self.ring.whole(term) for term in self.ring.monomials(quotient)]
        return whole + [self.ring.ratio(term, self.bottom) for term in self.ring.monomials(remainder)]

    def expression(self) -> sp.Expr:
        return self.ring.expression(self.top) / self.ring.factored(self.bottom)

    def factored(self) -> sp.Expr:
        return self.ring.factored(self.top) / self.ring.factored(self.bottom)


class Basis:
    """Fractions that are linearly independent over the rationals, such as the exponents seen so far."""

    def __init__(self) -> None:
        self._elements: dict[tuple[str, str], Ratio] = {}

    def coordinates(self, value: Ratio) -> list[tuple[sp.Rational, Ratio]]:
        """`value` as a rational combination of the basis, which grows as needed."""
        totals: dict[tuple[str, str], sp.Rational] = {}
        for term in value.terms():
            for number, element in self._locate(term / term.leading):
                totals[element.key] = totals.get(element.key, 0) + number * term.leading
        return [(number, self._elements[key]) for key, number in totals.items() if number]

    def _locate(self, term: Ratio) -> list[tuple[sp.Rational, Ratio]]:
        known = list(self._elements.values())
        independent = all(len(element.bottom) == 1 for element in [term, *known])
        if term.key not in self._elements and not independent and (found := _combination(term, known)):
            return found
        return [(sp.S.One, self._elements.setdefault(term.key, term))]


def _combination(target: Ratio, known: list[Ratio]) -> list[tuple[sp.Rational, Ratio]]:
    common = target.bottom
    for element in known:
        common *= element.bottom / common.gcd(element.bottom)
    columns = [target.ring.reduce(each.top * (common / each.bottom)).to_dict() for each in [*known, target]]
    monomials = dict.fromkeys(monomial for column in columns for monomial in column)
    echelon, rank = flint.fmpq_mat([[column.get(monomial, 0) for column in columns] for monomial in monomials]).rref()
    found = []
    for row in echelon.tolist()[:rank]:
        pivot = next(position for position, entry in enumerate(row) if entry)
        if pivot == len(known):
            return []
        found.append((rational(row[-1]), known[pivot]))
    return found
