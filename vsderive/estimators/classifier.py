"""The kernel classifier."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from vsderive.estimators import inputs
from vsderive.estimators.base import Estimator
from vsderive.estimators.classification import LOCAL_RULES, Classification
from vsderive.estimators.plots import classes as plots
from vsderive.estimators.summary import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class KernelClassifier(ClassifierMixin, Estimator[Classification]):
    """Class probabilities by local logistic regression, or by Bayes' rule on densities (Jung and Kang, 2022).

    Text, categorical and boolean columns of a frame are categories, as for `KernelRegressor`. They go with "cv", or
    with one bandwidth for each column.

    Parameters:
        bandwidth: "cv" (the default) cross-validates a local logistic fit, and "vs" varies its bandwidth with x to
            even out the variance. The rest give Jung and Kang's estimator: "plugin" (Sheather and Jones) or "mlcv"
            (likelihood cross-validation) for the densities; a number, one for each class, one for each column, an
            array of shape (classes, columns), or a function of the query points. It is the standard deviation of the
            Gaussian or the radius of a compact kernel, in the units of X.
        per_class: Whether "plugin" and "mlcv" give each class its own bandwidth. With one for all classes and the
            sample's priors, the probability is the Nadaraya-Watson estimate.
        kernel: A name, or a kernel from `vd.kernel`. Several columns use its product.
        priors: "sample", "equal" (the class with the greatest density wins), or a number for each class.
        region: `(low, high)`. A rule scores only the observations inside.
        as_published: Use Jung and Kang's estimator under every rule, and "plugin" by default.
        errors, weights: As for `KernelRegressor`.

    Attributes:
        classes_, priors_, class_count_: The labels in order, their priors, and their numbers of observations.
        bandwidth_: A row for each class and a column for each of X's; where it varies, its median over the data.
        cv_error_: After "cv" or "vs", the leave-one-out Brier score.
        h0_: After "vs", the constant in h(x) = h0 (σ²(x)/f(x))^(1/p), h being the geometric mean over the columns.
        notes_: What the rule did about ties, small classes, or a best value at the edge of its range.
    """

    _takes_categories = True

    bandwidth: Any = None
    per_class: bool = True
    kernel: Any = "gaussian"
    priors: Any = "sample"
    region: Any = None
    _: KW_ONLY
    as_published: bool = False
    errors: str | None = None
    weights: str | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: Any = None) -> Self:
        """Select the bandwidths. Labels may be of any one type."""
        sample = self._sample(X, y, "labels", sample_weight, groups)
        options = {name: getattr(self, name) for name in ("per_class", "priors", "region", "as_published")}
        found = self._result = Classification(sample, self.bandwidth, inputs.check_kernel(self.kernel), **options)
        self.classes_, self.class_count_, self.priors_ = found.classes, found.fit.counts.astype(float), found.priors
        self.n_samples_, self.bandwidth_, self.notes_ = sample.count, found.typical_bandwidths.copy(), found.notes
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable class."""
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The probabilities, a column for each of `classes_`, and on request their standard errors."""
        probability = np.exp(self.predict_log_proba(X))
        return (probability, self._result.errors(self._queries(X)).T) if return_std else probability

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """Their logarithms, which stay exact where a probability underflows."""
        return self._fitted.log_probabilities(self._queries(X)).T

    def predict_interval(self, X: ArrayLike, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """Pointwise intervals for the probabilities: `low` and `high`, each with a column for each class."""
        low, high = self._fitted.interval(self._queries(X), inputs.check_level(level))
        return low.T, high.T

    def class_densities(self, X: ArrayLike) -> np.ndarray:
        """The density of X in each class, a column for each of `classes_`."""
        return self._fitted.densities(self._queries(X)).T

    def bandwidth_at(self, X: ArrayLike) -> np.ndarray:
        """Shape (len(X), p), or (len(X), classes, p) for a fit with one bandwidth for each class."""
        points = self._queries(X)
        h = np.broadcast_to(self._result.bandwidths(points), (len(self.classes_), *points.shape))
        h = self._result.fit.data.axes.widths(h)
        return h.swapaxes(0, 1).copy() if self._result.separate else h[0].copy()

    def grid(self, points: int | None = None) -> np.ndarray:
        """Rows that cover the data of one or two columns, with `points` steps along each."""
        return self._labelled(plots.grid(self._fitted, points))

    def summary(self) -> Summary:
        return self._fitted.summary()

    def plot(self, ax: "Axes | None" = None, level: float = 0.95) -> "Axes":
        """One column: the probabilities, with an interval for two classes. Two columns: the region of each class.

        More columns, or categories: the probabilities along each column in turn.
        """
        return plots.plot(self._fitted, ax, inputs.check_level(level))

    def plot_densities(self, ax: "Axes | None" = None) -> "Axes":
        """The density of each class, for one column."""
        return plots.plot_densities(self._fitted, ax)

    def resolved_degree(self) -> int:
        """That of the local logistic fit that the parameters ask for, or 0 for Bayes' rule. It needs no fit."""
        local = self.bandwidth is None or (isinstance(self.bandwidth, str) and self.bandwidth in LOCAL_RULES)
        return int(local and not self.as_published)

    @property
    def cv_error_(self) -> float:
        if self._fitted.rule not in LOCAL_RULES:
            raise AttributeError("cv_error_ needs a fit with bandwidth='cv' or 'vs'")
        return self._result.brier_score

    @property
    def h0_(self) -> float:
        if (stabilized := self._fitted.fit.selection.stabilized) is None:
            raise AttributeError("h0_ needs a fit with bandwidth='vs'")
        return stabilized.h0
