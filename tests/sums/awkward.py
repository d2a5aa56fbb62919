"""Kernels, awkward data, and a comparison with the plain definition."""

import numpy as np
from numpy.polynomial import Polynomial

from vsderive.generated import KERNELS
from vsderive.shape import BELL, Shape
from vsderive.sums import Term
from vsderive.sums.observations import Observations, positions_of
from vsderive.sums.plain import PlainRoute
from vsderive.sums.terms import bandwidths_at

GAUSSIAN, EPANECHNIKOV = KERNELS["gaussian"].shape, KERNELS["epanechnikov"].shape
SHAPES = {
    "gaussian": GAUSSIAN,
    "fourth order": Shape((), ((1.5, 0, -0.5),)),
    **{name: KERNELS[name].shape for name in ("uniform", "triangular", "epanechnikov")},
    "tricube": Shape((-1, 0, 1), tuple(tuple(((1 - Polynomial([0.5, sign]) ** 3) ** 3).coef) for sign in (-1, 1))),
    "trapezium": Shape((-2, -1, 1, 2), ((0.5, 1), (1,), (0.5, -1))),
}

DESIGNS = {
    "smooth": lambda rng, size: rng.random(size),
    "heavy tails": lambda rng, size: rng.standard_cauchy(size) / 10,
    "clusters": lambda rng, size: (
        rng.choice([0, 0.3, 5], size) + rng.normal(size=size) * rng.choice([1e-6, 0.01], size)
    ),
    "gap": lambda rng, size: rng.random(size) + 3 * (rng.random(size) < 0.5),
    "ties": lambda rng, size: rng.integers(0, 9, size) / 8,
    "half tied": lambda rng, size: rng.random(size) * (rng.random(size) < 0.5),
    "time stamps": lambda rng, size: 1.7e9 + rng.random(size),
    "few doubles": lambda rng, size: 2.0**44 + rng.random(size),
    "outliers": lambda rng, size: np.where(rng.random(size) < 3 / size[0], 1e9, 1) * rng.random(size),
    "constant": lambda rng, size: np.full(size, 0.3),
}


def draw(design, n, columns, seed):
    rng = np.random.default_rng(seed)
    X = DESIGNS[design](rng, (n, columns))
    return rng, X, np.sin(6 * (X - X[0]).sum(axis=1)) + 0.3 * rng.normal(size=n)


def queries_for(rng, X, h, count):
    """On the data, near it, and far from it."""
    steps = rng.choice([0, 0.3, 1, 4, 50], (count, 1)) * rng.normal(size=(count, X.shape[1]))
    return X[rng.integers(len(X), size=count)] + h * steps


def polynomial_terms(columns, degree, squared=False):
    powers = [power for power in np.ndindex(*[2 * degree + 1] * columns) if sum(power) <= 2 * degree]
    terms = [Term(None, power) for power in powers] + [Term(0, power) for power in powers if sum(power) <= degree]
    return terms + [Term(0, power, True) for power in powers if squared]


def assert_exact(sums, X, y, weights, shape, h, rows=None, index=slice(None)):
    """Each sum is within 1e-10 of the sum of its terms' sizes, with |U| counted as at least 1."""
    weights = np.ones(len(X)) if weights is None else weights
    h = np.broadcast_to(bandwidths_at(h, sums.points), sums.points.shape)[index]
    observations = Observations(positions_of(X, weights, None), y[None])

    def by_definition(shape, terms):
        plain = PlainRoute(observations, shape)
        return plain.at(sums.points[index], h, terms) if rows is None else plain.at_rows(rows[index], h, terms, True)

    reference = by_definition(shape, sums.terms)
    expected, log_scale = reference.values, reference.log_scale
    masses = by_definition(shape if shape.compact else BELL, (Term(), Term(squared=True))).values
    reach = np.sqrt(1 - 2 * log_scale)
    for term, actual, wanted in zip(sums.terms, sums.values[:, index], expected, strict=True):
        order = 1 + term.squared
        degree = sum(term.exponents(X.shape[1])) + (
            0 if shape.compact else order * X.shape[1] * (len(shape.coefficients[0]) - 1)
        )
        size = masses[order - 1] * reach**degree * (1 if term.channel is None else np.abs(y).max())
        # Far out, the exponent is itself only good to its last few digits.
        allowed = size * (1e-10 - 1e-14 * log_scale) + (1e-13 * weights.sum() if shape.compact else 0) * (
            masses[0] < 1e-2
        )
        gap = sums.log_scale[index] - log_scale
        gap[(np.abs(gap) > 1) & (np.abs(gap) < -1e-15 * log_scale)] = 0  # its very last digit is worth more than 1
        error = np.abs(actual * np.exp(order * np.minimum(gap, 300)) - wanted)
        assert (error <= allowed).all(), (term, np.argmax(error - allowed), (error / (size + 1e-300)).max())
