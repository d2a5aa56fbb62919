"""The data that the sums run over. What the compiled loops build on them is made on first use, and is not pickled."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from vsderive.sums.terms import frozen

if TYPE_CHECKING:
    from vsderive.sums.fast.methods import Methods
    from vsderive.sums.fast.sample import Design


@dataclass(frozen=True, eq=False)
class Positions:
    X: np.ndarray
    weights: np.ndarray
    """Empty if they are all 1."""
    removed: np.ndarray | float
    """How much of each row's weight is taken out when the row is left out."""

    def __reduce__(self) -> tuple[Any, ...]:
        return positions_of, (self.X, self.weights if self.weights.size else None, self.removed)

    @cached_property
    def by_column(self) -> np.ndarray:
        return np.ascontiguousarray(self.X.T)

    @cached_property
    def weightless(self) -> np.ndarray:
        return np.flatnonzero(self.weights == 0)

    @cached_property
    def design(self) -> Design:
        from vsderive.sums.fast.sample import Design

        return Design(self.X, self.weights)


def positions_of(X: np.ndarray, weights: np.ndarray | None, removed: np.ndarray | float | None) -> Positions:
    weights = frozen(np.empty(0) if weights is None else weights)
    if removed is None:
        removed = np.minimum(weights, 1.0) if weights.size and weights.min() < 1 else 1.0
    return Positions(
        frozen(np.reshape(X, (len(X), -1))), weights, removed if isinstance(removed, float) else frozen(removed)
    )


@dataclass(frozen=True, eq=False)
class Observations:
    positions: Positions
    channels: np.ndarray
    """(channels, n)."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Observations, (self.positions, self.channels)

    @cached_property
    def table(self) -> np.ndarray:
        """(1 + channels, n): the weight, and the weight times each channel."""
        weights = self.positions.weights
        return np.vstack([np.ones(len(self.positions.X)), self.channels]) * (weights if weights.size else 1.0)

    @cached_property
    def methods(self) -> Methods:
        from vsderive.sums.fast.methods import Methods
        from vsderive.sums.fast.sample import Sample

        return Methods(Sample(self.positions.design, self.channels))
