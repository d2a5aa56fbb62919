"""Opt-in collection of derivation files by pytest."""
