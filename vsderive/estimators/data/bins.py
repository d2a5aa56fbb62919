"""A large sample in one column as the means of narrow bins, on which a search for a bandwidth costs little."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from vsderive.estimators.data.sample import Sample
from vsderive.estimators.data.training import Data

_MOST_BINS = 600
_MOST_PLACES = 1_000_000


def bin_count(data: Data) -> float:
    """Along the length of the data. A row with one of two values says so little that no narrow window can pay."""
    return _MOST_BINS if data.two_values is None else min(8 * len(data.X) ** 0.4, _MOST_BINS * 2 / 3)


def binned(data: Data) -> tuple[Data, Callable[..., float]]:
    """Data whose rows are bins, each of which is left out whole; and the mean of a loss about the bins' means.

    The loss of a bin's rows is that of their mean plus this part, which no bandwidth changes.
    """
    x, y, weights, count = data.X[:, 0], data.y + data.centre, data.weights, bin_count(data)
    places = (x - data.bounds[0, 0]) * (count / min(data.scales.length[0], data.extent[0]))
    bins = places.astype(np.intp) if places.max() < _MOST_PLACES else np.unique(places // 1, return_inverse=True)[1]
    # Where x has few values, leaving a bin out must not take all the rows at one of them.
    if (parts := round(count / np.count_nonzero(mass := np.bincount(bins, weights)))) > 1:
        bins = bins * parts + np.random.default_rng(0).integers(parts, size=len(x))
        mass = np.bincount(bins, weights)
    filled, divisor = mass > 0, np.where(mass > 0, mass, 1.0)
    centres, means = (np.bincount(bins, each if weights is None else weights * each) / divisor for each in (x, y))
    sample = Sample(centres[filled, None], means[filled], mass[filled], errors="independent")
    other = Data(sample, data.axes, centred=False, merged=True)
    other.scales, other.unit = data.scales, data.unit
    other.scored = None if data.scored is None else np.bincount(bins, data.scored)[filled] > 0
    return other, partial(_loss_within, data, bins, means, mass)


def _loss_within(data: Data, bins: np.ndarray, means: np.ndarray, mass: np.ndarray, loss: Callable[..., Any]) -> float:
    if data.two_values is not None and data.scored is None:
        # A bin's mean tells how many of its rows have each value.
        ends = data.two_values[:, None] + data.centre
        weights = mass * np.abs(means - ends[::-1])
        return np.average(loss(means, ends)[weights > 0], weights=weights[weights > 0])
    rows = slice(None) if data.scored is None else data.scored
    return np.average(loss(means[bins[rows]], data.y[rows] + data.centre), weights=data.weights_of(rows))
