"""A smooth map of each column that draws its long tails in."""

from dataclasses import dataclass

import numpy as np

from vsderive.estimators.data.scales import quantiles
from vsderive.estimators.data.training import Data
from vsderive.special import normal_quantile

_MARKS, _ROWS = 200, 20_000
_STRAIGHT = 1e6  # spreads; with this scale the map is linear
_WORTHWHILE = 0.5  # the share of the column's departure from normality that the map may leave


@dataclass(frozen=True)
class Warp:
    """asinh((x − centre)/scale): linear within `scale` of the centre, and a logarithm beyond (Johnson, 1949)."""

    centre: np.ndarray
    scale: np.ndarray

    def forward(self, X: np.ndarray) -> np.ndarray:
        return self.scale * np.arcsinh((X - self.centre) / self.scale)

    def backward(self, Z: np.ndarray) -> np.ndarray:
        return self.centre + self.scale * np.sinh(Z / self.scale)

    def stretch(self, X: np.ndarray) -> np.ndarray:
        """The length in X of a unit after the map. It is 1 at the centre, and grows with the distance."""
        return np.hypot(1.0, (X - self.centre) / self.scale)

    def bends(self, X: np.ndarray) -> bool:
        return bool(self.stretch(X).max() > 1.01)


def find_warp(data: Data) -> Warp:
    """For each column, the map that makes its quantiles most like a normal's."""
    rows, count = data.rows_of(data.connected, _ROWS), int(np.clip(data.observations, 3, _MARKS))
    levels = (np.arange(count) + 0.5) / count
    normal, found = np.array([normal_quantile(level) for level in levels.tolist()]), []
    for axis, (spread, finest) in enumerate(zip(data.scales.spread, data.scales.finest, strict=True)):
        marks, beyond = quantiles(data.X[rows, axis], levels, data.weights_of(rows)), np.geomspace(1e-3, 3, 10) * spread
        centres = np.r_[marks[0] - beyond, marks[:: count // 20 + 1], marks[-1] + beyond]
        # The map must not pull recorded values so far apart that each gets a peak of its own.
        scales = np.r_[_STRAIGHT * spread, np.maximum(np.geomspace(3, 1e-4, 16) * spread, 6 * finest)]
        mapped = np.arcsinh((marks - centres[:, None]) / scales[:, None, None])
        mapped -= mapped.mean(axis=2, keepdims=True)
        misfit = 1 - (mapped @ normal) ** 2 / np.maximum((mapped**2).sum(axis=2) * (normal @ normal), 1e-300)
        scale, centre = np.unravel_index(misfit.argmin(), misfit.shape)
        # A normal sample's misfit is about 2/count.
        pays = data.axes.numeric[axis] and misfit.min() < min(_WORTHWHILE * misfit[0, 0], misfit[0, 0] - 3 / count)
        found.append((centres[centre], scales[scale]) if pays else (marks[count // 2], scales[0]))
    return Warp(*np.transpose(found))
