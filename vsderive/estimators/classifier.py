"""The kernel classifier."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin

from vsderive.errors import InputError
from vsderive.estimators import inputs
from vsderive.estimators.classification import drawing, intervals, options
from vsderive.estimators.classification.brier import BrierScore
from vsderive.estimators.classification.mixture import Mixture, log_of
from vsderive.estimators.classification.selectors import Choice, cross_validated, from_densities
from vsderive.estimators.classification.stabilization import stabilized
from vsderive.estimators.kde.design import varying_columns
from vsderive.estimators.kde.drawing import grid_axes, mesh
from vsderive.estimators.kde.kernels import check_magnitude, require_nonnegative
from vsderive.estimators.kde.support import Support
from vsderive.estimators.plotting import drawn_rows, label, new_axes
from vsderive.estimators.summary import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RULES = ("plugin", "mlcv", "cv", "vs")


class KernelClassifier(ClassifierMixin, BaseEstimator):
    """Class probabilities by Bayes' rule from kernel density estimates of the classes (Jung and Kang, 2022).

    Parameters:
        bandwidth: A rule: "plugin" (Sheather and Jones) or "mlcv" (likelihood cross-validation) for the densities;
            "cv", which cross-validates the probabilities; or "vs", which varies with x to even out their variance.
            Or a number, one for each class, one for each column, an array of shape (classes, columns), or a
            function of the query points. It is the standard deviation of the Gaussian or the radius of a compact
            kernel, in the units of X.
        per_class: Whether "plugin", "mlcv" and "cv" give each class its own bandwidth. With one for all classes
            and the sample's priors, the probability is the Nadaraya-Watson estimate.
        kernel: A name, or a kernel from `vd.kernel`. Several columns use its product.
        priors: "sample", "equal" (the class with the greatest density wins), or a number for each class.
        region: `(low, high)`. A rule scores only the observations inside.

    Attributes:
        classes_, priors_, class_count_: The labels in order, their priors, and their numbers of observations.
        bandwidth_: A row for each class and a column for each of X's; where it varies, its median over the data.
        cv_error_: After "cv" or "vs", the leave-one-out Brier score.
        h0_: After "vs", the constant in h(x) = h0 (σ²(x)/f(x))^(1/p), h being the geometric mean over the columns.
        notes_: What the rule did about ties, small classes, or a best value at the edge of its range.
    """

    def __init__(
        self,
        bandwidth: Any = "plugin",
        per_class: bool = True,
        kernel: Any = "gaussian",
        priors: Any = "sample",
        region: Any = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.per_class = per_class
        self.kernel = kernel
        self.priors = priors
        self.region = region

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> "KernelClassifier":
        """Select the bandwidths. Labels may be of any one type, and weights are frequencies."""
        for name in ("_mixture", "h0_", "cv_error_"):
            self.__dict__.pop(name, None)
        sample = inputs.check_sample(self, X, y, sample_weight, target="labels")
        kernel = inputs.check_kernel(self.kernel)
        require_nonnegative(kernel, "a probability")
        self.classes_, labels = options.encode_labels(sample.y)
        self.class_count_ = np.bincount(labels, sample.weights)
        self.priors_ = options.check_priors(self.priors, self.class_count_)
        self.n_samples_, self._columns, self._target = sample.count, sample.columns, sample.target
        self._function = self.bandwidth if callable(self.bandwidth) else None
        self._rule = "function" if self._function else "given"
        self._axes = np.arange(self.n_features_in_)
        if isinstance(self.bandwidth, str):
            self._rule, self._axes = inputs.check_choice(self.bandwidth, RULES, "bandwidth rule"), _informative(sample)
        mixture = Mixture(sample.X[:, self._axes], labels, sample.weights, kernel, self.priors_)
        self._choice = self._select(sample, mixture)
        self._mixture = mixture
        self._record(sample)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The probabilities, a column for each of `classes_`, and on request their standard errors."""
        queries = inputs.check_queries(self, X)
        if not return_std:
            return self._probabilities(queries)
        probability, error = intervals.with_standard_error(self._mixture, queries[:, self._axes], self._widths(queries))
        return probability.T, error.T

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        return log_of(self.predict_proba(X))

    def predict_interval(self, X: ArrayLike, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """Pointwise intervals for the probabilities: `low` and `high`, each with a column for each class."""
        return self._interval(inputs.check_queries(self, X), inputs.check_level(level))

    def class_densities(self, X: ArrayLike) -> np.ndarray:
        """The density of X in each class, a column for each of `classes_`."""
        return self._densities(inputs.check_queries(self, X))

    def bandwidth_at(self, X: ArrayLike) -> np.ndarray:
        """Shape (len(X), p), or (len(X), classes, p) for a fit with one bandwidth for each class."""
        h = self._bandwidths(inputs.check_queries(self, X))
        return h if self._separate else h[:, 0]

    def grid(self, points: int | None = None) -> np.ndarray:
        """Rows that cover the data of one or two columns, with `points` steps along each."""
        return mesh(self._grid_axes(0.0, points))

    def summary(self) -> Summary:
        inputs.require_fitted(self)
        facts = {
            "response": self._target,
            "columns": list(self._columns),
            "observations": self.n_samples_,
            "kernel": self._mixture.kernel.name,
            "rule": self._rule,
            "one bandwidth a class": self._separate,
        }
        if self._choice.cv_error is not None:
            facts["leave-one-out Brier score"] = self._choice.cv_error
        if self._choice.fixed_cv_error is not None:
            facts["with a fixed bandwidth"] = self._choice.fixed_cv_error
            facts |= {"h0": self.h0_, "share of the data where h is at a limit": self._choice.unreached}
        heading = "median bandwidth" if self._function or self._choice.stretch else "bandwidth"
        table: dict[str, Any] = {
            "class": self.classes_,
            "count": self.class_count_,
            "prior": self.priors_,
            heading: self.bandwidth_,
        }
        return Summary("Kernel classifier", facts, {"Classes": table}, self.notes_)

    def plot(self, ax: "Axes | None" = None, level: float = 0.95) -> "Axes":
        """One column: the probabilities, with an interval for two classes. Two columns: the region of each class."""
        axes = self._grid_axes(0.0, None)
        queries, names, level = mesh(axes), self._names(), inputs.check_level(level)
        members = [self._X[self._mixture.labels == k] for k in range(len(names))]
        ax = new_axes(ax)
        probability = self._probabilities(queries)
        if len(axes) == 2:
            drawing.draw_regions(ax, axes, probability, members, names)
            label(ax, x=self._columns[0], y=self._columns[1])
        elif len(names) == 2:
            curves = np.array([probability, *self._interval(queries, level)])[:, :, 1]
            drawing.draw_probability(ax, axes[0], curves, members, level)
            label(ax, x=self._columns[0], y=f"P({names[1]})")
        else:
            drawing.draw_probabilities(ax, axes[0], probability, members, names)
            label(ax, x=self._columns[0], y="probability")
        label(ax, title=f"{self._rule} bandwidth, {self._mixture.kernel.name} kernel")
        return ax

    def plot_densities(self, ax: "Axes | None" = None) -> "Axes":
        """The density of each class, for one column."""
        inputs.require_fitted(self)
        if self.n_features_in_ != 1:
            raise InputError(f"plot_densities is for one column, and this fit has {self.n_features_in_}")
        (x,) = self._grid_axes(min(self._mixture.kernel.shape.radius, 3.0), None)
        ax = new_axes(ax)
        drawing.draw_densities(ax, x, self._densities(x[:, None]), self._names(), self._columns[0])
        return ax

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_mixture")

    def _select(self, sample: inputs.Sample, mixture: Mixture) -> Choice:
        classes, dim = len(self.classes_), self.n_features_in_
        limits, region = inputs.check_region(self.region, dim), None
        if self.per_class not in (True, False):
            raise InputError(f"per_class must be True or False; got {self.per_class!r}")
        if self._function:
            check_magnitude(inputs.call_bandwidth(self._function, sample.X[drawn_rows(len(sample.X))]), sample.X)
            return Choice(np.ones((classes, dim)))
        if self._rule == "given":
            h = options.given_bandwidths(self.bandwidth, classes, dim, self.per_class)
            check_magnitude(h, sample.X)
            return Choice(h)
        if limits is not None:
            inputs.rows_within(sample.X, limits)
            region = Support(*limits).on_axes(self._axes)
        if self._rule == "vs":
            return stabilized(BrierScore(mixture, region))
        if self._rule == "cv":
            return cross_validated(BrierScore(mixture, region), self.per_class)
        rule = "sj" if self._rule == "plugin" else "mlcv"
        return from_densities(rule, mixture, region, self.per_class, [str(name) for name in self.classes_])

    def _record(self, sample: inputs.Sample) -> None:
        choice = self._choice
        self._X = self._mixture.X if len(self._axes) == self.n_features_in_ else sample.X.copy()
        differ = bool((choice.h != choice.h[0]).any())
        self._separate = differ or (bool(self.per_class) and self._rule in ("plugin", "mlcv", "cv"))
        varies = self._function or choice.stretch
        self.bandwidth_ = np.median(self._bandwidths(self._X[drawn_rows(len(self._X)) if varies else [0]]), axis=0)
        ignored = [name for axis, name in enumerate(sample.columns) if axis not in self._axes]
        self.notes_ = (*(f"Column {name!r} is constant, and was ignored." for name in ignored), *choice.notes)
        if choice.cv_error is not None:
            self.cv_error_ = choice.cv_error
        if choice.stretch:
            self.h0_ = float(np.exp(np.log(choice.h[0]).mean()))

    def _widths(self, queries: np.ndarray) -> np.ndarray:
        """The bandwidths as the mixture takes them."""
        h, stretch = self._choice.h, self._choice.stretch
        if self._function:
            return h[:, None] * inputs.call_bandwidth(self._function, queries)
        return h[:, None] * stretch(queries[:, self._axes])[:, None] if stretch else h

    def _bandwidths(self, queries: np.ndarray) -> np.ndarray:
        """Shape (m, classes, p). An ignored column has the bandwidth 1, which is never used."""
        h, widths = np.ones((len(queries), len(self.classes_), self.n_features_in_)), self._widths(queries)
        h[:, :, self._axes] = widths if widths.ndim == 2 else widths.swapaxes(0, 1)
        return h

    def _probabilities(self, queries: np.ndarray) -> np.ndarray:
        return self._mixture.probabilities(queries[:, self._axes], self._widths(queries)).T

    def _densities(self, queries: np.ndarray) -> np.ndarray:
        return np.exp(self._mixture.log_densities(queries[:, self._axes], self._widths(queries))).T

    def _interval(self, queries: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        points, h = queries[:, self._axes], self._widths(queries)
        low, high = intervals.interval(self._mixture, points, h, self._choice.widest, level)
        return low.T, high.T

    def _grid_axes(self, margin: float, points: int | None) -> list[np.ndarray]:
        inputs.require_fitted(self)
        axes = grid_axes(self._X, self.bandwidth_.max(axis=0), margin, points)
        room = 0.04 if len(axes) == 2 else 0.0
        return [np.linspace(x[0] - room * np.ptp(x), x[-1] + room * np.ptp(x), len(x)) for x in axes]

    def _names(self) -> list[str]:
        return [f"{self._target} = {name}" for name in self.classes_]


def _informative(sample: inputs.Sample) -> np.ndarray:
    axes = varying_columns(sample.X)
    if not len(axes):
        raise InputError(f"column {sample.columns[0]!r} is constant, and no other varies, so X says nothing about y")
    return axes
