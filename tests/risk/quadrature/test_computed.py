"""A function with no formula is integrated and differentiated like any other."""

import numpy as np
import pytest
import sympy as sp

from vsderive.risk.quadrature import Computed, Region, differentiated, integrate

x = sp.Symbol("x", real=True)


class Decay(Computed):
    """exp(-a b)"""

    @staticmethod
    def numeric(a, b):
        return np.exp(-a * b)

    def fdiff(self, argindex=1):
        return -self.args[2 - argindex] * self


@pytest.mark.parametrize(("end", "expected"), [(sp.S(2), 1 - np.exp(-4)), (sp.oo, 1)])
def test_the_integral_of_a_slope(end, expected):
    [found] = integrate({"it": -differentiated(Decay(x, x), x)}, Region({x: (sp.S.Zero, end)}))
    assert abs(found.value - expected) <= found.error < 1e-9
