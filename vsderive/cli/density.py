"""`vsderive density`: the kernel density of columns of a data file."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from vsderive.cli.data import options
from vsderive.cli.data.dialect import Dialect
from vsderive.errors import InputError

if TYPE_CHECKING:
    from vsderive.cli.data.job import Job


@options.grouped
def command(
    *,
    source: options.Source,
    y: Annotated[
        str | None, Option("--y", metavar="COL", help="Estimate the density of this column given the --x.")
    ] = None,
    bandwidth: Annotated[
        str | None,
        Option(
            metavar="RULE",
            help="sj (the default), silverman, dpi, lscv, mlcv or adaptive; a number; or one for each --x, as 0.5,2. "
            "With --y: cv, or one for each --x and then one for y.",
        ),
    ] = None,
    kernel: options.Kernel = "gaussian",
    full: Annotated[bool, Option("--full", help="Choose a full bandwidth matrix.")] = False,
    bounds: Annotated[
        list[str] | None, Option(metavar="LOW,HIGH", help="The ends of the support, as 0,1 or 0,inf; one for each --x.")
    ] = None,
    region: options.Region = None,
    groups: options.Groups = None,
    errors: options.Errors = None,
    level: options.Level = 0.95,
    output: options.Output,
    dialect: Dialect,
) -> None:
    """Estimate the density of the data in a file."""
    from vsderive.cli.data.arguments import intervals, rule_or_numbers
    from vsderive.cli.data.job import Job, NamedValues
    from vsderive.cli.data.narration import narrated
    from vsderive.estimators.adaptive_density import fit_density
    from vsderive.estimators.inputs import check_kernel
    from vsderive.estimators.plots import densities as plots

    if y is not None:
        if full or bounds or region:
            raise InputError("--full, --bounds and --region do not go with --y")
        job = Job(replace(source, x=[*source.x, y]), dialect, output)
        _conditional(job, rule_or_numbers(bandwidth or "cv"), kernel, groups, errors, level)
        return
    if groups or errors:
        raise InputError("--groups and --errors need --y")
    job = Job(source, dialect, output)
    data = job.read()
    ends, support = intervals("--region", region, data), intervals("--bounds", bounds, data)

    def grid(count: int | None) -> Any:
        return plots.mesh(plots.density_axes(density, count))

    def predict(points: Any) -> NamedValues:
        values = density.pdf(points)
        return [("density", values), ("se", density.errors(points, values))]

    with narrated():
        density = fit_density(
            job.sample(data),
            rule_or_numbers(bandwidth or "sj"),
            check_kernel(kernel.lower()),
            full=full,
            bounds=None if support is None else support.squeeze().tolist(),
            region=None if ends is None else ends.T,
        )
        job.finish(data, density.summary(), grid, predict, lambda: plots.plot(density, None))


def _conditional(job: "Job", bandwidth: Any, kernel: str, groups: str | None, errors: str | None, level: float) -> None:
    """The job has y as its last x, since each point of the output has a value of it."""
    from vsderive.cli.data.job import NamedValues
    from vsderive.cli.data.narration import narrated
    from vsderive.estimators.conditional_fit import Conditional
    from vsderive.estimators.inputs import check_kernel, check_level
    from vsderive.estimators.plots.conditional import plot_conditional
    from vsderive.estimators.plots.curves import grid

    check_level(level)
    data = job.read(groups=groups, categories=True)
    both = job.sample(data, errors)
    if (target := both.columns[-1]) in data.categories:
        raise InputError(f"column {target!r} holds categories; `vsderive classify` gives their probabilities")

    def predict(rows: Any) -> NamedValues:
        points, y, named = found.fit.data.axes.coordinates(rows[:, :-1]), rows[:, -1:], NamedValues()
        for cumulative, name in ((False, "density"), (True, "cdf")):
            arrays = *found.moments(points, y, cumulative)[:2], *found.interval(points, y, cumulative, level)
            names = name, *(f"{name}_{part}" for part in ("se", "low", "high"))
            named += zip(names, (each[:, 0] for each in arrays), strict=True)
        return named

    with narrated():
        sample = replace(both, X=both.X[:, :-1].copy(), y=both.X[:, -1], columns=both.columns[:-1], target=target)
        found = Conditional(sample, bandwidth, check_kernel(kernel.lower()))
        draw = partial(plot_conditional, found, None)
        job.finish(data, found.summary(), lambda count: grid(found.joint, count or 40), predict, draw)
