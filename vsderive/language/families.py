"""The named distributions. Each is its density or mass with its support; all moments are computed from those."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Family:
    """Each field is in the text syntax, in the names of the `parameters` and in x. An integer x has a mass."""

    parameters: tuple[str, ...]
    needs: str
    low: str
    high: str
    density: str
    integer: bool = False


FAMILIES = {
    "Normal": Family(("mu", "v"), "v > 0", "-oo", "oo", "exp(-(x - mu)**2/(2*v))/sqrt(2*pi*v)"),
    "LogNormal": Family(("mu", "v"), "v > 0", "0", "oo", "exp(-(log(x) - mu)**2/(2*v))/(x*sqrt(2*pi*v))"),
    "Uniform": Family(("a", "b"), "a < b", "a", "b", "1/(b - a)"),
    "Exponential": Family(("r",), "r > 0", "0", "oo", "r*exp(-r*x)"),
    "Gamma": Family(("a", "r"), "(a > 0) & (r > 0)", "0", "oo", "r**a*x**(a - 1)*exp(-r*x)/gamma(a)"),
    "InverseGamma": Family(("a", "s"), "(a > 0) & (s > 0)", "0", "oo", "s**a*x**(-a - 1)*exp(-s/x)/gamma(a)"),
    "ChiSquared": Family(("k",), "k > 0", "0", "oo", "x**(k/2 - 1)*exp(-x/2)/(2**(k/2)*gamma(k/2))"),
    "Beta": Family(("a", "b"), "(a > 0) & (b > 0)", "0", "1", "x**(a - 1)*(1 - x)**(b - 1)/beta(a, b)"),
    "StudentT": Family(
        ("k",), "k > 0", "-oo", "oo", "gamma((k + 1)/2)*(1 + x**2/k)**(-(k + 1)/2)/(sqrt(k*pi)*gamma(k/2))"
    ),
    "FisherF": Family(
        ("k", "m"),
        "(k > 0) & (m > 0)",
        "0",
        "oo",
        "(k/m)**(k/2)*x**(k/2 - 1)*(1 + k*x/m)**(-(k + m)/2)/beta(k/2, m/2)",
    ),
    "Laplace": Family(("mu", "s"), "s > 0", "-oo", "oo", "exp(-Abs(x - mu)/s)/(2*s)"),
    "Cauchy": Family(("mu", "s"), "s > 0", "-oo", "oo", "s/(pi*(s**2 + (x - mu)**2))"),
    "Logistic": Family(("mu", "s"), "s > 0", "-oo", "oo", "exp(-(x - mu)/s)/(s*(1 + exp(-(x - mu)/s))**2)"),
    "Weibull": Family(("k", "s"), "(k > 0) & (s > 0)", "0", "oo", "k*x**(k - 1)*exp(-(x/s)**k)/s**k"),
    "Pareto": Family(("m", "a"), "(m > 0) & (a > 0)", "m", "oo", "a*m**a/x**(a + 1)"),
    "Bernoulli": Family(("p",), "0 <= p <= 1", "0", "1", "p**x*(1 - p)**(1 - x)", integer=True),
    "Binomial": Family(
        ("n", "p"), "(n >= 0) & (0 <= p <= 1)", "0", "n", "binomial(n, x)*p**x*(1 - p)**(n - x)", integer=True
    ),
    "Poisson": Family(("r",), "r > 0", "0", "oo", "r**x*exp(-r)/factorial(x)", integer=True),
    "Geometric": Family(("p",), "0 < p <= 1", "1", "oo", "p*(1 - p)**(x - 1)", integer=True),
    "NegativeBinomial": Family(
        ("r", "p"), "(r > 0) & (0 < p <= 1)", "0", "oo", "binomial(x + r - 1, x)*p**r*(1 - p)**x", integer=True
    ),
    "DiscreteUniform": Family(("a", "b"), "a <= b", "a", "b", "1/(b - a + 1)", integer=True),
}
# A Normal whose mean is a vector, of length d.
NORMAL_VECTOR_DENSITY = "exp(-Trace((x - mu).T*v**-1*(x - mu))/2)/sqrt((2*pi)**d*Determinant(v))"

# The law of a sum of `count` independent copies. The tests prove each from the densities.
SUMS = {
    "Exponential": "Gamma(count, r)",
    "Gamma": "Gamma(count*a, r)",
    "ChiSquared": "ChiSquared(count*k)",
    "Bernoulli": "Binomial(count, p)",
    "Binomial": "Binomial(count*n, p)",
    "Poisson": "Poisson(count*r)",
    "NegativeBinomial": "NegativeBinomial(count*r, p)",
}
HEAVY_TAILED = ("InverseGamma", "StudentT", "FisherF", "Cauchy", "Pareto")  # the others have all their moments
