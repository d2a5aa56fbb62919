"""Monte Carlo bias, variance, MISE and coverage, with standard errors, beside the theory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from vsderive.errors import InputError
from vsderive.estimators.inputs import check_level
from vsderive.risk import scoring
from vsderive.risk.linear import is_linear
from vsderive.risk.model import Model
from vsderive.risk.replication import Failure, Runner, describe
from vsderive.risk.sampling import MOST_POINTS
from vsderive.risk.scenario import Domain, Scenario
from vsderive.risk.table import Cell, Table
from vsderive.risk.targets import Target
from vsderive.theory.kernels import whole_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS = ("n", "quantity", "simulated", "standard error", "theory", "ratio")


@dataclass(frozen=True)
class Measured:
    """A Monte Carlo figure, its standard error, and what the theory says. None stands for a figure that is missing."""

    value: float | None = None
    se: float | None = None
    theory: float | None = None

    @property
    def ratio(self) -> float | None:
        return self.value / self.theory if self.value is not None and self.theory else None

    def __float__(self) -> float:
        return math.nan if self.value is None else self.value

    def cells(self) -> tuple[Cell, ...]:
        """The value down to the second digit of its standard error, that error, the theory and the ratio."""
        se = abs(self.value or 0.0) if self.se is None else self.se
        ratio_se = se / self.theory if self.theory else 0.0
        shown = [(self.value, se / 100, 6), (self.se, 0, 2), (self.theory, 0, 4), (self.ratio, ratio_se / 100, 3)]
        return tuple(Cell("") if v is None else Cell.bounded(v, min(e, abs(v) / 20), most) for v, e, most in shown)


@dataclass(frozen=True, repr=False)
class Simulation:
    """One estimator at one sample size. The arrays run over `points`, except `ise`, which has each replication's."""

    n: int
    repeats: int
    mise: Measured
    squared_bias: Measured
    variance: Measured
    coverage: Measured
    bandwidths: dict[str, Measured]  # medians of what a selector chose
    failures: tuple[Failure, ...]
    notes: tuple[str, ...]
    ise: np.ndarray = field(compare=False)
    points: np.ndarray = field(compare=False)
    pointwise_bias: np.ndarray = field(compare=False)
    pointwise_variance: np.ndarray = field(compare=False)
    exact: float | None = None  # the exact MISE, for a linear estimator at a fixed bandwidth
    relative: Measured | None = None  # the MISE over the baseline's, on the same samples

    @property
    def failed(self) -> int:
        return len(self.failures)

    def table(self) -> Table:
        return Simulations([self]).table()

    def __repr__(self) -> str:
        return repr(self.table())


class Simulations(tuple[Simulation, ...]):
    """One estimator over several sample sizes."""

    def table(self) -> Table:
        rows, remarks = [], []
        for run in self:
            figures = {"MISE": run.mise}
            figures |= {"MISE, beside the exact": replace(run.mise, theory=run.exact)} if run.exact else {}
            figures |= {"MISE over the baseline's": run.relative} if run.relative else {}
            figures |= {"squared bias": run.squared_bias, "variance": run.variance}
            figures |= {"coverage": run.coverage} if run.coverage.value is not None else {}
            figures |= {f"median {name}": figure for name, figure in run.bandwidths.items()}
            rows += [(Cell.label(run.n), Cell(name), *figure.cells()) for name, figure in figures.items()]
            if run.failures:
                rows.append((Cell.label(run.n), Cell("failed"), Cell.label(run.failed), *[Cell("")] * 3))
                remarks.append(f"n = {run.n}: {describe(run.failures, run.repeats)}")
            remarks += run.notes
        return Table(
            "", COLUMNS, tuple(rows), remarks=tuple(dict.fromkeys(remarks)), failures=sum(run.failed for run in self)
        )

    def plot(self, ax: "Axes | None" = None, label: str | None = None, **style: Any) -> "Axes":
        """The MISE over the AMISE against n, with bars of two standard errors."""
        from vsderive.risk.plots import plot_convergence

        return plot_convergence(self, ax, label, style)

    def __repr__(self) -> str:
        return repr(self.table())


@dataclass
class Plan:
    """What all the estimators of a simulation share."""

    scenario: Scenario
    sizes: list[int]
    drawn_on: Domain | None = None
    level: float | None = 0.95

    def __post_init__(self) -> None:
        self.sizes = [whole_number(n, "n", 2, MOST_POINTS) for n in self.sizes]
        if not self.sizes:
            raise InputError("n needs at least one sample size")
        self.level = None if self.level is None else check_level(self.level)


def simulate(
    plan: Plan,
    estimator: Any,
    runner: Runner,
    rule: str | None = None,
    eta: Any = "optimal",
    title: str = "",
    target: Target | None = None,
) -> Simulations:
    scenario, level, estimator = plan.scenario, plan.level, scoring.as_estimator(estimator)
    method = scoring.method_of(estimator, scenario, rule)
    model, sampler = scenario.model(**method), scenario.sampler(plan.drawn_on)
    score = scoring.score_of(scenario, model, sampler.inflation, target)
    scored = (f"The errors are measured from {target or model.limit}.",) if model.needs_limit_shown or target else ()
    risk = None if rule is None else scenario.amise(rule, eta=eta, **method)
    runs = []
    for n in plan.sizes:
        fitted = estimator if risk is None else scoring.with_theoretical_bandwidth(estimator, risk, n, score.points)
        selects = isinstance(getattr(fitted, "bandwidth", 0), str | None)
        try:
            model.require_expansion(target)
            theory, notes = _theory(scenario, model, method, fitted, risk, score, n), scored
        except InputError as error:
            theory, notes = {}, (*scored, f"There is no theory to compare with: {error}.")  # type: ignore[assignment]
        measure = partial(_measure, fitted, score, level, selects)
        outcomes, failures = runner.run(f"{title} n = {n}".strip(), sampler, n, measure)
        figures = _summarized(outcomes, score, theory | {"coverage": level})
        exact = None if plan.drawn_on else _exact(scenario, model, method, fitted, n, target)
        runs.append(
            Simulation(n, runner.repeats, failures=failures, notes=notes, points=score.points, exact=exact, **figures)
        )
    return Simulations(runs)


def _theory(
    scenario: Scenario, model: Model, method: dict[str, Any], estimator: Any, risk: Any, score: scoring.Score, n: int
) -> dict[str, Any]:
    if not hasattr(estimator, "bandwidth"):
        raise InputError("the estimator has no bandwidth")
    if model.derivation.request.design != "random":
        raise InputError("it is derived for a fixed design, and a simulation draws X at random")
    if str(getattr(estimator, "priors", "sample")) != "sample":
        raise InputError("the derived classifier takes its priors from the sample")
    if risk is None and not isinstance(estimator.bandwidth, str | None):
        parts, chosen = _at_given(model, scoring.given_bandwidths(estimator, model, score.points), score, n), {}
    else:
        if risk is None:
            rule, eta = scoring.aimed_at(estimator, scenario, model)
            risk = scenario.amise(rule, eta=eta, **method)
        parts = [risk.bounded(name, n)[0].value for name in ("squared_bias", "integrated_variance")]
        constants = [] if risk.rule == "full" else [h.value for h in risk.bounded("h", n)]
        chosen = {"h0" if risk.rule == "vs" else "h": _geometric_mean(constants)} if constants else {}
    return {"mise": sum(parts), "squared_bias": parts[0], "variance": parts[1], **chosen}


def _exact(
    scenario: Scenario, model: Model, method: dict[str, Any], estimator: Any, n: int, target: Any
) -> float | None:
    given = getattr(estimator, "bandwidth", None)
    if given is None or isinstance(given, str | dict) or callable(given) or not is_linear(model) or model.dim > 1:
        return None
    if getattr(estimator, "bounds", None) is not None:  # folded back at its bounds, it is another estimator
        return None
    try:
        return float(scenario.mise(given, n, target=target, **method))
    except InputError:
        return None


def _at_given(model: Model, h: np.ndarray, score: scoring.Score, n: int) -> list[float]:
    """The integrated squared bias and variance for these bandwidths at the points of the score."""
    if (h == h[0]).all():
        return model.integrated(h[0], n)
    # A sum over the points is finite whether the integral is or not, so the tails must be seen to have died.
    bias, variance = model.pointwise(score.points, h, n)
    if model.region.stretched.any():
        rare = np.argsort(model.program([model.population.functions["f"]]).at(score.points)[0])
        outermost = rare[np.cumsum(score.shares[rare]) < 2e-3]
        if (mse := score.weights * (bias**2 + variance))[outermost].sum() > 0.02 * mse.sum():
            raise InputError("the AMISE of this bandwidth function diverges in the tails, or converges slowly")
    return [float(score.weights @ bias**2), float(score.weights @ variance)]


def _geometric_mean(values: Any) -> float:
    return float(np.exp(np.mean(np.log(values))))


def _measure(
    estimator: Any, score: scoring.Score, level: float | None, selects: bool, X: np.ndarray, y: np.ndarray | None
) -> tuple[np.ndarray, float | None, dict[str, float]]:
    """One replication's errors at the points, the share of the design that its intervals cover, and its bandwidths."""
    fit = clone(estimator).fit(X, y)
    values, covered, truth = estimate(fit, score.points), None, score.truth / score.gain
    if level is not None and (bounds := _interval(fit, score.points, level)):
        covered = float(score.shares @ ((bounds[0] <= truth) & (truth <= bounds[1])))
    chosen = {}
    if selects and getattr(fit, "h0_", None) is not None:
        chosen["h0"] = float(fit.h0_)
        if getattr(fit, "rounds_", None):
            chosen["h_v"] = _geometric_mean(fit.rounds_[-1].h_v)
    elif selects and hasattr(fit, "bandwidth_"):
        chosen["h"] = _geometric_mean(fit.bandwidth_)
    return (values - truth) * score.gain, covered, chosen


def estimate(fit: Any, points: np.ndarray) -> np.ndarray:
    if hasattr(fit, "predict_proba"):
        values = fit.predict_proba(points)[:, 1]
    else:
        values = fit.pdf(points) if hasattr(fit, "pdf") else fit.predict(points)
    if not np.isfinite(values).all():
        raise ArithmeticError(f"the estimate is not finite at {np.count_nonzero(~np.isfinite(values))} points")
    return values


def _interval(fit: Any, points: np.ndarray, level: float) -> Sequence[np.ndarray] | None:
    """The estimator's own interval, or else a normal one from its standard error."""
    if hasattr(fit, "predict_interval"):
        return [end[:, 1] if end.ndim == 2 else end for end in fit.predict_interval(points, level=level)]
    if not (hasattr(fit, "pdf") or hasattr(fit, "definition")):
        return None
    from statistics import NormalDist

    values, se = (fit.pdf if hasattr(fit, "pdf") else fit.predict)(points, return_std=True)
    reach = NormalDist().inv_cdf((1 + level) / 2) * se
    return values - reach, values + reach


def mean_of(values: Any, theory: float | None = None) -> Measured:
    if len(values) < 2:
        return Measured(theory=theory)
    return Measured(float(np.mean(values)), float(np.std(values, ddof=1) / math.sqrt(len(values))), theory)


def _median_of(values: list[float], theory: float | None) -> Measured:
    """The standard error is half the distance between the order statistics one binomial deviation either side."""
    low, middle, high = np.quantile(values, 0.5 + np.array([-0.5, 0, 0.5]) / math.sqrt(len(values)))
    return Measured(float(middle), float(high - low) / 2, theory)


def _summarized(outcomes: list[Any], score: scoring.Score, theory: dict[str, Any]) -> dict[str, Any]:
    count = len(outcomes)
    errors = np.array([error for error, _, _ in outcomes]).reshape(count, len(score.points))
    bias = errors.mean(axis=0) if count > 1 else np.full(len(score.points), np.nan)
    deviations = (errors - bias) ** 2 * count / max(count - 1, 1)
    ise, spread = (errors**2 * score.weights).sum(axis=1), (deviations * score.weights).sum(axis=1)
    chosen = [bandwidths for _, _, bandwidths in outcomes]
    variance = mean_of(spread, theory.get("variance"))
    return {
        "mise": mean_of(ise, theory.get("mise")),
        # The MISE less the variance is unbiased, where the square of the mean error is not. It can fall below zero.
        "squared_bias": mean_of(ise - spread, theory.get("squared_bias")),
        "variance": variance if count > 2 else replace(variance, se=None),  # two lie equally far from their mean
        "coverage": mean_of([covered for _, covered, _ in outcomes if covered is not None], theory["coverage"]),
        "bandwidths": {
            name: _median_of([each[name] for each in chosen if name in each], theory.get(name))
            for name in (chosen[0] if count > 1 else ())
        },
        "ise": ise,
        "pointwise_bias": bias,
        "pointwise_variance": deviations.mean(axis=0) if count > 1 else bias,
    }
