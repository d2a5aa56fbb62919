"""Plots of class probabilities and class densities."""

from typing import TYPE_CHECKING, Any

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators.classification import Classification
from vsderive.estimators.plots import curves, effects
from vsderive.estimators.plots.densities import OUTSIDE, grid_axes, mesh, rug
from vsderive.estimators.plotting import COLORS, label, legend, new_axes, scatter

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINES = ("-", "--", "-.", ":")


def plot(found: Classification, ax: "Axes | None", level: float) -> "Axes":
    if found.fit.data.dim > 2 or found.fit.data.axes.categories:
        return _plot_each_column(found, ax, level)
    axes, names, data = _axes(found, None), _names(found), found.fit.data
    points, members = mesh(axes), [data.X[found.fit.labels == k] for k in range(len(names))]
    ax, probability = new_axes(ax), np.exp(found.log_probabilities(points))
    if len(axes) == 2:
        _draw_regions(ax, axes, probability.T, members, names)
        label(ax, x=data.columns[0], y=data.columns[1])
    elif len(names) == 2:
        _draw_probability(ax, axes[0], np.array([probability, *found.interval(points, level)])[:, 1], members, level)
        label(ax, x=data.columns[0], y=f"P({names[1]})")
    else:
        _draw_probabilities(ax, axes[0], probability.T, members, names)
        label(ax, x=data.columns[0], y="probability")
    label(ax, title=f"{'local logistic, ' * found.is_logistic}{found.rule} bandwidth, {found.fit.kernel.name} kernel")
    return ax


def plot_densities(found: Classification, ax: "Axes | None") -> "Axes":
    data, handles = found.fit.data, []
    if data.dim != 1:
        raise InputError(f"plot_densities is for one column, and this fit has {data.dim}")
    (x,) = grid_axes(data.X, found.density_bandwidths.max(axis=0), min(found.fit.kernel.shape.radius, 3.0), None)
    ax = new_axes(ax)
    for k, density in enumerate(found.densities(x[:, None])):
        ax.fill_between(x, density, color=color(k), alpha=0.1, linewidth=0)
        handles += _curve(ax, x, density, k)
    ax.set(xlim=(x[0], x[-1]), ylim=(0, None))
    label(ax, x=data.columns[0], y="density")
    legend(ax, handles, _names(found), loc="best")
    return ax


def grid(found: Classification, points: int | None) -> np.ndarray:
    return curves.grid(found.fit.data, points) if found.fit.data.axes.categories else mesh(_axes(found, points))


def _plot_each_column(found: Classification, ax: "Axes | None", level: float) -> "Axes":
    """The second of two classes, with its interval; or each of more, whose intervals would hide each other."""
    data, names = found.fit.data, _names(found)
    banded = len(names) == 2 and data.dim <= curves.MOST_COLUMNS_WITH_BANDS
    panels = effects.column_panels(data, ax, "Kernel classifier", level if banded else None)

    def curve(points: np.ndarray) -> tuple[np.ndarray, Any]:
        values = np.exp(found.log_probabilities(points))
        ends = [end[1] for end in found.interval(points, level)] if banded else None
        return values[1] if len(names) == 2 else values.T, ends

    first = effects.draw_effects(data, curve, panels, f"P({names[1]})" if len(names) == 2 else "probability")
    first.set_ylim(-0.04, 1.04)
    if len(names) > 2:
        legend(first, list(first.lines), names, loc="best")
    return first


def _axes(found: Classification, points: int | None) -> list[np.ndarray]:
    data = found.fit.data
    axes = grid_axes(data.X, np.minimum(found.typical_bandwidths.max(axis=0), data.scales.spread), 0.0, points)
    room = 0.04 if len(axes) == 2 else 0.0
    return [np.linspace(x[0] - room * np.ptp(x), x[-1] + room * np.ptp(x), len(x)) for x in axes]


def _names(found: Classification) -> list[str]:
    return [f"{found.fit.data.target} = {name}" for name in found.classes]


def color(k: int) -> str:
    return COLORS[k % len(COLORS)]


def _draw_probability(ax: "Axes", x: np.ndarray, lines: np.ndarray, members: list[np.ndarray], level: float) -> None:
    """For two classes. `lines` holds the second's probability and the two ends of its interval."""
    probability, low, high = lines
    band = ax.fill_between(x, low, high, color=color(0), alpha=0.18, linewidth=0)
    (curve,) = ax.plot(x, probability, color=color(0), linewidth=1.6)
    ax.axhline(0.5, color="0.75", linewidth=0.6, zorder=0)
    ax.set(xlim=(x[0], x[-1]), ylim=(-0.06, 1.06), yticks=np.linspace(0, 1, 5))
    rug(ax, members[0][:, 0], height=0.02)
    rug(ax, members[1][:, 0], height=0.98)
    legend(ax, [curve, band], ["estimate", f"{100 * level:g}% interval"], bbox_to_anchor=(0, 0.05, 1, 0.9), loc="best")


def _draw_probabilities(
    ax: "Axes", x: np.ndarray, probability: np.ndarray, members: list[np.ndarray], names: list[str]
) -> None:
    """For more classes, whose intervals would hide each other."""
    room, handles = 0.04 * len(names) + 0.02, []
    for k, X in enumerate(members):
        handles += _curve(ax, x, probability[:, k], k)
        rug(ax, X[:, 0], color(k), height=(0.02 + 0.04 * k) / (1.02 + room))
    ax.set(xlim=(x[0], x[-1]), ylim=(-room, 1.02), yticks=np.linspace(0, 1, 5))
    legend(ax, handles, names, **OUTSIDE)


def _draw_regions(
    ax: "Axes", axes: list[np.ndarray], probability: np.ndarray, members: list[np.ndarray], names: list[str]
) -> None:
    """Each class shades the region where it is the most probable, more deeply where it is more so."""
    from matplotlib.colors import to_rgba

    steps = np.linspace(0.1, 0.3, 4)
    for k in range(len(names)):
        rival = np.delete(probability, k, axis=1).max(axis=1, initial=0.0)
        lead = (probability[:, k] - rival).reshape(len(axes[1]), -1)
        shades = [to_rgba(color(k), alpha) for alpha in steps]
        ax.contourf(*axes, lead, levels=[0, 0.25, 0.5, 0.75, 1.001], colors=shades)
        if lead.min() < 0 < lead.max():
            ax.contour(*axes, lead, levels=[0], colors="0.25", linewidths=0.8)
    handles = [scatter(ax, X[:, 0], X[:, 1], color(k)) for k, X in enumerate(members)]
    ax.set(xlim=axes[0][[0, -1]], ylim=axes[1][[0, -1]])
    legend(ax, handles, names, markerscale=1.8, **OUTSIDE)


def _curve(ax: "Axes", x: np.ndarray, y: np.ndarray, k: int) -> list[Any]:
    return ax.plot(x, y, color=color(k), linewidth=1.6, linestyle=_LINES[k % len(_LINES)])
