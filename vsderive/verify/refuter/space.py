"""The values that the declarations and assumptions allow, and seeded points that cover them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from math import ceil, floor, isfinite
from random import Random

import sympy as sp
from flint import arb_mat, ctx, fmpq, fmpq_mat
from sympy.core.function import AppliedUndef

from vsderive.verify.numeric.balls import CannotEvaluate, LeftOut, NoValue, Value, as_integer
from vsderive.verify.numeric.program import Exhausted, Setting, compiled
from vsderive.verify.prover import Context
from vsderive.verify.refuter import specimens
from vsderive.verify.refuter.assumptions import Assumptions, End
from vsderive.verify.refuter.fitting import Function, fitted
from vsderive.verify.refuter.points import FunctionKey, Number, Point, as_number, as_sympy, is_moderate, rational

_SIMPLE = [fmpq(*pair) for pair in ((0, 1), (1, 1), (-1, 1), (2, 1), (-2, 1), (1, 2), (-1, 2), (3, 1), (3, 2), (-3, 1))]
_LARGEST_DIMENSION = 5


class Space:
    """The names that bear on some expressions. Draws depend on a name and an index only, so claims share points."""

    def __init__(self, context: Context, expressions: Iterable[sp.Basic]) -> None:
        self.context = context
        self.assumptions = Assumptions(context, list(expressions))
        everything = self.assumptions.everything
        self.symbols = self.assumptions.free
        self.matrices = sorted(everything.atoms(sp.MatrixSymbol), key=str)
        self.functions = sorted({(call.func.__name__, len(call.args)) for call in everything.atoms(AppliedUndef)})
        self._constraints = {key: self.assumptions.constraints_on(key[0]) for key in self.functions}
        shaped = everything.atoms(sp.MatrixSymbol, sp.Identity, sp.ZeroMatrix, sp.OneMatrix)
        self.dimensions = {symbol for node in shaped for size in node.shape for symbol in sp.S(size).free_symbols}
        ends = [end for node in everything.atoms(sp.Sum, sp.Product) for limit in node.limits for end in limit[1:]]
        self.counts = {symbol for end in ends for symbol in end.free_symbols}
        self._is_endless = any(
            node.has(AppliedUndef) and any(end.is_infinite for limit in node.limits for end in limit[1:])
            for node in everything.atoms(sp.Integral, sp.Sum)
        )
        constants = {abs(as_number(number)) for number in everything.atoms(sp.Rational)} - {*_SIMPLE}
        self.constants = sorted(filter(is_moderate, constants), key=lambda number: -number.height_bits())[:8]

    @property
    def is_single_point(self) -> bool:
        return not (self.symbols or self.functions or self.matrices)

    def is_integer(self, symbol: sp.Symbol) -> bool:
        return self.context.bounds(symbol).integer

    def realise(self, point: Point, setting: Setting) -> dict[sp.Basic, Value]:
        """The values at the current precision; the functions go into `setting`. LeftOut if it is not allowed."""
        values: dict[sp.Basic, Value] = {
            symbol: number if type(number) is fmpq else compiled(number)(setting, {})
            for symbol, number in point.numbers.items()
        }
        try:
            for symbol in self.symbols:
                self._check_bounds(symbol, point, values, setting)
            setting.functions = {key: self._fitted(point, key, setting, values) for key in self.functions}
            for symbol, solutions in self.assumptions.solved.items():
                values[symbol] = compiled(solutions[point.root % len(solutions)])(setting, values)
                if self.is_integer(symbol) and as_integer(values[symbol]) is None:
                    raise LeftOut("not an integer")
            for symbol in self.matrices:
                values[symbol] = arb_mat(self.matrix(point, symbol, values))
            if not self.assumptions.hold(setting, values):
                raise LeftOut("an assumption does not hold")
        except CannotEvaluate:
            raise
        except NoValue:
            raise LeftOut("the point is not allowed") from None
        return values

    def _check_bounds(self, symbol: sp.Symbol, point: Point, values: dict[sp.Basic, Value], setting: Setting) -> None:
        if self.is_integer(symbol) and as_integer(values[symbol]) is None:
            raise LeftOut("not an integer")
        for end in self.assumptions.ends[symbol]:
            gap = end.side * (values[symbol] - compiled(end.value)(setting, values))
            if gap > 0 or (gap == 0 and not end.is_open):
                continue
            if end.is_open or gap < 0 or as_sympy(point.numbers[symbol]) != self.exactly(end.value, point):
                raise LeftOut("outside its bounds")

    def exactly(self, expression: sp.Expr, point: Point) -> sp.Expr:
        """The expression with the point's exact numbers in it."""
        solved = {symbol: roots[point.root % len(roots)] for symbol, roots in self.assumptions.solved.items()}
        return expression.subs(solved).subs({symbol: as_sympy(number) for symbol, number in point.numbers.items()})

    @property
    def has_exact_functions(self) -> bool:
        """A function that is fitted to an equation has no exact formula."""
        return not any(isinstance(fact, sp.Eq) for fact in self.assumptions.facts)

    def concretely(self, expression: sp.Expr, point: Point) -> sp.Expr:
        """The expression with the formulas of the point's functions in it."""
        expression = expression.replace(
            lambda node: isinstance(node, AppliedUndef),
            lambda call: self.specimen(point, (call.func.__name__, len(call.args))).formula(call.args),
        )
        return expression.replace(lambda n: isinstance(n, sp.Derivative | sp.Subs), lambda n: n.doit(deep=False))

    def specimen(self, point: Point, key: FunctionKey) -> specimens.Specimen:
        (name, arity), choice = key, point.functions[key]
        declared = self.context.scope.functions.get(name) if self.context.scope else None
        if declared and declared.density_on:
            low, high = (self.exactly(end, point) for end in declared.density_on)
            if not (high - low).is_extended_positive:
                raise LeftOut("the support of a density is empty")
            return specimens.density(choice, arity, low, high)
        return specimens.specimen(name, arity, choice, bool(declared and declared.nonnegative))

    def _fitted(self, point: Point, key: FunctionKey, setting: Setting, values: dict[sp.Basic, Value]) -> Function:
        specimen, constraints = self.specimen(point, key), self._constraints[key]
        if not constraints or self.context.scope is None or self.context.scope.functions[key[0]].nonnegative:
            return specimen
        return fitted(specimen, key, constraints, setting, values, self._is_endless)

    def simple_choices(self, key: FunctionKey) -> Iterable[int | sp.Expr]:
        declared = self.context.scope.functions.get(key[0]) if self.context.scope else None
        if declared is None or declared.density_on:
            return range(3)
        return specimens.simple_shapes(key[1], declared.positive, declared.nonnegative)

    def matrix(self, point: Point, symbol: sp.MatrixSymbol, values: dict[sp.Basic, Value]) -> fmpq_mat:
        rows, columns = (as_integer(compiled(sp.S(size))(Setting(), values)) for size in symbol.shape)
        if rows is None or columns is None or not 0 < min(rows, columns) <= max(rows, columns) <= 30:
            raise LeftOut("a matrix has no usable size")
        declared = self.context.scope.matrices.get(symbol.name) if self.context.scope else None
        return specimens.matrix(
            symbol.name, declared.kind if declared else "general", rows, columns, point.matrices[symbol]
        )

    def interval(self, symbol: sp.Symbol, point: Point) -> tuple[float, float]:
        """The variable's range, given the values of the variables before it."""
        low, high = -float("inf"), float("inf")
        for end, value in self._ends_at(symbol, point):
            low, high = (max(low, value), high) if end.side > 0 else (low, min(high, value))
        if self.is_integer(symbol):
            if symbol in self.dimensions | self.counts and abs(low) < 1e9:
                high = min(high, low + (_LARGEST_DIMENSION - 1 if symbol in self.dimensions else 300))
            low, high = ceil(low) if abs(low) < 1e300 else low, floor(high) if abs(high) < 1e300 else high
        return low, high

    def _ends_at(self, symbol: sp.Symbol, point: Point) -> Iterator[tuple[End, float]]:
        for end in self.assumptions.ends[symbol]:
            if end.value.is_Rational:
                yield end, end.value.p / end.value.q
                continue
            try:
                values = {s: n if type(n) is fmpq else compiled(n)(Setting(), {}) for s, n in point.numbers.items()}
                value = float(compiled(end.value)(Setting(), values))
            except (NoValue, TypeError, OverflowError):
                continue
            if isfinite(value):
                yield end, value

    def ends(self, symbol: sp.Symbol, point: Point) -> list[Number]:
        """The ends that the variable can take, and values just inside each of its ends."""
        found: list[Number] = []
        low, high = self.interval(symbol, point)
        for end, value in self._ends_at(symbol, point):
            if not end.is_open:
                found.append(as_number(end.value if end.value.is_number else self.exactly(end.value, point)))
            steps = [1, 2] if self.is_integer(symbol) else [fmpq(1, 50), fmpq(1, 10**4), fmpq(1, 10**12)]
            width = 1 if self.is_integer(symbol) else rational(min(1.0, max(high - low, 0.0)))
            exact = as_number(end.value) if end.value.is_Rational else rational(value)
            found += [exact + end.side * step * width for step in steps]
        return found

    def draw(self, index: int, kind: str = "generic") -> Point:
        """A point that is "generic" (no coincidences), "special" (simple numbers and ends) or "wide" (any scale).

        Generic points 0 and 1 are tame: near the origin and positive where possible. A draw may break an assumption.
        """
        styles = specimens.styles(self._is_endless)
        point = Point(root=index)
        for key in self.functions:
            random = Random(f"{key[0]} {index} {kind}")
            is_simple = kind == "special" and not self._is_endless
            generic = styles[index % len(styles)] if index < 8 else random.choice(styles)
            point = point.with_function(key, random.choice(list(self.simple_choices(key))) if is_simple else generic)
        for symbol in self.matrices:
            seed = -Random(f"{symbol} {index}").choice([1, 2, *range(3, 20, 3)]) if kind == "special" else index
            point = point.with_matrix(symbol, seed)
        for symbol in self.symbols:
            random = Random(f"{symbol.name} {index} {kind}")
            point = point.with_number(symbol, self._number(symbol, point, random, index, kind))
        return point

    def _number(self, symbol: sp.Symbol, point: Point, random: Random, index: int, kind: str) -> Number:
        low, high = self.interval(symbol, point)
        is_integer = self.is_integer(symbol)
        if kind == "special":
            earlier = [side * number for number in point.numbers.values() for side in (1, 1, -1)]
            pool = [*_SIMPLE, *_SIMPLE[:3], *self.constants, *earlier]
            pool = [n for n in pool if low <= float(n) <= high and (not is_integer or as_integer(n) is not None)]
            if pool := pool + self.ends(symbol, point):
                return random.choice(pool)
        if not low < high:
            return rational(low if abs(low) < 1e300 else 0)
        if is_integer:
            reach = 10 ** random.uniform(0, 2 if index % 2 else 6) if kind == "wide" else 4 + min(index, 8)
            start = max(low, min(high - reach, 0 if index < 2 else -reach // 2))
            skip = 1 if index < 2 and kind == "generic" and start + 1 <= high else 0
            return fmpq(
                random.randint(ceil(start) + skip, max(ceil(start) + skip, floor(min(high, start + reach - 1))))
            )
        fraction = fmpq(random.randint(8, 93), 101)
        if kind == "wide":
            distance = fraction * fmpq(10) ** random.choice([-8, -4, -3, -2, -1, 1, 1, 2, 2, 3, 4, 6, 9])
            anchors = [(rational(end), side) for end, side in ((low, 1), (high, -1)) if abs(end) < 1e300]
            anchors += [(fmpq(0), side) for side in (1, -1) if low < 0 < high]
            anchor, side = random.choice(anchors)
            if low < float(anchor + side * distance) < high:
                return anchor + side * distance
        reach = 1 if index < 2 and kind == "generic" else 4
        if high - low <= 3 * reach or (kind == "wide" and high - low < 1e300):
            return _tidy(low, high - low) + _tidy(high - low, high - low) * fraction
        if low >= 0 or index < 2 <= high:
            return (
                _tidy(max(low, 0), 1)
                + fraction * (reach if low > 0 or index >= 2 else 2)
                + (fmpq(1, 5) if index < 2 else 0)
            )
        if high <= 0:
            return _tidy(high, 1) - fraction * reach
        return _tidy(max(low, -reach), 1) + fraction * _tidy(min(high, reach) - max(low, -reach), 1)

    def points(self, count: int, kind: str = "generic", tries: int = 25) -> Iterator[Point]:
        """Up to `count` different draws that the assumptions allow."""
        seen, setting = set(), Setting(work_left=400_000)
        for index in range(count * (tries if self.assumptions.facts else 2)):
            point = self.draw(index, kind)
            if point.key[:-1] in seen and not self.assumptions.solved:
                continue
            try:
                with ctx.workprec(128):
                    self.realise(point, setting)
            except Exhausted:
                return
            except NoValue:
                continue
            seen.add(point.key[:-1] if not self.assumptions.solved else index)
            yield point
            if len(seen) == count or self.is_single_point:
                return


def _tidy(value: float, scale: float) -> fmpq:
    """A short rational that is close to the value, beside the scale."""
    return rational(value, max(10**4, int(1000 / scale)))
