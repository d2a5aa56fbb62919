"""The summary of a fitted regression."""

from typing import Any

from vsderive.estimators.regression.model import Model
from vsderive.estimators.regression.stabilizing import Iteration
from vsderive.estimators.summary import Summary

DEGREE_NAMES = ("Nadaraya–Watson", "Local linear", "Local quadratic", "Local cubic")


def summarize(model: Model, notes: tuple[str, ...]) -> Summary:
    design, selection = model.design, model.selection
    facts: dict[str, Any] = {
        "observations": int(design.count) if design.count % 1 == 0 else design.count,
        "kernel": model.smoother.kernel.name,
        "degree": model.smoother.degree,
        "rule": model.rule or ("given" if selection.profile is None else "given function"),
    }
    if design.inside is not None:
        facts["observations in the region"] = design.total_weight(design.inside)
    if design.axes.root is not None:
        facts["sphered"] = True
    typical = design.axes.widths(model.typical_bandwidth[None])[0]
    facts["bandwidth" if selection.profile is None else "median bandwidth"] = typical
    facts["leave-one-out error"] = model.cv_error
    tables: dict[str, dict[str, list[Any]]] = {}
    if model.stabilized is not None:
        facts |= _stabilization_facts(model)
    if isinstance(iteration := model.stabilized, Iteration):
        facts |= {"converged": iteration.converged, "density bandwidth": iteration.profile.density.h}
        tables["Rounds"] = {
            "round": list(range(1, len(iteration.rounds) + 1)),
            "h0": [step.h0 for step in iteration.rounds],
            "h_v": [step.h_v for step in iteration.rounds],
        }
    title = f"{DEGREE_NAMES[model.smoother.degree]} regression of {design.target} on {', '.join(design.columns)}"
    return Summary(title, facts, tables, notes)


def _stabilization_facts(model: Model) -> dict[str, Any]:
    assert model.stabilized is not None
    report = model.stabilization
    return {
        "h0": model.stabilized.h0,
        "median standard error": report.variance**0.5,
        "largest / smallest variance": report.flatness,
        "the same with a fixed bandwidth": report.flatness_fixed,
        "share of data off target": report.unreached,
        "error / a fixed bandwidth's": report.price,
    }
