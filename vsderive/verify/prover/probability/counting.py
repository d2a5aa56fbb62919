"""Sums over indices that are tied by equations and inequalities, such as i < j or i = k, for general n.

A constraint (a, b, c) says a <= b + c, where c is a whole number and a and b are indices, 0, or other integers.
"""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import sympy as sp

from vsderive.verify.prover.core import Context, NoProof
from vsderive.verify.prover.probability.indicators import Indicator, Nonnegative, Nonzero, Positive, Zero
from vsderive.verify.prover.probability.polynomials import terms
from vsderive.verify.prover.probability.sources import Model, outermost

Constraint = tuple[sp.Expr, sp.Expr, int]
Guard = frozenset[Constraint]
Range = tuple[sp.Symbol, sp.Expr, sp.Expr]
Guarded = Iterable[tuple[Guard, sp.Expr]]  # a sum of values, each of which counts only where its guard holds
ALWAYS: Guard = frozenset()


def at_most(small: sp.Expr, large: sp.Expr) -> Constraint:
    (low, a), (high, b) = small.as_coeff_Add(), large.as_coeff_Add()
    return a, b, int(math.floor(high - low))  # noqa: RUF046 - sympy gives its own integer


def equal(indices: Iterable[sp.Expr]) -> Guard:
    return frozenset(at_most(a, b) for a, b in itertools.permutations(indices, 2))


def _difference(gap: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """An integer as (large, small), where it is their difference and each is one term plus a whole number."""
    constant, rest = gap.as_coeff_Add()
    negative, positive = sp.sift(sp.Add.make_args(rest), lambda term: term.could_extract_minus_sign(), binary=True)
    parts = [*positive, *negative]
    if len(negative) > 1 or len(positive) > 1 or not constant.is_Integer or not all(p.is_integer for p in parts):
        return None
    if not all(part.as_coeff_Mul()[1].is_Symbol for part in parts):
        return None
    return sp.Add(constant, *positive), -sp.Add(*negative)


def known_constraints(context: Context) -> Guard:
    conditions = [c for symbol, _ in context.ranges if symbol.is_integer for c in context.conditions_on(symbol)]
    found = set()
    for condition in [*conditions, *context.facts]:
        if isinstance(condition, sp.Ge | sp.Le | sp.Gt | sp.Lt) and (
            sides := _difference(condition.gts - condition.lts)
        ):
            found.add(at_most(sides[1] + int(isinstance(condition, sp.Gt | sp.Lt)), sides[0]))
    return frozenset(found)


@functools.lru_cache(maxsize=4096)
def _slacks(guard: Guard) -> dict[tuple[sp.Expr, sp.Expr], float] | None:
    """The least c with a <= b + c that follows, for each a and b, by Floyd's method. None if the guard cannot hold."""
    nodes = list({node for a, b, _ in guard for node in (a, b)})
    place = {node: number for number, node in enumerate(nodes)}
    slack = [[0 if a is b else math.inf for b in nodes] for a in nodes]
    for a, b, c in guard:
        slack[place[a]][place[b]] = min(slack[place[a]][place[b]], c)
    for via, a, b in itertools.product(range(len(nodes)), repeat=3):
        slack[a][b] = min(slack[a][b], slack[a][via] + slack[via][b])
    if any(slack[a][a] < 0 for a in range(len(nodes))):
        return None
    return {(a, b): slack[place[a]][place[b]] for a in nodes for b in nodes}


def is_possible(guard: Guard) -> bool:
    return _slacks(guard) is not None


def _implies(guard: Guard, constraint: Constraint) -> bool:
    a, b, c = constraint
    slacks = _slacks(guard)
    return slacks is None or slacks.get((a, b), 0 if a == b else math.inf) <= c


def guarded(weight: sp.Expr) -> Guarded:
    """The weight, with its indicators of differences between integers as guards."""

    def is_tie(part: sp.Basic) -> bool:
        return isinstance(part, Indicator) and _difference(part.args[0]) is not None

    def is_free_of_ties(part: sp.Basic) -> bool:
        return not is_tie(part) and not ((part.is_Add or part.is_Mul) and not all(map(is_free_of_ties, part.args)))

    for monomial, coefficient in terms(weight, is_free_of_ties).items():
        options = [_guards(step) for step in sp.Mul.make_args(monomial) if step != 1]
        for choice in itertools.product(*options):
            yield ALWAYS.union(*(guard for guard, _ in choice)), math.prod(sign for _, sign in choice) * coefficient


def _guards(step: Indicator) -> list[tuple[Guard, int]]:
    sides = _difference(step.args[0])
    assert sides is not None
    large, small = sides
    if isinstance(step, Zero | Nonzero):
        return [(equal((large, small)), 1)] if isinstance(step, Zero) else [(ALWAYS, 1), (equal((large, small)), -1)]
    return [(frozenset([at_most(small + int(isinstance(step, Positive)), large)]), 1)]


def within(ranges: Iterable[Range]) -> Guard:
    return frozenset(c for index, low, high in ranges for c in (at_most(low, index), at_most(index, high)))


def summed(parts: Guarded, ranges: Sequence[Range], known: Guard, model: Model) -> sp.Expr:
    """The sum over finite ranges, the innermost first."""
    limits = within(ranges)
    parts = _merged(((guard | limits, value) for guard, value in parts), known)
    for index, _, _ in ranges:
        parts = _merged((new for part in parts for new in _without(index, *part, known, model)), known)
    remaining = _merged(((_needed(guard, known), value) for guard, value in parts), known)
    total = sp.Add(*(_as_indicators(guard) * value for guard, value in remaining))
    if total.has(sp.nan, sp.zoo):
        raise NoProof("a term has no value where two indices are equal")
    return total


def _merged(parts: Guarded, known: Guard) -> list[tuple[Guard, sp.Expr]]:
    values = defaultdict(list)
    for guard, value in parts:
        values[frozenset((a, b, c) for a, b, c in guard if a != b or c < 0)].append(value)
    totals = ((guard, sp.Add(*found)) for guard, found in values.items() if is_possible(guard | known))
    return [(guard, total) for guard, total in totals if total != 0]


def _in_order(guard: Guard) -> list[Constraint]:
    return sorted(guard, key=lambda c: (sp.default_sort_key(c[0]), sp.default_sort_key(c[1]), c[2]))


def _needed(guard: Guard, known: Guard) -> Guard:
    for constraint in _in_order(guard):
        if _implies(known | guard - {constraint}, constraint):
            guard -= {constraint}
    return guard


def _as_indicators(guard: Guard) -> sp.Expr:
    return sp.Mul(*((Zero if (b, a, -c) in guard else Nonnegative)(b + c - a) for a, b, c in guard))


def _without(index: sp.Symbol, guard: Guard, value: sp.Expr, known: Guard, model: Model) -> Guarded:
    """Sum one index out, with a case for each choice of its greatest lower and its least upper bound."""
    tangled = frozenset(c for c in guard if any(side != index and side.has(index) for side in c[:2]))
    guard, value = guard - tangled, value * _as_indicators(tangled)
    others = frozenset(c for c in guard if index not in c[:2])
    lows = [a - c for a, b, c in _in_order(guard) if b == index]
    highs = [b + c for a, b, c in _in_order(guard) if a == index]
    is_averaged = any(node.has(index) for node in outermost(value))  # then a random value would be averaged too
    if only := [low for low in lows if low in highs and not (is_averaged and model.sources(low))]:
        ties = {at_most(low, only[0]) for low in lows} | {at_most(only[0], high) for high in highs}
        yield others | ties, value.xreplace({index: only[0]})
        return
    for low, is_greatest in _extremes(lows, 1, others | known):
        for high, is_least in _extremes(highs, -1, others | known):
            case = others | is_greatest | is_least | {at_most(low, high + 1)}
            if is_possible(case | known):
                yield case, _between(value, index, low, high)


def _extremes(bounds: list[sp.Expr], sign: int, known: Guard) -> Iterator[tuple[sp.Expr, Guard]]:
    """Each bound that may be the greatest (or with sign -1 the least), and when it is the first such."""

    def beats(winner: sp.Expr, loser: sp.Expr, margin: int = 0) -> Constraint:
        return at_most(loser + margin, winner) if sign > 0 else at_most(winner + margin, loser)

    for bound in list(bounds):
        if any(other != bound and _implies(known, beats(other, bound)) for other in bounds):
            bounds = [other for other in bounds if other != bound]
    for place, bound in enumerate(bounds):
        yield bound, frozenset(beats(bound, other, int(before < place)) for before, other in enumerate(bounds))


def _between(value: sp.Expr, index: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Expr:
    parts = []
    for monomial, coefficient in terms(value, lambda part: index not in part.free_symbols).items():
        base, degree = monomial.as_base_exp()
        if monomial == 1:
            parts.append(coefficient * (high - low + 1))
        elif base == index and degree.is_Integer and degree > 0:
            ends = sp.bernoulli(degree + 1, high + 1) - sp.bernoulli(degree + 1, low)
            parts.append(coefficient * sp.expand(ends) / (degree + 1))
        else:
            parts.append(coefficient * renamed(sp.Sum(monomial, (index, low, high))))
    return sp.Add(*parts)


def renamed(operator: sp.Expr) -> sp.Expr:
    """A sum, product or integral with variables that depend only on its depth, so that equal ones look equal."""
    inner = operator.atoms(sp.Dummy) - set(operator.variables)
    first = 1 + max((int(part.name[1:]) for part in inner if part.dummy_index == _CANONICAL), default=0)
    names = {
        old: sp.Dummy(f"{'k' if old.is_integer else 't'}{first + place}", dummy_index=_CANONICAL, **old.assumptions0)
        for place, old in enumerate(operator.variables)
    }
    return operator.xreplace(names)


_CANONICAL = 10**6


def coincidences(indices: Sequence[sp.Expr]) -> Iterator[tuple[list[list[sp.Expr]], Guarded]]:
    """Each way for indices to fall into classes of equal ones, with the indicator that exactly this happens.

    That is the sum, over the ways to merge classes further, of their equations times the Moebius function.
    """
    for classes in _partitions(list(indices)):
        exactly = []
        for merging in _partitions(classes):
            sign = math.prod((-1) ** (len(group) - 1) * math.factorial(len(group) - 1) for group in merging)
            exactly.append((ALWAYS.union(*(equal(itertools.chain(*group)) for group in merging)), sign))
        yield classes, exactly


def _partitions(items: list) -> Iterator[list[list]]:
    if not items:
        yield []
        return
    *earlier, last = items
    for classes in _partitions(earlier):
        yield [*classes, [last]]
        for place, members in enumerate(classes):
            yield [*classes[:place], [*members, last], *classes[place + 1 :]]


def times(first: Guarded, second: Guarded, known: Guard) -> list[tuple[Guard, sp.Expr]]:
    return _merged(((a | b, x * y) for (a, x), (b, y) in itertools.product(first, second)), known)
