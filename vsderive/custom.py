"""`vd.estimator`: any definition, compiled and fitted to data."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from vsderive.codegen import compile_estimator
from vsderive.errors import InputError
from vsderive.estimators import inputs
from vsderive.estimators.curve import CurveEstimator
from vsderive.estimators.data import Sample
from vsderive.estimators.fitting import fit_sample
from vsderive.estimators.report import summarize
from vsderive.estimators.rules.for_definitions import DensityCrossValidation, FromWidths
from vsderive.estimators.selection import Rule
from vsderive.estimators.solvers.programs.solver import Program
from vsderive.estimators.summary import Summary
from vsderive.records import Compiled, CompiledProgram, LocalModel

_MOST_COLUMNS_TRIED = 10


def estimator(definition: str, bandwidth: Any = None, kernel: Any = "gaussian", **options: Any) -> "DefinedEstimator":
    """An estimator, to be fitted, for a definition such as "avg(Y**2)/avg(1) - (avg(Y)/avg(1))**2".

    The arguments are those of `DefinedEstimator`.
    """
    unfitted, errors = DefinedEstimator(definition, bandwidth, kernel, **options), []
    # The number of columns is not known yet, but a definition that suits none is wrong already.
    for dim in range(1, _MOST_COLUMNS_TRIED + 1):
        try:
            unfitted._compiled(dim, derived=False)
        except InputError as error:
            errors.append(error)
        else:
            return unfitted
    raise errors[0]


def _further(Z: ArrayLike | None, names: list[str], sample: Sample, sample_weight: Any) -> np.ndarray | None:
    if (Z is None) != (not names):
        raise InputError(
            f"the definition has {names[0]} in it, so fit needs Z=" if names else "the definition has no Z in it"
        )
    if Z is None:
        return None
    # The sample has dropped its rows of weight zero.
    kept = np.ones(len(sample.X), bool) if np.ndim(sample_weight) == 0 else np.asarray(sample_weight) > 0
    values = inputs.as_numbers(Z, "Z")
    values = values[:, None] if values.ndim == 1 else values
    if values.shape != (len(kept), len(names)):
        raise InputError(f"Z must have shape ({len(kept)}, {len(names)}), for {', '.join(names)}; got {np.shape(Z)}")
    inputs.check_finite(values, "Z", tuple(names))
    return values[kept]


@dataclass(eq=False, repr=False)
class DefinedEstimator(CurveEstimator):
    """Any estimator that `vd.derive` accepts, with the rules, standard errors and intervals of `KernelRegressor`.

    Parameters
    ----------
    definition, degree, derivative : as for `vd.derive`
    bandwidth : a number, one for each column, a function of X, a mapping such as {"a": 0.1, "c": 0.2}, or a rule
        "plugin", "var", "vs" and "vs-exact" work from the derived bias and variance, and "cv" needs an estimate of a
        conditional mean or a density. None is "cv" for a conditional mean, and otherwise "plugin".
    parameters : a number for each of the definition's constants and a formula for each function, as in {"tau": 0.9}
    kernel, region, errors, weights : as for `KernelRegressor`
    """

    definition: str = "avg(Y)/avg(1)"
    bandwidth: Any = None
    kernel: Any = "gaussian"
    _: KW_ONLY
    degree: int | None = None
    derivative: Any = None
    parameters: Mapping[str, float | str] | None = None
    region: Any = None
    errors: str | None = None
    weights: str | None = None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: Any = None,
        *,
        Z: ArrayLike | None = None,
    ) -> Self:
        """y may be left out if the definition has no Y. Z has its further columns, in the order of their names."""
        kernel, bandwidth = inputs.check_kernel(self.kernel), self.bandwidth
        sample = self._sample(X, y, None if y is None else "numbers", sample_weight, groups)
        compiled = self._compiled(self.n_features_in_, derived=bandwidth is None or isinstance(bandwidth, str))
        columns = (
            compiled.responses
            if isinstance(compiled, CompiledProgram)
            else ("Y",) * bool(getattr(compiled, "responses", True))
        )
        sample = replace(sample, further=_further(Z, [name for name in columns if name != "Y"], sample, sample_weight))
        if "Y" not in columns:
            sample = replace(sample, y=None)
        elif y is None:
            raise InputError("the definition has Y in it, so fit requires y to be passed, but the target y is None")
        if bandwidth is None:
            bandwidth = "cv" if compiled.asymptotics and callable(compiled.asymptotics.target) else "plugin"
        if isinstance(compiled, CompiledProgram) and not (isinstance(bandwidth, str) and bandwidth == "cv"):
            # The other rules, and the summary, would also score held-out rows, which takes a root for each.
            compiled = replace(compiled, loss=None)
        names = ("h",) if isinstance(compiled, LocalModel) else compiled.bandwidths
        if len(names) > self.n_features_in_ == 1 and not isinstance(bandwidth, Mapping) and np.ndim(bandwidth) == 1:
            bandwidth = dict(zip(names, inputs.check_bandwidth(bandwidth, len(names), "name"), strict=True))
        in_response = getattr(compiled, "response_bandwidths", ())
        if in_response and not isinstance(bandwidth, Mapping | str):
            example = ", ".join(f'"{name}": ...' for name in names)
            raise InputError(f"{in_response[0]} is a bandwidth in the response, so give bandwidth={{{example}}}")
        fitted = partial(fit_sample, sample=sample, bandwidth=bandwidth, kernel=kernel, region=self.region)
        rule: Rule | None = None
        if isinstance(bandwidth, str):
            if bandwidth == "cv" and self.n_features_in_ == 1 and DensityCrossValidation.serves(compiled):
                rule = DensityCrossValidation()
            if isinstance(compiled, CompiledProgram) and compiled.from_width is not None:
                in_widths = fitted(replace(compiled, takes_widths=True), rule=rule)
                rule = FromWidths(in_widths.selection, cast(Program, in_widths.solver))
        self._result = fitted(compiled, rule=rule)
        return self

    def bandwidth_at(self, X: ArrayLike, name: str | None = None) -> np.ndarray:
        """The bandwidths in use, (m, p). `name` picks one of several; the first is the default."""
        h, fit = super().bandwidth_at(X), self._result
        widths = getattr(fit.solver, "widths", {"h": np.ones(1)})
        return h * widths[inputs.check_choice(name or next(iter(widths)), widths, "bandwidth")]

    @property
    def bandwidth_(self) -> np.ndarray:
        return super().bandwidth_ * (next(iter(widths.values())) if (widths := self._result.widths) else 1.0)

    def summary(self) -> Summary:
        title = f"Kernel estimate over {', '.join(self._fitted.data.columns)}"
        return summarize(self._result, title, definition=self.definition)

    @property
    def _name(self) -> str:
        return self.definition

    def _compiled(self, dim: int, derived: bool) -> Compiled:
        if not isinstance(self.definition, str):
            raise InputError(f"an estimator is a name or a definition such as 'avg(Y)/avg(1)', not {self.definition!r}")
        derivative = tuple(self.derivative) if isinstance(self.derivative, list) else self.derivative
        return compile_estimator(
            self.definition, dim, degree=self.degree, derivative=derivative, parameters=self.parameters, derived=derived
        )
