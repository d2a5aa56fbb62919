"""The families of a local likelihood: which responses each takes, and what weights mean to it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators.data import Sample
from vsderive.estimators.inputs import check_choice
from vsderive.generated import estimators
from vsderive.records import Compiled, LocalModel


@dataclass(frozen=True)
class Family:
    name: str
    models: tuple[LocalModel, ...]
    """By degree."""
    allows: Callable[[Any], Any] = np.isfinite
    needs: str = ""
    counts: bool = False
    """Whether y is a count of events, or such a count over its trials or exposure."""

    @property
    def label(self) -> str:
        return self.name.replace("poisson", "Poisson")

    def checked(self, sample: Sample) -> Sample:
        y = sample.y
        if self is not FAMILIES["gaussian"] and not self.allows(np.array([y.min(), y.max()])).all():
            first = y[self.allows(y).argmin()]
            raise InputError(f"the {self.label} family needs {self.needs}, but {sample.target!r} holds {first:g}")
        if self.counts and sample.weights is not None and not sample.sampling and (y % 1).any():
            # A share of 0.3 in 10 trials is one observation, not ten copies that agree with each other.
            return replace(sample, weights=sample.weights / sample.weights.mean(), sampling=True)
        return sample


FAMILIES = {
    family.name: family
    for family in (
        Family("gaussian", estimators.LEAST_SQUARES),
        Family("binomial", estimators.LOGISTIC, lambda y: (y >= 0) & (y <= 1), "values from 0 to 1", counts=True),
        Family("poisson", estimators.POISSON, lambda y: y >= 0, "values of 0 or more", counts=True),
        Family("gamma", estimators.GAMMA, lambda y: y > 0, "values above 0"),
    )
}


def check_family(name: Any) -> Family:
    return FAMILIES[check_choice(name, tuple(FAMILIES), "family")]


def family_of(compiled: Compiled) -> Family:
    named = (each for each in FAMILIES.values() if each.models[0].definition == compiled.definition)
    return next(named, FAMILIES["gaussian"])
