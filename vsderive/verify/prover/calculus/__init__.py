"""Integrals, sums, products and limits together: their values, their canonical forms, and whether they exist."""
