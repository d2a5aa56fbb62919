"""Plots for categories and for many columns: a curve for each category, or a panel for each column's effect."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from vsderive.estimators import plotting
from vsderive.estimators.data import Data, quantiles
from vsderive.estimators.fit import Fit
from vsderive.estimators.intervals import interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIT = plotting.COLORS[0]
_POINTS, _ROWS, _TICKS = 60, 2000, 300
_SHOWN = (0.01, 0.99)  # of the data
Curve = Callable[[np.ndarray], tuple[np.ndarray, Any]]
"""From points to values, which may have a column for each of several curves, and to their intervals or None."""


def has_few_curves(data: Data) -> bool:
    """Whether X is one column of numbers, and one of so few categories that each can have a colour."""
    counts = [len(each.labels) for each in data.axes.categories.values()]
    return data.dim == 2 and len(counts) == 1 and counts[0] <= len(plotting.COLORS)


def plot_by_category(fit: Fit, name: str, ax: "Axes", level: float | None) -> "Axes":
    data, rows = fit.data, fit.data.rows_of(fit.data.drawn, plotting.MOST_POINTS)
    ((axis, categories),) = data.axes.categories.items()
    handles, labels, bands = [], [], []
    for code, color in zip(np.unique(data.X[rows, axis]), plotting.COLORS, strict=False):
        own = rows[data.X[rows, axis] == code]
        points, x = np.full((200, 2), code), data.X[own, 1 - axis]
        points[:, 1 - axis] = np.linspace(x.min(), x.max(), len(points))
        plotting.scatter(ax, x, data.y[own] + data.centre, color)
        handles += ax.plot(points[:, 1 - axis], fit.estimate(points).value, color=color, linewidth=1.8)
        labels.append(categories.labels[int(code)])
        bands += [] if level is None else [(points[:, 1 - axis], *interval(fit, points, level), color)]
    ax.set_ylim(ax.get_ylim())
    for x, low, high, color in bands:
        ax.fill_between(x, low, high, color=color, alpha=0.15, linewidth=0)
    plotting.label(ax, x=data.columns[1 - axis], y=data.target, title=name + with_intervals(level))
    plotting.legend(ax, handles, labels, title=data.columns[axis], loc="best")
    return ax


def plot_effects(fit: Fit, name: str, ax: "Axes | None", level: float | None) -> "Axes":
    """The fit along each column, with the others at their medians or their commonest categories."""

    def curve(points: np.ndarray) -> tuple[np.ndarray, Any]:
        return fit.estimate(points).value, None if level is None else interval(fit, points, level)

    return draw_effects(fit.data, curve, column_panels(fit.data, ax, name, level), fit.data.target)


def draw_effects(data: Data, curve: Curve, panels: dict[int, Any], quantity: str) -> "Axes":
    view = []
    for axis, panel in panels.items():
        view += draw_along(data, axis, curve, panel)
        plotting.label_panel(panel, data.columns[axis], quantity)
    set_view(first := next(iter(panels.values())), view)
    return first


def draw_along(data: Data, axis: int, curve: Curve, ax: "Axes") -> list[np.ndarray]:
    """It returns the values to keep in view: the curve and its usual interval, but not one that flares."""
    rows, categories = data.rows_of(data.connected, _ROWS), data.axes.categories.get(axis)
    x = data.axes.original(data.X[rows])[:, axis]
    is_discrete = categories is not None or len(np.unique(x)) <= 2
    first, last = quantiles(x, _SHOWN, data.weights_of(rows))
    places = np.unique(x) if is_discrete else np.linspace(first, last, _POINTS)
    points = np.tile(typical_row(data), (len(places), 1))
    points[:, axis] = places
    values, ends = curve(data.axes.coordinates(points))
    ax.set_prop_cycle(color=plotting.COLORS)
    if is_discrete:
        _draw_points(ax, [categories.labels[int(k)] if categories else f"{k:g}" for k in places], values, ends)
    else:
        _draw_line(ax, places, values, ends, x)
    return [values] + [values + 1.5 * np.median(end - values) for end in (() if ends is None else ends)]


def set_view(ax: "Axes", view: list[np.ndarray]) -> None:
    low, high = np.concatenate(view).min(), np.concatenate(view).max()
    if low < high:
        ax.set_ylim(low - 0.08 * (high - low), high + 0.08 * (high - low))


def typical_row(data: Data) -> np.ndarray:
    """Each column's median, or its commonest category."""
    rows = data.rows_of(data.connected, _ROWS)
    columns, weights = zip(data.axes.original(data.X[rows]).T, data.axes.numeric, strict=True), data.weights_of(rows)
    return np.array(
        [quantiles(x, 0.5, weights) if own else np.bincount(x.astype(int), weights).argmax() for x, own in columns],
        float,
    )


def column_panels(data: Data, ax: "Axes | None", name: str, level: float | None) -> dict[int, Any]:
    """A panel for each column that varies. They take the place of `ax`, which becomes the first of them."""
    shown = np.flatnonzero(data.axes.varying).tolist() or [0]
    held = "\nOther columns are at their medians or commonest categories" * (len(shown) > 1)
    return dict(zip(shown, new_panels(ax, len(shown), name + with_intervals(level) + held), strict=True))


def _draw_points(ax: "Axes", labels: list[Any], values: np.ndarray, ends: Any) -> None:
    places = np.arange(len(labels))
    ax.plot(places, values, "o", markersize=4)
    if ends is not None:
        ax.vlines(places, *ends, color=FIT, alpha=0.35, linewidth=4)
    slanted: dict[str, Any] = {"rotation": 40, "ha": "right"} if sum(len(str(each)) + 2 for each in labels) > 28 else {}
    ax.set_xticks(places, list(map(str, labels)), parse_math=False, usetex=False, fontsize="small", **slanted)
    ax.set_xlim(-0.5, len(labels) - 0.5)


def _draw_line(ax: "Axes", places: np.ndarray, values: np.ndarray, ends: Any, x: np.ndarray) -> None:
    ax.plot(places, values, linewidth=1.8)
    if ends is not None:
        ax.fill_between(places, *ends, color=FIT, alpha=0.2, linewidth=0)
    ticks = x[(places[0] <= x) & (x <= places[-1])][:: len(x) // _TICKS + 1]
    ax.vlines(ticks, 0, 0.025, transform=ax.get_xaxis_transform(), color=plotting.DATA_COLOR, alpha=0.3, linewidth=0.6)


def new_panels(ax: "Axes | None", count: int, title: str, shared: bool = True) -> list[Any]:
    across = 2 if count == 4 else min(count, 3)
    down, first = -(-count // across), plotting.new_axes(ax)
    figure: Any = first.figure
    if ax is None:
        figure.set_size_inches(max(2.8 * across, 6.4), max(2.5 * down + 0.7, 4.0 * (count == 1)))
        figure.suptitle(title, x=0.01, ha="left", fontsize="medium", parse_math=False)
    place = first.get_subplotspec() or figure.add_gridspec(1, 1, **_edges(first))[0]
    cells = place.subgridspec(down, across)
    first.set_subplotspec(cells[0])
    others = (figure.add_subplot(cells[k], sharey=first if shared else None) for k in range(1, count))
    return [first, *map(plotting.new_axes, others)]


def _edges(ax: "Axes") -> dict[str, float]:
    return dict(zip(("left", "bottom", "right", "top"), ax.get_position().extents, strict=True))


def with_intervals(level: float | None) -> str:
    return "" if level is None else f", with {100 * level:g}% intervals"
