"""What a referee asks of a fit: its size, how much it explains, whether a line would do, and each column's effect."""
