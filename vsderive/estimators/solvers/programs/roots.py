"""The unknowns of a compiled program, by Newton's method at all the points together."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from vsderive.estimators.solvers.programs.values import Scope, Value, combined, evaluated
from vsderive.records import System, Unknown

_LEAST_SHARE, _FARTHEST_STEP = 1e-12, 1e9
_PLACES_SCANNED = 200
_NARROWING = 0.2  # of the width over which a jump is smoothed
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


def _inverse_jacobian(system: System, scope: Scope, downhill: bool, ridge: Any = 0.0) -> np.ndarray:
    """(m, k, k), with nan where it is singular. `downhill` turns each direction of negative curvature around."""
    rows = [
        [scope.column(scope(each).slopes.get(name, 0.0))[:, 0] for name in system.unknowns] for each in system.equations
    ]
    jacobian = np.moveaxis(np.array(rows), -1, 0) + np.multiply.outer(ridge, np.eye(len(rows)))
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
        values, settled = _newton(system, scope, values, scope.effort.tolerance)
        return np.where(settled, values, np.nan)
    size = _at(system, scope, values)(system.steps[0]).value
    size = np.where(size > 0, size, 1.0)
    moved = 0 * values
    for share in _NARROWING ** np.arange(scope.effort.smoothings):
        # The root moves in proportion to the width, so its last move foretells the next.
        closer, settled = _newton(system, scope.given(smoothing=share * size), values + _NARROWING * moved, 1e-3)
        moved = np.where(settled & (share < 1), closer - values, 0.0)
        values = np.where(settled | (share < 1), closer, np.nan)
    return values


class _Trial(NamedTuple):
    """What is known at one value of the unknowns, with a row for each point."""

    values: np.ndarray
    equations: np.ndarray
    inverse: np.ndarray
    loss: np.ndarray
    flat: np.ndarray
    """Where the loss has no curvature to speak of, as a robust one has none far from the data."""

    def step(self, equations: np.ndarray) -> np.ndarray:
        return -(self.inverse @ equations[..., None])[..., 0]

    def only(self, chosen: np.ndarray) -> "_Trial":
        return _Trial(*(each[chosen] for each in self))


def _tried(system: System, scope: Scope, values: np.ndarray, reach: np.ndarray) -> _Trial:
    """Where the loss is flat, a ridge keeps the step to about `reach`."""
    here = _at(system, scope, values, moving=True)
    loss = here(system.loss).value if system.loss and not system.steps else 0.0
    inverse = _inverse_jacobian(system, here, system.loss is not None)
    equations, flat = _equations(system, here), np.zeros(len(values), dtype=bool)
    if system.loss is not None:
        flat = ~(np.abs(inverse @ equations[..., None]).max(axis=(1, 2)) < _FARTHEST_STEP * reach)
    if flat.any():
        inverse[flat] = _inverse_jacobian(system, here, True, np.abs(equations).max(axis=1) / reach)[flat]
    return _Trial(values.copy(), equations, inverse, scope.column(loss)[:, 0].copy(), flat)


def _improves(system: System, old: _Trial, new: _Trial, share: np.ndarray) -> np.ndarray:
    """By the loss, or where that jumps or is missing, by the equations."""
    step = old.step(old.equations)
    slope = (old.equations * step).sum(axis=1)
    if system.loss is None:
        return np.abs(old.step(new.equations)).max(axis=1) < np.abs(step).max(axis=1)
    if system.steps:
        return (new.equations * step).sum(axis=1) <= -0.5 * slope
    return new.loss <= old.loss + 1e-4 * share * slope + 1e-14 * np.abs(old.loss)


def _newton(system: System, scope: Scope, values: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """Each step is halved until it improves. Points that are done drop out, so that a few slow ones cost little."""
    values, settled = values.astype(float), np.zeros((len(values), 1), dtype=bool)
    reach = np.abs(values).max(axis=1) + 1.0 * ~values.any(axis=1)
    places, share, best = np.arange(len(values)), np.ones(len(values)), _tried(system, scope, values, reach)
    for _ in range(scope.effort.trials):
        values[places], step = best.values, best.step(best.equations)
        size = np.abs(step).max(axis=1, keepdims=True)
        unit = scope.names["smoothing"] if system.steps else np.abs(best.values).max(axis=1, keepdims=True) + 1e-3
        settled[places] = (size <= tolerance * unit) & ~best.flat[:, None]
        active = ((size > tolerance * unit) & np.isfinite(size))[:, 0] & (share > _LEAST_SHARE)
        if not active.any():
            break
        if active.mean() <= 0.5:
            scope, best = scope.only(active), best.only(active)
            places, share, step, active = places[active], share[active], step[active], active[active]
        trial = np.where(active[:, None], best.values + share[:, None] * step, best.values)
        new = _tried(system, scope, trial, reach[places])
        better = active & _improves(system, best, new, share)
        for old, found in zip(best, new, strict=True):
            old[better] = found[better]
        share = np.where(better, np.minimum(4 * share, 1.0), share / 2)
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
