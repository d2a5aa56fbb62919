"""The global minimum of a cross-validation criterion, which can lie far from the valley that a plug-in points to.

Small samples have the most valleys and cost the least, so they are scanned the most closely.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from vsderive.estimators.data.distinct import Distinct
from vsderive.estimators.kernels import is_rough
from vsderive.estimators.rules.search import Search, minimize_bandwidth, minimize_bandwidths
from vsderive.records import CompiledKernel

Criterion = Callable[[np.ndarray], np.ndarray]  # from a row for each bandwidth to a value for each
_WORK = 40_000  # observations times evaluations that a closer scan may add
_FEWEST_EVALUATIONS, _MOST_EVALUATIONS = 16, 300
_MOST_CELLS = 2000  # that the finest bandwidth scanned divides a column into
_CLUSTERED = 3.0  # scales that a column covers; 4.1 if it is normal, 3.5 if uniform and 3.3 if exponential


@dataclass(frozen=True)
class Range:
    """Where to look, with an entry for each bandwidth."""

    lowest: np.ndarray
    finest: np.ndarray
    """Scans begin here, and go on to `lowest` only while the criterion falls."""
    high: np.ndarray
    """They end here, and likewise go on to `highest`."""
    highest: np.ndarray


def finest_bandwidth(data: Distinct, factor: float, floor: np.ndarray) -> np.ndarray:
    """Where windows hold next to no neighbours, or little but ties. `factor` converts a Gaussian bandwidth."""
    cells = min(data.size ** (2 / (data.dim + 1)), _MOST_CELLS)
    return np.maximum(factor * data.covered / (2 * cells), 3 * floor)


def may_have_far_valleys(data: Distinct) -> bool:
    """A small sample may by chance, and a large one if it has clusters, which the rounding of a huge one can hide."""
    return bool(_spare_evaluations(data) or data.rounding_step or (data.covered < _CLUSTERED * data.scale).any())


def least_of_one(criterion: Criterion, low: float, span: Range, data: Distinct, kernel: CompiledKernel) -> Search:
    """The scan is coarser below `low`, where evaluations are slow."""
    rough = is_rough(kernel)
    lowest, finest, high, highest = (float(end[0]) for end in (span.lowest, span.finest, span.high, span.highest))

    def scan(start: float, stop: float, limit: float, coarsest: float) -> Search:
        affordable = (stop / start) ** (1 / max(_spare_evaluations(data), 1))
        return minimize_bandwidth(
            lambda h: criterion(np.array([[h]]))[0],
            start,
            stop,
            limits=(lowest, limit),
            ratio=min(max(affordable, 1.01 if rough else 1.15), coarsest),
            tolerance=1e-3 if rough else 1e-4,
            many=lambda widths: criterion(np.array(widths)[:, None]),
        )

    found = scan(low, high, highest, 1.2 if rough else 1.35)
    if max(finest, lowest) >= low:
        return found
    below = scan(finest, low, low, 2.5)
    return _better(found, replace(below, edges=("lower" if below.edge == "lower" else None,)))


def least_of_several(criterion: Criterion, found: Search, span: Range, data: Distinct) -> Search:
    """`found`, the bottom of one valley, or that of a deeper one."""
    if not may_have_far_valleys(data):
        return found
    spare = _spare_evaluations(data) // (len(found.h) - 1)
    low, high = (np.clip(end, span.lowest, span.highest) for end in (span.finest, span.high))
    starts = [found.h]
    if spare >= 100:
        points = low * (high / low) ** _even_points(spare, len(low))
        starts += list(points[np.argsort(criterion(points), kind="stable")[: spare // 100]])
    for start in [_swept(criterion, start, low, high) for start in starts]:
        if not np.allclose(start, found.h, rtol=0.02, atol=0):
            found = _better(found, descend(criterion, start, span))
    return found


def descend(criterion: Criterion, start: np.ndarray, span: Range) -> Search:
    """To the bottom of the valley that holds `start`, for several bandwidths."""
    return minimize_bandwidths(
        lambda h: criterion(h[None])[0], span.lowest, span.highest, start=start, tolerance=5e-3, rounds=20
    )


def _spare_evaluations(data: Distinct) -> int:
    affordable = int(_WORK / data.size)
    return min(affordable, _MOST_EVALUATIONS) if affordable >= _FEWEST_EVALUATIONS else 0


def _better(found: Search, other: Search) -> Search:
    return other if other.value < found.value and not math.isclose(other.value, found.value) else found


def _swept(criterion: Criterion, h: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The best point after scanning all the bandwidths together, and then each alone, across the whole range."""
    shares = np.linspace(0, 1, math.ceil(np.log2(high / low).max()) + 1)[:, None]
    ladder, value = low * (high / low) ** shares, criterion(h[None])[0]
    for moving in [np.ones(len(h), dtype=bool), *np.eye(len(h), dtype=bool)]:
        line = np.where(moving, ladder, h)
        values = np.fmin(criterion(line), np.inf)
        if values.min() < value and not math.isclose(values.min(), value):
            h, value = line[values.argmin()], values.min()
    return h


def _even_points(count: int, dim: int) -> np.ndarray:
    """A Kronecker sequence in the unit cube, whose steps are the powers of the root of x^(dim + 1) = x + 1."""
    root = np.roots([1, *[0] * (dim - 1), -1, -1]).real.max()
    return (0.5 + np.arange(count)[:, None] / root ** np.arange(1, dim + 1)) % 1
