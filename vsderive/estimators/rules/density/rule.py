"""The five bandwidth rules for a density, on arrays. Ties, outliers and the units of the data do not upset them."""

from dataclasses import dataclass, replace

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators.data import Sample
from vsderive.estimators.data.distinct import Distinct, distinct_rows, varying_columns
from vsderive.estimators.data.support import Support
from vsderive.estimators.inputs import GAUSSIAN
from vsderive.estimators.kernels import is_rough, is_second_order, kernel_factor, normal_reference
from vsderive.estimators.rules.density import cross_validation, plug_in, scan
from vsderive.records import CompiledKernel
from vsderive.sums import KernelSums

RULES = ("silverman", "sj", "dpi", "lscv", "mlcv")
MOST_JOINT_COLUMNS = 5
_SILVERMAN = 0.9  # equation (3.31) of Silverman (1986), which is for one column
_TIED = "The values are tied, so the bandwidth was kept wide enough to smooth across the recorded values."
_RESCALED = "The values are tied or rounded, so the Gaussian kernel was cross-validated and its bandwidth rescaled."
_REPEATED = "There are more ties than rounding explains, so each repeated value counted as one observation."


@dataclass(frozen=True)
class Matrix:
    """A bandwidth matrix H, for the kernel K(H⁻¹(x − Xᵢ))/det H, and what a user should know about its choice."""

    matrix: np.ndarray
    notes: tuple[str, ...] = ()
    sums: KernelSums | None = None
    """What the rule built over the sample, if it left the sample as it is, for the fit to reuse."""

    @property
    def h(self) -> np.ndarray:
        """The kernel's width along each column."""
        return np.hypot.reduce(self.matrix, axis=1, initial=0.0)


def select_bandwidth(
    rule: str, sample: Sample, kernel: CompiledKernel, *, full: bool = False, support: Support | None = None
) -> Matrix:
    """The bandwidth by one of RULES, diagonal unless `full`. A constant column gets 1, since any value serves."""
    if rule != "lscv" and not is_second_order(kernel):
        raise InputError(f"the {rule!r} rule needs a kernel of order 2 with a finite variance; use 'lscv' or a number")
    X, axes = sample.X, varying_columns(sample.X)
    if len(axes) < X.shape[1]:
        matrix = np.eye(X.shape[1])
        if not len(axes):
            return Matrix(matrix)
        varying = replace(sample, X=X[:, axes])
        inner = select_bandwidth(rule, varying, kernel, full=full, support=support and support.on_axes(axes))
        matrix[np.ix_(axes, axes)] = inner.matrix
        return Matrix(matrix, inner.notes)
    data, full = distinct_rows(sample), full and len(axes) > 1
    if rule != "silverman":
        data = data.scaled_to_clusters()
    altered = full or support or data.repeats or data.rounding_step
    sees_bounds = rule in ("lscv", "mlcv") or (rule != "silverman" and data.dim <= MOST_JOINT_COLUMNS)
    if support is not None and sees_bounds:
        data = data.mirrored(support)
    matrix = _full_rule(rule, data) if full else data.scale[:, None] * _gaussian_rule(rule, data, full)
    factor = kernel_factor(kernel, data.dim)
    selection = _floored(Matrix(matrix * factor), data, factor)
    if rule in ("lscv", "mlcv"):
        selection = _floored(_cross_validated(rule, data, kernel, selection, full), data, factor)
    notes = tuple(dict.fromkeys((_REPEATED,) * data.repeats + selection.notes))
    return Matrix(selection.matrix, notes, None if altered else data.sums)


def _gaussian_rule(rule: str, data: Distinct, full: bool) -> np.ndarray:
    """The Gaussian bandwidth for scaled columns. Cross-validation starts from the direct plug-in."""
    n, p = data.size, data.dim
    if rule == "silverman":
        return np.eye(p) * (_SILVERMAN * n**-0.2 if p == 1 else normal_reference(GAUSSIAN, n, p))
    if p > MOST_JOINT_COLUMNS:
        # The joint functionals take O(p³) sums, and few samples can estimate them. Each column's own
        # bandwidth tells how far that column is from normal.
        own = np.array([_gaussian_rule(rule, data.marginal(axis), False)[0, 0] for axis in range(p)])
        return np.diag(own * normal_reference(GAUSSIAN, n, p) / normal_reference(GAUSSIAN, n, 1))
    H = plug_in.solve_the_equation(data, full) if rule == "sj" else plug_in.direct(data, full)
    # A flat density has no best bandwidth, and one mirror image a side serves only narrow kernels.
    return H if data.original is None else H / max(1.0, np.abs(H).max())


def _full_rule(rule: str, data: Distinct) -> np.ndarray:
    """Pilots shaped like the covariance blur clusters that lie across it, so a second pass shapes them like H."""
    axes = _sphering(data)
    if rule != "silverman" and data.dim <= MOST_JOINT_COLUMNS:
        first = plug_in.direct(data.transformed(axes), full=True)
        axes = axes @ first / np.linalg.det(first) ** (1 / data.dim)
    return _aligned(axes @ _gaussian_rule(rule, data.transformed(axes), full=True), data.scale)


def _cross_validated(rule: str, data: Distinct, kernel: CompiledKernel, pilot: Matrix, full: bool) -> Matrix:
    """A full matrix keeps the axes of the plug-in's, and its width along each is cross-validated."""
    factor = kernel_factor(kernel, data.dim)
    if data.floor.any() and is_rough(kernel) and is_second_order(kernel):
        # The criterion would dip wherever the window's edge meets the grid of recorded values.
        smooth = _cross_validated(rule, data, GAUSSIAN, Matrix(pilot.matrix / factor), full)
        return Matrix(smooth.matrix * factor, (_RESCALED, *smooth.notes))
    floor = data.floor * factor
    axes, start, notes = np.eye(data.dim), np.diag(pilot.matrix), []
    if full:
        widths = np.linalg.norm(np.linalg.solve(pilot.matrix, _sphering(data)), axis=1)
        axes, start = pilot.matrix * widths, 1 / widths
        # The ties are in other coordinates now, where the plug-in's widths are known to clear them.
        floor = start * np.max(floor * np.linalg.norm(np.linalg.inv(pilot.matrix), axis=0))
        data = data.transformed(axes)
    lowest = np.maximum(floor, start * 1e-6)
    highest = data.scale * factor * (1 if data.original is not None else 10)
    if rule == "lscv":
        criterion = cross_validation.least_squares(data, kernel)
    else:
        criterion, reach, isolated = cross_validation.likelihood(data, kernel)
        start, highest = start * max(1.0, 1.2 * np.max(reach / start)), np.maximum(highest, 3 * reach)
        lowest = np.maximum(lowest, reach * (1 + 1e-6)) if data.dim == 1 else lowest
        notes += [f"Points too far from all others to count in the likelihood: {isolated}."] * bool(isolated)
    finest = scan.finest_bandwidth(data, factor, floor)
    if not scan.may_have_far_valleys(data):
        finest = start
    span = scan.Range(lowest, finest, 4 * np.maximum(start, lowest), np.maximum(highest, 2 * lowest))
    if data.dim == 1:
        found = scan.least_of_one(criterion, start[0] / 6, span, data, kernel)
    else:
        found = scan.least_of_several(criterion, scan.descend(criterion, start, span), span, data)
    collapsed = np.array([edge == "lower" for edge in found.edges]) & (lowest == floor)
    if collapsed.any():
        notes.append("Ties draw the criterion towards a bandwidth of zero, so the direct plug-in bandwidth was used.")
    elif found.edge:
        notes.append(f"The criterion is least at the {found.edge} end of the range of bandwidths that was searched.")
    return Matrix(axes * np.where(collapsed, start, found.h), tuple(notes))


def _floored(selection: Matrix, data: Distinct, factor: float) -> Matrix:
    """Wide enough that, with the other columns held still, each column's ties are smoothed over."""
    if not data.floor.any():
        return selection
    H, floor = selection.matrix / data.scale[:, None], factor * data.floor / data.scale
    lack = floor**2 - np.sum(np.linalg.inv(H) ** 2, axis=0) ** -1.0
    if not (lack > 1e-9 * floor**2).any():
        return selection
    square = H @ H.T + np.diag(np.maximum(lack, 0))
    H = np.sqrt(square) if np.count_nonzero(square) == len(H) else plug_in.symmetric_power(square, 0.5)
    return Matrix(data.scale[:, None] * H, (*selection.notes, _TIED))


def _sphering(data: Distinct) -> np.ndarray:
    """A square root of the covariance, with far outliers pulled in and the columns' robust scales."""
    rows = data.rows
    Z = (data.X[rows] - np.median(data.X[rows], axis=0)) / data.scale
    Z /= np.maximum(np.linalg.norm(Z, axis=1, keepdims=True) / (4 * np.sqrt(data.dim)), 1.0)
    covariance = np.cov(Z.T, aweights=None if data.weights is None else data.weights[rows], ddof=0)
    deviation = np.sqrt(np.diag(covariance))
    return data.scale[:, None] * plug_in.symmetric_power(covariance / np.outer(deviation, deviation), 0.5)


def _aligned(H: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The matrix with the same H H' that is symmetric for scaled columns, so that no rotation is arbitrary."""
    scaled = H / scale[:, None]
    return scale[:, None] * plug_in.symmetric_power(scaled @ scaled.T, 0.5)
