"""Exact rational functions, kept as a polynomial over a product of known factors so that no gcd is needed."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Any

import flint
import sympy as sp
from sympy import Expr, Symbol
from sympy.polys.rings import PolyElement

from vsderive.errors import InputError
from vsderive.theory.integration import evaluate
from vsderive.theory.symbols import Index

MAX_WORK = 600_000
"""Products of two terms that one derivation may spend."""
_WORK_TO_WRITE_A_TERM = 60
_LARGEST_POWER = 64
_FIRST_GENERATORS = 16

WHOLE = sp.Function("whole")
"""Marks a constant that is to be one generator."""


class Field:
    """The coefficients of one derivation. Whatever is not rational, such as log(f), becomes one more generator."""

    def __init__(self) -> None:
        self.generators: dict[Expr, int] = {}
        self.factors: dict[Expr, PolyElement] = {}
        self.ring = sp.ring(f"g:{_FIRST_GENERATORS}", sp.QQ)[0]
        self.zero = Coefficient(self, self.ring.zero, Counter())
        self.one = Coefficient(self, self.ring.one, Counter())
        self._elements: dict[Expr, Coefficient] = {}
        self._work = 0

    def __call__(self, expr: Expr | int) -> "Coefficient":
        if expr not in self._elements:
            self._elements[expr] = self._convert(sp.sympify(expr, strict=True))
        return self._elements[expr]

    def _convert(self, expr: Expr) -> "Coefficient":
        if expr.is_Rational:
            return Coefficient(self, self.ring(sp.QQ(expr.p, expr.q)), Counter())
        if expr.is_Add:
            return self.sum(map(self, expr.args))
        if expr.is_Mul:
            return prod(map(self, expr.args), start=self.one)
        if expr.is_Pow and expr.exp.is_Rational and expr.exp.p != 1 and abs(expr.exp.p) <= _LARGEST_POWER:
            base = self(expr.base ** sp.Rational(1, expr.exp.q))
            return prod([base if expr.exp > 0 else base.inverse()] * abs(expr.exp.p), start=self.one)
        index = self.generators.setdefault(expr, len(self.generators))
        if index >= self.ring.ngens:
            self.ring = sp.ring(f"g:{2 * self.ring.ngens}", sp.QQ)[0]
        return Coefficient(self, self.ring.gens[index], Counter())

    def lift(self, poly: PolyElement) -> PolyElement:
        """The same polynomial in the present ring, which may have grown."""
        padding = (0,) * (self.ring.ngens - poly.ring.ngens)
        return self.ring.from_dict({powers + padding: value for powers, value in poly.items()}) if padding else poly

    def spend(self, work: int) -> None:
        self._work += work * (1 + self.ring.ngens // 64)
        if self._work > MAX_WORK:
            raise InputError(
                "this expansion is too large to carry out; lower the order, degree or dimension, or name a kernel"
            )

    def multiply(self, left: PolyElement, right: PolyElement) -> PolyElement:
        self.spend(len(left) * len(right))
        return self.lift(left) * self.lift(right)

    def sum(self, terms: Iterable["Coefficient"]) -> "Coefficient":
        """The sum, in lowest terms."""
        groups: dict[frozenset[tuple[Expr, int]], PolyElement] = {}
        common: Counter[Expr] = Counter()
        for term in [term for term in terms if term]:
            key = frozenset(term.denominator.items())
            groups[key] = self.lift(term.numerator) + groups.get(key, 0)
            common |= term.denominator
        total = self.ring.zero
        for key, numerator in groups.items():
            for factor in (common - Counter(dict(key))).elements():
                numerator = self.multiply(numerator, self.factors[factor])
            total += numerator
        if not total:
            return self.zero
        for factor in list(common):
            while common[factor] and (quotient := self._divide(total, self.lift(self.factors[factor]))):
                total = quotient
                common[factor] -= 1
        return Coefficient(self, total, +common)

    def _divide(self, dividend: PolyElement, divisor: PolyElement) -> PolyElement | None:
        """The exact quotient. It gives up at the first term that does not divide, which sympy's division does not."""
        lead, scale = divisor.LT
        if len(divisor) == 1:
            shifted = {self.ring.monomial_div(powers, lead): value / scale for powers, value in dividend.items()}
            return None if None in shifted else self.ring.from_dict(shifted)
        quotient = {}
        while dividend:
            self.spend(len(divisor) + len(dividend) // 20)
            powers, value = dividend.LT
            if (shift := self.ring.monomial_div(powers, lead)) is None:
                return None
            quotient[shift] = value / scale
            dividend = dividend - divisor.mul_term((shift, value / scale))
        return self.ring.from_dict(quotient)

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

    def factorise(self, poly: PolyElement) -> tuple[Expr, Counter[Expr]]:
        """A number and irreducible factors. FLINT finds them: sympy's randomised method can take minutes."""
        ring = flint.fmpq_mpoly_ctx.get(("g", poly.ring.ngens), "lex")
        terms = {powers: flint.fmpq(int(value.numerator), int(value.denominator)) for powers, value in poly.items()}
        number, parts = ring.from_dict(terms).factor()
        factors: Counter[Expr] = Counter()
        for part, power in parts:
            self.spend(_WORK_TO_WRITE_A_TERM * len(part))
            factors[self.expression(part.to_dict().items())] += int(power)
        return _rational(number), factors


@dataclass(frozen=True, eq=False)
class Coefficient:
    field: Field
    numerator: PolyElement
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
            if part.denominator or not (factor.is_Add or factor in field.generators):
                # Generators that sympy combined, such as sqrt(f)**2, came back in another form.
                result *= field(factor**-power)
            else:
                field.factors[factor] = part.numerator
                result *= Coefficient(field, field.ring.one, Counter({factor: power}))
        return field.sum([result])

    def vanishes(self) -> bool:
        """Whether it is zero, also through a relation between generators, such as sqrt(f)**2 = f."""
        if not self:
            return True
        used = [name for name, power in zip(self.field.generators, self.numerator.degrees(), strict=False) if power]
        if len(self.numerator) == 1 or all(name.is_Symbol for name in used):
            return False
        values = [_at_a_generic_point(name) if name in used else 0 for name in self.field.generators]
        terms = [self.field.expression([term], values) for term in self.numerator.items()]
        return bool(abs(sp.Add(*terms)) < 1e-24 * max(map(abs, terms)))

    def to_expr(self) -> Expr:
        """The factored form."""
        if not self:
            return sp.S.Zero
        number, factors = self.field.factorise(self.numerator)
        factors.subtract(self.denominator)
        parts = []
        for factor, power in factors.items():
            if factor.is_Add and _reads_better_negated(factor):
                number, factor = number * (-1) ** abs(power), -factor
            parts.append(factor**power)
        return _unmarked(sp.Mul(number, *parts))

    def split(self, variables: tuple[Symbol, ...]) -> dict[Index, "Coefficient"]:
        """The coefficient of each monomial in some of the generators."""
        field = self.field
        for variable in variables:
            field(variable)
        places = [field.generators[variable] for variable in variables]
        groups: dict[Index, dict[Index, object]] = {}
        for powers, value in field.lift(self.numerator).items():
            key = tuple(powers[place] - self.denominator[name] for place, name in zip(places, variables, strict=True))
            groups.setdefault(key, {})[tuple(0 if k in places else power for k, power in enumerate(powers))] = value
        rest = Counter({factor: power for factor, power in self.denominator.items() if factor not in variables})
        return {
            key: field.sum([Coefficient(field, field.ring.from_dict(groups[key]), rest)])
            for key in sorted(groups, reverse=True)
        }


def _unmarked(expr: Expr) -> Expr:
    return expr.xreplace({each: each.args[0] for each in expr.atoms(WHOLE)})


def _rational(value: Any) -> Expr:
    return sp.Rational(int(value.numerator), int(value.denominator))


def _reads_better_negated(total: Expr) -> bool:
    """Prefer 1 - m to m - 1, and mu_4 - mu_2**2 to its negative: the simplest term is the positive one."""
    if signs := sum(-1 if term.could_extract_minus_sign() else 1 for term in total.args):
        return signs < 0
    simplest = min(total.args, key=lambda term: (sp.count_ops(term.as_coeff_Mul()[1]), not term.is_number, str(term)))
    return simplest.could_extract_minus_sign()


@lru_cache(maxsize=1024)
def _at_a_generic_point(expr: Expr) -> Expr:
    def generic(name: Expr) -> Expr:
        return sp.Rational(int.from_bytes(str(name).encode()) ** 3 % 1_000_003 + 200_000, 1_300_021)

    expr = _unmarked(expr)
    unknown = [
        each for each in expr.atoms(sp.Integral) if each.free_symbols or each.atoms(sp.core.function.AppliedUndef)
    ]
    expr = expr.xreplace({each: generic(each) for each in unknown})
    return evaluate(expr.xreplace({each: generic(each) for each in expr.free_symbols}))
