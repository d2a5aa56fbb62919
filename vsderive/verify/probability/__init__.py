"""Evidence against a claim about random variables: a distribution on a few points, or a special case."""
