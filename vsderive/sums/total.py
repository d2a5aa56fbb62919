"""Sums over the data of a function of the sums."""

from typing import Literal

import numpy as np

Form = Literal["general", "quadratic", "classes"]


class Total:
    def __init__(self, engine, function, terms, leave_out, where) -> None:
        self.engine, self.function, self.terms, self.leave_out = engine, function, terms, leave_out
        weights = engine.weights if where is None else engine.weights * where
        self.rows = np.flatnonzero(weights)
        self.weights = weights[self.rows]

    def __call__(self, *h, exact: bool = True):
        sums = [
            self.engine.at_data(width, terms, self.rows, leave_out=self.leave_out)
            for width, terms in zip(h, self.terms, strict=True)
        ]
        return np.asarray(self.function(*sums)) @ self.weights

    def many(self, bandwidths, *, exact: bool = True) -> np.ndarray:
        return np.array([self(h, exact=exact) for h in bandwidths])
