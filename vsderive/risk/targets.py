"""What estimators are scored against. Risks can be compared only if they share a target."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from vsderive.risk.population import Population
from vsderive.risk.quadrature import Program

_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Target:
    """A function of x: as it is printed, such as "m(x)", and as a formula in the scenario's variables."""

    text: str
    formula: sp.Expr

    def __str__(self) -> str:
        return self.text

    def agrees_with(self, other: "Target", population: Population) -> bool:
        if self.formula == other.formula:
            return True
        values = Program([self.formula, other.formula], population.region, population.names)(population.probes)
        own, theirs = values[:, np.isfinite(values).any(axis=0)]
        size = np.abs(own) + np.abs(theirs)
        return bool((np.abs(own - theirs) <= _TOLERANCE * (size + np.median(size))).all() and np.isfinite(size).all())


def usual_target(population: Population) -> Target:
    name = "f" if population.kind == "density" else "m"
    return Target(f"{name}({', '.join(map(str, population.region.variables))})", population.functions[name])


def shared_target(limits: Sequence[Target], population: Population) -> Target:
    """The scenario's own function if any of the estimators tends to it, and otherwise the first one's limit."""
    usual = usual_target(population)
    return usual if any(limit.agrees_with(usual, population) for limit in limits) else limits[0]
