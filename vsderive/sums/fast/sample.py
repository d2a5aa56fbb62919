"""The observations, and the orders in which the methods read them."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from vsderive.sums.fast.chebyshev import expand_runs
from vsderive.sums.fast.compiling import compiled
from vsderive.sums.fast.plan import Plan
from vsderive.sums.fast.simd import LANES
from vsderive.sums.fast.threads import in_chunks
from vsderive.sums.terms import frozen

LEAF = 64
"""Observations in a leaf of the tree."""
_RANKS_KEPT = 1 << 21  # a larger sample finds its few left-out rows by search, to spare an array of n ranks


class Design:
    """Positions and weights, with what depends on them alone. `weights` is empty if they are all 1."""

    def __init__(self, X: np.ndarray, weights: np.ndarray) -> None:
        self.X, self.weights = frozen(X), frozen(weights)
        self.count, self.columns = X.shape

    @cached_property
    def order(self) -> np.ndarray:
        """The rows of positive weight: sorted if there is one column, and otherwise leaf by leaf of a k-d tree."""
        if self.weights.all():
            return _arrange(self.X)
        rows = np.flatnonzero(self.weights)
        return rows[_arrange(frozen(self.X[rows]))]

    @cached_property
    def rank(self) -> np.ndarray:
        """Each row's place in `order`, or -1."""
        rank = np.full(self.count, -1, dtype=self.order.dtype)
        rank[self.order] = np.arange(len(self.order), dtype=rank.dtype)
        return rank

    @cached_property
    def total_weight(self) -> float:
        return float(self.weights.sum() if self.weights.size else self.count)

    @cached_property
    def log_weight_range(self) -> float:
        """The log of the total weight over the least: how far the rest of the data can outweigh one observation."""
        if not self.weights.size:
            return math.log(self.count)
        return math.log(self.total_weight) - math.log(self.weights.min(where=self.weights > 0, initial=np.inf))

    def reach_squared(self, plan: Plan) -> float:
        """Observations whose |U|**2 exceeds the nearest one's by this add next to nothing to any Gaussian sum."""
        return 2 * (self.log_weight_range + (8 if plan.rough else 30)) + 3.0 * plan.degree


class Sample:
    """A design with its channels, (channels, n)."""

    def __init__(self, design: Design, channels: np.ndarray) -> None:
        self.design, self.channels = design, frozen(channels)

    @cached_property
    def table(self) -> np.ndarray:
        return self.gather(self.design.order)

    @property
    def is_arranged(self) -> bool:
        return "table" in self.__dict__

    @cached_property
    def nonnegative(self) -> list[bool]:
        """For each row of weighted channels, whether its sums are free of cancellation."""
        return [True, *(self.channels.min(axis=1) >= 0)]

    @cached_property
    def response_scale(self) -> tuple[float, float]:
        """A centre and a spread for channel 0."""
        some = self.channels[0, :: self.design.count // 4096 + 1]
        return float(some.mean()), float(some.std() or np.ptp(self.channels[0]) or 1.0)

    def prototypes(self, scores: list[float]) -> np.ndarray:
        """(channels, scores): imagined observations whose channel 0 is so many spreads from its centre."""
        centre, spread = self.response_scale
        return np.eye(len(self.channels), 1) * (centre + spread * np.array(scores))

    def places(self, rows: np.ndarray) -> np.ndarray:
        """Where these rows are in the table; -1 for a row of no weight."""
        design = self.design
        if design.columns > 1 or design.count < _RANKS_KEPT:
            return design.rank[rows].astype(np.intp)
        x, wanted, found = positions(self.table), design.X[rows, 0], np.full(len(rows), -1)
        first, last = x.searchsorted(wanted), x.searchsorted(wanted, side="right")
        if (last - first).sum() > design.count // 100:
            return design.rank[rows].astype(np.intp)
        candidates, asker = expand_runs(first, last), np.arange(len(rows)).repeat(last - first)
        match = design.order[candidates] == rows[asker]
        found[asker[match]] = candidates[match]
        return found

    def gather(self, rows: np.ndarray) -> np.ndarray:
        """A table of these rows: the columns of X, the weight, and the weight times each channel."""
        design = self.design
        table = new_table(design.columns + 1 + len(self.channels), len(rows))
        sources = design.X, design.weights, self.channels
        in_chunks(lambda start, stop: _gather(*sources, rows[start:stop].astype(np.intp), start, table), len(rows), 5)
        return table


@compiled
def _gather(
    X: np.ndarray, weights: np.ndarray, channels: np.ndarray, rows: np.ndarray, start: int, table: np.ndarray
) -> None:
    columns = X.shape[1]
    for axis in range(columns):
        for i in range(len(rows)):
            table[axis, start + i] = X[np.uint64(rows[i]), axis]
    for i in range(len(rows)):
        table[columns, start + i] = weights[np.uint64(rows[i])] if len(weights) else 1.0
    for channel in range(len(channels)):
        for i in range(len(rows)):
            table[columns + 1 + channel, start + i] = channels[channel, np.uint64(rows[i])] * table[columns, start + i]


def new_table(rows: int, count: int) -> np.ndarray:
    """Room for `count` observations, and zeros after them for the last vector load to run into."""
    table = np.empty((rows, count + LANES))
    table[:, count:] = 0.0
    return table


def positions(table: np.ndarray) -> np.ndarray:
    return table[0, :-LANES]


def _arrange(X: np.ndarray) -> np.ndarray:
    order = sorting_order(X[:, 0]) if X.shape[1] == 1 else tree_order(X)
    return order.astype(np.int32) if len(X) < 2**31 else order


def sorting_order(x: np.ndarray) -> np.ndarray:
    """argsort, several times faster: each index rides in the low bits of its key through a plain vectorised sort."""
    if len(x) < 4096:
        return x.argsort(kind="stable" if len(x) < 64 else None)
    x = frozen(x)
    keys, bits = np.empty(len(x), dtype=np.int64), len(x).bit_length()
    if _pack(x.view(np.int64), bits, keys):
        return np.arange(len(x))
    keys.sort()
    if not _unpack(x, bits, keys):
        return keys[x[keys].argsort(kind="stable")]
    return keys


@compiled
def _pack(patterns: np.ndarray, bits: int, keys: np.ndarray) -> bool:
    """Keys that sort as the doubles with these bit patterns do, but for the low bits. True if already in order."""
    previous, descents = -(2**63), 0
    for i in range(len(keys)):
        key = patterns[i] ^ ((patterns[i] >> 63) & (2**63 - 1))
        descents += key < previous
        previous = key
        keys[i] = (key >> bits << bits) | i
    return descents == 0


@compiled
def _unpack(x: np.ndarray, bits: int, keys: np.ndarray) -> bool:
    """Turn the sorted keys into indices. Close values can share a key, and are put in order by insertion.

    Returns False if there were too many of those to finish.
    """
    previous, budget = 0, 8 * len(keys)
    for i in range(len(keys)):
        key, index, place = keys[i] >> bits, keys[i] & ((1 << bits) - 1), i
        if key == previous:
            while place > 0 and budget > 0 and x[keys[place - 1]] > x[index]:
                keys[place] = keys[place - 1]
                place -= 1
                budget -= 1
        keys[place], previous = index, key
    return budget > 0


def tree_order(X: np.ndarray) -> np.ndarray:
    """Split on each axis in turn, so that every aligned run of LEAF * 2**k observations fills a box."""
    size = LEAF << ((len(X) - 1) // LEAF).bit_length()
    order, axis = np.arange(len(X)), 0
    while size > LEAF:
        x, whole = X[order, axis], len(X) // size * size
        for start, stop, width in ((0, whole, size), (whole, len(X), len(X) - whole)):
            if stop > start and width > size // 2:
                moves = x[start:stop].reshape(-1, width).argpartition(size // 2, axis=1)
                order[start:stop] = np.take_along_axis(order[start:stop].reshape(-1, width), moves, axis=1).ravel()
        size, axis = size // 2, (axis + 1) % X.shape[1]
    return order
