"""The training data, with the scales and the sums that every rule shares."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators.inputs import GAUSSIAN, HUGE_SAMPLE, Sample, quantiles, rows_within, spread
from vsderive.estimators.regression.axes import find_axes, sampled_rows
from vsderive.records import CompiledKernel
from vsderive.sums import KernelSums

_MOST_DECADES = 25  # the rules take high powers of the scales of X and y, which must stay within floating point
_ROWS_FOR_SCALES = 20_000
_LEVELS = np.linspace(0.05, 0.95, 19)


def gaussian_units(kernel: CompiledKernel) -> float:
    """The bandwidth of this kernel that smooths as much as a Gaussian bandwidth of 1."""
    return kernel.canonical_factor / GAUSSIAN.canonical_factor


def check_units(sample: Sample) -> None:
    rows = sampled_rows(len(sample.y), 63)
    extents = np.ptp(np.column_stack([sample.X[rows], sample.y[rows]]), axis=0)
    for name, extent in zip((*sample.columns, sample.target), extents.tolist(), strict=True):
        if extent and not 10.0**-_MOST_DECADES / 10 < extent < 10.0**_MOST_DECADES * 10:
            limits = f"1e-{_MOST_DECADES} and 1e{_MOST_DECADES}"
            raise InputError(f"{name} has a spread of {extent:.2g}, and this rule needs one between {limits}; rescale")


@dataclass(frozen=True)
class Scales:
    """Lengths along each column, none of which outliers or ties upset."""

    spread: np.ndarray
    length: np.ndarray
    """The range that the data would cover if they were everywhere as dense as they typically are."""
    finest: np.ndarray
    """The least Gaussian bandwidth that still joins neighbouring recorded values."""
    quartiles: np.ndarray


class Design:
    """X in the fit's coordinates, and y about a rough centre. Everything costly is computed on first use."""

    def __init__(
        self,
        sample: Sample,
        region: tuple[np.ndarray, np.ndarray] | None = None,
        sphere: bool = False,
        whole_rows: bool = False,
    ) -> None:
        """With `whole_rows`, as with fractional weights, a row counts as one observation in a selection."""
        self.axes = find_axes(sample, sphere)
        huge = len(sample.X) > HUGE_SAMPLE
        self.X = self.axes.coordinates(sample.X if huge else sample.X.copy())
        glimpse = np.sort(sample.y[sampled_rows(len(sample.y), 255)])
        self.centre = float(glimpse[len(glimpse) // 2])
        if huge and abs(self.centre) < 10 * glimpse.std():
            self.centre, self.y = 0.0, np.ascontiguousarray(sample.y)
        else:
            self.y = sample.y - self.centre
        self.weights, self.count = sample.weights, sample.count
        self.columns, self.target = sample.columns, sample.target
        self.inside = None if region is None else rows_within(sample.X, region)
        self.dim = self.X.shape[1]
        self.free = max(int(self.axes.varying.sum()), 1)
        counted = self.weights is None or (not whole_rows and (self.weights == np.round(self.weights)).all())
        self.removed = None if counted else self.weights
        self.observations = self.count if counted else len(self.X)
        self.unit = self.count / self.observations
        self._engines: dict[CompiledKernel, KernelSums] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_engines": {}}

    def with_response(self, y: np.ndarray) -> "Design":
        """Another response, which is not centred, at the rows `pilot_rows`."""
        other = copy(self)
        other.y, other.centre = y, 0.0
        vars(other).pop("y_scale", None)
        if len(y) == len(self.X):
            other._engines = {GAUSSIAN: self.sums([y])}
            return other
        for name in ("X", "weights", "removed", "inside", "connected", "scored"):
            whole = getattr(self, name)
            setattr(other, name, None if whole is None else whole[self.pilot_rows])
        other.count = float(other.weights_of(slice(None)).sum())
        other.observations = other.count / self.unit
        return other

    @cached_property
    def pilot_rows(self) -> np.ndarray | slice:
        return sampled_rows(len(self.X), HUGE_SAMPLE // 2) if len(self.X) > HUGE_SAMPLE else slice(None)

    def engine(self, kernel: CompiledKernel) -> KernelSums:
        """The sums whose one channel is y. All kernels share what is built from the data."""
        if kernel not in self._engines:
            shape, first = kernel.shape, next(iter(self._engines.values()), None)
            self._engines[kernel] = (
                first.with_shape(shape) if first else KernelSums(self.X, [self.y], shape, self.weights, self.removed)
            )
        return self._engines[kernel]

    def sums(self, channels: list[np.ndarray], kernel: CompiledKernel = GAUSSIAN) -> KernelSums:
        return self.engine(kernel).with_channels(channels)

    def holding(self, points: float, kernel: CompiledKernel = GAUSSIAN) -> np.ndarray:
        """The bandwidths at which a window typically holds this many effective points."""
        return kernel.roughness * self.scales.length * (points / self.observations) ** (1 / self.free)

    def weights_of(self, rows: np.ndarray | slice) -> np.ndarray:
        return np.ones(len(self.y[rows])) if self.weights is None else self.weights[rows]

    def total_weight(self, mask: np.ndarray | None) -> float:
        if mask is None:
            return self.count
        return float(np.count_nonzero(mask) if self.weights is None else self.weights[mask].sum())

    def scored_rows(self, most: int) -> np.ndarray:
        """The indices of up to `most` of the rows that count in a selection."""
        return self.rows_of(self.scored, most)

    def connected_rows(self, most: int) -> np.ndarray:
        return self.rows_of(self.connected, most)

    def median(self, values_at: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The median over the scored data of each column of a function of x."""
        rows = self.scored_rows(1000)
        values = values_at(self.X[rows]).reshape(len(rows), -1)
        return np.array([quantiles(column, 0.5, self.weights_of(rows)) for column in values.T])

    @cached_property
    def y_scale(self) -> float:
        return float(np.abs(self.y[sampled_rows(len(self.y), 1000)]).mean())

    @cached_property
    def bounds(self) -> np.ndarray:
        return _bounds(self.X)

    @cached_property
    def core(self) -> np.ndarray:
        """The bounds of the data without their isolated points."""
        return self.bounds if self.connected is None else _bounds(self.X[self.connected])

    @cached_property
    def core_spread(self) -> np.ndarray:
        """The spread without the isolated points, one of which is enough to switch it to the quartiles."""
        if self.connected is None:
            return self.scales.spread
        rows = self.connected_rows(_ROWS_FOR_SCALES)
        sizes = np.array([spread(column, self.weights_of(rows)) for column in self.X[rows].T])
        return np.where(sizes > 0, np.minimum(sizes, self.scales.spread), self.scales.spread)

    @cached_property
    def extent(self) -> np.ndarray:
        return np.maximum(self.core[1] - self.core[0], self.scales.spread)

    @cached_property
    def scales(self) -> Scales:
        rows = sampled_rows(len(self.X), _ROWS_FOR_SCALES)
        parts = []
        for column, varies in zip(self.X.T, self.axes.varying, strict=True):
            kept = slice(None) if varies and np.ptp(column[rows]) == 0 else rows
            parts.append(_column_scales(column[kept], None if self.weights is None else self.weights[kept]))
        return Scales(*(np.array(part) for part in zip(*parts, strict=True)))

    @cached_property
    def connected(self) -> np.ndarray | None:
        """A mask without the far outliers that have next to no neighbours; None if there are none."""
        lonely = np.concatenate([self._lonely(axis) for axis in range(self.dim)])
        if not len(lonely):
            return None
        mask = np.ones(len(self.X), dtype=bool)
        mask[lonely] = False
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

    def rows_of(self, mask: np.ndarray | None, most: int) -> np.ndarray:
        if mask is None:
            rows = sampled_rows(len(self.X), most)
            return np.arange(len(self.X)) if isinstance(rows, slice) else rows
        rows = np.flatnonzero(mask)
        return rows[sampled_rows(len(rows), most)]

    def _lonely(self, axis: int) -> np.ndarray:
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


def _bounds(X: np.ndarray) -> np.ndarray:
    return np.array([[column.min(), column.max()] for column in X.T]).T


def _column_scales(x: np.ndarray, weights: np.ndarray | None) -> tuple[float, float, float, np.ndarray]:
    values, counts = np.unique(x, return_counts=True)
    if len(values) == 1:
        return 1.0, 1.0, 1.0, values[[0, 0]]
    mass = counts.astype(float) if weights is None else np.bincount(np.searchsorted(values, x), weights)
    # Weighted quantiles take several times as long as plain ones.
    uneven = None if weights is None and len(values) == len(x) else mass
    marks = quantiles(values, _LEVELS, uneven)
    gaps, cells = np.diff(values), np.diff(marks)
    gap = float(quantiles(gaps, 0.5, None if uneven is None else mass[:-1] + mass[1:]))
    # Where half the values are equal the quartiles meet, and the distinct values alone give a scale.
    size = spread(values, uneven if marks[4] < marks[14] else None)
    length = np.sort(cells)[len(cells) // 2] * (len(_LEVELS) + 1) or 3 * size
    # Values heaped on round numbers are as far apart as the heaps. One heap alone, as at zero, sets no scale.
    shares = np.sort(mass)[:-1] / mass.sum()
    gap = max(gap, min(length, 3 * size) * float(np.square(shares).sum() / shares.sum()))
    # Two values are categories, which a fit must be free to keep apart.
    return size, float(length), gap / (2 if len(values) > 2 else 4), marks[[4, 14]]
