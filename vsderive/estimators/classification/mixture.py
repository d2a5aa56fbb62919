"""Bayes' rule on one density estimate for each class: equations (4) and (5) of Jung and Kang (2022)."""

from functools import cached_property

import numpy as np

from vsderive.estimators.kde.design import Design, describe, varying_columns
from vsderive.estimators.kde.estimate import Estimate
from vsderive.estimators.kde.kernels import kernel_factor
from vsderive.generated import combiners, pointwise
from vsderive.records import CompiledKernel

_FARTHEST = 1e280  # beyond which a window stays empty, and the priors decide
_WIDENING = 2.0  # an empty window grows to this many times the distance to the nearest observation


class Mixture:
    """Methods take h of shape (classes, p), or (classes, queries, p), and give a row for each class."""

    def __init__(
        self, X: np.ndarray, labels: np.ndarray, weights: np.ndarray | None, kernel: CompiledKernel, priors: np.ndarray
    ) -> None:
        self.X, self.labels, self.weights, self.kernel, self.priors = X, labels, weights, kernel, priors
        members = [labels == k for k in range(len(priors))]
        self.estimates = [Estimate(X[rows], None if weights is None else weights[rows], kernel) for rows in members]
        self.counts = np.array([estimate.count for estimate in self.estimates], dtype=float)

    @cached_property
    def design(self) -> Design:
        """All classes together. Every column must vary."""
        return describe(self.X, self.weights)

    @cached_property
    def floor(self) -> np.ndarray:
        """The narrowest bandwidth that smooths across each column's recorded values."""
        dim = self.X.shape[1]
        return (
            self.design.floor * kernel_factor(self.kernel, dim)
            if len(varying_columns(self.X)) == dim
            else np.zeros(dim)
        )

    def log_densities(self, queries: np.ndarray, h: np.ndarray) -> np.ndarray:
        return np.array([estimate.log_pdf(queries, own) for estimate, own in zip(self.estimates, h, strict=True)])

    def log_density(self, logs: np.ndarray) -> np.ndarray:
        """That of X, from those of the classes."""
        return np.logaddexp.reduce(logs + log_of(self.priors)[:, None], axis=0)

    def probabilities(self, queries: np.ndarray, h: np.ndarray) -> np.ndarray:
        return posterior(self._reaching(self.log_densities(queries, h), queries, h), self.priors)

    def evidence(self, queries: np.ndarray, h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities, and for each the number of trials whose share of successes would vary as much.

        That number is zero where the windows are empty, so that a guess from a widened window shows as one.
        """
        logs, log_volumes = self.log_densities(queries, h), np.log(h).sum(axis=-1).reshape(len(h), -1)
        probability = posterior(self._reaching(logs, queries, h), self.priors)
        inner = np.clip(probability, 1e-9, 1 - 1e-9)
        least = log_volumes.min(axis=0)
        variance = self.unit_variance(inner, np.exp(log_volumes - least))
        mass = np.exp(self.log_density(logs) + least) * self.counts.sum()
        with np.errstate(divide="ignore", invalid="ignore"):
            return probability, np.where(self.priors[:, None] > 0, mass * inner * (1 - inner) / variance, np.inf)

    def unit_variance(self, probability: np.ndarray, volumes: np.ndarray | float = 1.0) -> np.ndarray:
        """n times the density of X times the variance of each probability. `volumes` holds each class's Π h."""
        # A prior above a class's share of the sample gives its points more weight, as a narrower kernel would.
        narrowness = (self.priors * self.counts.sum() / self.counts)[:, None] / volumes
        others = _others(probability * narrowness) / _others(probability)
        own, rest = pointwise.binary_variance(probability, 1.0, self.kernel.roughness ** self.X.shape[1])
        return own * narrowness + rest * others

    def _reaching(self, logs: np.ndarray, queries: np.ndarray, h: np.ndarray) -> np.ndarray:
        """The log densities again. Where every window is empty, one wider window serves all classes."""
        empty = np.flatnonzero(~np.isfinite(logs[self.priors > 0]).any(axis=0))
        if not len(empty) or self.kernel.shape.gaussian:
            return logs
        common = np.broadcast_to(np.exp(np.log(h).mean(axis=0)), queries.shape)
        wide, reached = self._wide_enough(queries[empty], common[empty]), logs.copy()
        reached[:, empty] = self.log_densities(queries[empty], np.broadcast_to(wide, (len(h), *wide.shape)))
        return reached

    def _wide_enough(self, queries: np.ndarray, h: np.ndarray) -> np.ndarray:
        # The distance is measured in units that do not depend on which other queries were asked.
        shapes, which = np.unique((h / h[:, :1]).astype(np.float32), axis=0, return_inverse=True)
        engines = [estimate.engine for estimate, prior in zip(self.estimates, self.priors, strict=True) if prior > 0]
        wide = np.empty_like(h)
        for index, shape in enumerate(shapes.astype(float)):
            rows = which == index
            distance = np.min([engine.neighbour_distance(queries[rows], 1, shape) for engine in engines], axis=0)
            wide[rows] = _WIDENING * np.minimum(distance, _FARTHEST)[:, None] * shape / self.kernel.shape.radius
        return np.maximum(wide, h)


def posterior(log_densities: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """Each class against all the others. Where no class has any density, the priors."""
    logs = log_densities + log_of(priors)[:, None]
    top = logs.max(axis=0)
    reached = np.isfinite(top)
    weighted = np.where(reached, np.exp(logs - np.where(reached, top, 0.0)), priors[:, None])
    return combiners.binary(_others(weighted), weighted)


def log_of(values: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(values)


def _others(rows: np.ndarray) -> np.ndarray:
    return rows[::-1] if len(rows) == 2 else rows.sum(axis=0) - rows
