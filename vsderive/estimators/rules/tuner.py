"""What the rules share while they choose the bandwidth of one fit."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators.criteria import Criterion
from vsderive.estimators.data import Data
from vsderive.estimators.fit import Fit
from vsderive.estimators.kernels import gaussian_units
from vsderive.estimators.noise import ROWS_TO_STABILIZE, Noise
from vsderive.estimators.rules.multiples import best_multiple
from vsderive.estimators.rules.pilots import ANCHORS, Pilots, design_density
from vsderive.estimators.selection import Field, Selection
from vsderive.generated import estimators
from vsderive.records import LocalModel
from vsderive.sums import Bandwidth, bandwidths_at


class Tuner:
    """It judges a bandwidth by the loss on held-out rows; without a loss, by the derived risk at pilot estimates."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.data = fit, fit.data

    def criterion(self, most: int | None = None) -> Criterion:
        return self.fit.criterion(most) if self.fit.has_loss else self._risk

    def best(self, profile: Field | None = None, **options: Any) -> Selection:
        """The best multiple of a profile. See `best_multiple`."""
        return best_multiple(self.fit, profile, self.criterion, **options)

    @cached_property
    def fixed(self) -> Selection:
        """The best constant bandwidth."""
        return self.best()

    @cached_property
    def pilots(self) -> Pilots:
        if isinstance(self.fit.compiled, LocalModel):
            return self.pilots_with(self.fit.at(replace(self.fixed, rule="cv")).noise)
        return self.pilots_with(Noise(self.data, partial(linear_bandwidth, self.data)))

    def pilots_with(self, noise: Noise) -> Pilots:
        asymptotics = self.fit.compiled.asymptotics
        if asymptotics is None or not asymptotics.bias:
            raise InputError("no bias was derived for this definition, so no rule can balance it; give the bandwidth")
        return Pilots(asymptotics, noise, self.fit)

    def close_noise(self) -> Noise:
        """For the stabilising rules, whose own fits are too smooth in places to give residuals."""
        data, compiled = self.fit.noisy_data, self.fit.compiled
        linear = isinstance(compiled, LocalModel) and compiled.degree == 1 and self.fit.cautious
        width = self.fixed.factor / gaussian_units(self.fit.kernel) if linear else partial(linear_bandwidth, data)
        return Noise(data, width, most=ROWS_TO_STABILIZE)

    @cached_property
    def _risk(self) -> Criterion:
        return estimated_risk(self.fit, self.pilots)


def estimated_risk(fit: Fit, pilots: Pilots) -> Criterion:
    """The AMISE. The terms of the bias are taken to add up, since estimates of them cannot be trusted to cancel."""
    data, rows = fit.data, fit.data.scored_rows(ANCHORS)
    points, weights = data.X[rows], data.weights_of(rows)
    (rising, bias), (falling, variance) = pilots.bias(points), pilots.variance(points)
    # A pilot for a derivative is wild at the very ends of the data.
    bias = np.minimum(np.abs(bias), np.quantile(np.abs(bias), 0.98, axis=1, keepdims=True))
    inflation = 1.0 if pilots.noise.inflation is None else pilots.noise.inflation[rows]
    variance = np.maximum(variance, 0) * inflation / data.count
    if not pilots.asymptotics.weighted:
        weights = weights / pilots.density(points)

    def value(h: Bandwidth) -> float:
        logs = np.log(bandwidths_at(h, points) / gaussian_units(fit.kernel)).T
        risk = (bias * np.exp(rising @ logs)).sum(axis=0) ** 2 + (variance * np.exp(falling @ logs)).sum(axis=0)
        return np.average(risk, weights=weights)

    return Criterion(value)


def linear_bandwidth(data: Data) -> np.ndarray:
    """A Gaussian bandwidth that follows the data: the local linear fit's, or with no y, the density's."""
    if data.y is None:
        return design_density(data, rule="dpi").h
    return best_multiple(Fit(estimators.LEAST_SQUARES[1], data if data.centre else data.with_response(data.y))).factor
