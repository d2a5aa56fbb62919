"""The equations that state a derivation: its definition, its results, and the short names in them."""

import re
from collections import defaultdict

import sympy as sp
from sympy import Expr, Symbol

from vsderive.theory.averages import Definition, power_and_shape
from vsderive.theory.derivation import Derivation
from vsderive.theory.engine.weights import Convolved, convolution, written
from vsderive.theory.nodes import Kern
from vsderive.theory.symbols import jet, jets_in, multiplied_out, u
from vsderive.theory.writing.assumptions import glossary, integrated_assumptions, pointwise_assumptions
from vsderive.theory.writing.explanation import Outline, Step
from vsderive.theory.writing.notation import Label, label
from vsderive.theory.writing.shown import shown, with_named_parts

Equations = list[tuple[Expr, Expr]]

_STEMS = {"amse": r"\mathrm{AMSE}", "amise": r"\mathrm{AMISE}", "eta": r"\eta", "alpha": r"\alpha", "h0": r"h_{\circ}"}
_LONGEST_SUBSCRIPT = 14
_SHIFT = Symbol("ell", positive=True)
_K_TWICE = convolution(Kern(0, u), Kern(0, u))


def result_label(name: str) -> Label:
    stem, *index = name.split("_")
    if stem not in (*_STEMS, "h", "a", "c", "variance"):
        return label(name, r"\mathrm{" + name.replace("_", r"\ ") + "}")
    star = "^*" * ("star" in index)
    lowered = ",".join(part for part in index if part != "star")
    written = _STEMS.get(stem, stem if len(stem) == 1 else rf"\mathrm{{{stem}}}")
    return label(name, written + star + rf"_{{\mathrm{{{lowered}}}}}" * bool(lowered))


def named_equations(name: str, value: Expr) -> Equations:
    """A column is given entry by entry."""
    if isinstance(value, sp.MatrixBase):
        return [(result_label(f"{name}_{k}"), entry) for k, entry in enumerate(value)]
    return [(result_label(name), value)]


def result_equations(derivation: Derivation, *names: str) -> Equations:
    """Those of the results that exist."""
    results = derivation.results
    return [each for name in names if name in results for each in named_equations(name, results.short(name))]


def _long_shift(definition: Definition) -> tuple[Expr, Expr] | None:
    """A shift that is a long formula with a root in it, and that root."""
    for _, average in definition.averages:
        roots = [each for each in sp.Mul.make_args(average.shift) if each.is_Pow and each.base.is_Add]
        if roots and average.shift.is_positive:
            return average.shift, roots[0]
    return None


def definition_equations(derivation: Derivation) -> tuple[Expr, Equations]:
    definition = derivation.rules.definition
    if (found := _long_shift(definition)) is None:
        return with_named_parts(definition.source)
    shift, root = found
    estimator, parts = with_named_parts(definition.source.xreplace({root: _SHIFT * root / shift}))
    return estimator, [*parts, (_SHIFT, shift)]


def abbreviations(derivation: Derivation, *used: Expr) -> Equations:
    """What the short names in these expressions stand for, and those in turn."""
    rules = derivation.rules
    known = {**rules.abbreviations, **rules.totals, **rules.tidy.constants}
    known |= {jet(name, (0,)): formula for name, formula in rules.tidy.folds.items()}
    pending, equations = list(used), {}
    while pending:
        part = pending.pop(0)
        functions = {jet(name, (0,)) for name, _ in jets_in(part).values()}
        for symbol in known:
            if symbol not in equations and (part.has(symbol) or symbol in functions):
                equations[symbol] = known[symbol]
                pending.append(known[symbol])
    if (roughness := Symbol("R_star", positive=True)) in equations:
        kernel = label("K*(u)", "K^*(u)")
        low = -rules.expansion.moments.boundary
        equations |= {roughness: sp.Integral(kernel**2, (u, low, sp.oo)), kernel: _kernel_shown(derivation)}
    return list(equations.items())


def _kernel_shown(derivation: Derivation) -> Expr:
    kernel = derivation.rules.tidy.equivalent_kernel
    assert kernel is not None
    doubled = {each: label("(K*K)(u)", "(K * K)(u)") for each in kernel.atoms(Convolved) if each == _K_TWICE}
    field, found = derivation.rules.expansion.field, _long_shift(derivation.rules.expansion.definition)
    terms: dict[Expr, Expr] = defaultdict(int)
    for term, weight in multiplied_out(kernel, [u]).items():
        if found:
            shift, root = found
            term, parts = (
                term.xreplace({root: _SHIFT * root / shift}),
                field.sum([field(weight)]).split((root,)).items(),
            )
            weight = field.sum(
                part * field(_SHIFT * root / shift) if power else part for (power,), part in parts
            ).to_expr()
        power, shape = power_and_shape(term, u)
        terms[shape] += weight * u**power
    return sp.Add(
        *(field(polynomial).to_expr() * written(shape.xreplace(doubled)) for shape, polynomial in terms.items())
    )


def at_the_point(expr: Expr) -> Expr:
    """A function that is shown at the observation X has @ after its name. This takes it off."""
    return expr.xreplace({each: jet(name.removesuffix("@"), index) for each, (name, index) in jets_in(expr).items()})


def outline(derivation: Derivation, steps: list[Step], integrated: bool) -> Outline:
    """The steps, with their assumptions and the meaning of each name in them."""
    assumptions = [*pointwise_assumptions(derivation), *(integrated_assumptions(derivation) if integrated else [])]
    used = sp.Tuple(*(side for step in steps for equation in step.equations for side in equation))
    used = at_the_point(used)
    meanings = derivation.rules.meanings_in(used).items()
    means = {name.partition("_")[0]: shown(each.formula) for name, each in meanings if re.match(r"mean\d", name)}
    short = {name: formula for name, formula in means.items() if len(str(formula)) <= _LONGEST_SUBSCRIPT}
    return Outline(steps, [*assumptions, *glossary(derivation, used)], derivation.request.general, short)
