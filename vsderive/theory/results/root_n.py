"""The bandwidths of estimators whose variance is of the order 1/n, where a second-order term decides them."""

from functools import cached_property

import sympy as sp
from sympy import Expr

from vsderive.errors import InputError
from vsderive.theory.balance import Balance, balance, root_of_two_terms
from vsderive.theory.engine.expansion import Term
from vsderive.theory.results.rules import Rules
from vsderive.theory.symbols import h, monomial, n


def _at_one_bandwidth(terms: list[Term]) -> tuple[Expr, int]:
    """The coefficient and the power when all bandwidths are h."""
    return sp.Add(*(each.coefficient for each in terms)), sum(terms[0].powers)


class RootN(Rules):
    def _over(self, terms: list[Term], size: Expr) -> Expr:
        return sp.Add(
            *(
                self.tidy.totals.gathered(each.coefficient) / (size * monomial(self.widths, each.powers))
                for each in terms
            )
        )

    @property
    def first_order_variance(self) -> Expr:
        return self.over_volume([term.coefficient for term in self.variance_terms])

    @property
    def variance_fixed(self) -> Expr:
        return self.variance.xreplace(dict.fromkeys(self.widths, self.h_fixed))


class Smoothing(RootN):
    """Smoothing takes a little off the variance, as it does for a distribution function."""

    @cached_property
    def second_terms(self) -> list[Term]:
        try:
            power = self.influence.variance.first_power(1, 2 * self.expansion.bias_power - 1)
        except InputError:
            return []
        return [] if power is None else list(self.influence.variance_terms(power))

    @cached_property
    def variance(self) -> Expr:
        return self.first_order_variance + self._over(self.second_terms, n)

    @property
    def variance_remainder(self) -> Expr:
        return h ** (-sum(self.second_terms[0].powers) if self.second_terms else 0) / n

    @cached_property
    def amise(self) -> Expr:
        terms = [
            Term(self.integral(each.coefficient), each.powers) for each in (*self.variance_terms, *self.second_terms)
        ]
        return self.integral(self.leading_bias**2) + self._over(terms, n)

    @cached_property
    def _gain(self) -> tuple[Expr, int]:
        """The g and k of the variance's second term, which is -g h**k/n."""
        coefficient, power = _at_one_bandwidth(self.second_terms) if self.second_terms else (sp.S.Zero, 0)
        if coefficient.is_nonnegative:
            raise InputError("smoothing does not lower the variance, so the smallest bandwidth is the best")
        return -coefficient, -power

    def _best(self, squared_bias: Expr, first: Expr, gain: Expr) -> Balance:
        (b, g), k = sp.symbols("b g", positive=True), self._gain[1]
        parts = b * h ** (2 * self.r), -g * h**k / n
        best = root_of_two_terms(h * sp.Add(*parts).diff(h), h)
        width, square, second, both = (
            sp.powsimp(each.subs(h, best)).xreplace({b: squared_bias, g: gain}) for each in (h, *parts, sp.Add(*parts))
        )
        return Balance(width, square, first / n + second, first / n + both)

    @cached_property
    def fixed(self) -> Balance:
        return self._best(*map(self.integral, (self.common_bias**2, self.common_variance, self._gain[0])))

    @cached_property
    def pointwise(self) -> Balance:
        return self._best(self.common_bias**2, self.common_variance, self._gain[0])

    @property
    def amise_var(self) -> Expr:
        return sp.Add(*map(self.integral, sp.Add.make_args(self.pointwise.risk)))

    @property
    def bandwidth_rate(self) -> Expr:
        return n ** (-sp.S.One / (2 * self.r - self._gain[1]))

    @property
    def risk_rate(self) -> Expr:
        return 1 / n


class Functional(RootN):
    """A mean of estimates at the observations. Each observation's part in its own estimate is a second bias."""

    @property
    def _diagonal(self) -> Expr:
        return self._over(self.pairs.diagonal, n)

    @property
    def bias(self) -> Expr:
        return self.smoothing_bias + self._diagonal

    @cached_property
    def variance(self) -> Expr:
        return self.first_order_variance + self._over(self.pairs.variance, n**2)

    @property
    def amse(self) -> Expr:
        return (self.leading_bias + self._diagonal) ** 2 + self.variance

    @property
    def noise(self) -> Expr:
        return h ** (self.pairs.leading[0].power) / n

    @property
    def variance_remainder(self) -> Expr:
        return super().variance_remainder + self._over(
            [Term(sp.S.One, each.powers) for each in self.pairs.variance], n**2
        )

    @property
    def sample_power(self) -> Expr:
        return sp.Integer(1 - self.pairs.leading[0].power)

    @cached_property
    def _opposed(self) -> Expr:
        """Whether the two biases have opposite signs."""
        return self.common_bias * _at_one_bandwidth(self.pairs.diagonal)[0] < 0

    @cached_property
    def pointwise(self) -> Balance:
        if self.pairs.diagonal:
            # The biases cancel if they can; otherwise their sum is least. Either way they outweigh the pairs' variance.
            size, power = _at_one_bandwidth(self.pairs.diagonal)
            ratio = self.tidy.totals.gathered(size) / (n * self.common_bias)
            cases = sp.Piecewise((-ratio, self._opposed), (power * ratio / self.r, True))
            best = cases ** (sp.S.One / (self.r + power))
        elif self.pairs.variance:
            size, power = _at_one_bandwidth(self.pairs.variance)
            best = balance(self.common_bias**2, self.tidy.totals.gathered(size) / n, self.r, power).bandwidth
        else:
            raise InputError("no term grows as the bandwidth shrinks, so none balances the bias")
        values = dict.fromkeys(self.widths, best)
        cancelled = self.pairs.diagonal and self._opposed is sp.true
        square = sp.S.Zero if cancelled else (self.amse - self.variance).xreplace(values)
        return Balance(best, square, self.variance.xreplace(values), square + self.variance.xreplace(values))

    @property
    def fixed(self) -> Balance:
        self.require_domain()
        return self.pointwise

    @cached_property
    def _exponent(self) -> Expr:
        self.pointwise  # noqa: B018
        if self.pairs.diagonal:
            return sp.S.One / (self.r + sum(self.pairs.diagonal[0].powers))
        return sp.Integer(2) / (2 * self.r + sum(self.pairs.variance[0].powers))

    @property
    def bandwidth_rate(self) -> Expr:
        return n**-self._exponent

    @property
    def risk_rate(self) -> Expr:
        cancelled = self.pairs.diagonal and self._opposed is sp.true
        powers = [1 - self.s * self._exponent, 2 * (self.next_order if cancelled else self.r) * self._exponent]
        return n ** -min(*powers, *(2 - sum(each.powers) * self._exponent for each in self.pairs.variance))
