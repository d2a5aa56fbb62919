"""A derivation as a theorem with its proof, in LaTeX that needs only amsmath and amsthm."""

from collections.abc import Iterator

import sympy as sp
from sympy import Expr

from vsderive.theory.derivation import Derivation
from vsderive.theory.nodes import At, KernelIntegral, Mean
from vsderive.theory.symbols import n
from vsderive.theory.writing.assumptions import glossary
from vsderive.theory.writing.equations import (
    abbreviations,
    at_the_point,
    definition_equations,
    outline,
    result_equations,
)
from vsderive.theory.writing.explanation import Outline, Step
from vsderive.theory.writing.notation import ELLIPSIS, label, one_root
from vsderive.theory.writing.steps import bias_remainder, undersmoothing
from vsderive.theory.writing.working import expectations, how_the_variance_follows, linearisation

PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,amsthm}
\usepackage[margin=1in]{geometry}
\newtheorem{theorem}{Theorem}
\allowdisplaybreaks
\sloppy
"""
_LINE = 70
"""About how many printed characters a line of a display holds."""

_ESTIMATE, _TARGET, _AT_TRUTH = label("", r"\widehat{T}"), label("", "T_0"), label("", "T_h")
_BIAS, _VARIANCE = label("", "B_n"), label("", "V_n")


def _estimator(derivation: Derivation) -> Iterator[Step]:
    source, dim = derivation.rules.definition.source, derivation.rules.axes.count
    words = [r"$\operatorname{avg}(g)$ is the mean of $K_h(X_i - x)\, g$ over the $n$ observations"]
    words += [r"$\operatorname{mean}(g)$ is the mean of $g$ alone"] * source.has(Mean)
    words += [r"$\operatorname{kint}(g)$ is the integral of $K(U)\, g$ over $U$"] * source.has(KernelIntegral)
    words += [r"$\operatorname{at}(e, t)$ is the estimate $e$ at the place $t$"]
    words = (
        words
        if source.has(At) or any(each.shift for each in derivation.rules.expansion.averages.values())
        else words[:-1]
    )
    scaled = r"$K_h(v) = K(v/h)/h$, and $U$ is $(X_i - x)/h$" + ", on each axis" * (dim > 1 or derivation.dim == "p")
    sentence = f"Here {'; '.join(words)}; {scaled}. A second argument is another bandwidth. The estimator is"
    estimator, parts = definition_equations(derivation)
    yield Step(sentence.replace("{", "{{").replace("}", "}}"), equations=[(_ESTIMATE, estimator)])
    if parts:
        yield Step("where", equations=parts)


def _statement(derivation: Derivation) -> Iterator[Step]:
    rules = derivation.rules
    main = [(_TARGET, rules.limit), (_BIAS, rules.bias), (_VARIANCE, rules.variance)]
    yield Step(
        "Then {} tends in probability to {}, with the asymptotic bias {} and variance {}:",
        [_ESTIMATE, _TARGET, _BIAS, _VARIANCE],
        main,
    )
    if names := abbreviations(derivation, *(value for _, value in main)):
        yield Step("where", equations=names)
    error = label("", r"(\widehat{T} - T_0 - B_n)/\sqrt{V_n}")
    yield Step(
        "The bias is exact up to {}. If {} tends to 0, then {} tends in distribution to the standard normal.",
        [bias_remainder(derivation), undersmoothing(derivation), error],
    )
    sentences = {
        "h_var": "Where the leading bias is not zero, the asymptotic mean squared error is least at the bandwidth",
        "h_fixed": "Among constant bandwidths, its weighted integral is least at",
        "h_vs": "Among those that make the variance the same at every point, that integral is least at",
    }
    for name, sentence in sentences.items():
        if equations := result_equations(derivation, name):
            yield Step(sentence, equations=equations)


def _proof(derivation: Derivation) -> Iterator[Step]:
    rules = derivation.rules
    yield Step("Write {} for the estimator with each average replaced by its expectation.", [_AT_TRUTH])
    yield from expectations(derivation)
    smoothing = sp.Add(rules.limit, rules.smoothing_bias, ELLIPSIS, evaluate=False)
    yield Step(
        "Putting these series into the definition, and collecting powers of the bandwidth, gives",
        equations=[(_AT_TRUTH, smoothing)],
    )
    yield Step(
        "Each average differs from its expectation by a mean of independent terms. The quadratic terms in these "
        "differences are of the order {}, which the growth of {} makes negligible beside the linear ones.",
        [rules.noise, n * sp.Symbol("h", positive=True) ** rules.sample_power],
    )
    yield from linearisation(derivation)
    yield Step(how_the_variance_follows(derivation) + " This gives {}.", [_VARIANCE])
    yield Step(
        "The linear part is a mean of {} independent terms whose third moments satisfy Lyapunov's condition, so it is "
        "asymptotically normal, and by Slutsky's lemma so is the estimator.",
        [n],
    )
    if "h_var" in derivation.results:
        yield Step(
            "The mean squared error is the square of {} plus {}. Each bandwidth in the statement is the zero of its "
            "derivative, at the point or after integrating.",
            [_BIAS, _VARIANCE],
        )
    if "h_vs" in derivation.results:
        yield Step(
            "For the last, the variance depends on the point only through {}, so the bandwidth must be proportional "
            "to a power of that; only its constant is left to choose.",
            [rules.variance_factor],
        )


def _display(page: Outline, left: Expr, right: Expr) -> str:
    """A long sum is broken between its terms, also where it is a factor."""
    latex, text = page.printer("latex"), page.printer("text")
    right, start = one_root(right), latex.doprint(left)
    total = max(sp.Mul.make_args(right), key=lambda each: len(text.doprint(each)))
    if not total.is_Add or len(text.doprint(left) + text.doprint(total)) <= _LINE:
        return rf"\[ {start} = {latex.doprint(right)} \]"
    factor = sp.Mul(*(each for each in sp.Mul.make_args(right) if each != total))
    lines, room = ["" if factor == 1 else rf" {latex.doprint(factor)} \Bigl("], _LINE - len(text.doprint(left))
    for k, term in enumerate(total.args if ELLIPSIS in total.args else total.as_ordered_terms()):
        size, written = len(text.doprint(term)), latex.doprint(term)
        if size > room and k and term != ELLIPSIS:
            lines, room = [*lines, ""], _LINE - len(text.doprint(left))
        lines[-1] += (" " if written.startswith("-") or not k else " + ") + written
        room -= size
    body = "\\\\\n  &\\quad".join(lines) + r" \Bigr)" * (factor != 1)
    return f"\\begin{{align*}}\n{start} &={body}\n\\end{{align*}}"


def _paragraphs(page: Outline, steps: list[Step]) -> str:
    return "\n".join(
        line
        for step in steps
        for line in (page.sentence(step, "latex"), *(_display(page, *each) for each in step.equations))
    )


def theorem(derivation: Derivation, preamble: bool) -> str:
    setting, statement, proof = (list(part(derivation)) for part in (_estimator, _statement, _proof))
    page = outline(derivation, [*statement, *proof], "amise" in derivation.results)
    used = sp.Tuple(*(side for step in (*statement, *proof) for equation in step.equations for side in equation))
    names = list(glossary(derivation, at_the_point(used)))
    items = [rf"\item {page.sentence(step, 'latex')}" for step in page.assumptions if step not in names]
    items.append(r"\item The influence function has a bounded third moment near the point.")
    lines = [
        _paragraphs(page, setting + names),
        "",
        r"\begin{theorem}",
        "Assume the following.",
        *(r"\begin{enumerate}", *items, r"\end{enumerate}"),
        _paragraphs(page, statement),
        *(r"\end{theorem}", "", r"\begin{proof}", _paragraphs(page, proof), r"\end{proof}"),
    ]
    body = "\n".join(lines)
    return f"{PREAMBLE}\n\\begin{{document}}\n\n{body}\n\n\\end{{document}}" if preamble else body
