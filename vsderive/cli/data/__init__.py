"""Data files in, results out: `sources` gives rows, `header` names their columns, `cells` and `dates` read them."""
