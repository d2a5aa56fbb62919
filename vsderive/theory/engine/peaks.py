"""Densities that serve as kernels, such as the gamma and von Mises kernels, by Laplace's method.

Such a density is a Gaussian kernel whose bandwidth varies with the point, times a series in that bandwidth. So it is
an ordinary average, and its moments come from the same engine as any other's.
"""

import sympy as sp
from sympy import Expr

from vsderive.errors import InputError
from vsderive.theory.averages import Definition
from vsderive.theory.engine.coefficients import at_a_generic_point
from vsderive.theory.kinks import own_parts, replaced
from vsderive.theory.nodes import Avg, Kern, KernelIntegral, Mean, Peak, Smoothed
from vsderive.theory.symbols import h, observation, offsets, x

(X,), (U,) = observation(1), offsets(1)


def with_gaussian_kernels(definition: Definition) -> tuple[Definition, int]:
    """The same estimator in avg and kint, and the power of its h that the bandwidth is."""
    source = definition.source
    if source.has(Avg, KernelIntegral, Kern, Smoothed) or definition.bandwidths != (h,):
        raise InputError("a density that serves as a kernel needs the bandwidth h, and mean(...) in place of every avg")
    powers = {_curvature(peak.args[0])[1] for peak in source.atoms(Peak)}
    if powers not in ({-1}, {-2}):
        raise InputError(
            "a density that serves as a kernel must have a variance of the order h or h**2, the same for all"
        )
    grain = int(-2 / powers.pop())
    source = source.xreplace({h: h**grain}).replace(lambda part: isinstance(part, Mean), _as_average)
    return definition.rewritten(source), grain


def bandwidth_of(peak: Expr, width: Expr) -> Expr:
    """The h at which its standard deviation is about `width`."""
    size, power = _curvature(peak.args[0])
    return (abs(size) * width**2) ** (-1 / power)


def _curvature(logarithm: Expr) -> tuple[Expr, Expr]:
    """The leading term in h of minus the second derivative at the point, as its coefficient and its power."""
    return sp.factor(-logarithm.diff(X, 2).subs(X, x)).as_leading_term(h).as_coeff_exponent(h)


def _as_average(node: Expr) -> Expr:
    peaks = {each for each in own_parts(node.args[0]) if isinstance(each, Peak)}
    if not peaks:
        return node
    marker, peak = sp.Dummy(), peaks.pop()
    marked = replaced(node.args[0], {peak: marker})
    g = marked.diff(marker)
    if peaks or g.has(marker) or marked.xreplace({marker: 0}) != 0:
        raise InputError("a density that serves as a kernel must be a factor of all that its mean(...) holds, once")
    factors = [each.as_base_exp() for each in sp.Mul.make_args(sp.factor(_curvature(peak.args[0])[0]))]
    upright = [(base if at_a_generic_point(base) > 0 else -base, power) for base, power in factors]
    width = h * sp.Mul(*(base ** (-power / 2) for base, power in upright))
    shape = peak.args[0].as_independent(X, as_Add=True)[1]
    ratio = sp.exp(shape.xreplace({X: x + width * U}) - shape.xreplace({X: x}) + U**2 / 2, evaluate=False)
    return Avg(g * ratio, width, x) / KernelIntegral(ratio, width, x)
