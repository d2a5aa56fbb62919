"""Paths to the limit of an asymptotic claim, such as n = t and h = t**(-1/5), along which every assumption holds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import islice, product

import sympy as sp

from vsderive.evaluation import Setting, Values, compiled
from vsderive.evaluation.approaches import Approach, line
from vsderive.evaluation.limits import Way, approached, differ, is_narrow
from vsderive.functions.balls import ONE, ZERO, Infinite, NoValue, two_to
from vsderive.language import Term, lift, lower
from vsderive.language.terms import TERMS, number, variable
from vsderive.verify.prover import Context
from vsderive.verify.refuter.oracle import is_proved
from vsderive.verify.sampling.assumptions import conditions_of, connected, names_in
from vsderive.verify.sampling.points import Point
from vsderive.verify.sampling.space import Space

_RATES = [Fraction(*pair) for pair in ((1, 5), (1, 2), (1, 10), (9, 10), (1, 1), (2, 1), (1, 3), (1, 30), (5, 1))]
_MOST_PATHS, _MOST_TRIED = 5, 300


@dataclass(frozen=True)
class Path:
    """The variables that move, as terms in t, which tends to infinity."""

    t: Term
    places: Mapping[Term, Term]

    @property
    def way(self) -> Way:
        return Way(self.t, Infinite(1), -1)

    def along(self, term: Term) -> Term:
        return term.replaced(self.places)

    def ends_with(self, condition: Term, setting: Setting, values: Values) -> bool:
        """Whether the condition holds from some t on, or fails. Imprecise if neither is shown."""
        straight, is_whole = {self.t.value: line(ZERO, ONE, True)}, bool(self.t.value.is_integer)
        return Approach(straight, setting, values, two_to(4096), 4, is_whole).holds(self.along(condition))


class Paths:
    """`tendings` pairs each quantity with its limit. Other variables stay fixed, unless the assumptions forbid that."""

    def __init__(self, tendings: list[tuple[Term, Term]], space: Space) -> None:
        self.tendings, self.space, self._solved = tendings, space, space.assumptions.solved
        self.named = {symbol for quantity, _ in tendings for symbol in quantity.free}
        needed = set(self.named)
        for name in self.named & self._solved.keys():  # h -> 0 and h == c/n need n to move, and not c
            others = sp.Tuple(*self._solved[name]).free_symbols
            needed |= others & self.named or {symbol for symbol in others if symbol.is_integer} or others
        self.movers = [symbol for symbol in space.symbols if symbol in needed]
        self.followers = [s for s, roots in self._solved.items() if any(root.has(*self.movers) for root in roots)]
        moving, conditions = {*self.movers, *self.followers}, space.assumptions.conditions
        shared = {s for each in conditions if each.free & moving for s in each.free}
        self.tied = [symbol for symbol in space.symbols if symbol in shared - moving]
        lefts = (each.args[0] for each in conditions if len(each.free) > 1)
        self._subjects = {left.args[0].value if left.value == "Abs" else left.value for left in lefts}

    @cached_property
    def can_stay_fixed(self) -> bool:
        """Whether the limit can be reached, at some point, with the tied variables fixed."""
        return not self.tied or self.is_reached(self.movers)

    @property
    def doubt(self) -> str:
        """In h <= C/n it is h that moves with n. In n*p == c, a reader could hold either p or c fixed."""
        settled = self.named | self._subjects
        for symbol in {*self._moving, *self.followers} - settled:
            for condition in (each for each in self.space.assumptions.conditions if symbol in each.free):
                rivals = [
                    each for each in condition.free - settled - {symbol} if each.is_integer or not symbol.is_integer
                ]
                if rivals:
                    return f"That lets {symbol} move with the limit, where {min(map(str, rivals))} may be meant to."
        return ""

    def is_reached(self, movers: list[sp.Symbol] | None = None) -> bool:
        """Whether a path is found from some point."""
        for point in self.space.points(6):
            with suppress(NoValue):
                values = self.space.realise(point, setting := Setting())
                if next(self._allowed(movers or self._moving, point, setting, values), None):
                    return True
        return False

    @cached_property
    def _moving(self) -> list[sp.Symbol]:
        if self.can_stay_fixed:
            return self.movers
        fewer = [*self.movers, *(symbol for symbol in self.tied if symbol in self._subjects)]
        return fewer if fewer != self.movers and self.is_reached(fewer) else [*self.movers, *self.tied]

    def at(self, point: Point, setting: Setting, values: Values) -> list[Path]:
        return list(islice(self._allowed(self._moving, point, setting, values), _MOST_PATHS))

    def _allowed(self, movers: list[sp.Symbol], point: Point, setting: Setting, values: Values) -> Iterator[Path]:
        if not movers or (self.space.dimensions & {*movers}):
            return
        is_whole = any(symbol.is_integer for symbol in movers)
        t = variable(sp.Symbol("t_", positive=True, **({"integer": True} if is_whole else {})))
        lead = next((symbol for symbol in movers if symbol.is_integer), movers[0])
        for choice in islice(product(*(self._places(symbol, t, symbol == lead) for symbol in movers)), _MOST_TRIED):
            places = dict(zip(map(variable, movers), choice, strict=True))
            roots = {variable(s): lift(roots[point.root % len(roots)]) for s, roots in self._solved.items()}
            places |= {s: root.replaced(places) for s, root in roots.items() if not root.free.isdisjoint(movers)}
            with suppress(NoValue):
                if self._is_allowed(path := Path(t, places), setting, values):
                    yield path

    def _places(self, symbol: sp.Symbol, t: Term, is_lead: bool) -> list[Term]:
        rates = [Fraction(1)] if is_lead else [Fraction(k) for k in (1, 2, 3)] if symbol.is_integer else _RATES
        point = next((point for quantity, point in self.tendings if quantity is variable(symbol)), None)
        growing, shrinking = (
            [t if side * rate == 1 else t ** number(side * rate) for rate in rates] for side in (1, -1)
        )
        if not (is_lead or symbol.is_integer):
            shrinking.insert(4, TERMS.log(t) / t)  # just short of 1/t
        if point is None:
            return growing if symbol.is_integer else [*shrinking, *growing]
        if lower(point).is_infinite:
            return growing if lower(point) == sp.oo else [-place for place in growing]
        return [
            *(step if lower(point) == 0 else point + step for step in shrinking),
            *(point - step for step in shrinking),
        ]

    def _is_allowed(self, path: Path, setting: Setting, values: Values) -> bool:
        for quantity, point in self.tendings:
            found = approached(path.along(quantity), path.way, setting, values)
            if len(found) > 1 or not is_narrow(found[0]) or differ(found[0], compiled(point)(setting, values)):
                return False
        if any(symbol.value.is_integer and not lower(place).is_integer for symbol, place in path.places.items()):
            return False
        moved = (each for each in self.space.assumptions.conditions if path.t.value in path.along(each).free)
        return all(
            is_proved(path.along(each), Context()) if each.value == "==" else path.ends_with(each, setting, values)
            for each in moved
        )


def conflicts(term: Term, context: Context) -> Iterator[tuple[Term, bool]]:
    """Each Limit whose variable is kept from its way by what is assumed of it, while the others stay fixed.

    With it comes whether that ties the variable to another one in the limit, as "h <= 1/n" does.
    """
    scope = context.scope
    for limit in term.parts("limit") if scope else ():
        assert scope is not None
        body, moving, end = limit.args
        if (declared := scope.variables.get(moving.value.name)) is None:
            continue
        own, stated = variable(declared.symbol), conditions_of(context)
        others = names_in(body, scope) - {moving.value, own.value}
        conditions = [each for each in stated if own.value in each.free]
        if not any(each.free & others and _is_about_a_function(each, own) for each in conditions):
            conditions = [each for each in conditions if not _is_about_a_function(each, own)]
        conditions = [each for each in conditions if each in scope.facts or len(each.free) > 1]
        if any(own.value in each.args[0].free for each in scope.tendings):
            quantities = (each.args[0] for each in scope.tendings)
            if any(q.free & others for q in quantities if q.kind == "variable" or own.value in q.free):
                yield limit, True
        if conditions and not _can_approach(own, end, limit.value, conditions, Space(context, [own, end])):
            links = [each for each in stated if own.value not in each.free]
            yield limit, bool(others & connected(links, conditions, scope)[1])


def _is_about_a_function(condition: Term, x: Term) -> bool:
    """As "f(x) > 0" is, while "w[x] == h" is about h, and "w[1] <= 1/x" about x."""
    if condition.value == "==" and condition.args[0].kind == "variable":
        return False
    if condition.has("moment"):
        return True
    if condition.value == "==" and any(side.free - {x.value} and not side.has("declared") for side in condition.args):
        return False
    uses = condition.parts("declared", "derivative", "integral", "sum", "product")
    return any(x.value in use.free and use.has("declared") for use in uses)


def _can_approach(x: Term, end: Term, sides: str, conditions: list[Term], space: Space) -> bool:
    t = variable(sp.Symbol("t_", positive=True))
    steps = [1 / t if side == "+" else -1 / t for side in sides]
    places = [t if lower(end) == sp.oo else -t] if lower(end).is_infinite else [end + step for step in steps]
    for point in space.points(4):
        with suppress(NoValue):
            values = space.realise(point, setting := Setting())
            if all(Path(t, {x: at}).ends_with(each, setting, values) for at in places for each in conditions):
                return True
    return False
