"""What a quadrature comes to: a number with a bound, or a refusal."""

import math
from dataclasses import dataclass

from vsderive.errors import InputError

# The most that an integrand, per unit of log distance to a pole, may keep when that logarithm doubles.
# 1/(x log x), which just diverges, keeps 0.5.
SLOWEST_DECAY = 0.4


@dataclass(frozen=True)
class Estimate:
    """A number, and a bound on its absolute error."""

    value: float
    error: float = 0.0

    @property
    def relative_error(self) -> float:
        return self.error / abs(self.value) if self.value else math.inf if self.error else 0.0

    def times(self, factor: float) -> "Estimate":
        return Estimate(self.value * factor, self.error * abs(factor))

    def plus(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value + other.value, self.error + other.error)

    def __float__(self) -> float:
        return self.value


class NoIntegral(InputError):
    """An integral has no value, or none that can be vouched for."""


def diverges(label: str, place: str) -> NoIntegral:
    where = "as" if "→" in place else "near"
    return NoIntegral(f"{label} diverges {where} {place}, or converges too slowly to be bounded")
