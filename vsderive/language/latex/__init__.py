"""LaTeX as a tree. The declarations decide between a call and a product, and what stays ambiguous is an error."""
