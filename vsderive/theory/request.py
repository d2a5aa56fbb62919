"""The options of a derivation, checked and turned into the engine's parts."""

from dataclasses import dataclass, replace
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError
from vsderive.theory.averages import Definition
from vsderive.theory.coefficients import Field
from vsderive.theory.definitions import MAX_DIM, built_in_name, definition_of
from vsderive.theory.expansion import Expansion
from vsderive.theory.formulas import read_formula
from vsderive.theory.kernels import Kernel, exact_number, whole_number
from vsderive.theory.layouts import at_dim
from vsderive.theory.moments import Moments, ProductMoments, SphericalMoments
from vsderive.theory.responses import BinaryResponse, Response
from vsderive.theory.rules import Rules
from vsderive.theory.symbols import i, j, jet, p, point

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
            expansion = self._expansion(int(self.dim))
            return Rules(expansion, self._weight(expansion.definition), self.order)
        line = self._expansion(1)
        try:
            plane = self._expansion(2)
        except InputError as error:
            raise InputError(_NOT_GENERAL) from error
        rules = Rules(line, self._weight(line.definition), self.order, plane)
        if not self._holds_for_any_dim(rules):
            raise InputError(_NOT_GENERAL)
        return rules

    def _expansion(self, dim: int) -> Expansion:
        definition = definition_of(self.estimator, dim, self.degree, self.derivative)
        full = self.bandwidth == "full" and dim > 1
        self._check_definition(definition, full)
        binary = self.response == "binary" or self.name == "binary"
        return Expansion(definition, self._moments(definition), (BinaryResponse if binary else Response)(dim), full)

    def _check(self) -> None:
        _choice(self.bandwidth, "bandwidth", ("diagonal", "full"))
        _choice(self.multivariate, "multivariate", ("product", "spherical"))
        _choice(self.response, "response", (None, "binary"))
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
        if definition.is_shaped and (self.kernel is None or self._spherical or several):
            raise InputError(
                "an average that is no polynomial in U needs one named bandwidth and a given product kernel, "
                'such as kernel="biweight"'
            )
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
            return Symbol("c_b" if any(each.name == "c" for each in definition.bandwidths) else "c", nonnegative=True)
        cut = exact_number(self.boundary, "boundary")
        if not 0 <= cut <= 100:
            raise InputError(f"boundary is the distance from the end in bandwidths, from 0 to 100, not {self.boundary}")
        return cut

    def _weight(self, definition: Definition) -> Expr:
        origin = (0,) * definition.dim
        if self.weight is None:
            return sp.S.One if definition.is_linear and not definition.uses_response else jet("f", origin)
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
        coefficients = [term.coefficient for term in (*rules.bias_terms, *rules.expansion.variance_terms)]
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
