"""Plots of a fitted regression: a curve for one column, a contour map for two, and fitted against observed for more."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri

from vsderive.errors import InputError
from vsderive.estimators import plotting
from vsderive.estimators.regression.design import Design
from vsderive.estimators.regression.intervals import interval
from vsderive.estimators.regression.model import Model
from vsderive.estimators.regression.report import DEGREE_NAMES

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIT, OTHER = plotting.COLORS[:2]


def grid(design: Design, points: int | None = None) -> np.ndarray:
    """An even grid over the data, without any far outliers, in the user's units. `points` is for each column."""
    if design.dim > 2:
        raise InputError(f"a grid is for one or two columns; this fit has {design.dim}")
    X = design.axes.original(design.X if design.drawn is None else design.X[design.drawn])
    lines = [np.linspace(x.min(), x.max(), points or (400, 60)[design.dim - 1]) for x in X.T]
    return np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, design.dim)


def plot(model: Model, ax: "Axes | None", level: float | None) -> "Axes":
    design = model.design
    if design.dim > 1:
        return _plot_columns(model, plotting.new_axes(ax))
    X = grid(design)
    points, x = design.axes.coordinates(X), X[:, 0]
    varies = ax is None and model.selection.profile is not None
    panels = plotting.new_panels([0.9, 0.27, 0.27]) if varies else [plotting.new_axes(ax)]
    curve = model.estimate(points).value + design.centre
    band = None if level is None or len(design.X) < 2 else _band(model, points, curve, level)
    draw_curve(panels[0], design, x, curve, _name(model), band)
    if varies:
        _draw_diagnostics(model, panels[1:], x, points)
    plotting.label(panels[-1], x=design.columns[0])
    return panels[0]


def draw_curve(
    ax: "Axes",
    design: Design,
    x: np.ndarray,
    curve: np.ndarray,
    name: str,
    band: tuple[np.ndarray, np.ndarray, str] | None,
    with_data: bool = True,
) -> None:
    """The view is set by the data and the curve, so that a band that flares at an end does not flatten them."""
    if with_data:
        rows = design.rows_of(design.drawn, plotting.MOST_POINTS)
        plotting.scatter(ax, design.axes.original(design.X[rows])[:, 0], design.y[rows] + design.centre)
    handles: list[Any] = ax.plot(x, curve, color=FIT, linewidth=1.8)
    labels = [name]
    limits = ax.get_ylim()
    if band is not None:
        handles.append(ax.fill_between(x, band[0], band[1], color=FIT, alpha=0.2, linewidth=0))
        labels.append(band[2])
    if with_data:
        ax.set_ylim(limits)
    plotting.label(ax, y=design.target if with_data else "estimate", title=_left_out(design))
    plotting.legend(ax, handles, labels, loc="best")


def draw_surface(ax: "Axes", design: Design, X: np.ndarray, values: np.ndarray, name: str, quantity: str) -> None:
    """Contours of the values on `grid`, under the data."""
    data, side = (
        design.axes.original(design.X[design.rows_of(design.drawn, plotting.MOST_POINTS)]),
        round(len(X) ** 0.5),
    )
    shown = np.ma.masked_where(~_near_data(design, X, data), values).reshape(side, side)
    surface = ax.contourf(*X.T.reshape(2, side, side), shown, levels=12, cmap="viridis")
    plotting.label(ax.figure.colorbar(surface, ax=ax).ax, y=quantity)
    plotting.scatter(ax, data[:, 0], data[:, 1], color="black")
    plotting.label(ax, x=design.columns[0], y=design.columns[1], title=name)


def _plot_columns(model: Model, ax: "Axes") -> "Axes":
    design = model.design
    if design.dim == 2:
        X = grid(design)
        values = model.estimate(design.axes.coordinates(X)).value + design.centre
        draw_surface(ax, design, X, values, _name(model), design.target)
        return ax
    rows = design.rows_of(design.drawn, plotting.MOST_POINTS)
    values = model.estimate(design.X[rows]).value + design.centre
    plotting.scatter(ax, values, design.y[rows] + design.centre)
    ax.axline((values[0], values[0]), slope=1, color=FIT, linewidth=1)
    plotting.label(ax, x=f"fitted {design.target}", y=design.target, title=_name(model))
    return ax


def _near_data(design: Design, X: np.ndarray, data: np.ndarray) -> np.ndarray:
    """Colour far from all data would show only extrapolation."""
    from scipy.spatial import KDTree

    size = np.ptp(X, axis=0)
    size = np.maximum(np.where(size > 0, size, 1) * 0.15, 3 * design.axes.widths(design.scales.finest[None])[0])
    return KDTree(data / size).query(X / size)[0] <= 1


def _band(model: Model, points: np.ndarray, curve: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray, str]:
    """A stabilised fit shows its own variability, since an even width is what it is for."""
    if model.stabilized is not None:
        multiple = ndtri((1 + level) / 2)
        half = multiple * model.estimate(points, errors=True).error
        return curve - half, curve + half, f"± {multiple:.3g} standard errors"
    low, high = interval(model, points, level, None, simultaneous=False)
    return low + model.design.centre, high + model.design.centre, f"{100 * level:g}% interval, bias-corrected"


def _draw_diagnostics(model: Model, panels: list["Axes"], x: np.ndarray, points: np.ndarray) -> None:
    axes, fixed = model.design.axes, model.fixed.factor
    constant = model.cautious.estimate(points, fixed, noise=model.noise_sums)
    curves = {
        "bandwidth": (axes.widths(model.bandwidths(points)), axes.widths(model.cautious.growth(points, fixed) * fixed)),
        "standard error": (model.estimate(points, errors=True).error, constant.error),
    }
    for ax, (name, (own, other)) in zip(panels, curves.items(), strict=True):
        handles = ax.plot(x, other, color=OTHER, linewidth=1, linestyle="--")
        ax.plot(x, own, color=FIT, linewidth=1.4)
        ax.set_ylim(bottom=0)
        plotting.label(ax, y=name)
    where = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0, "borderpad": 0}
    plotting.legend(panels[0], handles, ["fixed bandwidth, by cross-validation"], **where)
    panels[0].figure.align_ylabels()


def _name(model: Model) -> str:
    rule = f"“{model.rule}” bandwidth" if model.rule else "given bandwidth"
    return f"{DEGREE_NAMES[model.smoother.degree]}, {rule}"


def _left_out(design: Design) -> str | None:
    if design.drawn is None:
        return None
    count = np.count_nonzero(~design.drawn)
    return f"{count} isolated point{'s lie' if count > 1 else ' lies'} beyond this range"
