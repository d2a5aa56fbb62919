"""The curves of a fit with linear terms."""

from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from vsderive.estimators import plotting
from vsderive.estimators.plots.effects import draw_along, new_panels, set_view, with_intervals
from vsderive.estimators.semiparametric.model import Semiparametric

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_coefficients(found: Semiparametric, ax: "Axes | None", level: float | None) -> "Axes":
    data, terms = found.fit.data, found.terms
    contrasts = np.diag(terms.to_own_units.diagonal())[: terms.varying, None]
    titles = ["at the terms' means", *terms.names[1:]]

    def curve(contrast: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, Any]:
        ends = None if level is None else found.interval(points, contrast, level)[..., 0]
        return found.estimate(points, contrast)[:, 0], ends

    shown = list(product(range(terms.varying), range(data.dim)))
    panels = new_panels(ax, len(shown), f"{found.name} regression{with_intervals(level)}", shared=False)
    for (term, axis), panel in zip(shown, panels, strict=True):
        set_view(panel, draw_along(data, axis, partial(curve, contrasts[term]), panel))
        if term:
            panel.axhline(0, color="0.75", linewidth=0.6, zorder=0)
        plotting.label(panel, x=data.columns[axis], y="coefficient" if term else data.target, title=titles[term])
    return panels[0]
