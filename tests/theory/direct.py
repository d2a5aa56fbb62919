"""A definition's text, computed directly on weighted points. It shares no code with the engine.

With the weights of a quadrature rule it gives the estimator at the true distribution. With the counts of random
samples that fall on the same points, it gives the estimator on those samples. Arrays have the axes (sample, place,
X, Y), and a further column varies along the last.
"""

import ast
import operator
from math import factorial

import numpy as np
from scipy import optimize, special, stats

KERNELS = {
    "gaussian": (lambda u: np.exp(-(u**2) / 2) / np.sqrt(2 * np.pi), special.ndtr),
    "biweight": (lambda u: 15 / 16 * np.maximum(1 - u**2, 0) ** 2, lambda u: stats.beta.cdf((u + 1) / 2, 3, 3)),
    "triangular": (lambda u: np.maximum(1 - abs(u), 0), lambda u: stats.triang.cdf(u, 0.5, -1, 2)),
}
OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
FUNCTIONS = {
    **{name: getattr(np, name) for name in ("exp", "log", "sqrt", "sin", "cos", "tanh", "cosh")},
    "atan2": np.arctan2,
    "atan": np.arctan,
    "Abs": abs,
    "Max": np.maximum,
    "Min": np.minimum,
    "pnorm": special.ndtr,
    "huber": special.huber,
    "gamma_pdf": lambda X, shape, scale: stats.gamma.pdf(X, shape, scale=scale),
    "beta_pdf": stats.beta.pdf,
    "vonmises_pdf": lambda X, centre, concentration: stats.vonmises.pdf(X, concentration, centre),
    "lognormal_pdf": lambda X, centre, spread: stats.lognorm.pdf(X, spread, scale=np.exp(centre)),
}


class Direct:
    def __init__(self, text, kernel, points, values, start):
        *statements, last = ast.parse(text).body
        self.result, self.points, self.values, self.start = last.value, points, values, start
        self.kernel, self.distribution = KERNELS[kernel]
        self.named = {each.targets[0].id: each.value for each in statements}
        self.solved = {}

    def __call__(self, weights, x):
        self.weights, self.at_observations = weights, {}
        names = {"x": np.full((1, 1, 1, 1), x), "X": self.points.X, "Y": self.points.Y, "Z": self.points.Z}
        return np.ravel(self.value(self.result, self.values | names))

    def value(self, node, names):
        match node:
            case ast.Constant():
                return node.value
            case ast.Name(id=name):
                return names[name] if name in names else self.value(self.named[name], names)
            case ast.UnaryOp():
                return -self.value(node.operand, names)
            case ast.BinOp():
                return OPERATORS[type(node.op)](self.value(node.left, names), self.value(node.right, names))
            case ast.List() | ast.Tuple():
                return [self.value(each, names) for each in node.elts]
            case ast.Subscript():
                return self.value(node.value, names)[node.slice.value]
        name, options = node.func.id, {each.arg: self.value(each.value, names) for each in node.keywords}
        if hasattr(self, f"_{name}"):
            return getattr(self, f"_{name}")(names, *node.args, **options)
        return (names.get(name) or FUNCTIONS[name])(*(self.value(each, names) for each in node.args))

    def total(self, g, weight=1.0):
        if np.ndim(g) < 4 or np.shape(g)[3] == 1:
            weight, inner = weight * g, self.weights.sum(3)
        else:
            inner = (self.weights * g).sum(3)
        weight = np.broadcast_to(weight, (*np.shape(weight)[:2], 1, 1) if np.ndim(weight) < 4 else np.shape(weight))
        return np.einsum("...x,...x->...", inner, weight[..., 0])[..., None, None]

    def _window(self, names, bandwidth, centre=None):
        width = names["h"] if bandwidth is None else self.value(bandwidth, names)
        offset = (names["X"] - (names["x"] if centre is None else centre)) / width
        return names | {"U": (names["X"] - names["x"]) / width}, self.kernel(offset) / width, width

    def _avg(self, names, g, bandwidth=None):
        inside, kernel, _ = self._window(names, bandwidth)
        return self.total(self.value(g, inside), kernel)

    def _mean(self, names, g):
        return self.total(self.value(g, self._window(names, None)[0]), np.ones((1, 1, 1, 1)))

    def _kint(self, names, g, bandwidth=None):
        inside, kernel, _ = self._window(names, bandwidth)
        return (self.value(g, inside) * kernel * self.points.lengths).sum(2, keepdims=True)

    def _fit(self, names, g, degree, bandwidth=None, derivative=0, side=None, on=(1,), centre=None, weight=1):
        inside, kernel, width = self._window(names, bandwidth, centre)
        offset, response = inside["U"], self.value(g, inside)
        kernel = kernel * {None: 1, "right": offset >= 0, "left": offset < 0}[side]
        basis = [(column, power) for power in range(degree.value + 1) for column in on]
        sums = [
            [self.total(weight * a * b, kernel * offset ** (j + k)) for b, k in (*basis, (response, 0))]
            for a, j in basis
        ]
        system = np.stack([np.stack(np.broadcast_arrays(*row), -1) for row in sums], -2)
        found = np.linalg.solve(system[..., :-1], system[..., -1:])[..., 0] * factorial(derivative)
        values = [found[..., derivative * len(on) + k] / width**derivative for k in range(len(on))]
        return values if len(on) > 1 else values[0]

    def _at(self, names, estimate, place):
        if not (isinstance(place, ast.Name) and place.id == "X"):
            return self.value(estimate, names | {"x": self.value(place, names)})
        if estimate not in self.at_observations:
            found = self.value(estimate, names | {"x": self.points.X.swapaxes(1, 2)})
            self.at_observations[estimate] = found.swapaxes(1, 2)
        return self.at_observations[estimate]

    def _diff(self, names, estimate, variable, order=None):
        order, steps = order.value if order else 1, np.arange(-5, 6)
        weights = np.linalg.inv(np.vander(steps, increasing=True))[order] * factorial(order)
        size = names["h"] / 6
        values = (self.value(estimate, names | {"x": names["x"] + size * step}) for step in steps)
        return sum(weight * value for weight, value in zip(weights, values, strict=True)) / size**order

    def _scaled(self, names, argument, bandwidth):
        width = 1 if bandwidth is None else self.value(bandwidth, names)
        return self.value(argument, names) / width, width

    def _K(self, names, argument, bandwidth=None):
        offset, width = self._scaled(names, argument, bandwidth)
        return self.kernel(offset) / width

    def _W(self, names, argument, bandwidth=None):
        return self.distribution(self._scaled(names, argument, bandwidth)[0])

    def _Indicator(self, names, condition):
        """Each point stands for a short stretch of Y, and counts by the share of it that meets the condition."""
        gap = self.value(condition.left, names) - self.value(condition.comparators[0], names)
        if isinstance(relation := condition.ops[0], ast.Eq | ast.NotEq):
            return 1.0 * ((gap == 0) == isinstance(relation, ast.Eq))
        gap = gap if isinstance(relation, ast.Gt | ast.GtE) else -gap
        return np.clip(0.5 + gap / self.points.spacing, 0, 1) if gap.shape[3] > 1 else np.heaviside(gap, 0.5)

    def _check(self, names, tau, residual):
        residual, half = self.value(residual, names), self.points.spacing / 2
        return special.huber(half, residual) / (2 * half) + (self.value(tau, names) - 0.5) * residual

    def _argmin(self, names, loss, unknowns):
        return self._root(names, loss, unknowns, True)

    def _solve(self, names, equations, unknowns):
        return self._root(names, equations, unknowns, False)

    def _root(self, names, formula, unknowns, minimised):
        """Newton's method with differences. On samples it starts from the root at the true distribution."""
        letters = [each.id for each in getattr(unknowns, "elts", [unknowns])]
        units = np.eye(len(letters))

        def evaluated(values):
            given = {name: values[..., k] for k, name in enumerate(letters)}
            found = self.value(formula, names | given)
            return np.stack(np.broadcast_arrays(*(found if isinstance(found, list) else [found])), -1)

        def slopes(function, values, step):
            return np.stack([function(values + step * e) - function(values - step * e) for e in units], -1) / (2 * step)

        def equations(values):
            return slopes(evaluated, values, 2e-6)[..., 0, :] if minimised else evaluated(values)

        key = formula, names["x"].tobytes(), names["h"]
        is_truth = len(self.weights) == 1
        values = self.solved.get(key, self.start * units[0]) * np.ones((1, 1, 1, 1, 1))
        if key not in self.solved and minimised:
            flat = optimize.minimize(
                lambda v: evaluated(v.reshape(values.shape)).item(), values.ravel(), method="Powell"
            )
            values = flat.x.reshape(values.shape)
        jacobian = None
        for _ in range(12 if is_truth else 2):
            jacobian = slopes(equations, values, 1e-3) if is_truth or jacobian is None else jacobian
            values = values - np.linalg.solve(jacobian, equations(values)[..., None])[..., 0]
        if is_truth:
            self.solved[key] = values
        return [values[..., k] for k in range(len(letters))] if hasattr(unknowns, "elts") else values[..., 0]
