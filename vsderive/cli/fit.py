"""`vsderive fit`: kernel regression of one column of a data file on others."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from typer import Option

from vsderive.cli.data import options
from vsderive.cli.data.dialect import Dialect


@options.grouped
def command(
    *,
    source: options.Source,
    y: Annotated[str, Option("--y", metavar="COL", help="The response.")],
    bandwidth: Annotated[
        str, Option(metavar="RULE", help="cv, plugin, var, vs or vs-exact; a number; or one for each --x, as 0.5,2.")
    ] = "cv",
    kernel: options.Kernel = "gaussian",
    degree: Annotated[int | None, Option(help="Of the local polynomial, 0 to 3.  [default: 1; 0 for vs]")] = None,
    family: Annotated[
        str, Option(metavar="NAME", help="gaussian; binomial for 0 to 1; poisson for counts; gamma for amounts.")
    ] = "gaussian",
    quantile: Annotated[
        float | None, Option(metavar="LEVEL", help="Fit this quantile, such as 0.9, in place of the mean.")
    ] = None,
    derivative: Annotated[int, Option(min=0, help="Predict this derivative of the curve, for one --x.")] = 0,
    groups: options.Groups = None,
    errors: options.Errors = None,
    region: options.Region = None,
    eta: Annotated[
        str, Option(metavar="SHARES", help="For vs with several --x: optimal, equal, or as 0.3,0.7.")
    ] = "optimal",
    sphere: Annotated[bool, Option("--sphere", help="Decorrelate the columns first.")] = False,
    level: options.Level = 0.95,
    simultaneous: Annotated[
        bool, Option("--simultaneous", help="Give a band that holds at all points at once.")
    ] = False,
    effects: Annotated[
        bool, Option("--effects", help="Add average marginal effects, R² and a test of the linear model.")
    ] = False,
    output: options.Output,
    dialect: Dialect,
) -> None:
    """Fit a kernel regression to a data file."""
    from vsderive.cli.data.arguments import intervals, rule_or_numbers
    from vsderive.cli.data.job import Job, NamedValues
    from vsderive.cli.data.narration import narrated
    from vsderive.estimators import prediction
    from vsderive.estimators.derivatives import check_derivative
    from vsderive.estimators.effects.report import effects_summary
    from vsderive.estimators.inputs import check_level
    from vsderive.estimators.intervals import interval
    from vsderive.estimators.plots import curves
    from vsderive.estimators.regression import fit_regression, regression_name, regression_summary

    job = Job(source, dialect, output)
    check_level(level)
    data = job.read(y, groups=groups, categories=True)
    ends = intervals("--region", region, data)

    def predict(X: Any) -> NamedValues:
        points = fit.data.axes.coordinates(X)
        value, error = prediction.predict(fit, points, derivative, return_std=True)
        low, high = interval(fit, points, level, check_derivative(derivative, fit), simultaneous)
        names = ["bandwidth"] if X.shape[1] == 1 else [f"bandwidth_{name}" for name in data.X]
        widths = zip(names, fit.data.axes.widths(fit.bandwidths(points)).T, strict=True)
        return [("fit", value), ("se", error), ("low", low), ("high", high), *widths]

    with narrated():
        fit = fit_regression(
            job.sample(data, errors),
            rule_or_numbers(bandwidth),
            kernel.lower(),
            degree,
            region=None if ends is None else ends.T,
            eta=rule_or_numbers(eta),
            sphere=sphere,
            family=family.lower(),
            quantile=quantile,
        )
        grid, draw = partial(curves.grid, fit.data), partial(curves.plot, fit, regression_name(fit), None, level)
        summary = regression_summary(fit)
        if effects:
            more = effects_summary(fit, level)
            summary = replace(summary, facts={**summary.facts, **more.facts}, tables={**summary.tables, **more.tables})
        job.finish(data, summary, grid, predict, draw)
