"""A scenario: the true functions and the domain, from which AMISE tables and simulations follow."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from vsderive.errors import InputError, suggestion
from vsderive.risk.labels import check_baseline, compared, read_settings
from vsderive.risk.model import Method, Model
from vsderive.risk.parameters import read_parameters
from vsderive.risk.population import read_population
from vsderive.risk.positivity import require_positive, require_real
from vsderive.risk.reader import Reader
from vsderive.risk.result import Risk, read_size
from vsderive.risk.rules import read_eta, read_rule, solve
from vsderive.risk.sampling import MOST_POINTS, Sampler
from vsderive.risk.table import Table
from vsderive.risk.targets import Target, shared_target
from vsderive.theory.definitions import built_in_name
from vsderive.theory.kernels import whole_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from vsderive.risk.mise import ExactRisk, Mise
    from vsderive.risk.wise import WiseGrid

Formula = Any  # text, a number or a sympy expression
Domain = Mapping[str, Sequence[Formula]]

_USUAL_ESTIMATOR = {"regression": "nadaraya-watson", "binary": "binary", "density": "density"}
_NAMED = ("m", "f", "sigma2")


class Scenario:
    """A distribution of (X, Y) on a box of 1 to 4 dimensions, whose ends may be infinite.

    Give `m` and `variance` for regression, with normal `errors` or others such as "StudentT(5)"; `m` with
    `response="poisson"` for counts; `density` alone for density estimation; and for binary regression either the class
    densities `f1` and `f0` with the `prior` of class 1, or `m` with `response="binary"`.
    A density need not integrate to 1, and the default is uniform. Formulas may use `parameters`.
    Every estimator's error is integrated against the same `weight`: by default 1 for a density, and otherwise f.
    With `at`, the error is taken at that one point instead.
    """

    def __init__(
        self,
        m: Formula = None,
        variance: Formula = None,
        density: Formula = None,
        domain: Domain | None = None,
        *,
        f1: Formula = None,
        f0: Formula = None,
        prior: Formula = None,
        response: str | None = None,
        parameters: Mapping[str, Formula] | None = None,
        normalize: bool = True,
        weight: Formula = None,
        errors: str | None = None,
        at: Formula | Sequence[Formula] = None,
    ) -> None:
        given = {"m": m, "variance": variance, "density": density, "f1": f1, "f0": f0, "prior": prior}
        given |= {"response": response, "normalize": normalize, "errors": errors, "at": at}
        self.reader = Reader(domain, {} if parameters is None else parameters)
        self.population = read_population(self.reader, self.reader.region(domain or {}), given)
        self.arguments = given | {"domain": dict(domain or {}), "parameters": dict(parameters or {})}
        self.arguments["weight"], self._weight = weight, self._read_weight(weight)
        self._models: dict[Any, Model] = {}
        self._samplers: dict[str, Sampler] = {}

    @property
    def dim(self) -> int:
        return self.population.region.dim

    @property
    def kind(self) -> str:
        """One of "regression", "binary" and "density"."""
        return self.population.kind

    def __repr__(self) -> str:
        shown = {key: value for key, value in self.arguments.items() if value is not None and value is not True}
        shown = {key: value for key, value in shown.items() if key != "parameters" or value}
        return f"Scenario({', '.join(f'{key}={value!r}' for key, value in shown.items())})"

    def amise(
        self,
        rule: str = "fixed",
        kernel: Any = "gaussian",
        eta: Any = "optimal",
        *,
        target: Formula = None,
        piecewise: bool = False,
        baseline: str | None = None,
        **options: Any,
    ) -> Any:
        """The AMISE under a rule: "fixed", "diagonal", "full", "pair", "var" or "vs". `options` go to `model`.

        `eta`, for "vs", is "optimal", "equal", or the exponents of the axes, which sum to 1. An estimator that does not
        tend to the `target`, if one is given, is refused. So is a jump or a kink that slows the rate, unless
        `piecewise` asks for each piece to be differentiated by itself.

        The result is a `Risk`. If `estimator` has labels, as {"NW": "avg(Y)/avg(1)", ...}, it is one for each label.
        """
        labelled = options.pop("estimators", None)
        if labelled is not None or isinstance(options.get("estimator"), Mapping | list):
            common = {"rule": rule, "kernel": kernel, "eta": eta, "target": target, "piecewise": piecewise}
            return compared(self, options.pop("estimator", None) or labelled, baseline, common | options)
        check_baseline(baseline, [])
        rule = read_rule(rule)
        if rule != "vs" and not (isinstance(eta, str) and eta == "optimal"):
            raise InputError(f"eta goes with the rule 'vs', not with {rule!r}")
        shares, model = read_eta(eta, self.dim), self.model(kernel, **options)
        model.require_expansion(self.target(target), piecewise)
        return Risk(rule, model, solve(model, rule, shares))

    def mise(self, h: Any, n: float, kernel: Any = "gaussian", *, target: Formula = None, **options: Any) -> "Mise":
        """The exact MISE of an estimator that is linear in the data, such as a density estimate.

        `h` is a number, one for each axis, or "optimal" for the best number. The result is a float with the attributes
        `h`, `squared_bias`, `integrated_variance` and `error`. `options` go to `model`.
        """
        from vsderive.risk.mise import read_bandwidths

        optimal = h is None or (isinstance(h, str) and h == "optimal")
        widths, size = None if optimal else read_bandwidths(h, self.dim), read_size(n)
        risk = self._exact(self.model(kernel, **options), self.target(target))
        return risk.least(size) if widths is None else risk.at(widths, size)

    def break_even(
        self, estimator: Any, baseline: Any = None, *, lasting: bool = False, target: Formula = None, **options: Any
    ) -> int:
        """The least n at which one linear estimator has a smaller exact MISE than another, each at its best h.

        Each is a definition, or settings such as {"kernel": ...}. The baseline is by default the usual estimator.
        A lead at a small n may be lost again; `lasting` asks for the n from which it is kept.
        """
        from vsderive.risk.mise import first_win

        pairs = {"the estimator": estimator, "the baseline": {} if baseline is None else baseline}
        models = [self.model(**options | read_settings(each, label)) for label, each in pairs.items()]
        shared = self.target(target) or shared_target([model.limit for model in models[::-1]], self.population)
        return first_win(self._exact(models[0], shared), self._exact(models[1], shared), lasting)

    def _exact(self, model: Model, target: Target | None) -> "ExactRisk":
        from vsderive.risk.mise import ExactRisk

        key = "exact", (target or model.limit).formula
        if key not in model.solutions:
            model.solutions[key] = ExactRisk(model, key[1])
        return model.solutions[key]

    def target(self, target: Formula | Target) -> Target | None:
        """A formula in the variables and in m, f and sigma2, such as "diff(m, x)"."""
        if target is None or isinstance(target, Target):
            return target
        functions = self.population.functions
        formula = self.reader.formula(
            "target", target, **{name: functions[name] for name in _NAMED if name in functions}
        )
        require_real("target", formula.xreplace(self.population.names), self.population.region)
        return Target(str(target), formula)

    def model(
        self,
        kernel: Any = "gaussian",
        *,
        estimator: str | None = None,
        degree: int | None = None,
        derivative: Any = None,
        parameters: Mapping[str, Formula] | None = None,
        weight: Formula = None,
        tolerance: float | None = None,
    ) -> Model:
        """An estimator's leading terms here. `estimator`, `degree` and `derivative` are those of `vd.derive`.

        `parameters` gives values to the definition's constants and functions.
        `weight` replaces the scenario's weight, and may use `f`. `tolerance` is the relative error to aim for.
        """
        if estimator is None:
            estimator = _USUAL_ESTIMATOR[self.kind]
            if self.kind != "density" and (degree is not None or derivative):
                estimator = "local-polynomial"
        elif isinstance(estimator, str):
            estimator = built_in_name(estimator) or estimator
        if tolerance is not None and not (isinstance(tolerance, Real) and 1e-14 <= tolerance <= 0.01):
            raise InputError(f"tolerance must be a number from 1e-14 to 0.01, not {tolerance!r}")
        values, known = read_parameters(estimator, parameters, self.reader, self.population.region)
        orders = tuple(derivative) if isinstance(derivative, list) else derivative
        method = Method(estimator, kernel, degree, orders, tuple(values.items()))
        try:
            key = (method, repr(weight), tolerance, tuple(known.items()), hash(method))
        except TypeError:
            raise InputError(f"these do not name an estimator and a kernel: {vars(method)}") from None
        if key not in self._models:
            formula = self._weight if weight is None else self._read_weight(weight)
            self._models[key] = Model(self.population, method, formula, tolerance, known)
        return self._models[key]

    def _read_weight(self, weight: Formula) -> Any:
        if weight is None:
            return None
        formula = self.reader.formula("weight", weight, f=self.population.functions["f"])
        require_positive("weight", formula, self.population.region, self.population.names, or_zero=True)
        return formula

    def table(
        self,
        sweep: Mapping[str, Sequence[Any]] | None = None,
        columns: Sequence[str] | Mapping[str, str] = (),
        digits: int = 6,
        **settings: Any,
    ) -> Table:
        """One row for each combination in `sweep`, and for each usual rule if none is named.

        `sweep` and `settings` take the arguments of the scenario and of `amise`, the parameters, and `n`.
        With labelled `estimators` there is a row for each, and with a `baseline` among them a column of ratios.
        """
        from vsderive.risk.sweep import Column, tabulate

        if not isinstance(sweep, Mapping | None):
            raise InputError(f"sweep must be names with lists of values, such as {{'rule': ['vs']}}, not {sweep!r}")
        if isinstance(columns, Mapping):
            chosen = [Column(show, title) for title, show in columns.items()]
        else:
            chosen = [Column(show) for show in ([columns] if isinstance(columns, str) else columns)]
        return tabulate({"": self.arguments}, settings, sweep=sweep, columns=chosen, digits=digits, built=[self])

    def plot(self, rules: Sequence[str] = ("fixed", "var", "vs"), n: float = 500, **options: Any) -> "Figure":
        """Each rule's bandwidth, squared bias and variance: curves for p = 1, maps for p = 2."""
        from vsderive.risk.plots import plot_rules

        return plot_rules(self, [rules] if isinstance(rules, str) else list(rules), n, options)

    def plot_eta(self, etas: Sequence[float] | None = None, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """For p = 2, the AMISE against a constant η₀, beside that of η* and of the fixed bandwidth."""
        from vsderive.risk.plots import plot_eta

        return plot_eta(self, np.linspace(-0.5, 1.5, 41) if etas is None else etas, ax, options)

    def sample(self, n: int, seed: Any = None, drawn_on: Domain | None = None) -> tuple[np.ndarray, np.ndarray | None]:
        """X of shape (n, p), and y, which is None for a density.

        With a wider domain `drawn_on`, enough points are drawn there that n are expected in the scenario's own.
        """
        count = whole_number(n, "n", 1, MOST_POINTS)
        try:
            generator = np.random.default_rng(seed)
        except (TypeError, ValueError):
            raise InputError(f"seed must be a whole number of at least 0, not {seed!r}") from None
        return self.sampler(drawn_on).draw(count, generator)

    def sampler(self, drawn_on: Domain | None = None) -> Sampler:
        if not isinstance(drawn_on, Mapping | None):
            raise InputError(f"drawn_on must give the ends of variables, such as {{'x': (-3, 3)}}, not {drawn_on!r}")
        domain: Any = self.arguments["domain"]
        for name in (drawn_on or {}).keys() - domain.keys():
            raise InputError(f"drawn_on: there is no variable {name!r}. {suggestion(str(name), domain)}")
        if repr(drawn_on) not in self._samplers:
            wider = self.reader.region({**domain, **drawn_on}, "drawn_on") if drawn_on else None
            self._samplers[repr(drawn_on)] = Sampler(self.population, wider)
        return self._samplers[repr(drawn_on)]

    def simulate(
        self,
        estimator: Any,
        n: int | Sequence[int] = 500,
        repeats: int = 200,
        seed: int = 0,
        n_jobs: int | None = None,
        *,
        rule: str | None = None,
        eta: Any = "optimal",
        target: Formula = None,
        baseline: str | None = None,
        drawn_on: Domain | None = None,
        level: float | None = 0.95,
        scheduler: str | None = None,
        progress: bool | None = None,
    ) -> Any:
        """The Monte Carlo bias, variance, MISE and coverage of an estimator, beside the theory. A list of n gives one
        result for each. So do labelled estimators, as {"cv": KernelRegressor(), ...}; one may be the `baseline`.

        `rule` gives the estimator that rule's theoretical bandwidth in place of its own. `level=None` skips intervals.
        `target` is what it is scored against, by default its own limit. `scheduler` is the address of a Dask cluster.
        The seed alone fixes the results.
        """
        from vsderive.risk.replication import Runner
        from vsderive.risk.simulation import Plan, simulate

        plan = Plan(self, np.ravel(np.array(n, dtype=object)).tolist(), drawn_on, level)
        with Runner(repeats, seed, n_jobs, scheduler, progress) as runner:
            if isinstance(estimator, Mapping):
                from vsderive.risk.comparison import Entrant, compare

                entrants = [Entrant(str(label), each, rule, eta) for label, each in estimator.items()]
                return compare(plan, entrants, runner, target, baseline).for_sizes(n)
            check_baseline(baseline, [])
            results = simulate(plan, estimator, runner, rule, eta, target=self.target(target))
        return results if np.ndim(n) else results[0]

    def wise_grid(
        self,
        bandwidths: Sequence[float],
        n: int = 500,
        repeats: int = 50,
        seed: int = 0,
        n_jobs: int | None = None,
        *,
        kernel: Any = "gaussian",
        drawn_on: Domain | None = None,
        scheduler: str | None = None,
        progress: bool | None = None,
    ) -> "WiseGrid":
        """Jung and Kang's grid search: the weighted integrated squared error at each pair (a, c) of `bandwidths`."""
        from vsderive.risk.replication import Runner
        from vsderive.risk.wise import search_grid

        with Runner(repeats, seed, n_jobs, scheduler, progress) as runner:
            return search_grid(self, bandwidths, n, runner, kernel, drawn_on)
