"""Weighted quantile regression, solved exactly: the β that minimises Σ wᵢ ρ(yᵢ − βᵀpᵢ) for the check loss ρ.

The least is at a vertex, where the polynomial passes through as many rows as it has coefficients. The simplex method
walks from vertex to vertex. Only rows near the polynomial can change sides on the way, so a large problem keeps those
and replaces the rest by their sum, and then confirms that none of the rest did (Portnoy and Koenker, 1997).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vsderive.estimators.data import quantiles
from vsderive.estimators.data.scales import slices

_MOST_PIVOTS = 2000
_ROUNDING = 1e-13
_FEW_ROWS = 1500
_NEAR_ROWS = 6.0  # times the square root of the number of rows
_ROWS_AT_ONCE = 6000
Rows = slice | np.ndarray


class Vertex(NamedTuple):
    """β solves `matrix @ β = values`. Each equation is a row of the data, or has the row -1 and only holds a place."""

    rows: np.ndarray
    matrix: np.ndarray
    values: np.ndarray

    @classmethod
    def at(cls, coefficients: np.ndarray) -> "Vertex":
        return cls(np.full(len(coefficients), -1), np.eye(len(coefficients)), coefficients)

    @property
    def coefficients(self) -> np.ndarray:
        return np.linalg.solve(self.matrix, self.values)


class Problem(NamedTuple):
    """Functions of some of the rows, so that a large problem is never held whole."""

    size: int
    terms: Callable[[Rows], np.ndarray]
    """A row for each coefficient, the first all ones."""
    y: np.ndarray
    weights: Callable[[Rows], np.ndarray]

    def at(self, rows: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.terms(rows), self.y[rows], self.weights(rows)

    @property
    def glimpse(self) -> slice:
        return slice(None, None, max(self.size // 1000, 1))


def rough_start(problem: Problem, level: float) -> np.ndarray:
    """A constant; or for a large problem, the solution on a few of its rows."""
    terms, y, weights = problem.at(problem.glimpse)
    start = np.r_[quantiles(y, level, weights + 1e-300), np.zeros(len(terms) - 1)]
    return start if problem.size <= _FEW_ROWS else _walk(terms, y, weights, level, start, 0 * start)[0].coefficients


def solve(problem: Problem, level: float, start: np.ndarray) -> Vertex:
    if problem.size <= _FEW_ROWS:
        return _walk(*problem.at(slice(None)), level, start, np.zeros(len(start)))[0]
    blocks = slices(problem.size, _ROWS_AT_ONCE)
    share, (near, is_below) = _NEAR_ROWS / np.sqrt(problem.size), np.zeros((2, problem.size), dtype=bool)
    while True:
        terms, outside = problem.terms(problem.glimpse), np.zeros(len(start))
        # A change of the coefficients moves the polynomial most where the terms are large.
        distances = np.sort(np.abs(problem.y[problem.glimpse] - start @ terms) / np.abs(terms).sum(axis=0))
        bound = distances[int(share * len(distances))] if share < 1 else np.inf
        for block in blocks:
            terms, y, weights = problem.at(block)
            is_below[block] = (residuals := y - start @ terms) < 0
            near[block] |= np.abs(residuals) <= bound * np.abs(terms).sum(axis=0)
            outside += terms @ (weights * (level - is_below[block]) * ~near[block])
        rows = np.flatnonzero(near)
        vertex, is_least = _walk(*problem.at(rows), level, start, outside)
        coefficients, count = vertex.coefficients, 0
        if np.abs(coefficients - start).max() >= bound:  # a shorter move cannot reach a row that was left out
            crossed = np.concatenate([problem.y[block] < coefficients @ problem.terms(block) for block in blocks])
            count = int(np.count_nonzero(crossed := (crossed != is_below) & ~near))
        if near.all() or (is_least and not count):
            return vertex._replace(rows=np.where(vertex.rows < 0, -1, rows[vertex.rows]))
        if is_least and count < len(rows):
            near |= crossed
            start = coefficients
        else:
            share *= 2


def _walk(
    terms: np.ndarray, y: np.ndarray, weights: np.ndarray, level: float, start: np.ndarray, outside: np.ndarray
) -> tuple[Vertex, bool]:
    """The last vertex, and whether it is the least. `outside` is the pull of the rows that were left out."""
    vertex = Vertex.at(start.copy())
    rows, own = vertex.rows, np.zeros(len(start))
    tolerance = _ROUNDING * weights.sum()
    # A row keeps its side until the walk passes it. The sign of a residual near 0 is rounding, and leads in circles.
    is_below = y < start @ terms
    for _ in range(_MOST_PIVOTS):
        inverse, held = np.linalg.inv(vertex.matrix), rows[rows >= 0]
        residuals = y - (inverse @ vertex.values) @ terms
        pulls = weights * (level - is_below)
        pulls[held] = 0
        # The slope of the loss as the polynomial lets go of each equation, upwards and then downwards.
        force = (terms @ pulls + outside) @ inverse
        slopes = np.concatenate([own * (1 - level) - force, own * level + force])
        if slopes[steepest := slopes.argmin()] >= -tolerance:
            return vertex, True
        leaving = steepest % len(rows)
        speeds = inverse[:, leaving] @ terms * (1 if steepest < len(rows) else -1)
        # The slope rises at each row that the polynomial passes, and the walk stops where it reaches 0.
        least, speeds[held] = 1e-10 * np.abs(speeds).max(), 0
        ahead = np.flatnonzero(np.where(is_below, -speeds, speeds) > least)
        ahead = ahead[(residuals[ahead] / speeds[ahead]).argsort()]
        stop = (weights[ahead] * np.abs(speeds[ahead])).cumsum().searchsorted(-slopes[steepest] - tolerance / 2)
        if stop == len(ahead):
            return vertex, False
        is_below[ahead[:stop]] ^= True
        if rows[leaving] >= 0:
            is_below[rows[leaving]] = steepest < len(rows)
        rows[leaving] = entering = ahead[stop]
        vertex.matrix[leaving], vertex.values[leaving] = terms[:, entering], y[entering]
        own[leaving] = weights[entering]
    raise ArithmeticError("the simplex method did not reach the quantile")
