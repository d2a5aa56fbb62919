"""The monomials of a local polynomial, and the weights that its kernel sums give them."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from operator import add, sub

import numpy as np

from vsderive.errors import InputError
from vsderive.generated import combiners
from vsderive.numerical import equivalent_weights
from vsderive.sums import Term

Power = tuple[int, ...]

_MOST_COEFFICIENTS = 500
# Past these, the rounding of the sums would show in the ninth digit of the fit.
_LEAST_PIVOT = 1e-5
_MOST_AMPLIFICATION = {"line": 5e4, "curve": 1e4, "compact extrapolation": 800.0}


class Basis:
    """The monomials in order of degree, so that a lower degree is a leading part."""

    def __init__(self, powers: list[Power], compact: bool) -> None:
        self.compact = compact
        self.powers = sorted(powers, key=lambda power: (sum(power), power[::-1]))
        self.degree = sum(self.powers[-1])
        self.sizes = [sum(sum(power) <= d for power in self.powers) for d in range(self.degree + 1)]
        products = [[tuple(map(add, a, b)) for b in self.powers] for a in self.powers]
        self.moments = sorted({power for row in products for power in row}, key=lambda power: (sum(power), power))
        place = {power: k for k, power in enumerate(self.moments)}
        self.matrix = np.array([[place[power] for power in row] for row in products])
        self.corner_inflation = sum(math.prod(2 * j + 1 for j in power) for power in self.powers)
        """By how much the fit's variance exceeds a local mean's at the corner of a uniform design."""
        self.terms = [*self.moment_terms(), *(Term(0, power) for power in self.powers)]
        self.response_rows = slice(len(self.moments), len(self.terms))
        self.squared_mass = Term(None, self.powers[0], squared=True)

    @cached_property
    def recentring(self) -> tuple[np.ndarray, np.ndarray]:
        """(z + c)^powers[i] is the sum over j of binomials[i, j] c^powers[lowered[i, j]] z^powers[j]."""
        place = {power: k for k, power in enumerate(self.powers)}
        binomials = [[math.prod(map(math.comb, a, b)) for b in self.powers] for a in self.powers]
        lowered = [[place.get(tuple(map(sub, a, b)), 0) for b in self.powers] for a in self.powers]
        return np.array(binomials, dtype=float), np.array(lowered)

    def moment_terms(self, channel: int | None = None, squared: bool = False) -> list[Term]:
        return [Term(channel, power, squared) for power in self.moments]

    def weights(self, values: np.ndarray, degree: int, target: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Row `target` of the inverse moment matrix, (size, m), and its conditioning, (m,)."""
        if len(self.powers[0]) == 1 or degree == 0:
            *a, conditioning = combiners.EQUIVALENT_WEIGHTS[degree, target](*values[: 2 * degree + 1])
            return np.array(a), np.full(values.shape[1], conditioning)
        size = self.sizes[degree]
        a, conditioning = equivalent_weights(np.moveaxis(values[self.matrix[:size, :size]], -1, 0), target)
        return a.T, conditioning

    def is_sound(self, values: np.ndarray, a: np.ndarray, conditioning: np.ndarray, slack: float = 1.0) -> np.ndarray:
        """Where the fit whose first row of weights is `a` is well conditioned, or within a factor `slack` of it."""
        sound = conditioning > _LEAST_PIVOT / slack
        # Several small pivots multiply, so the least of them does not tell all.
        if len(doubtful := (sound & (conditioning < 0.02)).nonzero()[0]):
            values, a = values[:, doubtful], a[:, doubtful]
            lengths = np.sqrt(np.abs(values[self.matrix.diagonal()[: len(a)]] / values[0]))
            amplification = (np.abs(a * values[0]) * lengths).sum(axis=0)
            sound[doubtful] = amplification < slack * self._most_amplification(len(a), a[0] * values[0])
        return sound

    def _most_amplification(self, size: int, inflation: np.ndarray) -> np.ndarray | float:
        if size <= self.sizes[min(self.degree, 1)]:
            return _MOST_AMPLIFICATION["line"]
        # A compact kernel's running moments lose a digit more, and most where the data lie to one side.
        extrapolating = self.compact & (inflation > 2 * self.corner_inflation)
        return np.where(extrapolating, _MOST_AMPLIFICATION["compact extrapolation"], _MOST_AMPLIFICATION["curve"])

    def stable_weights(
        self, values: np.ndarray, contrast: Mapping[Power, float | np.ndarray], degree: int, slack: float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The weights of a combination of coefficients, at the highest well-conditioned degree; and that degree."""
        m = values.shape[1]
        a, degrees = np.zeros((len(self.powers), m)), np.full(m, degree)
        first, conditioning = self.weights(values, degree)
        with np.errstate(all="ignore"):
            for power, factor in contrast.items():
                if power in self.powers[: len(first)]:
                    target = self.powers.index(power)
                    a[: len(first)] += factor * (self.weights(values, degree, target)[0] if target else first)
        if degree and not (sound := self.is_sound(values, first, conditioning, slack)).all():
            rest = {power: np.broadcast_to(factor, m)[~sound] for power, factor in contrast.items()}
            a[:, ~sound], degrees[~sound] = self.stable_weights(values[:, ~sound], rest, degree - 1)
        return a, degrees

    def quadratic_form(self, a: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """a'Qa, where Q is the matrix of these moments."""
        return np.maximum(sum(a[k] * (a * moments[row]).sum(axis=0) for k, row in enumerate(self.matrix)), 0)


def monomials(columns: np.ndarray, powers: Sequence[Power]) -> np.ndarray:
    """One for each power, along the first axis. That axis of `columns` runs over the variables."""
    values = np.ones((len(powers), *columns.shape[1:]))
    for value, power in zip(values, powers, strict=True):
        for axis, count in enumerate(power):
            for _ in range(count):
                value *= columns[axis]
    return values


@lru_cache(maxsize=64)
def basis_for(degree: int, highest: Power, compact: bool, linear: int = 0, apart: tuple[int, ...] = ()) -> Basis:
    """The basis of this degree in which no column exceeds its `highest` power. `linear` more columns enter alone.

    At the top degree, the columns `apart` have only their own powers, and no products with others.
    """
    columns = sum(most > 0 for most in highest)
    size = math.comb(columns + degree - 1, degree - 1) + columns if apart else math.comb(columns + degree, degree)
    if size > _MOST_COEFFICIENTS:
        raise InputError(
            f"this needs a local polynomial of degree {degree} in {columns} columns, which has {size} coefficients; "
            f"the limit is {_MOST_COEFFICIENTS}"
        )
    powers = [
        power + (0,) * linear
        for power in _powers(degree, highest)
        if sum(power) < degree or not any(0 < power[axis] < degree for axis in apart)
    ]
    return Basis([*powers, *map(tuple, np.eye(linear, len(highest) + linear, len(highest), int).tolist())], compact)


def _powers(degree: int, highest: Power) -> list[Power]:
    powers: list[Power] = [()]
    for most in highest:
        powers = [(*start, j) for start in powers for j in range(min(degree - sum(start), most) + 1)]
    return powers
