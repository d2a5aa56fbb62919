"""Varying coefficients and partially linear fits. `model.py` is where to start."""
