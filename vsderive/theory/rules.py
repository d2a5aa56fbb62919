"""Risks and optimal bandwidths from the leading terms. Everything here is in short form: in jets, α and V."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError
from vsderive.theory.balance import Balance, axis_ratio, balance, eta_star, root_of_two_terms
from vsderive.theory.expansion import Expansion, Term
from vsderive.theory.layouts import Axes, GeneralAxes, h_axis, pull_out_constants
from vsderive.theory.symbols import h0, i, jet, jets_in, monomial, n, rho, unit


@dataclass(frozen=True)
class Structure:
    """The leading bias and variance at a point, as monomials in the bandwidths."""

    bandwidths: tuple[Symbol, ...]
    bias: tuple[Term, ...]
    """The bias is Σ coefficient × Π bandwidths**powers."""
    variance: tuple[Term, ...]
    """The variance is Σ coefficient / (n Π bandwidths**powers)."""
    bias_order: int
    variance_order: int
    variance_factor: Expr
    """The part of the variance that varies with the point, when all bandwidths are equal."""


class Rules:
    """Each result is an attribute, computed on first use."""

    def __init__(self, expansion: Expansion, axes: Axes, weight: Expr, order: int | None) -> None:
        self.expansion, self.axes, self.weight, self.order = expansion, axes, weight, order
        self.general = isinstance(axes, GeneralAxes)
        self.widths = (h_axis(i),) if self.general else expansion.widths
        self.abbreviations: dict[Symbol, Expr] = {}
        self._origin = (0,) * axes.count

    def spelled_out(self, expr: Expr) -> Expr:
        return self.axes.publish(expr.xreplace(self.abbreviations))

    @property
    def limit(self) -> Expr:
        return self.expansion.limit

    @cached_property
    def _leading(self) -> list[tuple[Expr, Expr, Term]]:
        """Each term of the leading bias, with its coefficient as a common part times an α."""
        terms = self.expansion.terms(self.expansion.value[self.expansion.bias_order])
        found = []
        for k, term in enumerate(terms):
            slopes = [symbol for symbol, (_, index) in jets_in(term.coefficient).items() if any(index)]
            common, alpha = term.coefficient.as_independent(*slopes, as_Add=False)
            if alpha.has(sp.Add):
                name = jet("alpha" if len(terms) == 1 else f"alpha_{k}", self._origin)
                self.abbreviations[name], alpha = alpha, name
            found.append((common, alpha, term))
        return found

    @cached_property
    def bias_terms(self) -> list[Term]:
        return [Term(common * alpha, term.powers) for common, alpha, term in self._leading]

    @property
    def alpha(self) -> Expr:
        return self.axes.vector([alpha for _, alpha, _ in self._leading])

    @cached_property
    def leading_bias(self) -> Expr:
        return self.axes.total([term.coefficient * monomial(self.widths, term.powers) for term in self.bias_terms])

    @cached_property
    def bias(self) -> Expr:
        if self.order is None:
            return self.leading_bias
        first = self.expansion.value.first_power(1, self.order)
        if first is None:
            return sp.S.Zero
        later = [
            term for k in range(first + 1, self.order + 1) for term in self.expansion.terms(self.expansion.value[k])
        ]
        return self.leading_bias + sp.Add(*(term.coefficient * monomial(self.widths, term.powers) for term in later))

    @cached_property
    def volume(self) -> Expr:
        """det H of the first bandwidth."""
        matrix = self.expansion.matrix
        return matrix.det(method="berkowitz") if matrix else self.axes.product(self.widths[: self.axes.count])

    def _variance(self, coefficients: list[Expr]) -> Expr:
        if self.general or self.expansion.matrix:
            return coefficients[0] / (n * self.volume)
        pairs = zip(coefficients, self.expansion.variance_terms, strict=True)
        return self.axes.total([coefficient / (n * monomial(self.widths, term.powers)) for coefficient, term in pairs])

    @cached_property
    def variance(self) -> Expr:
        return self._variance([term.coefficient for term in self.expansion.variance_terms])

    @cached_property
    def remainder(self) -> Expr:
        """The order of what `bias` leaves out: the next power, and the effect of the averages' own noise."""
        kept = self.order or self.expansion.bias_order
        power = kept + 1 if not self.expansion.value[kept + 1].vanishes() else kept + 2
        sizes = [width**power for width in self.widths]
        noise = self._variance([sp.S.One] * len(self.expansion.variance_terms))
        return self.axes.total(sizes) + noise

    @property
    def amse(self) -> Expr:
        return self.leading_bias**2 + self.variance

    def _integral(self, integrand: Expr) -> Expr:
        if self.expansion.at_boundary:
            raise InputError("a boundary derivation is for one point, so it has no integrated results")
        return self.axes.integral(integrand * self.weight)

    @cached_property
    def amise(self) -> Expr:
        variances = [self._integral(term.coefficient) for term in self.expansion.variance_terms]
        return self._integral(self.leading_bias**2) + self._variance(variances)

    @cached_property
    def r(self) -> int:
        return self.expansion.bias_order

    @cached_property
    def s(self) -> Expr:
        if self.general or self.expansion.matrix:
            return self.axes.dim
        return sp.Integer(sum(self.expansion.variance_terms[0].powers))

    def _at_identity(self, terms: Sequence[Term]) -> list[Expr]:
        """The terms at H = I, for every bandwidth."""
        identity = {width: sp.Integer(width.is_positive is True) for width in self.expansion.widths}
        values = [
            (term.coefficient * monomial(self.expansion.widths, term.powers)).xreplace(identity) for term in terms
        ]
        total = sp.Add(*values).xreplace(self.abbreviations)
        if total.has(sp.nan, sp.zoo) or self.expansion.field(total).vanishes():
            raise InputError("the leading terms cancel when the bandwidths are equal; tie them, as in avg(Y, 2*h)")
        return [value for value in values if value != 0]

    @cached_property
    def common_bias(self) -> Expr:
        """The coefficient of h**r when all bandwidths are h."""
        return self.axes.total(self._at_identity(self.bias_terms))

    @cached_property
    def common_variance(self) -> Expr:
        """The coefficient of 1/(n h**s) when all bandwidths are h."""
        return self.expansion.field(sp.Add(*self._at_identity(self.expansion.variance_terms))).to_expr()

    @cached_property
    def _variance_split(self) -> tuple[Expr, Expr]:
        """A positive constant, and V(x)."""
        constant = pull_out_constants(self.common_variance)[0]
        positive = sp.Mul(
            *(
                factor if factor.is_nonnegative else -factor if factor.is_negative else 1
                for factor in sp.Mul.make_args(constant)
            )
        )
        return positive, self.common_variance / positive

    @property
    def variance_factor(self) -> Expr:
        return self._variance_split[1]

    def _balance(self, squared_bias: Expr, variance: Expr) -> Balance:
        if not self.s > 0:
            raise InputError("the variance does not grow as the bandwidth shrinks, so no bandwidth balances the bias")
        return balance(squared_bias, variance, self.r, self.s)

    @cached_property
    def fixed(self) -> Balance:
        return self._balance(self._integral(self.common_bias**2), self._integral(self.common_variance))

    @cached_property
    def pointwise(self) -> Balance:
        return self._balance(self.common_bias**2, self.common_variance)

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
        return self._integral(self.pointwise.risk)

    @property
    def variance_var(self) -> Expr:
        return self.pointwise.variance

    @cached_property
    def separable(self) -> bool:
        """Whether the bias is Σ bᵢ hᵢ^r and the variance is v/(n Π hᵢ), as η needs."""
        dim = self.axes.count
        pure = [unit(dim, axis, self.r) for axis in range(dim)]
        variances = [term.powers for term in self.expansion.variance_terms]
        return [term.powers for term in self.bias_terms] == pure and variances == [(1,) * dim]

    def _stabilised(self, squared_bias: Expr) -> Balance:
        return self._balance(self._integral(squared_bias), self._integral(self._variance_split[0]))

    def _vs_bias(self, shapes: list[Expr]) -> Expr:
        pairs = zip(self.bias_terms, shapes, strict=True)
        return self.axes.total([term.coefficient * shape**self.r for term, shape in pairs])

    @cached_property
    def _vs_shapes(self) -> list[Expr]:
        """h/h0 on each axis."""
        if self.separable:
            return [self.variance_factor**eta for eta in self.axes.etas]
        return [self.variance_factor ** (1 / self.s)]

    @cached_property
    def vs_bias(self) -> Expr:
        """The coefficient of h0**r."""
        return self._vs_bias(self._vs_shapes) if self.separable else self.common_bias * self._vs_shapes[0] ** self.r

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
        return self.stabilised.variance / self._integral(sp.S.One)

    @cached_property
    def _sizes(self) -> tuple[list[Expr], Expr]:
        """|αᵢ| and their geometric mean G."""
        if not self.separable:
            raise InputError("η* needs a bias with one term for each axis, and a variance proportional to 1/det H")
        alphas = [alpha * common / self._leading[0][0] for common, alpha, _ in self._leading]
        sizes = [sp.Abs(alpha, evaluate=False) for alpha in alphas]
        return sizes, self.axes.product(sizes) ** (1 / self.axes.dim)

    @cached_property
    def eta_star(self) -> Expr:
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
        dim, common = self.axes.dim, self._leading[0][0]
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

    @cached_property
    def _ray(self) -> tuple[Expr, Expr, dict[Symbol, Expr]]:
        """∫bias² and ∫variance at the bandwidths (1, rho), in terms of named integrals."""
        if len(self.widths) != 2:
            raise InputError("a closed form for the best fixed bandwidths needs exactly two of them")
        integrals: dict[Symbol, Expr] = {}

        def named(integrand: Expr) -> Symbol:
            if integrand.has(*self.widths):
                raise InputError("the risk is not a polynomial in the ratio of the two bandwidths")
            symbol = sp.Dummy(positive=True)
            integrals[symbol] = self._integral(integrand)
            return symbol

        terms = self.bias_terms
        squared_bias = sp.Add(
            *(
                (1 if j == k else 2)
                * named(terms[j].coefficient * terms[k].coefficient)
                * rho ** (terms[j].powers[1] + terms[k].powers[1])
                for k in range(len(terms))
                for j in range(k + 1)
            )
        )
        variance = sp.Add(*(named(term.coefficient) / rho ** term.powers[1] for term in self.expansion.variance_terms))
        return squared_bias, variance, integrals

    @cached_property
    def _stationary(self) -> Expr:
        """The least risk on a ray is a power of B^s V^(2r); this is that product's derivative in rho, cleared."""
        squared_bias, variance, _ = self._ray
        slope = self.s * squared_bias.diff(rho) * variance + 2 * self.r * squared_bias * variance.diff(rho)
        factors = sp.Mul.make_args(sp.factor_terms(sp.expand(slope), clear=True))
        return sp.expand(sp.numer(sp.together(sp.Mul(*(factor for factor in factors if factor.is_Add)))))

    @property
    def pair_equation(self) -> Expr:
        return sp.collect(self._stationary, rho).xreplace(self._ray[2])

    @cached_property
    def pair(self) -> Balance:
        squared_bias, variance, integrals = self._ray
        return self._balance(squared_bias.xreplace(integrals), variance.xreplace(integrals))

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
        return self.axes.vector([first, self._best_ratio * first])

    @property
    def amise_diagonal(self) -> Expr:
        return self.pair.risk.xreplace({rho: self._best_ratio})

    @cached_property
    def structure(self) -> Structure:
        if self.general or self.expansion.matrix:
            raise InputError("the structure is given for diagonal bandwidths in a numeric dimension")
        bias, variance = (
            tuple(Term(self.spelled_out(term.coefficient), term.powers) for term in terms)
            for terms in (self.bias_terms, self.expansion.variance_terms)
        )
        return Structure(self.widths, bias, variance, self.r, int(self.s), self.spelled_out(self.variance_factor))
