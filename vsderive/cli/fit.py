"""`vsderive fit`: kernel regression of one column of a data file on others."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from vsderive.cli.data import options
from vsderive.cli.data.dialect import Dialect
from vsderive.errors import InputError

if TYPE_CHECKING:
    from vsderive.cli.data.job import Job
    from vsderive.cli.data.table import Table


@options.grouped
def command(
    *,
    source: options.Source,
    y: Annotated[str, Option("--y", metavar="COL", help="The response.")],
    bandwidth: Annotated[
        str,
        Option(
            metavar="RULE", help="cv, adaptive, plugin, var, vs or vs-exact; a number; or one for each --x, as 0.5,2."
        ),
    ] = "cv",
    kernel: options.Kernel = "gaussian",
    degree: Annotated[int | None, Option(help="Of the local polynomial, 0 to 3.  [default: 1; 0 for vs]")] = None,
    family: Annotated[
        str, Option(metavar="NAME", help="gaussian; binomial for 0 to 1; poisson for counts; gamma for amounts.")
    ] = "gaussian",
    quantile: Annotated[
        float | None, Option(metavar="LEVEL", help="Fit this quantile, such as 0.9, in place of the mean.")
    ] = None,
    linear: Annotated[
        list[str] | None, Option(metavar="COL", help="A column with a constant coefficient. Repeat for more.")
    ] = None,
    varying: Annotated[
        list[str] | None, Option(metavar="COL", help="A column whose coefficient varies with the --x.")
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

    linear, varying = linear or [], varying or []
    job = Job(replace(source, x=[*source.x, *varying, *linear]), dialect, output)
    check_level(level)
    data = job.read(y, groups=groups, categories=True)
    if linear or varying:
        unused = {"family": family.lower() != "gaussian", "quantile": quantile is not None, "eta": eta != "optimal"}
        unused |= {"derivative": bool(derivative), "region": bool(region), "sphere": sphere, "effects": effects}
        if any((unused := unused | {"simultaneous": simultaneous}).values()):
            raise InputError(f"--{max(unused, key=unused.__getitem__)} does not go with --linear or --varying")
        names = list(data.X)[len(source.x) :]
        arguments = names[len(varying) :], names[: len(varying)], rule_or_numbers(bandwidth), kernel.lower(), degree
        _with_terms(job, data, errors, arguments, level)
        return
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


def _with_terms(job: "Job", data: "Table", errors: str | None, arguments: tuple[Any, ...], level: float) -> None:
    from vsderive.cli.data.job import NamedValues
    from vsderive.cli.data.narration import narrated
    from vsderive.estimators.data import Data
    from vsderive.estimators.plots.coefficients import plot_coefficients
    from vsderive.estimators.plots.curves import grid
    from vsderive.estimators.semiparametric.model import Semiparametric

    def predict(X: Any) -> NamedValues:
        points, terms, named = found.points(X), found.terms, NamedValues()
        contrast = terms.design(X)[:, None].repeat(terms.varying, axis=1)
        contrast[:, 1:] = terms.to_own_units[1 : terms.varying]
        arrays = (
            found.estimate(points, contrast),
            found.errors(points, contrast),
            *found.interval(points, contrast, level),
        )
        for k, name in enumerate(terms.names[: terms.varying]):
            parts = (
                [f"{part}_{name}" for part in ("coefficient", "se", "low", "high")]
                if k
                else ["fit", "se", "low", "high"]
            )
            named += zip(parts, (each[:, k] for each in arrays), strict=True)
        return named

    with narrated():
        found = Semiparametric(sample := job.sample(data, errors), *arguments)
        draw = partial(plot_coefficients, found, None, level)
        job.finish(data, found.summary(level), lambda count: grid(Data(sample), count), predict, draw)
