"""`vsderive density`: the kernel density of columns of a data file."""

from typing import Annotated, Any

from typer import Option

from vsderive.cli.data import options


def command(
    path: options.File,
    x: options.X,
    bandwidth: Annotated[
        str, Option(metavar="RULE", help="sj, silverman, dpi, lscv or mlcv; a number; or one for each --x, as 0.5,2.")
    ] = "sj",
    kernel: options.Kernel = "gaussian",
    full: Annotated[bool, Option("--full", help="Choose a full bandwidth matrix.")] = False,
    bounds: Annotated[
        list[str] | None, Option(metavar="LOW,HIGH", help="The ends of the support, as 0,1 or 0,inf; one for each --x.")
    ] = None,
    weights: options.Weights = None,
    region: options.Region = None,
    at: options.At = None,
    grid: options.Grid = None,
    out: options.Out = None,
    plot: options.Plot = None,
    as_json: options.Json = False,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    date_format: options.DateFormat = None,
) -> None:
    """Estimate the density of the data in a file."""
    from vsderive.cli.data.arguments import intervals, rule_or_numbers
    from vsderive.cli.data.dialect import Dialect
    from vsderive.cli.data.job import Columns, Job
    from vsderive.cli.data.narration import narrated

    job = Job(path, x, Dialect(separator, decimal, header, sheet, date_format), at, grid, out, plot, as_json)
    data = job.read(weights=weights)

    from vsderive.estimators.density import KernelDensity

    ends, support = intervals("--region", region, data), intervals("--bounds", bounds, data)
    density = KernelDensity(
        rule_or_numbers(bandwidth),
        kernel.lower(),
        full=full,
        bounds=None if support is None else support.squeeze().tolist(),
        region=None if ends is None else ends.T,
    )

    def predict(points: Any) -> Columns:
        return list(zip(("density", "se"), density.pdf(points, return_std=True), strict=True))

    with narrated():
        density.fit(data.X, sample_weight=data.weights)
        job.finish(data, density, density.summary(), predict, density.plot)
