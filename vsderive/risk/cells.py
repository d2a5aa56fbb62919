"""One cell of a table: from its settings to a scenario, a risk and a number."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

import sympy as sp

from vsderive.errors import InputError, suggestion
from vsderive.language import Scope, read_expression
from vsderive.risk.labels import MODEL_KEYS
from vsderive.risk.model import Model
from vsderive.risk.parameters import checked_parameters, declared_by
from vsderive.risk.quadrature import Estimate
from vsderive.risk.result import Risk
from vsderive.risk.rules import RULES
from vsderive.risk.scenario import Scenario
from vsderive.risk.solution import Kinked, NoAnswer
from vsderive.risk.table import Cell

Settings = Mapping[str, Any]

SCENARIO_KEYS = (
    "m",
    "variance",
    "density",
    "f1",
    "f0",
    "prior",
    "response",
    "domain",
    "normalize",
    "weight",
    "errors",
    "at",
)
KEYS = ("scenario", *SCENARIO_KEYS, "rule", "eta", "target", "piecewise", *MODEL_KEYS, "n")
HEADINGS = {
    "amise": "AMISE",
    "squared_bias": "squared bias",
    "integrated_variance": "integrated variance",
    "variance_min": "least variance",
    "variance_max": "greatest variance",
    "ratio": "ratio to fixed",
    "h": "h",
}
EXACT_HEADINGS = {"mise": "exact MISE", "least_mise": "least exact MISE", "least_mise_h": "its h"}
_FLOAT_DIGITS = 10  # past these, one dimension turns to mpmath
_NAMES = {
    quantity + (f"_{rule}" if rule else ""): (quantity, rule)
    for quantity in (*HEADINGS, *EXACT_HEADINGS, "h_0", "h_1", "h_2", "h_3")
    for rule in (None, *RULES, "baseline")
}


@cache
def _formula(text: str) -> sp.Expr:
    try:
        return read_expression(text, Scope(declare=dict.fromkeys(_NAMES, "real")))
    except InputError as error:
        raise InputError(
            f"a column shows {', '.join(HEADINGS | EXACT_HEADINGS)}, exact, or a formula in them: {error}"
        ) from error


def _quantities(show: str) -> list[tuple[str, str | None]]:
    """What a column is made of: each quantity, with its rule if it names one."""
    if show == "exact":
        return [("amise", None)]
    return [_NAMES[name] for name in ([show] if show in _NAMES else map(str, _formula(show).free_symbols))]


def needs_rule(show: str) -> bool:
    return any(rule in (None, "baseline") and not quantity.startswith("least") for quantity, rule in _quantities(show))


def uses_baseline(show: str) -> bool:
    return any(rule == "baseline" for _, rule in _quantities(show))


def shows_a_risk(show: str) -> bool:
    return not all(quantity.startswith("h") for quantity, _ in _quantities(show))


def changes_with_n(show: str) -> bool:
    return any(quantity != "ratio" for quantity, _ in _quantities(show))


def _own_parameters(settings: Settings) -> dict[str, Any]:
    """The parameters of the estimator, as against those of the scenario. A setting of the same name overrides each."""
    given = checked_parameters(settings.get("parameters"))
    return {**given, **{name: settings[name] for name in parameter_names(settings) if name in settings}}


def parameter_names(settings: Settings) -> list[str]:
    return [*checked_parameters(settings.get("parameters")), *declared_by(settings.get("estimator"))]


def _method(settings: Settings) -> dict[str, Any]:
    return {key: settings[key] for key in MODEL_KEYS if key in settings} | {"parameters": _own_parameters(settings)}


class Cells:
    """Computes cells. `scenarios` holds arguments of `Scenario` by name, and each scenario is built once.

    `parameters` names those of the table's estimators, and `built` has scenarios that need not be built again.
    """

    def __init__(
        self, scenarios: Mapping[str, Settings], digits: int, parameters: Collection[str], built: Collection[Scenario]
    ) -> None:
        self._arguments, self._digits, self._keys = scenarios, digits, {*KEYS, *parameters}
        self._scenarios = {repr(scenario.arguments): scenario for scenario in built}
        self.remarks: set[str] = set()

    def arguments(self, settings: Settings) -> dict[str, Any]:
        name = settings.get("scenario", next(iter(self._arguments)) if len(self._arguments) == 1 else None)
        if not isinstance(name, str) or name not in self._arguments:
            raise InputError(
                f"scenario must be one of {', '.join(self._arguments) or '(none is defined)'}, not {name!r}"
            )
        arguments = dict(self._arguments[name])
        parameters = dict(arguments.get("parameters") or {})
        if taken := parameters.keys() & {*KEYS, "title"}:
            raise InputError(f"a table cannot tell the parameter {min(taken)} from its own setting; rename it")
        known = {key for each in self._arguments.values() for key in each.get("parameters") or ()} | self._keys
        for key in settings.keys() - known - {"title", "baseline"}:
            raise InputError(f"{key!r} is neither a setting nor a parameter. {suggestion(str(key), sorted(known))}")
        arguments |= {key: settings[key] for key in SCENARIO_KEYS if key in settings}
        arguments["parameters"] = {key: settings.get(key, value) for key, value in parameters.items()}
        return arguments

    def scenario(self, settings: Settings) -> Scenario:
        arguments = self.arguments(settings)
        if repr(arguments) not in self._scenarios:
            self._scenarios[repr(arguments)] = Scenario(**arguments)
        return self._scenarios[repr(arguments)]

    def usual_rules(self, settings: Settings) -> list[dict[str, str]]:
        arguments = self.arguments(settings)
        if isinstance(arguments["domain"], Mapping) and len(arguments["domain"]) > 1:
            both = [{"rule": "vs", "eta": "equal"}, {"rule": "vs", "eta": "optimal"}]
            return [{"rule": "fixed"}, {"rule": "diagonal"}, {"rule": "var"}, *both]
        classes = arguments.get("f1") is not None or arguments.get("response") == "binary"
        usual = settings.get("estimator", "binary") == "binary" and not {"degree", "derivative"} & settings.keys()
        pair = ["pair"] * (classes and usual)
        return [{"rule": rule} for rule in ("fixed", *pair, "var", "vs")]

    def model(self, settings: Settings) -> Model:
        return self.scenario(settings).model(**_method(settings))

    def risk(self, settings: Settings, rule: str | None = None) -> Risk:
        method = _method(settings) | {key: settings[key] for key in ("eta", "target", "piecewise") if key in settings}
        rule = rule or settings.get("rule", "vs" if "eta" in method else "fixed")
        if rule != "vs":
            method.pop("eta", None)
        return self.scenario(settings).amise(rule, **method)

    def cell(self, show: str, settings: Settings) -> Cell:
        digits = self._digits
        if show == "exact":
            return Cell(str(self.risk(settings).exact()))
        if show not in _NAMES:
            estimate = self._propagated(_formula(show), settings)
            return Cell.bounded(estimate.value, estimate.error, digits)
        quantity, rule = _NAMES[show]
        if quantity == "amise" and rule != "baseline" and digits > _FLOAT_DIGITS and self.scenario(settings).dim == 1:
            risk = self.risk(settings, rule)
            if risk.rule != "pair":
                value = risk.evalf(digits, settings.get("n", 1))
                return Cell(str(value), float(value), float(value) * 10.0 ** -min(digits - 1, 15))
        cells = [Cell.bounded(each.value, each.error, digits) for each in self._values(show, settings)]
        return cells[0] if len(cells) == 1 else Cell(", ".join(cell.text for cell in cells))

    def _values(self, name: str, settings: Settings) -> tuple[Estimate, ...]:
        quantity, rule = _NAMES[name]
        if rule == "baseline":
            return self._values(quantity, self._baseline(settings))
        if quantity in EXACT_HEADINGS:
            return self._exact(quantity, rule, settings)
        n = settings.get("n", 1)
        try:
            risk = self.risk(settings, rule)
        except Kinked:
            if not quantity.startswith("h"):
                raise
            # Papers print such a bandwidth, and it is still the value of the rule's formula.
            risk = self.risk({**settings, "piecewise": True}, rule)
            self.remarks.add("A bandwidth here leaves out a kink: it is that of the formula, taken piece by piece.")
        if not quantity.startswith("h_"):
            return risk.bounded(quantity, n)
        if chosen := risk.bounded("h", n)[int(quantity[2:]) :][:1]:
            return chosen
        raise InputError(f"the rule {risk.rule!r} has no bandwidth {quantity}")

    def _baseline(self, settings: Settings) -> Settings:
        if (baseline := settings.get("baseline")) is None:
            raise NoAnswer("this row has no baseline to be compared with")
        if "n" not in settings and self.model(settings).rate != self.model(baseline).rate:
            raise NoAnswer("its rate is not the baseline's, so the comparison depends on n; give n")
        return baseline

    def _exact(self, quantity: str, rule: str | None, settings: Settings) -> tuple[Estimate, ...]:
        if "n" not in settings:
            raise InputError(f"the column {quantity} needs n")
        h: Any = "optimal"
        if quantity == "mise":
            risk = self.risk({**settings, "piecewise": True}, rule)
            if risk.rule not in ("fixed", "diagonal"):
                raise NoAnswer("an exact MISE needs a bandwidth that is one number on each axis")
            h = [each.value for each in risk.bounded("h", settings["n"])]
        mise = self.scenario(settings).mise(h, settings["n"], target=settings.get("target"), **_method(settings))
        return (Estimate(mise.h[0], 1e-4 * mise.h[0]) if quantity == "least_mise_h" else mise.bounded,)

    def _propagated(self, formula: sp.Expr, settings: Settings) -> Estimate:
        inputs = {}
        for symbol in formula.free_symbols:
            found = self._values(symbol.name, settings)
            if len(found) != 1:
                raise InputError(f"{symbol} is not one number under this rule; a formula can use h_0, h_1, ...")
            inputs[symbol] = found[0]

        def at(signs: Sequence[int]) -> float:
            moved = zip(inputs.items(), signs, strict=True)
            value = formula.xreplace({name: sp.Float(x.value + sign * x.error) for (name, x), sign in moved}).evalf()
            if not value.is_real:
                raise NoAnswer(f"{formula} has no finite real value here")
            return float(value)

        value = at([0] * len(inputs))
        shifts = [[[sign * (i == k) for i in range(len(inputs))] for sign in (-1, 1)] for k in range(len(inputs))]
        error = sum(max(abs(at(signs) - value) for signs in pair) for pair in shifts)
        return Estimate(value, 1.5 * error + 1e-14 * abs(value))
