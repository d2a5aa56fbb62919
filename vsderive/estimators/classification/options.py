"""Checks on the classifier's labels, priors and given bandwidths."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets

from vsderive.errors import InputError
from vsderive.estimators.inputs import as_numbers, check_bandwidth, check_choice


def encode_labels(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes in order, and each row's place among them."""
    try:
        classes = np.unique(y)
    except TypeError:
        raise InputError(
            "y holds missing labels, or mixes labels of different types such as text and numbers"
        ) from None
    # Any two values make a binary response, but many fractions are a regression's response given by mistake.
    if classes.dtype.kind == "f" and len(classes) > 2:
        try:
            check_classification_targets(y)
        except ValueError as error:
            raise InputError(str(error)) from error
    if len(classes) < 2:
        raise InputError(f"y holds only one class, {classes.tolist()[0]!r}; a classifier needs at least two")
    return classes, classes.searchsorted(y).astype(np.min_scalar_type(len(classes)))


def check_priors(priors: Any, counts: np.ndarray) -> np.ndarray:
    if isinstance(priors, str):
        shares = counts if check_choice(priors, ("sample", "equal"), "priors") == "sample" else np.ones(len(counts))
    else:
        shares = as_numbers(priors, "priors")
        if shares.shape != counts.shape or not (np.isfinite(shares).all() and shares.min() >= 0 and shares.any()):
            raise InputError(f"priors must be {len(counts)} numbers, one for each class, none negative; got {priors!r}")
        shares = shares / shares.max()
    return shares / shares.sum()


def given_bandwidths(bandwidth: Any, classes: int, dim: int, per_class: bool) -> np.ndarray:
    """As an array with a row for each class. A flat list that could be either way is read by `per_class`."""
    h = as_numbers(bandwidth, "bandwidth")
    if h.ndim == 1 and len(h) == classes and (per_class or classes != dim):
        h = h[:, None]
    h = np.atleast_2d(h)
    if h.ndim > 2 or len(h) not in (1, classes) or h.shape[1] not in (1, dim):
        raise InputError(
            f"bandwidth must be one number, one for each class ({classes}), one for each column ({dim}), "
            f"or a row of those for each class; got shape {np.shape(bandwidth)}"
        )
    check_bandwidth(h.ravel().tolist() if h.size > 1 or np.ndim(bandwidth) else bandwidth, h.size)
    return np.broadcast_to(h, (classes, dim)).copy()
