"""Asymptotic series in one variable, and the limits and orders that they give."""
