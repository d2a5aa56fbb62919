"""What the test and the effects share: a local model's score, and the sets of rows that are independent."""

import numpy as np

from vsderive.estimators.data import Data
from vsderive.estimators.dependence import dependence_of
from vsderive.records import LocalModel

_RUN = 3  # reaches of the serial correlation, in a run of rows that counts as independent of the next
_FEWEST_RUNS = 10


def gain_and_information(model: LocalModel, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row's score is the first times y less its mean. The second is the expected curvature of its loss."""
    if model.equations is None:
        return np.ones(len(t)), np.ones(len(t))
    gain = model.equations(t, 0.0, 1.0)[0]
    return gain, gain * model.slope(t)


def independent_sets(data: Data, rows: np.ndarray) -> np.ndarray | None:
    """The number, from 0, of each row's group, or of its run in a series. None if all rows are independent."""
    dependence = dependence_of(data)
    if dependence.units is None:
        return None
    run = max(min(_RUN * dependence.reach, len(data.X) // _FEWEST_RUNS), 1)
    return np.unique(dependence.units[rows] // run, return_inverse=True)[1]


def score_weights(data: Data, rows: np.ndarray) -> np.ndarray:
    """What multiplies a row's score in a standard deviation. A frequency stands for independent copies."""
    weights = data.weights_of(rows)
    return weights if data.sampling else np.sqrt(weights)
