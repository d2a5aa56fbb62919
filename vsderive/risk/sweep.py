"""Tables of AMISE. Each cell takes the table's settings, then its row's, then its column's."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from typing import Any

import sympy as sp

from vsderive.errors import InputError, suggestion
from vsderive.language import Scope, read_expression
from vsderive.risk.exact import MOST_DIGITS
from vsderive.risk.quadrature import Estimate, NoIntegral
from vsderive.risk.result import Risk
from vsderive.risk.rules import RULES
from vsderive.risk.scenario import Scenario
from vsderive.risk.solution import NoAnswer
from vsderive.risk.table import Cell, Table
from vsderive.theory.kernels import whole_number

Settings = Mapping[str, Any]

SCENARIO_KEYS = ("m", "variance", "density", "f1", "f0", "prior", "response", "domain", "normalize")
METHOD_KEYS = ("rule", "eta", "estimator", "degree", "derivative", "kernel", "weight", "tolerance")
KEYS = ("scenario", *SCENARIO_KEYS, *METHOD_KEYS, "n")
HEADINGS = {
    "amise": "AMISE",
    "squared_bias": "squared bias",
    "integrated_variance": "integrated variance",
    "variance_min": "least variance",
    "variance_max": "greatest variance",
    "ratio": "ratio to fixed",
    "h": "h",
}
MOST_CELLS = 20_000
_FLOAT_DIGITS = 10  # past these, one dimension turns to mpmath


@dataclass(frozen=True)
class Column:
    """`show` is a quantity, "exact", or a formula in quantities."""

    show: str
    title: str | None = None
    settings: Settings = field(default_factory=dict)


def tabulate(
    scenarios: Mapping[str, Settings],
    settings: Settings,
    rows: Sequence[Settings] = (),
    sweep: Mapping[str, Sequence[Any]] | None = None,
    columns: Sequence[Column] = (),
    digits: int = 6,
) -> Table:
    """One line for each of `rows` with each combination in `sweep`. `scenarios` holds arguments of `Scenario`."""
    sweep, columns = sweep or {}, columns or [Column(name) for name in HEADINGS]
    solver = _Solver(scenarios, whole_number(digits, "digits", 1, MOST_DIGITS))
    lines = _lines(rows or [{}], sweep, len(columns))
    stated = [{**settings, **line, **column.settings} for line in lines for column in columns]
    if not any({"rule", "eta"} & each.keys() for each in stated) and any(_needs_rule(c.show) for c in columns):
        first = columns[0].settings
        lines = [line | rule for line in lines for rule in solver.usual_rules({**settings, **line, **first})]

    # A row's title stands for the row's own settings.
    hidden = {key for row in rows for key in row if key != "title"}
    shown = dict.fromkeys(key for line in lines for key in line if "title" not in line or key not in hidden)
    keys = sorted(shown, key=lambda key: key != "title")
    numbers = [solver.row(line, settings, columns) for line in lines]
    if all(cell.value is not None and math.isnan(cell.value) for row in numbers for cell in row):
        raise InputError(next(iter(solver.reasons)))
    headings = [HEADINGS.get(column.show, column.show) if column.title is None else column.title for column in columns]
    return Table(
        "",
        (*("" if key == "title" else key for key in keys), *headings),
        tuple(
            (*(Cell.label(line.get(key, "")) for key in keys), *row) for line, row in zip(lines, numbers, strict=True)
        ),
        remarks=tuple(f"[{number}] {reason}" for reason, number in solver.reasons.items()),
    )


def _lines(rows: Sequence[Settings], sweep: Mapping[str, Sequence[Any]], width: int) -> list[dict[str, Any]]:
    for name, values in sweep.items():
        if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
            raise InputError(f"sweep: {name} needs a list of values, not {values!r}")
    if len(rows) * math.prod(map(len, sweep.values())) * width > MOST_CELLS:
        raise InputError(f"a table may have at most {MOST_CELLS:,} cells")
    return [{**row, **dict(zip(sweep, each, strict=True))} for row in rows for each in product(*sweep.values())]


_NAMES = {
    quantity + (f"_{rule}" if rule else ""): (quantity, rule)
    for quantity in (*HEADINGS, "h_0", "h_1", "h_2", "h_3")
    for rule in (None, *RULES)
}


@cache
def _formula(text: str) -> sp.Expr:
    try:
        return read_expression(text, Scope(declare=dict.fromkeys(_NAMES, "real")))
    except InputError as error:
        raise InputError(f"a column shows {', '.join(HEADINGS)}, exact, or a formula in them: {error}") from error


def _needs_rule(show: str) -> bool:
    names = [show] if show in _NAMES else [] if show == "exact" else [each.name for each in _formula(show).free_symbols]
    return show == "exact" or any(_NAMES[name][1] is None for name in names)


class _Solver:
    def __init__(self, scenarios: Mapping[str, Settings], digits: int) -> None:
        self._arguments, self._digits = scenarios, digits
        self.reasons: dict[str, int] = {}  # why a cell has no number, and the mark that it shows
        self._scenarios: dict[str, Scenario] = {}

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
        known = {key for each in self._arguments.values() for key in each.get("parameters") or ()} | set(KEYS)
        for key in settings.keys() - known - {"title"}:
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

    def risk(self, settings: Settings, rule: str | None = None) -> Risk:
        method = {key: settings[key] for key in METHOD_KEYS if key in settings}
        method["rule"] = rule or method.get("rule", "vs" if "eta" in method else "fixed")
        if method["rule"] != "vs":
            method.pop("eta", None)
        return self.scenario(settings).amise(**method)

    def row(self, line: Settings, settings: Settings, columns: Sequence[Column]) -> list[Cell]:
        own, cells = {key: value for key, value in line.items() if key != "title"}, []
        for column in columns:
            try:
                cells.append(self._cell(column.show, {**settings, **own, **column.settings}, self._digits))
            except (NoIntegral, NoAnswer) as error:
                cells.append(Cell(f"[{self.reasons.setdefault(str(error), len(self.reasons) + 1)}]", math.nan))
            except InputError as error:
                where = line.get("title") or ", ".join(
                    f"{key} = {Cell.label(value).text}" for key, value in own.items()
                )
                raise InputError(f"{where}: {error}" if where else str(error)) from error
        return cells

    def _cell(self, show: str, settings: Settings, digits: int) -> Cell:
        if show == "exact":
            return Cell(str(self.risk(settings).exact()))
        if show not in _NAMES:
            estimate = self._propagated(_formula(show), settings)
            return Cell.bounded(estimate.value, estimate.error, digits)
        quantity, rule = _NAMES[show]
        risk, n = self.risk(settings, rule), settings.get("n", 1)
        if quantity == "amise" and digits > _FLOAT_DIGITS and self.scenario(settings).dim == 1 and risk.rule != "pair":
            value = risk.evalf(digits, n)
            return Cell(str(value), float(value), float(value) * 10.0 ** -min(digits - 1, 15))
        cells = [Cell.bounded(each.value, each.error, digits) for each in _quantity(risk, quantity, n)]
        return cells[0] if len(cells) == 1 else Cell(", ".join(cell.text for cell in cells))

    def _propagated(self, formula: sp.Expr, settings: Settings) -> Estimate:
        inputs = {}
        for symbol in formula.free_symbols:
            quantity, rule = _NAMES[symbol.name]
            found = _quantity(self.risk(settings, rule), quantity, settings.get("n", 1))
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


def _quantity(risk: Risk, name: str, n: Any) -> tuple[Estimate, ...]:
    if not name.startswith("h_"):
        return risk.bounded(name, n)
    if chosen := risk.bounded("h", n)[int(name[2:]) :][:1]:
        return chosen
    raise InputError(f"the rule {risk.rule!r} has no bandwidth {name}")
