"""fit(Y, degree, on=[Z]): least squares in each window, where the coefficient of each term is a local polynomial."""

from functools import cached_property

import numpy as np

from vsderive.estimators.data import Data
from vsderive.estimators.data.scales import slices
from vsderive.estimators.influence import kernel_weights
from vsderive.estimators.solvers.basis import basis_for, monomials
from vsderive.records import CompiledKernel
from vsderive.sums import KernelSums, Sums, Term

_PRIOR_ROWS, _ROUNDING = 0.05, 1e-12
_POINTS_AT_ONCE = 20_000


class Varying:
    """The first `count` columns of `data.further` are the terms, and y and each of the rest is a response.

    Where a term hardly varies in a window, a weak prior draws its coefficient to that of all the data.
    Coefficients have the shape (points, terms, responses).
    """

    def __init__(self, data: Data, kernel: CompiledKernel, degree: int, count: int, cautious: bool) -> None:
        assert data.further is not None
        self.data, self.kernel, self.basis = data, kernel, basis_for(degree, data.axes.highest_powers, False)
        self.Z, self.responses = data.further[:, :count], np.column_stack([data.y, data.further[:, count:]])
        root, self._prior = np.sqrt(data.weights_of(slice(None)))[:, None], _PRIOR_ROWS * cautious * data.unit
        self._overall = np.linalg.lstsq(root * self.Z, root * self.responses)[0]
        self._left = self.responses - self.Z @ self._overall

    def at(self, points: np.ndarray, h: np.ndarray) -> np.ndarray:
        parts = [
            self._solved(self._engine.at(points[k], h[k], self._terms)) for k in slices(len(points), _POINTS_AT_ONCE)
        ]
        return np.concatenate(parts)

    def residuals(self, rows: np.ndarray, h: np.ndarray, leave_out: bool) -> np.ndarray:
        """(rows, responses)."""
        sums = (
            self._engine.at_data(h[k], self._terms, rows[k], leave_out=leave_out)
            for k in slices(len(rows), _POINTS_AT_ONCE)
        )
        return self.left_by(np.concatenate([*map(self._solved, sums)]), rows)

    def left_by(self, coefficients: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.responses[rows] - np.einsum("mt,mtr->mr", self.Z[rows], coefficients)

    def directly(self, points: np.ndarray, h: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The coefficients; each row's pull on them, (points, terms, rows); and the prior's variance, over σ²."""
        data, weights, count = self.data, self.data.weights_of(slice(None)), self.Z.shape[1]
        shares, U = kernel_weights(data, self.kernel, points, h), (data.X.T - points[..., None]) / h[..., None]
        powers = monomials(U.swapaxes(0, 1), self.basis.powers).swapaxes(0, 1)
        design = (powers[:, :, None] * self.Z.T).reshape(len(points), -1, len(self.Z))
        concentration, moments = shares**2 @ weights, (design * (shares * weights)[:, None]) @ design.swapaxes(1, 2)
        inverse, ridge = self._inverse(moments, concentration)
        pull, doubt = inverse @ design * shares[:, None], (inverse * ridge[:, None]) @ inverse.swapaxes(1, 2)
        coefficients = self._overall + (pull * weights) @ self._left
        return coefficients, pull, doubt[:, :count] * (concentration * data.unit)[:, None, None]

    @cached_property
    def _engine(self) -> KernelSums:
        """Its channels are the products of two terms, and then those of a term and a response."""
        pairs = [self.Z[:, i] * self.Z[:, j] for i, j in zip(*np.triu_indices(self.Z.shape[1]), strict=True)]
        return self.data.sums([*pairs, *(z * left for z in self.Z.T for left in self._left.T)], self.kernel)

    @cached_property
    def _terms(self) -> list[Term]:
        count, basis = self.Z.shape[1], self.basis
        pairs = count * (count + 1) // 2
        products = [Term(pairs + k, power) for power in basis.powers for k in range(self._overall.size)]
        return [*(term for k in range(pairs) for term in basis.moment_terms(k)), *products, basis.squared_mass]

    def _solved(self, sums: Sums) -> np.ndarray:
        count, basis = self.Z.shape[1], self.basis
        pair, size = np.zeros((count, count), dtype=int), count * len(basis.powers)
        pair[np.triu_indices(count)] = range(pairs := count * (count + 1) // 2)
        places = np.maximum(pair, pair.T)[:, None, :] * len(basis.moments) + basis.matrix[:, None, :, None]
        mass = np.where(sums.values[0] > 0, sums.values[0], np.inf)
        means = (sums.values / mass).T
        inverse, _ = self._inverse(means[:, places.reshape(size, size)], means[:, -1] / mass)
        return self._overall + inverse @ means[:, pairs * len(basis.moments) : -1].reshape(len(means), size, -1)

    def _inverse(self, moments: np.ndarray, concentration: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the inverse that give the coefficients at the point itself, and the ridge that was added."""
        count = self.Z.shape[1]
        sizes = moments.diagonal(axis1=1, axis2=2)[:, ::count].repeat(count, axis=1).clip(1e-100)
        ridge = sizes * np.maximum(self._prior * concentration, _ROUNDING)[:, None]
        ridge[:, 0] = 1e-100
        return np.linalg.inv(moments + ridge[..., None] * np.eye(ridge.shape[1]))[:, :count], ridge
