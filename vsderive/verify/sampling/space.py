"""The values that the declarations and assumptions allow, and seeded points that cover them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from math import ceil, floor, isfinite
from random import Random
from typing import TYPE_CHECKING

import sympy as sp
from flint import ctx, fmpq, fmpq_mat

from vsderive.evaluation.formulas import holds
from vsderive.evaluation.operations import constant_value
from vsderive.evaluation.program import Exhausted, Setting, compiled
from vsderive.functions.balls import CannotEvaluate, LeftOut, NoValue, Value, as_integer
from vsderive.language import Term, lift
from vsderive.language.matrices import operation
from vsderive.language.terms import INFINITY, number, variable
from vsderive.verify.sampling import specimens
from vsderive.verify.sampling.assumptions import Assumptions, End
from vsderive.verify.sampling.fitting import Function, fitted
from vsderive.verify.sampling.points import FunctionKey, Number, Point, as_number, as_sympy, is_moderate, rational

if TYPE_CHECKING:
    from vsderive.verify.prover import Context

_SIMPLE = [fmpq(*pair) for pair in ((0, 1), (1, 1), (-1, 1), (2, 1), (-2, 1), (1, 2), (-1, 2), (3, 1), (3, 2), (-3, 1))]
_LARGEST_DIMENSION = 5


class Space:
    """The names that bear on some expressions. Draws depend on a name and an index only, so claims share points."""

    def __init__(self, context: Context, formulas: Iterable[Term | sp.Basic]) -> None:
        self.context = context
        self.assumptions = Assumptions(context, [each if isinstance(each, Term) else lift(each) for each in formulas])
        everything = self.assumptions.everything
        self.symbols, self.matrices = self.assumptions.free, self.assumptions.matrices
        self.functions = sorted({(call.value[0].__name__, len(call.args)) for call in everything.parts("declared")})
        self._signed = {
            (c.value[0].__name__, len(c.args)) for c in everything.parts("declared") if c.value[0].is_nonnegative
        }
        self.constraints = {key: self.assumptions.constraints_on(key[0]) for key in self.functions}
        sizes = [lift(sp.S(size)) for symbol in self.matrices for size in symbol.shape]
        sizes += [part for part in everything.parts("matrix") if part.value in ("Identity", "ZeroMatrix", "OneMatrix")]
        self.dimensions = {symbol for size in sizes for symbol in size.free}
        self.counts = {s for part in everything.parts("sum", "product") for end in part.args[2:] for s in end.free}
        self._is_endless = any(
            part.has("declared") and any(holds(end, INFINITY) for end in part.args[2:])
            for part in everything.parts("integral", "sum")
        )
        written = (constant_value(part) for part in everything.parts("number", "mul", "pow"))
        constants = {abs(value) for value in written if value is not None} - {*_SIMPLE}
        self.constants = sorted(filter(is_moderate, constants), key=lambda number: (-number.height_bits(), number))[:8]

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
                values[symbol] = self.matrix(point, symbol, values)
            if not self.assumptions.seem_to_hold(setting, values):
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

    def concretely(self, term: Term, point: Point, keep: Iterable[sp.Symbol] = ()) -> Term | None:
        """The term with the point's exact numbers, matrices and formulas in it. None if a function has no formula."""
        if any(self.is_fitted((call.value[0].__name__, len(call.args))) for call in term.parts("declared")):
            return None

        def with_formula(call: Term) -> Term:
            if call.kind != "declared":
                return call
            specimen = self.specimen(point, (call.value[0].__name__, len(call.args)))
            return specimen.written_out(call.value[1], call.args)

        solved = {variable(s): lift(roots[point.root % len(roots)]) for s, roots in self.assumptions.solved.items()}
        changes = {variable(s): lift(as_sympy(n)) for s, n in point.numbers.items() if s not in keep}
        for symbol in term.free.intersection(self.matrices):
            matrix = self.matrix(point, symbol, self.realise(point, Setting()))
            cells = (lift(as_sympy(cell)) for cell in matrix.entries())
            changes[variable(symbol)] = operation("Matrix", number(matrix.nrows()), *cells)
        return term.replaced(solved).rewritten(with_formula).replaced(changes)

    def specimen(self, point: Point, key: FunctionKey) -> specimens.Specimen:
        (name, arity), choice = key, point.functions[key]
        declared = self.context.scope.functions.get(name) if self.context.scope else None
        if declared and declared.kernel_order:
            return specimens.kernel(choice, arity, declared.kernel_order)
        if declared and declared.density_on:
            low, high = (self.exactly(end, point) for end in declared.density_on)
            if not (high - low).is_extended_positive:
                raise LeftOut("the support of a density is empty")
            return specimens.density(choice, arity, low, high)
        return specimens.specimen(name, arity, choice, bool(declared.nonnegative if declared else key in self._signed))

    def is_fitted(self, key: FunctionKey) -> bool:
        """Whether the function is bent to meet assumed equations. One with a sign or a mass to keep cannot be."""
        declared = self.context.scope.functions.get(key[0]) if self.context.scope else None
        return bool(self.constraints[key] and declared and not (declared.nonnegative or declared.kernel_order))

    def _fitted(self, point: Point, key: FunctionKey, setting: Setting, values: dict[sp.Basic, Value]) -> Function:
        specimen, gaps = self.specimen(point, key), [each.args[0] - each.args[1] for each in self.constraints[key]]
        return fitted(specimen, key, gaps, setting, values, self._is_endless) if self.is_fitted(key) else specimen

    def simple_choices(self, key: FunctionKey) -> Iterable[int | sp.Expr]:
        declared = self.context.scope.functions.get(key[0]) if self.context.scope else None
        if declared is None or declared.density_on or declared.kernel_order:
            return range(4)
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
