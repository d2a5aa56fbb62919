"""From a compiled definition, a sample and a user's `bandwidth=` to a finished `Fit`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators import inputs
from vsderive.estimators.data import Data, Sample, sampled_rows
from vsderive.estimators.data.axes import find_axes, plain_axes
from vsderive.estimators.data.categories import as_bandwidth
from vsderive.estimators.data.support import check_region
from vsderive.estimators.data.ties import merge_copies
from vsderive.estimators.fit import Fit
from vsderive.estimators.kernels import gaussian_units
from vsderive.estimators.rules.adaptive import Adaptive, KeptSmooth
from vsderive.estimators.rules.cross_validation import CrossValidation
from vsderive.estimators.rules.exact import ExactlyStabilizing
from vsderive.estimators.rules.local import LocallyOptimal
from vsderive.estimators.rules.plug_in import PlugIn
from vsderive.estimators.rules.stabilizing import Stabilizing
from vsderive.estimators.selection import Rule, Selection
from vsderive.generated import estimators
from vsderive.records import Compiled, CompiledKernel, LocalModel

RULES = ("cv", "adaptive", "plugin", "var", "vs", "vs-exact")
STABILIZING = ("vs", "vs-exact")
_MOST_DECADES = 25  # the rules take high powers of the scales of X and y, which must stay within floating point


@dataclass(frozen=True)
class Given:
    """A bandwidth that the user gave: one for each column, or a function of X."""

    bandwidth: np.ndarray | Callable[[np.ndarray], Any]

    def choose(self, fit: Fit) -> Selection:
        if not callable(self.bandwidth):
            return Selection(self.bandwidth)
        self(fit.data.X[:100])
        return Selection(np.ones(fit.data.dim), self)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        assert callable(self.bandwidth)
        return inputs.call_bandwidth(self.bandwidth, points)


def fit_sample(
    compiled: Compiled,
    sample: Sample,
    bandwidth: Any,
    kernel: CompiledKernel,
    *,
    region: Any = None,
    eta: Any = "optimal",
    sphere: bool = False,
    as_published: bool = False,
    make: Callable[..., Fit] = Fit,
    rule: Rule | None = None,
) -> Fit:
    """The options are those of `KernelRegressor`, unchecked. A mapping gives each named bandwidth its own value.

    A `rule` stands in for the one that `bandwidth` names.
    """
    name = inputs.check_choice(bandwidth, RULES, "bandwidth rule") if isinstance(bandwidth, str) else None
    if as_published and name != "vs":
        raise InputError("as_published applies only to bandwidth='vs'")
    if sphere and not name:
        raise InputError("sphere needs a rule: a given bandwidth is in the units of X, along its own columns")
    if name and len(sample.X) < 2:
        raise InputError(f"the rule {name!r} cannot choose a bandwidth from 1 sample; give a number")
    options = {"sphere": sphere, "region": region is not None, "as_published": as_published}
    options["a bandwidth that is a function"] = callable(bandwidth)
    sample = without_categories(sample, options | {f"{name!r}, unlike 'cv' and 'vs-exact',": name in ("var", "vs")})
    if sample.categories and not name:
        bandwidth = _with_weights(bandwidth, sample, gaussian_units(kernel))
    if name not in (None, "cv"):
        _check_units(sample)
    if as_published and sample.groups is None:
        sample = replace(sample, errors=sample.errors or "independent")
    cautious = bool(name) and not as_published
    data = _data(compiled, sample, check_region(region, sample.X), sphere, cautious, kernel)
    compiled, notes = _usable_degree(compiled, data, bool(name))
    widths = None
    if isinstance(bandwidth, Mapping) and not isinstance(compiled, LocalModel):
        widths, bandwidth = _named_widths(bandwidth, compiled.bandwidths, data.dim), 1.0
    elif isinstance(bandwidth, Mapping):
        bandwidth = _named_widths(bandwidth, ("h",), data.dim)["h"]
    fit = make(compiled, data, kernel, cautious, widths)
    chosen = (rule or _rule(bandwidth, _checked_eta(eta, data, name), data.dim)).choose(fit)
    notes = _column_notes(data) + notes + chosen.notes
    return fit.at(replace(chosen, rule=name, notes=notes) if name or notes else chosen)


def without_categories(sample: Sample, options: Mapping[str, bool]) -> Sample:
    """If any of these options is in use, false and true become the numbers 0 and 1, and other categories an error."""
    if not any(options.values()):
        return sample
    for axis, each in sample.categories.items():
        if [str(label).lower() for label in each.labels] not in (["false", "true"], ["false"], ["true"]):
            option = max(options, key=options.__getitem__)
            raise InputError(f"{option} needs columns of numbers, and {sample.columns[axis]!r} holds categories")
    return replace(sample, categories={})


def _with_weights(bandwidth: Any, sample: Sample, units: float) -> np.ndarray:
    """A column of categories is given its weight λ. A single number is for the other columns, and then λ is 0."""
    given, axes, dim = inputs.as_numbers(bandwidth, "bandwidth"), list(sample.categories), sample.X.shape[1]
    if given.shape not in ((), (1,), (dim,)):
        raise InputError(f"bandwidth must be one number, or one for each column ({dim}); got shape {given.shape}")
    h = np.full(dim, given)
    weights = h[axes] * (given.size == dim or len(axes) == dim)
    if not (fitting := (weights >= 0) & (weights <= 1)).all():
        column = sample.columns[axes[fitting.argmin()]]
        raise InputError(f"column {column!r} holds categories, so its bandwidth is a weight from 0 to 1")
    h[axes] = units * as_bandwidth(weights)
    return h


def _rule(bandwidth: Any, eta: np.ndarray | None, dim: int) -> Rule:
    if not isinstance(bandwidth, str):
        return Given(bandwidth if callable(bandwidth) else inputs.check_bandwidth(bandwidth, dim))
    rules: dict[str, Rule] = {
        "cv": CrossValidation(),
        "adaptive": Adaptive(),
        "plugin": PlugIn(),
        "var": LocallyOptimal(),
        "vs": KeptSmooth(Stabilizing(eta)),
        "vs-exact": KeptSmooth(ExactlyStabilizing(equal_ratios=eta is not None)),
    }
    return rules[bandwidth]


def _data(compiled: Compiled, sample: Sample, region: Any, sphere: bool, merge: bool, kernel: CompiledKernel) -> Data:
    merged = merge_copies(sample) if merge else None
    sample = merged or sample
    inside = region and region.contains(sample.X)
    if isinstance(compiled, LocalModel):
        centred = compiled.equations is None and compiled.response(glimpse := sample.y[:1]) is glimpse
        axes = find_axes(sample, sphere, gaussian_units(kernel) if sample.categories else 1.0)
        return Data(sample, axes, inside, centred, merged is not None)
    # Only a ratio is blind to a constant column. A function of y needs the very numbers that were given.
    axes = find_axes(sample, sphere) if compiled.homogeneity == 0 else plain_axes(sample.X)
    return Data(sample, axes, inside, centred=False, merged=merged is not None)


def _usable_degree(compiled: Compiled, data: Data, by_rule: bool) -> tuple[Compiled, tuple[str, ...]]:
    """A least-squares polynomial of a degree that the data can determine, and a note if that is lower."""
    if not isinstance(compiled, LocalModel) or compiled.equations is not None:
        return compiled, ()
    # A rule needs spare observations to judge a fit by.
    room, asked = data.observations - 2 * by_rule, compiled.degree
    columns = max(data.free - len(data.axes.categories), 1)
    usable = next((d for d in range(asked, 0, -1) if math.comb(columns + d, d) <= room), 0)
    if (usable := min(usable, sum(data.axes.highest_powers))) == asked:
        return compiled, ()
    lower = replace(compiled, degree=usable, asymptotics=estimators.LEAST_SQUARES[usable].asymptotics)
    return lower, (f"The data cannot support degree {asked}, so {usable} is used.",) * bool(data.axes.numeric.any())


def _named_widths(bandwidth: Mapping[str, Any], names: tuple[str, ...], dim: int) -> dict[str, np.ndarray]:
    if set(bandwidth) != set(names):
        raise InputError(f"the definition's bandwidths are {', '.join(names)}; got {', '.join(map(str, bandwidth))}")
    return {name: inputs.check_bandwidth(bandwidth[name], dim) for name in names}


def _checked_eta(eta: Any, data: Data, rule: str | None) -> np.ndarray | None:
    """None for η*."""
    if isinstance(eta, str):
        optimal = inputs.check_choice(eta, ("optimal", "equal"), "eta") == "optimal"
        return None if optimal else data.axes.varying / data.free
    shares = inputs.as_numbers(eta, "eta")
    if shares.shape != (data.dim,) or not abs(shares.sum() - 1) < 1e-6:
        raise InputError(f"eta must be {data.dim} number(s) that sum to 1, one for each column; got {eta!r}")
    if rule != "vs":
        raise InputError("numbers for eta apply only to bandwidth='vs'")
    return shares


def _check_units(sample: Sample) -> None:
    columns, rows = [*sample.X.T, *[sample.y] * (sample.y is not None)], sampled_rows(len(sample.X), 63)
    for name, column in zip((*sample.columns, sample.target), columns, strict=False):
        extent = max(glimpse := column[rows].tolist()) - min(glimpse)
        if extent and not 10.0**-_MOST_DECADES / 10 < extent < 10.0**_MOST_DECADES * 10:
            limits = f"1e-{_MOST_DECADES} and 1e{_MOST_DECADES}"
            raise InputError(f"{name} has a spread of {extent:.2g}, and this rule needs one between {limits}; rescale")


def _column_notes(data: Data) -> tuple[str, ...]:
    notes = []
    for column, varies, dependent in zip(data.columns, data.axes.varying, data.axes.dependent, strict=True):
        if not varies:
            notes.append(f"Column {column!r} is constant, and is ignored.")
        elif dependent:
            notes.append(f"Column {column!r} is a linear function of earlier ones, and has no slope of its own.")
    return tuple(notes)
