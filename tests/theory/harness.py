"""Compare any derivation with its definition computed directly: the bias by quadrature, the variance by simulation."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import sympy as sp

from tests.theory.direct import Direct
from tests.theory.worlds import SLOPING, World, numerical, panels, x
from vsderive.theory import derive
from vsderive.theory.published import PUBLISHED

CUT = 0.5


@dataclass
class Case:
    """A published name or a definition, with the numbers at which it is compared."""

    estimator: str
    kernel: str = "biweight"
    h: float = 0.02
    values: dict = field(default_factory=dict)
    """For its parameters, and for further bandwidths as multiples of h."""
    parameters: dict | None = None
    options: dict = field(default_factory=dict)
    density: tuple = SLOPING
    point: float = 0.45
    start: float = 3.0
    n: float = 1e13
    reach: int | None = None

    @cached_property
    def derivation(self):
        options = self.options | ({"boundary": CUT} if self._options.get("boundary") else {})
        kernel = None if "_pdf" in self.text else self.kernel
        return derive(self.estimator, kernel=kernel, parameters=self.parameters, **options)

    @property
    def _options(self):
        return {**getattr(PUBLISHED.get(self.estimator), "options", {}), **self.options}

    @cached_property
    def text(self):
        """As Python can parse it: a named function is written out."""
        text = getattr(PUBLISHED.get(self.estimator), "text", self.estimator)
        if found := re.match(r"(\w+)\((\w+)\) = ([^;]+); (.*)", text):
            name, argument, body, rest = found.groups()
            return re.sub(rf"{name}\((\w+)\)", lambda call: f"({re.sub(rf'{argument}(?=,)', call[1], body)})", rest)
        return text

    @cached_property
    def world(self):
        point = self.density[1] + CUT * self.h if self._options.get("boundary") else self.point
        binary, jumps = self._options.get("response") == "binary", "side=" in self.text or "U >" in self.text
        return World(self.density, point, binary, jumps, "Z" in self.text)

    @cached_property
    def _numbers(self):
        widths = {each.name for each in self.derivation.structure.bandwidths}
        return {name: value * self.h if name in widths else value for name, value in self.values.items()} | {
            "h": self.h
        }

    def derived(self, name, n=None):
        return self.world.value(self.derivation.results[name], self._functions | self._numbers | {"n": n or self.n})

    @cached_property
    def _functions(self):
        return self.world.functions(self.derivation, self._numbers)

    def _direct(self, nodes, responses):
        width = self.h**0.5 / 2 if re.search("(gamma|beta)_pdf", self.text) else self.h
        reach = self.reach or (10**6 if "mean(" in self.text else 8 if self.kernel == "gaussian" else 2)
        rough = re.search(r"Indicator\([^Z]*Y|Indicator\(r|check|huber|[KW]\([^)]*Y|Max|Abs\([^)]*Y", self.text)
        points = self.world.points(width, reach, nodes, responses if rough else 41 if "Y" in self.text else 1)
        functions = {name: numerical(value, x) for name, value in self._numbers.items() if isinstance(value, sp.Expr)}
        names = self._numbers | functions | {"f": numerical(self.world.f, x), "x_lo": self.density[1]}
        direct = Direct(self.text, self.kernel, points, names, self.start)
        u, lengths = panels(np.arange(-9, 9.1, 0.5), 10)
        for power in range(5):
            moment = u**power * direct.kernel(u) * lengths
            names |= {f"mu_{power}": moment.sum(), f"mu_{power}c": moment[u > -CUT].sum()}
        return direct, points

    def _bias_ratio(self):
        direct, points = self._direct(8, 2001)
        error = direct(points.weights, self.world.point).item() - self.derived("limit")
        return error / self.derived("bias", sp.oo)

    def bias_ratio(self):
        """The true error over the derived bias, carried from h and h/2 to 0 by the order of the derived remainder."""
        finer, rules = replace(self, h=self.h / 2), self.derivation.rules
        finer.derivation = self.derivation
        if finer.world == self.world:
            finer._functions = self._functions
        gain = 2 ** float(rules.next_order - rules.r)
        return (gain * finer._bias_ratio() - self._bias_ratio()) / (gain - 1)

    def simulated(self, samples, seed=0):
        """The estimates from samples of n. Each sample is drawn as its counts at the points of a fine grid."""
        direct, points = self._direct(7 if "diff(" in self.text else 4, 301)
        direct(points.weights, self.world.point)
        random, weights, found = np.random.default_rng(seed), points.weights[0, 0], []
        for count in np.diff(np.unique([*range(0, samples, max(2, 400_000 // weights.size)), samples])):
            if self._options.get("design") == "fixed":
                rows = np.rint(self.n * weights.sum(1)).astype(int)
                counts = random.multinomial(rows, weights / weights.sum(1, keepdims=True), (count + 1, len(rows)))
            else:
                shares = weights.ravel() / max(1, weights.sum())
                counts = random.multinomial(int(self.n), [*shares, 0], count + 1)[:, :-1]
            found.append(direct(counts.reshape(count + 1, 1, *weights.shape) / self.n, self.world.point)[1:])
        return np.concatenate(found)

    def variance_ratio(self, samples):
        return self.simulated(samples).var(ddof=1) / self.derived("variance")
