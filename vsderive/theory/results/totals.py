"""Integrals over the domain as a result shows them. The engine names each term J_k, and here their sums become I_k."""

from collections import defaultdict

import sympy as sp
from sympy import Expr, Symbol

from vsderive.theory.engine.expansion import Expansion
from vsderive.theory.engine.totals import named_total
from vsderive.theory.results.grouping import grouped, renamed
from vsderive.theory.symbols import monomial, multiplied_out


class Totals:
    def __init__(self, expansion: Expansion) -> None:
        self.expansion, self.field, self.law = expansion, expansion.field, expansion.response

    def gathered(self, expr: Expr) -> Expr:
        if not self._terms_in(expr):
            return expr
        expr = self._in_terms_of_limit(expr)
        value, terms = self.field(expr), self._terms_in(expr)
        if len(terms) > 1 and not sp.Tuple(*value.denominator).has(*terms):
            parts = value.split(terms).items()
            linear = {monomial(terms, powers): each.to_expr(True) for powers, each in parts if sum(powers) == 1}
            rest = (each * self.field(monomial(terms, powers)) for powers, each in parts if sum(powers) != 1)
            expr = self.field.sum([*rest, self.field(self._sums(linear))]).to_expr()
        return expr.xreplace({each: self._named(each) for each in self._terms_in(expr)})

    def _terms_in(self, expr: Expr) -> tuple[Symbol, ...]:
        return tuple(sorted((each for each in expr.free_symbols if each.name.startswith("J_")), key=str))

    def _named(self, combination: Expr) -> Expr:
        formulas = {each: self.law.meanings[each.name].formula for each in combination.free_symbols}
        number, integrand = self.field(combination.xreplace(formulas)).to_expr().as_coeff_Mul()
        return number * named_total(self.law, grouped(integrand, self.expansion.dim), "I_")

    def _in_terms_of_limit(self, expr: Expr) -> Expr:
        """With one name for each sum of integrals that the limit holds."""
        for factor in sp.Mul.make_args(self.expansion.limit):
            base = factor.as_base_exp()[0]
            if (terms := self._terms_in(base)) and all(base.diff(each).is_Rational for each in terms):
                combination = sp.Add(*(base.diff(each) * each for each in terms))
                expr = renamed(self.field, expr, terms[-1], combination, self._named(combination))
        return expr

    def _sums(self, weights: dict[Symbol, Expr]) -> Expr:
        """Σ weight × term, with one integral for the terms whose weights differ only by a rational number."""
        sums: dict[Expr, Expr] = defaultdict(int)
        for term, weight in weights.items():
            top, bottom = weight.as_numer_denom()
            divisor, bottom = bottom.as_coeff_Mul()
            for product, constant in multiplied_out(top, top.free_symbols).items():
                number, constant = sp.expand(constant).primitive()
                sign = -1 if constant.could_extract_minus_sign() else 1
                sums[sign * constant * product / bottom] += sign * number / divisor * term
        return sp.Add(*(outer * self._named(each) for outer, each in sums.items()))
