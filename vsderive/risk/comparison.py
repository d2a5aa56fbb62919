"""Simulations of labelled estimators, on the same samples and against one target."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vsderive.errors import InputError
from vsderive.risk.labels import check_baseline
from vsderive.risk.replication import Runner
from vsderive.risk.scoring import as_estimator, method_of
from vsderive.risk.simulation import COLUMNS, Measured, Plan, Simulation, Simulations, simulate
from vsderive.risk.solution import located
from vsderive.risk.table import Cell, Table
from vsderive.risk.targets import shared_target


@dataclass(frozen=True)
class Entrant:
    """An estimator with its label, and the rule whose theoretical bandwidth it takes, if any."""

    label: str
    estimator: Any
    rule: str | None = None
    eta: Any = "optimal"


class Comparison(dict[str, Any]):
    """The results of each label. It prints as one table."""

    def for_sizes(self, n: Any) -> "Comparison":
        """With one result for each label in place of a tuple, if n is one size."""
        return self if np.ndim(n) else Comparison({label: runs[0] for label, runs in self.items()})

    def table(self) -> Table:
        return stacked([(label, runs.table()) for label, runs in self.items()])

    def __repr__(self) -> str:
        return repr(self.table())


def stacked(tables: Sequence[tuple[str, Table]]) -> Table:
    """One table from those of several labels. A remark that holds for them all is made once."""
    labels: dict[str, list[str]] = {}
    for label, table in tables:
        for remark in table.remarks:
            labels.setdefault(remark, []).append(label)
    everyone = {label for label, _ in tables}
    return Table(
        "",
        ("estimator", *COLUMNS),
        tuple((Cell(label), *row) for label, table in tables for row in table.cells),
        remarks=tuple(
            remark if len(everyone) > 1 and set(some) == everyone else f"{'; '.join(some)}: {remark}"
            for remark, some in labels.items()
        ),
        failures=sum(table.failures for _, table in tables),
    )


def compare(plan: Plan, entrants: Sequence[Entrant], runner: Runner, target: Any, baseline: Any) -> Comparison:
    if not entrants:
        raise InputError("there are no estimators to simulate")
    check_baseline(baseline, [entrant.label for entrant in entrants])
    scenario, limits, runs = plan.scenario, [], {}
    for entrant in entrants:
        with located(entrant.label):
            limits.append(scenario.model(**method_of(as_estimator(entrant.estimator), scenario, entrant.rule)).limit)
    shared = scenario.target(target) or shared_target(limits, scenario.population)
    is_every_limit = target is None and all(limit.agrees_with(shared, scenario.population) for limit in limits)
    for entrant in entrants:
        with located(entrant.label):
            own = entrant.rule, entrant.eta, entrant.label
            runs[entrant.label] = simulate(plan, entrant.estimator, runner, *own, None if is_every_limit else shared)
    return Comparison(runs if baseline is None else _against(runs, runs[baseline]))


def _against(runs: Mapping[str, Simulations], baselines: Simulations) -> dict[str, Simulations]:
    return {
        label: Simulations(replace(run, relative=_ratio(run, base)) for run, base in zip(own, baselines, strict=True))
        if own is not baselines
        else own
        for label, own in runs.items()
    }


def _ratio(run: Simulation, baseline: Simulation) -> Measured:
    """Over the replications in which both succeeded. Pairing them removes most of the Monte Carlo error."""
    errors = np.full((2, run.repeats), np.nan)
    for row, each in zip(errors, (run, baseline), strict=True):
        row[np.delete(np.arange(run.repeats), [failure.replication - 1 for failure in each.failures])] = each.ise
    own, theirs = errors[:, ~np.isnan(errors).any(axis=0)]
    theory = run.mise.theory / baseline.mise.theory if run.mise.theory and baseline.mise.theory else None
    if len(own) < 2 or not theirs.any():
        return Measured(theory=theory)
    ratio = own.mean() / theirs.mean()
    return Measured(
        float(ratio), float(np.std(own - ratio * theirs, ddof=1) / math.sqrt(len(own)) / theirs.mean()), theory
    )
