"""What a term needs in order to be defined and real. It is read off the term, so nothing that cancels is lost."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import sympy as sp

from vsderive.functions import FUNCTIONS, Condition, power_domain
from vsderive.language.derivatives import is_regular, kinks, successive_derivatives
from vsderive.language.doubtful import OPERATORS, is_doubtful
from vsderive.language.lowering import OVER_RANGES, lower
from vsderive.language.terms import MINUS_ONE, TRUE, Term

Need = Literal["nonnegative", "nonzero", "invertible", "smooth", "ordered", "finite"]


@dataclass(frozen=True)
class Range:
    """The values of a bound variable. For a limit, both ends are the point that it tends to."""

    symbol: sp.Symbol
    low: sp.Expr
    high: sp.Expr
    kind: Literal["integral", "sum", "limit"]


@dataclass(frozen=True)
class Requirement:
    """For the sake of `source`, `expression` must be as `need` says wherever `where` holds, over `ranges`.

    nonnegative  or the formula is not real
    nonzero      or it is singular
    invertible   the same, for a matrix
    smooth       its zeros are kinks under a derivative
    ordered      where it is negative, a sum or product has reversed limits
    finite       it is an integral, series or limit, and must exist, with all those inside it
    """

    expression: sp.Expr
    need: Need
    source: Term
    where: sp.logic.boolalg.Boolean = sp.true
    ranges: tuple[Range, ...] = ()  # outermost first

    @property
    def is_settled(self) -> bool:
        """Whether the signs of the symbols alone show that it holds."""
        expression = self.expression
        if self.where == sp.false:
            return True
        if self.need in ("finite", "invertible") or is_doubtful(expression):
            return False
        if self.need in ("nonnegative", "ordered"):
            return bool(expression.is_extended_nonnegative or expression.has(sp.I))
        return expression.is_zero is False

    def at(self, symbol: sp.Symbol, value: sp.Expr) -> Requirement:
        ranges = [replace(r, low=r.low.subs(symbol, value), high=r.high.subs(symbol, value)) for r in self.ranges]
        expression, where = self.expression.subs(symbol, value), self.where.subs(symbol, value)
        return replace(self, expression=expression, where=where, ranges=tuple(ranges))


Finder = Callable[[Term], Iterable[Requirement]]
_FINDERS: dict[str, Finder] = {}


def requires(*kinds: str) -> Callable[[Finder], Finder]:
    """Register what terms of these kinds require. Any other kind requires what its parts do."""

    def register(finder: Finder) -> Finder:
        _FINDERS.update(dict.fromkeys(kinds, finder))
        return finder

    return register


def requirements(*terms: Term) -> tuple[Requirement, ...]:
    """Each requirement that is not settled, once."""
    distinct: dict[object, Requirement] = {}
    for term in terms:
        if "requirements" not in term.memo:
            found = list(_FINDERS[term.kind](term) if term.kind in _FINDERS else requirements(*term.args))
            if lower(term) is sp.nan:  # such as oo - oo
                found.append(Requirement(sp.S.Zero, "nonzero", term))
            term.memo["requirements"] = found
        for item in term.memo["requirements"]:
            distinct.setdefault((item.expression, item.need, item.where, item.ranges), item)
    return tuple(distinct.values())


def unsettled(items: Iterable[Requirement]) -> Iterator[Requirement]:
    return (item for item in items if not item.is_settled)


def _from_domain(conditions: Iterable[Condition], source: Term) -> Iterator[Requirement]:
    for expression, sign, where in conditions:
        needs: list[Need] = ["nonnegative", "nonzero"] if sign == "positive" else [sign]
        yield from unsettled(Requirement(expression, need, source, sp.S(where)) for need in needs)


@requires("ready")
def _on_trust(term: Term) -> Iterable[Requirement]:
    return ()


@requires("function")
def _function(term: Term) -> Iterator[Requirement]:
    yield from requirements(*term.args)
    yield from _from_domain(FUNCTIONS[term.value].domain(*map(lower, term.args)), term)


@requires("pow")
def _power(term: Term) -> Iterator[Requirement]:
    base, exponent = term.args
    yield from requirements(base, exponent)
    if exponent is MINUS_ONE:
        yield from _from_domain([Condition(lower(base), "nonzero")], base)
    else:
        yield from _from_domain(power_domain(lower(base), lower(exponent)), term)


@requires("cases")
def _cases(term: Term) -> Iterator[Requirement]:
    untaken = sp.true
    for value, condition in zip(term.args[::2], term.args[1::2], strict=True):
        for part, where in ((condition, untaken), (value, untaken & lower(condition))):
            yield from unsettled(replace(item, where=where & item.where) for item in requirements(part))
        untaken &= ~lower(condition)
    # Where no case applies, there is no value.
    yield from unsettled(Requirement(sp.S.Zero, "nonzero", term, gap) for gap in _alternatives(untaken))
    if term.value == "unordered":  # in print, the first case does not win, so two that overlap must agree
        stated = [pair for pair in zip(term.args[::2], term.args[1::2], strict=True) if pair[1] is not TRUE]
        for (first, here), (second, there) in combinations(stated, 2):
            both = lower(here) & lower(there)
            yield from unsettled([Requirement(-(lower(first - second) ** 2), "nonnegative", term, both)])


def _alternatives(condition: sp.logic.boolalg.Boolean) -> Iterable[sp.logic.boolalg.Boolean]:
    """The ways in which it can hold, each of which is easier to rule out. A whole number is even or odd."""
    for parity in (each for each in condition.atoms(sp.Mod) if each.args[1] == 2 and each.is_integer):
        if all(condition.xreplace({parity: sp.S(value)}) == sp.false for value in (0, 1)):
            return ()
    return sp.Or.make_args(sp.to_dnf(condition)) if len(condition.atoms(sp.Rel)) <= 12 else (condition,)


@requires(*OVER_RANGES, "limit")
def _binder(term: Term) -> Iterator[Requirement]:
    (body, bound, *ends), whole = term.args, lower(term)
    low, high = lower(ends[0]), lower(ends[-1])
    yield from requirements(*ends)
    if term.kind in ("sum", "product"):
        yield from unsettled([Requirement(high - low + 1, "ordered", term)])
    extent = Range(bound.value, low, high, "sum" if term.kind == "product" else term.kind)  # type: ignore[arg-type]
    must_exist = term.kind == "limit" or sp.Tuple(low, high).has(sp.oo, -sp.oo)
    must_exist |= isinstance(whole, sp.Integral) and not is_regular(whole)
    for item in requirements(body):
        is_in_whole = isinstance(whole, OPERATORS) and (item.source is body or whole.has(item.expression))
        if item.need == "finite" and is_in_whole:
            must_exist = True
        else:
            yield replace(item, ranges=(extent, *item.ranges))
    if must_exist:
        yield Requirement(whole, "finite", term)


@requires("derivative")
def _derivative(term: Term) -> Iterator[Requirement]:
    body, by, point, order = term.args
    found = list(requirements(body))
    for expression in successive_derivatives(term)[: -1 if lower(order).is_Integer else 1]:
        found += [Requirement(kink, "smooth", term) for kink in kinks(expression, by.value)]
    yield from unsettled(found if point is by else (item.at(by.value, lower(point)) for item in found))
    yield from requirements(point, order)
    if any(each.has(*OPERATORS) for each in lower(term).atoms(sp.Derivative)):
        yield Requirement(lower(term), "finite", term)
