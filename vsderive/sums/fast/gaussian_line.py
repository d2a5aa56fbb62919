"""Gaussian sums in one column, at a cost for each query that does not depend on n."""

import math
from functools import cached_property, lru_cache

import numpy as np

from vsderive.sums.fast.boxes import Ladder, Level, by_level, exact_level
from vsderive.sums.fast.compiling import workspace
from vsderive.sums.fast.lattice import HIGHEST_POWER, resolution
from vsderive.sums.fast.line_loops import MARGIN, Frame, gather_line, spread_line, window_sums
from vsderive.sums.fast.plan import Plan
from vsderive.sums.fast.sample import positions
from vsderive.sums.fast.simd import LANES
from vsderive.sums.fast.threads import in_chunks
from vsderive.sums.fast.unsorted import unsorted_level

_FEWEST_FOR_LATTICE = 100  # queries
_SORT_BELOW = 8000  # a smaller sample is sorted as quickly as it is hashed
_FEWEST_FOR_BOXES = 1500  # observations
_MOST_BOXES = 20_000  # more would not stay in the cache, and a sort is then quicker
_GRAIN_LEVELS = 4  # boxes with POWERS nodes are this many halvings finer than boxes with NODES


class GaussianLine:
    """Levels of boxes, built as bandwidths call for them. A query that a level cannot serve tries finer ones."""

    def __init__(self, ladder: Ladder) -> None:
        self.sample, self._sorted = ladder.sample, ladder
        self._unsorted: tuple[int, Ladder] | None = None
        """The finest level that was made with no sort, and those made from it."""

    def sums(self, points: np.ndarray, h: np.ndarray, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
        """The basic terms with the log scale as a last row, and the queries at which they are not accurate."""
        out = np.empty((len(plan.basics) + 1, len(points)))
        widest = 3.2 / (1 + plan.degree / 20) / math.sqrt(1 + plan.squared)
        failed = [
            self._serve(level, queries, points, h, plan, out) for level, queries in by_level(widest, h, len(points))
        ]
        return out, failed[0] if len(failed) == 1 else np.concatenate(failed)

    def level_within(self, width: float) -> Level:
        """The coarsest level whose boxes are at most this wide."""
        level = math.frexp(width)[1] - 1
        unsorted = self._unsorted_for(level)
        return (unsorted[1] if unsorted else self._sorted).level(level)

    def _serve(
        self, level: int, queries: np.ndarray, points: np.ndarray, h: np.ndarray, plan: Plan, out: np.ndarray
    ) -> np.ndarray:
        if self._is_sparse(level, len(queries)):
            return self._try(exact_level(self.sample.table), queries, points, h, plan, out)
        if unsorted := self._unsorted_for(level):
            grain, ladder = unsorted
            for finer in (0, 2, 4):
                queries = self._try(ladder.level(max(level - finer, grain)), queries, points, h, plan, out)
                if not len(queries):
                    return queries
            level -= 2
        for finer in (0, 2, 4, 6):
            queries = self._try(self._sorted.level(level - finer), queries, points, h, plan, out)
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
            window_sums(level.table, *bounds, *request, plan.program, spread, work, np.empty((4, 1)), out, flags)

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
        if most > 2.5 * least or last - first > 4 * len(x):
            return None
        rows, nodes = 1 + max(basic.row for basic in plan.basics), int((high - low) / step) // LANES * LANES + 4 * LANES
        lattice = workspace(rows * nodes).reshape(rows, nodes)
        # Where every U is small a lattice gives its high powers with few digits, so those need larger sums to pass.
        share = 0.005 if plan.degree <= 2 else 0.03
        frame = low, step, narrowest / math.sqrt(2), deviations, share, 1e-8 * self.sample.design.total_weight
        spread_line(level.table, frame, lattice)
        return lattice, frame

    @cached_property
    def _bulk(self) -> float:
        """About the width of the bulk of the data."""
        x = self.sample.design.X[:, 0]
        some = np.sort(x[:: len(x) // 128 or 1])
        return float(some[-len(some) // 8] - some[len(some) // 8])

    def _is_sparse(self, level: int, queries: int) -> bool:
        """Whether making this level would take longer than spreading the observations themselves onto a lattice."""
        return self.sample.design.count < min(_FEWEST_FOR_BOXES, 2 * queries) and 2.0 ** (level + 1) < self._bulk

    def _unsorted_for(self, level: int) -> tuple[int, Ladder] | None:
        """Boxes that are fine enough for this level and need no sort, if they exist or it pays to make them."""
        needed, count, known = level - _GRAIN_LEVELS, self.sample.design.count, self._unsorted
        if known and known[0] <= needed:
            return known
        if count < _SORT_BELOW or self.sample.is_arranged:
            return None
        # A search will soon ask for smaller bandwidths, so the boxes are made as fine as they can cheaply be: about
        # √n of them, or half as many if each also holds channels.
        affordable = (2 if len(self.sample.channels) else 1) * self._bulk / math.sqrt(count)
        grain = min(needed - 2 * bool(known), math.frexp(affordable)[1])
        expected = 2 * self._bulk / 2.0**grain + 16
        base = unsorted_level(self.sample, grain, int(expected)) if expected < min(count / 16, _MOST_BOXES) else None
        if base is None:
            return None
        self._unsorted = made = grain, Ladder(self.sample, {grain: base})
        return made


@lru_cache(maxsize=64)
def _wanted(plan: Plan) -> np.ndarray:
    rows = sorted((basic.squared, *basic.power, basic.row, index) for index, basic in enumerate(plan.basics))
    return np.array(rows, dtype=np.intp)
