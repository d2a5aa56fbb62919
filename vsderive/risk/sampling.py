"""Exact samples from any scenario, by rejection under an envelope that interval arithmetic guarantees."""

import numpy as np

from vsderive.errors import InputError
from vsderive.risk.population import Population
from vsderive.risk.positivity import require_positive, require_real
from vsderive.risk.quadrature import Peaks, Program, Region, integrate, middle_lines, split

MOST_POINTS = 50_000_000
_MOST_BOXES = 60_000
_BATCH = 500_000
_SHARES = np.array([[0.41, 0.62, 0.27, 0.53], [0.67, 0.36, 0.58, 0.21]])  # two points of a box, off its symmetries


class Sampler:
    """Draws from the population, on its own domain or on a wider one."""

    def __init__(self, population: Population, wider: Region | None = None) -> None:
        self.region = wider or population.region
        self._law, names, functions = population.law, population.names, population.functions
        self.inflation = 1.0  # points drawn, for each that is expected inside the population's own domain
        if wider is not None:
            self._check(population, wider)
            self.inflation = _mass(population, wider) / _mass(population, population.region)
        self._density = Program([functions["f"] * self.region.jacobian], self.region, names)
        self._response = Program([functions[name] for name in ("m", "sigma2") if name in functions], self.region, names)
        self._peaks = Peaks([functions["f"].xreplace(names)], self.region)
        self._build_envelope()

    @staticmethod
    def _check(population: Population, wider: Region) -> None:
        for x, (low, high) in population.region.limits.items():
            if wider.limits[x][0] > low or wider.limits[x][1] < high:
                raise InputError(f"drawn_on must contain the scenario's domain, but it cuts the range of {x}")
        try:
            require_positive("density", population.functions["f"], wider, population.names)
            if population.kind != "density":
                require_real("m", population.functions["m"].xreplace(population.names), wider)
                require_positive("variance", population.functions["sigma2"], wider, population.names)
        except InputError as error:
            raise InputError(f"drawn_on: {error}") from error

    def draw(self, n: int, generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray | None]:
        if n * self.inflation > MOST_POINTS:
            raise InputError(
                f"a sample may have at most {MOST_POINTS:,} points, and this needs {n * self.inflation:,.0f}"
            )
        points = self.points(round(n * self.inflation), generator)
        if self._law is None:
            return points, None
        m, variance = self._response.at(points)
        return points, self._law.draw(m, variance, generator)

    def points(self, count: int, generator: np.random.Generator) -> np.ndarray:
        found, missing = [], count
        while missing > 0:
            batch = min(_BATCH, int(1.1 * missing / self._efficiency) + 20)
            box = np.searchsorted(self._cumulative, generator.random(batch) * self._cumulative[-1])
            u = self._low[:, box] + self._width[:, box] * generator.random((self.region.dim, batch))
            found.append(u[:, generator.random(batch) * self._height[box] < self._density(u)[0]][:, :missing])
            missing -= found[-1].shape[1]
        return self.region.to_x(np.concatenate(found, axis=1))

    def _build_envelope(self) -> None:
        low, high = self.region.low[:, None], self.region.high[:, None]
        shares = _SHARES[:, : self.region.dim, None]
        while True:
            width = high - low
            typical = np.nan_to_num(np.minimum(*(self._density(low + share * width)[0] for share in shares)))
            height = self._density.enclose(low, high)[1][0]
            # No bound is finite in a thin box at a pole, nor far out where a ratio of exponentials overflows.
            thin = (width < np.maximum(1e-14 * np.abs(high), 1e-100 * self.region.unit[:, None])).any(axis=0)
            dead = (typical < 1e-250) & (self._peaks.span(low, high) == 0)
            guessed = (thin | dead) & np.isinf(height)
            height = np.where(guessed, 4 * typical, height)
            with np.errstate(over="ignore"):
                volume = width.prod(axis=0)
                waste, mass = np.minimum((height - typical) * volume, 1e300), typical @ volume
            allowed = mass * 3 ** (self.region.dim - 1) / 2
            chosen = (waste > max(allowed / len(waste), 1e-12 * waste.max())) & ~thin
            if waste.sum() <= allowed or len(waste) > _MOST_BOXES or not chosen.any():
                break
            axes = self._best_axes(low[:, chosen], high[:, chosen])
            halves = split(low[:, chosen], high[:, chosen], axes, (0, 0.5, 1))
            kept = ~chosen & (height > 0)
            low, high = (np.hstack([old[:, kept], new]) for old, new in zip((low, high), halves, strict=True))
        if not mass > 1e-3 * waste.sum():
            raise InputError("the density is too irregular to sample: no close bound on it was found")
        if typical[guessed] @ volume[guessed] > 1e-4 * mass:
            raise InputError("the density has too much mass within rounding error of a pole to be sampled")
        self._efficiency = mass / (mass + waste.sum())
        self._low, self._width, self._height, self._cumulative = low, width, height, np.cumsum(height * volume)

    def _best_axes(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """For each box, the axis along which the density's bounds are furthest apart."""
        lower, upper = np.array([self._density.enclose(*line) for line in middle_lines(low, high)])[:, :, 0].swapaxes(
            0, 1
        )
        with np.errstate(all="ignore"):
            gaps = np.nan_to_num(1 - lower.clip(0) / upper)
        axes = np.argmax(gaps + 0.01 * np.tanh((high - low) / self.region.unit[:, None] / 100), axis=0)
        steep = self._peaks.span(low, high) > 4
        axes[steep] = self._peaks.steepest_axis(low[:, steep], high[:, steep])
        return axes


def _mass(population: Population, region: Region) -> float:
    integrand = {"drawn_on: the integral of the density": population.functions["f"]}
    return integrate(integrand, region, Peaks(population.written, region), population.names)[0].value
