import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from sklearn.neighbors import KNeighborsClassifier

import vsderive as vd
from vsderive.estimators.holdout import MAJORITY, repeated_holdout

X = np.arange(200.0)[:, None]
Y = X[:, 0] >= 50


def test_a_classifier_is_scored_beside_the_majority_class():
    found = repeated_holdout({"kernel": vd.KernelClassifier()}, X, Y, train=120, repeats=30)
    assert list(found) == ["kernel", MAJORITY]
    assert found["kernel"].best >= found["kernel"].mean > 0.95
    # The test rows are a sample of 80 without replacement, so their share of the majority is hypergeometric.
    assert found[MAJORITY].mean == approx(0.75, abs=0.025)
    assert found[MAJORITY].sd == approx(np.sqrt(0.75 * 0.25 / 80 * 120 / 199), rel=0.35)


def test_test_rows_are_not_trained_on():
    noise = np.random.default_rng(0).random(200) < 0.5
    assert repeated_holdout({"1": KNeighborsClassifier(1)}, X, noise, train=150, repeats=10)["1"].mean < 0.65


@pytest.mark.parametrize("library", [pd, pl])
def test_the_splits_depend_only_on_the_seed(library):
    twins = {"a": vd.KernelClassifier(5), "b": vd.KernelClassifier(5)}
    found = repeated_holdout(twins, library.DataFrame({"x": X[:, 0]}), Y, train=20, repeats=5, seed=3)
    assert found["a"] == found["b"] == repeated_holdout(twins, X, Y, train=20, repeats=5, seed=3)["a"]


def test_a_split_with_one_class_predicts_that_class():
    found = repeated_holdout({"kernel": vd.KernelClassifier()}, X, X[:, 0] == 0, train=3, repeats=2)
    assert found["kernel"].scores == (196 / 197, 196 / 197)


@pytest.mark.parametrize("options", [{"train": 200}, {"train": 1}, {"train": 50, "repeats": 0}])
def test_impossible_splits_are_refused(options):
    with pytest.raises(vd.InputError, match="at least"):
        repeated_holdout({}, X, Y, **options)
