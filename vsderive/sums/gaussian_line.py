"""Gaussian sums in one column, at a cost for each query that does not depend on n."""

import math
from collections.abc import Iterator
from functools import cached_property, lru_cache

import numpy as np

from vsderive.sums.boxes import Level, coarsen, exact_level, unsorted_level
from vsderive.sums.compiling import workspace
from vsderive.sums.lattice import HIGHEST_POWER, resolution
from vsderive.sums.line_loops import MARGIN, Frame, gather_line, spread_line, window_sums
from vsderive.sums.plan import Plan
from vsderive.sums.sample import Sample, positions
from vsderive.sums.simd import LANES
from vsderive.sums.threads import in_chunks

_FEWEST_FOR_LATTICE = 100
_FEWEST_FOR_LEVEL = 100  # queries, doubled for each step to a finer level that serves them instead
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
        widest = 3.2 / (1 + plan.degree / 20) / math.sqrt(1 + plan.squared)
        failed = [
            self._serve(level, queries, points, h, plan, out) for level, queries in _by_level(widest, h, len(points))
        ]
        return out, failed[0] if len(failed) == 1 else np.concatenate(failed)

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
        accurate, reach = np.zeros(len(queries), dtype=np.bool_), self.sample.design.reach_squared(plan)
        bounds, spread = (level.replaced, level.grain, reach), plan.spreads[0]
        worthwhile = len(queries) >= _FEWEST_FOR_LATTICE and plan.degree <= HIGHEST_POWER
        lattice = self._lattice(level, queries, points, h, plan) if worthwhile else None

        def job(start: int, stop: int) -> None:
            request, work, flags = (
                (points, h, queries[start:stop]),
                workspace(plan.workspace_size + 1024),
                accurate[start:stop],
            )
            if lattice:
                gather_line(*lattice, *bounds, *request, _wanted(plan), spread, work, out, flags)
            window_sums(level.table, *bounds, *request, plan.program, spread, work, np.empty((3, 1)), out, flags)

        in_chunks(job, len(queries), 80 if lattice else 250)
        return queries[~accurate]

    def _lattice(
        self, level: Level, queries: np.ndarray, points: np.ndarray, h: np.ndarray, plan: Plan
    ) -> tuple[np.ndarray, Frame] | None:
        """A lattice under most of the queries, and its frame, if spreading onto one takes less than it saves."""
        x, widths = points[:, 0].take(queries), h[:, 0].take(queries) if len(h) > 1 else h[0]
        least, most = (float(widths.min()), float(widths.max())) if len(h) > 1 else (float(h[0, 0]),) * 2
        narrowest = least / math.sqrt(1 + plan.squared)
        relative_step, deviations = resolution(plan)
        step, middle = narrowest * relative_step, sorted(x[:: len(x) // 6].tolist())[3]
        # Positions along the lattice must stay exact to 1e-13 of a bandwidth.
        room, margin = min(4 * len(x) * step, 2000 * least), MARGIN * most + step
        low, high = max(float(x.min()), middle - room) - margin, min(float(x.max()), middle + room) + margin
        first, last = positions(level.table).searchsorted([low, high])
        if most > 2.5 * least or last - first > 4 * len(x) or abs(middle) > 2.0**40 * least:
            return None
        rows, nodes = 1 + max(basic.row for basic in plan.basics), int((high - low) / step) // LANES * LANES + 4 * LANES
        lattice = workspace(rows * nodes).reshape(rows, nodes)
        frame = low, step, narrowest / math.sqrt(2), deviations, 1e-8 * self.sample.design.total_weight
        spread_line(level.table, frame, lattice)
        return lattice, frame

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


def _by_level(widest: float, h: np.ndarray, count: int) -> Iterator[tuple[int, np.ndarray]]:
    """The queries for each level whose boxes are up to `widest` bandwidths across, from the finest up."""
    if len(h) == 1:
        yield math.frexp(widest * h[0, 0])[1] - 1, np.arange(count)
        return
    levels = np.frexp(widest * h[:, 0])[1] - 1
    least = int(levels.min())
    sizes = np.bincount(levels - least).tolist()
    firsts: list[int] = []
    for k, size in enumerate(sizes):
        if size and (
            not firsts or sizes[firsts[-1]] >= _FEWEST_FOR_LATTICE or size << (k - firsts[-1]) > _FEWEST_FOR_LEVEL
        ):
            firsts.append(k)
    for first, after in zip(firsts, [*firsts[1:], len(sizes)], strict=True):
        yield least + first, ((levels >= least + first) & (levels < least + after)).nonzero()[0]


@lru_cache(maxsize=64)
def _wanted(plan: Plan) -> np.ndarray:
    rows = sorted((basic.squared, *basic.power, basic.row, index) for index, basic in enumerate(plan.basics))
    return np.array(rows, dtype=np.intp)
