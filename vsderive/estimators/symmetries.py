"""What a compiled definition is blind to. Each symmetry lets its averages be taken where they keep their digits."""

import numpy as np

from vsderive.records import CompiledEstimator

_TRIALS = 50


def is_ratio(compiled: CompiledEstimator) -> bool:
    """Whether multiplying every average by one number leaves the estimate as it is."""
    averages = np.exp(np.random.default_rng(0).normal(size=(len(compiled.averages), _TRIALS)))
    plain, scaled = (_combined(compiled, averages * size) for size in (1, 4))
    defined = np.isfinite(plain)
    return bool(defined.any() and np.allclose(plain[defined], scaled[defined], rtol=1e-9, atol=0))


def response_values(compiled: CompiledEstimator, y: np.ndarray) -> list[np.ndarray]:
    """The functions of y that the definition averages."""
    with np.errstate(all="ignore"):
        return [np.array(np.broadcast_to(response(y), y.shape), dtype=float) for response in compiled.responses]


def shift_factor(compiled: CompiledEstimator, y: np.ndarray, centre: float) -> int | None:
    """0 if taking `centre` off y leaves the estimate as it is, as for a variance; 1 if it comes off the estimate."""
    # The rows at which each function of y is extreme expose a threshold anywhere within the data.
    both = [*response_values(compiled, y), *response_values(compiled, y - centre)]
    rows = [row for values in both for row in (values.argmin(), values.argmax())]
    spread = np.random.default_rng(0).normal(size=8)
    trials = (spread, 1.0), (np.r_[y[rows], centre * spread], centre)
    for factor in (0, 1):
        if all(_moves_by(compiled, values, shift, factor * shift) for values, shift in trials):
            return factor
    return None


def _moves_by(compiled: CompiledEstimator, y: np.ndarray, shift: float, change: float) -> bool:
    """Tried with arbitrary weights on the values y, alike wherever two averages differ only in their response."""
    rng, weights = np.random.default_rng(0), {}
    kinds = [(average.power, average.derivative, average.bandwidth, average.scale) for average in compiled.averages]
    for kind in kinds:
        weights[kind] = np.exp(rng.normal(size=(len(y), _TRIALS)) + rng.normal(size=_TRIALS)) / len(y)

    def estimate(y: np.ndarray) -> np.ndarray:
        values, pairs = response_values(compiled, y), zip(compiled.averages, kinds, strict=True)
        with np.errstate(all="ignore"):
            return _combined(compiled, np.array([values[average.response] @ weights[kind] for average, kind in pairs]))

    before, after = estimate(y), estimate(y - shift) + change
    defined = np.isfinite(before)
    return bool(defined.any() and np.allclose(after[defined], before[defined], rtol=1e-9, atol=1e-9 * abs(change)))


def _combined(compiled: CompiledEstimator, averages: np.ndarray) -> np.ndarray:
    h = 1 + np.arange(1, 1 + len(compiled.bandwidths) * compiled.dim) / 7
    with np.errstate(all="ignore"):
        return np.broadcast_to(compiled.combine(*averages, *h), _TRIALS)
