"""Closed forms of sums and products."""
