"""Kernels, the expansion of any function of kernel averages, and the bandwidths that follow from it."""

from vsderive.theory.derivation import Derivation, derive
from vsderive.theory.expansion import Term
from vsderive.theory.kernels import Kernel
from vsderive.theory.leading import Structure
from vsderive.theory.symbols import substitute

__all__ = ["Derivation", "Kernel", "Structure", "Term", "derive", "substitute"]
