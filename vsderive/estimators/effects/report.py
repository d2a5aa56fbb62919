"""The table that `effects()` returns."""

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators.effects.linearity import linearity_p_value
from vsderive.estimators.effects.marginal import marginal_effects
from vsderive.estimators.fit import Fit
from vsderive.estimators.report import assumptions
from vsderive.estimators.solvers.least_squares import LeastSquares
from vsderive.estimators.solvers.newton import Newton
from vsderive.estimators.summary import Summary
from vsderive.records import LocalModel
from vsderive.special import normal_cdf, student_point

_MOST_ROWS = 5000


def effects_summary(fit: Fit, level: float) -> Summary:
    data, model, solver = fit.data, fit.compiled, fit.solver
    if not isinstance(solver, LeastSquares | Newton) or data.axes.root is not None:
        raise InputError("effects are given for a mean, and not for a quantile or a sphered fit")
    if len(data.X) < data.free + 3:
        raise InputError(f"effects need at least {data.free + 3} rows; this fit has {len(data.X)}")
    assert isinstance(model, LocalModel)
    rows, h = data.rows_of(None, _MOST_ROWS), fit.selection.for_sums()
    y, weights = data.y[rows] + data.centre, data.weights_of(rows)
    leverage = solver.leverage(rows, h) if isinstance(solver, Newton) else solver.residuals(rows, h)[1]
    copies = weights if data.removed is None else np.ones(len(rows))
    total = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)

    def explained(values: np.ndarray) -> float:
        return 1 - np.average((y - values) ** 2, weights=weights) / total if total else np.nan

    facts = assumptions(data) | {
        "effective degrees of freedom": float(copies @ leverage) * len(data.X) / len(rows),
        "R²": explained(fit.estimate(data.X[rows]).value),
        "R² on rows left out": explained(solver.left_out(rows, h).clip(*fit.limits)),
        "p-value of the linear model": linearity_p_value(model, data),
    }
    effects, multiple = marginal_effects(fit), student_point((1 - level) / 2)
    value, error = np.reshape([each[1:] for each in effects], (-1, 2)).T
    table = {
        "column": [each.name for each in effects],
        "effect": value.tolist(),
        "se": error.tolist(),
        "low": (value - multiple * error).tolist(),
        "high": (value + multiple * error).tolist(),
        "p-value": (2 * normal_cdf(-np.abs(value) / np.where(error > 0, error, np.nan))).tolist(),
    }
    return Summary(f"Effects on {data.target}", facts, {"Average marginal effects": table})
