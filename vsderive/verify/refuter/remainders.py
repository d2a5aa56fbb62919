"""Whether what an asymptotic claim leaves over really is within its O(...) or o(...).

A remainder runs one way. Whatever one on the left may stand for must fit within those on the right.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, reduce
from typing import NamedTuple

import sympy as sp

from vsderive.evaluation import Setting, Values, compiled
from vsderive.evaluation.approaches import line
from vsderive.evaluation.estimates import Extrapolation
from vsderive.evaluation.expansions import Expansion
from vsderive.evaluation.formulas import holds
from vsderive.evaluation.limits import approached, is_narrow
from vsderive.functions import balls
from vsderive.functions.balls import CannotEvaluate, Imprecise, Infinite, LeftOut, Singular, Undefined, Value, two_to
from vsderive.language import Claim, Term, lower
from vsderive.language.terms import INFINITY, ONE, TERMS, ZERO, times, total
from vsderive.verify.prover import Context
from vsderive.verify.refuter.oracle import Oracle
from vsderive.verify.refuter.paths import Path, Paths
from vsderive.verify.sampling.points import Point
from vsderive.verify.sampling.space import Space


class Size(NamedTuple):
    """O(bound), or o(bound) if it is little."""

    bound: Term
    is_little: bool


class Split(NamedTuple):
    """A side as its main part and its remainders. That is right if each of `small` tends to 0."""

    main: Term
    sizes: tuple[Size, ...] = ()
    small: tuple[Size, ...] = ()


def is_asymptotic(claim: Claim) -> bool:
    is_limit = claim.relation in ("->", "~", "~=", "->p") and bool(claim.scope.tendings)
    return is_limit or claim.left.has("remainder") or claim.right.has("remainder")


def split(term: Term) -> Split:
    if not term.has("remainder"):
        return Split(term)
    if term.kind == "remainder" and not term.args[0].has("remainder"):
        return Split(ZERO, (Size(term.args[0], term.value[0].startswith("o")),))
    if term.kind in ("add", "mul"):
        return reduce(_added if term.kind == "add" else _multiplied, map(split, term.args))
    if term.kind == "pow" and not term.args[1].has("remainder"):
        (main, sizes, small), exponent = split(term.args[0]), term.args[1]
        if exponent.kind == "number" and exponent.value in (1, 2, 3, 4):
            return split(times(*[term.args[0]] * int(exponent.value)))
        relative = tuple(Size(bound / main, is_little) for bound, is_little in sizes)
        raised = tuple(Size(exponent * bound, is_little) for bound, is_little in relative)
        return _multiplied(Split(main**exponent), Split(ONE, raised, small + relative + raised))
    if term.kind == "function" and term.value in ("exp", "log", "sqrt"):
        main, sizes, small = split(term.args[0])
        if term.value == "exp":
            return _multiplied(Split(TERMS.exp(main)), Split(ONE, sizes, small + sizes))
        if term.value == "sqrt":
            return split(term.args[0] ** TERMS.half)
        relative = tuple(Size(bound / main, is_little) for bound, is_little in sizes)
        return Split(TERMS.log(main), relative, small + relative)
    raise CannotEvaluate("a remainder stands where it has no numerical method")


def _occurrences(term: Term) -> int:
    return (term.kind == "remainder") + sum(map(_occurrences, term.args)) if term.has("remainder") else 0


def _added(first: Split, second: Split) -> Split:
    main = total(*(each.main for each in (first, second) if each.main is not ZERO))
    return Split(main, first.sizes + second.sizes, first.small + second.small)


def _multiplied(first: Split, second: Split) -> Split:
    sizes = [Size(a.bound * b.bound, a.is_little or b.is_little) for a in first.sizes for b in second.sizes]
    for one, other in ((first, second), (second, first)):
        sizes += [Size(one.main * bound, is_little) for bound, is_little in other.sizes if one.main is not ZERO]
    main = ZERO if ZERO in (first.main, second.main) else first.main * second.main
    return Split(main, tuple(sizes), first.small + second.small)


class Asymptotics:
    def __init__(self, claim: Claim, space: Space) -> None:
        self.claim, self.space = claim, space
        remainders = [*claim.left.parts("remainder"), *claim.right.parts("remainder")]
        self.limits = list(dict.fromkeys(each.args[1:] for each in remainders)) or [()]
        tendings = self.limits[:1] if self.limits[0] else [each.args for each in claim.scope.tendings]
        self.paths = Paths([(quantity, point) for quantity, point in tendings], space)

    @cached_property
    def sides(self) -> tuple[Split, Split]:
        if len(self.limits) > 1:
            raise CannotEvaluate("its remainders are about different limits")
        claim = self.claim
        if _occurrences(claim.left) > len(claim.left.parts("remainder")):
            raise CannotEvaluate("one remainder stands in several places, and may cancel")
        left, right = split(claim.left), split(claim.right)
        if claim.relation in ("~", "~=", "->", "->p"):
            bound = ONE if claim.relation.startswith("->") else right.main
            right = _added(right, Split(ZERO, (Size(bound, True),)))
        elif claim.relation != "==":
            raise CannotEvaluate("a remainder in an inequality has no numerical method")
        return left, right

    @property
    def moves_everything(self) -> bool:
        """Whether nothing stays fixed, so that one point is as good as another."""
        space = self.space
        return len(self.paths.movers) == len(space.symbols) and not (space.functions or space.matrices)

    @property
    def leftover(self) -> Term:
        return self.sides[0].main - self.sides[1].main

    def failure(self, point: Point, setting: Setting, values: Values) -> tuple[str, Path | None]:
        """How the claim fails with its fixed variables at these values, and along which path; "" if it holds."""
        left, right = self.sides
        parts = [Size(self.leftover, False), *left.sizes]
        if right.main in (INFINITY, -INFINITY):
            parts = [Size(left.main, False)]
        if isinstance(setting.known, Oracle):
            parts[0] = Size(self._closed(parts[0].bound, point, setting.known), False)
        is_tried, obstacle = False, None
        for path in self.paths.at(point, setting, values):
            try:
                walk = _Walk(path, setting, values)
                if not all(walk.is_within(size, [Size(ONE, True)]) for size in left.small + right.small):
                    raise CannotEvaluate("a remainder inside a function does not tend to 0")
                if note := self._failure_along(walk, parts):
                    return note, path
                is_tried = True
            except (Undefined, Singular):  # it may be real on one side alone, or its bound may be 0 on this path
                continue
            except CannotEvaluate as error:
                obstacle = error
        if obstacle or not is_tried:
            raise obstacle or LeftOut("no path to the limit was found on which it is real and allowed")
        return "", None

    def _closed(self, term: Term, point: Point, oracle: Oracle) -> Term:
        """With its integrals and sums worked out before the variables move."""
        movers = [*self.paths.movers, *self.paths.tied]
        concrete = self.space.concretely(term, point, keep=movers) if term.has("integral", "sum") else None
        return term if concrete is None else oracle.closed(concrete, Context())

    def _failure_along(self, walk: _Walk, parts: list[Size]) -> str:
        right = self.sides[1]
        if right.main in (INFINITY, -INFINITY):
            expected = Infinite(1 if right.main is INFINITY else -1)
            return (
                "" if all(end == expected for end in walk.ends(parts[0].bound)) else f"it does not tend to {right.main}"
            )
        for place, part in enumerate(parts):
            if not walk.is_within(part, list(right.sizes)):
                what = "the remainder on the left" if place else "the difference of the sides"
                if not right.sizes:
                    return f"{what} is not 0, and the right side has no remainder to hold it"
                bounds = " + ".join(dict.fromkeys(str(lower(size.bound)) for size in right.sizes))
                divided = "" if bounds == "1" else f" divided by {bounds if len(bounds) < 70 else 'the bound'}"
                return f"{what}{divided} {walk.finding}"
        return ""


class _Walk:
    """The limits along one path."""

    def __init__(self, path: Path, setting: Setting, values: Values) -> None:
        self.path, self.setting, self.values, self.finding = path, setting, values, ""
        self._expanded: dict[int, Expansion] = {}

    def ends(self, term: Term, is_little: bool = True) -> list[Value]:
        """What it approaches: along the whole way, or else along some parts of it."""
        if not term.has("integral", "declared"):
            with suppress(Imprecise):
                found = approached(self.path.along(term), self.path.way, self.setting, self.values)
                if len(found) > 1 or is_narrow(found[0]) or not is_little:
                    return found
        if (end := self._by_expansion(term, is_little)) is not None:
            return [end]
        term, way = self.path.along(term), self.path.way
        with suppress(Imprecise):
            if term.has("declared") and not term.has("integral"):
                return approached(term, way, self.setting, self.values)
        if term.has("integral") and not self.setting.known and any(holds(p, INFINITY) for p in term.parts("integral")):
            raise CannotEvaluate("its integrals could not be expanded")
        if self.setting.known:
            return [compiled(Term("limit", "-", (term, way.x, INFINITY)))(self.setting, self.values)]
        return [Extrapolation(term, way, self.setting, self.values).limit()]

    def _expansions(self) -> Iterator[Expansion]:
        """Ever longer ones. Each keeps what it has worked out."""
        t, start = self.path.t.value, two_to(4096)
        for order in (2, 4, 6):
            if order not in self._expanded:
                expansion = Expansion(
                    {t: line(balls.ZERO, balls.ONE, True)}, self.setting, self.values, start, order + 3
                )
                expansion.path = {
                    **expansion.path,
                    **{name.value: expansion.of(at) for name, at in self.path.places.items()},
                }
                expansion.order = order
                self._expanded[order] = expansion
            yield self._expanded[order]

    def _by_expansion(self, term: Term, is_little: bool) -> Value | None:
        """Rounding hides whether the leading terms cancel. A later term may refute the claim even so."""
        for expansion in self._expansions():
            try:
                germ = expansion.of(term)
            except Imprecise:
                return None
            with suppress(Imprecise):
                end = expansion.limit(rest := expansion.without_possible_zeros(germ))
                if isinstance(end, Infinite) or (is_little and balls.lower(end) > 0):
                    return end
                if not is_little or balls.upper(end) < 1e-4:
                    if len(rest) < len(germ) or (is_little and not balls.upper(end) == 0):  # noqa: SIM201
                        self.setting.estimate("a cancellation")
                    return balls.ZERO if is_little else end
        return None

    def is_within(self, part: Size, allowed: list[Size]) -> bool:
        """True or False where that is shown, and otherwise CannotEvaluate."""
        if not allowed:
            return self._is_zero(part.bound)
        is_little = [size.is_little and not part.is_little for size in allowed]
        groups = {
            kind: [s.bound for s, own in zip(allowed, is_little, strict=True) if own == kind] for kind in is_little
        }
        for kind, bounds in groups.items():
            ends = self.ends(part.bound / (total(*map(TERMS.Abs, bounds)) if bounds[1:] else bounds[0]), kind)
            if len(groups) > 1 and (len(ends) > 1 or not is_narrow(ends[0])):
                raise CannotEvaluate("it oscillates between two kinds of remainder")
            if self._fits(ends, kind):
                return True
        return False

    def _fits(self, ends: list[Value], is_little: bool) -> bool:
        keeps = "keeps oscillating, and at times " * (len(ends) > 1)
        for end in ends:
            if isinstance(end, Infinite):
                self.finding = f"{keeps}grows without bound"
                return False
            if is_little and balls.lower(end) > 0:
                self.finding = f"{keeps}tends to {float(balls.real_part(end)):.5g}, not to 0"
                return False
        if not all(is_narrow(end) if is_little else balls.ball(end).is_finite() for end in ends):
            raise CannotEvaluate("the ratio has no limit that could be found")
        return True

    def _is_zero(self, term: Term) -> bool:
        if not term.has("integral", "sum", "limit") and sp.expand(lower(self.path.along(term))) == 0:
            return True
        scaled = term * self.path.t**1000  # so that every term of it grows
        if not isinstance(self._by_expansion(scaled, is_little=True), Infinite):
            raise CannotEvaluate("it could not be told from 0")
        return False
