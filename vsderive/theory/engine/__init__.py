"""The expansion of any definition in the bandwidths: its value at the true distribution, and its influence function."""
