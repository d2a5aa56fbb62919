"""The scenarios, tables and simulations of a derivation file. docs/tables.md and docs/simulations.md give the keys."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from vsderive.documents.fields import Fields

if TYPE_CHECKING:
    from vsderive.documents.studies.simulations import SimulationStudy
    from vsderive.documents.studies.tables import TableStudy

SECTIONS = ("scenario", "table", "simulation")


@dataclass(frozen=True)
class Studies:
    tables: tuple["TableStudy", ...] = ()
    simulations: tuple["SimulationStudy", ...] = ()


def read_studies(sections: Mapping[str, Any]) -> Studies:
    """Check the keys and types of a file's sections. Formulas are read when a study runs."""
    if not sections:
        return Studies()
    from vsderive.documents.studies.scenarios import read_scenarios
    from vsderive.documents.studies.simulations import read_simulation
    from vsderive.documents.studies.tables import read_table

    fields = Fields(dict(sections), "", SECTIONS)
    scenarios = read_scenarios(fields)
    return Studies(
        tuple(read_table(entry, k, scenarios) for k, entry in enumerate(fields.entries("table"), 1)),
        tuple(read_simulation(entry, k, scenarios) for k, entry in enumerate(fields.entries("simulation"), 1)),
    )
