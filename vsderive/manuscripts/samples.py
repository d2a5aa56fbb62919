"""The made-up numbers, functions and rules of integration that the screen uses."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

DIMENSION = 3
OUTCOMES = 4
_STEP = 0.1
_GRID = np.arange(-31, 32) * _STEP


@lru_cache(maxsize=20_000)
def numbers(seed: int, shape: tuple[int, ...]) -> np.ndarray:
    """They lie inside (0, 1), so that each can be a probability, a scale or a shape."""
    return np.asarray(np.random.default_rng(seed).uniform(0.3, 0.85, shape))


def smooth_function(draw: Callable[..., np.ndarray], arguments: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """Values of the given shape that depend on each entry of each argument, in no simple way."""
    value = draw("base", *shape)
    if not arguments:
        return value
    phase = sum(
        np.arctan((argument * draw(place, *argument.shape[-2:])).sum((-2, -1), keepdims=True) / 2) * (2 + place / 3)
        for place, argument in enumerate(arguments)
    )
    return 0.58 + 0.27 * np.sin(40 * value + phase * draw("rate", *shape) * 2)


def nodes_between(low: np.ndarray, high: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """A double-exponential rule, which copes with infinite ends and with poles at finite ones."""
    grid = _GRID.reshape(shape)
    if np.isinf(low).all() and np.isinf(high).all():
        return np.sinh(grid) * 1.2 + 0.01, np.cosh(grid) * 1.2 * _STEP * np.sign(high)
    if np.isinf(low).all() or np.isinf(high).all():
        stretched = 1.3 * grid + 0.3
        distance = np.exp(stretched - np.exp(-stretched))
        end, far, direction = (low, high, 1) if np.isinf(high).all() else (high, low, -1)
        weights = distance * (1 + np.exp(-stretched)) * 1.3 * _STEP
        return end + np.sign(far) * distance, weights * np.sign(far) * direction
    inner = np.pi / 2 * np.sinh(grid)
    share = 1 / (1 + np.exp(-2 * inner))
    return low + (high - low) * share, (high - low) * np.pi / 4 * np.cosh(grid) / np.cosh(inner) ** 2 * _STEP
