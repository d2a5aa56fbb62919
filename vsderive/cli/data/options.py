"""The options that `fit`, `classify` and `density` have in common."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

File = Annotated[
    Path, Argument(metavar="DATA", help="CSV, TSV, whitespace-separated text, Excel or Parquet; - for standard input.")
]
X = Annotated[list[str], Option("--x", metavar="COL", help="A column, by name or position from 1. Repeat for more.")]
Weights = Annotated[str | None, Option(metavar="COL", help="A column of frequencies: weight 2 counts as two rows.")]
Kernel = Annotated[
    str,
    Option(metavar="NAME", help="gaussian, epanechnikov, biweight, triweight, tricube, triangular or uniform."),
]
Level = Annotated[float, Option(help="The confidence level of the intervals.")]
Region = Annotated[
    list[str] | None,
    Option(metavar="LOW,HIGH", help="Choose the bandwidth for this part of the data; one for each --x."),
]

At = Annotated[
    str | None,
    Option(metavar="grid|data|FILE", help="Where to predict.  [default: grid; data for three or more columns]"),
]
Grid = Annotated[int | None, Option(min=2, metavar="N", help="Predict on a grid with N points along each column.")]
Out = Annotated[Path | None, Option(metavar="FILE.csv", help="Write the predictions; - for standard output.")]
Plot = Annotated[Path | None, Option(metavar="FILE.png", help="Draw the fit, as PNG, PDF or SVG.")]
Json = Annotated[bool, Option("--json", help="Print the summary and the predictions as JSON.")]

Separator = Annotated[str | None, Option(metavar="CHAR", help="A character, tab or space.  [default: from the file]")]
Decimal = Annotated[str | None, Option(metavar=".|,", help="The decimal mark.  [default: from the file]")]
Header = Annotated[
    int | None, Option(min=0, metavar="ROW", help="The header's row, or 0 for none.  [default: from the file]")
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.  [default: from the file]")]
DateFormat = Annotated[str | None, Option(metavar="FORMAT", help="Such as %d/%m/%Y.  [default: from the file]")]
