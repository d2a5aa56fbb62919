"""The roots of estimating equations: first their limits, and then one order after another."""

from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError
from vsderive.theory.engine.coefficients import Coefficient
from vsderive.theory.engine.responses import ROOT, Below, Meaning
from vsderive.theory.engine.series import LinearSystem, Series, Singular, single_term
from vsderive.theory.kinks import own_parts, replaced
from vsderive.theory.nodes import At, Root, Sample, estimates_in
from vsderive.theory.symbols import jets_in, observation, offsets, point, x

if TYPE_CHECKING:
    from vsderive.theory.engine.expansion import Expansion

MAX_SCALING = 8
_SINGULAR = "the equations' Jacobian is singular in the limit, so they do not determine {}"


class Limit(NamedTuple):
    equations: list[Expr]
    """Scaled by powers of the bandwidth, so that their Jacobian has a limit."""
    values: list[Expr]


class Roots:
    """The limit of an unknown is the point itself if it is a place, 0 if it multiplies U, and else a function theta.

    The limiting equations are solved for theta where that is possible. Otherwise they are solved for one of the
    conditional means, in which they are linear, and theta stays in the results.
    """

    def __init__(self, expansion: "Expansion") -> None:
        self.expansion, self.law, self.field = expansion, expansion.response, expansion.field
        self.limits: dict[tuple[Expr, ...], Limit] = {}
        self.place_facts: dict[Symbol, Expr] = {}
        """What holds at the point because it is the place that is estimated, such as f'(x) = 0 for a mode."""
        self._implicit: list[Symbol] = []

    def settle(self, function: Expr) -> None:
        """Find the limits of the roots, innermost first, before any series relies on the unknown functions."""
        roots = [each for each in sp.postorder_traversal(function) if isinstance(each, Root)]
        unknowns = {unknown for each in roots for unknown in each.args[2]}
        for each in roots:
            if unknowns.isdisjoint(each.free_symbols):
                self.limit(*each.args[1:])

    def at_place(self, series: Series) -> Series:
        if not self.place_facts:
            return series
        return series.map(lambda value: self.field.sum([self.field(value.to_expr(True).xreplace(self.place_facts))]))

    def limit(self, equations: Expr, unknowns: Expr, loss: Expr) -> Limit:
        if (equations, unknowns) not in self.limits:
            self.limits[equations, unknowns] = self._find(list(equations), list(unknowns), loss != 0)
        return self.limits[equations, unknowns]

    def held_at(self, expr: Expr, unknowns: list[Symbol], values: list[Series]) -> Expr:
        return expr.xreplace(dict(zip(unknowns, map(self.expansion.held, values), strict=True)))

    def _constants(self, values: list[Expr]) -> list[Series]:
        return [single_term(self.field(value.xreplace(self.law.facts))) for value in values]

    def _find(self, equations: list[Expr], unknowns: list[Symbol], minimised: bool) -> Limit:
        system = sp.Tuple(*equations)
        places = {each for node in system.atoms(At) for each in node.args[1].free_symbols if each in unknowns}
        levels = [each for each in unknowns if each not in places and _is_a_level(each, system, self.expansion.dim)]
        values = [x if each in places else sp.S.Zero for each in unknowns]
        scaled = self._earlier_limit(equations, unknowns, levels, values)
        if scaled is None:
            if places and self.place_facts:
                raise InputError("a definition can estimate only one place, as the results are for the point x")
            scaled = self._new_limit(equations, unknowns, levels, values, len(places))
        jacobian = self.jacobian(scaled, unknowns, self._constants(values))
        try:
            LinearSystem(jacobian)
        except Singular:
            raise InputError(_SINGULAR.format(" and ".join(map(str, unknowns)))) from None
        if minimised and any(row[k][0].to_expr().is_negative for k, row in enumerate(jacobian)):
            raise InputError("the loss has no minimum: its one stationary point is a maximum")
        return Limit(scaled, values)

    def jacobian(self, equations: list[Expr], unknowns: list[Symbol], values: list[Series]) -> list[list[Series]]:
        rows = self.held_at(sp.Tuple(*(sp.Tuple(*map(each.diff, unknowns)) for each in equations)), unknowns, values)
        return [[self.at_place(self.expansion.series(entry)) for entry in row] for row in rows]

    def _residuals(
        self, equations: list[Expr], unknowns: list[Symbol], values: list[Expr]
    ) -> tuple[list[Expr], list[Coefficient]]:
        """The scaled equations, and those of their limits that are not zero."""
        guess, scaled, residuals = self._constants(values), [], []
        rows = self.jacobian(equations, unknowns, guess)
        for equation, row, held in zip(
            equations, rows, self.held_at(sp.Tuple(*equations), unknowns, guess), strict=True
        ):
            orders = range(min(entry.start for entry in row), MAX_SCALING)
            power = next((k for k in orders if not all(entry[k].vanishes() for entry in row)), None)
            if power is None:
                raise InputError(_SINGULAR.format(" and ".join(map(str, unknowns))))
            series = self.at_place(self.expansion.series(held))
            if series.first_power(highest=power - 1) is not None:
                raise InputError("the equations have no root with a limit: it grows as the bandwidth shrinks")
            scaled.append(equation / self.expansion.widths[0] ** power)
            residuals += [] if series[power].vanishes() else [series[power]]
        return scaled, residuals

    def _earlier_limit(
        self, equations: list[Expr], unknowns: list[Symbol], levels: list[Symbol], values: list[Expr]
    ) -> list[Expr] | None:
        """Two roots with one limit, such as a quantile at two bandwidths, must give it one name."""
        for guess in product(self._implicit, repeat=len(levels)):
            names, tried = self.law.saved(), _with(values, unknowns, dict(zip(levels, guess, strict=True)))
            scaled, residuals = self._residuals(equations, unknowns, tried)
            if not residuals:
                values[:] = tried
                return scaled
            self.law.restore(names)
            self.expansion.forget()
        return None

    def _new_limit(
        self, equations: list[Expr], unknowns: list[Symbol], levels: list[Symbol], values: list[Expr], places: int
    ) -> list[Expr]:
        varies = any(map(self._is_local, equations))
        every = ("theta" + str(k + 1) * bool(k) for k in range(len(self._implicit) + len(levels)))
        names = [name for name in every if name not in self.law.meanings][: len(levels)]
        thetas = [self.law.symbol(name) if varies else Symbol(name, real=True) for name in names]
        values[:] = _with(values, unknowns, dict(zip(levels, thetas, strict=True)))
        while True:
            before = self.law.saved()
            scaled, residuals = self._residuals(equations, unknowns, values)
            if not residuals:
                return scaled
            factors = [self._deciding_factor(each, thetas, places) for each in residuals]
            if solved := next(filter(None, (self._explicit(each, thetas) for each in factors)), None):
                values[:] = [each.xreplace(solved) for each in values]
                thetas = [each for each in thetas if each not in solved]
                self.law.restore(before)
            elif (theta := next((each for each in thetas if self._holds(factors[0], each)), None)) is not None:
                self._tie(factors[0], theta)
                thetas.remove(theta)
            else:
                self._fix_place(factors[0])
                places -= 1
            self.expansion.forget()

    def _is_local(self, equation: Expr) -> bool:
        return self.law.varies(equation) or not equation.free_symbols.isdisjoint(self.expansion.averages)

    def _meaning(self, symbol: Symbol) -> Meaning | None:
        return self.law.meanings.get(_name_of(symbol))

    def _holds(self, expr: Expr, theta: Symbol) -> bool:
        """Whether it depends on theta, also through a conditional mean."""
        meanings = [each for symbol in expr.free_symbols if (each := self._meaning(symbol)) and each.kind != "root"]
        return theta in expr.free_symbols or any(self._holds(each.formula, theta) for each in meanings)

    def _deciding_factor(self, residual: Coefficient, thetas: list[Symbol], places: int) -> Expr:
        """The one factor of a limiting equation that the unknowns can make zero."""
        factors = [each for each in self.field.factorise(residual.numerator)[1] if not _never_zero(each)]
        held = [each for each in factors if any(self._holds(each, theta) for theta in thetas)]
        held = held or [each for each in factors if places and jets_in(each)]
        if not held:
            raise InputError(
                "the equations have no root in the limit, with 0 for each unknown that multiplies U"
                if not thetas
                else "the equations have no root: in the limit, one of them is never zero"
            )
        if len(held) > 1:
            raise InputError("the equations have several roots in the limit, and nothing chooses among them")
        return held[0]

    def _explicit(self, factor: Expr, thetas: list[Symbol]) -> dict[Expr, Expr] | None:
        """theta, if the factor is linear in it or in one function of it that can be undone."""
        for theta in thetas:
            named = [symbol for symbol in factor.free_symbols - {theta} if self._holds(symbol, theta)]
            holders = [each for each in self.field.generators_of(self.field(factor).numerator) if each.has(theta)]
            if named or len(holders) != 1:
                continue
            terms = self.field(factor).split((holders[0],))
            if len(terms) == 1 and holders[0] == theta:
                return {theta: sp.S.Zero}
            if len(terms) != 2 or (0,) not in terms:
                continue
            (power,), value = max(terms), (-terms[0,] * terms[max(terms)].inverse()).to_expr(marked=True)
            positive = power % 2 == 0 or isinstance(holders[0], sp.exp)
            if positive and value.is_nonpositive:
                raise InputError("the equations have no root: in the limit, one of them is never zero")
            if holders[0] == theta and power % 2 == 0:
                raise InputError(
                    "the equations have two roots in the limit; write exp(a) for an unknown that is positive"
                )
            if holders[0] == theta and power == 1:
                return {theta: value}
            rate = holders[0].args[0] / theta if isinstance(holders[0], sp.exp) else theta
            if rate.is_number:
                return {theta: sp.log(value) / (rate * power)}
            if holders[0] == sp.log(theta) and power == 1:
                return {theta: sp.exp(value)}
        return None

    def _solved_for(self, factor: Expr, candidates: list[Symbol]) -> tuple[Symbol, Expr]:
        for symbol in candidates:
            if not (slope := factor.diff(symbol)).has(symbol):
                value = self.field(-factor.xreplace({symbol: 0}) / slope).to_expr(marked=True)
                meaning = self._meaning(symbol)
                share = meaning is not None and (isinstance(meaning.formula, Below) or meaning.kind == "primitive")
                share = share and _name_of(symbol)[0] == "F" and not _name_of(symbol)[1:].isdecimal()
                if ((symbol.is_positive or share) and value.is_nonpositive) or (share and (value - 1).is_nonnegative):
                    raise InputError(f"the equations have no root: they need {_name_of(symbol)} to be {value}")
                return symbol, value
        raise InputError("the limit of the equations is linear in no conditional mean, so its root cannot be named")

    def _tie(self, factor: Expr, theta: Symbol) -> None:
        """Keep theta, and write a conditional mean in terms of it."""
        order = [*map(self.law.symbol, self.law.meanings)]
        jets = [symbol for symbol, (_, index) in jets_in(factor).items() if not any(index)]
        means = [each for each in order if each in factor.free_symbols and self._meaning(each).kind != "root"]  # type: ignore[union-attr]
        holding = [each for each in reversed(means) if self._holds(each, theta)]
        holding.sort(key=lambda each: isinstance(self._meaning(each).formula, Below))  # type: ignore[union-attr]
        usual = sorted((each for each in jets if _name_of(each) in ("m", "f")), key=str, reverse=True)
        symbol, value = self._solved_for(factor, [*holding, *means, *usual])
        meanings = {each: self._meaning(each) for each in holding}
        inside = {each: meaning.formula for each, meaning in meanings.items() if meaning and meaning.kind == "mean"}
        first = next(iter(meanings.values()), None) or Meaning("root", factor)
        formula = factor.xreplace(inside).xreplace({theta: ROOT})
        self.law.meanings[_name_of(theta)] = Meaning("root", formula, first.side, first.cell)
        self.law.facts = {key: each.xreplace({symbol: value}) for key, each in self.law.facts.items()} | {symbol: value}
        self._implicit.append(theta)

    def _fix_place(self, factor: Expr) -> None:
        jets = jets_in(factor)
        symbol, value = self._solved_for(
            factor, sorted(jets, key=lambda each: (jets[each][1], each.name), reverse=True)
        )
        self.place_facts[symbol] = value

    def series(self, equations: Expr, unknowns: Expr, loss: Expr) -> list[Series]:
        """Each order is one linear system with the same Jacobian: the orders before it give the right side."""
        limit, field = self.limit(equations, unknowns, loss), self.field
        start = self._constants(limit.values)
        inverse = LinearSystem(self.jacobian(limit.equations, list(unknowns), start)).inverse
        orders = [[each[0] for each in start]]

        def term(k: int, power: int) -> Coefficient:
            while len(orders) <= power:
                known = [_polynomial(list(column)) for column in zip(*orders, strict=True)]
                held = self.held_at(sp.Tuple(*limit.equations), list(unknowns), known)
                residuals = [self.at_place(self.expansion.series(each))[len(orders)] for each in held]
                orders.append([field.sum(-a * b for a, b in zip(row, residuals, strict=True)) for row in inverse])
            return orders[power][k]

        return [Series(field, 0, lambda power, k=k: term(k, power)) for k in range(len(unknowns))]  # type: ignore[misc]


def in_bandwidths(root: Expr, width: Symbol) -> Expr:
    """The same root with each coefficient of (X - x)**k taken per bandwidth, as that of U**k is."""
    index, equations, unknowns, loss = root.args
    distances = {observation(1)[0] - x, x - observation(1)[0]}
    scales = {}
    for unknown in unknowns:
        terms = [each.as_powers_dict() for each in equations.atoms(sp.Mul) if unknown in each.args]
        power = min((sum(term.get(each, 0) for each in distances) for term in terms), default=0)
        scales[unknown] = unknown / width**power
    scale = scales[unknowns[index]] / unknowns[index]
    return scale * Root(index, equations.xreplace(scales), unknowns, loss)


def _polynomial(coefficients: list[Coefficient]) -> Series:
    field = coefficients[0].field
    return Series(field, 0, lambda power: coefficients[power] if power < len(coefficients) else field.zero)


def _name_of(symbol: Symbol) -> str:
    return next(iter(jets_in(symbol).values()), (symbol.name,))[0]


def _never_zero(factor: Expr) -> bool:
    return bool(isinstance(factor, sp.exp) or factor.is_positive or factor.is_negative)


def _with(values: list[Expr], unknowns: list[Symbol], given: dict[Symbol, Expr]) -> list[Expr]:
    return [given.get(unknown, value) for unknown, value in zip(unknowns, values, strict=True)]


def _is_a_level(unknown: Symbol, expr: Expr, dim: int) -> bool:
    """Whether it still matters at U = 0, which the slopes of a local polynomial do not."""
    nodes = estimates_in(expr)
    if unknown in replaced(expr, {each: sp.Dummy() for each in nodes}).free_symbols:
        return True
    for node in nodes:
        inner = node.args[1] if isinstance(node, Root) else node.args[0]
        if isinstance(node, Sample):
            inner = _without_offsets(unknown, inner, dim)
        if unknown in node.free_symbols and _is_a_level(unknown, inner, dim):
            return True
    return False


def _without_offsets(unknown: Symbol, g: Expr, dim: int) -> Expr:
    """g without the products in which the unknown multiplies U, or X - x."""
    centre = dict.fromkeys(offsets(dim), sp.S.Zero) | dict(zip(observation(dim), point(dim), strict=True))
    terms = [each for each in own_parts(g) if each.is_Mul and unknown in each.args]
    return replaced(g, {each: sp.Dummy() for each in terms if replaced(each, centre) == 0})
