"""From the derivative that a user asks for to one along the fit's own axes."""

from collections import defaultdict
from typing import Any

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators.fit import Fit
from vsderive.estimators.solvers.basis import Power
from vsderive.estimators.solvers.protocol import Derivative

MOST_DEGREE = 3


def check_derivative(derivative: Any, fit: Fit) -> Derivative | None:
    """None for the regression function itself."""
    data, orders = fit.data, np.atleast_1d(derivative)
    if orders.dtype.kind not in "iu" or (orders < 0).any():
        raise InputError(f"derivative must be a whole number, 0 or more, or one for each column; got {derivative!r}")
    if not orders.any():
        return None
    if not fit.is_local_model:
        raise InputError("write the derivative into the definition, as in diff(avg(Y)/avg(1), x)")
    if orders.shape != (data.dim,):
        raise InputError(f"derivative needs one order for each of the {data.dim} columns; got {derivative!r}")
    if orders.sum() > MOST_DEGREE:
        raise InputError(f"derivatives go up to order {MOST_DEGREE}; got {derivative!r}")
    if len(labelled := np.flatnonzero(orders * ~data.axes.numeric)):
        raise InputError(f"column {data.columns[labelled[0]]!r} holds categories, so there is no derivative along it")
    for order, levels, column in zip(orders, data.axes.levels, data.columns, strict=True):
        if order and (data.axes.dependent.any() or levels <= order):
            cause = "some columns are linear functions of others" if levels > order else f"it has {levels} value(s)"
            raise InputError(f"the derivative along {column!r} cannot be estimated: {cause}")
    if orders.sum() > fit.degree:
        raise InputError(f"a derivative of order {orders.sum()} needs at least that degree; this fit has {fit.degree}")
    if data.axes.root is None:
        return {tuple(orders.tolist()): 1.0}
    return _chain_rule(orders, np.linalg.inv(data.axes.root))


def _chain_rule(orders: np.ndarray, jacobian: np.ndarray) -> Derivative:
    """Expand the product of the operators ∂/∂xᵢ = Σₖ jacobian[k, i] ∂/∂zₖ."""
    expansion: dict[Power, float] = {(0,) * len(orders): 1.0}
    for column in np.repeat(np.arange(len(orders)), orders):
        product: dict[Power, float] = defaultdict(float)
        for power, factor in expansion.items():
            for axis, entry in enumerate(jacobian[:, column]):
                product[(*power[:axis], power[axis] + 1, *power[axis + 1 :])] += factor * entry
        expansion = product
    return expansion
