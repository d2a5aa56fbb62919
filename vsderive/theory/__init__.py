"""Kernels, the expansion of any function of kernel averages, and the bandwidths that follow from it."""

from vsderive.theory.derivation import Derivation, derive
from vsderive.theory.engine.expansion import Term
from vsderive.theory.engine.responses import Meaning
from vsderive.theory.kernels import Kernel
from vsderive.theory.results.leading import Structure
from vsderive.theory.symbols import substitute

__all__ = ["Derivation", "Kernel", "Meaning", "Structure", "Term", "derive", "substitute"]
