"""Stand-ins for the observations in one column.

The observations in a box can be replaced by a few weighted nodes with the same moments. Any sum of a function that
is smooth across the box, such as a Gaussian of about its width, is then the same to rounding error. Boxes with few
observations keep them, so tails and outliers stay exact.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from vsderive.sums.fast.chebyshev import NARROWEST, NODES, Nodes, dyadic_runs, moments
from vsderive.sums.fast.compiling import compiled
from vsderive.sums.fast.sample import Sample, new_table, positions
from vsderive.sums.fast.simd import LANES

# A few queries are not worth a level of their own, and use a finer one. Each halving of its boxes doubles their cost,
# so they get their own level once their number, times that factor, is over this.
_FEWEST_FOR_LEVEL = 100


@dataclass(frozen=True)
class Level:
    """A sorted table that stands in for the sample."""

    table: np.ndarray
    replaced: np.ndarray
    """(3, boxes): the least and greatest position, and the weight, of each box in which observations were replaced."""
    grain: float = 0.0
    """If the level was made from the boxes of `unsorted.py`, their width, since their error carries over. Else 0."""


class Ladder:
    """Levels, each made when first asked for from the nearest finer one, or else from the sorted sample."""

    def __init__(self, sample: Sample, levels: dict[int, Level] | None = None) -> None:
        self.sample, self._levels = sample, levels or {}

    def level(self, level: int) -> Level:
        known = self._levels.copy()  # another thread may be adding to it
        if level in known:
            return known[level]
        finer = [k for k in known if k < level]
        made = coarsen(known[max(finer)] if finer else exact_level(self.sample.table), level)
        # Levels nearly as large as the sample are kept only one at a time.
        for k, other in known.items():
            if not other.grain and min(other.table.shape[1], made.table.shape[1]) > max(
                1e5, self.sample.design.count / 8
            ):
                self._levels.pop(k, None)
        self._levels[level] = made
        return made


def by_level(widest: float, h: np.ndarray, count: int) -> Iterator[tuple[int, np.ndarray]]:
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
            not firsts or sizes[firsts[-1]] >= _FEWEST_FOR_LEVEL or size << (k - firsts[-1]) > _FEWEST_FOR_LEVEL
        ):
            firsts.append(k)
    for first, after in zip(firsts, [*firsts[1:], len(sizes)], strict=True):
        yield least + first, ((levels >= least + first) & (levels < least + after)).nonzero()[0]


def exact_level(table: np.ndarray) -> Level:
    return Level(table, np.empty((3, 0)))


def coarsen(finer: Level, level: int) -> Level:
    """Put NODES nodes in place of the contents of each crowded box of width 2**level, and one in place of ties."""
    table, x = finer.table, positions(finer.table)
    edges = dyadic_runs(x, level)
    runs, ends = np.empty((2, len(edges)), dtype=np.intp), np.empty((2, len(edges)))
    crowded, size, narrow = _find_crowded(x, edges, runs, ends)
    if narrow and (repeated := x[1:] == x[:-1]).any():
        # A box too narrow for nodes has room for only a few thousand doubles, so merging its ties shrinks it enough.
        return coarsen(replace(finer, table=_merged(table, repeated)), level)
    if not crowded:
        return finer
    starts, stops, low, high = runs[0, :crowded], runs[1, :crowded], ends[0, :crowded], ends[1, :crowded]
    box_moments, nodes = moments(table, starts, stops, low, high), Nodes(low, high)
    coarse, replaced = new_table(len(table), size), np.empty((3, crowded + finer.replaced.shape[1]))
    _splice(table, starts, stops, nodes.x, nodes.weights(box_moments), box_moments, coarse)
    listed = _list_replaced(finer.replaced, low, high, box_moments, replaced)
    return Level(coarse, replaced[:, :listed].copy(), finer.grain)


def _merged(table: np.ndarray, repeated: np.ndarray) -> np.ndarray:
    starts = np.r_[True, ~repeated].nonzero()[0]
    merged = new_table(len(table), len(starts))
    merged[0, :-LANES], merged[1:, :-LANES] = table[0, starts], np.add.reduceat(table[1:, :-LANES], starts, axis=1)
    return merged


@compiled
def _find_crowded(x: np.ndarray, edges: np.ndarray, runs: np.ndarray, ends: np.ndarray) -> tuple[int, int, bool]:
    """The start and stop, and the least and greatest position, of each box to be replaced.

    Returns their number, the size of the table afterwards, and whether a crowded box was too narrow for nodes.
    """
    found, size, narrow = 0, len(x), False
    for box in range(len(edges) - 1):
        start, stop = edges[box], edges[box + 1]
        if stop - start > NODES:
            low, high = x[start], x[stop - 1]
            if low == high or high - low > NARROWEST * abs(low):
                runs[0, found], runs[1, found], ends[0, found], ends[1, found] = start, stop, low, high
                found, size = found + 1, size - (stop - start) + (NODES if low < high else 1)
            else:
                narrow = True
    return found, size, narrow


@compiled
def _splice(
    table: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    x: np.ndarray,
    weights: np.ndarray,
    box_moments: np.ndarray,
    out: np.ndarray,
) -> None:
    """Copy a table, with nodes in place of the crowded boxes."""
    for row in range(len(table)):
        read, write = 0, 0
        for box in range(len(starts) + 1):
            for i in range(read, starts[box] if box < len(starts) else table.shape[1] - LANES):
                out[row, write] = table[row, i]
                write += 1
            if box < len(starts):
                tied = x[box, 0] == x[box, NODES - 1]
                source = box_moments if tied else weights
                for k in range(1 if tied else NODES):
                    out[row, write] = source[row - 1, box, k] if row else x[box, k]
                    write += 1
                read = stops[box]


@compiled
def _list_replaced(
    finer: np.ndarray, low: np.ndarray, high: np.ndarray, box_moments: np.ndarray, out: np.ndarray
) -> int:
    """List the newly replaced boxes, and the finer level's that lie outside them. Returns their number.

    A box of tied observations is replaced exactly, so it is not listed.
    """
    read, write = 0, 0
    for box in range(len(low) + 1):
        while read < finer.shape[1] and (box == len(low) or finer[0, read] < low[box]):
            if box == 0 or finer[1, read] > high[box - 1]:
                for row in range(3):
                    out[row, write] = finer[row, read]
                write += 1
            read += 1
        if box < len(low) and low[box] < high[box]:
            out[0, write], out[1, write], out[2, write] = low[box], high[box], box_moments[0, box, 0]
            write += 1
    return write
