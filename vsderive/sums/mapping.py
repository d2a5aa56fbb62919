"""A function of the sums at many points, interpolated from a few wherever that is accurate."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vsderive.sums.chebyshev import NODES, Nodes, evaluate
from vsderive.sums.compiling import workspace
from vsderive.sums.panels import (
    FEWEST_POINTS,
    block_size,
    blocks,
    first_panels,
    fit_series,
    points_of,
    refine,
    varies_by_row,
)
from vsderive.sums.probes import Evaluator, Probes
from vsderive.sums.sample import new_table, positions, sorting_order
from vsderive.sums.simd import LANES
from vsderive.sums.terms import Bandwidth, Term
from vsderive.sums.threads import in_chunks

Request = tuple[Bandwidth, tuple[Term, ...]]

_SORTED_AT_ONCE = 1 << 17  # so that putting the results back in order stays within the cache
_ROUGH = 1e-7  # the least tolerance that a compact kernel's sums are smooth enough to meet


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
        def probes(index: np.ndarray) -> Probes:
            return self.evaluator.at_points(queries.take(index, axis=0))

        count, columns = queries.shape
        if columns > 1 or count < FEWEST_POINTS:
            self._pointwise(np.arange(count), probes, count)
        else:
            for block in blocks(count, max(_SORTED_AT_ONCE, count // 8 + 1)):
                order = sorting_order(queries[block, 0]) + block.start
                self._along(queries[:, 0], order, probes, np.empty((0, 1)), None)
        return self._results().reshape(*self.shape, count)

    def at_data(self, leave_out: bool, linear: bool) -> np.ndarray:
        sample, removed = self.evaluator.methods.sample, self.evaluator.removed
        count, order = sample.design.count, sample.design.order

        def probes(index: np.ndarray) -> Probes:
            return self.evaluator.at_rows(index, leave_out)

        uneven = len(order) < count or (leave_out and isinstance(removed, np.ndarray))
        if uneven or not linear or sample.design.columns > 1 or count < FEWEST_POINTS:
            self._pointwise(order if len(order) == count else np.arange(count), probes, count)
            return self._results().reshape(*self.shape, count)
        prototypes = sample.prototypes([0.0, 1.0]) if len(sample.channels) else np.empty((0, 1))
        self._along(
            sample.design.X[:, 0], order.astype(np.intp), probes, prototypes, float(removed) if leave_out else None
        )
        out = self._results()
        if len(sample.channels):
            centre, spread = sample.response_scale
            out = out[::2] + out[1::2] * ((sample.channels[0] - centre) / spread)
        return out.reshape(*self.shape, count)

    def _along(
        self,
        x: np.ndarray,
        order: np.ndarray,
        probes: Callable[[np.ndarray], Probes],
        prototypes: np.ndarray,
        removed: float | None,
    ) -> None:
        """Panels along x[order]. With two prototypes each output takes two rows: its value, and its slope in y."""
        bandwidths, kinds = [h for h, _ in self.requests], prototypes.shape[1]
        rough = self.evaluator.shape.compact and self.tolerance < _ROUGH
        if rough or any(varies_by_row(h, 1) for h in bandwidths):
            self._pointwise(order, probes, len(x), kinds)
            return
        table = new_table(1, len(order))
        x.take(order, out=positions(table), mode="clip")

        def attempt(nodes: Nodes, panels: np.ndarray) -> np.ndarray:
            at_nodes = self.evaluator.at_nodes(nodes.x.ravel(), prototypes, removed)
            values = self._call(at_nodes, None).reshape(-1, kinds, *nodes.x.shape)
            series, converged = fit_series(nodes, values, self.scale, self.tolerance)
            done = converged.all(axis=0) & ~at_nodes.doubt.reshape(-1, NODES).any(axis=1)
            series[:, 1:] -= series[:, :1]
            series = series.reshape(-1, *nodes.x.shape)
            out, chosen = self._room(len(series), len(x)), done.nonzero()[0]

            def job(first: int, last: int) -> None:
                some = chosen[first:last]
                evaluate(
                    series.take(some, axis=1),
                    table[0],
                    panels[0, some],
                    panels[1, some],
                    order,
                    workspace(2 * LANES),
                    out,
                )

            in_chunks(job, len(chosen), 3.0 * len(out) * float(np.mean(panels[1] - panels[0])))
            return done

        left = refine(positions(table), first_panels(positions(table), bandwidths, self.evaluator.shape), attempt)
        for index, _ in points_of(left):
            self._pointwise(order[index], probes, len(x), kinds)

    def _pointwise(self, order: np.ndarray, probes: Callable[[np.ndarray], Probes], count: int, kinds: int = 1) -> None:
        for block in blocks(max(len(order), 1), block_size(self.evaluator.methods.sample.design.columns)):
            index = order[block]
            values = self._call(probes(index), index)
            for row, value in zip(self._room(len(values) * kinds, count)[::kinds], values, strict=True):
                row[index] = value

    def _call(self, probes: Probes, index: np.ndarray | None) -> np.ndarray:
        columns = probes.points.shape[1]
        sums = [
            self.evaluator.sums(probes, np.asarray(h)[index] if varies_by_row(h, columns) else h, terms)
            for h, terms in self.requests
        ]
        values = np.asarray(self.function(*sums), dtype=float)
        self.shape = values.shape[:-1]
        return values.reshape(int(np.prod(self.shape)), len(probes.points))

    def _room(self, rows: int, count: int) -> np.ndarray:
        if self.out is None:
            self.out = np.zeros((rows, count))
        return self.out

    def _results(self) -> np.ndarray:
        assert self.out is not None
        return self.out
