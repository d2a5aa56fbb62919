"""What dependent errors ask of a fit: which rows to hold out together, and how much more it varies."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from vsderive.estimators.data import Data
from vsderive.estimators.data.bins import means_by
from vsderive.estimators.dependence.serial import Autocorrelation
from vsderive.estimators.selection import Field
from vsderive.estimators.solvers.protocol import Estimate
from vsderive.shape import BELL
from vsderive.sums import KernelSums, Term

_SHARE_OF_GAP = 0.5
_MOST_CORRELATION, _MOST_LAGS = 0.97, 60
_RUN, _FEWEST_RUNS = 3, 10  # reaches of the correlation in a run of rows
HIDDEN = Autocorrelation(0.3, 0.7)  # for a declared series that the data do not show: weak, but slow to fade


@dataclass(frozen=True)
class Dependence:
    """`units` gives each row its group, or its place in a series. Rows further apart than `reach` are independent."""

    description: str
    units: np.ndarray | None = None
    reach: int = 0
    series: Autocorrelation = HIDDEN
    along_x: bool = False
    has_season: bool = False

    def __bool__(self) -> bool:
        return self.units is not None

    @cached_property
    def size(self) -> int:
        """The number of groups, or of places."""
        assert self.units is not None
        return int(self.units.max()) + 1

    @cached_property
    def sets(self) -> np.ndarray:
        """The number of each row's group, or of its run in a series. Different sets count as independent."""
        assert self.units is not None
        return self.units // max(min(_RUN * self.reach, self.size // _FEWEST_RUNS), 1)

    def folds(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Masks of the rows to fit and the rows to score, which are independent of them. Each row is scored once."""
        assert self.units is not None
        run, count = max(self.reach // 2, 1), 16 if self.reach else 10 if len(self.units) < 100_000 else 4
        place = self.units % (run * count)
        for fold in range(count):
            held, near = place // run == fold, (place - fold * run + self.reach) % (run * count) < run + 2 * self.reach
            if held.any():
                yield ~(held if near.all() else near), held

    def held_out(self, data: Data, rows: np.ndarray, fitted: Callable[[Data], Callable[..., Any]]) -> Field:
        """From h, (1, p) or (rows, p), to a value at each of these rows, made without all that its error depends on.

        `fitted` turns a part of the data into a function of points and h, such as a solver's `estimate`.
        """
        folds = [(kept, np.flatnonzero(held[rows])) for kept, held in self.folds()]
        parts = [(fitted(data.part(kept)), own) for kept, own in folds if len(own)]
        points, order = data.X[rows], np.concatenate([own for _, own in parts]).argsort()

        def values(h: np.ndarray) -> np.ndarray:
            found = (each(points[own], h[own] if len(h) > 1 else h) for each, own in parts)
            return np.concatenate([each.value if isinstance(each, Estimate) else each for each in found])[order]

        return values

    def narrowest(self, data: Data) -> float:
        """The least Gaussian bandwidth that the folds can judge. A window inside the gap that they leave is empty."""
        return _SHARE_OF_GAP * self.reach * float(data.scales.length[0]) / self.size if self.along_x else 0.0

    def excess(self, data: Data, z: np.ndarray, h: np.ndarray) -> np.ndarray:
        """For each row, the sum over the others of weight × correlation × the overlap of their Gaussian windows.

        With the row's own weight, that multiplies its part in the variance of a fit. z holds standardised residuals.
        """
        assert self.units is not None
        weights, U = data.weights_of(slice(None)), (data.X - data.X[0]) / (math.sqrt(2) * h)
        excess = self._between_places(U, z, weights) if self.reach else np.zeros(len(z))
        if self.size < len(z):
            # Each group, or place in a series, is moved out of the reach of the others.
            U[:, 0] += self.units * (np.ptp(U[:, 0]) + 50)
            sums = KernelSums(U, [z], BELL, weights, weights).at_data(1.0, [Term(), Term(0)])
            overlap, products = sums.unscaled()
            shares = weights / (data.unit + overlap)
            correlation = (shares @ (z * products)) / max(shares @ (overlap * z**2), 1e-300)
            excess += overlap * np.clip(correlation, 0, 1)
        return excess

    def _between_places(self, U: np.ndarray, z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        assert self.units is not None
        totals, means, *columns = means_by(self.units, weights, z, *U.T)
        places, excess, square = np.transpose(columns), np.zeros(self.size), max(float(means @ means), 1e-300)
        # A fit takes up some of the slow noise, so its residuals show less correlation than the errors have.
        correlation = np.clip(means[1:] @ means[:-1] / square, max(self.series.first, 0.01), _MOST_CORRELATION)
        decay = max(float(correlation), self.series.decay)
        last = min(math.ceil(math.log(0.01) / math.log(decay)), self.size - 1)
        step = last // _MOST_LAGS * 2 + 1  # one lag stands for so many around it
        for lag in range(step // 2 + 1, last + 1, step):
            overlap = step * decay ** (lag - 1) * np.exp(-0.5 * ((places[lag:] - places[:-lag]) ** 2).sum(axis=1))
            excess[lag:] += overlap * totals[:-lag]
            excess[:-lag] += overlap * totals[lag:]
        # The correlation is that of the places' means, which vary less than single rows do.
        return excess[self.units] * correlation * (totals @ means**2) / max(float(weights @ z**2), 1e-300)
