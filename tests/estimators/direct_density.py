"""Densities and their selectors written straight from the textbooks, as references."""

import math

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import eval_hermitenorm
from scipy.stats import iqr, norm

KERNELS = {
    "gaussian": norm.pdf,
    "uniform": lambda u: (np.abs(u) <= 1) / 2,
    "triangular": lambda u: np.maximum(1 - np.abs(u), 0),
    "epanechnikov": lambda u: 3 / 4 * np.maximum(1 - u**2, 0),
    "biweight": lambda u: 15 / 16 * np.maximum(1 - u**2, 0) ** 2,
    "triweight": lambda u: 35 / 32 * np.maximum(1 - u**2, 0) ** 3,
    "tricube": lambda u: 70 / 81 * np.maximum(1 - np.abs(u) ** 3, 0) ** 3,
}


def column(x):
    return np.asarray(x, dtype=float).reshape(-1, 1)


def kernel_matrix(X, queries, h, kernel="gaussian"):
    """K_h(x - X_i), a row for each query. h is a number, one for each column, or a row for each query."""
    h = np.broadcast_to(h, queries.shape)[:, None]
    return (KERNELS[kernel]((queries[:, None] - X) / h) / h).prod(axis=2)


def pdf(X, queries, h, kernel="gaussian"):
    return kernel_matrix(X, queries, h, kernel).mean(axis=1)


def leave_one_out(X, h, kernel):
    K = kernel_matrix(X, X, h, kernel)
    np.fill_diagonal(K, 0)
    return K.sum(axis=1) / (len(X) - 1)


def lscv(X, h, kernel):
    """For one column, with the integral taken on a grid."""
    x = np.linspace(X.min() - 5 * h, X.max() + 5 * h, 4001)
    return np.trapezoid(pdf(X, column(x), h, kernel) ** 2, x) - 2 * leave_one_out(X, h, kernel).mean()


def mlcv(X, h, kernel):
    with np.errstate(divide="ignore"):
        return -np.log(leave_one_out(X, h, kernel)).mean()


def best_bandwidth(criterion, low, high, steps=40):
    grid = np.geomspace(low, high, steps)
    best = np.argmin([criterion(h) for h in grid])
    return minimize_scalar(criterion, bounds=(grid[max(best - 1, 0)], grid[min(best + 1, steps - 1)])).x


def sheather_jones(x):
    """Equation (12) of Sheather and Jones (1991), with their printed constants and no regard for ties."""
    n, differences, scale = len(x), x[:, None] - x, min(x.std(ddof=1), iqr(x) / 1.349)

    def psi(r, g):
        return (eval_hermitenorm(r, differences / g) * norm.pdf(differences / g)).sum() / (n * (n - 1) * g ** (r + 1))

    ratio = psi(4, 1.24 * scale * n ** (-1 / 7)) / -psi(6, 1.23 * scale * n ** (-1 / 9))
    return brentq(
        lambda h: (2 * math.sqrt(math.pi) * n * psi(4, 1.357 * ratio ** (1 / 7) * h ** (5 / 7))) ** -0.2 - h,
        scale / 1000,
        scale * 2,
    )


def modes(values):
    slopes = np.sign(np.diff(values))
    return int((np.diff(slopes[slopes != 0]) < 0).sum())
