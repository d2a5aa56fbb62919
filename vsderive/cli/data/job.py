"""What `fit`, `classify` and `density` share: where to predict, and how the results go out."""

import csv
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np
import pandas as pd

from vsderive.cli.data.dialect import Dialect
from vsderive.cli.data.options import Output, Source
from vsderive.cli.data.table import Table, read_points, read_table
from vsderive.errors import InputError
from vsderive.estimators.data import Sample, make_sample
from vsderive.estimators.summary import Summary
from vsderive.output import check_destination, inert, replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NamedValues = list[tuple[str, Any]]
Grid = Callable[[int | None], np.ndarray]
Predict = Callable[[np.ndarray], NamedValues]

MOST_GRID_POINTS = 1_000_000
_TABLES = {".csv": ",", ".tsv": "\t", ".txt": ",", "": ","}
_PICTURES = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".eps")


@dataclass(frozen=True)
class Job:
    """The options that are not the estimator's. Making one checks the destinations, before any work is done."""

    source: Source
    dialect: Dialect
    output: Output

    def __post_init__(self) -> None:
        output = self.output
        if output.grid and output.at not in (None, "grid"):
            raise InputError("give either --grid or --at")
        if output.grid and output.grid ** len(self.source.x) > MOST_GRID_POINTS:
            raise InputError(f"this grid is past the limit of {MOST_GRID_POINTS:,} points")
        if str(self.source.path) == output.at == "-":
            raise InputError("only one of the data and --at can come from standard input")
        if str(output.out) == "-" and output.as_json:
            raise InputError("--out - and --json both want standard output; the JSON already holds the predictions")
        inputs = [Path("/dev/stdin" if name == "-" else name) for name in (str(self.source.path), output.at) if name]
        for path, suffixes in ((output.out, tuple(_TABLES)), (output.plot, _PICTURES)):
            if path is not None:
                check_destination(path, inputs)
                if path.suffix.lower() not in suffixes:
                    raise InputError(f"cannot write {path}: use a name that ends in {' or '.join(suffixes[:3])}")

    def read(self, y: str | None = None, labels: bool = False, **further: Any) -> Table:
        return read_table(self.source.path, self.dialect, self.source.x, y, self.source.weights, labels, **further)

    def sample(self, data: Table, errors: str | None = None) -> Sample:
        return make_sample(
            as_points(data.X),
            None if data.y is None else data.y.to_numpy(),
            tuple(data.X),
            "y" if data.y is None else data.y.name,
            sample_weight=data.weights,
            weights=self.source.weight_kind and self.source.weight_kind.lower(),
            groups=data.groups,
            errors=errors and errors.lower(),
            categories={list(data.X).index(name): each for name, each in data.categories.items()},
        )

    def finish(
        self,
        data: Table,
        summary: Summary,
        grid: Grid,
        predict: Predict,
        draw: Callable[[], "Axes"],
        **extra: Any,
    ) -> None:
        """Predict, write the files, and print. `extra` goes into the JSON."""
        output = self.output
        is_piped = not output.as_json and (
            str(output.out) == "-" or (output.out is None and bool(output.at or output.grid))
        )
        table = self._predictions(data, grid, predict) if output.out or output.as_json or is_piped else {}
        if output.plot:
            _save_plot(draw, data, output.plot)
        if is_piped:
            _write_table(table, sys.stdout, ",")
        elif output.out:
            with replacing(output.out) as draft, draft.open("w", encoding="utf-8", newline="") as file:
                _write_table(table, file, _TABLES[output.out.suffix.lower()])
        if output.as_json:
            source = {
                "x": list(data.X),
                "y": getattr(data.y, "name", None),
                "rows": len(data.X),
                "dropped": data.dropped,
            }
            print(json.dumps({"data": source, "summary": summary.to_dict(), **extra, "predictions": table}))
        else:
            print(summary, file=sys.stderr if is_piped else sys.stdout)

    def _predictions(self, data: Table, grid: Grid, predict: Predict) -> dict[str, list]:
        output = self.output
        at = output.at or ("grid" if output.grid or len(self.source.x) <= 2 else "data")
        if at == "grid":
            points = _grid(grid(output.grid), data)
        else:
            dialect = replace(self.dialect, header=None, sheet=None, separator=None, rows=None)
            points = data.X if at == "data" else read_points(Path(at), dialect, self.source.x, data)
        given: NamedValues = [(str(name), _as_read(data, str(name), column)) for name, column in points.items()]
        given += [(str(data.y.name), data.y)] if at == "data" and data.y is not None else []
        table: dict[str, list] = {}
        for name, values in [*given, *predict(as_points(points)), *([] if at == "grid" else [("row", points.index)])]:
            while name in table:
                name += "_"
            values = np.asarray(values)
            table[name] = (np.where(np.isfinite(values), values, None) if values.dtype == float else values).tolist()  # type: ignore[call-overload]
        return table


def _as_read(data: Table, name: str, column: pd.Series) -> Any:
    if name in data.categories:
        return data.categories[name].named(column)
    return data.calendars[name].write(column.to_numpy()) if name in data.calendars else column


def as_points(frame: pd.DataFrame) -> np.ndarray:
    return np.ascontiguousarray(frame, dtype=float)


def _grid(points: np.ndarray, data: Table) -> pd.DataFrame:
    """A grid of dates falls on whole days, or on seconds, unless that would leave too few points."""
    if not np.isfinite(points).all():
        raise InputError("the bandwidth is too large for a grid that covers the estimate; give a smaller one")
    grid = pd.DataFrame(points, columns=data.X.columns)
    for name, calendar in data.calendars.items():
        per_day = 1 if calendar.whole_days else 86_400
        if np.ptp(grid[name]) * per_day >= grid[name].nunique() - 1 or calendar.whole_days:
            grid[name] = np.rint(grid[name] * per_day) / per_day
    for name, each in data.categories.items():  # a rule that needs numbers has spread its grid between false and true
        grid[name] = grid[name].round().clip(0, len(each.labels) - 1)
    return grid.drop_duplicates()


def _write_table(table: dict[str, list], file: TextIO, separator: str) -> None:
    columns = [list(map(inert, cells)) if isinstance(cells[0], str) else cells for cells in table.values()]
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerow(map(inert, table))
    writer.writerows(zip(*columns, strict=True))


def _save_plot(draw: Callable[[], "Axes"], data: Table, path: Path) -> None:
    from matplotlib import pyplot
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    pyplot.switch_backend("agg")
    ax = draw()
    for axis in (axis for each in ax.figure.axes for axis in (each.xaxis, each.yaxis)):
        if axis.get_label_text() in data.calendars:
            axis.set_major_locator(locator := AutoDateLocator())
            axis.set_major_formatter(ConciseDateFormatter(locator))
    with replacing(path) as draft:
        pyplot.savefig(draft)
    pyplot.close()
