"""What is assumed of an observation given X: it turns a function g of the observation into f(x) E[g | X = x]."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import comb
from typing import Literal, NamedTuple

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError
from vsderive.theory.engine.coefficients import Coefficient, Field, Whole
from vsderive.theory.kinks import Spike, Step, stepped, zero_of
from vsderive.theory.symbols import (
    SIDES,
    Index,
    Opaque,
    Y,
    added,
    columns_in,
    differentiate,
    jet,
    jets_in,
    multiplied_out,
    observation,
    point,
    unit,
)

ROOT = Symbol("t", real=True)


@dataclass(frozen=True)
class Meaning:
    """What a name in a result stands for. In `formula`, x is the place X of the observation.

    mean       E[formula | X = x], on one side of the point and in one cell of a discrete column, if those are given
    root       the t for which E[formula | X = x] = 0
    primitive  the integral of the formula up to x
    total      its integral over the domain
    formula    the formula itself
    """

    kind: Literal["mean", "root", "primitive", "total", "formula"]
    formula: Expr
    side: str | None = None
    cell: Expr = sp.true


class Below(Opaque):
    """Below(Y, c) is 1 where Y ≤ c."""


class Stratum(NamedTuple):
    """A side of the point and a cell of the discrete columns, in which the functions have names of their own."""

    side: str | None = None
    cells: tuple[tuple[Symbol, Expr | None], ...] = ()
    """Each discrete column's value; None for those that the definition does not name."""

    @property
    def cell_ending(self) -> str:
        return "".join("_o" if value is None else "_" + re.sub(r"\W", "n", str(value)) for _, value in self.cells)

    @property
    def ending(self) -> str:
        return self.cell_ending + SIDES.get(self.side or "", "")


class Response:
    """Any Y: the mean m, the variance sigma2, central moments moment3, ..., and a name for each other mean."""

    def __init__(self, dim: int, cells: frozenset[Expr] = frozenset(), density_jumps: bool = False) -> None:
        self.field, self.dim, self.cells, self.density_jumps = Field(), dim, cells, density_jumps
        self.meanings: dict[str, Meaning] = {}
        self.facts: dict[Symbol, Expr] = {}
        """The functions that an estimating equation has tied to others, such as the distribution at a quantile."""
        self._numbers: dict[tuple[str, Expr], str] = {}
        self.forget()

    def forget(self) -> None:
        """Drop what was computed before the facts changed."""
        self._weighted: dict[tuple[Expr, str | None], Coefficient] = {}
        self._partials: dict[tuple[Coefficient, Index], Coefficient] = {}

    def saved(self) -> tuple[dict[str, Meaning], dict[tuple[str, Expr], str]]:
        return dict(self.meanings), dict(self._numbers)

    def restore(self, names: tuple[dict[str, Meaning], dict[tuple[str, Expr], str]]) -> None:
        """Take back the names that a failed guess has used."""
        self.meanings, self._numbers = dict(names[0]), dict(names[1])

    def symbol(self, name: str) -> Symbol:
        if name not in self.meanings or self.meanings[name].kind != "total":
            return jet(name, (0,) * self.dim)
        powers = self.meanings[name].formula.as_powers_dict().items()
        positive = all(base.is_positive or (base.is_Symbol and power.is_even) for base, power in powers)
        return Symbol(name, positive=True) if positive else Symbol(name, real=True)

    def value(self, name: str) -> Expr:
        return self.facts.get(self.symbol(name), self.symbol(name))

    def function(self, name: str) -> Expr:
        """A function that the definition names, such as f or a declared one."""
        if name == "f":
            return self.weighted(sp.S.One).to_expr()
        if name in ("m", "sigma2"):
            first, second = ((self.weighted(Y**k) * self.weighted(sp.S.One).inverse()).to_expr() for k in (1, 2))
            return first if name == "m" else second - first**2
        return self.value(name)

    def numbered(self, stem: str, key: Expr, first: str = "") -> str:
        """stem, stem2, stem3, ..., one for each key."""
        count = sum(each == stem for each, _ in self._numbers)
        return self._numbers.setdefault((stem, key), str(count + 1) if count else first)

    def named(self, name: str, formula: Expr, stratum: Stratum) -> Expr:
        self.meanings.setdefault(name + stratum.ending, Meaning("mean", formula, stratum.side, self._event(stratum)))
        return self.value(name + stratum.ending)

    def _event(self, stratum: Stratum) -> Expr:
        return sp.And(
            *(
                sp.Ne(column, cell.args[1]) if value is None else sp.Eq(column, value)
                for column, value in stratum.cells
                for cell in self.cells
                if cell.args[0] == column
            )
        )

    def strata(self, side: str | None) -> Iterator[Stratum]:
        columns = sorted({cell.args[0] for cell in self.cells}, key=str)
        values = [sorted((cell.args[1] for cell in self.cells if cell.args[0] == each), key=str) for each in columns]
        for chosen in product(*([*each, None] for each in values)):
            yield Stratum(side, tuple(zip(columns, chosen, strict=True)))

    def weighted(self, g: Expr, side: str | None = None) -> Coefficient:
        """f(x) E[g | X = x]."""
        if (g, side) not in self._weighted:
            terms = [self.field(self._density(each)) * self.field(self.mean(g, each)) for each in self.strata(side)]
            self._weighted[g, side] = self.field.sum(terms)
        return self._weighted[g, side]

    def _density(self, stratum: Stratum) -> Expr:
        name = "f" + (stratum.ending if self.density_jumps else stratum.cell_ending)
        if stratum.cells:
            share = sp.Piecewise((jet("f", (0,) * self.dim), self._event(stratum)), (0, True))
            self.meanings.setdefault(name, Meaning("mean", share, stratum.side if self.density_jumps else None))
        return self.value(name)

    def mean(self, g: Expr, stratum: Stratum) -> Expr:
        values = dict(stratum.cells)
        g = stepped(g).xreplace({cell: sp.Integer(values[cell.args[0]] == cell.args[1]) for cell in self.cells})
        g = g.xreplace({column: value for column, value in stratum.cells if value is not None})
        g = g.xreplace(dict(zip(observation(self.dim), point(self.dim), strict=True)))
        return sp.Add(
            *(number * self._product(term, stratum) for term, number in multiplied_out(g, columns_in(g)).items())
        )

    def _product(self, term: Expr, stratum: Stratum) -> Expr:
        factors = sp.Mul.make_args(term)
        if simpler := _at_a_spike(factors) or _with_plain_steps(factors):
            return self.mean(simpler[0], stratum)
        if term == 1:
            return term
        if term.free_symbols == {Y} and (term == Y or (term.is_Pow and term.base == Y and term.is_polynomial(Y))):
            power, m = int(term.as_base_exp()[1]), self._moment(1, stratum)
            central = [1, 0, *(self._moment(k, stratum) for k in range(2, power + 1))]
            return sp.Add(*(comb(power, k) * m ** (power - k) * central[k] for k in range(power + 1)))
        if len(columns_in(term)) == 1 and all(isinstance(each, Below) for each in factors):
            return sp.Min(*(self._distribution(each, stratum) for each in factors))
        if isinstance(term, Spike) and (line := _centre(term.args[1])) and not columns_in(line[2]):
            order, (column, slope, centre) = int(term.args[0]), line
            letter, number = column.name.lower(), self.numbered(column.name, centre)
            name = f"g{number}" + f"_{column}" * (column != Y) + f"_{letter * order}" * bool(order)
            return (-slope) ** order * self.named(name, (-1) ** order * Spike(order, column - centre), stratum)
        powers = [each.as_base_exp() for each in factors]
        if all(base.is_Symbol and count.is_Integer and count > 0 for base, count in powers):
            return self.named("mean_" + "".join(sorted(base.name * int(k) for base, k in powers)), term, stratum)
        term = sp.piecewise_fold(term)
        return self.named("mean" + self.numbered("mean", term, "1"), term, stratum)

    def _moment(self, power: int, stratum: Stratum) -> Expr:
        name = {1: "m", 2: "sigma2"}.get(power, f"moment{power}")
        if not stratum.ending:
            return self.value(name)
        return self.named(name, Y if power == 1 else (Y - self._moment(1, stratum)) ** power, stratum)

    def _distribution(self, below: Expr, stratum: Stratum) -> Expr:
        column, centre = below.args
        return self.named(f"F{column.name.lower()}{self.numbered(column.name, centre)}", below, stratum)

    def partial(self, value: Coefficient, index: Index) -> Coefficient:
        """A derivative by the point."""
        if not any(index) or not value:
            return value
        if (value, index) not in self._partials:
            axis = next(axis for axis, order in enumerate(index) if order)
            before = self.partial(value, added(index, unit(self.dim, axis, -1)))
            self._partials[value, index] = before.derivative(lambda generator: self.slope(generator, axis))
        return self._partials[value, index]

    def slope(self, generator: Expr, axis: int) -> Expr:
        if generator.func == Whole or not self.varies(generator):
            return sp.S.Zero
        slope = differentiate(generator, axis) + generator.diff(point(self.dim)[axis])
        primitives = {name: each for name, each in self.meanings.items() if each.kind == "primitive"}
        slope = slope.xreplace({jet(name, (1,)): each.formula for name, each in primitives.items()})
        return slope.xreplace(dict.fromkeys(slope.atoms(Spike), sp.S.Zero))

    def varies(self, expr: Expr) -> bool:
        """Whether it changes with the point."""
        return bool(jets_in(expr)) or not expr.free_symbols.isdisjoint(point(self.dim))


def _centre(level: Expr) -> tuple[Symbol, Expr, Expr] | None:
    """A column in which the level is linear, its slope there, and the column's value at which the level is zero."""
    for column in sorted(columns_in(level), key=str):
        if (line := zero_of(level, column)) and (line[0].is_positive or line[0].is_negative):
            return column, line[0], line[1]
    return None


def _at_a_spike(factors: tuple[Expr, ...]) -> tuple[Expr] | None:
    """A product with a spike, rewritten so that the other factors are taken at the spike's place."""
    if any(each.is_Pow and isinstance(each.base, Spike) for each in factors):
        raise InputError(
            "the variance is not of a standard order: a jump in the loss, or in an equation's slope, is squared"
        )
    for spike in factors:
        if isinstance(spike, Spike) and (line := _centre(spike.args[1])):
            order, (column, slope, centre) = int(spike.args[0]), line
            rest = sp.Mul(*(each for each in factors if each != spike))
            if column not in rest.free_symbols and abs(slope) == 1:
                continue
            if any(sp.expand(each.args[-1].subs(column, centre)) == 0 for each in rest.atoms(Step, Spike)):
                raise InputError("this needs the product of a jump and its derivative, which has no value")
            terms = [
                comb(order, k)
                * (-1) ** k
                * _at(rest.diff(column, k), column, centre)
                * Spike(order - k, column - centre)
                for k in range(order + 1)
            ]
            return (sp.Add(*terms) / (abs(slope) * slope**order),)
    return None


def _at(expr: Expr, column: Symbol, centre: Expr) -> Expr:
    value = expr.xreplace({column: centre})
    return value.xreplace({each: sp.S.Zero for each in value.atoms(Spike) if not columns_in(each)})


def _with_plain_steps(factors: tuple[Expr, ...]) -> tuple[Expr] | None:
    """A product with each step written by Below, and without those that the others imply."""
    plain = []
    for each in factors:
        if isinstance(each, Step) and (line := _centre(each.args[0])):
            below = Below(line[0], line[2])
            plain.append(1 - below if line[1].is_positive else below)
        elif isinstance(base := each.as_base_exp()[0], Below):
            others = [other for other in factors if isinstance(other, Below) and other.args[0] == base.args[0]]
            plain += [base] * (not any((base.args[1] - other.args[1]).is_positive for other in others))
        else:
            plain.append(each)
    return None if tuple(plain) == factors else (sp.Mul(*plain),)


class BinaryResponse(Response):
    """Y is 0 or 1."""

    def _product(self, term: Expr, stratum: Stratum) -> Expr:
        if Y not in term.free_symbols:
            return super()._product(term, stratum)
        at_zero, at_one = term.subs(Y, 0), term.subs(Y, 1)
        if term.has(Spike) or any(each.has(sp.zoo, sp.nan) or each.is_real is False for each in (at_zero, at_one)):
            raise InputError(f"{term} is not a real number both at Y = 0 and at Y = 1")
        terms = multiplied_out(at_one - at_zero, columns_in(term)).items()
        gain = sp.Add(*(number * super(BinaryResponse, self)._product(Y * each, stratum) for each, number in terms))
        return self.mean(at_zero, stratum) + gain


class ClassDensities(BinaryResponse):
    """The same with the derivatives of the class densities f1 and f0, which are f m and f (1 - m) over constants."""

    def slope(self, generator: Expr, axis: int) -> Expr:
        f, m, first = self.value("f"), self.value("m"), unit(self.dim, axis)
        successes, failures = (jet(name, first) / self.value(name) for name in ("f1", "f0"))
        slopes = {"f": f * (m * successes + (1 - m) * failures), "m": m * (1 - m) * (successes - failures)}
        return super().slope(generator, axis).xreplace({jet(name, first): each for name, each in slopes.items()})
