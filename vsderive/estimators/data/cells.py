"""Kernel sums where some columns are categories. A cell is the rows that agree in all of those.

Each cell has its own fast sums over the columns of numbers, and the weights between categories only mix the results.
So a search that changes those weights takes no new sums. Where cells are small, every pair of points is taken instead.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from vsderive.estimators.data.categories import Categories, log_weights
from vsderive.estimators.data.scales import slices
from vsderive.estimators.kernels import gaussian_units
from vsderive.records import CompiledKernel
from vsderive.sums import Bandwidth, KernelSums, Sums, Term, bandwidths_at

_PAIRS_PER_CALL = 6000  # that cost as much as one call for a cell's sums
_NUMBERS_AT_ONCE = 4_000_000
_NOTHING = 1e-100  # a window with less weight is empty: the squares of its weights would underflow
_KEPT = 4
_GRID, _FEWEST_STEPS, _MOST_CELLS = 512, 2.0, 300


class CellSums:
    """It answers as `KernelSums` does. The kernel along a column of categories is K(0) times their weight."""

    def __init__(
        self,
        X: np.ndarray,
        channels: Sequence[np.ndarray],
        kernel: CompiledKernel,
        weights: np.ndarray | None,
        removed: np.ndarray | None,
        categories: Mapping[int, Categories],
    ) -> None:
        self.X, self.kernel, self.categories = X, kernel, categories
        self.weights, self.removed = weights, removed
        self.channels = np.reshape(channels, (len(channels), len(X)))
        self.numbers = [axis for axis in range(X.shape[1]) if axis not in categories]
        self.cell = np.zeros(len(X), dtype=np.intp)
        for axis, each in categories.items():
            keys = self.cell * len(each.labels) + X[:, axis].astype(np.intp)
            _, first, self.cell = np.unique(keys, return_index=True, return_inverse=True)
        self.corners = X[first]
        self.members = np.split(self.cell.argsort(kind="stable"), np.bincount(self.cell).cumsum()[:-1])
        self._engines: list[KernelSums] = []
        self._kept: dict[Any, tuple[np.ndarray, np.ndarray]] = {}

    def with_channels(self, channels: Sequence[np.ndarray]) -> Self:
        other = copy(self)
        other.channels, other._kept = np.reshape(channels, (len(channels), len(self.X))), {}
        pairs = zip(self._engines, self.members, strict=False)
        other._engines = [engine.with_channels(other.channels[:, rows]) for engine, rows in pairs]
        return other

    def at(self, queries: np.ndarray, h: Bandwidth, terms: Sequence[Term]) -> Sums:
        return self._sums(queries, h, tuple(terms), None, False)

    def at_data(self, h: Bandwidth, terms: Sequence[Term], rows: Any = None, *, leave_out: bool = True) -> Sums:
        index = np.arange(len(self.X))[slice(None) if rows is None else rows]
        return self._sums(self.X[index], h, tuple(terms), index, leave_out)

    def map(
        self,
        function: Callable[..., np.ndarray],
        queries: np.ndarray,
        h: Bandwidth,
        terms: Sequence[Term],
        also: Sequence[tuple[Bandwidth, Sequence[Term]]] = (),
        **accuracy: Any,
    ) -> np.ndarray:
        """Nothing is interpolated, so `accuracy` has no use."""
        return function(*(self.at(queries, width, wanted) for width, wanted in [(h, terms), *also]))

    def total(
        self,
        function: Callable[[Sums], np.ndarray],
        terms: Sequence[Term],
        leave_out: bool = True,
        where: np.ndarray | None = None,
        **accuracy: Any,
    ) -> "_Total":
        rows = np.arange(len(self.X)) if where is None else np.flatnonzero(where)
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        rounded = _Rounded(self, tuple(terms), rows) if leave_out and _Rounded.serves(self) else None

        def value(h: Bandwidth, exact: bool) -> np.ndarray:
            sums = None if exact or rounded is None else rounded.at(bandwidths_at(h, self.X[rows]))
            return function(sums or self.at_data(h, terms, rows, leave_out=leave_out)) @ weights

        return _Total(value)

    def _sums(
        self, points: np.ndarray, h: Bandwidth, terms: tuple[Term, ...], rows: np.ndarray | None, leave_out: bool
    ) -> Sums:
        widths, dim = np.broadcast_to(bandwidths_at(h, points), points.shape), self.X.shape[1]
        values, log_scale = np.zeros((len(terms), len(points))), np.zeros(len(points))
        # There is no distance between categories for a term to take a power of.
        used = [k for k, term in enumerate(terms) if not any(term.exponents(dim)[axis] for axis in self.categories)]
        inner = tuple(terms[k]._replace(power=self._of_numbers(terms[k].exponents(dim))) for k in used)
        cells, count = len(self.corners), len(self.X)
        by_pairs = len(points) * count < _PAIRS_PER_CALL * cells or count < 2 * len(terms) * cells
        step = max(_NUMBERS_AT_ONCE // (40 * count if by_pairs else cells * len(terms)), 1)
        for block in slices(len(points), step):
            logs = log_weights(
                self.categories, points[block], widths[block] / gaussian_units(self.kernel), self.corners
            )
            own = rows[block] if rows is not None and leave_out else None
            values[used, block], log_scale[block] = (self._by_pairs if by_pairs else self._by_cells)(
                *self._placed(points[block], widths[block]), inner, own, logs
            )
        log_scale += (dim - max(len(self.numbers), 1)) * np.log(self.kernel(0.0))

        def again(index: np.ndarray, h: Bandwidth) -> Sums:
            return self._sums(points[index], h, terms, None if rows is None else rows[index], leave_out)

        own_values = np.empty((0, len(points))) if rows is None else self.channels[:, rows]
        return Sums(values, log_scale, points, widths.copy(), terms, own_values, again)

    def _of_numbers(self, exponents: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(exponents[axis] for axis in self.numbers) or (0,)

    def _placed(self, points: np.ndarray, h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Along the columns of numbers. If there are none, all points lie together on one."""
        if not self.numbers:
            return np.zeros((len(points), 1)), np.ones((len(points), 1))
        return points[:, self.numbers], h[:, self.numbers]

    def _by_cells(
        self, points: np.ndarray, h: np.ndarray, terms: tuple[Term, ...], own: np.ndarray | None, logs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        key = (points.tobytes(), h.tobytes(), terms, None if own is None else own.tobytes())
        found = self._kept.pop(key, None) or self._each_cell(points, h, terms, own)
        self._kept = dict([*self._kept.items(), (key, found)][-_KEPT:])
        values, logs = found[0], logs.T + found[1]
        largest = np.nan_to_num(logs.max(axis=0), neginf=0.0)
        mixing = np.exp(logs - largest)
        sums = [
            np.einsum("cm,cm->m", each, mixing**2 if t.squared else mixing)
            for each, t in zip(values, terms, strict=True)
        ]
        return np.array(sums), largest

    def _each_cell(
        self, points: np.ndarray, h: np.ndarray, terms: tuple[Term, ...], own: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sums, (terms, cells, m), and their log scales, which are -inf where a cell has nothing in reach."""
        if not self._engines:
            X = self._placed(self.X, self.X)[0]
            for rows in self.members:
                weights, removed = (None if each is None else each[rows] for each in (self.weights, self.removed))
                self._engines.append(KernelSums(X[rows], self.channels[:, rows], self.kernel.shape, weights, removed))
        values = np.empty((len(terms), len(self.members), len(points)))
        scales, is_constant = np.empty(values.shape[1:]), (h == h[0]).all()
        for cell, (engine, rows) in enumerate(zip(self._engines, self.members, strict=True)):
            inside = np.zeros(len(points), dtype=bool) if own is None else self.cell[own] == cell
            if len(index := np.flatnonzero(~inside)):
                sums = engine.at(points[index], h[:1] if is_constant else h[index], terms)
                values[:, cell, index], scales[cell, index] = sums.values, sums.log_scale
            if own is not None and len(index := np.flatnonzero(inside)):
                sums = engine.at_data(h[:1] if is_constant else h[index], terms, rows.searchsorted(own[index]))
                values[:, cell, index], scales[cell, index] = sums.values, sums.log_scale
        return values, np.where(values.any(axis=0), scales, -np.inf)

    def _by_pairs(
        self, points: np.ndarray, h: np.ndarray, terms: tuple[Term, ...], own: np.ndarray | None, logs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        X, largest = self._placed(self.X, self.X)[0], logs.max(axis=1)
        U = [(X[:, axis] - points[:, axis, None]) / h[:, axis, None] for axis in range(X.shape[1])]
        kernel = np.exp(logs - largest[:, None])[:, self.cell]
        for offsets in U:
            kernel *= self.kernel(offsets)
        weights, kept = np.ones(len(X)) if self.weights is None else self.weights, np.ones(kernel.shape)
        if own is not None:
            kept[np.arange(len(own)), own] -= (1.0 if self.removed is None else self.removed[own]) / weights[own]
        kernel[np.abs(kernel * kept).max(axis=1) < _NOTHING] = 0.0
        table, products = np.vstack([weights, weights * self.channels]), dict[Any, np.ndarray]()

        def product(power: tuple[int, ...], squared: bool) -> np.ndarray:
            if (power, squared) not in products:
                if any(power):
                    axis = np.flatnonzero(power)[0]
                    lower = (*power[:axis], power[axis] - 1, *power[axis + 1 :])
                    products[power, squared] = product(lower, squared) * U[axis]
                else:
                    products[power, squared] = product(power, False) * kernel if squared else kernel * kept
            return products[power, squared]

        return np.array([product(t.exponents(len(U)), t.squared) @ table[t.row] for t in terms]), largest


class _Rounded:
    """For a search: the leave-one-out sums with the one column of numbers rounded to a grid, as convolutions."""

    def __init__(self, cells: CellSums, terms: tuple[Term, ...], rows: np.ndarray) -> None:
        self.cells, self.terms, self.rows, (self.axis,) = cells, terms, rows, cells.numbers
        x, count = cells.X[:, self.axis], len(cells.corners)
        self.step = np.ptp(x) / (_GRID - 1)
        places = cells.cell * _GRID + np.rint((x - x.min()) / self.step).astype(np.intp)
        table = np.vstack([np.ones(len(x)), cells.channels])
        totals = [
            np.bincount(places, row if cells.weights is None else row * cells.weights, count * _GRID) for row in table
        ]
        self.totals, self.places = np.reshape(totals, (-1, count, _GRID)), places[rows]
        self.spectra = np.fft.rfft(self.totals, 2 * _GRID)
        self.powers = [term.exponents(cells.X.shape[1])[self.axis] for term in terms]
        self.orders, self.sources = np.array([[1 + term.squared] for term in terms]), [term.row for term in terms]
        removed = 1.0 if cells.removed is None else cells.removed[rows]
        self.own = self._along(np.zeros(1)) * table[:, rows][self.sources] * removed
        self.log_scale = len(cells.categories) * math.log(cells.kernel(0.0))

    @staticmethod
    def serves(cells: CellSums) -> bool:
        few = len(cells.numbers) == 1 and len(cells.corners) <= min(_MOST_CELLS, len(cells.X) / 10)
        return few and np.ptp(cells.X[:, cells.numbers]) > 0

    def at(self, h: np.ndarray) -> Sums | None:
        """None for a bandwidth that varies, or is too fine for the grid."""
        cells, units = self.cells, gaussian_units(self.cells.kernel)
        if len(h) > 1 or h[0, self.axis] < _FEWEST_STEPS * units * self.step:
            return None
        along = self._along(-np.fft.fftfreq(2 * _GRID, 0.5 / _GRID) * self.step / h[0, self.axis])
        grids = np.fft.irfft(self.spectra[self.sources] * np.fft.rfft(along)[:, None])[..., :_GRID]
        mixing = np.exp(self.orders[..., None] * log_weights(cells.categories, cells.corners, h / units, cells.corners))
        values = (mixing @ grids).reshape(len(along), -1).take(self.places, axis=1)
        return self._left_out(values, np.arange(len(self.rows)), h)

    def _again(self, index: np.ndarray, h: np.ndarray) -> Sums:
        """At a few of the rows, each with its own bandwidths."""
        cells, (cell, place) = self.cells, np.divmod(self.places[index], _GRID)
        mixing = np.exp(
            log_weights(cells.categories, cells.corners[cell], h / gaussian_units(cells.kernel), cells.corners)
        )
        along = self._along((np.arange(_GRID) - place[:, None]) * (self.step / h[:, [self.axis]]))
        by_cell = along @ self.totals[self.sources].swapaxes(1, 2)
        return self._left_out((by_cell * mixing ** self.orders[..., None]).sum(axis=2), index, h)

    def _along(self, U: np.ndarray) -> np.ndarray:
        """Each term's kernel at these offsets."""
        kernel = self.cells.kernel(U)
        pairs = zip(self.terms, self.powers, strict=True)
        return np.array([math.prod([kernel] * (1 + term.squared) + [U] * power) for term, power in pairs])

    def _left_out(self, values: np.ndarray, index: np.ndarray, h: np.ndarray) -> Sums:
        cells, rows = self.cells, self.rows[index]
        values -= self.own.take(index, axis=1)
        # What is left of an empty window is rounding error.
        values[:, values[self.sources.index(0)] < 1e-6] = 0.0
        log_scale, points = np.full(len(rows), self.log_scale), cells.X.take(rows, axis=0)

        def again(chosen: np.ndarray, h: Bandwidth) -> Sums:
            return self._again(index[chosen], bandwidths_at(h, points[chosen]))

        widths, own = np.broadcast_to(h, points.shape), cells.channels.take(rows, axis=1)
        return Sums(values, log_scale, points, widths, self.terms, own, again)


class _Total:
    def __init__(self, value: Callable[[Bandwidth, bool], Any]) -> None:
        self._value = value

    def __call__(self, h: Bandwidth, exact: bool = True) -> Any:
        return self._value(h, exact)

    def many(self, bandwidths: Sequence[Bandwidth], exact: bool = True) -> np.ndarray:
        return np.array([self._value(h, exact) for h in bandwidths])
