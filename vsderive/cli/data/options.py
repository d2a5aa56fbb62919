"""The options that the commands which fit a data file have in common."""

import gc
import sys
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from importlib import import_module
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Kernel = Annotated[
    str,
    Option(metavar="NAME", help="gaussian, epanechnikov, biweight, triweight, tricube, triangular or uniform."),
]
Level = Annotated[float, Option(help="The confidence level of the intervals.")]
Region = Annotated[
    list[str] | None,
    Option(metavar="LOW,HIGH", help="Choose the bandwidth for this part of the data; one for each --x."),
]
Groups = Annotated[str | None, Option(metavar="COL", help="Rows with the same label here may depend on each other.")]
Errors = Annotated[str | None, Option(metavar="KIND", help="independent or serial.  [default: from the data]")]


@dataclass(frozen=True)
class Source:
    path: Annotated[
        Path, Argument(metavar="DATA", help="Text such as CSV, Excel, Stata, SPSS or Parquet; - for standard input.")
    ]
    x: Annotated[list[str], Option("--x", metavar="COL", help="A column, by name or position from 1. Repeat for more.")]
    weights: Annotated[str | None, Option(metavar="COL", help="A column of weights.")] = None
    weight_kind: Annotated[
        str | None, Option(metavar="KIND", help="frequency or sampling.  [default: frequency for whole numbers]")
    ] = None


@dataclass(frozen=True)
class Output:
    at: Annotated[
        str | None,
        Option(metavar="grid|data|FILE", help="Where to predict.  [default: grid; data for three or more columns]"),
    ] = None
    grid: Annotated[
        int | None, Option(min=2, metavar="N", help="Predict on a grid with N points along each column.")
    ] = None
    out: Annotated[Path | None, Option(metavar="FILE.csv", help="Write the predictions; - for standard output.")] = None
    plot: Annotated[Path | None, Option(metavar="FILE.png", help="Draw the fit, as PNG, PDF or SVG.")] = None
    as_json: Annotated[bool, Option("--json", help="Print the summary and the predictions as JSON.")] = False


def _load_libraries() -> None:
    """What they create lives as long as the process, and searching it for garbage would take a fifth of a small job."""
    if "pandas" not in sys.modules and gc.isenabled():
        gc.disable()
        for name in ("vsderive.cli.data.job", "vsderive.estimators.fitting"):
            import_module(name)
        gc.freeze()
        gc.enable()


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass as one parameter, whose fields typer sees as separate options."""
    parameters = signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in parameters.items() if is_dataclass(each.annotation)
    }
    fields = {name: signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def run(**values: Any) -> None:
        _load_libraries()
        made = {name: group(**{field: values.pop(field) for field in fields[name]}) for name, group in groups.items()}
        command(**values, **made)

    flat = [each for name, whole in parameters.items() for each in fields.get(name, {name: whole}).values()]
    run.__signature__ = Signature([each.replace(kind=Parameter.KEYWORD_ONLY) for each in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run
