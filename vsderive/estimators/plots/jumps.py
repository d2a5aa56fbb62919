"""The usual picture of a discontinuity: means in bins, and the fitted curve on each side of the cutoff."""

from typing import TYPE_CHECKING

import numpy as np

from vsderive.estimators import plotting
from vsderive.estimators.data.bins import means_by
from vsderive.estimators.jumps.jump import Jump

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BINS = 30


def plot(jump: Jump, ax: "Axes | None", level: float) -> "Axes":
    ax = plotting.new_axes(ax)
    for curve, direction in zip(jump.curves, (-1, 1), strict=True):
        data = curve.data
        rows = data.rows_of(data.drawn, len(data.X))
        x, y, weights = data.X[rows, 0], data.y[rows] + data.centre, data.weights_of(rows)
        extent, count = np.abs(x - jump.cutoff).max(), min(int(np.sqrt(len(x))) + 1, _MOST_BINS)
        # The bins start at the cutoff, so none holds rows of both sides.
        bins = np.minimum((np.abs(x - jump.cutoff) / extent * count).astype(int), count - 1)
        mass, centres, means = means_by(bins, weights, x, y)
        dots = plotting.scatter(ax, centres[mass > 0], means[mass > 0])
        dots.set_sizes(3 + 27 * mass[mass > 0] / mass.max())
        line = jump.cutoff + direction * np.linspace(0, extent, 200)
        (drawn,) = ax.plot(line, curve.estimate(line[:, None]).value, color=plotting.COLORS[0], linewidth=1.8)
    ax.axvline(jump.cutoff, color=plotting.DATA_COLOR, linewidth=0.8, linestyle="--")
    window = ax.axvspan(jump.cutoff - jump.h, jump.cutoff + jump.h, color=plotting.COLORS[0], alpha=0.07, linewidth=0)
    low, high = jump.interval(level)
    name = "Effect of the treatment" if jump.is_fuzzy else "Jump"
    title = f"{name} {jump.value:.3g}, with the {100 * level:g}% interval {low:.3g} to {high:.3g}"
    plotting.label(ax, x=jump.sample.columns[0], y=jump.sample.target, title=title)
    plotting.legend(
        ax, [dots, drawn, window], ["means in bins, sized by count", "local linear", "bandwidth"], loc="best"
    )
    return ax
