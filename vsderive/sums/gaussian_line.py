"""Gaussian sums in one column, at a cost for each query that does not depend on n."""

import math
from functools import cached_property

import numpy as np

from vsderive.sums.boxes import Level, coarsen, exact_level, unsorted_level
from vsderive.sums.chebyshev import NODES
from vsderive.sums.compiling import compiled, inner, workspace
from vsderive.sums.plan import TILE, Plan, Program
from vsderive.sums.sample import Sample
from vsderive.sums.simd import LANES, POWERS
from vsderive.sums.threads import in_chunks
from vsderive.sums.tile import FAR, add_tile, clear_sums, gaussian_tile, read_sum

_TOLERANCE = 1e-12
_ROUNDING = 2e-15
_SORT_BELOW = 8000
_GRAIN_LEVELS = 4  # boxes with POWERS nodes are this many halvings finer than boxes with NODES


class GaussianLine:
    """Levels of boxes, built as bandwidths call for them. A query that a level cannot serve tries finer ones."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._sorted: dict[int, Level] = {}
        self._unsorted: dict[int, Level] = {}
        self._grain: float = math.inf

    def sums(self, points: np.ndarray, h: np.ndarray, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
        """The basic terms with the log scale as a last row, and the queries at which they are not accurate."""
        out = np.empty((len(plan.basics) + 1, len(points)))
        widest = 3.0 / (1 + plan.degree / 20) / math.sqrt(1 + plan.squared)
        if len(h) == 1:
            groups = [(math.frexp(widest * h[0, 0])[1] - 1, np.arange(len(points)))]
        else:
            levels = np.frexp(widest * h[:, 0])[1] - 1
            least = int(levels.min())
            groups = [
                (least + int(k), (levels == least + k).nonzero()[0]) for k in np.bincount(levels - least).nonzero()[0]
            ]
        failed = [self._serve(level, queries, points, h, plan, out) for level, queries in groups]
        return out, np.concatenate(failed)

    def _serve(
        self, level: int, queries: np.ndarray, points: np.ndarray, h: np.ndarray, plan: Plan, out: np.ndarray
    ) -> np.ndarray:
        if self._has_unsorted(level):
            for finer in (0, 2, 4):
                chosen = max(level - finer, int(self._grain))
                queries = self._try(self._level(self._unsorted, chosen), queries, points, h, plan, out)
                if not len(queries):
                    return queries
            level -= 2
        for finer in (0, 2, 4, 6):
            queries = self._try(self._level(self._sorted, level - finer), queries, points, h, plan, out)
            if len(queries) * self.sample.design.count < 1e6:
                break
        return queries

    def _try(
        self, level: Level, queries: np.ndarray, points: np.ndarray, h: np.ndarray, plan: Plan, out: np.ndarray
    ) -> np.ndarray:
        accurate, reach = np.empty(len(queries), dtype=np.bool_), self.sample.design.reach_squared(plan.degree)

        def job(start: int, stop: int) -> None:
            source = level.table, level.replaced, level.grain, reach
            scratch = workspace(plan.workspace_size), np.empty((2, 1))
            _sums(
                *source,
                points,
                h,
                queries[start:stop],
                plan.program,
                plan.spreads[0],
                *scratch,
                out,
                accurate[start:stop],
            )

        in_chunks(job, len(queries), 250)
        return queries[~accurate]

    @cached_property
    def _bulk(self) -> float:
        """About the width of the bulk of the data."""
        x = self.sample.design.X[:, 0]
        some = np.sort(x[:: len(x) // 128])
        return float(some[-len(some) // 8] - some[len(some) // 8])

    def _has_unsorted(self, level: int) -> bool:
        """Whether there are boxes fine enough for this level that needed no sort. Makes them if that pays."""
        needed, count = level - _GRAIN_LEVELS, self.sample.design.count
        if self._grain <= needed:
            return True
        if count < _SORT_BELOW or self.sample.is_arranged:
            return False
        # Somewhat finer boxes cost no more, and serve the rest of a search.
        grain = min(needed - 2 * bool(self._unsorted), math.frexp(self._bulk / math.sqrt(count))[1])
        expected = 2 * self._bulk / 2.0**grain + 16
        base = unsorted_level(self.sample, grain, int(expected)) if expected < count / 16 else None
        if base is not None:
            self._unsorted, self._grain = {grain: base}, grain
        return base is not None

    def _level(self, levels: dict[int, Level], level: int) -> Level:
        known = levels.copy()  # another thread may be adding to it
        if level in known:
            return known[level]
        finer = [k for k in known if k < level]
        made = coarsen(known[max(finer)] if finer else exact_level(self.sample.table), level)
        if levels is self._sorted:
            # Levels nearly as large as the sample are kept only one at a time.
            for k, other in known.items():
                if min(other.table.shape[1], made.table.shape[1]) > max(1e5, self.sample.design.count / 8):
                    levels.pop(k, None)
        levels[level] = made
        return made


@inner
def first_not_below(table: np.ndarray, row: int, count: int, value: float) -> int:
    """Bisection on one sorted row."""
    low = 0
    while count > 1:
        half = count // 2
        low += half * (table[row, np.uint64(low + half - 1)] < value)
        count -= half
    return low + (count > 0 and table[row, low] < value)


@inner
def _log_interpolation_error(nodes: int, radius: float, gap: float) -> float:
    """For exp(-u**2 / 2) on an interval of this radius, `gap` from 0: by Cramér's bound, or far out by u**nodes."""
    derivative = 0.5 * math.lgamma(nodes + 1.0) - 0.25 * gap * gap
    if gap * gap > nodes:
        outer = 0.5 * nodes * math.log(gap * gap + 0.4 * nodes) - 0.5 * gap * gap
        derivative = outer if outer < derivative else derivative
    return derivative + nodes * math.log(0.5 * radius) - math.lgamma(nodes + 1.0) + 1.0


@inner
def _is_accurate(
    replaced: np.ndarray, grain: float, x: float, h: float, radius: float, log_scale: float, mass: float, spread: float
) -> bool:
    """Whether the error from the replaced boxes in reach is negligible beside the sums of K and of K U**2."""
    first = last = first_not_below(replaced, 1, replaced.shape[1], x - radius)
    weight = 0.0
    while last < replaced.shape[1] and replaced[0, last] <= x + radius:
        weight += replaced[2, last]
        last += 1
    if weight == 0 or (log_scale > -0.5 and weight < 50 * mass and weight < 500 * spread):
        return True
    mass_error, spread_error = 0.0, 0.0
    for box in range(first, last):
        low, high = (replaced[0, box] - x) / h, (replaced[1, box] - x) / h
        gap, far = low if low > 0 else -high if high < 0 else 0.0, high if high > -low else -low
        error = _ROUNDING * math.exp(-0.5 * gap * gap - log_scale)
        error += math.exp(_log_interpolation_error(NODES, 0.5 * (high - low), gap) - log_scale)
        if grain > 0:
            error += math.exp(_log_interpolation_error(POWERS, 0.5 * grain / h, gap) - log_scale)
        mass_error += replaced[2, box] * error
        spread_error += replaced[2, box] * error * (far * far if far < 1 else 1.0)
    return mass_error <= _TOLERANCE * mass and spread_error <= 10 * _TOLERANCE * spread


@compiled
def _sums(
    table: np.ndarray,
    replaced: np.ndarray,
    grain: float,
    reach: float,
    points: np.ndarray,
    h: np.ndarray,
    queries: np.ndarray,
    program: Program,
    spread: int,
    work: np.ndarray,
    place: np.ndarray,
    out: np.ndarray,
    accurate: np.ndarray,
) -> None:
    count = table.shape[1] - LANES
    for k in range(len(queries)):
        q = queries[k]
        x, width = points[q, 0], h[q if len(h) > 1 else 0, 0]
        place[0, 0], place[1, 0] = x, width
        after = first_not_below(table, 0, count, x)
        left = x - table[0, after - 1] if after > 0 else math.inf
        right = table[0, after] - x if after < count else math.inf
        gap = (left if left < right else right) / width
        radius = width * math.sqrt(gap * gap + reach) * (1 + 1e-14) + 4e-16 * abs(x)
        start, stop = first_not_below(table, 0, after, x - radius), first_not_below(table, 0, count, x + radius)
        clear_sums(program, work)
        # Starting from the nearest distance, less a hair, saves rescaling. Very far out the hair would be too much.
        nearest = gap * gap * (1 - 1e-15) if gap < 1e3 else FAR / 2
        for i in range(start, stop, TILE):
            size = TILE if i + TILE < stop else stop - i
            nearest = gaussian_tile(table, i, size, place, -1, nearest, program, work)
            add_tile(table, i, size, program, work)
        for basic in range(len(program.outputs)):
            out[basic, q] = read_sum(program, work, basic)
        out[len(program.outputs), q] = -0.5 * nearest
        accurate[k] = _is_accurate(replaced, grain, x, width, radius, -0.5 * nearest, out[0, q], out[spread, q])
