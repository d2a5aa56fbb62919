"""A large sample in one column as the means of narrow bins, on which a search for a bandwidth costs little."""

import numpy as np

from vsderive.estimators.data.sample import Sample
from vsderive.estimators.data.training import Data

_BINS = 600
_MOST_PLACES = 1_000_000


def binned(data: Data) -> tuple[Data, np.ndarray]:
    """Data whose rows are bins, each of which is left out whole; and the mean of y in the bin of each row."""
    x, y = data.X[:, 0], data.y + data.centre
    places = np.floor((x - data.bounds[0, 0]) * (_BINS / min(data.scales.length[0], data.extent[0])))
    bins = places.astype(np.intp) if places.max() < _MOST_PLACES else np.unique(places, return_inverse=True)[1]
    # Where x has few values, leaving a bin out must not take all the rows at one of them.
    parts = max(round(_BINS / np.count_nonzero(np.bincount(bins))), 1)
    if parts > 1:
        bins = bins * parts + np.random.default_rng(0).integers(parts, size=len(x))
    weights = data.weights_of(slice(None))
    mass = np.bincount(bins, weights)
    filled, divisor = mass > 0, np.where(mass > 0, mass, 1.0)
    centres, means = (np.bincount(bins, weights * column) / divisor for column in (x, y))
    sample = Sample(centres[filled, None], means[filled], mass[filled], errors="independent")
    other = Data(sample, data.axes, centred=False, merged=True)
    other.scales, other.unit = data.scales, data.unit
    other.scored = None if data.scored is None else np.bincount(bins, data.scored)[filled] > 0
    return other, means[bins]
