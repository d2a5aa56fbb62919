"""The layout of a table of AMISE. Each cell takes the table's settings, then its row's, then its column's."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from vsderive.errors import InputError
from vsderive.risk.cells import (
    EXACT_HEADINGS,
    HEADINGS,
    Cells,
    Settings,
    changes_with_n,
    needs_rule,
    parameter_names,
    shows_a_risk,
    uses_baseline,
)
from vsderive.risk.exact import MOST_DIGITS
from vsderive.risk.labels import Labelled, check_baseline, read_labelled
from vsderive.risk.model import Model
from vsderive.risk.quadrature import NoIntegral
from vsderive.risk.scenario import Scenario
from vsderive.risk.solution import NoAnswer
from vsderive.risk.table import Cell, Table
from vsderive.risk.targets import shared_target
from vsderive.theory.kernels import whole_number

MOST_CELLS = 20_000


@dataclass(frozen=True)
class Column:
    """`show` is a quantity, "exact", or a formula in quantities."""

    show: str
    title: str | None = None
    settings: Settings = field(default_factory=dict)

    @property
    def heading(self) -> str:
        return (HEADINGS | EXACT_HEADINGS).get(self.show, self.show) if self.title is None else self.title


@dataclass
class _Entry:
    """A cell in the making. It has no model if the estimator has no answer in its scenario."""

    line: Settings
    settings: dict[str, Any]
    model: Model | None = None


def tabulate(
    scenarios: Mapping[str, Settings],
    settings: Settings,
    rows: Sequence[Settings] = (),
    sweep: Mapping[str, Sequence[Any]] | None = None,
    columns: Sequence[Column] = (),
    digits: int = 6,
    built: Sequence[Scenario] = (),
) -> Table:
    """One line for each of `rows` with each combination in `sweep`. `scenarios` holds arguments of `Scenario`."""
    settings, sweep = _with_labels(dict(settings), dict(sweep or {}))
    baseline = settings.pop("baseline", None)
    compares = isinstance(sweep.get("estimator"), list) and any(isinstance(e, Labelled) for e in sweep["estimator"])
    is_default = not columns
    columns = [*columns] or [Column(name) for name in (("amise", "h") if compares else HEADINGS)]
    if baseline is not None and not any(uses_baseline(column.show) for column in columns):
        columns.append(Column("amise / amise_baseline", f"ratio to {baseline}"))
    lines = _lines(rows or [{}], sweep, len(columns))
    stated = [_settings(settings, line, column) for line in lines for column in columns]
    parameters = {name for each in stated for name in parameter_names(each)}
    cells = Cells(scenarios, whole_number(digits, "digits", 1, MOST_DIGITS), parameters, built)
    has_rule = compares or any({"rule", "eta"} & each.keys() for each in stated)
    if not has_rule and any(needs_rule(column.show) for column in columns):
        lines = [line | rule for line in lines for rule in cells.usual_rules(_settings(settings, line, columns[0]))]

    by_column = [[_entry(cells, line, _settings(settings, line, column)) for line in lines] for column in columns]
    if compares and is_default and any(map(_has_exact_risk, by_column[0])):
        columns.insert(1, Column("mise"))
        by_column.insert(1, [replace(entry, settings=dict(entry.settings)) for entry in by_column[0]])
    for column, entries in zip(columns, by_column, strict=True):
        if shows_a_risk(column.show):
            _share_targets(entries)
        if baseline is not None:
            _link_baselines(entries, baseline, rows)
    marks: dict[str, int] = {}  # why a cell has no number, and the mark that it shows
    numbers = [
        [_cell(cells, column.show, entry, marks) for column, entry in zip(columns, entries, strict=True)]
        for entries in zip(*by_column, strict=True)
    ]
    if all(cell.value is not None and math.isnan(cell.value) for row in numbers for cell in row):
        raise InputError(next(iter(marks)))
    labels, remarks = _labels(rows, lines) | _rates(columns, by_column), sorted(cells.remarks)
    for heading, texts in _targets(columns, by_column).items():
        if len(distinct := {cell.text for cell in texts} - {""}) == 1:
            remarks.append(f"The {heading} is {distinct.pop()}.")
        else:
            labels[heading] = texts
    remarks += [f"[{number}] {reason}" for reason, number in marks.items()]
    return Table(
        "",
        (*labels, *(column.heading for column in columns)),
        tuple((*(texts[k] for texts in labels.values()), *row) for k, row in enumerate(numbers)),
        remarks=tuple(remarks),
    )


def _with_labels(settings: dict[str, Any], sweep: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Labelled estimators, wherever they were given, become the sweep over "estimator"."""
    given = [each.pop("estimators") for each in (settings, sweep) if "estimators" in each]
    given += [settings.pop("estimator")] if isinstance(settings.get("estimator"), Mapping | list) else []
    given += [sweep.pop("estimator")] if isinstance(sweep.get("estimator"), Mapping) else []
    if len(given) + ("estimator" in sweep) > 1:
        raise InputError("a table takes one list of estimators")
    return settings, sweep | ({"estimator": read_labelled(given[0])} if given else {})


def _has_exact_risk(entry: _Entry) -> bool:
    from vsderive.risk.linear import is_linear

    return "n" in entry.settings and entry.model is not None and entry.model.dim < 3 and is_linear(entry.model)


def _link_baselines(entries: list[_Entry], baseline: Any, rows: Sequence[Settings]) -> None:
    """Give each cell the settings of the line that differs from its own only in having the baseline's label."""
    texts = [{key: Cell.label(value).text for key, value in entry.line.items()} for entry in entries]
    label = Cell.label(baseline).text
    key = next((key for line in texts for key, text in line.items() if text == label), "")
    if not key:
        check_baseline(label, list(dict.fromkeys(line.get("estimator", line.get("title", "")) for line in texts)))
    varying = {name for row in rows for name in row} if any(key in row for row in rows) else {key}
    others = [tuple(item for item in line.items() if item[0] not in varying) for line in texts]
    baselines = {
        rest: entry for rest, line, entry in zip(others, texts, entries, strict=True) if line.get(key) == label
    }
    for rest, entry in zip(others, entries, strict=True):
        entry.settings["baseline"] = baselines[rest].settings if rest in baselines else None


def _lines(rows: Sequence[Settings], sweep: Mapping[str, Sequence[Any]], width: int) -> list[dict[str, Any]]:
    for name, values in sweep.items():
        if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
            raise InputError(f"sweep: {name} needs a list of values, not {values!r}")
    if len(rows) * math.prod(map(len, sweep.values())) * width > MOST_CELLS:
        raise InputError(f"a table may have at most {MOST_CELLS:,} cells")
    return [{**row, **dict(zip(sweep, each, strict=True))} for row in rows for each in product(*sweep.values())]


def _settings(table: Settings, line: Settings, column: Column) -> dict[str, Any]:
    settings = {**table, **line}
    if isinstance(settings.get("estimator"), Labelled):
        settings |= settings.pop("estimator").settings
    return settings | dict(column.settings)


@contextmanager
def _located(line: Settings) -> Iterator[None]:
    """Name the row in a mistake of the input. A cell that merely has no answer is no such mistake."""
    try:
        yield
    except (NoIntegral, NoAnswer):
        raise
    except InputError as error:
        where = line.get("title") or ", ".join(f"{key} = {Cell.label(value).text}" for key, value in line.items())
        raise InputError(f"{where}: {error}" if where else str(error)) from error


def _entry(cells: Cells, line: Settings, settings: dict[str, Any]) -> _Entry:
    try:
        with _located(line):
            return _Entry(line, settings, cells.model(settings))
    except (NoIntegral, NoAnswer):
        return _Entry(line, settings)


def _share_targets(entries: list[_Entry]) -> None:
    """Give one target to a column's estimators, among those that are asked for one derivative in one scenario."""
    groups: dict[Any, list[tuple[_Entry, Model]]] = defaultdict(list)
    for entry in entries:
        if entry.model is not None and entry.settings.get("target") is None:
            groups[id(entry.model.population), repr(entry.settings.get("derivative") or 0)].append((entry, entry.model))
    for group in groups.values():
        limits = list(dict.fromkeys(model.limit for _, model in group))
        if len(limits) > 1:
            target = shared_target(limits, group[0][1].population)
            for entry, _ in group:
                entry.settings["target"] = target


def _cell(cells: Cells, show: str, entry: _Entry, marks: dict[str, int]) -> Cell:
    try:
        with _located(entry.line):
            return cells.cell(show, entry.settings)
    except (NoIntegral, NoAnswer) as error:
        return Cell(f"[{marks.setdefault(str(error), len(marks) + 1)}]", math.nan)


def _labels(rows: Sequence[Settings], lines: list[dict[str, Any]]) -> dict[str, list[Cell]]:
    """The columns that say what each line is. A row's title stands for the row's own settings."""
    hidden = {key for row in rows for key in row if key != "title"}
    shown = dict.fromkeys(key for line in lines for key in line if "title" not in line or key not in hidden)
    keys = sorted(shown, key=lambda key: key != "title")
    return {"" if key == "title" else key: [Cell.label(line.get(key, "")) for line in lines] for key in keys}


def _rates(columns: Sequence[Column], by_column: list[list[_Entry]]) -> dict[str, list[Cell]]:
    """Constants of different powers of n cannot be compared, so then the powers are shown."""
    rates = [
        (column, [f"n^(-{e.model.rate})" if e.model and "n" not in e.settings else "" for e in entries])
        for column, entries in zip(columns, by_column, strict=True)
        if changes_with_n(column.show)
    ]
    return _described("rate", rates) if len({text for _, texts in rates for text in texts} - {""}) > 1 else {}


def _targets(columns: Sequence[Column], by_column: list[list[_Entry]]) -> dict[str, list[Cell]]:
    risks = [pair for pair in zip(columns, by_column, strict=True) if shows_a_risk(pair[0].show)]
    if not any(entry.model and entry.model.needs_limit_shown for _, entries in risks for entry in entries):
        return {}
    targets = [
        (column, [str(e.settings.get("target") or e.model.limit) if e.model else "" for e in entries])
        for column, entries in risks
    ]
    return _described("target", targets)


def _described(name: str, described: list[tuple[Column, list[str]]]) -> dict[str, list[Cell]]:
    """One further column if it serves all the columns, and otherwise one for each set of them that agree."""
    served: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for column, texts in described:
        served[tuple(texts)].append(column.heading)
    return {
        name if len(served) == 1 else f"{name} of {', '.join(headings)}": list(map(Cell, texts))
        for texts, headings in served.items()
    }
