"""Plots of a density of one or two columns."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators.adaptive_density import AdaptiveDensity
from vsderive.estimators.data.support import Support
from vsderive.estimators.densities import Density
from vsderive.estimators.plotting import COLORS, DATA_COLOR, drawn_rows, label, legend, new_axes, scatter
from vsderive.estimators.summary import shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OUTSIDE = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
_MASSES = (0.95, 0.75, 0.5, 0.25)
_WIDEST = 400.0  # bandwidths; a plot that spans more cannot show the curve


def plot(density: Density | AdaptiveDensity, ax: "Axes | None") -> "Axes":
    axes, data = density_axes(density, None), density.fit.data
    ax, X = new_axes(ax), density.rows
    if len(axes) == 1:
        values = density.pdf(axes[0][:, None])
        _draw_curve(ax, axes[0], values, density.errors(axes[0][:, None], values), X[:, 0], data.columns[0])
    else:
        _draw_contours(ax, axes, density.pdf, X, data.columns)
    label(ax, title=f"h = {shown(density.h)} ({density.rule}), {density.fit.kernel.name} kernel")
    return ax


def density_axes(density: Density | AdaptiveDensity, points: int | None) -> list[np.ndarray]:
    margin = min(density.fit.kernel.shape.radius * 1.1, 4.0 if len(density.h) == 1 else 3.0)
    return grid_axes(density.rows, density.h, margin, points, density.support)


def grid_axes(
    X: np.ndarray, h: np.ndarray, margin: float, points: int | None, support: Support | None = None
) -> list[np.ndarray]:
    """Even steps along each column, `margin` bandwidths past the data. Far outliers fall outside."""
    if X.shape[1] > 2:
        raise InputError(f"grids and plots are for one or two columns, and this fit has {X.shape[1]}")
    if points is not None and (not isinstance(points, int | np.integer) or points < 2):
        raise InputError(f"points must be a whole number, at least 2; got {points!r}")
    axes = []
    for axis, x in enumerate(X.T):
        low, high = x.min(), x.max()
        if high - low > _WIDEST * h[axis]:
            first, last = np.quantile(x, [0.02, 0.98])
            kept = x[(x >= first - (last - first)) & (x <= last + (last - first))]
            low, high = kept.min(), kept.max()
        room = margin * h[axis] if margin or low < high else h[axis]
        low, high = low - room, high + room
        if support is not None:
            low, high = max(low, support.low[axis]), min(high, support.high[axis])
        enough = int(np.clip(4 * (high - low) / h[axis], 512, 20_000)) if X.shape[1] == 1 else 128
        axes.append(np.linspace(low, high, points or enough))
    return axes


def mesh(axes: list[np.ndarray]) -> np.ndarray:
    """All points of the grid as rows, the first column changing fastest."""
    return np.column_stack([coordinate.ravel() for coordinate in np.meshgrid(*axes)])


def rug(ax: "Axes", x: np.ndarray, color: str = DATA_COLOR, height: float = 0.015) -> None:
    """A tick for each observation, at this share of the axes' height."""
    x = x[drawn_rows(len(x))]
    alpha = float(np.interp(np.log10(len(x)), [1.5, 3.7], [0.8, 0.1]))
    style: dict[str, Any] = {"color": color, "alpha": alpha, "markersize": 7, "markeredgewidth": 0.7}
    ax.plot(x, np.full(len(x), height), "|", scalex=False, scaley=False, transform=ax.get_xaxis_transform(), **style)


def _draw_curve(ax: "Axes", x: np.ndarray, density: np.ndarray, error: np.ndarray, data: np.ndarray, name: str) -> None:
    low, high = np.maximum(density - 2 * error, np.minimum(density, 0.0)), density + 2 * error
    band = ax.fill_between(x, low, high, color=COLORS[0], alpha=0.18, linewidth=0)
    (curve,) = ax.plot(x, density, color=COLORS[0], linewidth=1.6)
    top = high.max() or 1.0
    ax.set(xlim=(x[0], x[-1]), ylim=(low.min() - 0.05 * top, 1.15 * top))
    rug(ax, data)
    label(ax, x=name, y="density")
    legend(ax, [curve, band], ["estimate", "± 2 standard errors"], loc="best")


def _draw_contours(
    ax: "Axes", axes: list[np.ndarray], pdf: Callable[[np.ndarray], np.ndarray], X: np.ndarray, names: tuple[str, ...]
) -> None:
    """The legend gives the share of the probability that each contour encloses."""
    from matplotlib.colors import to_rgba
    from matplotlib.patches import Patch

    density = pdf(mesh(axes)).reshape(len(axes[1]), -1)
    heights = np.sort(density, axis=None)[::-1]
    enclosed = np.cumsum(np.maximum(heights, 0.0))
    levels = {heights[enclosed.searchsorted(mass * enclosed[-1])]: f"{mass:.0%}" for mass in _MASSES}
    if max(levels) < heights[0]:
        shades = [to_rgba(COLORS[0], alpha) for alpha in np.linspace(0.08, 0.45, len(levels))]
        ax.contourf(*axes, density, levels=[*levels, heights[0]], colors=shades)
        ax.contour(*axes, density, levels=list(levels), colors=COLORS[0], linewidths=0.7)
        patches = [Patch(facecolor=shade, edgecolor=COLORS[0], linewidth=0.7) for shade in shades]
        legend(ax, patches[::-1], list(levels.values())[::-1], title="probability", title_fontsize="small", **OUTSIDE)
    scatter(ax, X[:, 0], X[:, 1])
    ax.set(xlim=axes[0][[0, -1]], ylim=axes[1][[0, -1]])
    label(ax, x=names[0], y=names[1])
