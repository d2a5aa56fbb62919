"""Means over the errors that have no closed form, as functions that can be differentiated and integrated."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count
from types import new_class
from typing import Any

import numpy as np
import sympy as sp

from vsderive.risk.noise import Noise
from vsderive.risk.quadrature import Computed, Program, Region, differentiated

e = sp.Dummy("e", real=True)
"""The error."""

_DENSITIES = (16, 32, 128)  # nodes for each unit of the tanh-sinh rule's variable, tried in turn
_AGREEMENT = 1e-7  # with the rule of twice the step, whose error is about the square root of this rule's
_POINTS_AT_ONCE = 256
_numbers = count()


def partial_mean(noise: Noise, integrand: sp.Expr, low: sp.Expr, high: sp.Expr) -> sp.Expr:
    """The mean of a smooth function of `e` times the indicator of low < e < high. The ends may be infinite."""
    held: dict[sp.Expr, sp.Symbol] = {}

    def holding(node: sp.Expr) -> sp.Expr:
        if node.has(e):
            return node.func(*map(holding, node.args)) if node.args else node
        return node if node.is_number else held.setdefault(node, _argument(len(held)))

    function = _function(_Mean(noise, holding(integrand), len(held), low != -sp.oo, high != sp.oo))
    return function(*held, *[low] * (low != -sp.oo), *[high] * (high != sp.oo), sp.S.Zero)


def new_function(name: str, members: dict[str, Any]) -> Any:
    """A subclass of `Computed`. sympy orders functions by name, so each gets one of its own."""
    return new_class(f"{name}_{next(_numbers)}", (Computed,), exec_body=lambda body: body.update(members))


@cache
def _argument(number: int) -> sp.Symbol:
    return sp.Dummy(f"a{number}", real=True)


def plain_program(expressions: list[sp.Expr], variables: list[sp.Symbol]) -> Program:
    """A program whose working coordinates are simply the values of these variables."""
    return Program(expressions, Region(dict.fromkeys(variables, (sp.S.Zero, sp.S.One))))


@dataclass(frozen=True)
class _Mean:
    """Its arguments are those of the integrand, the ends that are finite, and a 0, so that there is always one."""

    noise: Noise
    integrand: sp.Expr
    held: int
    has_low: bool
    has_high: bool

    @cached_property
    def _program(self) -> Program:
        poles = [power.base for power in self.integrand.atoms(sp.Pow) if power.exp.is_negative and power.has(e)]
        return plain_program([self.integrand, *poles], [e, *map(_argument, range(self.held))])

    def ends(self, arguments: tuple, infinity: Any) -> tuple:
        return arguments[self.held] if self.has_low else -infinity, arguments[-2] if self.has_high else infinity

    def __call__(self, *arguments: np.ndarray) -> np.ndarray:
        """NaN where the mean does not exist, or the rule does not settle."""
        arrays = np.broadcast_arrays(*arguments)
        rows = np.array([array.ravel() for array in arrays])
        with np.errstate(all="ignore"):
            parts = [self._settled(rows[:, k : k + _POINTS_AT_ONCE]) for k in range(0, rows.shape[1], _POINTS_AT_ONCE)]
        return np.concatenate([np.empty(0), *parts]).reshape(arrays[0].shape)

    def _settled(self, rows: np.ndarray) -> np.ndarray:
        values = np.full(rows.shape[1], np.nan)
        for density in _DENSITIES:
            if (missing := np.isnan(values) & ~np.isnan(rows).any(axis=0)).any():
                values[missing] = self._values(rows[:, missing], density)
        return values

    def _values(self, rows: np.ndarray, density: int) -> np.ndarray:
        """The integral is over probabilities, taken from each tail up to the median so that both keep their digits."""
        law, (shares, weights) = self.noise.distribution, _rule(density)
        low, high = (np.reshape(end, (-1, 1)) for end in self.ends(tuple(rows), np.inf))
        errors, masses = [], []
        for first, last, quantile in (law.cdf(low), law.cdf(high), law.ppf), (law.sf(high), law.sf(low), law.isf):
            first, length = np.minimum(first, 0.5), (np.minimum(last, 0.5) - np.minimum(first, 0.5)).clip(min=0)
            masses.append(length * weights)
            if self.integrand != 1:
                errors.append(quantile(first + length * shares))
        mass = np.broadcast_to(np.stack(masses, axis=1), (rows.shape[1], 2, len(shares)))
        if self.integrand == 1:
            return mass.sum(axis=(1, 2))
        inputs = np.broadcast_arrays(np.stack(errors, axis=1), *rows[: self.held, :, None, None], mass)[:-1]
        values, *poles = self._program(np.reshape(inputs, (len(inputs), -1))).reshape(-1, *mass.shape)
        # At the end of a bounded support, the outermost nodes round onto the end itself.
        counted = (mass > 0) & ~(
            np.isin(inputs[0], law.support()) | (~np.isfinite(values) & _beside_an_end(inputs[0], law))
        )
        terms = np.where(counted, values * mass, 0.0)
        total, size = terms.sum(axis=(1, 2)), np.abs(terms).sum(axis=(1, 2))
        outermost = np.take_along_axis(terms, counted.argmax(axis=2)[..., None], axis=2)
        settled = np.abs(total - 2 * terms[..., ::2].sum(axis=(1, 2))) <= _AGREEMENT * size
        settled &= np.abs(outermost).sum(axis=(1, 2)) <= 1e-11 * size
        for pole in poles:
            inner = counted & ~_beside_an_end(inputs[0], law)
            settled &= ~((inner & (pole > 0)).any(axis=(1, 2)) & (inner & (pole < 0)).any(axis=(1, 2)))
        return np.where(settled, total, np.nan)


def _beside_an_end(errors: np.ndarray, law: Any) -> np.ndarray:
    low, high = law.support()
    return (errors - low < 1e-13) | (high - errors < 1e-13)


@cache
def _rule(density: int) -> tuple[np.ndarray, np.ndarray]:
    """Tanh-sinh nodes and weights on (0, 1), which come within 1e-100 of 0."""
    t = np.arange(-5 * density, 3.5 * density) / density
    angle = np.pi / 2 * np.sinh(t)
    return 1 / (1 + np.exp(-2 * angle)), np.pi / 4 * np.cosh(t) / np.cosh(angle) ** 2 / density


@cache
def _function(mean: _Mean) -> type[Computed]:
    def evaluated(cls: type, *arguments: sp.Expr) -> sp.Expr | None:
        if all(each.is_number for each in arguments):
            return sp.Float(float(mean(*(np.array(float(each)) for each in arguments))), 17)
        return None

    def fdiff(node: Computed, argindex: int = 1) -> sp.Expr:
        given = {_argument(k): node.args[k] for k in range(mean.held)}
        low, high = mean.ends(node.args, sp.oo)
        if argindex <= mean.held:
            slope = differentiated(mean.integrand, _argument(argindex - 1))
            return partial_mean(mean.noise, slope.xreplace(given), low, high)
        end, sign = (low, -1) if mean.has_low and argindex == mean.held + 1 else (high, 1)
        return sign * mean.integrand.xreplace(given | {e: end}) * mean.noise.density(end)

    members = {"numeric": staticmethod(mean), "eval": classmethod(evaluated), "fdiff": fdiff}
    return new_function("mean_over_errors", members)
