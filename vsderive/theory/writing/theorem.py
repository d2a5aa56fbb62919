"""A derivation as a theorem with its proof, in LaTeX that needs only amsmath and amsthm."""

from collections.abc import Iterator

import sympy as sp
from sympy import Expr

from vsderive.theory.derivation import Derivation
from vsderive.theory.nodes import At, Avg, KernelIntegral, Mean
from vsderive.theory.results.grouping import size
from vsderive.theory.symbols import h, h0, jet, n
from vsderive.theory.writing.assumptions import glossary
from vsderive.theory.writing.equations import (
    abbreviations,
    at_the_point,
    definition_equations,
    named_equations,
    outline,
)
from vsderive.theory.writing.explanation import Outline, Step
from vsderive.theory.writing.notation import ELLIPSIS, in_reading_order, label, one_root
from vsderive.theory.writing.steps import bias_remainder, undersmoothing
from vsderive.theory.writing.working import expectations, how_the_variance_follows, linearisation

PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,amsthm}
\usepackage[margin=1in]{geometry}
\newtheorem{theorem}{Theorem}
\allowdisplaybreaks
\sloppy
"""
_LINE = 75
"""About how many printed characters a line of a display holds."""

_ESTIMATE, _TARGET, _AT_TRUTH = label("", r"\widehat{T}"), label("", "T_0"), label("", "T_h")
_BIAS, _VARIANCE = label("", "B_n"), label("", "V_n")


def _estimator(derivation: Derivation) -> Iterator[Step]:
    source, dim = derivation.rules.definition.source, derivation.rules.axes.count
    words = [r"$\operatorname{avg}(g)$ is the mean of $K_h(X_i - x)\, g$ over the $n$ observations"]
    words += [r"$\operatorname{mean}(g)$ is the mean of $g$ alone"] * source.has(Mean)
    words += [r"$\operatorname{kint}(g)$ is the integral of $K(U)\, g$ over $U$"] * source.has(KernelIntegral)
    moves = source.has(At) or any(each.shift for each in derivation.rules.expansion.averages.values())
    words += [r"$\operatorname{at}(e, t)$ is the estimate $e$ at the place $t$"] * moves
    scaled = r"$K_h(v) = K(v/h)/h$, and $U$ is $(X_i - x)/h$" + ", on each axis" * (dim > 1 or derivation.dim == "p")
    other = ". A second argument is another bandwidth" * any(each.args[1] != h for each in source.atoms(Avg))
    sentence = f"In what follows, {'; '.join(words)}; {scaled}{other}. The estimator is"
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
    yield from _bandwidths(derivation)


def _bandwidths(derivation: Derivation) -> Iterator[Step]:
    rules, factor = derivation.rules, jet("V", (0,) * derivation.rules.axes.count)
    if "h_vs" in derivation.results and size(rules.variance_factor) > 1:
        yield Step("The variance depends on the point only through", equations=[(factor, rules.variance_factor)])
        rules = rules.in_terms_of(factor)
    if "h_var" in derivation.results:
        sentence = "Where the leading bias is not zero, the asymptotic mean squared error is least at the bandwidth"
        yield Step(sentence, equations=named_equations("h_var", rules.h_var))
    if "h_fixed" in derivation.results:
        sentence = "Among constant bandwidths, its weighted integral is least at"
        yield Step(sentence, equations=named_equations("h_fixed", rules.h_fixed))
    if "h_vs" in derivation.results:
        yield Step("The variance is the same at every point if", equations=named_equations("h_vs", rules.h_vs_form))
        yield Step("and then that integral is least at", equations=named_equations("h0", rules.h0))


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
        [rules.noise, n * h**rules.sample_power],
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
        yield Step("A flat variance fixes the bandwidth but for the constant {}, which is found in that way.", [h0])


def _pieces(page: Outline, expr: Expr, room: int) -> list[tuple[str, int]]:
    """The LaTeX between the places where a line may break, each with its length in print.

    A long sum breaks between its terms, also where it is a factor.
    """
    latex, text = page.printer("latex").doprint, page.printer("text").doprint

    def length(part: Expr) -> int:
        return len(text(part).replace("*", "").replace("^", ""))

    total = max(sp.Mul.make_args(expr), key=length)
    if length(expr) <= room or not total.is_Add:
        return [(latex(expr), min(length(expr), room))]
    pieces = []
    for k, term in enumerate(total.args if ELLIPSIS in total.args else in_reading_order(total.as_ordered_terms())):
        (first, width), *rest = _pieces(page, term, room)
        pieces += [("+ " * bool(k and not first.startswith("-")) + first, width + 2), *rest]
    if total == expr:
        return pieces
    factor = sp.Mul(*(each for each in expr.args if each != total))
    opening = ("-" if factor == -1 else latex(factor)) + r" \Bigl(", max(map(length, factor.as_numer_denom()))
    return [opening, *pieces[:-1], (pieces[-1][0] + r" \Bigr)", pieces[-1][1])]


def _display(page: Outline, relation: str, left: Expr, right: Expr) -> str:
    start, room = page.printer("latex").doprint(left), _LINE - len(page.printer("text").doprint(left))
    lines, used = [""], 0
    for piece, length in _pieces(page, one_root(right), room):
        if used and used + length > room and not piece.endswith(r"\ldots"):
            lines, used = [*lines, ""], 0
        lines[-1], used = f"{lines[-1]} {piece}", used + length
    if len(lines) == 1:
        return rf"\[ {start} {relation}{lines[0]} \]"
    body = "\\\\\n  &\\quad".join(lines)
    return f"\\begin{{align*}}\n{start} &{relation}{body}\n\\end{{align*}}"


def _paragraphs(page: Outline, steps: list[Step]) -> str:
    return "\n".join(
        line
        for step in steps
        for line in (
            page.sentence(step, "latex"),
            *(_display(page, step.relation("latex"), *each) for each in step.equations),
        )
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
