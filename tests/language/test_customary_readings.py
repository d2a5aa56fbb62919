"""Notation with a custom of its own is read by that custom, or refused. It is never read as something else."""

import pytest

from tests.verify.claims import PATIENCE, each
from vsderive.language import FormulaError, Scope, read_claim
from vsderive.language.latex.display import read_display
from vsderive.language.tree import spell
from vsderive.verify import Relation
from vsderive.verify.answers import decide

SCOPE = Scope().extended(
    {
        "a, b, x, mu, theta, theta_0": "real",
        "h, s, t, sigma, tau2, lambda, T, b_n": "positive",
        "n, N": "positive integer",
        "l": "nonnegative integer",
        "r": "integer in [1, n]",
        "d_1": "integer",
        "p, v": "(0, 1)",
        "w": "(0, v)",
        "f, g": "real function",
        "L": "kernel",
        "y": "real sequence",
        "X": "matrix n x 3",
        "beta, betahat": "vector 3",
    },
    define={
        "K(u)": "exp(-Abs(u))/2",
        "G(s)": "exp(lambda*(s - 1))",
        "Q(beta)": "beta.T*X.T*X*beta",
        "c(i)": "1/i",
        "H": "X*X.T",
        "q": "1 - p",
        "z": "(x - mu)/sigma",
    },
)
READINGS = r"""
    \frac{\partial f(\theta_0)}{\partial \theta} = f'(\theta_0) @ proved
    \frac{d f(0)}{dx} = 0 @ refuted
    \frac{d^2 G(1)}{ds^2} = \lambda^2 @ proved
    \nabla_\beta Q(\hat\beta) = 2 X' X \hat\beta @ proved
    \frac{\partial}{\partial \mu} \log \sigma = 0 @ proved
    \frac{\partial^2 Q(\beta)}{\partial \beta \partial \beta'} = 2 X' X @ proved
    \frac{\partial^2}{\partial (\sigma^2)^2} \sigma^6 = 6 \sigma^2 @ proved
    \frac{\partial^2}{\partial \mu \partial \sigma^2} (\mu \sigma^4) = 2 \sigma^2 @ proved
    \frac{\partial^2}{\partial \sigma^2} \sigma^4 = 12 \sigma^2 @ proved
    K_h(0) = \frac{1}{2h} @ proved
    \sum_{i=1}^n c_i (i + i) = 2n @ proved
    \int_0^1 dx/(2 - x) = \log 2 @ proved
    \int_0^1 t^2 \, dt/t = \frac12 @ proved
    \int_0^1 x \, dx/2 = \frac14 @ proved
    \sqrt{2} \approx 1.414 \text{ as } n \to \infty @ proved
    \sqrt{2} \approx 1.424 \text{ as } n \to \infty @ refuted
    1.414 \approx \sqrt{2} @ proved
    (1 + 1/n)^n \approx 2.718 \text{ as } n \to \infty @ suspect
    \iint 6 w \, dw \, dv = 1 @ proved
    \lim_{n \to \infty} \frac1n \sum_r 2 = 0 @ refuted
    \int (\mu + \sigma z) \phi(z) \, dz = \mu @ proved
    \frac{e^{-\lambda} \lambda^l}{l!} \propto \frac{\lambda^l}{l!} @ undecided
    \lambda^2 e^{-\lambda t} \propto \lambda e^{-\lambda t} @ suspect
    p^a (1 - p)^b p \propto p^{a+1} (1 - p)^b @ proved
    p^a (1 - p)^b p \propto p^{a+2} (1 - p)^b @ refuted
    \lim_{\tau \to \infty} \frac{\tau^2}{1 + \tau^2} = 1 @ proved
    \int_0^{t^-} 2 x \, dx = t^2 @ proved
    [n (n + 1)/2]^2 = \sum_{k=1}^n k^3 @ proved
    \frac{d}{dx} [a x] = a @ proved
    \sum_j \hat\beta_j^2 = \hat\beta' \hat\beta @ proved
    \sum_{i=1}^n H_{ii} = \operatorname{tr}(H) @ proved
    \sum_{|k| \le n} 1 = 2n + 1 @ proved
    \sum_{k=1}^n k^{-2} = O(1) @ proved
    T^3 = O(T^2) @ refuted
    d_1 \le N \text{ for } d_1 = N, \dots, 1 @ proved
    d_1 \le N \text{ for } d_1 = N, N - 1, \dots, 2 @ proved
    d_1 \ge n \text{ for } d_1 = n, \dots, 2n @ proved
    [a/n + b] = a/n + b @ proved
    d_1 \le 0 \text{ for } d_1 = -N, \dots, 0 @ proved
    d_1 = 0 \text{ for } d_1 = 0,1 @ refuted
    \left[e^{-2/x}\right]_0^t = e^{-2/t} @ proved
    \left[e^{2/x}\right]_0^{-t} = e^{-2/t} @ proved
    \left[\sin(x) \cot(x)\right]_0^\pi = -2 @ proved
    \mathbb{1}\{0 < a < 1, 0 < b < a\} \le 1 @ proved
    \mathbb{1}_{\{\theta_0 > 0\}}(\theta_0) \le 1 @ proved
    \mathbb{1}_{\{a > b\}}(a b) \le 1 @ refuted
    (t)_+ a = a t @ proved
    \log^+ t \ge 0 @ proved
    \frac{\partial}{\partial \sigma^2} \left. \sigma^6 \right|_{\sigma=t} = 3 t^4 @ proved
    \frac{\partial}{\partial \sigma^2} \left[ \sigma^6 \right]_{\sigma=t} = 3 t^5/\sigma @ refuted
    \sum_{|k| < l} 2 = 4 l - 2 @ refuted
    \sum_{|k| < n} 2 = 4 n - 2 @ proved
    d_1 < N \text{ for } d_1 = N - n, \dots, N - 1 @ proved
    \left[e^{3/x}\right]_{x=0}^{p-1} = e^{3/(p-1)} @ proved
    \left[e^{3/x}\right]_{x=0}^a = e^{3/a} \text{ for } a < -2 @ proved
    \left[\frac{|x|}{x}\right]_{x=0}^{p-1} = -2 @ refuted
    \left[\frac{4 - x^2}{2 + x}\right]_{-2}^{-1} = -1 @ proved
    \left[(1 - 3x) \log(1 - 3x)\right]_0^{1/3} = 1 @ refuted
    \left[\frac{\lfloor x \rfloor}{2 + x}\right]_{-1}^0 = 1 @ proved
    0.26 \approx 1/4 @ suspect
    2.72 \approx 2.71828 @ suspect
    2.71828 \approx 2.73 @ refuted
    2.718 \approx (1 + 1/n)^n \text{ as } n \to \infty @ suspect
    \frac{(1 - p) p^l}{1 - p^N} \propto (1 - p) p^l @ suspect
    \frac{p^x \log p}{p - 1} \propto p^x \log p @ suspect
    h/n = o(1/n) \text{ as } n \to \infty @ suspect
    h/n = O(1/n^2) \text{ as } n \to \infty @ refuted
    \frac{d}{dt} [n \log t] = n/t @ proved
    [2^n + a] = 2^n + a @ proved
    2 [\log n + a] = 2 \log n + 2a @ proved
    \sum_{1 \le j \le n - N} 3 = 3 (n - N) @ refuted
    \sum_{1 \le j \le n - 1} 3 = 3 (n - 1) @ proved
    2 p^a v^b \propto p^a v^b @ proved
    p^a v^b \propto p^a v^{b+1} @ undecided
    \sigma/\sqrt{n} \propto \sigma/n @ undecided
    l \log \lambda - \lambda - \log(l!) \propto l \log \lambda - \lambda @ suspect
    1/t \propto 1 @ suspect
    -\log(2 \pi \sigma^2) \propto -\log \sigma @ suspect
    n (n + 1)/2 \propto n^2 @ suspect
    p^a v^b \propto (p v)^a @ undecided
    2^{a + b} \propto 2^{a + 2b} @ undecided
    e^{-(a^2 + (a^2 + b^2)/s)/2} \propto e^{-(a^2 + (a^2 + 2 b^2)/s)/2} @ undecided
    e^{-(a^2 + b^2)/(2 \sigma^2)} \propto e^{-(a^2 + 2 b^2)/(2 \sigma^2)} @ undecided
    e^{-(a^2 + b^2)/(2 \sigma^2)}/\sigma^2 \propto e^{-(a^2 + b^2)/(2 \sigma^2)} @ proved
    \sum_{j=0}^2 j \log j = 2 \log 2 @ suspect
    \sum_{1 \le j \le 2 (n - N)} 1 = 2 (n - N) @ refuted
    \left. \frac{t^a - 1}{a} \right|_{a=0} = \log t @ suspect
    \Phi(\Phi^{-1}(1)) = 1 @ suspect
    (a - b) \log(a - b) = 0 \text{ for } a = b @ suspect
    \sum_{i=1}^n \sum_{j=1}^N y_i y_j = \sum_j \sum_i y_i y_j @ proved
"""


@each(READINGS)
def test_the_custom_is_followed(line):
    latex, verdict = line.split(" @ ")
    assert decide(Relation(latex, SCOPE, latex=True), PATIENCE).verdict == verdict


@each(READINGS)
def test_the_reading_is_the_claim_that_is_decided(line):
    claim = read_claim(line.split(" @ ")[0], SCOPE, latex=True)
    again = read_claim(claim.reading.split(" for ")[0], claim.scope)
    if not (claim.left + claim.right).has("remainder"):  # each has a tag of its own
        assert (again.lhs, again.relation, again.rhs) == (claim.lhs, claim.relation, claim.rhs)


@each(r"""
    \frac{d}{dx} f(a) = 0 @ at a point
    \frac{\partial \log f(\theta_0)}{\partial \theta} = 0 @ at a point
    \frac{\partial f(1)}{\partial \sigma^2} = 0 @ at a point
    \frac{\partial}{\partial \theta} f(\theta_0) (\theta - \theta_0) = 0 @ reaches this far
    \frac{d \Phi(a)}{dx} = 0 @ at a point
    (x - a)_+^0 = 1 @ an indicator
    \sum_{k=1}^n k = \sum_k \binom{n}{k} @ both its limits
    G_n(s + 1) = 0 @ argument of G
    \sum_{i=1}^n y_i(x) = 0 @ argument of y
    \int_0^1 x \, dx / (1 + x^2) = 0 @ inside the integral
    \int_0^1 a \, dx \cdot b \cdot x = 0 @ inside the integral
    \iint 2 \, dv \, dw = 1 @ bound inside it
    \int L(t) \, dt = 1 @ which values of t
    \lim_{q \to 1} p = 0 @ held fixed
    \int_0^1 x \, dz = x @ held fixed
    \int_0^1 \tau^2 \, d\tau = \tau^2 @ tau is not declared
    \int_0^{a^-} dx = a @ one-sided
    \left[x^2\right]_0^{2^-} = 4 @ one-sided
    [N p] = N p @ integer part
    [n/2]^2 = 0 @ integer part
    \sum_{j=1}^n \beta_j = \sum_j \beta_j @ both its limits
    \sum_{l=0}^n p^l = \sum_l p^l @ both its limits
    \sum_{i=1}^n \sum_{j \ge i+1} y_j = 0 @ how far
    \cos h = 1 + O(h^7) \text{ as } n \to \infty @ h does not move
    h = O(h^2 + 1/n) \text{ as } n \to \infty @ h does not move
    0 \cdot 05 = 1/20 @ raised decimal point
    b_n / n \to 0 \text{ as } n \to \infty @ does not change with n
    \frac{\partial \operatorname{tr}(X'X)}{\partial X'} = 2 X @ a prime
    \int_0^1 x \, dx' = \frac12 @ a prime
    d_1 > 0 \text{ for } d_1 = 2, \dots, 2n @ dots
    d_1 > 0 \text{ for } d_1 = n, \dots, l @ dots
    \mathbb{1}\{a < x < b, s < x < t\} = 0 @ "and" or "or"
    \mathbb{1}\{x < -2, 2 < x\} = 0 @ "and" or "or"
    0 = a + \frac{d}{dx} f(x) g(x) @ reaches this far
    \Phi^{-1}{}'(p) = 0 @ inverse function
    a (a + 3) \cdots (a + n) = 0 @ dots
    \frac{\partial G(2)}{\partial \mu} = 0 @ at a point
    \left[e^{-3/x}\right]_{x=0}^a = e^{-3/a} @ from which side
    \sum_l y_l = 0 @ both its limits
    \sum_{i=1}^r \sum_{j \ne i} y_i y_j = 0 @ how far
    a := b^2 \ge 0 @ under define
    \sum_{i \ge 1} H_{ii} = 3 @ a last entry
    \sum_i y_i^2 \le \sum_{i=1}^N y_i^2 @ both its limits
    \sum_i y_i = \sum_{i=1}^{\lfloor n/2 \rfloor} y_i @ both its limits
    \sum_{i=0}^n y_i = y_0 + \sum_i y_i @ both its limits
    \sum_{i=1}^n (y_{2i} + y_{2i-1}) = \sum_i y_i @ both its limits
    \sum_k p^k = \sum_{k=1}^n p^k @ both its limits
    \frac{d}{da} \int_0^1 a \, dx \, x = 0 @ inside the integral
    \sum_{i=1}^r y_i \le \sum_i y_i @ both its limits
    \sum_{i=1}^n y_i + \sum_{j=n+1}^N y_j = \sum_i y_i @ both its limits
    \sum_{i=1}^n y_i = \sum_i y_i \text{ for } n < N @ both its limits
    \sum_{l=1}^n \sum_{j=1}^l y_j = \sum_j (n - j + 1) y_j @ both its limits
    \sum_{j=1}^3 \beta_j = \sum_j (X \beta)_j @ both its limits
    \sum_{k = N - 1, \dots, N - n} 1 = n @ both its limits
    d_1 \ge N \text{ for } d_1 = N, \dots, N - n @ dots
    d_1 \ge 0 \text{ for } d_1 = 0, \dots, -n @ dots
    [\sqrt{N}]^2 = N @ integer part
    [4 (n/100)^{2/9}] = 0 @ integer part
    [\log n] = 0 @ integer part
    h = O(\sqrt{h^6 + 1/n}) \text{ as } n \to \infty @ h does not move
""")
def test_what_has_no_sure_reading_is_refused(line):
    latex, cause = line.split(" @ ")
    with pytest.raises(FormulaError, match=cause):
        read_claim(latex, SCOPE, latex=True)


LABELLED = Scope().extended(
    {
        "a_n, h_1n, b_i, x_t, mu_x, mu_theta, h_min, x, t, an, a_n1, R_nh, w_ijk, r_x, q_p, sigma_u, mu, dt": "real",
        "g_n, f_x, f_theta": "real function",
        "A_n": "matrix 2 x 2",
        "n": "positive integer",
        "y": "real sequence",
    },
    define={"c": "a_n/n"},
)


@each("""
    Limit(a_n/n, n, oo) == 0
    Limit(c, n, oo) == 0
    g_n(x)/n == o(1, (n, oo))
    Trace(A_n)/n == O(1/n)
    h_1n/n == O(1/n)
    Sum(b_i, (i, 1, n)) == n*b_i
    an/n == O(1/n)
    a_n1/n == O(1/n)
    R_nh/n == O(1/n)
    Sum(w_ijk, (j, 1, n)) == n*w_ijk
    Sum(r_x, (x, 1, n)) == n*r_x
    Integral(q_p, (p, 0, 1)) == q_p
    diff(t*x_t, t) == x_t
    Integral(f_theta(x), (theta, 0, 1)) == f_theta(x)
    Subs(Sum(y[i], (i, 1, 2)), y_1, 0) == y_2
""")
def test_a_name_that_seems_to_move_is_not_held_fixed(line):
    with pytest.raises(FormulaError, match=r"does not change with|held fixed"):
        read_claim(line, LABELLED)


@each("""
    Integral(mu_x*f_x(x), (x, 0, 1)) == mu_x*Integral(f_x(x), (x, 0, 1))
    Integral(theta - mu_theta, (theta, 0, 1)) == 1/2 - mu_theta
    Integral(u*sigma_u + mu, (u, 0, 1)) == sigma_u/2 + mu
    Sum(dt, (t, 1, n)) == n*dt
    Sum(mu_x, (x, 1, n)) == n*mu_x
    Limit(h_min/n, n, oo) == 0
    Sum(y_i, (i, 1, 2)) == y_1 + y_2
""")
def test_a_subscript_may_be_only_a_label(line):
    assert decide(Relation(line, LABELLED), PATIENCE).verdict == "proved"


def test_a_function_is_not_rescaled_by_its_own_parameter():
    scope = SCOPE.extended(define={"K(u)": "lambda*u**2"})
    with pytest.raises(FormulaError, match="a parameter or a bandwidth"):
        read_claim(r"K_\lambda(1) = \lambda", scope, latex=True)


def test_a_bandwidth_that_stays_fixed_is_named():
    result = decide(Relation("1/(n*h) == O(1/n)", SCOPE), PATIENCE)
    assert "h is held fixed in the limit." in result.assumes


@each(r"""
    \int_0^1 dx/(2 - x) @ Integral(1/(2 - x), (x, 0, 1))
    \int_0^{1^-} x \, dx @ Integral(x, (x, 0, 1))
    \frac{d f(0)}{dx} @ d(_)/d(_)(f(0), x)
    \sum_{k = n, \dots, 1} k @ Sum(k, (k, 1, n))
    [e^{-1/x}]_{x=0}^t @ Subs(E**(-1/x), x, t) - Subs(E**(-1/x), x, 0)
    [e^{1/x}]_{x=0}^{-1} @ Limit(E**(1/x), x, -1, '+') - Limit(E**(1/x), x, 0, '-')
    [x \log x]_0^t @ Subs(x*log(x), x, t) - Limit(x*log(x), x, 0, '+')
    [\tan x]_0^{\pi/2} @ Limit(tan(x), x, pi/2, '-') - Limit(tan(x), x, 0, '+')
    [\lfloor x \rfloor/(x + 1)]_0^1 @ Subs(floor(x)/(x + 1), x, 1) - Subs(floor(x)/(x + 1), x, 0)
    \sum_i x_i \le \sum_{i=1}^k x_i @ Sum(x[i], (i))
    \mathbb{1}_{\{x_1 > 0\}}(x_1) @ Indicator(x[1] > 0)
""")
def test_a_manuscript_follows_the_custom_too(line):
    latex, reading = line.split(" @ ")
    side = read_display(latex).chains[0].sides[0]
    assert (spell(side.node), side.doubtful) == (reading, False)


@each(r"""
    \int_0^1 x \, dx / (1 + x^2)
    \int_0^{t^-} x \, dx
    [n p]
    \sum_{i=1}^n \sum_{j \ge i+1} y_j
    \mathbb{1}\{0 < x < 1, 2 < x < 3\}
    a + \frac{d}{dx} f(x) g(x)
    \Phi^{-1}{}'(p)
    [n^{1/3}]
    K_\lambda(t)
""")
def test_a_manuscript_marks_the_rest_as_doubtful(line):
    side = read_display(line).chains[0].sides[0]
    assert side.doubtful or side.node is None
