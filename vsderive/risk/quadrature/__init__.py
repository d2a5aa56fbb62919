"""Integrals and extremes of sympy expressions over a box, with error bounds. Knows nothing of statistics."""

from vsderive.risk.quadrature.adaptive import Estimate, NoIntegral, integrate
from vsderive.risk.quadrature.extremes import Extreme, maximum, minimum
from vsderive.risk.quadrature.features import Peaks
from vsderive.risk.quadrature.program import Program
from vsderive.risk.quadrature.region import Region

__all__ = ["Estimate", "Extreme", "NoIntegral", "Peaks", "Program", "Region", "integrate", "maximum", "minimum"]
