"""Values for the constants and the functions that a definition declares."""

import re
from collections.abc import Mapping
from typing import Any

import sympy as sp

from vsderive.errors import InputError
from vsderive.risk.positivity import require_positive
from vsderive.risk.quadrature import Region
from vsderive.risk.reader import Reader
from vsderive.theory.definitions import built_in_name
from vsderive.theory.published import published


def checked_parameters(given: Any) -> Mapping[str, Any]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"parameters must be names with values, such as {{'tau': 0.9}}, not {given!r}")
    return given or {}


def declared_by(estimator: Any) -> Mapping[str, str]:
    """The parameters of a published estimator, with their declarations."""
    return entry.parameters if (entry := published(estimator)) else {}


def read_parameters(
    estimator: Any, given: Any, reader: Reader, region: Region
) -> tuple[dict[str, Any], dict[str, sp.Expr]]:
    """For `derive`, the parameters that a definition uses; and the formulas of those that are functions.

    A published estimator's parameters also take their values from the scenario's, where the names are the same.
    """
    declared, entry = declared_by(estimator), published(estimator)
    text = entry.text if entry else "" if built_in_name(str(estimator)) else str(estimator)
    values = {name: name for name in declared if name in reader.parameters} | dict(checked_parameters(given))
    parameters: dict[str, Any] = {}
    functions: dict[str, sp.Expr] = {}
    for name in sorted(values.keys() & re.findall(r"[^\W\d]\w*", text)):
        value, what = values[name], f"the parameter {name}"
        if not re.search(rf"\b{name}'*\s*\(", text):
            parameters[name] = reader.formula(what, value)
            if not parameters[name].is_number:
                raise InputError(f"{what} must be a number, not {value!r}")
            continue
        parameters[name] = declared.get(name, "real function")
        if isinstance(value, sp.Expr) or not callable(value):  # a fit may have a Python function, which has no formula
            functions[name] = reader.formula(what, value)
            if "positive" in parameters[name]:
                require_positive(what, functions[name], region)
    return parameters, functions
