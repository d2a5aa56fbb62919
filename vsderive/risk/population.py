"""A scenario's formulas: checked, and normalised on the domain."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.errors import InputError
from vsderive.risk.forms import complement, one_exponential
from vsderive.risk.positivity import require_positive, require_real
from vsderive.risk.quadrature import Estimate, Peaks, Region, differentiated, integrate
from vsderive.risk.reader import Reader
from vsderive.risk.smoothness import possible_breaks


@dataclass(frozen=True)
class Population:
    """The distribution of (X, Y), under the names that derived results use."""

    kind: str  # "regression", "binary" or "density"
    region: Region
    functions: dict[str, sp.Expr]
    written: tuple[sp.Expr, ...]  # the user's own formulas, where any narrow feature has its source
    peaks: Peaks
    masses: dict[sp.Symbol, tuple[sp.Expr, Estimate]]  # normalising constants: the integrand and its integral
    _derivatives: dict[tuple[str, tuple[int, ...]], sp.Expr] = field(default_factory=dict)

    @property
    def names(self) -> dict[sp.Symbol, sp.Expr]:
        return {symbol: sp.Float(mass.value, 17) for symbol, (_, mass) in self.masses.items()}

    def usual_weight(self, target: sp.Expr) -> sp.Expr:
        """1 for a target that is made of the density alone, and otherwise f. The estimator has no say in it."""
        return sp.S.One if {call.name for call in target.atoms(AppliedUndef)} <= {"f"} else self.functions["f"]

    @cached_property
    def breaks(self) -> np.ndarray:
        return possible_breaks(self.written, self.region, self.peaks)

    def derivative(self, name: str, orders: tuple[int, ...]) -> sp.Expr:
        if (name, orders) not in self._derivatives:
            if any(orders):
                axis = np.flatnonzero(orders)[0]
                lower = tuple(order - (each == axis) for each, order in enumerate(orders))
                result = differentiated(self.derivative(name, tuple(map(int, lower))), self.region.variables[axis])
            else:
                result = self._function(name)
            self._derivatives[name, orders] = result
        return self._derivatives[name, orders]

    def _function(self, name: str) -> sp.Expr:
        if name in self.functions:
            return self.functions[name]
        if self.kind == "density":
            raise InputError(
                "this estimator needs a response, and the scenario has only a density; give m and variance"
            )
        if name in ("f0", "f1"):
            raise InputError("the binary estimator needs a binary scenario; give f1 and f0, or response='binary'")
        if not name.startswith("moment"):
            raise InputError("a scenario gives the means of polynomials in Y, and this estimator needs others")
        order, m = int(name.removeprefix("moment")), self.functions["m"]
        if self.kind == "binary":
            return m * (1 - m) ** order + (1 - m) * (-m) ** order
        return sp.S.Zero if order % 2 else sp.factorial2(order - 1) * self.functions["sigma2"] ** (order // 2)


def read_population(reader: Reader, region: Region, given: Mapping[str, Any]) -> Population:
    """`given` has the scenario's arguments, with None for those left out."""
    kind = _kind(given)
    densities = ("f1", "f0") if given["f1"] is not None else ("density",)
    written = {name: reader.formula(name, 1 if given[name] is None else given[name]) for name in densities}
    written |= {name: reader.formula(name, given[name]) for name in ("m", "variance") if given[name] is not None}
    for name, expression in written.items():
        (require_real if name == "m" else require_positive)(name, expression, region)

    masses, scaled = {}, {}
    for name in densities:
        scaled[name] = written[name]
        if given["normalize"]:
            mass = _mass(name, written[name], region)
            if not mass.value > 1e-250:
                raise InputError(f"{name} is too small on the domain for floating point; multiply it by a constant")
            symbol = sp.Dummy("mass", positive=True)
            masses[symbol], scaled[name] = (written[name], mass), written[name] / symbol

    if "f1" in scaled:
        prior = reader.formula("prior", sp.S.Half if given["prior"] is None else given["prior"])
        if not (prior.is_number and 0 < prior < 1):
            raise InputError(f"prior must be a number between 0 and 1, not {given['prior']!r}")
        successes, failures = prior * scaled["f1"], (1 - prior) * scaled["f0"]
        f = successes + failures
        functions = scaled | {"f": f, "m": 1 / (1 + failures / successes), "sigma2": successes * failures / f**2}
        functions["1 - m"] = 1 / (1 + successes / failures)
    elif kind == "binary":
        f, m, rest = scaled["density"], written["m"], complement(written["m"])
        require_positive("the probability m", m, region)
        require_positive("the probability 1 - m", rest, region)
        functions = {"f": f, "m": m, "1 - m": rest, "sigma2": m * rest, "f1": m * f, "f0": rest * f}
    else:
        functions = {"f": scaled["density"]}
        functions |= {"m": written["m"], "sigma2": written["variance"]} if kind == "regression" else {}
    formulas = tuple(written.values())
    return Population(kind, region, functions, formulas, Peaks(formulas, region), masses)


def _mass(name: str, density: sp.Expr, region: Region) -> Estimate:
    """The integral, as a product over groups of independent variables: in four dimensions, far faster and tighter."""
    groups: list[tuple[set[sp.Symbol], sp.Expr]] = [({x}, sp.S.One) for x in region.variables]
    for factor in sp.Mul.make_args(density):
        for part in map(sp.exp, sp.Add.make_args(factor.exp)) if isinstance(factor, sp.exp) else [factor]:
            used = part.free_symbols or {region.variables[0]}
            joined = [group for group in groups if group[0] & used]
            merged = (
                set().union(*(names for names, _ in joined)),
                one_exponential(sp.Mul(part, *(each for _, each in joined))),
            )
            groups = [group for group in groups if group not in joined] + [merged]
    value, slack = 1.0, 1.0
    for names, part in groups if len(groups) > 1 and region.dim > 2 else [(set(region.variables), density)]:
        [mass] = integrate(
            {f"the integral of {name}": part}, Region({x: region.limits[x] for x in region.variables if x in names})
        )
        value, slack = value * mass.value, slack * (1 + mass.relative_error)
    return Estimate(value, value * (slack - 1))


def _kind(given: Mapping[str, Any]) -> str:
    present = {name for name in ("m", "variance", "density", "f1", "f0", "prior") if given[name] is not None}
    if given["response"] not in (None, "normal", "binary"):
        raise InputError(f"response must be 'normal' or 'binary', not {given['response']!r}")
    if not isinstance(given["normalize"], bool):
        raise InputError(f"normalize must be true or false, not {given['normalize']!r}")
    if present - {"prior"} == {"f1", "f0"} and given["response"] != "normal":
        return "binary"
    if present - {"density"} == {"m"} and given["response"] == "binary":
        return "binary"
    if present - {"density"} == {"m", "variance"} and given["response"] != "binary":
        return "regression"
    if present == {"density"} and given["response"] is None:
        return "density"
    raise InputError(
        "a scenario needs m and variance (regression), a density alone, f1 and f0 (two classes), or m with "
        f"response='binary'; this one has {', '.join(sorted(present)) or 'none of them'}"
    )
