"""A fitted classifier: which fits it is made of, and its probabilities under any priors."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators import inputs
from vsderive.estimators.classes import Indicators, Mixture, density_bandwidths
from vsderive.estimators.data import Sample, sampled_rows
from vsderive.estimators.data.categories import with_shifts
from vsderive.estimators.data.distinct import varying_columns
from vsderive.estimators.data.support import check_region
from vsderive.estimators.fitting import fit_sample, without_categories
from vsderive.estimators.kernels import check_magnitude, require_nonnegative
from vsderive.estimators.report import assumptions, stabilization_facts
from vsderive.estimators.summary import Summary
from vsderive.generated import estimators
from vsderive.records import CompiledKernel

RULES = ("cv", "vs", "plugin", "mlcv")
LOCAL_RULES = ("cv", "vs")
_MOST_COLUMNS_WITH_SLOPES = 40


class Classification:
    """The options are those of `KernelClassifier`, unchecked. Points are in the user's units.

    Results have a row for each class.
    """

    def __init__(
        self,
        sample: Sample,
        bandwidth: Any,
        kernel: CompiledKernel,
        *,
        per_class: bool = True,
        priors: Any = "sample",
        region: Any = None,
        as_published: bool = False,
    ) -> None:
        require_nonnegative(kernel, "a probability")
        if per_class not in (True, False):
            raise InputError(f"per_class must be True or False; got {per_class!r}")
        self.classes, labels = _encoded(sample.y)
        bandwidth = ("plugin" if as_published else "cv") if bandwidth is None else bandwidth
        self.rule = "function" if callable(bandwidth) else "given"
        if isinstance(bandwidth, str):
            self.rule = inputs.check_choice(bandwidth, RULES, "bandwidth rule")
            if not len(varying_columns(sample.X)):
                raise InputError(f"column {sample.columns[0]!r} is constant, and no other varies, so X says nothing")
        by_numbers = self.rule in ("plugin", "mlcv", "vs", "function")
        options = {"as_published": as_published, "region": region is not None, repr(self.rule): by_numbers}
        sample = without_categories(sample, options)
        # At a given bandwidth, a local constant on the logistic scale is Bayes' rule, and it can weight categories.
        self.is_logistic = (self.rule in LOCAL_RULES and not as_published) or bool(sample.categories)
        self.h, notes = self._own_bandwidths(replace(sample, y=labels), bandwidth, kernel, region, per_class)
        """(classes, p), unless all classes share the bandwidth of `fit`."""
        self.separate = self.h is not None and bool((self.h != self.h[0]).any() or (per_class and self.rule in RULES))
        if self.h is not None:
            bandwidth = np.exp(np.log(self.h).mean(axis=0)) if self.separate else self.h[0]
        degree = int(self.rule != "given" and sample.X.shape[1] <= _MOST_COLUMNS_WITH_SLOPES)
        model = estimators.LOGISTIC[degree] if self.is_logistic else estimators.LEAST_SQUARES[0]
        sample = replace(sample, categories=with_shifts(sample.categories)) if degree else sample
        indicator = labels == (1 if len(self.classes) == 2 else np.bincount(labels, sample.weights).argmax())
        make = partial(Indicators, labels)
        fit = fit_sample(model, replace(sample, y=1.0 * indicator), bandwidth, kernel, region=region, make=make)
        assert isinstance(fit, Indicators)
        self.fit, self.notes = fit, fit.selection.notes + notes
        self.priors = _checked_priors(priors, fit.counts)
        if self.rule == "function":
            check_magnitude(fit.selection(fit.data.X[:100]), sample.X)

    def log_probabilities(self, points: np.ndarray) -> np.ndarray:
        """Under priors other than the sample's, each class's odds move by the ratio of the two."""
        logs = self._sample_log_probabilities(points)
        if np.allclose(ratios := self.priors * self.fit.counts.sum() / self.fit.counts, 1, rtol=1e-14, atol=0):
            return logs
        with np.errstate(divide="ignore"):
            logs = np.maximum(logs, -1e300) + np.log(ratios)[:, None]
        logs -= logs.max(axis=0)
        return logs - np.logaddexp.reduce(logs)

    def errors(self, points: np.ndarray) -> np.ndarray:
        unequal = self.h is not None and (self.h != self.h[0]).any()
        errors = self.fit.errors(self.fit.data.axes.coordinates(points), self.h if unequal else None)
        before, after = self._both_probabilities(points)
        return errors * (after * (1 - after)) / (before * (1 - before))

    def interval(self, points: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Stretched where need be to hold the estimate."""
        ends = self.fit.interval(self.fit.data.axes.coordinates(points), level)
        before, after = self._both_probabilities(points)
        scaled = ends * (after * (1 - before)) / (before * (1 - after))
        low, high = scaled / (scaled + (1 - ends))
        probability = np.exp(self.log_probabilities(points))
        return np.minimum(low, probability), np.maximum(high, probability)

    def bandwidths(self, points: np.ndarray) -> np.ndarray:
        """(classes, 1, p) if they are constant, and otherwise (classes, m, p)."""
        if self.h is not None:
            return self.h[:, None]
        points = self.fit.data.axes.coordinates(points)
        h = self.fit.bandwidths(points) if self.fit.cautious else self.fit.selection(points)
        return np.broadcast_to(h, (len(self.classes), *h.shape))

    def densities(self, points: np.ndarray) -> np.ndarray:
        h = self.density_bandwidths[:, None] if self.is_logistic else self.bandwidths(points)
        return np.exp(self._mixture.log_densities(self.fit.data.axes.coordinates(points), h))

    @cached_property
    def typical_bandwidths(self) -> np.ndarray:
        shared = self.fit.data.axes.widths(self.fit.typical_bandwidth)
        return np.tile(shared, (len(self.classes), 1)) if self.h is None else self.h

    @cached_property
    def density_bandwidths(self) -> np.ndarray:
        """A logistic fit's bandwidth suits the odds, which can be far smoother than the densities."""
        if not self.is_logistic:
            return self.typical_bandwidths
        sample = replace(self.fit.data.as_sample(), y=self.fit.labels, categories=self.fit.data.axes.categories)
        sample = without_categories(sample, {"a class's density": True})
        return density_bandwidths("sj", sample, self.fit.kernel, None, True, self.classes)[0]

    @cached_property
    def brier_score(self) -> float:
        return self.fit.brier_score(self.fit.selection.for_sums())

    def summary(self) -> Summary:
        fit = self.fit
        facts = {"response": fit.data.target, "columns": list(fit.data.columns)} | assumptions(fit.data)
        facts |= {"kernel": fit.kernel.name, "rule": self.rule, "one bandwidth a class": self.separate}
        facts["method"] = "local logistic regression" if self.is_logistic else "Bayes' rule on the classes' densities"
        if self.rule in LOCAL_RULES:
            facts["leave-one-out Brier score"] = self.brier_score
        if self.rule == "vs":
            facts |= stabilization_facts(fit)
        heading = "bandwidth" if fit.selection.profile is None else "median bandwidth"
        table: dict[str, Any] = {"class": self.classes, "count": fit.counts, "prior": self.priors}
        table[heading] = self.typical_bandwidths
        return Summary("Kernel classifier", facts, {"Classes": table}, self.notes)

    @cached_property
    def _mixture(self) -> Mixture:
        return Mixture(self.fit)

    def _sample_log_probabilities(self, points: np.ndarray) -> np.ndarray:
        placed = self.fit.data.axes.coordinates(points)
        if self.is_logistic:
            return self.fit.log_probabilities(placed)
        return self._mixture.log_probabilities(placed, self.bandwidths(points))

    def _both_probabilities(self, points: np.ndarray) -> np.ndarray:
        """Under the sample's priors and under those in use, kept off 0 and 1."""
        if np.allclose(self.priors, self.fit.counts / self.fit.counts.sum(), rtol=1e-14, atol=0):
            return np.full((2, 1, 1), 0.5)
        return np.exp([self._sample_log_probabilities(points), self.log_probabilities(points)]).clip(1e-12, 1 - 1e-12)

    def _own_bandwidths(
        self, sample: Sample, bandwidth: Any, kernel: CompiledKernel, region: Any, per_class: bool
    ) -> tuple[np.ndarray | None, tuple[str, ...]]:
        if self.rule == "given" and not sample.categories:
            h = _given_bandwidths(bandwidth, len(self.classes), sample.X.shape[1], per_class)
            check_magnitude(h, sample.X)
            return h, ()
        if self.rule not in ("plugin", "mlcv"):
            return None, ()
        rule = "sj" if self.rule == "plugin" else "mlcv"
        return density_bandwidths(rule, sample, kernel, check_region(region, sample.X), per_class, self.classes)


def _encoded(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes in order, and each row's place among them."""
    try:
        # Sorting a large sample takes longer than checking that a few rows have shown all the classes.
        classes = np.unique(y[sampled_rows(len(y), 2000)])
        if (classes.take(places := classes.searchsorted(y), mode="clip") != y).any():
            classes, places = np.unique(y, return_inverse=True)
    except TypeError:
        raise InputError(
            "y holds missing labels, or mixes labels of different types such as text and numbers"
        ) from None
    # Any two values make a binary response, but many fractions are a regression's response given by mistake.
    if classes.dtype.kind == "f" and len(classes) > 2 and (classes % 1).any():
        raise InputError("Unknown label type: y is continuous, and a classifier needs classes")
    if len(classes) < 2:
        raise InputError(f"y holds only one class, {classes.tolist()[0]!r}; a classifier needs at least two")
    return classes, places.astype(np.min_scalar_type(len(classes)))


def _checked_priors(priors: Any, counts: np.ndarray) -> np.ndarray:
    if isinstance(priors, str):
        equal = inputs.check_choice(priors, ("sample", "equal"), "priors") == "equal"
        shares = np.ones(len(counts)) if equal else counts
    else:
        shares = inputs.as_numbers(priors, "priors")
        if shares.shape != counts.shape or not (np.isfinite(shares).all() and shares.min() >= 0 and shares.any()):
            raise InputError(f"priors must be {len(counts)} numbers, one for each class, none negative; got {priors!r}")
        shares = shares / shares.max()
    return shares / shares.sum()


def _given_bandwidths(bandwidth: Any, classes: int, dim: int, per_class: bool) -> np.ndarray:
    """As an array with a row for each class. A flat list that could be either way is read by `per_class`."""
    h = inputs.as_numbers(bandwidth, "bandwidth")
    if h.ndim == 1 and len(h) == classes and (per_class or classes != dim):
        h = h[:, None]
    h = np.atleast_2d(h)
    if h.ndim > 2 or len(h) not in (1, classes) or h.shape[1] not in (1, dim):
        raise InputError(
            f"bandwidth must be one number, one for each class ({classes}), one for each column ({dim}), "
            f"or a row of those for each class; got shape {np.shape(bandwidth)}"
        )
    inputs.check_bandwidth(h.ravel().tolist() if h.size > 1 or np.ndim(bandwidth) else bandwidth, h.size)
    return np.broadcast_to(h, (classes, dim)).copy()
