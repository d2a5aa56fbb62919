"""The fixed, pointwise and variance-stabilising bandwidths, each with its risk."""

from copy import copy
from functools import cached_property
from typing import Self

import sympy as sp
from sympy import Expr

from vsderive.errors import InputError
from vsderive.theory.balance import Balance, axis_ratio, balance, eta_star
from vsderive.theory.layouts import pull_out_constants
from vsderive.theory.results.leading import LeadingTerms
from vsderive.theory.symbols import h0, n, unit


class Rules(LeadingTerms):
    def require_balance(self) -> None:
        if not self.s > 0:
            raise InputError("the variance does not grow as the bandwidth shrinks, so no bandwidth balances the bias")
        if (self.sample_power - 2 * self.r - self.s).is_nonnegative:
            raise InputError(
                f"the bias and variance hold only while n*h**{self.sample_power} grows, and it does not at the "
                "bandwidth that balances them: a part of the estimator is too noisy there"
            )

    def in_terms_of(self, factor: Expr) -> Self:
        """The same rules, with a name for the part of the variance that varies with the point."""
        named, constant = copy(self), self.variance_parts[0]
        for name in vars(Rules):
            vars(named).pop(name, None)
        named.variance_parts, named.common_variance = (constant, factor), constant * factor
        return named

    def balanced(self, squared_bias: Expr, variance: Expr) -> Balance:
        self.require_balance()
        return balance(squared_bias, variance, self.r, self.s)

    @cached_property
    def fixed(self) -> Balance:
        return self.balanced(self.integral(self.common_bias**2), self.integral(self.common_variance))

    @cached_property
    def pointwise(self) -> Balance:
        return self.balanced(self.common_bias**2, self.common_variance)

    @property
    def bandwidth_rate(self) -> Expr:
        return sp.expand_power_base(self.balanced(sp.S.One, sp.S.One).bandwidth).as_independent(n, as_Add=False)[1]

    @property
    def risk_rate(self) -> Expr:
        return self.bandwidth_rate ** (2 * self.r)

    @property
    def h_fixed(self) -> Expr:
        return self.fixed.bandwidth

    @property
    def amise_fixed(self) -> Expr:
        return self.fixed.risk

    @property
    def variance_fixed(self) -> Expr:
        return self.common_variance / (n * self.h_fixed**self.s)

    @property
    def h_var(self) -> Expr:
        return self.pointwise.bandwidth

    @property
    def amse_var(self) -> Expr:
        return self.pointwise.risk

    @property
    def amise_var(self) -> Expr:
        powers = (self.pointwise.risk * self.weight).as_powers_dict().items()
        tidy = sp.Mul(*(base ** sp.cancel(power) for base, power in powers))
        return self.integral(tidy, weighted=False)

    @property
    def variance_var(self) -> Expr:
        return self.pointwise.variance

    @cached_property
    def separable(self) -> bool:
        """Whether the bias is Σ bᵢ hᵢ^r and the variance is v/(n Π hᵢ), as η needs."""
        dim = self.axes.count
        pure = [unit(dim, axis, self.r) for axis in range(dim)]
        variances = [term.powers for term in self.variance_terms]
        return [term.powers for term in self.bias_terms] == pure and variances == [(1,) * dim]

    def _stabilised(self, squared_bias: Expr) -> Balance:
        return self.balanced(self.integral(squared_bias), self.integral(self.variance_parts[0]))

    def _vs_bias(self, shapes: list[Expr]) -> Expr:
        pairs = zip(self.bias_terms, shapes, strict=True)
        return self.axes.total([term.coefficient * shape**self.r for term, shape in pairs])

    @cached_property
    def _vs_shapes(self) -> list[Expr]:
        """h/h0 on each axis."""
        self.require_domain()
        self.require_balance()
        if self.separable:
            return [self.variance_factor**eta for eta in self.axes.etas]
        return [self.variance_factor ** (1 / self.s)]

    @cached_property
    def vs_bias(self) -> Expr:
        """The coefficient of h0**r."""
        return self._vs_bias(self._vs_shapes) if self.separable else self.common_bias * self._vs_shapes[0] ** self.r

    @property
    def vs_objective(self) -> Expr:
        """The AMISE as a function of h0."""
        return h0 ** (2 * self.r) * self.integral(self.vs_bias**2) + self.integral(self.variance_parts[0]) / (
            n * h0**self.s
        )

    @cached_property
    def stabilised(self) -> Balance:
        return self._stabilised(self.vs_bias**2)

    @property
    def h0(self) -> Expr:
        return self.stabilised.bandwidth

    @property
    def h_vs_form(self) -> Expr:
        return self.axes.vector([h0 * shape for shape in self._vs_shapes])

    @property
    def h_vs(self) -> Expr:
        return self.axes.vector([self.h0 * shape for shape in self._vs_shapes])

    @property
    def amise_vs(self) -> Expr:
        return self.stabilised.risk

    @property
    def variance_vs(self) -> Expr:
        return self.stabilised.variance / self.integral(sp.S.One)

    @cached_property
    def _sizes(self) -> tuple[list[Expr], Expr]:
        """|αᵢ| and their geometric mean G."""
        if not self.separable:
            raise InputError("η* needs a bias with one term for each axis, and a variance proportional to 1/det H")
        alphas = [alpha * common / self.bias_parts[0][0] for common, alpha, _ in self.bias_parts]
        sizes = [sp.Abs(alpha, evaluate=False) for alpha in alphas]
        return sizes, self.axes.product(sizes) ** (1 / self.axes.dim)

    @cached_property
    def eta_star(self) -> Expr:
        self.require_domain()
        self.require_balance()
        if self.axes.dim == 1:
            return 1 / self.s
        sizes, mean = self._sizes
        if self.variance_factor == 1:
            raise InputError("the variance is flat already, so η has no effect; h_vs_star gives the best ratios")
        return self.axes.vector([eta_star(size, mean, self.variance_factor, self.axes.dim, self.r) for size in sizes])

    @cached_property
    def star(self) -> Balance:
        """With η*, each term of the bias has the size G V^(r/p) if the signs agree; otherwise they can cancel."""
        if self.axes.dim == 1:
            return self.stabilised
        dim, common = self.axes.dim, self.bias_parts[0][0]
        least = dim * common * self._sizes[1] * self.variance_factor ** (self.r / dim)
        constant, rest = pull_out_constants(least**2)
        agree = self.axes.share_a_sign([term.coefficient / common for term in self.bias_terms])
        return self._stabilised(constant * sp.Piecewise((rest, agree), (0, True)))

    @property
    def h_vs_star(self) -> Expr:
        if self.axes.dim == 1:
            return self.h_vs
        sizes, mean = self._sizes
        scale = self.star.bandwidth * self.variance_factor ** (1 / self.axes.dim)
        return self.axes.vector([scale * axis_ratio(size, mean, self.r) for size in sizes])

    @property
    def amise_vs_star(self) -> Expr:
        return self.star.risk
