"""Bandwidth rules. Each is a small object whose `choose(fit)` gives a `Selection`, and serves any definition."""
