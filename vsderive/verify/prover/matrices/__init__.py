"""Claims about matrices, reduced to claims about numbers."""
