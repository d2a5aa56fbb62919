"""The best fixed bandwidths when there are several: one an axis or a class, or a full matrix."""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np
import sympy as sp

from vsderive.errors import InputError
from vsderive.numerical import best_bandwidths
from vsderive.risk.model import Model, Terms
from vsderive.risk.quadrature import Estimate
from vsderive.risk.solution import NoAnswer, Solution, vanishing

_SEARCH_ERROR = 1e-7  # relative, of a minimiser; the minimum itself is flat there
Optimizer = Callable[[np.ndarray, np.ndarray], np.ndarray]  # (Gram matrix, variance integrals) -> bandwidths
Factors = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # bandwidths -> what multiplies each coefficient


def best_diagonal(model: Model, rule: str, bias: Terms, variance: Terms) -> Solution:
    up, down = (np.array([powers for _, powers in terms]) for terms in (bias, variance))
    return _minimized(
        model,
        rule,
        [coefficient for coefficient, _ in bias],
        [coefficient for coefficient, _ in variance],
        lambda gram, variances: best_bandwidths(gram, up, variances, down)[0],
        lambda h: (np.prod(h**up, axis=1), 1 / np.prod(h**down, axis=1)),
    )


def best_matrix(model: Model) -> Solution:
    """The symmetric H, for a bias that is linear in H² and a variance that falls as 1 / det H."""
    p = model.dim
    if (model.r, model.s, len(model.bandwidths)) != (2, p, p):
        raise NoAnswer("the rule 'full' needs one bandwidth, a bias of order h² and no derivative")
    pairs = list(combinations_with_replacement(range(p), 2))
    rows, columns = np.array(pairs).T
    bias = model.derive("full").bias
    entries = {s: (int(s.name[-2]), int(s.name[-1])) for s in bias.free_symbols if s.name.startswith("h_")}

    def along(*axes: int) -> sp.Expr:  # the bias when H is 1 within these rows and columns, and 0 elsewhere
        return bias.xreplace({symbol: sp.S(int(set(at) <= set(axes))) for symbol, at in entries.items()})

    coefficients = [along(i) if i == j else along(i, j) / 2 - along(i) - along(j) for i, j in pairs]

    def factors(h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        matrix = h.reshape(p, p)
        return (matrix @ matrix)[rows, columns], np.array([1 / np.linalg.det(matrix)])

    def optimize(gram: np.ndarray, variances: np.ndarray) -> np.ndarray:
        from scipy.optimize import minimize

        own = np.flatnonzero(rows == columns)
        start, _ = best_bandwidths(np.diag(gram[own, own]), 2 * np.eye(p), variances, np.ones((1, p)))

        def root(parameters: np.ndarray) -> np.ndarray:  # the Cholesky factor of H², in units of `start`
            lower = np.zeros((p, p))
            lower[columns, rows] = np.where(rows == columns, np.exp(parameters), parameters)
            return start[:, None] * lower

        def log_risk(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            lower, pull = root(parameters), np.zeros((p, p))
            t, variance = (lower @ lower.T)[rows, columns], variances[0] / lower.diagonal().prod()
            risk, pull[rows, columns] = abs(t @ gram @ t) + variance, 2 * gram @ t
            by_entry = ((pull + pull.T) @ lower)[columns, rows]
            slope = np.where(rows == columns, by_entry * lower[columns, rows] - variance, by_entry * start[columns])
            return np.log(risk), slope / risk

        found = minimize(log_risk, np.zeros(len(pairs)), jac=True, options={"gtol": 1e-9})
        if not np.abs(found.jac).max() < 1e-6:
            raise InputError("the search does not settle")
        axes, lengths, _ = np.linalg.svd(root(found.x))
        return (axes * lengths @ axes.T).ravel()

    named = [model.named(sp.expand(each)) for each in coefficients]
    return _minimized(model, "full", named, [model.total(model.variance)], optimize, factors)


def _minimized(
    model: Model, rule: str, bias: list[sp.Expr], variance: list[sp.Expr], optimize: Optimizer, factors: Factors
) -> Solution:
    (gram, gram_error), (spread, spread_error) = _integrals(model, rule, bias, variance)
    if not gram.any():
        raise vanishing(rule)
    unbounded = NoAnswer(
        f"the rule {rule!r} has no best bandwidths: the leading bias vanishes everywhere, or as near as can be told, "
        "when one bandwidth grows or at some ratio between them"
    )

    def best(*integrals: np.ndarray) -> np.ndarray:
        try:
            with np.errstate(all="ignore"):
                return optimize(*integrals)
        except (InputError, np.linalg.LinAlgError):
            raise unbounded from None

    h = best(gram, spread)
    up, down = factors(h)
    squared_bias, integrated_variance = up @ gram @ up, down @ spread
    total = squared_bias + integrated_variance
    slack = 2 * (abs(up) @ gram_error @ abs(up) + down @ spread_error) / total + model.slack + 1e-12
    if not 0 < slack < 0.05:
        raise unbounded
    drift = (slack + _SEARCH_ERROR) * np.abs(h)
    if slack > _SEARCH_ERROR / 100:  # see how far the minimiser moves when the integrals move within their bounds
        signs = np.triu(np.random.default_rng(0).choice([-1, 1], (3, *gram.shape)))
        moved = [best(gram + (s + np.triu(s, 1).T) * gram_error, spread + spread_error) for s in signs]
        drift += 3 * np.abs(np.array(moved) - h).max(axis=0)
    share = Estimate(1.0, float(slack + _SEARCH_ERROR))
    return Solution(
        Estimate(float(total), float(total * slack)),
        share.times(float(squared_bias)),
        share.times(float(integrated_variance)),
        constants=tuple(Estimate(*map(float, each)) for each in zip(h, drift, strict=True)),
        widths=tuple(map(sp.Float, h)),
        bias=sp.Add(*(sp.Float(t) * b for t, b in zip(up, bias, strict=True))),
        variance=sp.Add(*(sp.Float(t) * v for t, v in zip(down, variance, strict=True))),
    )


def _integrals(model: Model, rule: str, bias: list[sp.Expr], variance: list[sp.Expr]) -> tuple[np.ndarray, np.ndarray]:
    """The values and errors of the integrals of each product of two bias coefficients, and of each variance term."""
    pairs = sorted(combinations_with_replacement(range(len(bias)), 2), key=lambda pair: pair[0] != pair[1])
    integrands = {
        f"the integrated squared bias of the rule {rule!r} (term {i}, {j})": bias[i] * bias[j] for i, j in pairs
    }
    integrands |= {f"the integrated variance of the rule {rule!r} (term {k})": v for k, v in enumerate(variance)}
    found = np.array([(each.value, each.error) for each in model.integrate(integrands)]).T
    gram, (rows, columns) = np.zeros((2, len(bias), len(bias))), np.array(pairs).T
    gram[:, rows, columns] = gram[:, columns, rows] = found[:, : len(pairs)]
    return gram, found[:, len(pairs) :]
