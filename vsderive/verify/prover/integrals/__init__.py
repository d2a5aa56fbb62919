"""Closed forms of definite integrals."""
