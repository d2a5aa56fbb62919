"""Sums in two columns by way of lattices, at a cost for each observation and query that does not depend on n.

They are exact for a Gaussian. For a compact kernel they are binned, which only a search for a bandwidth may use.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from vsderive.sums.fast.chebyshev import NARROWEST, expand_runs, unit_nodes
from vsderive.sums.fast.compiling import workspace
from vsderive.sums.fast.lattice import FACTORS_AT_ONCE, WIDEST, Axes, gather, resolution, spread
from vsderive.sums.fast.plan import Plan
from vsderive.sums.fast.sample import LEAF
from vsderive.sums.fast.simd import LANES
from vsderive.sums.fast.threads import in_chunks
from vsderive.sums.fast.tree import Tree
from vsderive.sums.terms import frozen, rows_of

FEWEST_QUERIES = 48
_PATCH = 160  # bandwidths across the queries that share a lattice
_REACH = 11.0
_SHORT_PASS = 60_000  # observations and queries
_FEW_VALUES = 2 * LANES
_BINS = LANES - 0.01  # in the radius of a compact kernel
_LEAST_BINNED = 8  # observations in a window, below which binning would show


class Plane:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    def sums(self, points: np.ndarray, h: np.ndarray, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
        """The basic terms with the log scale as a last row, and the queries at which they are not accurate."""
        out, floor = np.zeros((len(plan.basics) + 1, len(points))), np.full(len(points), np.inf)
        for queries in _patches(points, h):
            floor[queries] = self._patch(points, h, queries, plan, out)
        accurate, coarse = out[0] >= floor, plan.rough and not plan.shape.compact
        for axis in range(2):
            if any(plan.spreads[axis]) and self._values[axis] is None:
                size = 1.0 if plan.shape.compact else np.minimum(_flat(plan) * self._extent[axis] / h[:, axis], 1) ** 2
                least = (1e-3 if coarse else 1e-5 if plan.degree <= 2 else 0.01) * size * out[0]
                accurate &= plan.variance(out, axis) >= least + plan.lopsided(out, axis)
        failed = (~accurate).nonzero()[0]
        if coarse and len(failed) >= FEWEST_QUERIES and floor[failed].min() < np.inf:
            out[:, failed], still = self.sums(frozen(points[failed]), rows_of(h, failed), replace(plan, rough=False))
            return out, failed[still]
        return out, failed

    @cached_property
    def _extent(self) -> np.ndarray:
        return self.tree.boxes[1, 1] - self.tree.boxes[1, 0]

    @cached_property
    def _values(self) -> list[np.ndarray | None]:
        """The distinct values on each axis, if they are few."""
        found = []
        for column in self.tree.table[:2, :-LANES]:
            few = len(np.unique(column[:: len(column) // 256 + 1])) <= _FEW_VALUES
            found.append(values if few and len(values := np.unique(column)) <= _FEW_VALUES else None)
        return found

    def _patch(self, points: np.ndarray, h: np.ndarray, queries: np.ndarray, plan: Plan, out: np.ndarray) -> float:
        """Sum at some neighbouring queries, if that beats the tree. Returns the least sum of K to be trusted."""
        compact = plan.shape.compact
        (low, high), (least, most) = _corners(points, queries), _corners(h, queries)
        radius = most * (1.1 * plan.shape.radius if compact else _REACH)
        chosen = self._observations(low - radius, high + radius)
        if not len(chosen):
            return np.inf
        some, others = queries[:: len(queries) // 24], chosen[:: len(chosen) // 200 + 1]
        near = np.abs(self.tree.table[:2, others] - points[some, :, None]) < (1 if compact else 0.75) * radius[:, None]
        share = near.all(axis=1).mean()
        cells = np.prod((high - low + 2 * radius) / least) * ((_BINS / plan.shape.radius) ** 2 if compact else 7)
        if len(queries) * (len(chosen) * share - 100) < (30 if plan.rough else 150) * len(chosen) + 3 * cells + 1e5:
            return np.inf

        def passes(first: int, last: int) -> None:
            for squared in (False, True)[first:last]:
                narrowest = least / math.sqrt(1 + (squared and not compact))
                axes, size = self._axes(low - radius, high + radius, narrowest, plan)
                self._pass(chosen, axes, size, points, h, queries, plan, squared, out)

        # The passes for K and K**2 fill different rows, so those too short to be cut up run side by side.
        items = len(chosen) + len(queries)
        in_chunks(passes, 1 + plan.squared, 100 * items, most=2 if items < _SHORT_PASS else 1)
        weights = self.tree.table[2, chosen]
        return _LEAST_BINNED * plan.peak * weights.mean() if compact else (1e-5 if plan.rough else 5e-5) * weights.sum()

    def _observations(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The observations in a box, by their places in the table."""
        boxes, table = self.tree.boxes, self.tree.table
        if (low <= boxes[1, 0]).all() and (boxes[1, 1] <= high).all():
            return np.arange(table.shape[1] - LANES)
        leaves = boxes[len(boxes) // 2 :]
        starts = LEAF * np.flatnonzero(((leaves[:, 0] <= high) & (leaves[:, 1] >= low)).all(axis=1))
        near = expand_runs(starts, np.minimum(starts + LEAF, table.shape[1] - LANES))
        x, y = table[0].take(near), table[1].take(near)
        return near[(low[0] <= x) & (x <= high[0]) & (low[1] <= y) & (y <= high[1])]

    def _axes(self, low: np.ndarray, high: np.ndarray, h: np.ndarray, plan: Plan) -> tuple[Axes, np.ndarray]:
        """A lattice for observations between low and high, and its size."""
        relative_step, deviations = resolution(plan)
        if plan.shape.compact:
            step, blur = h * (plan.shape.radius / _BINS), np.zeros(2)
        else:
            step, blur = h * relative_step, h / math.sqrt(2)
        margin = deviations * blur + 2 * step
        origin, size = low - margin, ((high - low + 2 * margin) / step).astype(int) // 8 * 8 + 8 + 2 * LANES
        nodes = step[:, None] * np.arange(size.max() + LANES)
        interpolated = np.zeros(2, dtype=np.bool_)
        for axis, values in enumerate(self._values):
            if values is None and not plan.shape.compact and h[axis] > _flat(plan) * self._extent[axis]:
                values = self.tree.boxes[1, 0, axis] + self._extent[axis] * (1 + unit_nodes(LANES)) / 2
                interpolated[axis] = self._extent[axis] > NARROWEST * abs(values[0])
                values = values if interpolated[axis] else None
            if values is not None:
                origin[axis], step[axis], blur[axis], size[axis] = 0.0, 0.0, 0.0, _FEW_VALUES
                nodes[axis], nodes[axis, : len(values)] = values[-1] + 1e3 * h[axis] + abs(values[-1]), values
        return Axes(origin, step, blur, nodes, interpolated, deviations), size

    def _pass(
        self,
        chosen: np.ndarray,
        axes: Axes,
        size: np.ndarray,
        points: np.ndarray,
        h: np.ndarray,
        queries: np.ndarray,
        plan: Plan,
        squared: bool,
        out: np.ndarray,
    ) -> None:
        rows, wanted = _layers(plan, squared)
        shape = len(rows), int(size[0]), int(size[1])

        def spread_some(start: int, stop: int) -> np.ndarray:
            part = workspace(math.prod(shape)).reshape(shape)
            spread(self.tree.table, chosen[start:stop], rows, axes, workspace(8 * WIDEST), part)
            return part

        def gather_some(start: int, stop: int) -> None:
            factors = workspace(2 * powers * WIDEST).reshape(2, powers, WIDEST)
            request = queries[start:stop], wanted, squared, plan.program
            gather(lattice, axes, points, h, *request, factors, workspace(FACTORS_AT_ONCE * WIDEST), out)

        lattice, *others = in_chunks(spread_some, len(chosen), (15 if plan.rough else 60) * len(rows), most=2)
        for other in others:
            lattice += other
        powers = (plan.degree // FACTORS_AT_ONCE + 1) * FACTORS_AT_ONCE
        in_chunks(gather_some, len(queries), (40 if plan.rough else 100) * len(rows), most=8)


@lru_cache(maxsize=64)
def _layers(plan: Plan, squared: bool) -> tuple[np.ndarray, np.ndarray]:
    """The rows of weights to spread, and what to gather from them."""
    basics = [(basic, index) for index, basic in enumerate(plan.basics) if basic.squared == squared]
    rows = sorted({basic.row for basic, _ in basics})
    wanted = sorted((rows.index(basic.row), *basic.power, index) for basic, index in basics)
    return np.array(rows, dtype=np.intp), np.array(wanted, dtype=np.intp)


def _flat(plan: Plan) -> float:
    """With h this many times the extent of the data, a lattice would lose the small powers of U, so nodes serve."""
    return 10.0 if plan.rough and plan.degree <= 2 else 1.0


def _corners(values: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if len(values) == 1:
        return values[0], values[0]
    columns = [column if len(queries) == len(column) else column[queries] for column in values.T]
    return np.array([column.min() for column in columns]), np.array([column.max() for column in columns])


def _patches(points: np.ndarray, h: np.ndarray) -> Iterator[np.ndarray]:
    """Groups of queries that are near each other, with bandwidths within a factor of 2. Small groups are left out."""
    low, high = _corners(points, np.arange(len(points)))
    if len(h) == 1 and (high - low < _PATCH * h).all() and (NARROWEST * np.abs(low) < h).all():
        yield np.arange(len(points))
        return
    keys = np.zeros(len(points), dtype=np.int64)
    for x, widths in zip(points.T, h.T, strict=True):
        octave = np.floor(np.log2(widths / widths.min()))
        centre = np.sort(x[:: len(x) // 15])[7]
        with np.errstate(over="ignore"):
            cell = np.clip(np.rint((x - centre) / (_PATCH * widths.min() * 2**octave)), -(1 << 22), 1 << 22)
        # A query too far out for a key of its own, or for nodes that differ, is left to the tree.
        lost = (np.abs(cell) >= 1 << 22) | (octave >= 1 << 7) | (NARROWEST * np.abs(x) > widths)
        key = np.where(lost, -(2.0**30), (cell + (1 << 22)) * (1 << 7) + octave).astype(np.int64)
        keys = np.where((key < 0) | (keys < 0), -1, (keys << 31) + key)
    order = keys.argsort(kind="stable")
    edges = np.r_[0, np.diff(keys[order]).nonzero()[0] + 1, len(keys)]
    for group in (np.diff(edges) >= FEWEST_QUERIES).nonzero()[0]:
        if keys[order[edges[group]]] >= 0:
            yield order[edges[group] : edges[group + 1]]
