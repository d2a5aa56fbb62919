"""The rule "adaptive": a density on a scale with short tails, mapped back (Wand, Marron and Ruppert, 1991)."""

from dataclasses import replace
from typing import Any

import numpy as np

from vsderive.estimators import inputs
from vsderive.estimators.data import Data, Sample
from vsderive.estimators.data.axes import plain_axes
from vsderive.estimators.data.support import check_bounds, check_region, natural_bounds
from vsderive.estimators.data.tails import find_warp
from vsderive.estimators.densities import Density
from vsderive.estimators.report import assumptions
from vsderive.estimators.rules.density.rule import RULES
from vsderive.estimators.summary import Summary
from vsderive.records import CompiledKernel


class AdaptiveDensity:
    """It answers as `Density` does, and integrates to 1. `h` and `matrix` are those at the median of each column."""

    rule = "adaptive"

    def __init__(self, sample: Sample, kernel: CompiledKernel, *, full: bool, bounds: Any, region: Any) -> None:
        self.rows, self.support = sample.X.copy(), check_bounds(bounds, sample.X, sample.columns)
        data = Data(sample, plain_axes(sample.X))
        warp = self.warp = find_warp(data)
        mapped, inside = replace(sample, X=warp.forward(sample.X)), check_region(region, sample.X)
        region = inside and warp.forward(np.array([inside.low, inside.high]))
        inner = Density(mapped, "sj", kernel, full=full, bounds=self._mapped_bounds(), region=region)
        self.notes = inner.notes
        if bounds is None:
            self.support, notes = natural_bounds(sample, inner.h * kernel.mu_2**0.5 * warp.stretch(data.bounds).min(0))
            inner, self.notes = Density(mapped, inner.matrix, kernel, bounds=self._mapped_bounds()), self.notes + notes
        stretch, self._inner, self.fit = warp.stretch(data.median(lambda X: X)), inner, inner.fit
        self.h, self.matrix = stretch * inner.h, stretch[:, None] * inner.matrix

    def summary(self) -> Summary:
        facts = {"columns": list(self.fit.data.columns)} | assumptions(self.fit.data)
        facts |= {"kernel": self.fit.kernel.name, "rule": self.rule, "median bandwidth": self.h}
        ends = self.widths(np.array([self.rows.min(axis=0), self.rows.max(axis=0)]))
        facts |= {"at the least value": ends[0], "at the greatest": ends[1]}
        return Summary("Kernel density estimate", facts, notes=self.notes)

    def pdf(self, points: np.ndarray) -> np.ndarray:
        return self._inner.pdf(self.warp.forward(points)) / self._volume(points)

    def log_pdf(self, points: np.ndarray) -> np.ndarray:
        return self._inner.log_pdf(self.warp.forward(points)) - np.log(self._volume(points))

    def errors(self, points: np.ndarray, density: np.ndarray) -> np.ndarray:
        return self._inner.errors(self.warp.forward(points), density * self._volume(points)) / self._volume(points)

    def draw(self, count: int, random: Any) -> np.ndarray:
        return self.warp.backward(self._inner.draw(count, random))

    def widths(self, points: np.ndarray) -> np.ndarray:
        return self.warp.stretch(points) * self._inner.h

    def matrices(self, points: np.ndarray) -> np.ndarray:
        return self.warp.stretch(points)[..., None] * self._inner.matrix

    def _volume(self, points: np.ndarray) -> np.ndarray:
        return self.warp.stretch(points).prod(axis=1)

    def _mapped_bounds(self) -> Any:
        """Open ones keep the inner density from looking for natural bounds on its own scale."""
        if self.support is None:
            return None, None
        return self.warp.forward(np.array([self.support.low, self.support.high])).T.tolist()


def fit_density(sample: Sample, bandwidth: Any, kernel: CompiledKernel, **options: Any) -> Density | AdaptiveDensity:
    """The arguments are those of `KernelDensity`, unchecked."""
    rule = isinstance(bandwidth, str) and inputs.check_choice(bandwidth, (*RULES, "adaptive"), "bandwidth rule")
    if rule == "adaptive":
        return AdaptiveDensity(sample, kernel, **options)
    return Density(sample, bandwidth, kernel, **options)
