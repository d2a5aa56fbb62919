"""The unknowns of a compiled program, by Newton's method at all the points together."""

from dataclasses import replace

import numpy as np

from vsderive.estimators.solvers.programs.values import Scope, Value, combined, evaluated
from vsderive.records import System, Unknown

_MOST_STEPS, _MOST_HALVINGS = 60, 40
_TOLERANCE = 1e-10
_PLACES_SCANNED = 200
_SMOOTHINGS = 0.2 ** np.arange(13)
"""The widths over which a jump is smoothed, one after another, as shares of the size of what it jumps in."""
_SMOOTHING_FOR_ERRORS = 0.75


@evaluated.register
def _unknown(part: Unknown, scope: Scope) -> Value:
    system = part.system
    outer = frozenset().union(*(each.unknowns for each in system.equations)) - {*system.unknowns, "smoothing"}
    known = scope.passing if outer else scope.lasting
    if (system, part.index) not in known:
        values = _with_influence(system, scope, _solved(system, scope))
        known.update({(system, index): value for index, value in enumerate(values)})
    return known[system, part.index]


def _untraced(scope: Scope) -> Scope:
    return replace(scope, traced=False, lasting={}, passing={}) if scope.traced else scope


def _at(system: System, scope: Scope, values: np.ndarray, moving: bool = False) -> Scope:
    pairs = zip(system.unknowns, values.T, strict=True)
    return scope.given(**{name: Value(value[:, None], {name: 1.0} if moving else {}) for name, value in pairs})


def _equations(system: System, scope: Scope) -> np.ndarray:
    return np.hstack([scope.column(scope(each).value) for each in system.equations])


def _inverse_jacobian(system: System, scope: Scope, downhill: bool) -> np.ndarray:
    """(m, k, k), with nan where it is singular. `downhill` turns each direction of negative curvature around."""
    rows = [
        [scope.column(scope(each).slopes.get(name, 0.0))[:, 0] for name in system.unknowns] for each in system.equations
    ]
    jacobian = np.moveaxis(np.array(rows), -1, 0)
    sizes = np.sqrt(np.abs(jacobian).max(axis=2))
    scale = sizes[:, :, None] * sizes[:, None, :]
    usable = np.isfinite(jacobian).all(axis=(1, 2)) & (sizes > 0).all(axis=1)
    scaled = np.where(usable[:, None, None], jacobian / scale, 1.0)
    left, values, right = np.linalg.svd(scaled)
    usable &= values[:, -1] > 1e-14 * values[:, 0]
    inverse = (right.swapaxes(1, 2) / values[:, None, :]) @ (right if downhill else left.swapaxes(1, 2))
    return np.where(usable[:, None, None], inverse / scale, np.nan)


def _start(system: System, scope: Scope) -> np.ndarray:
    if system.start is not None:
        return np.hstack([scope.column(scope(each).value) for each in system.start])
    best, least = np.zeros((len(scope.points), 1)), np.full((len(scope.points), 1), np.inf)
    for place in np.quantile(scope.rows.X[:, 0], np.linspace(0.01, 0.99, _PLACES_SCANNED)):
        there = _at(system, scope, np.full(best.shape, place))
        size = np.abs(_equations(system, there)) if system.loss is None else there(system.loss).value
        best, least = np.where(size < least, place, best), np.fmin(size, least)
    return best


def _solved(system: System, scope: Scope) -> np.ndarray:
    """(m, k), with nan where the search does not settle."""
    scope = _untraced(scope)
    values = _start(system, scope)
    if system.steps is None:
        values, settled = _newton(system, scope, values, _TOLERANCE)
        return np.where(settled, values, np.nan)
    size = _at(system, scope, values)(system.steps[0]).value
    size = np.where(size > 0, size, 1.0)
    for share in _SMOOTHINGS:
        closer, settled = _newton(system, scope.given(smoothing=share * size), values, 1e-3)
        values = np.where(settled | (share < 1), closer, np.nan)
    return values


def _newton(system: System, scope: Scope, values: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """Each step is halved until it improves: the loss, or where that jumps or is missing, the equations."""
    settled = np.zeros((len(values), 1), dtype=bool)
    active, is_loss = ~settled, system.loss is not None
    for _ in range(_MOST_STEPS):
        here = _at(system, scope, values, moving=True)
        equations, inverse = _equations(system, here), _inverse_jacobian(system, here, is_loss)
        step = -(inverse @ equations[..., None])[..., 0]
        size = np.abs(step).max(axis=1, keepdims=True)
        unit = scope.names["smoothing"] if system.steps else np.abs(values).max(axis=1, keepdims=True) + 1e-3
        settled |= active & (size <= tolerance * unit)
        active &= ~settled & np.isfinite(size)
        if not active.any():
            break
        slope, share = (equations * step).sum(axis=1, keepdims=True), 1.0 * active
        loss = here(system.loss).value if system.loss and not system.steps else None
        for _ in range(_MOST_HALVINGS):
            there = _at(system, scope, np.where(active, values + share * step, values))
            if system.loss and loss is not None:
                better = there(system.loss).value <= loss + 1e-4 * share * slope + 1e-14 * np.abs(loss)
            elif is_loss:
                better = (_equations(system, there) * step).sum(axis=1, keepdims=True) <= -0.5 * slope
            else:
                better = np.abs(inverse @ _equations(system, there)[..., None]).max(axis=1) < size
            if (better | ~active).all():
                break
            share = np.where(better, share, share / 2)
        active &= better
        values = np.where(active, values + share * step, values)
    return values, settled


def _with_influence(system: System, scope: Scope, values: np.ndarray) -> list[Value]:
    """The sandwich. Across a jump, the Jacobian is smoothed over a width that shrinks slowly with n."""
    outer = any(isinstance(value, Value) and value.slopes for value in scope.names.values())
    if not (scope.traced or outer):
        return [Value(value[:, None], {}) for value in values.T]
    sharp = smooth = _at(system, scope, values, moving=True)
    if system.steps is not None:
        size, share = (sharp(each).value for each in system.steps)
        width = _SMOOTHING_FOR_ERRORS * size * (share * scope.names["count"]) ** (-1 / 3)
        sharp, smooth = sharp.given(smoothing=1e-6 * size), _untraced(sharp).given(smoothing=width)
    inverse = _inverse_jacobian(system, smooth, False)
    equations = [sharp(each) for each in system.equations]
    held = [
        Value(0.0, {key: slope for key, slope in each.slopes.items() if key not in system.unknowns})
        for each in equations
    ]
    return [
        scope.as_source(combined(value[:, None], [(-inverse[:, k, j, None], each) for j, each in enumerate(held)]))
        for k, value in enumerate(values.T)
    ]
