"""Nishida and Kanazawa's variance-stabilising bandwidth, for a probability, whose noise is known from its level."""

import numpy as np

from vsderive.estimators.classification.mixture import Mixture, posterior
from vsderive.estimators.classification.selectors import BrierScore, Choice, cross_validated
from vsderive.estimators.density_bandwidths import edge_note, kernel_factor
from vsderive.estimators.search import minimize_bandwidth
from vsderive.generated import pointwise

_SHRINKAGE = 0.05  # of the pilot probabilities towards the priors, so that a pure region keeps a window
_DENSITY_FLOOR = 0.05  # of the mean pilot density


class Stretch:
    """(σ²(x)/f(x))^(1/p) from a pilot fit, with σ² = λ(1 − λ) for two classes and their sample priors."""

    def __init__(self, mixture: Mixture, pilot: np.ndarray) -> None:
        self.mixture, self.pilot = mixture, pilot
        logs = self._log_mixture(mixture.log_densities(mixture.X, pilot))
        self.log_typical = float(np.average(logs, weights=mixture.weights))

    def __call__(self, queries: np.ndarray) -> np.ndarray:
        mixture, dim = self.mixture, queries.shape[1]
        logs = mixture.log_densities(queries, self.pilot)
        density = np.exp(self._log_mixture(logs) - self.log_typical)
        # The priors take over as the data run out, so the bandwidth is continuous where a pilot's windows end.
        trust = (1 - _SHRINKAGE) * density / (density + _DENSITY_FLOOR)
        probability = trust * posterior(logs, mixture.priors) + (1 - trust) * mixture.priors[:, None]
        noise = mixture.unit_variance(np.clip(probability, 1e-9, 1 - 1e-9)).sum(axis=0) / 2
        relative = pointwise.h_vs(1.0, noise / mixture.kernel.roughness**dim, density + _DENSITY_FLOOR, 1 / dim)
        return relative * np.exp(-self.log_typical / dim)

    def _log_mixture(self, logs: np.ndarray) -> np.ndarray:
        shares = np.maximum(self.mixture.priors, np.finfo(float).tiny)
        return np.logaddexp.reduce(logs + np.log(shares)[:, None], axis=0)


def stabilized(score: BrierScore) -> Choice:
    """One bandwidth for all classes. The columns keep the ratios of the cross-validated one; h₀ is cross-validated."""
    mixture, design = score.mixture, score.design
    fixed = cross_validated(score, per_class=False)
    stretch = Stretch(mixture, fixed.h)
    at_data = np.log(stretch(mixture.X))
    unit = fixed.h[0] / np.exp(np.average(at_data, weights=mixture.weights))
    floor = np.max(design.floor * kernel_factor(mixture.kernel, design.dim) / fixed.h[0])
    found = minimize_bandwidth(
        lambda factor: score.common(lambda points: factor * unit * stretch(points)[:, None]),
        0.5,
        2.0,
        limits=(max(floor, 0.1), 10.0),
        tolerance=1e-3,
    )
    notes = tuple(dict.fromkeys(fixed.notes + ((edge_note(found.edge),) if found.edge else ())))
    return Choice(np.tile(found.h[0] * unit, (len(fixed.h), 1)), notes, stretch, found.value, fixed.cv_error)
