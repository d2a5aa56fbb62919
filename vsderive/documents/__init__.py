"""Derivation files and marked LaTeX papers: read, run, report."""
