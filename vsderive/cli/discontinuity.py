"""`vsderive discontinuity`: the jump in a response where a column passes a cutoff."""

from functools import partial
from typing import Annotated

from typer import Option

from vsderive.cli.data import options
from vsderive.cli.data.dialect import Dialect
from vsderive.errors import InputError


@options.grouped
def command(
    *,
    source: options.Source,
    y: Annotated[str, Option("--y", metavar="COL", help="The response.")],
    cutoff: Annotated[str, Option(metavar="VALUE", help="A number, or a date such as 2024-01-31.")] = "0",
    treatment: Annotated[
        str | None, Option(metavar="COL", help="What each row received, if the design is fuzzy.")
    ] = None,
    bandwidth: Annotated[str, Option(metavar="RULE", help="plugin, or a number.")] = "plugin",
    kernel: options.Kernel = "triangular",
    groups: options.Groups = None,
    errors: options.Errors = None,
    level: options.Level = 0.95,
    output: options.Output,
    dialect: Dialect,
) -> None:
    """Estimate the jump in a data file's response at a cutoff."""
    from vsderive.cli.data.arguments import position, rule_or_numbers
    from vsderive.cli.data.job import Job
    from vsderive.cli.data.narration import narrated
    from vsderive.estimators.inputs import check_kernel, check_level
    from vsderive.estimators.jumps.jump import Jump, checked_treatment
    from vsderive.estimators.plots import jumps as plots

    job = Job(source, dialect, output)
    check_level(level)
    data = job.read(y, groups=groups, treatment=treatment)
    try:
        place = position(cutoff.strip(), bool(data.calendars))
    except ValueError as error:
        raise InputError("--cutoff takes a number, or a date such as 2024-01-31 for a column of dates") from error
    received = None if treatment is None else checked_treatment(data.treatment, len(data.X), data.weights)
    with narrated():
        jump = Jump(job.sample(data, errors), received, place, rule_or_numbers(bandwidth), check_kernel(kernel.lower()))
        job.finish(
            data,
            jump.summary(level),
            jump.grid,
            lambda points: [("fit", jump.predict(points))],
            partial(plots.plot, jump, None, level),
        )
