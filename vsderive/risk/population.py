"""A scenario's formulas: checked, and normalised on the domain."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.errors import InputError
from vsderive.risk.conditional import Bernoulli, Law, LocationScale, Poisson
from vsderive.risk.forms import complement, one_exponential
from vsderive.risk.jumps import possible_breaks
from vsderive.risk.noise import Noise, read_noise
from vsderive.risk.positivity import require_positive, require_real, scattered
from vsderive.risk.quadrature import Estimate, Peaks, Region, integrate
from vsderive.risk.reader import Reader


@dataclass(frozen=True)
class Population:
    """The distribution of (X, Y), under the names that derived results use."""

    kind: str  # "regression", "binary" or "density"
    region: Region
    functions: dict[str, sp.Expr]
    written: tuple[sp.Expr, ...]  # the user's own formulas, where any narrow feature has its source
    peaks: Peaks
    masses: dict[sp.Symbol, tuple[sp.Expr, Estimate]]  # normalising constants: the integrand and its integral
    law: Law | None  # of Y given X
    place: np.ndarray | None  # working coordinates, (p, 1), of the one point at which risks are taken, if any

    @property
    def names(self) -> dict[sp.Symbol, sp.Expr]:
        return {symbol: sp.Float(mass.value, 17) for symbol, (_, mass) in self.masses.items()}

    def usual_weight(self, target: sp.Expr) -> sp.Expr:
        """1 for a target that is made of the density alone, and otherwise f. The estimator has no say in it."""
        return sp.S.One if {call.name for call in target.atoms(AppliedUndef)} <= {"f"} else self.functions["f"]

    @cached_property
    def breaks(self) -> np.ndarray:
        return possible_breaks(self.written, self.region, self.peaks)

    @property
    def has_variance(self) -> bool:
        """Whether `sigma2` is the variance of Y, and not just the square of a scale."""
        return self.law is not None and not (isinstance(self.law, LocationScale) and not self.law.noise.has_moment(2))

    @cached_property
    def probes(self) -> np.ndarray:
        """Working coordinates of points at which functions are compared: all over the domain, or the one point."""
        return scattered(self.region, 2000) if self.place is None else self.place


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
    elif given["response"] == "poisson":
        require_positive("the mean m", written["m"], region)
        functions = {"f": scaled["density"], "m": written["m"], "sigma2": written["m"]}
    else:
        functions = {"f": scaled["density"]}
        functions |= {"m": written["m"], "sigma2": written["variance"]} if kind == "regression" else {}
    formulas = tuple(written.values())
    place = None if given["at"] is None else reader.place(given["at"], region)
    return Population(
        kind, region, functions, formulas, Peaks(formulas, region), masses, _law(reader, kind, given), place
    )


def _law(reader: Reader, kind: str, given: Mapping[str, Any]) -> Law | None:
    if given["variance"] is not None:
        number = partial(reader.formula, "errors")
        return LocationScale(Noise() if given["errors"] is None else read_noise(given["errors"], number))
    if given["errors"] is not None:
        raise InputError("errors goes with m and variance")
    return None if kind == "density" else Bernoulli() if kind == "binary" else Poisson()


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
    if given["response"] not in (None, "normal", "binary", "poisson"):
        raise InputError(f"response must be 'normal', 'binary' or 'poisson', not {given['response']!r}")
    if not isinstance(given["normalize"], bool):
        raise InputError(f"normalize must be true or false, not {given['normalize']!r}")
    if present - {"prior"} == {"f1", "f0"} and given["response"] in (None, "binary"):
        return "binary"
    if present - {"density"} == {"m"} and given["response"] == "binary":
        return "binary"
    if present - {"density"} == {"m"} and given["response"] == "poisson":
        return "regression"
    if present - {"density"} == {"m", "variance"} and given["response"] in (None, "normal"):
        return "regression"
    if present == {"density"} and given["response"] is None:
        return "density"
    raise InputError(
        "a scenario needs m and variance (regression), a density alone, f1 and f0 (two classes), or m with "
        f"response='binary' or 'poisson'; this one has {', '.join(sorted(present)) or 'none of them'}"
    )
