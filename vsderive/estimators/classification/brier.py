"""The classifier's cross-validation criterion."""

from functools import cached_property
from typing import Any

import numpy as np

from vsderive.estimators.classification.mixture import Mixture, posterior
from vsderive.estimators.kde.estimate import log_sums
from vsderive.estimators.kde.support import Support
from vsderive.estimators.kde.ties import merge_rows, round_column
from vsderive.sums import KernelSums, Sums, Term


class BrierScore:
    """Half the mean squared distance from the leave-one-out probabilities to the class indicators.

    With two classes it is the mean of (Y − λ̂)². Classes are weighted by their priors.
    """

    def __init__(self, mixture: Mixture, region: Support | None) -> None:
        self.mixture, self.classes = mixture, len(mixture.priors)
        self.design = mixture.design
        X, labels, weights = _distinct_rows(mixture)
        self.X, self.weights = X, weights
        removed = None
        if weights is not None and self.design.repeats:
            # A row's copies would predict it perfectly. Where another class shares the point, they are real ties.
            shared = (X[1:] == X[:-1]).all(axis=1)
            removed = np.where(np.append(shared, False) | np.append(False, shared), np.minimum(weights, 1.0), weights)
        channels = [(labels == k).astype(float) for k in range(self.classes)]
        self.engine = KernelSums(X, channels, mixture.kernel.shape, weights, removed)
        self._where = None if region is None else region.contains(X)
        self._shares = mixture.priors / mixture.counts
        scored = self._shares[labels.astype(int)] * (1.0 if weights is None else weights)
        self._mass = scored.sum() if self._where is None else scored[self._where].sum()

    def common(self, bandwidths: Any) -> np.ndarray:
        """The score at each bandwidth, or function that gives one, when all classes share it."""
        return self._common.many(bandwidths, exact=False) / self._mass

    def separate(self, bandwidths: np.ndarray) -> np.ndarray:
        """The score at each array of shape (classes, p)."""
        return self._separate.many([tuple(h) for h in bandwidths], exact=False) / self._mass

    @cached_property
    def _common(self) -> Any:
        terms = [Term(k) for k in range(self.classes)]
        return self.engine.total(self._loss, terms, form="classes", where=self._where, scale=self._shares.max())

    @cached_property
    def _separate(self) -> Any:
        first, *rest = ([Term(k)] for k in range(self.classes))
        return self.engine.total(
            self._loss, first, form="classes", where=self._where, scale=self._shares.max(), also=rest
        )

    def _loss(self, *requests: Sums) -> np.ndarray:
        logs = np.vstack([log_sums(sums) - np.log(sums.h).sum(axis=1) for sums in requests])
        own = requests[0].own
        miss = own - posterior(logs - np.log(self.mixture.counts)[:, None], self.mixture.priors)
        return (self._shares @ own) * (miss**2).sum(axis=0) / 2


def _distinct_rows(mixture: Mixture) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """X in order, the labels, and the weight of each such pair. A huge column is rounded, as for a density."""
    X, labels, weights, step = mixture.X, mixture.labels, mixture.weights, mixture.design.rounding_step
    if step is not None:
        parts = [round_column(*merge_rows(members.X, members.weights), step) for members in mixture.estimates]
        X, weights = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        labels = np.repeat(np.arange(len(parts)), [len(values) for values, _ in parts])
    rows, weights = merge_rows(np.column_stack([X, labels]), weights)
    return np.ascontiguousarray(rows[:, :-1]), rows[:, -1], weights
