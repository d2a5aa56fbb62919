"""The best two fixed bandwidths: the size is balanced along each ray, and then the ray's slope rho is chosen."""

from functools import cached_property
from itertools import combinations_with_replacement

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError
from vsderive.theory.balance import Balance, root_of_two_terms
from vsderive.theory.results.rules import Rules
from vsderive.theory.symbols import rho


def pair_names(rules: Rules) -> list[str]:
    """What the results call the best pair, such as a_fixed and c_fixed. h_fixed is the common bandwidth."""
    return [f"{width}_pair" if width.name == "h" else f"{width}_fixed" for width in rules.widths]


class PairRules:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules

    def _integral(self, name: str, integrand: Expr, **sign: bool) -> Expr:
        """A name for the integral, unless it depends on rho."""
        rules = self._rules
        if integrand.has(*rules.widths):
            return rules.integral(integrand.xreplace(dict(zip(rules.widths, (sp.S.One, rho), strict=True))))
        symbol = Symbol(name, **sign)
        rules.named_integrals[symbol] = rules.integral(integrand)
        return symbol

    @cached_property
    def _ray(self) -> tuple[Expr, Expr]:
        """∫bias² and ∫variance at the bandwidths (1, rho)."""
        squared_bias = variance = sp.S.Zero
        for (j, left), (k, right) in combinations_with_replacement(enumerate(self._rules.bias_terms), 2):
            sign = {"positive": True} if j == k else {"real": True}
            integral = self._integral(f"B_{j}{k}", left.coefficient * right.coefficient, **sign)
            squared_bias += (1 if j == k else 2) * integral * rho ** (left.powers[1] + right.powers[1])
        for k, term in enumerate(sorted(self._rules.variance_terms, key=lambda term: term.powers[1])):
            variance += self._integral(f"V_{k}", term.coefficient, positive=True) / rho ** term.powers[1]
        return squared_bias, variance

    @cached_property
    def pair_equation(self) -> Expr:
        """The least risk on a ray is a power of B^s V^(2r); this is that product's derivative in rho, cleared."""
        (squared_bias, variance), r, s = self._ray, self._rules.r, self._rules.s
        slope = s * squared_bias.diff(rho) * variance + 2 * r * squared_bias * variance.diff(rho)
        if slope.has(sp.Integral) or not slope.is_rational_function(rho):
            return slope
        factors = sp.Mul.make_args(sp.factor_terms(sp.expand(slope), clear=True))
        if not any(factor.is_Add for factor in factors):
            raise InputError("no pair is best: the risk does not have a minimum in the ratio of the two bandwidths")
        cleared = sp.numer(sp.together(sp.Mul(*(factor for factor in factors if factor.is_Add))))
        return sp.collect(sp.expand(cleared), rho)

    @cached_property
    def pair(self) -> Balance:
        return self._rules.balanced(*self._ray)

    @property
    def amise_pair(self) -> Expr:
        return self.pair.risk

    @cached_property
    def _best_ratio(self) -> Expr:
        equation = self.pair_equation
        if equation.has(sp.Integral) or not equation.is_polynomial(rho) or len(sp.expand(equation).args) != 2:
            raise InputError("the best ratio of the two bandwidths has no closed form; it solves pair_equation")
        return root_of_two_terms(equation, rho)

    @property
    def h_diagonal(self) -> Expr:
        first = self.pair.bandwidth.xreplace({rho: self._best_ratio})
        return self._rules.axes.vector([first, self._best_ratio * first])

    @property
    def amise_diagonal(self) -> Expr:
        return self.pair.risk.xreplace({rho: self._best_ratio})
