"""Jung and Kang's (2022) comparison of bandwidth rules, beside the majority class and logistic regression.

    python benchmarks/jung_kang.py german_credit.csv heart.csv --figure figure1.png

The first file needs the columns duration and good, and the second cholesterol and disease.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import vsderive as vd
from vsderive.estimators.holdout import Accuracy, repeated_holdout
from vsderive.estimators.plotting import COLORS, label, new_axes
from vsderive.output import check_destination, replacing

KERNEL = "biweight"
# The covariate, the response, and the paper's number of training rows out of all its rows.
STUDIES = {"German credit": ("duration", "good", 600, 1000), "Heart disease": ("cholesterol", "disease", 800, 1341)}


def classifiers() -> dict[str, object]:
    chosen: dict[str, object] = {}
    for priors, decision in (("equal", "f̂ > ĝ"), ("sample", "λ̂ > ½")):
        for rule in ("mlcv", "plugin"):
            for per_class, count in ((True, "two bandwidths"), (False, "one bandwidth")):
                chosen[f"{decision}, {rule}, {count}"] = vd.KernelClassifier(rule, per_class, KERNEL, priors)
    for rule in ("cv", "vs"):
        chosen[f"λ̂ > ½, {rule}, one bandwidth"] = vd.KernelClassifier(rule, False, KERNEL, as_published=True)
    return chosen | {"local logistic (the default)": vd.KernelClassifier(), "logistic regression": LogisticRegression()}


def read(path: Path, x: str, y: str) -> pd.DataFrame:
    try:
        return pd.read_csv(path, usecols=[x, y]).dropna()
    except (OSError, ValueError) as error:
        raise vd.InputError(f"cannot read the columns {x} and {y} from {path}: {error}") from error


def compare(data: pd.DataFrame, study: str, repeats: int, seed: int) -> dict[str, Accuracy]:
    x, y, train, rows = STUDIES[study]
    X = data[[x]].to_numpy(dtype=float)
    return repeated_holdout(classifiers(), X, data[y], train=round(len(X) * train / rows), repeats=repeats, seed=seed)


def print_table(results: dict[str, dict[str, Accuracy]]) -> None:
    print("| Classifier | " + " | ".join(f"{study}: mean ± sd | best split" for study in results) + " |")
    print("| --- " * (1 + 2 * len(results)) + "|")
    for name in next(iter(results.values())):
        cells = [
            f"{found[name].mean:.1%} ± {100 * found[name].sd:.1f} | {found[name].best:.1%}"
            for found in results.values()
        ]
        print(f"| {name} | " + " | ".join(cells) + " |")


def draw_figure_1(credit: pd.DataFrame, path: Path) -> None:
    """The data, and the two densities with likelihood cross-validation. Dot areas show how many loans are tied."""
    from matplotlib import pyplot

    figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 3.2), dpi=110, layout="constrained")
    fit = vd.KernelClassifier("mlcv", kernel=KERNEL).fit(credit[["duration"]], credit.good)
    for k, rating in enumerate(fit.classes_):
        months, counts = np.unique(credit.duration[credit.good == rating], return_counts=True)
        left.scatter(months, np.full(len(months), k), s=3 + 2 * counts, color=COLORS[k], alpha=0.55, linewidths=0)
    new_axes(left).set(ylim=(-0.4, 1.4), yticks=[0, 1])
    label(left, x="duration (months)", y="good", title="(a) Credit rating; a dot's area is the number of loans")
    label(fit.plot_densities(right), x="duration (months)", title="(b) Class densities, likelihood cross-validation")
    with replacing(path) as draft:
        figure.savefig(draft)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("credit", type=Path)
    parser.add_argument("heart", type=Path)
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--figure", type=Path, help="where to draw the paper's Figure 1")
    given = parser.parse_args()
    paths = dict(zip(STUDIES, (given.credit, given.heart), strict=True))
    try:
        data = {study: read(path, *STUDIES[study][:2]) for study, path in paths.items()}
        if given.figure:
            check_destination(given.figure, paths.values())
            draw_figure_1(data["German credit"], given.figure)
        print_table({study: compare(rows, study, given.repeats, given.seed) for study, rows in data.items()})
    except vd.InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
