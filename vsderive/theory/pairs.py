"""The best two fixed bandwidths: the size is balanced along each ray, and then the ray's slope rho is chosen."""

from functools import cached_property

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError
from vsderive.theory.balance import Balance, root_of_two_terms
from vsderive.theory.rules import Rules
from vsderive.theory.symbols import rho


class PairRules:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules

    @cached_property
    def _ray(self) -> tuple[Expr, Expr, dict[Symbol, Expr]]:
        """∫bias² and ∫variance at the bandwidths (1, rho), in terms of named integrals."""
        integrals: dict[Symbol, Expr] = {}

        def named(integrand: Expr) -> Symbol:
            if integrand.has(*self._rules.widths):
                raise InputError("the risk is not a polynomial in the ratio of the two bandwidths")
            symbol = sp.Dummy(positive=True)
            integrals[symbol] = self._rules.integral(integrand)
            return symbol

        terms = self._rules.bias_terms
        squared_bias = sp.Add(
            *(
                (1 if j == k else 2)
                * named(terms[j].coefficient * terms[k].coefficient)
                * rho ** (terms[j].powers[1] + terms[k].powers[1])
                for k in range(len(terms))
                for j in range(k + 1)
            )
        )
        variance = sp.Add(
            *(named(term.coefficient) / rho ** term.powers[1] for term in self._rules.expansion.variance_terms)
        )
        return squared_bias, variance, integrals

    @cached_property
    def _stationary(self) -> Expr:
        """The least risk on a ray is a power of B^s V^(2r); this is that product's derivative in rho, cleared."""
        squared_bias, variance, _ = self._ray
        slope = self._rules.s * squared_bias.diff(rho) * variance + 2 * self._rules.r * squared_bias * variance.diff(
            rho
        )
        factors = sp.Mul.make_args(sp.factor_terms(sp.expand(slope), clear=True))
        return sp.expand(sp.numer(sp.together(sp.Mul(*(factor for factor in factors if factor.is_Add)))))

    @property
    def pair_equation(self) -> Expr:
        return sp.collect(self._stationary, rho).xreplace(self._ray[2])

    @cached_property
    def pair(self) -> Balance:
        squared_bias, variance, integrals = self._ray
        return self._rules.balanced(squared_bias.xreplace(integrals), variance.xreplace(integrals))

    @property
    def amise_pair(self) -> Expr:
        return self.pair.risk

    @cached_property
    def _best_ratio(self) -> Expr:
        if len(sp.Add.make_args(self._stationary)) != 2:
            raise InputError("the best ratio of the two bandwidths has no closed form; it solves pair_equation")
        return root_of_two_terms(self._stationary, rho).xreplace(self._ray[2])

    @property
    def h_diagonal(self) -> Expr:
        first = self.pair.bandwidth.xreplace({rho: self._best_ratio})
        return self._rules.axes.vector([first, self._best_ratio * first])

    @property
    def amise_diagonal(self) -> Expr:
        return self.pair.risk.xreplace({rho: self._best_ratio})
