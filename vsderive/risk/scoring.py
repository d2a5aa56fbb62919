"""What a simulation compares an estimator with: the truth at fixed points, and the theory that fits the estimator."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp
from sklearn.base import clone
from sympy.core.function import AppliedUndef

import vsderive
from vsderive.errors import InputError
from vsderive.risk.grid import scoring_grid
from vsderive.risk.model import Model
from vsderive.risk.result import Risk
from vsderive.risk.scenario import Scenario
from vsderive.risk.targets import Target
from vsderive.theory.symbols import indices, monomial, offsets

_MOST_RATIO = 30.0  # between a point's bandwidths under η*: beyond it, windows are empty at any practical n
_MOST_WIDENING = 1e3  # of the rule "var" where the bias vanishes, against its median
_LIKELIHOODS = {  # the negative log-likelihood, and the inverse of the link
    "binomial": ("log(1 + exp(line)) - Y*line", "1/(1 + exp(-level))"),
    "poisson": ("exp(line) - Y*line", "exp(level)"),
    "gamma": ("Y*exp(-line) + line", "exp(level)"),
}


@dataclass(frozen=True)
class Score:
    """Integrals over the domain are sums over `points` with `weights`. `shares` are the points' probabilities."""

    points: np.ndarray
    weights: np.ndarray
    shares: np.ndarray
    truth: np.ndarray
    gain: float  # multiplies an estimate, to undo the thinning of the density on a wider domain


def score_of(scenario: Scenario, model: Model, inflation: float, target: Target | None = None) -> Score:
    if not scenario.arguments["normalize"]:
        raise InputError("a simulation needs a normalised density")
    formula = (target or model.limit).formula
    gain = 1.0 if inflation == 1 else inflation ** _degree_in_density(model.derivation.limit)
    if (place := model.population.place) is not None:
        points = model.region.to_x(place)
        return Score(points, np.ones(1), np.ones(1), model.program([formula])(place)[0], gain)
    points, volumes = scoring_grid(model, formula, scenario.sampler())
    density, weight, truth = model.program([model.population.functions["f"], model.weight, formula]).at(points)
    return Score(points, volumes * weight, volumes * density / (volumes @ density), truth, gain)


def _degree_in_density(target: sp.Expr) -> float:
    """1 for a density, 0 for a regression."""
    c = sp.Dummy(positive=True)
    densities = {call: c * call for call in target.atoms(AppliedUndef) if call.name in ("f", "f0", "f1")}
    scaled = target.subs(densities).doit()
    degree = sp.simplify(c * scaled.diff(c) / scaled) if scaled.has(c) else sp.S.Zero
    if not degree.is_number:
        raise InputError(f"drawn_on changes what this estimator estimates, {target}, by more than a constant factor")
    return float(degree)


def as_estimator(estimator: Any) -> Any:
    """A name or a definition stands for `vd.estimator` of it."""
    return vsderive.estimator(estimator) if isinstance(estimator, str) else estimator


def method_of(estimator: Any, scenario: Scenario, rule: str | None = None) -> dict[str, Any]:
    """The arguments of `Scenario.model` that describe an estimator, if it gets the bandwidth of `rule` or its own."""
    if isinstance(estimator, type) or not all(hasattr(estimator, name) for name in ("fit", "get_params")):
        raise InputError(f"simulate takes an estimator, such as KernelRegressor(), not {estimator!r}")
    method: dict[str, Any] = {"kernel": getattr(estimator, "kernel", "gaussian")}
    if hasattr(estimator, "pdf"):
        return method | {"estimator": "density"}
    if hasattr(estimator, "definition"):
        options = {key: getattr(estimator, key, None) for key in ("degree", "derivative", "parameters")}
        return method | options | {"estimator": estimator.definition}
    degree = estimator.resolved_degree() if hasattr(estimator, "resolved_degree") else 0
    family, quantile = getattr(estimator, "family", None), getattr(estimator, "quantile", None)
    if hasattr(estimator, "predict_proba"):
        if scenario.kind != "binary":
            raise InputError("a classifier needs a binary scenario; give f1 and f0, or response='binary'")
        if not degree or rule:  # given a bandwidth, a classifier follows Bayes' rule
            return method | {"estimator": "binary"}
        family = "binomial"
    if quantile is not None:
        text = _local_fit("check(tau, Y - line)", "level", degree, scenario.dim)
        return method | {"estimator": text, "parameters": {"tau": quantile}}
    if family in _LIKELIHOODS:
        return method | {"estimator": _local_fit(*_LIKELIHOODS[family], degree, scenario.dim)}
    return method | (
        {"estimator": "local-polynomial", "degree": degree} if degree else {"estimator": "nadaraya-watson"}
    )


def _local_fit(loss: str, value: str, degree: int, dim: int) -> str:
    """The definition of a `value` of the `level` of the polynomial `line` that minimises a loss."""
    powers = [monomial(offsets(dim), index) for total in range(degree + 1) for index in indices(dim, total)]
    names = [f"t{k}" for k in range(len(powers))]
    line = " + ".join(f"{name}*{power}" for name, power in zip(names, powers, strict=True))
    root = f"argmin(avg({loss}), ({', '.join(names)}))[0]" if degree else f"argmin(avg({loss}), t0)"
    return f"line = {line}; level = {root}; {value}"


def aimed_at(estimator: Any, scenario: Scenario, model: Model) -> tuple[str, Any]:
    """The rule, with its η, whose bandwidth the estimator's selector aims at."""
    if estimator.bandwidth in ("vs", "vs-exact"):
        return "vs", getattr(estimator, "eta", "optimal")
    if estimator.bandwidth == "var":
        return "var", "optimal"
    if getattr(estimator, "full", False):
        return "full", "optimal"
    if model.method.estimator == "binary":
        return "pair" if estimator.per_class else "fixed", "optimal"
    return "diagonal" if scenario.dim > 1 else "fixed", "optimal"


def given_bandwidths(estimator: Any, model: Model, points: np.ndarray) -> np.ndarray:
    """A bandwidth that was given as numbers or a function, with a column for each of the model's."""
    given = estimator.bandwidth
    try:
        if callable(given):
            h = np.broadcast_to(np.reshape(given(points), (len(points), -1)), points.shape)[:, model.axes]
        elif isinstance(given, dict):
            named = [given[each.name.rpartition("_")[0] or each.name] for each in model.bandwidths]
            h = np.array([np.broadcast_to(each, model.dim)[axis] for each, axis in zip(named, model.axes, strict=True)])
        elif model.method.estimator == "binary":  # classes_ puts the failures first
            h = np.broadcast_to(np.reshape(given, (min(2, np.size(given)), -1)), (2, model.dim))[::-1].ravel()
        else:
            h = np.broadcast_to(given, model.dim)[model.axes]
        return np.broadcast_to(h.astype(float), (len(points), len(model.axes)))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"the bandwidth is not one number for each axis ({error})") from None


@dataclass(frozen=True)
class _Theoretical:
    """A rule's bandwidth as a function of X. Outside the domain it takes the value at the nearest face."""

    widths: Any
    low: np.ndarray
    high: np.ndarray
    largest: float

    def __call__(self, X: Any) -> np.ndarray:
        return np.minimum(self.widths(np.clip(X, self.low, self.high)), self.largest)

    def __deepcopy__(self, memo: Any) -> "_Theoretical":
        return self


def with_theoretical_bandwidth(estimator: Any, risk: Risk, n: int, points: np.ndarray) -> Any:
    if risk.rule == "full" and risk.model.dim > 1:
        raise InputError("the rule 'full' cannot be simulated: no estimator takes a given bandwidth matrix")
    h = risk.bandwidth(points, n, _MOST_RATIO)
    if risk.rule in ("var", "vs"):
        region = risk.model.region
        margin = 1e-9 * region.unit
        low, high = region.to_x(region.low + margin), region.to_x(region.high - margin)
        largest = _MOST_WIDENING * np.median(h[np.isfinite(h)]) if risk.rule == "var" else np.inf
        bandwidth: Any = _Theoretical(risk.bandwidth_function(n, _MOST_RATIO), low, high, largest)
    elif risk.model.method.estimator == "binary":
        bandwidth = np.broadcast_to(h[0].reshape(-1, risk.model.dim), (2, risk.model.dim))[::-1].copy()
    elif len(h[0]) > risk.model.dim:
        names = dict.fromkeys(each.name.rpartition("_")[0] or each.name for each in risk.model.bandwidths)
        bandwidth = dict(zip(names, h[0].reshape(len(names), -1), strict=True))
    else:
        bandwidth = h[0]
    degree = {"degree": estimator.resolved_degree()} if {"degree", "resolved_degree"} <= {*dir(estimator)} else {}
    return clone(estimator).set_params(bandwidth=bandwidth, **degree)
