"""The leading bias and variance, and the risks that they give. All is in short form: in jets and α."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError
from vsderive.theory.curvature import curvature_power
from vsderive.theory.expansion import Expansion, Term, highest_order
from vsderive.theory.layouts import Axes, GeneralAxes, factored_sum, pull_out_constants
from vsderive.theory.symbols import i, j, jet, jets_in, monomial, n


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


class LeadingTerms:
    """Each result is an attribute, computed on first use.

    For dim="p", `expansion` has one axis, and `plane` has two, for the terms that join them.
    """

    def __init__(self, expansion: Expansion, weight: Expr, order: int | None, plane: Expansion | None = None) -> None:
        self.expansion, self.weight, self.order, self._plane = expansion, weight, order, plane
        self.general = plane is not None
        self.axes = GeneralAxes() if self.general else Axes(expansion.dim)
        self.widths = self.axes.widths(expansion.widths)
        self.abbreviations: dict[Symbol, Expr] = {}
        self.named_integrals: dict[Symbol, Expr] = {}
        self._origin = (0,) * self.axes.count

    def spelled_out(self, expr: Expr) -> Expr:
        return self.axes.publish(expr.xreplace(self.named_integrals).xreplace(self.abbreviations))

    @property
    def limit(self) -> Expr:
        return self.expansion.limit

    @cached_property
    def bias_parts(self) -> list[tuple[Expr, Expr, Term]]:
        """Each term of the leading bias, with its coefficient as a common part times an α."""
        terms = self.expansion.terms(self.expansion.value[self.expansion.bias_order])
        found = []
        for k, term in enumerate(terms):
            slopes = [symbol for symbol, (_, index) in jets_in(term.coefficient).items() if any(index)]
            common, alpha = term.coefficient.as_independent(*slopes, as_Add=False)
            if alpha.has(sp.Add) and not self.expansion.matrix and not alpha.has(*self.expansion.widths):
                name = jet("alpha" if len(terms) == 1 else f"alpha_{k}", self._origin)
                self.abbreviations[name], alpha = alpha, name
            found.append((common, alpha, term))
        return found

    @cached_property
    def bias_terms(self) -> list[Term]:
        return [Term(common * alpha, term.powers) for common, alpha, term in self.bias_parts] + self._joint(self.r)

    def _joint(self, order: int) -> list[Term]:
        if self._plane is None:
            return []
        return GeneralAxes().joint_terms(self._plane.terms(self._plane.value[order]), self.widths)

    def monomials(self, terms: Sequence[Term]) -> list[Expr]:
        return [term.coefficient * monomial(self.widths, term.powers) for term in terms]

    @property
    def alpha(self) -> Expr:
        return self.axes.vector([alpha for _, alpha, _ in self.bias_parts])

    @cached_property
    def leading_bias(self) -> Expr:
        return self.axes.total(self.monomials(self.bias_terms))

    @cached_property
    def bias(self) -> Expr:
        if self.order is None:
            return self.leading_bias
        first = self.expansion.value.first_power(1, self.order)
        if first is None:
            return sp.S.Zero
        orders = range(first + 1, self.order + 1)
        later = [self.monomials([*self.expansion.terms(self.expansion.value[k]), *self._joint(k)]) for k in orders]
        return self.leading_bias + sp.Add(*(self.axes.total(terms) for terms in later if terms))

    def over_volume(self, coefficients: Sequence[Expr]) -> Expr:
        """The variance, with other coefficients."""
        if matrix := self.expansion.matrix:
            return coefficients[0] / (n * matrix.det(method="berkowitz"))
        pairs = zip(coefficients, self.expansion.variance_terms, strict=True)
        return factored_sum([value / (n * self.axes.volume(self.widths, term.powers)) for value, term in pairs])

    @cached_property
    def variance(self) -> Expr:
        return self.over_volume([term.coefficient for term in self.expansion.variance_terms])

    @cached_property
    def remainder(self) -> Expr:
        """The order of what `bias` leaves out: the next power, and the effect of the averages' own noise."""
        kept = self.order or self.expansion.bias_order
        skips = kept < highest_order(self.axes.count) and self.expansion.value[kept + 1].vanishes()
        power, kernel = kept + 1 + skips, self.expansion.moments.kernel
        own_power = max(sum(average.power) for _, average in self.expansion.definition.averages)
        if kernel and not kernel.has_moment(power + own_power):
            raise InputError(f"the kernel lacks the next moment, so the remainder is only o(h**{kept})")
        sizes = [width**power for width in self.widths]
        return self.axes.total(sizes) + self.noise

    @cached_property
    def _curvature(self) -> float:
        return curvature_power(self.expansion)

    @property
    def noise(self) -> Expr:
        """The order of the second derivatives times the covariances, and no less than the variance's."""
        power = self.axes.count - min(self._curvature, 0)
        if power <= self.expansion.variance_order:
            return self.over_volume([sp.S.One] * len(self.expansion.variance_terms))
        return factored_sum([1 / (n * width**power) for width in self.widths if width.is_positive])

    @property
    def sample_power(self) -> Expr:
        """The k for which n h^k must grow: then the variance vanishes, and outweighs that of the quadratic terms."""
        count, s = self.axes.count, self.expansion.variance_order
        return self.axes.dim - count + max(count, s, 2 * (count - self._curvature) - s)

    @property
    def amse(self) -> Expr:
        return self.leading_bias**2 + self.variance

    def require_interior(self) -> None:
        if self.expansion.at_boundary:
            raise InputError("a boundary derivation is for one point, so it has no results for the whole domain")

    def integral(self, integrand: Expr, weighted: bool = True) -> Expr:
        self.require_interior()
        return self.axes.integral(integrand * self.weight if weighted else integrand)

    @cached_property
    def amise(self) -> Expr:
        variances = [self.integral(term.coefficient) for term in self.expansion.variance_terms]
        return self.integral(self.leading_bias**2) + self.over_volume(variances)

    @cached_property
    def r(self) -> int:
        return self.expansion.bias_order

    @cached_property
    def s(self) -> Expr:
        return self.axes.dim if self.general else sp.Integer(self.expansion.variance_order)

    def _at_identity(self, terms: Sequence[Term]) -> list[Expr]:
        """The terms at H = I, for every bandwidth."""
        identity = {width: sp.Integer(width.is_positive is True) for width in self.expansion.widths}
        identity |= {width.xreplace({i: j}): sp.S.One for width in self.widths if self.general}
        identity |= self.expansion.moments.at_widths(identity)
        values = [
            (term.coefficient * monomial(self.expansion.widths, term.powers)).xreplace(identity) for term in terms
        ]
        total = sp.Add(*values).xreplace(self.abbreviations).replace(sp.Sum, lambda summand, *_: summand)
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
    def variance_parts(self) -> tuple[Expr, Expr]:
        """A positive constant, and V(x)."""
        constant, rest = pull_out_constants(self.common_variance)
        if rest.is_positive:
            return constant, rest
        positive = sp.Mul(
            *(
                factor if factor.is_nonnegative else -factor if factor.is_negative else 1
                for factor in sp.Mul.make_args(constant)
            )
        )
        return positive, self.common_variance / positive

    @property
    def variance_factor(self) -> Expr:
        return self.variance_parts[1]

    @cached_property
    def structure(self) -> Structure:
        if self.general or self.expansion.matrix:
            raise InputError("the structure is given for diagonal bandwidths in a numeric dimension")
        bias, variance = (
            tuple(Term(self.spelled_out(term.coefficient), term.powers) for term in terms)
            for terms in (self.bias_terms, self.expansion.variance_terms)
        )
        return Structure(self.widths, bias, variance, self.r, int(self.s), self.spelled_out(self.variance_factor))
