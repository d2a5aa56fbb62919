"""Standard errors and intervals for the probabilities. Functions take h as the mixture does."""

from statistics import NormalDist

import numpy as np

from vsderive.estimators.classification.mixture import Mixture

_UNDERSMOOTHING = 0.4  # intervals use this share of the bandwidth, which cuts the bias to a sixth


def with_standard_error(mixture: Mixture, queries: np.ndarray, h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    probability, trials = mixture.evidence(queries, h)
    # Half a success and half a failure keep the error above zero where only one class was seen.
    smoothed = probability + (0.5 - probability) / (trials + 1)
    return probability, np.sqrt(smoothed * (1 - smoothed) / (trials + 1))


def interval(
    mixture: Mixture, queries: np.ndarray, h: np.ndarray, widest: np.ndarray | float, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's interval around an undersmoothed estimate, stretched if need be to hold the estimate itself."""
    # With unequal windows, the bias of one class's density would not cancel that of another's.
    common = np.minimum(np.exp(np.log(h).mean(axis=0)), widest)
    # Below the spacing of tied values there is no bias to cut.
    narrow = np.maximum(_UNDERSMOOTHING * common, np.minimum(common, mixture.floor))
    centre, trials = mixture.evidence(queries, np.broadcast_to(narrow, h.shape))
    square = NormalDist().inv_cdf((1 - level) / 2) ** 2
    pull = square / (trials + square)
    middle = centre + pull * (0.5 - centre)
    half = np.sqrt(pull * (1 - pull) * centre * (1 - centre) + pull**2 / 4)
    probability = mixture.probabilities(queries, h)
    return np.clip(middle - half, 0, probability), np.clip(middle + half, probability, 1)
