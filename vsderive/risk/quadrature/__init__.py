"""Integrals and extremes of sympy expressions over a box, with error bounds. Knows nothing of statistics."""

from vsderive.evaluation.computed import Computed
from vsderive.risk.quadrature.adaptive import split
from vsderive.risk.quadrature.estimate import Estimate, NoIntegral
from vsderive.risk.quadrature.extremes import extreme_value, minimum
from vsderive.risk.quadrature.features import Peaks, Switches, middle_lines
from vsderive.risk.quadrature.integrals import integrate
from vsderive.risk.quadrature.precise import integrate_precisely, to_digits
from vsderive.risk.quadrature.program import Program, product
from vsderive.risk.quadrature.region import Region
from vsderive.risk.quadrature.slopes import differentiated

__all__ = [
    "Computed",
    "Estimate",
    "NoIntegral",
    "Peaks",
    "Program",
    "Region",
    "Switches",
    "differentiated",
    "extreme_value",
    "integrate",
    "integrate_precisely",
    "middle_lines",
    "minimum",
    "product",
    "split",
    "to_digits",
]
