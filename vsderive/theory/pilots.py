"""The constants and pilot bandwidths of plug-in rules, from the derived bias and variance of each pilot."""

from functools import cache

import sympy as sp
from sympy import Expr

from vsderive.errors import InputError
from vsderive.theory.balance import balance, minimiser, root_of_two_terms
from vsderive.theory.derivation import derive
from vsderive.theory.integration import integrate
from vsderive.theory.kernels import Kernel
from vsderive.theory.layouts import pull_out_constants
from vsderive.theory.symbols import R, h, jet, n, p, u

mu_2 = sp.Symbol("mu_2", positive=True)


def local_polynomial_constants(kernel: Kernel | None, derivative: int, degree: int) -> tuple[Expr, Expr]:
    """b and v in the bias b m^(p+1) h^(p+1-ν) and the variance v σ²/(f n h^(2ν+1)), for degree p and derivative ν."""
    rules = derive("local-polynomial", kernel=kernel, degree=degree, derivative=derivative).rules
    bias, slope = pull_out_constants(rules.common_bias)
    if slope != jet("m", (degree + 1,)):
        raise InputError("a plug-in constant needs degree - derivative to be odd, and a kernel of order 2")
    return bias, pull_out_constants(rules.common_variance)[0]


def local_polynomial_bandwidth(squared_bias: Expr, variance: Expr, derivative: Expr | int, degree: Expr | int) -> Expr:
    return balance(squared_bias, variance, degree + 1 - derivative, 2 * derivative + 1).bandwidth


def plugin_constant(kernel: Kernel, derivative: int, degree: int) -> Expr:
    bias, variance = local_polynomial_constants(kernel, derivative, degree)
    return local_polynomial_bandwidth(bias**2, variance, derivative, degree).xreplace({n: 1})


@cache
def _density_bias() -> Expr:
    """b in the density's bias b h² Δf."""
    return pull_out_constants(derive("density").rules.common_bias)[0]


def _for_gaussian(expr: Expr, dim: Expr) -> Expr:
    gaussian = Kernel.of("gaussian")
    return expr.xreplace({mu_2: gaussian.moment(2), R: gaussian.roughness**dim})


@cache
def _normal_laplacian(r: Expr, variance: Expr) -> Expr:
    """Δ^(r/2) of a round normal density in p dimensions, at its centre: by Fourier inversion, a radial integral."""
    w = sp.Dummy(positive=True)
    sphere = 2 * sp.pi ** (p / 2) / sp.gamma(p / 2)
    radial = sp.integrate(w ** (r + p - 1) * sp.exp(-(w**2) / 2), (w, 0, sp.oo))
    return (-1) ** (r / 2) * sphere * radial / (2 * sp.pi) ** p / sp.sqrt(variance) ** (r + p)


def normal_functional(r: Expr, scale: Expr) -> Expr:
    """ψ_r = ∫ f Δ^(r/2) f for a round normal density f, which is that derivative of f ∗ f at zero."""
    return _normal_laplacian(r, 2 * scale**2)


def functional_bandwidth(r: Expr, psi_next: Expr) -> Expr:
    """The Gaussian pilot for ψ_r at which the diagonal terms cancel the smoothing bias (Jones and Sheather, 1991)."""
    diagonal, smoothing = sp.symbols("diagonal smoothing", positive=True)
    root = root_of_two_terms(diagonal / (n * h ** (r + p)) - smoothing * h**2, h)
    ratio = -_normal_laplacian(r, sp.S.One) / (_for_gaussian(_density_bias(), p) * psi_next)
    return root.xreplace({diagonal: ratio, smoothing: 1})


def density_bandwidth(psi_4: Expr, dim: Expr) -> Expr:
    return balance(_density_bias() ** 2 * psi_4, R, 2, dim).bandwidth


def sheather_jones_pilot(psi_4: Expr, psi_6: Expr) -> Expr:
    """The pilot for ψ₄ as a function of the Gaussian bandwidth h: eliminate n between the two."""
    size = _for_gaussian(density_bandwidth(psi_4, p), p).xreplace({n: 1}) / h
    return functional_bandwidth(sp.Integer(4), psi_6).xreplace({n: size ** (p + 4)})


def curvature_pilot(noise: Expr, theta_24: Expr) -> Expr:
    """The Gaussian bandwidth of the local cubic whose m''², averaged, estimates θ₂₂ (Ruppert, Sheather and Wand, 1995).

    That estimate is off by twice ∫ m'' bias f, plus ∫ variance f. The two cancel if θ₂₄ < 0;
    otherwise their sum is minimised.
    """
    bias, variance = local_polynomial_constants(Kernel.of("gaussian"), 2, 3)
    size = sp.Dummy(positive=True)
    smoothing, spread = 2 * bias * size * h**2, variance * noise / (n * h**5)
    cancelling, least = root_of_two_terms(spread - smoothing, h), minimiser(spread + smoothing, h)
    return sp.Piecewise((cancelling, theta_24 < 0), (least, True)).xreplace({size: abs(theta_24)})


def variance_pilot(sigma2: Expr, length: Expr, theta_22: Expr) -> Expr:
    """The Gaussian bandwidth of the local linear fit whose residuals estimate σ² (Ruppert, Sheather and Wand, 1995).

    That estimate is off by ∫ bias² f, and the variance that depends on h is 2 σ⁴ length R(K ∗ K − 2K)/(n² h).
    """
    gaussian = Kernel.of("gaussian")
    bias, _ = local_polynomial_constants(gaussian, 0, 1)
    shape = gaussian.pieces[0].expr
    doubled = shape.subs(u, u / sp.sqrt(2)) / sp.sqrt(2)
    roughness = 2 * integrate((doubled - 2 * shape) ** 2, sp.S.Zero, sp.oo)
    return balance((bias**2 * theta_22) ** 2, 2 * sigma2**2 * length * roughness / n, 4, 1).bandwidth
