"""Stand-ins for the observations in one column.

The observations in a box can be replaced by a few weighted nodes with the same moments. Any sum of a function that
is smooth across the box, such as a Gaussian of about its width, is then the same to rounding error. Boxes with few
observations keep them, so tails and outliers stay exact.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from vsderive.sums.chebyshev import NARROWEST, NODES, Nodes, dyadic_runs, moments
from vsderive.sums.compiling import compiled
from vsderive.sums.sample import Sample, new_table, positions
from vsderive.sums.simd import LANES

_FEWEST_FOR_LEVEL = 100  # queries, doubled for each step to a finer level that serves them instead


@dataclass(frozen=True)
class Level:
    """A sorted table that stands in for the sample."""

    table: np.ndarray
    replaced: np.ndarray
    """(3, boxes): the least and greatest position, and the weight, of each box in which observations were replaced."""
    grain: float = 0.0
    """The width of the boxes with only POWERS nodes from which this level descends, if it does."""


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
    sizes = edges[1:] - edges[:-1]
    crowded = (sizes > NODES).nonzero()[0]
    low, high = x[edges[crowded]], x[edges[crowded + 1] - 1]
    roomy = (high - low > NARROWEST * np.abs(low)) | (low == high)
    if not roomy.all() and (repeated := x[1:] == x[:-1]).any():
        # A box too narrow for nodes holds only a few thousand distinct doubles.
        return coarsen(replace(finer, table=_merged(table, repeated)), level)
    crowded, low, high = crowded[roomy], low[roomy], high[roomy]
    if not len(crowded):
        return finer
    box_moments, nodes = moments(table, edges[crowded], edges[crowded + 1], low, high), Nodes(low, high)
    weights, tied = nodes.weights(box_moments), low == high
    weights[:, tied, 0] = box_moments[:, tied, 0]
    coarse = new_table(len(table), len(x) - sizes[crowded].sum() + NODES * len(crowded) - (NODES - 1) * tied.sum())
    _splice(table, edges, crowded, nodes.x, weights, coarse)
    replaced = np.array([low, high, box_moments[0, :, 0]])[:, ~tied]
    if finer.replaced.size:
        holder = low.searchsorted(finer.replaced[0], side="right") - 1
        inherited = (holder < 0) | (finer.replaced[1] > high[holder])
        replaced = np.concatenate([replaced, finer.replaced[:, inherited]], axis=1)
        replaced = replaced[:, replaced[0].argsort()]
    return Level(coarse, np.ascontiguousarray(replaced), finer.grain)


def _merged(table: np.ndarray, repeated: np.ndarray) -> np.ndarray:
    starts = np.r_[True, ~repeated].nonzero()[0]
    merged = new_table(len(table), len(starts))
    merged[0, :-LANES], merged[1:, :-LANES] = table[0, starts], np.add.reduceat(table[1:, :-LANES], starts, axis=1)
    return merged


@compiled
def _splice(
    table: np.ndarray, edges: np.ndarray, crowded: np.ndarray, x: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Copy a table, with nodes in place of the crowded boxes."""
    for row in range(len(table)):
        read, write = 0, 0
        for box in range(len(crowded) + 1):
            for i in range(read, edges[crowded[box] if box < len(crowded) else len(edges) - 1]):
                out[row, write] = table[row, i]
                write += 1
            if box < len(crowded):
                for k in range(NODES if x[box, 0] < x[box, NODES - 1] else 1):
                    out[row, write] = weights[row - 1, box, k] if row else x[box, k]
                    write += 1
                read = edges[crowded[box] + 1]
