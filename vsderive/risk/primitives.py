"""The integral of a scenario's function up to x, such as the distribution function of X."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from vsderive.risk.convolution import Tabulated, on_grid
from vsderive.risk.legendre_grid import ORDER, nodes_between
from vsderive.risk.partial_means import new_function
from vsderive.risk.population import Population
from vsderive.risk.quadrature import Program


@dataclass(frozen=True, eq=False)
class _Primitive:
    integrand: Program
    edges: np.ndarray
    before: np.ndarray
    """The integral up to each edge."""

    def __call__(self, x: np.ndarray) -> np.ndarray:
        ends = (np.ravel(x) - self.integrand.region.origin[0]).clip(self.edges[0], self.edges[-1])
        panel = self.edges.searchsorted(ends, side="right") - 1
        nodes, weights = nodes_between(self.edges[panel], ends)
        values = on_grid(self.integrand, [nodes.ravel()]).reshape(nodes.shape)
        return (self.before[panel] + np.where(weights > 0, values * weights, 0).sum(axis=1)).reshape(np.shape(x))


def primitive(integrand: sp.Expr, population: Population) -> sp.Expr:
    integrand = integrand.xreplace(population.names)
    [x], table = population.region.variables, Tabulated([integrand], population)
    before = np.r_[0, np.cumsum(table.series[0, ::ORDER] * np.diff(table.edges[0]))]
    numeric = _Primitive(Program([integrand], population.region), table.edges[0], before)
    members = {"numeric": staticmethod(numeric), "fdiff": lambda node, _=1: integrand.xreplace({x: node.args[0]})}
    return new_function("primitive", members)(x)
