"""How sums, products and integrals over the axes are written: for a given dimension, and for the symbol p."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp
from sympy import Expr, Symbol

from vsderive.theory.symbols import Index, as_function, box, i, jet, jets_in, monomial, p, per_axis, point, unit, x

eta_axis = sp.Function("eta")


def pull_out_constants(expr: Expr) -> tuple[Expr, Expr]:
    """The factors that do not vary with the point, and the rest."""
    return expr.as_independent(
        *jets_in(expr), x, *(each for each in expr.free_symbols if each.name.startswith("x_")), as_Add=False
    )


def factored_sum(terms: Sequence[Expr]) -> Expr:
    """The sum, with what its terms have in common in front."""
    powers = [term.as_powers_dict() for term in terms]
    shared = [base**power for base, power in powers[0].items() if all(each.get(base) == power for each in powers)]
    common = sp.Mul(*shared)
    number, rest = sp.Add(*(term / common for term in terms)).primitive()
    return sp.Mul(number, common, rest)


@dataclass(frozen=True)
class Axes:
    """A given number of axes. A quantity for each axis is a list."""

    count: int

    @property
    def dim(self) -> Expr:
        return sp.Integer(self.count)

    @property
    def etas(self) -> list[Expr]:
        free = per_axis("eta", self.count, real=True)[:-1]
        return [*free, 1 - sp.Add(*free)]

    def total(self, terms: Sequence[Expr]) -> Expr:
        return factored_sum(terms)

    def widths(self, widths: tuple[Symbol, ...]) -> tuple[Expr, ...]:
        return widths

    def volume(self, widths: tuple[Expr, ...], powers: Index) -> Expr:
        """A monomial in the bandwidths, over all the axes."""
        return monomial(widths, powers)

    def product(self, terms: Sequence[Expr]) -> Expr:
        return sp.Mul(*terms)

    def share_a_sign(self, terms: Sequence[Expr]) -> Expr:
        return sp.And(*(terms[0] * term > 0 for term in terms[1:]))

    def vector(self, terms: Sequence[Expr]) -> Expr:
        return terms[0] if len(terms) == 1 else sp.ImmutableMatrix(terms)

    def integral(self, integrand: Expr) -> Expr:
        constant, rest = pull_out_constants(integrand)
        return constant if rest == jet("f", (0,) * self.count) else constant * sp.Integral(rest, *box(self.count))

    def function(self, name: str, index: Index) -> Expr:
        return as_function(name, index)

    def publish(self, expr: Expr) -> Expr:
        """Functions of the point in place of their jets."""
        return expr.xreplace({symbol: self.function(*what) for symbol, what in jets_in(expr).items()})


@dataclass(frozen=True)
class GeneralAxes(Axes):
    """p axes. A quantity for each axis is a list of one expression, for axis i; x stands for the whole point."""

    count: int = 1

    @property
    def dim(self) -> Expr:
        return p

    @property
    def etas(self) -> list[Expr]:
        return [eta_axis(i)]

    def total(self, terms: Sequence[Expr]) -> Expr:
        summand = factored_sum(terms)
        along = [symbol for symbol, (name, index) in jets_in(summand).items() if any(index) or name.startswith("alpha")]
        common, own = summand.as_independent(i, *along, as_Add=False)
        return common * sp.Sum(own, (i, 0, p - 1))

    def widths(self, widths: tuple[Symbol, ...]) -> tuple[Expr, ...]:
        return tuple(sp.Function(f"{width.name}_axis")(i) for width in widths)

    def volume(self, widths: tuple[Expr, ...], powers: Index) -> Expr:
        return monomial(tuple(self.product([width]) for width in widths), powers)

    def product(self, terms: Sequence[Expr]) -> Expr:
        return sp.Product(terms[0], (i, 0, p - 1))

    def share_a_sign(self, terms: Sequence[Expr]) -> Expr:
        return abs(sp.Sum(sp.sign(terms[0]), (i, 0, p - 1))) >= p

    def function(self, name: str, index: Index) -> Expr:
        (order,) = index
        if name.startswith("alpha"):
            return sp.Function(name)(i, x)
        return sp.Function(f"d{order if order > 1 else ''}{name}")(i, x) if order else as_function(name, index)


def at_dim(expr: Expr, dim: int, functions: set[str]) -> Expr:
    """Rewrite a result for p axes in the names of `dim` axes. One that is for axis i becomes a column."""
    axes = Axes(dim)

    def on_axis(term: Expr, axis: int) -> Expr:
        values = {eta_axis(i): axes.etas[axis]}
        for call in term.atoms(sp.core.function.AppliedUndef):
            if call.name.endswith("_axis"):
                values[call] = per_axis(call.name.removesuffix("_axis"), dim, positive=True)[axis]
            elif call.args == (i, x):
                name = max((each for each in functions if call.name.endswith(each)), key=len)
                values[call] = as_function(name, unit(dim, axis, int(call.name[1 : -len(name)] or 1)))
        return term.xreplace(values)

    def rewrite(term: Expr) -> Expr:
        if isinstance(term, sp.Integral):
            return sp.Integral(term.function, *box(dim))
        if isinstance(term, sp.Sum | sp.Product):
            combine = sp.Add if isinstance(term, sp.Sum) else sp.Mul
            return combine(*(on_axis(term.function, axis) for axis in range(dim)))
        return term.func(*point(dim)) if term.args == (x,) else term

    kinds = sp.Integral, sp.Sum, sp.Product, sp.core.function.AppliedUndef
    expr = expr.replace(lambda term: isinstance(term, kinds), rewrite).xreplace({p: axes.dim})
    if i not in expr.atoms(Symbol):
        return expr
    entries = list(expr) if isinstance(expr, sp.MatrixBase) else [expr]
    return axes.vector([on_axis(entry, axis) for entry in entries for axis in range(dim)])
