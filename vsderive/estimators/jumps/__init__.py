"""Regression discontinuity: the jump of a regression function at a cutoff. `jump.py` is where to start."""
