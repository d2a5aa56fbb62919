"""Laurent series in the scale of the bandwidths. Each coefficient is computed once, and only when it is asked for."""

from collections.abc import Callable, Sequence
from functools import cache
from operator import neg
from typing import TYPE_CHECKING, Any

import sympy as sp

from vsderive.errors import InputError
from vsderive.theory.engine.coefficients import Coefficient, Field
from vsderive.theory.symbols import Index, added, indices, unit

if TYPE_CHECKING:
    from vsderive.theory.engine.combinations import Combination

MAX_ORDER = 12


class Singular(InputError):
    """A matrix has no inverse in the limit."""


class Series:
    """Σ term(k) tᵏ from k = start. The first coefficients may be zero.

    They are those of a `Field`, or combinations of averages.
    """

    def __init__(self, field: Any, start: int, term: Callable[[int], Any]) -> None:
        self.field, self.start, self._term = field, start, term
        self._known: list[Any] = []

    def __getitem__(self, power: int) -> Any:
        if power < self.start:
            return self.field.zero
        while len(self._known) <= power - self.start:
            self._known.append(self._term(self.start + len(self._known)))
        return self._known[power - self.start]

    def __mul__(self, other: "Series") -> "Series":
        def term(power: int) -> Coefficient:
            own = range(self.start, power - other.start + 1)
            return self.field.sum(self[k] * other[power - k] for k in own if self[k])

        return Series(self.field, self.start + other.start, term)

    def __sub__(self, other: "Series") -> "Series":
        return add([self, other.map(neg)])

    def map(self, change: Callable[[Any], Any], field: Any = None) -> "Series":
        """The series with each coefficient that is not zero changed, perhaps into another field."""
        field = field or self.field
        return Series(field, self.start, lambda power: change(self[power]) if self[power] else field.zero)

    def since(self, start: int) -> "Series":
        """The series without its terms before a power."""
        return Series(self.field, start, self.__getitem__)

    def first_power(self, lowest: int | None = None, highest: int = MAX_ORDER) -> int | None:
        """The power of the first term in a range that is not zero."""
        powers = range(self.start if lowest is None else lowest, highest + 1)
        return next((power for power in powers if not self[power].vanishes()), None)

    def reciprocal(self) -> "Series":
        first = self.first_power()
        if first is None:
            raise InputError("the definition divides by something whose expectation is zero")
        scale = self[first].inverse()

        def term(power: int) -> Coefficient:
            if power == -first:
                return scale
            return self.field.sum(
                -scale * result[k] * self[power + first - k] for k in range(-first, power) if result[k]
            )

        result = Series(self.field, -first, term)
        return result


def single_term(value: "Coefficient | Combination", power: int = 0) -> Series:
    return Series(value.field, power, lambda k: value if k == power else value.field.zero)


def add(terms: Sequence[Series]) -> Series:
    field = terms[0].field
    return Series(field, min(term.start for term in terms), lambda k: field.sum(term[k] for term in terms))


def taylor_sum(derivative: Callable[[Index], Series], steps: Sequence[Series], one: Series) -> Series:
    """Σ derivative(index) × steps**index/index!, for steps that tend to zero. No derivative starts before the first."""
    steps, origin = [step.since(1) for step in steps], (0,) * len(steps)

    @cache
    def power(index: Index) -> Series:
        if index == origin:
            return one
        axis = next(axis for axis, count in enumerate(index) if count)
        share = one.field.scalar(sp.Rational(1, index[axis]))
        return (power(added(index, unit(len(index), axis, -1))) * steps[axis]).map(lambda value: value * share)

    first = derivative(origin)

    def term(order: int) -> Any:
        every = [index for total in range(order - first.start + 1) for index in indices(len(steps), total)]
        pairs = [(index, k) for index in every for k in range(sum(index), order - first.start + 1) if power(index)[k]]
        return first.field.sum(derivative(index)[order - k] * power(index)[k] for index, k in pairs)

    return Series(first.field, first.start, term)


def compose(value: Coefficient, arguments: Sequence[Series], slope: Callable[[int], Series]) -> Series:
    """F(arguments) from its value at t = 0 and the series of its partial derivatives, by the chain rule in t."""
    field = value.field

    def term(power: int) -> Coefficient:
        if power == 0:
            return value
        return field.sum(
            field(k) * field(power).inverse() * argument[k] * slope(place)[power - k]
            for place, argument in enumerate(arguments)
            for k in range(1, power + 1)
            if argument[k]
        )

    return Series(field, 0, term)


class LinearSystem:
    """A matrix of series whose value at t = 0 is invertible."""

    def __init__(self, matrix: Sequence[Sequence[Series]]) -> None:
        self._matrix = matrix
        self._field = matrix[0][0].field
        self.inverse = _invert(self._field, [[entry[0] for entry in row] for row in matrix])

    def solve(self, vector: Sequence[Series]) -> list[Series]:
        """Solving order by order keeps the cancellations that a ratio of determinants would only find at the end."""
        field, start = self._field, min(entry.start for entry in vector)
        residuals = [
            Series(field, start, lambda power, row=row, entry=entry: residual(row, entry, power))  # type: ignore[misc]
            for row, entry in zip(self._matrix, vector, strict=True)
        ]

        def residual(row: Sequence[Series], entry: Series, power: int) -> Coefficient:
            earlier = [
                -unknown[k] * weight[power - k]
                for weight, unknown in zip(row, solution, strict=True)
                for k in range(start, power)
                if unknown[k]
            ]
            return field.sum([entry[power], *earlier])

        def unknown_of(row: Sequence[Coefficient]) -> Series:
            pairs = [(weight, each) for weight, each in zip(row, residuals, strict=True) if weight]
            return Series(field, start, lambda power: field.sum(weight * each[power] for weight, each in pairs))

        solution = [unknown_of(row) for row in self.inverse]
        return solution


def _invert(field: Field, matrix: list[list[Coefficient]]) -> list[list[Coefficient]]:
    size = len(matrix)
    rows = [[*row, *(field(int(k == j)) for k in range(size))] for j, row in enumerate(matrix)]
    for column in range(size):
        pivot = next((j for j in range(column, size) if not rows[j][column].vanishes()), None)
        if pivot is None:
            raise Singular(
                "the matrix of kernel moments is singular, so this kernel cannot fit that degree, or those columns"
            )
        rows[column], rows[pivot] = rows[pivot], rows[column]
        scale = rows[column][column].inverse()
        top = rows[column] = [field.sum([entry * scale]) for entry in rows[column]]
        for j, row in enumerate(rows):
            if j != column and row[column]:
                rows[j] = [field.sum([own, -row[column] * other]) for own, other in zip(row, top, strict=True)]
    return [row[size:] for row in rows]
