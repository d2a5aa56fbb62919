"""The options of a derivation, checked and turned into the engine's parts."""

from dataclasses import dataclass, replace
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError
from vsderive.theory.averages import Definition, require_plain
from vsderive.theory.coefficients import Field
from vsderive.theory.definitions import MAX_DIM, built_in_name, definition_of
from vsderive.theory.expansion import Expansion, highest_order
from vsderive.theory.kernels import Kernel, exact_number, whole_number
from vsderive.theory.layouts import Axes, GeneralAxes, at_dim
from vsderive.theory.moments import Moments, ProductMoments, SphericalMoments
from vsderive.theory.responses import BinaryResponse, Response
from vsderive.theory.rules import Rules
from vsderive.theory.symbols import jet, jets_in, p, point

MAX_FULL_DIM = 4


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

    def rules(self) -> Rules:
        self._check()
        dim = 1 if self.general else int(self.dim)
        definition = definition_of(self.estimator, dim, self.degree, self.derivative)
        full = self.bandwidth == "full" and dim > 1
        if full and (len(definition.bandwidths) > 1 or definition.function.has(*definition.widths)):
            raise InputError("a full bandwidth matrix is for estimators with one bandwidth and no derivative")
        binary = self.response == "binary" or self.name == "binary"
        expansion = Expansion(
            definition, self._moments(definition), (BinaryResponse if binary else Response)(dim), full
        )
        rules = Rules(expansion, GeneralAxes() if self.general else Axes(dim), self._weight(definition), self.order)
        if self.general:
            self._require_additive(rules)
        return rules

    def _check(self) -> None:
        _choice(self.bandwidth, "bandwidth", ("diagonal", "full"))
        _choice(self.multivariate, "multivariate", ("product", "spherical"))
        _choice(self.response, "response", (None, "binary"))
        if self.general and self.dim != "p":
            raise InputError(f'dim must be a whole number or "p", not {self.dim!r}')
        dim = 1 if self.general else whole_number(self.dim, "dim", 1, MAX_DIM)
        if self.order is not None:
            whole_number(self.order, f"order in {dim} dimension{'s' * (dim > 1)}", 1, highest_order(dim))
        if self.bandwidth == "full" and (self.general or dim > MAX_FULL_DIM):
            raise InputError(f"a full bandwidth matrix needs a numeric dim of at most {MAX_FULL_DIM}")
        if self.at_boundary and (self.general or self.bandwidth == "full" or self.multivariate == "spherical"):
            raise InputError("a boundary point needs a numeric dim, a diagonal bandwidth and a product kernel")
        if self.general and self.kernel and self.multivariate == "spherical":
            raise InputError("the constants of a named spherical kernel need a numeric dim")

    def _moments(self, definition: Definition) -> Moments:
        if self.multivariate == "spherical" and definition.dim > 1:
            return SphericalMoments(definition.dim, self.kernel)
        return ProductMoments(definition.dim, self.kernel, self._cut(definition), p if self.general else sp.S.One)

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
        from vsderive.language import Scope, read_expression

        names = {symbol.name: symbol for symbol in point(definition.dim)}
        functions = dict.fromkeys(("f", "w", "sigma2", "f1", "f0", "m"), "positive function")
        text = str(self.weight).strip()
        if text in functions:
            return jet(text, origin)
        weight = read_expression(text, Scope(declare=dict.fromkeys(names, "real") | functions))
        weight = weight.xreplace({symbol: names.get(symbol.name, symbol) for symbol in weight.free_symbols})
        require_plain(weight, "weight")
        calls = weight.atoms(sp.core.function.AppliedUndef)
        if (
            weight.is_nonpositive
            or weight.has(sp.Derivative)
            or any(call.args != tuple(names.values()) for call in calls)
        ):
            example = f"f({', '.join(names)})**2"
            raise InputError(f"the weight must be a positive function of the point, such as {example}, not {text}")
        return weight.xreplace({call: jet(call.name, origin) for call in calls})

    def _require_additive(self, rules: Rules) -> None:
        """One axis is derived and summed. A derivation with two axes shows whether any term mixes them."""
        refusal = InputError('dim="p" needs a bias that is a sum of one term for each axis; give dim as a number')
        averages = [average for _, average in rules.expansion.definition.averages]
        coefficients = [term.coefficient for term in (*rules.bias_terms, *rules.expansion.variance_terms)]
        if any(each.scale != 1 for each in averages) or sp.Tuple(*coefficients).has(*rules.expansion.widths):
            raise refusal
        if rules.bias not in (rules.leading_bias, 0):
            raise refusal
        try:
            plane = replace(self, dim=2, weight=None).rules()
        except InputError as error:
            raise refusal from error
        for name in ("limit", "leading_bias", "variance"):
            line = getattr(rules, name)
            functions = {function for function, _ in jets_in(line.xreplace(rules.abbreviations)).values()}
            summed = at_dim(rules.spelled_out(line), 2, functions)
            if Field()(summed - plane.spelled_out(getattr(plane, name))):
                raise refusal
