"""The parts of the theory that have no closed form, on numpy arrays."""

from vsderive.numerical.fixed import best_bandwidths
from vsderive.numerical.ratios import optimal_ratios
from vsderive.numerical.shapes import fit_even_shape, self_convolution
from vsderive.numerical.weights import equivalent_weights

__all__ = [
    "best_bandwidths",
    "equivalent_weights",
    "fit_even_shape",
    "optimal_ratios",
    "self_convolution",
]
