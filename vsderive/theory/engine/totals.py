"""Integrals of functions of the point: over the whole domain, and up to the point."""

from sympy import Expr

from vsderive.theory.engine.coefficients import Coefficient
from vsderive.theory.engine.responses import Meaning, Response
from vsderive.theory.symbols import jet, jets_in, multiplied_out, point


def _terms(law: Response, value: Coefficient) -> dict[Expr, Expr]:
    expr = value.to_expr(marked=True)
    return multiplied_out(expr, [*jets_in(expr), *point(law.dim)])


def total(law: Response, value: Coefficient) -> Coefficient:
    """The integral over the domain, in named constants."""
    terms = []
    for term, number in _terms(law, value).items():
        if (rest := _by_parts(law, term)) is not None:
            terms.append(law.field(number) * total(law, rest))
        elif term == jet("f", (0,) * law.dim):
            terms.append(law.field(number))
        else:
            terms.append(law.field(number * named_total(law, term)))
    return law.field.sum(terms)


def named_total(law: Response, integrand: Expr, stem: str = "J_") -> Expr:
    name = stem + law.numbered(stem, integrand, "1")
    law.meanings.setdefault(name, Meaning("total", integrand))
    return law.value(name)


def _by_parts(law: Response, term: Expr) -> Coefficient | None:
    """A function of f with the same integral and a lower highest derivative, so that equal integrals look alike."""
    jets = jets_in(term)
    if law.dim > 1 or {name for name, _ in jets.values()} != {"f"}:
        return None
    (order,) = max(index for _, index in jets.values())
    highest, before = jet("f", (order,)), jet("f", (max(order - 1, 0),))
    constant, power = (term / highest).as_coeff_exponent(before)
    if order == 0 or constant.has(highest, before) or power == -1:
        return None
    primitive = law.field(constant * before ** (power + 1) / (power + 1))
    return law.field.sum([law.field(term), -law.partial(primitive, (1,))])


def primitive(law: Response, value: Coefficient) -> Coefficient:
    """The integral up to the point, in named functions. That of f is F."""
    terms = []
    for term, number in _terms(law, value).items():
        name = "F" if term == jet("f", (0,)) else "F" + law.numbered("primitive", term, "1")
        law.meanings.setdefault(name, Meaning("primitive", term))
        terms.append(law.field(number * law.value(name)))
    return law.field.sum(terms)
