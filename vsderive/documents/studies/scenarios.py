"""The [scenario.NAME] sections, and what tables and simulations share."""

from typing import Any

from vsderive.documents.fields import Fields
from vsderive.errors import InputError, suggestion
from vsderive.risk.cells import SCENARIO_KEYS

Scenarios = dict[str, dict[str, Any]]


def read_scenarios(file: Fields) -> Scenarios:
    """The arguments of each `Scenario`, by its name."""
    scenarios = {}
    for name, entry in file.value("scenario", dict, "written as [scenario.NAME] sections", {}).items():
        if name in SCENARIO_KEYS and (name == "domain" or not isinstance(entry, dict)):
            raise InputError("a scenario needs a name: write [scenario.NAME] above its keys")
        fields = Fields(entry, f"scenario {name!r}", (*SCENARIO_KEYS, "parameters", "note"))
        fields.table("domain")
        fields.text("note", "")
        fields.formulas("parameters")
        scenarios[name] = {key: value for key, value in entry.items() if key != "note"}
    return scenarios


def parameters_of(scenarios: Scenarios) -> list[str]:
    return list(dict.fromkeys(name for scenario in scenarios.values() for name in scenario.get("parameters", {})))


def check_scenario_name(fields: Fields, name: object, scenarios: Scenarios) -> None:
    if not scenarios:
        raise fields.error("the file has no [scenario.NAME] section")
    if name is not None and (not isinstance(name, str) or name not in scenarios):
        raise fields.error(f"there is no scenario {name!r}. {suggestion(str(name), scenarios)}")


def place_of(section: str, entry: object, number: int) -> str:
    return f"{section} {entry['label']!r}" if isinstance(entry, dict) and "label" in entry else f"{section} {number}"
