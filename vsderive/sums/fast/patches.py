"""Sums in two or three columns by way of lattices, at a cost for each observation and query that does not depend on n.

Neighbouring queries form a patch, which gets a lattice of its own if that beats the tree.
The sums are exact for a Gaussian. For a compact kernel they are binned, which only a search may use.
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
from vsderive.sums.fast.sample import LEAF, tree_order
from vsderive.sums.fast.simd import LANES
from vsderive.sums.fast.threads import in_chunks
from vsderive.sums.fast.tree import Tree
from vsderive.sums.terms import frozen, rows_of

FEWEST_QUERIES = 48
_PATCH = {2: 160, 3: 44}  # bandwidths across the queries that share a lattice, by the number of columns
_MOST_NODES = 1 << 25  # in a lattice with all its rows
_REACH = 11.0  # bandwidths beyond the queries from which observations are spread
# What spreading an observation and gathering at a query cost, by the number of columns and by whether the plan is
# rough. The unit is the cost in the tree of one pair of a query and an observation.
_COSTS = {(2, True): (30, 100), (2, False): (150, 100), (3, True): (700, 1500), (3, False): (2000, 3500)}
_SHORT_PASS = 60_000  # with fewer observations and queries than this, a pass is not split between threads
_FEW_VALUES = 2 * LANES  # an axis with no more distinct values than this has those as its nodes
_BINS = LANES - 0.01  # bins in a compact kernel's radius; just under LANES, so that a window is two vectors
_LEAST_BINNED = 8  # a window with fewer observations is summed exactly, since binning would change its fit


class Patches:
    def __init__(self, tree: Tree) -> None:
        self.tree, self.columns = tree, tree.design.columns

    def sums(self, points: np.ndarray, h: np.ndarray, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
        """The basic terms with the log scale as a last row, and the queries at which they are not accurate."""
        out, floor = np.zeros((len(plan.basics) + 1, len(points))), np.full(len(points), np.inf)
        for queries in _patches(points, h):
            floor[queries] = self._patch(points, h, queries, plan, out)
        accurate, coarse = out[0] >= floor, plan.rough and not plan.shape.compact
        for axis in range(self.columns):
            if any(plan.spreads[axis]) and self._values[axis] is None:
                size = (
                    1.0
                    if plan.shape.compact
                    else np.minimum(self._flat(plan) * self._extent[axis] / h[:, axis], 1) ** 2
                )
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
        for column in self.tree.table[: self.columns, :-LANES]:
            few = len(np.unique(column[:: len(column) // 256 + 1])) <= _FEW_VALUES
            found.append(values if few and len(values := np.unique(column)) <= _FEW_VALUES else None)
        return found

    def _flat(self, plan: Plan) -> float:
        """Once h is this many times the data's extent, an axis gets Chebyshev nodes across the data.

        Every U is then small, and an even lattice would give its powers with few digits.
        """
        return 10.0 if plan.rough and plan.degree <= 2 and self.columns == 2 else 1.0

    def _patch(self, points: np.ndarray, h: np.ndarray, queries: np.ndarray, plan: Plan, out: np.ndarray) -> float:
        """Sum at some neighbouring queries, if that beats the tree. Returns the least sum of K to be trusted."""
        compact = plan.shape.compact
        (low, high), (least, most) = _corners(points, queries), _corners(h, queries)
        radius = most * (1.1 * plan.shape.radius if compact else _REACH)
        chosen = self._observations(low - radius, high + radius)
        if not len(chosen):
            return np.inf
        some, others = queries[:: len(queries) // 24], chosen[:: len(chosen) // 200 + 1]
        offsets = np.abs(self.tree.table[: self.columns, others] - points[some, :, None])
        share = (offsets < (1 if compact else 0.75) * radius[:, None]).all(axis=1).mean()
        cells = (
            np.prod((high - low + 2 * radius) / least)
            * (_BINS / plan.shape.radius if compact else 2.65) ** self.columns
        )
        spreading, gathering = _COSTS[self.columns, plan.rough]
        if len(queries) * (len(chosen) * share - gathering) < spreading * len(chosen) + 3 * cells + 1e5:
            return np.inf
        widths = [least / math.sqrt(1 + (squared and not compact)) for squared in range(1 + plan.squared)]
        lattices = [self._axes(low, high, radius, narrowest, plan) for narrowest in widths]
        if self.columns == 3 and lattices[-1].sizes.prod() * len(_layers(plan, False)[0]) > _MOST_NODES:
            return np.inf
        if self.columns == 3:  # each reads a large window, which its neighbours then find in the cache
            queries = queries[tree_order(points[queries])]

        def passes(first: int, last: int) -> None:
            for squared in (False, True)[first:last]:
                self._pass(chosen, lattices[squared], points, h, queries, plan, squared, out)

        # The passes for K and K**2 fill different rows, so those too short to be cut up run side by side.
        items = len(chosen) + len(queries)
        in_chunks(passes, 1 + plan.squared, 100 * items, most=2 if items < _SHORT_PASS else 1)
        weights = self.tree.table[self.columns, chosen]
        return _LEAST_BINNED * plan.peak * weights.mean() if compact else (1e-5 if plan.rough else 5e-5) * weights.sum()

    def _observations(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The observations in a box, by their places in the table."""
        boxes, table = self.tree.boxes, self.tree.table
        if (low <= boxes[1, 0]).all() and (boxes[1, 1] <= high).all():
            return np.arange(table.shape[1] - LANES)
        leaves = boxes[len(boxes) // 2 :]
        starts = LEAF * np.flatnonzero(((leaves[:, 0] <= high) & (leaves[:, 1] >= low)).all(axis=1))
        near = expand_runs(starts, np.minimum(starts + LEAF, table.shape[1] - LANES))
        X = table[: self.columns].take(near, axis=1)
        return near[((low[:, None] <= X) & (high[:, None] >= X)).all(axis=0)]

    def _axes(self, low: np.ndarray, high: np.ndarray, reach: np.ndarray, h: np.ndarray, plan: Plan) -> Axes:
        """A lattice for queries between low and high, and for the observations within their reach."""
        relative_step, deviations = resolution(plan)
        if plan.shape.compact:
            step, blur = h * (plan.shape.radius / _BINS), np.zeros(self.columns)
        else:
            step, blur = h * relative_step, h / math.sqrt(2)
        read, written = reach * (1.0 if plan.shape.compact else deviations / _REACH), deviations * blur
        data_low, data_high = self.tree.boxes[1]
        origin = np.minimum(np.maximum(low - reach, data_low) - written, low - read) - 2 * step
        end = np.maximum(np.minimum(high + reach, data_high) + written, high + read) + 2 * step
        size = ((end - origin) / step).astype(np.intp) + 2
        nodes = step[:, None] * np.arange(max(size.max(), _FEW_VALUES) + 2 * LANES)
        interpolated = np.zeros(self.columns, dtype=np.bool_)
        for axis, values in enumerate(self._values):
            if values is None and not plan.shape.compact and h[axis] > self._flat(plan) * self._extent[axis]:
                values = self.tree.boxes[1, 0, axis] + self._extent[axis] * (1 + unit_nodes(LANES)) / 2
                interpolated[axis] = self._extent[axis] > NARROWEST * abs(values[0])
                values = values if interpolated[axis] else None
            if values is not None:
                origin[axis], step[axis], blur[axis], size[axis] = 0.0, 0.0, 0.0, len(values)
                nodes[axis], nodes[axis, : len(values)] = values[-1] + 1e3 * h[axis] + abs(values[-1]), values
        return Axes(origin, step, blur, nodes, size, interpolated, deviations)

    def _pass(
        self,
        chosen: np.ndarray,
        axes: Axes,
        points: np.ndarray,
        h: np.ndarray,
        queries: np.ndarray,
        plan: Plan,
        squared: bool,
        out: np.ndarray,
    ) -> None:
        rows, wanted = _layers(plan, squared)
        height, width, depth = [*axes.sizes.tolist(), 1][:3]
        shape = len(rows), depth, height, width // 8 * 8 + 8 + LANES  # a window's last vector runs over its end
        slower = 1 if self.columns == 2 else 25

        def spread_some(start: int, stop: int) -> np.ndarray:
            part = workspace(math.prod(shape)).reshape(shape)
            spread(self.tree.table, chosen[start:stop], rows, axes, workspace(12 * WIDEST), part)
            return part

        def gather_some(start: int, stop: int) -> None:
            factors = workspace(3 * powers * WIDEST).reshape(3, powers, WIDEST)
            request = queries[start:stop], wanted, squared, plan.program
            gather(
                lattice,
                axes,
                points,
                h,
                *request,
                factors,
                workspace(FACTORS_AT_ONCE * WIDEST + LANES * len(wanted)),
                out,
            )

        lattice, *others = in_chunks(spread_some, len(chosen), (15 if plan.rough else 60) * len(rows) * slower, most=2)
        for other in others:
            lattice += other
        powers = (plan.degree // FACTORS_AT_ONCE + 1) * FACTORS_AT_ONCE
        in_chunks(gather_some, len(queries), (40 if plan.rough else 100) * len(rows) * slower, most=8)


@lru_cache(maxsize=64)
def _layers(plan: Plan, squared: bool) -> tuple[np.ndarray, np.ndarray]:
    """The rows of weights to spread, and what to gather from them."""
    basics = [(basic, index) for index, basic in enumerate(plan.basics) if basic.squared == squared]
    rows = sorted({basic.row for basic, _ in basics})
    wanted = sorted((rows.index(basic.row), *(*basic.power, 0)[:3], index) for basic, index in basics)
    return np.array(rows, dtype=np.intp), np.array(wanted, dtype=np.intp)


def _corners(values: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if len(values) == 1:
        return values[0], values[0]
    columns = [column if len(queries) == len(column) else column[queries] for column in values.T]
    return np.array([column.min() for column in columns]), np.array([column.max() for column in columns])


def _patches(points: np.ndarray, h: np.ndarray) -> Iterator[np.ndarray]:
    """Groups of queries that are near each other, with bandwidths within a factor of 2. Small groups are left out."""
    low, high = _corners(points, np.arange(len(points)))
    across, bits = _PATCH[len(low)], 62 // len(low)  # in a key, 7 of each column's bits are for its bandwidth
    most = 1 << (bits - 9)
    if len(h) == 1 and (high - low < across * h).all() and (NARROWEST * np.abs(low) < h).all():
        yield np.arange(len(points))
        return
    keys = np.zeros(len(points), dtype=np.int64)
    for x, widths in zip(points.T, h.T, strict=True):
        octave = np.floor(np.log2(widths / widths.min()))
        centre = np.sort(x[:: len(x) // 15])[7]
        with np.errstate(over="ignore"):
            cell = np.clip(np.rint((x - centre) / (across * widths.min() * 2**octave)), -most, most)
        # A query too far out for a key of its own, or for nodes that differ, is left to the tree.
        lost = (np.abs(cell) >= most) | (octave >= 1 << 7) | (NARROWEST * np.abs(x) > widths)
        key = np.where(lost, -(2.0**30), (cell + most) * (1 << 7) + octave).astype(np.int64)
        keys = np.where((key < 0) | (keys < 0), -1, (keys << bits) + key)
    order = keys.argsort(kind="stable")
    edges = np.r_[0, np.diff(keys[order]).nonzero()[0] + 1, len(keys)]
    for group in (np.diff(edges) >= FEWEST_QUERIES).nonzero()[0]:
        if keys[order[edges[group]]] >= 0:
            yield order[edges[group] : edges[group + 1]]
