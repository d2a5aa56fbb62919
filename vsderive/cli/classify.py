"""`vsderive classify`: a kernel classifier for a data file, and its accuracy on held-out rows."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from vsderive.cli.data import options
from vsderive.cli.data.dialect import Dialect
from vsderive.errors import InputError

if TYPE_CHECKING:
    from vsderive.estimators.data import Sample
    from vsderive.estimators.summary import Summary

REPEATS = 100


@options.grouped
def command(
    *,
    source: options.Source,
    y: Annotated[str, Option("--y", metavar="COL", help="The class labels.")],
    bandwidth: Annotated[
        str | None,
        Option(metavar="RULE", help="cv (the default), vs, plugin or mlcv; a number; or one a class, as 0.5,2."),
    ] = None,
    as_published: Annotated[
        bool, Option("--as-published", help="Use Jung and Kang's estimator, with plugin as its default rule.")
    ] = False,
    kernel: options.Kernel = "gaussian",
    per_class: Annotated[bool, Option(help="Give each class its own bandwidth.")] = True,
    priors: Annotated[
        str, Option(metavar="SHARES", help="sample, equal, or one for each class, as 0.3,0.7.")
    ] = "sample",
    train: Annotated[
        int | None, Option(metavar="N", help="Measure accuracy: fit N random rows, test the rest.")
    ] = None,
    repeats: Annotated[
        int | None, Option(max=100_000, metavar="R", help=f"The number of such splits.  [default: {REPEATS}]")
    ] = None,
    seed: Annotated[int, Option(help="For the random splits.")] = 0,
    groups: options.Groups = None,
    errors: options.Errors = None,
    region: options.Region = None,
    level: options.Level = 0.95,
    output: options.Output,
    dialect: Dialect,
) -> None:
    """Fit a kernel classifier to a data file."""
    import numpy as np

    from vsderive.cli.data.arguments import intervals, rule_or_numbers
    from vsderive.cli.data.job import Job, NamedValues
    from vsderive.cli.data.narration import narrated
    from vsderive.estimators.classification import Classification
    from vsderive.estimators.inputs import check_kernel, check_level
    from vsderive.estimators.plots import classes as plots

    if train is None and repeats is not None:
        raise InputError("--repeats needs --train, the number of rows to fit in each split")
    if train is not None and (source.weights or groups):
        raise InputError("--train splits single rows at random, so it cannot be used with --weights or --groups")
    job = Job(source, dialect, output)
    check_level(level)
    data = job.read(y, labels=True, groups=groups, categories=True)
    sample, ends = job.sample(data, errors), intervals("--region", region, data)
    rule = bandwidth and rule_or_numbers(bandwidth)
    settings: dict[str, Any] = {
        "per_class": per_class,
        "priors": rule_or_numbers(priors),
        "region": None if ends is None else ends.T,
        "as_published": as_published,
    }

    def predict(points: Any) -> NamedValues:
        probabilities = np.exp(found.log_probabilities(points))
        arrays = probabilities, *found.interval(points, level)
        shares = [
            (f"{prefix}_{label}", array[index])
            for index, label in enumerate(found.classes)
            for prefix, array in zip(("p", "low", "high"), arrays, strict=True)
        ]
        return [("class", found.classes[probabilities.argmax(axis=0)]), *shares]

    with narrated():
        found = Classification(sample, rule, check_kernel(kernel.lower()), **settings)
        summary, extra = found.summary(), {}
        if train is not None:
            splits = {"train": train, "repeats": REPEATS if repeats is None else repeats, "seed": seed}
            arguments = {"bandwidth": rule, "kernel": kernel.lower(), "errors": sample.errors, **settings}
            summary, extra["accuracy"] = _with_accuracy(summary, arguments, sample, splits)
        job.finish(data, summary, partial(plots.grid, found), predict, lambda: plots.plot(found, None, level), **extra)


def _with_accuracy(
    summary: "Summary", arguments: dict[str, Any], sample: "Sample", splits: dict[str, int]
) -> tuple["Summary", dict[str, Any]]:
    """The summary with a table of held-out accuracy, and the same figures for the JSON."""
    import pandas as pd

    from vsderive.estimators.classifier import KernelClassifier
    from vsderive.estimators.holdout import repeated_holdout

    X: Any = sample.X
    if sample.categories:
        X = pd.DataFrame(X, columns=sample.columns)
        for axis, each in sample.categories.items():
            X[sample.columns[axis]] = each.named(sample.X[:, axis])
    found = repeated_holdout({"kernel": KernelClassifier(**arguments)}, X, sample.y, **splits)
    title = f"Accuracy on {len(sample.X) - splits['train']} test rows, over {splits['repeats']} random splits"
    table = {key: [getattr(accuracy, key) for accuracy in found.values()] for key in ("mean", "sd", "best")}
    scores = {name: {key: table[key][index] for key in table} for index, name in enumerate(found)}
    return replace(summary, tables={**summary.tables, title: {"classifier": list(found), **table}}), {
        **splits,
        **scores,
    }
