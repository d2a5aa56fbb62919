"""What a bandwidth rule is, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from vsderive.sums import Bandwidth

if TYPE_CHECKING:
    from vsderive.estimators.fit import Fit
    from vsderive.estimators.noise import Noise

Field = Callable[[np.ndarray], np.ndarray]
"""A function of (m, p) points in the data's coordinates."""


class Stabilized(Protocol):
    """What a variance-stabilising rule found on its way."""

    @property
    def h0(self) -> float: ...

    def unreached(self, fit: "Fit", points: np.ndarray) -> np.ndarray:
        """Marks the points at which the rule misses its target."""


@dataclass(frozen=True)
class Selection:
    """The bandwidth before any widening: `factor`, or `factor` times `profile` held between `least` and `most`.

    Above `bend` it levels off smoothly, to twice that.
    """

    factor: np.ndarray
    profile: Field | None = None
    least: np.ndarray | float = 0.0
    most: np.ndarray | float = np.inf
    notes: tuple[str, ...] = ()
    bend: np.ndarray | None = None
    rule: str | None = None
    """None for a bandwidth that was given."""
    noise: "Noise | None" = None
    """If the bandwidth rests on an estimate of the noise, the standard errors use the same."""
    fixed: np.ndarray | None = None
    """The best constant bandwidth, if the rule found it on its way to one that varies."""
    stabilized: Stabilized | None = None
    loss: float = np.nan
    """The value of the criterion that was searched."""
    weakness: float = 0.0
    """The variance of the noise over that of the curve. A mean of fewer rows says less than the overall mean."""

    floor: Field | None = None
    """A least bandwidth that varies."""

    def __call__(self, points: np.ndarray) -> np.ndarray:
        if self.profile is None:
            return np.broadcast_to(self.factor, points.shape)
        h = self.factor * self.profile(points)
        if self.bend is not None and (h > self.bend).any():
            h = np.where(h > self.bend, 2 * self.bend - self.bend * (self.bend / np.maximum(h, self.bend)), h)
        return np.minimum(np.maximum(h, self.lowest(points)), self.most)

    def lowest(self, points: np.ndarray) -> np.ndarray | float:
        return self.least if self.floor is None else np.maximum(self.least, self.floor(points))

    def for_sums(self, points: np.ndarray | None = None) -> Bandwidth:
        """The cheapest form that is exact at `points`; without them, one that the sums may interpolate."""
        return self.factor if self.profile is None else self if points is None else self(points)


class Rule(Protocol):
    def choose(self, fit: "Fit") -> Selection: ...
