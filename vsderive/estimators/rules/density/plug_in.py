"""Plug-in bandwidths for the Gaussian kernel. Each is a matrix, for the columns divided by their scales.

One column follows Sheather and Jones (1991) and Wand and Jones (1995, section 3.6). Several columns follow
Wand and Jones (1994), with one pilot bandwidth a stage, chosen for a power of the Laplacian.
"""

import math
from functools import cache

import numpy as np

from vsderive.estimators.data.distinct import Distinct
from vsderive.estimators.inputs import GAUSSIAN
from vsderive.estimators.rules.density.functionals import Functionals
from vsderive.generated import plugin


def direct(data: Distinct, full: bool) -> np.ndarray:
    """Two stages, from a normal density's eighth derivatives down to the fourth derivatives of the data's."""
    psi, n, p = Functionals(data, full), data.size, data.dim
    psi_6 = psi.laplacian(6, _normal_pilot(6, data))
    return _least_amise(psi.curvature(plugin.functional_bandwidth(4, psi_6, n, p)), data, full)


def solve_the_equation(data: Distinct, full: bool) -> np.ndarray:
    """The bandwidth that is optimal when the pilot is the function of that bandwidth which theory suggests."""
    psi, p = Functionals(data, full), data.dim
    g = _normal_pilot(4, data)
    psi_6, psi_4 = psi.laplacian(6, _normal_pilot(6, data)), psi.laplacian(4, g)
    floor, t, slope, last = data.floor / data.scale, 0.0, -0.7, None
    pairs = max(1 - 1 / data.size, 0.5)  # Sheather and Jones divide by n (n - 1), not n²
    for _ in range(40):
        H = _least_amise(psi.curvature(g * math.exp(t)) / pairs, data, full)
        widths = H.diagonal()
        h = np.maximum(widths, floor).prod() * (np.linalg.det(H) / widths.prod() if full else 1.0)
        miss = math.log(plugin.sheather_jones_pilot(h ** (1 / p), psi_4, psi_6, p) / g) - t
        if abs(miss) < 1e-5:
            break
        if last is not None:
            # In theory the slope lies between -1 and -2/(p + 6). Holding the secant near that keeps each step safe.
            slope = min(max((miss - last[1]) / (t - last[0]), -1.0), -0.1)
        last, t = (t, miss), t + min(max(-miss / slope, -1.0), 1.0)
    return H


def symmetric_power(matrix: np.ndarray, power: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, 1e-14 * values[-1]) ** power) @ vectors.T


def _normal_pilot(order: int, data: Distinct) -> float:
    return float(plugin.functional_bandwidth(order, _normal_functional(order + 2, data.dim), data.size, data.dim))


@cache
def _normal_functional(order: int, dim: int) -> float:
    return float(plugin.normal_functional(order, 1.0, dim))


def _least_amise(curvature: np.ndarray, data: Distinct, full: bool) -> np.ndarray:
    """The squared bias is a quadratic form in H H', so the shape of H comes first and then its size."""
    p = data.dim
    shape = np.eye(1) if p == 1 else _least_bias_shape(curvature, full)
    square = (shape @ shape.T).ravel()
    # Where the estimate is flat, as between two bounds it can be, the form is zero up to rounding.
    form = max(float(square @ curvature.reshape(p * p, p * p) @ square), 1e-6)
    return shape * plugin.density_bandwidth(form, data.size, GAUSSIAN.mu_2, GAUSSIAN.roughness**p, p)


def _least_bias_shape(curvature: np.ndarray, full: bool) -> np.ndarray:
    """The symmetric H of determinant 1 with the least bias: in its coordinates, no direction adds more than another."""
    H = np.eye(len(curvature))
    for _ in range(25):
        shares = H.T @ np.tensordot(curvature, H @ H.T) @ H
        if not np.trace(shares) > 0:
            break
        H = H @ (symmetric_power(shares, -1 / 3) if full else np.diag(np.maximum(np.diag(shares), 1e-14) ** (-1 / 3)))
        H /= np.linalg.det(H) ** (1 / len(H))
    return symmetric_power(H @ H.T, 0.5) if full else H
