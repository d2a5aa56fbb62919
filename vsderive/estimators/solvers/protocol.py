"""What a `Fit` asks of the solver for its kind of definition."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from vsderive.sums import Bandwidth

if TYPE_CHECKING:
    from vsderive.estimators.noise import Noise

Derivative = Mapping[tuple[int, ...], float]
"""A linear combination of partial derivatives, by their orders along each axis."""


class Estimate(NamedTuple):
    value: np.ndarray
    error: np.ndarray
    """Empty unless it was asked for."""
    degree: np.ndarray
    """That of the local polynomial at each point, to the nearest whole number."""


class Solver(Protocol):
    """Points are in the data's coordinates, and h has one bandwidth for each column, or a row of them for each point.

    A `cautious` solver serves a bandwidth that a rule chose, and guards against thin windows. Any other gives the
    textbook estimate wherever that exists.
    """

    degree: int

    def estimate(
        self, points: np.ndarray, h: Bandwidth, derivative: Derivative | None = None, noise: "Noise | None" = None
    ) -> Estimate:
        """With `noise` come standard errors, from the influence of each row."""

    def growth(self, points: np.ndarray, h: Bandwidth) -> np.ndarray:
        """The factor, (m, 1), by which `estimate` widens h at each point."""

    def left_out(self, rows: np.ndarray, h: Bandwidth) -> np.ndarray:
        """The estimate at each of these rows, without that observation."""
