"""A function of the sums at many points, interpolated from a few wherever that is accurate."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from vsderive.sums.fast.chebyshev import Nodes, evaluate
from vsderive.sums.fast.compiling import workspace
from vsderive.sums.fast.panels import (
    FEWEST_POINTS,
    block_size,
    blocks,
    first_panels,
    fit_series,
    points_of,
    refine,
    short_panels,
)
from vsderive.sums.fast.probes import Evaluator
from vsderive.sums.fast.sample import new_table, positions, sorting_order, tree_order
from vsderive.sums.fast.simd import LANES
from vsderive.sums.fast.threads import in_chunks
from vsderive.sums.terms import Request, varies_by_row

_SORTED_AT_ONCE = 1 << 17  # so that putting the results back in order stays within the cache
_FEWEST_IF_COSTLY = 400
_ROUGH = 1e-7  # a compact kernel's sums have kinks, so panels as wide as the kernel cannot fit them closer than this
# The kinks of the triweight and the tricube are mild. With this many queries, panels of a few hundred are so short
# that they fit such sums exactly.
_MANY = 50_000


@dataclass
class Mapping:
    """One call of `map`: the function, and its results so far."""

    evaluator: Evaluator
    function: Callable[..., np.ndarray]
    requests: list[Request]
    scale: np.ndarray | float
    tolerance: float
    shape: tuple[int, ...] = ()
    """The shape of the function's value at one point."""
    out: np.ndarray | None = None

    def at_queries(self, queries: np.ndarray) -> np.ndarray:
        count, columns = queries.shape
        rough = self._is_delicate and (count < _MANY or self.evaluator.shape.edge_order < 3)
        pointwise = rough or any(varies_by_row(h, columns) for h, _ in self.requests)
        if count < (FEWEST_POINTS if self.requests[0][1] else _FEWEST_IF_COSTLY) or columns > 1:
            self._pointwise(queries, tree_order(queries) if count > block_size(columns) else np.arange(count))
        else:
            for order, table in self._sorted_blocks(queries):
                if pointwise:
                    self._pointwise(queries, order, positions(table)[:, None])
                else:
                    self._by_panels(queries, order, table)
        assert self.out is not None
        return self.out.reshape(*self.shape, count)

    @property
    def _is_delicate(self) -> bool:
        """Whether the kinks of a compact kernel are too large for the tolerance."""
        return self.evaluator.shape.compact and self.tolerance < _ROUGH

    def _sorted_blocks(self, queries: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The indices of some queries in rising order, and a table of their positions."""
        sample, count = self.evaluator.methods.sample, len(queries)
        design = sample.design
        if self.evaluator.shape.compact and np.array_equal(queries, design.X) and len(design.order) == count:
            yield design.order, sample.table
            return
        # A sliding window crosses all the data for each block, so it gets larger ones.
        for block in blocks(count, max(_SORTED_AT_ONCE * (8 if self._is_delicate else 1), count // 8 + 1)):
            order = sorting_order(queries[block, 0])
            order += block.start
            table = new_table(1, len(order))
            queries[:, 0].take(order, out=positions(table), mode="clip")
            yield order, table

    def _by_panels(self, queries: np.ndarray, order: np.ndarray, table: np.ndarray) -> None:
        x, order = positions(table), order.astype(np.intp, copy=False)
        # The coefficients of a function with kinks fall slowly, and a few in a row can be small by chance.
        judged = 8 if self._is_delicate else 3

        def attempt(nodes: Nodes, panels: np.ndarray) -> np.ndarray:
            values = self._call(nodes.x.reshape(-1, 1), None).reshape(-1, 1, *nodes.x.shape)
            series, (done,) = fit_series(nodes, values, self.scale, self.tolerance, judged)
            out, chosen = self._room(len(series), len(queries)), done.nonzero()[0]

            def job(first: int, last: int) -> None:
                some = chosen[first:last]
                runs = panels[0, some], panels[1, some]
                evaluate(series[:, 0].take(some, axis=1), table[0], *runs, order, workspace(2 * LANES), out)

            in_chunks(job, len(chosen), 1.5 * len(out) * float(np.mean(panels[1] - panels[0])))
            return done

        bandwidths, shape = [h for h, _ in self.requests], self.evaluator.shape
        if self._is_delicate:
            start, sparse = short_panels(x, bandwidths, shape)
            left = np.concatenate([refine(x, start, attempt), sparse], axis=1)
        else:
            left = refine(x, first_panels(x, bandwidths, shape), attempt)
        for index, _ in points_of(left):
            self._pointwise(queries, order[index])

    def _pointwise(self, queries: np.ndarray, order: np.ndarray, in_order: np.ndarray | None = None) -> None:
        for block in blocks(max(len(order), 1), block_size(queries.shape[1])):
            index = order[block].astype(np.intp, copy=False)
            values = self._call(queries.take(index, axis=0) if in_order is None else in_order[block], index)
            for row, value in zip(self._room(len(values), len(queries)), values, strict=True):
                row[index] = value

    def _call(self, points: np.ndarray, index: np.ndarray | None) -> np.ndarray:
        probes, columns = self.evaluator.at_points(points), points.shape[1]
        sums = [
            self.evaluator.sums(probes, np.asarray(h)[index] if varies_by_row(h, columns) else h, terms)
            for h, terms in self.requests
        ]
        values = np.asarray(self.function(*sums), dtype=float)
        self.shape = values.shape[:-1]
        return values.reshape(math.prod(self.shape), len(points))

    def _room(self, rows: int, count: int) -> np.ndarray:
        if self.out is None:
            self.out = np.empty((rows, count))
        return self.out
