"""The observations that count in a total, and their Chebyshev moments on panels."""

import math
from functools import cached_property

import numpy as np

from vsderive.sums.fast.boxes import coarsen, exact_level
from vsderive.sums.fast.chebyshev import NODES, expand_runs, moments
from vsderive.sums.fast.panels import blocks
from vsderive.sums.fast.sample import Sample, new_table, positions
from vsderive.sums.fast.simd import LANES

_BLOCK = 1 << 16
_IN_A_BOX = 500  # observations in a box of the summary, at the median density


class Scored:
    """Each observation's value of a function is a combination of a few prototypes' values, at the same position.

    The function is a quadratic in y, so the prototypes are three values of y. With no channels, one serves.
    """

    def __init__(self, sample: Sample, where: np.ndarray | None, removed: np.ndarray | float) -> None:
        self._sample, self._where, self._removed = sample, where, removed
        self._moments: dict[tuple[int, int], np.ndarray] = {}

    @cached_property
    def rows(self) -> np.ndarray:
        return self._sample.design.order[self._places]

    @cached_property
    def x(self) -> np.ndarray:
        return positions(self._sample.table)[self._places]

    @cached_property
    def removed(self) -> float | None:
        """The weight that every scored observation leaves out, if it is the same for all."""
        if not isinstance(self._removed, np.ndarray):
            return self._removed
        scored = self._removed[self.rows]
        return float(scored[0]) if scored.min() == scored.max() else None

    @cached_property
    def prototypes(self) -> np.ndarray:
        """(channels, prototypes)."""
        return self._sample.prototypes([-1.0, 0.0, 1.0]) if len(self._sample.channels) else np.empty((0, 1))

    def weights(self, rows: np.ndarray) -> np.ndarray | float:
        weights = self._sample.design.weights
        own = weights[rows] if weights.size else 1.0
        return own if self._where is None or self._where.dtype == bool else own * self._where[rows]

    def moments(self, panels: np.ndarray) -> np.ndarray:
        """(prototypes, panels, NODES). They are kept, since nearby bandwidths have the same panels."""
        keys = list(zip(panels[0].tolist(), panels[1].tolist(), strict=True))
        if missing := sorted(set(keys).difference(self._moments)):
            found = self._new_moments(*np.array(missing).T)
            self._moments.update(zip(missing, found.transpose(1, 0, 2), strict=True))
        return np.array([self._moments[key] for key in keys]).transpose(1, 0, 2)

    def _new_moments(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        x, found = self.x, np.zeros((self.prototypes.shape[1], len(starts), NODES))
        low, high = x[starts], x[stops - 1]
        whole = self._starts_box(starts) & self._starts_box(stops)
        if whole.any():
            ends, nodes = (low[whole], high[whole]), positions(self._summary)
            runs = nodes.searchsorted(ends[0]), nodes.searchsorted(ends[1], side="right")
            found[:, whole] = moments(self._summary, *runs, *ends)
        for block in () if whole.all() else blocks(len(x), _BLOCK):
            if (some := ~whole & (starts < block.stop) & (stops > block.start)).any():
                first, last = np.maximum(starts[some], block.start), np.minimum(stops[some], block.stop)
                table, ends_in_table = self._table(expand_runs(first, last)), (last - first).cumsum()
                found[:, some] += moments(table, ends_in_table - (last - first), ends_in_table, low[some], high[some])
        return found

    @cached_property
    def _places(self) -> np.ndarray | slice:
        """Which columns of the sample's table are scored."""
        if self._where is None:
            return slice(None)
        places = self._where.take(self._sample.design.order).nonzero()[0]
        return slice(places[0], places[-1] + 1) if len(places) and places[-1] - places[0] < len(places) else places

    @cached_property
    def _level(self) -> int | None:
        """The summary's boxes are 2**level wide. None for a sample so small that it is its own summary."""
        x = self.x
        if len(x) < 40 * _IN_A_BOX:
            return None
        marks = x[:: len(x) // 32]
        widths = np.sort(np.diff(marks)) * 32 * max(_IN_A_BOX / len(x), 1 / 4000)
        return math.frexp(widths[len(widths) // 2] or widths[-1] / 64)[1] - 1

    def _starts_box(self, index: np.ndarray) -> np.ndarray:
        if self._level is None:
            return np.ones(len(index), dtype=bool)
        before, after = (np.floor(self.x.take(i, mode="clip") * 2.0**-self._level) for i in (index - 1, index))
        return (before != after) | (index == 0) | (index == len(self.x))

    @cached_property
    def _summary(self) -> np.ndarray:
        """A short table with the same moments on any run of whole boxes."""
        if self._level is None:
            return self._table(slice(None))
        parts = [coarsen(exact_level(self._table(block)), self._level).table for block in blocks(len(self.x), _BLOCK)]
        return np.concatenate([*(part[:, :-LANES] for part in parts[:-1]), parts[-1]], axis=1)

    def _table(self, index: np.ndarray | slice) -> np.ndarray:
        """Positions, and each observation's weight shared out among the prototypes."""
        rows, source = self.rows[index], self._sample.table[:, :-LANES]
        own = source[:, self._places][:, index] if isinstance(self._places, slice) else source[:, self._places[index]]
        table = new_table(1 + self.prototypes.shape[1], len(rows))
        table[0, :-LANES], shares = own[0], table[1:, :-LANES]
        if len(self._sample.channels):
            centre, spread = self._sample.response_scale
            linear = (own[2] - centre * own[1]) * (0.5 / spread)
            square = 2 * linear * linear / own[1]
            shares[:] = square - linear, own[1] - 2 * square, square + linear
        else:
            shares[:] = own[1]
        if self._where is not None and self._where.dtype != bool:
            shares *= self._where[rows]
        return table
