"""Derive, check, tabulate and fit kernel smoothers from one set of formulas."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Names load on first use, so that fitting never imports sympy and checking never imports numba.
_HOMES = {
    "InputError": "errors",
    "parse": "language",
    "derive": "theory",
    "kernel": "codegen",
    "check": "verify",
    "check_steps": "verify",
    "check_minimum": "verify",
    "check_printed": "verify",
    "Scenario": "risk",
    "KernelRegressor": "estimators.regressor",
    "KernelClassifier": "estimators.classifier",
    "KernelDensity": "estimators.density",
    "ConditionalDensity": "estimators.conditional",
    "SemiparametricRegressor": "estimators.semiparametric.regressor",
    "Discontinuity": "estimators.discontinuity",
    "estimator": "custom",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'vsderive' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"vsderive.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
