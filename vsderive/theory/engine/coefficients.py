"""Exact rational functions, kept as a polynomial over a product of known factors so that no gcd is needed."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Any

import flint
import sympy as sp
from flint.utils.flint_exceptions import DomainError
from sympy import Expr, Symbol

from vsderive.errors import InputError
from vsderive.theory.integration import DIGITS, evaluate
from vsderive.theory.symbols import Index, Opaque

Polynomial = Any
"""One of FLINT's, with rational coefficients."""

MAX_WORK = 30_000_000
"""Products of two terms that one derivation may spend."""
_WORK_OF_A_PRODUCT = 100
_WORK_TO_WRITE_A_TERM = 2000
_LARGEST_POWER = 64
_FIRST_GENERATORS = 16


class Whole(Opaque):
    """Marks a constant that is to be one generator."""


class Field:
    """The coefficients of one derivation. Whatever is not rational, such as log(f), becomes one more generator."""

    def __init__(self) -> None:
        self.generators: dict[Expr, int] = {}
        self.factors: dict[Expr, Polynomial] = {}
        self.roots: dict[Expr, tuple[int, Coefficient]] = {}
        """For a generator such as sqrt(f): the power that undoes the root, and what it gives."""
        self.ring = _ring(_FIRST_GENERATORS)
        self.zero = Coefficient(self, self.ring.constant(0), Counter())
        self.one = Coefficient(self, self.ring.constant(1), Counter())
        self._elements: dict[Expr, Coefficient] = {}
        self._work = 0

    def __call__(self, expr: Expr | int) -> "Coefficient":
        if expr not in self._elements:
            self._elements[expr] = self._convert(sp.sympify(expr, strict=True))
        return self._elements[expr]

    scalar = __call__

    def _convert(self, expr: Expr) -> "Coefficient":
        if expr.is_Rational:
            return Coefficient(self, self.ring.constant(flint.fmpq(expr.p, expr.q)), Counter())
        if expr.is_Add:
            return self.sum(map(self, expr.args))
        if expr.is_Mul:
            return prod(map(self, expr.args), start=self.one)
        base, exponent = expr.as_base_exp()
        count, unit = exponent.as_coeff_Mul(rational=True)
        if count.p != 1 and abs(count.p) <= _LARGEST_POWER:
            part = self(base ** (unit / count.q))
            return prod([part if count > 0 else part.inverse()] * abs(count.p), start=self.one)
        if exponent.is_Rational and 1 < count.q <= _LARGEST_POWER and count.p == 1:
            self.roots[expr] = count.q, self(base)
        index = self.generators.setdefault(expr, len(self.generators))
        if index >= self.ring.nvars():
            self.ring = _ring(2 * self.ring.nvars())
        return Coefficient(self, self.ring.gen(index), Counter())

    def lift(self, poly: Polynomial) -> Polynomial:
        """The same polynomial in the present ring, which may have grown."""
        return poly if poly.context() is self.ring else poly.project_to_context(self.ring)

    def spend(self, work: int) -> None:
        self._work += work * (1 + self.ring.nvars() // 64)
        if self._work > MAX_WORK:
            raise InputError(
                "this expansion is too large to carry out; lower the order, degree or dimension, or name a kernel"
            )

    def multiply(self, left: Polynomial, right: Polynomial) -> Polynomial:
        self.spend(_WORK_OF_A_PRODUCT + len(left) * len(right))
        return self.lift(left) * self.lift(right)

    def sum(self, terms: Iterable["Coefficient"]) -> "Coefficient":
        """The sum, in lowest terms."""
        groups: dict[frozenset[tuple[Expr, int]], Polynomial] = {}
        common: Counter[Expr] = Counter()
        for term in [term for term in terms if term]:
            key = frozenset(term.denominator.items())
            groups[key] = self.lift(term.numerator) + groups.get(key, 0)
            common |= term.denominator
        total = self.ring.constant(0)
        for key, numerator in groups.items():
            for factor in (common - Counter(dict(key))).elements():
                numerator = self.multiply(numerator, self.factors[factor])
            total += numerator
        if not total:
            return self.zero
        for root, (power, base) in self.roots.items():
            if total.degrees()[index := self.generators[root]] >= power:
                high, low = divmod(total, self.ring.gen(index) ** power)
                return self.sum([Coefficient(self, high, common) * base, Coefficient(self, low, common)])
        for factor in list(common):
            while common[factor] and (quotient := _exact_quotient(total, self.lift(self.factors[factor]))):
                total = quotient
                common[factor] -= 1
        return Coefficient(self, total, +common)

    def expression(self, terms: Iterable[tuple[Index, object]], names: Iterable[Expr] | None = None) -> Expr:
        names = list(self.generators if names is None else names)
        return sp.Add(
            *(
                sp.Mul(
                    _rational(value), *(name ** int(power) for name, power in zip(names, powers, strict=False) if power)
                )
                for powers, value in terms
            )
        )

    def generators_of(self, poly: Polynomial) -> list[Expr]:
        return [name for name, power in zip(self.generators, poly.degrees(), strict=False) if power > 0]

    def factorise(self, poly: Polynomial) -> tuple[Expr, Counter[Expr]]:
        """A number and irreducible factors."""
        number, parts = poly.factor()
        factors: Counter[Expr] = Counter()
        for part, power in parts:
            self.spend(_WORK_TO_WRITE_A_TERM * len(part))
            factors[self.expression(part.terms())] += int(power)
        return _rational(number), factors


@dataclass(frozen=True, eq=False)
class Coefficient:
    field: Field
    numerator: Polynomial
    denominator: Counter[Expr]

    def __bool__(self) -> bool:
        return bool(self.numerator)

    def __neg__(self) -> "Coefficient":
        return Coefficient(self.field, -self.numerator, self.denominator)

    def __mul__(self, other: "Coefficient") -> "Coefficient":
        if not self or not other:
            return self.field.zero
        product = self.field.multiply(self.numerator, other.numerator)
        return Coefficient(self.field, product, self.denominator + other.denominator)

    def inverse(self) -> "Coefficient":
        field = self.field
        number, factors = field.factorise(self.numerator)
        result = prod(map(field, self.denominator.elements()), start=field(1 / number))
        for factor, power in factors.items():
            part = field(factor)
            if factor in field.roots and not factor.base.is_Mul:
                undoing, base = field.roots[factor]
                result = prod([*[part] * (undoing - 1), base.inverse()] * power, start=result)
            elif part.denominator or not (factor.is_Add or factor in field.generators):
                # Generators that sympy combined, such as f**(1/3)*sqrt(f), came back in another form.
                result *= field(factor**-power)
            else:
                field.factors[factor] = part.numerator
                result *= Coefficient(field, field.ring.constant(1), Counter({factor: power}))
        return field.sum([result])

    def derivative(self, of_generator: Callable[[Expr], Expr]) -> "Coefficient":
        """By the chain rule, from the derivative of each generator."""
        field = self.field

        def of_polynomial(poly: Polynomial, denominator: Counter[Expr]) -> list[Coefficient]:
            return [
                Coefficient(field, poly.derivative(field.generators[name]), denominator) * field(slope)
                for name in field.generators_of(poly)
                if (slope := of_generator(name)) != 0
            ]

        terms = of_polynomial(self.numerator, self.denominator)
        for factor, power in self.denominator.items():
            terms += [field(-power) * self * each for each in of_polynomial(field.factors[factor], Counter([factor]))]
        return field.sum(terms)

    def vanishes(self) -> bool:
        """Whether it is zero, also through a relation between generators, such as sin(m)**2 + cos(m)**2 = 1."""
        if not self:
            return True
        used = self.field.generators_of(self.numerator)
        if len(self.numerator) == 1 or all(name.is_Symbol for name in used):
            return False
        values = [at_a_generic_point(name) if name in used else 0 for name in self.field.generators]
        terms = [self.field.expression([term], values) for term in self.numerator.terms()]
        return bool(abs(sp.Add(*terms)) <= 1e-24 * max(map(abs, terms)))

    def to_expr(self, marked: bool = False) -> Expr:
        """The factored form. One that is to come back into the field keeps its marks."""
        if not self:
            return sp.S.Zero
        reduced = self.field.sum([self])
        number, factors = self.field.factorise(reduced.numerator)
        factors.subtract(reduced.denominator)
        parts = []
        for factor, power in factors.items():
            if factor.is_Add and _reads_better_negated(factor):
                number, factor = number * (-1) ** abs(power), -factor
            parts.append(factor**power)
        return sp.Mul(number, *parts) if marked else _unmarked(sp.Mul(number, *parts))

    def split(self, variables: tuple[Symbol, ...]) -> dict[Index, "Coefficient"]:
        """The coefficient of each monomial in some of the generators."""
        field = self.field
        for variable in variables:
            field(variable)
        places = [field.generators[variable] for variable in variables]
        groups: dict[Index, dict[Index, object]] = {}
        for powers, value in field.lift(self.numerator).terms():
            pairs = zip(places, variables, strict=True)
            key = tuple(int(powers[place]) - self.denominator[name] for place, name in pairs)
            groups.setdefault(key, {})[tuple(0 if k in places else power for k, power in enumerate(powers))] = value
        rest = Counter({factor: power for factor, power in self.denominator.items() if factor not in variables})
        return {
            key: field.sum([Coefficient(field, field.ring.from_dict(groups[key]), rest)])
            for key in sorted(groups, reverse=True)
        }


def _ring(size: int) -> Any:
    return flint.fmpq_mpoly_ctx.get(("g", size), "lex")


def _exact_quotient(dividend: Polynomial, divisor: Polynomial) -> Polynomial | None:
    try:
        return dividend / divisor
    except DomainError:
        return None


def _unmarked(expr: Expr) -> Expr:
    return expr.xreplace({each: each.args[0] for each in expr.atoms(Whole)})


def _rational(value: Any) -> Expr:
    return sp.Rational(int(value.numerator), int(value.denominator))


def _reads_better_negated(total: Expr) -> bool:
    """Prefer 1 - m to m - 1, and mu_4 - mu_2**2 to its negative: the simplest term is the positive one."""
    if signs := sum(-1 if term.could_extract_minus_sign() else 1 for term in total.args):
        return signs < 0
    simplest = min(total.args, key=lambda term: (sp.count_ops(term.as_coeff_Mul()[1]), not term.is_number, str(term)))
    return simplest.could_extract_minus_sign()


@lru_cache(maxsize=1024)
def at_a_generic_point(expr: Expr) -> Expr:
    """A number for it, with each name given an arbitrary value between 0 and 1."""

    def generic(name: Expr) -> Expr:
        return sp.Rational(int.from_bytes(str(name).encode()) ** 3 % 1_000_003 + 200_000, 1_300_021)

    expr = _unmarked(expr)
    unknown = [
        each for each in expr.atoms(sp.Integral) if each.free_symbols or each.atoms(sp.core.function.AppliedUndef)
    ]
    unknown += expr.atoms(sp.core.function.AppliedUndef, Opaque)
    expr = expr.xreplace({each: generic(each) for each in unknown})
    number = expr.xreplace({each: generic(each) for each in expr.free_symbols})
    # The arbitrary values may fall outside the real domain, where the same relations hold.
    return number.evalf(DIGITS) if (value := evaluate(number)) is sp.nan else value
