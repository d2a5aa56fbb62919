"""Exact kernel sums: the one engine under every estimator, selector and standard error. It knows only arrays."""

from vsderive.sums.compiler import on_compile, one_job, use_compiled
from vsderive.sums.engine import KernelSums, Total
from vsderive.sums.terms import Bandwidth, Sums, Term, bandwidths_at

__all__ = ["Bandwidth", "KernelSums", "Sums", "Term", "Total", "bandwidths_at", "on_compile", "one_job", "use_compiled"]
