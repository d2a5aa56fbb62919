"""How sums, products and integrals over the axes are written: for a given dimension, and for the symbol p."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.function import AppliedUndef

from vsderive.theory.engine.expansion import Term
from vsderive.theory.symbols import Index, added, as_function, box, i, j, jet, jets_in, monomial, p, per_axis, unit, x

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
        if name.startswith("alpha"):
            return sp.Function(name)(i, x)
        orders = {axis: order for axis, order in zip((i, j), index, strict=False) if order}
        prefix = "".join(f"d{order if order > 1 else ''}" for order in orders.values())
        return sp.Function(prefix + name)(*orders, x)

    def joint_terms(self, plane: Sequence[Term], widths: tuple[Expr, ...]) -> list[Term]:
        """Those terms of a derivation with two axes that join both, as terms of axis i: sums over the axes j < i."""
        others = tuple(width.xreplace({i: j}) for width in widths)
        terms = []
        for term in plane:
            own, other = term.powers[::2], term.powers[1::2]
            if any(own) and any(other):
                jets = jets_in(term.coefficient).items()
                along_i = {symbol: jet(name, index[:1]) for symbol, (name, index) in jets if not index[1]}
                summand = term.coefficient.xreplace(along_i) * monomial(others, other)
                slopes = [symbol for symbol, (_, index) in jets_in(summand).items() if any(index)]
                common, rest = summand.as_independent(j, *slopes, as_Add=False)
                terms.append(Term(common * sp.Sum(rest, (j, 0, i - 1)), own))
        return terms


def at_dim(expr: Expr, dim: int) -> Expr:
    """Rewrite a result for p axes in the names of `dim` axes. One that is for axis i becomes a column."""
    if i not in expr.free_symbols:
        return _written_out(expr, {p: sp.Integer(dim)})
    entries = list(expr) if isinstance(expr, sp.MatrixBase) else [expr]
    places = [{p: sp.Integer(dim), i: sp.Integer(axis)} for axis in range(dim)]
    return Axes(dim).vector([_written_out(entry, values) for entry in entries for values in places])


def _written_out(term: Expr, values: dict[Symbol, Expr]) -> Expr:
    """`values` gives p, and the axes that i and j stand for."""
    dim = int(values[p])
    if isinstance(term, sp.Sum | sp.Product):
        *inner, (index, _, last) = term.limits
        body = term.func(term.function, *inner) if inner else term.function
        parts = [_written_out(body, values | {index: sp.Integer(axis)}) for axis in range(last.subs(values) + 1)]
        return sp.Add(*parts) if isinstance(term, sp.Sum) else sp.Mul(*parts)
    if isinstance(term, sp.Integral):
        return sp.Integral(_written_out(term.function, values), *box(dim)) if term.variables == [x] else term
    if isinstance(term, AppliedUndef):
        return _call_on_axes(term.name, [int(values[each]) for each in term.args if each != x], dim)
    return term.func(*(_written_out(each, values) for each in term.args)) if term.args else values.get(term, term)


def _call_on_axes(name: str, axes: list[int], dim: int) -> Expr:
    if name == eta_axis.name:
        return Axes(dim).etas[axes[0]]
    if name.endswith("_axis"):
        return per_axis(name.removesuffix("_axis"), dim, positive=True)[axes[0]]
    *orders, function = re.split(r"d(\d*)", name)
    steps = (unit(dim, axis, int(order or 1)) for axis, order in zip(axes, orders[1::2], strict=True))
    return as_function(function, added((0,) * dim, *steps))
