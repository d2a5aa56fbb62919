"""Powers, exponentials, logarithms and absolute values, all through the logarithms of irreducible factors."""

from __future__ import annotations

from typing import TYPE_CHECKING

import sympy as sp

from vsderive.verify.prover.algebra.ring import Basis, Polynomial, Ratio, rational
from vsderive.verify.prover.core import NONZERO, ZERO, NoProof
from vsderive.verify.prover.core.signs.sets import Signs

if TYPE_CHECKING:
    from vsderive.verify.prover.algebra.normal_form import Field

Factors = list[tuple[Ratio, int]]


class Powers:
    """b**e is exp(e log b). The exponents are written in one basis, and each element of it has one generator."""

    def __init__(self, field: Field) -> None:
        self._field, self._ring, self._context = field, field.ring, field.context
        self._exponents = Basis()
        self._exponentials: dict[object, Ratio] = {}
        self._logarithms: dict[object, Ratio] = {}  # log|f|, by the key of f
        self._arguments: dict[object, tuple[Ratio, bool]] = {}  # f, and whether it is |f|, by the key of its logarithm
        self._magnitudes: dict[object, Ratio] = {}
        self._learnt: dict[object, Signs] = {}

    def power(self, base: sp.Expr, exponent: sp.Expr) -> Ratio:
        value = self._field(exponent)
        if (number := value.as_number()) is not None and number.is_Integer:
            return self._field(base) ** int(number)
        if not self._field(base):
            zero_power = self._field.call("power of zero", [value], lambda: sp.Pow(0, exponent))
            return self._ring.zero if self._context.is_positive(exponent) else zero_power
        if self._field(base).expression().has(sp.KroneckerDelta, sp.sign):  # sympy takes d**n/d**2 for 1
            raise NoProof
        return self.exp(value * self.log(base, any_branch=bool(exponent.is_integer)))

    def absolute(self, expression: sp.Expr) -> Ratio:
        if self._context.signs(expression) >= NONZERO:
            return self.exp(self._log_magnitude(expression)) if self._field(expression) else self._ring.zero
        return self._field(expression) * self._context.side(expression)

    def log(self, expression: sp.Expr, any_branch: bool = False) -> Ratio:
        """The principal logarithm, or any one if it is going to be multiplied by an integer and exponentiated."""
        if self._context.is_nonnegative(expression):
            return self._log_magnitude(expression)
        if self._context.is_nonnegative(-expression):
            return self._log_magnitude(expression) + self._principal_log(-self._ring.one)
        number, factors = self._factor(self._field(expression))
        total, rest = self._log_of_number(number), self._ring.number(sp.sign(number))
        for factor, power in factors:
            meaning = factor.expression()
            side = self._side(factor) if power % 2 or meaning.has(sp.I) else 1
            if side:
                total, rest = total + self._log_of_factor(factor) * power, rest * side
            elif any_branch:
                total += self._principal_log(factor) * power
            else:
                rest *= factor**power
        return total + self._principal_log(rest) if rest - 1 else total

    def exp(self, exponent: Ratio) -> Ratio:
        product = self._ring.one
        for multiple, element in self._exponents.coordinates(exponent):
            product *= self._exp_of_element(multiple, element)
        return product

    def _exp_of_element(self, multiple: sp.Rational, element: Ratio) -> Ratio:
        meaning = element.expression()
        if meaning.as_coefficient(sp.I * sp.pi) is None and meaning.as_coefficient(sp.I) is not None:
            cosine, sine = self._field.angles.point(element * multiple / self._field(sp.I))
            return cosine + sine * self._field(sp.I)
        if (half_turns := meaning.as_coefficient(sp.I * sp.pi)) is not None:
            return self._sign_power(half_turns, multiple)
        if element.key in self._arguments:
            return self._radical(element, multiple)
        if isinstance(meaning, sp.LambertW) and len(meaning.args) == 1 and multiple.is_Integer:
            return (self._field(meaning.args[0]) / element) ** int(multiple)
        unit = self._field.unit(("exp", meaning), multiple)
        if element.key not in self._exponentials:
            generator = self._exponentials[element.key] = self._ring.generator(_exponential(unit * meaning))
            if all(self._context.is_nonnegative(log.args[0]) for log in meaning.atoms(sp.log)):
                self._logarithms[generator.key], self._magnitudes[generator.key] = element * unit, generator
        return self._exponentials[element.key] ** int(multiple / unit)

    def _sign_power(self, half_turns: sp.Expr, multiple: sp.Rational) -> Ratio:
        """(-1)**(multiple * half_turns)."""
        if not (half_turns.is_integer and multiple.is_Integer) or half_turns.is_number:
            cosine, sine = self._field.angles.point(self._field(sp.pi * half_turns * multiple))
            return cosine + sine * self._field(sp.I)
        parity = sp.Mul(*(factor.as_base_exp()[0] for factor in sp.Mul.make_args(half_turns)))
        if not (half_turns.is_polynomial() and parity.is_integer):
            parity = half_turns
        if parity not in self._exponentials:
            self._exponentials[parity] = self._ring.root(sp.Pow(-1, parity), 2, self._ring.one)
        return self._exponentials[parity] ** int(multiple % 2)

    def _radical(self, logarithm: Ratio, multiple: sp.Rational) -> Ratio:
        argument, absolute = self._arguments[logarithm.key]
        if absolute and multiple.is_even:
            return argument ** int(multiple)
        base = self._magnitude(argument) if absolute else argument
        if multiple.is_Integer:
            return base ** int(multiple)
        unit = self._field.unit(("root", logarithm.expression()), sp.Rational(1, multiple.q))
        if logarithm.key not in self._exponentials:
            root = self._exponentials[logarithm.key] = self._ring.root(base.expression() ** unit, unit.q, base)
            if absolute:
                self._logarithms[root.key], self._magnitudes[root.key] = logarithm * unit, root
        whole = multiple.p // multiple.q
        return base**whole * self._exponentials[logarithm.key] ** int((multiple - whole) / unit)

    def _principal_log(self, value: Ratio) -> Ratio:
        if not value + 1:
            return self._field(sp.I * sp.pi)
        logarithm = self._field.call("principal log", [value], lambda: sp.log(value.expression()))
        self._arguments[logarithm.key] = (value, False)
        return logarithm

    def _log_magnitude(self, e: sp.Expr) -> Ratio:
        if e.is_Mul:
            return sum(map(self._log_magnitude, e.args), self._ring.zero)
        if e.is_Pow:
            return self._field(e.exp) * self._log_magnitude(e.base)
        if isinstance(e, sp.Abs):
            return self._log_magnitude(e.args[0]) if not e.has(sp.I) else self._log_of_factor(self._field(e))
        number, factors = self._factor(self._field(e))
        self._learn_sign(self._context.signs(e), number, factors)
        return self._log_of_factors(number, factors)

    def _log_of_factors(self, number: sp.Rational, factors: Factors) -> Ratio:
        return sum((self._log_of_factor(factor) * power for factor, power in factors), self._log_of_number(number))

    def _log_of_number(self, number: sp.Rational) -> Ratio:
        primes = sp.factorrat(abs(number), limit=2**15).items()
        return sum((self._log_of_factor(self._ring.number(prime)) * power for prime, power in primes), self._ring.zero)

    def _log_of_factor(self, factor: Ratio) -> Ratio:
        if factor.key not in self._logarithms:
            self._logarithms[factor.key] = self._log_by_conjugate(factor) or self._new_logarithm(factor)
        return self._logarithms[factor.key]

    def _new_logarithm(self, factor: Ratio) -> Ratio:
        logarithm = self._ring.generator(sp.log(self._magnitude_meaning(factor)))
        self._arguments[logarithm.key] = (factor, True)
        return logarithm

    def _log_by_conjugate(self, factor: Ratio) -> Ratio | None:
        """log|a - b sqrt(c)| from log|a + b sqrt(c)|, if that is known already."""
        roots = self._ring.roots.keys() & set(self._ring.indices(factor.top))
        if not roots or len(factor.top) == 1:
            return None
        for other, absolute in list(self._arguments.values()):
            if absolute and len(other.top) > 1 and min(roots) in self._ring.indices(other.top):
                product = factor * other
                if min(roots) not in self._ring.indices(product.top) and self._context.is_nonzero(other.expression()):
                    return self._log_of_factors(*self._factor(product)) - self._logarithms[other.key]
        return None

    def _magnitude(self, factor: Ratio) -> Ratio:
        if side := self._side(factor):
            return factor * side
        if factor.key not in self._magnitudes:
            magnitude = self._ring.root(self._magnitude_meaning(factor), 2, factor**2)
            self._magnitudes[factor.key] = self._magnitudes[magnitude.key] = magnitude
            self._logarithms[magnitude.key] = self._log_of_factor(factor)
        return self._magnitudes[factor.key]

    def _magnitude_meaning(self, factor: Ratio) -> sp.Expr:
        side = self._side(factor)
        return side * factor.expression() if side else sp.Abs(factor.expression(), evaluate=False)

    def _signs(self, factor: Ratio) -> Signs:
        return self._learnt.get(factor.key) or self._context.signs(factor.expression())

    def _side(self, factor: Ratio) -> int:
        if self._magnitudes.get(factor.key) is not None and self._magnitudes[factor.key].key == factor.key:
            return 1
        if factor.key in self._learnt:
            return -1 if -1 in self._learnt[factor.key] else 1
        return self._context.side(factor.expression())

    def _learn_sign(self, signs: Signs, number: sp.Rational, factors: Factors) -> None:
        """A product of known sign gives the sign of its one doubtful factor, which is hard to see once expanded."""
        if signs >= NONZERO or signs <= ZERO:
            return
        direction, doubtful = int(sp.sign(number)), []
        for factor, power in factors:
            own = self._signs(factor) - (frozenset() if 0 in signs and power > 0 else ZERO)
            if power % 2 and own >= NONZERO:
                doubtful.append(factor)
            elif 0 in own:
                return
            elif power % 2 and -1 in own:
                direction = -direction
        if len(doubtful) == 1:
            factor = doubtful[0]
            self._learnt[factor.key] = frozenset(direction * sign for sign in signs)
            if factor.key in self._magnitudes:
                self._ring.relate(self._magnitudes[factor.key], 1, factor * self._side(factor))

    def _factor(self, value: Ratio) -> tuple[sp.Rational, Factors]:
        number, factors = sp.S.One, Factors()
        for polynomial, direction in ((value.top, 1), (value.bottom, -1)):
            for part in self._unreduced(polynomial):
                content, found = part.factor()
                number *= rational(content) ** direction
                factors += [(self._ring.whole(factor), direction * int(power)) for factor, power in found]
        if not number:
            raise NoProof
        return number, factors

    def _unreduced(self, polynomial: Polynomial) -> list[Polynomial]:
        """Factors that reduction hides: sin(x) twice in 1 - cos(x)**2, and 1 + sqrt(x) twice in 1 + 2*sqrt(x) + x."""
        ring, parts = self._ring, []
        for index, (degree, power) in ring.roots.items():
            root = ring.variable(index)
            while isinstance(ring.meanings[index], sp.sin) and len(polynomial) > 1:
                quotient, remainder = divmod(ring.reduce(polynomial * root), power)
                if not remainder.is_zero():
                    break
                polynomial = quotient
                parts.append(root)
            if len(polynomial) > 1 and polynomial.degrees()[index] > 0 and power.total_degree() == 1:
                number, factors = ring.substituted(polynomial, root**degree - power, ring.indices(power)[0]).factor()
                if sum(times for _, times in factors) > 1:
                    return parts + [ring.unit * number] + [ring.reduce(f) for f, times in factors for _ in range(times)]
        return [*parts, polynomial]


def _exponential(exponent: sp.Expr) -> sp.Expr:
    for factor in sp.Mul.make_args(exponent):
        if isinstance(factor, sp.log):
            return factor.args[0] ** (exponent / factor)
    return sp.exp(exponent)
