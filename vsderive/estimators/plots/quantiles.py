"""Several quantile curves over their data, as in a growth chart."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from vsderive.errors import InputError
from vsderive.estimators import plotting
from vsderive.estimators.data import Data
from vsderive.estimators.fit import Fit
from vsderive.estimators.plots.curves import grid
from vsderive.estimators.quantile_fit import uncrossed

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_quantiles(data: Data, fits: Sequence[Fit], levels: Sequence[float], ax: "Axes | None") -> "Axes":
    if data.dim > 1:
        raise InputError(f"several quantiles can be drawn over one column only; this fit has {data.dim}")
    ax, X, rows = plotting.new_axes(ax), grid(data, 200), data.rows_of(data.drawn, plotting.MOST_POINTS)
    plotting.scatter(ax, data.axes.original(data.X[rows])[:, 0], data.y[rows] + data.centre)
    curves = uncrossed([fit.estimate(data.axes.coordinates(X)).value for fit in fits], levels)
    style = {"xytext": (4, 0), "textcoords": "offset points", "va": "center", "fontsize": "small"}
    for level, curve in zip(levels, curves.T, strict=True):
        ax.plot(X[:, 0], curve, color=plotting.COLORS[0], linewidth=2.0 - 2 * abs(level - 0.5))
        ax.annotate(f"{100 * level:g}%", (X[-1, 0], curve[-1]), color=plotting.COLORS[0], **style)  # type: ignore[arg-type]
    plotting.label(ax, x=data.columns[0], y=data.target)
    return ax
