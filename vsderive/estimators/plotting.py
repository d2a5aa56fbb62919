"""The look that all plots share. matplotlib loads only when a plot is drawn."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DATA_COLOR = "#555555"
MOST_POINTS = 5000


def new_axes(ax: "Axes | None" = None) -> "Axes":
    """`ax`, or the axes of a new figure, in the house style."""
    return _styled(ax) if ax is not None else new_panels([1.0])[0]


def new_panels(heights: list[float]) -> list["Axes"]:
    """A new figure whose panels are stacked, share the x axis, and have these heights relative to a lone plot."""
    from matplotlib import pyplot

    size = (6.4, 4.0 * sum(heights))
    _, axes = pyplot.subplots(
        len(heights), sharex=True, squeeze=False, height_ratios=heights, figsize=size, dpi=150, layout="constrained"
    )
    return [_styled(ax) for ax in axes[:, 0]]


def label(ax: "Axes", x: Any = None, y: Any = None, title: Any = None) -> None:
    """Set labels that stay text: a column called `$a_b$` is not read as mathematics."""
    for write, text in ((ax.set_xlabel, x), (ax.set_ylabel, y)):
        if text is not None:
            write(str(text), parse_math=False, usetex=False)
    if title is not None:
        ax.set_title(str(title), loc="left", fontsize="medium", parse_math=False, usetex=False)


def label_panel(ax: Any, x: Any, y: Any) -> None:
    """Panels in a row share the label of the first."""
    label(ax, x, y if ax.get_subplotspec().is_first_col() else None)


def legend(ax: "Axes", handles: list[Any], labels: list[Any], **options: Any) -> None:
    """A legend whose entries stay text."""
    box = ax.legend(handles, [" "] * len(handles), **{"frameon": False, "fontsize": "small", **options})
    for entry, text in zip(box.get_texts(), labels, strict=True):
        entry.set(text=str(text), parse_math=False, usetex=False)
    box.get_title().set(parse_math=False, usetex=False)


def drawn_rows(count: int) -> np.ndarray:
    """The rows to draw: all of them, or a seeded sample where more would be a blot."""
    if count <= MOST_POINTS:
        return np.arange(count)
    return np.random.default_rng(0).choice(count, MOST_POINTS, replace=False)


def scatter(ax: "Axes", x: np.ndarray, y: np.ndarray, color: str = DATA_COLOR) -> Any:
    """The data as dots, smaller and fainter the more there are."""
    rows = drawn_rows(len(x))
    size, alpha = (np.interp(np.log10(len(rows)), [2, 3.7], ends) for ends in ([14, 4], [0.6, 0.2]))
    return ax.scatter(x[rows], y[rows], s=size, alpha=alpha, color=color, linewidths=0)


def _styled(ax: "Axes") -> "Axes":
    ax.spines[["top", "right"]].set_visible(False)
    return ax
