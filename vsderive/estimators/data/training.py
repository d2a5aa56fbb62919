"""The training data, with the scales and the sums that every fit and every rule shares."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from vsderive.estimators.data.axes import Axes, find_axes
from vsderive.estimators.data.cells import CellSums
from vsderive.estimators.data.sample import HUGE_SAMPLE, Sample
from vsderive.estimators.data.scales import quantiles, sampled_rows, slices, spread, unbroken_rows
from vsderive.estimators.data.ties import measure_ties, merge_rows
from vsderive.estimators.inputs import GAUSSIAN
from vsderive.estimators.kernels import normal_reference
from vsderive.records import CompiledKernel
from vsderive.sums import KernelSums

if TYPE_CHECKING:
    from vsderive.estimators.dependence import Dependence

_ROWS_FOR_SCALES, _NEIGHBOURING_ROWS = 20_000, 1500
_LEVELS = np.linspace(0.05, 0.95, 19)


@dataclass(frozen=True)
class Scales:
    """Lengths along each column, none of which outliers or ties upset."""

    spread: np.ndarray
    length: np.ndarray
    """The range that the data would cover if they were everywhere as dense as they typically are."""
    finest: np.ndarray
    """The least Gaussian bandwidth that still joins neighbouring recorded values."""
    quartiles: np.ndarray


class Data:
    """A copy of X in the fit's coordinates, and of y less `centre`. Everything costly is computed on first use.

    Args:
        inside: a mask of the rows in the region for which the bandwidth is chosen.
        centred: whether to take a typical value off y, which keeps the digits of a response far from 0.
        merged: whether the weights count copies of a row, which a selection must leave out together.
    """

    def __init__(
        self,
        sample: Sample,
        axes: Axes | None = None,
        inside: np.ndarray | None = None,
        centred: bool = True,
        merged: bool = False,
    ) -> None:
        self.axes = axes or find_axes(sample)
        X = self.axes.coordinates(sample.X)
        self.X = X.copy() if X is sample.X else X
        self.centre = _typical(sample.y) if centred and sample.y is not None else 0.0
        self.y: Any = None if sample.y is None else sample.y - self.centre
        self.weights, self.sampling, self.count = sample.weights, sample.sampling, sample.count
        self.groups, self.errors, self.inside = sample.groups, sample.errors, inside
        self.columns, self.target, self.further = sample.columns, sample.target, sample.further
        self.dim, self.free = self.X.shape[1], max(int(np.count_nonzero(self.axes.varying)), 1)
        counted = self.weights is None or not (merged or self.sampling or (self.weights % 1).any())
        self.removed = None if counted else self.weights
        """The weight that leaving one observation out takes off each row; None for 1."""
        self.observations = self.count if counted else len(self.X)
        self.unit = self.count / self.observations
        self.dependence: Dependence | None = None
        """Set by `dependence_of`, when it is first needed."""
        self.engines: dict[CompiledKernel, KernelSums] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Neither a pickle nor a copy takes the sums along."""
        return {**vars(self), "engines": {}}

    def part(self, rows: np.ndarray | slice) -> "Data":
        """Some of the rows, taken as independent, with the scales and the isolated points of the whole."""
        other = copy(self)
        for name in ("X", "y", "further", "weights", "removed", "inside", "connected", "scored"):
            whole = getattr(self, name)
            setattr(other, name, None if whole is None else whole[rows])
        other.count = float(other.weights_of(slice(None)).sum())
        other.observations, other.scales = other.count / self.unit, self.scales
        other.groups, other.errors, other.dependence = None, "independent", None
        for name in ("y_variance", "neighbouring_rows"):
            vars(other).pop(name, None)
        return other

    def with_response(self, y: np.ndarray, centred: bool = True) -> "Data":
        """Another response at the same rows, which are not sorted again."""
        other = copy(self)
        other.centre = _typical(y) if centred else 0.0
        other.y = y - other.centre if other.centre else y
        for name in ("y_scale", "y_variance", "two_values", "limits", "is_planar"):
            vars(other).pop(name, None)
        other.engines = {GAUSSIAN: self.sums([other.y])}
        return other

    def engine(self, kernel: CompiledKernel) -> KernelSums:
        """The sums whose one channel is y, if there is one. All kernels share what is built from the data."""
        if kernel not in self.engines:
            channels = [] if self.y is None else [self.y]
            if self.axes.categories:
                cells = CellSums(self.X, channels, kernel, self.weights, self.removed, self.axes.categories)
                self.engines[kernel] = cast(KernelSums, cells)
            elif self.engines:
                self.engines[kernel] = next(iter(self.engines.values())).with_shape(kernel.shape)
            else:
                self.engines[kernel] = KernelSums(self.X, channels, kernel.shape, self.weights, self.removed)
        return self.engines[kernel]

    def sums(self, channels: list[np.ndarray], kernel: CompiledKernel = GAUSSIAN) -> KernelSums:
        return self.engine(kernel).with_channels(channels)

    def holding(self, points: float, kernel: CompiledKernel = GAUSSIAN) -> np.ndarray:
        """The bandwidths at which a window typically holds this many effective points."""
        return kernel.roughness * self.scales.length * (points / self.observations) ** (1 / self.free)

    def weights_of(self, rows: np.ndarray | slice) -> np.ndarray:
        return np.ones(len(self.X[rows, 0])) if self.weights is None else self.weights[rows]

    def removed_of(self, rows: np.ndarray) -> np.ndarray:
        """The weight that leaving one observation out takes off each of these rows."""
        return np.ones(len(rows)) if self.removed is None else self.removed[rows]

    def total_weight(self, mask: np.ndarray | None) -> float:
        if mask is None:
            return self.count
        return float(np.count_nonzero(mask) if self.weights is None else self.weights[mask].sum())

    def rows_of(self, mask: np.ndarray | None, most: int) -> np.ndarray:
        """The indices of up to `most` of the rows that a mask marks, None marking all."""
        if mask is None:
            rows = sampled_rows(len(self.X), most)
            return np.arange(len(self.X)) if isinstance(rows, slice) else rows
        rows = np.flatnonzero(mask)
        return rows[sampled_rows(len(rows), most)]

    def scored_rows(self, most: int) -> np.ndarray:
        return self.rows_of(self.scored, most)

    def median(self, values_at: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The median over the scored data of each column of a function of x."""
        rows = self.scored_rows(1000)
        values = values_at(self.X[rows]).reshape(len(rows), -1)
        return np.array([quantiles(column, 0.5, self.weights_of(rows)) for column in values.T])

    @cached_property
    def pilot_rows(self) -> np.ndarray | slice:
        return sampled_rows(len(self.X), HUGE_SAMPLE // 2) if len(self.X) > HUGE_SAMPLE else slice(None)

    @cached_property
    def neighbouring_rows(self) -> np.ndarray:
        """All rows in order of X, or in a large sample a stretch of them, with none missing between them."""
        rows, count = np.arange(0), len(self.X)
        if count > 2 * _NEIGHBOURING_ROWS:
            glimpse = self.X[sampled_rows(count, 2000)]
            axis = max(range(self.dim), key=lambda axis: len(np.unique(glimpse[:, axis]))) if self.dim > 1 else 0
            share = max(_NEIGHBOURING_ROWS / count, 0.002)
            rows = unbroken_rows(self.X[:, axis], glimpse[:, axis], 0.4, share)[: 20 * _NEIGHBOURING_ROWS]
        X = self.X[rows] if len(rows) else self.X
        order = X[:, 0].argsort() if self.dim == 1 else np.lexsort(X.T)
        return rows[order] if len(rows) else order

    @property
    def is_line(self) -> bool:
        """Whether X is one column of numbers."""
        return self.dim == 1 and not self.axes.categories

    @property
    def typical_y(self) -> float:
        return self.centre or _typical(self.y)

    @cached_property
    def y_scale(self) -> float:
        return float(np.abs(self.y[sampled_rows(len(self.y), 1000)]).mean())

    @cached_property
    def y_variance(self) -> float:
        """Over the scored rows, a block at a time, since a huge sample has no room for a copy."""
        sums, centre = np.zeros(3), _typical(self.y)
        for rows in slices(len(self.y), HUGE_SAMPLE // 16):
            y = self.y[rows] - centre
            weights = self.weights_of(rows) * (1 if self.scored is None else self.scored[rows])
            sums += weights.sum(), np.einsum("i,i", weights, y), np.einsum("i,i,i", weights, y, y)
        return max(float(sums[2] / sums[0] - (sums[1] / sums[0]) ** 2), 0.0)

    @cached_property
    def two_values(self) -> np.ndarray | None:
        """The values of y, if it takes just two."""
        if self.y is None or len(set(self.y[:16].tolist())) > 2:
            return None
        low, high = self.y.min(), self.y.max()
        return np.array([low, high]) if low < high and ((self.y == low) | (self.y == high)).all() else None

    @cached_property
    def limits(self) -> tuple[float, float]:
        """What the mean of y cannot pass: 0 for an amount, 1 for a proportion, and the values of a binary response."""
        if self.two_values is not None:
            return self.two_values[0] + self.centre, self.two_values[1] + self.centre
        if self.y.min() + self.centre < 0:
            return -np.inf, np.inf
        return 0.0, 1.0 if self.y.max() + self.centre <= 1 else np.inf

    @cached_property
    def is_planar(self) -> bool:
        """Whether a linear function of X explains 95% of the variance of y."""
        rows = sampled_rows(len(self.X), _ROWS_FOR_SCALES)
        if self.y is None or self.observations < 10 * self.dim:
            return False
        weights = self.weights_of(rows)
        table = np.column_stack([self.X[rows], self.y[rows]])
        table = (table - np.average(table, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
        table /= np.abs(table).max(axis=0).clip(min=1e-300)
        X, y = table[:, :-1], table[:, -1]
        return bool(np.var(y - X @ np.linalg.lstsq(X, y)[0]) < 0.05 * np.var(y))

    @cached_property
    def bounds(self) -> np.ndarray:
        return _bounds(self.X)

    @cached_property
    def core(self) -> np.ndarray:
        """The bounds of the data without their isolated points."""
        return self.bounds if self.connected is None else _bounds(self.X.compress(self.connected, axis=0))

    @cached_property
    def extent(self) -> np.ndarray:
        return np.where(self.axes.numeric, np.maximum(self.core[1] - self.core[0], self.scales.spread), 2.0)

    @cached_property
    def scales(self) -> Scales:
        rows = sampled_rows(len(self.X), _ROWS_FOR_SCALES)
        parts = []
        for column, varies in zip(self.X.T, self.axes.varying, strict=True):
            kept = slice(None) if varies and np.ptp(column[rows]) == 0 else rows
            weights = None if self.weights is None else self.weights[kept]
            removed = None if self.removed is None else self.removed[kept]
            parts.append(_column_scales(column[kept], weights, removed, column))
        for axis, each in self.axes.categories.items():
            # The finest bandwidth gives other categories the weight 4e-6.
            parts[axis] = (0.5, 2.0, 0.2, np.array([0.0, len(each.labels) - 1]))
        return Scales(*(np.array(part) for part in zip(*parts, strict=True)))

    @property
    def long_tailed(self) -> np.ndarray:
        """Marks the columns that span more spreads than a normal sample of 2,000 would."""
        return self.bounds[1] - self.bounds[0] > 7 * self.scales.spread

    @cached_property
    def reference(self) -> np.ndarray:
        """The Gaussian bandwidth that would suit the density of X if it were normal."""
        h = self.scales.spread * normal_reference(GAUSSIAN, self.observations, self.free)
        return np.maximum(h, self.scales.finest)

    @cached_property
    def connected(self) -> np.ndarray | None:
        """A mask without the far outliers that have next to no neighbours; None if there are none."""
        isolated = np.concatenate([self._isolated(axis) for axis in range(self.dim)])
        if not len(isolated):
            return None
        mask = np.ones(len(self.X), dtype=bool)
        mask[isolated] = False
        return mask if mask.sum() > 1 else None

    @cached_property
    def drawn(self) -> np.ndarray | None:
        """A mask of the rows that a plot covers: all, unless isolated points would crush the rest."""
        return self.connected if (np.ptp(self.bounds, axis=0) > 3 * self.extent).any() else None

    @cached_property
    def scored(self) -> np.ndarray | None:
        """A mask of the rows whose errors count in a selection; None for all."""
        if self.inside is None or self.connected is None:
            return self.connected if self.inside is None else self.inside
        both = self.inside & self.connected
        return both if both.any() else self.inside

    def as_sample(self) -> Sample:
        """In the fit's coordinates, and with y centred."""
        sample = Sample(self.X, self.y, self.weights, self.columns, self.target)
        return replace(sample, sampling=self.sampling, errors="independent")

    def _isolated(self, axis: int) -> np.ndarray:
        x, reach = self.X[:, axis], 2 * self.scales.spread[axis]
        low, high = self.scales.quartiles[axis] + (-reach, reach)
        if low - reach <= self.bounds[0, axis] and self.bounds[1, axis] <= high + reach:
            return np.empty(0, dtype=np.intp)
        tails = np.flatnonzero((x < low) | (x > high))
        tails = tails[np.argsort(x[tails])]
        values, below = x[tails], np.r_[0, np.cumsum(self.weights_of(tails))]
        company = (
            below[np.searchsorted(values, values + reach, "right")] - below[np.searchsorted(values, values - reach)]
        )
        return tails[(company < 3.5 * self.unit) & ((values < low - reach) | (values > high + reach))]


def _typical(y: np.ndarray) -> float:
    glimpse = np.sort(y[sampled_rows(len(y), 255)])
    return float(glimpse[len(glimpse) // 2])


def _bounds(X: np.ndarray) -> np.ndarray:
    return np.array([[column.min(), column.max()] for column in X.T]).T


def _column_scales(
    x: np.ndarray, weights: np.ndarray | None, removed: np.ndarray | None, column: np.ndarray
) -> tuple[float, float, float, np.ndarray]:
    """From x, which is some or all of `column`."""
    rows, mass = merge_rows(x[:, None], weights)
    values, count = rows[:, 0], len(x) if weights is None else float(weights.sum())
    if values[0] == values[-1]:
        return 1.0, 1.0, 1.0, values[[0, 0]]
    alone = count if weights is None or removed is None else float(weights @ removed)
    size, marks = spread(values, mass, count**2 / alone), quantiles(values, _LEVELS, mass)
    length = np.sort(np.diff(marks))[len(_LEVELS) // 2] * (len(_LEVELS) + 1) or 3 * size
    gap = float(quantiles(np.diff(values), 0.5, None if mass is None else mass[:-1] + mass[1:]))
    if len(x) < len(column) and len(values) > len(x) / 2:
        # Other rows fall between these values, so the gap is measured among all the rows of a short stretch.
        near = unbroken_rows(column, values, 0.5 - 50 / len(values), 100 / len(values))
        gap = min(gap, float(np.median(np.diff(np.unique(column[near])))))
    # Values heaped on round numbers are as far apart as the heaps. One heap alone, as at zero, sets no scale.
    if not (ties := measure_ties(values, mass, alone, size)).repeats:
        gap = max(gap, ties.floor)
    # Two values are categories, which a fit must be free to keep apart.
    return size, float(length), gap / (2 if len(values) > 2 else 4), marks[[4, 14]]
