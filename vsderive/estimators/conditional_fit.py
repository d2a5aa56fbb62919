"""The density of y given x, avg(K(Y - y, b))/avg(1), and its distribution function (Hall, Racine and Li, 2004)."""

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators import inputs
from vsderive.estimators.criteria import Criterion
from vsderive.estimators.data import Data, Sample
from vsderive.estimators.dependence import dependence_of
from vsderive.estimators.fit import Fit
from vsderive.estimators.fitting import fit_sample
from vsderive.estimators.influence import Sandwich, blocks, kernel_weights
from vsderive.estimators.kernels import gaussian_units, require_nonnegative
from vsderive.estimators.report import assumptions
from vsderive.estimators.rules.multiples import search_range
from vsderive.estimators.rules.search import minimize_bandwidths
from vsderive.estimators.selection import Selection
from vsderive.estimators.solvers.programs.values import shape_derivative
from vsderive.estimators.summary import Summary
from vsderive.generated import estimators
from vsderive.records import CompiledKernel
from vsderive.special import student_point
from vsderive.sums import Sums, Term

RULES = ("cv",)
_ROWS_SCORED = 3000
_UNDERSMOOTHING = 0.55  # which leaves a bias of order h² far below the standard error


class Conditional:
    """A local mean over x, `fit`, of a kernel in y whose bandwidth is `b`. Points are in the fit's coordinates.

    The values of y are a table with a row for each point.
    """

    def __init__(self, sample: Sample, bandwidth: Any, kernel: CompiledKernel) -> None:
        require_nonnegative(kernel, "a conditional density")
        self.rule = inputs.check_choice(bandwidth, RULES, "bandwidth rule") if isinstance(bandwidth, str) else None
        model, dim = estimators.LEAST_SQUARES[0], sample.X.shape[1]
        if self.rule:
            self.fit = fit_sample(model, sample, self.rule, kernel, rule=self)
            return
        given = inputs.as_numbers(bandwidth, "bandwidth")
        if given.shape != (dim + 1,):
            raise InputError(f"bandwidth must be 'cv', or one for each column ({dim}) and then one for y; got {given}")
        self.fit = fit_sample(model, sample, given[:-1], kernel)
        self.b, self.joint = float(inputs.check_bandwidth(given[-1].item(), 1)[0]), _with_y(self.fit.data)

    def choose(self, fit: Fit) -> Selection:
        """As the rule of `fit`: the bandwidths under which held-out rows are most likely."""
        data = fit.data
        if np.ptp(data.y) == 0:
            cause = "comes from 1 sample" if len(data.y) == 1 else "is constant"
            raise InputError(f"{data.target!r} {cause}, so it has no density; give the bandwidths as numbers")
        joint = self.joint = _with_y(data)
        lowest, _, high, highest = search_range(fit.changed(compiled=estimators.DENSITY, data=joint))
        reference = gaussian_units(fit.kernel) * joint.reference
        # Where y follows x closely, the best bandwidths lie far below those that suit each column alone.
        low = np.clip(reference / 4, lowest, high / 2)
        found = minimize_bandwidths(
            _surprise(data, joint, fit.kernel),
            low,
            np.clip(2 * reference, 2 * low, highest),
            lowest=lowest,
            highest=highest,
            tolerance=0.1,
        )
        self.b = float(found.h[-1])
        ignored = [name for name, edge in zip(data.columns, found.edges, strict=False) if edge == "upper"]
        notes = tuple(f"Column {name!r} was smoothed away: it says nothing of {data.target}." for name in ignored)
        return Selection(found.h[:-1], notes=notes, loss=found.value)

    @property
    def h(self) -> np.ndarray:
        """For each column, and then for y."""
        return np.append(self.fit.data.axes.widths(self.fit.selection.factor), self.b)

    def log_pdf(self, points: np.ndarray, y: np.ndarray) -> np.ndarray:
        h, count, kernel = self._bandwidths(points), y.shape[1], self.fit.kernel
        pairs = np.column_stack([points.repeat(count, axis=0), y.ravel()])
        widths = np.column_stack([h.repeat(count, axis=0), np.full(y.size, self.b)])
        joint = _logs(self.joint.engine(kernel).at(pairs, widths, [Term()])).reshape(y.shape)
        return joint - _logs(self.fit.data.engine(kernel).at(points, h, [Term()]))[:, None] - np.log(self.b)

    def moments(
        self, points: np.ndarray, y: np.ndarray, cumulative: bool, errors: bool = True, narrowing: float = 1.0
    ) -> np.ndarray:
        """The estimate; with `errors` its standard error, and the number of independent rows that are as precise."""
        data, kernel, b = self.fit.data, self.fit.kernel, narrowing * self.b
        h, found = self._bandwidths(points, narrowing), np.zeros((3, *y.shape))
        along_y = shape_derivative(kernel.shape, -cumulative)
        for block in blocks(points, data):
            shares = kernel_weights(data, kernel, points[block], h[block])
            rows = 1 / self._sandwich.if_independent(shares)
            for k, column in enumerate(y[block].T):
                terms = along_y(((column - data.centre)[:, None] - data.y) / b)
                terms = terms + 0.5 if cumulative else terms / b
                value = (shares * terms) @ data.weights_of(slice(None))
                found[0, block, k] = value.clip(0, 1 if cumulative else None)
                if not errors:
                    continue
                influence = shares * (terms - value[:, None])
                variance, alone = self._sandwich.variance(influence), self._sandwich.if_independent(influence)
                excess = np.divide(variance, alone, where=variance > alone, out=np.ones(len(block)))
                found[1:, block, k] = np.sqrt(variance), rows / excess
        return found

    def interval(self, points: np.ndarray, y: np.ndarray, cumulative: bool, level: float) -> np.ndarray:
        """Wilson's, at narrower bandwidths. A density is the share of rows within b/R(K) of y, over that length."""
        value, _, trials = self.moments(points, y, cumulative, narrowing=_UNDERSMOOTHING)
        most = 1.0 if cumulative else np.maximum(self.fit.kernel.roughness / (_UNDERSMOOTHING * self.b), 1.2 * value)
        share, doubt = value / most, student_point((1 - level) / 2) ** 2 / trials
        centre, margin = share + doubt / 2, np.sqrt(doubt * share * (1 - share) + doubt**2 / 4)
        return most * (np.array([centre - margin, centre + margin]) / (1 + doubt)).clip(0, 1)

    def summary(self) -> Summary:
        data, selection = self.fit.data, self.fit.selection
        facts = assumptions(data) | {"kernel": self.fit.kernel.name, "rule": self.rule or "given"}
        facts |= {"bandwidth": self.h[:-1], f"bandwidth for {data.target}": self.b}
        if self.rule:
            facts["mean log density of held-out rows"] = -selection.loss
        return Summary(f"Density of {data.target} given {', '.join(data.columns)}", facts, notes=selection.notes)

    @cached_property
    def _sandwich(self) -> Sandwich:
        return Sandwich(self.fit.data)

    def _bandwidths(self, points: np.ndarray, narrowing: float = 1.0) -> np.ndarray:
        h = narrowing * self.fit.selection.factor
        return h * self.fit.solver.growth(points, h)


def _with_y(data: Data) -> Data:
    """With y as a last column."""
    X, axes = np.column_stack([data.X, data.y + data.centre]), data.axes
    sample = replace(data.as_sample(), X=X, y=None, columns=(*data.columns, data.target), categories=axes.categories)
    wider = {"levels": 2, "dependent": False, "origin": 0.0}
    axes = replace(axes, **{name: np.append(getattr(axes, name), last) for name, last in wider.items()})  # type: ignore[arg-type]
    return Data(sample, axes, merged=data.removed is not None)


def _logs(sums: Sums) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(sums.values[0], 0)) + sums.log_scale


def _surprise(data: Data, joint: Data, kernel: CompiledKernel) -> Criterion:
    """Minus the mean log density of held-out rows.

    One row's worth of density, spread over the range of y, is added. An outlier would otherwise decide the bandwidth.
    """
    rows, joint.dependence = data.scored_rows(_ROWS_SCORED), dependence_of(data)
    floor, weights = -np.log(data.observations * joint.extent[-1]), data.weights_of(rows)

    def log_sums(whole: Data) -> Any:
        if not (dependence := whole.dependence):
            return lambda *h: _logs(whole.engine(kernel).at_data(np.array([h]), [Term()], rows))
        logs = dependence.held_out(whole, rows, lambda part: lambda x, h: _logs(part.engine(kernel).at(x, h, [Term()])))
        return lambda *h: logs(np.array([h]))

    with_y, without = log_sums(joint), lru_cache(8)(log_sums(data))

    def value(h: Any) -> float:
        logs = with_y(*h) - np.maximum(without(*h[:-1]), -1e300) - np.log(h[-1])
        return -(np.logaddexp(logs, floor) @ weights) / weights.sum()

    return Criterion(value)
