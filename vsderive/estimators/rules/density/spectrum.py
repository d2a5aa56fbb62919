"""The density functionals of one column, for a range of pilot bandwidths, from one evaluation on a grid.

The sum over all pairs of φ_g^(r) is the integral of (iω)^r exp(-g²ω²/2) against the sample's power spectrum. A
narrower Gaussian estimate has no high frequencies, so its values on a grid give that spectrum to rounding error.
"""

import math
from dataclasses import dataclass

import numpy as np

from vsderive.estimators.data.distinct import Distinct
from vsderive.sums import Term

_NARROWEST, _WIDEST = 0.5, 1.25  # the pilots served, relative to the one first asked for
_MARGIN = 14  # steps, of half the grid's bandwidth each, beyond which a point adds nothing
_APART = 64  # steps, beyond which two points do not interact under the widest pilot
_SHORT = 1000  # steps, too few to be worth looking for gaps


@dataclass(frozen=True)
class Spectrum:
    """For the column divided by its scale."""

    pilot: float
    squares: np.ndarray
    """ω² at each frequency."""
    power: np.ndarray
    """With the weights of the quadrature, and damped as by the narrowest pilot."""

    def serves(self, g: float) -> bool:
        return _NARROWEST <= g / self.pilot <= _WIDEST

    def functional(self, order: int, g: float) -> float:
        damping = np.exp(self.squares * ((_NARROWEST * self.pilot) ** 2 - g**2) / 2)
        return (-1) ** (order // 2) * float((self.squares ** (order // 2) * damping * self.power).sum())


def measure_spectrum(data: Distinct, g: float) -> Spectrum | None:
    """None where a grid does not apply, or would be no faster than summing at the data."""
    if data.dim > 1 or data.original is not None:
        return None
    x, narrow = data.X[:, 0], _NARROWEST * g / math.sqrt(2)
    middle, step = x[len(x) // 2], narrow * data.scale[0] / 2
    # Far from zero, the nodes would be rounded off their places.
    if abs(middle) > 1e8 * step or max(-x[0], x[-1]) > 1e11 * step:
        return None
    nodes, places = _grid(x, middle, step)
    if len(nodes) > max(len(x), _SHORT):
        return None
    values = np.zeros(1 << (int(places[-1]) + _APART).bit_length())
    values[places] = data.sums.at(middle + step * nodes, 2 * step, [Term()]).unscaled()[0]
    length = len(values) * narrow / 2
    power = np.abs(np.fft.rfft(values)) ** 2 / (2 * data.count**2 * length)
    return Spectrum(g, (2 * math.pi / length * np.arange(len(power))) ** 2, power)


def _grid(x: np.ndarray, origin: float, step: float) -> tuple[np.ndarray, np.ndarray]:
    """The multiples of the step that lie near the data, and their places in a grid whose long gaps are cut short."""
    if x[-1] - x[0] < _SHORT * step:
        nodes = np.arange(math.floor((x[0] - origin) / step) - _MARGIN, math.ceil((x[-1] - origin) / step) + _MARGIN)
        return nodes, nodes - nodes[0]
    ends = np.flatnonzero(np.diff(x) > (2 * _MARGIN + 2) * step)
    firsts = np.floor((x[np.append(0, ends + 1)] - origin) / step).astype(np.int64) - _MARGIN
    counts = np.ceil((x[np.append(ends, -1)] - origin) / step).astype(np.int64) + _MARGIN - firsts
    nodes = np.arange(counts.sum()) + np.repeat(firsts - (np.cumsum(counts) - counts), counts)
    return nodes, np.cumsum(np.minimum(np.diff(nodes, prepend=nodes[0]), _APART))
