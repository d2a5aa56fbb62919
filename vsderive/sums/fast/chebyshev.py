"""Polynomial interpolation on intervals: the nodes, and sums and values of Chebyshev polynomials."""

from functools import cache

import numpy as np
from numpy.polynomial.chebyshev import chebder, chebvander

from vsderive.sums.fast.compiling import compiled, workspace
from vsderive.sums.fast.simd import LANES, if_less, lane_numbers, lane_sum, load, splat, store
from vsderive.sums.fast.threads import in_chunks

NODES = 24
NARROWEST = 2.0**-40
"""An interval narrower than this share of its position has too few doubles in it to hold distinct nodes."""


@cache
def unit_nodes(count: int) -> np.ndarray:
    """Chebyshev's extrema in rising order, so both ends are among them."""
    return np.sin(np.pi * (np.arange(count) / (count - 1) - 0.5))


@cache
def _to_series(count: int) -> np.ndarray:
    return np.linalg.inv(chebvander(unit_nodes(count), count - 1))


@cache
def _slopes(count: int) -> np.ndarray:
    """The matrix that turns values at the nodes into derivatives there."""
    return chebvander(unit_nodes(count), count - 2) @ chebder(_to_series(count))


class Nodes:
    """Interpolation nodes on several intervals.

    On an interval that is narrow for its distance from 0, rounding moves the nodes enough to matter. A small move is
    allowed for to first order, and a large one by solving for the true places.
    """

    def __init__(self, low: np.ndarray, high: np.ndarray, count: int = NODES) -> None:
        self.count, width = count, high - low
        self.x = low[:, None] + width[:, None] * (0.5 + 0.5 * unit_nodes(count))
        self.x[:, -1] = high
        self._moves, self._far = None, np.empty(0, dtype=np.intp)
        if (np.abs(low) > 2048 * width).any():
            unit = 2 * (self.x - low[:, None]) / np.where(width > 0, width, 1.0)[:, None] - 1
            self._moves = (unit - unit_nodes(count)) * (width > 0)[:, None]
            self._far = ((np.abs(low) > 2.0**22 * width) & (width > 0)).nonzero()[0]
        if len(self._far):
            self._far_to_series = np.linalg.inv(chebvander(unit[self._far], count - 1))

    def series(self, values: np.ndarray) -> np.ndarray:
        """Chebyshev coefficients from values at the nodes; both are (..., intervals, nodes)."""
        moved = values if self._moves is None else values - self._moves * (values @ _slopes(self.count).T)
        series = moved @ _to_series(self.count).T
        if len(self._far):
            series[..., self._far, :] = np.einsum("bkj,...bj->...bk", self._far_to_series, values[..., self._far, :])
        return series

    def weights(self, moments: np.ndarray) -> np.ndarray:
        """Weights on the nodes that have the given Chebyshev moments."""
        weights = moments @ _to_series(self.count)
        if self._moves is not None:
            weights -= (self._moves * weights) @ _slopes(self.count)
        if len(self._far):
            weights[..., self._far, :] = np.einsum("bkj,...bk->...bj", self._far_to_series, moments[..., self._far, :])
        return weights


def moments(table: np.ndarray, starts: np.ndarray, stops: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """(weights, runs, NODES): each row of weights in a one-column table, times T_k on [low, high], over each run."""
    out = np.empty((len(table) - 1, len(starts), NODES))

    def job(first: int, last: int) -> None:
        _moments(table, starts, stops, low, high, first, last, workspace(len(out) * NODES * LANES), out)

    in_chunks(job, len(starts), 1.5 * len(out) * float((stops - starts).sum()) / len(starts))
    return out


@compiled
def _moments(
    table: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    first: int,
    last: int,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    for run in range(first, last):
        scale = 2 / (high[run] - low[run]) if high[run] > low[run] else 0.0
        for row in range(len(out)):
            for k in range(NODES):
                store(work, k * LANES, splat(0.0))
            for i in range(starts[run], stops[run], 2 * LANES):
                # Two vectors at a time hide the latency of the recurrence, which is run on weight * T_k itself.
                left, j = float(stops[run] - i), i + LANES if i + LANES < stops[run] else i
                s = if_less(lane_numbers(), left, (load(table, i) - low[run]) * scale - 1.0, 0.0)
                t = if_less(lane_numbers(), left - LANES, (load(table, j) - low[run]) * scale - 1.0, 0.0)
                a = if_less(lane_numbers(), left, load(table, (row + 1) * table.shape[1] + i), 0.0)
                b = if_less(lane_numbers(), left - LANES, load(table, (row + 1) * table.shape[1] + j), 0.0)
                next_a, next_b, s, t = a * s, b * t, s + s, t + t
                for k in range(NODES):
                    store(work, k * LANES, load(work, k * LANES) + (a + b))
                    a, next_a, b, next_b = next_a, s * next_a - a, next_b, t * next_b - b
            for k in range(NODES):
                out[row, run, k] = lane_sum(load(work, k * LANES))


@compiled
def evaluate(
    series: np.ndarray,
    x: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    order: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[:, order[i]] = series[:, run] at x[i], for each run of a sorted and padded x. Clenshaw's recurrence."""
    for run in range(len(starts)):
        low, high = x[starts[run]], x[stops[run] - 1]
        scale = 2 / (high - low) if high > low else 0.0
        for row in range(len(out)):
            degree = NODES - 1
            while degree > 0 and series[row, run, degree] == 0:
                degree -= 1
            for i in range(starts[run], stops[run], 2 * LANES):
                j = i + LANES if i + LANES < stops[run] else i
                s, t = (load(x, i) - low) * (2 * scale) - 2.0, (load(x, j) - low) * (2 * scale) - 2.0
                a = b = c = d = splat(0.0)
                for k in range(degree, 0, -1):
                    a, b, c, d = s * a + (series[row, run, k] - b), a, t * c + (series[row, run, k] - d), c
                store(work, 0, s * a * 0.5 + (series[row, run, 0] - b))
                store(work, LANES, t * c * 0.5 + (series[row, run, 0] - d))
                for lane in range(np.uint64(2 * LANES if i + 2 * LANES < stops[run] else stops[run] - i)):
                    out[row, np.uint64(order[np.uint64(i) + lane])] = work[lane]


@compiled
def _run_starts(x: np.ndarray, scale: float, starts: np.ndarray) -> int:
    """Returns how many entries were filled, or 0 if there is no room for them."""
    found, i = 0, 0
    while i < len(x):
        if found + 1 == len(starts):
            return 0
        starts[found] = i
        found += 1
        key, step = np.floor(x[i] * scale), 1
        while i + step < len(x) and np.floor(x[i + step] * scale) == key:
            i += step
            step *= 2
        while step > 1:
            step //= 2
            if i + step < len(x) and np.floor(x[i + step] * scale) == key:
                i += step
        i += 1
    starts[found] = len(x)
    return found + 1


def dyadic_runs(x: np.ndarray, level: int) -> np.ndarray:
    """Where each run of a sorted x within one box [k, k + 1) * 2**level starts, and then len(x)."""
    starts = np.empty(min(len(x), 1 << 14) + 1, dtype=np.intp)
    while not (found := _run_starts(x, 2.0**-level, starts)):
        starts = np.empty(min(len(x) + 1, 8 * len(starts)), dtype=np.intp)
    return starts[:found]


def expand_runs(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Every index in the runs."""
    sizes = stops - starts
    return (stops - sizes.cumsum()).repeat(sizes) + np.arange(sizes.sum())
