"""The leading bias and variance, and the risks that they give. All is in short form: in jets and α."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError
from vsderive.theory.engine.curvature import curvature_power
from vsderive.theory.engine.expansion import Expansion, Term
from vsderive.theory.engine.expectations import highest_order
from vsderive.theory.engine.influence import Influence
from vsderive.theory.engine.pair_terms import PairTerms
from vsderive.theory.engine.responses import Meaning
from vsderive.theory.layouts import Axes, GeneralAxes, factored_sum, pull_out_constants
from vsderive.theory.nodes import At, Avg, Slope
from vsderive.theory.results.grouping import grouped
from vsderive.theory.results.tidy import Tidy
from vsderive.theory.symbols import box, h, i, j, jet, jets_in, monomial, n, x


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
    """The orders can be fractions, as the 1/2 of a gamma kernel is."""
    variance_factor: Expr
    """The part of the variance that varies with the point, when all bandwidths are equal."""


class LeadingTerms:
    """Each result is an attribute, computed on first use.

    For dim="p", `expansion` has one axis, and `plane` has two, for the terms that join them.
    """

    def __init__(self, influence: Influence, weight: Expr, order: int | None, plane: Expansion | None = None) -> None:
        self.influence, self.expansion, self.weight, self.order = influence, influence.expansion, weight, order
        self.general, self._plane = plane is not None, plane
        self.axes = GeneralAxes() if self.general else Axes(self.expansion.dim)
        self.widths = self.axes.widths(self.expansion.widths)
        self.definition = self.expansion.definition.original or self.expansion.definition
        """As it was written. The expansion's own has the kernel's constants filled in."""
        self.tidy, self.pairs = Tidy(influence), PairTerms(influence)
        self.abbreviations: dict[Symbol, Expr] = {}
        self.named_integrals: dict[Symbol, Expr] = {}
        self._origin = (0,) * self.axes.count

    def meanings_in(self, expr: Expr) -> dict[str, Meaning]:
        """Those of the names that an expression uses, each after the names that it uses itself."""
        law, found, seen = self.expansion.response, dict[str, Meaning](), set[str]()

        def visit(part: Expr) -> None:
            part = part.xreplace(self.named_integrals).xreplace(self.abbreviations)
            names = [*(name for name, _ in jets_in(part).values()), *sorted(each.name for each in part.free_symbols)]
            for name in names:
                if name not in seen and (name in law.meanings or name in self.tidy.folds):
                    seen.add(name)
                    meaning = law.meanings.get(name)
                    visit(meaning.formula if meaning else self.tidy.folds[name])
                    found.update({name: meaning} if meaning else {})

        visit(expr)
        return found

    @property
    def totals(self) -> dict[Symbol, Expr]:
        """The constants that stand for integrals over the domain."""
        law = self.expansion.response
        named = {law.symbol(name): each.formula for name, each in law.meanings.items() if each.kind == "total"}
        return {symbol: sp.Integral(formula, *box(self.axes.count)) for symbol, formula in named.items()}

    @property
    def kept_names(self) -> dict[Symbol, Expr]:
        """The constants that keep their names in the results, because written out they would be long."""
        is_general = self.expansion.moments.kernel is None
        long = sp.Integral if is_general else sp.Min
        has_parameters = bool(self.definition.parameters)
        kept = {
            name: value
            for name, value in self.tidy.constants.items()
            if value.has(long) and (is_general or has_parameters)
        }
        return kept | (self.totals if self.pairs.leading and is_general else {})

    def spelled_out(self, expr: Expr, in_full: bool = False) -> Expr:
        """As a result is given; `in_full`, with each derivative taken and each constant written out."""
        kept = {} if in_full else self.kept_names
        expr = expr.xreplace(self.named_integrals).xreplace(self.abbreviations)
        for name, value in (*self.tidy.constants.items(), *reversed(self.totals.items())):
            expr = expr if name in kept else expr.xreplace({name: value})
        folds = {}
        for symbol, (name, index) in jets_in(expr).items():
            if name in self.tidy.folds:
                formula = self.spelled_out(self.tidy.folds[name])
                folds[symbol] = formula.diff(x, index[0]) if in_full else sp.Derivative(formula, (x, index[0]))
        return self.axes.publish(expr.xreplace(folds))

    @cached_property
    def limit(self) -> Expr:
        return self.tidy.totals.gathered(self.expansion.limit)

    @cached_property
    def raw_bias_terms(self) -> tuple[Term, ...]:
        return self.expansion.terms(self.expansion.value[self.expansion.bias_power])

    @cached_property
    def bias_parts(self) -> list[tuple[Expr, Expr, Term]]:
        """Each term of the leading bias, with its coefficient as a common part times an α."""
        terms, found = self.raw_bias_terms, []
        for k, term in enumerate(terms):
            coefficient = term.coefficient if self._is_raw else self.tidy.bias(term.coefficient)
            slopes = [symbol for symbol, (_, index) in jets_in(coefficient).items() if any(index)]
            common, alpha = coefficient.as_independent(*slopes, as_Add=False)
            if coefficient.is_Add and not self._is_raw:
                common, alpha = coefficient.primitive()
            if alpha.has(sp.Add) and not self.expansion.matrix and not alpha.has(*self.expansion.widths):
                name = jet("alpha" if len(terms) == 1 else f"alpha_{k}", self._origin)
                self.abbreviations[name], alpha = alpha, name
            found.append((common, alpha, term))
        return found

    @property
    def _is_raw(self) -> bool:
        """Sums over the axes, and the entries of a matrix, are found by their form, so that must stay as it is."""
        return self.general or self.expansion.matrix is not None

    @cached_property
    def bias_terms(self) -> list[Term]:
        own = [Term(common * alpha, term.powers) for common, alpha, term in self.bias_parts]
        return own + self._joint(self.expansion.bias_power)

    @cached_property
    def variance_terms(self) -> list[Term]:
        terms = self.influence.variance_terms(self.influence.variance_power)
        return [each if self._is_raw else Term(self.tidy.variance(each.coefficient), each.powers) for each in terms]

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
        bias = self.axes.total(self.monomials(self.bias_terms))
        return grouped(bias, self.axes.count) if self.expansion.matrix else bias

    @property
    def bias(self) -> Expr:
        return self.smoothing_bias

    @cached_property
    def smoothing_bias(self) -> Expr:
        """The estimator at the true distribution, less its limit."""
        if self.order is None:
            return self.leading_bias
        first = self.expansion.value.first_power(1, self.last_power)
        if first is None:
            return sp.S.Zero
        orders = range(first + 1, self.last_power + 1)
        later = [self.monomials([*self.expansion.terms(self.expansion.value[k]), *self._joint(k)]) for k in orders]
        return self.leading_bias + sp.Add(*(self.axes.total(terms) for terms in later if terms))

    def over_volume(self, coefficients: Sequence[Expr]) -> Expr:
        """The variance, with other coefficients."""
        if matrix := self.expansion.matrix:
            return coefficients[0] / (n * matrix.det(method="berkowitz"))
        pairs = zip(coefficients, self.variance_terms, strict=True)
        return factored_sum([value / (n * self.axes.volume(self.widths, term.powers)) for value, term in pairs])

    @cached_property
    def variance(self) -> Expr:
        return self.over_volume([term.coefficient for term in self.variance_terms])

    @property
    def last_power(self) -> int:
        """The last power of t that `bias` keeps."""
        return self.order * self.expansion.grain if self.order else self.expansion.bias_power

    @cached_property
    def next_order(self) -> int:
        """The power of h in what `bias` leaves out."""
        kept, expansion = self.last_power, self.expansion
        skips = kept < highest_order(self.axes.count) and expansion.value[kept + 1].vanishes()
        power, kernel = kept + 1 + skips, expansion.moments.kernel
        own_power = max((sum(average.power) for average in expansion.averages.values()), default=0)
        if kernel and not kernel.has_moment(power + own_power):
            raise InputError(f"the kernel lacks the next moment, so the remainder is only o(h**{kept})")
        return expansion.order(power)

    @cached_property
    def remainder(self) -> Expr:
        """The order of what `bias` leaves out: the next power, and the effect of the averages' own noise."""
        return self.axes.total([width**self.next_order for width in self.widths]) + self.noise

    @property
    def variance_remainder(self) -> Expr:
        """What the variance leaves out is of a smaller order than this."""
        return 1 / (n * h**self.s)

    @cached_property
    def _curvature(self) -> float:
        return curvature_power(self.expansion)

    @cached_property
    def _reach(self) -> Expr:
        """The k for which the averages have variances of the order 1/(n h^k)."""
        expansion = self.expansion
        is_local = expansion.averages or expansion.function.has(Avg, At, Slope) or self._own_s > 0
        return sp.S(self.axes.count) / expansion.grain if is_local else sp.S.Zero

    @cached_property
    def _own_s(self) -> Expr:
        return sp.S(self.expansion.order(-self.influence.variance_power))

    @property
    def noise(self) -> Expr:
        """The order of the second derivatives times the covariances, and no less than the variance's."""
        power = self._reach - sp.S(min(self._curvature, 0)) / self.expansion.grain
        if power <= self._own_s:
            return self.over_volume([sp.S.One] * len(self.variance_terms))
        return factored_sum([1 / (n * width**power) for width in self.widths if width.is_positive])

    @property
    def sample_power(self) -> Expr:
        """The k for which n h^k must grow: then the variance vanishes, and outweighs that of the quadratic terms."""
        reach, s = self._reach, self._own_s
        quadratic = 2 * (reach - sp.S(self._curvature) / self.expansion.grain) - s
        return self.axes.dim - self.axes.count + max(reach, s, quadratic)

    @property
    def amse(self) -> Expr:
        return self.leading_bias**2 + self.variance

    @property
    def is_one_number(self) -> bool:
        expansion = self.expansion
        return bool(expansion.roots.place_facts) or not expansion.response.varies(expansion.definition.source)

    def require_domain(self) -> None:
        expansion = self.expansion
        if expansion.at_boundary or expansion.expectations.jumps:
            kind = "a boundary derivation" if expansion.at_boundary else "a derivation at a jump"
            raise InputError(f"{kind} is for one point, so it has no results for the whole domain; see h_var")
        if self.is_one_number:
            raise InputError("this estimates one number, so it has no results for the whole domain; see h_var")

    def integral(self, integrand: Expr, weighted: bool = True) -> Expr:
        self.require_domain()
        return self.axes.integral(integrand * self.weight if weighted else integrand)

    @cached_property
    def amise(self) -> Expr:
        variances = [self.integral(term.coefficient) for term in self.variance_terms]
        return self.integral(self.leading_bias**2) + self.over_volume(variances)

    @cached_property
    def r(self) -> int:
        return self.expansion.order(self.expansion.bias_power)

    @cached_property
    def s(self) -> Expr:
        return self.axes.dim if self.general else self._own_s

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
        terms = self._at_identity(self.variance_terms)
        return (
            terms[0]
            if terms[0] == self.variance_terms[0].coefficient and len(terms) == 1
            else self.expansion.field(sp.Add(*terms)).to_expr()
        )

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
            tuple(Term(self.spelled_out(term.coefficient, in_full=True), term.powers) for term in terms)
            for terms in (self.raw_bias_terms, self.variance_terms)
        )
        s, factor = self.expansion.order(-self.influence.variance_power), self.variance_factor
        return Structure(self.widths, bias, variance, self.r, s, self.spelled_out(factor, in_full=True))
