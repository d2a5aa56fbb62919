"""What a bandwidth rule returns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vsderive.sums import Bandwidth

Field = Callable[[np.ndarray], np.ndarray]
"""A function of (m, p) points in the fit's coordinates."""


@dataclass(frozen=True)
class Selection:
    """The bandwidth before any widening: `factor`, or `factor` times `profile` held between `least` and `most`."""

    factor: np.ndarray
    profile: Field | None = None
    least: np.ndarray | float = 0.0
    most: np.ndarray | float = np.inf
    notes: tuple[str, ...] = ()

    def __call__(self, points: np.ndarray) -> np.ndarray:
        if self.profile is None:
            return np.broadcast_to(self.factor, points.shape)
        return np.minimum(np.maximum(self.factor * self.profile(points), self.least), self.most)

    def for_sums(self, points: np.ndarray | None = None) -> Bandwidth:
        """The cheapest form that is exact at `points`; without them, one that the sums may interpolate."""
        return self.factor if self.profile is None else self if points is None else self(points)
