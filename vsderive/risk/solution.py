"""What a bandwidth rule comes to in a scenario."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import sympy as sp

from vsderive.errors import InputError
from vsderive.risk.quadrature import Estimate

if TYPE_CHECKING:
    from vsderive.risk.optimal_eta import Stretch


class NoAnswer(InputError):
    """The scenario is sound, but what was asked of it does not exist."""


class Kinked(NoAnswer):
    """A function is continuous, but not as smooth as the derived bias needs."""


@dataclass(frozen=True)
class Solution:
    """Everything is at n = 1, and each expression is in a `Model`'s names."""

    amise: Estimate
    squared_bias: Estimate
    integrated_variance: Estimate
    constants: tuple[Estimate, ...]  # the rule's global bandwidths
    widths: tuple[sp.Expr, ...]  # the bandwidths at x
    bias: sp.Expr
    variance: sp.Expr
    # The AMISE as a formula in symbols that stand for the weighted integrals of these, where there is one.
    formula: sp.Expr | None = None
    integrands: dict[sp.Symbol, sp.Expr] = field(default_factory=dict)
    # Under η*, the bias coefficients by which `widths` are still to be stretched along each axis.
    curvatures: tuple[sp.Expr, ...] = ()
    stretch: "Stretch | None" = None


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put the place in front of the message of any mistake in the input."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}" if place else str(error)) from error


def vanishing(rule: str) -> NoAnswer:
    return NoAnswer(
        f"the leading bias vanishes everywhere on the domain under the rule {rule!r}, so a larger bandwidth is always "
        "better and the AMISE has no term of the usual order"
    )
