"""The summary of a fit, and how well it is stabilised."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vsderive.estimators.data import Data
from vsderive.estimators.dependence import dependence_of
from vsderive.estimators.fit import Fit
from vsderive.estimators.rules.stabilizing import Iteration
from vsderive.estimators.rules.tuner import Tuner
from vsderive.estimators.selection import Selection
from vsderive.estimators.summary import Summary

DEGREE_NAMES = ("Nadaraya–Watson", "Local linear", "Local quadratic", "Local cubic")


@dataclass(frozen=True)
class Stabilization:
    """How flat a variance-stabilised fit's estimated variance is over the data, and what that costs."""

    variance: float
    """The median variance of the fit."""
    flatness: float
    """Its largest variance over its smallest: 1 is flat."""
    flatness_fixed: float
    """The same for the best constant bandwidth, at the same degree."""
    unreached: float
    """The share of the data at which the rule could not reach its target."""
    cv_error: float
    cv_error_fixed: float
    """Without a loss, these two are the estimated AMISE."""

    @property
    def price(self) -> float:
        """The error, over that of the constant bandwidth."""
        return self.cv_error / self.cv_error_fixed if self.cv_error_fixed else 1.0


def with_fixed_bandwidth(fit: Fit) -> Fit:
    """The fit to compare a varying bandwidth with, under the same estimate of the noise."""
    other = fit if fit.cautious else fit.changed(cautious=True)
    fixed = fit.selection.fixed
    return other.at(Selection(Tuner(other).fixed.factor if fixed is None else fixed, noise=fit.noise))


def stabilization(fit: Fit) -> Stabilization:
    assert fit.selection.stabilized is not None
    data, fixed = fit.data, with_fixed_bandwidth(fit)
    rows = data.scored_rows(2000)
    points, weights = data.X[rows], data.weights_of(rows)
    if data.dim == 1:
        x = data.X[:, 0] if data.scored is None else data.X[data.scored, 0]
        points, weights = np.vstack([points, [[x.min()], [x.max()]]]), np.r_[weights, 0, 0]
    variance, variance_fixed = (each.estimate(points, errors=True).error ** 2 for each in (fit, fixed))
    return Stabilization(
        float(np.median(variance)),
        float(variance.max() / variance.min()),
        float(variance_fixed.max() / variance_fixed.min()),
        float(np.average(fit.selection.stabilized.unreached(fit, points), weights=weights)),
        *(Tuner(each).criterion()(each.selection.for_sums()) for each in (fit, fixed)),
    )


def assumptions(data: Data) -> dict[str, Any]:
    """What the standard errors, and any rule, took the rows to be."""
    facts: dict[str, Any] = {"observations": int(data.count) if data.count % 1 == 0 else data.count}
    if data.sampling:
        facts["observations"] = len(data.X)
    if data.weights is not None or data.sampling:
        facts["weights"] = "sampling: each row is one observation" if data.sampling else "frequencies of repeated rows"
    if data.y is not None:
        facts["errors"] = dependence_of(data).description
    return facts


def summarize(fit: Fit, title: str, **own: Any) -> Summary:
    data, selection = fit.data, fit.selection
    facts = assumptions(data) | {"kernel": fit.kernel.name} | own
    facts["rule"] = selection.rule or ("given" if selection.profile is None else "given function")
    if data.inside is not None:
        facts["observations in the region"] = data.total_weight(data.inside)
    if data.axes.root is not None:
        facts["sphered"] = True
    typical = data.axes.widths(fit.typical_bandwidth[None])[0]
    named = {f" {name}": width for name, width in fit.widths.items()} if fit.widths else {"": 1.0}
    for name, width in named.items():
        facts[("bandwidth" if selection.profile is None else "median bandwidth") + name] = typical * width
    if data.axes.categories:
        facts["categories"] = [data.columns[axis] for axis in data.axes.categories]
    if fit.has_loss:
        facts["error on held-out blocks" if dependence_of(data) else "leave-one-out error"] = fit.cv_error
    if selection.stabilized is not None:
        facts |= stabilization_facts(fit)
    tables: dict[str, dict[str, list[Any]]] = {}
    if isinstance(iteration := selection.stabilized, Iteration) and len(iteration.rounds) > 1:
        facts |= {"converged": iteration.converged, "density bandwidth": iteration.profile.density.h}
        tables["Rounds"] = {
            "round": list(range(1, len(iteration.rounds) + 1)),
            "h0": [step.h0 for step in iteration.rounds],
            "h_v": [step.h_v for step in iteration.rounds],
        }
    return Summary(title, facts, tables, selection.notes)


def stabilization_facts(fit: Fit) -> dict[str, Any]:
    assert fit.selection.stabilized is not None
    report = stabilization(fit)
    return {
        "h0": fit.selection.stabilized.h0,
        "median standard error": report.variance**0.5,
        "largest / smallest variance": report.flatness,
        "the same with a fixed bandwidth": report.flatness_fixed,
        "share of data off target": report.unreached,
        "error / a fixed bandwidth's": report.price,
    }
