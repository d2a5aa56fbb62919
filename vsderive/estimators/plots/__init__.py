"""Plots of curves and surfaces, of densities, and of class probabilities."""
