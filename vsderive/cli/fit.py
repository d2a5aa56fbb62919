"""`vsderive fit`: kernel regression of one column of a data file on others."""

from typing import Annotated, Any

from typer import Option

from vsderive.cli.data import options


def command(
    path: options.File,
    x: options.X,
    y: Annotated[str, Option("--y", metavar="COL", help="The response.")],
    bandwidth: Annotated[
        str, Option(metavar="RULE", help="cv, plugin, var, vs or vs-exact; a number; or one for each --x, as 0.5,2.")
    ] = "cv",
    kernel: options.Kernel = "gaussian",
    degree: Annotated[int | None, Option(help="Of the local polynomial, 0 to 3.  [default: 1; 0 for vs]")] = None,
    derivative: Annotated[int, Option(min=0, help="Predict this derivative of the curve, for one --x.")] = 0,
    weights: options.Weights = None,
    region: options.Region = None,
    eta: Annotated[
        str, Option(metavar="SHARES", help="For vs with several --x: optimal, equal, or as 0.3,0.7.")
    ] = "optimal",
    sphere: Annotated[bool, Option("--sphere", help="Decorrelate the columns first.")] = False,
    level: options.Level = 0.95,
    simultaneous: Annotated[
        bool, Option("--simultaneous", help="Give a band that holds at all points at once.")
    ] = False,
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
    """Fit a kernel regression to a data file."""
    from vsderive.cli.data.arguments import intervals, rule_or_numbers
    from vsderive.cli.data.dialect import Dialect
    from vsderive.cli.data.job import Columns, Job
    from vsderive.cli.data.narration import narrated

    job = Job(path, x, Dialect(separator, decimal, header, sheet, date_format), at, grid, out, plot, as_json)
    data = job.read(y, weights)

    from vsderive.estimators.inputs import check_level
    from vsderive.estimators.regressor import KernelRegressor

    check_level(level)
    ends = intervals("--region", region, data)
    regressor = KernelRegressor(
        rule_or_numbers(bandwidth),
        kernel.lower(),
        degree,
        region=None if ends is None else ends.T,
        eta=rule_or_numbers(eta),
        sphere=sphere,
    )

    def predict(points: Any) -> Columns:
        fit, error = regressor.predict(points, return_std=True, derivative=derivative)
        low, high = regressor.predict_interval(points, level, simultaneous=simultaneous, derivative=derivative)
        names = ["bandwidth"] if len(x) == 1 else [f"bandwidth_{name}" for name in points]
        widths = zip(names, regressor.bandwidth_at(points).T, strict=True)
        return [("fit", fit), ("se", error), ("low", low), ("high", high), *widths]

    with narrated():
        regressor.fit(data.X, data.y, sample_weight=data.weights)
        job.finish(data, regressor, regressor.summary(), predict, lambda: regressor.plot(level=level))
