"""Weighted quantile regression, solved exactly: the β that minimises Σ wᵢ ρ(yᵢ − βᵀpᵢ) for the check loss ρ.

The least is at a vertex, where the polynomial passes through as many rows as it has coefficients. The simplex method
walks from vertex to vertex. Only rows near the polynomial can change sides on the way, so a large problem keeps those
and replaces the rest by their sum, and then confirms that none of the rest did (Portnoy and Koenker, 1997).
"""

from typing import NamedTuple

import numpy as np

_MOST_PIVOTS = 2000
_ROUNDING = 1e-13
_SMALL_PROBLEM = 1500  # rows
_NEAR_ROWS = 6.0  # times the square root of the number of rows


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


def solve(terms: np.ndarray, y: np.ndarray, weights: np.ndarray, level: float, start: np.ndarray) -> Vertex:
    """`terms` has a row for each coefficient, the first all ones. No further row of data may lie on a vertex."""
    if len(y) <= _SMALL_PROBLEM:
        return _walk(terms, y, weights, level, start, np.zeros(len(terms)))[0]
    # A change of the coefficients moves the polynomial most where the terms are large.
    leverage, share = np.abs(terms).sum(axis=0), _NEAR_ROWS / np.sqrt(len(y))
    residuals, near = y - start @ terms, np.zeros(len(y), dtype=bool)
    while True:
        distances = np.abs(residuals) / leverage
        glimpse = distances[:: len(y) // 1000]
        near |= distances <= (np.sort(glimpse)[int(share * len(glimpse))] if share < 1 else np.inf)
        is_below, rows = residuals < 0, np.flatnonzero(near)
        pulls = weights * (level - is_below)
        pulls[rows] = 0
        vertex, is_least = _walk(terms[:, rows], y[rows], weights[rows], level, start, terms @ pulls)
        moved = y - (coefficients := vertex.coefficients) @ terms
        crossed = ((moved < 0) != is_below) & ~near
        count = np.count_nonzero(crossed)
        if near.all() or (is_least and not count):
            return vertex._replace(rows=np.where(vertex.rows < 0, -1, rows[vertex.rows]))
        if is_least and count < len(rows):
            near |= crossed
            start, residuals = coefficients, moved
        else:
            share *= 3


def _walk(
    terms: np.ndarray, y: np.ndarray, weights: np.ndarray, level: float, start: np.ndarray, outside: np.ndarray
) -> tuple[Vertex, bool]:
    """The last vertex, and whether it is the least. `outside` is the pull of the rows that were left out."""
    vertex = Vertex.at(start.copy())
    rows, own = vertex.rows, np.zeros(len(start))
    tolerance = _ROUNDING * weights.sum()
    for _ in range(_MOST_PIVOTS):
        inverse, held = np.linalg.inv(vertex.matrix), rows[rows >= 0]
        residuals = y - (inverse @ vertex.values) @ terms
        pulls = weights * (level - (residuals < 0))
        pulls[held] = residuals[held] = 0
        # The slope of the loss as the polynomial lets go of each equation, upwards and then downwards.
        force = (terms @ pulls + outside) @ inverse
        slopes = np.concatenate([own * (1 - level) - force, own * level + force])
        if slopes[steepest := slopes.argmin()] >= -tolerance:
            return vertex, True
        leaving = steepest % len(rows)
        speeds = inverse[:, leaving] @ terms * (1 if steepest < len(rows) else -1)
        # The slope rises at each row that the polynomial passes, and the walk stops where it reaches 0.
        ahead = np.flatnonzero((residuals * speeds > 0) & (np.abs(speeds) > 1e-10 * np.abs(speeds).max()))
        ahead = ahead[(residuals[ahead] / speeds[ahead]).argsort()]
        stop = (weights[ahead] * np.abs(speeds[ahead])).cumsum().searchsorted(-slopes[steepest] - tolerance / 2)
        if stop == len(ahead):
            break
        rows[leaving] = entering = ahead[stop]
        vertex.matrix[leaving], vertex.values[leaving], own[leaving] = (
            terms[:, entering],
            y[entering],
            weights[entering],
        )
    return vertex, False
