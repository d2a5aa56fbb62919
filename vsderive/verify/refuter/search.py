"""Points where a claim is most likely to fail: its ends, its kinks, and the worst point of an inequality."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from random import Random

import sympy as sp
from flint import fmpq

from vsderive.evaluation.formulas import breaks, linear_zeros, own_breaks, plain
from vsderive.functions.balls import log2, upper
from vsderive.language import Term
from vsderive.language.terms import variable
from vsderive.verify.refuter.comparison import Comparison
from vsderive.verify.refuter.oracle import lowered
from vsderive.verify.sampling.points import Number, Point, as_number, is_moderate, rational, recognised

Objective = Callable[[Point], float]
_INFINITY = float("inf")
_SCALES = [m * 10.0**e for e in range(-3, 4) for m in (1, 2, 5)] + [1e-9, 1e-6, 1e4, 1e5, 1e6, 1e9, 1e15, 1e30, 1e100]


def ends(comparison: Comparison, base: Point) -> Iterator[Point]:
    """The base point with one variable at an end, near an end, at 0, at 1, or equal to the one before it."""
    space = comparison.space
    for symbol in space.symbols:
        for number in (*space.ends(symbol, base), fmpq(0), fmpq(1), fmpq(-1)):
            yield base.with_number(symbol, number)
    for before, symbol in pairwise(space.symbols):
        yield base.with_number(symbol, base.numbers[before])


def extremes(comparison: Comparison, base: Point) -> Iterator[Point]:
    """The base point with one variable far beyond the floats, where a small power overtakes a logarithm."""
    space = comparison.space
    for symbol in (symbol for symbol in space.symbols if symbol not in space.counts | space.dimensions):
        yield from (base.with_number(symbol, sp.Pow(10, power, evaluate=False)) for power in (400, -400, 4000))


def beside(comparison: Comparison, tie: Point) -> Iterator[Point]:
    """Points next to a case of equality, where a constant that is too sharp fails first."""
    for symbol in comparison.space.symbols:
        if is_moderate(number := tie.numbers[symbol]):
            steps = [1] if comparison.space.is_integer(symbol) else [fmpq(1, 20), fmpq(1, 1000)]
            yield from (tie.with_number(symbol, number + side * step) for step in steps for side in (1, -1))


def line(comparison: Comparison, base: Point, symbol: sp.Symbol, count: int) -> list[fmpq]:
    """Values of one variable in increasing order: evenly spaced near the origin, and at every scale beyond."""
    space = comparison.space
    low, high = space.interval(symbol, base)
    start = low if high - low < 100 or low > -8 else min(-8, high - 16)
    stop = high if high - low < 100 else min(high, max(8, start + 16))
    if space.is_integer(symbol):
        values = [start + k for k in range(count)] + [round(side * scale) for scale in _SCALES for side in (1, -1)]
    else:
        values = [start + (stop - start) * (k + 0.382) / count for k in range(count)]
        values += [anchor + side * s for anchor, side in ((low, 1), (high, -1), (0, 1), (0, -1)) for s in _SCALES]
    values += [side * float(c) * factor for c in space.constants for side in (1, -1) for factor in (1, 2)]
    inside = {round(v) if space.is_integer(symbol) else v for v in values if low <= v <= high and abs(v) < 1e300}
    return [rational(value) for value in sorted(inside)]


def has_kinks(term: Term) -> bool:
    return any(each.kind != "edge" for part in term.parts("function", "compare") for each in own_breaks(part))


def kinks(comparison: Comparison, base: Point, nonlinear: bool) -> Iterator[Point]:
    """The base point with one variable at a break, on either side of it, or between two breaks."""
    space = comparison.space
    sides = plain(comparison.sides)
    ends = [part.args[3] - part.args[2] for part in sides.parts("integral", "sum", "product")]
    for symbol in space.symbols:
        x, places = variable(symbol), dict[fmpq, Number]()
        gaps = [at - k if k else at for at, _, whole in breaks(sides, x) for k in ((-1, 0, 1, 2) if whole else (0,))]
        gaps = [
            gap for gap in gaps + ends if symbol in gap.free <= {*space.symbols} and not gap.has("integral", "limit")
        ]
        for root in dict.fromkeys(root for gap in gaps for root in linear_zeros(gap, x)):
            if (value := comparison.value(root, base)) is not None and abs(value) < 1e300:
                exact = None if root.has("declared", "matrix") else lowered(space.concretely(root, base))
                places[rational(value)] = rational(value) if exact is None or not exact.is_real else as_number(exact)
        for gap in gaps if nonlinear else ():
            for zero in _zeros(comparison, gap, base, symbol) if gap is not x else ():
                places.setdefault(zero, _exact(zero))
        numbers = [*places.values(), *((a + b) / 2 for a, b in pairwise(sorted(places)))]
        for place in places:
            steps = [1, 2] if space.is_integer(symbol) else [fmpq(1, 8), (1 + abs(place)) / 10**7]
            centre = fmpq(place.floor()) if space.is_integer(symbol) else place
            numbers += [centre + side * step for step in steps for side in (1, -1)]
        yield from (base.with_number(symbol, number) for number in numbers)


def _zeros(comparison: Comparison, condition: Term, base: Point, symbol: sp.Symbol) -> list[fmpq]:
    def is_positive(number: fmpq) -> bool | None:
        value = comparison.value(condition, base.with_number(symbol, number))
        return None if value is None else bool(value > 0)

    grid = [(number, is_positive(number)) for number in line(comparison, base, symbol, 24)]
    brackets = [(a, b, left) for (a, left), (b, right) in pairwise(grid) if {left, right} == {True, False}]
    found = []
    for low, high, left in sorted(brackets, key=lambda bracket: abs(bracket[0]))[:4]:
        for _ in range(1 if comparison.space.is_integer(symbol) else 40):
            middle = (low + high) / 2
            low, high = (middle, high) if is_positive(middle) == left else (low, middle)
        found.append(low)
    return found


def _exact(number: fmpq) -> Number:
    constant = recognised(float(number), 1e-6)
    return rational(number, 1000) if constant is None else as_number(constant)


def margin(comparison: Comparison, gap: sp.Expr, is_relative: bool) -> Objective:
    """How far the gap is above zero, alone or beside the size of its terms."""
    if is_relative:
        gap = sp.Mul(gap, 1 / sp.Add(*(sp.Abs(term, evaluate=False) for term in sp.Add.make_args(gap))), evaluate=False)

    def objective(point: Point) -> float:
        value = comparison.value(gap, point)
        if value is None:
            return _INFINITY
        return -_INFINITY if value < 0 else log2(upper(value))

    return objective


def worst_points(comparison: Comparison, objective: Objective, starts: Sequence[Point], steps: int) -> Iterator[Point]:
    """Local minima of the objective from each start, and the simple points nearest to them."""
    for index, start in enumerate(starts):
        best = _descend(comparison, objective, start, Random(index), steps)
        yield best
        for tidy in (lambda n: rational(n, 12), _exact):
            yield Point(
                {s: tidy(n) if is_moderate(n) else n for s, n in best.numbers.items()},
                best.functions,
                best.matrices,
                best.root,
            )
        # Equality often holds along a curve: make all but one of the variables simple, and search again.
        if len(best.numbers) > 1 and index < 2:
            for symbol in best.numbers:
                rounded = {s: rational(n, 2) or n for s, n in best.numbers.items() if is_moderate(n)}
                simple = Point({**best.numbers, **rounded}, best.functions, best.matrices, best.root)
                found = _descend(comparison, objective, simple, Random(index), steps // 2, [symbol])
                if is_moderate(number := found.numbers[symbol]):
                    yield found.with_number(symbol, _exact(number))


def dips(comparison: Comparison, objective: Objective, base: Point, count: int) -> list[Point]:
    """The lowest local minima of the objective along each variable's line."""
    found: list[tuple[bool, float, int, Point]] = []
    for symbol in comparison.space.symbols:
        points = [base.with_number(symbol, number) for number in line(comparison, base, symbol, count)]
        heights = [_INFINITY, *map(objective, points), _INFINITY]
        for index, point in enumerate(points):
            if heights[index + 1] < _INFINITY and heights[index] > heights[index + 1] <= heights[index + 2]:
                is_edge = index in (0, len(points) - 1) and heights[index + 1] > -_INFINITY
                found.append((is_edge, heights[index + 1], len(found), point))
    return [point for *_, point in sorted(found)]


def _descend(
    comparison: Comparison,
    objective: Objective,
    point: Point,
    random: Random,
    steps: int,
    symbols: Sequence[sp.Symbol] | None = None,
) -> Point:
    """A random local search whose step grows after a success and shrinks after a failure."""
    space, height, size = comparison.space, objective(point), 0.3
    symbols = symbols or space.symbols
    for _ in range(steps if symbols else 0):
        if height == -_INFINITY or size < 1e-13:
            break
        moved = symbols if random.random() < 0.6 else [random.choice(symbols)]
        direction = {symbol: random.gauss(0, size) for symbol in moved}
        for side in (1, -1):
            trial = point
            for symbol, step in direction.items():
                value = float(point.numbers[symbol])
                value += side * step * (abs(value) + (0.05 if symbol.is_nonnegative is None else 0.0) or 1.0)
                low, high = space.interval(symbol, trial) if space.is_integer(symbol) else (-1e150, 1e150)
                value = max(low, -1e150, min(high, 1e150, value))
                trial = trial.with_number(symbol, fmpq(round(value)) if space.is_integer(symbol) else rational(value))
            if (trial_height := objective(trial)) < height:
                point, height, size = trial, trial_height, min(1.5 * size, 2.0)
                break
        else:
            size *= 0.5 if len(symbols) == 1 else 0.75
    return point
