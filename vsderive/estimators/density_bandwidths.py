"""The five bandwidth rules for a density, on arrays. Ties, outliers and the units of the data do not upset them."""

from dataclasses import dataclass

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators.inputs import GAUSSIAN
from vsderive.estimators.kde import cross_validation, plug_in, scan
from vsderive.estimators.kde.design import Design, describe, varying_columns
from vsderive.estimators.kde.kernels import is_rough, is_second_order, kernel_factor, normal_reference
from vsderive.estimators.kde.support import Support
from vsderive.records import CompiledKernel
from vsderive.sums import KernelSums

RULES = ("silverman", "sj", "dpi", "lscv", "mlcv")
MOST_JOINT_COLUMNS = 5
_SILVERMAN = 0.9  # equation (3.31) of Silverman (1986), which is for one column
_TIED = "The values are tied, so the bandwidth was kept wide enough to smooth across the recorded values."
_RESCALED = "The values are tied or rounded, so the Gaussian kernel was cross-validated and its bandwidth rescaled."
_REPEATED = "There are more ties than rounding explains, so each repeated value counted as one observation."


@dataclass(frozen=True)
class Selection:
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
    rule: str,
    X: np.ndarray,
    kernel: CompiledKernel,
    weights: np.ndarray | None = None,
    *,
    full: bool = False,
    support: Support | None = None,
) -> Selection:
    """The bandwidth by one of RULES, diagonal unless `full`. A constant column gets 1, since any value serves."""
    if rule != "lscv" and not is_second_order(kernel):
        raise InputError(f"the {rule!r} rule needs a kernel of order 2 with a finite variance; use 'lscv' or a number")
    axes = varying_columns(X)
    if len(axes) < X.shape[1]:
        matrix = np.eye(X.shape[1])
        if not len(axes):
            return Selection(matrix)
        inner = select_bandwidth(
            rule, X[:, axes], kernel, weights, full=full, support=support and support.on_axes(axes)
        )
        matrix[np.ix_(axes, axes)] = inner.matrix
        return Selection(matrix, inner.notes)
    design, full = describe(X, weights), full and len(axes) > 1
    altered = full or support or design.repeats or design.rounding_step
    sees_bounds = rule in ("lscv", "mlcv") or (rule != "silverman" and design.dim <= MOST_JOINT_COLUMNS)
    if support is not None and sees_bounds:
        design = design.mirrored(support)
    matrix = _full_rule(rule, design) if full else design.scale[:, None] * _gaussian_rule(rule, design, full)
    factor = kernel_factor(kernel, design.dim)
    selection = _floored(Selection(matrix * factor), design, factor)
    if rule in ("lscv", "mlcv"):
        selection = _floored(_cross_validated(rule, design, kernel, selection, full), design, factor)
    notes = tuple(dict.fromkeys((_REPEATED,) * design.repeats + selection.notes))
    return Selection(selection.matrix, notes, None if altered else design.sums)


def edge_note(edge: str) -> str:
    return f"The criterion is least at the {edge} end of the range of bandwidths that was searched."


def reference_bandwidths(design: Design, kernel: CompiledKernel) -> tuple[np.ndarray, np.ndarray]:
    """Where a search can begin: the best bandwidth for normal columns, and one that follows the finest clusters."""
    units = design.scale * kernel_factor(kernel, design.dim)
    normal = normal_reference(GAUSSIAN, design.size, design.dim)
    return units * normal, units * np.minimum(normal, np.diag(_gaussian_rule("sj", design, full=False)))


def _gaussian_rule(rule: str, design: Design, full: bool) -> np.ndarray:
    """The Gaussian bandwidth for scaled columns. Cross-validation starts from the direct plug-in."""
    n, p = design.size, design.dim
    if rule == "silverman":
        return np.eye(p) * (_SILVERMAN * n**-0.2 if p == 1 else normal_reference(GAUSSIAN, n, p))
    if p > MOST_JOINT_COLUMNS:
        # The joint functionals take O(p³) sums, and few samples can estimate them. Each column's own
        # bandwidth tells how far that column is from normal.
        own = np.array([_gaussian_rule(rule, design.marginal(axis), False)[0, 0] for axis in range(p)])
        return np.diag(own * normal_reference(GAUSSIAN, n, p) / normal_reference(GAUSSIAN, n, 1))
    H = plug_in.solve_the_equation(design, full) if rule == "sj" else plug_in.direct(design, full)
    # A flat density has no best bandwidth, and one mirror image a side serves only narrow kernels.
    return H if design.original is None else H / max(1.0, np.abs(H).max())


def _full_rule(rule: str, design: Design) -> np.ndarray:
    """Pilots shaped like the covariance blur clusters that lie across it, so a second pass shapes them like H."""
    axes = _sphering(design)
    if rule != "silverman" and design.dim <= MOST_JOINT_COLUMNS:
        first = plug_in.direct(design.transformed(axes), full=True)
        axes = axes @ first / np.linalg.det(first) ** (1 / design.dim)
    return _aligned(axes @ _gaussian_rule(rule, design.transformed(axes), full=True), design.scale)


def _cross_validated(rule: str, design: Design, kernel: CompiledKernel, pilot: Selection, full: bool) -> Selection:
    """A full matrix keeps the axes of the plug-in's, and its width along each is cross-validated."""
    factor = kernel_factor(kernel, design.dim)
    if design.floor.any() and is_rough(kernel) and is_second_order(kernel):
        # The criterion would dip wherever the window's edge meets the grid of recorded values.
        smooth = _cross_validated(rule, design, GAUSSIAN, Selection(pilot.matrix / factor), full)
        return Selection(smooth.matrix * factor, (_RESCALED, *smooth.notes))
    floor = design.floor * factor
    axes, start, notes = np.eye(design.dim), np.diag(pilot.matrix), []
    if full:
        widths = np.linalg.norm(np.linalg.solve(pilot.matrix, _sphering(design)), axis=1)
        axes, start = pilot.matrix * widths, 1 / widths
        # The ties are in other coordinates now, where the plug-in's widths are known to clear them.
        floor = start * np.max(floor * np.linalg.norm(np.linalg.inv(pilot.matrix), axis=0))
        design = design.transformed(axes)
    lowest = np.maximum(floor, start * 1e-6)
    highest = design.scale * factor * (1 if design.original is not None else 10)
    if rule == "lscv":
        criterion = cross_validation.least_squares(design, kernel)
    else:
        criterion, reach, isolated = cross_validation.likelihood(design, kernel)
        start, highest = start * max(1.0, 1.2 * np.max(reach / start)), np.maximum(highest, 3 * reach)
        lowest = np.maximum(lowest, reach * (1 + 1e-6)) if design.dim == 1 else lowest
        notes += [f"Points too far from all others to count in the likelihood: {isolated}."] * bool(isolated)
    finest = scan.finest_bandwidth(design, factor, floor)
    if not scan.may_have_far_valleys(design):
        finest = start
    span = scan.Range(lowest, finest, 4 * np.maximum(start, lowest), np.maximum(highest, 2 * lowest))
    if design.dim == 1:
        found = scan.least_of_one(criterion, start[0] / 6, span, design, kernel)
    else:
        found = scan.least_of_several(criterion, scan.descend(criterion, start, span), span, design)
    collapsed = np.array([edge == "lower" for edge in found.edges]) & (lowest == floor)
    if collapsed.any():
        notes.append("Ties draw the criterion towards a bandwidth of zero, so the direct plug-in bandwidth was used.")
    elif found.edge:
        notes.append(edge_note(found.edge))
    return Selection(axes * np.where(collapsed, start, found.h), tuple(notes))


def _floored(selection: Selection, design: Design, factor: float) -> Selection:
    """Wide enough that, with the other columns held still, each column's ties are smoothed over."""
    if not design.floor.any():
        return selection
    H, floor = selection.matrix / design.scale[:, None], factor * design.floor / design.scale
    lack = floor**2 - np.sum(np.linalg.inv(H) ** 2, axis=0) ** -1.0
    if not (lack > 1e-9 * floor**2).any():
        return selection
    square = H @ H.T + np.diag(np.maximum(lack, 0))
    H = np.sqrt(square) if np.count_nonzero(square) == len(H) else plug_in.symmetric_power(square, 0.5)
    return Selection(design.scale[:, None] * H, (*selection.notes, _TIED))


def _sphering(design: Design) -> np.ndarray:
    """A square root of the covariance, with far outliers pulled in and the columns' robust scales."""
    rows = design.rows
    Z = (design.X[rows] - np.median(design.X[rows], axis=0)) / design.scale
    Z /= np.maximum(np.linalg.norm(Z, axis=1, keepdims=True) / (4 * np.sqrt(design.dim)), 1.0)
    covariance = np.cov(Z.T, aweights=None if design.weights is None else design.weights[rows], ddof=0)
    deviation = np.sqrt(np.diag(covariance))
    return design.scale[:, None] * plug_in.symmetric_power(covariance / np.outer(deviation, deviation), 0.5)


def _aligned(H: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The matrix with the same H H' that is symmetric for scaled columns, so that no rotation is arbitrary."""
    scaled = H / scale[:, None]
    return scale[:, None] * plug_in.symmetric_power(scaled @ scaled.T, 0.5)
