"""`vd.estimator`: any definition, compiled and fitted to data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from vsderive.codegen import compile_estimator
from vsderive.errors import InputError
from vsderive.estimators import inputs
from vsderive.estimators.curve import CurveEstimator
from vsderive.estimators.fitting import fit_sample
from vsderive.estimators.report import summarize
from vsderive.estimators.summary import Summary
from vsderive.records import Compiled, LocalModel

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


class DefinedEstimator(CurveEstimator):
    """Any estimator that `vd.derive` accepts, with the rules, standard errors and intervals of `KernelRegressor`.

    Parameters
    ----------
    definition, degree, derivative : as for `vd.derive`
    bandwidth : a number, one for each column, a function of X, a mapping such as {"a": 0.1, "c": 0.2}, or a rule
        "plugin", "var", "vs" and "vs-exact" work from the derived bias and variance, and "cv" needs an estimate of a
        conditional mean or a density. None is "cv" for a conditional mean, and otherwise "plugin".
    kernel, region, errors, weights : as for `KernelRegressor`
    """

    def __init__(
        self,
        definition: str = "avg(Y)/avg(1)",
        bandwidth: Any = None,
        kernel: Any = "gaussian",
        *,
        degree: int | None = None,
        derivative: Any = None,
        region: Any = None,
        errors: str | None = None,
        weights: str | None = None,
    ) -> None:
        self.definition = definition
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.degree = degree
        self.derivative = derivative
        self.region = region
        self.errors = errors
        self.weights = weights

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None, groups: Any = None
    ) -> Self:
        """y may be left out if the definition has no Y."""
        kernel, bandwidth = inputs.check_kernel(self.kernel), self.bandwidth
        sample = self._sample(X, y, None if y is None else "numbers", sample_weight, groups)
        compiled = self._compiled(self.n_features_in_, derived=bandwidth is None or isinstance(bandwidth, str))
        if not (isinstance(compiled, LocalModel) or compiled.responses):
            sample = replace(sample, y=None)
        elif y is None:
            raise InputError("the definition has Y in it, so fit requires y to be passed, but the target y is None")
        if bandwidth is None:
            bandwidth = "cv" if compiled.asymptotics and callable(compiled.asymptotics.target) else "plugin"
        names = ("h",) if isinstance(compiled, LocalModel) else compiled.bandwidths
        if len(names) > self.n_features_in_ == 1 and not isinstance(bandwidth, Mapping) and np.ndim(bandwidth) == 1:
            bandwidth = dict(zip(names, inputs.check_bandwidth(bandwidth, len(names), "name"), strict=True))
        self._result = fit_sample(compiled, sample, bandwidth, kernel, region=self.region)
        return self

    def bandwidth_at(self, X: ArrayLike, name: str | None = None) -> np.ndarray:
        """The bandwidths in use, (m, p). `name` picks one of several; the first is the default."""
        h, fit = super().bandwidth_at(X), self._result
        widths = fit.widths or dict.fromkeys(getattr(fit.compiled, "bandwidths", "h"), np.ones(1))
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
        return compile_estimator(self.definition, dim, degree=self.degree, derivative=derivative, derived=derived)
