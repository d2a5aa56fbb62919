"""A [[simulation]] entry. The estimators, and with them numba, load only when it runs."""

from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

from vsderive.documents.fields import Fields
from vsderive.documents.studies.scenarios import Scenarios, check_scenario_name, place_of
from vsderive.errors import InputError, suggestion
from vsderive.risk import Scenario
from vsderive.risk.rules import RULES
from vsderive.risk.solution import located
from vsderive.risk.table import Cell, Table

_KEYS = (
    "label",
    "note",
    "scenario",
    "parameters",
    "n",
    "repeats",
    "seed",
    "drawn_on",
    "level",
    "target",
    "baseline",
    "estimators",
)
_TYPES = {
    "regressor": ("estimators.regressor", "KernelRegressor"),
    "classifier": ("estimators.classifier", "KernelClassifier"),
    "density": ("estimators.density", "KernelDensity"),
}
_DEFINING = ("degree", "derivative", "parameters")
_USUAL_TYPE = {"regression": "regressor", "binary": "classifier", "density": "density"}
_OWN_KEYS = ("title", "type", "definition", "rule", "eta", "grid")
_ARGUMENTS = (
    "bandwidth",
    "kernel",
    "degree",
    "region",
    "sphere",
    "as_published",
    "per_class",
    "priors",
    "full",
    "bounds",
    "derivative",
    "parameters",
    "family",
    "quantile",
)


@dataclass(frozen=True)
class SimulationStudy:
    label: str
    note: str
    place: str
    scenario: dict[str, Any]
    sizes: tuple[int, ...]
    repeats: int
    seed: int
    drawn_on: dict[str, Any] | None
    level: float | None
    target: Any
    baseline: str | None
    estimators: tuple[dict[str, Any], ...]

    def run(self, jobs: int | None = 1, scheduler: str | None = None, progress: bool = False) -> Table:
        from vsderive.risk.comparison import Entrant, compare, stacked
        from vsderive.risk.replication import Runner
        from vsderive.risk.simulation import Plan
        from vsderive.risk.wise import search_grid

        with located(self.place):
            scenario = Scenario(**self.scenario)
            plan = Plan(scenario, list(self.sizes), self.drawn_on, self.level)
            entrants = [
                Entrant(
                    entry["title"], _estimator(entry, scenario.kind), entry.get("rule"), entry.get("eta", "optimal")
                )
                for entry in self.estimators
                if "grid" not in entry
            ]
            with Runner(self.repeats, self.seed, jobs, scheduler, progress) as runner:
                runs = compare(plan, entrants, runner, self.target, self.baseline) if entrants else {}
                tables = []
                for entry in self.estimators:
                    title, kernel = entry["title"], entry.get("kernel", "gaussian")
                    if "grid" not in entry:
                        tables.append((title, runs[title].table()))
                        continue
                    with located(title):
                        grids = (
                            search_grid(scenario, entry["grid"], n, runner, kernel, self.drawn_on, title)
                            for n in self.sizes
                        )
                        tables += [(title, grid.table()) for grid in grids]
        return replace(stacked(tables), title=self.label, note=self.note)


def _estimator(entry: dict[str, Any], kind: str) -> Any:
    arguments = {key: entry[key] for key in _ARGUMENTS if key in entry}
    arguments |= {"eta": entry["eta"]} if "eta" in entry and "rule" not in entry else {}
    with located(entry["title"]):
        if "definition" in entry:
            from vsderive.custom import estimator as defined

            estimator = defined(entry["definition"], **{key: arguments[key] for key in _DEFINING if key in arguments})
        else:
            module, name = _TYPES[entry.get("type", _USUAL_TYPE[kind])]
            estimator = getattr(import_module(f"vsderive.{module}"), name)()
        for key in arguments.keys() - estimator.get_params():
            raise InputError(f"this estimator takes no {key!r}. {suggestion(key, estimator.get_params())}")
        return estimator.set_params(**arguments)


def _read_estimator(entry: Any, place: str) -> dict[str, Any]:
    fields = Fields(entry, place, (*_OWN_KEYS, *_ARGUMENTS))
    choices = [key for key in ("bandwidth", "rule", "grid") if key in fields]
    if len(choices) > 1:
        raise fields.error("give one of 'bandwidth', 'rule' and 'grid'")
    if "grid" in fields and entry.keys() - {"grid", "kernel", "title"}:
        raise fields.error("'grid' goes only with 'kernel' and 'title'")
    fields.text("definition", "")
    named = {key: fields.choice(key, known) for key, known in (("type", _TYPES), ("rule", RULES)) if key in fields}
    usual = ", ".join(f"{key} {Cell.label(value).text}" for key, value in entry.items() if key != "grid")
    return entry | named | {"title": fields.text("title", usual or ("grid" if "grid" in fields else "default"))}


def _distinctly_titled(entries: list[dict[str, Any]]) -> tuple[dict[str, Any], ...]:
    titles = [entry["title"] for entry in entries]
    return tuple(
        entry | {"title": f"{title} ({k + 1})"} if title in titles[:k] else entry
        for k, (entry, title) in enumerate(zip(entries, titles, strict=True))
    )


def read_simulation(entry: Any, number: int, scenarios: Scenarios) -> SimulationStudy:
    place = place_of("simulation", entry, number)
    fields = Fields(entry, place, _KEYS)
    check_scenario_name(fields, entry.get("scenario"), scenarios)
    scenario = scenarios[fields.text("scenario") if len(scenarios) > 1 else next(iter(scenarios))]
    parameters = scenario.get("parameters", {})
    Fields(fields.table("parameters", {}), f"{place}, parameters", parameters)
    sizes = fields.value("n", (int, list), "a sample size or a list of them")
    sizes = sizes if isinstance(sizes, list) else [sizes]
    if not sizes or not all(type(n) is int and n > 1 for n in sizes):
        raise fields.error(f"'n' must hold whole numbers of at least 2, not {sizes!r}")
    level = fields.value("level", (float, bool), "a number between 0 and 1, or false", 0.95)
    estimators = fields.entries("estimators") or [{}]
    return SimulationStudy(
        label=fields.text("label", f"simulation {number}"),
        note=fields.text("note", ""),
        place=place,
        scenario=scenario | {"parameters": parameters | fields.formulas("parameters")},
        sizes=tuple(sizes),
        repeats=fields.integer("repeats", 200),
        seed=fields.integer("seed", 0),
        drawn_on=fields.table("drawn_on", None),
        level=None if level is False else level,
        target=fields.value("target", (str, int, float), "a formula", None),
        baseline=fields.text("baseline", None),
        estimators=_distinctly_titled(
            [_read_estimator(each, f"{place}, estimator {k}") for k, each in enumerate(estimators, 1)]
        ),
    )
