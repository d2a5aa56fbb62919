"""Sums of a piecewise polynomial kernel in one column, from the moments of a sliding window."""

from functools import lru_cache

import numpy as np

from vsderive.shape import Shape
from vsderive.sums.fast.boxes import Ladder, by_level
from vsderive.sums.fast.compiling import workspace
from vsderive.sums.fast.pieces import local_pieces, term_polynomials
from vsderive.sums.fast.plan import Basic, Plan
from vsderive.sums.fast.sample import positions, sorting_order
from vsderive.sums.fast.simd import LANES, POWERS
from vsderive.sums.fast.sliding import Recipe, sweep
from vsderive.sums.fast.threads import in_chunks
from vsderive.sums.terms import frozen, rows_of

_BOXES_IN_RADIUS = 16
_GROWTH = 300.0  # how much a change of centre may magnify rounding errors


@lru_cache(maxsize=64)
def _recipe_for(shape: Shape, basics: tuple[Basic, ...]) -> Recipe:
    polynomials = term_polynomials(shape, [(basic.power[0], basic.squared) for basic in basics])
    rows = np.array([basic.row for basic in basics], dtype=np.intp)
    lengths = (polynomials.any(axis=0) * np.arange(1, polynomials.shape[2] + 1)).max(axis=1)
    orders = np.array([lengths[rows == row].max(initial=0) for row in range(rows.max() + 1)], dtype=np.intp)
    stride, slack = -(-int(orders.max()) // POWERS) * POWERS, min(3.0, _GROWTH ** (1 / orders.max()))
    return Recipe(np.array(shape.breaks), local_pieces(shape)[0], polynomials, rows, orders, stride, float(slack))


class CompactLine:
    def __init__(self, ladder: Ladder) -> None:
        self._ladder = ladder

    def sums(self, points: np.ndarray, h: np.ndarray, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
        """The basic terms with the log scale as a last row, and the queries at which they are not accurate."""
        if not plan.rough:
            return _sums(self._ladder.sample.table, points, h, plan)
        # The kernel is a polynomial across most boxes, so their nodes are exact. Only boxes at its breaks are not.
        out, failed = np.empty((len(plan.basics) + 1, len(points))), []
        for level, queries in by_level(plan.shape.radius / _BOXES_IN_RADIUS, h, len(points)):
            table = self._ladder.level(level).table
            out[:, queries], doubts = _sums(table, frozen(points[queries]), rows_of(h, queries), plan)
            failed.append(queries[doubts])
        return out, np.concatenate(failed)


def _sums(table: np.ndarray, points: np.ndarray, h: np.ndarray, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    x = points[:, 0]
    # A few rising runs, such as one for each bandwidth of a grid, are best left as they are.
    order = sorting_order(x) if 32 * np.count_nonzero(x[1:] < x[:-1]) > len(x) else np.arange(len(x))
    out = _slide(table, points, h, order, _recipe_for(plan.shape, plan.basics))
    return out[:-2], _doubtful(out, plan)


def _slide(table: np.ndarray, points: np.ndarray, h: np.ndarray, order: np.ndarray, recipe: Recipe) -> np.ndarray:
    """The basic terms; a log scale of 0; the window's weight; and that times the square of the largest U in it."""
    out, size = np.zeros((len(recipe.rows) + 3, len(points))), len(recipe.orders) * recipe.stride

    def job(start: int, stop: int) -> None:
        scratch = workspace(size), workspace(recipe.stride * LANES), workspace((size + 3) * LANES)
        sweep(table, points, h, order[start:stop], recipe, *scratch, out)

    cost = len(recipe.origins) * (2 * size + table.shape[1] / len(points))
    in_chunks(job, len(points), cost, most=_most_chunks(table, points[order[[0, len(order) // 2, -1]], 0], h, recipe))
    return out


def _most_chunks(table: np.ndarray, x: np.ndarray, h: np.ndarray, recipe: Recipe) -> int:
    """Each chunk first sums a whole window, so it should then slide about as far. x: the first, middle and last."""
    if len(h) > 1:
        return 16
    first, last, low, high = positions(table).searchsorted([x[0], x[2], *(x[1] + h[0, 0] * recipe.breaks[[0, -1]])])
    return max(2, int((last - first) // (high - low + 1)))


def _doubtful(out: np.ndarray, plan: Plan) -> np.ndarray:
    """The queries whose sums are so small beside the weight in the window that the polynomials have cancelled."""
    weight, spread = out[-2:]
    small = out[0] < (0.02 if plan.squared else 0.003) * plan.peak * weight
    if any(plan.spreads[0]):
        small |= plan.variance(out, 0) < 1e-4 * plan.peak * spread + plan.lopsided(out, 0)
    return (small & plan.shape.nonnegative).nonzero()[0]
