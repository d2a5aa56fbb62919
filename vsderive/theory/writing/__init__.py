"""A derivation in words and in formulas: as text, as Markdown, and as a theorem in LaTeX."""
