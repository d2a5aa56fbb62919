"""`vsderive density`: the kernel density of columns of a data file."""

from typing import Annotated, Any

from typer import Option

from vsderive.cli.data import options
from vsderive.cli.data.dialect import Dialect


@options.grouped
def command(
    *,
    source: options.Source,
    bandwidth: Annotated[
        str, Option(metavar="RULE", help="sj, silverman, dpi, lscv or mlcv; a number; or one for each --x, as 0.5,2.")
    ] = "sj",
    kernel: options.Kernel = "gaussian",
    full: Annotated[bool, Option("--full", help="Choose a full bandwidth matrix.")] = False,
    bounds: Annotated[
        list[str] | None, Option(metavar="LOW,HIGH", help="The ends of the support, as 0,1 or 0,inf; one for each --x.")
    ] = None,
    region: options.Region = None,
    output: options.Output,
    dialect: Dialect,
) -> None:
    """Estimate the density of the data in a file."""
    from vsderive.cli.data.arguments import intervals, rule_or_numbers
    from vsderive.cli.data.job import Job, NamedValues
    from vsderive.cli.data.narration import narrated
    from vsderive.estimators.densities import Density
    from vsderive.estimators.inputs import check_kernel
    from vsderive.estimators.plots import densities as plots

    job = Job(source, dialect, output)
    data = job.read()
    ends, support = intervals("--region", region, data), intervals("--bounds", bounds, data)

    def grid(count: int | None) -> Any:
        return plots.mesh(plots.density_axes(density, count))

    def predict(points: Any) -> NamedValues:
        values = density.pdf(points)
        return [("density", values), ("se", density.errors(points, values))]

    with narrated():
        density = Density(
            job.sample(data),
            rule_or_numbers(bandwidth),
            check_kernel(kernel.lower()),
            full=full,
            bounds=None if support is None else support.squeeze().tolist(),
            region=None if ends is None else ends.T,
        )
        job.finish(data, density.summary(), grid, predict, lambda: plots.plot(density, None))
