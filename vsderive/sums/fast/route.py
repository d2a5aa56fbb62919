"""The door to the compiled loops.

`Methods` picks how the sums at given points are taken. Above it, `Mapping` and `Totals` interpolate a function of
the sums wherever that is exact, so as to ask for the sums at few points.
"""

from collections.abc import Callable

import numpy as np

from vsderive.shape import Shape
from vsderive.sums.fast.mapping import Mapping
from vsderive.sums.fast.neighbours import neighbour_distance
from vsderive.sums.fast.probes import Evaluator
from vsderive.sums.fast.simd import LANES
from vsderive.sums.fast.total import Totals
from vsderive.sums.observations import Observations
from vsderive.sums.terms import Bandwidth, Criterion, Request, Sums, Term


class FastRoute:
    """`KernelSums` describes each method."""

    def __init__(self, observations: Observations, shape: Shape) -> None:
        self._evaluator = Evaluator(observations.methods, shape, observations.positions.removed)

    def at(self, points: np.ndarray, h: Bandwidth, terms: tuple[Term, ...]) -> Sums:
        return self._evaluator.sums(self._evaluator.at_points(points), h, terms)

    def at_rows(self, rows: np.ndarray, h: Bandwidth, terms: tuple[Term, ...], leave_out: bool) -> Sums:
        return self._evaluator.sums(self._evaluator.at_rows(rows, leave_out), h, terms)

    def map(
        self,
        function: Callable[..., np.ndarray],
        points: np.ndarray,
        requests: list[Request],
        scale: np.ndarray | float,
        tolerance: float,
    ) -> np.ndarray:
        return Mapping(self._evaluator, function, requests, scale, tolerance).at_queries(points)

    def totals(self, criterion: Criterion) -> Totals:
        return Totals(self._evaluator, criterion)

    def neighbour_distance(self, points: np.ndarray, k: int, units: np.ndarray) -> np.ndarray:
        return neighbour_distance(self._evaluator.methods.sample, points, k, units)

    def nodes(self, width: float) -> np.ndarray:
        return self._evaluator.methods.gaussian_line.level_within(width).table[:, :-LANES]
