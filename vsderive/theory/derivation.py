"""`derive`, and the object that it returns."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.function import AppliedUndef

from vsderive.errors import InputError
from vsderive.theory.definitions import MAX_DIM
from vsderive.theory.engine.responses import Meaning
from vsderive.theory.engine.weights import written
from vsderive.theory.kernels import Kernel, whole_number
from vsderive.theory.layouts import at_dim
from vsderive.theory.published import published
from vsderive.theory.request import Request
from vsderive.theory.results import tuning
from vsderive.theory.results.leading import Structure
from vsderive.theory.results.normal_reference import NormalReference
from vsderive.theory.results.pairs import PairRules, pair_names
from vsderive.theory.results.rules import Rules
from vsderive.theory.symbols import box, h0, is_positive_function, rho
from vsderive.theory.writing.shown import shown

if TYPE_CHECKING:
    from vsderive.theory.writing.explanation import Explanation

POINTWISE = ("limit", "bias", "leading_bias", "remainder", "variance", "amse", "alpha")
FIXED = ("amise", "h_fixed", "amise_fixed", "variance_fixed")
RATES = ("bandwidth_rate", "risk_rate")
VARIABLE = ("h_var", "amse_var", "amise_var", "variance_var")
STABILISED = ("h_vs_form", "h0", "h_vs", "amise_vs", "variance_vs", "eta_star", "h_vs_star", "amise_vs_star")
PAIR = ("pair_equation", "amise_pair")
DIAGONAL = ("h_diagonal", "amise_diagonal")
NORMAL = ("amise_normal", "amise_normal_diagonal", "amise_normal_full", "full_to_diagonal")
# These are slow to derive, and are made of the others.
_WITH_NO_NEW_NAME = {*FIXED, *RATES, *VARIABLE, *STABILISED, *DIAGONAL, "full_to_diagonal"} - {"amise", "h_vs_form"}


class Results(Mapping[str, Expr]):
    """Results by name, each derived on first use. Iterating skips those that the estimator does not have."""

    def __init__(self, recipes: dict[str, Callable[[], Expr]], finish: Callable[[Expr], Expr]) -> None:
        self.recipes, self._finish = recipes, finish
        self._known: dict[str, Expr] = {}

    def short(self, name: str) -> Expr:
        """The result before its abbreviations are spelled out."""
        if name in self.recipes:
            return self.recipes[name]()
        whole, _, axis = name.rpartition("_")
        if whole in self.recipes and axis.isdecimal():
            column = self.recipes[whole]()
            if isinstance(column, sp.ImmutableMatrix) and int(axis) < len(column):
                return column[int(axis)]
        raise KeyError(name)

    def __getitem__(self, name: str) -> Expr:
        if name not in self._known:
            self._known[name] = self._finish(self.short(name))
        return self._known[name]

    def __contains__(self, name: object) -> bool:
        try:
            self.short(str(name))
        except (KeyError, InputError):
            return False
        return True

    def __iter__(self) -> Iterator[str]:
        for name in filter(self.__contains__, self.recipes):
            yield name
            if isinstance(column := self.short(name), sp.ImmutableMatrix):
                yield from (f"{name}_{axis}" for axis in range(len(column)))

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Derivation:
    """The asymptotics of one estimator. Each entry of `results` is also an attribute, such as `.bias` or `.h_vs`."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.rules = request.rules()
        self.results = Results(_recipes(request, self.rules), self.rules.spelled_out)
        # What can be refused is refused now, not on first use.
        self.results["bias"], self.results["variance"]

    def __reduce__(self) -> tuple[Any, ...]:
        return Derivation, (self.request,)

    def __getattr__(self, name: str) -> Expr:
        try:
            return vars(self)["results"][name]
        except KeyError:
            raise AttributeError(f"a derivation has no result called {name!r}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.results.recipes]

    def __repr__(self) -> str:
        return f"Derivation({self.request.estimator!r}, dim={self.dim!r})"

    def _repr_markdown_(self) -> str:
        return self.summary("markdown")

    @property
    def dim(self) -> int | str:
        return self.request.dim

    @property
    def definition(self) -> Expr:
        return shown(self.rules.definition.source)

    @cached_property
    def in_full(self) -> Results:
        """The results with every derivative taken and every constant written out."""
        return Results(self.results.recipes, partial(self.rules.spelled_out, in_full=True))

    @cached_property
    def meanings(self) -> dict[str, Meaning]:
        """What the names stand for, other than the usual ones. Each formula uses only the names before it."""
        rules = self.rules
        shorts = sp.Tuple(self.results.short("limit"), self.results.short("bias"), self.results.short("variance"))
        raw = (term.coefficient for term in rules.raw_bias_terms)
        found = {
            name: replace(each, formula=shown(rules.spelled_out(each.formula, in_full=True)))
            for name, each in rules.meanings_in(sp.Tuple(*shorts, *raw)).items()
            if each.kind != "total"
        }
        kept = [name for name in rules.kept_names if shorts.has(name)]
        return found | {name.name: Meaning("formula", rules.spelled_out(name, in_full=True)) for name in kept}

    @property
    def equivalent_kernel(self) -> Expr:
        """The K*(u) that the estimator smooths with, to first order. Its first moment that is not zero is 1."""
        if (kernel := self.rules.tidy.equivalent_kernel) is None:
            raise InputError("this estimator is no weighted mean with one kernel, so it has no equivalent kernel")
        return written(kernel)

    @property
    def normality(self) -> "Explanation":
        """The statement that the estimator is asymptotically normal, with its assumptions."""
        from vsderive.theory.writing.steps import normality

        return normality(self)

    def best(self, parameter: str, of: str = "amse_var", given: Mapping[str, Any] | None = None) -> Expr:
        """The value of a parameter at which a result is least in size. `given` has values for `substitute`."""
        return tuning.best(self, parameter, of, given or {})

    def stabilising(self, parameter: str) -> Expr:
        """The equation that a parameter must solve at each point, for the variance to be zeta/(n h^s) everywhere."""
        return tuning.stabilising(self, parameter)

    def theorem(self, preamble: bool = True) -> str:
        """A theorem with its assumptions and its proof, as a LaTeX document."""
        from vsderive.theory.writing.theorem import theorem

        return theorem(self, preamble)

    @property
    def weight(self) -> Expr:
        """The weight function of the AMISE."""
        return self.rules.spelled_out(self.rules.weight)

    @property
    def structure(self) -> Structure:
        return self.rules.structure

    @property
    def assumptions(self) -> tuple[str, ...]:
        """The conditions under which the bias and the variance hold, in words."""
        return self.explain("amse").assumptions

    def explain(self, name: str = "amse", format: str = "text") -> "Explanation":
        """The steps to a result, with its assumptions and remainder: a string, as "text", "latex" or "markdown"."""
        from vsderive.theory.writing.steps import explain

        return explain(self, name, format)

    def summary(self, format: str = "text") -> "Explanation":
        """The main results in short form, with their assumptions."""
        from vsderive.theory.writing.steps import summary

        return summary(self, format)

    @cached_property
    def declarations(self) -> dict[str, str]:
        """A declaration, in the language of claims, for every name in the results."""
        naming = (name for name in self.results.recipes if name not in _WITH_NO_NEW_NAME)
        shorts = [self.results.short(name) for name in naming if name in self.results]
        atoms = {atom for short in shorts for atom in short.atoms(Symbol, AppliedUndef)}
        parts = sp.Tuple(*(self.rules.spelled_out(atom) for atom in atoms))
        limits = [end for limit in box(self.rules.axes.count) for end in limit]
        named = {symbol.name: _declaration(symbol) for symbol in {*parts.atoms(Symbol), *limits, h0}}
        for call in parts.atoms(AppliedUndef):
            positive = is_positive_function(call.name) or call.name.endswith("_axis")
            named[call.name] = "positive function" if positive else "real function"
        for parameter, (low, high) in self.rules.definition.parameters.items():
            if low.is_finite and high.is_finite:
                named[parameter.name] = f"({low}, {high})"
        if "rho" in named and self.rules.expansion.matrix:
            named["rho"] = "(-1, 1)"
        return dict(sorted(named.items()))

    @property
    def assume(self) -> tuple[str, ...]:
        """Conditions on the declared names, in the language of claims."""
        return tuple(f"{low} < {high}" for _, low, high in box(self.rules.axes.count))

    def at_dim(self, dim: int) -> Results:
        """The results for dim="p", with the sums written out for a number of axes."""
        if not self.request.general:
            raise InputError('at_dim is for a derivation with dim="p"')
        dim = whole_number(dim, "dim", 1, MAX_DIM)
        return Results(self.results.recipes, lambda short: at_dim(self.rules.spelled_out(short), dim))


def _declaration(symbol: Symbol) -> str:
    if symbol.name in ("n", "p"):
        return "positive integer"
    if symbol.is_integer:
        return "nonnegative integer"
    return "positive" if symbol.is_positive else "nonnegative" if symbol.is_nonnegative else "real"


def _recipes(request: Request, rules: Rules) -> dict[str, Callable[[], Expr]]:
    sources: dict[str, object] = dict.fromkeys((*POINTWISE, *RATES, *FIXED, *VARIABLE, *STABILISED), rules)
    pairs = PairRules(rules)
    if len(rules.widths) == 2 and not request.general:
        sources |= dict.fromkeys((*PAIR, *DIAGONAL) if request.dim == 2 else PAIR, pairs)
    if request.name == "density" and request.dim == 2 and request.bandwidth == "full":
        sources |= dict.fromkeys(NORMAL, NormalReference(rules))
    recipes: dict[str, Callable[[], Expr]] = {name: partial(getattr, source, name) for name, source in sources.items()}
    if len(rules.widths) == 2 and request.dim == 1:
        first, second = pair_names(rules)
        recipes |= {first: lambda: pairs.pair.bandwidth, second: lambda: rho * pairs.pair.bandwidth}
    return recipes


def derive(
    estimator: str,
    dim: int | str = 1,
    *,
    kernel: str | Kernel | None = None,
    order: int | None = None,
    degree: int | None = None,
    derivative: int | tuple[int, ...] | None = None,
    weight: str | int | None = None,
    boundary: Any = None,
    bandwidth: str = "diagonal",
    multivariate: str = "product",
    response: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    jump: bool | str | None = None,
    design: str | None = None,
) -> Derivation:
    """Derive the bias, variance, risks and optimal bandwidths of a kernel estimator.

    estimator: "nadaraya-watson", "local-linear", "local-polynomial", "density", "binary", a published name such as
        "quantile", or a definition such as "fit(Y**2, 1) - fit(Y, 1)**2".
    dim: the number of columns, or "p" for any number.
    kernel: fills in the kernel's constants. By default they stay as names, for any symmetric kernel of order 2.
    order: keep the bias through h**order. By default it is the first term that is not zero.
    degree: of a local polynomial. By default it is one more than the derivative.
    derivative: of a local polynomial or the density: an order along the first axis, or one for each axis.
    weight: of the AMISE, as a formula. By default it is f, but 1 for the density and its derivatives.
    boundary: True for the point x = x_lo + c h with c a symbol, or the number c.
    bandwidth: "diagonal", or "full" for a symmetric matrix H.
    multivariate: "product" or "spherical", the way that the kernel extends to several dimensions.
    response: "binary" if Y is 0 or 1.
    parameters: the definition's own constants and functions, each with a declaration such as "(0, 1)", or a number.
    jump: whether the conditional means may jump at the point; "density" lets f jump too. By default they may if the
        definition is one-sided.
    design: "random", or "fixed" for the variance given the places of the observations.
    """
    given = {"kernel": kernel, "boundary": boundary, "response": response, "design": design}
    usual = entry.options if (entry := published(estimator)) else {}
    kernel, boundary, response, design = (usual.get(name) if value is None else value for name, value in given.items())
    named = None if kernel is None else Kernel.of(kernel)
    options = order, degree, derivative, weight, boundary, bandwidth, multivariate, response
    return Derivation(Request(estimator, dim, named, *options, parameters, jump, design or "random"))
