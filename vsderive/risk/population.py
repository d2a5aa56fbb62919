"""A scenario's formulas: read, checked, and normalised on the domain."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np
import sympy as sp

from vsderive.errors import InputError
from vsderive.language import Scope, read_expression
from vsderive.risk.quadrature import Estimate, Peaks, Program, Region, integrate, minimum

MAX_DIM = 4
_KINKED = (sp.Abs, sp.sign, sp.Heaviside, sp.Min, sp.Max)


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
        self.variables = {name: variable.symbol for name, variable in self.scope.variables.items()}

    def formula(self, what: str, value: Any, **known: sp.Expr) -> sp.Expr:
        """The expression, with each kink as a Piecewise, which sympy differentiates piece by piece."""
        scope = self.scope.with_values({name: known[name] for name in known.keys() - self.scope.names})
        text = _text(what, value)
        try:
            expression = read_expression(text, scope if known else self.scope)
        except InputError as error:
            raise InputError(f"{what}: {error}") from error
        if not isinstance(expression, sp.Expr) or expression.is_Matrix or expression.has(sp.nan, sp.zoo, sp.I):
            raise InputError(f"{what} must be a real formula, and {text} is not")
        pieces = expression.replace(lambda node: isinstance(node, _KINKED), lambda node: node.rewrite(sp.Piecewise))
        return _one_exponential(pieces)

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


def _one_exponential(expression: sp.Expr) -> sp.Expr:
    """exp(a + b) for each exp(a)*exp(b), since one factor may overflow where the product is small."""

    def merged(*factors: sp.Expr) -> sp.Expr:
        exponentials, others = sp.sift(factors, lambda factor: isinstance(factor, sp.exp), binary=True)
        return sp.Mul(*others, sp.exp(sp.Add(*(each.exp for each in exponentials))))

    return expression.replace(sp.Mul, merged) if expression.has(sp.exp) else expression


def _text(what: str, value: Any) -> str:
    if isinstance(value, str | sp.Expr):
        return str(value)
    if isinstance(value, bool) or not isinstance(value, Real) or math.isnan(value):
        raise InputError(f"{what} must be a formula in quotes or a number, not {value!r}")
    return str(int(value)) if isinstance(value, Integral) else repr(float(value)).replace("inf", "oo")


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

    def derivative(self, name: str, orders: tuple[int, ...]) -> sp.Expr:
        if (name, orders) not in self._derivatives:
            if any(orders):
                axis = np.flatnonzero(orders)[0]
                lower = tuple(order - (each == axis) for each, order in enumerate(orders))
                result = self.derivative(name, tuple(map(int, lower))).diff(self.region.variables[axis])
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
    elif kind == "binary":
        f, m, rest = scaled["density"], written["m"], sp.together(1 - written["m"])
        require_positive("the probability m", m, region)
        require_positive("the probability 1 - m", rest, region)
        functions = {"f": f, "m": m, "sigma2": m * rest, "f1": m * f, "f0": rest * f}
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
                _one_exponential(sp.Mul(part, *(each for _, each in joined))),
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


def require_real(what: str, expression: sp.Expr, region: Region) -> None:
    u = region.low[:, None] + (region.high - region.low)[:, None] * np.random.default_rng(0).random((region.dim, 500))
    undefined = np.isnan(Program([expression], region)(u)[0])
    if undefined.any():
        nearest = np.abs(u).sum(axis=0)[undefined].argmin()
        raise InputError(f"{what} is not a real number at {region.place(u[:, undefined][:, nearest])}")


def require_positive(
    what: str, expression: sp.Expr, region: Region, names: Mapping[Any, Any] | None = None, or_zero: bool = False
) -> None:
    """Refuse an expression that is not positive inside the region. It may fall to zero at a face."""
    if expression.is_positive:
        return
    require_real(what, expression.xreplace(names or {}), region)
    least = minimum(expression, region, names, enough=0)
    if or_zero and least.value >= 0 and expression != 0:
        return
    step = 1e-4 * region.unit
    inside = (least.u - step > region.low) & (least.u + step < region.high)
    program = Program([expression], region, names)
    around = [program((least.u + sign * step * np.eye(region.dim)[inside]).T)[0] for sign in (-1, 1)]
    # A zero inside is met only to rounding error, so it shows as a value far below those on both sides.
    touches = (least.value < 1e-9 * np.minimum(*around)).any()
    inward = program(np.clip(least.u, region.low + step, region.high - step)[:, None])[0, 0]
    rounded_zero = not inside.all() and inward > 0 and program.enclose(least.u[:, None], least.u[:, None])[1] >= 0
    if touches or not (least.value > 0 or rounded_zero):
        value = "not a real number" if math.isnan(least.value) else f"{min(least.value, 0):.6g}"
        raise InputError(f"{what} must be positive on the domain, but it is {value} at {region.place(least.u)}")
