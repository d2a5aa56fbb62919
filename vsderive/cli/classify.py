"""`vsderive classify`: a kernel classifier for a data file, and its accuracy on held-out rows."""

from dataclasses import replace
from typing import Annotated, Any

from typer import Option

from vsderive.cli.data import options
from vsderive.errors import InputError

REPEATS = 100


def command(
    path: options.File,
    x: options.X,
    y: Annotated[str, Option("--y", metavar="COL", help="The class labels.")],
    bandwidth: Annotated[
        str, Option(metavar="RULE", help="plugin, mlcv, cv or vs; a number; or one for each class, as 0.5,2.")
    ] = "plugin",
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
    weights: options.Weights = None,
    region: options.Region = None,
    level: options.Level = 0.95,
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
    """Fit a kernel classifier to a data file."""
    from vsderive.cli.data.arguments import intervals, rule_or_numbers
    from vsderive.cli.data.dialect import Dialect
    from vsderive.cli.data.job import Columns, Job
    from vsderive.cli.data.narration import narrated

    if train is None and repeats is not None:
        raise InputError("--repeats needs --train, the number of rows to fit in each split")
    if train is not None and weights is not None:
        raise InputError("--train splits rows, so it cannot be used with --weights; repeat the rows instead")
    job = Job(path, x, Dialect(separator, decimal, header, sheet, date_format), at, grid, out, plot, as_json)
    data = job.read(y, weights, labels=True)

    from vsderive.estimators.classifier import KernelClassifier
    from vsderive.estimators.holdout import repeated_holdout
    from vsderive.estimators.inputs import check_level

    check_level(level)
    ends = intervals("--region", region, data)
    classifier = KernelClassifier(
        rule_or_numbers(bandwidth),
        per_class=per_class,
        kernel=kernel.lower(),
        priors=rule_or_numbers(priors),
        region=None if ends is None else ends.T,
    )

    def predict(points: Any) -> Columns:
        arrays = classifier.predict_proba(points), *classifier.predict_interval(points, level)
        shares = [
            (f"{prefix}_{label}", array[:, index])
            for index, label in enumerate(classifier.classes_)
            for prefix, array in zip(("p", "low", "high"), arrays, strict=True)
        ]
        return [("class", classifier.predict(points)), *shares]

    with narrated():
        summary, extra = classifier.fit(data.X, data.y, sample_weight=data.weights).summary(), {}
        if train is not None:
            splits = {"train": train, "repeats": REPEATS if repeats is None else repeats, "seed": seed}
            found = repeated_holdout({"kernel": classifier}, data.X, data.y, **splits)
            title = f"Accuracy on {len(data.X) - train} test rows, over {splits['repeats']} random splits"
            table = {key: [getattr(accuracy, key) for accuracy in found.values()] for key in ("mean", "sd", "best")}
            summary = replace(summary, tables={**summary.tables, title: {"classifier": list(found), **table}})
            scores = {name: {key: table[key][index] for key in table} for index, name in enumerate(found)}
            extra = {"accuracy": splits | scores}
        job.finish(data, classifier, summary, predict, lambda: classifier.plot(level=level), **extra)
