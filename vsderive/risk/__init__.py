"""Scenarios: their AMISE by quadrature, and their MISE by simulation."""

from vsderive.risk.result import Risk
from vsderive.risk.scenario import Scenario
from vsderive.risk.table import Table

__all__ = ["Risk", "Scenario", "Table"]
