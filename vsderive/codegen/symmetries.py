"""What a definition is blind to, found by trying it on random averages. Each symmetry saves its fit digits or noise."""

from dataclasses import replace

import numpy as np

from vsderive.records import CompiledEstimator

_TRIALS = 50


def with_symmetries(compiled: CompiledEstimator, dim: int, polynomial: bool) -> CompiledEstimator:
    """Only if the responses are `polynomial` can a few values of y speak for all."""
    y = np.random.default_rng(0).normal(size=8)
    homogeneity, before = _homogeneity(compiled, dim), _estimate(compiled, dim, y)
    shifts = [k for k in (0, 1) if polynomial and _agree(before, _estimate(compiled, dim, y - 1) + k)]
    level = _estimate(compiled, dim, np.full(8, 0.7))
    conditional = len(compiled.responses) == 1 and homogeneity == 0 and _agree(level, level[::-1])
    return replace(compiled, homogeneity=homogeneity, shift=min(shifts, default=None), conditional=conditional)


def _homogeneity(compiled: CompiledEstimator, dim: int) -> float | None:
    averages = np.exp(np.random.default_rng(0).normal(size=(len(compiled.averages), _TRIALS)))
    plain, scaled = (_combined(compiled, dim, averages * size) for size in (1, 4))
    return next((power for power in (0.0, 1.0) if _agree(plain * 4**power, scaled)), None)


def _estimate(compiled: CompiledEstimator, dim: int, y: np.ndarray) -> np.ndarray:
    """With arbitrary weights on the values y, alike wherever two averages differ only in their response."""
    rng = np.random.default_rng(0)
    kinds = dict.fromkeys(replace(average, response=None) for average in compiled.averages)
    weights = {kind: np.exp(rng.normal(size=(len(y), _TRIALS)) + rng.normal(size=_TRIALS)) / len(y) for kind in kinds}
    values = [
        np.ones(len(y)) if each.response is None else compiled.responses[each.response](y) for each in compiled.averages
    ]
    with np.errstate(all="ignore"):
        averages = [
            g @ weights[replace(each, response=None)] for g, each in zip(values, compiled.averages, strict=True)
        ]
    return _combined(compiled, dim, np.array(averages))


def _combined(compiled: CompiledEstimator, dim: int, averages: np.ndarray) -> np.ndarray:
    places = 1 + np.arange(1, 1 + (len(compiled.bandwidths) + 1) * dim * compiled.placed) / 7
    return compiled.combine(*averages, *places)


def _agree(first: np.ndarray, second: np.ndarray) -> bool:
    defined = np.isfinite(first)
    return bool(defined.any() and np.allclose(first[defined], second[defined], rtol=1e-9, atol=1e-9))
