"""Telling serial correlation from a curve, by two tests with different blind spots."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

_LAGS = np.array([[1], [2], [4]])
_STRETCHES, _ROUGH_STRETCHES, _LONG = 12, 2, 500
_PLAIN_GROWTH = 0.8  # over two doublings of the lag, as an AR(1) with ρ = 0.6 has
_LEAST_MEDIAN = 0.005  # of the roughness, over its mean; normal noise has 0.45
_FEWEST_CYCLES, _MOST_WAVES = 6, 6
_LONG_GAP, _ROWS_IN_A_GAP = 0.02, 20  # a share of the whole record, and a number of mean steps
_SHARP, _LARGE = 60.0, 0.25  # a peak over the median power near it, and its share of itself and the noise
_CORRELATIONS = (0.0, 0.1, 0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_WITH_WHITE_NOISE = ((0.5, 0.25), (0.7, 0.3), (0.7, 0.5), (0.85, 0.35), (0.85, 0.6))  # as ARMA(1, 1): ρ and θ
_MOST_FEATURES, _STANDING_OUT = 6, 4.8  # medians, which is 3.2 standard deviations
_HOPELESS = 15.0  # a loss in deviance from which no greater correlation recovers
_CLEARLY, _PROBABLY, _POSSIBLY = 5.4, 3.8, 2.5  # gains in deviance that chance gives once in 100, 40 and 20 times


class Autocorrelation(NamedTuple):
    """At lag k it is first × decay^(k - 1). White noise on top of a series, as in counts, lowers only `first`."""

    first: float
    decay: float


def autocorrelation(x: np.ndarray, y: np.ndarray, expected: bool) -> Autocorrelation | None:
    """That of y about a smooth curve in x, which rises; None unless there clearly is some.

    Take the squared distance of y from the line through its neighbours at lag k. With independent errors it does not
    grow with k, and the curvature of the mean adds a multiple of k⁴. Serial correlation gives a factor of up to 2 from
    lag 1 to 2, and no more from 2 to 4. The roughest stretches may hold a jump or a peak, and are left out.
    Less evidence is asked for where correlation is `expected`.
    """
    size = (len(y) - 8) // _STRETCHES
    if size < 2:
        return None
    if y.min() >= 0 and not (y % 1).any():
        y = np.log(y + (y.mean() + 1) / 2)  # which evens out the noise of counts, and of their rate
    # The lags are quick to compare, and spare most independent samples the likelihood, which is the keener test.
    squares, noise = _roughness(x, y, size), 1.7 / math.sqrt(size * _STRETCHES)
    sums = squares.sum(axis=2)
    least, most = (-3 * noise, min(5 * noise, 0.45)) if expected else (max(1.5 * noise, 0.25), min(3 * noise, 0.4))
    first, second = _growth(sums)
    if second - first - 0.1 > most and len(y) >= _LONG:
        # A short season, as of days in hourly data, grows as a curve does and hides the noise beneath it.
        season = np.column_stack([np.ones(len(y)), *_strongest_wave((x - x[0]) / (x[-1] - x[0]), y)])
        first, second = _growth(_roughness(x, y - season @ np.linalg.lstsq(season, y)[0], size).sum(axis=2))
        least = _PLAIN_GROWTH
    # Noise that is smoother than AR(1) grows faster, but only a long series can tell that from a curve.
    if not (first + min(first, second) > least and first - 1 < max(most, 1 - 5 * noise)) or second - first - 0.1 > most:
        return None
    # Only what stands out from the other stretches is more than chance.
    rough = sums[-1].argsort()[-_ROUGH_STRETCHES:]
    rough = rough[sums[-1, rough] > (1 + 7 / math.sqrt(size)) * np.median(sums[-1])]
    skipped = [slice(max(k * size, 1), 8 + (k + 1) * size) for k in rough]
    likeliest = partial(_likeliest, x, y, skipped, _POSSIBLY if expected else _CLEARLY)
    # The correlation must show whether what stands out is taken as noise or as part of the curve.
    found = likeliest([])
    found = likeliest(features) if found and (features := list(_features(y))) else found
    if not found:
        return None
    # A response that is mostly one value, as a rare count or a yes or no is, can move only by jumps.
    is_sparse = np.mean(y == np.median(y)) > 1 / 3
    return found if is_sparse or _shows_in_most_rows(found, x, squares, noise) else None


def seasons(x: np.ndarray, y: np.ndarray) -> list[float]:
    """In rows: the periods of the waves that are too sharp for noise, and too large to smooth away."""
    # A long gap in the record would blunt every peak, so only the longest part without one is used.
    gaps = np.diff(x) > (x[-1] - x[0]) * max(_LONG_GAP, _ROWS_IN_A_GAP / len(x))
    x, y = max(np.split(np.array([x, y]), np.flatnonzero(gaps) + 1, axis=1), key=np.size)
    even = np.interp(np.linspace(x[0], x[-1], len(y)), x, y)
    power = np.abs(np.fft.rfft(np.hanning(len(y)) * (even - np.linspace(even[0], even[-1], len(y))))) ** 2
    if len(power) < 4 * _FEWEST_CYCLES:
        return []
    peaks = {}
    for _ in range(_MOST_WAVES):
        cycles = _FEWEST_CYCLES + int(power[_FEWEST_CYCLES:].argmax())
        usual = np.median(power[max(cycles // 2, cycles - 50) : 2 * cycles][:100])
        if not (peak := power[cycles - 2 : cycles + 3].sum()) > _SHARP * usual:
            break
        peaks[len(y) / cycles], power[cycles - 2 : cycles + 3] = peak, 0.0
    noise = power[_FEWEST_CYCLES - 2 :].sum()
    return [period for period, peak in peaks.items() if peak > _LARGE * (peak + noise)]


def is_regular(x: np.ndarray) -> bool:
    """Whether most steps are about equal, as those of time are."""
    steps = np.sort(np.diff(x[:200]))
    return len(steps) > 0 and bool(steps[len(steps) * 3 // 4] < 1.15 * steps[len(steps) // 4])


def _shows_in_most_rows(found: Autocorrelation, x: np.ndarray, squares: np.ndarray, noise: float) -> bool:
    """A curve with many jumps can pass for correlation. Its quiet rows are smooth, or as rough at lag 2 as at 1."""
    squares = squares / squares.mean(axis=(0, 2))[:, None].clip(min=1e-300)  # so that each stretch counts alike
    if np.median(squares[0]) <= _LEAST_MEDIAN * squares[0].mean():
        return False
    near, far, _ = squares[:, squares[2] <= np.quantile(squares[2], 0.8)].sum(axis=1)
    one, two, four = found.first * found.decay ** np.array([0, 1, 3])
    implied = math.log((3 - 4 * two + four) / (3 - 4 * one + two))  # at even steps of x
    return not is_regular(x) or bool(far >= near * math.exp(min(implied - 6 * noise, 3 * noise)))


def _roughness(x: np.ndarray, y: np.ndarray, size: int) -> np.ndarray:
    """By lag, stretch and row: the squared distance from the line through the row's neighbours."""
    middle = np.arange(4, 4 + size * _STRETCHES)
    before, after = middle - _LAGS, middle + _LAGS
    with np.errstate(all="ignore"):
        share = np.fmin((x[after] - x[middle]) / (x[after] - x[before]), 1.0)
        squares = (y[middle] - y[after] - share * (y[before] - y[after])) ** 2 / (1 + share * (share - 1))
    return squares.reshape(len(_LAGS), _STRETCHES, size)


def _growth(sums: np.ndarray) -> list[float]:
    """The logarithms of the factors from lag 1 to 2, and from 2 to 4."""
    levels = sums.sum(axis=0)
    with np.errstate(all="ignore"):
        return np.diff(np.log((sums / levels)[:, levels.argsort()[:-_ROUGH_STRETCHES]].sum(axis=1))).tolist()


def _likeliest(
    x: np.ndarray, y: np.ndarray, skipped: list[slice], least_gain: float, features: list[np.ndarray]
) -> Autocorrelation | None:
    """By restricted likelihood, about a spline with one wave, the features, and a jump in each skipped stretch."""
    u, waves, rows = (x - x[0]) / (x[-1] - x[0]), np.arange(1, min(len(y) // 3, 60)), np.arange(len(y))
    free = [np.ones(len(y)), u, *_strongest_wave(u, y), *features, *(rows >= each.start for each in skipped)]
    table = np.column_stack([*free, np.cos(np.pi * np.outer(u, waves)) / waves**2, (y - y.mean()) / y.std()])
    kept, count = np.delete(rows, [0, *(row for stretch in skipped for row in rows[stretch])]), len(free)
    penalties = np.geomspace(1e-7, 1e3, 50)[:, None]

    def deviance(rho: float, theta: float = 0.0) -> float:
        precision = (1 - rho**2) / (1 + theta**2 - 2 * rho * theta)
        white = np.vstack([math.sqrt(precision) * table[0], table[kept] - rho * table[kept - 1]])
        for lag in (1, 2, 4, 8, 16) if theta else ():  # together these add θᵏ times the row k before, for k up to 31
            white[lag:] += theta**lag * white[:-lag]
        gram = white.T @ white
        known = gram[:count, :count] + 1e-9 * (1 - rho) ** 2 * np.eye(count)
        rest = gram[count:, count:] - gram[count:, :count] @ np.linalg.solve(known, gram[:count, count:])
        sizes, directions = np.linalg.eigh(rest[:-1, :-1])
        left = rest[-1, -1] - ((rest[-1, :-1] @ directions) ** 2 / (sizes + penalties)).sum(axis=1)
        fits = (len(white) - count) * np.log(np.maximum(left, 1e-12)) + np.log1p(np.abs(sizes) / penalties).sum(axis=1)
        return fits.min() + np.linalg.slogdet(known)[1] - math.log(precision)

    deviances: dict[tuple[float, float], float] = {}
    for rho in _CORRELATIONS:
        deviances[rho, 0.0] = deviance(rho)
        if deviances[rho, 0.0] > min(deviances.values()) + _HOPELESS:
            break
    if not deviances[0.0, 0.0] - min(deviances.values()) > least_gain:
        return None
    # These can pass for a wiggly curve, so they count only where the plain series has gained something.
    deviances |= {model: deviance(*model) + 1 for model in _WITH_WHITE_NOISE}
    rho, theta = min(deviances, key=deviances.__getitem__)
    if not deviances[0.0, 0.0] - deviances[rho, theta] > _PROBABLY:
        return None
    return Autocorrelation((rho - theta) * (1 - rho * theta) / (1 + theta**2 - 2 * rho * theta), rho)


def _strongest_wave(u: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """Its cosine and sine. A spline is slow to follow a season, and would leave it to pass for correlation."""
    even = np.interp(np.linspace(0, 1, len(y)), u, y)
    whitened = even[1:] - 0.6 * even[:-1]
    power = np.abs(np.fft.rfft(whitened - whitened.mean(), 16 * len(y)))[: 4 * len(y)]
    cycles = (32 + power[32:].argmax()) * (len(y) - 1) / (16 * len(y))
    return [np.cos(2 * np.pi * cycles * u), np.sin(2 * np.pi * cycles * u)]


def _features(y: np.ndarray) -> Iterator[np.ndarray]:
    """The steps and the peaks that stand far out. A spline is slow to follow them too."""
    rows = np.arange(len(y))
    for shape, width in ((np.sign, 2), (_peak, 3), (_peak, 6)):
        pattern = shape(np.arange(0.5 - 2 * width, 2 * width) / width)
        matches = np.abs(np.convolve(y, pattern - pattern.mean(), "valid"))
        least = _STANDING_OUT * np.median(matches)
        for _ in range(_MOST_FEATURES):
            if matches[place := int(matches.argmax())] > least:
                matches[max(place - 2 * width, 0) : place + 2 * width] = 0.0
                yield shape((rows - place + 0.5) / width - 2)


def _peak(u: np.ndarray) -> np.ndarray:
    return np.exp(-(u**2))
