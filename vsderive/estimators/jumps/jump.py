"""The jump at a cutoff: a local line on each side, or for a fuzzy design the ratio of two such jumps."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators import inputs
from vsderive.estimators.data import Data, Sample, sampled_rows
from vsderive.estimators.fit import Fit
from vsderive.estimators.influence import satterthwaite
from vsderive.estimators.jumps.bandwidth import best_bandwidths
from vsderive.estimators.jumps.sides import Polynomial, Side
from vsderive.estimators.kernels import normal_reference, require_nonnegative
from vsderive.estimators.regression import fit_regression
from vsderive.estimators.summary import Summary
from vsderive.records import CompiledKernel
from vsderive.special import student_point

RULES = ("plugin",)
_SIDES = ("below", "at or above")
_FEWEST_PLACES, _FEWEST_OBSERVATIONS = 3, 5  # on each side: the interval rests on a quadratic and its residuals
_ROWS_FOR_SCALE = 20_000
_WEAK_TREATMENT = 10.0  # the usual least F statistic of an instrument


class Jump:
    """Rows at the cutoff count as above it. The arguments are those of `Discontinuity`, unchecked."""

    def __init__(
        self, sample: Sample, treatment: np.ndarray | None, cutoff: Any, bandwidth: Any, kernel: CompiledKernel
    ):
        if sample.X.shape[1] != 1:
            raise InputError(f"a discontinuity takes one column, the running variable; X has {sample.X.shape[1]}")
        if not isinstance(cutoff, int | float | np.number) or not np.isfinite(cutoff):
            raise InputError(f"cutoff must be a finite number; got {cutoff!r}")
        require_nonnegative(kernel, "a discontinuity")
        if len(sample.X) == 1:
            raise InputError("a jump cannot be estimated from 1 sample")
        self.sample, self.cutoff, self.kernel, self.is_fuzzy = sample, float(cutoff), kernel, treatment is not None
        self._shift = float(sample.y[0])
        self.sides = self._split(treatment)
        self.rule = inputs.check_choice(bandwidth, RULES, "bandwidth rule") if isinstance(bandwidth, str) else None
        given = None if self.rule else float(inputs.check_bandwidth(bandwidth, 1)[0])
        self._check_windows(given or np.inf)
        self.h, self.pilot = (given, given) if given else self._best_bandwidths()
        self.lines = [side.polynomial(self.h, 1) for side in self.sides]
        self.value, self._contrast = self._effect(self.lines)
        self.error = self._error(self.lines, self._contrast)[0]

    def interval(self, level: float) -> tuple[float, float]:
        """About the estimate less its leading bias, with an error that counts the variance which this adds."""
        corrected = [
            side.corrected(line, self.h, self.pilot) for side, line in zip(self.sides, self.lines, strict=True)
        ]
        centre = self.value + self._contrast @ (_jumps(corrected) - _jumps(self.lines))
        error, freedom = self._error(corrected, self._contrast)
        margin = student_point((1 - level) / 2, freedom) * error
        return float(centre - margin), float(centre + margin)

    @cached_property
    def curves(self) -> list[Fit]:
        """The local linear fit of each side, at the bandwidth of the jump."""
        samples = (replace(side.sample, y=side.sample.y + self._shift) for side in self.sides)
        return [fit_regression(sample, self.h, self.kernel, 1) for sample in samples]

    def grid(self, points: int | None = None) -> np.ndarray:
        return np.linspace(self.sample.X.min(), self.sample.X.max(), points or 400)[:, None]

    def predict(self, points: np.ndarray) -> np.ndarray:
        values, is_above = np.empty(len(points)), points[:, 0] >= self.cutoff
        for curve, rows in zip(self.curves, (~is_above, is_above), strict=True):
            if rows.any():
                values[rows] = curve.estimate(points[rows]).value
        return values

    def summary(self, level: float) -> Summary:
        sample, pairs = self.sample, list(zip(self.sides, self.lines, strict=True))
        facts: dict[str, Any] = {"cutoff": self.cutoff, "jump": self.value, "standard error": self.error}
        facts[f"{100 * level:g}% interval, allowing for bias"] = self.interval(level)
        notes = []
        if self.is_fuzzy:
            jumps, error = _jumps(self.lines), self._error(self.lines, np.array([0.0, 1.0]))[0]
            facts |= {f"jump in {sample.target}": jumps[0], "jump in the treatment": jumps[1]}
            if jumps[1] ** 2 < _WEAK_TREATMENT * error**2:
                notes.append(
                    f"The treatment jumps by only {abs(jumps[1]) / error:.1f} of its standard errors, "
                    "so the data say little about its effect."
                )
        facts |= {"kernel": self.kernel.name, "rule": self.rule or "given", "bandwidth": self.h}
        facts["bandwidth for the bias"] = self.pilot
        facts["observations below, above"] = [_observations(side.sample) for side in self.sides]
        facts["of those, within the bandwidth"] = [_observations(side.sample.take(line.rows)) for side, line in pairs]
        if sample.groups is None:
            facts["errors"] = max((side.dependence for side in self.sides), key=bool).description
        else:
            facts["errors"] = f"dependent within the {self._groups} given groups"
        title = f"{'Fuzzy' if self.is_fuzzy else 'Sharp'} discontinuity of {sample.target} along {sample.columns[0]}"
        return Summary(title, facts, notes=notes)

    def _split(self, treatment: np.ndarray | None) -> list[Side]:
        sample, sides = self.sample, []
        is_above = sample.X[:, 0] >= self.cutoff
        for name, rows in zip(_SIDES, (np.flatnonzero(~is_above), np.flatnonzero(is_above)), strict=True):
            if not len(rows):
                x = sample.X[:, 0]
                raise InputError(
                    f"no row is {name} the cutoff {self.cutoff:g}: column {sample.columns[0]!r} runs from "
                    f"{x.min():g} to {x.max():g}"
                )
            part = sample.take(rows)
            # A y far from 0 would lose its digits in the sums, and a jump is blind to a shift.
            np.subtract(part.y, self._shift, out=part.y)
            responses = part.y[None] if treatment is None else np.array([part.y, treatment[rows]])
            sides.append(Side(part, responses, self.cutoff, self.kernel))
        return sides

    def _check_windows(self, h: float) -> None:
        for name, side in zip(_SIDES, self.sides, strict=True):
            places = np.count_nonzero(self.kernel(side.nearest_places / h) > 1e-8)
            within = side.sample if places == len(side.nearest_places) else side.sample.take(side.rows_within(h))
            if places < _FEWEST_PLACES or _observations(within) < _FEWEST_OBSERVATIONS:
                where = f"{name} the cutoff{' and within the bandwidth' * bool(np.isfinite(h))}"
                need = f"{_FEWEST_OBSERVATIONS}, at {_FEWEST_PLACES} distinct values of {self.sample.columns[0]!r}"
                raise InputError(f"too few rows lie {where}: each side needs {need}")

    def _best_bandwidths(self) -> tuple[float, float]:
        glimpse = Data(replace(self.sample.take(sampled_rows(len(self.sample.X), _ROWS_FOR_SCALE)), y=None))
        reference = glimpse.scales.spread[0] * normal_reference(self.kernel, _observations(self.sample), 1)

        def variance(side: Side, fit: Polynomial, scores: np.ndarray) -> float:
            return float(np.sum(self._by_unit(side, fit, scores) ** 2))

        found = best_bandwidths(self.sides, reference, np.eye(1 + self.is_fuzzy)[0], variance)
        if not self.is_fuzzy:
            return found
        # The ratio is linearised about a first estimate, made at the bandwidth that suits the jump in y.
        contrast = self._effect([side.polynomial(found[0], 1) for side in self.sides])[1]
        return best_bandwidths(self.sides, reference, contrast, variance)

    def _effect(self, lines: list[Polynomial]) -> tuple[float, np.ndarray]:
        """The estimate, and its slope in the jump of each response."""
        jumps = _jumps(lines)
        if not self.is_fuzzy:
            return float(jumps[0]), np.ones(1)
        if abs(jumps[1]) <= 1e-10 * max(np.abs(side.responses[1]).max() for side in self.sides):
            raise InputError("the treatment does not jump at the cutoff, so its effect cannot be estimated")
        return float(jumps[0] / jumps[1]), np.array([1.0, -jumps[0] / jumps[1]]) / jumps[1]

    def _error(self, fits: list[Polynomial], contrast: np.ndarray) -> tuple[float, float]:
        """The sandwich, and its degrees of freedom by Satterthwaite's rule."""
        scores, shares = [], []
        for sign, side, fit in zip((-1, 1), self.sides, fits, strict=True):
            scores.append(self._by_unit(side, fit, sign * fit.influence * (contrast @ fit.residuals)))
            shares.append(self._by_unit(side, fit, np.abs(fit.influence)) ** 2)
        # A group may have rows on both sides, where what they share cancels from the jump.
        join = np.concatenate if self.sample.groups is None else sum
        total, share = np.asarray(join(scores)), np.asarray(join(shares))
        if self.sample.groups is not None:
            if (units := np.count_nonzero(share)) < 2:
                raise InputError("all rows near the cutoff are in one group, so nothing shows how groups differ")
            total = total * np.sqrt(units / (units - 1))
        return float(np.sqrt(total @ total)), float(satterthwaite(share))

    def _by_unit(self, side: Side, fit: Polynomial, scores: np.ndarray) -> np.ndarray:
        """Parts whose squares add up to the variance of the sum of the scores."""
        sample = side.sample
        if sample.groups is not None:
            return np.bincount(sample.groups[fit.rows], scores, self._groups)
        dependence = side.dependence
        if dependence.units is None:
            return scores if sample.weights is None or sample.sampling else scores / np.sqrt(sample.weights[fit.rows])
        totals = np.bincount(dependence.units[fit.rows], scores)
        # Along a series, moving sums give Newey and West's weights.
        span = 3 * dependence.reach + 1
        return np.convolve(totals, np.ones(span)) / np.sqrt(span)

    @cached_property
    def _groups(self) -> int:
        assert self.sample.groups is not None
        return int(self.sample.groups.max()) + 1


def checked_treatment(treatment: Any, rows: int, sample_weight: Any) -> np.ndarray:
    values = inputs.as_numbers(treatment, "treatment")
    if values.shape not in ((rows,), (rows, 1)):
        raise InputError(f"treatment must have shape ({rows},), one value a row; got {values.shape}")
    inputs.check_finite(values.reshape(rows, 1), "treatment")
    # The sample has left out the rows of weight zero.
    return values.ravel() if np.ndim(sample_weight) == 0 else values.ravel()[np.asarray(sample_weight, float) > 0]


def _jumps(fits: list[Polynomial]) -> np.ndarray:
    return fits[1].value - fits[0].value


def _observations(sample: Sample) -> float:
    return len(sample.X) if sample.sampling or sample.weights is None else sample.count
