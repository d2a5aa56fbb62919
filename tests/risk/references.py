"""Seeded random scenarios, with the AMISE from Nishida and Kanazawa's formulas by scalar quadrature.

Nothing here comes from vsderive: each family gives its derivatives, kinks and peaks by hand.
"""

import math
from itertools import pairwise

import numpy as np
from scipy.integrate import quad
from scipy.optimize import brentq

RULES = ("fixed", "var", "vs")


def pieces(function, marks):
    """QUADPACK between the marks, after a substitution that flattens a root singularity at either end."""

    def piece(a, b):
        def smooth(t):
            return function(a + (b - a) * t**3 * (10 - 15 * t + 6 * t * t)) * 30 * (t * (1 - t)) ** 2 * (b - a)

        return quad(smooth, 0, 1, epsabs=0, epsrel=1e-13, limit=200, full_output=True)[0]

    return math.fsum(piece(a, b) for a, b in pairwise(sorted(set(marks))))


def amise(p, rule, integral):
    """For the Gaussian kernel. `integral(g)` integrates g(f, σ², Σαᵢ) over the domain."""
    roughness, share = (2 * math.sqrt(math.pi)) ** -p, p / (p + 4)
    factor = (p**-share + p ** (1 - share) / 4) * roughness ** (1 - share)
    if rule == "var":
        return factor * integral(lambda f, s2, alpha: s2 ** (1 - share) * (alpha**2 / f) ** share)
    if rule == "vs":
        return factor * integral(lambda f, s2, alpha: (alpha * (s2 / f) ** (2 / p)) ** 2 / f) ** share
    return factor * integral(lambda f, s2, _: s2) ** (1 - share) * integral(lambda f, _, alpha: alpha**2 / f) ** share


def line(seed):
    """A wave with a narrow bump, a tilted design and a variance that jumps, in random units."""
    generator = np.random.default_rng(seed)
    wave, tilt, centre, jump = generator.uniform([2, -2, 0.1, 0.1], [25, 2, 0.9, 0.9]).round(3).tolist()
    width, unit = 10.0 ** -int(generator.integers(1, 4)), 10.0 ** int(generator.integers(-9, 10))
    height, rule = float(generator.choice([0, 1e-4, 1])), RULES[seed % 3]

    def parts(t):
        bump, u = height * math.exp(-(((t - centre) / width) ** 2) / 2), (t - centre) / width
        slope = wave * math.cos(wave * t) - bump * u / width
        curvature = -(wave**2) * math.sin(wave * t) + bump * (u * u - 1) / width**2
        f = math.exp(tilt * t) * tilt / math.expm1(tilt)
        return f, 1 + t if t < jump else 0.5, f * (2 * tilt * slope + curvature)

    near = np.clip(centre + width * np.linspace(-12, 12, 601), 0, 1)
    scan = np.union1d(np.linspace(0, 1, 1001), near)
    zeros = [
        brentq(lambda t: parts(t)[2], a, b, xtol=1e-17) for a, b in pairwise(scan) if parts(a)[2] * parts(b)[2] < 0
    ]
    marks = [0, 1, jump, *near[::50], *zeros]
    t = f"(x/{unit})"
    arguments = {
        "m": f"sin({wave}*{t}) + {height}*exp(-(({t} - {centre})/{width})**2/2)",
        "variance": f"Piecewise((1 + {t}, {t} < {jump}), (0.5, True))",
        "density": f"exp({tilt}*{t})",
        "domain": {"x": (0, unit)},
    }
    return arguments, {"rule": rule}, amise(1, rule, lambda g: pieces(lambda t: g(*parts(t)), marks))


def square(seed):
    """A tilted bowl or saddle under a normal design, where the bias changes sign along a conic."""
    generator = np.random.default_rng(seed)
    a, b, c, d, k = generator.uniform([-3, 0.5, -3, -1, 1], [3, 3, 3, 1, 6]).round(2).tolist()
    mass, rule = 2 * math.pi / k * math.erf(math.sqrt(k / 2)) ** 2, RULES[(1, 1, 2, 1, 0)[seed % 5]]

    def in_y(x):  # α/f = Δm + 2 ∇m·∇log f, as a quadratic in y
        return -4 * k * b, -4 * k * c * x, 2 * (a + b) - 2 * k * x * (2 * a * x + d)

    def parts(x, y):
        f, (second, first, zeroth) = math.exp(-k * (x * x + y * y) / 2) / mass, in_y(x)
        return f, 1 + x * x, f * ((second * y + first) * y + zeroth)

    def zeros(coefficients):
        return [root.real for root in np.roots(coefficients) if not root.imag and abs(root) < 1]

    def quadratic(function):
        return np.polyfit([-1, 0, 1], [function(x) for x in (-1, 0, 1)], 2)

    turning = zeros(quadratic(lambda x: in_y(x)[1] ** 2 - 4 * in_y(x)[0] * in_y(x)[2]))
    leaving = [x for y in (-1, 1) for x in zeros(quadratic(lambda x, y=y: np.polyval(in_y(x), y)))]

    def integral(g):
        return pieces(
            lambda x: pieces(lambda y: g(*parts(x, y)), [-1, 1, *zeros(in_y(x))]), [-1, 1, *turning, *leaving]
        )

    arguments = {
        "m": f"{a}*x**2 + {b}*y**2 + {c}*x*y + {d}*x",
        "variance": "1 + x**2",
        "density": f"exp(-{k}*(x**2 + y**2)/2)",
        "domain": {"x": (-1, 1), "y": (-1, 1)},
    }
    return arguments, {"rule": rule} | ({"eta": "equal"} if rule == "vs" else {}), amise(2, rule, integral)
