"""A [[table]] entry."""

from dataclasses import dataclass, replace
from typing import Any

from vsderive.documents.fields import Fields
from vsderive.documents.studies.printed import PRINTED_KEYS, Printed, read_printed
from vsderive.documents.studies.scenarios import Scenarios, check_scenario_name, parameters_of, place_of
from vsderive.risk.cells import KEYS, uses_baseline
from vsderive.risk.solution import located
from vsderive.risk.sweep import Column, tabulate
from vsderive.risk.table import Cell, Table
from vsderive.theory.published import PUBLISHED

_TABLE_KEYS = ("estimators", "baseline", "label", "note", "rows", "sweep", "columns", "digits")
_COLUMN_KEYS = ("title", "show", *PRINTED_KEYS)


@dataclass(frozen=True)
class TableStudy:
    label: str
    note: str
    place: str
    scenarios: Scenarios
    layout: dict[str, Any]  # the arguments of `tabulate`
    printed: tuple[Printed | None, ...]  # one for each column

    def run(self) -> Table:
        with located(self.place):
            table = tabulate(self.scenarios, **self.layout)
            return self._beside_printed(replace(table, title=self.label, note=self.note))

    def _beside_printed(self, table: Table) -> Table:
        added = self.layout["settings"].get("baseline") is not None and not any(
            uses_baseline(column.show) for column in self.layout["columns"]
        )
        labels = len(table.columns) - len(self.printed) - added  # a column of ratios may follow the file's own
        names = [", ".join(filter(None, row[:labels])) for row in table.rows]
        headings, columns = list(table.columns), list(zip(*table.cells, strict=True))
        findings: list[Any] = []
        for k, printed in reversed(list(enumerate(self.printed, labels))):
            if printed:
                with located(f"column {headings[k]!r}"):
                    findings[:0] = printed.findings(f"{self.label}, {headings[k]}", names, columns[k])
                headings.insert(k + 1, "printed")
                columns.insert(k + 1, tuple(map(Cell, printed.numbers)))
        cells = tuple(zip(*columns, strict=True))
        return replace(table, columns=tuple(headings), cells=cells, findings=tuple(findings))


def _estimator_parameters(entry: Any) -> list[str]:
    own = entry.get("parameters") if isinstance(entry, dict) else None
    return [*(name for each in PUBLISHED.values() for name in each.parameters), *(own if isinstance(own, dict) else ())]


def read_table(entry: Any, number: int, scenarios: Scenarios) -> TableStudy:
    place, keys = place_of("table", entry, number), (*KEYS, *parameters_of(scenarios), *_estimator_parameters(entry))
    fields = Fields(entry, place, (*_TABLE_KEYS, *keys))
    if taken := {*_TABLE_KEYS, *_COLUMN_KEYS} & set(parameters_of(scenarios)):
        raise fields.error(f"a table cannot tell the parameter {min(taken)} from its own key; rename it")

    def settings(part: Fields, raw: dict[str, Any]) -> dict[str, Any]:
        check_scenario_name(part, raw.get("scenario"), scenarios)
        return {key: value for key, value in raw.items() if key in keys}

    rows = []
    for k, row in enumerate(fields.value("rows", list, "a list of { ... } tables", []), 1):
        part = Fields(row, f"{place}, row {k}", ("title", *keys))
        rows.append(settings(part, row) | ({"title": part.text("title")} if "title" in part else {}))
    sweep = fields.table("sweep", {})
    part = Fields(sweep, f"{place}, sweep", keys)
    for name in sweep:
        for value in part.value(name, list, "a list of values"):
            settings(part, {name: value})
    columns, printed = [], []
    for k, column in enumerate(fields.value("columns", list, "a list", []), 1):
        raw = {"show": column} if isinstance(column, str) else column
        part = Fields(raw, f"{place}, column {k}", (*_COLUMN_KEYS, *keys))
        columns.append(Column(part.text("show", "amise"), part.text("title", None), settings(part, raw)))
        printed.append(read_printed(part))
    layout: dict[str, Any] = {"settings": settings(fields, entry), "rows": rows, "sweep": sweep, "columns": columns}
    layout["settings"] |= {key: entry[key] for key in ("estimators", "baseline") if key in entry}
    layout["digits"] = fields.integer("digits", 6)
    label = fields.text("label", f"table {number}")
    return TableStudy(label, fields.text("note", ""), place, scenarios, layout, tuple(printed))
