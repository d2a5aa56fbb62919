"""The conditional variance σ²(x): a P-spline for its logarithm, fitted to squared residuals by gamma likelihood.

The penalties are chosen by restricted maximum likelihood, with the update of Wood and Fasiolo (2017).
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from vsderive.estimators.data import Data

_MOST_ROUNDS = 40


@dataclass(frozen=True)
class Lattice:
    """Cells along each column: even through the bulk of the data, ever wider in long tails."""

    origin: np.ndarray
    unit: np.ndarray
    ends: np.ndarray
    compressed: np.ndarray
    cells: int

    def index(self, points: np.ndarray, axis: int) -> np.ndarray:
        x, (low, high) = points[:, axis], self.ends[:, axis]
        if self.compressed[axis]:
            x, low, high = (np.arcsinh((part - self.origin[axis]) / self.unit[axis]) for part in (x, low, high))
        place = x - low
        place *= self.cells / ((high - low) or 1.0)
        return np.clip(place, 0, self.cells - 1, out=place).astype(np.intp)


@dataclass(frozen=True)
class VarianceModel:
    """σ²(x) as a product of tables: one over both columns if there are two, else one for each column."""

    lattice: Lattice
    tables: tuple[np.ndarray, ...]
    freedom: float
    """The degrees of freedom of σ̂² at a typical point, for Student's quantiles."""

    def __call__(self, points: np.ndarray) -> np.ndarray:
        index = [self.lattice.index(points, axis) for axis in range(points.shape[1])]
        if len(index) == 1:
            return self.tables[0].take(index[0])
        if len(index) == 2:
            return self.tables[0][tuple(index)]
        return np.prod([table[cells] for table, cells in zip(self.tables, index, strict=True)], axis=0)


def fit_variance(data: Data, rows: np.ndarray, squares: np.ndarray) -> VarianceModel:
    """From squared residuals at some rows. A sampling weight enters a variance squared, and so it does here."""
    weights = data.weights_of(rows) / data.unit
    if data.sampling:
        weights = weights**2 * (weights**2).sum() / (weights**4).sum()
    level = float(np.average(squares, weights=weights)) or (np.finfo(float).eps * (data.y_scale or 1.0)) ** 2
    squares = np.maximum(squares / level, 1e-8)
    lattice = _lattice(data)
    points = data.X.take(rows, axis=0)
    index = [lattice.index(points, axis) for axis in range(data.dim)]
    fit = _fit_additive if data.dim > 2 else _fit_tensor
    logs, freedom = fit(index, weights * np.array([np.ones(len(rows)), squares, squares**2]), lattice.cells)
    if data.dim <= 2:
        # Where some residuals vanish, the spline's swings can take it past all the others.
        logs = [np.minimum(logs[0], np.log(squares.max()))]
    return VarianceModel(lattice, (level * np.exp(logs[0]), *map(np.exp, logs[1:])), freedom)


def _lattice(data: Data) -> Lattice:
    spread = data.scales.spread
    cells = 4096 if data.dim == 1 else 256
    return Lattice(data.scales.quartiles.mean(axis=1), spread, data.core, data.extent > 12 * spread, cells)


@cache
def _splines(segments: int, cells: int) -> tuple[np.ndarray, np.ndarray]:
    """Cubic B-splines at the cells' centres, rotated so that the second-difference penalty is diagonal.

    The first is the constant and the second the straight line. Also returns the penalty's diagonal.
    """
    size = segments + 3
    distances = np.abs(((np.arange(cells) + 0.5) / cells * segments)[:, None] - np.arange(-1, size - 1))
    values = (np.maximum(2 - distances, 0) ** 3 - 4 * np.maximum(1 - distances, 0) ** 3) / 6
    differences = np.diff(np.eye(size), 2, axis=0)
    roughness, rotation = np.linalg.eigh(differences.T @ differences)
    line = np.arange(size) - (size - 1) / 2
    rotation[:, 0], rotation[:, 1], roughness[:2] = size**-0.5, line / np.linalg.norm(line), 0
    return values @ rotation * size**0.5, roughness * segments**3 * size


def _fit_tensor(index: list[np.ndarray], moments: np.ndarray, cells: int) -> tuple[list[np.ndarray], float]:
    """For one or two columns. The likelihood needs only each bin's sums, so the cost does not grow with n."""
    dim, count = len(index), moments[0].sum()
    segments = int(np.clip(2 * count ** (1 / 3), 4, 30) if dim == 1 else np.clip(count ** (1 / 4), 3, 7))
    bins = 128 if dim == 1 else 32
    flat = np.ravel_multi_index([part // (cells // bins) for part in index], (bins,) * dim)
    sums = np.array([np.bincount(flat, moment, bins**dim) for moment in moments])
    (coarse, roughness), (fine, _) = _splines(segments, bins), _splines(segments, cells)
    filled, size = np.flatnonzero(sums[0]), len(roughness)
    if dim == 1:
        coefficients, freedom = _gamma_fit(coarse[filled], sums[:, filled], roughness[None])
        return [fine @ coefficients], freedom
    basis = (coarse[filled // bins, :, None] * coarse[filled % bins, None, :]).reshape(len(filled), -1)
    coefficients, freedom = _gamma_fit(
        basis, sums[:, filled], np.array([roughness.repeat(size), np.tile(roughness, size)])
    )
    return [fine @ coefficients.reshape(size, size) @ fine.T], freedom


def _fit_additive(index: list[np.ndarray], moments: np.ndarray, cells: int) -> tuple[list[np.ndarray], float]:
    values, roughness = _splines(int(np.clip(moments[0].sum() ** (1 / 3) * 2 / len(index), 1, 6)), cells)
    basis = np.column_stack([values[index[0], 0], *(values[part, 1:] for part in index)])
    penalties = np.pad(np.kron(np.eye(len(index)), roughness[1:]), ((0, 0), (1, 0)))
    coefficients, freedom = _gamma_fit(basis, moments, penalties)
    logs = [values[:, 1:] @ part for part in np.split(coefficients[1:], len(index))]
    return [logs[0] + coefficients[0], *logs[1:]], freedom


def _gamma_fit(basis: np.ndarray, moments: np.ndarray, penalties: np.ndarray) -> tuple[np.ndarray, float]:
    """Coefficients of log σ², from each row's sums of 1, r² and r⁴. Each row of `penalties` is a diagonal matrix."""
    count, first, second = moments
    # A penalty of their own lets the linear terms vanish too, where the noise is constant.
    linear = penalties.sum(axis=0) == 0
    linear[0] = False
    penalties = np.vstack([penalties, linear])
    strengths, coefficients = np.full(len(penalties), 1e-2), np.zeros(basis.shape[1])
    information, identity = (basis.T * count) @ basis, np.eye(basis.shape[1])
    total, inverse = count.sum(), np.ones(len(basis))
    for _ in range(_MOST_ROUNDS):
        penalty, ratio = strengths @ penalties, first * inverse
        curvature = (basis.T * np.maximum(ratio, count / 2)) @ basis + identity * penalty
        step = np.linalg.solve(curvature, basis.T @ (ratio - count) - penalty * coefficients)
        change = np.abs(basis @ step).max()
        coefficients = coefficients + step / max(change / 1.5, 1)
        inverse = np.exp(-(basis @ coefficients))
        dispersion = max((second @ inverse**2 - 2 * first @ inverse) / total + 1, 2.0)
        variances = np.linalg.inv(information + identity * penalty).diagonal()
        spent = penalties[:, 1:] @ np.maximum(1 / penalty[1:] - variances[1:], 0)
        wanted = dispersion * strengths * spent / np.maximum(penalties @ coefficients**2, 1e-300)
        strengths = wanted.clip(strengths / 10, strengths * 10).clip(1e-6, 1e3 * total)
        if change < 3e-3:
            break
    parameters = len(coefficients) - penalty @ variances
    return coefficients, max(2 * (total - parameters) / (dispersion * parameters), 1.0)
