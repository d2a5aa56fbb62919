"""Stand-ins for the observations in one column.

The observations in a box can be replaced by a few weighted nodes with the same moments. Any sum of a function that
is smooth across the box, such as a Gaussian of about its width, is then the same to rounding error. Boxes with few
observations keep them, so tails and outliers stay exact.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial.chebyshev import cheb2poly

from vsderive.sums.chebyshev import NARROWEST, NODES, Nodes, dyadic_runs, moments
from vsderive.sums.compiling import compiled, workspace
from vsderive.sums.sample import Sample, new_table, positions
from vsderive.sums.simd import LANES, POWERS, add_powers
from vsderive.sums.threads import in_chunks

_FEWEST_FOR_LEVEL = 100  # queries, doubled for each step to a finer level that serves them instead
_MARGIN = 2.0**-7
_POWERS_TO_CHEBYSHEV = np.array([np.pad(cheb2poly([0] * k + [1]), (0, POWERS - 1 - k)) for k in range(POWERS)]).T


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


def unsorted_level(sample: Sample, level: int, expected_boxes: int) -> Level | None:
    """POWERS nodes for each box of width 2**level, in one pass with no sort. None if there are too many boxes."""
    design = sample.design
    data = design.X.reshape(-1), design.weights, sample.channels

    def job(start: int, stop: int) -> tuple[np.ndarray, ...] | None:
        room = 4 << expected_boxes.bit_length()
        while room < min(max(4096, stop - start), 1 << 18):
            slots, first = np.zeros(2 * room, dtype=np.int32), np.empty((room, POWERS), dtype=np.intp)
            boxes = np.zeros((room, 4))
            powers = workspace(room * (1 + len(sample.channels)) * POWERS).reshape(room, -1, POWERS)
            used = _collect(*data, start, stop, 2.0**-level, slots, np.full(len(slots), np.nan), boxes, first, powers)
            if used >= 0:
                return boxes[:used], first[:used], powers[:used]
            room *= 8
        return None

    parts = in_chunks(job, design.count, 4.0, most=design.count // (512 * expected_boxes))
    if any(part is None for part in parts):
        return None
    boxes, first, powers = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return _level_from_powers(sample, 2.0**level, boxes, first, powers)


def _level_from_powers(
    sample: Sample, width: float, boxes: np.ndarray, first: np.ndarray, powers: np.ndarray
) -> Level | None:
    keys, counts, anchors, differing = boxes.T
    sparse = counts <= POWERS
    tied, crowded = ~sparse & (differing == 0), ~sparse & (differing > 0)
    ranked = crowded.nonzero()[0][keys[crowded].argsort(kind="stable")]
    keys, merged = keys[ranked], powers[ranked]
    if len(keys) and NARROWEST * max(-keys[0], keys[-1]) > 1:
        return None
    if (repeated := keys[1:] == keys[:-1]).any():
        starts = np.r_[True, ~repeated].nonzero()[0]
        keys, merged = keys[starts], np.add.reduceat(merged, starts)
    # The nodes stop short of the ends of the box, so that they sort into the same coarser boxes as its observations.
    nodes = Nodes((keys + _MARGIN) * width, (keys + 1 - _MARGIN) * width, POWERS)
    weights = nodes.weights(merged.transpose(1, 0, 2) @ _POWERS_TO_CHEBYSHEV)
    pieces = [
        np.concatenate([nodes.x[None], weights]).reshape(len(weights) + 1, -1),
        np.concatenate([anchors[None, tied], powers[tied, :, 0].T]),
        sample.gather(first[(np.arange(POWERS) < counts[:, None]) & sparse[:, None]])[:, :-LANES],
    ]
    unsorted = np.concatenate(pieces, axis=1)
    table = new_table(*unsorted.shape)
    table[:, :-LANES] = unsorted.take(unsorted[0].argsort(kind="stable"), axis=1)
    return Level(table, np.array([nodes.x[:, 0], nodes.x[:, -1], merged[:, 0, 0]]), width)


@compiled
def _collect(
    x: np.ndarray,
    weights: np.ndarray,
    channels: np.ndarray,
    start: int,
    stop: int,
    scale: float,
    slots: np.ndarray,
    settled: np.ndarray,
    boxes: np.ndarray,
    first: np.ndarray,
    powers: np.ndarray,
) -> int:
    """Add each observation's powers to its box, found in a hash table. Returns the boxes used, or -1 if too many.

    A row of `boxes` holds the key, a count, the first position, and a count of others. Counting
    stops once the box is known to be crowded, which its key in `settled` records.
    """
    used, mask, rows = 0, np.uint64(len(slots) - 1), powers.shape[1]
    for i in range(np.uint64(start), np.uint64(stop)):
        weight = weights[i] if len(weights) else 1.0
        if weight == 0:
            continue
        place = x[i] * scale
        key = np.floor(place)
        whole = np.int64(key if abs(key) < 2.0**62 else 0.0)
        slot = np.uint64(whole + (whole >> 12) * 40503) & mask
        if settled[slot] != key:
            if not abs(key) < 2.0**62:
                return -1
            while slots[slot] and boxes[slots[slot] - 1, 0] != key:
                slot = (slot + np.uint64(7919)) & mask
            if not slots[slot]:
                if used == len(boxes):
                    return -1
                boxes[used, 0], boxes[used, 2] = key, x[i]
                used += 1
                slots[slot] = used
            box = slots[slot] - 1
            if boxes[box, 1] < POWERS:
                first[box, int(boxes[box, 1])] = i
            boxes[box, 1] += 1
            boxes[box, 3] += x[i] != boxes[box, 2]
            if boxes[box, 1] > POWERS and boxes[box, 3] > 0:
                settled[slot] = key
        t, offset = (place - key - 0.5) * (1 / (0.5 - _MARGIN)), (slots[slot] - 1) * rows * POWERS
        add_powers(powers, offset, t, weight)
        for channel in range(rows - 1):
            add_powers(powers, offset + (channel + 1) * POWERS, t, weight * channels[channel, i])
    return used
