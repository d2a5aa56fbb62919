"""The leading terms as a paper would print them. Each rewriting is exact, and is kept only if it is much shorter."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError
from vsderive.theory.engine.coefficients import Coefficient
from vsderive.theory.engine.influence import Influence
from vsderive.theory.engine.responses import Stratum
from vsderive.theory.engine.weights import products
from vsderive.theory.kinks import Step
from vsderive.theory.nodes import Avg, Smoothed
from vsderive.theory.results.grouping import SHORT, grouped, renamed, size
from vsderive.theory.results.totals import Totals
from vsderive.theory.symbols import columns_in, jet, jets_in, point, u, x

_LONG_CONSTANT = 16


class Tidy:
    def __init__(self, influence: Influence) -> None:
        self.influence, self.expansion = influence, influence.expansion
        self.field, self.law, self.dim = influence.field, influence.law, influence.dim
        self.totals = Totals(self.expansion)
        self.folds: dict[str, Expr] = {}
        """Functions whose derivatives the bias is written in, such as T for the limit."""
        self.constants: dict[Symbol, Expr] = {}

    def bias(self, coefficient: Expr) -> Expr:
        expansion, coefficient = self.expansion, self.totals.gathered(coefficient)
        if (
            size(coefficient) > SHORT
            and self.dim == 1
            and not (expansion.expectations.jumps or expansion.roots.place_facts)
        ):
            forms = [self._folded(coefficient, name, formula) for name, formula in self._functions(coefficient)]
            cost, best, name, formula = min(forms, key=lambda form: form[0], default=(size(coefficient), 0, "", 0))
            if cost <= 0.7 * size(coefficient) and self.folds.setdefault(name, formula) == formula:
                coefficient = best
        return self._with_named_constant(grouped(coefficient, self.dim), "C_b")

    def _functions(self, coefficient: Expr) -> Iterator[tuple[str, Expr]]:
        """The limit; what the averages smooth, such as f/f0; and the logarithm and the reciprocal of f."""
        expansion, f = self.expansion, jet("f", (0,))
        found = [expansion.limit.as_independent(*jets_in(expansion.limit), x, as_Add=False)[1]]
        if not expansion.definition.columns:
            for node in expansion.function.atoms(Avg):
                if not node.free_symbols & {unknown for _, unknowns in expansion.roots.limits for unknown in unknowns}:
                    g, integrands = expansion.integrand(node)
                    parts = (integrands.series(g)[k].terms.get(integrands.unit) for k in range(3))
                    found += [
                        (f * part.to_expr()).as_independent(*jets_in(part.to_expr()), f, x, as_Add=False)[1]
                        for part in parts
                        if part
                    ]
            found += [sp.log(f), 1 / f]
        for k, formula in enumerate(found):
            if not formula.is_Atom and jets_in(formula) and not formula.has(*expansion.widths):
                yield "T" if k == 0 and formula == expansion.limit else "r", formula

    def _folded(self, coefficient: Expr, name: str, formula: Expr) -> tuple[int, Expr, str, Expr]:
        """The coefficient with its highest derivatives written as those of the formula, and how long that is."""
        best = current = coefficient
        for order in range(_highest_order(coefficient) - _highest_order(formula), 0, -1):
            slope = self.law.partial(self.field(formula), (order,)).to_expr()
            highest = [each for each, (_, index) in jets_in(slope).items() if index[0] == _highest_order(slope)]
            forms = [renamed(self.field, current, each, slope, jet(name, (order,))) for each in highest]
            current = min(forms, key=size, default=current)
            best = min(best, current, key=size)
        return size(best) + (size(formula) if best != coefficient else 0) // 2, best, name, formula

    def variance(self, coefficient: Expr) -> Expr:
        coefficient = self.totals.gathered(coefficient)
        names = [name for name, _ in jets_in(coefficient).values()]
        if size(coefficient) > SHORT + 2 and any(name.startswith(("mean", "F", "g", "theta")) for name in names):
            coefficient = self._with_mean_squares(coefficient)
        constant = coefficient.as_independent(*jets_in(coefficient), *point(self.dim), as_Add=False)[0]
        if self._is_long(constant) and self.equivalent_kernel is not None:
            roughness = self.field(self._line_integral(self.equivalent_kernel**2))
            if (
                size(rest := (self.field(coefficient) * roughness.inverse()).to_expr())
                < size(coefficient) - size(constant) + 3
            ):
                name = Symbol("R_star", positive=True)
                self.constants[name] = grouped(roughness.to_expr(), self.dim)
                return name * rest
        return self._with_named_constant(grouped(coefficient, self.dim), "C_v")

    def _is_long(self, constant: Expr) -> bool:
        nested = any(each.function.has(sp.Integral) for each in constant.atoms(sp.Integral))
        return (size(constant) > _LONG_CONSTANT or nested) and not constant.has(*self.expansion.widths)

    def _with_named_constant(self, coefficient: Expr, stem: str) -> Expr:
        constant, rest = coefficient.as_independent(*jets_in(coefficient), *point(self.dim), as_Add=False)
        if not self._is_long(constant):
            return coefficient
        count = sum(each.name.startswith(stem) for each in self.constants)
        name = next((each for each, value in self.constants.items() if value == constant), None)
        name = name or Symbol(stem + str(count + 1) * bool(count), real=True)
        self.constants[name] = constant
        return name * rest

    @cached_property
    def _leading(self) -> dict[Expr, dict[Expr, Coefficient]]:
        """The leading influence function, as the size of each response under each weight in u."""
        terms: dict[Expr, dict[Expr, list[Coefficient]]] = defaultdict(lambda: defaultdict(list))
        for average, weight in self.influence.leading.terms.items():
            ratio = self.expansion.widths[0] / average.widths[0]
            for shape, number in products(ratio * average.weights[0].xreplace({u: ratio * u})):
                terms[shape][average.response].append(weight * self.field(number))
        return {shape: {g: self.field.sum(sizes) for g, sizes in each.items()} for shape, each in terms.items()}

    def _with_mean_squares(self, coefficient: Expr) -> Expr:
        """Name E[r² | x], for the function r of the columns that the influence function is proportional to."""
        best = coefficient
        for side in self.expansion.expectations.sides:
            if (residual := self._residual(side)) is not None and not self.law.cells:
                stratum = Stratum(side)
                square = self.field(self.law.mean(residual**2, stratum)).to_expr()
                name = jet("v" + stratum.ending, (0,) * self.dim)
                forms = (
                    renamed(self.field, best, each, square, name) for each in jets_in(square) if not residual.has(each)
                )
                if (form := min(forms, key=size, default=best)) != best and name in form.free_symbols:
                    best = form
                    self.law.named("v", residual**2, stratum)
        return best if size(best) <= 0.7 * size(coefficient) else coefficient

    def _residual(self, side: str | None) -> Expr | None:
        for shape, sizes in self._leading.items():
            is_on = shape.xreplace({Step(u): int(side == "right")} if side else {}) != 0
            if is_on and not sp.Tuple(*sizes).has(Smoothed) and (whole := self._on_side(shape, side)):
                factors = [each for each in self.field.factorise(whole.numerator)[1] if columns_in(each)]
                return grouped(sp.Mul(*factors), self.dim) if factors else None
        return None

    def _on_side(self, shape: Expr, side: str | None) -> Coefficient:
        """The function of the columns that goes with a weight, on one side of the point."""
        values = {Step(u): int(side == "right")} if side else {}
        terms = []
        for other, sizes in self._leading.items():
            if (ratio := other.xreplace(values) / shape.xreplace(values)).is_number:
                terms += [weight * self.field(ratio * g) for g, weight in sizes.items()]
        return self.field.sum(terms)

    def _line_integral(self, weight: Expr, power: int = 0) -> Expr:
        cut = self.expansion.moments.boundary
        return self.expansion.moments.line.integral(weight if cut is sp.oo else weight * Step(u + cut), power)

    @cached_property
    def equivalent_kernel(self) -> Expr | None:
        """The K* for which the estimator is, to first order, a K*-weighted mean of one function of the observation.

        Its first moment that is not zero is 1.
        """
        expansion, field = self.expansion, self.field
        if self.dim > 1 or expansion.grain > 1 or any(expansion.expectations.tails((each,)) for each in self._leading):
            return None
        if any(self.law.varies(each) or each.has(*expansion.widths) for each in self._leading):
            return None
        responses = dict.fromkeys(g for sizes in self._leading.values() for g in sizes)
        kernels = []
        for g in responses:
            sizes = {shape: each[g] for shape, each in self._leading.items() if each.get(g)}
            moments = (field.sum(w * field(self._line_integral(s, k)) for s, w in sizes.items()) for k in range(9))
            try:
                moment = next((each for each in moments if not each.vanishes()), None)
            except InputError:
                return None
            if sizes and moment is None:
                return None
            kernels += [{shape: each * moment.inverse() for shape, each in sizes.items()}] if moment else []
        first, zero = kernels[0], field.zero
        if not all(field.sum([first.get(s, zero), -k.get(s, zero)]).vanishes() for k in kernels for s in self._leading):
            return None
        kernel = sp.Add(*(weight.to_expr(True) * shape for shape, weight in first.items()))
        return None if self.law.varies(kernel) else kernel


def _highest_order(expr: Expr) -> int:
    return max((sum(index) for _, index in jets_in(expr).values()), default=0)
