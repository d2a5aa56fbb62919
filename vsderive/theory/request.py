"""The options of a derivation, checked and turned into the engine's parts."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError
from vsderive.theory.averages import Definition
from vsderive.theory.definitions import MAX_DIM, built_in_name, definition_of
from vsderive.theory.engine.coefficients import Field
from vsderive.theory.engine.expansion import Expansion
from vsderive.theory.engine.expectations import Expectations
from vsderive.theory.engine.influence import Influence
from vsderive.theory.engine.moments import Moments, ProductMoments, SphericalMoments
from vsderive.theory.engine.pair_terms import PairTerms
from vsderive.theory.engine.peaks import with_gaussian_kernels
from vsderive.theory.engine.responses import BinaryResponse, ClassDensities, Response
from vsderive.theory.formulas import read_formula
from vsderive.theory.kernels import Kernel, exact_number, whole_number
from vsderive.theory.kinks import Cell, stepped
from vsderive.theory.layouts import at_dim
from vsderive.theory.nodes import EDGE, Estimate, Mean, Peak, Sample
from vsderive.theory.results.root_n import Functional, Smoothing
from vsderive.theory.results.rules import Rules
from vsderive.theory.symbols import Y, i, is_column, j, jet, p, point, unit

MAX_FULL_DIM = 4
MAX_BOUNDARY_DEGREE = 4
MAX_ORDERS = {1: 12, 2: 10, 3: 7, 4: 6, 5: 5, 6: 4} | dict.fromkeys(range(7, MAX_DIM + 1), 3)
"""The highest `order` in each dimension: what Nadaraya-Watson reaches with a general kernel in a few seconds."""

_NOT_GENERAL = (
    'dim="p" needs an estimator that treats the axes alike, a bias whose terms join at most two of them, '
    "and a variance that multiplies over them; give dim as a number"
)


def _choice(value: Any, name: str, choices: tuple[Any, ...]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise InputError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")


def _constant(name: Symbol, moments: Moments) -> Expr:
    """The value of a kernel's constant that a definition uses, such as mu_2."""
    partial = name == EDGE or name.name.endswith("c")
    if partial and moments.boundary is sp.oo:
        raise InputError(f"{'x_lo' if name == EDGE else name} needs a point at the boundary: give boundary=True")
    if name == EDGE:
        return moments.boundary
    power = unit(moments.dim, 0, int(name.name[3:].removesuffix("c") or 0))
    origin, ones, cut = (0,) * moments.dim, (sp.S.One,) * moments.dim, moments.boundary if partial else sp.oo
    if name.name.startswith("mu"):
        return moments.single(power, origin, cut, ones)
    return moments.pair(power, origin, origin, ones, cut, ones)


@dataclass(frozen=True)
class Request:
    """The arguments of `derive`."""

    estimator: str
    dim: int | str
    kernel: Kernel | None
    order: int | None
    degree: int | None
    derivative: int | tuple[int, ...] | None
    weight: str | int | None
    boundary: Any
    bandwidth: str
    multivariate: str
    response: str | None
    parameters: Mapping[str, Any] | None = field(default=None, hash=False)
    jump: bool | str | None = None
    design: str = "random"

    @property
    def name(self) -> str | None:
        return built_in_name(self.estimator)

    @property
    def general(self) -> bool:
        return isinstance(self.dim, str)

    @property
    def at_boundary(self) -> bool:
        return self.boundary is not None and self.boundary is not False

    @property
    def _spherical(self) -> bool:
        """Whether it differs from the product kernel, which it does not for the Gaussian."""
        return self.multivariate == "spherical" and self.dim != 1 and self.kernel != Kernel.of("gaussian")

    def rules(self) -> Rules:
        self._check()
        if not self.general:
            influence = Influence(self._expansion(int(self.dim)))
            kind: type[Rules] = Rules
            if influence.expansion.function.has(Mean) and influence.variance_power >= 0:
                pairs = PairTerms(influence).leading
                if pairs and influence.law.varies(influence.expansion.definition.source):
                    raise InputError("a mean(...) of at(..., X) is one number; derive it apart from functions of x")
                kind = Functional if pairs else Smoothing if influence.variance_power == 0 else Rules
            return kind(influence, self._weight(influence.expansion.definition), self.order)
        line = self._expansion(1)
        try:
            plane = self._expansion(2)
        except InputError as error:
            raise InputError(_NOT_GENERAL) from error
        rules = Rules(Influence(line), self._weight(line.definition), self.order, plane)
        if not self._holds_for_any_dim(rules):
            raise InputError(_NOT_GENERAL)
        return rules

    def definition(self, dim: int) -> Definition:
        return definition_of(self.estimator, dim, self.degree, self.derivative, self.parameters)

    def _expansion(self, dim: int) -> Expansion:
        definition, grain = self.definition(dim), 1
        full = self.bandwidth == "full" and dim > 1
        self._check_definition(definition, full)
        moments = self._moments(definition)
        if definition.source.has(Peak):
            if self.kernel is not None or self.at_boundary or self.jump:
                raise InputError("a density that serves as a kernel takes no other kernel, no boundary and no jump")
            (definition, grain), moments = with_gaussian_kernels(definition), ProductMoments(1, Kernel.of("gaussian"))
        definition = definition.with_values({each: _constant(each, moments) for each in definition.kernel_constants})
        jumps = definition.is_one_sided if self.jump is None else bool(self.jump)
        if jumps and (self.at_boundary or self.general or full or self._spherical):
            raise InputError(
                "functions that may jump at the point need a numeric dim, a diagonal bandwidth, a product kernel and "
                "no boundary; jump=False takes them to be smooth"
            )
        law = self._law(definition, jumps)
        expectations = Expectations(moments, law, definition.widths[0], full, jumps, self.design == "fixed")
        return Expansion(definition, expectations, grain)

    def _law(self, definition: Definition, jumps: bool) -> Response:
        cells = frozenset(
            cell for each in definition.source.atoms(Sample) for cell in stepped(each.args[0]).atoms(Cell)
        )
        if any(not is_column(cell.args[0]) or cell.args[0] == Y or cell.args[1].has(Estimate) for cell in cells):
            raise InputError("== compares a discrete column with a given value, as in Indicator(Z == z)")
        kind = Response
        if self.response == "binary" or self.name == "binary":
            only_y = definition.is_plain and definition.columns == (Y,) and not jumps
            kind = ClassDensities if only_y else BinaryResponse
        return kind(definition.dim, cells, jumps and (self.jump == "density" or not definition.columns))

    def _check(self) -> None:
        _choice(self.bandwidth, "bandwidth", ("diagonal", "full"))
        _choice(self.multivariate, "multivariate", ("product", "spherical"))
        _choice(self.response, "response", (None, "binary"))
        _choice(self.design, "design", ("random", "fixed"))
        if self.jump is not True and self.jump is not False:
            _choice(self.jump, "jump", (None, True, False, "density"))
        if self.general and self.dim != "p":
            raise InputError(f'dim must be a whole number or "p", not {self.dim!r}')
        dim = 1 if self.general else whole_number(self.dim, "dim", 1, MAX_DIM)
        if self.order is not None:
            whole_number(self.order, f"order in {dim} dimension{'s' * (dim > 1)}", 1, MAX_ORDERS[dim])
        if self.bandwidth == "full" and (self.general or dim > MAX_FULL_DIM):
            raise InputError(f"a full bandwidth matrix needs a numeric dim of at most {MAX_FULL_DIM}")
        if self.at_boundary and (self.general or self.bandwidth == "full" or self._spherical):
            raise InputError("a boundary point needs a numeric dim, a diagonal bandwidth and a product kernel")
        if self.general and self._spherical and self.kernel and not self.kernel.is_polynomial:
            raise InputError("the constants of a spherical kernel that is no polynomial need a numeric dim")

    def _check_definition(self, definition: Definition, full: bool) -> None:
        several = len(definition.bandwidths) > 1
        if full and (several or definition.function.has(*definition.widths)):
            raise InputError("a full bandwidth matrix is for estimators with one bandwidth and no derivative")
        is_simple = definition.is_plain and not definition.is_shaped and not definition.response_bandwidths
        if not is_simple and (full or self._spherical):
            raise InputError("a full bandwidth matrix or a spherical kernel needs averages of polynomials in U")
        if self.general and not (is_simple or (definition.is_plain and self.kernel and not several)):
            raise InputError(_NOT_GENERAL)
        polynomial = self.kernel is not None and self.kernel.is_polynomial
        if self.at_boundary and definition.polynomial_degree > MAX_BOUNDARY_DEGREE and not polynomial:
            raise InputError(
                f"at the boundary, a degree above {MAX_BOUNDARY_DEGREE} is too large to write out, "
                "unless the kernel is a polynomial such as epanechnikov"
            )

    def _moments(self, definition: Definition) -> Moments:
        copies = p / definition.dim if self.general else sp.S.One
        if self._spherical:
            return SphericalMoments(definition.dim, self.kernel, copies)
        return ProductMoments(definition.dim, self.kernel, self._cut(definition), copies)

    def _cut(self, definition: Definition) -> Expr:
        if not self.at_boundary:
            return sp.oo
        if self.boundary is True or self.boundary == "c":
            taken = any(
                each.name == "c" for each in (*definition.widths, *definition.bandwidths, *definition.parameters)
            )
            return Symbol("c_b" if taken else "c", nonnegative=True)
        cut = exact_number(self.boundary, "boundary")
        if not 0 <= cut <= 100:
            raise InputError(f"boundary is the distance from the end in bandwidths, from 0 to 100, not {self.boundary}")
        return cut

    def _weight(self, definition: Definition) -> Expr:
        origin = (0,) * definition.dim
        if self.weight is None:
            return (
                sp.S.One
                if not definition.columns and (definition.is_linear or not definition.is_plain)
                else jet("f", origin)
            )
        from vsderive.language import Scope

        names = {symbol.name: symbol for symbol in point(definition.dim)}
        functions = dict.fromkeys(("f", "w", "sigma2", "f1", "f0", "m"), "positive function")
        text = str(self.weight).strip()
        if text in functions:
            return jet(text, origin)
        scope = Scope(declare=dict.fromkeys(names, "real") | functions)
        weight = read_formula(text, "weight", point(definition.dim), scope)
        calls = weight.atoms(sp.core.function.AppliedUndef)
        if (
            weight.is_nonpositive
            or weight.has(sp.Derivative)
            or any(call.args != tuple(names.values()) for call in calls)
        ):
            example = f"f({', '.join(names)})**2"
            raise InputError(f"the weight must be a positive function of the point, such as {example}, not {text}")
        return weight.xreplace({call: jet(call.name, origin) for call in calls})

    def _holds_for_any_dim(self, rules: Rules) -> bool:
        """The sums over the axes are compared with derivations that have one axis more than any term joins."""
        coefficients = [term.coefficient for term in (*rules.bias_terms, *rules.variance_terms)]
        if sp.Tuple(*coefficients).has(*rules.expansion.widths):
            return False
        # A symmetric kernel gives each axis of a term at least h².
        for dim in (2, 3) if max(rules.r, self.order or 0) >= 6 or rules.bias.has(j) else (2,):
            try:
                separate = replace(self, dim=dim, weight=None).rules()
            except InputError:
                return False
            for name in ("limit", "bias", "leading_bias", "variance"):
                general = rules.spelled_out(getattr(rules, name))
                if i in general.free_symbols:
                    return False
                if Field()(sp.expand_mul(at_dim(general, dim) - separate.spelled_out(getattr(separate, name)))):
                    return False
        return True
