"""Exact sums of a piecewise polynomial kernel in two columns, in time n log n.

The observations are cut along axis 1 into strips of STRIP * 2**level. A piece of a query's window covers at most two
strips of each level whole. Across such a strip the kernel is one polynomial, so a window that slides along axis 0,
with powers of the position on axis 1 as its channels, gives the sums. The ragged ends are summed directly.
"""

import math
from collections.abc import Iterator
from functools import cached_property, lru_cache

import numpy as np

from vsderive.sums.compact_line import doubtful, recipe_for, slide
from vsderive.sums.compiling import compiled, frozen, workspace
from vsderive.sums.pieces import local_pieces, term_polynomials
from vsderive.sums.plan import TILE, Basic, Plan, Program
from vsderive.sums.sample import Sample, new_table, sorting_order
from vsderive.sums.simd import LANES, load
from vsderive.sums.sliding import Recipe, seek, shift_moments
from vsderive.sums.terms import rows_of
from vsderive.sums.threads import in_chunks
from vsderive.sums.tile import add_tile, clear_sums, compact_tile, read_sum

STRIP = 1024


class CompactPlane:
    def __init__(self, sample: Sample) -> None:
        self.sample = sample

    @cached_property
    def _table(self) -> np.ndarray:
        order = self.sample.design.order
        return self.sample.gather(order[sorting_order(self.sample.design.X[order, 1])])

    def beats_tree(self, points: np.ndarray, h: np.ndarray, plan: Plan) -> bool:
        """By rough counts of nanoseconds, from the share of a few observations that a few windows hold."""
        table, count = self.sample.table, self.sample.design.count
        some = np.arange(0, len(points), len(points) // 16 + 1)
        with np.errstate(over="ignore"):
            u = (table[:2, : -LANES : count // 256 + 1] - points[some, :, None]) / rows_of(h, some)[:, :, None]
        inside = (u >= plan.shape.breaks[0]) & (u <= plan.shape.breaks[-1])
        pieces, levels = len(plan.shape.coefficients), math.log2(2 + count * inside[:, 1].mean() / STRIP)
        visit = 100 + 3 * pieces * _layout(plan)[0].orders.sum()
        strips = levels * visit * (pieces * len(points) + count / 2) + pieces * STRIP * len(points)
        return bool(strips < len(points) * count * inside.all(axis=1).mean() * (1 + pieces) / 2)

    def sums(self, points: np.ndarray, h: np.ndarray, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
        """The basic terms with the log scale as a last row, and the queries at which they are not accurate."""
        order = sorting_order(points[:, 0])
        points, h = frozen(points[order]), rows_of(h, order)
        edges = np.empty((len(plan.shape.breaks), len(points)), dtype=np.intp)
        out = np.zeros((len(plan.basics) + 4, len(points)))

        def job(start: int, stop: int) -> None:
            scratch = workspace(plan.workspace_size), np.empty((3, 2))
            _ragged_ends(self._table, points, h, plan.program, start, stop, *scratch, edges, out)

        in_chunks(job, len(points), STRIP)
        for size, strip, queries, pieces in _whole_strips(edges):
            rows = self._table[:, strip * size : (strip + 1) * size]
            out[:, queries] += _strip_sums(rows, points[queries], rows_of(h, queries), pieces, plan)
        results = np.empty((len(plan.basics) + 1, len(points)))
        results[:, order] = out[:-3]
        return results, order[doubtful(out, plan)]


def _whole_strips(edges: np.ndarray) -> Iterator[tuple[int, int, np.ndarray, np.ndarray]]:
    """Each strip's size and number, with the queries that use it, in order, and the piece that each has there."""
    low, high, size = -(-edges[:-1].T // STRIP), edges[1:].T // STRIP, STRIP
    while (low < high).any():
        first = (low < high) & (low % 2 == 1)
        last = (low + first < high) & (high % 2 == 1)
        queries, pieces, ends = np.stack([first, last], axis=2).nonzero()
        strips = np.where(ends, high[queries, pieces] - 1, low[queries, pieces])
        ranked = strips.astype(np.min_scalar_type(high.max())).argsort(kind="stable")
        for users in np.split(ranked, np.diff(strips[ranked]).nonzero()[0] + 1) if len(ranked) else ():
            yield size, strips[users[0]], queries[users], pieces[users]
        low, high, size = (low + 1) // 2, high // 2, 2 * size


@lru_cache(maxsize=64)
def _layout(plan: Plan) -> tuple[Recipe, list[tuple[int, int]], np.ndarray, list[np.ndarray]]:
    """The sliding sums to take, the (row, power) of their channels, the polynomials on axis 1, and each term's sums."""
    polynomials = term_polynomials(plan.shape, [(basic.power[1], basic.squared) for basic in plan.basics])
    channels: dict[tuple[int, int], int] = {}
    sliding: dict[Basic, int] = {}
    sources = []
    for basic, used in zip(plan.basics, np.abs(polynomials).max(axis=0), strict=True):
        rows = [channels.setdefault((basic.row, power), len(channels)) for power in range(used.nonzero()[0][-1] + 1)]
        along = [Basic(row, basic.power[:1], basic.squared) for row in rows]
        sources.append(np.array([sliding.setdefault(term, len(sliding)) for term in along]))
    return recipe_for(plan.shape, tuple(sliding)), list(channels), polynomials, sources


def _strip_sums(rows: np.ndarray, points: np.ndarray, h: np.ndarray, pieces: np.ndarray, plan: Plan) -> np.ndarray:
    recipe, channels, polynomials, sources = _layout(plan)
    low, half = rows[1, 0], (rows[1, -1] - rows[1, 0]) / 2
    rows = rows.take(sorting_order(rows[0]), axis=1)
    table, t = new_table(1 + len(channels), rows.shape[1]), (rows[1] - low) / (half or 1.0) - bool(half)
    table[0, :-LANES], powers = rows[0], _powers(t, polynomials.shape[2])
    for target, (row, power) in zip(table[1:], channels, strict=True):
        np.multiply(rows[2 + row], powers[power], out=target[:-LANES])
    along = slide(table, frozen(points[:, :1]), frozen(h[:, :1]), np.arange(len(points)), recipe)
    # On axis 1, U is middle + stretch * t.
    middle, stretch = (low - points[:, 1] + half) / h[:, 1], half / h[:, 1]
    out = np.zeros((len(plan.basics) + 4, len(points)))
    origins = local_pieces(plan.shape)[0]
    request = along, middle - origins[pieces], np.broadcast_to(stretch, middle.shape).copy(), pieces
    for basic, source in enumerate(sources):
        _apply_polynomial(*request, source, polynomials, basic, workspace((len(source) + 1) * LANES), out)
    out[-3:] = along[-2], along[-1], along[-2] * (np.abs(origins[pieces]) + np.abs(middle) + stretch) ** 2
    return out


def _powers(t: np.ndarray, count: int) -> list[np.ndarray]:
    powers = [np.ones(len(t))]
    while len(powers) < count:
        powers.append(powers[-1] * t)
    return powers


@compiled
def _apply_polynomial(
    moments: np.ndarray,
    shift: np.ndarray,
    stretch: np.ndarray,
    pieces: np.ndarray,
    source: np.ndarray,
    polynomials: np.ndarray,
    basic: int,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    """The sum of a polynomial in shift + stretch * t, from the sums of powers of t in the rows `source`."""
    spare = len(source) * LANES
    for start in range(0, len(shift), LANES):
        count = LANES if start + LANES < len(shift) else len(shift) - start
        for lane in range(count):
            power, work[spare + lane] = 1.0, shift[start + lane]
            for k in range(len(source)):
                work[k * LANES + lane] = moments[source[k], start + lane] * power
                power *= stretch[start + lane]
        shift_moments(work, 0, len(source), load(work, spare))
        for lane in range(count):
            total = 0.0
            for k in range(len(source)):
                total += work[k * LANES + lane] * polynomials[pieces[start + lane], basic, k]
            out[basic, start + lane] = total


@compiled
def _ragged_ends(
    table: np.ndarray,
    points: np.ndarray,
    h: np.ndarray,
    program: Program,
    first: int,
    last: int,
    work: np.ndarray,
    place: np.ndarray,
    edges: np.ndarray,
    out: np.ndarray,
) -> None:
    """Find where each query's pieces start in the table, and sum over what no whole strip covers."""
    pieces = len(edges) - 1
    for q in range(first, last):
        for axis in range(2):
            place[0, axis], place[1, axis] = points[q, axis], h[q if len(h) > 1 else 0, axis]
        for k in range(pieces + 1):
            edges[k, q] = seek(table[1:], 0, place[0, 1], program.breaks[k] * place[1, 1], k == pieces)
        clear_sums(program, work)
        for end in range(2 * pieces):
            start, stop = edges[end // 2, q], edges[end // 2 + 1, q]
            inner_start, inner_stop = (start + STRIP - 1) // STRIP * STRIP, stop // STRIP * STRIP
            if inner_start >= inner_stop:
                inner_start = inner_stop = stop
            start, stop = (inner_stop, stop) if end % 2 else (start, inner_start)
            for i in range(start, stop, TILE):
                count = TILE if i + TILE < stop else stop - i
                compact_tile(table, i, count, place, program, work)
                add_tile(table, i, count, program, work)
        for basic in range(len(program.outputs)):
            out[basic, q] = read_sum(program, work, basic)
