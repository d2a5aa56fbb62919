"""Reading a scenario's formulas and domain."""

import math
import re
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import sympy as sp

from vsderive.errors import InputError
from vsderive.language import Scope, read_expression
from vsderive.risk.forms import prepared
from vsderive.risk.quadrature import Region

MAX_DIM = 4


class Reader:
    """Reads formulas in the domain's variables and the parameters."""

    def __init__(self, domain: Any, parameters: Any) -> None:
        if not isinstance(domain, Mapping) or not 1 <= len(domain) <= MAX_DIM:
            raise InputError(f"domain must give the ends of 1 to {MAX_DIM} variables, such as {{'x': (0, 1)}}")
        if not isinstance(parameters, Mapping):
            raise InputError(f"parameters must be names with values, such as {{'a': 0.5}}, not {parameters!r}")
        define = {name: _text(f"parameter {name}", value) for name, value in parameters.items()}
        self.scope = Scope(declare=dict.fromkeys(domain, "real")).extended(define=define)
        if list(self.scope.variables) != list(domain):
            raise InputError(f"the names of the variables, {list(domain)}, must be plain and differ from parameters")
        self.parameters = set(define)
        self.variables = {name: variable.symbol for name, variable in self.scope.variables.items()}

    def formula(self, what: str, value: Any, **known: sp.Expr) -> sp.Expr:
        scope = self.scope.with_values({name: known[name] for name in known.keys() - self.scope.names})
        text = _text(what, value)
        arguments = r"\s*,\s*".join(self.variables)
        for name in known.keys() - self.scope.names:  # m(x), as results print it, is m
            text = re.sub(rf"\b{name}\(\s*{arguments}\s*\)", name, text)
        try:
            expression = read_expression(text, scope if known else self.scope)
        except InputError as error:
            raise InputError(f"{what}: {error}") from error
        if not isinstance(expression, sp.Expr) or expression.is_Matrix or expression.has(sp.nan, sp.zoo, sp.I):
            raise InputError(f"{what} must be a real formula, and {text} is not")
        return prepared(expression.replace(sp.Derivative, sp.diff) if known else expression)

    def region(self, domain: Mapping[str, Any], what: str = "domain") -> Region:
        limits = {}
        for name, variable in self.variables.items():
            ends = domain[name]
            if not isinstance(ends, list | tuple | np.ndarray) or len(ends) != 2:
                raise InputError(f"{what}: {name} needs two ends, such as (0, 1), not {ends!r}")
            low, high = (self.formula(f"{what} of {name}", end) for end in ends)
            if not (low.is_number and high.is_number):
                raise InputError(f"{what}: the ends of {name} must be numbers; a domain is a box")
            if not (high - low).is_extended_positive:
                raise InputError(f"{what}: the ends of {name} must increase, but they are {ends[0]} and {ends[1]}")
            limits[variable] = (low, high)
        return Region(limits)

    def place(self, at: Any, region: Region) -> np.ndarray:
        """The working coordinates, (p, 1), of a point inside the domain."""
        given = list(at) if isinstance(at, list | tuple | np.ndarray) else [at]
        coordinates = [self.formula("at", each) for each in given]
        if len(given) != region.dim or not all(each.is_number for each in coordinates):
            raise InputError(f"at must be one number for each of the {region.dim} variable(s), not {at!r}")
        if not all(low < x < high for x, (low, high) in zip(coordinates, region.limits.values(), strict=True)):
            raise InputError(f"at must lie inside the domain, and {at!r} does not")
        offsets = np.array([[x - origin] for x, origin in zip(coordinates, region.origins, strict=True)], dtype=float)
        return np.where(region.stretched[:, None], np.arcsinh(offsets), offsets)


def _text(what: str, value: Any) -> str:
    if isinstance(value, str | sp.Expr):
        return str(value)
    if isinstance(value, bool) or not isinstance(value, Real) or math.isnan(value):
        raise InputError(f"{what} must be a formula in quotes or a number, not {value!r}")
    return str(int(value)) if isinstance(value, Integral) else repr(float(value)).replace("inf", "oo")
