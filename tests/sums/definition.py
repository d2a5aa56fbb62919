"""The plain O(nm) definition of the sums. Every fast path is tested against it."""

from collections.abc import Sequence

import numpy as np

from vsderive.shape import Shape
from vsderive.sums.terms import Term


def direct_sums(
    X: np.ndarray,
    channels: Sequence[np.ndarray],
    weights: np.ndarray,
    shape: Shape,
    points: np.ndarray,
    h: np.ndarray,
    terms: Sequence[Term],
    left_out: np.ndarray | None = None,
    removed: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The scaled sums, (terms, m), and the log scale. Query k takes removed[k] off the weight of row left_out[k]."""
    values, log_scale = np.zeros((len(terms), len(points))), np.zeros(len(points))
    for k, (point, width) in enumerate(zip(points, np.broadcast_to(h, points.shape), strict=True)):
        mass = weights.copy()
        if left_out is not None and removed is not None:
            mass[left_out[k]] -= removed[k]
        rows = np.flatnonzero(mass > 0)
        U = (X[rows] - point) / width
        kernel = shape.polynomial(U).prod(axis=1)
        if not shape.compact and len(rows):
            exponent = -0.5 * (U * U).sum(axis=1)
            log_scale[k] = exponent.max()
            kernel *= np.exp(exponent - log_scale[k])
        for t, term in enumerate(terms):
            channel = 1.0 if term.channel is None else channels[term.channel][rows]
            monomial = (U ** np.array(term.exponents(X.shape[1]))).prod(axis=1)
            values[t, k] = np.sum(mass[rows] * kernel ** (1 + term.squared) * monomial * channel)
    return values, log_scale
