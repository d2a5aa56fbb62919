"""η*: the ratios of the axes' bandwidths that leave the variance as it is, and make the bias least."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from vsderive.numerical import optimal_ratios
from vsderive.risk.model import Terms
from vsderive.risk.solution import NoAnswer


@dataclass(frozen=True)
class Stretch:
    """For a bias Σ bₖ Π r^powers[k], over the ratios r with Π r^weights = 1."""

    powers: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, bias: Terms, weights: np.ndarray, order: int) -> tuple["Stretch", tuple[sp.Expr, ...]]:
        """The stretch, and the coefficients bₖ in its order."""
        given = {tuple(powers): coefficient for coefficient, powers in bias}
        forms = [order * np.eye(len(weights), dtype=int)]
        if len(weights) == 2 and weights[0] == weights[1]:
            forms.append(np.array([[order, 0], [0, order], [order // 2] * 2]))
        for powers in forms:
            if given.keys() <= set(map(tuple, powers)):
                return cls(powers, weights), tuple(given.get(tuple(each), sp.S.Zero) for each in powers)
        raise NoAnswer("η* has no closed form where the bias mixes the bandwidths of several axes like this; give eta")

    def least_bias(self, coefficients: tuple[sp.Expr, ...]) -> sp.Expr:
        """By the inequality of the means where the axes' own terms share a sign. Elsewhere they can cancel."""
        own, cross = coefficients[: len(self.weights)], coefficients[len(self.weights) :]
        shares = [sp.Rational(int(weight), int(self.weights.sum())) for weight in self.weights]
        factor = sp.Mul(*(share**-share for share in shares))

        def size(sign: int) -> sp.Expr:
            parts = (sp.Max(sign * b, 0, evaluate=False) ** share for b, share in zip(own, shares, strict=True))
            least = factor * sp.Mul(*parts)
            if not cross:
                return least
            shared = sp.And(*(sign * b >= 0 for b in own))
            return sp.Piecewise((sp.Max(least + sign * cross[0], 0, evaluate=False), shared), (0, True))

        return size(1) - size(-1)

    def ratios(self, coefficients: np.ndarray, scales: np.ndarray, max_ratio: float) -> np.ndarray:
        """One row for each row of coefficients. `max_ratio` holds for bandwidths in units of `scales`."""
        scales = scales / np.exp(np.average(np.log(scales), weights=self.weights))
        b, order = np.nan_to_num(coefficients) * np.prod(scales**self.powers, axis=1), self.powers.max()
        if len(self.powers) > len(self.weights):
            logs = _with_cross_term(b, order * np.log(max_ratio) / 2)[:, None] * [1, -1] / order
        else:
            logs = _over_axes(b, self.weights // np.gcd.reduce(self.weights), order, max_ratio)
        return scales * np.exp(logs)


@np.errstate(all="ignore")
def _over_axes(b: np.ndarray, weights: np.ndarray, order: int, max_ratio: float) -> np.ndarray:
    """log r. An axis of weight w acts as w axes that share its term."""
    copies = optimal_ratios(np.repeat(b / weights, weights, axis=1), max_ratio, order)
    logs = np.log(copies[:, np.cumsum(weights) - 1])
    if (weights > 1).any():  # copies may cancel unevenly, so all the terms of one sign move together instead
        mixed = (b > 0).any(axis=1) & (b < 0).any(axis=1)
        gap = np.log(b.clip(min=0).sum(axis=1) / -b.clip(max=0).sum(axis=1)) / order
        moved = (b < 0) * gap.clip(-np.log(max_ratio), np.log(max_ratio))[:, None]
        logs[mixed] = (moved - np.average(moved, axis=1, weights=weights)[:, None])[mixed]
    return logs


@np.errstate(all="ignore")
def _with_cross_term(coefficients: np.ndarray, limit: float) -> np.ndarray:
    """The t within ±limit at which |a exp(t) + b + c exp(-t)| is least; of two zeros, the one nearer to 0."""
    a, c, b = coefficients.T
    q = -(b + np.copysign(np.sqrt(b * b - 4 * a * c), b)) / 2
    t = np.nan_to_num(np.log([np.ones_like(a), q / a, c / q, np.sqrt(abs(c / a))]), posinf=300, neginf=-300)
    t = t.clip(-limit, limit)
    terms = np.array([a * np.exp(t), b + 0 * t, c * np.exp(-t)])
    size = np.where(abs(terms.sum(axis=0)) < 1e-12 * abs(terms).sum(axis=0), 0, abs(terms.sum(axis=0)))
    return t[np.lexsort((abs(t), size), axis=0)[0], np.arange(len(a))]
