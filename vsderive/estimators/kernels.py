"""What fits need to know about a kernel and its bandwidth: sign, smoothness, equivalent widths and draws."""

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators.inputs import GAUSSIAN
from vsderive.generated import KERNELS, plugin
from vsderive.records import CompiledKernel

_LARGEST_POWER = 290
_MOST_COLUMNS = 100


def check_magnitude(h: np.ndarray, X: np.ndarray) -> None:
    """Refuse bandwidths, of shape (..., p), with which distances or densities would leave the range of floats."""
    extent = np.log10(np.ptp(X[:: len(X) // 256 + 1], axis=0).clip(1e-300))
    size = np.log10(h)
    absurd = (np.abs(size) > _LARGEST_POWER) | ((np.abs(size - extent) > 100) & (extent > -300))
    if absurd.any():
        raise InputError(
            f"a bandwidth of {h[absurd][0]:g} is out of range; it must lie within a factor of 1e100 of the spread "
            f"of X, and between 1e-{_LARGEST_POWER} and 1e{_LARGEST_POWER}"
        )


def is_rough(kernel: CompiledKernel) -> bool:
    """Whether the kernel ends in a jump or a kink, which puts one in a criterion for each pair of points."""
    return not kernel.shape.gaussian and bool(kernel(0.99 * kernel.shape.radius) > 0.005 * kernel(0.0))


def is_second_order(kernel: CompiledKernel) -> bool:
    return kernel.order == 2 and 0 < kernel.mu_2 < np.inf


def gaussian_units(kernel: CompiledKernel) -> float:
    """The bandwidth of this kernel that smooths as much as a Gaussian bandwidth of 1, along one axis."""
    return kernel.canonical_factor / GAUSSIAN.canonical_factor


def kernel_factor(kernel: CompiledKernel, dim: int) -> float:
    """The bandwidth with which this kernel smooths as the Gaussian does with bandwidth 1."""
    if kernel is GAUSSIAN:
        return 1.0
    if not is_second_order(kernel):
        return kernel.roughness / GAUSSIAN.roughness
    return normal_reference(kernel, 1.0, dim) / normal_reference(GAUSSIAN, 1.0, dim)


def normal_reference(kernel: CompiledKernel, n: float, dim: int) -> float:
    """The best bandwidth for a standard normal density. Its constants would overflow in hundreds of columns."""
    p = min(dim, _MOST_COLUMNS)
    return float(
        plugin.normal_reference_bandwidth(1.0, n ** ((p + 4) / (dim + 4)), p, kernel.mu_2, kernel.roughness**p)
    )


def is_nonnegative(kernel: CompiledKernel) -> bool:
    return kernel is KERNELS.get(kernel.name) or bool(kernel(_nodes(kernel)).min() > -1e-12)


def require_nonnegative(kernel: CompiledKernel, purpose: str) -> None:
    if not is_nonnegative(kernel):
        raise InputError(f"{purpose} needs a kernel that is nowhere negative, and the {kernel.name} kernel is not")


def _nodes(kernel: CompiledKernel) -> np.ndarray:
    breaks = kernel.shape.breaks or np.arange(-12.0, 13.0)
    return np.interp(np.linspace(0, len(breaks) - 1, 4096 * (len(breaks) - 1) + 1), np.arange(len(breaks)), breaks)


def kernel_draws(
    kernel: CompiledKernel, shape: tuple[int, int], random: np.random.Generator | np.random.RandomState
) -> np.ndarray:
    if kernel.shape == GAUSSIAN.shape:
        return random.standard_normal(shape)
    u = _nodes(kernel)
    below = np.concatenate([[0.0], np.cumsum(np.maximum(kernel((u[1:] + u[:-1]) / 2), 0.0) * np.diff(u))])
    return np.interp(random.random(shape) * below[-1], below, u)
