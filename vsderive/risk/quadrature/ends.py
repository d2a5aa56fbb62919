"""Integrands at a face or at infinity, followed far beyond what floats resolve.

A pole with a tiny coefficient is invisible to any grid and still diverges. A strong one, such as x**-0.9, converges
with much of its integral between the last float and the face.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import sympy as sp
from flint import arb
from numpy.polynomial.legendre import leggauss

from vsderive.functions.balls import precision
from vsderive.risk.quadrature.estimate import SLOWEST_DECAY, Estimate, diverges
from vsderive.risk.quadrature.program import BallProgram, Names, exactly
from vsderive.risk.quadrature.region import Region

_DEPTHS = (0, *(2**k for k in range(12)))


@dataclass(frozen=True)
class End:
    """The line from the working coordinates `start` to one end of an axis.

    At depth t, the distance to a face has shrunk by exp(-t), or that from the origin has grown by exp(t).
    """

    program: BallProgram
    axis: int
    upper: bool
    start: np.ndarray

    @classmethod
    def lines(
        cls, integrands: list[sp.Expr], region: Region, names: Names, axis: int, upper: bool, starts: np.ndarray
    ) -> list["End"]:
        program = BallProgram(integrands, region, names)
        return [cls(program, axis, upper, start) for start in starts.T]

    def require_convergence(self, labels: list[str]) -> None:
        for label, near, far in zip(labels, self._at(_DEPTHS[-2]), self._at(_DEPTHS[-1]), strict=True):
            if abs(far) > SLOWEST_DECAY * abs(near):
                raise diverges(label, self.program.region.end(self.axis, self.upper))

    def has_pole(self) -> bool:
        growth = 2 * arb(-_DEPTHS[-2]).exp()  # twice that of a bounded integrand
        return any(abs(b) > growth * abs(a) for a, b in zip(self._at(_DEPTHS[-2]), self._at(_DEPTHS[-1]), strict=True))

    def agrees_with(self, values: np.ndarray) -> bool:
        """Whether floats, which gave these values per unit of depth, were right as far as `start`."""
        return np.allclose(self._floats(0), values, rtol=1e-9, atol=1e-300)

    def integrals(self) -> list[Estimate]:
        total, error, last = 0.0, 0.0, abs(self._floats(0))
        for near, far in pairwise(_DEPTHS):
            fine, coarse = (self._gauss(near, far, count) for count in (16, 11))
            total, error = total + fine, error + 10 * abs(fine - coarse) + 1e-13 * abs(fine)
            before, last = last, abs(self._floats(far))
            with np.errstate(all="ignore"):
                rest = np.where(last == 0, 0, 10 * last * (far - near) / np.log(before / last).clip(0))
            if (rest <= 1e-14 * abs(total)).all():
                break
        return [Estimate(*map(float, each)) for each in zip(total, error + rest, strict=True)]  # type: ignore[call-overload]

    def _gauss(self, near: float, far: float, count: int) -> np.ndarray:
        nodes, weights = leggauss(count)
        return (far - near) / 2 * weights @ [self._floats(near + (far - near) * (t + 1) / 2) for t in nodes]

    def _floats(self, depth: float) -> np.ndarray:
        return np.array([float(a) if a.rad() <= 1e-15 * abs(a) + 1e-300 else math.nan for a in self._at(depth)])

    def _at(self, depth: float) -> list[arb]:
        """The integrands per unit of depth. The full precision allows for cancellation to the fifth order."""
        full = 1000 + 8 * int(depth)
        rough = self._with_bits(depth, 200)
        is_enough = all(a.rel_accuracy_bits() > 64 or abs(a) < arb(2) ** -full for a in rough)
        return rough if is_enough else self._with_bits(depth, full)

    def _with_bits(self, depth: float, bits: int) -> list[arb]:
        region = self.program.region
        with precision(bits):
            x = self.program.point(self.start)
            end = region.limits[region.variables[self.axis]][self.upper]
            anchor, direction = (exactly(end), -1) if end.is_finite else (exactly(region.origins[self.axis]), 1)
            offset = (x[self.axis] - anchor) * arb(direction * float(depth)).exp()
            x[self.axis] = anchor + offset
            return [value * abs(offset) for value in self.program.balls(x)]
