"""Plots of the rules along x, of the AMISE against η, and of simulations."""

import textwrap
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colors, pyplot, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vsderive.errors import InputError
from vsderive.estimators.plotting import COLORS, label, legend, new_axes, new_panels
from vsderive.risk.grid import scoring_grid
from vsderive.risk.quadrature import NoIntegral
from vsderive.risk.result import Risk
from vsderive.risk.scenario import Scenario
from vsderive.risk.solution import NoAnswer

if TYPE_CHECKING:
    from vsderive.risk.simulation import Simulations
    from vsderive.risk.wise import WiseGrid


def plot_rules(scenario: Scenario, rules: list[str], n: float, options: dict[str, Any]) -> Figure:
    if scenario.dim > 2 or not rules:
        raise InputError("a plot needs one or two dimensions, and at least one rule")
    eta = options.pop("eta", "optimal")
    risks, missing = _answers(scenario, {rule: (rule, eta if rule == "vs" else "optimal") for rule in rules}, options)
    figure = (_curves if scenario.dim == 1 else _maps)(scenario, list(risks.values()), n)
    if missing:
        notes = (textwrap.fill(f"No {rule}: {error}.", 90) for rule, error in missing.items())
        figure.supxlabel("\n".join(notes), fontsize=8, parse_math=False)
    return figure


def _answers(
    scenario: Scenario, asked: dict[Any, tuple[str, Any]], options: dict[str, Any]
) -> tuple[dict[Any, Risk], dict[Any, NoAnswer | NoIntegral]]:
    """The AMISE of each rule and η that has one, and why the others have none. At least one must."""
    risks, missing = {}, {}
    for key, (rule, eta) in asked.items():
        try:
            risks[key] = scenario.amise(rule, eta=eta, **options)
        except (NoAnswer, NoIntegral) as error:
            missing[key] = error
    if not risks:
        raise next(iter(missing.values()), InputError("there is nothing to plot"))
    return risks, missing


def _ticks(scenario: Scenario, count: int) -> list[np.ndarray]:
    """Midpoints across each axis; across nearly all of the design where the axis is infinite."""
    region = scenario.population.region
    ends = region.to_x(np.column_stack([region.low, region.high]))
    if region.stretched.any():
        ends = np.where(region.unbounded.T, np.quantile(scenario.sample(5000, 0)[0], [0.002, 0.998], axis=0), ends)
    return [low + (high - low) * (np.arange(count) + 0.5) / count for low, high in ends.T]


def _curves(scenario: Scenario, risks: list[Risk], n: float) -> Figure:
    [x], model = _ticks(scenario, 800), risks[0].model
    fine = scoring_grid(model, model.limit.formula, scenario.sampler())[0][:, 0]  # which crowds at narrow features
    x = np.union1d(x, fine[(x[0] < fine) & (fine < x[-1])])
    panels, lines, names = new_panels([0.5, 0.5, 0.5]), [], []
    for k, risk in enumerate(risks):
        bias, variance = risk.pointwise(x, n)
        for ax, values in zip(panels, (risk.bandwidth(x, n), bias**2, variance), strict=True):
            drawn = ax.plot(x, values, color=COLORS[k % len(COLORS)], linewidth=1.5)
            pyplot.setp(drawn[1:], linestyle="--")
        lines.append(drawn[0])
        names.append(f"{risk.rule}: AMISE {risk.at(n):.3g}")
    for ax, name in zip(panels, ("bandwidth", "squared bias", "variance"), strict=True):
        label(ax, y=name)
        ax.set_ylim(bottom=0)
    # The rule "var" has a pole wherever the bias vanishes, which must not flatten the rest.
    widths = [np.nan_to_num(line.get_ydata(), posinf=0) for line in panels[0].lines]
    panels[0].set_ylim(0, 1.08 * max(min(h.max(), 4 * np.quantile(h, 0.8)) for h in widths))
    tops = [np.nan_to_num(line.get_ydata(), posinf=0).max() for line in panels[1].lines]
    panels[1].set(ylim=(min(tops) / 1e3, max(tops) * 2), yscale="log")  # the rules can differ a hundredfold
    label(panels[0], title=f"n = {n:g}")
    label(panels[-1], x=scenario.population.region.variables[0])
    legend(panels[2], lines, names)
    return panels[0].figure  # type: ignore[return-value]


def _maps(scenario: Scenario, risks: list[Risk], n: float) -> Figure:
    ticks, names = _ticks(scenario, 120), scenario.population.region.variables
    points = np.stack(np.meshgrid(*ticks), axis=-1).reshape(-1, 2)
    fields = []
    for risk in risks:
        (bias, variance), h = risk.pointwise(points, n), risk.bandwidth(points, n)
        h = h.diagonal(axis1=1, axis2=2) if h.ndim == 3 else h
        fields.append([h[:, 0], h[:, 1], bias**2, variance])
    size = (10.4, 2.3 * len(risks) + 1.0)
    figure, grid = pyplot.subplots(
        len(risks), 4, sharex=True, sharey=True, squeeze=False, figsize=size, dpi=110, layout="constrained"
    )
    titles = (f"bandwidth of {names[0]}", f"bandwidth of {names[1]}", "squared bias", "variance")
    for k, (title, values) in enumerate(zip(titles, np.transpose(fields, (1, 0, 2)), strict=True)):
        pooled = np.array(fields)[:, :2] if k < 2 else values  # one scale for both bandwidths
        low, high = np.quantile(pooled[np.isfinite(pooled)], [0.01, 0.99])
        scale = colors.LogNorm(low / 1.1, high * 1.1) if k < 2 else colors.Normalize(0, high or 1)
        for ax, field in zip(grid[:, k], values, strict=True):
            image = ax.pcolormesh(*ticks, field.reshape(len(ticks[1]), -1), norm=scale, rasterized=True)
        bar = figure.colorbar(image, ax=grid[:, k], location="bottom", aspect=16, pad=0.02, extend="max")
        bar.ax.minorticks_off()
        marks = np.geomspace(low, high, 3) if k < 2 else np.linspace(0, high, 3)
        bar.set_ticks(list(marks), labels=[f"{mark:.2g}" for mark in marks])
        label(grid[0, k], title=title)
        label(grid[-1, k], x=names[0])
    for ax, risk in zip(grid[:, 0], risks, strict=True):
        label(ax, y=f"{risk.rule}, n = {n:g}\n{names[1]}")
    return figure


def plot_eta(scenario: Scenario, etas: Any, ax: Axes | None, options: dict[str, Any]) -> Axes:
    if scenario.dim != 2:
        raise InputError("the plot against η needs two dimensions")
    risks, _ = _answers(scenario, {k: ("vs", eta) for k, eta in enumerate(etas)}, options)
    constants = [risks[k].constant if k in risks else np.nan for k in range(len(etas))]
    ax = new_axes(ax)
    lines, names = ax.plot(etas, constants, color=COLORS[0]), ["VS, constant η"]
    for rule, name, color, dashes in (("vs", "VS, η*", COLORS[2], "--"), ("fixed", "fixed", COLORS[1], ":")):
        with suppress(NoAnswer, NoIntegral):
            lines.append(ax.axhline(scenario.amise(rule, **options).constant, color=color, linestyle=dashes))
            names.append(name)
    _log_scale(ax)
    label(ax, x="η₀", y=f"AMISE × n^({risks[min(risks)].rate})")
    legend(ax, lines, names)
    return ax


def plot_convergence(runs: "Simulations", ax: Axes | None, name: str | None, style: dict[str, Any]) -> Axes:
    usable = [
        (run.n, run.mise.ratio, 2 * (run.mise.se or 0) / (run.mise.theory or 1)) for run in runs if run.mise.ratio
    ]
    if not usable:
        raise InputError("there is no ratio of MISE to AMISE to plot")
    ax = new_axes(ax)
    if not ax.containers:
        ax.axhline(1, color="#999999", linewidth=0.8)
    color = COLORS[len(ax.containers) % len(COLORS)]
    ax.errorbar(*np.array(usable).T, **{"color": color, "marker": "o", "markersize": 4, "label": name, **style})
    ax.set_xscale("log")
    _log_scale(ax)
    label(ax, x="n", y="simulated MISE / AMISE")
    if name is not None:
        legend(ax, *ax.get_legend_handles_labels())
    return ax


def plot_wise(grid: "WiseGrid", ax: Axes | None) -> Axes:
    ax, marks = new_axes(ax), range(len(grid.bandwidths))
    image = ax.imshow(grid.wise, origin="lower", norm=colors.LogNorm(), cmap="viridis_r")
    ax.figure.colorbar(image, ax=ax, label="mean WISE")
    ax.plot(*(grid.bandwidths.index(h) for h in grid.best_pair[::-1]), "k*", markersize=11)
    texts: Sequence[str] = [f"{h:.3g}" for h in grid.bandwidths]
    ax.set_xticks(marks, texts, rotation=90)
    ax.set_yticks(marks, texts)
    label(ax, x="c (failures)", y="a (successes)", title=f"n = {grid.n}")
    return ax


def _log_scale(ax: Axes) -> None:
    ax.set_yscale("log")
    low, high = ax.get_ylim()
    ax.yaxis.set_major_locator(
        ticker.LogLocator(subs=(1, 2, 5)) if high > 5 * low else ticker.MaxNLocator(6, steps=[1, 2, 5])
    )
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter(ticker.NullFormatter())
