"""A [[simulation]] entry. The estimators, and with them numba, load only when it runs."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from vsderive.documents.fields import Fields
from vsderive.documents.studies.scenarios import Scenarios, check_scenario_name, place_of
from vsderive.errors import InputError, suggestion
from vsderive.risk import Scenario
from vsderive.risk.rules import RULES
from vsderive.risk.solution import located
from vsderive.risk.table import Cell, Table

_KEYS = ("label", "note", "scenario", "parameters", "n", "repeats", "seed", "drawn_on", "level", "target", "estimators")
_TYPES = {
    "regressor": ("estimators.regressor", "KernelRegressor"),
    "classifier": ("estimators.classifier", "KernelClassifier"),
    "density": ("estimators.density", "KernelDensity"),
}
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
    estimators: tuple[dict[str, Any], ...]

    def run(self, jobs: int | None = 1, scheduler: str | None = None, progress: bool = False) -> Table:
        from vsderive.risk.replication import Runner
        from vsderive.risk.scoring import target_of
        from vsderive.risk.simulation import COLUMNS

        rows, remarks, failures = [], [], 0
        with located(self.place):
            scenario = Scenario(**self.scenario)
            estimators = [_estimator(entry, scenario.kind) for entry in self.estimators]
            simulated = {entry["title"]: each for entry, each in zip(self.estimators, estimators, strict=True)}
            target = target_of(scenario, simulated, self.target)
            with Runner(self.repeats, self.seed, jobs, scheduler, progress) as runner:
                for entry, estimator in zip(self.estimators, estimators, strict=True):
                    with located(entry["title"]):
                        tables = self._tables(entry, estimator, scenario, runner, target)
                    rows += [(Cell(entry["title"]), *row) for table in tables for row in table.cells]
                    remarks += [f"{entry['title']}: {remark}" for table in tables for remark in table.remarks]
                    failures += sum(table.failures for table in tables)
        return Table(self.label, ("estimator", *COLUMNS), tuple(rows), self.note, tuple(remarks), failures=failures)

    def _tables(
        self, entry: dict[str, Any], estimator: Any, scenario: Scenario, runner: Any, target: Any
    ) -> list[Table]:
        from vsderive.risk.simulation import simulate

        title = entry["title"]
        if "grid" in entry:
            from vsderive.risk.wise import search_grid

            grid, kernel = entry["grid"], estimator.kernel
            return [search_grid(scenario, grid, n, runner, kernel, self.drawn_on, title).table() for n in self.sizes]
        rule, eta = entry.get("rule"), entry.get("eta", "optimal")
        return [
            simulate(
                scenario, estimator, self.sizes, runner, rule, eta, self.drawn_on, self.level, title, target
            ).table()
        ]


def _estimator(entry: dict[str, Any], kind: str) -> Any:
    arguments = {key: entry[key] for key in _ARGUMENTS if key in entry}
    arguments |= {"eta": entry["eta"]} if "eta" in entry and "rule" not in entry else {}
    with located(entry["title"]):
        if "definition" in entry:
            from vsderive.custom import estimator as defined

            estimator = defined(entry["definition"], bandwidth=1.0)
        else:
            module, name = _TYPES[entry.get("type", _USUAL_TYPE[kind])]
            estimator = getattr(import_module(f"vsderive.{module}"), name)()
        for key in arguments.keys() - estimator.get_params():
            raise InputError(f"this estimator takes no {key!r}. {suggestion(key, estimator.get_params())}")
        return estimator.set_params(**arguments)


def _read_estimator(entry: Any, place: str) -> dict[str, Any]:
    fields = Fields(entry, place, (*_OWN_KEYS, *_ARGUMENTS))
    choices = [key for key in ("bandwidth", "rule", "grid") if key in fields]
    if len(choices) > 1 or ("definition" in fields and not choices):
        raise fields.error("give one of 'bandwidth', 'rule' and 'grid'")
    if "grid" in fields and entry.keys() - {"grid", "kernel", "title"}:
        raise fields.error("'grid' goes only with 'kernel' and 'title'")
    fields.text("definition", "")
    named = {key: fields.choice(key, known) for key, known in (("type", _TYPES), ("rule", RULES)) if key in fields}
    usual = ", ".join(f"{key} {Cell.label(value).text}" for key, value in entry.items() if key != "grid")
    return entry | named | {"title": fields.text("title", usual or ("grid" if "grid" in fields else "default"))}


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
        estimators=tuple(_read_estimator(each, f"{place}, estimator {k}") for k, each in enumerate(estimators, 1)),
    )
