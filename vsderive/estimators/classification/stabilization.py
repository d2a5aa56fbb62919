"""Nishida and Kanazawa's variance-stabilising bandwidth, for a probability, whose noise is known from its level."""

from dataclasses import dataclass

import numpy as np

from vsderive.estimators.classification.brier import BrierScore
from vsderive.estimators.classification.mixture import posterior
from vsderive.estimators.classification.selectors import Choice, cross_validated
from vsderive.estimators.search import minimize_bandwidth
from vsderive.generated import pointwise

_SHRINKAGE = 0.05  # of the pilot probabilities towards the priors, so that a pure region keeps a window
_DENSITY_FLOOR = 0.05  # of the pilot density's geometric mean over the data
_WIDEST = 4.0  # the factor by which a window's volume may differ from the pilot's; wider ones reach only other data


class Profile:
    """(σ²(x)/f(x))^(1/p) from a pilot fit, with σ² = λ(1 − λ) for two classes and their sample priors."""

    def __init__(self, score: BrierScore, pilot: np.ndarray) -> None:
        self.mixture, self.pilot = score.mixture, pilot
        logs = self.mixture.log_density(self.mixture.log_densities(score.X, pilot))
        seen = np.isfinite(logs)  # a class with a prior of zero can lie where the others have no density
        self.log_typical = np.average(logs[seen], weights=None if score.weights is None else score.weights[seen])

    def __call__(self, queries: np.ndarray) -> np.ndarray:
        mixture, dim = self.mixture, queries.shape[1]
        logs = mixture.log_densities(queries, self.pilot)
        density = np.exp(mixture.log_density(logs) - self.log_typical)
        # The priors take over as the data run out, so the bandwidth is continuous where a pilot's windows end.
        trust = (1 - _SHRINKAGE) * density / (density + _DENSITY_FLOOR)
        probability = trust * posterior(logs, mixture.priors) + (1 - trust) * mixture.priors[:, None]
        noise = mixture.unit_variance(np.clip(probability, 1e-9, 1 - 1e-9)).sum(axis=0) / 2
        relative = pointwise.h_vs(1.0, noise / mixture.kernel.roughness**dim, density + _DENSITY_FLOOR, 1 / dim)
        return relative * np.exp(-self.log_typical / dim)


@dataclass(frozen=True)
class Stretch:
    """The profile, within limits."""

    profile: Profile
    least: float
    most: float

    def __call__(self, queries: np.ndarray) -> np.ndarray:
        return np.clip(self.profile(queries), self.least, self.most)


def stabilized(score: BrierScore) -> Choice:
    """One bandwidth for all classes. The columns keep the ratios of the cross-validated one; h₀ is cross-validated."""
    mixture, fixed = score.mixture, cross_validated(score, per_class=False)
    pilot, profile = fixed.h[0], Profile(score, fixed.h)
    at_data, widest = profile(score.X), _WIDEST ** (1 / len(pilot))
    narrowest = min(max(1 / widest, np.max(mixture.floor / pilot)), 1.0)
    typical = np.exp(np.average(np.log(at_data), weights=score.weights))

    def within_limits(factor: float) -> Stretch:
        return Stretch(profile, narrowest / factor, widest / factor)

    def criterion(factor: float) -> float:
        return score.common([lambda points: factor * pilot * within_limits(factor)(points)[:, None]])[0]

    # Past these ends most of the data would be at a limit, and the bandwidth would be a fixed one in disguise.
    found = minimize_bandwidth(criterion, max(narrowest, widest**-0.5) / typical, widest**0.5 / typical, tolerance=1e-3)
    stretch = within_limits(found.h[0])
    unreached = float(np.average((at_data < stretch.least) | (at_data > stretch.most), weights=score.weights))
    # Where this rule widens the window, the bias grows with it.
    for_intervals = np.minimum(pilot, fixed.widest)
    return Choice(found.h[0] * fixed.h, fixed.notes, found.value, stretch, for_intervals, fixed.cv_error, unreached)
