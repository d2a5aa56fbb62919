"""Numerical evaluation that knows its own error: exact rationals where possible, Arb balls elsewhere."""
