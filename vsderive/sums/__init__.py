"""Exact kernel sums: the one engine under every estimator, selector and standard error. It knows only arrays."""

from vsderive.sums.compiling import on_compile
from vsderive.sums.engine import KernelSums
from vsderive.sums.terms import Bandwidth, Sums, Term
from vsderive.sums.total import Total

__all__ = ["Bandwidth", "KernelSums", "Sums", "Term", "Total", "on_compile"]
