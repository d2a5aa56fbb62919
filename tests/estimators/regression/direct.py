"""Slow, plain local polynomials and the designs that the tests share."""

from itertools import product
from math import factorial, prod

import numpy as np

SHAPES = {
    "gaussian": lambda u: np.exp(-(u**2) / 2),
    "uniform": lambda u: 1.0 * (abs(u) <= 1),
    "triangular": lambda u: np.maximum(1 - abs(u), 0),
    "epanechnikov": lambda u: np.maximum(1 - u**2, 0),
    "biweight": lambda u: np.maximum(1 - u**2, 0) ** 2,
    "triweight": lambda u: np.maximum(1 - u**2, 0) ** 3,
    "tricube": lambda u: np.maximum(1 - abs(u) ** 3, 0) ** 3,
}


def smoother_matrix(X, points, h, degree=0, kernel="gaussian", derivative=None, leave_out=False):
    """Row k holds the weights lᵢ of the estimate at points[k], by weighted least squares."""
    dim = X.shape[1]
    powers = [power for power in product(range(degree + 1), repeat=dim) if sum(power) <= degree]
    wanted = derivative or (0,) * dim
    rows = []
    for k, (x, width) in enumerate(zip(points, np.broadcast_to(h, points.shape), strict=True)):
        U = (X - x) / width
        squares = np.where(leave_out & (np.arange(len(X)) == k), np.inf, (U**2).sum(axis=1))
        gaussian = kernel == "gaussian"
        K = np.exp((squares.min() - squares) / 2) if gaussian else SHAPES[kernel](U).prod(axis=1) * (squares < np.inf)
        columns = np.column_stack([(U**power).prod(axis=1) for power in powers])
        row = np.linalg.pinv(np.sqrt(K)[:, None] * columns)[powers.index(wanted)] * np.sqrt(K)
        rows.append(row * prod(map(factorial, wanted)) / (width**wanted).prod())
    return np.array(rows)


def left_out_error(X, y, h, degree, kernel="gaussian"):
    return np.mean((y - smoother_matrix(X, X, h, degree, kernel, leave_out=True) @ y) ** 2)


def wave(X):
    return np.sin(2 * np.pi * X[:, 0]) + X[:, 1:].sum(axis=1)


def deviation(X):
    return 0.2 + 0.4 * X[:, 0]


def sample(n, dim=1, seed=0):
    """A wave on the unit cube, with noise that grows along the first column."""
    rng = np.random.default_rng(seed)
    X = rng.random((n, dim))
    return X, wave(X) + deviation(X) * rng.standard_normal(n)


def line(low=0.0, high=1.0, points=41):
    return np.linspace(low, high, points)[:, None]
