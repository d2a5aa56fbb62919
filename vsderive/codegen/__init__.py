"""From the theory's expressions to numpy code: the committed formulas, and users' kernels and estimators."""

from vsderive.codegen.estimators import compile_estimator
from vsderive.codegen.kernels import Kernel, kernel
from vsderive.codegen.printing import compile_expression

__all__ = ["Kernel", "compile_estimator", "compile_expression", "kernel"]
