"""What the test and the effects share: a local model's score, and the sets of rows that are independent."""

import numpy as np

from vsderive.estimators.data import Data
from vsderive.estimators.dependence import dependence_of
from vsderive.records import LocalModel


def gain_and_information(model: LocalModel, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row's score is the first times y less its mean. The second is the expected curvature of its loss."""
    if model.equations is None:
        return np.ones(len(t)), np.ones(len(t))
    gain = model.equations(t, 0.0, 1.0)[0]
    return gain, gain * model.slope(t)


def independent_sets(data: Data, rows: np.ndarray) -> np.ndarray | None:
    """The number, from 0, of each row's group, or of its run in a series. None if all rows are independent."""
    dependence = dependence_of(data)
    return np.unique(dependence.sets[rows], return_inverse=True)[1] if dependence else None


def score_weights(data: Data, rows: np.ndarray) -> np.ndarray:
    """What multiplies a row's score in a standard deviation. A frequency stands for independent copies."""
    weights = data.weights_of(rows)
    return weights if data.sampling else np.sqrt(weights)
