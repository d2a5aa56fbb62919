"""The density of y, or its distribution function, at a few values of each column."""

from typing import TYPE_CHECKING

import numpy as np

from vsderive.estimators import plotting
from vsderive.estimators.conditional_fit import Conditional
from vsderive.estimators.data import quantiles
from vsderive.estimators.plots.effects import column_panels, typical_row
from vsderive.estimators.summary import shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_conditional(found: Conditional, ax: "Axes | None", cumulative: bool = False) -> "Axes":
    data = found.fit.data
    low, high = quantiles(data.y, [0.005, 0.995], data.weights) + data.centre
    y, top = np.linspace(low - found.b, high + found.b, 150), 0.0
    name = "Conditional distribution function" if cumulative else "Conditional density"
    panels = column_panels(data, ax, f"{name}, ± 2 standard errors", None)
    for axis, panel in panels.items():
        x, categories = data.X[:, axis], data.axes.categories.get(axis)
        if categories:
            commonest = np.argsort(-np.bincount(x.astype(int)), kind="stable")[: len(plotting.COLORS)]
            places = np.intersect1d(commonest, x)
        else:
            places = np.unique(quantiles(x, [0.1, 0.5, 0.9], data.weights))
        points, table = np.tile(typical_row(data), (len(places), 1)), np.tile(y, (len(places), 1))
        points[:, axis] = places
        curves, errors, _ = found.moments(points, table, cumulative)
        lines = [panel.plot(y, curve, color=color)[0] for curve, color in zip(curves, plotting.COLORS, strict=False)]
        for curve, error, color in zip(curves, errors, plotting.COLORS, strict=False):
            panel.fill_between(y, curve - 2 * error, curve + 2 * error, color=color, alpha=0.15, linewidth=0)
        labels = list(categories.named(places) if categories else map(shown, places))
        plotting.legend(panel, lines, labels, title=data.columns[axis], title_fontsize="small", loc="best")
        plotting.label_panel(panel, data.target, "probability" if cumulative else "density")
        top = max(top, curves.max())
    panel.set_ylim(0, 1.02 if cumulative else 1.4 * top)
    return next(iter(panels.values()))
