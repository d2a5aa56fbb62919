"""Standard errors and intervals for the probabilities. Functions take h as the mixture does."""

from statistics import NormalDist

import numpy as np
from scipy.special import gammaincinv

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
    low, high = _lower_end(centre, trials, level), 1 - _lower_end(1 - centre, trials, level)
    probability = mixture.probabilities(queries, h)
    return np.clip(low, 0, probability), np.clip(high, probability, 1)


def _lower_end(share: np.ndarray, trials: np.ndarray, level: float) -> np.ndarray:
    """Wilson's, which is too high for up to three successes. There it gives way to a one-sided Poisson bound."""
    square = NormalDist().inv_cdf((1 - level) / 2) ** 2
    pull = square / (trials + square)
    end = share + pull * (0.5 - share) - np.sqrt(pull * (1 - pull) * share * (1 - share) + pull**2 / 4)
    successes = share * np.where(np.isfinite(trials), trials, 0.0)
    few = (successes > 1e-9) & (successes < 4)
    poisson = gammaincinv(successes[few], 1 - level) / trials[few]
    end[few] -= np.minimum(4 - successes[few], 1) * np.maximum(end[few] - poisson, 0)
    return end
