"""Derivations in kernel smoothing. The true formulas are those of Wand and Jones (1995), chapters 2, 4 and 5."""

import pytest

DENSITY = r"""Let $X_1, \dots, X_n$ be i.i.d. with density $f$, let $K$ be a kernel, and let $h \to 0$, $nh \to \infty$.
$$ \hat f(x) = \frac{1}{nh} \sum_{j=1}^n K\left(\frac{X_j - x}{h}\right) $$ Then """
RISK = r"The risk is $$ Q(b) = A b^4 + \frac{V}{n b} $$ and the optimal bandwidth is "
SPACE = r"""With a kernel $K$ and a density $f$, define
$$ \hat f(x) = \frac{1}{n h^p} \sum_{j=1}^n K\left(\frac{x - X_j}{h}\right) $$ Then """
LIPSCHITZ = r"Assume that for all $s$ and $t$, $$ |g(s) - g(t)| \le M |s - t| $$ Then "


@pytest.mark.parametrize(
    "text",
    [
        DENSITY + r"$$ E[\hat f(x)] \approx f(x) + \frac{h^2}{2} \mu_2(K) f''(x) $$",
        DENSITY + r"$$ \hat f(x) - E[\hat f(x)] = O_p\left((nh)^{-1/2}\right) $$",
        DENSITY + r"$$ \sqrt{nh} (\hat f(x) - E[\hat f(x)]) \overset{d}{\to} N(0, R(K) f(x)) $$",
        DENSITY + r"assume that $$ Y_j = m(X_j) + e_j, \quad e_j \perp X_j, \quad E[e_j] = 0 $$ Then"
        r"$$ E[K((X_j - x)/h) Y_j] = \int K((u - x)/h) m(u) f(u) \, du $$",
        RISK + r"$$ b_{opt} = \left(\frac{V}{4 A n}\right)^{1/5} $$",
        RISK + r"$$ b^* \asymp n^{-1/5} $$",
        DENSITY.replace("X_", "x_") + r"$$ \mathrm{MISE}(h) = O(h^4) + O(1/(nh)) $$",
        SPACE + r"$$ E[\hat f(x)] = \int_{\mathbb{R}^p} K(u) f(x - h u) \, du $$",
        SPACE + r"$$ \operatorname{Var}[\hat f(x)] \approx \frac{f(x)}{n h^p} \int K(u)^2 \, du $$",
        LIPSCHITZ + r"$$ c + \int w(u)^2 |g(a + u) - g(a)| \, du \le c + M \int w(u)^2 |u| \, du $$",
    ],
)
def test_a_true_step_is_proved(findings, text):
    assert findings(text)[-1].verdict == "proved"


@pytest.mark.parametrize(
    "text",
    [
        RISK + r"$$ b^* \asymp n^{-1/4} $$",
        SPACE + r"$$ \int K((x - u)/h) f(u) \, du = h \int K(u) f(x - h u) \, du $$",
        SPACE + r"$$ \int K(u) f(x - h u) \, du = f(x) + \frac{h^2}{2} f''(x) \int u^2 K(u) \, du + o(h^2) $$",
        LIPSCHITZ + r"$$ c - |g(a) - g(b)| \le c - M |a - b| $$",
        LIPSCHITZ + r"$$ c |g(a) - g(b)| \le c M |a - b| $$",
        LIPSCHITZ + r"$$ \int_p^q |g(u) - g(0)| \, du \le \int_p^q M |u| \, du $$",
        r"$$ g(t) = t + O(h) $$ So $$ \int_0^\infty (g(t) - t) \, dt = O(h) $$",
    ],
)
def test_a_step_that_needs_more_is_not_proved(findings, text):
    assert findings(text)[-1].verdict != "proved"


@pytest.mark.parametrize(
    ("text", "after"),
    [
        (DENSITY + r"$$ E[\hat f(x)] = f(x) + h^2 \mu_2(K) f''(x) + o(h^2) $$", r"\frac{1}{2}"),
        (DENSITY + r"$$ \operatorname{Var}[\hat f(x)] \approx \frac{R(K) f(x)}{n h^2} $$", "h"),
        (RISK + r"$$ b_{opt} = \left(\frac{V}{2 A n}\right)^{1/5} $$", "4"),
        (r"$$ \min_{b > 0} \left( A b^2 + \frac{V}{b^2} \right) = 3 \sqrt{A V} $$", "2"),
    ],
)
def test_a_wrong_constant_or_rate_is_shown(findings, text, after):
    found = findings(text)[-1]
    assert found.verdict == "suspect"
    assert after in found.mend.after


def test_a_new_name_for_a_rest_is_a_definition_that_later_links_use(findings):
    text = r"$$ (a + b)^2 = a^2 + R_n = a^2 + b (2a + b) $$"
    assert [found.verdict for found in findings(text)] == ["definition", "proved"]
