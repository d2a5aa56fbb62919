"""The classical bandwidth rules for a density."""
