"""Accuracy over repeated random splits into training and test rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing  # public despite its name: scikit-learn documents it

from vsderive.errors import InputError

MAJORITY = "majority class"


@dataclass(frozen=True)
class Accuracy:
    """The share of the test rows that were classified correctly, in each split."""

    scores: tuple[float, ...]

    @property
    def mean(self) -> float:
        return float(np.mean(self.scores))

    @property
    def sd(self) -> float:
        """The standard deviation over the splits; 0 for a single one."""
        return float(np.std(self.scores, ddof=1)) if len(self.scores) > 1 else 0.0

    @property
    def best(self) -> float:
        return max(self.scores)


def repeated_holdout(
    classifiers: Mapping[str, Any], X: Any, y: Any, *, train: int, repeats: int = 100, seed: int = 0
) -> dict[str, Accuracy]:
    """Fit each classifier on `train` random rows and score it on the others, `repeats` times.

    All classifiers see the same splits. The last entry, MAJORITY, always predicts the training rows' commonest
    class, and so does every classifier on a split whose training rows hold only one class.
    """
    y = np.asarray(y)
    if len(X) != len(y):
        raise InputError(f"X has {len(X)} rows and y has {len(y)}")
    if not 2 <= train < len(y):
        raise InputError(f"train must be at least 2, and leave some of the {len(y)} rows for testing; got {train}")
    if repeats < 1 or seed < 0:
        raise InputError(f"repeats must be at least 1 and the seed at least 0; got {repeats} and {seed}")
    random = np.random.default_rng(seed)
    scores: dict[str, list[float]] = {name: [] for name in [*classifiers, MAJORITY]}
    for _ in range(repeats):
        seen, unseen = np.split(random.permutation(len(y)), [train])
        classes, counts = np.unique(y[seen], return_counts=True)
        for name, found in scores.items():
            predicted = classes[counts.argmax()]
            if name in classifiers and len(classes) > 1:
                fitted = clone(classifiers[name]).fit(_safe_indexing(X, seen), y[seen])
                predicted = fitted.predict(_safe_indexing(X, unseen))
            found.append(float(np.mean(predicted == y[unseen])))
    return {name: Accuracy(tuple(found)) for name, found in scores.items()}
