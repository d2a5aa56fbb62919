"""Plots of a fit: a curve for one column, a contour map for two, and each column's effect for more."""

from typing import TYPE_CHECKING, Any

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators import plotting
from vsderive.estimators.data import Data
from vsderive.estimators.fit import Fit
from vsderive.estimators.intervals import interval
from vsderive.estimators.kernels import gaussian_units
from vsderive.estimators.plots.effects import has_few_curves, plot_by_category, plot_effects
from vsderive.estimators.report import with_fixed_bandwidth
from vsderive.special import student_point

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIT, OTHER = plotting.COLORS[:2]
MOST_COLUMNS_WITH_BANDS = 12  # an interval needs a local quadratic in them all


def grid(data: Data, points: int | None = None) -> np.ndarray:
    """An even grid over the data, without any far outliers, in the user's units. `points` is for each column."""
    if data.dim > 2:
        raise InputError(f"a grid is for one or two columns; this fit has {data.dim}")
    X = data.axes.original(data.X if data.drawn is None else data.X[data.drawn])
    lines = [np.linspace(x.min(), x.max(), points or (400, 90)[data.dim - 1]) for x in X.T]
    lines = [np.unique(X[:, axis]) if axis in data.axes.categories else line for axis, line in enumerate(lines)]
    return np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, data.dim)


def plot(fit: Fit, method: str, ax: "Axes | None", level: float | None) -> "Axes":
    """A local model is drawn over its data. Any other definition need not be on the scale of y."""
    data, rule = fit.data, fit.selection.rule
    name = f"{method}, {f'“{rule}”' if rule else 'given'} bandwidth"
    if has_few_curves(data):
        return plot_by_category(fit, name, plotting.new_axes(ax), level)
    if (data.dim > 2 or data.axes.categories) and fit.is_local_model:
        return plot_effects(fit, name, ax, level if len(data.X) > 1 and data.dim <= MOST_COLUMNS_WITH_BANDS else None)
    X = grid(data)
    if data.dim == 2:
        return _draw_surface(fit, plotting.new_axes(ax), X, name)
    points, varies = data.axes.coordinates(X), ax is None and fit.selection.profile is not None
    panels = plotting.new_panels([0.9, 0.27, 0.27]) if varies else [plotting.new_axes(ax)]
    _draw_curve(fit, panels[0], X[:, 0], points, name, None if len(data.X) < 2 else level)
    if varies:
        _draw_diagnostics(fit, panels[1:], X[:, 0], points)
    plotting.label(panels[-1], x=data.columns[0])
    return panels[0]


def _draw_curve(fit: Fit, ax: "Axes", x: np.ndarray, points: np.ndarray, name: str, level: float | None) -> None:
    """The view is set by the data and the curve, so that a band that flares at an end does not flatten them."""
    data, curve = fit.data, fit.estimate(points).value
    if fit.is_local_model:
        rows = data.rows_of(data.drawn, plotting.MOST_POINTS)
        plotting.scatter(ax, data.axes.original(data.X[rows])[:, 0], data.y[rows] + data.centre)
    handles: list[Any] = ax.plot(x, curve, color=FIT, linewidth=1.8)
    labels, limits = [name], ax.get_ylim()
    if level is not None:
        low, high, label = _band(fit, points, curve, level)
        handles.append(ax.fill_between(x, low, high, color=FIT, alpha=0.2, linewidth=0))
        labels.append(label)
    if fit.is_local_model:
        ax.set_ylim(limits)
    plotting.label(ax, y=_quantity(fit), title=_left_out(data))
    plotting.legend(ax, handles, labels, loc="best")


def _draw_surface(fit: Fit, ax: "Axes", X: np.ndarray, name: str) -> "Axes":
    """Colour far from all data would show only extrapolation, so there it is blank."""
    from scipy.spatial import KDTree

    data, side, extent = fit.data, round(len(X) ** 0.5), np.ptp(X, axis=0)
    rows = data.axes.original(data.X[data.rows_of(data.drawn, plotting.MOST_POINTS)])
    h, finest = data.axes.widths(np.array([fit.typical_bandwidth / gaussian_units(fit.kernel), data.scales.finest]))
    reach = np.maximum(np.clip(1.5 * h, 0.03 * extent, 0.15 * extent), 3 * finest)
    near, values = KDTree(rows / reach).query(X / reach)[0] <= 1, np.full(len(X), np.nan)
    values[near] = fit.estimate(data.axes.coordinates(X[near])).value
    surface = ax.contourf(*X.T.reshape(2, side, side), values.reshape(side, side), levels=12, cmap="viridis")
    plotting.label(ax.figure.colorbar(surface, ax=ax).ax, y=_quantity(fit))
    plotting.scatter(ax, rows[:, 0], rows[:, 1], color="black")
    plotting.label(ax, x=data.columns[0], y=data.columns[1], title=name)
    return ax


def _band(fit: Fit, points: np.ndarray, curve: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray, str]:
    """A stabilised fit shows its own variability, since an even width is what it is for."""
    if fit.selection.stabilized is not None:
        multiple = student_point((1 - level) / 2)
        half = multiple * fit.estimate(points, errors=True).error
        return curve - half, curve + half, f"± {multiple:.3g} standard errors"
    return *interval(fit, points, level), f"{100 * level:g}% interval, allowing for bias"


def _draw_diagnostics(fit: Fit, panels: list["Axes"], x: np.ndarray, points: np.ndarray) -> None:
    fits = [fit, with_fixed_bandwidth(fit)] if fit.compiled.asymptotics else [fit]
    curves = {
        "bandwidth": [fit.data.axes.widths(each.bandwidths(points)) for each in fits],
        "standard error": [each.estimate(points, errors=True).error for each in fits],
    }
    for ax, (name, (own, *others)) in zip(panels, curves.items(), strict=True):
        handles = [ax.plot(x, other, color=OTHER, linewidth=1, linestyle="--")[0] for other in others]
        ax.plot(x, own, color=FIT, linewidth=1.4)
        ax.set_ylim(bottom=0)
        plotting.label(ax, y=name)
    where = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0, "borderpad": 0}
    plotting.legend(panels[0], handles, ["the best fixed bandwidth"] * len(handles), **where)
    panels[0].figure.align_ylabels()


def _quantity(fit: Fit) -> str:
    return fit.data.target if fit.is_local_model else "estimate"


def _left_out(data: Data) -> str | None:
    if data.drawn is None:
        return None
    count = np.count_nonzero(~data.drawn)
    return f"{count} isolated point{'s lie' if count > 1 else ' lies'} beyond this range"
