"""The equivalent kernel of a local polynomial in any number of columns."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


@np.errstate(all="ignore")
def equivalent_weights(sums: ArrayLike, j: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """S⁻¹ e_j for symmetric matrices S of shape (..., q, q), and the least ratio of a pivot to its diagonal entry.

    A singular S gives a ratio that is nan or not above zero; numpy's solvers would raise for the whole stack.
    """
    matrix = np.moveaxis(np.asarray(sums, float), (-2, -1), (0, 1))
    size = len(matrix)
    rows = np.zeros((size, size + 1, *matrix.shape[2:]))
    rows[:, :size], rows[j, size] = matrix, 1
    for k in range(size - 1):
        rows[k + 1 :, k + 1 :] -= (rows[k, k + 1 : size] / rows[k, k])[:, None] * rows[k, k + 1 :]
    weights = rows[:, size]
    for k in reversed(range(size)):
        weights[k] /= rows[k, k]
        weights[:k] -= rows[:k, k] * weights[k]
    diagonal = np.arange(size)
    return np.moveaxis(weights, 0, -1), np.min(rows[diagonal, diagonal] / matrix[diagonal, diagonal], axis=0)
