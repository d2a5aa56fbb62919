"""Errors that depend on each other: `detection` finds them, and `allowance` is what a fit does about them."""

from vsderive.estimators.dependence.allowance import Dependence
from vsderive.estimators.dependence.detection import dependence_of

__all__ = ["Dependence", "dependence_of"]
